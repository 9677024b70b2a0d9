//! One catalogue with all that was learnt from it.

use super::coverage::{Coverage, shape};
use super::direction::Directions;
use super::{Heard, Learnt, Scope, crf, texts, tokens, trailing};
use crate::engine::{Embedder, Pace};
use crate::language::{CUES, PHRASES, Phrasebook, Word, extent, text::stem};
use crate::models::Models;
use crate::understand::candidate::Candidate;
use crate::understand::catalogue::{Catalogue, Example, IntentSpec};
use crate::understand::read::{Leaning, names::HomeIndex};
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet};
use std::{ops::Range, sync::Arc};

/// A word that so many examples have can't be the name of a device by itself.
const FREQUENT: usize = 3;
/// With fewer examples than this, likeness to them is weaker evidence.
const ENOUGH_EXAMPLES: f32 = 10.0;
/// The tagger's share in an intent's probability and in its likeness, beside the classifier's.
const TAGGERS_SHARE: f32 = 0.6;
/// Its share in the probability falls to this for words that are one of the examples.
const LEAST_TAGGERS_SHARE: f32 = 0.2;
/// The tagger rules nothing out altogether.
const LEAST_LEANING: f32 = 0.001;
/// From this likeness to examples that an owner has written on, the tagger has no say. It has seen none of them.
const OWNERS_WORDS: f32 = 0.5;

pub struct Recogniser {
    pub scope: Scope,
    pub catalogue: Catalogue,
    /// The words that examples have outside their text slots, and the stems of those.
    pub common: BTreeSet<String>,
    pub frequent: BTreeSet<String>,
    coverage: Coverage,
    directions: Directions,
    learnt: Learnt,
}

impl Recogniser {
    /// With all that takes no model to learn.
    pub fn new(catalogue: Catalogue, scope: Scope) -> Self {
        let (mut common, frequent) = (words_used(&catalogue, 1), words_used(&catalogue, FREQUENT));
        common.extend(common.clone().iter().map(|word| stem(word)));
        let (coverage, directions) =
            (Coverage::new(catalogue.specs.len()), Directions::new(&catalogue.specs));
        let mut this = Self {
            scope,
            catalogue,
            common,
            frequent,
            coverage,
            directions,
            learnt: Learnt::default(),
        };
        let (intents, home) = (&this.catalogue.specs.clone(), HomeIndex::sample());
        for (number, intent) in intents.iter().enumerate() {
            // An owner's intent may also be asked for by its name or its description.
            let about =
                [intent.spoken_key(), intent.description.clone()].map(|it| Example::plain(&it));
            let about = about.iter().filter(|it| scope == Scope::Own && !it.text.is_empty());
            for example in intent.examples.iter().chain(about) {
                let tokens = tokens(example, &this, &home);
                let shape = shape(intent, &tokens, &example.quoted(&intent.slots));
                this.coverage.learn(number, intent, &shape);
                this.directions.learn(number, intents, &tokens, &shape);
            }
        }
        this
    }

    pub fn learn(
        catalogue: Catalogue,
        scope: Scope,
        models: &Models,
        pace: &mut Pace,
    ) -> Result<Self> {
        catalogue.left_out.iter().for_each(|why| log::warn!("{why}"));
        let this = Self::new(catalogue, scope);
        Ok(Self { learnt: Learnt::new(&this, models, pace)?, ..this })
    }

    /// Whether any of its intents is for devices.
    pub fn knows_home(&self) -> bool {
        self.catalogue.specs.iter().any(|it| !it.domains.is_empty())
    }

    pub fn is_common(&self, word: &str) -> bool {
        self.common.contains(word) || self.common.contains(&stem(word))
    }

    pub fn hear(&self, words: Vec<Word>, embedder: &Embedder, pace: &mut Pace) -> Result<Heard> {
        let embedding =
            embedder.embed_words(&Vec::from_iter(words.iter().map(AsRef::as_ref)), pace)?;
        let mut prediction = self.learnt.classifier.classify(&texts(&words), &embedding.sentence);
        // What follows "note that" is a note, whatever it speaks of.
        let dictates =
            |it: &Arc<IntentSpec>| trailing::text(it, &words).is_some_and(|it| it.is_announced);
        let taking = Vec::from_iter(self.catalogue.specs.iter().map(dictates));
        if taking.contains(&true) {
            prediction.narrow_to(&taking);
        }
        Ok(Heard { words, prediction, embedding, agreement: Vec::new() })
    }

    /// Blends the tagger's view of a clause with the classifier's, as a weighted geometric mean.
    pub fn heed(&self, leaning: Option<Leaning>, heard: &mut Heard) {
        let (intents, own) = (&self.catalogue.specs, &mut heard.prediction.probabilities);
        let likeliest = intents.iter().zip(&*own).max_by(|a, b| a.1.total_cmp(b.1));
        let is_owners = likeliest.is_some_and(|(it, _)| !it.built_in || it.is_extended);
        let Some(leaning) =
            leaning.filter(|_| !is_owners || heard.prediction.strength < OWNERS_WORDS)
        else {
            return;
        };
        let known = intents.iter().filter(|it| it.built_in && it.tagged_as.is_none());
        let other = 1.0 - known.map(|it| leaning.to(&it.key)).sum::<f32>();
        let to = |it: &Arc<IntentSpec>| {
            if it.built_in { leaning.to(it.tagged_as.as_ref().unwrap_or(&it.key)) } else { other }
        };
        let share = (1.0 + LEAST_TAGGERS_SHARE - heard.prediction.strength)
            .clamp(LEAST_TAGGERS_SHARE, TAGGERS_SHARE);
        for (own, leaning) in own.iter_mut().zip(intents.iter().map(to).chain([other])) {
            *own = own.powf(1.0 - share) * leaning.max(LEAST_LEANING).powf(share);
        }
        let total: f32 = own.iter().sum();
        own.iter_mut().for_each(|probability| *probability /= total);
        heard.agreement = intents
            .iter()
            .map(|it| if it.built_in { to(it) * leaning.matters } else { 0.0 })
            .collect();
    }

