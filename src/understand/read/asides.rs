//! The words around a sentence's commands. One that changes a request is never set aside in silence.

use super::clauses::Clause;
use super::grammar::{is_content, opening, unnamed};
use super::names::HomeIndex;
use super::tagger::Tagged;
use super::times::{self, Time};
use super::{Entity, Reading, Tag, Token};
use crate::home::Ids;
use crate::language::{CUES, PHRASES};
use crate::understand::catalogue::IntentSpec;
use std::sync::Arc;

/// In "do not ever open it", the "not" is so many words before the command.
const NEGATION_REACH: usize = 2;
/// In log-odds, what it costs to pass between a request and an aside in mid-breath. One stray word makes no request.
const SWITCH_COST: f32 = 1.5;
/// What a narrow reading takes off each word's log-odds of mattering, and a wide one adds.
const BIAS: f32 = 2.5;

/// Marks the likeliest stretches as asides, by Viterbi's algorithm.
pub fn mark(tokens: &mut [Token], reading: Reading) {
    let bias = match reading {
        Reading::Narrow => -BIAS,
        Reading::Wide => BIAS,
        Reading::AsTagged | Reading::Divided => 0.0,
    };
    // The score and the marks of the best way so far that ends in a request, and of that which ends in an aside.
    let mut best: [(f32, Vec<bool>); 2] = Default::default();
    for (at, token) in tokens.iter().enumerate() {
        let matters = token.tagged.as_ref().map_or(0.5, |it| it.matters.clamp(1e-4, 1.0 - 1e-4));
        let odds =
            if token.word.is_pause() { 0.0 } else { (matters / (1.0 - matters)).ln() + bias };
        let is_break = at == 0 || tokens[at - 1].word.is_pause() || token.word.is_pause();
        let cost = if is_break { 0.0 } else { SWITCH_COST };
        best = [(false, odds), (true, 0.0)].map(|(is_aside, gain)| {
            let (stay, switch) = (&best[usize::from(is_aside)], &best[usize::from(!is_aside)]);
            let (score, marks) = if stay.0 >= switch.0 - cost {
                (stay.0, &stay.1)
            } else {
                (switch.0 - cost, &switch.1)
            };
            (score + gain, [&marks[..], &[is_aside]].concat())
        });
    }
    let marks = &best[usize::from(best[1].0 > best[0].0)].1;
    tokens
        .iter_mut()
        .zip(marks)
        .for_each(|(token, is_aside)| token.is_aside = *is_aside || token.word.is_pause());
}

/// The tagger doesn't know an owner's intents. So what follows an "and", and is worded like one of them, is a request.
pub fn keep_own_requests(tokens: &mut [Token], own: &[Arc<IntentSpec>]) {
    let is_aside = |it: &Token| it.tag() == Tag::Aside && !it.word.is_pause();
    for at in 1..tokens.len() {
        let end = at + tokens[at..].iter().take_while(|it| is_aside(it)).count();
        let [verb, rest @ ..] = &tokens[at..end] else { continue };
        let is_worded_like = |intent: &Arc<IntentSpec>| {
            intent.opens_with(&[verb.as_ref()])
                && rest.iter().any(|it| is_content(it) && intent.says(&[it.as_ref()]))
        };
        if tokens[at - 1].is(CUES.sequence_joints)
            && is_content(verb)
            && own.iter().any(is_worded_like)
        {
            for (place, token) in tokens[at..end].iter_mut().enumerate() {
                let intents = token.tagged.as_ref().map(|it| it.intents.clone());
                token.is_aside = false;
                token.tagged = intents.map(|intents| {
                    let (opens_request, opens_text) = (place == 0, false);
                    Arc::new(Tagged {
                        matters: 1.0,
                        tag: Tag::Request,
                        opens_request,
                        opens_text,
                        intents,
                    })
                });
            }
        }
    }
}

#[derive(Default)]
pub struct Asides {
    /// Some say more than "hey" or "and".
    pub has_words: bool,
    /// One runs into its command, with no pause between them.
    pub is_unmarked: bool,
    /// One opens as a condition does.
    pub sets_a_condition: bool,
    /// One may forbid a command, put it off, or be a command itself.
    pub may_matter: bool,
    /// The last one takes everything back, as "never mind" does.
    pub withdraws: bool,
    /// The devices that one asks to leave alone, as "but not the lamp" does.
    pub spared: Ids,
    /// The devices of the people and places that those after the commands speak of.
    pub mentioned: Ids,
    /// Where one says that something is, as "it is dark in the shed" does, or that the speaker is going.
    pub place: Option<Token>,
}

