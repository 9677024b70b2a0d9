//! A Zigbee device's state, from the last message on its topic.

use super::drive::{TOP_LEVEL, Unit, setpoints};
use crate::base::json::plain;
use crate::home::{State, StateCache, Switching};

pub fn of(unit: &Unit, states: &StateCache) -> Option<State> {
    let message = states.get(&unit.topic)?;
    let read = |name: &str| {
        let feature = unit.features.iter().find(|feature| feature.name == name)?;
        Some((feature, message.get(&feature.property).filter(|value| !value.is_null())?))
    };
    let word = |name: &str| read(name).map(|(_, value)| plain(value));
    let percent = |name, usual| {
        let (feature, value) = read(name)?;
        Some(100.0 * value.as_f64()? / feature.value_max.unwrap_or(usual))
    };
    let [on, off] = Switching::of(&unit.domain).states();
    let switched = |name| {
        let (feature, value) = read(name)?;
        // A contact sensor's `value_on` is false: it is "on" when it is open.
        let is = |exposed, word: &str| value == exposed || value == word;
        is(&feature.value_on, "OPEN")
            .then_some(on)
            .or(is(&feature.value_off, "CLOSE").then_some(off))
    };
    let state = match &*unit.domain {
        "sensor" => {
            let (feature, value) = read(&unit.features[0].name)?;
            State { unit: feature.unit.clone(), ..State::of(plain(value)) }
        }
        "binary_sensor" => State::of(switched(&unit.features[0].name)?),
        "climate" => {
            let by_mode = unit.off_mode().and_then(|feature| word(&feature.name));
            let by_power = switched("state").filter(|power| *power == off).map(Into::into);
            let mode =
                by_mode.or(by_power).or(word("system_mode")).or(switched("state").map(Into::into));
            let cools = mode.as_deref() == Some("cool");
            State {
                temperature: read("local_temperature").and_then(|(_, value)| value.as_f64()),
                setpoint: setpoints(cools).find_map(|name| read(name)?.1.as_f64()),
                unit: read("local_temperature").and_then(|(feature, _)| feature.unit.clone()),
                ..State::of(mode.unwrap_or("unknown".into()))
            }
        }
        "lock" => State::of(word("lock_state").or(switched("state").map(Into::into))?),
        // An opener's own value tells only what it was last asked to do.
        "cover" if unit.features.iter().any(|it| it.name == "garage_door_contact") => {
            State::of(if read("garage_door_contact")?.1 == true { off } else { on })
        }
        "cover" => {
            let percent = percent("position", 100.0);
            let by_position = percent.map(|percent| if percent > 0.0 { on } else { off });
            State { percent, ..State::of(by_position.or(switched("state"))?) }
        }
        "fan" => {
            let speeds = unit.speeds();
            let rank = word("mode").and_then(|mode| speeds.iter().position(|it| mode == *it));
            let by_mode = rank.map(|rank| 100.0 * (rank + 1) as f64 / speeds.len() as f64);
            let is_running = word("mode").map(|mode| if mode == "off" { off } else { on });
            State {
                percent: by_mode.or(percent("speed", TOP_LEVEL)),
                ..State::of(switched("state").or(is_running)?)
            }
        }
        _ => State { percent: percent("brightness", TOP_LEVEL), ..State::of(switched("state")?) },
    };
    // Some devices only say whether their battery is low.
    let by_flag = message["battery_low"].as_bool().map(|is_low| if is_low { 0.0 } else { 100.0 });
    Some(State { battery: message["battery"].as_f64().or(by_flag), ..state })
}
