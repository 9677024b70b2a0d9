//! What depends on the devices, the intents and the routines, and which of that is broken.

use crate::act::{Journal, Moment};
use crate::home::{Dependent, Home};
use crate::language::Message;
use crate::understand::Bindings;

/// Something stored that can't work.
pub struct Broken {
    pub title: String,
    /// The heading of its routine, if it is a step.
    pub routine: Option<String>,
    /// What it is and why, in a sentence or two.
    pub text: String,
}

/// All that is stored for later and can't work in a home. For a home as it would be after a
/// change, that is what depends on the things which the change takes away.
pub fn broken(journal: &Journal, bindings: &Bindings, home: &Home, now: &Moment) -> Vec<Broken> {
    let check = |Dependent { title, routine, needs, problem }| {
        let missing = needs.iter().filter(|need| need.is_missing(home));
        let missing = Vec::from_iter(missing.map(|need| need.label().to_owned()));
        let text =
            Message::Broken { title: &title, missing: &missing, problem: problem.as_deref() };
        (!missing.is_empty() || problem.is_some()).then(|| Broken {
            text: text.to_string(),
            title: title.clone(),
            routine,
        })
    };
    journal
        .dependents(home, now)
        .into_iter()
        .chain(bindings.dependents())
        .filter_map(check)
        .collect()
}
