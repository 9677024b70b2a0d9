//! Guesses, toggles and steps, and what is done with words that a reading leaves over.

use crate::support::zigbee::*;
use crate::support::*;
use serde_json::{Value, json};

const DEVICES: &str = "\
    [[devices]]\nid = 'switch.a'\nname = 'Towel Rail'\ntopic = 'rail/set'\nstate_topic = 'rail'\n\
    [[devices]]\nid = 'cover.b'\nname = 'Yard Gate'\ntopic = 'gate/set'\nstate_topic = 'gate'\n\
    [[devices]]\nid = 'climate.c'\nname = 'Thermostat'\nunit = '°F'\ntopic = 'heat/set'\n\
    state_topic = 'heat'\npayload = { temperature = '{{ temperature }}' }\n";
const BELTS: &str = r#"
    [intents.StartBelt]
    description = "Start a belt"
    examples = ["start belt [1](belt)", "run belt [2](belt) for [5 minutes](duration)"]
    slots.belt = { type = "integer", min = 1, max = 4, required = true }
    slots.duration = { type = "duration" }
    topic = "belt/{{ belt }}/set"
    [intents.Dose]
    description = "Dose the tank"
    examples = ["dose [200 ml](amount)", "dose the tank with [50 ml](amount)"]
    slots.amount = { type = "number", unit = "ml", required = true }
    topic = "dose/set"
    [intents.Note]
    description = "Make a note"
    examples = ["note that [the roof leaks](text)", "make a note that [we need salt](text)"]
    slots.text = { type = "text", required = true }
    topic = "note/set"
"#;
/// It has an aside, so it is a guess where no model checks it.
const UNSURE: &str = "turn on the towel rail because we have guests";

fn house(settings: &str, devices: &str, intents: &str) -> House {
    let mut house = House::new(settings, devices, intents);
    house.start();
    house
}

#[test]
fn a_guess_takes_a_yes_and_is_remembered_until_it_is_taken_back() {
    let house = &mut house("commands = { stages = ['fast'], remember = true }", DEVICES, "");
    let asked = house.say_idly(UNSURE);
    assert_eq!(asked["speech"], "Shall I turn on Towel Rail?");
    assert_eq!(asked["guess"][0]["targets"], json!(["switch.a"]));
    house.answer(&asked, "no");
    let asked = house.say_idly(UNSURE);
    house.say(json!({"text": "y", "confirmation": asked["confirmation"]}));
    assert_eq!(house.sets(), json!({"rail/set": "ON"}));
    assert_eq!(house.say(UNSURE)["status"], "ok");
    assert_eq!(house.sets(), json!({"rail/set": "ON"}));

    let state = house.shelf.state().display().to_string();
    let forgot = piwit(&["guesses", "forget", UNSURE, "--state-dir", &state]).output().unwrap();
    assert_eq!(forgot.stdout, b"forgot 1\n");
    assert_eq!(house.say_idly(UNSURE)["status"], "clarify");
}

#[test]
fn a_guess_that_is_only_parsed_is_completed_by_its_own_yes_and_not_stored() {
    let house = &mut house("commands.stages = ['fast']", DEVICES, "");
    let mut parse = |request: Value| house.client.request("intent", request.to_string());
    for _ in 0..2 {
        let asked = parse(json!({"text": UNSURE}));
        let yes = |token: &Value| json!({"text": "yes", "session": asked["session"], "confirmation": token});
        assert_eq!(parse(yes(&json!("another")))["status"], "unknown");
        assert_eq!(parse(yes(&asked["confirmation"]))["intents"], asked["guess"]);
        assert_eq!(asked["guess"][0]["name"], "HassTurnOn");
    }
    assert!(!house.shelf.state().join("guesses.json").exists());
}

