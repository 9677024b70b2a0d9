//! What every form does: it marks the field at fault, names what depends on a change, and keeps what was typed.

use super::{DEVICES, file, open, start};
use crate::support::*;
use serde_json::json;

#[test]
fn a_device_that_could_not_work_is_not_saved_and_a_removed_one_comes_back() {
    let (mut house, port) = start("");
    let [browser, other] = [open(port, "devices"), open(port, "devices")];
    browser.write("#device-filter", "side");
    browser.click("#add-device");
    for (fields, field, words) in [
        (&[("name", "!!")][..], "name", "needs a letter"),
        (
            &[("name", "kitchen light"), ("topic", "b")],
            "name",
            "“kitchen light” is taken, by Kitchen Light",
        ),
        (&[("name", "Spot"), ("aliases", "side door")], "aliases", "by Side Door"),
        (&[("aliases", ""), ("topic", "")], "topic", "Without its topic"),
        (&[("topic", "a/#")], "topic", "not a plain MQTT topic"),
        (&[("topic", "spot"), ("channel", "0")], "channel", "counts its outputs from 1"),
    ] {
        browser.fill(fields);
        browser.await_refusal(field, words);
    }
    browser.look("refusal");
    assert_eq!(file(&house, "devices.toml"), format!("version = 1\n{DEVICES}"));

    // Back, a reload and a lost connection lose nothing that was typed.
    browser.fill(&[("channel", "2"), ("area", "Den")]);
    browser.post("/back", json!({}));
    browser.await_closed_dialog();
    browser.reload();
    browser.click("#add-device");
    assert_eq!([browser.value("[name=name]"), browser.value("[name=channel]")], ["Spot", "2"]);
    browser.set_offline(true);
    browser.click("#actions [type=submit]");
    browser.await_text("#sheet-note", "doesn't answer");
    browser.set_offline(false);
    browser.save("Saved Spot.");
    assert_eq!(house.sent_for("turn on the spot"), ["cmnd/spot/POWER2 ON"]);

    // One name will do for two rooms, also while the list hides the first.
    browser.write("#device-filter", "side");
    browser.click("#add-device");
    assert_eq!(browser.value("[name=name]"), "");
    browser.fill(&[("name", "Spot"), ("area", "Loft"), ("topic", "loft")]);
    browser.save("Saved Spot.");
    has(&file(&house, "devices.toml"), "light.spot_2");

    house.say("every day at 7 am turn on the kitchen light");
    other.click("[aria-label='Edit Kitchen Light']");
    other.fill(&[("name", "Pendant")]);
    other.click("#actions [type=submit]");
    other.agree("The schedule to turn on Kitchen Light");
    other.await_text("#news", "Saved Pendant.");

    other.click("[aria-label='Edit Pendant']");
    other.fill(&[("area", "Hall")]);
    browser.replace("#device-filter", "pend");
    browser.click("[aria-label='Edit Pendant']");
    browser.click("#actions .remove");
    browser.await_text("#question[open]", "The schedule to turn on Pendant");
    browser.look("question");
    browser.agree("After this change");
    browser.await_text("#news", "Removed Pendant.");
    browser.click("a[href='#intents']");
    browser.await_text("#timers .bad", "needs Pendant");
    other.click("#actions [type=submit]");
    other.await_text("#sheet-note", "removed meanwhile");
    browser.click("#news .undo");
    browser.await_text("#news", "Undone");
    assert_eq!(house.sent_for("turn on the pendant"), ["kitchen/set ON"]);
}

#[test]
fn a_routine_or_an_intent_that_could_not_work_is_not_saved_and_a_number_has_its_limits() {
    let (mut house, port) = start("");
    let browser = open(port, "intents");
    browser.click("#add-routine");
    browser.fill(&[("name", "Bedtime"), ("steps", " ")]);
    browser.await_refusal("steps", "at least one command");
    browser.fill(&[("steps", "turn off the kitchen light"), ("phrases", "off to bed")]);
    browser.save("Saved Bedtime.");
    assert_eq!(house.sent_for("off to bed"), ["kitchen/set OFF"]);

    browser.click("#add-routine");
    browser.fill(&[("name", "Stop"), ("steps", "turn on the kitchen light")]);
    browser.await_refusal("name", "can't start a routine");
    browser.fill(&[("name", "Night"), ("phrases", "Off to bed!")]);
    browser.await_refusal("phrases", "starts the routine Bedtime already");
    browser.fill(&[("phrases", "lock the side door")]);
    browser.click("#actions [type=submit]");
    browser.await_text("#question[open]", "has a meaning already");
    browser.click("#question .quiet");
    browser.click("#sheet-close");
    browser.await_closed_dialog();

    browser.click("#add-intent");
    browser.fill(&[("name", "Feed fish")]);
    browser.await_refusal("examples", "Say what it does");
    browser.click("#add-value");
    let examples =
        "feed the fish [5](pinches) pinches\nfeed the fish\ngive the fish [2](pinches) pinches";
    browser.fill(&[
        ("examples", examples),
        ("topic", "fish/set"),
        ("max0", "9"),
        ("default0", "2"),
    ]);
    browser.click("#actions [type=submit]");
    assert_eq!(browser.run("return document.querySelector('#sheet :user-invalid')?.name"), "slot0");
    browser.reload();
    browser.click("#add-intent");
    browser.fill(&[("slot0", "pinches")]);
    browser.save("Saved Feed fish.");
    assert_eq!(house.sent_for("feed the fish"), [r#"fish/set {"pinches":2}"#]);
    house.actions();
    for amount in ["-3", "5000"] {
        assert_ne!(house.say_idly(format!("feed the fish {amount} pinches"))["status"], "ok");
    }

    let ours = "POST /api/taught HTTP/1.1\r\nHost: localhost\r\nX-Piwit: 1";
    for said in ["fiat lux", "lumos"] {
        http(
            port,
            ours,
            &json!({ "said": said, "meant": "turn on the kitchen light" }).to_string(),
        );
    }
    browser.await_text("#taught", "lumos");
    let is_gone =
        || until("the lesson to go", || (!browser.text("#taught").contains("fiat")).then_some(()));
    browser.tap_twice("#taught button", is_gone, "#taught button");
    browser.await_text("#news", "Forgot “fiat lux”.");
    browser.click("#news .undo");
    browser.await_text("#taught", "fiat lux");
    has(&browser.text("#taught"), "lumos");
}
