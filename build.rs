//! Links ggml's CPU backend once for each generation of the target's CPUs.
//!
//! `llama-cpp-sys-2` has built one copy, and the others are built here from the same source. Each
//! gets symbols of its own, and `engine::cpu` picks one at start-up.
//!
//! That is why the crate's version is exact. The engine also uses its internals: ggml's two
//! `ggml_cpu_extra_*` functions and two of its buffers' (wrapped at link time), its barrier
//! and job counter, and `llama_model::get_tensor`.

use std::path::{Path, PathBuf};
use std::{env, fs, process::Command};

const ARCHIVE: &str = "build/ggml/src/libggml-cpu.a";
/// ggml's calls of these go to src/engine/hook.
const HOOKS: [&str; 2] = ["ggml_cpu_extra_compute_forward", "ggml_cpu_extra_work_size"];
const X86_FEATURES: [&str; 7] = ["SSE42", "AVX", "AVX2", "BMI2", "FMA", "F16C", "AVX512"];

/// Each copy's name and CMake options. Keep these in step with the detection in src/engine/cpu.rs.
fn copies() -> Vec<(&'static str, Vec<(String, &'static str)>)> {
    let arm = |arch| vec![("GGML_CPU_ARM_ARCH".to_owned(), arch)];
    let x86 = |count| {
        let option = |(at, name)| (format!("GGML_{name}"), if at < count { "ON" } else { "OFF" });
        X86_FEATURES.iter().enumerate().map(option).collect()
    };
    match (target("OS").as_str(), target("ARCH").as_str()) {
        ("linux", "aarch64") => {
            vec![("neon", arm("armv8-a")), ("dotprod", arm("armv8.2-a+dotprod+fp16"))]
        }
        ("linux", "x86_64") => vec![("sse2", x86(0)), ("avx2", x86(6)), ("avx512", x86(7))],
        (os, arch) => panic!("piwit runs on 64-bit Linux (x86_64 or aarch64), not on {arch} {os}"),
    }
}

fn main() {
    println!("cargo:rerun-if-changed=build.rs");
    // These have build folders of their own, and link nothing of the engine.
    if cfg!(any(clippy, fuzzing)) {
        return;
    }
    // These calls go to src/engine/pages.rs.
    println!("cargo:rustc-link-arg=-Wl,--wrap=ggml_backend_buffer_clear");
    println!("cargo:rustc-link-arg=-Wl,--wrap=ggml_backend_buffer_set_usage");
    let theirs = PathBuf::from(env::var("DEP_LLAMA_ROOT").expect("llama-cpp-sys-2 sets its root"));
    let out = PathBuf::from(env::var("OUT_DIR").expect("cargo gives a build folder"));
    let cache = fs::read_to_string(theirs.join("build/CMakeCache.txt")).expect("a CMake cache");
    let setting = |key: &str| {
        cache
            .lines()
            .find_map(|line| Some(line.strip_prefix(key)?.strip_prefix(':')?.split_once('=')?.1))
    };
    let source = setting("CMAKE_HOME_DIRECTORY").expect("the CMake cache names its source");

    let mut linked = cc::Build::new();
    for (name, mut options) in copies() {
        options.extend(["GGML_NATIVE", "GGML_OPENMP"].map(|option| (option.into(), "OFF")));
        let is_theirs = setting("CMAKE_BUILD_TYPE") == Some("Release")
            && options.iter().all(|(key, value)| setting(key) == Some(value));
        let built =
            if is_theirs { theirs.clone() } else { build(source, &options, &out.join(name)) };
        linked.object(seal(&built.join(ARCHIVE), name, &out));
    }
    linked.compile("piwit_cpu");
}

fn build(source: &str, options: &[(String, &str)], out: &Path) -> PathBuf {
    let mut cmake = cmake::Config::new(source);
    cmake
        .profile("Release")
        .build_target("ggml-cpu")
        .out_dir(out)
        .define("BUILD_SHARED_LIBS", "OFF");
    for part in ["APP", "COMMON", "EXAMPLES", "SERVER", "TESTS", "TOOLS"] {
        cmake.define(format!("LLAMA_BUILD_{part}"), "OFF");
    }
    for (key, value) in options {
        cmake.define(key, value);
    }
    cmake.build()
}

/// Merges an archive into one object that shares no symbol with another copy.
fn seal(archive: &Path, name: &str, out: &Path) -> PathBuf {
    let compiler = cc::Build::new().get_compiler();
    let tool = |name: &str| {
        let path = run(Command::new(compiler.path()).arg(format!("-print-prog-name={name}")));
        Command::new(path.trim())
    };
    let (object, renames) = (out.join(format!("{name}.o")), out.join(format!("{name}.symbols")));
    let merge = ["-r", "--force-group-allocation", "--whole-archive", "-o"];
    let wraps = HOOKS.map(|symbol| format!("--wrap={symbol}"));
    run(tool("ld").args(wraps).args(merge).arg(&object).arg(archive));
    // Renamed rather than made local, which C++'s "unique" symbols can't be.
    let symbols = run(tool("nm").args(["--defined-only", "--extern-only"]).arg(&object));
    let symbols = symbols.lines().filter_map(|line| line.split(' ').next_back());
    let pairs: String = symbols.map(|symbol| format!("{symbol} piwit_{name}_{symbol}\n")).collect();
    fs::write(&renames, pairs).expect("the build folder is writable");
    run(tool("objcopy").arg("--redefine-syms").arg(&renames).arg(&object));
    object
}

fn target(key: &str) -> String {
    env::var(format!("CARGO_CFG_TARGET_{key}")).expect("cargo describes the target")
}

fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}
