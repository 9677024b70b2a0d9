//! One entry, filled in from a clause and checked: its slots, its targets, and what is left over.

use super::catalogue::{DICTATED, Entry, SlotType};
use super::coverage::shape;
use super::learn::{Heard, Scope};
use super::mentions::{Asked, HomeIndex, Item, Mark, Targets};
use super::skill::Skill;
use super::timing::Timing;
use super::{grammar, guards, lists, obstacle::Obstacle, slots, units};
use crate::home::Ids;
use crate::home::{Action, Intent, Period, When};
use crate::language::{CUES, Reason, Unit};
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
    pub unused: Vec<Item>,
    /// Every word is accounted for, in the way that the examples use them.
    pub explained: bool,
    /// The examples have each of its words, though perhaps in another order.
    pub familiar: bool,

    /// What speaks against it. With a doubt, it is at most a guess.
    pub doubt: Option<Reason>,
    /// Its words would suit the opposite command too, so it is at most a guess.
    pub lacks_direction: bool,
    /// It is carried out only if the speaker agrees.
    pub is_guess: bool,
    /// The devices that should stay on, and that the words only take in with others. They leave
    /// `targets` once it is clear that all are meant.
    pub kept_on: Ids,
    /// All that would be among those if they should stay on.
    pub swept: Ids,
    pub confidence: f32,
    /// A timer's commands.
    pub later: Vec<Draft>,
    /// The time of a schedule or a reminder.
    pub when: Option<When>,
    /// How long it is to hold.
    pub period: Option<Timing>,
    /// It was carried out just before, and only gets its period now.
    pub has_begun: bool,
    /// If it is a routine, its steps have been put after it.
    pub has_steps: bool,
    pub is_step: bool,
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
            explained: true,
            familiar: true,
            doubt: None,
            lacks_direction: false,
            is_guess: false,
            kept_on,
            swept: Ids::new(),
            confidence,
            later: Vec::new(),
            when: None,
            period: None,
            has_begun: false,
            has_steps: false,
            is_step: false,
        }
    }

    /// For a built-in action, if the catalogue has it.
    pub fn for_action(action: &Action, skills: &[Skill]) -> Option<Self> {
        let entry =
            skills.iter().find(|skill| skill.scope == Scope::Home)?.catalogue.number_of(action)?;
        Some(Self { confidence: 1.0, ..Self::empty(Scope::Home, entry) })
    }

    /// Fills the slot of this name, if its entry has one.
    pub fn set(&mut self, slot: &str, filling: slots::Filling, skills: &[Skill]) {
        self.values.extend(self.entry(skills).slots.get_index_of(slot).map(|at| (at, filling)));
    }

    pub fn value(&self, slot: &str, skills: &[Skill]) -> Option<&slots::Filling> {
        self.values.get(&self.entry(skills).slots.get_index_of(slot)?)
    }

    /// Each draft, or the commands that it holds if it is a timer.
    pub fn innermost(drafts: &[Self]) -> impl Iterator<Item = &Self> {
        drafts
            .iter()
            .flat_map(|it| if it.later.is_empty() { std::slice::from_ref(it) } else { &it.later })
    }

    /// What "it" or "them" means after these: the devices of the last, and of those like it.
    pub fn devices_of(drafts: &[Self]) -> Ids {
        let last = Self::innermost(drafts).last().map(|it| (it.scope, it.entry));
        let alike = Self::innermost(drafts).filter(|it| Some((it.scope, it.entry)) == last);
        let ids = alike.flat_map(|it| it.targets.iter().filter(|id| !it.kept_on.contains(id)));
        Vec::from_iter(ids.copied().collect::<std::collections::BTreeSet<_>>())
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
            let lists_things = entry.built_in && name == "item";
            let filling = if lists_things {
                slots::Filling::of_things(text)
            } else {
                Value::from(text).into()
            };
            draft.values.insert(slot, filling);
            draft.quoted.push(span);
        }
        if let Some((slot, name)) = entry
            .slots
            .get_index_of("list")
            .filter(|_| entry.built_in)
            .zip(lists::name(items, setting.text))
        {
            draft.values.insert(slot, Value::from(name).into());
        }
        let mut rest = items.to_vec();
        rest.retain(|item| !draft.quotes(item));
        let doubt = grammar::doubt(entry, &rest);

        slots::fill(entry, &mut rest, &mut draft.values, setting)?;
        let unknown_name = match skill.scope {
            Scope::Home => draft.aim(skill, &rest, setting)?,
            _ => None,
        };
        // Where a text slot is still to be filled, its words may hold anything.
        if draft.untaught(entry).is_empty() {
            guards::check_leftovers(entry, &skill.catalogue.entries, &rest)?;
        }
        draft.doubt = doubt.or(unknown_name).or_else(|| dropped_unit(entry, items, &rest));
        let shape = shape(entry, items, &draft.quoted);
        let could_take =
            |other: usize| draft.suits(entry, &skill.catalogue.entries[other], setting.home);
        draft.lacks_direction = skill.directions.is_unsaid(number, &shape, could_take);
        let is_clear = draft.doubt.is_none() && !items.iter().any(|item| item.misheard);
        draft.explained =
            is_clear && !draft.lacks_direction && skill.coverage.explains(number, entry, &shape);
        // A built-in text slot takes any words, so that little is learnt from the others.
        draft.familiar = is_clear
            && (!entry.built_in || draft.quoted.is_empty())
            && skill.coverage.knows_words(number, &shape);
        draft.unused = rest;
        Ok(draft)
    }

    /// Whether another entry than its `own` could take all of its values, and some of its targets.
    fn suits(&self, own: &Entry, other: &Entry, home: &HomeIndex) -> bool {
        let mut filled = self.values.keys().filter_map(|at| own.slots.get_index(*at));
        let is_taken = |id: &usize| other.domains.contains(&home.devices()[*id].domain);
        filled.all(|(name, _)| other.has_slot(name))
            && (self.targets.is_empty() || self.targets.iter().any(is_taken))
    }

    /// Finds the targets. Returns a doubt if a word may name something else.
    fn aim(
        &mut self,
        skill: &Skill,
        items: &[Item],
        Setting { home, here, .. }: Setting,
    ) -> Result<Option<Reason>, Obstacle> {
        let entry = &skill.catalogue.entries[self.entry];
        let doubt = guards::check_names(entry, items, &|word| skill.learnt.is_common(word))?;
        if entry.domains.is_empty() {
            let is_name = |item: &&Item| item.is_device() || matches!(item.mark, Mark::Place(_));
            return match items.iter().find(is_name) {
                Some(item) => Err(Obstacle::misfit(Reason::UnusedName(item.word.text.clone()))),
                None => Ok(doubt),
            };
        }
        (self.targets, self.ambiguous) = match home.targets(items, Asked { entry, here }) {
            Ok(Targets::These(ids)) => (ids, false),
            Ok(Targets::OneOf(ids)) => (ids, true),
            Err(obstacle) => {
                let is_vague = obstacle.reason == Reason::NoDeviceNamed;
                return Err(doubt.filter(|_| is_vague).map_or(obstacle, Obstacle::misfit));
            }
        };
        self.note_kept_on(entry, items, home);
        // An unknown word before the home's only fan can't be there to tell it from another.
        let kinds: Vec<_> =
            items.iter().filter(|it| matches!(it.mark, Mark::Kind { .. })).cloned().collect();
        let is_only_one = home.matching(&kinds).is_some_and(|ids| ids.len() == 1);
        let names_a_place = items.iter().any(|item| item.is(CUES.inside_or_near));
        let doubt = doubt.filter(|_| !is_only_one || names_a_place);
        Ok(doubt.or_else(|| guards::unknown_part(entry, items)))
    }

    /// The draft as it is carried out: once for each value of a list, and with a temperature on its
    /// thermostat's scale.
    pub fn finished(self, skills: &[Skill], home: &HomeIndex) -> Vec<Self> {
        let entry = self.entry(skills);
        let later = self.later.iter().flat_map(|it| it.clone().finished(skills, home)).collect();
        let this = Self { later, ..self };
        let is_change = entry.action() == Action::SetTemperatureRelative;
        if !is_change && entry.action() != Action::ClimateSetTemperature {
            let each = slots::one_by_one(entry, &this.values).into_iter();
            return each.map(|values| Self { values, ..this.clone() }).collect();
        }
        let on_scale = |wanted: Unit| {
            let mut draft = this.clone();
            let is_fahrenheit = wanted == Unit::Fahrenheit;
            draft.targets.retain(|id| home.devices()[*id].is_in_fahrenheit() == is_fahrenheit);
            draft.values.values_mut().for_each(|filling| filling.rescale(wanted, is_change));
            (!draft.targets.is_empty()).then_some(draft)
        };
        [Unit::Celsius, Unit::Fahrenheit].into_iter().filter_map(on_scale).collect()
    }

    pub fn entry<'a>(&self, skills: &'a [Skill]) -> &'a Entry {
        if self.scope == Scope::Dictated {
            return &DICTATED.entries[self.entry];
        }
        let skill = skills.iter().find(|skill| skill.scope == self.scope);
        &skill.expect("a draft does not outlive its skill").catalogue.entries[self.entry]
    }

    pub fn note_kept_on(&mut self, entry: &Entry, items: &[Item], home: &HomeIndex) {
        if entry.action() == Action::TurnOff {
            self.swept = home.swept(items, &self.targets);
            self.kept_on = self.swept.iter().copied().filter(|id| home.keeps_on(*id)).collect();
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
        let action = match entry.action() {
            Action::ShoppingListAddItem if slots.contains_key("list") => Action::ListAddItem,
            Action::ShoppingListCompleteItem if slots.contains_key("list") => {
                Action::ListCompleteItem
            }
            action => action,
        };
        Intent {
            action,
            targets: sorted_ids(&self.targets),
            spared: sorted_ids(&self.kept_on),
            swept: sorted_ids(&self.swept),
            slots,
            confidence: self.confidence,
            confirm: entry.confirm,
            question: entry.question,
            own: (!entry.built_in).then(|| entry.own_intent(&self.values)),
            period: self.period.map(|end| Period { has_begun: self.has_begun, ..end.period() }),
            is_step: self.is_step,
            is_verbatim: false,
            amends: false,
            when: self.when,
            appointment: None,
            later: self.later.iter().map(|draft| draft.intent(skills, home)).collect(),
        }
    }

    pub fn quotes(&self, item: &Item) -> bool {
        item.overlaps(&self.quoted)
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

/// A unit that follows a number whose slot has none, unless the examples have it too.
fn dropped_unit(entry: &Entry, items: &[Item], unused: &[Item]) -> Option<Reason> {
    let is_unused = |item: &Item| unused.iter().any(|other| other.word.span == item.word.span);
    let is_dropped = |pair: &&[Item]| {
        let unit = &*pair[1].word.text;
        matches!(pair[0].mark, Mark::Quantity(_))
            && (!is_unused(&pair[0]) && is_unused(&pair[1]))
            && (units::measure(unit).is_some() && !entry.says(&[unit]))
    };
    items.windows(2).find(is_dropped).map(|pair| Reason::UnusedValue(pair[1].word.text.clone()))
}
