//! From what was asked for to what a device can be set to. Every bridge goes by these rules.

use super::{Failure, Intent, State, Step};
use crate::base::json::whole_if_it_is;
use serde_json::Value;

/// What a thermostat that states no limits may be set to, in Celsius and in Fahrenheit.
const SAFE_DEGREES: [[f64; 2]; 2] = [[5.0, 35.0], [41.0, 95.0]];
/// The modes in which a thermostat decides by itself what to do, the best first.
const AUTOMATIC_MODES: [&str; 6] =
    ["auto", "heat_cool", "schedule", "program", "manual", "comfort"];
/// On a fan with no more speeds than this, a small number is a speed and not a percentage.
const MOST_COUNTED_SPEEDS: f64 = 9.0;

pub fn safe_degrees(is_fahrenheit: bool) -> [f64; 2] {
    SAFE_DEGREES[usize::from(is_fahrenheit)]
}

/// The nearest temperature that a thermostat takes, unless that is outside its limits.
pub fn degrees(wanted: f64, [min, max]: [f64; 2], step: Option<f64>) -> Result<Value, Failure> {
    if !(min..=max).contains(&wanted) {
        return Err(Failure::DegreesOutOfRange { min, max });
    }
    let step = step.filter(|step| *step > 0.0).unwrap_or(0.1);
    let stepped = ((wanted / step).round() * step).max(min).min(max);
    Ok(whole_if_it_is((stepped * 100.0).round() / 100.0))
}

/// The mode that turns a thermostat on. `last` is the one in which it was last on.
pub fn mode_for_on<'a>(modes: &[&'a str], last: Option<&String>) -> Result<&'a str, Failure> {
    let own = |wanted: &str| modes.iter().copied().find(|mode| mode.eq_ignore_ascii_case(wanted));
    let known = last.and_then(|last| own(last)).or(AUTOMATIC_MODES.into_iter().find_map(own));
    match (known, own("heat"), own("cool")) {
        (None, Some(_), Some(_)) => Err(Failure::ModeUnclear),
        (known, heat, cool) => known.or(heat).or(cool).or(own("on")).ok_or(Failure::Unsupported),
    }
}

/// A device's own spelling of the mode that an intent names.
pub fn named_mode<'a>(modes: &[&'a str], intent: &Intent) -> Result<&'a str, Failure> {
    let wanted = intent.slots.values().find_map(Value::as_str).unwrap_or_default();
    let own = |wanted: &str| modes.iter().copied().find(|mode| mode.eq_ignore_ascii_case(wanted));
    own(wanted).or(own("heat_cool").filter(|_| wanted == "auto")).ok_or(Failure::NoSuchMode)
}

/// A percentage on a device's own scale. Only 0% gives the scale's start.
pub fn scaled(percent: f64, [start, end]: [f64; 2]) -> Value {
    let steps = (percent / 100.0 * (end - start).abs()).round().max(percent.min(1.0));
    whole_if_it_is(start + steps.copysign(end - start))
}

/// The reverse of `scaled`.
pub fn percent(value: f64, [start, end]: [f64; 2]) -> f64 {
    100.0 * (value - start) / (end - start)
}

/// The nearest shade of white that a lamp has, in mireds, and in kelvin for the reply.
pub fn white(kelvin: f64, [least, most]: [f64; 2]) -> (Value, Value) {
    let wanted = (1e6 / kelvin).round();
    let mireds = wanted.max(least).min(most);
    let kelvin = if mireds == wanted { kelvin } else { (1e5 / mireds).round() * 10.0 };
    (whole_if_it_is(mireds), whole_if_it_is(kelvin))
}

/// Which of a fan's `count` speeds an intent asks for, from 1; or 0 for off.
pub fn speed(intent: &Intent, count: f64, state: Option<State>) -> Result<f64, Failure> {
    let each = 100.0 / count;
    let Some(step) = Step::of(intent) else {
        let percent = intent.number("percentage")?;
        let is_counted = count <= MOST_COUNTED_SPEEDS && percent <= count;
        return Ok(if is_counted { percent.ceil() } else { (percent * count / 100.0).ceil() });
    };
    let state = state.ok_or(Failure::LevelUnknown)?;
    let now = if state.is("off") { Some(0.0) } else { state.percent };
    let now = (now.ok_or(Failure::LevelUnknown)? / each).round();
    // It moves by at least one speed, and slower is not off.
    let by = (step.percent().abs() / each).round().max(1.0).copysign(step.percent());
    Ok((now + by).max(now.min(1.0)).min(count))
}
