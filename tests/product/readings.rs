//! Announced devices stay found, and what is read from them and sent to them is true.
//!
//! The announcements have the keys and templates that ESPHome, Z-Wave JS UI and Tasmota send.

use crate::support::*;
use serde_json::{Value, json};

fn announce(house: &House, path: &str, config: Value) {
    house.retain(&format!("homeassistant/{path}/config"), config);
}

fn await_devices(house: &mut House, count: usize) {
    house.client.unread.clear();
    house.client.await_health(|health| health["commands"]["devices"] == count);
}

fn await_speech(house: &mut House, question: &str, answer: &str) {
    until(answer, || (house.say(question)["speech"] == answer).then_some(()));
}

#[test]
fn announcements_outlast_both_restarts_unless_they_were_taken_back() {
    let house = &mut House::new("[mqtt_discovery]", "", "");
    let switch = |name: &str| json!({"name": name, "cmd_t": format!("{name}/set")});
    announce(house, "switch/a", switch("Grinder"));
    announce(house, "switch/b", switch("Lathe"));
    house.start();
    assert_eq!(house.client.next("homeassistant/status").payload, "online");
    house.client.publish("homeassistant/switch/c/config", switch("Kiln").to_string());
    await_devices(house, 3);

    house.stop();
    house.retain("homeassistant/switch/b/config", "");
    house.start();
    await_devices(house, 2);
    assert_eq!(house.sent_for("turn on the kiln"), ["Kiln/set ON"]);

    // The second start finds a broker that remembers piwit, and still lacks the announcements.
    house.stop();
    house.broker.stop();
    house.broker.start("");
    house.client = Client::new(house.broker.port);
    for _ in 0..2 {
        house.start();
        await_devices(house, 2);
        assert_eq!(house.sent_for("turn on the grinder"), ["Grinder/set ON"]);
        house.stop();
    }
}

#[test]
fn a_reading_that_is_old_or_no_number_is_none_and_a_shared_topic_wipes_nothing() {
    let house = &mut House::new("[mqtt_discovery]", "", "");
    let leak = json!({"name": "Sump", "dev_cla": "moisture", "stat_t": "sump", "exp_aft": 2});
    announce(house, "binary_sensor/leak", leak);
    let motion = json!({"name": "Porch", "dev_cla": "motion", "stat_t": "porch", "off_dly": 2});
    announce(house, "binary_sensor/motion", motion);
    for (id, name) in [(1, "Vinery"), (2, "Apiary")] {
        let template =
            format!("{{% if value_json.id == {id} %}}{{{{ value_json.t }}}}{{% endif %}}");
        let sensor =
            json!({"name": name, "stat_t": "radio", "unit_of_meas": "°C", "val_tpl": template});
        announce(house, &format!("sensor/{id}"), sensor);
    }
    house.start();
    await_devices(house, 4);

    house.report("sump", "OFF", "what does the sump say?", "Sump is dry.");
    await_speech(house, "what does the sump say?", "Sump is unavailable.");
    house.report("porch", "ON", "what does the porch say?", "Porch is on.");
    await_speech(house, "what does the porch say?", "Porch is off.");

    let [vinery, apiary] = ["what does the vinery say?", "what does the apiary say?"];
    house.report("radio", json!({"id": 1, "t": 21}), vinery, "Vinery is 21 °C.");
    house.report("radio", json!({"id": 2, "t": 9}), apiary, "Apiary is 9 °C.");
    assert_eq!(house.say(vinery)["speech"], "Vinery is 21 °C.");
    for blank in ["nan", "None"] {
        house.report("radio", json!({"id": 1, "t": 21}), vinery, "Vinery is 21 °C.");
        house.report(
            "radio",
            json!({"id": 1, "t": blank}),
            vinery,
            "I have no reading from Vinery.",
        );
    }
}

#[test]
fn rooms_are_compared_by_their_air() {
    let sensor = |name: &str, area: &str| {
        format!(
            "{{ id = 'sensor.{area}', name = '{name}', area = '{area}', class = 'temperature', state_topic = '{area}' }},"
        )
    };
    let devices = format!(
        "devices = [{}{}{}{{ id = 'switch.r', name = 'Shelly 1', area = 'Loft', topic = 'r/set', readings.temperature.topic = 'Loft' }}]",
        sensor("Chest Freezer", "Utility"),
        sensor("Snug Sensor", "Snug"),
        sensor("Thermometer", "Study"),
    );
    let house = &mut House::new("", &devices, "");
    for (topic, degrees) in [("Utility", -19), ("Snug", 17), ("Study", 21), ("Loft", 58)] {
        house.retain(topic, degrees);
    }
    house.start();
    await_speech(house, "which room is the coldest?", "The coldest is Snug, at 17 degrees.");
    await_speech(house, "which room is the warmest?", "The warmest is Study, at 21 degrees.");
}

