//! Each kind of device is made to work from its form alone, and is worked from its row.

use super::{file, open, start_with};
use crate::support::*;

/// Its form's fields; then each button, with what that sends; and a report with how the row then reads.
type Case<'a> = (&'a [(&'a str, &'a str)], &'a [(&'a str, &'a str)], [&'a str; 3]);

#[rustfmt::skip]
const CASES: [(&str, &str, Case); 13] = [
    ("Cove", "light", (&[("topic", "a/set"), ("level_topic", "a/level"), ("state_topic", "a")], &[("On", "a/set ON"), ("Level", "a/level 40")], ["a", "ON", "on"])),
    ("Toaster", "switch", (&[("topic", "b/set"), ("on", "1"), ("off", "0"), ("state_topic", "b"), ("state_key", "relay")], &[("Off", "b/set 0")], ["b", r#"{"relay":0}"#, "off"])),
    ("Loft Fan", "fan", (&[("topic", "c/set"), ("level_topic", "c/speed"), ("state_topic", "c")], &[("Level", "c/speed 40")], ["c", "on", "on"])),
    ("Sun Blind", "cover", (&[("topic", "d/set"), ("level_topic", "d/to"), ("state_topic", "d")], &[("Open", "d/set OPEN"), ("Stop", "d/set STOP"), ("Level", "d/to 40")], ["d", "40", "open at 40%"])),
    ("Driveway", "gate", (&[("topic", "e/set"), ("state_topic", "e")], &[("Open?", "e/set OPEN"), ("Close", "e/set CLOSE")], ["e", "closed", "closed"])),
    ("Roller", "garage", (&[("topic", "f/set"), ("state_topic", "f")], &[("Open?", "f/set OPEN")], ["f", "open", "open"])),
    ("Hatch", "lock", (&[("topic", "g/set"), ("state_topic", "g")], &[("Unlock?", "g/set UNLOCK"), ("Lock", "g/set LOCK")], ["g", "LOCKED", "locked"])),
    ("Tap", "valve", (&[("topic", "h/set"), ("state_topic", "h")], &[("Close", "h/set CLOSE")], ["h", "closed", "closed"])),
    ("Radiator", "climate", (&[("setpoint_topic", "i/set"), ("state_topic", "i"), ("temperature_key", "air"), ("setpoint_key", "target")], &[("Set point", "i/set 21.5")], ["i", r#"{"air":19,"target":21.5}"#, "at 19 degrees, and set to 21.5"])),
    ("Meter", "sensor", (&[("state_topic", "j"), ("state_key", "ENERGY.Power"), ("measures", "power"), ("unit", "W")], &[], ["j", r#"{"ENERGY":{"Power":73}}"#, "73 W"])),
    ("Sump", "binary_sensor", (&[("state_topic", "k"), ("state_key", "leak"), ("senses", "moisture")], &[], ["k", r#"{"leak":true}"#, "wet"])),
    ("Spot", "light", (&[("preset", "tasmota"), ("topic", "cmnd/spot/POWER")], &[("On", "cmnd/spot/POWER1 ON"), ("Level", "cmnd/spot/Dimmer 40")], ["stat/spot/RESULT", r#"{"POWER":"ON","Dimmer":40}"#, "on at 40%"])),
    ("Mixer", "switch", (&[("preset", "shelly-gen2"), ("topic", "plus"), ("channel", "0")], &[("On", "plus/command/switch:0 on")], ["plus/status/switch:0", r#"{"output":true}"#, "on"])),
];

#[test]
fn every_kind_in_the_form_is_added_and_worked() {
    let (mut house, port) = start_with("", "");
    let browser = open(port, "devices");
    for (name, kind, (fields, presses, [topic, report, state])) in CASES {
        house.retain(topic, report);
        browser.click("#add-device");
        browser.fill(&[("name", name), ("area", "Shed"), ("preset", ""), ("kind", kind)]);
        browser.fill(fields);
        if kind == "climate" {
            browser.look("thermostat-form");
        }
        browser.save(&format!("Saved {name}."));
        browser.await_text("#rooms", &format!("{name}\n{state}"));
        for (label, sent) in presses {
            let control = format!("[aria-label='{}: {name}']", label.trim_end_matches('?'));
            match *label {
                "Level" => drop(browser.run(&format!(
                    "const it = document.querySelector({control:?}); it.value = 40; it.onchange()"
                ))),
                "Set point" => browser.replace(&control, "21.5\n"),
                _ => browser.click(&control),
            }
            if label.ends_with('?') {
                browser.await_text("#question[open]", name);
                house.say("what time is it");
                assert_eq!(house.sent(), [""; 0]);
                browser.agree(name);
            }
            let (topic, payload) = sent.split_once(' ').unwrap();
            let is_command = |it: &rumqttc::Publish| it.payload != "status_update";
            assert_eq!(
                until(sent, || Some(house.client.next(topic)).filter(is_command)).payload,
                payload
            );
        }
    }
    browser.look("controls");
    browser.click("#add-device");
    browser.value("[name=kind]");
    let offered = browser
        .run("return [...document.querySelector('[name=kind]').options].map((it) => it.value)");
    for kind in offered.as_array().unwrap() {
        assert!(CASES.iter().any(|case| case.1 == kind), "{kind} has no case");
    }
    has(&file(&house, "devices.toml"), "class = \"gate\"");
}
