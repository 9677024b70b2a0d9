//! Zigbee2MQTT's lists, in the form that its documentation gives, and what is sent to its devices.

use crate::support::zigbee::*;
use crate::support::*;
use serde_json::{Value, json};

fn devices(ceiling: &str) -> Value {
    let state = |property| binary("state", property, json!("ON"), json!("OFF"), 7);
    let lock = |property| json!({"type": "lock", "features": [binary("state", property, json!("LOCK"), json!("UNLOCK"), 7)]});
    let colour = json!({"type": "composite", "name": "color_xy", "property": "color", "access": 7, "features": [numeric("x", 0.0, 1.0)]});
    let dimmer =
        json!([{"type": "light", "features": [state("state"), numeric("brightness", 0.0, 254.0)]}]);
    let shutter = json!({"type": "enum", "name": "state", "property": "state", "access": 3, "values": ["OPEN", "CLOSE", "STOP"]});
    let cover = json!([{"type": "cover", "features": [shutter, numeric("position", 0.0, 100.0)]}]);
    let mut setpoint = numeric("current_heating_setpoint", 5.0, 30.0);
    setpoint["value_step"] = json!(0.5);
    let climate = json!({"type": "climate", "features": [
        setpoint,
        {"type": "numeric", "name": "local_temperature", "property": "local_temperature", "access": 1, "unit": "°C"},
        {"type": "enum", "name": "system_mode", "property": "system_mode", "access": 3, "values": ["auto", "heat", "off"]},
    ]});
    let mut all = vec![
        json!({"ieee_address": "0x00", "friendly_name": "Coordinator", "type": "Coordinator", "definition": null}),
        json!({"ieee_address": 7, "friendly_name": null}),
        hardware(
            1,
            ceiling,
            json!([{"type": "light", "features": [state("state"), numeric("brightness", 0.0, 254.0), numeric("color_temp", 250.0, 454.0), colour]}]),
        ),
        hardware(2, "pantry/spot", dimmer.clone()),
        hardware(
            3,
            "Toaster",
            json!([{"type": "switch", "features": [state("state")]}, lock("child_lock")]),
        ),
        hardware(
            4,
            "Hall Switch",
            json!([
                {"type": "switch", "endpoint": "left", "features": [state("state_left")]},
                {"type": "switch", "endpoint": "right", "features": [state("state_right")]},
            ]),
        ),
        hardware(5, "study_blind", cover.clone()),
        hardware(6, "Garage Door", cover),
        hardware(7, "Side Door", json!([lock("state")])),
        hardware(8, "Den Radiator", json!([lock("child_lock"), climate])),
        hardware(
            9,
            "Attic Window",
            json!([binary("contact", "contact", json!(false), json!(true), 1)]),
        ),
    ];
    all.extend(
        (10..=500).map(|number| hardware(number, &format!("barn/stall {number}"), dimmer.clone())),
    );
    all.into()
}

