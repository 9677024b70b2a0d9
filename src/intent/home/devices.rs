//! The devices file, as TOML or as a spreadsheet's CSV.

use crate::config::Topic;
use crate::files::Source;
use crate::template::{Payload, Template};
use anyhow::{Result, bail, ensure};
use serde::Deserialize;
use std::collections::HashSet;
use toml::Spanned;

const VERSION: u32 = 1;
pub const MAX_DEVICES: usize = 20_000;
pub const MAX_ALIASES: usize = 32;
pub const MAX_NAME_BYTES: usize = 200;
const COLUMNS: [&[&str]; 13] = [
    &["id", "entityid", "entity", "deviceid"],
    &["name", "friendlyname", "devicename"],
    &["domain"],
    &["area", "room"],
    &["floor"],
    &["class", "deviceclass"],
    &["aliases", "alias"],
    &["confirm"],
    &["commandtopic"],
    &["payload"],
    &["statetopic"],
    &["statekey"],
    &["unit"],
];

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Device {
    pub id: String,
    #[serde(default)]
    pub name: String,
    /// The default is the id's part before the dot.
    #[serde(default)]
    pub domain: String,
    pub area: Option<String>,
    pub floor: Option<String>,
    pub class: Option<String>,
    #[serde(default)]
    pub aliases: Vec<String>,
    /// Every action on it needs confirmation.
    #[serde(default)]
    pub confirm: bool,
    #[serde(alias = "command_topic")]
    pub topic: Option<Template>,
    pub payload: Option<Payload>,
    pub state_topic: Option<Topic>,
    /// Where the state is in a JSON payload, with dots between the levels.
    pub state_key: Option<String>,
    pub unit: Option<String>,
    #[serde(skip)]
    pub found: Found,
}

/// What only a bridge knows of a device.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Found {
    /// What the devices file may give in place of its id.
    pub keys: Vec<String>,
    /// Those that it had before a rename.
    pub former_keys: Vec<String>,
    /// The ids of a group's devices.
    pub members: Vec<String>,
    /// Those of them that are not offered to us by themselves.
    pub hidden_members: Vec<Device>,
    pub area_aliases: Vec<String>,
    pub floor_aliases: Vec<String>,
}

