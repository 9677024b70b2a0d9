//! A model's exam, and what becomes of one that fails it.

use crate::support::{documents::Shelf, *};
use serde_json::{Value, json};
use std::fs;

const HEADER: &[u8] = b"piwit fitted 1\n";

#[test]
fn a_model_sits_the_exam_and_one_that_has_failed_may_only_guess() {
    let shelf = Shelf::new();
    let run = |args: &[&str]| {
        let mut command = piwit(args);
        command.env("PIWIT_STATE_DIR", shelf.state());
        command
    };
    let output = run(&["model", "test", MODEL, "--full"]).output().unwrap();
    // Whether so small a model passes is not for this test to say.
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    ["Commands: ", "Tools: ", "Questions: "].iter().for_each(|part| has(&said, part));

    let stored = fs::read_dir(shelf.state().join("fitted")).unwrap().map(|it| it.unwrap().path());
    let stored = Vec::from_iter(stored);
    let mut grade: Value =
        serde_json::from_slice(&fs::read(&stored[0]).unwrap()[HEADER.len() + 4..]).unwrap();
    let cases = |paper: &str| {
        grade[paper].as_object().unwrap().values().filter_map(Value::as_u64).sum::<u64>()
    };
    assert_eq!((cases("commands"), cases("questions")), (370, 100));

    let mut replies_with = |wrong: u32| {
        (grade["checked"]["wrong"], grade["checked"]["false_accepts"]) = (wrong.into(), 0.into());
        let json = grade.to_string().into_bytes();
        let file = [HEADER, &crc32fast::hash(&json).to_le_bytes(), &json].concat();
        stored.iter().for_each(|path| fs::write(path, &file).unwrap());
        let reply = |stages: &str| {
            let flags = ["--json", "--devices", &example("devices.toml"), "--stages", stages];
            let output = run(&["parse"]).args(flags).arg("switch on the pendant").output().unwrap();
            serde_json::from_slice::<Value>(&output.stdout).unwrap()["status"].take()
        };
        json!([reply("fast,model"), reply("model")])
    };
    assert_eq!(replies_with(0), json!(["ok", "ok"]));
    assert_eq!(replies_with(50), json!(["ok", "clarify"]));
}
