//! What is set for later is kept to, and what an owner stores is not lost.

mod backups;
mod identity;
mod periods;
mod stores;

use crate::support::*;
use serde_json::{Value, json};
use std::ops::{Deref, DerefMut};

const HEATER: &str = "[[devices]]\nid = 'switch.heater'\nname = 'Heater'\ntopic = 'heater/set'\n";
const DOOR: &str = "[[devices]]\nid = 'lock.side'\nname = 'Side Door'\ntopic = 'side/set'\n";
const LAMP: &str = "[[devices]]\nid = 'light.a'\nname = 'Lantern'\ntopic = 'lantern/set'\n";
const HOUR: f64 = 3600.0;
/// Nothing was sent.
const NOTHING: [&str; 0] = [];

/// A house with the page. Its timers run for hours, and time passes only when a test says so, so
/// that no test depends on how fast the machine is.
struct Home {
    house: House,
    port: u16,
}

impl Deref for Home {
    type Target = House;

    fn deref(&self) -> &House {
        &self.house
    }
}

impl DerefMut for Home {
    fn deref_mut(&mut self) -> &mut House {
        &mut self.house
    }
}

impl Home {
    fn new(settings: &str, devices: &str, intents: &str) -> Self {
        let port = free_port();
        Self {
            house: House::new(
                &format!("web.listen = '127.0.0.1:{port}'\n{settings}"),
                devices,
                intents,
            ),
            port,
        }
    }

    fn running(settings: &str, devices: &str, intents: &str) -> Self {
        let mut home = Self::new(settings, devices, intents);
        home.start();
        home
    }

    /// Says something in a session, and yes to any question. Returns the speech.
    fn tell_as(&mut self, session: &str, text: &str) -> String {
        let mut reply = self.say(json!({ "text": text, "session": session }));
        if reply["confirmation"].is_string() {
            reply = self.say(
                json!({ "text": "yes", "session": session, "confirmation": reply["confirmation"] }),
            );
        }
        reply["speech"].as_str().unwrap().into()
    }

    fn tell(&mut self, text: &str) -> String {
        self.tell_as("one", text)
    }

    /// Lets time pass with piwit stopped, and then has it deal with all that is due. Returns what it sends.
    #[track_caller]
    fn after(&mut self, seconds: f64) -> Vec<String> {
        self.stop();
        self.sent();
        self.pass_time(seconds);
        self.start();
        self.await_due();
        self.sent()
    }

    #[track_caller]
    fn await_due(&mut self) {
        let is_due = |timer: &Value| {
            ["has 1 second left", "keep trying"]
                .iter()
                .any(|it| timer["text"].to_string().contains(it))
        };
        until("what is due", || {
            (!self.page("GET", "intents", "")["timers"].as_array()?.iter().any(is_due))
                .then_some(())
        });
        // All that was sent before this reply has then arrived.
        self.say("what is the time");
    }

    fn page(&self, method: &str, path: &str, body: &str) -> Value {
        let head = format!("{method} /api/{path} HTTP/1.1\r\nHost: localhost\r\nX-Piwit: 1");
        serde_json::from_str(http(self.port, &head, body).1.split_once("\r\n\r\n").unwrap().1)
            .unwrap()
    }

    fn teach(&self, said: &str, meant: &str) {
        let reply =
            self.page("POST", "taught", &json!({ "said": said, "meant": meant }).to_string());
        assert_eq!(reply["status"], "ok", "{reply}");
    }

    /// Waits until health has a problem with these words in it.
    #[track_caller]
    fn await_problem(&self, part: &str, words: &str) {
        let problem = || self.page("GET", "health", "")["health"]["problems"][part].to_string();
        until(words, || problem().contains(words).then_some(()));
    }

    #[track_caller]
    fn await_no_problem(&self) {
        until("no problem", || {
            (self.page("GET", "health", "")["health"]["problems"] == json!({})).then_some(())
        });
    }

    /// Waits until a store has some text.
    #[track_caller]
    fn await_stored(&self, file: &str, text: &str) {
        let stored = || std::fs::read_to_string(self.shelf.state().join(file)).ok();
        until(text, || stored().filter(|stored| stored.contains(text)));
    }

    fn announce(&mut self, config: Value) {
        let name = config["name"].clone();
        self.retain(
            "homeassistant/switch/plug/config",
            if config.is_null() { String::new() } else { config.to_string() },
        );
        until("the announcement", || {
            let devices = self.page("GET", "devices", "")["devices"].take();
            let found = devices
                .as_array()?
                .iter()
                .find(|it| it["id"] == "switch.plug")
                .map(|it| it["name"].clone());
            (found.unwrap_or_default() == name).then_some(())
        });
    }
}
