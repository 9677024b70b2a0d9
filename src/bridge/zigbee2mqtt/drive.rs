//! One Zigbee device or group: its `set` payloads, within what it exposes, and its state.

use super::lists::Expose;
use crate::home::{
    Action, Driver, Failure, Intent, Outgoing, Plan, State, StateCache, Step, Switching,
};

use crate::base::json::plain;
use crate::base::json::whole_if_it_is;
use serde_json::{Map, Value, json};

/// The bit of `access` that allows a `set`.
pub const SETTABLE: u8 = 2;
const SETPOINTS: [&str; 3] =
    ["occupied_heating_setpoint", "current_heating_setpoint", "occupied_cooling_setpoint"];
/// The colours that a command can name, as a lamp shows them best.
const COLOURS: [(&str, &str); 18] = [
    ("white", "#FFFFFF"),
    ("red", "#FF0000"),
    ("orange", "#FFA500"),
    ("yellow", "#FFFF00"),
    ("green", "#00FF00"),
    ("blue", "#0000FF"),
    ("purple", "#800080"),
    ("brown", "#A52A2A"),
    ("pink", "#FF69B4"),
    ("turquoise", "#40E0D0"),
    ("cyan", "#00FFFF"),
    ("magenta", "#FF00FF"),
    ("violet", "#EE82EE"),
    ("gold", "#FFD700"),
    ("teal", "#008080"),
    ("lime", "#7FFF00"),
    ("indigo", "#4B0082"),
    ("lavender", "#B57EDC"),
];

pub struct Unit {
    pub base: String,
    /// Of its state.
    pub topic: String,
    pub domain: String,
    pub features: Vec<Expose>,
}

/// A payload in the making, and the slots as it will really set them.
struct Setting<'a> {
    unit: &'a Unit,
    payload: Map<String, Value>,
    slots: Map<String, Value>,
}

impl Driver for Unit {
    fn plan(&self, intent: &Intent, states: &StateCache) -> Result<Plan, Failure> {
        if is_offline(states, &format!("{}/bridge/state", self.base)) {
            return Err(Failure::ZigbeeOffline);
        }
        if is_offline(states, &format!("{}/availability", self.topic)) {
            return Err(Failure::DeviceOffline);
        }
        let mut setting = Setting { unit: self, payload: Map::new(), slots: intent.slots.clone() };
        let number =
            |slot| intent.slots.get(slot).and_then(Value::as_f64).ok_or(Failure::Unsupported);
        match intent.action {
            Action::TurnOn => setting.switch(true)?,
            Action::TurnOff => setting.switch(false)?,
            Action::Toggle => setting.toggle()?,
            Action::StopMoving => setting.stop()?,
            Action::LightSet => setting.light(intent)?,
            // From a level that is known, the new one is worked out and set.
            Action::SetBrightnessRelative
                if self.state(states).is_none_or(|it| it.percent.is_none()) =>
            {
                setting.step_brightness(Step::of(intent).ok_or(Failure::Unsupported)?)?
            }
            Action::SetPosition => setting.share("position", number("position")?, 100.0)?,
            Action::SetFanSpeedRelative if !self.speeds().is_empty() => {
                // A fan with a few speeds moves by a whole one.
                let step = Step::of(intent).ok_or(Failure::Unsupported)?;
                let state = self.state(states).ok_or(Failure::LevelUnknown)?;
                let now = if state.is("off") { Some(0.0) } else { state.percent };
                let each = 100.0 / self.speeds().len() as f64;
                let rank = (now.ok_or(Failure::LevelUnknown)? / each).round();
                let by = (step.percent().abs() / each).round().max(1.0).copysign(step.percent());
                setting.speed(((rank + by) * each).floor().clamp(rank.min(1.0), 100.0))?;
                setting.slots.clone_from(&intent.slots);
            }
            Action::FanSetSpeed => setting.speed(number("percentage")?)?,
            Action::ClimateSetTemperature => setting.temperature(number("temperature")?, states)?,
            _ => return Err(Failure::Unsupported),
        }
        let (topic, payload) =
            (format!("{}/set", self.topic), Value::from(setting.payload).to_string());
        Ok(Plan { outgoing: Outgoing::Publish { topic, payload }, slots: setting.slots })
    }

