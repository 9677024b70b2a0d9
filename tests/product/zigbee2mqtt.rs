//! The real Zigbee2MQTT, judged by what it sends to the radio.

use crate::support::{radio::Radio, *};
use serde_json::json;

/// What is said, whether it asks first, and how each frame starts and what else it has.
const COMMANDS: [(&str, bool, &[&str]); 28] = [
    ("turn on the kettle", false, &["Kettle/1 on"]),
    ("toggle the kettle", false, &["Kettle/1 toggle"]),
    ("set the hall bulb to 50%", false, &["Hall bulb/1 moveToLevelWithOnOff…\"level\":127"]),
    ("make the lounge lamp red", false, &["Lounge lamp/11 on", "Lounge lamp/11 moveToColor"]),
    // Zigbee2MQTT leaves the "on" out for a lamp that is on, which would set the two runs apart.
    ("turn off the lounge lamp", false, &["Lounge lamp/11 off"]),
    ("turn off the downstairs lights", false, &["group 1 off"]),
    ("activate movie night", false, &["group 1 recall…\"sceneid\":1"]),
    ("turn on hall switch right", false, &["Hall switch/3 on"]),
    ("turn on cellar relay 2", false, &["Cellar relay/2 on"]),
    ("turn off cellar relay l1", false, &["Cellar relay/1 off"]),
    ("close the bedroom blind", false, &["Bedroom blind/1 downClose"]),
    ("stop the bedroom blind", false, &["Bedroom blind/1 stop"]),
    ("set the bedroom blind to 40%", false, &["Bedroom blind/1 goToLiftPercentage…60"]),
    ("lock the front door", false, &["Front door/1 lockDoor"]),
    ("unlock the front door", true, &["Front door/1 unlockDoor"]),
    ("set the den radiator to 21 degrees", false, &["Den radiator/1 write…2100"]),
    ("turn off the lounge radiator", false, &["Lounge radiator/1 dataRequest…[2]"]),
    ("turn on the office radiator", false, &["Office radiator/1 dataRequest…\"dp\":106…[0]"]),
    ("set the bedroom ac fan mode to high", false, &["Bedroom AC/1 dataRequest…[2]"]),
    ("set the air purifier to speed 3", false, &["Air purifier/1 write…20"]),
    ("set the ceiling fan to 50%", false, &["Ceiling fan/1 write…\"attrData\":2"]),
    ("turn on the ceiling fan light", false, &["Ceiling fan/1 on"]),
    ("turn on the hall siren", true, &["Hall siren/1 startWarning…\"startwarninginfo\":53"]),
    ("turn off the yard siren", false, &["Yard siren/1 dataRequest…[0]"]),
    ("open the garage door", true, &["Garage door/1 dataRequest…[1]"]),
    ("close the garden valve", false, &["Garden valve/1 off"]),
    ("open the lawn valve", false, &["Lawn valve/1 dataRequest…[1]"]),
    ("close the main water valve", false, &["Main water valve/1 moveToLevelWithOnOff…\"level\":0"]),
];

/// Starts the daemon anew with these bridges. Gives the number of its devices.
fn restart_with(house: &mut House, bridges: &str) -> u64 {
    if house.daemon.take().is_some() {
        house.client.await_status("offline");
    }
    let settings = format!("service.health_interval = 1\nservice.command_ttl = 300\n{bridges}");
    write(&house.shelf.state(), "piwit.toml", settings);
    house.client.unread.clear();
    house.start();
    // Announcements come in a burst, so the count has to stand for two reports.
    let mut count =
        || house.client.await_health(|_| true)["commands"]["devices"].as_u64().unwrap_or(0);
    until("the devices", || Some(count()).filter(|first| *first > 30 && *first == count()))
}

fn frames_of_all_commands(house: &mut House, radio: &mut Radio) -> Vec<String> {
    let mut all = Vec::new();
    for (text, asks, expected) in COMMANDS {
        let (has_asked, frames) = radio.command(house, text, expected.len());
        let fits =
            |(frame, parts): (&String, &&str)| parts.split('…').all(|part| frame.contains(part));
        assert!(
            has_asked == asks && frames.iter().zip(expected).all(fits),
            "{text}: {has_asked} {frames:?}"
        );
        all.extend(frames);
    }
    let wet = json!({"device": "Washer leak", "cluster": "ssIasZone", "command": "statusChangeNotification", "data": {"zonestatus": 1, "extendedstatus": 0, "zoneID": 0, "delay": 0}});
    radio.report(house, wet, "is the washer leak wet?", "Yes, Washer leak is wet.");
    let warm = json!({"device": "Den radiator", "cluster": "hvacThermostat", "data": {"localTemp": 1950, "occupiedHeatingSetpoint": 2100}});
    radio.report(
        house,
        warm,
        "what is the den radiator set to?",
        "Den radiator is at 19.5 °C, and set to 21 °C.",
    );
    all
}

#[test]
fn its_lists_and_its_announcements_give_the_same_frames_and_count_once() {
    let house = &mut House::new("", "", "");
    let radio = &mut Radio::start(house);
    let by_lists = restart_with(house, "[zigbee2mqtt]");
    let frames = frames_of_all_commands(house, radio);
    restart_with(house, "[mqtt_discovery]");
    assert_eq!(frames_of_all_commands(house, radio), frames);
    assert_eq!(restart_with(house, "[zigbee2mqtt]\n[mqtt_discovery]"), by_lists);
}

#[test]
fn thermostats_keep_their_mode_and_a_reboot_keeps_the_devices() {
    let house = &mut House::new("", "", "");
    let radio = &mut Radio::start(house);
    let count = restart_with(house, "[zigbee2mqtt]");
    let left_out = house.client.await_health(|_| true)["left_out"].take();
    assert_eq!(left_out, json!([{"name": "Remote", "reason": "it only sends button presses"}]));

    let (_, frames) = radio.command(house, "set the upstairs heating to 19 degrees", 2);
    assert!(
        frames.concat().contains("1900") && frames.concat().contains("Guest radiator"),
        "{frames:?}"
    );
    has(&house.say("turn off the hall radiator")["speech"].to_string(), "no such function");

    let asked = house.say("turn on the wall thermostat");
    assert_eq!(asked["question"], "Shall Wall thermostat heat or cool?", "{asked}");
    house.answer(&asked, "cool");
    let cooling = radio.frames(1);
    for (mode, answer) in
        [(3, "Yes, Wall thermostat is on, set to cool."), (0, "No, Wall thermostat is off.")]
    {
        let frame = json!({"device": "Wall thermostat", "cluster": "hvacThermostat", "data": {"systemMode": mode}});
        radio.report(house, frame, "is the wall thermostat on?", answer);
    }
    assert_eq!(radio.command(house, "turn on the wall thermostat", 1).1, cooling);
    let everything = house.say("turn everything on")["results"].to_string();
    assert!(everything.contains("Kettle") && !everything.contains("valve"), "{everything}");

    // The box goes down with its broker, whose retained messages are lost. Zigbee2MQTT comes back.
    house.daemon = None;
    house.broker.stop();
    house.broker.start("");
    house.client = Client::hearing(house.broker.port, "piwit/#");
    assert_eq!(restart_with(house, "[zigbee2mqtt]"), count);
    until("Zigbee2MQTT", || (house.say("lock the front door")["status"] == "ok").then_some(()));

    radio.zigbee2mqtt.terminate();
    house.retain("zigbee2mqtt/bridge/state", "");
    until("its absence", || {
        house.say("lock the front door")["speech"]
            .to_string()
            .contains("nothing listens")
            .then_some(())
    });
}
