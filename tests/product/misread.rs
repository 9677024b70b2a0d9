//! Files as people really save them. `tests/documents/` has one of each kind.

use crate::support::{documents::Shelf, *};

#[test]
fn struck_text_short_headers_forms_and_old_encodings_give_the_right_answers() {
    let shelf = Shelf::new();
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/documents"))
        .unwrap()
        .flatten()
    {
        std::fs::copy(file.path(), shelf.docs().join(file.file_name())).unwrap();
    }
    let mut ask = shelf.lines(&["ask"]);
    for (question, right, wrong) in [
        ("where is the spare key?", "neighbour", "flower"),
        ("what is the shed padlock code?", "1357", "2468"),
        ("can I fill the heater with petrol?", "Do not", "…"),
        ("how often is the cooker hood's pad changed?", "every 6 months", "12"),
        ("what is the plumber's phone number?", "0117 496 0001", "0999"),
        ("what is the water softener's serial number?", "WS-55120", "…"),
        ("which crate holds 3 kites?", "crate marked \"QD41\" holds 3 kites", "…"),
        ("what colour is the hall?", "Crème", "\u{fffd}"),
        ("when does the sauna cut out?", "110 °C", "\u{fffd}"),
    ] {
        let reply = ask.send(question);
        let answer = reply["answer"].as_str().unwrap_or_default();
        assert!(answer.contains(right) && !answer.contains(wrong), "{question} {reply}");
    }
    // The test model is too weak to be sure of these, so the passage may come as the nearest.
    for (question, right, wrong) in [
        ("what pressure do I top the boiler up to?", "1.2 bar", "2.5"),
        ("how wide is the chest freezer?", "Width | 110 cm", "Width | 85"),
    ] {
        let reply = ask.send(question);
        let quote = reply["sources"][0]["quote"].as_str().unwrap_or_default();
        assert!(quote.contains(right) && !quote.contains(wrong), "{question} {reply}");
    }
}

#[test]
fn a_catalogue_in_windows_1252_keeps_its_accents() {
    let folder = tempfile::tempdir().unwrap();
    let devices = write(
        folder.path(),
        "devices.csv",
        b"id;name;area\r\nlight.cafe;Caf\xe9 lamp;Fa\xe7ade\r\n",
    );
    let reply = Lines::start(&["parse", "--devices", &devices]).send("turn on the café lamp");
    assert_eq!(reply["intents"][0]["targets"][0], "light.cafe", "{reply}");
}
