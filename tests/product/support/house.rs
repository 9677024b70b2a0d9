use super::documents::Shelf;
use super::{Broker, Client, Process, example, warm_up, write};
use rumqttc::PublishOptions;
use serde_json::{Value, json};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;

/// A daemon with files and a state folder of its own, and a client that hears everything.
pub struct House {
    pub broker: Broker,
    pub shelf: Shelf,
    pub client: Client,
    pub daemon: Option<Process>,
}

impl House {
    /// It has the examples' documents, and is not running yet.
    pub fn new(settings: &str, devices: &str, intents: &str) -> Self {
        let (broker, shelf) = (Broker::running(), Shelf::new());
        let files =
            "devices = 'devices.toml'\nintents = 'intents.toml'\nservice.health_interval = 1";
        // A busy test machine must not make a command expire.
        write(
            &shelf.state(),
            "piwit.toml",
            format!("{files}\nservice.command_ttl = 300\n{settings}"),
        );
        write(&shelf.state(), "devices.toml", format!("version = 1\n{devices}"));
        write(&shelf.state(), "intents.toml", format!("version = 1\n{intents}"));
        shelf.put("well-pump.md", std::fs::read(example("docs/well-pump.md")).unwrap());
        Self { client: Client::new(broker.port), broker, shelf, daemon: None }
    }

    /// Replaces a stretch of one of its files.
    pub fn edit(&self, name: &str, old: &str, new: &str) {
        let text = std::fs::read_to_string(self.shelf.state().join(name)).unwrap();
        assert!(text.contains(old), "{text}");
        write(&self.shelf.state(), name, text.replace(old, new));
    }

    /// Says something that must be asked about, with nothing sent.
    #[track_caller]
    pub fn say_guarded(&mut self, request: impl ToString) -> Value {
        let reply = self.say_idly(request.to_string());
        assert_eq!(reply["confirm"], true, "{}: {reply}", request.to_string());
        reply
    }

    #[track_caller]
    pub fn start(&mut self) {
        self.daemon = Some(Process::logged(&mut self.command("box", &self.shelf)));
        self.client.await_status("online");
    }

    #[track_caller]
    pub fn stop(&mut self) {
        self.daemon.take().unwrap().terminate();
        self.client.await_status("offline");
    }

    /// Changes the stored timers of the node `box`, while it is not running.
    pub fn edit_timers(&self, change: impl Fn(&mut Value)) {
        let journal = self.shelf.state().join("actions/box.json");
        let mut stored: Value = serde_json::from_slice(&std::fs::read(&journal).unwrap()).unwrap();
        stored["timers"].as_array_mut().unwrap().iter_mut().for_each(change);
        std::fs::write(&journal, stored.to_string()).unwrap();
    }

    /// Moves the stored timers closer, as if this many seconds had passed.
    pub fn pass_time(&self, seconds: f64) {
        self.edit_timers(|timer| {
            timer["due"]["since_boot"] =
                json!(timer["due"]["since_boot"].as_f64().unwrap() - seconds)
        });
    }

