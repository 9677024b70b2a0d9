//! Dialogue: an open question, and what "it" stands for.

use super::draft::{Draft, Setting};
use super::follow_up::Last;
use super::mentions::{HomeIndex, Item, Mark, plain_items};
use super::timing::{self, Timing};
use super::{agreement, catalogue::SlotType, clauses, dictation, skill::Skill, slots};
use crate::base::json::plain;
use crate::home::{Action, Ids};
use crate::language::text::spoken;
use crate::language::{CUES, MAX_CHOICES, Message, Reason};
use crate::language::{LANGUAGE, PHRASES, words};

/// More choices than this would fill a phone's screen.
const MAX_OFFERED: usize = 12;

/// What a session remembers from one request to the next.
#[derive(Default)]
pub struct Dialogue {
    pub(super) last: Last,
    /// A miss since then has spoken of other devices, so "it" may mean those.
    pub(super) doubts_pronoun: bool,
    /// The ids of the devices that the answer to the last question has named.
    pub found: Option<Vec<String>>,
    /// The drafts of a request that has had a question for a reply.
    pub(super) open: Vec<Draft>,
    /// The words that led to those, by which a guess is remembered.
    pub said: String,
    /// The token of the question, if it offers them as a guess.
    pub confirmation: Option<String>,
    /// The ids of thermostats that were left off, until it is said whether they heat or cool.
    pub awaiting_mode: Vec<String>,
    /// Whether those drafts were read in order to be carried out.
    pub(super) acts: bool,
    /// The parser's revision, to whose devices and intents the numbers here refer.
    pub(super) revision: u64,
}

impl Dialogue {
    /// Starts a turn. Returns the drafts of the open question, which ends with it.
    pub(super) fn begin(
        &mut self,
        revision: u64,
        skills: &[Skill],
        Setting { home, acts, .. }: Setting,
    ) -> Vec<Draft> {
        let for_mode =
            mode_draft(&std::mem::take(&mut self.awaiting_mode), skills, home).filter(|_| acts);
        if self.revision != revision {
            *self = Self { revision, ..Self::default() };
        }
        if std::mem::replace(&mut self.acts, acts) != acts {
            (self.open, self.last.drafts) = Default::default();
        }
        if let Some(ids) = self.found.take() {
            self.last.devices = ids.iter().filter_map(|id| home.number(id)).collect();
            self.last.devices.sort_unstable();
        }
        self.confirmation = None;
        let open = std::mem::take(&mut self.open);
        for_mode.map_or(open, |draft| vec![draft])
    }

    pub(super) fn note_command(&mut self, drafts: &[Draft], skills: &[Skill]) {
        let mut drafts = drafts.to_vec();
        drafts.retain(|draft| draft.entry(skills).action() != Action::Undo);
        let entries: Vec<_> = Draft::innermost(&drafts).map(|draft| draft.entry(skills)).collect();
        let devices = Draft::devices_of(&drafts);
        let is_wide = entries.iter().any(|entry| entry.surveys || !entry.steps.is_empty());
        // The time, a list or a timer leaves "it" what it was.
        if is_wide || !devices.is_empty() || entries.iter().any(|entry| !entry.built_in) {
            self.last.devices = if is_wide { Ids::new() } else { devices };
            self.doubts_pronoun = false;
        }
        (self.last.drafts, self.last.is_fresh) = (drafts, true);
    }

    /// The last command has had a no, so whatever goes on from it is asked about.
    pub fn note_refusal(&mut self) {
        (self.last.is_fresh, self.doubts_pronoun) = (false, true);
    }

    pub(super) fn note_miss(&mut self, reason: &Reason, items: &[Item]) {
        self.last.is_fresh &= *reason == Reason::Thanks;
        let names_a_device =
            items.iter().any(Item::is_device) || matches!(reason, Reason::UnknownName(_));
        let is_only_talk = matches!(reason, Reason::Statement | Reason::Thanks);
        self.doubts_pronoun |= names_a_device && !is_only_talk;
    }
}

