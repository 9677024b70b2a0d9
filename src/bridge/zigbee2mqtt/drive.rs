//! One Zigbee device or group: its `set` payloads, within what it exposes.

use super::lists::Expose;
use crate::base::json::whole_if_it_is;
use crate::home::colour::{Colour, NEUTRAL_WHITE};
use crate::home::{
    Action, Driver, Failure, Intent, Outgoing, Plan, State, StateCache, Step, Switching, settings,
};
use serde_json::{Map, Value, json};

/// The top of a level whose expose states none.
pub const TOP_LEVEL: f64 = 254.0;
const SETPOINTS: [&str; 3] =
    ["occupied_heating_setpoint", "current_heating_setpoint", "occupied_cooling_setpoint"];
/// The features that may hold a thermostat's "off", the surest first.
const MODES: [&str; 3] = ["preset", "system_mode", "mode"];

#[derive(Clone)]
pub struct Unit {
    pub id: String,
    pub base: String,
    /// Of its state.
    pub topic: String,
    pub domain: String,
    pub features: Vec<Expose>,
    pub has_fourth_speed: bool,
    /// Those of a group that each get a command of their own.
    pub members: Vec<Unit>,
}

/// A payload in the making, and the slots as it will really set them.
struct Setting<'a> {
    unit: &'a Unit,
    states: &'a StateCache,
    payload: Map<String, Value>,
    slots: Map<String, Value>,
}

impl Driver for Unit {
    fn plan(&self, intent: &Intent, states: &StateCache) -> Result<Plan, Failure> {
        self.check_online(states)?;
        if !self.members.is_empty() {
            let plans = self
                .members
                .iter()
                .map(|it| it.plan(intent, states))
                .collect::<Result<Vec<_>, _>>()?;
            let all = plans.iter().flat_map(|plan| plan.outgoing.publications().to_vec());
            return Ok(Plan {
                outgoing: Outgoing::Publish(all.collect()),
                slots: plans[0].slots.clone(),
            });
        }
        let mut setting =
            Setting { unit: self, states, payload: Map::new(), slots: intent.slots.clone() };
        match intent.action {
            Action::TurnOn => setting.switch(true)?,
            Action::TurnOff => setting.switch(false)?,
            Action::Toggle => setting.toggle()?,
            Action::StopMoving => setting.choose("state", |words| {
                words.iter().copied().find(|it| *it == "STOP").ok_or(Failure::Unsupported)
            })?,
            Action::LightSet => setting.light(intent)?,
            // From a level that is known, the new one is worked out and set.
            Action::SetBrightnessRelative
                if self.state(states).is_none_or(|it| it.percent.is_none()) =>
            {
                setting.step_brightness(Step::of(intent).ok_or(Failure::Unsupported)?)?
            }
            Action::SetPosition => setting.share("position", intent.number("position")?, 100.0)?,
            Action::SetTilt => setting.share("tilt", intent.number("tilt")?, 100.0)?,
            Action::FanSetSpeed | Action::SetFanSpeedRelative => setting.speed(intent)?,
            Action::ClimateSetTemperature => setting.temperature(intent.number("temperature")?)?,
            Action::ClimateSetMode => {
                setting.choose("system_mode", |modes| settings::named_mode(modes, intent))?;
                // It may have a power switch besides.
                setting.power(true).ok();
            }
            Action::ClimateSetFanMode => {
                setting.choose("fan_mode", |modes| settings::named_mode(modes, intent))?
            }
            _ => return Err(Failure::Unsupported),
        }
        let outgoing = Outgoing::publish(
            format!("{}/set", self.topic),
            Value::from(setting.payload).to_string(),
        );
        Ok(Plan { outgoing, slots: setting.slots })
    }

    fn state(&self, states: &StateCache) -> Option<State> {
        match self.check_online(states) {
            Ok(()) => super::state::of(self.members.first().unwrap_or(self), states),
            Err(_) => Some(State::of("unavailable")),
        }
    }
}

impl Unit {
    pub fn new(id: String, base: &str, name: &str, domain: &str, features: Vec<Expose>) -> Self {
        let (base, topic, domain) = (base.into(), format!("{base}/{name}"), domain.into());
        Self { id, base, topic, domain, features, has_fourth_speed: false, members: Vec::new() }
    }

