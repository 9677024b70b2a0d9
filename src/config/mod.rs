//! The configuration file. Everything has a default, and an unknown key is a mistake.

mod bridges;
mod commands;

pub use bridges::{
    HomeAssistant, MqttDiscovery, Site, TimeServer, Upstream, Web, Wyoming, Zigbee2mqtt,
};
pub use commands::{Caution, Stages};

use crate::base::files::Source;
use crate::base::model_name;
use crate::base::state_folder::StateFolder;
use crate::base::topic::{Topic, is_topic};
use crate::engine::Kernels;
use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Deserializer, de::Error};
use std::path::{Path, PathBuf};
use std::{env, str::FromStr, thread};

/// The layout of the configuration file.
const VERSION: u32 = 1;
pub const MAX_THREADS: u32 = 64;
pub const MAX_TTL: u32 = 3600;

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub version: Within<VERSION>,
    pub model: String,
    pub threads: Within<MAX_THREADS>,
    pub kernels: Kernels,
    pub state_dir: Option<PathBuf>,
    pub node: Level,
    pub group: Option<Level>,
    pub time_zone: Option<Zone>,
    pub time_server: Option<TimeServer>,
    pub devices: Option<PathBuf>,
    pub intents: Option<PathBuf>,
    pub docs: Option<PathBuf>,
    pub commands: Commands,
    pub service: Service,
    pub mqtt: Mqtt,
    pub zigbee2mqtt: Option<Zigbee2mqtt>,
    pub mqtt_discovery: Option<MqttDiscovery>,
    pub home_assistant: HomeAssistant,
    pub wyoming: Option<Wyoming>,
    pub web: Option<Web>,
    pub upstream: Option<Upstream>,
    /// Set by the SD image, whose `piwit-box` writes this file and does what takes root.
    pub on_box: bool,
    /// The file that this was read from.
    #[serde(skip)]
    pub file: Option<PathBuf>,
    #[serde(skip)]
    pub model_is_flag: bool,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Commands {
    pub stages: Stages,
    pub caution: Caution,
    /// Whether a guess that someone has agreed to is stored, with their words, and not asked again.
    pub remember: bool,
}

/// Times are in seconds.
#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Service {
    pub command_ttl: Within<MAX_TTL>,
    pub ttl: Within<MAX_TTL>,
    pub health_interval: Within<3600>,
    pub log_requests: bool,
    /// Whether what is declined goes out on `piwit/escalated`, with its words and passages.
    pub publish_escalated: bool,
}

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mqtt {
    pub broker: Broker,
    pub prefix: Topic,
    pub username: Option<String>,
    pub password: Option<String>,
    pub ca_file: Option<PathBuf>,
    pub reply_topics: Vec<Filter>,
}

impl Default for Config {
    fn default() -> Self {
        // Decoding is bound by memory, and more threads than a Pi has gain little.
        let cores = thread::available_parallelism().map_or(1, |cores| cores.get().min(4));
        let host = gethostname::gethostname().to_string_lossy().parse();
        Self {
            version: Within(VERSION),
            model: model_name::DEFAULT_MODEL.into(),
            threads: Within(cores as u32),
            kernels: Kernels::default(),
            state_dir: None,
            node: host.unwrap_or(Level("piwit".into())),
            group: None,
            time_zone: None,
            time_server: None,
            devices: None,
            intents: None,
            docs: None,
            commands: Commands::default(),
            service: Service::default(),
            mqtt: Mqtt::default(),
            zigbee2mqtt: None,
            mqtt_discovery: None,
            home_assistant: HomeAssistant::default(),
            wyoming: None,
            web: None,
            upstream: None,
            on_box: false,
            file: None,
            model_is_flag: false,
        }
    }
}

impl Default for Service {
    fn default() -> Self {
        Self {
            command_ttl: Within(15),
            ttl: Within(120),
            health_interval: Within(10),
            log_requests: false,
            publish_escalated: false,
        }
    }
}

impl Default for Mqtt {
    fn default() -> Self {
        Self {
            broker: Broker { host: "localhost".into(), port: 1883, tls: false },
            prefix: Topic("piwit".into()),
            username: None,
            password: None,
            ca_file: None,
            reply_topics: Vec::new(),
        }
    }
}

impl Config {
    /// Reads a file. Its relative paths start at its own folder.
    pub fn read(path: &Path) -> Result<Self> {
        Self::of(&Source::read(path)?, path)
    }

    /// The same for a text that is to be that file's.
    pub fn of(source: &Source, path: &Path) -> Result<Self> {
        let mut config: Self = source.toml()?;
        let folder = path.parent().unwrap_or(Path::new(""));
        let Self { state_dir, devices, intents, docs, mqtt, home_assistant, web, .. } = &mut config;
        let paths =
            [state_dir, devices, intents, docs, &mut mqtt.ca_file, &mut home_assistant.ca_file];
        let of_web =
            web.iter_mut().flat_map(|it| [&mut it.password_file, &mut it.certificate, &mut it.key]);
        for path in paths.into_iter().chain(of_web).flatten() {
            *path = folder.join(&path);
        }
        if model_name::is_path(&config.model) {
            config.model = folder.join(&config.model).to_string_lossy().into_owned();
        }
        Ok(Self { file: Some(path.into()), ..config })
    }

