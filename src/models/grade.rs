//! How a language model has done in its exam. `eval::exam` sets it.

use super::Models;
use serde::{Deserialize, Serialize};
use std::fmt;

/// Of all the commands: the share that the model may have piwit carry out wrongly.
const MAX_WRONG_ACTIONS: f64 = 0.03;
/// Of the requests that it checks: with a smaller share carried out, piwit mostly asks or declines.
const LEAST_CARRIED_OUT: f64 = 0.5;
/// SmolLM2-135M's probe has 0.82. A coin has 0.5.
const LEAST_PROBE_AUC: f32 = 0.75;
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// How many cases went which way.
#[derive(Clone, Copy, Default, Deserialize, Serialize)]
pub struct Marks {
    pub right: u32,
    pub wrong: u32,
    pub declined: u32,
    /// These two are of the cases that have no answer.
    pub false_accepts: u32,
    pub left_alone: u32,
}

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Grade {
    pub model: String,
    /// The release that set the exam.
    pub version: String,
    pub commands: Marks,
    /// Those of the commands that the model had its say on.
    pub checked: Marks,
    /// Each field of a tool counts as a case.
    pub tools: Marks,
    pub questions: Marks,
    /// The area under the ROC curve of its probe, on held-out pairs.
    pub probe_auc: f32,
}

impl Marks {
    fn share_right(self) -> f64 {
        f64::from(self.right) / f64::from(self.right + self.wrong + self.declined).max(1.0)
    }

    fn mistakes(self) -> u32 {
        self.wrong + self.false_accepts
    }

    fn cases(self) -> f64 {
        f64::from(self.right + self.declined + self.left_alone + self.mistakes()).max(1.0)
    }
}

impl Grade {
    pub fn new(models: &Models) -> Self {
        Self { model: models.name.clone(), version: VERSION.into(), ..Self::default() }
    }

    /// This release's, which an update may bring, or else the last one's.
    fn keys(models: &Models) -> [String; 2] {
        [VERSION, "last"].map(|release| format!("exam {} {release}", models.identity))
    }

    pub fn of(models: &Models) -> Option<Self> {
        let stored = Self::keys(models).iter().find_map(|key| models.fitted.get(key))?;
        Some(Self { model: models.name.clone(), ..serde_json::from_slice(&stored).ok()? })
    }

    pub fn store(&self, models: &Models) {
        let json = serde_json::to_vec(self).expect("it is plain data");
        Self::keys(models).iter().for_each(|key| models.fitted.put(key, &json));
    }

    pub fn is_of_this_release(&self) -> bool {
        self.version == VERSION
    }

    /// Why the model may not have piwit act by its word alone.
    pub fn failure(&self) -> Option<String> {
        let wrong = f64::from(self.checked.mistakes()) / self.commands.cases();
        let [wrong_percent, limit] = [wrong, MAX_WRONG_ACTIONS].map(|share| 100.0 * share);
        let auc = self.probe_auc;
        match () {
            () if wrong > MAX_WRONG_ACTIONS => Some(format!(
                "it has {wrong_percent:.1}% of the commands carried out wrongly, and the limit is {limit:.0}%"
            )),
            () if auc < LEAST_PROBE_AUC => Some(format!(
                "its probe can't tell requests from near misses: {auc:.2}, and it takes {LEAST_PROBE_AUC}"
            )),
            () => None,
        }
    }

    pub fn mostly_asks(&self) -> bool {
        self.checked.share_right() < LEAST_CARRIED_OUT
    }
}

impl fmt::Display for Marks {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [right, wrong] = [self.share_right(), f64::from(self.mistakes()) / self.cases()];
        write!(f, "{:.0}% right, {:.0}% wrong", 100.0 * right, 100.0 * wrong)
    }
}

impl fmt::Display for Grade {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { model, commands, tools, questions, .. } = self;
        match self.failure() {
            Some(why) => write!(f, "{model} failed, so it may only guess: {why}.")?,
            None if self.mostly_asks() => {
                write!(f, "{model} passed, but mostly asks back when a command is not plain.")?
            }
            None => write!(f, "{model} passed.")?,
        }
        write!(f, " Commands: {commands}. Tools: {tools}. Questions: {questions}.")
    }
}

#[test]
fn only_the_models_own_wrong_actions_and_a_weak_probe_fail_it() {
    let commands = Marks { right: 80, wrong: 20, ..Marks::default() };
    let with = |right, wrong, declined, probe_auc| {
        let checked = Marks { right, wrong, declined, ..Marks::default() };
        Grade { commands, checked, probe_auc, ..Grade::default() }.to_string()
    };
    assert!(with(20, 1, 5, 0.9).contains("passed. Commands: 80% right, 20% wrong."));
    assert!(with(5, 1, 20, 0.9).contains("mostly asks"));
    assert!(with(20, 9, 5, 0.9).contains("failed, so it may only guess: it has 9.0%"));
    assert!(with(20, 0, 5, 0.6).contains("failed, so it may only guess: its probe"));
}
