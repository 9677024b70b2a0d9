//! An owner's notes and tables: what is worked out, which fact holds, and what is said about an answer.

use crate::support::{documents::Shelf, *};
use serde_json::{Value, json};

const FILES: [(&str, &str); 8] = [
    (
        "kit/Big kiln.md",
        "---\naliases: [Dragon]\nmodel: KX-90\nbought: 2019-02-01\n---\nIt draws 32 amps. It is on breaker 7.",
    ),
    (
        "kit/Test kiln.md",
        "---\nmodel: KX-12\nbought: 2023-08-01\n---\nIt draws 13 amps. It is on breaker 4.",
    ),
    ("old/codes.md", "The alarm code is 1188."),
    ("diary/2025-03-02.md", "The alarm code is now 2299."),
    ("diary/2026-06-09.md", "The alarm code is now 3377."),
    (
        "wheel.md",
        "# Cleaning the wheel\n1. Unplug the wheel.\n2. Lift off the splash pan.\n3. Sponge the wheel head.",
    ),
    (
        "repairs.csv",
        "Date,Machine,Job,By,Cost\n2024-05-14,Pug mill,Seal replaced,Ada,£40\n2025-11-20,Pug mill,Seal replaced,Bo,£45.50\n\
        2025-01-15,Slab roller,Cable tightened,Ada,£0\n2023-09-30,Pug mill,Seal replaced,Cy,£38\n2025-07-22,Extruder,Die cleaned,Bo,£12",
    ),
    (
        "stock.csv",
        "Item,In stock,Minimum,Supplier\nCobalt oxide,1,3,Hues\nBall clay,12,5,Pits\nKiln wash,0,2,Hues\nGrog,7,4,Pits",
    ),
];

fn stock(shelf: &Shelf) {
    FILES.iter().for_each(|(name, text)| shelf.put(name, text));
}

fn answers(reply: &Value, right: &str, wrong: &str) {
    let answer = reply["answer"].as_str().unwrap_or_default();
    assert!(answer.contains(right) && !answer.contains(wrong), "{right}: {reply}");
}

#[test]
fn a_table_is_worked_out_and_a_word_that_it_lacks_is_not_ignored() {
    let shelf = Shelf::new();
    stock(&shelf);
    let mut ask = shelf.lines(&["ask"]);
    for (question, right, wrong) in [
        ("when did we last replace the seal on the pug mill?", "3 rows where", "2024"),
        ("what was the total cost of repairs in 2025?", "£57.50", "…"),
        ("how many jobs did Ada do?", "2 rows where By is Ada.", "…"),
        ("which items are below their minimum?", "Cobalt oxide", "Grog"),
    ] {
        let reply = ask.send(question);
        answers(&reply, right, wrong);
        assert!(
            reply["style"] == "computed" && reply["sources"][0]["quote"].is_string(),
            "{reply}"
        );
    }
    for question in [
        "when did we last replace the motor on the pug mill?",
        "when was the forklift last repaired?",
    ] {
        assert_eq!(ask.send(question)["status"], "unknown", "{question}");
    }
}

#[test]
fn the_present_fact_wins_and_a_twins_figure_is_never_given() {
    let shelf = Shelf::new();
    stock(&shelf);
    let mut lines = shelf.lines(&["ask"]);
    let mut ask = |text: &str| lines.send(json!({"text": text, "session": "a"}));
    let present = ask("what is the alarm code?");
    answers(&present, "3377", "2299");
    has(&present["conflicts"].to_string(), "2299");
    answers(&ask("what was the alarm code in 2025?"), "2299", "3377");
    answers(&ask("how many amps does the Dragon draw?"), "32 amps", "13");
    answers(&ask("and the test kiln?"), "13 amps", "32");
    answers(&ask("what breaker is it on?"), "breaker 4", "7");
    answers(&ask("how many amps does the big kiln draw?"), "32 amps", "13");
    answers(&ask("and the other one?"), "13 amps", "32");
    assert_eq!(ask("how many amps does the compressor draw?")["status"], "unknown");
    let half = ask("what is the alarm code and who is our accountant?");
    answers(&half, "3377", "…");
    has(half["also"]["reason"].as_str().unwrap(), "who is our accountant");
    answers(&ask("which documents do you have?"), "I have 8 documents", "…");
    has(
        ask("remember that the bins go out on Monday")["reason"].as_str().unwrap(),
        "Nothing is stored",
    );
}

#[test]
fn an_answer_is_gone_through_and_corrected_on_a_box_with_devices_or_without() {
    for devices in ["", "[[devices]]\nid = 'light.a'\nname = 'Lantern'\ntopic = 'lantern/set'"] {
        let mut house = House::new("", devices, "");
        stock(&house.shelf);
        house.start();
        let say = |house: &mut House, text: &str, speech: &str| {
            let reply = house.say(json!({"text": text, "session": "a"}));
            has(reply["speech"].as_str().unwrap(), speech);
        };
        house.client.await_health(|it| {
            it["documents"]["unread"] == 0
                && it["documents"]["embedded"] == it["documents"]["passages"]
        });
        if !devices.is_empty() {
            say(&mut house, "turn on the lantern", "Lantern");
            house.actions();
        }
        say(&mut house, "how many amps does the big kiln draw?", "Big kiln: It draws 32 amps.");
        say(&mut house, "say that again", "32 amps");
        assert_eq!(house.actions(), []);
        say(&mut house, "how do I clean the wheel?", "3. Sponge");
        say(&mut house, "next step", "1. Unplug");
        say(&mut house, "next step", "2. Lift");

        say(&mut house, "what is the alarm code?", "3377");
        say(&mut house, "no, it's 7731", "From now on");
        house.stop();
        house.start();
        say(&mut house, "what's the code for the alarm", "7731");
        has(&house.run(&["docs", "corrections"]), "alarm code?: 7731");
        say(&mut house, "no, it's 7713", "From now on");
        say(&mut house, "undo that correction", "taken back");
        say(&mut house, "what is the alarm code?", "7731");
        say(&mut house, "undo that correction", "taken back");
        say(&mut house, "what is the alarm code?", "3377");
        say(&mut house, "that's wrong", "won't give that answer");
        assert!(!house.say("what is the alarm code?")["speech"].to_string().contains("3377"));

        say(&mut house, "remember that the spare key is in the glaze shed", "Noted");
        say(&mut house, "where is the spare key?", "glaze shed");
    }
}

#[test]
fn a_folder_is_left_out_until_it_is_included_again() {
    let mut house = House::new("", "", "");
    stock(&house.shelf);
    house.start();
    let found =
        |house: &mut House| house.client.request("search", "alarm code")["sources"].to_string();
    assert_eq!(house.client.request("docs/exclude", r#"{"name": "diary"}"#)["status"], "ok");
    assert!(!found(&mut house).contains("diary"));
    assert_eq!(
        house.client.request("docs/list", r#"{"scope": "diary"}"#)["documents"][0]["excluded"],
        true
    );
    for (topic, name) in [("docs/exclude", "nowhere"), ("docs/include", "diary/2025-03-02.md")] {
        assert_eq!(
            house.client.request(topic, json!({ "name": name }).to_string())["error"]["code"],
            "bad_request"
        );
    }
    house.client.request("docs/include", r#"{"name": "diary"}"#);
    has(&found(&mut house), "diary");
}
