//! How much the loaded model's odds are worth. It is measured on the device, on built-in probes.

use super::picker::Picker;
use crate::cache::Cache;
use crate::engine::{Context, Pace};
use anyhow::Result;

/// A text, a question that it answers, and one that it does not.
const PROBES: [[&str; 3]; 12] = [
    [
        "The hedge trimmer weighs 3.2 kg without its battery.",
        "How heavy is the hedge trimmer?",
        "How long is the trimmer's blade?",
    ],
    [
        "Oil the hinges with sewing machine oil each spring.",
        "What do I put on the hinges?",
        "What are the hinges made of?",
    ],
    [
        "The mill was sold to a weaver from Ghent in 1761.",
        "Who bought the mill?",
        "Who burnt down the mill?",
    ],
    [
        "Lamp: Amber; Meaning: The cartridge is nearly used up",
        "Why is the lamp amber?",
        "Why is the lamp green?",
    ],
    [
        "Never leave the heater on while you sleep.",
        "Can the heater run overnight?",
        "Where is the heater's fuse?",
    ],
    [
        "The club's boats are stored in the barn behind the chapel.",
        "Where are the boats kept?",
        "When was the chapel built?",
    ],
    [
        "Herons nest in tall trees because foxes cannot reach them there.",
        "Why do herons nest high up?",
        "What do foxes eat in winter?",
    ],
    [
        "Setting: Rye; Time: 190 min; Loaf: 750 g",
        "How long does rye bread take?",
        "How much yeast does rye bread need?",
    ],
    [
        "The treaty gave the island to Denmark for twenty years.",
        "Which country received the island?",
        "Which country attacked the island?",
    ],
    [
        "Press the grey button twice to mute the chime.",
        "How do I silence the chime?",
        "How loud is the chime?",
    ],
    [
        "Rent is due on the third working day of each month.",
        "When must the rent be paid?",
        "How much is the rent?",
    ],
    [
        "Tin was mined in the valley until the seams ran out.",
        "What was mined in the valley?",
        "Who owned the mines in the valley?",
    ],
];
/// Added to the variance, so that a dozen probes never make a model seem infallible.
const DOUBT: f32 = 0.5;
/// The most that the model's word can count for, either way.
pub const MAX_EVIDENCE: f32 = 4.0;

pub struct Trust {
    cache: Cache,
    key: String,
    /// The odds for each probe's two questions, so far. They are saved, so a restart resumes.
    odds: Vec<[f32; 2]>,
}

impl Trust {
    pub fn new(picker: &Picker, cache: &Cache) -> Self {
        let key = format!("trust {} {PROBES:?}", picker.id());
        Self { odds: cache.load(&key).unwrap_or_default(), cache: cache.clone(), key }
    }

    /// Puts the next probe to the model. Returns false when there was none left.
    pub fn probe(
        &mut self,
        picker: &Picker,
        context: &mut Context,
        pace: &mut Pace,
    ) -> Result<bool> {
        let Some([text, answered, open]) = PROBES.get(self.odds.len()) else { return Ok(false) };
        let mut odds = |question| {
            picker.read(context, question, &[(*text).into()], pace).map(|one| one[0].odds)
        };
        self.odds.push([odds(answered)?, odds(open)?]);
        log::debug!("odds on the probes: {:.1?}", self.odds);
        self.cache.store(&self.key, &self.odds);
        Ok(true)
    }

    /// How much likelier such odds are for an answer than for none, as a logarithm. It is 0 until
    /// the probes are done, and for a model that can't tell the two apart.
    pub fn evidence(&self, odds: f32) -> f32 {
        if self.odds.len() < PROBES.len() { 0.0 } else { evidence(&self.odds, odds) }
    }
}

/// Takes both kinds of question to give normal distributions of one width.
fn evidence(probes: &[[f32; 2]], odds: f32) -> f32 {
    let mean = |value: &dyn Fn(&[f32; 2]) -> f32| {
        probes.iter().map(value).sum::<f32>() / probes.len() as f32
    };
    let (answered, open) = (mean(&|probe| probe[0]), mean(&|probe| probe[1]));
    let variance =
        mean(&|probe| f32::midpoint((probe[0] - answered).powi(2), (probe[1] - open).powi(2)));
    let slope = (answered - open).max(0.0) / (variance + DOUBT);
    (slope * (odds - f32::midpoint(answered, open))).clamp(-MAX_EVIDENCE, MAX_EVIDENCE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_counts_for_as_much_as_it_can_tell_whatever_its_leaning() {
        let sharp = [[3.0, 0.0], [2.0, -1.0], [4.0, 1.0]];
        let eager = sharp.map(|probe| probe.map(|odds| odds + 5.0));
        assert!(evidence(&sharp, 3.0) > 2.0 && evidence(&sharp, 0.0) < -2.0);
        assert_eq!(evidence(&eager, 7.0), evidence(&sharp, 2.0));
        assert_eq!(evidence(&[[1.0, 3.0], [3.0, 1.5]], 9.0), 0.0);
    }
}
