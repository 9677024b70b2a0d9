//! One catalogue with all that was learnt and measured for it.

use super::calibration::{BUDGET, CAUTIOUS, Fusion, Trials};
use super::catalogue::Catalogue;
use super::label_scorer::LabelScorer;
use super::learn::{Learnt, Scope};
use crate::engine::{Context, Pace};
use crate::models::Models;
use anyhow::Result;

/// Probes between two saves of the calibration.
const SAVE_EVERY: usize = 10;

pub struct Skill {
    pub scope: Scope,
    pub catalogue: Catalogue,
    pub learnt: Learnt,
    /// None when the model stage is off.
    pub scorer: Option<LabelScorer>,
    pub fusion: Fusion,
    /// The calibration and its key in the cache, until it is done.
    trials: Option<(Trials, String)>,
}

impl Skill {
    /// `context` is given if the model stage is on.
    pub fn learn(
        catalogue: Catalogue,
        scope: Scope,
        models: &Models,
        context: Option<&mut Context>,
        pace: &mut Pace,
    ) -> Result<Self> {
        let learnt = Learnt::new(&catalogue, scope, models, pace)?;
        let scorer = context
            .map(|context| LabelScorer::new(&catalogue, &learnt, models, context, pace))
            .transpose()?;
        let key = format!(
            "trials {scope:?} {} {} {}",
            models.model.id(),
            models.embedder.id(),
            catalogue.fingerprint
        );
        let trials = scorer.as_ref().map(|scorer| {
            let fresh = Trials { tokens: scorer.prefix_tokens(), ..Trials::default() };
            (models.cache.load(&key).unwrap_or(fresh), key)
        });
        Ok(Self { scope, catalogue, learnt, scorer, fusion: CAUTIOUS, trials })
    }

    pub fn is_calibrated(&self) -> bool {
        self.trials.is_none()
    }

    /// Puts one probe to the model. When the budget is spent, the result takes effect.
    pub fn calibrate(
        &mut self,
        models: &Models,
        context: &mut Context,
        pace: &mut Pace,
    ) -> Result<()> {
        let (Some(scorer), Some((trials, key))) = (&self.scorer, &mut self.trials) else {
            return Ok(());
        };
        let is_done = |trials: &Trials| {
            trials.tokens >= BUDGET || trials.probes_done >= self.learnt.probes.len()
        };
        if is_done(trials) {
            self.fusion = trials.fit();
            log::debug!(
                "{:?} from {} probes and {} tokens",
                self.fusion,
                trials.results.len(),
                trials.tokens
            );
            self.trials = None;
            return Ok(());
        }
        let probe = &self.learnt.probes[trials.probes_done];
        let (text, class) = &self.learnt.samples[probe.sample];
        if !scorer.shows(text) {
            let options: Vec<_> = probe
                .options
                .iter()
                .map(|option| (option.0, self.learnt.samples[option.2].0.as_str()))
                .collect();
            let before = pace.usage.tokens;
            let opinion = scorer.choose(text, &options, models, context, pace)?;
            trials.tokens += pace.usage.tokens - before;
            // When the shortlist misses the intent, declining is the right answer.
            let right =
                options.iter().position(|option| option.0 == *class).unwrap_or(options.len() - 1);
            let mut priors: Vec<_> = probe.options.iter().map(|option| option.1).collect();
            priors[options.len() - 1] += 1.0 - priors.iter().sum::<f32>();
            trials.results.push((priors.into_iter().zip(opinion).collect(), right));
        }
        trials.probes_done += 1;
        if trials.probes_done % SAVE_EVERY == 0 || is_done(trials) {
            models.cache.store(key, trials);
        }
        Ok(())
    }
}