    /// Where the file's relative paths start.
    pub fn folder(&self) -> &Path {
        self.file.as_deref().and_then(Path::parent).unwrap_or(Path::new(""))
    }

    /// On the SD image, a file that `piwit-box` keeps beside the configuration.
    pub fn of_box(&self, name: &str) -> Option<PathBuf> {
        self.on_box.then(|| self.folder().join(name))
    }

    /// Whether a bridge brings devices.
    pub fn finds_devices(&self) -> bool {
        self.zigbee2mqtt.is_some()
            || self.mqtt_discovery.is_some()
            || self.home_assistant.url.is_some()
    }

    /// Without devices, intents and documents.
    pub fn with_models_alone(self) -> Self {
        let Self { model, model_is_flag, threads, kernels, state_dir, .. } = self;
        Self { model, model_is_flag, threads, kernels, state_dir, ..Self::default() }
    }

    pub fn state(&self) -> Result<StateFolder> {
        Ok(StateFolder::new(&self.state_dir()?, &self.node.0))
    }

    pub fn state_dir(&self) -> Result<PathBuf> {
        let xdg = env::var_os("XDG_STATE_HOME").filter(|dir| !dir.is_empty()).map(PathBuf::from);
        let usual = xdg.or_else(|| Some(env::home_dir()?.join(".local/state")));
        let dir = self.state_dir.clone().or(usual.map(|dir| dir.join("piwit")));
        dir.context("there is no home folder; give --state-dir or set PIWIT_STATE_DIR")
    }
}

/// A whole number from 1 to `MAX`.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "i64")]
pub struct Within<const MAX: u32>(pub u32);

impl<const MAX: u32> TryFrom<i64> for Within<MAX> {
    type Error = String;

    fn try_from(number: i64) -> Result<Self, String> {
        let within = u32::try_from(number).ok().filter(|number| (1..=MAX).contains(number));
        within.map(Self).ok_or_else(|| format!("{number} is not from 1 to {MAX}"))
    }
}

/// A time zone, by its name in the IANA database.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Zone(pub jiff::tz::TimeZone);

impl TryFrom<String> for Zone {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let zone = jiff::tz::TimeZone::get(&name.trim().replace(' ', "_"));
        zone.map(Self)
            .map_err(|_| format!("{name:?} is no time zone; write it as \"Europe/London\""))
    }
}

/// One level of a topic.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Level(pub String);

#[derive(Clone, Deserialize)]
pub struct Filter(#[serde(deserialize_with = "filter")] pub String);

fn filter<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    let text = String::deserialize(from)?;
    let valid = rumqttc::valid_filter(&text).then(|| text.clone());
    valid.ok_or_else(|| Error::custom(format!("{text:?} is not an MQTT topic filter")))
}

impl FromStr for Level {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let valid = is_topic(text) && !text.contains('/') && text.len() <= 64;
        ensure!(valid, "{text:?} can't be a name: use 1 to 64 bytes without '/', '+' or '#'");
        Ok(Self(text.into()))
    }
}

impl TryFrom<String> for Level {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Broker {
    pub host: String,
    pub port: u16,
    pub tls: bool,
}

impl FromStr for Broker {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        const FORM: &str = "a broker is mqtt://HOST:PORT or mqtts://HOST:PORT";
        let scheme = if text.contains("://") { "" } else { "mqtt://" };
        let url = url::Url::parse(&format!("{scheme}{}", text.trim())).context(FORM)?;
        let tls = match url.scheme() {
            "mqtt" | "tcp" => false,
            "mqtts" | "ssl" => true,
            _ => bail!(FORM),
        };
        ensure!(
            url.username().is_empty() && url.password().is_none(),
            "put `username` and `password` under [mqtt] in the configuration, not in the address"
        );
        let host = url.host_str().context(FORM)?.trim_matches(['[', ']']).into();
        Ok(Self { host, port: url.port().unwrap_or(if tls { 8883 } else { 1883 }), tls })
    }
}

impl TryFrom<String> for Broker {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brokers_are_read_as_people_write_them() {
        let broker = |host: &str, port, tls| Broker { host: host.into(), port, tls };
        assert_eq!("pi.local".parse::<Broker>().unwrap(), broker("pi.local", 1883, false));
        assert_eq!("MQTTS://pi".parse::<Broker>().unwrap(), broker("pi", 8883, true));
        assert_eq!("mqtt://[::1]:99/".parse::<Broker>().unwrap(), broker("::1", 99, false));
        for wrong in ["http://pi", "mqtt://", "mqtt://pi:port", "mqtt://me:secret@pi"] {
            assert!(wrong.parse::<Broker>().is_err(), "{wrong}");
        }
    }
}