    fn check_online(&self, states: &StateCache) -> Result<(), Failure> {
        // Older versions send the word alone.
        let is_offline = |topic: String| {
            states.get(&topic).is_some_and(|it| it == "offline" || it["state"] == "offline")
        };
        if is_offline(format!("{}/bridge/state", self.base)) {
            return Err(Failure::ZigbeeOffline);
        }
        if is_offline(format!("{}/availability", self.topic)) {
            Err(Failure::DeviceOffline)
        } else {
            Ok(())
        }
    }

    pub fn settable(&self, name: &str) -> Result<&Expose, Failure> {
        self.features
            .iter()
            .find(|it| it.name == name && it.is_settable())
            .ok_or(Failure::Unsupported)
    }

    /// The feature by which a thermostat is turned off, if it has one with such a mode.
    pub fn off_mode(&self) -> Option<&Expose> {
        MODES
            .iter()
            .filter_map(|name| self.settable(name).ok())
            .find(|it| it.words().contains(&"off"))
    }

    /// A fan's modes that are speeds, slowest first.
    pub fn speeds(&self) -> Vec<&str> {
        let modes = self.settable("mode").map(Expose::words).unwrap_or_default();
        let named =
            ["low", "medium", "high"].into_iter().chain(self.has_fourth_speed.then_some("on"));
        let numbered = modes.iter().copied().filter(|mode| mode.parse::<u8>().is_ok());
        named.filter(|speed| modes.contains(speed)).chain(numbered).collect()
    }
}

/// The names that a thermostat's setpoint may have, the likeliest first.
pub fn setpoints(cools: bool) -> impl Iterator<Item = &'static str> {
    SETPOINTS[2..].iter().filter(move |_| cools).chain(&SETPOINTS).copied()
}

impl<'a> Setting<'a> {
    fn set(&mut self, feature: &Expose, value: Value) {
        self.payload.insert(feature.property.clone(), value);
    }

