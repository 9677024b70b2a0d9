//! The devices file as a spreadsheet saves it.

use super::Device;
use crate::base::files::Source;
use crate::base::template::{Payload, Template};
use crate::base::topic::Topic;
use anyhow::{Context, Result, bail, ensure};
use csv::StringRecord;
use toml::Spanned;

/// What each column may be headed, in lower case and with letters only.
const COLUMNS: [&[&str]; 16] = [
    &["id", "entityid", "entity", "deviceid"],
    &["name", "friendlyname", "devicename"],
    &["domain"],
    &["area", "room"],
    &["floor"],
    &["class", "deviceclass"],
    &["aliases", "alias"],
    &["keepon"],
    &["commandtopic"],
    &["payload"],
    &["statetopic"],
    &["statekey"],
    &["unit"],
    &["availabilitytopic"],
    &["preset"],
    &["channel"],
];
/// A heading with one of these words may mean the opposite of `confirm`.
const NEGATIONS: [&str; 5] = ["no", "not", "never", "skip", "without"];

struct Header {
    /// Where each of `COLUMNS` is.
    columns: [Option<usize>; COLUMNS.len()],
    /// Where the columns on confirmation are. Other columns are ignored, but a mark must not be.
    confirm: Vec<usize>,
    row: StringRecord,
}

/// The header is the first row that, with one of the usual separators, has an id and a name.
pub(super) fn read(source: &Source) -> Result<Vec<Spanned<Device>>> {
    // A record's position is where the one before ended, which may be before empty lines.
    let offset = |row: &StringRecord| {
        let start = row.position().map_or(0, |position| position.byte() as usize);
        source.text.len() - source.text[start..].trim_start_matches('\n').len()
    };
    for separator in *b",;\t|" {
        let mut reader = csv::ReaderBuilder::new();
        reader.delimiter(separator).has_headers(false).flexible(true).trim(csv::Trim::All);
        let mut rows = reader.from_reader(source.text.as_bytes()).into_records().flatten();
        let Some(header) = rows.find_map(Header::of) else { continue };
        header.check().map_err(|problem| source.mistake(offset(&header.row), problem))?;
        let device = |row: StringRecord| {
            let at = offset(&row);
            let device = header.device(&row).map_err(|problem| source.mistake(at, problem))?;
            Ok(Spanned::new(at..at, device))
        };
        let is_filled = |row: &StringRecord| row.iter().any(|cell| !cell.is_empty());
        return rows.filter(|row| is_filled(row) && *row != header.row).map(device).collect();
    }
    bail!("{} has no header row with the columns `id` and `name`", source.name)
}

impl Header {
    fn of(row: StringRecord) -> Option<Self> {
        let key = |cell: &str| cell.to_lowercase().replace(|c: char| !c.is_alphabetic(), "");
        let keys: Vec<_> = row.iter().map(key).collect();
        let columns = COLUMNS.map(|names| keys.iter().position(|key| names.contains(&&**key)));
        let is_confirm = |key: &str| {
            key.contains("confirm") && !key.starts_with("confirmed") || key.starts_with("askfirst")
        };
        let confirm = (0..keys.len()).filter(|at| is_confirm(&keys[*at])).collect();
        (columns[0].is_some() && columns[1].is_some()).then_some(Self { columns, confirm, row })
    }

    fn check(&self) -> Result<()> {
        for heading in self.confirm.iter().map(|at| &self.row[*at]) {
            let lower = heading.to_lowercase();
            ensure!(
                !lower.split(|c: char| !c.is_alphabetic()).any(|word| NEGATIONS.contains(&word)),
                "the column {heading:?} is unclear; call it confirm, with yes for a device that needs it"
            );
        }
        Ok(())
    }

    fn device(&self, row: &StringRecord) -> Result<Device> {
        ensure!(
            row.iter().skip(self.row.len()).all(str::is_empty),
            "the row has more cells than the header; quote a cell that holds the separator"
        );
        let cell = |at: usize| row.get(at).filter(|cell| !cell.is_empty()).map(str::to_owned);
        let [id, name, domain, area, floor, class, aliases, keep_on, wiring @ ..] =
            self.columns.map(|column| cell(column?));
        let [topic, payload, state_topic, state_key, unit, availability_topic, preset, channel] =
            wiring;
        let channel = channel.filter(|_| preset.is_some()).map(|it| it.parse()).transpose();
        let [id, name, domain, aliases] =
            [id, name, domain, aliases].map(Option::unwrap_or_default);
        ensure!(!name.contains('\n'), "a name runs over several lines; is a quote not closed?");
        let mut confirm = false;
        for text in self.confirm.iter().filter_map(|at| cell(*at)) {
            confirm |= yes_or_no("confirm", &text)?;
        }
        let aliases = aliases.split([',', ';', '|', '\n']).map(str::trim);
        let payload = payload.filter(|_| topic.is_some()).map(Template::try_from).transpose()?;
        Ok(Device {
            id,
            name,
            domain,
            area,
            floor,
            class,
            aliases: aliases.filter(|alias| !alias.is_empty()).map(str::to_owned).collect(),
            confirm,
            keep_on: keep_on.map(|text| yes_or_no("keep_on", &text)).transpose()?,
            topic: topic.map(Template::try_from).transpose()?,
            payload: payload.map(Payload::Any),
            state_topic: state_topic.map(Topic::try_from).transpose()?,
            state_key,
            unit,
            availability_topic: availability_topic.map(Topic::try_from).transpose()?,
            preset,
            channel: channel.context("the channel is no number")?,
            ..Device::default()
        })
    }
}

fn yes_or_no(column: &str, cell: &str) -> Result<bool> {
    match cell.to_lowercase().as_str() {
        "yes" | "y" | "true" | "1" | "x" => Ok(true),
        "no" | "n" | "false" | "0" => Ok(false),
        other => bail!("{column} is {other:?}; write yes or no"),
    }
}
