//! The devices file, as TOML or as a spreadsheet's CSV.

use super::device::{Device, MAX_ALIASES, MAX_DEVICES, MAX_NAME_BYTES};
use super::{devices_csv, presets};
use crate::base::files::Source;
use crate::base::template::Template;
use anyhow::{Result, ensure};
use serde::Deserialize;
use std::collections::HashSet;
use toml::Spanned;

const VERSION: u32 = 1;
/// Of one device.
const MAX_FUNCTIONS: usize = 32;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    version: Option<crate::config::Within<VERSION>>,
    #[serde(default)]
    devices: Vec<Spanned<Device>>,
}

/// The entries, each with its place in the file. One that is not a whole device adds to a device
/// which a bridge finds, and waits while there is none.
pub fn read(source: &Source) -> Result<Vec<Spanned<Device>>> {
    let is_table =
        [".csv", ".tsv"].iter().any(|ending| source.name.to_lowercase().ends_with(ending));
    let File { version, devices: written } = if is_table {
        File { version: None, devices: devices_csv::read(source)? }
    } else {
        source.toml()?
    };
    // A file that states only its version is empty on purpose, not by accident.
    ensure!(version.is_some() || !written.is_empty(), "{} has no devices", source.name);
    ensure!(written.len() <= MAX_DEVICES, "{} has over {MAX_DEVICES} devices", source.name);
    let mut ids = HashSet::new();
    let check = |device: Spanned<Device>| {
        let at = device.span().start;
        let device = tidy(device.into_inner()).map_err(|problem| source.mistake(at, problem))?;
        ensure!(
            ids.insert(device.id.clone()),
            source.mistake(at, format!("the id {} is used twice", device.id))
        );
        Ok(Spanned::new(at..at, device))
    };
    written.into_iter().map(check).collect()
}

fn tidy(mut device: Device) -> Result<Device> {
    for text in [&mut device.area, &mut device.floor, &mut device.class] {
        *text = text.take().map(|text| text.trim().to_owned()).filter(|text| !text.is_empty());
    }
    (device.id, device.name) = (device.id.trim().into(), device.name.trim().into());
    ensure!(!device.id.is_empty(), "a device has no id");
    if device.domain.trim().is_empty() {
        device.domain = device.id.split_once('.').unwrap_or_default().0.into();
    }
    let key = |text: &str| text.trim().to_lowercase().replace([' ', '-'], "_");
    (device.domain, device.class) = (key(&device.domain), device.class.as_deref().map(key));
    device.topics = device.topics.into_iter().map(|(name, it)| (key(&name), it)).collect();
    device.readings = device.readings.into_iter().map(|(name, it)| (key(&name), it)).collect();
    device.ranges = device.ranges.into_iter().map(|(name, it)| (key(&name), it)).collect();
    let device = presets::apply(device)?;
    let Device { id, topic, payload, .. } = &device;
    ensure!(device.is_wired() || payload.is_none(), "{id} has a payload but no topic");
    topic.iter().chain(device.topics.values()).try_for_each(Template::check_topic)?;
    ensure!(
        device.topics.len().max(device.readings.len()) <= MAX_FUNCTIONS,
        "{id} has over {MAX_FUNCTIONS} topics or readings"
    );
    for (slot, [start, end]) in &device.ranges {
        let is_ordered = start < end || start > end && slot != "temperature";
        ensure!(is_ordered, "{id}: the range of {slot} must go from one number to a higher one");
    }
    let names = [&device.id, &device.name]
        .into_iter()
        .chain(&device.area)
        .chain(&device.floor)
        .chain(&device.aliases);
    ensure!(
        names.map(String::len).max() <= Some(MAX_NAME_BYTES),
        "a name is over {MAX_NAME_BYTES} bytes"
    );
    ensure!(device.aliases.len() <= MAX_ALIASES, "{} has over {MAX_ALIASES} aliases", device.id);
    Ok(device)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn devices(name: &str, text: &str) -> Result<Vec<Device>> {
        let devices = read(&Source { name: name.into(), text: text.into() })?;
        Ok(devices.into_iter().map(Spanned::into_inner).collect())
    }

    #[test]
    fn a_spreadsheet_gives_what_toml_gives() {
        let toml = "[[devices]]\nid = 'fan.loft'\nname = 'Big Fan'\narea = 'Loft'\naliases = ['whirly', 'b']";
        let expected = devices("d.toml", toml).unwrap();
        assert_eq!(expected[0].domain, "fan");
        for csv in [
            "id,name,area,aliases\nfan.loft,Big Fan,Loft,\"whirly, b\"\n",
            "My devices;;\n\nRoom;Entity ID;NAME;Notes;Alias\n;;;;\n Loft ;fan.loft;Big Fan;old;whirly|b\n",
            "id\tname\tdomain\tarea\taliases\nfan.loft\tBig Fan\tFan\tLoft\twhirly;b",
        ] {
            assert_eq!(devices("D.CSV", csv).unwrap(), expected, "{csv}");
        }
    }

    #[test]
    fn a_column_on_confirmation_is_honoured_however_it_is_headed() {
        for heading in
            ["confirm", "Needs confirmation", "Confirm?", "requires_confirm", "Ask first"]
        {
            let csv = format!("id,name,Confirmed by,{heading}\nfan.a,A,Jo,Yes\nfan.b,B,Jo,");
            let marks = Vec::from_iter(devices("d.csv", &csv).unwrap().iter().map(|it| it.confirm));
            assert_eq!(marks, [true, false], "{heading}");
        }
        let error = devices("d.csv", "id,name,Skip confirmation\nfan.a,A,no").unwrap_err();
        assert!(error.to_string().contains("line 1: the column \"Skip confirmation\""), "{error}");
    }

    #[test]
    fn a_mistake_names_its_line() {
        for (csv, message) in [
            ("id,name\nfan.a,A\n\nfan.a,B\n", "d.csv, line 4: the id fan.a is used twice"),
            ("id,name\nfan.a,A, big\n", "d.csv, line 2: the row has more cells"),
            ("fan.a,A\n", "d.csv has no header row"),
        ] {
            let error = devices("d.csv", csv).unwrap_err().to_string();
            assert!(error.starts_with(message), "{error}");
        }
    }
}
