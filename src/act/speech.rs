//! What really came of an order, as fields and as sentences.

use super::wording::{phrase, sentence, some_of};
use super::{Fate, Part, Step, states};
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Map, Value};

const UNLINKED: &str = "nothing is set up to carry that out";

#[derive(Default)]
pub struct Report {
    pub speech: String,
    pub results: Vec<Done>,
    pub failed: bool,
    /// It was only questions, and no device had a state.
    pub unknown: bool,
}

/// One intent on one device.
#[derive(Debug, Serialize)]
pub struct Done {
    pub intent: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub slots: Map<String, Value>,
    pub outcome: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl Done {
    pub const HANDED_OVER: &str = "handed_over";

    fn of(step: &Step, part: &Part) -> Self {
        let (outcome, state, reason) = match &part.fate {
            Fate::Sent => ("sent", None, None),
            Fate::PassedOn => ("passed_on", None, None),
            Fate::HandedOver(_) => (Self::HANDED_OVER, None, None),
            Fate::Told(_) => ("done", None, None),
            Fate::Read(state) => ("read", state.as_ref(), None),
            Fate::Failed(reason) => ("failed", None, Some(reason.clone())),
            Fate::Unlinked | Fate::Due(_) => ("failed", None, Some(UNLINKED.into())),
        };
        Self {
            intent: step.intent.name.clone(),
            target: part.device.as_ref().map(|device| device.id.clone()),
            name: part.device.as_ref().map(|device| device.name.clone()),
            slots: part.slots.clone(),
            outcome,
            state: state.map(|state| state.value.clone()),
            temperature: state.and_then(|state| state.temperature),
            reason,
        }
    }
}

/// For steps whose deliveries have been made.
pub fn report(steps: &[Step]) -> Report {
    let (mut sentences, mut results, mut known) = (Vec::new(), Vec::new(), false);
    for step in steps {
        // Devices that fared alike share a sentence. The key is that sentence, without their names.
        let mut alike: IndexMap<String, (&Part, Vec<String>)> = IndexMap::new();
        let mut readings = Vec::new();
        for part in &step.parts {
            results.push(Done::of(step, part));
            if let (Fate::Read(state), Some(device)) = (&part.fate, &part.device) {
                readings.push((device, state.as_ref()));
            } else {
                let names = &mut alike.entry(tell(step, part, "")).or_insert((part, Vec::new())).1;
                names.extend(part.device.as_ref().map(|device| device.name.clone()));
                known = true;
            }
        }
        sentences.extend(alike.values().map(|(part, names)| tell(step, part, &some_of(names))));
        if !readings.is_empty() {
            let (answer, any) = states::answer(&step.intent, &readings);
            sentences.push(answer);
            known |= any;
        }
    }
    sentences.retain(|sentence| !sentence.is_empty());
    let failed = results.iter().any(|done| done.reason.is_some());
    Report { speech: sentences.join(" "), results, failed, unknown: !known }
}

fn tell(step: &Step, part: &Part, devices: &str) -> String {
    let domain = part.device.as_ref().map_or("", |device| &device.domain);
    let action = phrase(&step.intent, domain, devices, &part.slots);
    match &part.fate {
        Fate::Sent => sentence(&action.going),
        Fate::Told(told) => told.clone(),
        Fate::PassedOn => {
            format!("I can't {} myself, so I only passed it on as an event.", action.plain)
        }
        // Home Assistant speaks for itself.
        Fate::HandedOver(_) => String::new(),
        Fate::Failed(reason) => format!("I couldn't {}: {reason}.", action.plain),
        _ => format!("I couldn't {}: {UNLINKED}.", action.plain),
    }
}