#[test]
fn toggles_steps_and_stops_reach_wired_devices() {
    let house = &mut house("", DEVICES, "");
    let reply = house.say("toggle the towel rail");
    has(reply["speech"].as_str().unwrap(), "has not reported");
    house.client.publish("rail", "ON");
    house.client.publish("gate", "closed");
    house.client.publish("heat", json!({"state": "heat", "setpoint": 68}).to_string());
    for (text, sent) in [
        ("toggle the towel rail", json!({"rail/set": "OFF"})),
        ("stop the yard gate", json!({"gate/set": "STOP"})),
        ("turn the thermostat down", json!({"heat/set": 66})),
        ("raise the thermostat by 5 degrees celsius", json!({"heat/set": 77})),
        ("set the thermostat to 20 degrees celsius", json!({"heat/set": 68})),
    ] {
        let reply = house.say(text);
        assert_eq!(house.sets(), sent, "{reply}");
    }
    house.say_guarded("toggle the yard gate");
    let time = house.say_idly("what is the time");
    assert_eq!(time["results"][0]["outcome"], "read", "{time}");
    has(time["speech"].as_str().unwrap(), ":");
}

#[test]
fn toggles_steps_and_stops_reach_zigbee_devices() {
    let mut state = binary("state", "state", json!("ON"), json!("OFF"), 7);
    state["value_toggle"] = json!("TOGGLE");
    let lamp = json!([{"type": "light", "features": [state, numeric("brightness", 0.0, 254.0)]}]);
    let motion = json!({"type": "enum", "name": "state", "property": "state", "access": 3, "values": ["OPEN", "CLOSE", "STOP"]});
    let blind = json!([{"type": "cover", "features": [motion, numeric("position", 0.0, 100.0)]}]);
    let house = &mut House::new("[zigbee2mqtt]", "", "");
    let all = json!([hardware(1, "Pendant", lamp), hardware(2, "Blind", blind)]);
    house.retain("zigbee2mqtt/bridge/devices", all);
    house.retain("zigbee2mqtt/Blind", json!({"position": 50}));
    house.start();
    house.client.await_health(|health| health["commands"]["devices"] == 2);
    for (text, device, sent) in [
        ("toggle the pendant", "Pendant", json!({"state": "TOGGLE"})),
        ("dim the pendant by 50 percent", "Pendant", json!({"brightness_step": -127})),
        ("open the blind by 10 percent", "Blind", json!({"position": 60})),
        ("stop the blind", "Blind", json!({"state": "STOP"})),
    ] {
        let reply = house.say(text);
        assert_eq!(house.sets(), json!({format!("zigbee2mqtt/{device}/set"): sent}), "{reply}");
    }
}

#[test]
fn own_intents_take_lists_units_notes_and_delays_without_devices() {
    let house = &mut house("", "", BELTS);
    for (text, sent) in [
        ("start belt 2 and 3", json!({"belt/2/set": {"belt": 2}, "belt/3/set": {"belt": 3}})),
        ("dose 1.5 litres", json!({"dose/set": {"amount": 1500}})),
        (
            "note that belt 2 has to start at 7",
            json!({"note/set": {"text": "belt 2 has to start at 7"}}),
        ),
    ] {
        let reply = house.say(text);
        let reply = if reply["guess"].is_array() { house.answer(&reply, "yes") } else { reply };
        assert_eq!(house.sets(), sent, "{reply}");
    }
    for never_now in ["start belt 1 when I leave", "dose 2 kilos"] {
        assert_eq!(house.say_idly(never_now)["status"], "unknown", "{never_now}");
    }
    assert_eq!(house.say("start belt 1 at 7 pm")["intents"][0]["name"], "PiwitSchedule");
    let timer = house.say("start belt 1 in ten minutes");
    assert_eq!(timer["intents"][0]["slots"]["conversation_command"], "start belt 1", "{timer}");
    assert_eq!(house.sets(), json!({}));
    has(house.say("cancel the timer")["speech"].as_str().unwrap(), "Cancelled");
}

