//! Home Assistant's registries, as our devices.

use super::services::{Entity, SATELLITES, state_key};
use crate::home::{Device, Discovered, Discovery, Room};

use serde_json::Value;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

pub const EXPOSED: &str = "homeassistant/expose_entity/list";
pub const ENTRIES: &str = "config/entity_registry/get_entries";
pub const STATES: &str = "get_states";
const DEVICES: &str = "config/device_registry/list";
const AREAS: &str = "config/area_registry/list";
const FLOORS: &str = "config/floor_registry/list";
const CONFIG: &str = "get_config";
/// Those that are asked for first.
pub const LISTS: [&str; 5] = [CONFIG, DEVICES, AREAS, FLOORS, EXPOSED];

/// A domain, a bit of its `supported_features`, and our name for that function.
const FUNCTIONS: [(&str, u64, &str); 2] = [("cover.", 128, "tilt"), ("fan.", 2, "oscillating")];

/// The entities that Assist may use.
pub fn exposed(list: &Value) -> HashSet<String> {
    let all = list["exposed_entities"].as_object().into_iter().flatten();
    all.filter(|(_, to)| to["conversation"] == true).map(|(id, _)| id.clone()).collect()
}

fn by<'a>(list: &'a Value, key: &str) -> HashMap<&'a str, &'a Value> {
    list.as_array()
        .into_iter()
        .flatten()
        .filter_map(|entry| Some((entry[key].as_str()?, entry)))
        .collect()
}

fn get<'a>(all: &HashMap<&str, &'a Value>, id: &Value) -> &'a Value {
    id.as_str().and_then(|id| all.get(id).copied()).unwrap_or(&Value::Null)
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::trim).filter(|text| !text.is_empty()).map(str::to_owned)
}

fn texts(list: &Value) -> Vec<String> {
    list.as_array().into_iter().flatten().filter_map(text).collect()
}

