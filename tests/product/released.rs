//! What earlier releases stored opens whole. `tests/released/` has the files as each wrote them.

use crate::support::zigbee::relay;
use crate::support::*;
use serde_json::{Value, json};
use std::{fs, path::Path, path::PathBuf};

fn released(commit: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released").join(commit)
}

/// Has every timer and schedule that a release has stored be due just now.
fn make_due(house: &House) {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap();
    let uptime = fs::read_to_string("/proc/uptime").unwrap();
    let now = jiff::Timestamp::now();
    let since_boot: f64 = uptime.split(' ').next().unwrap().parse().unwrap();
    house.edit_timers(|timer| {
        timer["due"] = json!({ "boot": boot.trim(), "since_boot": since_boot, "unix": now.as_second(), "is_true": true });
        if let Some(appointment) = timer.get_mut("appointment") {
            appointment["next"] = json!(jiff::tz::TimeZone::UTC.to_datetime(now).strftime("%FT%T").to_string());
        }
    });
}

/// The speech of the next few notices of timers, sorted.
fn finished(house: &mut House, count: usize) -> Vec<String> {
    let speech =
        |_| house.client.json("piwit/timer/finished")["speech"].as_str().unwrap().to_owned();
    let mut all = Vec::from_iter((0..count).map(speech));
    all.sort();
    all
}

#[test]
fn the_files_of_42332b4_open_whole() {
    let released = released("42332b4");
    let (house, backup) = (&mut House::new("", "", ""), released.join("backup.zip"));
    let (state, read) =
        (house.shelf.state(), |name| fs::read_to_string(released.join(name)).unwrap());
    let config = write(&state, "piwit.toml", read("piwit.toml"));
    write(&state, "names/box.json", read("names/box.json"));
    // The timers are to be still running, whatever today's date.
    let mut actions: Value = serde_json::from_str(&read("actions/box.json")).unwrap();
    for timer in actions["timers"].as_array_mut().unwrap() {
        timer["due"]["unix"] = json!(timer["due"]["unix"].as_f64().unwrap() + 1e10);
    }
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap();
    (actions["ids"][0][1]["boot"], actions["ids"][0][1]["since_boot"]) =
        (boot.trim().into(), json!(1e12));
    actions["timers"][0]["due"]["boot"] = "earlier".into();
    actions["timers"][1]["due"]["boot"] = "earlier".into();
    write(&state, "actions/box.json", actions.to_string());

    fs::remove_file(house.shelf.docs().join("well-pump.md")).unwrap();
    let restored = house
        .shelf
        .piwit(&["restore", backup.to_str().unwrap(), "--config", &config])
        .output()
        .unwrap();
    has(&String::from_utf8_lossy(&restored.stdout), "The backup is restored. Its documents: 1.");
    let mut zip = zip::ZipArchive::new(fs::File::open(backup).unwrap()).unwrap();
    for (name, folder) in [
        ("devices.toml", &*state),
        ("intents.toml", &state),
        ("docs/well-pump.md", state.parent().unwrap()),
    ] {
        let saved = std::io::read_to_string(zip.by_name(name).unwrap()).unwrap();
        assert_eq!(fs::read_to_string(folder.join(name)).unwrap(), saved);
    }
    assert!(house.shelf.piwit(&["check", "--config", &config]).status().unwrap().success());

    house.edit(
        "devices.toml",
        "[[devices]]\nid = \"light.porch\"",
        "[[devices]]\nid = 'relay'\nconfirm = true\n[[devices]]\nid = 'light.porch'",
    );
    house.edit("piwit.toml", "[service]", "[service]\ncommand_ttl = 300");
    house.retain("zigbee2mqtt/bridge/devices", json!([relay(0x00158d0000000001, "Winch")]));
    house.start();
    let timers = house.say_idly("how long is left on the timers")["speech"].to_string();
    ["The timer to turn off Pond Pump has", "The bread timer has"]
        .iter()
        .for_each(|it| has(&timers, it));
    assert_eq!(
        house.say_idly(json!({"text": "porch light on", "id": "r1"}))["error"]["code"],
        "duplicate"
    );
    house.say_guarded("turn on the winch");
    assert_eq!(
        house.client.await_health(|health| health["status"] == "online")["problems"],
        json!({})
    );

    house.stop();
    write(&state, "actions/box.json", read("actions/box.json"));
    make_due(house);
    house.sent();
    house.start();
    assert_eq!(finished(house, 2), ["The bread timer has finished.", "Turning off Pond Pump."]);
    assert_eq!(house.sent().len(), 1);
}

#[test]
fn the_files_of_70a2c6a_open_whole() {
    let (released, house) = (released("70a2c6a"), &mut House::new("", "", ""));
    let state = house.shelf.state();
    for entry in walkdir::WalkDir::new(&released).into_iter().map(Result::unwrap) {
        let name = entry.path().strip_prefix(&released).unwrap().to_str().unwrap();
        if entry.file_type().is_file() && !name.starts_with("index/") {
            write(&state, name, fs::read(entry.path()).unwrap());
        }
    }
    house.shelf.put("well-pump.md", fs::read(released.join("docs/well-pump.md")).unwrap());
    // An index is named after its folder's full path.
    let folder = house.shelf.docs().canonicalize().unwrap();
    let name = hex::encode(&<sha2::Sha256 as sha2::Digest>::digest(folder.to_str().unwrap())[..8]);
    write(
        &state,
        &format!("index/{name}.sqlite"),
        fs::read(released.join("index/fdf49fc5829be43f.sqlite")).unwrap(),
    );
    let (found, _) = house.shelf.run(&["docs", "search", "--now", "filter"]);
    has(&found[0].to_string(), "Replace the intake filter every six months.");

    house.edit("piwit.toml", "[commands]", "time_zone = 'UTC'\n[commands]");
    house.edit("piwit.toml", "[service]", "[service]\ncommand_ttl = 300");
    make_due(house);
    house.start();
    let speeches = finished(house, 5);
    let mut sent = house.sent();
    sent.sort();
    assert_eq!(
        sent,
        ["dev/light.porch ON", "dev/lock.side UNLOCK", "dev/switch.pond OFF"],
        "{speeches:?}"
    );
    assert_eq!(
        speeches[..2],
        ["The bread timer has finished.", "This is your reminder to renew the insurance."]
    );

    let check = |house: &mut House| {
        for (text, speech) in [
            ("read me the shopping list", "The shopping list has nuts, bolts and washers."),
            ("read me the packing list", "The packing list has tent."),
            ("where is the spare key?", "I have this note: the spare key is at number 9."),
            ("what is scheduled", "I will unlock Side Door."),
        ] {
            has(house.say(text)["speech"].as_str().unwrap(), speech);
        }
        assert_eq!(house.sent_for("let there be light"), ["dev/light.porch ON"]);
        let guesses =
            piwit(&["guesses", "list"]).env("PIWIT_STATE_DIR", house.shelf.state()).output();
        has(str::from_utf8(&guesses.unwrap().stdout).unwrap(), "turn the attic fan");
        assert_eq!(house.sent_for("good night"), ["dev/light.porch OFF", "dev/lock.side LOCK"]);
    };
    check(house);
    // The broker has no list of Zigbee devices, so the stored one serves.
    until("the winch", || (house.say("turn on the winch")["confirm"] == true).then_some(()));
    house.client.unread.clear();
    house.client.await_health(|health| health["problems"] == json!({}));

    // Its backup has no timers, and leaves them be.
    house.say("add rope to the packing list");
    has(
        &house.run(&["restore", state.join("backup.zip").to_str().unwrap()]),
        "The backup is restored.",
    );
    check(house);
}