/// What has to be asked before a draft can be carried out.
pub fn question(draft: &Draft, skills: &[Skill], setting: Setting) -> Option<String> {
    // A caller that only parses gets a delayed command as words, to be read when it is due.
    let mut later = draft.later.iter().filter(|_| setting.acts);
    if let Some(question) = later.find_map(|later| question(later, skills, setting)) {
        return Some(question);
    }
    if draft.when.is_some_and(|when| when.minute.is_none()) {
        return Some(Message::WhatTime.to_string());
    }
    if draft.ambiguous {
        return Some(Message::WhichDevice(setting.home, &draft.targets).to_string());
    }
    let entry = draft.entry(skills);
    let (name, slot) = entry.slots.get_index(draft.missing(entry)?)?;
    Some(slot.question.clone().unwrap_or_else(|| Message::WhichValue(&spoken(name)).to_string()))
}

/// The answers to the open question, if there are so few that they can be offered.
pub fn choices(drafts: &[Draft], skills: &[Skill], setting: Setting) -> Vec<String> {
    let Some(draft) = Draft::innermost(drafts).find(|it| question(it, skills, setting).is_some())
    else {
        return Vec::new();
    };
    let entry = draft.entry(skills);
    let slot =
        draft.missing(entry).map(|at| &entry.slots[at]).filter(|it| it.kind == SlotType::List);
    let all = match draft.ambiguous {
        true if draft.targets.len() <= MAX_OFFERED => {
            LANGUAGE.distinct_names(setting.home, &draft.targets)
        }
        true => Vec::new(),
        false => slot.iter().flat_map(|slot| &slot.named).map(|it| spoken(&plain(&it.0))).collect(),
    };
    if all.len() <= MAX_OFFERED { all } else { Vec::new() }
}

/// The draft that sets these thermostats' mode, which it still lacks.
fn mode_draft(ids: &[String], skills: &[Skill], home: &HomeIndex) -> Option<Draft> {
    let mut targets: Ids = ids.iter().map(|id| home.number(id)).collect::<Option<_>>()?;
    targets.sort_unstable();
    let draft = Draft::for_action(&Action::ClimateSetMode, skills).filter(|_| !ids.is_empty())?;
    Some(Draft { targets, ..draft })
}

/// Takes a request as the answer to the open question. None means that it is a new request.
pub fn answer(
    mut drafts: Vec<Draft>,
    items: &[Item],
    skills: &[Skill],
    setting: Setting,
) -> Option<Result<Vec<Draft>, Reason>> {
    let is_open = |draft: &Draft| question(draft, skills, setting).is_some();
    let Some(mut draft) = drafts.iter_mut().find(|draft| is_open(draft)) else {
        // They are complete, so they were offered as a guess.
        let agrees = agreement(setting.text).filter(|_| !drafts.is_empty())?;
        drafts.iter_mut().for_each(|draft| draft.is_guess = false);
        return Some(if agrees { Ok(drafts) } else { Err(Reason::TakenBack) });
    };
    if let Some(at) = draft.later.iter().position(is_open) {
        draft = &mut draft.later[at];
    }
    let entry = draft.entry(skills);
    let items = Some(clauses::trimmed(items)).filter(|rest| !rest.is_empty()).unwrap_or(items);
    let slot = draft.missing(entry).filter(|_| !draft.ambiguous);
    let value = slot.and_then(|number| {
        let (name, slot) = entry.slots.get_index(number)?;
        let said = clauses::without_courtesy(words(setting.text));
        let items = if slot.kind == SlotType::Area { items.to_vec() } else { plain_items(&said) };
        slots::answer(name, slot, items, setting)
    });
    let withdrawn = PHRASES.withdrawal.starting(items) == Some(items.len())
        || matches!(items, [only] if only.is(CUES.cancellations));
    let takes_no = value.is_some() && slot.is_some_and(|at| entry.slots[at].kind != SlotType::Text);
    if withdrawn || !takes_no && agreement(setting.text) == Some(false) {
        return Some(Err(Reason::TakenBack));
    }
    if let Some(open) = draft.when.filter(|when| when.minute.is_none()) {
        let is_reminder = draft.later.is_empty();
        let delay = dictation::loose_time_of(items)
            .filter(|it| is_reminder && matches!(it, Timing::After(_)));
        let time = delay.or(timing::hour_of(items).map(|when| Timing::At(open.revised(when))))?;
        let is_open = |it: &&mut Draft| it.when.is_some_and(|when| when.minute.is_none());
        drafts.iter_mut().filter(is_open).for_each(|draft| draft.set_timing(time, skills));
        return Some(Ok(drafts));
    }
    match (slot, value) {
        (Some(number), Some(Ok(value))) => drop(draft.values.insert(number, value)),
        (Some(_), Some(Err(problem))) => {
            return Some(Err(Reason::BadValue { slot: None, problem }));
        }
        (Some(_), None) => return None,
        (None, _) => {
            (draft.targets, draft.ambiguous) = pick(&draft.targets, items, setting.home)?;
            if draft.targets.len() == 1 && PHRASES.all.find(items).is_none() {
                (draft.kept_on, draft.swept) = Default::default();
            }
        }
    }
    Some(Ok(drafts))
}