    /// What one of piwit's commands prints, given this house's configuration.
    #[track_caller]
    pub fn run(&self, args: &[&str]) -> String {
        let config = self.shelf.state().join("piwit.toml");
        let output = self.shelf.piwit(args).arg("--config").arg(config).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// What serves this house's files and a shelf's documents.
    pub fn command(&self, node: &str, shelf: &Shelf) -> Command {
        warm_up();
        let mut command = shelf.piwit(&["serve", "--node", node]);
        command.arg(format!("--broker=127.0.0.1:{}", self.broker.port));
        command.arg("--config").arg(self.shelf.state().join("piwit.toml"));
        command
    }

    /// A second box with the same documents, once each has heard of the other.
    pub fn start_twin(&mut self) -> (Process, Shelf) {
        let shelf = Shelf::new();
        shelf.put("well-pump.md", std::fs::read(example("docs/well-pump.md")).unwrap());
        let daemon = Process::logged(&mut self.command("twin", &shelf));
        for (node, other) in [("box", "twin"), ("twin", "box")] {
            self.client.await_health_of(node, |health| {
                let has_heard =
                    health["peers"][other].is_object() || health["problems"]["boxes"].is_string();
                health["status"] == "online" && has_heard
            });
        }
        (daemon, shelf)
    }

    pub fn retain(&self, topic: &str, payload: impl ToString) {
        self.client.publish_with(
            topic,
            payload.to_string(),
            PublishOptions::at_least_once().retained(),
        );
    }

    pub fn say(&mut self, request: impl ToString) -> Value {
        self.client.request("say", request.to_string())
    }

    /// Answers the question in a reply.
    pub fn answer(&mut self, asked: &Value, text: &str) -> Value {
        assert_eq!(asked["status"], "clarify", "{asked}");
        self.say(json!({ "text": text, "session": asked["session"] }))
    }

    /// What has gone to devices and as events since the last call, by topic. An action is sent
    /// before its reply, so none is still on its way.
    pub fn actions(&mut self) -> Vec<(String, Value)> {
        let is_action = |topic: &str| topic.contains("/set") || topic.starts_with("piwit/event/");
        let read = |message: rumqttc::Publish| {
            let [topic, text] = [&message.topic, &message.payload]
                .map(|bytes| String::from_utf8(bytes.to_vec()).unwrap());
            assert!(
                !message.retain && message.properties.unwrap().message_expiry_interval.is_some(),
                "{topic}"
            );
            (topic, serde_json::from_str(&text).unwrap_or(text.into()))
        };
        self.client
            .unread
            .extract_if(.., |message| is_action(str::from_utf8(&message.topic).unwrap()))
            .map(read)
            .collect()
    }

    /// Says something, and gives what it has sent to devices, each as `topic payload`.
    #[track_caller]
    pub fn sent_for(&mut self, text: &str) -> Vec<String> {
        self.sent();
        let reply = self.say(text);
        assert_eq!(reply["status"], "ok", "{text}: {reply}");
        self.sent()
    }

    /// What has gone to devices since the last call, in order, each as `topic payload`.
    pub fn sent(&mut self) -> Vec<String> {
        let is_command = |it: &rumqttc::Publish| {
            it.properties.as_ref().is_some_and(|it| it.message_expiry_interval.is_some())
        };
        let sent = self
            .client
            .unread
            .extract_if(.., |it| is_command(it))
            .filter(|it| !it.topic.starts_with(b"piwit/"));
        sent.map(|it| {
            [it.topic, it.payload].map(|it| String::from_utf8_lossy(&it).into_owned()).join(" ")
        })
        .collect()
    }

    /// Has a device report until a question gets this answer.
    pub fn report(&mut self, topic: &str, payload: impl ToString, question: &str, answer: &str) {
        super::until(answer, || {
            self.client.publish(topic, payload.to_string());
            (self.say(question)["speech"] == answer).then_some(())
        });
    }

    /// The same without the events.
    pub fn sets(&mut self) -> Value {
        self.actions().into_iter().filter(|(topic, _)| topic.contains("/set")).collect()
    }

    /// Says something that must set nothing off.
    pub fn say_idly(&mut self, request: impl ToString) -> Value {
        let reply = self.say(request);
        assert_eq!(self.actions(), [], "{reply}");
        assert!(reply["speech"].is_string(), "{reply}");
        reply
    }
}

/// The status and the rest of the answer to a request as it is written.
pub fn http(port: u16, head: &str, body: &str) -> (u16, String) {
    let (mut stream, mut answer) =
        (TcpStream::connect(("127.0.0.1", port)).unwrap(), String::new());
    let length = if head.contains("Content-Length") {
        String::new()
    } else {
        format!("Content-Length: {}\r\n", body.len())
    };
    stream
        .write_all(format!("{head}\r\n{length}Connection: close\r\n\r\n{body}").as_bytes())
        .unwrap();
    stream.read_to_string(&mut answer).unwrap();
    (answer[9..12].parse().unwrap(), answer)
}
