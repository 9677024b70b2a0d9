//! Settings, backups and models off the SD image; its accounts and problems; and logging out.

use super::{DEVICES, file, open, start};
use crate::support::*;
use piwit_base::{accounts::Accounts, versioned::Versioned};
use serde_json::json;
use std::fs;
use std::process::Command;

#[test]
fn everything_is_changed_and_restored_and_the_model_is_changed_and_back() {
    let port = free_port();
    let mut house = House::new("", DEVICES, "");
    // With no flag for what the page is to change, and with models of its own.
    let (state, broker) = (house.shelf.state(), house.broker.port);
    let settings = format!(
        "model = '{MODEL}'\nthreads = 1\nnode = 'box'\ndocs = '../docs'\nstate_dir = '.'\n{}\
        [mqtt]\nbroker = '127.0.0.1:{broker}'\n[web]\nlisten = '127.0.0.1:{port}'\npassword = 'tulip'",
        file(&house, "piwit.toml")
    );
    write(&state, "piwit.toml", settings);
    let models = state.join("models");
    fs::remove_file(&models).and_then(|()| fs::create_dir(&models)).unwrap();
    let shared = state_dir().join("models").read_dir().unwrap().map(|it| it.unwrap().path());
    let shared = shared.map(|it| (it.file_name().unwrap().to_owned(), it));
    for (name, path) in
        shared.chain([("other.gguf".into(), state_dir().join(format!("models/{MODEL}.gguf")))])
    {
        std::os::unix::fs::symlink(path, models.join(name)).unwrap();
    }
    warm_up();
    let mut serve = Command::new(env!("CARGO_BIN_EXE_piwit"));
    serve.arg("serve").arg("--config").arg(state.join("piwit.toml")).env_remove("PIWIT_STATE_DIR");
    house.daemon = Some(Process::logged(&mut serve));
    house.client.await_status("online");
    house.say("add milk to the shopping list");
    house.say("every day at 7 am turn on the kitchen light");

    let browser = open(port, "upkeep");
    browser.write("#password", "tulip\n");
    let downloads = state.join("downloads");
    browser.download_into(&downloads);
    browser.click("#back-up");
    let backup = until("the backup", || {
        let mut all = downloads.read_dir().ok()?.map(|it| it.unwrap().path());
        all.find(|it| it.extension().is_some_and(|ending| ending == "zip"))
    });
    browser.look("upkeep");

    house.say("tick off milk");
    house.say("cancel the schedule for the kitchen light");
    house.client.request("docs/remove", r#"{"name":"well-pump.md"}"#);
    write(&state, "devices.toml", "version = 1");
    browser.click("a[href='#settings']");
    browser.click("#set-broker");
    browser.fill(&[("broker", &format!("127.0.0.1:{}", free_port()))]);
    browser.click("#actions .quiet");
    browser.await_text("#sheet-note", "That doesn't work: Connection refused.");
    browser.click("#actions [type=submit]");
    browser.await_text("#question[open]", "Save it anyway?");
    browser.click("#question .quiet");
    browser.fill(&[("password", "secret")]);
    browser.click("#actions [type=submit]");
    assert_eq!(browser.run("return document.querySelector('#sheet :user-invalid')?.name"), "user");
    browser.click("#sheet-close");
    browser.await_closed_dialog();
    browser.click("#set-discovery");
    browser.save("Saved: Devices that announce themselves.");

    browser.click("a[href='#upkeep']");
    browser.write("#restore", backup.to_str().unwrap());
    browser.agree("`mqtt_discovery` changes back");
    browser.await_text("#news", "The backup is restored.");
    assert!(!file(&house, "piwit.toml").contains("mqtt_discovery"));
    house.client.unread.clear();
    has(&house.say("what is on the shopping list?")["speech"].to_string(), "milk");
    has(&house.say("what is scheduled?")["speech"].to_string(), "Kitchen Light");
    has(&house.say("How often is the intake filter replaced?")["speech"].to_string(), "six months");

    for name in ["other", MODEL] {
        browser.click(&format!("[aria-label='Use {name}']"));
        browser.agree("answers nothing while it tests");
        browser.await_text("#news", &format!("{name} is in use."));
        house.client.await_health(|health| health["model"] == name);
    }
    browser.click("[aria-label='Remove other']");
    browser.await_text("#news", "Removed other.");
    browser.click("#news .undo");
    browser.await_text("#news", "Undone");
    assert!(models.join("other.gguf").exists());
}

#[test]
fn a_log_out_holds_without_the_box_and_the_clock_brings_its_zone() {
    let (mut house, port) = start("password = 'tulip'");
    let browser = Browser::start();
    browser.set_zone("America/Chicago");
    browser.open(&format!("http://127.0.0.1:{port}/#settings"));
    browser.write("#password", "tulip\n");
    browser.click("#set-time");
    browser.click("#actions .quiet");
    browser.await_text("#sheet-note", "By the box's clock");
    has(&file(&house, "clock.json"), "America/Chicago");
    browser.click("#sheet-close");

    house.stop();
    house.start();
    browser.reload();
    browser.await_text("#settings", "Zigbee2MQTT");
    browser.set_offline(true);
    browser.click("#logout");
    browser.value("#password");
    browser.set_offline(false);
    until("the log-out", || {
        (browser.run("return fetch('api/health').then((it) => it.status)") == 401).then_some(())
    });
    browser.reload();
    browser.value("#password");
    browser.look("log-in");
}

#[test]
fn on_the_image_accounts_are_made_and_revoked_and_the_cards_problems_show() {
    let port = free_port();
    let mut house =
        House::new(&format!("on_box = true\n[web]\nlisten = '127.0.0.1:{port}'"), DEVICES, "");
    let state = house.shelf.state();
    write(&state, "settings.toml", "version = 1");
    write(
        &state,
        "status.txt",
        "State: online\nPROBLEM: the data partition is full (os error 28).\n",
    );
    // Stands in for `piwit-box keep`, whose own tests have a real Mosquitto.
    let stored = state.join("accounts.json");
    std::thread::spawn(move || {
        while state.exists() {
            let all = Accounts::from_json(
                &fs::read_to_string(state.join("accounts.json")).unwrap_or_default(),
            )
            .unwrap_or_default();
            let clients = (!all.owner_needs_tls).then_some(["192.0.2.7"]);
            let status = json!({ "revision": all.revision(), "plain_owner_clients": clients });
            let _ = piwit_base::files::update(&state.join("broker.json"), &status.to_string());
            std::thread::sleep(std::time::Duration::from_millis(100));
        }
    });
    house.start();
    let browser = open(port, "health");
    browser.await_text("#problems", "The data partition is full.");
    browser.await_text("#problems", "accounts of their own: 192.0.2.7");
    browser.await_text("#figures", ", from ");
    browser.await_text("#exam", "sits it when the box is idle");
    browser.look("box-health");

    browser.click("a[href='#settings']");
    browser.click("#add-account");
    browser.fill(&[("name", "hall plug")]);
    browser.await_refusal("name", "no spaces");
    browser.fill(&[("name", "plug"), ("topic", "piwit/say")]);
    browser.await_refusal("topic", "piwit's own topics");
    browser.fill(&[("topic", "")]);
    browser.double_tap("#actions [type=submit]");
    browser.await_text("#log-in", "1883");
    browser.look("account");
    let password = browser.text("#log-in dd:nth-of-type(4)");
    let accounts = || Accounts::from_json(&fs::read_to_string(&stored).unwrap()).unwrap().accounts;
    assert!(matches!(&accounts()[..], [only] if only.hash.fits(password.as_bytes())));
    browser.click("#actions [type=submit]");
    browser.await_closed_dialog();
    browser.click("#accounts button");
    browser.await_text("#news", "Revoked plug.");
    assert!(accounts().is_empty());
    browser.click("#news .undo");
    browser.await_text("#accounts", "A device, under plug");
    browser.look("accounts");
    browser.click("#require-tls");
    browser.agree("It cuts off: 192.0.2.7.");
    house.client.await_health(|health| health["problems"] == json!({}));
}
