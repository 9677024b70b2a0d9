//! A backup has all that an owner has stored, and a restore says what it takes back.

use super::*;
use crate::support::zigbee::relay;
use piwit_base::stores::Store;
use std::os::unix::fs::PermissionsExt;
use std::{fs, path::Path};

const SETTINGS: &str = "commands = { stages = ['fast'], remember = true }\nzigbee2mqtt = {}";
const INTENTS: &str = "[intents.FeedFish]\nexamples = ['feed the fish']\ntopic = 'feeder/set'\npayload = 'go'\n\
    [routines.WarmUp]\nsteps = ['turn on the heater']\n";

fn file(home: &Home) -> String {
    home.shelf.state().with_file_name("backup.zip").to_str().unwrap().into()
}

fn list_winch(home: &Home, name: &str) {
    home.retain("zigbee2mqtt/bridge/devices", json!([relay(1, name)]));
}

/// A running box with one of everything, whose heater and relay have been renamed since.
fn box_with_everything() -> Home {
    let mark = "[[devices]]\nid = 'relay'\nconfirm = true\n";
    let mut home = Home::new(SETTINGS, &[HEATER, DOOR, LAMP, mark].concat(), INTENTS);
    write(
        &home.shelf.state(),
        "guesses.json",
        r#"{"version":1,"guesses":[{"said":"turn on the lantern because we have guests","meant":"HassTurnOn light.a"}]}"#,
    );
    list_winch(&home, "relay");
    home.start();
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let reply =
        home.page("POST", "clock", &json!({ "unix": now, "zone": "Asia/Tokyo" }).to_string());
    assert_eq!(reply["status"], "ok", "{reply}");
    home.await_stored("bindings/box.json", "heater/set");
    home.teach("brrr", "turn on the heater");
    for text in [
        "add nuts to the shopping list",
        "remember that the ladder is behind the oil tank",
        "unlock the side door every saturday at 9 am",
        "remind me on 29 february at noon to wind the clock",
        "feed the fish in 1 hour",
        "warm up in 2 hours",
        "lantern on for 3 hours",
    ] {
        home.tell(text);
    }
    home.edit("devices.toml", "'Heater'", "'Stove'");
    list_winch(&home, "Winch");
    home.await_stored("names/box.json", "Winch");
    home.await_stored("bindings/box.json", "Stove");
    home
}

/// The replies to a little of everything, and what is sent at once and in the next hours.
fn behaviour(home: &mut Home) -> Vec<Vec<String>> {
    let mut all = Vec::new();
    for _ in 0..3 {
        all.push(home.after(HOUR));
    }
    for text in [
        "what is scheduled",
        "read me the shopping list",
        "where is the ladder?",
        "brrr",
        "warm up",
        "turn on the lantern because we have guests",
        "turn on the winch",
    ] {
        let reply = home.say(text);
        all.push([vec![reply["speech"].to_string()], home.sent()].concat());
    }
    let hour = home.say("what is the time")["results"][0]["state"].as_str().unwrap()[11..13]
        .parse::<i64>()
        .unwrap();
    let utc = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() as i64 / 3600;
    // The hour may have turned between the two looks at the clock.
    assert!([8, 9].contains(&(hour - utc).rem_euclid(24)));
    all
}

#[test]
fn a_backup_restored_on_an_empty_box_of_another_name_gives_the_same_replies_and_sends() {
    let (mut old, mut new) = (box_with_everything(), Home::new(SETTINGS, "", ""));
    // The new box keeps its own port for the page.
    let settings = fs::read_to_string(new.shelf.state().join("piwit.toml")).unwrap();
    old.run(&["backup", &file(&old)]);
    has(&new.run(&["restore", &file(&old)]), "The backup is restored.");
    write(&new.shelf.state(), "piwit.toml", settings);
    list_winch(&new, "Winch");
    let mut renamed = Process::logged(&mut new.command("another", &new.shelf));
    new.client.await_health_of("another", |health| {
        health["status"] == "online" && health["timers"]["running"] == 5
    });
    renamed.terminate();
    new.start();

    let expected = behaviour(&mut old);
    assert_eq!(expected[..3], [["feeder/set go"], ["heater/set ON"], ["lantern/set OFF"]]);
    assert_eq!(expected[6..9].iter().filter(|it| it.len() == 2).count(), 3, "{expected:?}");
    assert_eq!(behaviour(&mut new), expected);
    new.await_no_problem();

    for home in [old, new] {
        assert_only_stores(&home.shelf.state());
    }
}

