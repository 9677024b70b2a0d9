//! The owner's settings: what they may be, and the last good ones on the data partition.

use crate::places::Places;
use crate::{sheet, wifi_key};
use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use piwit_base::files::{self, Source};
use piwit_base::model_name;
use serde::{Deserialize, Serialize};
use toml::{Table, Value};

/// Of `piwit.toml` on the boot partition, and of the stored copy.
const VERSION: u32 = 1;
const STORED: &str = "settings.toml";
/// What the broker's certificate is called beside the daemon's configuration.
pub const CERTIFICATE: &str = "ca_file";
/// What opens the box. It is in no backup, and no restore changes it.
pub const ACCESS: [&str; 3] = ["password", "ssh_key", "ssh_user"];

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    version: Option<u32>,
    /// Only its hash is kept.
    #[serde(skip_serializing)]
    pub password: String,
    pub hostname: String,
    /// One public key a line.
    pub ssh_key: String,
    pub ssh_user: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub model: String,
    pub wifi: Wifi,
    // The rest is the daemon's, which checks it.
    pub node: Option<Value>,
    pub group: Option<Value>,
    pub time_zone: Option<Value>,
    pub time_server: Option<Value>,
    pub threads: Option<Value>,
    pub kernels: Option<Value>,
    #[serde(skip_serializing_if = "Table::is_empty")]
    pub commands: Table,
    #[serde(skip_serializing_if = "Table::is_empty")]
    pub service: Table,
    pub mqtt: Table,
    pub home_assistant: Table,
    pub zigbee2mqtt: Option<Table>,
    pub mqtt_discovery: Option<Table>,
    pub wyoming: Option<Table>,
    pub upstream: Option<Table>,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Wifi {
    pub name: String,
    pub password: String,
    pub country: String,
    pub open: bool,
}

/// Settings that passed their checks, with the secrets and the certificate that they need.
#[derive(Clone, Deserialize, Serialize)]
pub struct Accepted {
    version: u32,
    pub certificate: String,
    pub settings: Settings,
}

impl Default for Accepted {
    fn default() -> Self {
        Self { version: VERSION, certificate: String::new(), settings: Settings::default() }
    }
}

impl Accepted {
    pub fn load(places: &Places) -> Result<Option<Self>> {
        let path = places.keys.join(STORED);
        let stored: Option<Self> =
            path.exists().then(|| Source::read(&path)?.toml()).transpose()?;
        let known = stored.as_ref().is_none_or(|stored| stored.version == VERSION);
        ensure!(known, "the stored settings are from a later release");
        Ok(stored)
    }

    /// Those that the box runs with.
    pub fn present(places: &Places) -> Result<Self> {
        Ok(Self::load(places)?.unwrap_or_default())
    }

    pub fn store(&self, places: &Places) -> Result<()> {
        files::update(&places.keys.join(STORED), &toml::to_string(self)?).map(drop)
    }
}

impl Settings {
    pub fn hostname(&self) -> &str {
        if self.hostname.is_empty() { "piwit" } else { &self.hostname }
    }

    /// The existing broker that stands in for the built-in one.
    pub fn broker(&self) -> Option<&str> {
        self.mqtt.get("broker")?.as_str()
    }

    /// The start of piwit's topics.
    pub fn prefix(&self) -> &str {
        self.mqtt.get("prefix").and_then(Value::as_str).unwrap_or("piwit")
    }

    pub fn discovery_prefix(&self) -> &str {
        let own = self.mqtt_discovery.as_ref().and_then(|it| it.get("prefix"));
        let prefix = own.or(self.home_assistant.get("discovery_prefix"));
        prefix.and_then(Value::as_str).unwrap_or("homeassistant")
    }

    /// As piwit reads them when it makes a backup or checks one.
    pub fn for_backups(&self) -> Result<Table> {
        let mut settings = Self { version: Some(VERSION), ..self.clone() };
        if let Some(name) = settings.mqtt.get_mut("ca_file") {
            *name = CERTIFICATE.into();
        }
        let mut table = Table::try_from(settings)?;
        table.retain(|key, _| !ACCESS.contains(&key));
        Ok(table)
    }

    /// Checks the settings. A secret that is blank is taken from the `earlier` ones, and the
    /// `certificate` from the boot partition unless it is given.
    pub fn accept(
        mut self,
        earlier: Option<&Settings>,
        certificate: Option<&str>,
        places: &Places,
    ) -> Result<Accepted> {
        self.model = self.model.trim().into();
        if self.model.to_lowercase().ends_with(".gguf") {
            self.model = model_name::name_for(self.model.as_ref());
        }
        self.hostname = self.hostname.trim().to_lowercase().trim_end_matches(".local").into();
        self.wifi.country = self.wifi.country.trim().to_uppercase().replace("UK", "GB");
        let keys = self.ssh_key.lines().map(str::trim).filter(|line| !line.is_empty());
        self.ssh_key = keys.collect::<Vec<_>>().join("\n");
        if let Some(earlier) = earlier {
            if self.wifi.password.is_empty() && !self.wifi.name.is_empty() && !self.wifi.open {
                ensure!(
                    self.wifi.name == earlier.wifi.name || earlier.wifi.password.is_empty(),
                    "[wifi] has a new `name`, so give its `password` again"
                );
                self.wifi.password.clone_from(&earlier.wifi.password);
            }
            let logs_in = self.broker().is_some() && self.mqtt.contains_key("username");
            if logs_in {
                carry_over(&mut self.mqtt, &earlier.mqtt, ["mqtt", "broker", "password"])?;
            }
            carry_over(
                &mut self.home_assistant,
                &earlier.home_assistant,
                ["home_assistant", "url", "token"],
            )?;
            // A server may need no key, so another one simply gets none.
            if let Some((now, before)) = self.upstream.as_mut().zip(earlier.upstream.as_ref()) {
                let _ = carry_over(now, before, ["upstream", "url", "api_key"]);
            }
        }
        // The blanked secrets are on the data partition. Without it, the cable and SSH must still work.
        if !places.has_data() {
            if self.wifi.password.is_empty() && !self.wifi.open {
                self.wifi = Wifi::default();
            }
            if !self.home_assistant.contains_key("token") {
                self.home_assistant.clear();
            }
        }
        let mistakes = self.mistakes();
        ensure!(mistakes.is_empty(), mistakes.join("; "));

        let certificate = self.mqtt.get("ca_file").map(|name| {
            if let Some(given) = certificate {
                return Ok(given.into());
            }
            let name = name.as_str().unwrap_or_default().to_lowercase();
            let path = places.boot.find(&name)?;
            let missing = || format!("`ca_file`: there is no {name} on the boot partition");
            files::read_text(&path.with_context(missing)?, sheet::MAX_FILE)
        });
        let certificate = certificate.transpose()?.unwrap_or_default();
        Ok(Accepted { version: VERSION, certificate, settings: self })
    }

