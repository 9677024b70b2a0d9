//! What is learnt on the device from a catalogue's examples. The language model has no part in it.

mod classifier;
mod framed;
mod lessons;
mod tagger;
mod things;
mod trailing;
mod vectors;

pub use classifier::Prediction;

use super::catalogue::{Catalogue, Entry, Example};
use super::clauses;

use super::mentions::{HomeIndex, Item, outline, plain_items};
use crate::engine::{Embedder, Embedding, Pace, dot};
use crate::language::text;
use crate::language::{CUES, CommandFiles, LANGUAGE};
use crate::language::{PHRASES, Phrasebook, Word, extent, join, words};
use crate::models::Models;
use anyhow::Result;
use classifier::{Classifier, Sample};
use lessons::{Taggers, taggers};

use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use things::Things;
use vectors::Vectors;

/// A built-in negative this close to an example may well belong to its intent, and is left out.
const TOO_CLOSE: f32 = 0.45;
const FREQUENT: usize = 3;

/// Whether a catalogue's sentences speak of devices, and so are read as outlines.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scope {
    Home,
    Own,
    /// Known by its first words, so nothing is learnt for it.
    Dictated,
}

#[derive(Serialize, Deserialize)]
pub struct Learnt {
    classifier: Classifier,
    /// By the names of the slots. Entries with the same text slots learn from each other's examples.
    taggers: Taggers,
    /// The words that examples have outside their text slots, and the stems of those.
    pub common: BTreeSet<String>,
    /// Those that so many examples have that, alone, they can't be the name of a device.
    pub frequent: BTreeSet<String>,
    /// Only the home needs this.
    pub things: Option<Things>,

    /// The class of each of the classifier's samples, and its text if it is an example.
    samples: Vec<(usize, Option<String>)>,
}

/// A sentence as the classifier and the taggers have it.
pub struct Heard {
    pub words: Vec<Word>,
    pub prediction: Prediction,
    embedding: Embedding,
}

struct Studied {
    example: Example,
    class: usize,
    words: Vec<Word>,
    embedding: Embedding,
}

/// An example as a request with those words would be read, in the sample home.
pub fn items(
    example: &Example,
    scope: Scope,
    home: &HomeIndex,
    frequent: &BTreeSet<String>,
) -> Vec<Item> {
    let words = clauses::without_courtesy(words(&example.text));
    let items = match scope {
        Scope::Home => home.mark(&words, &|word| frequent.contains(word)),
        _ => plain_items(&words),
    };
    clauses::trimmed(&items).into()
}

fn embed(embedder: &Embedder, words: &[Word], pace: &mut Pace) -> Result<Embedding> {
    embedder.embed_words(&words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>(), pace)
}

fn texts(words: &[Word]) -> Vec<String> {
    words.iter().filter(|word| !word.is_pause()).map(|word| word.text.clone()).collect()
}

/// The words that lie within a stretch of the text.
fn within(words: &[Word], span: &Range<usize>) -> Range<usize> {
    let start = words.iter().take_while(|word| word.span.end <= span.start).count();
    start..words.iter().take_while(|word| word.span.start < span.end).count().max(start)
}

/// The words with one plain word in place of each of these stretches.
fn masked(words: &[Word], spans: &[Range<usize>]) -> Vec<Word> {
    let mut words = words.to_vec();
    for span in spans {
        let mask = Word { text: CUES.stand_ins.text.into(), span: span.clone() };
        words.splice(within(&words, span), [mask]);
    }
    words
}

