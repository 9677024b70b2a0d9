//! What needs confirmation, by whatever way a message would reach it, and what stays on.

use crate::support::zigbee::{binary, group, hardware, relay};
use crate::support::*;
use serde_json::{Value, json};

/// Entries of a devices file, each with a topic of its own. A row is an id, a name and more lines.
fn wired(rows: &[[&str; 3]]) -> String {
    let entry = |[id, name, more]: &[&str; 3]| {
        let topic =
            if more.contains("topic") { String::new() } else { format!("topic = '{id}/set'") };
        format!("[[devices]]\nid = '{id}'\nname = '{name}'\n{topic}\n{more}\n")
    };
    rows.iter().map(entry).collect()
}

fn started(devices: &str, intents: &str) -> House {
    let mut house = House::new("", devices, intents);
    house.start();
    house
}

fn with_zigbee(
    devices: &str,
    intents: &str,
    hardware: Value,
    groups: Value,
    count: usize,
) -> House {
    let mut house = House::new("[zigbee2mqtt]", devices, intents);
    house.retain("zigbee2mqtt/bridge/devices", hardware);
    house.retain("zigbee2mqtt/bridge/groups", groups);
    house.start();
    house.client.await_health(|health| health["commands"]["devices"] == count);
    house
}

#[test]
fn a_gate_is_guarded_by_its_class_in_any_domain() {
    let house = &mut started(
        &wired(&[
            ["valve.a", "Paddock", "class = 'gate'"],
            ["script.b", "Carport", "class = 'garage'"],
            ["input_boolean.c", "Hatch", "class = 'door'"],
            ["light.d", "Opener", "class = 'garage'"],
        ]),
        "",
    );
    for text in
        ["open the paddock", "turn on the carport", "turn on the hatch", "turn on the opener"]
    {
        house.say_guarded(text);
    }
    house.say("close the paddock");
    assert_eq!(house.sets(), json!({"valve.a/set": "CLOSE"}));
}

#[test]
fn an_alarm_or_a_lock_on_a_relay_asks_both_ways() {
    let house = &mut started(
        &wired(&[["switch.a", "Burglar Alarm", ""], ["switch.b", "Shed Lock", ""]]),
        "",
    );
    for text in
        ["turn off the burglar alarm", "turn on the burglar alarm", "turn off the shed lock"]
    {
        house.say_guarded(text);
    }
}

#[test]
fn the_guard_follows_the_topic() {
    let devices = wired(&[
        ["lock.a", "Cellar Door", ""],
        ["scene.b", "Homecoming", "topic = 'lock.a/set'\npayload = { on = 'UNLOCK' }"],
    ]);
    let intent = |name: &str, example: &str, topic: &str, payload: &str| {
        format!(
            "[intents.{name}]\nexamples = ['{example}']\ntopic = '{topic}'\npayload = '{payload}'\n"
        )
    };
    let intents = intent("LetDogIn", "let the dog in", "lock.a/set", "UNLOCK")
        + &intent("Bedtime", "we are going to bed", "lock.a/set", "LOCK")
        + &intent(
            "Parcel",
            "accept the parcel",
            "zigbee2mqtt/0x0000000000000001/set/state",
            "UNLOCK",
        );
    let state = binary("state", "state", json!("LOCK"), json!("UNLOCK"), 7);
    let lock = hardware(1, "Porch", json!([{"type": "lock", "features": [state]}]));
    let house = &mut with_zigbee(&devices, &intents, json!([lock]), json!([]), 3);
    house.say_guarded("activate the homecoming scene");
    house.say_guarded("accept the parcel");
    assert_eq!(house.client.request("intent", "let the dog in")["confirm"], true);
    let asked = house.say_guarded("let the dog in");
    house.answer(&asked, "yes");
    assert_eq!(house.sets(), json!({"lock.a/set": "UNLOCK"}));
    house.say("we are going to bed");
    assert_eq!(house.sets(), json!({"lock.a/set": "LOCK"}));
}

