//! Links ggml's CPU backend twice: a plain copy, and one for newer CPUs.
//!
//! `llama-cpp-sys-2` has built one of the two, and the other is built here from the same source.
//! Each gets symbols of its own, and `engine::cpu` picks between them at start-up.

use std::path::{Path, PathBuf};
use std::{env, fs, process::Command};

const ARCHIVE: &str = "build/ggml/src/libggml-cpu.a";
// Keep these in step with the detection in src/engine/cpu.rs.
const ARM_FAST: &str = "armv8.2-a+dotprod+fp16";
const X86_FAST: [&str; 6] = ["SSE42", "AVX", "AVX2", "BMI2", "FMA", "F16C"];
/// ggml's calls of these go to src/engine/hook.rs.
const HOOKS: [&str; 2] = ["ggml_cpu_extra_compute_forward", "ggml_cpu_extra_work_size"];

fn main() {
    println!("cargo:rerun-if-changed=build.rs");
    let theirs = PathBuf::from(env::var("DEP_LLAMA_ROOT").expect("llama-cpp-sys-2 sets its root"));
    let cache = fs::read_to_string(theirs.join("build/CMakeCache.txt")).expect("a CMake cache");
    let source = cache.lines().find_map(|line| line.strip_prefix("CMAKE_HOME_DIRECTORY:INTERNAL="));

    let mut cmake = cmake::Config::new(source.expect("the CMake cache names its source"));
    cmake.profile("Release").build_target("ggml-cpu");
    for option in ["BUILD_SHARED_LIBS", "GGML_NATIVE", "GGML_OPENMP"] {
        cmake.define(option, "OFF");
    }
    for part in ["APP", "COMMON", "EXAMPLES", "SERVER", "TESTS", "TOOLS"] {
        cmake.define(format!("LLAMA_BUILD_{part}"), "OFF");
    }
    // On x86, ggml turns AVX2 on by itself, except in cross and reproducible builds.
    let theirs_is_fast =
        ["AVX2", "NATIVE"].iter().any(|o| cache.contains(&format!("GGML_{o}:BOOL=ON")));
    let (os, arch) = (target("OS"), target("ARCH"));
    match (os.as_str(), arch.as_str()) {
        ("linux", "aarch64") => {
            cmake.define("GGML_CPU_ARM_ARCH", if theirs_is_fast { "armv8-a" } else { ARM_FAST });
        }
        ("linux", "x86_64") => {
            for feature in X86_FAST {
                cmake.define(format!("GGML_{feature}"), if theirs_is_fast { "OFF" } else { "ON" });
            }
        }
        _ => panic!("piwit runs on 64-bit Linux (x86_64 or aarch64), not on {arch} {os}"),
    }
    let ours = cmake.build();

    let (plain, fast) = if theirs_is_fast { (&ours, &theirs) } else { (&theirs, &ours) };
    cc::Build::new()
        .object(seal(&plain.join(ARCHIVE), "plain", &ours))
        .object(seal(&fast.join(ARCHIVE), "fast", &ours))
        .compile("piwit_cpu");
}

/// Merges an archive into one object that shares no symbol with the other copy.
fn seal(archive: &Path, name: &str, out: &Path) -> PathBuf {
    let compiler = cc::Build::new().get_compiler();
    let tool = |name: &str| {
        let path = run(Command::new(compiler.path()).arg(format!("-print-prog-name={name}")));
        Command::new(path.trim())
    };
    let (object, renames) = (out.join(format!("{name}.o")), out.join(format!("{name}.symbols")));
    let merge = ["-r", "--force-group-allocation", "--whole-archive", "-o"];
    let wraps = HOOKS.iter().filter(|_| target("ARCH") == "aarch64");
    let wraps = wraps.map(|symbol| format!("--wrap={symbol}"));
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
