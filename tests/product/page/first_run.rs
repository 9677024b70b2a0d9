//! From an empty box to a switched light, with forms alone.

use super::{MARKUP, file, start_with};
use crate::support::zigbee::relay;
use crate::support::*;
use serde_json::json;
use std::fs;

const TAB: &str = "\u{e004}";

#[test]
fn a_device_a_routine_a_schedule_and_an_intent_are_added_tried_and_taught() {
    let ((mut house, port), browser) = (start_with("", "# Ours.\n"), Browser::start());
    browser.open(&format!("http://127.0.0.1:{port}/"));
    browser.await_text("#next-steps", "no devices yet");
    browser.look("first-run");

    // By keyboard alone: from the field that has the focus, past Say, to "Add a device".
    browser.press(&format!("{TAB}{TAB}\n"));
    browser.await_text("#sheet-title", "Add a device");
    browser.press(&format!("Reading Lamp{TAB}Den{TAB}{TAB}{TAB}den/#\n"));
    browser.await_text("#sheet-note", "not a plain MQTT topic");
    browser.replace("[name=topic]", "lamp");
    browser.click("#try-on");
    assert_eq!(house.client.next("cmnd/lamp/POWER1").payload, "ON");
    assert!(!file(&house, "devices.toml").contains("Reading"));
    browser.look("device-form");
    browser.double_tap("#actions [type=submit]");
    browser.await_closed_dialog();
    assert_eq!(file(&house, "devices.toml").matches("Reading Lamp").count(), 1);
    has(&file(&house, "devices.toml"), "# Ours.");
    house.client.await_health(|health| health["commands"]["devices"] == 1);
    browser.await_text("#examples", "turn on Reading Lamp");
    browser.click("#examples button");
    browser.press("\n");
    browser.await_text("article", "Turning on Reading Lamp.");
    house.client.next("cmnd/lamp/POWER1");

    // A lock asks first even while it is only tried.
    browser.click("a[href='#devices']");
    until("its state", || {
        house.client.publish("stat/lamp/RESULT", r#"{"POWER":"ON"}"#);
        browser.text("#rooms").contains("on · added here").then_some(())
    });
    for (name, kind, topic) in [(MARKUP, "lock", "side/set"), ("Desk Lamp", "light", "desk/set")] {
        browser.click("#add-device");
        browser.fill(&[("name", name), ("preset", ""), ("kind", kind), ("topic", topic)]);
        if kind == "lock" {
            browser.click("#try-off");
            browser.agree(&format!("Shall I unlock {MARKUP}?"));
            assert_eq!(house.client.next("side/set").payload, "UNLOCK");
        }
        browser.click("#actions [type=submit]");
        browser.await_closed_dialog();
        browser.await_text("#rooms", name);
    }
    browser.look("devices");
    house.client.await_health(|health| health["commands"]["devices"] == 3);

    browser.click("a[href='#say']");
    browser.write("#words", "turn off the lamp\n");
    browser.await_text("article .chips", "Desk Lamp");
    browser.click("article .chips button");
    assert_eq!(house.client.next("cmnd/lamp/POWER1").payload, "OFF");
    browser.write("#words", "fiat lux\n");
    browser.await_text("article .teach", "Teach");
    browser.click("a[href='#health']");
    browser.click("#misses button");
    browser.write("[name=meant]", "wibble\n");
    browser.await_text("#sheet-note", "has to be a plain command");
    browser.write("[name=choice]", "turn on Desk");
    browser.look("teach");
    browser.click("#actions [type=submit]");
    browser.await_text("#misses", "None.");
    browser.await_text("#verdict", "All is well.");
    house.actions();
    assert_eq!(house.sent_for("Fiat lux, please!"), ["desk/set ON"]);

    browser.click("a[href='#intents']");
    browser.click("#add-routine");
    browser.write("[name=name]", "Bedtime");
    browser.write("[name=steps]", "turn off the desk lamp\nturn off the barn lights");
    browser.click("#actions [type=submit]");
    browser.await_text("#sheet-note", "no room or device called barn");
    browser.replace("[name=steps]", "turn off the desk lamp");
    browser.click("#actions [type=submit]");
    browser.await_closed_dialog();
    browser.click("#add-intent");
    browser.click("#add-value");
    for (field, text) in [
        ("name", "Feed fish"),
        ("examples", "feed the fish [5](pinches) pinches"),
        ("slot0", "pinches"),
        ("max0", "9"),
        ("topic", "fish/set"),
    ] {
        browser.write(&format!("[name={field}]"), text);
    }
    browser.look("intent-form");
    browser.click("#actions [type=submit]");
    browser.await_closed_dialog();
    house.actions();
    browser.write("#trial", "feed the fish 3 pinches\n");
    browser.await_text("#trial-note", "That would feed fish with 3 pinches");
    browser.click("#add-schedule");
    browser.write("[name=command]", "bedtime");
    browser.click("[name=Friday]");
    browser.double_tap("#actions [type=submit]");
    browser.await_text("#timers", "Every Friday at 7:00 I will run the routine bedtime.");
    browser.look("routines");
    house.say_idly("what time is it");
    browser.click("#timers button");
    browser.await_text("#timers", "None.");
    browser.click("#taught button");
    browser.await_text("#taught", "Nothing yet.");
    assert_eq!(house.say_idly("fiat lux")["status"], "unknown");
    assert_eq!(
        browser.run("return [document.images.length, document.title.split(' ').pop()]"),
        json!([0, "piwit"])
    );
}

#[test]
fn bridges_are_set_up_on_the_page_and_no_secret_comes_back() {
    let ((mut house, port), browser) = (start_with("# Mine.", ""), Browser::start());
    let hub = Hub::start(json!({}));
    house.retain("zigbee2mqtt/bridge/devices", json!([relay(1, "Toaster")]));
    browser.open(&format!("http://127.0.0.1:{port}/#settings"));
    let save = |house: &mut House| {
        browser.click("#actions [type=submit]");
        house.client.await_status("offline");
        house.client.await_status("online");
        browser.await_text("#news", "Saved");
    };
    browser.click("#set-time");
    browser.fill(&[("zone", "Mars/Olympus")]);
    browser.await_refusal("zone", "is no time zone");
    browser.click("#actions .quiet");
    browser.await_text("#sheet-note", "By the box's clock it is now");
    browser.click("#sheet-close");
    browser.await_closed_dialog();

    browser.click("#set-zigbee2mqtt");
    save(&mut house);
    browser.click("a[href='#devices']");
    browser.await_text("#rooms", "from Zigbee2MQTT");
    browser.click("#rooms .edit");
    browser.write("[name=area]", "Pantry");
    browser.click("[name=confirm]");
    browser.click("#actions [type=submit]");
    browser.await_text("#rooms", "Pantry");
    browser.await_text("#rooms", "asks first");

    browser.click("a[href='#settings']");
    browser.click("#set-home_assistant");
    browser.write("[name=url]", &format!("127.0.0.1:{}", hub.port));
    for (token, verdict) in [("wrong", "refuses the token"), (Hub::TOKEN, "takes the log-in")] {
        browser.replace("[name=token]", token);
        browser.click("#actions .quiet");
        browser.await_text("#sheet-note", verdict);
    }
    browser.look("home-assistant");
    save(&mut house);
    browser.look("settings");
    let settings = fs::read_to_string(house.shelf.state().join("piwit.toml")).unwrap();
    assert!(settings.contains("# Mine.") && settings.contains(Hub::TOKEN), "{settings}");

    let ours = |request: &str| format!("{request} HTTP/1.1\r\nHost: localhost\r\nX-Piwit: 1");
    for path in ["settings", "health", "devices", "upkeep"] {
        let (status, answer) = http(port, &ours(&format!("GET /api/{path}")), "");
        assert!(status == 200 && !answer.contains(Hub::TOKEN), "{answer}");
    }
    for path in ["settings", "test-settings"] {
        let elsewhere = r#"{"home_assistant.url": "127.0.0.1:1"}"#;
        has(&http(port, &ours(&format!("POST /api/{path}")), elsewhere).1, "token again");
    }
    has(
        &http(port, &ours("POST /api/settings"), r#"{"web.password": null}"#).1,
        "can't be set on the page",
    );
}
