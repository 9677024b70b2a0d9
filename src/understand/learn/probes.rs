//! Picks the examples that the model is calibrated on: those that the classifier is least sure of.

use super::{Learnt, Prediction, SHORTLIST};
use serde::{Deserialize, Serialize};

const PROBES: usize = 200;

/// An example as it looks to a classifier that has never seen it.
#[derive(Serialize, Deserialize)]
pub struct Probe {
    pub sample: usize,
    /// The likeliest classes and "none", each with its probability and its nearest other example.
    pub options: Vec<(usize, f32, usize)>,
}

impl Learnt {
    pub(super) fn hardest(&self, unseen: &[Prediction]) -> Vec<Probe> {
        let probe = |(sample, prediction): (usize, &Prediction)| {
            let (probabilities, none) =
                (&prediction.probabilities, prediction.probabilities.len() - 1);
            let mut classes: Vec<_> = (0..none).collect();
            classes.sort_by(|a, b| probabilities[*b].total_cmp(&probabilities[*a]));
            classes.truncate(SHORTLIST);
            classes.push(none);
            let option = |class: usize| {
                (class, probabilities[class], self.nearest(prediction, class, Some(sample)))
            };
            Probe { sample, options: classes.into_iter().map(option).collect() }
        };
        let sureness =
            |probe: &Probe| probe.options.iter().map(|option| option.1).fold(0.0, f32::max);
        let mut probes: Vec<_> = unseen.iter().enumerate().map(probe).collect();
        probes.sort_by(|a, b| sureness(a).total_cmp(&sureness(b)));
        // Negatives alone would teach that declining is always right.
        let is_negative =
            |probe: &Probe| self.samples[probe.sample].1 + 1 == unseen[0].probabilities.len();
        let mut room =
            1 + probes.iter().filter(|probe| !is_negative(probe)).count().min(PROBES) / 2;
        probes.retain(|probe| {
            room = room.saturating_sub(is_negative(probe).into());
            room > 0 || !is_negative(probe)
        });
        probes.truncate(PROBES);
        fastrand::Rng::with_seed(0).shuffle(&mut probes);
        probes
    }
}
