//! What is sent, and what is told, when the broker or piwit is away for a while.

use crate::support::*;
use serde_json::{Value, json};
use std::thread::sleep;
use std::time::Duration;

const HEATER: &str = "[[devices]]\nid = 'switch.a'\nname = 'Heater'\ntopic = 'heater/set'";
const SOON: &str = "turn off the heater in 3 seconds";
/// By when the timer of `SOON` is due.
const DUE: Duration = Duration::from_secs(4);

/// With the page, by which health is read while the broker is away.
fn house() -> (House, u16) {
    let port = free_port();
    let mut house = House::new(&format!("[web]\nlisten = '127.0.0.1:{port}'"), HEATER, "");
    house.start();
    (house, port)
}

fn await_page(port: u16, wanted: impl Fn(&Value) -> bool) -> Value {
    until("the page's health", || {
        let (_, answer) = http(port, "GET /api/health HTTP/1.1\r\nHost: localhost", "");
        let all: Value = serde_json::from_str(answer.split_once("\r\n\r\n")?.1).ok()?;
        Some(all["health"].clone()).filter(&wanted)
    })
}

fn restart_broker(house: &mut House) {
    house.broker.start("");
    house.client = Client::new(house.broker.port);
}

#[test]
fn a_delayed_command_waits_for_the_broker_within_its_grace() {
    let (mut house, _) = house();
    house.say(SOON);
    house.broker.stop();
    sleep(DUE);
    restart_broker(&mut house);
    assert_eq!(house.client.json("piwit/timer/finished")["speech"], "Turning off Heater.");
    assert_eq!(house.sets(), json!({"heater/set": "OFF"}));
}

#[test]
fn a_delayed_command_is_sent_after_a_short_restart_and_a_miss_is_told_later() {
    let (mut house, port) = house();
    house.say("turn off the heater in 1 hour");
    house.say("turn on the heater in 2 hours");
    house.daemon = None;
    house.pass_time(3602.0);
    house.start();
    assert_eq!(house.client.next("heater/set").payload, "OFF");
    house.client.next("piwit/timer/finished");

    // The other is missed while the broker is away, and piwit restarts before that is back.
    house.daemon = None;
    house.broker.stop();
    house.pass_time(7200.0);
    house.daemon = Some(Process::logged(&mut house.command("box", &house.shelf)));
    until("the page", || std::net::TcpStream::connect(("127.0.0.1", port)).ok());
    await_page(port, |health| health["timers"]["missed"] == 1);
    house.daemon = None;
    restart_broker(&mut house);
    house.start();
    let missed = house.client.json("piwit/timer/missed");
    assert_eq!(missed["speech"], "I did not turn on Heater: it fell due while piwit was off.");
    assert_eq!(house.sets(), json!({}));
}

#[test]
fn a_command_that_waited_through_a_stall_has_expired() {
    let (mut house, _) = house();
    house.daemon.as_ref().unwrap().signal(Signal::SIGSTOP);
    house.client.publish("piwit/say", json!({"text": "turn on the heater", "ttl": 2}).to_string());
    sleep(DUE);
    house.daemon.as_ref().unwrap().signal(Signal::SIGCONT);
    assert_eq!(house.client.json("piwit/say/reply")["error"]["code"], "expired");
    assert_eq!(house.actions(), []);
    assert_eq!(house.say("turn on the heater")["status"], "ok");
}

#[test]
fn a_connection_ends_when_its_action_expires_unacknowledged() {
    let (mut house, port) = house();
    house.daemon = None;
    house.edit("piwit.toml", "command_ttl = 300", "command_ttl = 3");
    house.start();
    until("a reply in time", || (house.say(SOON)["status"] == "ok").then_some(()));
    let broker = house.broker.process.as_ref().unwrap();
    broker.signal(Signal::SIGSTOP);
    let health = await_page(port, |health| health["problems"]["broker"].is_string());
    has(health["problems"]["broker"].as_str().unwrap(), "did not acknowledge an action");
    broker.signal(Signal::SIGCONT);
    has(house.client.json("piwit/timer/missed")["speech"].as_str().unwrap(), "may or may not");
}

#[test]
fn a_broker_that_is_away_or_refuses_the_log_in_is_a_problem() {
    let (mut house, port) = house();
    let address = format!("127.0.0.1:{}", house.broker.port);
    let await_problem = |cause: &str| {
        await_page(port, |health| {
            health["problems"]["broker"]
                .as_str()
                .is_some_and(|it| it.contains(&address) && it.contains(cause))
        })
    };
    house.broker.stop();
    await_problem("refused");
    house.broker.start("allow_anonymous false");
    await_problem("NotAuthorized");
    house.broker.stop();
    house.broker.start("");
    await_page(port, |health| health["problems"] == json!({}));
}

#[test]
fn a_broker_that_has_frozen_is_a_problem() {
    let (house, port) = house();
    house.broker.process.as_ref().unwrap().signal(Signal::SIGSTOP);
    // Any other cause would be the kernel's, which takes minutes.
    await_page(port, |health| {
        health["problems"]["broker"].to_string().contains("stopped answering")
    });
    house.broker.process.as_ref().unwrap().signal(Signal::SIGCONT);
    await_page(port, |health| health["problems"] == json!({}));
}

#[test]
fn a_broker_without_mqtt_5_is_named_as_such() {
    let port = free_port();
    let mut house = House::new(&format!("[web]\nlisten = '127.0.0.1:{port}'"), HEATER, "");
    house.broker.stop();
    // Aedes is the broker that Node-RED's users have.
    let script = format!(
        "require('net').createServer(require('aedes')().handle).listen({}, '127.0.0.1')",
        house.broker.port
    );
    let node = std::env::var("PIWIT_TEST_NODE").expect("run scripts/test");
    let _aedes = Process::start(std::process::Command::new(node).args(["-e", &script]));
    house.daemon = Some(Process::logged(&mut house.command("box", &house.shelf)));
    until("the page", || std::net::TcpStream::connect(("127.0.0.1", port)).ok());
    await_page(port, |health| health["problems"]["broker"].to_string().contains("MQTT 5"));
}
