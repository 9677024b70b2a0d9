//! The page's list of devices, and the trial of one that is not saved yet.

use super::answer::{self, Answer};
use super::catalogues::{CatalogueFile, EntryEdit, without_place};
use super::transfer::blocking;
use super::{Visit, today};
use crate::daemon::{self, DeviceView};
use crate::home::{Device, devices_file, presets, wired};
use crate::language::text::fold;
use crate::language::{LANGUAGE, Message};
use anyhow::{Context, anyhow};
use serde_json::{Value, json};
use std::collections::{BTreeSet, HashMap};

/// A longer list has to be narrowed by a filter.
const MAX_LISTED: usize = 500;
/// The kinds of device that a form offers a preset for.
const PRESET_DOMAINS: [&str; 4] = ["light", "switch", "fan", "cover"];

fn state_in_words(device: &Device, view: &DeviceView) -> Option<String> {
    Some(Message::State(device, view.state.as_ref()?).to_string())
}

/// What has come of the last command to each of some devices.
pub async fn progress(mut visit: Visit) -> Answer {
    let (mut ids, home) =
        (visit.json::<Vec<String>>().await?, visit.daemon.home().borrow().clone());
    ids.truncate(MAX_LISTED);
    let views = visit.daemon.inquire(|reply| daemon::Message::Devices(ids.clone(), reply)).await;
    let row = |(id, view): (&String, &DeviceView)| {
        let device = home.device(id)?;
        Some(
            json!({ "name": device.name, "state": state_in_words(device, view), "progress": view.progress }),
        )
    };
    let rows = Value::from_iter(ids.iter().zip(views.iter().flatten()).filter_map(row));
    Ok(answer::json(&json!({ "status": "ok", "devices": rows })))
}

pub async fn list(visit: Visit) -> Answer {
    let (home, filter) = (visit.daemon.home().borrow().clone(), fold(visit.given("filter").trim()));
    let config = visit.server.config.clone();
    let file = blocking(move || CatalogueFile::of(&config, "devices")?.entries()).await;
    let written = file.iter().flat_map(|file| file["devices"].as_array()).flatten();
    let entries: HashMap<_, _> =
        written.filter_map(|it| Some((it["id"].as_str()?.trim().to_lowercase(), it))).collect();

    let is_wanted = |at: &usize| {
        let device = &home.devices()[*at];
        device.names().chain(&device.area).any(|name| fold(name).contains(&filter))
    };
    let mut numbers: Vec<_> = (0..home.devices().len()).filter(is_wanted).collect();
    numbers.sort_by_cached_key(|at| {
        let device = &home.devices()[*at];
        (device.area.is_none(), device.area.as_deref().map(fold), fold(&device.name))
    });
    let total = numbers.len();
    numbers.truncate(MAX_LISTED);
    let ids = numbers.iter().map(|at| home.devices()[*at].id.clone()).collect();
    let row = |(at, view): (&usize, &DeviceView)| {
        let (device, DeviceView { state, source, controls, progress }) =
            (&home.devices()[*at], view);
        // The parts of one piece of hardware share its keys, and its entry names the main part.
        let is_main_part = |key: &&String| {
            let parts = home.devices().iter().filter(|it| it.discovery.keys.contains(key));
            parts.min_by_key(|it| it.is_sensor()).is_some_and(|main| main.id == device.id)
        };
        let written = |key: &String| entries.get(&key.to_lowercase());
        let shared = device.discovery.keys.iter().filter(|key| written(key).is_some());
        let entry = [&device.id].into_iter().chain(shared.filter(is_main_part)).find_map(written);
        json!({
            "id": device.id, "name": device.name, "area": device.area, "domain": device.domain,
            "state": state_in_words(device, view),
            "is_on": state.as_ref().filter(|it| it.is_known()).map(|it| it.is("on") && it.value != "unlocked"),
            "level": state.as_ref().and_then(|it| it.percent).map(f64::round),
            "setpoint": state.as_ref().and_then(|it| it.setpoint),
            "controls": controls, "progress": progress, "class": device.class,
            "source": Message::Source(*source).to_string(),
            "is_guarded": home.is_protected(*at),
            "is_own": source.is_none() && entry.is_some(),
            "is_reading": device.discovery.is_reading,
            "entry": entry,
        })
    };
    let views = visit.daemon.inquire(|reply| daemon::Message::Devices(ids, reply)).await;
    let devices: Vec<_> = numbers.iter().zip(views.iter().flatten()).map(row).collect();
    let left_out = home
        .left_out()
        .take(MAX_LISTED)
        .map(|(name, why)| json!([name, Message::LeftOut(why).to_string()]));
    Ok(answer::json(&json!({
        "status": "ok",
        "devices": devices,
        "total": total,
        "presets": presets::domains(&PRESET_DOMAINS),
        "rooms": BTreeSet::from_iter(home.devices().iter().filter_map(|it| it.area.as_ref())),
        "left_out": Value::from_iter(left_out),
        "no_forms": file.as_ref().err().map(ToString::to_string),
    })))
}

/// Switches a device as its form has it. That passes the gate like any command.
pub async fn try_out(mut visit: Visit) -> Answer {
    let home = visit.daemon.home().borrow().clone();
    let (mut edit, turns_on) = (visit.json::<EntryEdit>().await?, visit.given("on") == "true");
    let file = CatalogueFile::of(&visit.server.config, "devices")?;
    let intent = blocking(move || {
        let before = file.entries()?;
        edit.settle_key(&before, &home);
        let draft = file.edited(&edit)?;
        edit.check(&before, &draft.toml()?, &home)?;
        file.check(&draft)?;
        let mut devices = devices_file::read(&draft)?.into_iter().map(toml::Spanned::into_inner);
        let device =
            devices.find(|device| device.id == edit.key).context("There is no such device.")?;
        let label = Message::Switch(&device, turns_on).to_string();
        wired::trial(&device, turns_on, label, LANGUAGE)
            .map_err(|why| anyhow!("That can't be tried: {}.", Message::Failure(&why)))
    });
    let intent = intent.await.map_err(without_place)?;
    Ok(answer::json(&today::put_to_gate(&visit, intent).await))
}
