//! Wyoming with its reference client, services against a stand-in, and discovery.

use crate::support::*;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};

/// Sends a request with PyPI's `wyoming`, and returns the events of the answer.
fn agent(port: u16) -> impl FnMut(Value) -> Value {
    let python = std::env::var("PIWIT_TEST_PYTHON").expect("run the tests with scripts/test");
    let mut command = Command::new(python);
    command
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/peers/wyoming_client.py"))
        .arg(port.to_string());
    let mut process = Process::start(command.stdin(Stdio::piped()).stdout(Stdio::piped()));
    let mut answers = BufReader::new(process.0.stdout.take().unwrap()).lines();
    move |request| {
        let process = &mut process;
        writeln!(process.0.stdin.as_mut().unwrap(), "{request}").unwrap();
        serde_json::from_str(&answers.next().unwrap().unwrap()).unwrap()
    }
}

fn said(text: &str) -> Value {
    json!({"text": text, "language": "en", "context": {"conversation_id": "c1", "device_id": "speaker", "satellite_id": "assist_satellite.hall"}})
}

#[test]
fn wyoming_hands_over_only_what_has_passed_the_gate() {
    let port = free_port();
    let devices = "[[devices]]\nid = 'light.nook'\nname = 'Nook {{ 7*7 }} Lamp'\naliases = ['nook lamp']\n\
        [[devices]]\nid = 'lock.cellar'\nname = 'Cellar Door'";
    let house = &mut House::new(
        &format!("[wyoming]\nlisten = '127.0.0.1:{port}'\nallow = ['127.0.0.0/8']"),
        devices,
        "",
    );
    house.start();
    let mut agent = agent(port);
    assert_eq!(agent(json!("discover")), json!([{"addresses": ["127.0.0.1"], "port": port}]));
    assert_eq!(agent(json!("describe"))[0]["intent"][0]["models"][0]["languages"], json!(["en"]));

    let events = agent(said("dim the nook lamp to 20%"));
    assert_eq!(
        (&events[0]["type"], &events[0]["name"], &events[0]["text"]),
        (&json!("intent"), &json!("HassLightSet"), &json!("Done."))
    );
    assert_eq!(
        events[0]["entities"],
        json!([{"name": "name", "value": "light.nook"}, {"name": "brightness", "value": 20}])
    );
    let kinds = |events: Value| {
        events.as_array().unwrap().iter().map(|event| event["type"].clone()).collect::<Value>()
    };
    assert_eq!(
        kinds(agent(said("turn off the nook lamp and lock the cellar door"))),
        json!(["intents-start", "intent", "intent", "intents-stop"])
    );
    assert_eq!(agent(said("set a timer for five minutes"))[0]["name"], "HassStartTimer");
    let on_a_phone =
        json!({"text": "set a timer for five minutes", "context": {"device_id": "phone"}});
    assert_eq!(agent(on_a_phone)[0]["text"], "Started a timer for 5 minutes.");

    for (text, kind) in [
        ("don't turn on the nook lamp", "not-recognized"),
        ("", "not-handled"),
        ("unlock the cellar door in ten minutes", "handled"),
        ("no", "not-recognized"),
    ] {
        assert_eq!(kinds(agent(said(text))), json!([kind]), "{text}");
    }
    assert_eq!(
        agent(said("How often is the intake filter replaced?"))[0]["text"],
        "Replace the intake filter every six months."
    );
    let events = agent(said("unlock the cellar door"));
    assert_eq!(
        (&events[0]["text"], &events[0]["continue_conversation"]),
        (&json!("Shall I unlock Cellar Door?"), &json!(true))
    );
    assert_eq!(kinds(agent(json!({"text": "yes"}))), json!(["not-recognized"]));
    assert_eq!(agent(said("yes"))[0]["name"], "HassTurnOff");

    // What a web page could send ends the connection before its body is read.
    let lock = r#"{"type": "transcript", "data": {"text": "lock the cellar door"}}"#;
    for wrong in [
        format!("POST / HTTP/1.1\r\n\r\n{lock}\n"),
        "{\"type\": \"transcript\", \"data_length\": 99999999999}\n".into(),
    ] {
        let (mut stream, mut answer) =
            (TcpStream::connect(("127.0.0.1", port)).unwrap(), String::new());
        stream.write_all(wrong.as_bytes()).unwrap();
        stream.read_to_string(&mut answer).unwrap();
        assert!(answer.contains("bad_request") && !answer.contains("Hass"), "{answer}");
    }
}

