//! Settings on their way into a backup and out of one. A key is `name` or `section.name`.

use super::Origin;
use crate::base::files::Source;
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

    /// Fills in the secrets that a backup lacks. A secret is never sent to another place than it
    /// is for, so where `present` has none that fits, its whole section stays, and is returned.
    pub fn fill_secrets(&mut self, left_out: &[String], present: &Self) -> Vec<&'static str> {
        let mut stayed = Vec::new();
        for (secret, place) in SECRETS.iter().filter(|it| left_out.iter().any(|key| key == it.0)) {
            if present.get(secret).is_some() && present.get(place) == self.get(place) {
                self.copy(secret, present);
            } else {
                let section = secret.split_once('.').map_or(*secret, |parts| parts.0);
                self.copy(section, present);
                stayed.push(section);
            }
        }
        stayed
    }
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
