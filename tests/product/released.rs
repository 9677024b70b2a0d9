//! What earlier releases stored opens whole. `tests/released/` has the files as each wrote them.

use crate::support::zigbee::relay;
use crate::support::*;
use serde_json::{Value, json};
use std::{fs, path::Path};

#[test]
fn the_files_of_42332b4_open_whole() {
    let released = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released/42332b4");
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
}
