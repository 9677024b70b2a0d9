//! The first screen, and deletions that a double tap must not repeat.

use super::{open, start_with};
use crate::support::*;
use serde_json::json;

const DEVICES: &str = "[[devices]]\nid = 'light.a'\nname = 'Kitchen Light'\ntopic = 'kitchen/set'\nstate_topic = 'kitchen'\n\
    [[devices]]\nid = 'lock.a'\nname = 'Porch Door'\ntopic = 'porch/set'\n\
    [[devices]]\nid = 'lock.b'\nname = 'Side Door'\ntopic = 'side/set'\n";

#[test]
fn the_day_shows_in_two_browsers_and_each_deletion_happens_once_and_can_be_undone() {
    let (mut house, port) = start_with("", DEVICES);
    let [ours, theirs] = [open(port, "say"), open(port, "say")];
    for text in [
        "add milk to the shopping list",
        "add eggs to the shopping list",
        "set a pasta timer for two hours",
        "every day at 7 am turn on the kitchen light",
        "every day at 11 pm turn off the kitchen light",
        "remind me to feed the hens in 1 second",
    ] {
        assert_eq!(house.say(text)["status"], "ok", "{text}");
    }
    // This test's own client has taken the notice, and the page shows it all the same.
    for browser in [&ours, &theirs] {
        browser.await_text("#notices", "feed the hens");
        browser.await_text("#running", "The pasta timer\n1:5");
        browser.await_text("#next", "turn off Kitchen Light");
    }
    assert_eq!(ours.run("return document.title"), "(1) piwit");
    ours.look("today");
    ours.click("#notices button");
    until("the notice to go", || (theirs.run("return document.title") == "piwit").then_some(()));

    let list = |house: &mut House| house.say("what is on the shopping list?")["speech"].to_string();
    let is_gone = || until("the tick", || (!ours.text("#lists").contains("milk")).then_some(()));
    ours.tap_twice("#lists .item", is_gone, "#lists .item");
    ours.await_text("#news", "Ticked off milk.");
    assert!(list(&mut house).contains("eggs") && !list(&mut house).contains("milk"));
    ours.click("#news .undo");
    theirs.write("#lists input", "oats\n");
    ours.await_text("#lists", "oats");
    has(&list(&mut house), "eggs, milk and oats");

    let schedules = |browser: &Browser| browser.text("#next").matches("Kitchen Light").count();
    let await_schedules =
        |browser, count| until("the schedules", || (schedules(browser) == count).then_some(()));
    ours.tap_twice("#next button", || await_schedules(&ours, 1), "#next button");
    ours.await_text("#news", "Cancelled the schedule to turn");
    await_schedules(&theirs, 1);
    ours.click("#news .undo");
    await_schedules(&theirs, 2);

    // With the box out of reach, nothing seems done, and what was typed stays.
    ours.set_offline(true);
    ours.write("#lists input", "rice\n");
    ours.await_text("#news .bad", "doesn't answer");
    assert_eq!(ours.value("#lists input"), "rice");
    ours.set_offline(false);
    house.say("turn on the kitchen light for two hours");
    ours.reload();
    ours.await_text("#running", "Kitchen Light");
    ours.click("#running [aria-label*=Kitchen]");
    ours.agree("nothing switches back: Kitchen Light");
    ours.await_text("#news", "Cancelled");

    let manifest = ours
        .run("return fetch(document.querySelector('[rel=manifest]').href).then((it) => it.json())");
    for icon in manifest["icons"].as_array().unwrap() {
        let script = format!(
            "const it = new Image(); it.src = {}; return it.decode().then(() => `${{it.width}}x${{it.height}}`)",
            icon["src"]
        );
        assert_eq!(ours.run(&script), icon["sizes"]);
    }
}

#[test]
fn a_card_tells_what_came_of_its_command_and_a_question_is_answered_only_on_purpose() {
    let (mut house, port) = start_with("", DEVICES);
    let browser = open(port, "say");
    browser.write("#words", "unlock the door\n");
    let is_asked = || browser.await_text("article", "Shall I unlock Porch Door?");
    browser.tap_twice("article .chips button", is_asked, "article .chips button");
    house.say_idly("what time is it");

    browser.reload();
    browser.click("article .chips button");
    assert_eq!(house.client.next("porch/set").payload, "UNLOCK");

    browser.write("#words", "turn on the kitchen light\n");
    browser.await_text("article .outcome", "Waiting for Kitchen Light");
    house.client.publish("kitchen", "ON");
    browser.await_text("article .outcome", "Kitchen Light is on.");
    browser.write("#words", "turn off the kitchen light\n");
    browser.await_text("article[data-status=error]", "Kitchen Light did not report a change.");
    browser.look("unchanged");

    // A minute passes at once.
    browser.run("const wait = setTimeout; window.setTimeout = (work, ms) => wait(work, ms > 55000 && ms <= 60000 ? 0 : ms)");
    browser.write("#words", "lock the door\n");
    browser.await_text("article", "Not answered in time");
    house.say("what time is it");
    house.actions();
    browser.write("#words", "the porch one\n");
    browser.await_text("article", "Why");
    house.say("what time is it");
    assert_eq!(house.sets(), json!({}));
}
