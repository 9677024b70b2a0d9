//! `piwit.toml` as the owner typed it. We fill in and blank values, and keep everything else.

use crate::boot::{self, Boot};
use crate::places::Places;
use crate::settings::{Accepted, Settings};
use anyhow::{Result, anyhow};
use piwit_base::files::{self, Source};
use piwit_base::toml_comments;
use std::path::Path;
use toml::{Table, Value};
use toml_edit::{DocumentMut, Item};

const NAME: &str = "piwit.toml";
pub const OLD_NAME: &str = "piwit-old.toml";
const TEMPLATE: &str = include_str!("../../boot/piwit.toml");
/// The most that this file, a certificate or a file of Imager's may hold.
pub const MAX_FILE: u64 = 1 << 20;

pub struct Sheet {
    pub name: String,
    document: DocumentMut,
    as_found: String,
}

impl Sheet {
    pub fn template() -> Self {
        Self::parse(Source { name: NAME.into(), text: TEMPLATE.into() }).expect("it is valid")
    }

    /// The template, filled in with these settings.
    pub fn of(settings: &Table) -> Result<Self> {
        let mut sheet = Self::template();
        let editable = |value: &Value| value.to_string().parse::<toml_edit::Value>();
        for (key, value) in settings {
            let Some(section) = value.as_table() else {
                sheet.set(key, editable(value)?);
                continue;
            };
            sheet.document.entry(key).or_insert(toml_edit::table());
            for (name, value) in section {
                sheet.set(&format!("{key}.{name}"), editable(value)?);
            }
        }
        Ok(sheet)
    }

    /// The owner's file, unless it is missing or empty. The untouched template gives way to a copy
    /// that was saved under another name.
    pub fn find(boot: &Boot) -> Result<Option<Self>> {
        let mut paths = boot::namesakes(&boot.0, NAME);
        if paths.len() > 1 {
            paths.retain(|path| !Self::read(path).is_ok_and(|sheet| sheet.as_found == TEMPLATE));
        }
        let sheet = boot::only(paths)?.as_deref().map(Self::read).transpose()?;
        Ok(sheet.filter(|sheet| !sheet.document.is_empty()))
    }

    /// The owner's file or, if that is gone, a new one with the settings that the box runs with.
    pub fn found_or_stored(places: &Places) -> Result<Self> {
        let stored = || Self::of(&Table::try_from(Accepted::present(places)?.settings)?);
        Self::find(&places.boot)?.map_or_else(stored, Ok)
    }

    fn read(path: &Path) -> Result<Self> {
        Self::parse(Source { name: boot::shown(path), text: files::read_text(path, MAX_FILE)? })
    }

    fn parse(source: Source) -> Result<Self> {
        let document: DocumentMut =
            source.text.parse().map_err(|error: toml_edit::TomlError| {
                let advice =
                    "text goes between straight quotes: \"so\", or 'so' if it has \\ or \"";
                let at = error.span().map_or(0, |span| span.start);
                source.mistake(at, format!("{} ({advice})", error.message().trim()))
            })?;
        Ok(Self { name: source.name, as_found: document.to_string(), document })
    }

    pub fn settings(&self) -> Result<Settings> {
        let table = tidy(toml::from_str(&self.document.to_string())?);
        table.try_into().map_err(|error| anyhow!("{}: {error}", self.name))
    }

    /// Sets a value, given as `key` or `section.key`, unless the owner has set it.
    pub fn fill(&mut self, key: &str, value: &toml_edit::Value) {
        if value.as_str() != Some("") && self.text(key).is_empty() {
            self.set(key, value);
        }
    }

    pub fn blank(&mut self, key: &str) {
        if !self.text(key).is_empty() {
            self.set(key, "");
        }
    }

    /// Removes a key or a section. A text is only blanked, so that its comment stays.
    pub fn remove(&mut self, key: &str) -> Result<()> {
        if !self.text(key).is_empty() {
            self.blank(key);
            return Ok(());
        }
        toml_comments::keep_above(&mut self.document, |document| {
            let (table, name) = match key.split_once('.') {
                Some((section, name)) => {
                    let section = spelling(document.as_item(), section);
                    (document.get_mut(&section), name)
                }
                None => (Some(document.as_item_mut()), key),
            };
            let Some(table) = table else { return Ok(()) };
            let name = spelling(table, name);
            if table.get(&name).is_some_and(|item| !item.is_str()) {
                table.as_table_like_mut().into_iter().for_each(|table| drop(table.remove(&name)));
            }
            Ok(())
        })
    }

    pub fn text(&self, key: &str) -> &str {
        let step = |item, key| Item::get(item, spelling(item, key));
        let item = key.split('.').try_fold(self.document.as_item(), step);
        item.and_then(Item::as_str).unwrap_or_default()
    }

    pub fn set(&mut self, key: &str, value: impl Into<toml_edit::Value>) {
        let mut item = self.document.as_item_mut();
        for key in key.split('.') {
            if item.is_none() {
                *item = toml_edit::table();
            }
            let key = spelling(item, key);
            let Some(table) = item.as_table_like_mut() else { return };
            item = table.entry(&key).or_insert(Item::None);
        }
        let mut value = value.into();
        toml_comments::carry_over(item.as_value(), &mut value);
        *item = value.into();
    }

    pub fn save(&self, boot: &Boot) -> Result<()> {
        let text = self.document.to_string();
        if text == self.as_found { Ok(()) } else { boot.write(&self.name, &text) }
    }

    /// Takes the place of the owner's file, of which a copy is kept.
    pub fn replace(&self, old: Option<Self>, boot: &Boot) -> Result<()> {
        if let Some(old) = &old {
            boot.write(OLD_NAME, &old.as_found)?;
        }
        boot.write(&old.as_ref().unwrap_or(self).name, &self.document.to_string())
    }
}

/// Our name for a key, however it was typed.
fn usual(key: &str) -> String {
    match key.to_lowercase().replace('-', "_").as_str() {
        "wi_fi" => "wifi".into(),
        "host_name" => "hostname".into(),
        "timezone" => "time_zone".into(),
        "ssid" => "name".into(),
        key => key.into(),
    }
}

/// How a table spells one of our keys.
fn spelling(table: &Item, key: &str) -> String {
    let mut entries = table.as_table_like().into_iter().flat_map(|table| table.iter());
    entries.find(|(typed, _)| usual(typed) == key).map_or(key, |(typed, _)| typed).into()
}

/// With our names for the keys, and without those that were left empty.
fn tidy(table: Table) -> Table {
    let entry = |(key, value): (String, Value)| match value {
        Value::String(text) if text.is_empty() => None,
        Value::Table(table) => Some((usual(&key), tidy(table).into())),
        value => Some((usual(&key), value)),
    };
    table.into_iter().filter_map(entry).collect()
}
