//! A user's template for a topic or a payload. A value in it stays a value.

use crate::json::plain;
use crate::topic::is_topic;
use anyhow::{Context, Result, anyhow, ensure};
use indexmap::IndexMap;
use minijinja::{Environment, UndefinedBehavior, value::Serde};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::collections::HashSet;

const MAX_BYTES: usize = 4 << 10;
const MAX_OUTPUT_BYTES: usize = 64 << 10;
const MAX_STEPS: u64 = 10_000;
/// Stands before and after each value in the output, until it is known what surrounds it.
const MARK: char = '\0';
const NOT_IN_A_LEVEL: &AsciiSet = &CONTROLS.add(b'/').add(b'+').add(b'#').add(b'$').add(b'%');
/// What every template may use, besides slots.
const GIVEN: [&str; 5] = ["color_rgb", "intent", "state", "target", "speaker_area"];

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(try_from = "String")]
pub struct Template(String);

/// A device's payload: one template for everything, or one for each action.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(try_from = "Written")]
pub enum Payload {
    Any(Template),
    ByAction(IndexMap<String, Template>),
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a text in quotes, or a table of them")]
enum Written {
    Any(String),
    ByAction(IndexMap<String, String>),
}

impl TryFrom<Written> for Payload {
    type Error = anyhow::Error;

    fn try_from(written: Written) -> Result<Self> {
        let entry = |(key, text): (String, String)| Ok((key.to_lowercase(), text.try_into()?));
        Ok(match written {
            Written::Any(text) => Self::Any(text.try_into()?),
            Written::ByAction(all) => {
                Self::ByAction(all.into_iter().map(entry).collect::<Result<_>>()?)
            }
        })
    }
}

impl Payload {
    /// Each template, with its key if the payload is a table.
    pub fn templates(&self) -> Vec<(Option<&str>, &Template)> {
        match self {
            Self::Any(template) => vec![(None, template)],
            Self::ByAction(all) => all.iter().map(|(key, it)| (Some(&**key), it)).collect(),
        }
    }

    /// Whether two actions have the same payload.
    pub fn repeats_itself(&self) -> bool {
        let Self::ByAction(all) = self else { return false };
        all.values().map(|template| &template.0).collect::<HashSet<_>>().len() < all.len()
    }
}

impl TryFrom<String> for Template {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<Self> {
        ensure!(
            text.len() <= MAX_BYTES && !text.contains(MARK),
            "a template is text of up to {MAX_BYTES} bytes"
        );
        environment()
            .template_from_str(&text)
            .map_err(|error| anyhow!("in the template: {error}"))?;
        Ok(Self(text))
    }
}

fn environment() -> Environment<'static> {
    let mut jinja = Environment::new();
    jinja.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    jinja.set_fuel(Some(MAX_STEPS));
    jinja.set_formatter(|out, _, value| {
        // `tojson` has done the escaping.
        let written = if value.is_safe() {
            write!(out, "{}", value.to_string().replace(MARK, ""))
        } else {
            write!(out, "{MARK}{}{MARK}", serde_json::to_string(value).unwrap_or_default())
        };
        Ok(written?)
    });
    jinja
}

impl Template {
    /// One that gives just this text.
    pub fn literal(text: &str) -> Result<Self> {
        ensure!(!text.contains("endraw"), "it can't be quoted");
        format!("{{% raw %}}{text}{{% endraw %}}").try_into()
    }

    /// The variables that it uses.
    pub fn names(&self) -> HashSet<String> {
        let jinja = environment();
        let mut names =
            jinja.template_from_str(&self.0).expect("it was checked").undeclared_variables(false);
        names.retain(|name| jinja.globals().all(|(global, _)| global != name));
        names
    }

    /// A variable that it uses, and that nothing gives a value.
    pub fn unknown_name(&self, is_slot: impl Fn(&str) -> bool) -> Option<String> {
        self.names().into_iter().filter(|name| !GIVEN.contains(&&**name) && !is_slot(name)).min()
    }

    pub fn check_names(&self, is_slot: impl Fn(&str) -> bool) -> Result<()> {
        let unknown = self.unknown_name(is_slot);
        unknown.map_or(Ok(()), |name| Err(anyhow!("the template uses {name}, which is no slot")))
    }

