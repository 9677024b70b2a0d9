//! One entity: the service that carries out each intent, and its state.

use crate::base::json::whole_if_it_is;
use crate::daemon::Message;
use crate::home::{
    Action, Driver, Failure, Intent, Outgoing, Plan, State, StateCache, Step, settings,
};

use serde_json::{Map, Value, json};
use std::{collections::HashMap, sync::Arc};

/// The id of the one device that stands for all voice satellites.
pub const SATELLITES: &str = "assist_satellite.all";
pub const SEARCH: &str = "media_player.search_media";
const KEPT: [&str; 14] = [
    "hvac_modes",
    "fan_modes",
    "available_modes",
    "target_temp_low",
    "target_temp_high",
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

pub fn state_key(id: &str) -> String {
    format!("{}{id}", StateCache::NO_TOPIC)
}

/// What is worth keeping of an entity's state.
pub fn kept_state(id: &str, state: &Value) -> Message {
    let kept = KEPT
        .iter()
        .filter_map(|key| Some((key.to_string(), state["attributes"].get(key)?.clone())));
    let kept: Map<_, _> = kept.chain([("state".into(), state["state"].clone())]).collect();
    Message::State(state_key(id), Value::from(kept).to_string().into())
}

pub fn message(name: &str, data: Value) -> Value {
    let (domain, service) = name.split_once('.').expect("a service has a domain");
    json!({ "type": "call_service", "domain": domain, "service": service, "service_data": data, "return_response": name == SEARCH })
}

impl Entity {
    fn domain(&self) -> &str {
        self.id.split('.').next().unwrap_or_default()
    }

    fn reported(&self, states: &StateCache) -> Value {
        states.get(&state_key(&self.id)).unwrap_or_default()
    }
}

impl Driver for Entity {
    fn plan(&self, intent: &Intent, states: &StateCache) -> Result<Plan, Failure> {
        // Home Assistant passes over such an entity, and reports success.
        let now = self.reported(states);
        if now["state"] == "unavailable" {
            return Err(Failure::Unavailable);
        }
        let slot = |name| intent.slots.get(name).cloned().unwrap_or_default();
        // It also drops a value that a light has no use for.
        if let Some(modes) =
            now["supported_color_modes"].as_array().filter(|_| intent.action == Action::LightSet)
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
                return Err(Failure::Unsupported);
            }
        }
        let share = |name| slot(name).as_f64().map(|percent| percent / 100.0);
        let modes = |key: &str| {
            Vec::from_iter(now[key].as_array().into_iter().flatten().filter_map(Value::as_str))
        };
        let (service, mut data) = match (&intent.action, self.domain()) {
            (Action::TurnOn, "lock") => ("lock", json!({})),
            (Action::TurnOff, "lock") => ("unlock", json!({})),
            (Action::TurnOn, "cover") => ("open_cover", json!({})),
            (Action::TurnOff, "cover") => ("close_cover", json!({})),
            (Action::TurnOn, "valve") => ("open_valve", json!({})),
            (Action::TurnOff, "valve") => ("close_valve", json!({})),
            (Action::TurnOn, "button" | "input_button") => ("press", json!({})),
            // By itself, Home Assistant would start heating.
            (Action::TurnOn, "climate") if !modes("hvac_modes").is_empty() => {
                let mode =
                    settings::mode_for_on(&modes("hvac_modes"), states.last_modes.get(&self.id));
                if mode == Err(Failure::Unsupported) {
                    ("turn_on", json!({}))
                } else {
                    ("set_hvac_mode", json!({ "hvac_mode": mode? }))
                }
            }
            (Action::Toggle, "climate") => return Err(Failure::Unsupported),
            (Action::ClimateSetMode, "climate") => (
                "set_hvac_mode",
                json!({ "hvac_mode": settings::named_mode(&modes("hvac_modes"), intent)? }),
            ),
            (Action::ClimateSetFanMode, "climate") => (
                "set_fan_mode",
                json!({ "fan_mode": settings::named_mode(&modes("fan_modes"), intent)? }),
            ),
            (Action::HumidifierSetpoint, "humidifier") => {
                ("set_humidity", json!({ "humidity": slot("humidity") }))
            }
            (Action::HumidifierMode, "humidifier") => (
                "set_mode",
                json!({ "mode": settings::named_mode(&modes("available_modes"), intent)? }),
            ),
            (Action::Broadcast, "assist_satellite") => {
                ("announce", json!({ "message": slot("message") }))
            }
            (Action::TurnOn, _) => ("turn_on", json!({})),
            (Action::TurnOff, _) => ("turn_off", json!({})),
            (Action::Toggle, _) => ("toggle", json!({})),
            (Action::StopMoving, "cover") => ("stop_cover", json!({})),
            (Action::StopMoving, "valve") => ("stop_valve", json!({})),
            (Action::SetFanSpeedRelative, "fan") => {
                let step = Step::of(intent).ok_or(Failure::Unsupported)?;
                let service = if step.is_down { "decrease_speed" } else { "increase_speed" };
                (service, json!({ "percentage_step": step.size.map(whole_if_it_is) }))
            }
            (Action::LightSet, "light") => (
                "turn_on",
                json!({ "brightness_pct": slot("brightness"), "color_name": slot("color"), "color_temp_kelvin": slot("temperature") }),
            ),
            (Action::SetPosition, "cover") => {
                ("set_cover_position", json!({ "position": slot("position") }))
            }
            (Action::SetTilt, "cover") => {
                ("set_cover_tilt_position", json!({ "tilt_position": slot("tilt") }))
            }
            (Action::FanOscillate, "fan") => {
                ("oscillate", json!({ "oscillating": slot("oscillating") }))
            }
            (Action::SetPosition, "valve") => {
                ("set_valve_position", json!({ "position": slot("position") }))
            }
            // On an MQTT fan, `set_percentage` sends only the speed, which leaves ESPHome's off.
            (Action::FanSetSpeed, "fan") if now["state"] == "off" && slot("percentage") != 0 => {
                ("turn_on", json!({ "percentage": slot("percentage") }))
            }
            (Action::FanSetSpeed, "fan") => {
                ("set_percentage", json!({ "percentage": slot("percentage") }))
            }
            (Action::ClimateSetTemperature, "climate") => {
                let wanted = intent.number("temperature")?;
                // A thermostat with a range keeps its width.
                (
                    "set_temperature",
                    match range(&now).map(|[low, high]| (high - low) / 2.0) {
                        Some(half) => {
                            json!({ "target_temp_low": wanted - half, "target_temp_high": wanted + half })
                        }
                        None => json!({ "temperature": slot("temperature") }),
                    },
                )
            }
            (Action::MediaPause, _) => ("media_pause", json!({})),
            (Action::MediaUnpause, _) => ("media_play", json!({})),
            (Action::MediaNext, _) => ("media_next_track", json!({})),
            (Action::MediaPrevious, _) => ("media_previous_track", json!({})),
            (Action::MediaPlayerMute, _) => ("volume_mute", json!({ "is_volume_muted": true })),
            (Action::MediaPlayerUnmute, _) => ("volume_mute", json!({ "is_volume_muted": false })),
            (Action::SetVolume, _) => {
                ("volume_set", json!({ "volume_level": share("volume_level") }))
            }
            (Action::SetVolumeRelative, _) => match share("volume_step") {
                Some(step) => {
                    let level = now["volume_level"].as_f64().ok_or(Failure::VolumeUnknown)?;
                    ("volume_set", json!({ "volume_level": (level + step).clamp(0.0, 1.0) }))
                }
                None => (
                    if slot("volume_step") == "down" { "volume_down" } else { "volume_up" },
                    json!({}),
                ),
            },
            (Action::MediaSearchAndPlay, "media_player") => {
                let classes = intent.slots.get("media_class").map(|class| [class]);
                (
                    "search_media",
                    json!({ "search_query": slot("search_query"), "media_filter_classes": classes }),
                )
            }
            (Action::VacuumStart, _) => ("start", json!({})),
            (Action::VacuumReturnToBase, _) => ("return_to_base", json!({})),
            (Action::VacuumCleanArea, _) => {
                let id = slot("area").as_str().and_then(|name| self.area_ids.get(name));
                ("clean_area", json!({ "cleaning_area_id": [id.ok_or(Failure::NoSuchRoom)?] }))
            }
            (Action::LawnMowerStartMowing, _) => ("start_mowing", json!({})),
            (Action::LawnMowerDock, _) => ("dock", json!({})),
            (Action::ListAddItem, _) => ("add_item", json!({ "item": slot("item") })),
            (Action::ListCompleteItem, _) => {
                ("update_item", json!({ "item": slot("item"), "status": "completed" }))
            }
            (Action::ListRemoveItem, _) => ("remove_item", json!({ "item": slot("item") })),
            _ => return Err(Failure::Unsupported),
        };
        data.as_object_mut().expect("each is one").retain(|_, value| !value.is_null());
        data["entity_id"] = if self.id == SATELLITES { "all" } else { &self.id }.into();
        let outgoing = Outgoing::Call { service: format!("{}.{service}", self.domain()), data };
        Ok(Plan { outgoing, slots: intent.slots.clone() })
    }

    fn state(&self, states: &StateCache) -> Option<State> {
        let now = self.reported(states);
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
            setpoint: number("temperature")
                .or(range(&now).map(|[low, high]| f64::midpoint(low, high)))
                .filter(|_| self.domain() != "weather"),
            battery: number("battery_level"),
            colour: None,
        })
    }
}

/// The limits of a thermostat that now has no single setpoint.
fn range(state: &Value) -> Option<[f64; 2]> {
    let limits = [state["target_temp_low"].as_f64()?, state["target_temp_high"].as_f64()?];
    state["temperature"].is_null().then_some(limits)
}
