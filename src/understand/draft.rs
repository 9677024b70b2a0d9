//! One entry, filled in from a clause and checked: its slots, its targets, and what is left over.

use super::catalogue::{Entry, SlotType};
use super::learn::{Heard, Scope};
use super::mentions::{Asked, HomeIndex, Item, Mark, Targets};
use super::skill::Skill;
use super::{guards, obstacle::Obstacle, routing, slots};
use crate::home::Ids;
use crate::home::{Action, Intent, OwnIntent};
use crate::language::{CUES, Reason, Word};
use serde_json::Value;
use std::ops::Range;

/// What stays the same through one request.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub text: &'a str,
    pub home: &'a HomeIndex,
    /// The speaker's room.
    pub here: Option<&'a str>,
    /// The result will be carried out, and not only reported.
    pub acts: bool,
}

#[derive(Clone, Debug)]
pub struct Draft {
    pub scope: Scope,
    pub entry: usize,
    pub targets: Ids,
    /// Only one of `targets` is meant, and it is not known which.
    pub ambiguous: bool,
    /// By the slot's number in the entry.
    pub values: slots::Values,
    /// The stretches of the request that fill text slots.
    pub quoted: Vec<Range<usize>>,
    /// The words that no slot has taken.
    pub unused: Vec<Word>,
    /// Every other word is one that the examples have.
    pub familiar: bool,
    /// The devices that should stay on, and that the words only take in with others. They leave
    /// `targets` once it is clear that all are meant.
    pub kept_on: Ids,
    pub confidence: f32,
    /// A timer's commands.
    pub later: Vec<Draft>,
}

impl Draft {
    pub fn empty(scope: Scope, entry: usize) -> Self {
        let (targets, ambiguous, values, quoted, unused, kept_on, confidence) = Default::default();
        Self {
            scope,
            entry,
            targets,
            ambiguous,
            values,
            quoted,
            unused,
            familiar: true,
            kept_on,
            confidence,
            later: Vec::new(),
        }
    }

    pub fn new(
        skill: &Skill,
        number: usize,
        items: &[Item],
        heard: &Heard,
        setting: Setting,
    ) -> Result<Self, Obstacle> {
        let entry = &skill.catalogue.entries[number];
        let mut draft = Self::empty(skill.scope, number);
        for (name, span) in skill.learnt.text_values(entry, setting.text, heard) {
            let slot = entry.slots.get_index_of(&name).expect("the tagger's slots are the entry's");
            let text = setting.text[span.clone()].trim_matches(['"', '“', '”']);
            // "Put it on the list" does not say what.
            if skill.scope == Scope::Home
                && crate::language::text::listed(CUES.vague_objects, &text.to_lowercase())
            {
                continue;
            }
            draft.values.insert(slot, Value::from(text).into());
            draft.quoted.push(span);
        }
        let mut rest = items.to_vec();
        rest.retain(|item| !draft.quotes(item));
        match skill.scope {
            Scope::Home => guards::check_mood(entry, &rest, setting.text)?,
            Scope::Own => guards::check_own_mood(entry, &rest)?,
        }
        if skill.scope == Scope::Own && setting.acts {
            routing::check_own_action(entry, &rest, setting.text)?;
        }
        slots::fill(entry, &mut rest, &mut draft.values, setting)?;
        draft.unused = rest.iter().map(|item| item.word.clone()).collect();
        if skill.scope == Scope::Own {
            return Ok(draft);
        }

        let known = |word: &str| skill.learnt.is_common(word);
        draft.familiar =
            !rest.iter().any(|item| guards::is_content(item) && !known(&item.word.text));
        if setting.acts && !entry.question && routing::asks_leave(setting.text) {
            return Err(Obstacle::misfit(Reason::Question));
        }
        guards::check_names(entry, &rest, &known)?;
        if entry.domains.is_empty() {
            if let Some(item) =
                rest.iter().find(|item| item.is_device() || matches!(item.mark, Mark::Place(_)))
            {
                return Err(Obstacle::misfit(Reason::UnusedName(item.word.text.clone())));
            }
        } else {
            (draft.targets, draft.ambiguous) =
                match setting.home.targets(&rest, Asked { entry, here: setting.here })? {
                    Targets::These(ids) => (ids, false),
                    Targets::OneOf(ids) => (ids, true),
                };
            draft.note_kept_on(entry, &rest, setting.home);
        }
        guards::check_leftovers(entry, &skill.catalogue.entries, &rest)?;
        Ok(draft)
    }