    fn state(&self, states: &StateCache) -> Option<State> {
        if is_offline(states, &format!("{}/availability", self.topic))
            || is_offline(states, &format!("{}/bridge/state", self.base))
        {
            return Some(State::of("unavailable"));
        }
        let message = states.get(&self.topic)?;
        let read = |name: &str| {
            let feature = self.features.iter().find(|feature| feature.name == name)?;
            Some((feature, message.get(&feature.property).filter(|value| !value.is_null())?))
        };
        let percent = |name, usual| {
            let (feature, value) = read(name)?;
            Some(100.0 * value.as_f64()? / feature.value_max.unwrap_or(usual))
        };
        let [on, off] = Switching::of(&self.domain).states();
        let switched = |name| {
            let (feature, value) = read(name)?;
            // A contact sensor's `value_on` is false: it is "on" when it is open.
            let is = |exposed: &Value, words: &[&str]| {
                value == exposed || words.contains(&&*plain(value))
            };
            is(&feature.value_on, &["OPEN"])
                .then_some(on)
                .or(is(&feature.value_off, &["CLOSE"]).then_some(off))
        };
        Some(match &*self.domain {
            "sensor" => {
                let (feature, value) = read(&self.features[0].name)?;
                State { unit: feature.unit.clone(), ..State::of(plain(value)) }
            }
            "binary_sensor" => State::of(switched(&self.features[0].name)?),
            "climate" => State {
                temperature: read("local_temperature").and_then(|(_, value)| value.as_f64()),
                setpoint: {
                    let cools = read("system_mode").is_some_and(|(_, mode)| mode == "cool");
                    setpoints(cools).find_map(|name| read(name)?.1.as_f64())
                },
                unit: read("local_temperature").and_then(|(feature, _)| feature.unit.clone()),
                ..State::of(read("system_mode").map_or("unknown".into(), |(_, mode)| plain(mode)))
            },
            "lock" => State::of(
                read("lock_state")
                    .map(|(_, state)| plain(state))
                    .or(switched("state").map(Into::into))?,
            ),
            "cover" => {
                let percent = percent("position", 100.0);
                State {
                    percent,
                    ..State::of(
                        percent
                            .map(|percent| if percent > 0.0 { on } else { off })
                            .or(switched("state"))?,
                    )
                }
            }
            "fan" => {
                let speeds = self.speeds();
                let rank =
                    read("mode").and_then(|(_, mode)| speeds.iter().position(|it| mode == it));
                let by_mode = rank.map(|rank| (100 * (rank + 1) / speeds.len()) as f64);
                State {
                    percent: by_mode.or(percent("speed", 254.0)),
                    ..State::of(switched("state")?)
                }
            }
            _ => State { percent: percent("brightness", 254.0), ..State::of(switched("state")?) },
        })
    }
}

impl Unit {
    /// A fan's modes that are speeds, slowest first.
    fn speeds(&self) -> Vec<&'static str> {
        let modes = self.features.iter().filter(|it| it.name == "mode").flat_map(|it| &it.values);
        ["low", "medium", "high"]
            .into_iter()
            .filter(|speed| modes.clone().any(|it| it == speed))
            .collect()
    }
}

/// The names that a thermostat's setpoint may have, the likeliest first.
fn setpoints(cools: bool) -> impl Iterator<Item = &'static str> {
    SETPOINTS[2..].iter().filter(move |_| cools).chain(&SETPOINTS).copied()
}

/// Older versions send the word alone.
fn is_offline(states: &StateCache, topic: &str) -> bool {
    states.get(topic).is_some_and(|message| message == "offline" || message["state"] == "offline")
}