#[test]
fn entities_are_read_and_services_called() {
    let entity = |id: &str, name: &str, state: &str| json!({"entity_id": id, "state": state, "attributes": {"friendly_name": name}});
    let yes = json!({"conversation": true});
    let hub = Hub::start(json!({
        "get_states": [entity("light.a", "Pendant", "on"), entity("lock.b", "Cellar Door", "locked"), entity("fan.c", "Ceiling Fan", "off"), entity("switch.d", "Boiler", "on"),
            entity("lock.e", "Back Door", "locked"), {"entity_id": "scene.f", "state": "unknown", "attributes": {"friendly_name": "Arrival", "entity_id": ["lock.e"]}}],
        "homeassistant/expose_entity/list": {"exposed_entities": {"light.a": yes, "lock.b": yes, "fan.c": yes, "scene.f": yes, "switch.d": {"cloud.alexa": true}}},
        "config/entity_registry/get_entries": {"light.a": {"device_id": "bulb", "area_id": null, "aliases": [null, "globe"]}, "lock.b": null},
        "config/device_registry/list": [{"id": "bulb", "area_id": "snug"}],
        "config/area_registry/list": [{"area_id": "snug", "name": "Snug", "floor_id": "top", "aliases": ["parlour"]}],
        "config/floor_registry/list": [{"floor_id": "top", "name": "Top Floor", "aliases": ["upstairs"]}],
    }));
    let port = free_port();
    let settings = format!(
        "[home_assistant]\nurl = 'http://127.0.0.1:{}/lovelace'\ntoken = '{}'\ndiscovery = true\n\
         [wyoming]\nlisten = '127.0.0.1:{port}'\nallow = ['192.0.2.1']\nzeroconf = false",
        hub.port,
        Hub::TOKEN
    );
    let house = &mut House::new(&settings, "", "");
    house.start();
    house.client.await_health(|health| health["commands"]["devices"] == 4);
    for text in
        ["turn off the globe", "turn off the lights in the parlour", "turn off the lights upstairs"]
    {
        assert_eq!(house.say(text)["speech"], "Turning off Pendant.", "{text}");
        assert_eq!(hub.calls(), json!([["light", "turn_off", {"entity_id": "light.a"}]]));
    }
    assert_eq!(
        house.say("put on the ceiling fan")["speech"],
        "I couldn't turn on Ceiling Fan: Home Assistant says \"It is jammed\"."
    );
    house.actions();
    assert_eq!(
        house.say_idly("is the cellar door unlocked?")["speech"],
        "No, Cellar Door is locked."
    );
    assert_eq!(house.say_idly("turn off the boiler")["status"], "unknown");
    assert_eq!(house.say_idly("activate the arrival scene")["confirm"], true);
    let asked = house.say_idly("unlock the cellar door");
    assert_eq!(hub.calls(), json!([]));
    house.answer(&asked, "yes");
    assert_eq!(hub.calls(), json!([["lock", "unlock", {"entity_id": "lock.b"}]]));

    let topic = "homeassistant/device/piwit_box/config";
    assert_eq!(house.client.json(topic)["state_topic"], "piwit/node/box/health");
    house.client.publish("homeassistant/status", "online");
    assert_eq!(house.client.json(topic)["cmps"]["memory"]["unique_id"], "piwit_box_memory");

    // An address that is not allowed gets nothing.
    assert_eq!(TcpStream::connect(("127.0.0.1", port)).unwrap().read(&mut [0]).unwrap(), 0);
}

