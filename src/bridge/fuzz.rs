//! What comes over the network, for fuzzing.

use super::zigbee2mqtt::{self, lists};
use super::{mqtt::Topics, mqtt_discovery::Announcements, wyoming::frames};
use crate::generate::Grammars;
use crate::home::{Action, Discovered, Intent, StateCache};

use crate::daemon::{Operation, Request};
use futures_util::FutureExt;
use serde_json::json;

pub fn message(which: u8, mut bytes: &[u8]) {
    match which {
        b'w' => while let Some(Ok(Some(_))) = frames::read(&mut bytes).now_or_never() {},
        b'z' => zigbee(bytes),
        b'h' => announcement(bytes),
        _ => {
            let kind = Operation::ALL[usize::from(which) % Operation::ALL.len()];
            let (request, refusal) = Request::parse(kind, bytes);
            assert!(
                refusal.is_some() || !kind.has_text() || (1..=1000).contains(&request.text.len())
            );
            request.task.schema.iter().for_each(schema);
        }
    }
}

/// The parts, between form feeds, are the devices, the groups, and every device's state.
fn zigbee(bytes: &[u8]) {
    let mut parts = bytes.split(|byte| *byte == 0x0c);
    let [devices, groups, state] = std::array::from_fn(|_| parts.next().unwrap_or_default());
    let (devices, groups) =
        (lists::read("", devices).unwrap_or_default(), lists::read("", groups).unwrap_or_default());
    drive(zigbee2mqtt::discovered(&lists::Lists { base: "z".into(), devices, groups }), state);
}

/// The parts are an announcement's topic, itself, and its devices' state.
fn announcement(bytes: &[u8]) {
    let mut parts = bytes.split(|byte| *byte == 0x0c);
    let [topic, payload, state] = std::array::from_fn(|_| parts.next().unwrap_or_default());
    let config = toml::from_str("[mqtt_discovery]").expect("it is valid");
    let mut all = Announcements::new(&config).expect("it is on");
    all.hear(&String::from_utf8_lossy(topic), payload, true);
    drive(all.discovered(&Topics::new(&config)), state);
}

fn drive(all: Vec<Discovered>, state: &[u8]) {
    for found in all {
        let mut states = StateCache::default();
        found.device.state_keys().for_each(|key| states.put(key, state));
        let Some(driver) = found.driver else { continue };
        driver.state(&states);
        for (action, slots) in [
            (Action::TurnOn, json!({})),
            (Action::LightSet, json!({ "brightness": 40, "temperature": 3000 })),
            (Action::LightSet, json!({ "color": "red" })),
            (Action::FanSetSpeed, json!({ "percentage": 40 })),
            (Action::SetPosition, json!({ "position": 40 })),
            (Action::ClimateSetTemperature, json!({ "temperature": 20.5 })),
        ] {
            let slots = slots.as_object().cloned().unwrap_or_default();
            let _ = driver.plan(&Intent::new(action, Vec::new(), slots), &states);
        }
    }
}

/// The libraries do this parsing, but a panic in them would end the daemon.
fn schema(schema: &serde_json::Value) {
    let words: Vec<_> = (0..=254).map(|byte| vec![byte]).chain([b"\xffend".to_vec()]).collect();
    let Ok(mut shape) = Grammars::of_words(&words, 255).expect("it is valid").shape(schema) else {
        return;
    };
    for _ in 0..20 {
        let Some(token) = shape.matcher.compute_mask().ok().and_then(|mask| mask.iter().last())
        else {
            break;
        };
        let _ = shape.matcher.consume_token(token);
    }
    let _ = shape.validate(r#"{"a": [1, "b"]}"#);
}
