//! Changing a TOML file key by key, so that its comments and its layout stay.

use crate::base::toml_comments;
use anyhow::{Context, Result, ensure};
use toml_edit::{ArrayOfTables, DocumentMut, InlineTable, Item, Table, TableLike, Value};

/// `slots.grams.unit` has no more.
const MAX_DEPTH: usize = 4;

/// Sets the key at the end of a path from a table of the document or, without a value, removes it.
/// `new_table` makes the first table on the way, if that is missing.
pub fn set(
    document: &mut DocumentMut,
    table: impl FnOnce(&mut DocumentMut) -> Result<&mut dyn TableLike>,
    path: &[&str],
    value: Option<Value>,
    new_table: fn() -> Item,
) -> Result<()> {
    match value {
        None => toml_comments::keep_above(document, |it| set_in(table(it)?, path, None, new_table)),
        value => set_in(table(document)?, path, value, new_table),
    }
}

fn set_in(
    table: &mut dyn TableLike,
    path: &[&str],
    value: Option<Value>,
    new_table: fn() -> Item,
) -> Result<()> {
    ensure!(path.len() <= MAX_DEPTH, "a key is nested too deeply");
    match (path.split_first().context("a key is empty")?, value) {
        ((key, []), None) => drop(table.remove(key)),
        ((key, []), Some(mut value)) => {
            let item = table.entry(key).or_insert(Item::None);
            toml_comments::carry_over(item.as_value(), &mut value);
            *item = value.into();
        }
        ((key, _), None) if !table.contains_key(key) => {}
        ((key, rest), value) => {
            let inner = table.entry(key).or_insert_with(new_table).as_table_like_mut();
            set_in(
                inner.with_context(|| format!("{key} is no table"))?,
                rest,
                value,
                inline_table,
            )?;
        }
    }
    Ok(())
}

fn inline_table() -> Item {
    InlineTable::new().into()
}

/// One whose keys are written after its own and a dot, as `slots.grams` is.
pub fn dotted_table() -> Item {
    let mut table = InlineTable::new();
    table.set_dotted(true);
    table.into()
}

/// An entry of the devices file, by its id, or of a section of the intents file, by its key.
#[derive(Clone, Copy)]
pub struct EntryName<'a> {
    pub section: &'a str,
    pub key: &'a str,
}

impl EntryName<'_> {
    fn is_device(self) -> bool {
        self.section == "devices"
    }

    fn has_id(self, table: &Table) -> bool {
        table.get("id").and_then(Item::as_str).is_some_and(|id| id.trim() == self.key)
    }

    fn devices(document: &mut DocumentMut) -> Result<&mut ArrayOfTables> {
        let devices = document.entry("devices").or_insert(ArrayOfTables::new().into());
        devices
            .as_array_of_tables_mut()
            .context("The devices are not written as [[devices]], so edit the file as text.")
    }

    fn section(self, document: &mut DocumentMut) -> Result<&mut dyn TableLike> {
        let mut unwritten = Table::new();
        unwritten.set_implicit(true);
        let section = document.entry(self.section).or_insert(unwritten.into());
        section.as_table_like_mut().with_context(|| format!("{} is no table", self.section))
    }

    pub fn exists(self, document: &mut DocumentMut) -> Result<bool> {
        Ok(match self.is_device() {
            true => Self::devices(document)?.iter().any(|table| self.has_id(table)),
            false => self.section(document)?.contains_key(self.key),
        })
    }

    /// The entry, which is added if it is not there.
    pub fn table(self, document: &mut DocumentMut) -> Result<&mut dyn TableLike> {
        if !self.is_device() {
            let entry = self.section(document)?.entry(self.key).or_insert(toml_edit::table());
            return entry.as_table_like_mut().with_context(|| format!("{} is no table", self.key));
        }
        let devices = Self::devices(document)?;
        if !devices.iter().any(|table| self.has_id(table)) {
            devices.push(Table::from_iter([("id", self.key)]));
        }
        Ok(devices.iter_mut().find(|table| self.has_id(table)).expect("it was just added"))
    }

    pub fn remove(self, document: &mut DocumentMut) -> Result<()> {
        toml_comments::keep_above(document, |document| {
            match self.is_device() {
                true => Self::devices(document)?.retain(|table| !self.has_id(table)),
                false => drop(self.section(document)?.remove(self.key)),
            }
            Ok(())
        })?;
        // A file with nothing in it would be taken for a broken edit.
        document.entry("version").or_insert(toml_edit::value(1));
        Ok(())
    }
}
