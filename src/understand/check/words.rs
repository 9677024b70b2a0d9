//! The rules on a candidate's words. They hold whatever the tagger, the classifier or the model thinks.

use crate::home::Action;
use crate::language::text::{listed, stem};
use crate::language::{CUES, LANGUAGE, PHRASES, Quantity, Reason, words};
use crate::understand::Setting;
use crate::understand::candidate::{Candidate, Obstacle};
use crate::understand::catalogue::IntentSpec;
use crate::understand::doubt::Doubt;
use crate::understand::learn::Scope;
use crate::understand::read::grammar::{self, is_content, unnamed, unusual};
use crate::understand::read::{Entity, Tag, Token, span, times, units};
use std::sync::Arc;

/// Why a candidate can't be what was meant. A producer may ask this beforehand, to rank its own.
pub fn obstacle(candidate: &Candidate, setting: Setting) -> Option<Obstacle> {
    let Candidate { intent, targets, words, .. } = candidate;
    let devices = targets.ids.iter().map(|id| &setting.home.devices()[*id]);
    if let Some(unable) =
        devices.into_iter().find(|it| intent.needs.as_ref().is_some_and(|need| !it.has(need)))
    {
        return Some(Obstacle::plain(Reason::DeviceCannot(unable.name.clone())));
    }
    if intent.scope == Scope::Home {
        let others = setting.intents(Scope::Home).iter().filter(|it| it.needs != intent.needs);
        let claimed = others.filter(|it| it.domains.iter().any(|it| intent.domains.contains(it)));
        let goes_all_the_way =
            intent.implies.as_deref() == Some("cover") && intent.slots.is_empty();
        let unfit = claimed.map(|it| &it.claims).chain(goes_all_the_way.then_some(&PHRASES.partly));
        if let Some(place) = unfit.filter_map(|it| it.find(&unnamed(&words.unused))).next() {
            let said = &setting.text[span(&words.unused[place])];
            return Some(Obstacle::misfit(Reason::UnusedValue(said.into())));
        }
        let is_unknown = |token: &&Token| is_unknown(token, intent);
        let names_a_device = words.unused.iter().any(Token::is_device);
        for token in words.unused.iter().filter(is_unknown) {
            let word = token.word.text.clone();
            let reason = match token.tag() {
                Tag::Part => Reason::UnusedName(word),
                Tag::Place => Reason::UnknownName(word),
                Tag::Name if !names_a_device => Reason::UnknownName(word),
                Tag::Condition if !intent.question => Reason::Condition,
                Tag::Time if !intent.question => Reason::OtherTime,
                _ => continue,
            };
            return Some(Obstacle::plain(reason));
        }
    }
    // Where a text slot is still to be filled, its words may hold anything.
    let left_over = candidate.untaught().is_empty().then(|| left_over(candidate, setting));
    left_over.flatten().or_else(|| time_as_value(candidate).map(Obstacle::plain))
}

/// Whether it is a word that means something, and that the intent's examples don't have.
fn is_unknown(token: &Token, intent: &IntentSpec) -> bool {
    let word = token.as_ref();
    is_content(token)
        && !token.is(CUES.idle_words)
        && !token.is(CUES.within)
        && (!intent.says(&[word]) || CUES.sample_places.contains(&word))
}

/// A time, a condition or a value that nothing takes.
pub(super) fn left_over(candidate: &Candidate, setting: Setting) -> Option<Obstacle> {
    let (intent, tokens) = (&candidate.intent, &candidate.words.unused);
    // A request to a tool may tell a whole story. Where nothing is carried out, only what the tagger
    // takes for a condition or a time counts.
    let counts = |it: &&Token| {
        setting.acts
            || !intent.is_only_described()
            || matches!(it.tag(), Tag::Condition | Tag::Time)
    };
    let tokens = &Vec::from_iter(tokens.iter().filter(counts).cloned());
    let (said, habits) = (unnamed(tokens), intent.habits);
    let has = |list| unusual(intent, list, &said).is_some();
    // An owner's intent that only asks, or whose examples speak of times, drops nothing by these.
    let is_lenient = !intent.built_in && habits.asks || intent.action() == Action::ListScheduled;
    if has(&PHRASES.other_time) && !is_lenient && (intent.built_in || !habits.has_times) {
        return Some(Obstacle::plain(Reason::OtherTime));
    }
    if has(&PHRASES.condition) && !is_lenient && !intent.question {
        return Some(Obstacle::plain(Reason::Condition));
    }
    // "Turn the lamp on in red" must not lose its colour.
    let is_for_same_devices = |other: &&Arc<IntentSpec>| {
        !other.question && other.implies.as_ref().is_some_and(|it| intent.domains.contains(it))
    };
    let is_value = |token: &Token| {
        let others = setting.intents(intent.scope).iter().filter(is_for_same_devices);
        let required = others.flat_map(|it| it.slots.values()).filter(|slot| slot.required);
        let mut values = required.flat_map(|slot| &slot.named);
        is_unknown(token, intent) && values.any(|(_, words)| words.is(&[token]))
    };
    let takes_any_number = !intent.built_in && habits.has_loose_numbers;
    let is_number = |token: &Token| token.is_quantity() && !token.is_one() && !takes_any_number;
    let token = tokens.iter().find(|token| is_number(token) || is_value(token))?;
    Some(match token.entity {
        Entity::Quantity(Quantity::Time(_)) => Obstacle::plain(Reason::OtherTime),
        _ => Obstacle::misfit(Reason::UnusedValue(token.word.text.clone())),
    })
}

