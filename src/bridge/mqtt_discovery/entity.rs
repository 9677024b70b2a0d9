//! Drives an announced component, as Home Assistant would.

use super::config::{Config, STATE_TEMPLATES};
use super::{climate, light};
use crate::base::json::whole_if_it_is;
use crate::home::{
    Action, Driver, Failure, Intent, Outgoing, Plan, Publication, State, StateCache, Switching,
    settings,
};
use serde_json::{Map, Value, json};

pub type Messages = Result<Vec<Publication>, Failure>;

pub struct Entity {
    pub id: String,
    /// As it was announced.
    pub platform: String,
    /// As piwit offers it. A switch may be a valve, a siren or a door's opener.
    pub domain: String,
    pub config: Config,
    /// The sensor that tells whether an opener's door is open.
    pub contact: Option<Box<Entity>>,
    /// Zigbee2MQTT takes a toggle, though it does not announce one.
    pub takes_toggle: bool,
}

impl Driver for Entity {
    fn plan(&self, intent: &Intent, states: &StateCache) -> Result<Plan, Failure> {
        if self.is_offline(states) {
            return Err(Failure::DeviceOffline);
        }
        let mut slots = intent.slots.clone();
        Ok(Plan { outgoing: Outgoing::Publish(self.messages(intent, states, &mut slots)?), slots })
    }

    fn hear(&self, topic: &str, message: &str, states: &mut StateCache) {
        self.config.keep_readings(topic, message, states);
    }

    fn state(&self, states: &StateCache) -> Option<State> {
        if self.is_offline(states) || self.is_older_than("expire_after", states) {
            return Some(State::of("unavailable"));
        }
        let (config, [on, off]) = (&self.config, Switching::of(&self.domain).states());
        if let Some(contact) = &self.contact {
            return Some(State::of(if contact.state(states)?.is("on") { on } else { off }));
        }
        match &*self.platform {
            "light" => light::state(config, states),
            "climate" => climate::state(config, states),
            "sensor" => {
                let unit = config.text("unit_of_measurement").map(Into::into);
                Some(State { unit, ..State::of(self.reported(states)?) })
            }
            "cover" | "valve" => self.opening(states),
            "lock" => {
                self.named_state(&["locked", "unlocked", "locking", "unlocking", "jammed"], states)
            }
            _ => {
                let reported = self.reported(states)?;
                let means = |way: &str| {
                    let payload = config.word(&format!("payload_{way}"), way);
                    config.word(&format!("state_{way}"), &payload).eq_ignore_ascii_case(&reported)
                };
                let speed =
                    config.read("percentage_state_topic", &["percentage_value_template"], states);
                let percent = speed
                    .and_then(|it| it.parse().ok())
                    .map(|it| settings::percent(it, self.speed_range()));
                // A motion sensor may report only that it has seen something.
                let on = if self.is_older_than("off_delay", states) { off } else { on };
                Some(State {
                    percent,
                    ..State::of(means("on").then_some(on).or(means("off").then_some(off))?)
                })
            }
        }
    }
}

impl Entity {
    fn is_offline(&self, states: &StateCache) -> bool {
        let says_offline = |source: &Config| {
            let word = source.read("topic", &["value_template"], states)?;
            Some((
                states.arrival(source.text("topic")?),
                word.eq_ignore_ascii_case(&source.word("payload_not_available", "offline")),
            ))
        };
        let mut heard: Vec<_> =
            self.config.availability().iter().filter_map(says_offline).collect();
        heard.sort_unstable();
        match self.config.text("availability_mode") {
            Some("all") => heard.iter().any(|it| it.1),
            Some("any") => !heard.is_empty() && heard.iter().all(|it| it.1),
            _ => heard.last().is_some_and(|it| it.1),
        }
    }

    fn reported(&self, states: &StateCache) -> Option<String> {
        self.config.read("state_topic", &STATE_TEMPLATES, states)
    }

    /// Whether its state is older than the seconds that it has announced under this key.
    fn is_older_than(&self, key: &str, states: &StateCache) -> bool {
        self.config.number(key).filter(|seconds| *seconds > 0.0).is_some_and(|seconds| {
            let reading = self.config.read_with_age("state_topic", &STATE_TEMPLATES, states);
            reading.is_some_and(|(_, age)| age.as_secs_f64() > seconds)
        })
    }

    /// The one of these states whose announced payload was reported.
    fn named_state(&self, names: &[&str], states: &StateCache) -> Option<State> {
        let reported = self.reported(states)?;
        let is_meant = |name: &&&str| {
            self.config.word(&format!("state_{name}"), name).eq_ignore_ascii_case(&reported)
        };
        names.iter().find(is_meant).map(|name| State::of(*name))
    }

    fn opening(&self, states: &StateCache) -> Option<State> {
        let own = self.config.read("position_topic", &["position_template"], states);
        let position =
            own.or_else(|| self.reported(states).filter(|_| self.takes_position_as_command()));
        let position = position.and_then(|it| serde_json::from_str::<Value>(&it).ok());
        let position = position.and_then(|it| it.as_f64().or(it["position"].as_f64()));
        let named = self.named_state(&["open", "closed", "opening", "closing"], states);
        match position.map(|it| settings::percent(it, self.position_range())) {
            // Z-Wave has codes above its highest position, such as 252 for closing.
            Some(percent) if percent > 100.0 && named.is_some() => named,
            Some(percent) => Some(State {
                percent: Some(percent),
                ..State::of(if percent > 0.0 { "open" } else { "closed" })
            }),
            None => named,
        }
    }

    fn takes_position_as_command(&self) -> bool {
        self.config.get("reports_position") == true
    }