/// The devices that an answer picks, and whether it is still unclear which.
fn pick(choices: &Ids, items: &[Item], home: &HomeIndex) -> Option<(Ids, bool)> {
    // "Lock the door" is a command, even where "lock" is part of a name.
    if matches!(items, [verb, next, ..] if next.is_determiner() && !verb.is(CUES.choice_leads)) {
        return None;
    }
    if let [not, rest @ ..] = items
        && not.is(CUES.bare_negation)
    {
        let (unwanted, _) = pick(choices, rest, home)?;
        let others: Ids = choices.iter().copied().filter(|id| !unwanted.contains(id)).collect();
        let is_unclear = others.len() > 1;
        return (!others.is_empty()).then_some((others, is_unclear));
    }
    let mut items = items.to_vec();
    let is_alone = items.len() == 1;
    items.retain(|item| !item.is(CUES.choice_fillers) && (is_alone || !item.is_one()));
    let all =
        PHRASES.all.find(&items).is_some() || items.iter().any(|item| item.mark == Mark::House);
    if let [only] = &items[..] {
        let rank = CUES.ordinals.iter().position(|rank| only.is(rank));
        // A number is a place in the question's list, unless the devices are numbered themselves.
        let number = only.word.text.parse::<usize>().ok().and_then(|it| it.checked_sub(1));
        let is_numbered = |id: &usize| home.devices()[*id].name.contains(char::is_numeric);
        let rank = rank
            .or(number.filter(|_| !choices.iter().any(is_numbered)))
            .or(only.is(CUES.last).then_some(choices.len() - 1))
            .filter(|_| choices.len() <= MAX_CHOICES);
        if let Some(rank) = rank.or((choices.len() == 1 && only.is(CUES.plain_yes)).then_some(0)) {
            return Some((vec![*choices.get(rank)?], false));
        }
        if all {
            return Some((choices.clone(), false));
        }
    }
    // In an answer, any word of a name will do, however common.
    items.retain(|item| !item.is(CUES.all_or_both));
    items.iter_mut().filter(|item| !item.is_target()).for_each(|item| item.mark = Mark::Part);
    let mut picked = home.matching(&items)?;
    picked.retain(|id| choices.contains(id));
    let lights = picked.iter().all(|id| home.devices()[*id].domain == "light");
    let certain = picked.len() == 1 || all || lights && items.iter().any(Item::is_place);
    (!picked.is_empty()).then_some((picked, !certain))
}