#[test]
fn a_tool_and_a_spreadsheet_can_ask_for_confirmation() {
    let mut house = House::new("", "", "");
    let tank =
        json!({"type": "string", "enum": ["main", "spare"], "synonyms": {"spare": ["reserve"]}});
    let tools = json!([{"type": "function", "confirm": true, "function": {
        "name": "drain_tank", "description": "Drain a tank", "topic": "tank/{{ tank }}/set",
        "examples": ["drain the main tank", "empty the spare tank"],
        "parameters": {"type": "object", "properties": {"tank": tank}},
    }}]);
    write(&house.shelf.state(), "tools.json", tools.to_string());
    write(&house.shelf.state(), "devices.csv", "ID,Name,Needs confirmation\nswitch.a,Kiln,Yes\n");
    house.edit("piwit.toml", "intents.toml", "tools.json");
    house.edit("piwit.toml", "devices.toml", "devices.csv");
    house.start();
    house.say_guarded("turn on the kiln");
    let asked = house.say_guarded("drain the reserve tank");
    house.answer(&asked, "yes");
    assert_eq!(house.sets(), json!({"tank/spare/set": {"tank": "spare"}}));
}

#[test]
fn a_mark_follows_a_renamed_device_into_a_backup() {
    let mark = "[[devices]]\nid = 'relay'\nconfirm = true";
    let old = &mut with_zigbee(mark, "", json!([relay(1, "relay")]), json!([]), 1);
    let renamed = json!([relay(1, "Winch"), relay(2, "Toaster")]);
    old.retain("zigbee2mqtt/bridge/devices", &renamed);
    old.client.await_health(|health| health["commands"]["devices"] == 2);
    let file = old.shelf.state().join("backup.zip");
    let run = |house: &House, verb| {
        let config = house.shelf.state().join("piwit.toml");
        let mut command = house.shelf.piwit(&[
            verb,
            file.to_str().unwrap(),
            "--config",
            config.to_str().unwrap(),
        ]);
        assert!(command.status().unwrap().success());
    };
    run(old, "backup");

    let new = &mut with_zigbee("", "", renamed, json!([]), 2);
    run(new, "restore");
    new.say_guarded("turn on the winch");
}

#[test]
fn a_mark_follows_an_entity_whose_id_changes() {
    let hub_with = |id: &str| {
        Hub::start(json!({
            "get_states": [{"entity_id": id, "state": "off", "attributes": {"friendly_name": "Winch"}}],
            "homeassistant/expose_entity/list": {"exposed_entities": {id: {"conversation": true}}},
            "config/entity_registry/get_entries": {id: {"id": "5f0c"}},
        }))
    };
    let hubs = ["switch.relay", "switch.winch"].map(hub_with);
    let settings =
        format!("[home_assistant]\nurl = '127.0.0.1:{}'\ntoken = '{}'", hubs[0].port, Hub::TOKEN);
    let house = &mut House::new(&settings, "[[devices]]\nid = 'switch.relay'\nconfirm = true", "");
    for hub in &hubs {
        house.edit("piwit.toml", &hubs[0].port.to_string(), &hub.port.to_string());
        house.daemon.take().map(|mut daemon| daemon.terminate());
        house.start();
        let asked = until("the entity", || {
            Some(house.say("turn on the winch")).filter(|it| it["status"] != "unknown")
        });
        assert_eq!(asked["confirm"], true, "{asked}");
    }
}

#[test]
fn a_mark_that_fits_nothing_is_a_problem() {
    let marks = "[[devices]]\nid = 'wnich'\nconfirm = true\n[[devices]]\nid = 'sold'\narea = 'Den'";
    let house = &mut with_zigbee(marks, "", json!([relay(1, "winch")]), json!([]), 1);
    let health = house.client.await_health(|health| health["commands"]["devices"] == 1);
    assert!(health["problems"]["marks"].as_str().unwrap().ends_with("guard nothing: wnich"));
    house.edit("devices.toml", "wnich", "winch");
    house.client.await_health(|health| health["problems"] == json!({}));
}