#[test]
fn five_hundred_devices_are_driven_within_their_ranges_and_followed() {
    let on_top = "[[devices]]\nid = '0x0000000000000001'\narea = 'Galley'\naliases = ['big light']\n\
        [[devices]]\nid = 'toaster'\naliases = ['bread machine']\n[[devices]]\nid = 'sold/lamp'\narea = 'Den'";
    let house = &mut House::new("[zigbee2mqtt]", on_top, "");
    house.retain("zigbee2mqtt/bridge/devices", devices("kitchen/ceiling_light"));
    house.retain(
        "zigbee2mqtt/bridge/groups",
        json!([group(1, "Cooking Lights", [1, 2]), group(2, "South Side", [5, 6])]),
    );
    house.retain(
        "zigbee2mqtt/Den Radiator",
        json!({"local_temperature": 19.5, "system_mode": "heat"}),
    );
    house.retain("zigbee2mqtt/Attic Window", json!({"contact": false}));
    house.start();
    let health = house.client.await_health(|health| health["commands"]["devices"] == 503);
    assert_eq!(health["commands"]["not_found"], json!(["sold/lamp"]));

    let ceiling = "kitchen/ceiling_light";
    for (text, name, payload) in [
        ("kitchen light off", ceiling, json!({"state": "OFF"})),
        ("turn on the lights in the galley", ceiling, json!({"state": "ON"})),
        ("dim the big light to 50%", ceiling, json!({"state": "ON", "brightness": 127})),
        (
            "make the kitchen ceiling light red",
            ceiling,
            json!({"state": "ON", "color": {"x": 0.6401, "y": 0.33}}),
        ),
        ("set the big light to 6500 kelvin", ceiling, json!({"state": "ON", "color_temp": 250})),
        ("set the pantry spot to 0%", "pantry/spot", json!({"state": "OFF"})),
        ("turn off the cooking lights", "Cooking Lights", json!({"state": "OFF"})),
        ("switch on the bread machine", "Toaster", json!({"state": "ON"})),
        ("turn off hall switch right", "Hall Switch", json!({"state_right": "OFF"})),
        ("close the study blind", "study_blind", json!({"state": "CLOSE"})),
        ("set the study blind to 40%", "study_blind", json!({"position": 40})),
        ("lock the side door", "Side Door", json!({"state": "LOCK"})),
        (
            "set the den radiator to 21.3 degrees",
            "Den Radiator",
            json!({"current_heating_setpoint": 21.5}),
        ),
        ("turn off the den radiator", "Den Radiator", json!({"system_mode": "off"})),
        ("turn on barn stall 437", "barn/stall 437", json!({"state": "ON"})),
    ] {
        let reply = house.say(text);
        assert_eq!(
            house.sets(),
            json!({ format!("zigbee2mqtt/{name}/set"): payload }),
            "{text}: {reply}"
        );
        assert_eq!(reply["status"], "ok", "{reply}");
    }
    let reply = house.say("turn off all the lights");
    assert_eq!((&reply["status"], house.sets().as_object().unwrap().len()), (&json!("ok"), 493));

    house.say("turn on all the lights except the pantry spot");
    let sets = house.sets();
    assert!(
        sets.as_object().unwrap().len() == 492
            && sets.get("zigbee2mqtt/Cooking Lights/set").is_none()
    );

    house.client.publish("zigbee2mqtt/Toaster/availability", r#"{"state":"offline"}"#);
    for (text, why) in [
        ("set the den radiator to 45 degrees", "5 to 30"),
        ("make the pantry spot green", "no such colour"),
        ("turn on the toaster", "offline"),
    ] {
        let reply = house.say(text);
        assert!(
            reply["speech"].as_str().unwrap().contains(why) && house.sets() == json!({}),
            "{reply}"
        );
    }
    assert_eq!(
        house.say_idly("what is the temperature of the den radiator")["speech"],
        "Den Radiator is at 19.5 °C."
    );
    assert_eq!(house.say_idly("is the attic window open?")["speech"], "Yes, Attic Window is open.");
    house.say_idly("do not turn on the big light");
    for guarded in ["unlock the side door", "open the garage door", "open the south side"] {
        assert_eq!(house.say_idly(guarded)["confirm"], true, "{guarded}");
    }
    let asked = house.say("unlock the side door");
    house.answer(&asked, "yes");
    assert_eq!(house.sets(), json!({"zigbee2mqtt/Side Door/set": {"state": "UNLOCK"}}));

    house.retain("zigbee2mqtt/bridge/devices", devices("Chandelier"));
    house.client.publish("zigbee2mqtt/bridge/devices", "{broken");
    for text in ["turn on the chandelier", "turn on the big light"] {
        house.say(text);
        assert_eq!(house.sets(), json!({"zigbee2mqtt/Chandelier/set": {"state": "ON"}}), "{text}");
    }
    house.client.await_health(|health| health["problems"]["zigbee2mqtt"].is_string());
}

/// Starts again with plugs of these names, numbered from 1, and gives the health.
fn restart_with(house: &mut House, names: &[&str]) -> Value {
    let all = devices("lamp");
    let plug = all.as_array().unwrap().iter().find(|it| it["friendly_name"] == "Toaster");
    let exposes = &plug.unwrap()["definition"]["exposes"];
    let plugs = names.iter().zip(1..).map(|(name, at)| hardware(at, name, exposes.clone()));
    if house.daemon.take().is_some() {
        house.client.await_status("offline");
    }
    house.retain("zigbee2mqtt/bridge/devices", plugs.collect::<Value>());
    house.start();
    house.client.await_health(|health| health["commands"]["devices"] == names.len())
}

fn guarded(house: &mut House, said: &str, name: &str) {
    let asked = house.say_idly(format!("switch on the {said}"));
    assert_eq!(asked["confirm"], true, "{asked}");
    house.answer(&asked, "yes");
    assert_eq!(house.sets(), json!({ format!("zigbee2mqtt/{name}/set"): {"state": "ON"} }));
}

#[test]
fn an_entry_follows_its_device_through_renames_and_restarts() {
    let entry = "[[devices]]\nid = 'toaster'\naliases = ['bread machine']\nconfirm = true";
    let house = &mut House::new("[zigbee2mqtt]", entry, "");
    restart_with(house, &["Toaster"]);
    restart_with(house, &["Grill", "Kettle"]);
    guarded(house, "bread machine", "Grill");

    restart_with(house, &["Waffle Iron", "Kettle", "Toaster"]);
    guarded(house, "bread machine", "Toaster");
    guarded(house, "waffle iron", "Waffle Iron");
    house.say("switch on the kettle");
    assert_eq!(house.sets(), json!({"zigbee2mqtt/Kettle/set": {"state": "ON"}}));

    let (stored, later) = (house.shelf.state().join("names/box.json"), r#"{"version":2}"#);
    std::fs::write(&stored, later).unwrap();
    let health = restart_with(house, &["Grill"]);
    assert!(health["problems"]["names"].as_str().unwrap().contains("later release"), "{health}");
    assert_eq!(health["commands"]["not_found"], json!(["toaster"]));
    assert_eq!(std::fs::read_to_string(stored.with_extension("unread")).unwrap(), later);
}

#[test]
fn a_gate_stays_guarded_when_another_device_takes_its_name() {
    let entries = "[[devices]]\nid = 'relay'\nclass = 'gate'\n\
        [[devices]]\nid = 'opener'\naliases = ['garage motor']";
    let house = &mut House::new("[zigbee2mqtt]", entries, "");
    restart_with(house, &["Relay", "Opener"]);
    restart_with(house, &["Winch", "Hoist", "Relay", "Opener"]);
    guarded(house, "winch", "Winch");
    guarded(house, "hoist", "Hoist");
}

#[test]
fn without_any_list_health_says_so() {
    let house = &mut House::new("[zigbee2mqtt]", "", "");
    house.start();
    house
        .client
        .await_health(|health| health["problems"]["zigbee2mqtt"].to_string().contains("no list"));
}

#[test]
fn a_timer_does_not_switch_a_group_that_has_taken_its_groups_number() {
    let house = &mut House::new("[zigbee2mqtt]", "", "");
    let relays =
        ["Mixer", "Blender", "Lathe", "Drill"].iter().zip(1..).map(|(name, at)| relay(at, name));
    house.retain("zigbee2mqtt/bridge/devices", relays.collect::<Value>());
    house.retain("zigbee2mqtt/bridge/groups", json!([group(1, "Worktop", [1, 2])]));
    house.start();
    house.client.await_health(|health| health["commands"]["devices"] == 5);
    assert_eq!(house.say("turn on the worktop in 5 seconds")["status"], "ok");
    house.retain("zigbee2mqtt/bridge/groups", json!([group(1, "Workshop", [3, 4])]));
    has(&house.client.json("piwit/timer/missed")["speech"].to_string(), "no longer there");
    assert_eq!(house.sets(), json!({}));
}

#[test]
fn a_sensor_that_home_assistant_has_too_counts_once() {
    let sensor = "binary_sensor.skylight";
    let hub = Hub::start(json!({
        "get_states": [{"entity_id": sensor, "state": "on", "attributes": {"friendly_name": "Skylight Door", "device_class": "door"}}],
        "homeassistant/expose_entity/list": {"exposed_entities": {sensor: {"conversation": true}}},
        "config/entity_registry/get_entries": {sensor: {"platform": "mqtt", "unique_id": "0x0000000000000001_contact_zigbee2mqtt"}},
    }));
    let settings = format!(
        "[zigbee2mqtt]\n[home_assistant]\nurl = 'http://127.0.0.1:{}'\ntoken = '{}'",
        hub.port,
        Hub::TOKEN
    );
    let house = &mut House::new(&settings, "", "");
    let contact = hardware(
        1,
        "Skylight",
        json!([binary("contact", "contact", json!(false), json!(true), 1)]),
    );
    house.retain("zigbee2mqtt/bridge/devices", json!([contact, relay(2, "Mixer")]));
    house.start();
    until("both lists", || {
        ["is the skylight door open?", "turn on the mixer"]
            .iter()
            .all(|it| house.say(it)["status"] == "ok")
            .then_some(())
    });
    house.client.unread.clear();
    house.client.await_health(|health| health["commands"]["devices"] == 2);
}