    /// Its text, in which a topic without variables is that topic.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn check_topic(&self) -> Result<()> {
        let plain = self.0.split('{').next().unwrap_or_default();
        ensure!(
            is_topic(plain) || plain.is_empty() && !self.0.is_empty(),
            "{:?} is not a plain MQTT topic",
            self.0
        );
        Ok(())
    }

    /// A value can't add a level or a wildcard.
    pub fn topic(&self, values: &Map<String, Value>) -> Result<String> {
        let level = |value: &Value| {
            let escape = |c: char| match c.is_ascii() {
                true => utf8_percent_encode(&c.to_string(), NOT_IN_A_LEVEL).to_string(),
                false => c.into(),
            };
            plain(value).chars().map(escape).collect::<String>()
        };
        let topic: String = self
            .parts(values)?
            .iter()
            .map(|(text, value)| text.clone() + &value.as_ref().map(level).unwrap_or_default())
            .collect();
        ensure!(is_topic(&topic), "{topic:?} is not a plain MQTT topic");
        Ok(topic)
    }

    /// In JSON, a value is escaped within a string, and is a JSON value outside one.
    pub fn payload(&self, values: &Map<String, Value>) -> Result<String> {
        let parts = self.parts(values)?;
        let is_json = parts[0].0.trim_start().starts_with(['{', '[', '"']);
        let (mut payload, mut in_string, mut escaped) = (String::new(), false, false);
        for (text, value) in &parts {
            for c in text.chars() {
                in_string ^= c == '"' && !escaped;
                escaped = c == '\\' && !escaped;
            }
            payload += text;
            match value {
                None => {}
                Some(value) if !is_json => payload += &plain(value).replace(char::is_control, " "),
                Some(value) if !in_string => payload += &value.to_string(),
                Some(value) => {
                    ensure!(!escaped, "the template has a \\ before a value");
                    let quoted = Value::from(plain(value)).to_string();
                    payload += &quoted[1..quoted.len() - 1];
                }
            }
        }
        Ok(payload)
    }

    /// For people to read or hear, with each value on one line.
    pub fn text(&self, values: &Map<String, Value>) -> Result<String> {
        let join = |(text, value): (String, Option<Value>)| {
            text + &value.as_ref().map(plain).unwrap_or_default().replace(char::is_control, " ")
        };
        Ok(self.parts(values)?.into_iter().map(join).collect())
    }

    /// The MQTT filter that takes in each topic which it can give.
    pub fn filter(&self) -> String {
        let levels = self.0.split('/').map(|level| if level.contains('{') { "+" } else { level });
        Vec::from_iter(levels).join("/")
    }

    /// The output, as stretches of the template's own text, each with the value that follows.
    fn parts(&self, values: &Map<String, Value>) -> Result<Vec<(String, Option<Value>)>> {
        let output = environment().render_str(&self.0, Serde(values));
        let output = output.map_err(|error| anyhow!("the template failed: {error}"))?;
        ensure!(
            output.len() <= MAX_OUTPUT_BYTES,
            "the template gives over {MAX_OUTPUT_BYTES} bytes"
        );
        let part = |pair: &[&str]| {
            let value = pair.get(1).map(|json| serde_json::from_str(json)).transpose();
            Ok((pair[0].into(), value.context("the template garbles a value")?))
        };
        output.split(MARK).collect::<Vec<_>>().chunks(2).map(part).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn template(text: &str) -> Template {
        text.to_owned().try_into().unwrap()
    }

    #[test]
    fn a_value_is_escaped_for_where_it_goes() {
        let note = "é\", \"open\": {{ 7 }} a/+/#\n\\";
        let values = json!({"note": note, "level": 30});
        let values = values.as_object().unwrap();
        for json in [
            r#"{"note": "{{ note }}", "level": {{ level }}}"#,
            r#"{"note": {{ note }}, "level": {{ level }}{% if gone %}, "gone": 1{% endif %}}"#,
            r#"{"note": {{ note | tojson }}, "level": {{ (level * 1.0) | round | int }}}"#,
        ] {
            let payload = template(json).payload(values).unwrap();
            assert_eq!(serde_json::from_str::<Map<_, _>>(&payload).unwrap(), *values, "{json}");
        }
        let topic = template("log/{{ note }}/{{ level }}").topic(values).unwrap();
        assert_eq!(topic, "log/é\", \"open\": {{ 7 }} a%2F%2B%2F%23%0A\\/30");
        assert_eq!(template("dim {{ level }}").payload(values).unwrap(), "dim 30");
    }

    #[test]
    fn a_missing_value_or_an_endless_loop_is_an_error() {
        let endless = "{% for a in range(999) %}{% for b in range(999) %}{% endfor %}{% endfor %}";
        for text in ["{{ gone }}", endless] {
            assert!(template(text).payload(&Map::new()).is_err(), "{text}");
        }
        assert!(Template::try_from("{{ open".to_owned()).is_err());
    }
}
