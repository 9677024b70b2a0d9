//! The trained tagger: what each word does in its sentence. It only proposes. See docs/training.md.

use super::{Reading, Token, asides};
use crate::engine::{Embedder, Model, Pace, largest, softmax};
use crate::language::{PHRASES, words};
use crate::models::{Difference, Head, TAGGER};
use anyhow::Result;
use serde::Deserialize;
use std::{ops::Range, sync::Arc};

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tag {
    /// No part of a request: a reason, a greeting, a filler, or talk to somebody else.
    Aside,
    /// Any word of a request that has none of the other tags.
    Request,
    Name,
    Place,
    Value,
    Time,
    Condition,
    /// "No, sorry", before what is meant instead.
    Correction,
    /// The speaker's own words: an item on a list, a timer's name, a song.
    Text,
    /// A part or a setting of a device that no intent is for, such as its bass.
    Part,
}

/// What a word is the first of.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Opens {
    Nothing,
    Request,
    Text,
}

#[derive(Debug)]
pub struct Tagged {
    /// The probability that it is no aside.
    pub matters: f32,
    /// What it is, if it is no aside.
    pub tag: Tag,
    /// It is the first word of a request, or of one of several texts.
    pub opens_request: bool,
    pub opens_text: bool,
    /// For each of the tagger's intents, the logit that its request is for that.
    pub intents: Vec<f32>,
}

/// What the tagger takes a command to ask for.
pub struct Leaning<'a> {
    labels: &'a [String],
    probabilities: Vec<f32>,
    /// The mean probability that a word of it is no aside.
    pub matters: f32,
}

pub struct Tagger {
    encoder: Embedder,
    tag: Head<Tag>,
    opens: Head<Opens>,
    intent: Head<String>,
}

/// A sentence's words, by their places in it.
pub struct Tags(Vec<(Range<usize>, Arc<Tagged>)>);

impl Tagger {
    /// `model` has had `TAGGER` added to it.
    pub fn new(model: Model) -> Result<Self> {
        let trained = &Difference::new(&TAGGER)?;
        Ok(Self {
            encoder: Embedder::new(&model.into())?,
            tag: trained.head("tag")?,
            opens: trained.head("opens")?,
            intent: trained.head("intent")?,
        })
    }

    /// A hint is where a name ends, and a noun for what it names. So "start the Dreame" is read as
    /// "start the dreame = vacuum".
    pub fn tag(&self, text: &str, hints: &[(usize, &str)], pace: &mut Pace) -> Result<Tags> {
        let mut spans = Vec::from_iter(words(text).into_iter().map(|word| word.span));
        spans.dedup();
        let (mut inputs, mut places) = (Vec::new(), Vec::new());
        for span in &spans {
            places.push(inputs.len());
            inputs.push(text[span.clone()].to_lowercase());
            inputs
                .extend(hints.iter().filter(|it| it.0 == span.end).map(|it| format!("= {}", it.1)));
        }
        inputs.push(text[spans.last().map_or(0, |last| last.end)..].into());
        let states =
            self.encoder.embed_words(&Vec::from_iter(inputs.iter().map(|it| &**it)), pace)?;
        let tagged = places.into_iter().map(|at| {
            let [tags, opens, intents] = [&self.tag.layer, &self.opens.layer, &self.intent.layer]
                .map(|layer| Vec::from_iter(layer.apply(&states.words[at])));
            let chances = self.tag.labels.iter().zip(softmax(tags));
            let own = Vec::from_iter(chances.filter(|it| *it.0 != Tag::Aside));
            let matters: f32 = own.iter().map(|it| it.1).sum();
            let tag = own.iter().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(Tag::Aside, |it| *it.0);
            let opens = self.opens.labels[largest(&opens) as usize];
            let (opens_request, opens_text) = (opens == Opens::Request, opens == Opens::Text);
            Arc::new(Tagged { matters, tag, opens_request, opens_text, intents })
        });
        Ok(Tags(spans.iter().cloned().zip(tagged).collect()))
    }

    /// None if it has found no request in these tokens, or has read other words than they now have.
    pub fn leaning(&self, tokens: &[Token]) -> Option<Leaning<'_>> {
        let own = tokens.iter().filter(|it| !it.is_aside).flat_map(|it| &it.tagged);
        let count = Some(own.clone().count())
            .filter(|count| *count > 0 && !tokens.iter().any(|it| it.is_turned))?
            as f32;
        let mean = |at: usize| own.clone().map(|it| it.intents[at]).sum::<f32>() / count;
        let labels = &self.intent.labels;
        let matters = own.clone().map(|it| it.matters).sum::<f32>() / count;
        Some(Leaning {
            labels,
            matters,
            probabilities: softmax((0..labels.len()).map(mean).collect()),
        })
    }

    #[cfg(test)]
    pub fn intents() -> Vec<String> {
        Difference::new(&TAGGER).and_then(|it| it.head("intent")).expect("it has that head").labels
    }
}

impl Leaning<'_> {
    /// The probability of the intent with this label.
    pub fn to(&self, label: &str) -> f32 {
        self.labels.iter().position(|it| it == label).map_or(0.0, |at| self.probabilities[at])
    }
}

impl Tags {
    /// That of the first word in a stretch.
    fn of(&self, span: &Range<usize>) -> Option<&Arc<Tagged>> {
        self.0.iter().find(|(own, _)| span.contains(&own.start)).map(|it| &it.1)
    }

    pub fn likeliest(&self, span: &Range<usize>) -> Tag {
        self.of(span).filter(|it| it.matters > 0.5).map_or(Tag::Aside, |it| it.tag)
    }

    pub fn put_on(&self, mut tokens: Vec<Token>) -> Vec<Token> {
        tokens.iter_mut().for_each(|token| token.tagged = self.of(&token.word.span).cloned());
        asides::mark(&mut tokens, Reading::AsTagged);
        // A correction throws words away, so it has to be one by its words too: "or" and "not" are none.
        let runs = tokens
            .chunk_by_mut(|a, b| a.tag() == b.tag())
            .filter(|run| run[0].tag() == Tag::Correction);
        runs.filter(|run| PHRASES.follow_up.correcting.find(run).is_none())
            .flatten()
            .for_each(|it| it.tagged = None);
        tokens
    }

    /// In place of the tagger. `tag_at` gives the tag of the word at a place in the text, and whether it opens a request.
    #[cfg(any(test, fuzzing))]
    pub fn given(text: &str, tag_at: impl Fn(usize) -> (Tag, bool)) -> Self {
        let tagged = |span: Range<usize>| {
            let (tag, opens_request) = tag_at(span.start);
            let (matters, intents) = (f32::from(tag != Tag::Aside), Vec::new());
            (span, Arc::new(Tagged { matters, tag, opens_request, opens_text: false, intents }))
        };
        Self(words(text).into_iter().map(|word| tagged(word.span)).collect())
    }
}