    /// The stretch of the text that fills each of an owner's text slots.
    pub fn text_values(
        &self,
        intent: &IntentSpec,
        text: &str,
        heard: &Heard,
    ) -> Vec<(String, Range<usize>)> {
        let names = intent.taught_slots();
        if let Some(trailing::Text { span, .. }) = trailing::text(intent, &heard.words) {
            return vec![(names[0].clone(), span)];
        }
        let Some((field, outside)) = self.learnt.crfs.get(&names) else { return Vec::new() };
        let cues =
            crf::cues(text, &heard.words, &heard.embedding.words, |it| outside.contains_key(it));
        let value = |(slot, words): (usize, Range<usize>)| {
            let span = extent(heard.words[words].iter().filter(|word| !word.is_pause()));
            (!span.is_empty()).then(|| (names[slot].clone(), span))
        };
        field.tag(&cues).into_iter().filter_map(value).collect()
    }

    /// For a candidate of the intent with this number.
    pub fn note_support(&self, number: usize, heard: &Heard, candidate: &mut Candidate) {
        let Candidate { intent, words, support, .. } = candidate;
        // Its name and description count for two.
        let examples = (intent.examples.len().max(2) as f32 / ENOUGH_EXAMPLES).min(1.0);
        let own = heard.prediction.strength.min(1.0) * examples.sqrt();
        // Where no device is named, requests on other subjects come too close for the tagger to vouch for it.
        let agreement =
            heard.agreement.get(number).filter(|_| words.unused.iter().any(|it| it.is_target()));
        let with_tagger = agreement.map(|it| own + TAGGERS_SHARE * (it - own));
        support.likeness = with_tagger.unwrap_or(own).max(own);
        // A built-in text slot takes any words, so that little is learnt from the others.
        support.is_familiar = (!intent.built_in || words.quoted.is_empty())
            && self.coverage.knows_words(number, &shape(intent, &words.all, &words.quoted));
        let of_intent = self
            .learnt
            .samples
            .iter()
            .zip(&heard.prediction.likeness)
            .filter(|it| it.0.0 == number);
        let written =
            of_intent.filter_map(|((_, text), likeness)| Some((text.as_ref()?, likeness)));
        support.example = written.max_by(|a, b| a.1.total_cmp(b.1)).map(|it| it.0.clone());
    }

    fn number(&self, candidate: &Candidate) -> Option<usize> {
        self.catalogue.specs.iter().position(|it| Arc::ptr_eq(it, &candidate.intent))
    }

    pub fn explains(&self, candidate: &Candidate) -> bool {
        let Candidate { intent, words, .. } = candidate;
        let shape = shape(intent, &words.all, &words.quoted);
        self.number(candidate).is_some_and(|number| self.coverage.explains(number, intent, &shape))
    }

    /// Whether its words would suit an opposite intent too, which could take its devices and values.
    pub fn lacks_direction(&self, candidate: &Candidate, home: &HomeIndex) -> bool {
        let Candidate { intent, words, targets, values, .. } = candidate;
        let could_take = |other: usize| {
            let other = &self.catalogue.specs[other];
            let mut filled = values.keys().filter_map(|at| intent.slots.get_index(*at));
            filled.all(|(name, _)| other.has_slot(name))
                && (targets.ids.is_empty()
                    || targets.ids.iter().any(|id| home.is_taken_by(*id, other)))
        };
        let shape = shape(intent, &words.all, &words.quoted);
        self.number(candidate)
            .is_some_and(|number| self.directions.is_unsaid(number, &shape, could_take))
    }
}

/// The words of set phrases and listed values, and those that examples have at least this often.
fn words_used(catalogue: &Catalogue, times: usize) -> BTreeSet<String> {
    let Phrasebook { courtesy, request, question, exception, all, filler, .. } = &*PHRASES;
    let values =
        catalogue.specs.iter().flat_map(|it| it.slots.values()).flat_map(|slot| &slot.named);
    let lists = [courtesy, request, question, exception, all, filler]
        .into_iter()
        .chain(values.map(|it| &it.1));
    let mut counts: BTreeMap<&str, usize> =
        lists.flat_map(|it| it.words()).map(|it| (it.as_str(), times)).collect();
    for word in catalogue.specs.iter().flat_map(|it| it.wording.split([' ', '|'])) {
        *counts.entry(word).or_default() += 1;
    }
    counts.retain(|word, count| {
        *count >= times && !word.is_empty() && !CUES.sample_places.contains(word)
    });
    counts.into_keys().map(str::to_owned).collect()
}