impl<'a> Setting<'a> {
    fn feature(&self, name: &str) -> Result<&'a Expose, Failure> {
        // A composite, such as a colour, may give the access only of its parts.
        let is_settable =
            |feature: &Expose| feature.access & SETTABLE != 0 || feature.kind == "composite";
        let found =
            self.unit.features.iter().find(|feature| feature.name == name && is_settable(feature));
        found.ok_or(Failure::Unsupported)
    }

    fn set(&mut self, feature: &Expose, value: Value) {
        self.payload.insert(feature.property.clone(), value);
    }

    fn switch(&mut self, on: bool) -> Result<(), Failure> {
        let (name, choices): (_, &[&str]) = match (&*self.unit.domain, on) {
            ("climate", true) => ("system_mode", &["heat", "auto", "cool"]),
            ("climate", false) => ("system_mode", &["off"]),
            (_, true) => ("state", &["OPEN", "ON"]),
            (_, false) => ("state", &["CLOSE", "OFF"]),
        };
        let feature = self.feature(name)?;
        let exposed = Some(if on { &feature.value_on } else { &feature.value_off })
            .filter(|value| !value.is_null());
        let listed =
            choices.iter().find_map(|choice| feature.values.iter().find(|value| value == choice));
        self.set(feature, exposed.or(listed).ok_or(Failure::Unsupported)?.clone());
        Ok(())
    }

    fn toggle(&mut self) -> Result<(), Failure> {
        let feature = self.feature("state")?;
        let value = Some(&feature.value_toggle).filter(|value| !value.is_null());
        self.set(feature, value.ok_or(Failure::Unsupported)?.clone());
        Ok(())
    }

    fn stop(&mut self) -> Result<(), Failure> {
        let feature = self.feature("state")?;
        let stop = feature.values.iter().find(|value| *value == "STOP");
        self.set(feature, stop.ok_or(Failure::Unsupported)?.clone());
        Ok(())
    }

    /// The lamp itself adds the step. Only one upwards may switch it.
    fn step_brightness(&mut self, step: Step) -> Result<(), Failure> {
        let feature = self.feature("brightness").map_err(|_| Failure::NotDimmable)?;
        let units = (step.percent() / 100.0 * feature.value_max.unwrap_or(254.0)).round();
        let command = if step.is_down { "_step" } else { "_step_onoff" };
        let property = feature.property.replacen("brightness", &format!("brightness{command}"), 1);
        self.payload.insert(property, whole_if_it_is(units));
        Ok(())
    }

    /// Sets a feature to a percentage of its range, whose top is `usual` unless it says otherwise.
    fn share(&mut self, name: &str, percent: f64, usual: f64) -> Result<(), Failure> {
        let feature = self.feature(name)?;
        let value = (percent / 100.0 * feature.value_max.unwrap_or(usual)).round();
        let least = feature.value_min.unwrap_or(0.0).max(percent.min(1.0));
        self.set(feature, whole_if_it_is(value.max(least)));
        Ok(())
    }

    fn light(&mut self, intent: &Intent) -> Result<(), Failure> {
        let number = |slot| intent.slots.get(slot).and_then(Value::as_f64);
        let colour = intent.slots.get("color").and_then(Value::as_str);
        if number("brightness") == Some(0.0) || colour == Some("black") {
            return self.switch(false);
        }
        self.switch(true)?;
        if let Some(percent) = number("brightness") {
            self.share("brightness", percent, 254.0).map_err(|_| Failure::NotDimmable)?;
        }
        let coloured = self.feature("color_xy").or(self.feature("color_hs"));
        let mut kelvin = number("temperature");
        match (colour.map(|name| COLOURS.iter().find(|known| known.0 == name)), coloured) {
            (None, _) => {}
            (Some(Some((_, hex))), Ok(feature)) => self.set(feature, json!({ "hex": hex })),
            (Some(Some(("white", _))), Err(_)) => kelvin = Some(4000.0),
            _ => return Err(Failure::NoSuchColour),
        }
        if let Some(kelvin) = kelvin {
            let feature = self.feature("color_temp").map_err(|_| Failure::OneShadeOfWhite)?;
            let wanted = (1e6 / kelvin).round();
            let mireds = wanted
                .max(feature.value_min.unwrap_or(wanted))
                .min(feature.value_max.unwrap_or(f64::MAX));
            self.set(feature, whole_if_it_is(mireds));
            if let Some(slot) = self.slots.get_mut("temperature").filter(|_| mireds != wanted) {
                *slot = whole_if_it_is((1e5 / mireds).round() * 10.0);
            }
        }
        Ok(())
    }

    fn speed(&mut self, percent: f64) -> Result<(), Failure> {
        if percent == 0.0 {
            return self.switch(false);
        }
        let Ok(mode) = self.feature("mode") else { return self.share("speed", percent, 254.0) };
        let speeds = self.unit.speeds();
        let speed = *speeds
            .get(((percent / 100.0 * speeds.len() as f64).ceil() as usize).saturating_sub(1))
            .ok_or(Failure::Unsupported)?;
        self.set(mode, speed.into());
        self.slots.insert("percentage".into(), speed.into());
        Ok(())
    }

    fn temperature(&mut self, degrees: f64, states: &StateCache) -> Result<(), Failure> {
        let cools = self.unit.state(states).is_some_and(|state| state.value == "cool");
        let feature = setpoints(cools)
            .find_map(|name| self.feature(name).ok())
            .ok_or(Failure::Unsupported)?;
        let (least, most) = (feature.value_min.unwrap_or(5.0), feature.value_max.unwrap_or(35.0));
        if !(least..=most).contains(&degrees) {
            return Err(Failure::DegreesOutOfRange { min: least, max: most });
        }
        let step = feature.value_step.filter(|step| *step > 0.0).unwrap_or(0.1);
        let stepped = (least + ((degrees - least) / step).round() * step).min(most);
        let degrees = whole_if_it_is((stepped * 100.0).round() / 100.0);
        self.set(feature, degrees.clone());
        self.slots.insert("temperature".into(), degrees);
        Ok(())
    }
}
