//! What is learnt on the device from a catalogue's examples. The language model has no part in it.

mod classifier;
mod coverage;
mod crf;
mod direction;
mod recogniser;
mod text_slots;
mod trailing;
mod vectors;

pub use recogniser::Recogniser;

use super::catalogue::Example;
use super::read::grammar::{trimmed, without_courtesy};
use super::read::names::{HomeIndex, outline};
use super::read::{Token, plain_tokens};
use crate::engine::{Embedding, Pace, dot};
use crate::language::{CUES, CommandFiles, LANGUAGE, Word, words};
use crate::models::Models;
use anyhow::Result;
use classifier::{Classifier, Prediction, Sample};
use serde::{Deserialize, Serialize};
use std::ops::Range;
use text_slots::{Crfs, crfs};
use vectors::Vectors;

/// A built-in negative this close to an example may well belong to its intent, and is left out.
const TOO_CLOSE: f32 = 0.45;

/// Whether a catalogue's sentences speak of devices, and so are read as outlines.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Scope {
    Home,
    #[default]
    Own,
    /// Known by its first words, so nothing is learnt for it.
    Dictated,
}

#[derive(Default, Serialize, Deserialize)]
struct Learnt {
    classifier: Classifier,
    /// By the names of the slots. Intents with the same text slots learn from each other's examples.
    crfs: Crfs,
    /// The class of each of the classifier's samples, and its text if it is an example.
    samples: Vec<(usize, Option<String>)>,
}

/// A sentence as the classifier has it.
pub struct Heard {
    pub words: Vec<Word>,
    pub prediction: Prediction,
    /// By intent, how sure the tagger is of it. It is empty where the tagger has no say.
    agreement: Vec<f32>,
    embedding: Embedding,
}

struct Studied {
    example: Example,
    class: usize,
    words: Vec<Word>,
    embedding: Embedding,
}

/// An example as a request with those words would be read, in the sample home.
fn tokens(example: &Example, recogniser: &Recogniser, home: &HomeIndex) -> Vec<Token> {
    let words = without_courtesy(words(&example.text));
    let tokens = match recogniser.scope {
        Scope::Home => home.spot(&words, recogniser),
        _ => plain_tokens(&words),
    };
    trimmed(&tokens).into()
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
pub fn masked(words: &[Word], spans: &[Range<usize>]) -> Vec<Word> {
    let mut words = words.to_vec();
    for span in spans {
        let mask = Word { text: CUES.stand_ins.text.into(), span: span.clone() };
        words.splice(within(&words, span), [mask]);
    }
    words
}

impl Learnt {
    fn new(recogniser: &Recogniser, models: &Models, pace: &mut Pace) -> Result<Self> {
        let (CommandFiles { negatives, kinds, .. }, scope) =
            (LANGUAGE.command_files(), recogniser.scope);
        let catalogue = &recogniser.catalogue;
        let key = format!(
            "learnt {scope:?} {kinds} {} {negatives} {}",
            models.embedder_checksum, catalogue.fingerprint
        );
        if let Some(learnt) = models.cache.load(&key) {
            return Ok(learnt);
        }
        let none = catalogue.specs.len();
        let home = HomeIndex::sample();
        let mut vectors = Vectors::load(scope, models);
        let study = |example: Example, class: usize| {
            // The tagger finds a built-in intent's text, which would only drown the words that tell the intent.
            let built_in = catalogue.specs.get(class).filter(|it| it.built_in);
            let texts = built_in.map_or(Vec::new(), |it| example.quoted(&it.slots));
            let words = match scope {
                Scope::Home => {
                    masked(&outline(&home, &tokens(&example, recogniser, &home)), &texts)
                }
                _ => words(&example.text),
            };
            Studied { embedding: Embedding::default(), example, class, words }
        };
        let mut studied = Vec::new();
        for (class, spec) in catalogue.specs.iter().enumerate() {
            let about =
                [spec.spoken_key(), spec.description.clone()].map(|text| Example::plain(&text));
            let about = about.into_iter().filter(|example| {
                scope == Scope::Own && !example.text.is_empty() || spec.examples.is_empty()
            });
            for example in spec.examples.iter().cloned().chain(about) {
                studied.push(study(example, class));
            }
        }
        let positives = studied.len();
        for text in &catalogue.negatives {
            studied.push(study(Example::plain(text), none));
        }
        let first_general = studied.len();
        let general = negatives.lines().filter(|line| !line.starts_with('#'));
        studied.extend(general.map(|text| study(Example::plain(text), none)));
        let teaches_a_text_slot = |it: &Studied| {
            catalogue.specs.get(it.class).is_some_and(|spec| {
                !spec.taught_slots().is_empty() && spec.examples.contains(&it.example)
            })
        };
        let sentences =
            Vec::from_iter(studied.iter().map(|it| (&*it.words, teaches_a_text_slot(it))));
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
            let spec = catalogue.specs.get(*class).filter(|_| scope == Scope::Own);
            (*class, spec.filter(|it| it.examples.contains(example)).map(|_| example.text.clone()))
        };
        let samples = studied.iter().map(sample).collect();
        let learnt = Self { classifier, crfs: crfs(catalogue, &studied, pace)?, samples };
        models.cache.store(&key, &learnt);
        Ok(learnt)
    }
}