#[test]
fn an_open_door_is_a_mistake_in_the_settings() {
    let folder = tempfile::tempdir().unwrap();
    for (settings, cause) in [
        ("[wyoming]", "needs `allow`"),
        ("wyoming.allow = ['hub.local']", "is no address"),
        ("web.listen = '0.0.0.0:8080'", "needs a `password`"),
        ("home_assistant.url = 'http://hub:8123'", "`token`"),
    ] {
        let said = complaint(&mut piwit(&[
            "check",
            "--config",
            &write(folder.path(), "piwit.toml", settings),
        ]));
        assert!(said.contains(cause), "{said}");
    }
}

#[test]
fn lists_rooms_modes_and_broadcasts_reach_their_services() {
    let entity = |id: &str, name: &str, state: &str, mut attributes: Value| {
        attributes["friendly_name"] = name.into();
        json!({"entity_id": id, "state": state, "attributes": attributes})
    };
    let states = [
        entity("todo.chores", "Chores", "1", json!({})),
        entity("vacuum.v", "Sweeper", "docked", json!({})),
        entity("fan.f", "Loft Fan", "off", json!({})),
        entity("button.b", "Chime", "unknown", json!({})),
        entity("humidifier.h", "Mister", "on", json!({"available_modes": ["Eco"]})),
        entity(
            "climate.c",
            "Lobby Unit",
            "heat_cool",
            json!({"target_temp_low": 20, "target_temp_high": 24, "fan_modes": ["Low"]}),
        ),
    ];
    let exposed: Value = states
        .iter()
        .map(|it| (it["entity_id"].as_str().unwrap(), json!({"conversation": true})))
        .collect();
    let hub = Hub::start(json!({
        "get_states": ([&states[..], &[entity("assist_satellite.s", "Puck", "idle", json!({}))]].concat()),
        "homeassistant/expose_entity/list": {"exposed_entities": exposed},
        "config/area_registry/list": [{"area_id": "a1", "name": "Scullery"}],
        "todo/item/list": {"items": [{"uid": "u1", "summary": "Bread"}]},
        "shopping_list/items": [{"name": "Milk", "complete": false}],
        "assist_pipeline/pipeline/list": {"pipelines": [{"name": "Hall", "conversation_engine": "conversation.piwit", "prefer_local_intents": true}]},
    }));
    let settings = format!(
        "[home_assistant]\nurl = 'http://127.0.0.1:{}'\ntoken = '{}'",
        hub.port,
        Hub::TOKEN
    );
    let house = &mut House::new(&settings, "", "");
    house.start();
    let health = house.client.await_health(|health| health["commands"]["devices"] == 7);
    has(&health["problems"]["pipeline"].to_string(), "Prefer handling commands locally");
    for (text, service, part) in [
        ("tick milk off the shopping list", "complete_item", r#""name":"Milk""#),
        ("remove bread from chores", "remove_item", r#""item":"u1""#),
        ("vacuum the scullery", "clean_area", r#"["a1"]"#),
        ("set the loft fan to 50%", "turn_on", r#""percentage":50"#),
        ("press the chime", "press", "button.b"),
        ("set the mister to 45%", "set_humidity", r#""humidity":45"#),
        ("set the mister to eco mode", "set_mode", r#""mode":"Eco""#),
        ("set the lobby unit fan mode to low", "set_fan_mode", r#""fan_mode":"Low""#),
        (
            "set the lobby unit to 21 degrees",
            "set_temperature",
            r#""target_temp_low":19.0,"target_temp_high":23.0"#,
        ),
        ("announce that supper is ready", "announce", r#""message":"supper is ready""#),
    ] {
        let (reply, calls) = (house.say(text), hub.calls());
        assert!(
            calls[0][1] == service && calls[0][2].to_string().contains(part),
            "{text}: {calls} {reply}"
        );
    }
    has(&house.say("tick eggs off the shopping list")["speech"].to_string(), "not on it");
}