impl Device {
    /// Whether it is a device by itself, and not only an addition to one that a bridge finds.
    pub fn is_whole(&self) -> bool {
        self.name.contains(char::is_alphanumeric) && !self.domain.is_empty()
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    version: Option<crate::config::Within<VERSION>>,
    #[serde(default)]
    devices: Vec<Spanned<Device>>,
}

/// `bridged` allows entries that only add to a device which a bridge finds.
pub fn read(source: &Source, bridged: bool) -> Result<Vec<Device>> {
    let is_table =
        [".csv", ".tsv"].iter().any(|ending| source.name.to_lowercase().ends_with(ending));
    let File { version, devices: written } =
        if is_table { File { version: None, devices: table(source)? } } else { source.toml()? };
    // A file that states only its version is empty on purpose, not by accident.
    ensure!(version.is_some() || !written.is_empty(), "{} has no devices", source.name);
    ensure!(written.len() <= MAX_DEVICES, "{} has over {MAX_DEVICES} devices", source.name);
    let mut ids = HashSet::new();
    let check = |device: Spanned<Device>| {
        let at = device.span().start;
        let device =
            tidy(device.into_inner(), bridged).map_err(|problem| source.mistake(at, problem))?;
        ensure!(
            ids.insert(device.id.clone()),
            source.mistake(at, format!("the id {} is used twice", device.id))
        );
        Ok(device)
    };
    written.into_iter().map(check).collect()
}

fn tidy(mut device: Device, bridged: bool) -> Result<Device> {
    for text in [&mut device.area, &mut device.floor, &mut device.class] {
        *text = text.take().map(|text| text.trim().to_owned()).filter(|text| !text.is_empty());
    }
    (device.id, device.name) = (device.id.trim().into(), device.name.trim().into());
    ensure!(!device.id.is_empty(), "a device has no id");
    if device.domain.trim().is_empty() {
        device.domain = device.id.split_once('.').unwrap_or_default().0.into();
    }
    let Device { id, name, domain, topic, payload, .. } = &device;
    if !bridged {
        ensure!(name.contains(char::is_alphanumeric), "{id} has no name");
        ensure!(
            id.contains('.') || !domain.is_empty(),
            "{id} needs a domain, such as light or switch"
        );
    }
    ensure!(topic.is_some() || payload.is_none(), "{id} has a payload but no topic");
    topic.iter().try_for_each(Template::check_topic)?;
    let key = |text: &str| text.trim().to_lowercase().replace([' ', '-'], "_");
    (device.domain, device.class) = (key(&device.domain), device.class.as_deref().map(key));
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

/// The header is the first row that, with one of the usual separators, has an id and a name.
fn table(source: &Source) -> Result<Vec<Spanned<Device>>> {
    for separator in *b",;\t|" {
        let mut reader = csv::ReaderBuilder::new();
        reader.delimiter(separator).has_headers(false).flexible(true).trim(csv::Trim::All);
        let mut rows = reader.from_reader(source.text.as_bytes()).into_records().flatten();
        let Some((header, columns)) = rows.find_map(|row| columns(&row).map(|found| (row, found)))
        else {
            continue;
        };
        let device = |row: csv::StringRecord| {
            // A record's position is where the one before ended, which may be before empty lines.
            let start = row.position().map_or(0, |position| position.byte() as usize);
            let at = source.text.len() - source.text[start..].trim_start_matches('\n').len();
            if row.iter().skip(header.len()).any(|cell| !cell.is_empty()) {
                bail!(source.mistake(
                    at,
                    "the row has more cells than the header; quote a cell that holds the separator"
                ));
            }
            let [id, name, domain, area, floor, class, aliases, confirm, wiring @ ..] = columns
                .map(|column| column.and_then(|at| row.get(at)).unwrap_or_default().to_owned());
            if name.contains('\n') {
                bail!(source.mistake(at, "a name runs over several lines; is a quote not closed?"));
            }
            let confirm = match confirm.to_lowercase().as_str() {
                "yes" | "y" | "true" | "1" | "x" => true,
                "no" | "n" | "false" | "0" | "" => false,
                other => {
                    bail!(source.mistake(at, format!("confirm is {other:?}; write yes or no")))
                }
            };
            let aliases = aliases
                .split([',', ';', '|', '\n'])
                .map(str::trim)
                .filter(|alias| !alias.is_empty());
            let (area, floor, class) = (Some(area), Some(floor), Some(class));
            let aliases = aliases.map(str::to_owned).collect();
            let wired = wired(wiring).map_err(|problem| source.mistake(at, problem))?;
            let device = Device { id, name, domain, area, floor, class, aliases, confirm, ..wired };
            Ok(Spanned::new(at..at, device))
        };
        let filled = rows.filter(|row| row.iter().any(|cell| !cell.is_empty()) && *row != header);
        return filled.map(device).collect();
    }
    bail!("{} has no header row with the columns `id` and `name`", source.name)
}

/// A device with the cells that tie it to MQTT.
fn wired(cells: [String; 5]) -> Result<Device> {
    let [topic, payload, state_topic, state_key, unit] =
        cells.map(|cell| Some(cell).filter(|cell| !cell.is_empty()));
    let payload = payload.filter(|_| topic.is_some()).map(Template::try_from).transpose()?;
    Ok(Device {
        topic: topic.map(Template::try_from).transpose()?,
        payload: payload.map(Payload::Any),
        state_topic: state_topic.map(Topic::try_from).transpose()?,
        state_key,
        unit,
        ..Device::default()
    })
}

/// Where each of `COLUMNS` is, if this row is the header.
fn columns(row: &csv::StringRecord) -> Option<[Option<usize>; COLUMNS.len()]> {
    let key = |cell: &str| cell.to_lowercase().replace(|c: char| !c.is_alphabetic(), "");
    let found =
        COLUMNS.map(|names| row.iter().position(|cell| names.contains(&key(cell).as_str())));
    (found[0].is_some() && found[1].is_some()).then_some(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn devices(name: &str, text: &str) -> Result<Vec<Device>> {
        read(&Source { name: name.into(), text: text.into() }, false)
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
    fn a_mistake_names_its_line() {
        for (csv, message) in [
            ("id,name\nfan.a,A\n\nfan.a,B\n", "d.csv, line 4: the id fan.a is used twice"),
            ("id,name\nfan,A\n", "d.csv, line 2: fan needs a domain"),
            ("id,name\nfan.a,A, big\n", "d.csv, line 2: the row has more cells"),
            ("fan.a,A\n", "d.csv has no header row"),
        ] {
            let error = devices("d.csv", csv).unwrap_err().to_string();
            assert!(error.starts_with(message), "{error}");
        }
    }
}
