//! Turns the settings into the files that the services read. A service whose file is missing
//! does not start.

use crate::certificate::Identity;
use crate::places::Places;
use crate::settings::{Accepted, CERTIFICATE, Settings, Wifi};
use crate::{programs, tls, wifi_key};
use anyhow::Result;
use piwit_base::files;
use std::{fs, path::Path};
use toml::Table;

/// The built-in broker's listener for programs on the box, as in `mosquitto.conf`.
const OWN_BROKER: &str = "mqtt://127.0.0.1:1884";
/// Of the user and group `piwit`.
const ID: u32 = 1000;

pub fn configure(accepted: &Accepted, passwords: Option<&str>, places: &Places) -> Result<()> {
    let settings = &accepted.settings;
    let write = |name: &str, text: &str| files::write(&places.run.join(name), text.as_bytes());
    write("hostname", &format!("{}\n", settings.hostname()))?;
    if !settings.wifi.name.is_empty() {
        write("private/wpa_supplicant.conf", &supplicant(&settings.wifi))?;
    }
    if !settings.ssh_key.is_empty() {
        write("authorized_keys", &format!("{}\n", settings.ssh_key))?;
    }
    if !settings.ssh_user.is_empty() {
        // A second name for the user `piwit`, in systemd's user database.
        let name = &settings.ssh_user;
        let user = serde_json::json!({
            "userName": name, "uid": ID, "gid": ID, "homeDirectory": "/home/piwit", "shell": "/bin/bash",
        });
        let path = places.root.join(format!("run/userdb/{name}.user"));
        files::write(&path, user.to_string().as_bytes())?;
    }

    let mut config = daemon(accepted, &places.run.join("config"))?;
    let at = |name| places.state.join(name).to_string_lossy().into_owned().into();
    config.insert("state_dir".into(), at(""));
    config.insert("docs".into(), at("docs"));
    config.insert("devices".into(), at("devices.toml"));
    config.insert("intents".into(), at("intents.toml"));
    if let Some(passwords) = passwords {
        write("config/passwords", passwords)?;
        let page = [
            ("listen", "[::]:443"),
            ("plain_listen", "[::]:80"),
            ("password_file", "passwords"),
            ("certificate", tls::CERTIFICATE),
        ];
        let page = Table::from_iter(page.map(|(key, value)| (key.into(), value.into())));
        config.insert("web".into(), page.into());
    }
    config.insert("on_box".into(), true.into());
    if places.has_data() {
        let mut settings = settings.clone();
        if settings.model.is_empty() {
            settings.model = fs::read_to_string(places.keys.join("model"))?.trim().into();
        }
        config.insert("model".into(), settings.model.clone().into());
        write("config/settings.toml", &settings.for_backups()?.to_string())?;
    }
    files::write(&places.config(), config.to_string().as_bytes())
}

/// Whether the daemon takes its part of the settings.
pub fn check(accepted: &Accepted, places: &Places) -> Result<()> {
    let folder = tempfile::tempdir_in(places.run.join("private"))?;
    let path = folder.path().join("piwit.toml");
    fs::write(&path, daemon(accepted, folder.path())?.to_string())?;
    // The line is one of our file, not of the owner's.
    ask_piwit(&[("--config", &path)], places).map_err(|error| {
        let message = error.to_string();
        let place = format!("{}, line ", path.display());
        let cause = message.strip_prefix(&place).and_then(|rest| rest.split_once(": "));
        anyhow::anyhow!("{}", cause.map_or(&*message, |(_, cause)| cause))
    })
}

/// Whether the page can show a certificate with this key.
pub fn check_certificate(identity: &Identity, places: &Places) -> Result<()> {
    let folder = tempfile::tempdir_in(places.run.join("private"))?;
    let config = format!("web = {{ certificate = '{}', key = '{}' }}", tls::CERTIFICATE, tls::KEY);
    let path = folder.path().join("piwit.toml");
    fs::write(&path, config)?;
    fs::write(folder.path().join(tls::CERTIFICATE), &identity.certificate)?;
    fs::write(folder.path().join(tls::KEY), &identity.key)?;
    let place = format!("{}/", folder.path().display());
    ask_piwit(&[("--config", &path)], places)
        .map_err(|error| anyhow::anyhow!("{}", error.to_string().replace(&place, "")))
}

/// Runs `piwit check` with these flags and files, and fails with its complaint.
pub fn ask_piwit(files: &[(&str, &Path)], places: &Places) -> Result<()> {
    let flags = files.iter().flat_map(|(flag, file)| [flag.as_ref(), file.as_os_str()]);
    programs::run(programs::piwit(places).arg("check").args(flags)).map(drop)
}

/// The owner's part of the daemon's configuration. A certificate goes into `folder`.
fn daemon(accepted: &Accepted, folder: &Path) -> Result<Table> {
    let Settings {
        node,
        group,
        time_zone,
        time_server,
        threads,
        kernels,
        commands,
        service,
        mut mqtt,
        home_assistant,
        zigbee2mqtt,
        mqtt_discovery,
        wyoming,
        upstream,
        ..
    } = accepted.settings.clone();
    mqtt.entry("broker").or_insert(OWN_BROKER.into());
    if let Some(file) = mqtt.get_mut("ca_file") {
        files::write(&folder.join(CERTIFICATE), accepted.certificate.as_bytes())?;
        *file = CERTIFICATE.into();
    }
    let values = [
        ("node", node),
        ("group", group),
        ("time_zone", time_zone),
        ("time_server", time_server),
        ("threads", threads),
        ("kernels", kernels),
    ];
    let tables = [
        ("commands", Some(commands)),
        ("service", Some(service)),
        ("mqtt", Some(mqtt)),
        ("home_assistant", Some(home_assistant)),
        ("zigbee2mqtt", zigbee2mqtt),
        ("mqtt_discovery", mqtt_discovery),
        ("wyoming", wyoming),
        ("upstream", upstream),
    ];
    let all = values.into_iter().chain(tables.map(|(key, table)| (key, table.map(Into::into))));
    Ok(all.filter_map(|(key, value)| Some((key.into(), value?))).collect())
}

/// The name and the key are in hex, so nothing in them can be taken for syntax.
fn supplicant(wifi: &Wifi) -> String {
    let country = if wifi.country.is_empty() { "00" } else { &wifi.country };
    let security = match wifi.open {
        true => "key_mgmt=NONE".into(),
        false => format!(
            "key_mgmt=WPA-PSK WPA-PSK-SHA256\nieee80211w=1\npsk={}",
            wifi_key::of(&wifi.name, &wifi.password)
        ),
    };
    let name = hex::encode(&wifi.name);
    format!("country={country}\nnetwork={{\nssid={name}\nscan_ssid=1\n{security}\n}}\n")
}
