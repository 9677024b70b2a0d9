//! The last command with another value: "make that thirty", "blue", "and pump 3".

use super::FollowUp;
use crate::language::text::{is_function_word, spoken, stem};
use crate::language::{CUES, Quantity, extent, words};
use crate::understand::catalogue::{Entry, SlotType};
use crate::understand::draft::Draft;
use crate::understand::learn::Scope;
use crate::understand::mentions::{Item, Mark, plain_items};
use crate::understand::slots::{self, Values};

impl FollowUp<'_> {
    /// With it comes whether the value picks another thing, as "pump 3" does and "3 bar" does not.
    /// Without words that `tie` it to the last command, a bare number means nothing.
    pub(super) fn revalued(
        self,
        earlier: &Draft,
        items: &[Item],
        is_tied: bool,
    ) -> Option<(Draft, bool)> {
        let entry = earlier.entry(self.skills);
        let is_bare_number =
            matches!(items, [Item { mark: Mark::Quantity(Quantity::Number(_, None)), .. }]);
        if is_bare_number && !is_tied || entry.built_in && entry.action().is_about_timers() {
            return None;
        }
        if !entry.built_in {
            return self.own_revalued(earlier, entry, items).filter(|_| is_tied);
        }
        // "Make it blue" may follow any command for a light.
        let entries =
            &self.skills.iter().find(|skill| skill.scope == Scope::Home)?.catalogue.entries;
        let sets_a_value =
            |it: &Entry| it.built_in && it.slots.values().next().is_some_and(|slot| slot.required);
        let domains = || earlier.targets.iter().map(|id| &self.setting.home.devices()[*id].domain);
        let takes = |it: &Entry| {
            !earlier.targets.is_empty() && domains().all(|domain| it.domains.contains(domain))
        };
        let numbers = [earlier.entry].into_iter().chain(0..entries.len());
        let mut fitting = numbers
            .filter(|number| entries.get(*number).is_some_and(|it| sets_a_value(it) && takes(it)));
        let (number, values) = fitting.find_map(|number| {
            let values = self.values_in(&entries[number], items)?;
            values.contains_key(&0).then_some((number, values))
        })?;
        let is_for_a_room = entries[number].has_area_slot();
        let draft = Draft {
            targets: earlier.targets.clone(),
            values,
            confidence: 1.0,
            ..Draft::empty(Scope::Home, number)
        };
        (is_tied || !is_for_a_room).then_some((draft, is_for_a_room))
    }

    fn own_revalued(self, earlier: &Draft, entry: &Entry, items: &[Item]) -> Option<(Draft, bool)> {
        let lead = items.iter().take_while(|item| item.is(CUES.fragment_leads)).count();
        let items = Some(&items[lead..]).filter(|rest| rest.len() > 1).unwrap_or(items);
        let span = extent(items.iter().map(|item| &item.word));
        let said: Vec<_> = words(self.setting.text)
            .into_iter()
            .filter(|it| span.contains(&it.span.start))
            .collect();
        let items = if entry.has_area_slot() { items.to_vec() } else { plain_items(&said) };
        let is_named = |at: &usize| {
            let name = entry.slots.get_index(*at).map(|(name, _)| spoken(name)).unwrap_or_default();
            said.iter().any(|word| name.split(' ').any(|part| stem(part) == stem(&word.text)))
        };
        let is_choice =
            |at: &usize| matches!(entry.slots[*at].kind, SlotType::List | SlotType::Area);
        let is_count = |at: &usize| {
            entry.slots[*at].kind == SlotType::Integer && entry.slots[*at].unit.is_none()
        };
        let (mut values, mut is_guess) = (self.values_in(entry, &items), earlier.is_guess);
        // A bare number is first of all a new amount, in the unit of the old one.
        if let [Item { mark: Mark::Quantity(Quantity::Number(number, None)), .. }] = &items[..] {
            let amount = earlier.values.iter().rfind(|(at, _)| !is_count(at) && !is_choice(at));
            let amount = amount
                .and_then(|(at, old)| Some((*at, old.with_amount(*number, &entry.slots[*at])?)));
            if let Some(amount) = amount {
                is_guess |= values.is_some_and(|values| values.keys().any(is_count));
                values = Some([amount].into());
            }
        }
        let values = values?;
        let is_for_another = values.keys().any(|at| {
            is_count(at) && (is_named(at) || entry.slots.len() > 1) || is_choice(at) && is_named(at)
        });
        let values = earlier.values.clone().into_iter().chain(values).collect();
        Some((Draft { values, is_guess, ..earlier.clone() }, is_for_another))
    }

    /// The values in the items, unless other words are left that could ask for something else.
    fn values_in(self, entry: &Entry, items: &[Item]) -> Option<Values> {
        let (mut rest, mut values) = (items.to_vec(), Values::new());
        slots::fill(entry, &mut rest, &mut values, self.setting).ok()?;
        let belongs = |item: &Item| {
            let word = item.word.text.as_str();
            let is_noun =
                entry.says(&[word]) && !entry.opens_with(&[word]) || entry.slots.contains_key(word);
            let is_particle = is_function_word(word)
                && !item.is(CUES.auxiliaries)
                && !item.is(CUES.open_question_words);
            let changes =
                item.is(CUES.on_off) || item.is(CUES.comparatives) || item.is(CUES.directions);
            item.is_one()
                || item.is(CUES.number)
                || item.mark == Mark::Word && !changes && (is_noun || is_particle)
        };
        (!values.is_empty() && rest.iter().all(belongs)).then_some(values)
    }
}