#[test]
fn the_documents_get_a_question_beside_a_command_and_none_about_a_state() {
    let house = &mut house("commands.stages = ['fast']", DEVICES, "");
    house.client.await_health(|health| health["documents"]["files"] == 1);
    let asked = house.say("turn on the towel rail and how often is the intake filter replaced");
    has(asked["also"]["answer"].as_str().unwrap_or_default(), "six months");
    has(asked["speech"].as_str().unwrap(), "six months");
    assert_eq!(house.sets(), json!({"rail/set": "ON"}));
    for text in ["is the well pump running?", "stop it"] {
        let reply = house.say_idly(text);
        assert_eq!(reply["answer"], Value::Null, "{reply}");
    }
}

#[test]
fn a_tools_file_takes_arrays_and_names_a_tool_that_it_leaves_out() {
    let tool = |name: &str, parameter: Value| json!({"name": name, "examples": [format!("{name} zones 1 and 2")], "parameters": {"properties": {"zones": parameter}}});
    let tools = json!([
        tool("flush", json!({"type": "array", "items": {"type": "integer"}})),
        tool("reshape", json!({"type": "object"})),
    ]);
    let folder = tempfile::tempdir().unwrap();
    let file = write(folder.path(), "tools.json", tools.to_string());
    let reply = Lines::start(&["parse", "--intents", &file]).send("flush zones 3 and 4");
    assert_eq!(reply["intents"][0]["slots"], json!({"zones": [3, 4]}), "{reply}");
    has(&complaint(&mut piwit(&["check", "--intents", &file])), "reshape");
}

#[test]
fn a_command_that_lacks_its_direction_is_not_carried_out() {
    let house = &mut house("", DEVICES, "");
    house.client.publish("heat", json!({"state": "heat", "setpoint": 68}).to_string());
    for text in ["turn the towel rail", "set the towel rail", "turn the thermostat"] {
        house.say_idly(text);
    }
    assert_eq!(house.sent_for("turn the towel rail off"), ["rail/set OFF"]);
    assert_eq!(house.sent_for("start the towel rail"), ["rail/set ON"]);
}

