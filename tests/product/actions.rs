//! `piwit/say`: routing, the gate, devices with their own topics, and timers.

use crate::support::*;
use rumqttc::PublishOptions;
use serde_json::{Value, json};

const DEVICES: &str = r#"
[[devices]]
id = "light.desk"
name = "Desk Lamp"
area = "Study"
topic = "home/desk/set"
payload = { on = "1", off = "0", brightness = '{"level": {{ brightness }}}' }
state_topic = "home/desk"
state_key = "power.now"
[[devices]]
id = "light.floor"
name = "Floor Lamp"
area = "Den"
[[devices]]
id = "lock.cellar"
name = "Cellar Door"
topic = "home/cellar/set"
[[devices]]
id = "switch.kiln"
name = "Kiln"
confirm = true
topic = "home/kiln/set"
[[devices]]
id = "cover.gate"
name = "Yard Gate"
topic = "home/gate/set"
payload = { open = "PRESS", close = "PRESS" }
[[devices]]
id = "sensor.tank"
name = "Tank Level"
state_topic = "home/tank"
unit = "%"
"#;
const UNLOCK: &str = "unlock the cellar door";

fn house() -> House {
    let log = "topic = 'log/set/{{ entry }}'\npayload = '{\"note\": \"{{ entry }}\"}'";
    let intents = std::fs::read_to_string(example("intents.toml")).unwrap();
    let mut house = House::new("", DEVICES, &(intents + log));
    house.retain("home/desk", json!({"power": {"now": "ON"}}));
    house.retain("home/tank", "62");
    house.retain("piwit/say", "turn off the desk lamp");
    house.start();
    house
}

