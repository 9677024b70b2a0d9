//! Conversation, the clock, routines, lists, notes and intents that answer.

use crate::support::*;
use serde_json::{Value, json};

const DEVICES: &str = "[[devices]]\nid = 'light.hall'\nname = 'Lantern'\narea = 'Hall'\ntopic = 'hall/set'\n\
    payload = { on = 'ON', off = 'OFF', brightness = '{{ brightness }}' }\n\
    [[devices]]\nid = 'lock.side'\nname = 'Side Door'\ntopic = 'side/set'\nstate_topic = 'side'\n";
const INTENTS: &str = r#"
[intents.TankLevel]
examples = ["how full is the [north](tank) tank", "level of the [south](tank) tank"]
slots.tank = { type = "list", values = ["north", "south"], required = true }
state_topic = "tanks/{{ tank }}"
reply = "The {{ tank }} tank is at {{ value.level }}%."

[intents.Weigh]
examples = ["weigh the hopper"]
topic = "scale/set"
response_topic = "scale/result"
timeout = 3
reply = "It weighs {{ value }} kg."

[intents.StartPump]
description = "Start a pump"
examples = ["run pump [1](pump) for [ten minutes](duration)", "start pump [3](pump)"]
slots.pump = { type = "integer", min = 1, max = 4, required = true }
slots.duration = { type = "duration" }
topic = "pump/set"

[routines.LetMeIn]
steps = ["turn on the lantern", "unlock the side door"]
reply = "Welcome back."

[routines.Broken]
steps = ["turn on the lantern", "turn on the barn lights"]
"#;

fn in_session(house: &mut House, text: &str) -> Value {
    house.say(json!({ "text": text, "session": "s" }))
}

/// Plays a conversation of `tests/cases`. Each turn must send what its label says, at once or after a
/// yes, but for those that are named. They may send nothing, and none may send anything else.
fn assert_goes_right(conversation: &str, may_be_missed: &[&str]) {
    warm_up();
    let folder = format!("{}/tests/cases/{conversation}", env!("CARGO_MANIFEST_DIR"));
    // Without the language model, no turn rests on its opinion of a sentence.
    let report = piwit(&["eval", "--stages", "fast", &folder]).output().unwrap().stdout;
    let report = String::from_utf8(report).unwrap();
    has(&report, "all said");
    for (verdict, said) in report.lines().filter_map(|line| line.split_once(": \"")) {
        let is_excused = verdict == "missed" && may_be_missed.iter().any(|it| said.starts_with(it));
        assert!(is_excused || verdict.starts_with([' ', 'a']), "{verdict}: {said}\n{report}");
    }
}

#[test]
fn a_whole_day_goes_without_a_wrong_action() {
    // The last two only lack the reminder that was missed before them.
    let missed = [
        // Each has an aside that may be a condition, which only the language model can weigh.
        "Send Dobby home before",
        "Pause the telly while",
        "Lights, please",
        "Best make that ten",
        "Come in, mind the step",
        "Remind him",
        "Tell me what reminders",
        "at 2027-03-18T19:00",
    ];
    assert_goes_right("day", &missed);
}

#[test]
fn second_thoughts_leave_nothing_switched_or_lost_by_mistake() {
    assert_goes_right("second-thoughts", &[]);
}

#[test]
fn own_intents_answer_and_a_routine_needs_what_its_steps_need() {
    let mut house = House::new("", DEVICES, INTENTS);
    house.start();
    assert_eq!(house.say("how full is the south tank")["status"], "unknown");
    house.report(
        "tanks/north",
        r#"{"level": 64}"#,
        "how full is the north tank",
        "The north tank is at 64%.",
    );
    assert_eq!(
        house.say("run pump 2 for 45 minutes")["speech"],
        "All right, I will start pump 2 for 45 minutes."
    );

    house.client.publish("piwit/say", "weigh the hopper");
    house.client.next("scale/set");
    house.client.publish("scale/result", "212");
    assert_eq!(house.client.json("piwit/say/reply")["speech"], "It weighs 212 kg.");
    has(house.say("weigh the hopper")["speech"].as_str().unwrap(), "no answer came");

    house.actions();
    let asked = house.say_guarded("let me in");
    assert_eq!(house.answer(&asked, "yes")["speech"], "Welcome back.");
    assert_eq!(house.sets(), json!({"hall/set": "ON", "side/set": "UNLOCK"}));
    assert_eq!(house.say_idly("run broken")["status"], "unknown");
    let health = house.client.await_health(|health| health["problems"]["routines"].is_string());
    has(health["problems"]["routines"].as_str().unwrap(), "turn on the barn lights");
}

