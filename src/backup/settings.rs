//! Settings on their way into a backup and out of one. A key is `name` or `section.name`.

use super::Origin;
use crate::base::{files::Source, settings_change};
use crate::config::Config;
use anyhow::Result;
use std::path::{Path, PathBuf};
use toml::{Table, Value};

/// Each secret, and the key that says what it unlocks.
pub const SECRETS: [(&str, &str); 6] = [
    ("upstream.api_key", "upstream.url"),
    ("wifi.password", "wifi.name"),
    ("mqtt.password", "mqtt.broker"),
    ("home_assistant.token", "home_assistant.url"),
    ("web.password", "web.listen"),
    ("web.password_file", "web.listen"),
];

/// The addresses, which may have a user and a password, or a key after a `?`.
const ADDRESSES: [&str; 2] = ["upstream.url", "home_assistant.url"];

/// The keys that name a file, and what it is called in a backup. A catalogue keeps its ending.
pub const FILES: [(&str, &str); 5] = [
    ("devices", "devices"),
    ("intents", "intents"),
    ("mqtt.ca_file", "mqtt-ca.pem"),
    ("home_assistant.ca_file", "home-assistant-ca.pem"),
    ("web.password_file", "passwords"),
];

#[derive(Clone, Default, PartialEq)]
pub struct Settings(pub Table);

impl Settings {
    /// As they were written, without defaults.
    pub fn of(config: &Config) -> Result<(Self, Origin)> {
        let (path, origin) = match (config.of_box("settings.toml"), &config.file) {
            (Some(path), _) => (path, Origin::Image),
            (None, Some(path)) => (path.clone(), Origin::File),
            (None, None) => return Ok((Self::default(), Origin::Flags)),
        };
        Ok((Self(Source::read(&path)?.toml()?), origin))
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        let value = match key.split_once('.') {
            Some((section, key)) => self.0.get(section)?.get(key),
            None => self.0.get(key),
        };
        value.filter(|value| value.as_str() != Some(""))
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str()
    }

    /// Sets or removes a key. Its section must be there.
    pub fn set(&mut self, key: &str, value: Option<Value>) {
        let (table, key) = match key.split_once('.') {
            Some((section, key)) => (self.0.get_mut(section).and_then(Value::as_table_mut), key),
            None => (Some(&mut self.0), key),
        };
        match (table, value) {
            (Some(table), Some(value)) => table.insert(key.into(), value),
            (Some(table), None) => table.remove(key),
            (None, _) => None,
        };
    }

    pub fn copy(&mut self, key: &str, from: &Self) {
        self.set(key, from.get(key).cloned());
    }

    /// These, but with another's values for all that the page may change.
    pub fn with_page_settings_of(&self, other: &Self) -> Self {
        let mut all = self.clone();
        for (key, _) in settings_change::keys() {
            let section = key.split_once('.').map(|parts| parts.0);
            if let Some(section) = section.filter(|it| other.0.contains_key(*it)) {
                all.0.entry(section).or_insert(Table::new().into());
            }
            all.copy(key, other);
        }
        let is_left_over = |name: &str, value: &Value| {
            let is_empty = value.as_table().is_some_and(Table::is_empty);
            !other.0.contains_key(name) && (is_empty || settings_change::is_switched(name))
        };
        all.0.retain(|name, value| !is_left_over(name, value));
        all
    }

    /// Returns the keys of the addresses that had any.
    pub fn take_secrets_from_addresses(&mut self) -> Vec<String> {
        let mut keys = Vec::new();
        for key in ADDRESSES {
            if let Some(bare) =
                self.text(key).map(without_secrets).filter(|it| Some(&**it) != self.text(key))
            {
                self.set(key, Some(bare.into()));
                keys.push(key.into());
            }
        }
        keys
    }

    /// Fills in the secrets that a backup lacks. A secret is never sent to another place than it
    /// is for, so where `present` has none that fits, its whole section stays, and is returned.
    pub fn fill_secrets(&mut self, left_out: &[String], present: &Self) -> Vec<&'static str> {
        let mut stayed = Vec::new();
        let all = ADDRESSES.map(|key| (key, key)).into_iter().chain(SECRETS);
        for (secret, place) in all.filter(|it| left_out.iter().any(|key| key == it.0)) {
            let is_same_place = match secret == place {
                true => present.text(place).map(without_secrets).as_deref() == self.text(place),
                false => present.get(place) == self.get(place),
            };
            if present.get(secret).is_some() && is_same_place {
                self.copy(secret, present);
            } else {
                let section = secret.split_once('.').map_or(secret, |parts| parts.0);
                self.copy(section, present);
                stayed.push(section);
            }
        }
        stayed.dedup();
        stayed
    }
}

/// An address as it was written, without what stands before an `@` or after a `?`.
fn without_secrets(address: &str) -> String {
    let (scheme, rest) = address.find("://").map_or(("", address), |at| address.split_at(at + 3));
    let rest = rest.split('?').next().unwrap_or_default();
    format!("{scheme}{}", rest.rsplit('@').next().unwrap_or_default())
}

/// The file that a key of `FILES` names at present, by a flag or in the configuration.
pub fn path(config: &Config, key: &str) -> Option<PathBuf> {
    match key {
        "devices" => config.devices.clone(),
        "intents" => config.intents.clone(),
        "mqtt.ca_file" => config.mqtt.ca_file.clone(),
        "home_assistant.ca_file" => config.home_assistant.ca_file.clone(),
        // The image's password is not among its settings.
        _ => config.web.as_ref().filter(|_| !config.on_box)?.password_file.clone(),
    }
}

pub fn is_catalogue(key: &str) -> bool {
    !key.contains('.')
}

/// The ending by which a catalogue's format is known.
pub fn ending(path: &Path) -> &'static str {
    let ending = path.extension().unwrap_or_default().to_ascii_lowercase();
    ["csv", "tsv", "json"].into_iter().find(|known| ending == *known).unwrap_or("toml")
}
