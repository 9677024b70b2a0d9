//! An announced light. It has one of three schemas: a topic for each function, JSON, or templates.

use super::config::{Config, STATE_TEMPLATES};
use super::entity::Messages;
use crate::home::colour::{Colour, NEUTRAL_WHITE};
use crate::home::{Action, Failure, Intent, State, StateCache, settings};
use serde_json::{Map, Value, json};

const USUAL_SCALE: f64 = 255.0;
/// Z-Wave's levels end at the first, and the second has a dimmer go back to its last one.
const Z_WAVE_SCALE: f64 = 99.0;
const Z_WAVE_LAST_LEVEL: u8 = 255;
const USUAL_MIREDS: [f64; 2] = [153.0, 500.0];

/// What a light is to be set to, on its own scales.
#[derive(Default)]
struct Wanted {
    is_on: bool,
    brightness: Option<Value>,
    white: Option<Value>,
    colour: Option<Colour>,
    /// A shade of white on a lamp that takes only the levels of its LEDs.
    mixed_white: Option<Value>,
}

fn scale(config: &Config) -> [f64; 2] {
    [0.0, config.number("brightness_scale").unwrap_or(USUAL_SCALE)]
}

/// Whether it has a function, which each schema announces in its own way.
fn has(config: &Config, modes: &[&str], topics: &[&str], variable: &str) -> bool {
    match config.text("schema") {
        Some("json") => modes.iter().any(|mode| has_mode(config, mode)),
        Some("template") => config.word("command_on_template", "").contains(variable),
        _ => topics.iter().any(|function| config.has(&format!("{function}_command_topic"))),
    }
}

/// Only the JSON schema has modes.
fn has_mode(config: &Config, mode: &str) -> bool {
    let is_announced = config.words("supported_color_modes").contains(&mode)
        || config.get(&mode.replace("temp", "temperature")) == true;
    is_announced && config.text("schema") == Some("json")
}

fn wanted(
    config: &Config,
    intent: &Intent,
    slots: &mut Map<String, Value>,
) -> Result<Wanted, Failure> {
    let name = intent.slots.get("color").and_then(Value::as_str);
    let is_dark = intent.number("brightness") == Ok(0.0) || name == Some("black");
    match intent.action {
        Action::LightSet if !is_dark => {}
        Action::TurnOn => return Ok(Wanted { is_on: true, ..Wanted::default() }),
        Action::TurnOff | Action::LightSet => return Ok(Wanted::default()),
        _ => return Err(Failure::Unsupported),
    }
    let colours = ["xy", "hs", "rgb", "rgbw", "rgbww"];
    let has_colour = has(config, &colours, &colours[..3], "red");
    let has_white = has(config, &["color_temp"], &["color_temperature"], "color_temp");
    let dims = has(
        config,
        &[&colours[..], &["brightness", "color_temp"]].concat(),
        &["brightness"],
        "brightness",
    );

    let brightness = intent.number("brightness").ok().map(|it| settings::scaled(it, scale(config)));
    let colour = name.and_then(Colour::named).filter(|_| has_colour);
    let is_plain_white = name == Some("white") && !has_colour;
    let kelvin = intent.number("temperature").ok().or(is_plain_white.then_some(NEUTRAL_WHITE));
    let limit = |mireds, kelvin, usual| {
        config
            .number(mireds)
            .or(config.number(kelvin).map(|it| (1e6 / it).round()))
            .unwrap_or(usual)
    };
    let limits = [
        limit("min_mireds", "max_kelvin", USUAL_MIREDS[0]),
        limit("max_mireds", "min_kelvin", USUAL_MIREDS[1]),
    ];
    let mixed_white = kelvin.filter(|_| !has_white).and_then(|it| mixed_white(config, it, limits));
    let white = kelvin.filter(|_| mixed_white.is_none()).map(|kelvin| {
        let (mireds, kelvin) = settings::white(kelvin, limits);
        slots.entry("temperature").and_modify(|slot| *slot = kelvin.clone());
        if config.get("color_temperature_kelvin") == true { kelvin } else { mireds }
    });
    match () {
        () if brightness.is_some() && !dims => Err(Failure::NotDimmable),
        () if name.is_some() && colour.is_none() && !is_plain_white => Err(Failure::NoSuchColour),
        () if white.is_some() && !has_white => Err(Failure::OneShadeOfWhite),
        () => Ok(Wanted { is_on: true, brightness, white, colour, mixed_white }),
    }
}

/// The levels of a lamp's LEDs for a shade of white, if it has a white one. `limits` are in mireds.
fn mixed_white(config: &Config, kelvin: f64, [coldest, warmest]: [f64; 2]) -> Option<Value> {
    if has_mode(config, "rgbww") {
        let warmth = ((1e6 / kelvin - coldest) / (warmest - coldest)).clamp(0.0, 1.0);
        let warm = (255.0 * warmth).round() as u8;
        return Some(json!({ "r": 0, "g": 0, "b": 0, "c": 255 - warm, "w": warm }));
    }
    has_mode(config, "rgbw").then(|| by_leds(config, Colour::of_white(kelvin)))
}

