//! A change of settings from the page. The daemon applies it to its own file or, on the SD image,
//! leaves it for `piwit-box`. Both take only the keys that are listed here.

use anyhow::{Result, bail, ensure};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Without one of these, its bridge is off, and its whole section goes.
const SWITCHES: [&str; 3] = ["zigbee2mqtt.base_topic", "mqtt_discovery.prefix", "wyoming.allow"];
const OTHERS: [&str; 9] = [
    "model",
    "time_zone",
    "time_server",
    "home_assistant.url",
    "mqtt.broker",
    "mqtt.username",
    "service.log_requests",
    "service.publish_escalated",
    "commands.remember",
];
/// Each secret, and the key of the address that it is sent to.
const SECRETS: [(&str, &str); 2] =
    [("home_assistant.token", "home_assistant.url"), ("mqtt.password", "mqtt.broker")];

/// By `key` or `section.key`. A null removes the key.
#[derive(Deserialize, Serialize)]
#[serde(transparent)]
pub struct SettingsChange(pub IndexMap<String, Value>);

/// A key to set or, without a value, a key or a section to remove.
pub type Edit<'a> = (&'a str, Option<toml_edit::Value>);

/// Every key that the page may change, and whether it is a secret.
pub fn keys() -> impl Iterator<Item = (&'static str, bool)> {
    let open = SWITCHES.into_iter().chain(OTHERS).map(|key| (key, false));
    open.chain(SECRETS.map(|(key, _)| (key, true)))
}

/// Whether a section is that of a bridge which is on for as long as the section is there.
pub fn is_switched(section: &str) -> bool {
    SWITCHES.iter().any(|key| key.split('.').next() == Some(section))
}

impl SettingsChange {
    /// `present` gives a key's text as it now is. A secret never follows a changed address.
    pub fn edits(&self, present: impl Fn(&str) -> Option<String>) -> Result<Vec<Edit<'_>>> {
        let mut edits = Vec::new();
        for (key, value) in &self.0 {
            ensure!(keys().any(|known| known.0 == key), "{key} can't be set on the page");
            let section = key.split_once('.').filter(|_| SWITCHES.contains(&&**key));
            edits.push(match toml_value(value)? {
                None => (section.map_or(&**key, |parts| parts.0), None),
                value => (&**key, value),
            });
        }
        let is_removed = |key: &str| self.0.get(key) == Some(&Value::Null);
        let has_password = self.0.get("mqtt.password").is_some_and(Value::is_string);
        ensure!(!(has_password && is_removed("mqtt.username")), "a password needs a user");
        // A path would have piwit open any file.
        let model = self.0.get("model").and_then(Value::as_str);
        ensure!(model.is_none_or(crate::model_name::is_name), "that is no model's name");
        // Without an address, the broker is the one on this machine, which may want a login too.
        let leaves_a_broker = is_removed("mqtt.broker") && present("mqtt.broker").is_some();
        if leaves_a_broker && !self.0.contains_key("mqtt.password") {
            edits.extend([("mqtt.username", None), ("mqtt.password", None)]);
        } else if is_removed("mqtt.username") {
            edits.push(("mqtt.password", None));
        }
        if is_removed("home_assistant.url") {
            edits.push(("home_assistant.token", None));
        }
        for (secret, address) in SECRETS {
            let is_kept = present(secret).is_some() && edits.iter().all(|edit| edit.0 != secret);
            let new = self.0.get(address).and_then(Value::as_str);
            ensure!(
                !is_kept || new.is_none() || new == present(address).as_deref(),
                "that is a new address, so give its password or token again"
            );
        }
        Ok(edits)
    }
}

/// None for a null. A list of several long texts gets a line for each.
pub fn toml_value(json: &Value) -> Result<Option<toml_edit::Value>> {
    const MAX_LINE_BYTES: usize = 100;
    Ok(Some(match json {
        Value::Null => return Ok(None),
        Value::Bool(flag) => (*flag).into(),
        Value::String(text) => text.into(),
        Value::Number(number) => {
            number.as_i64().map_or(number.as_f64().unwrap_or_default().into(), Into::into)
        }
        Value::Array(all) => {
            let values = all.iter().map(toml_value).collect::<Result<Vec<_>>>()?;
            let mut array: toml_edit::Array = values.into_iter().flatten().collect();
            if array.to_string().len() > MAX_LINE_BYTES {
                array.iter_mut().for_each(|value| value.decor_mut().set_prefix("\n  "));
                array.set_trailing("\n");
                array.set_trailing_comma(true);
            }
            array.into()
        }
        Value::Object(_) => bail!("a table has to be given key by key"),
    }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_login_goes_only_with_the_broker_that_it_was_for() {
        let removed = |broker: Option<&str>| {
            let change = json!({ "mqtt.broker": null, "mqtt.username": "pi" });
            let change: SettingsChange = serde_json::from_value(change).unwrap();
            let present = |key: &str| if key == "mqtt.broker" { broker } else { Some("pi") };
            let edits = change.edits(|key| present(key).map(Into::into)).unwrap();
            Vec::from_iter(edits.iter().filter(|it| it.1.is_none()).map(|it| it.0.to_owned()))
        };
        assert_eq!(removed(None), ["mqtt.broker"]);
        assert_eq!(removed(Some("mqtt://hub")), ["mqtt.broker", "mqtt.username", "mqtt.password"]);
    }
}
