//! What can be said in this home.

use super::wording::list;
use crate::home::{Device, Home};

/// A sentence for the first device of each domain, with `{}` for its name.
const BY_DOMAIN: [(&str, &str); 6] = [
    ("light", "turn on {}"),
    ("climate", "make {} warmer"),
    ("cover", "close {}"),
    ("switch", "turn on {} for ten minutes"),
    ("lock", "is {} locked?"),
    ("sensor", "what does {} say?"),
];

pub fn examples(home: &Home) -> Vec<String> {
    let example = |(domain, sentence): &(&str, &str)| {
        let is_fit = |device: &&Device| device.domain == *domain && !device.confirm;
        Some(sentence.replace("{}", &home.devices().iter().find(is_fit)?.name))
    };
    let overview = (!home.devices().is_empty()).then(|| "what is still on?".into());
    BY_DOMAIN.iter().filter_map(example).chain(overview).collect()
}

/// `own` says what some of the owner's intents and routines do.
pub fn abilities(home: &Home, own: &[String]) -> String {
    let devices = (!home.devices().is_empty())
        .then(|| "control your devices and tell you how they are".to_owned());
    let built_in = [
        "set timers, schedules and reminders",
        "keep lists and notes",
        "answer from your documents",
    ];
    let all: Vec<_> =
        devices.into_iter().chain(own.iter().cloned()).chain(built_in.map(Into::into)).collect();
    let example = examples(home).first().map(|it| format!(" Try \"{it}\".")).unwrap_or_default();
    format!("I can {}.{example}", list(&all))
}