    pub fn entry<'a>(&self, skills: &'a [Skill]) -> &'a Entry {
        let skill = skills.iter().find(|skill| skill.scope == self.scope);
        &skill.expect("a draft does not outlive its skill").catalogue.entries[self.entry]
    }

    pub fn note_kept_on(&mut self, entry: &Entry, items: &[Item], home: &HomeIndex) {
        if entry.action() == Action::TurnOff {
            self.kept_on = home.kept_on(items, &self.targets);
        }
    }

    /// Takes the devices that should stay on out of the targets, also of a timer's commands.
    pub fn spare(&mut self, home: &HomeIndex) -> Result<(), Reason> {
        self.later.iter_mut().try_for_each(|later| later.spare(home))?;
        self.kept_on.retain(|id| self.targets.contains(id));
        self.targets.retain(|id| !self.kept_on.contains(id));
        // A group is left out for a member's sake, and only the member is worth telling of.
        let ids: Vec<_> = self.kept_on.iter().map(|id| &home.devices()[*id].id).collect();
        self.kept_on
            .retain(|id| !home.devices()[*id].discovery.members.iter().any(|it| ids.contains(&it)));
        if self.targets.is_empty() && !self.kept_on.is_empty() {
            let names = self.kept_on.iter().map(|id| home.devices()[*id].name.clone());
            return Err(Reason::OnlyKeptOn(names.collect()));
        }
        Ok(())
    }

    pub fn intent(&self, skills: &[Skill], home: &HomeIndex) -> Intent {
        let entry = self.entry(skills);
        let sorted_ids = |devices: &Ids| {
            let mut ids: Vec<_> = devices.iter().map(|id| home.devices()[*id].id.clone()).collect();
            ids.sort();
            ids
        };
        let mut slots = slots::render(entry, &self.values);
        if let Some(Value::String(state)) = slots.get_mut("state").filter(|_| entry.question) {
            *state = home.state_name(&self.targets, state);
        }
        Intent {
            action: entry.action(),
            targets: sorted_ids(&self.targets),
            spared: sorted_ids(&self.kept_on),
            slots,
            confidence: self.confidence,
            confirm: entry.confirm,
            question: entry.question,
            own: (!entry.built_in).then(|| OwnIntent {
                key: Some(entry.key.clone()).filter(|key| *key != entry.name),
                label: entry.label(),
                topic: entry.topic.clone(),
                payload: entry.payload.clone(),
            }),
            later: self.later.iter().map(|draft| draft.intent(skills, home)).collect(),
        }
    }

    pub fn quotes(&self, item: &Item) -> bool {
        self.quoted
            .iter()
            .any(|span| span.start < item.word.span.end && item.word.span.start < span.end)
    }

    /// The first required slot that has no value.
    pub fn missing(&self, entry: &Entry) -> Option<usize> {
        let lacking = |(at, slot): &(usize, &super::catalogue::Slot)| {
            slot.required && slot.default.is_none() && !self.values.contains_key(at)
        };
        entry.slots.values().enumerate().find(lacking).map(|(at, _)| at)
    }

    /// The text slots that have no value, and no example to show where one would stand.
    pub fn untaught(&self, entry: &Entry) -> Vec<usize> {
        let taught = entry.taught_slots();
        let open = entry.slots.iter().enumerate().filter(|(at, (name, slot))| {
            slot.kind == SlotType::Text && !taught.contains(name) && !self.values.contains_key(at)
        });
        open.map(|(at, _)| at).collect()
    }
}