    fn position_range(&self) -> [f64; 2] {
        [
            self.config.number("position_closed").unwrap_or(0.0),
            self.config.number("position_open").unwrap_or(100.0),
        ]
    }

    /// A fan's values for off and for its top speed.
    fn speed_range(&self) -> [f64; 2] {
        [
            self.config.number("speed_range_min").unwrap_or(1.0) - 1.0,
            self.config.number("speed_range_max").unwrap_or(100.0),
        ]
    }

    /// `slots` become what the device will really be set to.
    pub fn messages(
        &self,
        intent: &Intent,
        states: &StateCache,
        slots: &mut Map<String, Value>,
    ) -> Messages {
        let config = &self.config;
        let one = match (&*self.platform, &intent.action) {
            ("light" | "switch", Action::Toggle) if self.takes_toggle => {
                let mut message = self
                    .messages(&Intent::new(Action::TurnOff, Vec::new(), Map::new()), states, slots)?
                    .remove(0);
                message.payload = message.payload.replace("OFF", "TOGGLE");
                message
            }
            ("light", _) => return light::messages(config, intent, states, slots),
            ("climate", _) => {
                return climate::messages(
                    config,
                    intent,
                    states.last_modes.get(&self.id),
                    states,
                    slots,
                );
            }
            (_, Action::TurnOn | Action::TurnOff) => {
                self.switch(intent.action == Action::TurnOn, states)?
            }
            // A cover that can't stop says so with null.
            ("cover", Action::StopMoving) if !config.has("payload_stop") => {
                self.plain("payload_stop", "STOP")?
            }
            ("cover" | "valve", Action::StopMoving) if config.text("payload_stop").is_some() => {
                self.plain("payload_stop", "")?
            }
            ("cover" | "valve", Action::SetPosition) => {
                self.position(intent.number("position")?)?
            }
            ("cover", Action::SetTilt) => {
                let [min, max] = [("tilt_min", 0.0), ("tilt_max", 100.0)]
                    .map(|(key, usual)| config.number(key).unwrap_or(usual));
                let percent = intent.number("tilt")?;
                let (value, tilt) =
                    (settings::scaled(percent, [min, max]), whole_if_it_is(percent));
                config.command("tilt_command", json!({ "value": value, "tilt_position": tilt, "tilt_min": min, "tilt_max": max }))?
            }
            ("fan", Action::FanOscillate) => {
                let way = if slots.get("oscillating") == Some(&true.into()) { "on" } else { "off" };
                let payload =
                    config.word(&format!("payload_oscillation_{way}"), &format!("oscillate_{way}"));
                config.command("oscillation_command", json!({ "value": payload }))?
            }
            ("fan", Action::FanSetSpeed | Action::SetFanSpeedRelative) => {
                let [off, top] = self.speed_range();
                let state = self.state(states);
                // A speed alone starts a Zigbee fan, but not ESPHome's.
                let needs_start = !state.as_ref().is_some_and(|it| it.is("on"))
                    && config.get("origin")["name"] != "Zigbee2MQTT";
                match settings::speed(intent, top - off, state)? {
                    rank if rank < 1.0 => self.switch(false, states)?,
                    rank => {
                        slots.entry("percentage").and_modify(|slot| {
                            *slot = whole_if_it_is((100.0 * rank / (top - off)).round())
                        });
                        let start = needs_start.then(|| self.switch(true, states));
                        let level = json!({ "value": whole_if_it_is(off + rank) });
                        let speed = config.command("percentage_command", level);
                        return start.into_iter().chain([speed]).collect();
                    }
                }
            }
            ("humidifier", Action::HumidifierSetpoint) => {
                config.command("hum_command", json!({ "value": slots.get("humidity") }))?
            }
            ("humidifier", Action::HumidifierMode) => config.command(
                "mode_command",
                json!({ "value": settings::named_mode(&config.words("modes"), intent)? }),
            )?,
            _ => return Err(Failure::Unsupported),
        };
        Ok(vec![one])
    }

    fn plain(&self, payload: &str, usual: &str) -> Result<Publication, Failure> {
        self.config.command("command", json!({ "value": self.config.word(payload, usual) }))
    }

    fn switch(&self, on: bool, states: &StateCache) -> Result<Publication, Failure> {
        let wanted = Switching::of(&self.domain).states()[usize::from(!on)];
        if self.contact.is_some() && self.state(states).is_some_and(|it| it.value == wanted) {
            return Err(Failure::AlreadySo);
        }
        let way = Switching::of(&self.platform).commands()[usize::from(!on)];
        let (key, usual) = (format!("payload_{way}"), way.to_uppercase());
        match &*self.platform {
            "button" | "scene" if !on => Err(Failure::Unsupported),
            "button" => self.plain("payload_press", "PRESS"),
            "valve" if self.takes_position_as_command() => {
                self.position(if on { 100.0 } else { 0.0 })
            }
            "cover" if !self.config.has("command_topic") => {
                self.position(if on { 100.0 } else { 0.0 })
            }
            "siren" => {
                let template = if !on && self.config.has("command_off_template") {
                    "command_off_template"
                } else {
                    "command_template"
                };
                let word = self.config.word(&key, &usual);
                let value = if self.config.has(template) {
                    word
                } else {
                    json!({ "state": word }).to_string()
                };
                self.config.command_by("command_topic", template, json!({ "value": value }))
            }
            _ => self.plain(&key, &usual),
        }
    }

    fn position(&self, percent: f64) -> Result<Publication, Failure> {
        let [closed, open] = self.position_range();
        let value = settings::scaled(percent, [closed, open]);
        let function = if self.takes_position_as_command() { "command" } else { "set_position" };
        let position = whole_if_it_is(percent);
        self.config.command(function, json!({ "value": value, "position": position, "position_open": open, "position_closed": closed }))
    }
}