/// A time that can't be kept must not become a value: "run the belt in ten minutes", "lamp on at 7".
fn time_as_value(candidate: &Candidate) -> Option<Reason> {
    let (intent, tokens) = (&candidate.intent, &candidate.words.all);
    let is_delay = |pair: &[Token]| {
        pair[0].is(CUES.delay_leads) && pair[1].duration().is_some() && !candidate.quotes(&pair[1])
    };
    let takes_delays = intent.habits.has_periods || intent.action().is_about_timers();
    let has_duration = candidate.values.values().any(|value| value.duration().is_some());
    if has_duration && !takes_delays && tokens.windows(2).any(is_delay) {
        return Some(Reason::UnclearDelay);
    }
    let (when, command) = times::trailing(tokens, times::when_of)?;
    let sets_a_level = matches!(intent.action(), Action::LightSet | Action::FanSetSpeed);
    let switches = command.iter().any(|it| it.is(CUES.on_off));
    (sets_a_level && switches && when.minute.is_some()).then_some(Reason::OtherTime)
}

pub(super) fn doubts(candidate: &Candidate, setting: Setting) -> Vec<Doubt> {
    let Candidate { intent, words, .. } = candidate;
    let Some(recogniser) = setting.recogniser(intent.scope).filter(|_| !words.all.is_empty())
    else {
        return Vec::new();
    };
    let unquoted = Vec::from_iter(words.all.iter().filter(|it| !candidate.quotes(it)).cloned());
    let seems_talk = intent.built_in
        && words.all.iter().all(|it| it.tag() == Tag::Aside)
        && !recogniser.explains(candidate);
    let all = [
        form(intent, &unquoted).filter(|it| {
            *it != Doubt::Question || !intent.is_only_described() || intent.topic.is_some()
        }),
        asks_the_opposite(intent, setting.text).then_some(Doubt::NoDirection),
        tells_a_state(intent, &words.all, setting.text).then_some(Doubt::Reported),
        seems_talk.then_some(Doubt::SeemsTalk),
        unknown_name(candidate, &|word| recogniser.is_common(word)),
        unused_unit(candidate).filter(|_| setting.acts || !intent.is_only_described()),
        recogniser.lacks_direction(candidate, setting.home).then_some(Doubt::NoDirection),
        words.unused.iter().any(|it| it.is_misheard).then_some(Doubt::Misheard),
    ];
    all.into_iter().flatten().collect()
}

/// Whether a question is about doing something. A further verb may then belong to it, as in "how do
/// I drain the tank and start the pump".
pub(super) fn may_go_on(question: &str) -> bool {
    let has = |list| words(question).iter().any(|word| listed(list, word.as_ref()));
    has(CUES.command_verbs) && !has(CUES.copulas)
}

#[test]
fn only_a_question_about_doing_takes_in_the_next_verb() {
    assert!(may_go_on("Did you stop the fan and") && may_go_on("how do I open the valve"));
    assert!(!may_go_on("is the window open") && !may_go_on("who services the boiler"));
}

