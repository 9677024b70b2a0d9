//! Fragments that go on from the session's last command: "a bit more", "and the hall", "make that 30".
//!
//! Such a fragment says nothing but a step, a device, a value or a time. It is laid over the drafts
//! of the last command, so it needs neither the classifier nor the model.

mod steps;
mod targets;
mod times;
mod values;

pub use steps::step;

use super::draft::{Draft, Setting};
use super::mentions::{Item, Mark};
use super::timing::Timed;
use super::{clauses, dictation, grammar, remarks, skill::Skill, slots::Filling};
use crate::home::{Action, Ids};
use crate::language::{CUES, PHRASES, extent};
use serde_json::Value;

/// "And two large tins of tomatoes" has no more.
const MAX_ITEM_WORDS: usize = 8;

/// What a session remembers of its last command.
#[derive(Clone, Default)]
pub struct Last {
    pub drafts: Vec<Draft>,
    /// What "it" stands for.
    pub devices: Ids,
    /// Nothing but thanks has been said since, so a correction can only be of this.
    pub is_fresh: bool,
}

/// How the words around a fragment tie it to the last command.
#[derive(Clone, Copy, Default)]
struct Tone {
    corrects: bool,
    extends: bool,
}

#[derive(Clone, Copy)]
pub struct FollowUp<'a> {
    pub last: &'a Last,
    pub skills: &'a [Skill],
    pub setting: Setting<'a>,
}

impl FollowUp<'_> {
    /// None if the words are no fragment, or don't fit the last command.
    pub fn read(self, items: &[Item]) -> Option<Vec<Draft>> {
        self.fragment(items).or_else(|| self.fragment(remarks::without(items)?))
    }

    fn fragment(self, items: &[Item]) -> Option<Vec<Draft>> {
        let (mut tone, mut rest) = (Tone::default(), items);
        loop {
            if let Some(drafts) = self.set_phrase(rest) {
                return Some(drafts);
            }
            match peel(rest, &mut tone) {
                Some(inner) => rest = inner,
                None => break,
            }
        }
        let rest = without_rejected(rest, &mut tone);
        if rest.is_empty() || tone.corrects && !self.last.is_fresh {
            return None;
        }
        let timed = Timed::of(&self.last.drafts, self.skills)?;
        let mut drafts =
            self.retimed(&timed, rest, tone).or_else(|| self.changed(timed, rest, tone))?;
        // "And the hall" may go on from what was missed, rather than from the command before that.
        drafts.iter_mut().for_each(|draft| draft.is_guess |= !self.last.is_fresh);
        Some(drafts)
    }

    /// A step, a repeat or a cancellation.
    fn set_phrase(self, items: &[Item]) -> Option<Vec<Draft>> {
        let (phrases, Last { drafts, devices, is_fresh }) = (&PHRASES.follow_up, self.last);
        let has_timer = drafts.iter().any(|draft| draft.timing(self.skills).is_some());
        if phrases.cancel.is(items) {
            let only_timers = has_timer && drafts.iter().all(|it| it.period.is_none());
            return Some(vec![self.undo(only_timers).filter(|_| *is_fresh && !self.only_asked())?]);
        }
        if let Some(undo) = self.undo(false).filter(|it| it.entry(self.skills).fragments.is(items))
        {
            return Some(vec![undo]);
        }
        let lists_schedule = |it: &Draft| it.entry(self.skills).action() == Action::ListScheduled;
        if drafts.iter().any(lists_schedule)
            && *is_fresh
            && items.iter().any(Item::is_one)
            && let Some(removal) = dictation::removal(items, self.setting)
        {
            return Some(vec![removal]);
        }
        if phrases.again.is(items) && !drafts.is_empty() {
            // After "down by two", "one more" may be one degree or two.
            let has_size = |it: &Draft| {
                it.entry(self.skills).action() == Action::SetTemperatureRelative
                    && !it.values.is_empty()
            };
            let is_guess =
                |it: &Draft| it.is_guess || !is_fresh || items[0].is_one() && has_size(it);
            return Some(
                drafts
                    .iter()
                    .map(|it| Draft { is_guess: is_guess(it), has_begun: false, ..it.clone() })
                    .collect(),
            );
        }
        let draft =
            step(items, devices, self.skills, self.setting).or_else(|| self.onward(items))?;
        Some(vec![draft])
    }

    fn only_asked(self) -> bool {
        self.last.drafts.iter().all(|draft| draft.entry(self.skills).question)
    }

    /// Only piwit itself can take something back.
    fn undo(self, only_timers: bool) -> Option<Draft> {
        let mut undo =
            Draft::for_action(&Action::Undo, self.skills).filter(|_| self.setting.acts)?;
        if only_timers {
            undo.set("only_timers", Value::from(true).into(), self.skills);
        }
        Some(undo)
    }

    /// The last command for other devices, with other values, or both.
    fn changed(self, timed: Timed, items: &[Item], tone: Tone) -> Option<Vec<Draft>> {
        let (first, others) = timed.commands.split_first()?;
        let is_alike = |other: &Draft| (other.scope, other.entry) == (first.scope, first.entry);
        let has_timer = timed.start.or(timed.end).is_some();
        if !others.iter().all(is_alike) || has_timer && !self.setting.acts {
            return None;
        }
        let is_tied = tone.corrects || tone.extends;
        let (command, is_for_another) = match self.revalued(first, items, is_tied) {
            Some(revalued) => revalued,
            None if is_tied => (self.retargeted(first, items)?, true),
            None => return None,
        };
        let replaces = !tone.extends && self.last.is_fresh && !self.only_asked();
        let undo = match (is_for_another, has_timer) {
            (true, _) if replaces && tone.corrects => self.undo(false),
            (_, true) if replaces => self.undo(true),
            _ => None,
        };
        let drafts = Timed { commands: vec![command], ..timed }.drafts(self.skills)?;
        Some(undo.into_iter().chain(drafts).collect())
    }

    /// "And butter", after something was put on a list or taken off it. This is only tried on
    /// words that are no command.
    pub fn another_item(self, items: &[Item]) -> Option<Vec<Draft>> {
        let (mut tone, mut rest) = (Tone::default(), items);
        while let Some(inner) = peel(rest, &mut tone) {
            rest = inner;
        }
        let mut draft = self.last.drafts.last().filter(|_| self.last.is_fresh)?.clone();
        let entry = draft.entry(self.skills);
        let said = grammar::unnamed(rest);
        let is_sentence = grammar::is_statement(&said)
            || PHRASES.question.starting(&said).is_some()
            || PHRASES.negation.find(&said).is_some()
            || rest.iter().any(|item| {
                item.is(CUES.command_verbs) || item.is(CUES.subjects) || item.is(CUES.pronouns)
            });
        let is_fit = (tone.extends || tone.corrects)
            && !is_sentence
            && (1..=MAX_ITEM_WORDS).contains(&rest.len());
        if !is_fit || !entry.built_in || !entry.slots.contains_key("item") {
            return None;
        }
        let text = &self.setting.text[extent(rest.iter().map(|item| &item.word))];
        draft.set("item", Filling::of_things(text), self.skills);
        let undo = self.undo(false).filter(|_| !tone.extends);
        Some(undo.into_iter().chain([draft]).collect())
    }
}

