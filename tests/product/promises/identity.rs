//! What is stored keeps to the devices that it was made for, with today's wiring and rules.

use super::*;

const WATER_HEATER: &str =
    "[[devices]]\nid = 'switch.water'\nname = 'Water Heater'\ntopic = 'water/set'\n";
const WARM_UP: &str = "[routines.WarmUp]\nsteps = ['turn on the heater']\n";
const FEED: &str = "[intents.FeedFish]\nexamples = ['feed the fish [5 grams](grams)', 'give the fish [2 grams](grams)']\n\
    slots.grams = { type = 'integer', unit = 'g', max = 20 }\ntopic = 'feeder/set'\npayload = '{{ grams }}'\n";

#[test]
fn a_routine_a_lesson_and_a_timer_follow_a_rename() {
    let home = &mut Home::running("", HEATER, WARM_UP);
    home.teach("brrr", "turn on the heater");
    home.tell("turn on the heater in 1 hour");
    home.await_stored("bindings/box.json", "WarmUp");
    for (old, new) in [
        (
            "name = 'Heater'\ntopic = 'heater/set'\n",
            format!("name = 'Stove'\ntopic = 'heater/set'\n{WATER_HEATER}"),
        ),
        ("'Water Heater'", "'Heater'".into()),
    ] {
        home.edit("devices.toml", old, &new);
        for text in ["warm up", "brrr"] {
            assert_eq!(home.sent_for(text), ["heater/set ON"], "{text}");
        }
    }
    has(&home.tell("what is scheduled"), "turn on Stove");
    home.edit("devices.toml", "'heater/set'", "'moved/set'");
    assert_eq!(home.after(HOUR), ["moved/set ON"]);
    home.await_no_problem();
}

#[test]
fn other_hardware_under_the_same_id_is_not_switched_and_what_depends_on_it_is_listed() {
    let home = &mut Home::running("commands.remember = true\n[mqtt_discovery]", "", WARM_UP);
    let plug = |serial: &str| json!({ "name": "Heater", "command_topic": format!("{serial}/set"), "unique_id": serial });
    home.announce(plug("first"));
    home.await_stored("bindings/box.json", "first");
    home.teach("brrr", "turn on the heater");
    home.tell("turn on the heater in 1 hour");
    home.sent();
    home.retain("homeassistant/switch/plug/config", plug("second"));
    home.await_problem("routines", "WarmUp needs Heater");
    home.await_problem("broken", "The timer to turn on Heater needs Heater");
    home.await_problem("broken", "brrr");
    for text in ["warm up", "brrr"] {
        assert_eq!(home.say_idly(text)["status"], "unknown", "{text}");
    }
    until("the list", || (home.run(&["check"]).matches("broken: ").count() == 3).then_some(()));
    assert_eq!(home.after(HOUR), NOTHING);
    has(&home.client.json("piwit/timer/missed")["speech"].to_string(), "it is no longer there");

    // The owner says that the routine is for the new one.
    until("a save", || {
        (home.page("POST", "entry", r#"{"section": "routines", "key": "WarmUp"}"#)["status"]
            == "ok")
            .then_some(())
    });
    assert_eq!(home.sent_for("warm up"), ["second/set ON"]);
}

#[test]
fn a_remembered_guess_follows_a_rename_and_is_asked_again_for_other_hardware() {
    let home = &mut Home::new(
        "commands = { stages = ['fast'], remember = true }",
        &HEATER.replace("switch.heater", "switch.a"),
        "",
    );
    let guess = r#"{"version":1,"guesses":[{"said":"turn on the heater because we have guests","meant":"HassTurnOn switch.a"}]}"#;
    write(&home.shelf.state(), "guesses.json", guess);
    home.start();
    home.await_stored("bindings/box.json", "heater/set");
    home.edit("devices.toml", "'switch.a'\nname = 'Heater'", "'switch.b'\nname = 'Stove'");
    assert_eq!(home.sent_for("turn on the heater because we have guests"), ["heater/set ON"]);
    home.edit(
        "devices.toml",
        "'switch.b'\nname = 'Stove'\ntopic = 'heater/set'",
        "'switch.a'\nname = 'Heater'\ntopic = 'other/set'",
    );
    assert_eq!(home.say_idly("turn on the heater because we have guests")["status"], "clarify");
}

#[test]
fn the_rules_of_the_moment_hold_when_a_command_is_due() {
    let home = &mut Home::running("", &[HEATER, LAMP].concat(), FEED);
    home.tell("turn everything off in 1 hour");
    home.tell("turn on the lantern in 2 hours");
    home.tell("feed the fish 15 grams in 2 hours");
    home.edit("devices.toml", "'heater/set'", "'heater/set'\nkeep_on = true");
    assert_eq!(home.after(HOUR), ["lantern/set OFF"]);
    home.edit("devices.toml", "'lantern/set'", "'lantern/set'\nconfirm = true");
    home.edit("intents.toml", "max = 20", "max = 10");
    home.await_problem("broken", "needs a confirmation");
    home.await_problem("broken", "FeedFish no longer takes those values");
    assert_eq!(home.after(HOUR), NOTHING);
}

#[test]
fn a_scheduled_intent_or_routine_is_the_present_one_and_removing_it_asks() {
    let home = &mut Home::running("", &[HEATER, LAMP, DOOR].concat(), &[FEED, WARM_UP].concat());
    for hours in 1..=3 {
        home.tell(&format!("feed the fish 5 grams in {hours} hours"));
        home.tell(&format!("warm up in {hours} hours"));
    }
    home.edit("intents.toml", "feeder/set", "pond/set");
    home.edit("intents.toml", "turn on the heater", "turn on the lantern");
    assert_eq!(home.after(HOUR), ["pond/set 5", "lantern/set ON"]);

    home.edit("intents.toml", "turn on the lantern", "unlock the side door");
    home.edit("intents.toml", "FeedFish", "FeedKoi");
    assert_eq!(home.after(HOUR), ["pond/set 5"]);
    has(&home.client.json("piwit/timer/missed")["speech"].to_string(), "needs a confirmation");

    let removal = r#"{"section": "intents", "key": "FeedKoi", "removes": true}"#;
    has(&home.page("POST", "entry", removal)["consent"].to_string(), "needs FeedKoi");
    home.await_stored("intents.toml", "FeedKoi");
    assert_eq!(home.page("POST", "entry?anyway=true", removal)["status"], "ok");
    has(&home.run(&["check"]), "needs FeedKoi, which is no longer there");
    assert_eq!(home.after(HOUR), NOTHING);
}

#[test]
fn what_works_when_it_is_said_works_when_it_is_stored() {
    let routine = "[routines.Cosy]\nsteps = ['brrr', 'turn on the lantern for 1 hour']";
    let home = &mut Home::running("", &[HEATER, LAMP].concat(), routine);
    home.teach("brrr", "turn on the heater");
    home.teach("book time", "turn off the lantern");
    home.tell("add milk to the packing list in 1 hour");
    assert_eq!(home.tell("book time in 1 hour"), "In 1 hour I will turn off Lantern.");
    home.tell("cosy in 2 hours");
    assert_eq!(home.after(HOUR), ["lantern/set OFF"]);
    assert_eq!(home.tell("what is on the packing list"), "The packing list has milk.");
    assert_eq!(home.after(HOUR), ["heater/set ON", "lantern/set ON"]);
    assert_eq!(home.after(HOUR), ["lantern/set OFF"]);
    assert_eq!(
        home.tell("brrr for 1 hour"),
        "Turning on Heater. In 1 hour I will turn off Heater."
    );
}