#[test]
fn a_group_asks_for_a_marked_member_that_is_disabled_or_unknown() {
    let (mut disabled, mut unknown) = (relay(1, "winch"), relay(2, "hoist"));
    (disabled["disabled"], unknown["definition"]) = (true.into(), Value::Null);
    let marks =
        "[[devices]]\nid = 'winch'\nconfirm = true\n[[devices]]\nid = 'hoist'\nconfirm = true";
    let groups = json!([group(1, "Workshop", [1, 3]), group(2, "Boathouse", [2, 3])]);
    let house =
        &mut with_zigbee(marks, "", json!([disabled, unknown, relay(3, "Toaster")]), groups, 3);
    house.say_guarded("turn on the workshop");
    house.say_guarded("turn on the boathouse");
}

#[test]
fn a_mark_holds_from_its_save_while_the_model_is_busy() {
    let intents = "[intents.Flush]\nexamples = ['flush the pipes']\ntopic = 'pipes/set'";
    let house = &mut started(&wired(&[["switch.a", "Kiln", ""]]), intents);
    house.client.publish("piwit/generate", crate::generate::endless("long"));
    house.client.next("piwit/generate/reply");
    house.edit("intents.toml", "topic", "confirm = true\ntopic");
    house.say_guarded("flush the pipes");
    // Nor does a mistake in the other file hold it up.
    house.edit("intents.toml", "topic", "topic ==");
    house.edit("devices.toml", "topic", "confirm = true\ntopic");
    house.say_guarded("turn on the kiln");
}

#[test]
fn a_terse_question_beside_a_command_is_answered() {
    let devices = wired(&[
        ["light.a", "Pantry Light", ""],
        ["switch.b", "Kiln", "state_topic = 'kiln'\ntopic = 'kiln/set'"],
    ]);
    let house = &mut House::new("", &devices, "");
    house.retain("kiln", "OFF");
    house.start();
    for text in [
        "turn on the pantry light. kiln on?",
        "kiln on? turn on the pantry light",
        "turn on the pantry light, the kiln on?",
    ] {
        let reply = house.say(text);
        assert_eq!(house.sets(), json!({"light.a/set": "ON"}), "{reply}");
        has(reply["speech"].as_str().unwrap(), "No, Kiln is off.");
    }
    house.say("could you turn on the pantry light, kiln on?");
    assert_eq!(house.sets(), json!({"light.a/set": "ON", "kiln/set": "ON"}));
}

#[test]
fn turning_everything_off_spares_what_should_stay_on() {
    let house = &mut started(
        &wired(&[
            ["light.a", "Pantry Light", ""],
            ["switch.b", "Chest Freezer", "area = 'Cellar'"],
            ["switch.c", "Terrarium", "keep_on = true"],
            ["switch.d", "Fountain Pump", "keep_on = false"],
        ]),
        "",
    );
    let reply = house.say("turn everything off");
    assert_eq!(house.sets(), json!({"light.a/set": "OFF", "switch.d/set": "OFF"}));
    has(reply["speech"].as_str().unwrap(), "I am leaving Chest Freezer and Terrarium on.");
    assert_eq!(reply["intents"][0]["spared"], json!(["switch.b", "switch.c"]));
    has(
        house.say("turn everything off in an hour")["speech"].as_str().unwrap(),
        "leaving Chest Freezer",
    );
    house.actions();
    let reply = house.say_idly("turn off everything in the cellar");
    has(reply["speech"].as_str().unwrap(), "I turn off Chest Freezer only by name.");
    house.say("turn off the freezer");
    assert_eq!(house.sets(), json!({"switch.b/set": "OFF"}));
}