    fn mistakes(&self) -> Vec<&'static str> {
        let Self { wifi, ssh_user: user, .. } = self;
        let (host, wants_wifi) = (self.hostname(), !wifi.name.is_empty());
        let made_of = |text: &str, more: &str| {
            text.chars().all(|c| c.is_ascii_alphanumeric() || more.contains(c))
        };
        let for_a_broker = ["username", "password", "ca_file"];
        let rules = [
            (self.version.is_none_or(|version| version == VERSION), "`version` must be 1"),
            (
                self.password.len() <= 200 && !self.password.contains(char::is_control),
                "`password` must be one line of at most 200 bytes; put it in 'single quotes' if it has a \\",
            ),
            (
                host.len() <= 63 && made_of(host, "-") && host.trim_matches('-') == host,
                "`hostname` takes up to 63 letters from a to z and digits, with hyphens between them",
            ),
            (
                self.ssh_key.lines().all(is_public_key),
                "`ssh_key` must be the whole line from a .pub file, such as \"ssh-ed25519 AAAA...\"",
            ),
            (
                user.len() <= 32
                    && made_of(user, "-_.")
                    && !user.starts_with(|c: char| !c.is_ascii_alphabetic())
                    && user != "root",
                "`ssh_user` takes up to 32 letters, digits and -_. with a letter first, and can't be root",
            ),
            (
                self.model.is_empty() || model_name::is_name(&self.model),
                "`model` must be the name of an installed model, or of its .gguf file",
            ),
            (
                wifi.name.len() <= 32,
                "[wifi] `name` is longer than a network's name can be, 32 bytes",
            ),
            (wants_wifi || wifi.password.is_empty(), "[wifi] has a `password` but no `name`"),
            (
                !wants_wifi || wifi.open == wifi.password.is_empty(),
                "[wifi] needs either a `password` or `open = true`",
            ),
            (
                wifi.password.is_empty() || wifi_key::fits(&wifi.password),
                "[wifi] `password` must have 8 to 63 characters; put it in 'single quotes' if it has a \\",
            ),
            (
                matches!(wifi.country.as_bytes(), [] | [b'A'..=b'Z', b'A'..=b'Z']),
                "[wifi] `country` must be two letters, such as DE, GB or US",
            ),
            (
                self.mqtt.get("broker").is_none_or(Value::is_str),
                "[mqtt] `broker` must be an address, such as \"mqtt://homeassistant.local\"",
            ),
            (
                self.broker().is_some()
                    || !for_a_broker.iter().any(|key| self.mqtt.contains_key(*key)),
                "[mqtt] has a log-in but no `broker`; the box's own password goes at the top of the file",
            ),
            (
                !self.home_assistant.contains_key("ca_file"),
                "[home_assistant] takes no `ca_file` on this box",
            ),
        ];
        rules.into_iter().filter(|(holds, _)| !holds).map(|(_, mistake)| mistake).collect()
    }
}

/// Fills in a blank secret from the earlier settings. It never goes to another address.
fn carry_over(
    now: &mut Table,
    before: &Table,
    [section, address, secret]: [&str; 3],
) -> Result<()> {
    let is_blank = now.contains_key(address) && !now.contains_key(secret);
    if let Some(stored) = before.get(secret).filter(|_| is_blank) {
        ensure!(
            now.get(address) == before.get(address),
            "[{section}] has a new `{address}`, so give its `{secret}` again"
        );
        now.insert(secret.into(), stored.clone());
    }
    Ok(())
}

/// OpenSSH's form: the type, and then in Base64 whole fields of which the first is the type again.
fn is_public_key(line: &str) -> bool {
    let mut words = line.split_whitespace();
    let (Some(kind), Some(Ok(key))) =
        (words.next(), words.next().map(|key| BASE64_STANDARD.decode(key)))
    else {
        return false;
    };
    let mut rest = &key[..];
    let fields = std::iter::from_fn(|| {
        let (length, after) = rest.split_first_chunk()?;
        let (field, after) = after.split_at_checked(u32::from_be_bytes(*length) as usize)?;
        rest = after;
        Some(field)
    });
    matches!(fields.collect::<Vec<_>>()[..], [first, _, ..] if first == kind.as_bytes())
        && rest.is_empty()
}