/// The exposed entities, and the room of each of Home Assistant's devices.
pub fn read(
    lists: &Value,
    exposed: &HashSet<String>,
) -> (Vec<Discovered>, HashMap<String, String>) {
    let (states, hardware) = (by(&lists[STATES], "entity_id"), by(&lists[DEVICES], "id"));
    let (areas, floors) = (by(&lists[AREAS], "area_id"), by(&lists[FLOORS], "floor_id"));
    // An entity is where its device is, and that where its parent is, unless they say otherwise.
    let area_of = |entry: &Value, device: &Value| {
        let ids = [entry, device, get(&hardware, &device["parent_device_id"])]
            .map(|holder| &holder["area_id"]);
        ids.into_iter().find(|id| !id.is_null()).map_or(&Value::Null, |id| get(&areas, id))
    };
    let area_ids =
        areas.iter().filter_map(|(id, area)| Some((text(&area["name"])?, id.to_string())));
    let area_ids: Arc<HashMap<_, _>> = Arc::new(area_ids.collect());

    let bare = |id: &String| {
        let (attributes, (domain, object)) =
            (&states.get(&**id)?["attributes"], id.split_once('.')?);
        Some(Device {
            id: id.clone(),
            name: text(&attributes["friendly_name"]).unwrap_or(object.replace('_', " ")),
            domain: domain.into(),
            class: text(&attributes["device_class"]),
            unit: text(&lists[CONFIG]["unit_system"]["temperature"])
                .filter(|_| domain == "climate"),
            ..Device::default()
        })
    };
    let entity = |id: &String| {
        let entry = &lists[ENTRIES][id];
        let holder = get(&hardware, &entry["device_id"]);
        let area = area_of(entry, holder);
        let (floor, members) = (get(&floors, &area["floor_id"]), members(id, &states));
        // What the devices file says of a Zigbee address holds for this way to that device too.
        let identifiers = holder["identifiers"].as_array().into_iter().flatten();
        let addresses =
            identifiers.filter_map(|pair| pair[1].as_str()?.strip_prefix("zigbee2mqtt_"));
        let addresses: Vec<_> = addresses.map(str::to_owned).collect();
        let features = states.get(&**id)?["attributes"]["supported_features"].as_u64().unwrap_or(0);
        let functions = FUNCTIONS
            .iter()
            .filter(|(domain, bit, _)| id.starts_with(domain) && features & bit != 0);
        let device = Device {
            area: text(&area["name"]),
            floor: text(&floor["name"]),
            aliases: texts(&entry["aliases"]),
            discovery: Discovery {
                // The registry's own id outlasts a change of the entity's.
                serials: Vec::from_iter(text(&entry["id"])),
                identity: text(&entry["id"]).map(|id| format!("home_assistant:{id}")),
                address: addresses.first().cloned(),
                keys: [id.clone()].into_iter().chain(addresses).collect(),
                members,
                functions: functions.map(|it| it.2).collect(),
                unique_id: text(&entry["unique_id"]).filter(|_| entry["platform"] == "mqtt"),
                state_keys: vec![state_key(id)],
                hidden: !exposed.contains(id),
                area_aliases: texts(&area["aliases"]),
                floor_aliases: texts(&floor["aliases"]),
                ..Discovery::default()
            },
            ..bare(id)?
        };
        let driver = Entity { id: id.clone(), area_ids: area_ids.clone() };
        Some(Discovered { device, driver: exposed.contains(id).then(|| Arc::new(driver) as _) })
    };
    let mut found: Vec<_> = reachable(&lists[STATES], exposed).iter().filter_map(entity).collect();
    found.sort_by(|a, b| a.device.id.cmp(&b.device.id));
    // As for Home Assistant's own agent, satellites need not be exposed to be spoken through.
    found.retain(|it| it.device.domain != "assist_satellite");
    if states.keys().any(|id| id.starts_with("assist_satellite.")) {
        let discovery = Discovery { keys: vec![SATELLITES.into()], ..Discovery::default() };
        let device = Device {
            id: SATELLITES.into(),
            name: "Assist satellites".into(),
            domain: "assist_satellite".into(),
            discovery,
            ..Device::default()
        };
        found.push(Discovered {
            device,
            driver: Some(Arc::new(Entity { id: SATELLITES.into(), area_ids })),
        });
    }
    let room = |(id, device): (&&str, &&Value)| {
        Some((id.to_string(), text(&area_of(&Value::Null, device)["name"])?))
    };
    (found, hardware.iter().filter_map(room).collect())
}

pub fn rooms(lists: &Value) -> Vec<Room> {
    let room =
        |area: &Value| Some(Room { name: text(&area["name"])?, aliases: texts(&area["aliases"]) });
    lists[AREAS].as_array().into_iter().flatten().filter_map(room).collect()
}

/// The problem, if a voice assistant that uses piwit carries commands out before piwit hears them.
pub fn bypass(pipelines: &Value) -> Option<String> {
    let is_bypassed = |it: &&Value| {
        it["prefer_local_intents"] == true
            && text(&it["conversation_engine"]).is_some_and(|agent| agent.contains("piwit"))
    };
    let name = text(&pipelines["pipelines"].as_array()?.iter().find(is_bypassed)?["name"])?;
    Some(format!(
        "the voice assistant {name:?} has \"Prefer handling commands locally\" on, so Home Assistant unlocks doors without piwit's question; turn it off"
    ))
}

/// The exposed entities, and those that only their groups and scenes reach.
pub fn reachable(states: &Value, exposed: &HashSet<String>) -> HashSet<String> {
    let states = by(states, "entity_id");
    exposed.iter().flat_map(|id| members(id, &states)).chain(exposed.clone()).collect()
}

/// What a group or a scene sets, with the members of any group within it.
fn members(id: &str, states: &HashMap<&str, &Value>) -> Vec<String> {
    let listed = |id: &str| {
        let attributes = states.get(id).map_or(&Value::Null, |state| &state["attributes"]);
        [texts(&attributes["entity_id"]), texts(&attributes["group_entities"])].concat()
    };
    let (mut all, mut at) = (indexmap::IndexSet::<String>::from_iter(listed(id)), 0);
    while let Some(member) = all.get_index(at) {
        all.extend(listed(member));
        at += 1;
    }
    all.into_iter().filter(|member| member != id).collect()
}