impl Asides {
    pub fn new(tokens: &[Token], clauses: &[Clause], home: &HomeIndex) -> Self {
        let (mut asides, mut start) = (Self::default(), 0);
        let turns_off = clauses.iter().flat_map(|it| &it.tokens).any(|it| it.is(CUES.off));
        for aside in tokens
            .chunk_by(|a, b| [a, b].iter().all(|it| it.tag() == Tag::Aside && !it.word.is_pause()))
        {
            let place = start..start + aside.len();
            start = place.end;
            let said = unnamed(aside);
            let (aside, said) = (&aside[opening(&said)..], &said[opening(&said)..]);
            if aside.iter().all(|it| it.tag() != Tag::Aside || is_idle(it)) {
                continue;
            }
            let precedes = clauses.iter().any(|it| it.place.start == place.end);
            let follows = clauses.iter().any(|it| it.place.end == place.start);
            let is_last = clauses.last().is_some_and(|it| it.place.end <= place.start);
            let forbids = PHRASES.negation.find(&said[said.len().saturating_sub(NEGATION_REACH)..]);
            let conditions = if follows { &PHRASES.condition } else { &PHRASES.firm_condition };
            let sets_a_condition = conditions.starting(said).is_some();
            let is_terse =
                aside.iter().all(|it| it.is_target() || it.is_determiner() || it.is(CUES.on_off))
                    && aside[aside.len() - 1].is(CUES.on_off);
            let is_command =
                (aside[0].is(CUES.command_verbs) || is_terse) && aside.iter().any(Token::is_device);
            let is_likely = |tag| {
                aside.iter().flat_map(|it| &it.tagged).any(|it| it.tag == tag && it.matters > 0.5)
            };
            asides.has_words = true;
            asides.sets_a_condition |= sets_a_condition;
            asides.is_unmarked |= precedes || follows;
            asides.withdraws |= is_last && PHRASES.withdrawal.ending(said).is_some();
            asides.may_matter |= precedes && forbids.is_some()
                || sets_a_condition
                || is_command
                || precedes && PHRASES.question.starting(said).is_some()
                || is_only_an_amount(aside)
                || is_likely(Tag::Condition)
                || (precedes || follows) && (is_likely(Tag::Part) || is_likely(Tag::Correction))
                || gives_a_time(aside, precedes, follows);
            let is_there = |at: &usize| {
                let lead = aside[..*at].iter().rfind(|it| !it.is_determiner());
                matches!(aside[*at].entity, Entity::Place(_))
                    && lead.is_some_and(|it| {
                        it.is(CUES.in_) || it.is(CUES.on) || it.is(CUES.to) && !turns_off
                    })
            };
            let place = (0..aside.len()).find(is_there).map(|at| aside[at].clone());
            asides.place =
                place.map(|it| Token { tagged: None, is_aside: false, ..it }).or(asides.place);
            let named = aside.chunks(1).filter(|it| {
                is_last && (home.is_person(&it[0]) || matches!(it[0].entity, Entity::Place(_)))
            });
            asides.mentioned.extend(named.filter_map(|it| home.matching(it)).flatten());
            let excepts =
                PHRASES.exception.starting(said).or(PHRASES.negation.find(said).map(|it| it.end));
            if excepts.is_some() || aside[0].is(CUES.leaving_verbs) {
                asides.spared.extend(home.with_relatives(home.matching(aside).unwrap_or_default()));
            }
        }
        asides
    }
}

fn is_idle(token: &Token) -> bool {
    token.is(CUES.sequence_joints) || PHRASES.follow_up.idle.is(&[token])
}

/// "Only halfway", "just a crack" and "no, 20" say how much, and nothing else.
fn is_only_an_amount(aside: &[Token]) -> bool {
    let partly = PHRASES.partly.find(aside).unwrap_or_default();
    let is_amount = |at: usize| {
        partly.contains(&at) || aside[at].is_quantity() && aside[at].duration().is_none()
    };
    let is_lead = |it: &Token| {
        !is_content(it) && !it.is_target()
            || is_idle(it)
            || PHRASES.follow_up.correcting.is(&[it])
            || PHRASES.request.is(&[it])
    };
    (0..aside.len()).any(is_amount)
        && (0..aside.len()).all(|at| is_amount(at) || is_lead(&aside[at]))
}

/// Whether an aside is nothing but a time, or touches its command with one.
fn gives_a_time(aside: &[Token], precedes: bool, follows: bool) -> bool {
    let time = |tokens: &[Token]| times::time_of(tokens).or_else(|| times::period_of(tokens));
    let is_exact = |time: &Time| !matches!(time, Time::At(when) if when.minute.is_none());
    times::leading(aside, time).is_some_and(|(_, rest)| follows || rest.is_empty())
        || precedes && times::trailing(aside, time).is_some_and(|(time, _)| is_exact(&time))
}
