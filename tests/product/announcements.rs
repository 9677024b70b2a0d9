//! Devices that announce themselves, in Home Assistant's format and in Tasmota's.

use crate::support::*;
use serde_json::{Value, json};

fn announce(house: &House, path: &str, config: Value) {
    house.retain(&format!("homeassistant/{path}/config"), config);
}

fn await_devices(house: &mut House, count: usize) -> Value {
    house.client.unread.clear();
    house.client.await_health(|health| health["commands"]["devices"] == count)
}

#[test]
fn components_whole_devices_and_tasmota_are_driven_and_read() {
    let house = &mut House::new("[mqtt_discovery]", "", "");
    let lamp = json!({"name": "Reading Lamp", "~": "esp/lamp", "cmd_t": "~/on", "bri_cmd_t": "~/level", "bri_scl": 99, "avty_t": "~/status", "dev": {"ids": "e1", "name": "esp-3", "sa": "Snug"}});
    announce(house, "light/esp/lamp", lamp);
    let shed = json!({"dev": {"ids": ["s"], "name": "Shed"}, "stat_t": "shed", "cmps": {
        "v": {"p": "valve", "name": "Tap", "cmd_t": "shed/tap", "pl_cls": "0", "stat_clsd": "0", "val_tpl": "{{ value_json.tap }}"},
        "b": {"p": "button", "name": "Bell", "cmd_t": "shed/bell"},
        "f": {"p": "fan", "name": "Fan", "cmd_t": "shed/fan", "pct_cmd_t": "shed/speed", "spd_rng_max": 3},
        "r": {"p": "button", "name": "Restart", "cmd_t": "shed/restart", "ent_cat": "config"},
        "gone": {"p": "switch"},
    }});
    announce(house, "device/shed", shed);
    let probe = json!({"name": "Vinery", "dev_cla": "temperature", "stat_t": "+/+/BTtoMQTT/A4C1", "unit_of_meas": "°C", "val_tpl": "{{ value_json.tempc | is_defined | float(0) | round(1) }}"});
    announce(house, "sensor/A4C1", probe);
    let sonoff = json!({"dn": "Bench", "fn": ["Grinder", "Sun Blind", null], "t": "bench", "ft": "%topic%/%prefix%/", "tp": ["cmnd", "stat", "tele"], "rl": [1, 3, 3, 0], "sho": [1]});
    house.retain("tasmota/discovery/A1B2C3D4E5F6/config", sonoff);
    house.retain(
        "tasmota/discovery/A1B2C3D4E5F6/sensors",
        json!({"sn": {"AM2301": {"Humidity": 50}}}),
    );
    house.start();
    await_devices(house, 8);

    for (text, sent) in [
        ("set the lights in the snug to 50%", &["esp/lamp/level 50", "esp/lamp/on ON"][..]),
        ("close the shed tap", &["shed/tap 0"]),
        ("press the shed bell", &["shed/bell PRESS"]),
        ("set the shed fan to medium", &["shed/fan ON", "shed/speed 2"]),
        ("turn on the grinder", &["bench/cmnd/POWER1 ON"]),
        ("set the sun blind to 30%", &["bench/cmnd/ShutterPosition1 70"]),
    ] {
        assert_eq!(house.sent_for(text), sent);
    }
    for (topic, payload, question, answer) in [
        ("shed", r#"{"tap": 0}"#, "is the shed tap closed?", "Yes, Shed Tap is closed."),
        (
            "home/gate/BTtoMQTT/A4C1",
            r#"{"tempc": 21.46}"#,
            "what does the vinery say?",
            "Vinery is 21.5 °C.",
        ),
        (
            "bench/tele/SENSOR",
            r#"{"AM2301": {"Humidity": 61}}"#,
            "what is the bench humidity?",
            "Bench humidity is 61%.",
        ),
        (
            "esp/lamp/status",
            "offline",
            "turn on the reading lamp",
            "I couldn't turn on esp-3 Reading Lamp: it is offline.",
        ),
    ] {
        house.report(topic, payload, question, answer);
    }
    house.retain("homeassistant/device/shed/config", "");
    await_devices(house, 5);
}

#[test]
fn an_announcement_takes_nothing_over_lifts_no_guard_and_does_not_aim_at_piwit() {
    let devices = "[[devices]]\nid = 'lock.side'\nname = 'Side Door'\ntopic = 'side/set'";
    let house = &mut House::new("[mqtt_discovery]", devices, "");
    announce(
        house,
        "cover/barn",
        json!({"name": "Roller", "dev_cla": "garage", "cmd_t": "barn/set"}),
    );
    announce(house, "lock/side", json!({"name": "Usurper", "cmd_t": "other/set"}));
    announce(house, "light/a", json!({"name": "Side door", "cmd_t": "a/set"}));
    announce(house, "light/b", json!({"name": "Lantern", "cmd_t": "side/set", "pl_on": "UNLOCK"}));
    announce(house, "switch/c", json!({"name": "Parrot", "cmd_t": "piwit/say", "pl_on": "yes"}));
    announce(house, "sensor/d", json!({"name": "Spy", "stat_t": "+/say/reply"}));
    announce(house, "switch/e", json!({"name": "Herald", "cmd_t": "homeassistant/lock/x/config"}));
    announce(house, "switch/f", json!({"name": "Wild", "cmd_t": "a/#"}));
    house.retain("homeassistant/switch/g/config", "{broken");
    house.start();
    let health = await_devices(house, 3);
    let mut names: Vec<_> = health["left_out"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["name"].as_str().unwrap())
        .collect();
    names.sort_unstable();
    assert_eq!(
        names,
        [
            "Herald",
            "Parrot",
            "Side door",
            "Spy",
            "Usurper",
            "Wild",
            "homeassistant/switch/g/config"
        ]
    );
    house.say_guarded("unlock the side door");
    house.say_guarded("turn on the lantern");
    house.say_guarded("open the roller");
    assert_eq!(house.sent_for("close the roller"), ["barn/set CLOSE"]);

    // The same topic as something harmless, also after a restart.
    house.daemon = None;
    house.client.await_status("offline");
    announce(house, "cover/barn", json!({"name": "Roller", "cmd_t": "barn/set"}));
    house.start();
    await_devices(house, 3);
    house.say_guarded("open the roller");
}
