//! Imports only point down, so that a request can be followed through the folders with no step back.

use std::path::Path;
use walkdir::WalkDir;

/// The crate's modules, lowest first. Each may use only those before it.
const LAYERS: [&str; 24] = [
    "base",
    "terminal",
    "tls",
    "engine",
    "config",
    "models",
    "home",
    "language",
    "probe",
    "slots",
    "classify",
    "extract",
    "understand",
    "library",
    "generate",
    "act",
    "daemon",
    "backup",
    "bridge",
    "eval",
    "bench",
    "cli",
    "fuzz",
    "lib",
];

/// The top-level modules that a file names. `depth` is how many modules deep the file is.
fn modules_named(code: &str, depth: usize) -> Vec<String> {
    let code: String = code.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let code = code.replace(char::is_whitespace, " ").replace(&"super::".repeat(depth), "crate::");
    let word = |text: &str| {
        text.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next().map(String::from)
    };
    let mut named = Vec::new();
    for path in code.split("crate::").skip(1) {
        let Some(group) = path.strip_prefix('{') else {
            named.extend(word(path));
            continue;
        };
        named.extend(word(group));
        let mut level = 1;
        for (at, c) in group.char_indices() {
            match c {
                '{' => level += 1,
                '}' if level == 1 => break,
                '}' => level -= 1,
                ',' if level == 1 => named.extend(word(&group[at + 1..])),
                _ => {}
            }
        }
    }
    named
}

fn upward_imports(file: &Path, code: &str) -> Vec<String> {
    let module = file.with_extension("");
    let parts: Vec<_> = module.iter().filter(|part| *part != "mod").collect();
    let rank = |name: &str| LAYERS.iter().position(|layer| *layer == name);
    let own = rank(parts[0].to_str().unwrap());
    let own = own.unwrap_or_else(|| panic!("give {} its place in LAYERS", file.display()));
    modules_named(code, parts.len()).into_iter().filter(|name| rank(name) > Some(own)).collect()
}

#[test]
fn no_import_points_upward() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut upward = Vec::new();
    for entry in WalkDir::new(&source).into_iter().map(Result::unwrap) {
        let file = entry.path().strip_prefix(&source).unwrap();
        let name = file.to_str().unwrap();
        // A file of tests may set itself up from above, as the engine's load a model from the store.
        if name.ends_with(".rs") && !name.ends_with("tests.rs") && name != "main.rs" {
            let code = std::fs::read_to_string(entry.path()).unwrap();
            upward.extend(upward_imports(file, &code).iter().map(|it| format!("{name} uses {it}")));
        }
    }
    assert!(upward.is_empty(), "{}", upward.join("\n"));
}

#[test]
fn an_upward_import_is_found_however_it_is_written() {
    for code in [
        "use crate::daemon::Reply;",
        "use crate::{base::{files, cache},\n    daemon};",
        "fn f() { crate::daemon::lock() }",
        "use super::super::daemon::Reply;",
    ] {
        assert_eq!(upward_imports("home/guard.rs".as_ref(), code), ["daemon"], "{code}");
    }
    assert!(
        upward_imports("home/guard.rs".as_ref(), "use crate::{base::{cli}, config};").is_empty()
    );
}