/// Every file in a state folder belongs to a store on the list, and is as private as that says.
fn assert_only_stores(state: &Path) {
    let owners = ["piwit.toml", "devices.toml", "intents.toml"];
    for entry in walkdir::WalkDir::new(state)
        .into_iter()
        .map(Result::unwrap)
        .filter(|it| it.file_type().is_file())
    {
        let path = entry.path().strip_prefix(state).unwrap();
        let is_a_draft = entry.file_name().to_string_lossy().starts_with(".tmp");
        if !is_a_draft && !owners.contains(&path.to_str().unwrap()) {
            let store =
                Store::of(path).unwrap_or_else(|| panic!("{} is in no store", path.display()));
            let mode = entry.path().metadata().unwrap().permissions().mode() & 0o777;
            assert_eq!(mode & !store.about().mode, 0, "{}", path.display());
        }
    }
}

#[test]
fn an_entry_for_an_announced_device_waits_where_discovery_is_off() {
    let entry = "[[devices]]\nid = 'switch.plug'\nconfirm = true\n";
    let (old, new) =
        (Home::new("[mqtt_discovery]", &[LAMP, entry].concat(), ""), &mut Home::new("", "", ""));
    old.run(&["backup", &file(&old)]);
    let devices = new.shelf.state().join("devices.toml");
    let mut restore =
        new.shelf.piwit(&["restore", &file(&old), "--devices", devices.to_str().unwrap()]);
    assert!(restore.status().unwrap().success());
    has(&new.run(&["check"]), "waiting: the entry switch.plug");
    new.start();
    assert_eq!(new.sent_for("lantern on"), ["lantern/set ON"]);

    new.stop();
    new.edit("piwit.toml", "web.listen", "mqtt_discovery = {}\nweb.listen");
    new.start();
    new.announce(json!({ "name": "Sauna", "command_topic": "plug/set" }));
    new.say_guarded("turn on the sauna");
}

#[test]
fn a_damaged_store_replaces_no_good_backup_and_stays_in_health() {
    let home = &mut Home::running("[upstream]\nurl = 'http://me:tulip@127.0.0.1:9/v1'", HEATER, "");
    home.tell("add nuts to the shopping list");
    home.teach("brrr", "turn on the heater");
    home.stop();
    has(&home.run(&["backup", &file(home)]), "upstream.url");
    let good = fs::read(file(home)).unwrap();
    let mut zip = zip::ZipArchive::new(std::io::Cursor::new(&good)).unwrap();
    has(
        &std::io::read_to_string(zip.by_name("piwit.toml").unwrap()).unwrap(),
        "\"http://127.0.0.1:9/v1\"",
    );

    for store in ["notebook.json", "taught.json"] {
        write(&home.shelf.state(), store, "{\"version\":1,\"li");
    }
    has(&home.run(&["check"]), "unreadable: ");
    let is_kept = |home: &Home| {
        let config = home.shelf.state().join("piwit.toml");
        has(
            &complaint(home.shelf.piwit(&["backup", &file(home)]).arg("--config").arg(config)),
            "lists and notes",
        );
        assert_eq!(fs::read(file(home)).unwrap(), good);
    };
    is_kept(home);
    home.start();
    home.tell("add bolts to the shopping list");
    home.stop();
    is_kept(home);
    home.start();
    home.await_problem("notebook", "notebook.unread");
    home.await_problem("taught", "taught.unread");

    home.run(&["restore", &file(home)]);
    home.await_no_problem();
    home.await_stored("piwit.toml", "tulip");
    assert_eq!(home.tell("read me the shopping list"), "The shopping list has nuts.");
}

#[test]
fn a_restore_says_beforehand_what_it_undoes_and_does_just_that() {
    let home = &mut Home::running("time_zone = 'UTC'", &[HEATER, LAMP].concat(), "");
    home.tell("turn on the heater in 1 hour");
    home.tell("lantern on for 1 hour");
    home.run(&["backup", &file(home)]);
    home.edit("devices.toml", "'heater/set'", "'heater/set'\nconfirm = true");
    for text in [
        "add nuts to the shopping list",
        "turn off the lantern every day at 11 pm",
        "turn on the lantern",
    ] {
        home.tell(text);
    }
    let said = home.run(&["restore", "--check", &file(home)]);
    let undone =
        Vec::from_iter(said.lines().skip(1).take_while(|line| !line.starts_with("Documents")));
    assert_eq!(
        undone,
        [
            "Heater loses its mark to confirm, and so no longer asks first.",
            "The schedule to turn off Lantern every day at 23:00 goes.",
            "The item \"nuts\" on the shopping list goes."
        ]
    );
    assert_eq!(home.tell("read me the shopping list"), "The shopping list has nuts.");

    has(&home.run(&["restore", &file(home)]), undone[0]);
    assert_eq!(home.tell("read me the shopping list"), "There is nothing on the shopping list.");
    assert!(!home.tell("what is scheduled").contains("Lantern"));
    // The lantern's period was ended by a later command, and does not come back.
    assert_eq!(home.after(HOUR), ["heater/set ON"]);
}