    /// Sets a feature to one of its words.
    fn choose(
        &mut self,
        name: &str,
        pick: impl Fn(&[&'a str]) -> Result<&'a str, Failure>,
    ) -> Result<(), Failure> {
        let feature = self.unit.settable(name)?;
        self.set(feature, pick(&feature.words())?.into());
        Ok(())
    }

    fn switch(&mut self, on: bool) -> Result<(), Failure> {
        let (unit, states) = (self.unit, self.states);
        let is_opener = unit.features.iter().any(|it| it.property == "garage_door_contact");
        let wanted = Switching::OpenClose.states()[usize::from(!on)];
        if is_opener && unit.state(states).is_some_and(|it| it.value == wanted) {
            return Err(Failure::AlreadySo);
        }
        match unit.off_mode().filter(|_| unit.domain == "climate") {
            Some(feature) if on => self.choose(&feature.name, |modes| {
                settings::mode_for_on(modes, states.last_modes.get(&unit.id))
            }),
            Some(feature) => self.choose(&feature.name, |_| Ok("off")),
            None if unit.domain == "fan" && unit.settable("state").is_err() => {
                self.choose("mode", |modes| {
                    modes
                        .iter()
                        .copied()
                        .find(|it| *it == if on { "on" } else { "off" })
                        .ok_or(Failure::Unsupported)
                })
            }
            None => self.power(on),
        }
    }

    fn power(&mut self, on: bool) -> Result<(), Failure> {
        let feature = self.unit.settable("state")?;
        let (exposed, word) =
            if on { (&feature.value_on, "OPEN") } else { (&feature.value_off, "CLOSE") };
        let value = Some(exposed)
            .filter(|it| !it.is_null())
            .or(feature.values.iter().find(|it| *it == word));
        self.set(feature, value.ok_or(Failure::Unsupported)?.clone());
        Ok(())
    }

    fn toggle(&mut self) -> Result<(), Failure> {
        let feature = self.unit.settable("state")?;
        let value = Some(&feature.value_toggle).filter(|value| !value.is_null());
        self.set(feature, value.ok_or(Failure::Unsupported)?.clone());
        Ok(())
    }

    /// The lamp itself adds the step. Only one upwards may switch it.
    fn step_brightness(&mut self, step: Step) -> Result<(), Failure> {
        let feature = self.unit.settable("brightness").map_err(|_| Failure::NotDimmable)?;
        let units = (step.percent() / 100.0 * feature.value_max.unwrap_or(TOP_LEVEL)).round();
        let command = if step.is_down { "_step" } else { "_step_onoff" };
        let property = feature.property.replacen("brightness", &format!("brightness{command}"), 1);
        self.payload.insert(property, whole_if_it_is(units));
        Ok(())
    }

    /// Sets a feature to a percentage of its range, whose top is `usual` unless it says otherwise.
    fn share(&mut self, name: &str, percent: f64, usual: f64) -> Result<(), Failure> {
        let feature = self.unit.settable(name)?;
        self.set(feature, settings::scaled(percent, [0.0, feature.value_max.unwrap_or(usual)]));
        Ok(())
    }

    fn light(&mut self, intent: &Intent) -> Result<(), Failure> {
        let (unit, name) = (self.unit, intent.slots.get("color").and_then(Value::as_str));
        if intent.number("brightness") == Ok(0.0) || name == Some("black") {
            return self.switch(false);
        }
        self.switch(true)?;
        if let Ok(percent) = intent.number("brightness") {
            self.share("brightness", percent, TOP_LEVEL).map_err(|_| Failure::NotDimmable)?;
        }
        let mut kelvin = intent.number("temperature").ok();
        match (name.map(Colour::named), unit.settable("color_xy"), unit.settable("color_hs")) {
            (None, ..) => {}
            (Some(Some(colour)), Ok(feature), _) => {
                let [x, y] = colour.xy();
                self.set(feature, json!({ "x": x, "y": y }));
            }
            (Some(Some(colour)), _, Ok(feature)) => {
                let [hue, saturation] = colour.hue_and_saturation();
                self.set(feature, json!({ "h": hue, "s": saturation }));
            }
            _ if name == Some("white") => kelvin = Some(NEUTRAL_WHITE),
            _ => return Err(Failure::NoSuchColour),
        }
        if let Some(kelvin) = kelvin {
            let feature = unit.settable("color_temp").map_err(|_| Failure::OneShadeOfWhite)?;
            let (mireds, kelvin) = settings::white(
                kelvin,
                [feature.value_min.unwrap_or(0.0), feature.value_max.unwrap_or(f64::MAX)],
            );
            self.set(feature, mireds);
            self.slots.entry("temperature").and_modify(|slot| *slot = kelvin);
        }
        Ok(())
    }

    fn speed(&mut self, intent: &Intent) -> Result<(), Failure> {
        let (speeds, stepless) = (self.unit.speeds(), self.unit.settable("speed"));
        let feature = if speeds.is_empty() { stepless? } else { self.unit.settable("mode")? };
        let count = if speeds.is_empty() {
            feature.value_max.unwrap_or(TOP_LEVEL)
        } else {
            speeds.len() as f64
        };
        let rank = settings::speed(intent, count, self.unit.state(self.states))?;
        if rank < 1.0 {
            return self.switch(false);
        }
        match speeds.get(rank as usize - 1) {
            Some(speed) => {
                self.set(feature, (*speed).into());
                self.slots
                    .entry("percentage")
                    .and_modify(|slot| *slot = whole_if_it_is((100.0 * rank / count).round()));
            }
            None => self.set(feature, whole_if_it_is(rank)),
        }
        Ok(())
    }

    fn temperature(&mut self, wanted: f64) -> Result<(), Failure> {
        let cools = self.unit.state(self.states).is_some_and(|state| state.value == "cool");
        let feature = setpoints(cools)
            .find_map(|name| self.unit.settable(name).ok())
            .ok_or(Failure::Unsupported)?;
        let [least, most] = settings::safe_degrees(false);
        let limits = [feature.value_min.unwrap_or(least), feature.value_max.unwrap_or(most)];
        let degrees = settings::degrees(wanted, limits, feature.value_step)?;
        self.set(feature, degrees.clone());
        self.slots.insert("temperature".into(), degrees);
        Ok(())
    }
}
