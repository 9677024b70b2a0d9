//! One entity: the service that carries out each intent, and its state.

use crate::act::{CANT, Driver, Errand, Heard, Plan, State};
use crate::intent::Intent;
use serde_json::{Map, Value, json};
use std::{collections::HashMap, sync::Arc};

/// Starts an entity's key in `Heard`. No topic has this character.
pub const STATE_KEY: char = '#';
pub const SEARCH: &str = "media_player.search_media";
const KEPT: [&str; 9] = [
    "supported_color_modes",
    "unit_of_measurement",
    "temperature_unit",
    "temperature",
    "current_temperature",
    "brightness",
    "current_position",
    "percentage",
    "volume_level",
];

pub struct Entity {
    pub id: String,
    /// By the areas' names.
    pub area_ids: Arc<HashMap<String, String>>,
}

pub fn keep_state(heard: &mut Heard, id: &str, state: &Value) {
    let kept = KEPT
        .iter()
        .filter_map(|key| Some((key.to_string(), state["attributes"].get(key)?.clone())));
    let kept: Map<_, _> = kept.chain([("state".into(), state["state"].clone())]).collect();
    heard.put(&format!("{STATE_KEY}{id}"), Value::from(kept).to_string().as_bytes());
}

pub fn message(name: &str, data: Value) -> Value {
    let (domain, service) = name.split_once('.').expect("a service has a domain");
    json!({ "type": "call_service", "domain": domain, "service": service, "service_data": data, "return_response": name == SEARCH })
}

/// The call that plays the best result of a search.
pub fn play_first(result: &Value, player: &str) -> Option<Value> {
    let first = result["response"][player]["result"].get(0)?;
    let data = json!({ "entity_id": player, "media_content_id": first["media_content_id"], "media_content_type": first["media_content_type"] });
    Some(message("media_player.play_media", data))
}

impl Entity {
    fn domain(&self) -> &str {
        self.id.split('.').next().unwrap_or_default()
    }

    fn heard(&self, heard: &Heard) -> Value {
        heard.get(&format!("{STATE_KEY}{}", self.id)).unwrap_or_default()
    }
}

impl Driver for Entity {
    fn plan(&self, intent: &Intent, heard: &Heard) -> Result<Plan, String> {
        // Home Assistant passes over such an entity, and reports success.
        let now = self.heard(heard);
        if now["state"] == "unavailable" {
            return Err("it is unavailable".into());
        }
        let slot = |name| intent.slots.get(name).cloned().unwrap_or_default();
        // It also drops a value that a light has no use for.
        if let Some(modes) =
            now["supported_color_modes"].as_array().filter(|_| intent.name == "HassLightSet")
        {
            let has = |wanted: &[&str]| {
                modes.iter().any(|mode| wanted.iter().any(|wanted| mode == wanted))
            };
            let coloured = has(&["hs", "xy", "rgb", "rgbw", "rgbww"]);
            let can = |slot: &String| match &**slot {
                "color" => coloured,
                "temperature" => coloured || has(&["color_temp"]),
                _ => !has(&["onoff"]),
            };
            if !intent.slots.keys().all(can) {
                return Err(CANT.into());
            }
        }
        let share = |name| slot(name).as_f64().map(|percent| percent / 100.0);
        let (service, mut data) = match (intent.name.trim_start_matches("Hass"), self.domain()) {
            ("TurnOn", "lock") => ("lock", json!({})),
            ("TurnOff", "lock") => ("unlock", json!({})),
            ("TurnOn", "cover") => ("open_cover", json!({})),
            ("TurnOff", "cover") => ("close_cover", json!({})),
            ("TurnOn", "valve") => ("open_valve", json!({})),
            ("TurnOff", "valve") => ("close_valve", json!({})),
            ("TurnOn", _) => ("turn_on", json!({})),
            ("TurnOff", _) => ("turn_off", json!({})),
            ("LightSet", "light") => (
                "turn_on",
                json!({ "brightness_pct": slot("brightness"), "color_name": slot("color"), "color_temp_kelvin": slot("temperature") }),
            ),
            ("SetPosition", "cover") => {
                ("set_cover_position", json!({ "position": slot("position") }))
            }
            ("SetPosition", "valve") => {
                ("set_valve_position", json!({ "position": slot("position") }))
            }
            ("FanSetSpeed", "fan") => {
                ("set_percentage", json!({ "percentage": slot("percentage") }))
            }
            ("ClimateSetTemperature", "climate") => {
                ("set_temperature", json!({ "temperature": slot("temperature") }))
            }
            ("MediaPause", _) => ("media_pause", json!({})),
            ("MediaUnpause", _) => ("media_play", json!({})),
            ("MediaNext", _) => ("media_next_track", json!({})),
            ("MediaPrevious", _) => ("media_previous_track", json!({})),
            ("MediaPlayerMute", _) => ("volume_mute", json!({ "is_volume_muted": true })),
            ("MediaPlayerUnmute", _) => ("volume_mute", json!({ "is_volume_muted": false })),
            ("SetVolume", _) => ("volume_set", json!({ "volume_level": share("volume_level") })),
            ("SetVolumeRelative", _) => match share("volume_step") {
                Some(step) => {
                    let level = now["volume_level"].as_f64().ok_or("its volume is not known")?;
                    ("volume_set", json!({ "volume_level": (level + step).clamp(0.0, 1.0) }))
                }
                None => (
                    if slot("volume_step") == "down" { "volume_down" } else { "volume_up" },
                    json!({}),
                ),
            },
            ("MediaSearchAndPlay", "media_player") => {
                let classes = intent.slots.get("media_class").map(|class| [class]);
                (
                    "search_media",
                    json!({ "search_query": slot("search_query"), "media_filter_classes": classes }),
                )
            }
            ("VacuumStart", _) => ("start", json!({})),
            ("VacuumReturnToBase", _) => ("return_to_base", json!({})),
            ("VacuumCleanArea", _) => {
                let id = slot("area").as_str().and_then(|name| self.area_ids.get(name));
                (
                    "clean_area",
                    json!({ "cleaning_area_id": [id.ok_or("Home Assistant has no such room")?] }),
                )
            }
            ("LawnMowerStartMowing", _) => ("start_mowing", json!({})),
            ("LawnMowerDock", _) => ("dock", json!({})),
            ("ListAddItem", _) => ("add_item", json!({ "item": slot("item") })),
            ("ListCompleteItem", _) => {
                ("update_item", json!({ "item": slot("item"), "status": "completed" }))
            }
            ("ListRemoveItem", _) => ("remove_item", json!({ "item": slot("item") })),
            _ => return Err(CANT.into()),
        };
        data.as_object_mut().expect("each is one").retain(|_, value| !value.is_null());
        data["entity_id"] = self.id.clone().into();
        let errand = Errand::Call { service: format!("{}.{service}", self.domain()), data };
        Ok(Plan { errand, slots: intent.slots.clone() })
    }

    fn state(&self, heard: &Heard) -> Option<State> {
        let now = self.heard(heard);
        let number = |key: &str| now[key].as_f64();
        let measured =
            if self.domain() == "weather" { "temperature" } else { "current_temperature" };
        Some(State {
            value: now["state"].as_str()?.into(),
            unit: now["unit_of_measurement"]
                .as_str()
                .or(now["temperature_unit"].as_str())
                .map(str::to_owned),
            percent: number("brightness")
                .map(|level| level / 2.55)
                .or(number("current_position"))
                .or(number("percentage")),
            temperature: number(measured),
        })
    }
}
