//! Our own parsers, as `scripts/fuzz` drives them. An input's first byte picks one within its target.

use crate::bridge;
use crate::library;
use crate::understand;

pub fn run(target: &str, input: &[u8]) {
    let Some((&which, bytes)) = input.split_first() else { return };
    let text = &String::from_utf8_lossy(bytes);
    match target {
        "messages" => bridge::fuzz::message(which, bytes),
        "commands" => understand::fuzz::command(text),
        "catalogues" => understand::fuzz::catalogue(which, text),
        "text" => library::fuzz::text(which, text),
        "xml" => library::fuzz::xml(which, text),
        _ => panic!("there is no target {target}"),
    }
}

/// These are the seeds, and each input that fuzzing has found a fault with.
#[test]
fn every_kept_input_passes_its_target() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fuzz/inputs");
    let files = walkdir::WalkDir::new(folder).min_depth(2).into_iter().map(Result::unwrap);
    let run = |file: walkdir::DirEntry| {
        let target = file.path().parent().and_then(std::path::Path::file_name).unwrap();
        println!("{}", file.path().display());
        run(target.to_str().unwrap(), &std::fs::read(file.path()).unwrap());
    };
    assert!(files.map(run).count() > 0);
}
