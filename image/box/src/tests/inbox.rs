use super::{Card, has, lacks, write};
use crate::PROBLEM;
use crate::inbox::{take_card, take_stick};
use std::fs;

#[test]
fn a_file_is_taken_once_and_again_when_it_changes() {
    let card = Card::new();
    card.put("Docs/shed/saw.md", "one");
    card.put("Docs/shed/._saw.md", "clutter");
    has(&card.step(take_card), "card: 1 taken");
    assert_eq!(card.in_state("docs/shed/saw.md").unwrap(), "one");

    fs::remove_file(card.places.state.join("docs/shed/saw.md")).unwrap();
    card.put("Docs/shed/saw.md", "one");
    card.step(take_card);
    assert_eq!(card.in_state("docs/shed/saw.md"), None);

    card.put("Docs/shed/saw.md", "two");
    lacks(&card.step(take_card), PROBLEM);
    assert_eq!(card.in_state("docs/shed/saw.md").unwrap(), "two");
}

#[test]
fn what_a_power_cut_leaves_is_finished_by_the_next_boot() {
    let card = Card::new();
    card.put("docs/a.txt", "a");
    card.put("docs/b.txt", "b");
    let a = "ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb";
    let time = r#"{"secs_since_epoch":0,"nanos_since_epoch":0}"#;
    let ledger = format!(r#"[1,"card/docs/a.txt",{{"bytes":1,"modified":{time},"sha256":"{a}"}}]"#);
    write(&card.places.state.join("taken.jsonl"), ledger + "\n[1,\"card/docs/b.t");
    write(&card.places.state.join("taking.part"), "half of a longer file");
    lacks(&card.step(take_card), PROBLEM);
    assert_eq!(
        (card.in_state("docs/a.txt"), card.in_state("docs/b.txt")),
        (None, Some("b".into()))
    );
}

#[test]
fn a_broken_catalogue_is_named_and_the_last_good_one_stays() {
    let (card, good) =
        (Card::new(), "\u{feff}[[devices]]\r\nid = 'light.a'\r\nname = 'Lantern'\r\n");
    card.put("devices.toml.txt", good);
    card.put(
        "intents.toml",
        "[intents.Flicker]\ndomains = ['light']\nexamples = ['flicker the lamp']",
    );
    lacks(&card.step(take_card), PROBLEM);
    card.put("devices.toml.txt", "[[devices]]\nid = 'light.a'\nnam = 'Lantern'");
    has(&card.step(take_card), "PROBLEM: devices.toml.txt, line 3");
    assert_eq!(card.in_state("devices.toml").unwrap(), good);
}

#[test]
fn devices_and_intents_change_only_in_ways_that_piwit_starts_with() {
    let card = Card::new();
    let devices = |domain| format!("[[devices]]\nid = '{domain}.a'\nname = 'Lantern'");
    let intents = |domain| format!("[intents.Jog]\ndomains = ['{domain}']\nexamples = ['jog it']");
    let kept = || ["devices.toml", "intents.toml"].map(|name| card.in_state(name).unwrap());
    card.put("devices.toml", devices("light"));
    card.put("intents.toml", intents("light"));
    card.step(take_card);

    card.put("devices.toml", "version = 1");
    has(&card.step(take_card), "keeps its earlier devices");
    assert_eq!(kept(), [devices("light"), intents("light")]);

    card.put("devices.toml", devices("fan"));
    card.put("intents.toml", intents("fan"));
    lacks(&card.step(take_card), PROBLEM);
    fs::remove_file(card.places.state.join("devices.toml")).unwrap();
    lacks(&card.step(take_card), PROBLEM);
    assert_eq!(kept(), [devices("fan"), intents("fan")]);
}

#[test]
fn a_document_replaces_its_own_earlier_version_and_no_other() {
    let card = Card::new();
    let stick = card.folder.path().join("stick");
    let plug_in = |id, text| {
        write(&stick.join("manual.txt"), text);
        lacks(&card.step(|places, notes| take_stick(places, &stick, id, notes)), PROBLEM);
    };
    write(&card.places.state.join("docs/manual.txt"), "oven");
    for (id, text) in [("A", "saw"), ("B", "drill"), ("A", "new saw"), ("C", "oven")] {
        plug_in(id, text);
    }
    let kept = ["", " (2)", " (3)", " (4)"]
        .map(|number| card.in_state(&format!("docs/manual{number}.txt")).unwrap_or_default());
    assert_eq!(kept, ["oven", "new saw", "drill", ""]);
}

#[test]
fn a_card_with_no_files_gives_a_configuration_that_piwit_takes() {
    let card = Card::new();
    lacks(&(card.boot() + &card.step(take_card)), PROBLEM);
    crate::services::ask_piwit(&[("--config", &card.places.config())], &card.places).unwrap();
}

#[test]
fn a_stick_gives_its_docs_folder_or_else_its_documents() {
    let card = Card::new();
    let stick = card.folder.path().join("stick");
    let take = || card.step(|places, notes| take_stick(places, &stick, "1A2B", notes));
    write(&stick.join("trip/notes.txt"), "notes");
    write(&stick.join("trip/photo.jpg"), "");
    std::os::unix::fs::symlink(card.places.keys.join("model"), stick.join("link.txt")).unwrap();
    assert_eq!(take(), "Documents on the USB stick: 1 taken");

    write(&stick.join("private.txt"), "private");
    write(&stick.join("DOCS/drill.txt"), "drill");
    write(&stick.join("DOCS/drill.mp4"), "");
    has(&take(), "drill.mp4: unsupported type");
    let taken = ["trip/notes", "drill", "private", "link"]
        .map(|name| card.in_state(&format!("docs/{name}.txt")).is_some());
    assert_eq!(taken, [true, true, false, false]);
}