#[test]
fn undo_goes_by_what_was_there_and_passes_the_gate() {
    let house = &mut House::new("", DEVICES, "");
    house.start();
    in_session(house, "turn on the lantern");
    house.actions();
    has(in_session(house, "undo that")["speech"].as_str().unwrap(), "I know no way back");
    assert_eq!(house.actions(), []);
    for (text, level) in
        [("set the lantern to 60%", 60), ("dimmer", 40), ("a bit more", 20), ("undo that", 40)]
    {
        in_session(house, text);
        assert_eq!(house.sets(), json!({ "hall/set": level }), "{text}");
    }

    house.report("side", "UNLOCKED", "is the side door locked?", "No, Side Door is unlocked.");
    in_session(house, "lock the side door");
    house.actions();
    let asked = house.say_guarded(json!({ "text": "undo that", "session": "s" }));
    assert_eq!(asked["question"], "Shall I unlock Side Door?");
    // A caller that only parses could do none of this.
    for text in ["undo that", "turn on the lantern at 7", "what is on the shopping list"] {
        assert_eq!(house.client.request("intent", text)["status"], "unknown", "{text}");
    }
}

#[test]
fn schedules_lists_and_notes_outlast_a_restart_and_a_restore() {
    let mut house = House::new("time_zone = 'Asia/Tokyo'", DEVICES, "");
    house.start();
    let speech =
        |house: &mut House, text: &str| house.say(text)["speech"].as_str().unwrap().to_owned();
    let asked = house.say_guarded("unlock the side door every weekday at 7");
    assert_eq!(asked["question"], "Shall I unlock Side Door every weekday at 7:00?");
    house.answer(&asked, "yes");
    has(&speech(&mut house, "unlock the side door when I get home"), "automation");
    speech(&mut house, "add nuts, bolts and washers to the shopping list");
    speech(&mut house, "remember that the ladder is behind the oil tank");
    speech(&mut house, "remind me in 1 second to turn on the lantern");
    assert_eq!(
        house.client.json("piwit/timer/finished")["speech"],
        "This is your reminder to turn on the lantern."
    );
    assert_eq!(house.sets(), json!({}));

    house.daemon.take().unwrap().terminate();
    house.start();
    assert_eq!(
        speech(&mut house, "what is scheduled"),
        "Every weekday at 7:00 I will unlock Side Door."
    );
    let backup = house.shelf.state().join("saved.zip");
    let run = |house: &House, verb| house.run(&[verb, backup.to_str().unwrap()]);
    run(&house, "backup");
    speech(&mut house, "tick bolts off the shopping list");
    assert_eq!(
        speech(&mut house, "read me the shopping list"),
        "The shopping list has nuts and washers."
    );
    has(&speech(&mut house, "forget the note about the ladder"), "deleted");
    run(&house, "restore");
    assert_eq!(
        speech(&mut house, "read me the shopping list"),
        "The shopping list has nuts, bolts and washers."
    );
    assert_eq!(
        house.client.request("ask", "Where is the ladder?")["answer"],
        "the ladder is behind the oil tank"
    );
    speech(&mut house, "remind me in two hours to call the dentist");
    for (vague, question) in [
        (
            "cancel the reminder to call the garage",
            "Shall I cancel the reminder to call the dentist?",
        ),
        ("cancel them all", "Shall I cancel all of those?"),
    ] {
        assert_eq!(house.say(vague)["question"], question);
    }
    house.actions();
    let asked = house.say_guarded("cancel the side door");
    has(asked["question"].as_str().unwrap(), "cancel the schedule to unlock Side Door");
    has(house.answer(&asked, "yes")["speech"].as_str().unwrap(), "Cancelled the schedule");
}