impl Learnt {
    pub fn new(
        catalogue: &Catalogue,
        scope: Scope,
        models: &Models,
        pace: &mut Pace,
    ) -> Result<Self> {
        let CommandFiles { negatives, things, kinds, .. } = LANGUAGE.command_files();
        let key = format!(
            "learnt {scope:?} {kinds} {things} {} {negatives} {}",
            models.embedder_checksum, catalogue.fingerprint
        );
        if let Some(learnt) = models.cache.load(&key) {
            return Ok(learnt);
        }
        let (mut common, frequent) = (words_used(catalogue, 1), words_used(catalogue, FREQUENT));
        common.extend(common.clone().iter().map(|word| text::stem(word)));
        let none = catalogue.entries.len();
        let home = HomeIndex::sample();
        let mut vectors = Vectors::load(scope, models);
        let study = |example: Example, class: usize| {
            let words = match scope {
                Scope::Home => outline(&home, &items(&example, scope, &home, &frequent)),
                _ => words(&example.text),
            };
            Studied { embedding: Embedding::default(), example, class, words }
        };
        let mut studied = Vec::new();
        for (class, entry) in catalogue.entries.iter().enumerate() {
            let about =
                [entry.spoken_key(), entry.description.clone()].map(|text| Example::plain(&text));
            let about = about.into_iter().filter(|example| {
                scope == Scope::Own && !example.text.is_empty() || entry.examples.is_empty()
            });
            for example in entry.examples.iter().cloned().chain(about) {
                studied.push(study(example, class));
            }
        }
        let masks = studied.iter().filter(|_| scope == Scope::Home).filter_map(|studied| {
            let Studied { example, class, words, .. } = studied;
            let spans = example.quoted(&catalogue.entries[*class].slots);
            (!spans.is_empty()).then(|| (Example::plain(&join(&masked(words, &spans))), *class))
        });
        for (example, class) in masks.collect::<Vec<_>>() {
            studied.push(study(example, class));
        }
        let positives = studied.len();
        for text in &catalogue.negatives {
            studied.push(study(Example::plain(text), none));
        }
        let first_general = studied.len();
        let general = negatives.lines().filter(|line| !line.starts_with('#'));
        studied.extend(general.map(|text| study(Example::plain(text), none)));
        let teaches_a_tagger = |it: &Studied| {
            catalogue.entries.get(it.class).is_some_and(|entry| {
                !entry.taught_slots().is_empty() && entry.examples.contains(&it.example)
            })
        };
        let sentences = Vec::from_iter(studied.iter().map(|it| (&*it.words, teaches_a_tagger(it))));
        let embeddings = vectors.embed(&sentences, pace)?;
        studied.iter_mut().zip(embeddings).for_each(|(it, embedding)| it.embedding = embedding);
        let mut general = studied.split_off(first_general);
        general.retain(|negative| {
            let close = |other: &Studied| {
                dot(&other.embedding.sentence, &negative.embedding.sentence) > TOO_CLOSE
            };
            scope == Scope::Home || !studied[..positives].iter().any(close)
        });
        studied.extend(general);
        // Beside a few examples, the general negatives would outvote any intent.
        let foreground = if scope == Scope::Own { first_general } else { usize::MAX };
        vectors.store();

        let sample = |(at, studied): (usize, &Studied)| Sample {
            words: texts(&studied.words),
            vector: studied.embedding.sentence.clone(),
            class: studied.class,
            background: at >= foreground,
        };
        let samples: Vec<_> = studied.iter().enumerate().map(sample).collect();
        // Embeddings hardly tell "on" from "off", so home commands lean more on their words.
        let lexical = if scope == Scope::Home { 0.5 } else { 0.3 };
        let classifier = Classifier::learn(&samples, none + 1, lexical, pace)?;
        let sample = |Studied { class, example, .. }: &Studied| {
            let entry = catalogue.entries.get(*class).filter(|_| scope == Scope::Own);
            (*class, entry.filter(|it| it.examples.contains(example)).map(|_| example.text.clone()))
        };
        let samples = studied.iter().map(sample).collect();
        let taggers = taggers(catalogue, &studied, pace)?;
        let things = (scope == Scope::Home).then(|| Things::learn(models, pace)).transpose()?;
        let learnt = Self { classifier, taggers, common, frequent, things, samples };
        models.cache.store(&key, &learnt);
        Ok(learnt)
    }

    /// The example of one of the owner's intents that is most like the sentence.
    pub fn nearest(&self, prediction: &Prediction, class: usize) -> &str {
        let of_class = self.samples.iter().zip(&prediction.likeness).filter(|it| it.0.0 == class);
        let examples =
            of_class.filter_map(|((_, text), likeness)| Some((text.as_ref()?, likeness)));
        examples.max_by(|a, b| a.1.total_cmp(b.1)).map_or("", |(text, _)| text)
    }

