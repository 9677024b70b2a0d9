//! What a form must not save, though its file would still load. Each mistake names its field.

use super::answer::in_field;
use super::catalogues::EntryEdit;
use crate::home::{Device, Home};
use crate::language::text::{fold, spoken};
use crate::understand::agreement;
use anyhow::{Result, ensure};
use serde_json::Value;

fn texts<'a>(entry: &'a Value, key: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    entry[key].as_array().into_iter().flatten().filter_map(Value::as_str)
}

fn is_same(a: &str, b: &str) -> bool {
    let bare = |text| fold(text).replace(|c: char| !c.is_alphanumeric(), "");
    bare(a) == bare(b)
}

/// `entry` is the device's as it would be in the file, and `before` as it is now.
pub fn device(edit: &EntryEdit, entry: &Value, before: &Value, home: &Home) -> Result<()> {
    let present = edit.device_id.as_ref().and_then(|id| home.device(id));
    let text = |key: &str| entry[key].as_str().map(str::trim).filter(|it| !it.is_empty());
    let name = text("name").or(present.map(|it| &*it.name)).unwrap_or_default();
    ensure!(
        name.contains(char::is_alphanumeric),
        in_field("name", "A name needs a letter or a digit.")
    );

    let room = text("area").or(present.and_then(|it| it.area.as_deref()));
    let is_rival = |other: &&Device| {
        let is_elsewhere = room.zip(other.area.as_deref()).is_some_and(|(a, b)| !is_same(a, b));
        Some(&other.id) != edit.device_id.as_ref() && !is_elsewhere
    };
    let names =
        [("name", name)].into_iter().chain(texts(entry, "aliases").map(|it| ("aliases", it)));
    for (field, name) in names.filter(|(field, _)| edit.touches(field) || edit.touches("area")) {
        let mut rivals = home.devices().iter().filter(is_rival);
        if let Some(other) = rivals.find(|it| it.names().any(|known| is_same(known, name))) {
            let advice = "Choose another name, or give each its own room.";
            return Err(in_field(field, format!("“{name}” is taken, by {}. {advice}", other.name)));
        }
    }

    let has_route = |it: &Value| {
        ["topic", "topics", "state_topic", "readings"].iter().any(|key| !it[key].is_null())
    };
    let is_sensor = text("domain")
        .unwrap_or(&edit.key)
        .split('.')
        .next()
        .is_some_and(|it| it.ends_with("sensor"));
    ensure!(
        has_route(entry) || !edit.is_new && !has_route(before),
        in_field(
            if is_sensor { "state_topic" } else { "topic" },
            "Without its topic, piwit can't reach it."
        )
    );
    ensure!(
        !(entry["preset"] == "tasmota" && entry["channel"] == 0),
        in_field("channel", "Tasmota counts its outputs from 1.")
    );
    Ok(())
}

/// The phrases that a routine would have and has not had, each with its field.
pub fn new_phrases(key: &str, entry: &Value, before: &Value) -> Vec<(&'static str, String)> {
    let phrases =
        texts(entry, "phrases").filter(|it| !texts(before, "phrases").any(|old| old == *it));
    let name = before.is_null().then(|| ("name", spoken(key)));
    name.into_iter().chain(phrases.map(|it| ("phrases", it.into()))).collect()
}

/// `all` has the routines as they would be in the file.
pub fn routine(key: &str, all: &Value, before: &Value) -> Result<()> {
    ensure!(
        texts(&all[key], "steps").next().is_some(),
        in_field("steps", "Give it at least one command.")
    );
    for (field, phrase) in new_phrases(key, &all[key], before) {
        ensure!(
            agreement(&phrase).is_none(),
            in_field(
                field,
                format!("“{phrase}” answers piwit's own questions, so it can't start a routine.")
            )
        );
        let mut others = all.as_object().into_iter().flatten().filter(|it| it.0 != key);
        let has_it = |(name, it): &(&String, &Value)| {
            texts(it, "phrases").chain([&***name]).any(|known| is_same(known, &phrase))
        };
        if let Some((other, _)) = others.find(has_it) {
            return Err(in_field(field, format!("“{phrase}” starts the routine {other} already.")));
        }
    }
    Ok(())
}

pub fn intent(entry: &Value) -> Result<()> {
    let is_told = texts(entry, "examples").next().is_some() || entry["description"].is_string();
    ensure!(is_told, in_field("examples", "Say what it does, or give some ways to ask for it."));
    Ok(())
}