#[test]
fn esphomes_fan_starts_and_its_lamps_get_every_led() {
    let house = &mut House::new("[mqtt_discovery]", "", "");
    let fan = json!({"name": "Loft Fan", "cmd_t": "fan/command", "stat_t": "fan/state", "pct_cmd_t": "fan/speed", "spd_rng_max": 4});
    announce(house, "fan/esp/fan", fan);
    for (name, mode) in [("Cove", "rgbw"), ("Plinth", "rgbww")] {
        let lamp = json!({"name": name, "schema": "json", "cmd_t": mode, "brightness": true, "supported_color_modes": [mode]});
        announce(house, &format!("light/esp/{mode}"), lamp);
    }
    house.start();
    await_devices(house, 3);
    assert_eq!(house.sent_for("set the loft fan to 50%"), ["fan/command ON", "fan/speed 2"]);
    house.report("fan/state", "ON", "is the loft fan on?", "Yes, Loft Fan is on.");
    assert_eq!(house.sent_for("set the loft fan to 100%"), ["fan/speed 4"]);
    let mut colour = |text: &str| {
        let sent = house.sent_for(text).remove(0);
        serde_json::from_str::<Value>(sent.split_once(' ').unwrap().1).unwrap()["color"].take()
    };
    assert_eq!(colour("make the cove red"), json!({"r": 255, "g": 0, "b": 0, "w": 0}));
    assert_eq!(colour("make the plinth red"), json!({"r": 255, "g": 0, "b": 0, "c": 0, "w": 0}));
    assert_eq!(
        colour("set the cove to 2700 kelvin"),
        json!({"r": 255, "g": 121, "b": 0, "w": 132})
    );
    assert_eq!(
        colour("set the plinth to 2700 kelvin"),
        json!({"r": 0, "g": 0, "b": 0, "c": 95, "w": 160})
    );
    assert!(colour("make the cove warm white")["w"].as_u64() > Some(0));
}

#[test]
fn z_waves_dimmers_colours_and_doors_work() {
    let house = &mut House::new("[mqtt_discovery]", "", "");
    let lamp = json!({
        "name": "Cove", "command_topic": "z/level/set", "brightness_command_topic": "z/level/set",
        "brightness_scale": 99, "on_command_type": "brightness", "rgb_command_topic": "z/colour/set",
        "rgb_command_template": "{{ {'red': red, 'green': green, 'blue': blue}|to_json }}",
    });
    announce(house, "light/node/rgb_dimmer", lamp);
    let door = json!({
        "name": "Roller", "command_topic": "z/door/set", "state_topic": "z/door", "position_topic": "z/door",
        "position_template": "{{ value_json.value }}", "value_template": "{{ value_json.value }}",
        "state_open": 255, "state_opening": 254, "state_closed": 0, "state_closing": 252,
    });
    announce(house, "cover/node/barrier_state", door);
    house.start();
    await_devices(house, 2);
    assert_eq!(house.sent_for("turn on the cove"), ["z/level/set 255"]);
    let sent = house.sent_for("make the cove red").remove(0);
    let colour: Value = serde_json::from_str(sent.strip_prefix("z/colour/set ").unwrap()).unwrap();
    assert_eq!(colour, json!({"red": 255, "green": 0, "blue": 0}));
    for (code, answer) in [(255, "Roller is open."), (252, "Roller is closing.")] {
        house.report("z/door", json!({"value": code}), "what is the state of the roller?", answer);
    }
}

#[test]
fn tasmota_and_shelly_are_asked_how_they_are_and_heard_on_each_of_their_topics() {
    let devices =
        "devices = [{ id = 'light.a', name = 'Cove', preset = 'tasmota', topic = 'cove' },
        { id = 'light.b', name = 'Plinth', preset = 'shelly-gen2-dimmer', topic = 'plus' }]";
    let house = &mut House::new("", devices, "");
    house.start();
    assert_eq!(house.client.next("cmnd/cove/STATE").payload, "");
    assert_eq!(house.client.next("plus/command/light:0").payload, "status_update");
    assert_eq!(house.sent_for("turn on the plinth"), ["plus/command/light:0 set,true"]);
    assert_eq!(house.sent_for("turn off the plinth"), ["plus/command/light:0 set,false"]);
    // With SetOption4.
    for (topic, payload, answer) in [
        ("stat/cove/STATE", r#"{"POWER":"ON","Dimmer":40}"#, "Yes, Cove is on at 40%."),
        ("stat/cove/DIMMER", r#"{"POWER":"ON","Dimmer":70}"#, "Yes, Cove is on at 70%."),
        ("stat/cove/POWER", "OFF", "No, Cove is off."),
    ] {
        house.report(topic, payload, "is the cove on?", answer);
    }
}

#[test]
fn thousands_of_announcements_and_commands_pass_a_broker_with_its_usual_limits() {
    let (house, count) = (&mut House::new("[mqtt_discovery]", "", ""), 2500);
    for number in 0..count {
        let lamp = json!({"name": format!("Bay {number}"), "cmd_t": format!("bay/{number}/set")});
        announce(house, &format!("light/{number}"), lamp);
        house.client.next(&format!("homeassistant/light/{number}/config"));
    }
    house.start();
    await_devices(house, count);
    let mut bridge = Client::hearing(house.broker.port, "bay/#");
    assert_eq!(house.say("turn off all the lights")["status"], "ok");
    (0..count).for_each(|_| drop(bridge.any(PATIENCE).unwrap()));
}
