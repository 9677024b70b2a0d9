//! One component's announcement, in Home Assistant's format, with its keys spelt out.

use super::jinja;
use crate::base::json::plain;
use crate::home::{Failure, Publication, StateCache};
use serde_json::{Map, Value, json};
use std::time::Duration;

/// The format shortens keys word by word. A long key goes through this too, so `color_temp` and
/// `clr_temp` both become `color_temperature`.
const ABBREVIATIONS: &str = "aft=after avail=available avty=availability bri=brightness cla=class clr=color \
    clrm=color_modes cls=close clsd=closed cmd=command cmps=components cod=code curr=current \
    dev=device dly=delay exp=expire en=enabled_by_default ent=entity cat=category form=format grp=group hi=high \
    ids=identifiers jam=jammed k=kelvin lo=low mdl=model meas=measurement mirs=mireds o=origin \
    osc=oscillation p=platform pct=percentage pl=payload pos=position pow=power pr=preset prs=press rng=range \
    sa=suggested_area scl=scale spd=speed stat=state sup=supported t=topic temp=temperature \
    tpl=template uniq=unique unlk=unlock val=value";
pub const STATE_TEMPLATES: [&str; 2] = ["state_value_template", "value_template"];
/// The keys whose values are objects with keys of the same kind.
const NESTING: [&str; 3] = ["device", "origin", "availability"];

#[derive(Clone, Default)]
pub struct Config(Value);

fn long(word: &str) -> &str {
    let mut all = ABBREVIATIONS.split(' ').filter_map(|pair| pair.split_once('='));
    all.find(|it| it.0 == word).map_or(word, |it| it.1)
}

fn spelt_out(object: &Map<String, Value>) -> Map<String, Value> {
    let inner = |value: &Value| value.as_object().map_or(value.clone(), |it| spelt_out(it).into());
    let entry = |(key, value): (&String, &Value)| {
        let key = match Vec::from_iter(key.split('_').map(long)).join("_") {
            key if key == "position" => "reports_position".into(),
            key => key.replace("target_humidity", "hum"),
        };
        let value = match value {
            _ if !NESTING.contains(&&*key) => value.clone(),
            Value::Array(all) => all.iter().map(inner).collect(),
            one => inner(one),
        };
        (key, value)
    };
    object.iter().map(entry).collect()
}

/// None if the template gives nothing for this message.
fn rendered(template: &str, message: &str) -> Option<String> {
    let parsed = serde_json::from_str::<Value>(message).unwrap_or_default();
    let value = jinja::render(template, &json!({ "value": message, "value_json": parsed }));
    value.ok().filter(|it| !it.is_empty() && !message.is_empty())
}

impl Config {
    /// `shared` is the announcement of its whole device, if it is one of several components.
    pub fn new(own: &Map<String, Value>, shared: &Config) -> Self {
        let mut all = shared.0.as_object().cloned().unwrap_or_default();
        all.extend(spelt_out(own));
        if let Some(base) = all.get("~").and_then(Value::as_str).map(str::to_owned) {
            let complete = |(key, value): (&String, &mut Value)| {
                let Some(topic) = value.as_str().filter(|_| key.ends_with("topic")) else { return };
                let at_start = topic.strip_prefix('~').map(|rest| format!("{base}{rest}"));
                let whole =
                    at_start.or(topic.strip_suffix('~').map(|rest| format!("{rest}{base}")));
                *value = whole.map_or(value.clone(), Value::from);
            };
            let listed =
                all.get_mut("availability").and_then(Value::as_array_mut).into_iter().flatten();
            listed.filter_map(Value::as_object_mut).flatten().for_each(complete);
            all.iter_mut().for_each(complete);
        }
        Self(all.into())
    }

    /// Takes out the components of a whole device, each with its id.
    pub fn take_components(&mut self) -> Map<String, Value> {
        let components = self.0.as_object_mut().and_then(|all| all.remove("components"));
        components.and_then(|it| serde_json::from_value(it).ok()).unwrap_or_default()
    }

