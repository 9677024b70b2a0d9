//! A yes belongs to one question.

use crate::support::*;
use serde_json::{Value, json};

const DEVICES: &str = "[[devices]]\nid = 'lock.a'\nname = 'Cellar Door'\ntopic = 'cellar/set'\n\
    [[devices]]\nid = 'cover.b'\nname = 'Yard Gate'\ntopic = 'gate/set'\n";
const UNLOCK: &str = "unlock the cellar door";
const OPEN: &str = "open the yard gate";
const ENDED: &str = "That question is no longer open, so I have done nothing.";

fn house() -> House {
    let mut house = House::new("", DEVICES, "");
    house.start();
    house
}

fn shell(text: &str) -> Value {
    json!({"text": text, "session": "shell"})
}

fn yes_to(asked: &Value) -> Value {
    json!({"text": "yes", "session": "shell", "confirmation": asked["confirmation"]})
}

#[test]
fn a_yes_with_a_token_confirms_that_question_and_no_other() {
    let house = &mut house();
    let first = yes_to(&house.say_guarded(shell(UNLOCK)));
    house.say(&first);
    assert_eq!(house.sets(), json!({"cellar/set": "UNLOCK"}));
    let second = house.say_guarded(shell(OPEN));
    assert_eq!(house.say_idly(&first)["speech"], ENDED);
    // The stray yes has not ended the open question, and a token needs no session.
    house.say(json!({"text": "yes", "confirmation": second["confirmation"]}));
    assert_eq!(house.sets(), json!({"gate/set": "OPEN"}));
}

#[test]
fn a_yes_without_a_token_is_not_taken_early_or_from_another_client() {
    let house = &mut house();
    let daemon = house.daemon.as_ref().unwrap();
    // Both then wait in the socket, so the yes is there before the question can be.
    daemon.signal(Signal::SIGSTOP);
    house.client.publish("piwit/say", shell(UNLOCK).to_string());
    house.client.publish("piwit/say", shell("yes").to_string());
    (0..2).for_each(|_| drop(house.client.next("piwit/say")));
    daemon.signal(Signal::SIGCONT);
    let replies = [(); 2].map(|()| house.client.json("piwit/say/reply"));
    assert_eq!(house.actions(), [], "{replies:?}");

    house.say_guarded(shell(UNLOCK));
    let other =
        |text| json!({"text": text, "session": "shell", "reply_to": "other/reply"}).to_string();
    house.client.publish("piwit/say", other(OPEN));
    assert_eq!(house.client.json("other/reply")["confirm"], true);
    assert_eq!(house.say_idly(shell("yes"))["speech"], ENDED);
    house.client.publish("piwit/say", other("yes"));
    house.client.next("other/reply");
    assert_eq!(house.sets(), json!({"gate/set": "OPEN"}));
}

#[test]
fn a_no_that_is_refused_ends_the_wait() {
    let house = &mut house();
    for no in [shell(&"no ".repeat(400)).to_string(), r#"{"text": "no", "session": "shell""#.into()]
    {
        house.say_guarded(shell(UNLOCK));
        assert_eq!(house.say_idly(no)["status"], "error");
        assert_eq!(house.say_idly(shell("yes"))["speech"], ENDED);
    }
}

#[test]
fn a_yes_does_not_pass_to_another_device_with_the_same_id() {
    let house = &mut house();
    house.say_guarded(shell(UNLOCK));
    let before = house.client.await_health(|health| health["status"] == "online");
    house.edit(
        "devices.toml",
        "'Cellar Door'\ntopic = 'cellar/set'",
        "'Front Door'\ntopic = 'front/set'",
    );
    house.client.await_health(|health| {
        health["status"] == "online"
            && health["commands"]["fingerprint"] != before["commands"]["fingerprint"]
    });
    assert_eq!(house.say_idly(shell("yes"))["speech"], ENDED);
}
