//! What Raspberry Pi Imager leaves for cloud-init. We move it into `piwit.toml`, which then is the
//! only place that settings come from.

use crate::Notes;
use crate::boot::Boot;
use crate::places::Places;
use crate::sheet::{MAX_FILE, Sheet};
use anyhow::{Context, Result};
use piwit_base::files;
use serde::{Deserialize, de::DeserializeOwned};
use std::collections::BTreeMap;

const USER_DATA: &str = "user-data";
const NETWORK: &str = "network-config";

/// Keys of the sheet with their values, which only make sense together.
type Group = Vec<(&'static str, toml_edit::Value)>;

pub struct Imager {
    /// Those that were understood.
    files: Vec<&'static str>,
    groups: Vec<Group>,
    pub wants_ssh_by_password: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct UserData {
    hostname: String,
    timezone: String,
    // Releases of Imager differ in which of these three they write.
    user: Option<User>,
    users: Vec<User>,
    ssh_authorized_keys: Vec<String>,
    ssh_pwauth: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct User {
    name: String,
    ssh_authorized_keys: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Network {
    /// The file may have everything under this key.
    network: Option<Box<Network>>,
    wifis: BTreeMap<String, Radio>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Radio {
    regulatory_domain: String,
    access_points: BTreeMap<String, Option<AccessPoint>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct AccessPoint {
    password: String,
    auth: Option<Box<AccessPoint>>,
}

impl Imager {
    /// A file or a value that is no good is named and left out. The rest applies.
    pub fn read(places: &Places, notes: &mut Notes) -> Self {
        let data = notes.attempt(yaml::<UserData>(&places.boot, USER_DATA));
        let network = notes.attempt(yaml::<Network>(&places.boot, NETWORK));
        let files = network.iter().map(|_| NETWORK).chain(data.iter().map(|_| USER_DATA)).collect();
        let (data, network) = (data.unwrap_or_default(), network.unwrap_or_default());
        let mut groups = data.groups();
        groups.extend(network.groups());
        groups.retain(|group| {
            let mut sheet = Sheet::template();
            fill(&mut sheet, group);
            let alone = sheet.settings().and_then(|settings| settings.accept(None, None, places));
            notes.attempt(alone.context("a setting from Imager is left out")).is_some()
        });
        Self { files, groups, wants_ssh_by_password: data.ssh_pwauth }
    }

    pub fn fill(&self, sheet: &mut Sheet) {
        self.groups.iter().for_each(|group| fill(sheet, group));
    }

    /// Both files can hold a secret.
    pub fn remove(&self, boot: &Boot) -> Result<()> {
        self.files.iter().try_for_each(|name| boot.shred(name))
    }
}

/// What the owner typed into the sheet comes first.
fn fill(sheet: &mut Sheet, group: &Group) {
    if group.first().is_some_and(|(key, _)| sheet.text(key).is_empty()) {
        group.iter().for_each(|(key, value)| sheet.fill(key, value));
    }
}

impl UserData {
    fn groups(&self) -> Vec<Group> {
        let user = self.user.iter().chain(&self.users).next();
        let keys = user.iter().flat_map(|user| &user.ssh_authorized_keys);
        let keys: Vec<_> = keys.chain(&self.ssh_authorized_keys).cloned().collect();
        let name = user.filter(|_| !keys.is_empty()).map_or("", |user| &user.name);
        let all = [
            ("hostname", &*self.hostname),
            ("time_zone", &self.timezone),
            ("ssh_key", &keys.join("\n")),
            ("ssh_user", name),
        ];
        all.map(|(key, text)| vec![(key, text.into())]).into()
    }
}

impl Network {
    fn groups(&self) -> Vec<Group> {
        let radio = self.network.as_deref().unwrap_or(self).wifis.values().next();
        let Some(radio) = radio else { return Vec::new() };
        let country = vec![("wifi.country", radio.regulatory_domain.as_str().into())];
        let network = radio.access_points.iter().next().map(|(name, point)| {
            let point = point.as_ref().map(|point| point.auth.as_deref().unwrap_or(point));
            let entry = match point.map_or("", |point| &point.password) {
                "" => ("wifi.open", true.into()),
                password => ("wifi.password", password.into()),
            };
            vec![("wifi.name", from_escaped_bytes(name).into()), entry]
        });
        [country].into_iter().chain(network).collect()
    }
}

/// Imager escapes each byte of a network's name as `\xHH`, which to YAML is a whole character.
fn from_escaped_bytes(name: &str) -> String {
    let bytes: Option<Vec<u8>> = name.chars().map(|c| c.try_into().ok()).collect();
    bytes.and_then(|bytes| String::from_utf8(bytes).ok()).unwrap_or(name.into())
}

fn yaml<T: DeserializeOwned + Default>(boot: &Boot, name: &str) -> Result<T> {
    let path = boot.0.join(name);
    if !path.exists() {
        return Ok(T::default());
    }
    // The parser's own message quotes the file, secrets included.
    let parsed = serde_saphyr::from_str::<Option<T>>(&files::read_text(&path, MAX_FILE)?);
    let parsed = parsed.ok().with_context(|| {
        format!(
            "{name} is not as Imager writes it, and is ignored; put the settings into piwit.toml"
        )
    })?;
    Ok(parsed.unwrap_or_default())
}
