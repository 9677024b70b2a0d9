//! "For ten minutes": what a period's end sends, and when it sends nothing.

use super::*;

const NIGHT: &str = "[routines.GoodNight]\nsteps = ['lock the side door']\nreply = 'Sleep well.'";

#[test]
fn a_later_command_ends_a_period_and_says_so() {
    let home = &mut Home::running("", &[HEATER, DOOR].concat(), NIGHT);
    assert_eq!(
        home.tell("lock the side door for 1 hour"),
        "Locking Side Door. In 1 hour I will unlock Side Door."
    );
    assert_eq!(
        home.tell_as("other", "good night"),
        "Sleep well. That ends the timer to unlock Side Door."
    );
    home.tell("heater off for 1 hour");
    assert_eq!(
        home.tell("turn off the heater"),
        "Turning off Heater. That ends the timer to turn on Heater."
    );
    assert_eq!(home.sent(), ["side/set LOCK", "side/set LOCK", "heater/set OFF", "heater/set OFF"]);
    assert_eq!(home.after(HOUR), NOTHING);
}

#[test]
fn an_end_restores_the_state_from_before_the_first_period() {
    let home = &mut Home::running("", HEATER, "");
    home.tell("turn off the heater");
    has(&home.tell("heater off for 1 hour"), "stays that way");
    assert_eq!(home.after(HOUR), NOTHING);

    home.tell("heater on for 1 hour");
    home.tell("heater off for 2 hours");
    assert_eq!(home.sent(), ["heater/set ON", "heater/set OFF"]);
    assert_eq!(home.after(2.0 * HOUR), NOTHING);

    home.tell("heater on for 2 hours");
    home.tell("heater on for 1 hour");
    assert_eq!(home.after(HOUR), ["heater/set OFF"]);
    assert_eq!(home.after(HOUR), NOTHING);
}

#[test]
fn a_command_that_fails_neither_starts_a_period_nor_ends_one() {
    let home = &mut Home::running("", &[HEATER, LAMP].concat(), "");
    home.tell("heater on for 1 hour");
    let mut deaf = Client::hearing(home.broker.port, "piwit/say/reply");
    home.client.leave();
    for text in ["turn off the heater", "lantern off for 1 hour"] {
        let speech = deaf.request("say", text)["speech"].take();
        assert!(speech.as_str().unwrap().ends_with("nothing listens on its topic."), "{speech}");
    }
    home.client = Client::new(home.broker.port);
    assert_eq!(home.after(HOUR), ["heater/set OFF"]);
}

#[test]
fn an_end_that_switches_off_or_locks_is_owed_and_any_other_expires() {
    let devices = [HEATER, DOOR, LAMP].concat();
    let home = &mut Home::running("", &devices, "");
    for text in
        ["heater on for 1 hour", "unlock the side door for 1 hour", "lantern off for 1 hour"]
    {
        home.tell(text);
    }
    home.stop();
    home.broker.stop();
    home.pass_time(30.0 * HOUR);
    home.daemon = Some(Process::logged(&mut home.command("box", &home.shelf)));
    until("the page", || std::net::TcpStream::connect(("127.0.0.1", home.port)).ok());
    home.await_problem(
        "owed",
        "I have yet to lock Side Door, and keep trying: the broker is not connected.",
    );
    assert_eq!(home.page("GET", "health", "")["health"]["timers"]["owed"], 2);

    home.broker.start("");
    home.client = Client::new(home.broker.port);
    has(&home.client.json("piwit/timer/missed")["speech"].to_string(), "I did not turn on Lantern");
    home.client.await_status("online");
    home.await_due();
    let mut sent = home.sent();
    sent.sort();
    assert_eq!(sent, ["heater/set OFF", "side/set LOCK"]);
    home.await_no_problem();
}

#[test]
fn an_owed_end_follows_a_rename_passes_a_new_mark_and_waits_for_a_withdrawn_device() {
    let home = &mut Home::running("[mqtt_discovery]", HEATER, "");
    let plug = |name| json!({ "name": name, "command_topic": "plug/set", "unique_id": "p1" });
    home.announce(plug("Sauna"));
    home.tell("heater on for 1 hour");
    home.tell("sauna on for 1 hour");
    home.edit(
        "devices.toml",
        "id = 'switch.heater'\nname = 'Heater'",
        "id = 'switch.stove'\nname = 'Stove'\nconfirm = true",
    );
    home.announce(Value::Null);
    home.stop();
    home.sent();
    home.pass_time(3.0 * HOUR);
    home.start();
    assert_eq!(home.client.next("heater/set").payload, "OFF");
    home.await_problem("owed", "turn off Sauna");
    home.announce(plug("Hot Room"));
    home.await_due();
    assert_eq!(home.sent(), ["plug/set OFF"]);
}

#[test]
fn nothing_leaves_a_device_on_without_saying_so() {
    let home = &mut Home::running("", HEATER, "");
    home.tell("heater on for 1 hour");
    home.tell("heater on for 3 hours");
    has(&home.tell("undo that"), "I will turn off Heater");
    assert_eq!(home.after(HOUR), ["heater/set OFF"]);

    home.tell("heater on for 1 hour");
    home.tell("turn off the heater");
    home.tell("undo that");
    assert_eq!(home.sent(), ["heater/set ON", "heater/set OFF", "heater/set ON"]);
    assert_eq!(home.after(HOUR), ["heater/set OFF"]);

    home.tell("heater on for 1 hour");
    let asked = home.say("cancel all timers");
    assert_eq!(asked["question"], "Shall I cancel all timers, and leave Heater as now?");
    assert_eq!(
        home.answer(&asked, "yes")["speech"],
        "Cancelled 1 timer. Heater stays as it is now."
    );
    assert_eq!(home.after(HOUR), NOTHING);
}

#[test]
fn undoing_an_extension_after_the_first_end_switches_off() {
    let home = &mut Home::running("", HEATER, "");
    // On a slow machine, the first period may be over before the second is said.
    until("an extension in time", || {
        home.sent();
        for text in ["heater on for 2 seconds", "heater on for 1 hour"] {
            home.tell(text);
        }
        (home.sent() == ["heater/set ON"; 2]).then_some(())
    });
    std::thread::sleep(std::time::Duration::from_secs(2));
    has(&home.tell("undo that"), "Turning off Heater.");
    assert_eq!(home.sent(), ["heater/set OFF"]);
}

#[test]
fn a_period_that_starts_later_is_one_timer_also_at_the_limit() {
    let home = &mut Home::running("", HEATER, "");
    (1..64)
        .for_each(|minutes| drop(home.tell(&format!("set a timer for {} minutes", 600 + minutes))));
    assert_eq!(
        home.tell("in 1 hour turn on the heater for 2 hours"),
        "In 1 hour I will turn on Heater for 2 hours."
    );
    has(&home.tell("turn on the heater, and turn it off in 1 hour"), "there are 64 timers already");
    assert_eq!(home.sent(), NOTHING);
    assert_eq!(home.after(HOUR), ["heater/set ON"]);
    assert_eq!(home.after(2.0 * HOUR), ["heater/set OFF"]);
}

#[test]
fn more_minutes_add_to_a_period() {
    let home = &mut Home::running("", HEATER, "");
    for text in ["heater on for 30 minutes", "5 more minutes"] {
        assert_eq!(home.say(json!({ "text": text, "session": "one" }))["status"], "ok");
    }
    home.sent();
    assert_eq!(home.after(32.0 * 60.0), NOTHING);
    assert_eq!(home.after(4.0 * 60.0), ["heater/set OFF"]);
}