#[test]
fn commands_are_carried_out_and_questions_answered() {
    let house = &mut house();
    let reply = house.say(json!({"text": "turn off the lamp", "area": "Study", "id": 1}));
    assert_eq!(
        (&reply["status"], &reply["speech"]),
        (&json!("ok"), &json!("Turning off Desk Lamp."))
    );
    let event = json!({"name": "HassTurnOff", "targets": ["light.desk"], "names": ["Desk Lamp"], "slots": {}, "area": "Study", "id": 1});
    assert_eq!(
        house.actions(),
        [("home/desk/set".into(), json!(0)), ("piwit/event/HassTurnOff".into(), event)]
    );
    house.say("dim the desk lamp to 30%");
    assert_eq!(house.sets(), json!({"home/desk/set": {"level": 30}}));
    let reply = house.say("make the desk lamp blue");
    assert_eq!((&reply["error"]["code"], house.sets()), (&json!("not_carried_out"), json!({})));

    house.say(r#"log that the valve a/b says "shut", "x": {{ 1 }} #2 now"#);
    let sets = house.sets();
    let (topic, payload) = sets.as_object().unwrap().iter().next().unwrap();
    assert!(topic.split('/').count() == 3 && topic.contains("%232"), "{topic}");
    assert!(
        payload.as_object().unwrap().len() == 1
            && payload["note"].as_str().unwrap().contains(r#""shut""#),
        "{payload}"
    );

    assert_eq!(house.say_idly("is the desk lamp on?")["speech"], "Yes, Desk Lamp is on.");
    assert_eq!(house.say_idly("what is the tank level")["speech"], "Tank Level is 62%.");
    assert_eq!(house.say_idly("is the floor lamp on?")["status"], "unknown");
    let reply = house.say_idly("How often is the intake filter replaced?");
    assert_eq!(reply["speech"], "Replace the intake filter every six months.");
    assert_eq!(reply["sources"][0]["doc"], "well-pump.md");
    assert!(
        house.say_idly("switch on the barn lights")["speech"].as_str().unwrap().contains("barn")
    );
    for idle in [
        "how do I turn off the desk lamp?",
        "don't turn on the desk lamp",
        "how do I feed the fish?",
        "when should the fish get their flakes",
        "please do not feed the fish",
        "I have fed the fish",
        "the fish have been fed",
        "fish food?",
        "can I turn on the desk lamp by hand?",
    ] {
        assert_ne!(house.say_idly(idle)["status"], "error", "{idle}");
    }

    // This client hears events, so they may have been acted on. Then nobody does.
    assert_eq!(house.say("turn on the floor lamp")["results"][0]["outcome"], "passed_on");
    let mut deaf = Client::hearing(house.broker.port, "piwit/say/reply");
    house.client.leave();
    for (text, why) in
        [("feed the fish", "nothing is set up"), ("turn on the desk lamp", "nothing listens")]
    {
        let reply = deaf.request("say", text);
        assert!(
            reply["status"] == "error" && reply["speech"].as_str().unwrap().contains(why),
            "{reply}"
        );
    }
}

#[test]
fn the_gate_stops_what_is_unconfirmed_repeated_retained_or_expired() {
    let house = &mut house();
    let in_session = |text: &str| json!({"text": text, "session": "hall"});
    assert_eq!(house.say_idly(UNLOCK)["speech"], "Shall I unlock Cellar Door?");
    assert_eq!(house.say_idly("yes")["status"], "unknown");
    assert_eq!(
        house.say_idly(json!({"text": "turn off the kiln", "confirm": true}))["confirm"],
        true
    );
    assert_eq!(house.say_idly("turn on the desk lamp and unlock the cellar door")["confirm"], true);
    assert_eq!(house.say_idly("close the yard gate")["confirm"], true);
    for between in ["no", "is the desk lamp on?"] {
        assert_eq!(house.say_idly(in_session(UNLOCK))["confirm"], true);
        house.say_idly(in_session(between));
        assert_eq!(house.say_idly(in_session("yes"))["status"], "unknown");
    }
    // A dialogue that only parses agrees to nothing.
    house.client.request("intent", in_session(UNLOCK).to_string());
    house.say_idly(in_session("yes"));

    let asked = house.say_idly(UNLOCK);
    assert_eq!(house.answer(&asked, "yes please")["speech"], "Unlocking Cellar Door.");
    assert_eq!(house.sets(), json!({"home/cellar/set": "UNLOCK"}));
    house.answer(&asked, "yes please");
    assert_eq!(house.actions(), []);

    let once = json!({"text": "lock the cellar door", "id": "a7"});
    house.say(&once);
    assert_eq!(house.sets(), json!({"home/cellar/set": "LOCK"}));
    assert_eq!(house.say_idly(&once)["error"]["code"], "duplicate");
    assert_eq!(
        house.say_idly(json!({"text": "lock the cellar door", "ttl": 0}))["error"]["code"],
        "expired"
    );
    house.client.publish_with(
        "piwit/say",
        "lock the cellar door",
        PublishOptions::at_least_once().retained(),
    );
    assert_eq!(house.say_idly(json!({"text": "is the kiln on?", "id": "next"}))["id"], "next");

    // The id is on disk by the time of the reply, so a crash doesn't forget it.
    let journal = house.shelf.state().join("actions/box.json");
    house.daemon = None;
    let mut stored: Value = serde_json::from_slice(&std::fs::read(&journal).unwrap()).unwrap();
    assert_eq!(stored["ids"][0][0], "a7");
    // However long this machine takes to restart, the minute is to be not over.
    stored["ids"][0][1]["since_boot"] = json!(1e12);
    std::fs::write(journal, stored.to_string()).unwrap();
    house.start();
    assert_eq!(house.say_idly(&once)["error"]["code"], "duplicate");
}

#[test]
fn timers_run_and_outlast_a_crash_but_are_never_late() {
    let house = &mut house();
    let asked = house.say_idly("unlock the cellar door in 1 second");
    assert_eq!(asked["speech"], "Shall I unlock Cellar Door in 1 second?");
    assert_eq!(
        house.say_idly("how long is left on the timer")["speech"],
        "There is no such timer running."
    );
    house.answer(&asked, "yes");
    assert_eq!(house.client.json("piwit/timer/finished")["speech"], "Unlocking Cellar Door.");
    assert_eq!(house.sets(), json!({"home/cellar/set": "UNLOCK"}));

    let asked = house.say_idly("unlock the cellar door in an hour");
    house.answer(&asked, "yes");
    assert_eq!(house.say("take 59 minutes off the timer")["error"]["code"], "not_carried_out");
    house.say("cancel the timer");
    house.actions();

    let asked = house.say_idly("turn on the lamp in 3 hours");
    assert_eq!(
        house.answer(&asked, "the desk one")["speech"],
        "In 3 hours I will turn on Desk Lamp."
    );
    house.say("lock the cellar door in 2 hours");
    house.daemon = None;
    // Two hours, the grace and a second go by.
    house.pass_time(7501.0);
    house.start();
    let missed = house.client.json("piwit/timer/missed");
    assert_eq!(missed["speech"], "I did not lock Cellar Door: it fell due while piwit was off.");
    assert_eq!(house.sets(), json!({}));
    let status = house.say_idly("how long is left on the timer");
    assert!(
        status["speech"].as_str().unwrap().starts_with("The timer to turn on Desk Lamp has 5"),
        "{status}"
    );
    assert_eq!(
        house.say("cancel the timer")["speech"],
        "Cancelled the timer to turn on Desk Lamp."
    );
}

#[test]
fn stored_timers_of_version_1_open_and_unreadable_ones_are_kept() {
    let house = &mut House::new("", DEVICES, "");
    let version_1 = r#"{"version":1,"timers":[{"name":null,"area":"Den","seconds":600.0,
        "due":{"boot":"earlier","since_boot":700.0,"unix":1700000000.0,"is_true":true},"paused":90.0,
        "commands":[{"name":"HassTurnOff","targets":["light.desk"],"slots":{},"confirmed":false,"own":null}],
        "about":"turn off Desk Lamp"}],"ids":[["7",{"boot":"earlier","since_boot":1.0,"unix":1700000000.0,"is_true":true}]]}"#;
    write(&house.shelf.state(), "actions/box.json", version_1);
    house.start();
    assert_eq!(
        house.say("how long is left on the timer")["speech"],
        "The timer to turn off Desk Lamp is paused with 1 minute and 30 seconds left."
    );

    house.daemon = None;
    write(&house.shelf.state(), "actions/box.json", &version_1[..50]);
    house.start();
    house.client.await_health(|health| health["problems"]["timers"].is_string());
    assert_eq!(
        std::fs::read_to_string(house.shelf.state().join("actions/box.unread")).unwrap(),
        version_1[..50]
    );
}