#[test]
fn own_intents_that_differ_in_a_word_need_that_word() {
    let stop = "[intents.StopBelt]\nexamples = ['stop belt [1](belt)', 'switch off belt [2](belt)']\n\
        slots.belt = { type = 'integer', required = true }\ntopic = 'stop/set'";
    let house = &mut house("", "", &format!("{BELTS}{stop}"));
    house.say_idly("belt 3");
    assert_eq!(house.sent_for("stop belt 3"), [r#"stop/set {"belt":3}"#]);
}

#[test]
fn a_part_of_a_device_and_one_of_several_are_not_taken_for_the_whole() {
    let lamp = |name| {
        format!(
            "[[devices]]\nid = 'light.{name}'\nname = '{name} lamp'\narea = 'Den'\ntopic = '{name}/set'\n"
        )
    };
    let devices = format!("{DEVICES}{}{}", lamp("oak"), lamp("brass"));
    let house = &mut house("commands.stages = ['fast']", &devices, "");
    let declined = house.say_idly("set the minimum temperature of the thermostat to 60");
    assert_ne!(declined["status"], "ok", "{declined}");
    let asked = house.say_idly("turn off one of the lamps in the den");
    assert_eq!(asked["choices"], json!(["oak lamp", "brass lamp"]), "{asked}");
    let both = house.client.request("intent", "dim the two lamps in the den");
    assert_eq!(both["intents"][0]["targets"], json!(["light.brass", "light.oak"]), "{both}");
    assert_eq!(both["intents"][0]["slots"], json!({"brightness_step": "down"}));
    let asked = house.client.request("intent", "dim one of the lamps in the den");
    assert_eq!(asked["choices"], json!(["oak lamp", "brass lamp"]), "{asked}");
}

#[test]
fn the_number_of_a_thing_is_no_amount_after_up_or_down() {
    let belts = BELTS.replace("\"start belt", "\"start up belt");
    let house = &mut house("", "", &belts);
    assert_eq!(house.sent_for("start up belt three"), [r#"belt/3/set {"belt":3}"#]);
    house.say_idly("dose the tank up 20 ml");
}

#[test]
fn a_command_in_place_of_a_text_is_not_taken_for_that_text() {
    let house = &mut house("commands.stages = ['fast']", DEVICES, "");
    let ask =
        |house: &mut House, list: &str| house.say(format!("add something to the {list} list"));
    let asked = ask(house, "shopping");
    house.answer(&asked, "turn on the towel rail");
    assert_eq!(house.sets(), json!({"rail/set": "ON"}));
    let asked = ask(house, "shopping");
    assert_eq!(house.answer(&asked, "towels")["intents"][0]["slots"]["item"], "towels");

    // It may be a job, so the speaker decides.
    let asked = ask(house, "jobs");
    let doubted = house.answer(&asked, "turn off the towel rail");
    assert_eq!(doubted["guess"][0]["slots"]["item"], "turn off the towel rail", "{doubted}");
    assert_eq!(house.answer(&doubted, "yes")["status"], "ok");
    assert_eq!(house.sets(), json!({}));
    let read = house.say("what is on the shopping list");
    assert!(!read["speech"].as_str().unwrap().contains("rail"), "{read}");
}

#[test]
fn a_question_on_one_battery_is_answered_with_its_charge() {
    let lock =
        "[[devices]]\nid = 'lock.a'\nname = 'Side Door'\ntopic = 'side/set'\nstate_topic = 'side'";
    let house = &mut house("", &format!("{DEVICES}{lock}"), "");
    let question = "what is the battery level of the side door";
    for (state, answer) in [
        (json!({"state": "locked"}), "I have no battery reading from Side Door."),
        (json!({"state": "locked", "battery": 64}), "The battery of Side Door is at 64%."),
    ] {
        house.report("side", state, question, answer);
    }
}

#[test]
fn of_two_timers_of_one_length_the_speaker_picks_one() {
    let house = &mut house("commands.stages = ['fast']", DEVICES, "");
    house.say("set a timer for 10 minutes");
    house.say("set a timer for 10 minutes");
    let asked = house.say("pause the timer");
    has(asked["question"].as_str().unwrap(), "the first, or the second?");
    assert_eq!(house.answer(&asked, "the second one")["status"], "ok");
    let asked = house.say("cancel the timer");
    assert_eq!(house.answer(&asked, "the first")["status"], "ok");
    let left = house.say("how much time is left");
    has(left["speech"].as_str().unwrap(), "is paused");
    assert_eq!(left["speech"].as_str().unwrap().matches("left").count(), 1, "{left}");
}

#[test]
fn only_a_device_that_can_tilt_or_oscillate_is_told_to() {
    let devices = "\
        [[devices]]\nid = 'cover.a'\nname = 'Den Blind'\ntopic = 'a/set'\n\
        payload = { position = 'P{{ position }}', tilt = 'T{{ tilt }}' }\n\
        [[devices]]\nid = 'cover.b'\nname = 'Loft Blind'\ntopic = 'b/set'\n\
        payload = { position = 'P{{ position }}' }\n\
        [[devices]]\nid = 'fan.c'\nname = 'Den Fan'\ntopic = 'c/set'\n\
        payload = { on = 'ON', off = 'OFF', oscillating = 'O{{ oscillating }}' }\n\
        [[devices]]\nid = 'fan.d'\nname = 'Loft Fan'\ntopic = 'd/set'\n";
    let house = &mut house("commands.stages = ['fast']", devices, "");
    assert_eq!(house.sent_for("tilt the den blind to 30"), ["a/set T30"]);
    assert_eq!(house.sent_for("stop the den fan oscillating"), ["c/set Ofalse"]);
    for text in ["tilt the loft blind to 30", "stop the loft fan oscillating"] {
        assert_ne!(house.say_idly(text)["status"], "ok", "{text}");
    }
}

#[test]
fn another_language_gets_no_quote_from_the_documents() {
    let house = &mut house("commands.stages = ['fast']", DEVICES, "");
    house.client.await_health(|health| health["documents"]["files"] == 1);
    for text in ["mach bitte die Heizung im Bad aus", "enciende la luz de la cocina"] {
        has(house.say_idly(text)["speech"].as_str().unwrap(), "only understand English");
    }
}
