//! Notices, saves that fail, another name for the box, and what one speaker does to another's things.

use super::*;
use std::fs;
use std::os::unix::fs::PermissionsExt;

#[test]
fn a_notice_waits_until_a_subscriber_or_the_page_has_seen_it() {
    let home = &mut Home::running("", &format!("{HEATER}state_topic = 'heater'"), "");
    home.report("heater", "OFF", "is the heater on?", "No, Heater is off.");
    let mut deaf = Client::hearing(home.broker.port, "heater/set");
    home.client.leave();
    let waiting = |home: &Home, count: usize| {
        until("the notices", || {
            Some(home.page("GET", "health", ""))
                .filter(|it| it["health"]["notices"]["waiting"] == count)
        })
    };
    for text in [
        "turn on the heater",
        "remind me in 1 second to feed the hens",
        "set a timer for 2 seconds",
    ] {
        home.page("POST", "say", text);
    }
    deaf.next("heater/set");
    let notices = waiting(home, 3)["notices"].take();
    let timer = notices
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["speech"].to_string().contains("has finished"));
    home.page("POST", "seen", &json!([timer.unwrap()["number"]]).to_string());
    waiting(home, 2);

    home.daemon = None;
    home.client = Client::new(home.broker.port);
    home.start();
    assert_eq!(
        home.client.json("piwit/timer/finished")["speech"],
        "This is your reminder to feed the hens."
    );
    assert_eq!(home.client.json("piwit/device/unchanged")["target"], "switch.heater");
    waiting(home, 0);
}

#[test]
fn schedules_stay_under_another_node_name() {
    let home = &mut Home::running("time_zone = 'UTC'", HEATER, "");
    home.tell("turn on the heater every day at 7 am");
    home.stop();
    let _daemon = Process::logged(&mut home.command("renamed", &home.shelf));
    home.client.await_health_of("renamed", |health| health["status"] == "online");
    assert_eq!(home.tell("what is scheduled"), "Every day at 7:00 I will turn on Heater.");
}

/// Makes the timers' folder refuse every write, even root's, until the result is called.
fn block_saves(home: &Home) -> impl FnOnce() + use<> {
    let (folder, away) =
        (home.shelf.state().join("actions"), home.shelf.state().with_file_name("away"));
    fs::rename(&folder, &away).and_then(|()| fs::write(&folder, "")).unwrap();
    move || fs::remove_file(&folder).and_then(|()| fs::rename(away, &folder)).unwrap()
}

#[test]
fn with_a_disk_that_takes_nothing_no_command_is_sent_twice_and_no_change_is_lost() {
    let home = &mut Home::running("", &[HEATER, LAMP].concat(), "");
    home.tell("turn on the lantern in 1 hour");
    let unblock = block_saves(home);
    has(&home.tell("cancel the timer"), "I couldn't save that yet");
    home.tell("turn on the heater in 1 second");
    home.client.next("piwit/timer/finished");
    home.await_problem("timers", "can't write");
    home.daemon = None;
    home.client.await_status("offline");
    unblock();
    home.start();
    home.await_no_problem();
    home.await_due();
    assert_eq!(home.sent(), ["heater/set ON"]);
    assert_eq!(home.after(HOUR), NOTHING);

    let unblock = block_saves(home);
    home.tell("turn off the heater in 1 hour");
    unblock();
    assert_eq!(home.after(HOUR), ["heater/set OFF"]);
}

#[test]
fn the_list_in_hand_is_cleared_after_a_question_and_undo_touches_only_its_own() {
    let home = &mut Home::running("time_zone = 'UTC'", HEATER, "");
    for text in [
        "add oat milk to the shopping list",
        "add a tent to the packing list",
        "read me the packing list",
    ] {
        home.tell(text);
    }
    let asked = home.say(json!({ "text": "clear the list", "session": "one" }));
    assert_eq!(asked["question"], "Shall I clear the whole packing list?");
    assert_eq!(home.answer(&asked, "yes")["speech"], "Cleared the packing list.");

    home.tell("add milk to the shopping list");
    home.tell_as("other", "tick milk off the shopping list");
    home.tell("undo that");
    assert_eq!(home.tell("read me the shopping list"), "The shopping list has oat milk.");

    for text in [
        "turn off the heater every day at 9 pm",
        "turn on the heater every day at 7 am",
        "turn on the heater every day at 7 am",
        "undo that",
    ] {
        home.tell(text);
    }
    assert_eq!(home.say("delete all schedules")["question"], "Shall I cancel all of those?");
    assert_eq!(home.tell("what is scheduled").matches("Every day").count(), 2);
}

#[test]
fn where_a_question_was_displaced_a_bare_yes_asks_again() {
    let gate = "[[devices]]\nid = 'cover.b'\nname = 'Yard Gate'\ntopic = 'gate/set'";
    let home = &mut Home::running("", &[DOOR, gate].concat(), "");
    let shared = |text: &str| json!({ "text": text, "session": "shared" });
    home.say_guarded(shared("open the yard gate"));
    home.say_guarded(shared("unlock the side door"));
    assert_eq!(home.say_guarded(shared("yes"))["question"], "Shall I unlock Side Door?");
    home.say(shared("yes"));
    assert_eq!(home.sent(), ["side/set UNLOCK"]);
}

#[test]
fn a_removed_document_leaves_no_word_in_the_index_and_an_older_notebook_becomes_private() {
    let home = &mut Home::new("", HEATER, "");
    let notebook =
        write(&home.shelf.state(), "notebook.json", r#"{"version":1,"lists":{},"notes":[]}"#);
    home.shelf.put("safe.md", "# Zanzibar\n\nThe word for the safe is quokkafjord.");
    home.start();
    home.client.await_health(|health| {
        health["documents"]["files"] == 2
            && health["documents"]["embedded"] == health["documents"]["passages"]
    });
    let has_secret = |home: &Home| {
        let files = home.shelf.state().join("index").read_dir().unwrap();
        let all = Vec::from_iter(files.flat_map(|file| fs::read(file.unwrap().path()).unwrap()))
            .to_ascii_lowercase();
        ["okkafjord", "anzibar"].map(|word| all.windows(word.len()).any(|it| it == word.as_bytes()))
    };
    assert_eq!(has_secret(home), [true; 2]);
    home.client.request("docs/remove", json!({ "name": "safe.md" }).to_string());
    assert_eq!(has_secret(home), [false; 2]);
    assert_eq!(fs::metadata(notebook).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn the_manual_has_the_list_of_stores() {
    has(include_str!("../../../docs/configuration.md"), &piwit_base::stores::Store::table());
}