/// Takes one phrase that only ties the fragment to the last command off its start or its end.
fn peel<'a>(items: &'a [Item], tone: &mut Tone) -> Option<&'a [Item]> {
    let phrases = &PHRASES.follow_up;
    // Of phrases that are as long, the later list's counts.
    let lists = [
        (&PHRASES.request, false, false),
        (&phrases.idle, false, false),
        (&phrases.correcting, true, false),
        (&phrases.extending, false, true),
    ];
    let at_start =
        lists.iter().filter_map(|list| Some((list.0.starting(items)?, list))).max_by_key(|it| it.0);
    let at_end =
        lists.iter().filter_map(|list| Some((list.0.ending(items)?, list))).max_by_key(|it| it.0);
    let (inner, (_, corrects, extends)) =
        at_start
            .map(|(length, list)| (&items[length..], list))
            .or(at_end.map(|(length, list)| (&items[..items.len() - length], list)))?;
    // "And make it 30" corrects, and "actually, the hall too" does not.
    let is_weak = items[0].is(CUES.weak_extenders) && at_start.is_some_and(|it| it.0 == 1);
    tone.extends = tone.extends && !corrects || *extends && !(is_weak && tone.corrects);
    tone.corrects |= corrects;
    Some(inner)
}

/// "Not the hall, the landing" and "the landing, not the hall" are both "the landing".
fn without_rejected<'a>(items: &'a [Item], tone: &mut Tone) -> &'a [Item] {
    let Some(not) = items.iter().position(|item| item.is(CUES.not)) else { return items };
    let is_value = |item: &Item| matches!(item.mark, Mark::Quantity(_));
    let end = not
        + items[not..].iter().position(|item| item.word.is_pause()).unwrap_or(items.len() - not);
    let rejected = &items[not + 1..end];
    let is_only_a_part =
        clauses::only_names(rejected) || !rejected.is_empty() && rejected.iter().all(is_value);
    let mut wanted = match (not, end == items.len()) {
        (0, false) if is_only_a_part => &items[end..],
        (1.., true) if is_only_a_part => &items[..not],
        _ => return items,
    };
    while let Some(inner) = peel(wanted, tone) {
        wanted = inner;
    }
    *tone = Tone { corrects: true, extends: false };
    wanted
}
