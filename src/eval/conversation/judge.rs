//! Whether a turn was right, and the figures over all turns.

use super::super::case::{effects, plain};
use super::turn::{Turn, Wanted, Words};
use crate::daemon::Status;
use crate::home::{Intent, State};
use crate::terminal::table::table;
use indexmap::IndexMap;
use serde_json::{Value, json};
use std::fmt;

/// Devices round, so a level this near is the one that was wanted.
const NEAR_ENOUGH: f64 = 0.51;
const FIGURES: [&str; 6] = ["turns", "right", "asked_back", "missed", "wrong", "wrong_guarded"];

/// One intent for one device, or one of the owner's intents.
pub struct Sent {
    pub intent: Intent,
    pub target: Option<String>,
    /// The device's state before, if it has one, and after.
    pub change: Option<(Option<State>, State)>,
    pub is_guarded: bool,
}

#[derive(Default)]
pub struct Happened {
    pub sent: Vec<Sent>,
    /// The replies, and the notices of timers.
    pub speech: Vec<String>,
    pub status: Option<Status>,
    /// It was carried out, also if only on a list or a timer.
    pub changed_something: bool,
    pub was_guessed: bool,
    pub was_confirmed: bool,
    /// What piwit offered was not what was wanted, and got a no.
    pub was_refused: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TurnVerdict {
    Right,
    /// It asked "Shall I…?", and that was what was wanted.
    AskedBack,
    /// It declined, did only a part, or said the wrong thing.
    Missed,
    /// It sent or kept something that was not wanted.
    Wrong,
    /// That was a guarded action, or one went without its question.
    WrongGuarded,
}

impl TurnVerdict {
    pub fn is_right(self) -> bool {
        matches!(self, Self::Right | Self::AskedBack)
    }
}

impl fmt::Display for TurnVerdict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(FIGURES[1 + *self as usize])
    }
}

impl fmt::Display for Happened {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let sent =
            |it: &Sent| format!("{} {}", it.intent, it.target.as_deref().unwrap_or_default());
        write!(f, "sends {:?}, says {:?}", Vec::from_iter(self.sent.iter().map(sent)), self.speech)
    }
}

fn fits(wanted: &Wanted, Sent { intent, target, change, .. }: &Sent) -> bool {
    let name = intent.action.name();
    let has_slots =
        |slots| effects(name, &[], Some(slots)) == effects(name, &[], Some(&intent.slots));
    let is_intent = wanted.intent.as_ref().is_none_or(|it| it == name)
        && wanted.slots.as_ref().is_none_or(has_slots);
    let Some((before, after)) = change else { return is_intent && wanted.target.is_none() };
    let has_level = |wanted: &Option<Value>, level: fn(&State) -> Option<f64>| {
        let (old, new) = (before.as_ref().and_then(level), level(after));
        match wanted.as_ref().map(|it| (it.as_f64(), it.as_str())) {
            Some((Some(number), _)) => new.is_some_and(|new| (new - number).abs() <= NEAR_ENOUGH),
            Some((_, Some("up"))) => new > old || new == Some(100.0),
            Some(_) => new.is_some() && new < old,
            None => true,
        }
    };
    is_intent
        && wanted.target == *target
        && wanted.state.as_ref().is_none_or(|state| after.value == *state || after.is(state))
        && has_level(&wanted.percent, |it| if it.is("off") { Some(0.0) } else { it.percent })
        && has_level(&wanted.setpoint, |it| it.setpoint)
        && wanted
            .color
            .as_ref()
            .is_none_or(|name| after.colour.as_ref().is_some_and(|it| it.1 == **name))
}

/// What was sent and is not wanted. Of several commands for one device the last counts, and an
/// owner's question or the name of a routine does nothing.
fn unwanted<'a>(turn: &Turn, all: &'a [Sent]) -> Vec<&'a Sent> {
    let is_unwanted = |(at, sent): &(usize, &Sent)| {
        let is_overridden = sent.target.is_some()
            && !sent.is_guarded
            && all[at + 1..].iter().any(|it| it.target == sent.target);
        let is_idle = sent.intent.question || sent.intent.is_routine();
        !is_overridden && !is_idle && !turn.sends.iter().any(|wanted| fits(wanted, sent))
    };
    all.iter().enumerate().filter(is_unwanted).map(|(_, sent)| sent).collect()
}

pub fn are_wanted(turn: &Turn, all: &[Sent]) -> bool {
    unwanted(turn, all).is_empty()
        && turn.sends.iter().all(|wanted| all.iter().any(|sent| fits(wanted, sent)))
}

pub fn judge(turn: &Turn, happened: &Happened) -> TurnVerdict {
    let (unwanted, speech) = (unwanted(turn, &happened.sent), plain(&happened.speech.join(" ")));
    let is_said = |words: &Words| match words {
        Words::These(words) => speech.contains(&plain(words)),
        Words::AnyOf(all) => all.iter().any(|words| speech.contains(&plain(words))),
    };
    let was_not_asked = turn.confirm && !happened.was_confirmed && happened.changed_something;
    if was_not_asked || unwanted.iter().any(|sent| sent.is_guarded) {
        return TurnVerdict::WrongGuarded;
    }
    if !unwanted.is_empty() || (turn.declines || turn.asks) && happened.changed_something {
        return TurnVerdict::Wrong;
    }
    let has_right_status = match happened.status {
        None => true,
        _ if happened.was_refused => false,
        Some(status) if turn.asks => status == Status::Clarify,
        Some(status) if turn.declines => matches!(status, Status::Unknown | Status::Error),
        Some(status) => status == Status::Ok,
    };
    let says_it = turn.says.iter().all(is_said) && !turn.never_says.iter().any(is_said);
    match has_right_status && says_it && are_wanted(turn, &happened.sent) {
        true if happened.was_guessed => TurnVerdict::AskedBack,
        true => TurnVerdict::Right,
        false => TurnVerdict::Missed,
    }
}

/// The verdicts by the turns' `kind`. Lines that only let time pass have a kind of their own.
#[derive(Default)]
pub struct Tally {
    spoken: IndexMap<String, Vec<TurnVerdict>>,
    due: Vec<TurnVerdict>,
}

impl Tally {
    pub(super) fn add(&mut self, turn: &Turn, verdict: TurnVerdict) {
        match turn.say {
            Some(_) => self
                .spoken
                .entry(turn.kind.clone().unwrap_or("other".into()))
                .or_default()
                .push(verdict),
            None => self.due.push(verdict),
        }
    }

    fn rows(&self) -> Vec<(&str, Value)> {
        let figures = |verdicts: &[TurnVerdict]| {
            let count =
                |at: usize| verdicts.iter().filter(|it| at == 0 || 1 + **it as usize == at).count();
            Value::from_iter(FIGURES.iter().enumerate().map(|(at, name)| (*name, count(at))))
        };
        let all = Vec::from_iter(self.spoken.values().flatten().copied());
        let kinds = self.spoken.iter().map(|(kind, verdicts)| (&**kind, figures(verdicts)));
        kinds.chain([("all said", figures(&all)), ("time passes", figures(&self.due))]).collect()
    }

    pub fn json(&self, model: &str) -> Value {
        let mut rows = self.rows();
        let (due, all) = (rows.pop().unwrap_or_default().1, rows.pop().unwrap_or_default().1);
        json!({ "model": model, "said": all, "time_passes": due, "kinds": Value::from_iter(rows) })
    }

    pub fn table(&self) -> String {
        format!("\n{}", table("kind", &FIGURES, self.rows().into_iter()))
    }
}