/// A question, a negation or a quotation, unless the intent's examples are worded so.
fn form(intent: &IntentSpec, tokens: &[Token]) -> Option<Doubt> {
    let all = unnamed(tokens);
    let said = &all[grammar::opening(&all)..];
    let exception = PHRASES.exception.find(said).map_or(0, |found| found.end);
    let asks = PHRASES.question.starting(said).or(grammar::asks_leave(said).then_some(2));
    if intent.question || !intent.built_in && intent.habits.asks {
        None
    } else if asks.is_some_and(|length| !intent.opens_with(&said[..said.len().min(length + 1)])) {
        Some(Doubt::Question)
    } else if unusual(intent, &PHRASES.negation, said).is_some_and(|at| at + 1 != exception) {
        Some(Doubt::Negated)
    } else {
        // "The fan switched off" tells what has happened.
        let subject = subject_length(tokens);
        let tells = subject > 1
            && tokens[0].is_determiner()
            && all.get(subject).is_some_and(|it| LANGUAGE.looks_past(it));
        (tells || unusual(intent, &PHRASES.report, said).is_some()).then_some(Doubt::Reported)
    }
}

fn subject_length(tokens: &[Token]) -> usize {
    tokens.iter().take_while(|it| it.is_determiner() || it.is_target()).count()
}

/// "The gate is open" has the words of a question, and asks nothing.
fn tells_a_state(intent: &IntentSpec, tokens: &[Token], text: &str) -> bool {
    let (subject, rest) = tokens.split_at(subject_length(tokens));
    let is_statement = subject.first().is_some_and(|it| it.is(CUES.definite))
        && rest.first().is_some_and(|it| it.is(CUES.copulas));
    intent.built_in && intent.question && is_statement && !text.ends_with('?')
}

/// Whether a tool's name or description has one word of a pair such as "start" and "stop", and the request only the other.
fn asks_the_opposite(intent: &IntentSpec, text: &str) -> bool {
    if !intent.is_only_described() {
        return false;
    }
    let stems = |text: &str| Vec::from_iter(words(text).into_iter().map(|it| stem(&it.text)));
    let (about, said) =
        (stems(&format!("{} {}", intent.spoken_key(), intent.description)), stems(text));
    // "Log in" may be "login", or "log me in".
    let has = |all: &[String], phrase: &str| {
        let own = Vec::from_iter(phrase.split(' ').map(stem));
        let is_at = |at: usize| {
            all[at] == own[0] && all[at..].iter().take(3).any(|it| *it == own[own.len() - 1])
        };
        all.contains(&own.concat()) || (0..all.len()).any(is_at)
    };
    let is_crossed = |ours: &str, theirs: &str| {
        has(&about, ours) && !has(&about, theirs) && has(&said, theirs) && !has(&said, ours)
    };
    CUES.opposites.iter().any(|[a, b]| is_crossed(a, b) || is_crossed(b, a))
}

/// A word that tells one device from another, and fits none: "the cellar heater", where the only heater is upstairs.
fn unknown_name(candidate: &Candidate, is_common: &dyn Fn(&str) -> bool) -> Option<Doubt> {
    let (intent, tokens) = (&candidate.intent, &candidate.words.unused);
    let is_before_a_device =
        |at: usize| tokens.get(at + 1).is_some_and(|it| it.is_device() && !it.is_purpose());
    let is_name = |at: &usize| {
        let is_after_the = *at > 0 && tokens[at - 1].is(CUES.definite);
        matches!(tokens[*at].tag(), Tag::Name | Tag::Place)
            || is_after_the && is_before_a_device(*at) && !is_common(tokens[*at].as_ref())
    };
    // An example may have the word in another sense, as "shed some light" has.
    let is_in_no_name = |at: &usize| {
        is_unknown(&tokens[*at], intent)
            || tokens[*at].tag() == Tag::Place
                && is_content(&tokens[*at])
                && is_before_a_device(*at)
    };
    let is_somebodys = |at: &usize| tokens[*at].is(CUES.possessives) && is_before_a_device(*at);
    let at = (0..tokens.len()).find(|at| is_name(at) && is_in_no_name(at) || is_somebodys(at))?;
    (intent.scope == Scope::Home).then(|| Doubt::UnknownName(tokens[at].word.text.clone()))
}

/// A unit that follows a number whose slot has none, unless the examples have it too.
fn unused_unit(Candidate { intent, words, .. }: &Candidate) -> Option<Doubt> {
    let is_unused = |token: &Token| words.unused.iter().any(|it| it.word.span == token.word.span);
    let is_dropped = |pair: &&[Token]| {
        let unit = pair[1].as_ref();
        let is_unit = units::measure(unit).is_some() && !intent.says(&[unit]);
        pair[0].is_quantity() && !is_unused(&pair[0]) && is_unused(&pair[1]) && is_unit
    };
    words.all.windows(2).find(is_dropped).map(|pair| Doubt::UnusedUnit(pair[1].word.text.clone()))
}