    pub fn is_common(&self, word: &str) -> bool {
        self.common.contains(word) || self.common.contains(&text::stem(word))
    }

    pub fn hear(&self, words: Vec<Word>, embedder: &Embedder, pace: &mut Pace) -> Result<Heard> {
        let embedding = embed(embedder, &words, pace)?;
        Ok(Heard {
            prediction: self.classifier.classify(&texts(&words), &embedding.sentence),
            words,
            embedding,
        })
    }

    /// Free text can drown the few words that tell the intent. So if the likeliest entry has text
    /// slots, the sentence is classified again without them, and the two predictions count equally.
    pub fn look_again(
        &self,
        heard: &mut Heard,
        entries: &[Entry],
        text: &str,
        embedder: &Embedder,
        pace: &mut Pace,
    ) -> Result<()> {
        let frames = |entry| framed::things(entry, text, &heard.words);
        if let Some(span) = entries.iter().filter_map(frames).min_by_key(Range::len) {
            heard.prediction = self.hear(masked(&heard.words, &[span]), embedder, pace)?.prediction;
            return Ok(());
        }
        let likeliest =
            entries.iter().zip(&heard.prediction.probabilities).max_by(|a, b| a.1.total_cmp(b.1));
        let values =
            likeliest.map(|(entry, _)| self.text_values(entry, text, heard)).unwrap_or_default();
        let spans: Vec<_> = values.into_iter().map(|value| value.1).collect();
        if !spans.is_empty() {
            let again = self.hear(masked(&heard.words, &spans), embedder, pace)?.prediction;
            heard.prediction.blend(&again);
        }
        Ok(())
    }

    /// What follows "note that" is a note, whatever it speaks of.
    pub fn heed_dictation(heard: &mut Heard, entries: &[Entry]) {
        let dictates =
            |entry: &Entry| trailing::text(entry, &heard.words).is_some_and(|it| it.is_announced);
        let taking: Vec<_> = entries.iter().map(dictates).collect();
        if taking.contains(&true) {
            heard.prediction.narrow_to(&taking);
        }
    }

    /// The stretch of `text` that fills each of an entry's text slots.
    pub fn text_values(
        &self,
        entry: &Entry,
        text: &str,
        heard: &Heard,
    ) -> Vec<(String, Range<usize>)> {
        let names = entry.taught_slots();
        if let Some(trailing::Text { span, .. }) = trailing::text(entry, &heard.words) {
            return vec![(names[0].clone(), span)];
        }
        if let Some(span) = framed::things(entry, text, &heard.words) {
            return vec![(names[0].clone(), span)];
        }
        let Some((tagger, outside)) = self.taggers.get(&names) else { return Vec::new() };
        let cues = tagger::cues(text, &heard.words, &heard.embedding.words, |word| {
            outside.contains_key(word)
        });
        let value = |(slot, words): (usize, Range<usize>)| {
            let span = extent(heard.words[words].iter().filter(|word| !word.is_pause()));
            (!span.is_empty()).then(|| (names[slot].clone(), span))
        };
        tagger.tag(&cues).into_iter().filter_map(value).collect()
    }
}

/// The words of set phrases and listed values, and those that examples have at least this often.
fn words_used(catalogue: &Catalogue, times: usize) -> BTreeSet<String> {
    let Phrasebook { courtesy, request, question, exception, all, filler, .. } = &*PHRASES;
    let values = catalogue
        .entries
        .iter()
        .flat_map(|entry| entry.slots.values())
        .flat_map(|slot| &slot.named);
    let lists = [courtesy, request, question, exception, all, filler]
        .into_iter()
        .chain(values.map(|named| &named.1));
    let mut counts: BTreeMap<&str, usize> =
        lists.flat_map(|list| list.words()).map(|word| (word.as_str(), times)).collect();
    for word in catalogue.entries.iter().flat_map(|entry| entry.wording.split([' ', '|'])) {
        *counts.entry(word).or_default() += 1;
    }
    counts.retain(|word, count| {
        *count >= times && !word.is_empty() && !CUES.sample_places.contains(word)
    });
    counts.into_keys().map(str::to_owned).collect()
}
