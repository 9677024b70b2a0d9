//! The producers. Each offers candidates for what a sentence means, and none of them decides.

mod aim;
mod answers;
mod brief;
pub mod described;
mod dictation;
mod examples;
mod follow_up;
mod lessons;
mod ranking;
mod routines;
mod spelt_out;
mod timed;
mod upstream;

#[cfg(test)]
pub use timed::timings;
#[cfg(any(test, fuzzing))]
pub use {aim::filled, dictation::read as dictated, follow_up::read as followed_up};

use super::candidate::Candidate;
use super::doubt::Doubt;
use super::read::asides::Asides;
use super::read::clauses::{self, Clause};
use super::read::{Entity, Reading, Tag, Token, asides, times::Timing};
use super::{Parser, Setting, routing};
use crate::engine::Pace;
use crate::language::{PHRASES, Reason};
use anyhow::Result;

pub const MAX_COMMANDS: usize = 8;
/// For a routine, or a list of things.
pub const MAX_INTENTS: usize = 64;

/// None means that the sentence is not of its sort.
pub type Producer = fn(&Parser, &Request, &mut Pace) -> Result<Option<Proposal>>;

/// In the order in which they are asked.
pub const PRODUCERS: [Producer; 15] = [
    answers::propose,
    thanks,
    lessons::propose,
    follow_up::propose,
    routines::propose,
    dictation::propose,
    examples::whole,
    examples::by_clause,
    |parser, request, pace| examples::read_as(Reading::Divided, parser, request, pace),
    |parser, request, pace| examples::read_as(Reading::Narrow, parser, request, pace),
    |parser, request, pace| examples::read_as(Reading::Wide, parser, request, pace),
    spelt_out::with_subject,
    spelt_out::with_list,
    follow_up::another_item,
    described::propose,
];

/// Those for a sentence that stands by itself, such as a routine's step.
pub const OUT_OF_CONTEXT: [Producer; 5] = [
    routines::propose,
    dictation::propose,
    examples::whole,
    examples::by_clause,
    described::propose,
];

/// Those for tools that come with a request.
pub const FOR_GUESTS: [Producer; 2] = [answers::propose, described::propose];

/// A sentence that has been read.
pub struct Request<'a> {
    pub tokens: Vec<Token>,
    pub clauses: Vec<Clause>,
    pub asides: Asides,
    pub setting: Setting<'a>,
}

/// One way to take a whole sentence.
pub struct Proposal<C = Candidate> {
    pub commands: Vec<Command<C>>,
    /// What the language model is to read: all that was said, but for the times that the commands wait for.
    pub sentence: String,
    /// No other producer is asked after it, whatever comes of it.
    pub is_final: bool,
    /// It answers the session's open question.
    pub is_answer: bool,
}

/// One thing that a sentence asks for.
pub struct Command<C = Candidate> {
    /// The likeliest first. With `refusal`, their confidences sum to 1.
    pub candidates: Vec<C>,
    /// The probability that none of them is meant.
    pub refusal: f32,
    /// Why the likeliest intent that can't be meant can't.
    pub reason: Option<Reason>,
    /// In the speaker's words.
    pub heard: String,
    /// It has the form of a question, which the documents may answer if no intent does.
    pub asks: bool,
}

impl<'a> Request<'a> {
    pub fn new(mut tokens: Vec<Token>, reading: Reading, setting: Setting<'a>) -> Self {
        asides::keep_own_requests(&mut tokens, setting.intents(super::learn::Scope::Own));
        let clauses = clauses::split(&tokens, reading);
        Self { asides: Asides::new(&tokens, &clauses, setting.home), tokens, clauses, setting }
    }

    /// None if that would give the same clauses.
    fn read_as(&self, reading: Reading) -> Option<Self> {
        let mut tokens = self.tokens.clone();
        asides::mark(&mut tokens, reading);
        let other = Self::new(tokens, reading, self.setting);
        let outline = |it: &Self| {
            Vec::from_iter(it.clauses.iter().map(|it| (it.place.clone(), it.tokens.len())))
        };
        (outline(&other) != outline(self)).then_some(other)
    }

    /// The place that an aside speaks of, for a clause that has only a kind of device: "it is dark in the shed, put
    /// the light on". None if that is the speaker's room, or has no such device.
    fn place_for(&self, Clause { tokens, .. }: &Clause) -> Option<Token> {
        let Setting { home, here, .. } = self.setting;
        let place = self.asides.place.clone().filter(|it| {
            Some(&it.entity) != here.and_then(|it| home.place(it)).map(Entity::Place).as_ref()
        })?;
        let mut names =
            tokens.iter().filter(|it| it.is_target() || PHRASES.all.is(&[it])).peekable();
        let has_only_a_kind =
            names.peek().is_some() && names.all(|it| matches!(it.entity, Entity::Kind { .. }));
        let is_there = !home.matching(&[tokens, std::slice::from_ref(&place)].concat())?.is_empty();
        (has_only_a_kind && is_there && home.matching(tokens)?.len() > 1).then_some(place)
    }

    /// For a candidate that was read without the asides.
    fn note_asides(&self, candidate: &mut Candidate) {
        candidate.doubt_if(self.asides.has_words, Doubt::DroppedWords);
        candidate.doubt_if(self.asides.may_matter, Doubt::AsideMayMatter);
    }
}

impl Proposal {
    /// For a producer that knows what the words are: a candidate for each command, or why there is none.
    pub fn only(all: Result<Vec<Candidate>, Reason>, setting: Setting) -> Self {
        let commands = match all {
            Ok(all) => all.into_iter().map(|it| Command::only(Ok(it), setting.text)).collect(),
            Err(reason) => vec![Command::only(Err(reason), setting.text)],
        };
        Self { commands, sentence: setting.text.into(), is_final: true, is_answer: false }
    }
}

impl Command {
    fn only(one: Result<Candidate, Reason>, heard: &str) -> Self {
        let (refusal, reason) = (f32::from(one.is_err()), one.as_ref().err().cloned());
        Self { candidates: Vec::from_iter(one), refusal, reason, heard: heard.into(), asks: false }
    }

    fn confidence(&self) -> f32 {
        self.candidates.first().map_or(0.0, |it| it.support.confidence)
    }

    /// Whether the likeliest candidate accounts for every word.
    fn is_plain(&self) -> bool {
        self.candidates.first().is_some_and(Candidate::is_explained)
    }
}

fn thanks(_: &Parser, request: &Request, _: &mut Pace) -> Result<Option<Proposal>> {
    let setting = request.setting;
    Ok(routing::is_thanks(setting.text).then(|| Proposal::only(Err(Reason::Thanks), setting)))
}
