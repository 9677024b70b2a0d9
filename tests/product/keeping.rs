//! An owner's index and documents are not thrown away.

use crate::support::documents::Shelf;
use crate::support::*;
use serde_json::json;
use std::fs;
use std::os::unix::fs::symlink;

const LAMP: &str = "[[devices]]\nid = 'light.a'\nname = 'Lantern'\ntopic = 'lantern/set'";
const QUESTION: &str = "How often is the intake filter replaced?";

#[test]
fn vectors_outlast_a_folder_that_is_empty_or_gone_for_a_while() {
    let shelf = Shelf::new();
    shelf.put("notes.md", "The bins go out on Friday.");
    shelf.put("nas/shed.md", "The code of the shed is 4711.");
    let embeds = || shelf.run(&["docs", "search", "shed"]).1.contains("embedded 1 of");
    assert!(embeds());
    let away = shelf.state().join("away");
    for (folder, leaves_mount_point) in [("", true), ("nas", true), ("nas", false)] {
        let folder = shelf.docs().join(folder);
        fs::rename(&folder, &away).unwrap();
        leaves_mount_point.then(|| fs::create_dir(&folder).unwrap());
        assert!(!json!(shelf.run(&["docs", "search", "shed"]).0).to_string().contains("4711"));
        fs::rename(&away, &folder).unwrap();
        assert!(!embeds(), "{}", folder.display());
    }
}

#[test]
fn health_says_why_documents_are_missing() {
    let house = &mut House::new("", LAMP, "");
    house.start();
    let (docs, away) = (house.shelf.docs(), house.shelf.state().join("away"));
    fs::rename(&docs, &away).and_then(|()| fs::create_dir(&docs)).unwrap();
    assert_eq!(house.client.request("docs/list", "")["total"], 0);
    let health = house.client.await_health(|health| health["problems"]["documents"].is_string());
    has(health["problems"]["documents"].as_str().unwrap(), "is empty");
    fs::rename(&away, &docs).unwrap();
    house.client.await_health(|health| health["problems"] == json!({}));
    assert_eq!(house.say(QUESTION)["sources"][0]["doc"], "well-pump.md");
}

#[test]
fn nothing_is_kept_of_a_document_that_is_removed_on_request() {
    let house = &mut House::new("", LAMP, "");
    house.start();
    house.client.await_health(|health| health["documents"]["embedded"].as_u64() > Some(0));
    house.client.request("docs/remove", json!({"name": "well-pump.md"}).to_string());
    let db = rusqlite::Connection::open(house.shelf.index()).unwrap();
    let rows = "SELECT (SELECT count(*) FROM vectors) + (SELECT count(*) FROM passages)";
    until("an empty index", || {
        db.query_row(rows, [], |row| row.get(0)).ok().filter(|rows: &u32| *rows == 0)
    });
}

#[test]
fn commands_go_on_while_the_folder_is_missing_at_the_start() {
    let house = &mut House::new("", LAMP, "");
    let (docs, away) = (house.shelf.docs(), house.shelf.state().join("away"));
    fs::rename(&docs, &away).unwrap();
    house.start();
    assert_eq!(house.say("lantern on")["speech"], "Turning on Lantern.");
    house.client.await_health(|health| health["problems"]["documents"].is_string());
    fs::rename(&away, &docs).unwrap();
    house.client.await_health(|health| {
        health["documents"]["files"] == 1 && health["problems"] == json!({})
    });
}

#[test]
fn a_restored_document_replaces_the_old_text_at_once() {
    let (house, other) = (&mut House::new("", LAMP, ""), Shelf::new());
    other.put("well-pump.md", "Replace the intake filter every ten weeks.");
    let file = other.state().join("backup.zip");
    assert!(other.piwit(&["backup", file.to_str().unwrap()]).status().unwrap().success());
    house.start();
    has(house.say(QUESTION)["speech"].as_str().unwrap(), "six months");
    assert!(house.shelf.piwit(&["restore", file.to_str().unwrap()]).status().unwrap().success());
    let reply = until("an answer", || Some(house.say(QUESTION)).filter(|it| it["status"] == "ok"));
    has(reply["speech"].as_str().unwrap(), "ten weeks");
}

#[test]
fn a_link_to_a_folder_is_neither_removed_nor_replaced() {
    let house = &mut House::new("", LAMP, "");
    write(&house.shelf.state(), "nas/shed.md", "The code of the shed is 4711.");
    let link = house.shelf.docs().join("nas.md");
    symlink(house.shelf.state().join("nas"), &link).unwrap();
    house.start();
    for operation in ["docs/remove", "docs/add"] {
        let request = json!({"name": "nas.md", "text": "x", "replace": true}).to_string();
        assert_eq!(house.client.request(operation, request)["error"]["code"], "bad_request");
        assert!(link.is_dir());
    }
}