    pub fn get(&self, key: &str) -> &Value {
        &self.0[key]
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.get(key).is_some()
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.0[key].as_str().filter(|text| !text.is_empty())
    }

    /// A payload, which may be announced as a number or a boolean.
    pub fn word(&self, key: &str, usual: &str) -> String {
        Some(&self.0[key]).filter(|it| !it.is_null()).map_or(usual.into(), plain)
    }

    pub fn number(&self, key: &str) -> Option<f64> {
        self.word(key, "").parse().ok()
    }

    pub fn words(&self, key: &str) -> Vec<&str> {
        self.0[key].as_array().into_iter().flatten().filter_map(Value::as_str).collect()
    }

    /// The topics that it is commanded on, or else those that it reports on.
    pub fn topics(&self, for_commands: bool) -> impl Iterator<Item = &str> {
        let is_wanted = move |key: &str| {
            let is_command = key.ends_with("command_topic") || key == "set_position_topic";
            let is_state = key.ends_with("state_topic")
                || ["position_topic", "current_temperature_topic"].contains(&key);
            if for_commands { is_command } else { is_state }
        };
        let all = self.0.as_object().into_iter().flatten();
        all.filter(move |it| is_wanted(it.0))
            .filter_map(|it| it.1.as_str())
            .filter(|it| !it.is_empty())
    }

    /// Each place where it says whether it is online, with the keys `topic` and `value_template`.
    pub fn availability(&self) -> Vec<Config> {
        let one = self.text("availability_topic").map(|topic| {
            json!({
                "topic": topic,
                "value_template": self.0["availability_template"],
                "payload_not_available": self.0["payload_not_available"],
            })
        });
        let listed = self.0["availability"].as_array().cloned().unwrap_or_default();
        one.into_iter().chain(listed).map(Self).filter(|it| it.text("topic").is_some()).collect()
    }

    /// What was last reported on the topic of this key, through the first of these templates.
    pub fn read(&self, topic: &str, templates: &[&str], states: &StateCache) -> Option<String> {
        Some(self.read_with_age(topic, templates, states)?.0)
    }

    pub fn read_with_age(
        &self,
        topic: &str,
        templates: &[&str],
        states: &StateCache,
    ) -> Option<(String, Duration)> {
        let topic = self.text(topic)?;
        let Some(template) = templates.iter().find_map(|key| self.text(key)) else {
            return Some((states.text(topic)?.into(), states.age(topic)?));
        };
        let part = StateCache::key_of_part(topic, template);
        let (value, key) = match states.text(&part) {
            Some(kept) => (kept.into(), &*part),
            None => (rendered(template, states.text(topic)?)?, topic),
        };
        Some((value, states.age(key)?)).filter(|it| !it.0.eq_ignore_ascii_case("none"))
    }

    /// Keeps what each template of a state makes of a message. Several devices may share a topic,
    /// so a template that gives nothing leaves its last value.
    pub fn keep_readings(&self, topic: &str, message: &str, states: &mut StateCache) {
        if self.text("state_topic") != Some(topic) {
            return;
        }
        for template in STATE_TEMPLATES.iter().filter_map(|key| self.text(key)) {
            // An empty message clears a retained state.
            if let Some(value) =
                rendered(template, message).or(message.is_empty().then(String::new))
            {
                states.put(&StateCache::key_of_part(topic, template), value.as_bytes());
            }
        }
    }

    /// The message for the keys that start with `function`, such as `brightness_command`. Its
    /// template gets these variables; without one, the payload is the variable `value`.
    pub fn command(&self, function: &str, variables: Value) -> Result<Publication, Failure> {
        self.command_by(&format!("{function}_topic"), &format!("{function}_template"), variables)
    }

    pub fn command_by(
        &self,
        topic: &str,
        template: &str,
        variables: Value,
    ) -> Result<Publication, Failure> {
        let topic = self.text(topic).ok_or(Failure::Unsupported)?.into();
        let payload = match self.text(template) {
            Some(template) => jinja::render(template, &variables)
                .map_err(|it| Failure::Template(it.to_string()))?,
            None => plain(&variables["value"]),
        };
        Ok(Publication { topic, payload })
    }
}
