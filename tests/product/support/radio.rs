//! The real Zigbee2MQTT with a mocked radio, and the frames that it sends.

use super::{Client, House, Process, until};
use serde_json::{Value, json};
use std::process::{Command, Stdio};

pub struct Radio {
    pub zigbee2mqtt: Process,
    _folder: tempfile::TempDir,
    client: Client,
}

impl Radio {
    /// Starts it on the house's broker, with the home of `tests/peers/zigbee2mqtt/home.js`.
    pub fn start(house: &House) -> Self {
        let (folder, port) = (tempfile::tempdir().unwrap(), house.broker.port);
        let mut client = Client::hearing(port, "radio/#");
        let mut node = Command::new(
            std::env::var("PIWIT_TEST_NODE").expect("run the tests with scripts/test"),
        );
        node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/peers/zigbee2mqtt/run.js"));
        let zigbee2mqtt =
            Process::start(node.arg(port.to_string()).arg(folder.path()).stdout(Stdio::null()));
        client.next("radio/started");
        Self { zigbee2mqtt, _folder: folder, client }
    }

    /// Says something, with a yes if that is asked for. Gives whether it was, and `count` frames as
    /// `receiver command payload`.
    #[track_caller]
    pub fn command(&mut self, house: &mut House, text: &str, count: usize) -> (bool, Vec<String>) {
        let mut reply = house.say(text);
        let asks = reply["confirm"] == true;
        if asks {
            reply = house.answer(&reply, "yes");
        }
        assert_eq!(reply["status"], "ok", "{text}: {reply}");
        (asks, self.frames(count))
    }

    pub fn frames(&mut self, count: usize) -> Vec<String> {
        let commands = std::iter::repeat_with(|| self.client.json("radio/sent"))
            .filter(|it| it["command"] != "read");
        let shown = |mut frame: Value| {
            // Tuya's frames are numbered.
            frame["payload"].as_object_mut().map(|payload| payload.shift_remove("seq"));
            format!(
                "{} {} {}",
                frame["to"].as_str().unwrap(),
                frame["command"].as_str().unwrap(),
                frame["payload"]
            )
        };
        commands.take(count).map(shown).collect()
    }

    /// Has a device send something until piwit gives this answer to a question.
    pub fn report(&self, house: &mut House, frame: Value, question: &str, answer: &str) {
        until(answer, || {
            self.client.publish("radio/receive", frame.to_string());
            (house.say(question)["speech"] == json!(answer)).then_some(())
        });
    }
}
