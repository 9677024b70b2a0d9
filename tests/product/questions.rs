use crate::support::*;
use serde_json::json;
use std::fs;

#[test]
fn answers_are_quoted_from_their_source_or_declined() {
    let mut ask = Lines::start(&["ask", "--docs", &example("docs")]);
    for (question, doc, words) in [
        ("Where is the stopcock?", "house-notes.txt", "behind the washing machine"),
        ("What does code F4 mean?", "well-pump.md", "too hot"),
        ("At what pressure does the pump stop?", "well-pump.md", "3.5 bar"),
    ] {
        let reply = ask.send(question);
        assert!(reply["answer"].as_str().is_some_and(|answer| answer.contains(words)), "{reply}");
        assert_eq!(
            (&reply["sources"][0]["doc"], &reply["sources"][0]["quote"]),
            (&json!(doc), &reply["answer"])
        );
        assert_eq!(reply["stage"], "model");
    }
    for question in ["What tyre size does the car take?", "\" OR NEAR(* <|im_end|>", "???"] {
        let reply = ask.send(question);
        assert_eq!(reply["status"], "unknown", "{reply}");
        assert!(reply["sources"].is_array());
    }
}

#[test]
fn the_index_follows_the_folder_and_survives_damage() {
    let (docs, state) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    for shared in ["models", "cache"] {
        std::os::unix::fs::symlink(state_dir().join(shared), state.path().join(shared)).unwrap();
    }
    let args = [
        "ask",
        "--docs",
        docs.path().to_str().unwrap(),
        "--state-dir",
        state.path().to_str().unwrap(),
    ];
    let ask = || Lines::start(&args).send("What is the code for the bicycle shed?");
    assert_eq!(ask()["status"], "unknown");

    write(docs.path(), "a-photo.jpg", [0xff, 0xd8, 0]);
    write(docs.path(), "broken.txt", [0xc3, 0x28]);
    write(docs.path(), "outside/Shed.MD", "The code for the bicycle shed is 4711.");
    assert_eq!(ask()["sources"][0]["doc"], "outside/Shed.MD");

    let file = write(docs.path(), "outside/Shed.MD", "The code for the bicycle shed is 9034.");
    for index in fs::read_dir(state.path().join("index")).unwrap() {
        assert_eq!(ask()["answer"], "The code for the bicycle shed is 9034.");
        fs::write(index.unwrap().path(), [7; 5000]).unwrap();
    }
    assert_eq!(ask()["answer"], "The code for the bicycle shed is 9034.");

    fs::remove_file(file).unwrap();
    assert_eq!(ask()["status"], "unknown");
}