/// ESPHome leaves an LED as it is unless the command names it.
fn by_leds(config: &Config, colour: Colour) -> Value {
    let ([r, g, b, w], [red, green, blue]) = (colour.with_white(), colour.0);
    match () {
        () if has_mode(config, "rgbww") => json!({ "r": r, "g": g, "b": b, "c": w, "w": w }),
        () if has_mode(config, "rgbw") => json!({ "r": r, "g": g, "b": b, "w": w }),
        () => json!({ "r": red, "g": green, "b": blue }),
    }
}

pub fn messages(
    config: &Config,
    intent: &Intent,
    states: &StateCache,
    slots: &mut Map<String, Value>,
) -> Messages {
    let wanted = wanted(config, intent, slots)?;
    let mut fields =
        Map::from_iter([("state".into(), json!(if wanted.is_on { "ON" } else { "OFF" }))]);
    fields.extend(wanted.brightness.clone().map(|it| ("brightness".into(), it)));
    fields.extend(wanted.white.clone().map(|it| ("color_temp".into(), it)));
    match config.text("schema") {
        Some("json") => {
            let colour = wanted.mixed_white.or(wanted.colour.map(|it| as_json(config, it)));
            fields.extend(colour.map(|it| ("color".into(), it)));
            Ok(vec![config.command_by(
                "command_topic",
                "",
                json!({ "value": Value::from(fields).to_string() }),
            )?])
        }
        Some("template") => {
            let parts = wanted
                .colour
                .into_iter()
                .flat_map(|it| ["red", "green", "blue"].into_iter().zip(it.0));
            fields.extend(parts.map(|(name, part)| (name.into(), part.into())));
            let template =
                if wanted.is_on { "command_on_template" } else { "command_off_template" };
            config.text(template).ok_or(Failure::Unsupported)?;
            Ok(vec![config.command_by("command_topic", template, fields.into())?])
        }
        _ => by_topics(config, wanted, states),
    }
}

fn as_json(config: &Config, colour: Colour) -> Value {
    let ([x, y], [h, s]) = (colour.xy(), colour.hue_and_saturation());
    match () {
        () if has_mode(config, "xy") => json!({ "x": x, "y": y }),
        () if has_mode(config, "hs") => json!({ "h": h, "s": s }),
        () => by_leds(config, colour),
    }
}

/// The level at which a light comes on if it has no other way to be turned on.
fn last_level(config: &Config, states: &StateCache) -> Value {
    let last = state(config, states).and_then(|it| it.percent).filter(|percent| *percent > 0.0);
    match scale(config) {
        [_, Z_WAVE_SCALE] => Z_WAVE_LAST_LEVEL.into(),
        scale => settings::scaled(last.unwrap_or(100.0), scale),
    }
}

fn by_topics(
    config: &Config,
    Wanted { is_on, mut brightness, white, colour, .. }: Wanted,
    states: &StateCache,
) -> Messages {
    let word =
        if is_on { config.word("payload_on", "ON") } else { config.word("payload_off", "OFF") };
    let (switch, order) =
        (config.command("command", json!({ "value": word }))?, config.text("on_command_type"));
    // Such a light is turned on by a brightness alone.
    let is_on_by_level = is_on && order == Some("brightness");
    if is_on_by_level {
        brightness.get_or_insert_with(|| last_level(config, states));
    }
    let colour = colour.map(|colour| {
        let ([x, y], [hue, sat], [red, green, blue]) = (colour.xy(), colour.hue_and_saturation(), colour.0);
        let rgb = json!({ "value": format!("{red},{green},{blue}"), "red": red, "green": green, "blue": blue });
        config.command("rgb_command", rgb)
            .or_else(|_| config.command("hs_command", json!({ "value": format!("{hue},{sat}"), "hue": hue, "sat": sat })))
            .or_else(|_| config.command("xy_command", json!({ "value": format!("{x},{y}"), "x": x, "y": y })))
    });
    let levels = [("color_temperature_command", white), ("brightness_command", brightness)];
    let levels = levels
        .into_iter()
        .filter_map(|(function, value)| Some(config.command(function, json!({ "value": value? }))));
    let mut all = colour.into_iter().chain(levels).collect::<Messages>()?;
    match order {
        _ if is_on_by_level => {}
        Some("first") => all.insert(0, switch),
        _ => all.push(switch),
    }
    Ok(all)
}

pub fn state(config: &Config, states: &StateCache) -> Option<State> {
    let read = |topic, template| config.read(topic, &[template], states);
    let (word, level, [on, off]) = match config.text("schema") {
        Some("json") => {
            let message = states.get(config.text("state_topic")?)?;
            (
                message["state"].as_str()?.into(),
                Some(message["brightness"].to_string()),
                ["on".into(), "off".into()],
            )
        }
        Some("template") => (
            read("state_topic", "state_template")?,
            read("state_topic", "brightness_template"),
            ["on".into(), "off".into()],
        ),
        _ => (
            config.read("state_topic", &STATE_TEMPLATES, states)?,
            read("brightness_state_topic", "brightness_value_template"),
            [config.word("payload_on", "ON"), config.word("payload_off", "OFF")],
        ),
    };
    let value = word
        .eq_ignore_ascii_case(&on)
        .then_some("on")
        .or(word.eq_ignore_ascii_case(&off).then_some("off"))?;
    let percent =
        level.and_then(|it| it.parse().ok()).map(|it| settings::percent(it, scale(config)));
    Some(State { percent, ..State::of(value) })
}
