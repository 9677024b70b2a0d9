//! Devices that name their own topics, or a preset for them.

use crate::support::*;
use serde_json::json;

const DEVICES: &str = r#"devices = [
  { id = "light.reading", name = "Reading Lamp", preset = "tasmota", topic = "reading" },
  { id = "switch.mixer", name = "Mixer", preset = "shelly-gen1", topic = "shelly1-AB", channel = 1 },
  { id = "cover.awning", name = "Awning", preset = "shelly-gen2", topic = "plus2" },
  { id = "switch.lathe", name = "Lathe", preset = "shelly-gen2", topic = "plus1" },
  { id = "cover.hatch", name = "Hatch", topic = "hatch/go", state_topic = "hatch" },
  { id = "sensor.t", name = "Probe", area = "Cellar", class = "temperature", unit = "°C", state_topic = "probe" },
  { id = "climate.den", name = "Den Thermostat", area = "Den", topics = { temperature = "den/target" }, readings = { setpoint.topic = "den/now", temperature.topic = "den/air" } },
  { id = "light.desk", name = "Desk Lamp", topic = "desk/power", topics = { brightness = "desk/level" }, ranges = { brightness = [0, 255] }, availability_topic = "desk/online", readings = { brightness = { topic = "desk", key = "level" }, power = { topic = "desk", key = "watts", unit = "W" } } },
]"#;

#[test]
fn each_function_goes_to_its_topic_and_each_reading_is_read() {
    let house = &mut House::new("", DEVICES, "");
    house.start();
    for (text, sent) in [
        ("turn on the reading lamp", "cmnd/reading/POWER1 ON"),
        ("set the reading lamp to 30%", "cmnd/reading/Dimmer 30"),
        ("make the reading lamp orange", "cmnd/reading/Color2 255,165,0"),
        ("set the reading lamp to 2500 kelvin", "cmnd/reading/CT 400"),
        ("toggle the mixer", "shellies/shelly1-AB/relay/1/command toggle"),
        ("set the awning to 40%", "plus2/command/cover:0 pos,40"),
        ("stop the awning", "plus2/command/cover:0 stop"),
        ("set the desk lamp to 20%", "desk/level 51"),
        ("set the den thermostat to 21 degrees", "den/target 21"),
    ] {
        assert_eq!(house.sent_for(text), [sent]);
    }
    let switched = json!({"method": "NotifyStatus", "params": {"switch:0": {"output": true}}});
    let metered = json!({"method": "NotifyStatus", "params": {"switch:0": {"apower": 40}}});
    let (lamp, lathe) = ("is the reading lamp on?", "is the lathe on?");
    for (topic, payload, question, answer) in [
        (
            "tele/reading/STATE",
            json!({"POWER": "OFF", "Dimmer": 30}),
            lamp,
            "No, Reading Lamp is off.",
        ),
        ("stat/reading/RESULT", json!({"POWER": "ON"}), lamp, "Yes, Reading Lamp is on at 30%."),
        ("plus1/events/rpc", switched, lathe, "Yes, Lathe is on."),
        ("plus1/events/rpc", metered, lathe, "Yes, Lathe is on."),
        ("hatch", json!("close"), "is the hatch closed?", "Yes, Hatch is closed."),
        ("probe", json!(11.5), "how cold is it in the cellar?", "Probe is at 11.5 °C."),
        (
            "den/now",
            json!(21),
            "what is the thermostat set to?",
            "Den Thermostat is set to 21 degrees.",
        ),
        (
            "desk",
            json!({"level": 51, "watts": 4}),
            "what is the desk lamp power?",
            "Desk Lamp power is 4 W.",
        ),
        (
            "desk/online",
            json!(false),
            "turn on the desk lamp",
            "I couldn't turn on Desk Lamp: it is offline.",
        ),
    ] {
        house.report(topic, payload, question, answer);
    }
    has(&house.say("set the den thermostat to 70 degrees")["speech"].to_string(), "5 to 35");
}

#[test]
fn a_command_that_brings_no_change_is_told_of() {
    let house = &mut House::new("", DEVICES, "");
    house.start();
    house.sent_for("turn on the reading lamp");
    house.report(
        "stat/reading/RESULT",
        json!({"POWER": "ON"}),
        "is the reading lamp on?",
        "Yes, Reading Lamp is on.",
    );
    house.sent_for("turn on the reading lamp");
    house.sent_for("turn on the mixer");
    let notice = house.client.json("piwit/device/unchanged");
    assert_eq!(
        (&notice["target"], &notice["speech"]),
        (&json!("switch.mixer"), &json!("Mixer has not reported a change."))
    );
}

#[test]
fn a_mistake_in_a_preset_or_a_range_is_named() {
    let folder = tempfile::tempdir().unwrap();
    for (fields, cause) in [
        ("preset = 'shelly', topic = 'a'", "there are tasmota, shelly-gen1"),
        ("preset = 'tasmota'", "no topic"),
        ("preset = 'shelly-gen1-dimmer', topic = 'a'", "not for a fan"),
        ("ranges = { temperature = [30, 7] }", "range of temperature"),
    ] {
        let devices = write(
            folder.path(),
            "devices.toml",
            format!("devices = [{{ id = 'fan.a', name = 'A', {fields} }}]"),
        );
        has(&complaint(&mut piwit(&["parse", "--devices", &devices])), cause);
    }
}
