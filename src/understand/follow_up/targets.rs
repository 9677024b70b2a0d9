//! The last command for other devices: "and the hall", "no, the lamp", "the other one".

use super::FollowUp;
use crate::language::{CUES, PHRASES};
use crate::understand::draft::Draft;
use crate::understand::mentions::{Asked, Item, Mark, Targets};
use crate::understand::{clauses, grammar};

impl FollowUp<'_> {
    pub(super) fn retargeted(self, earlier: &Draft, items: &[Item]) -> Option<Draft> {
        let (entry, home) = (earlier.entry(self.skills), self.setting.home);
        let first = &home.devices()[*earlier.targets.first()?];
        if let Some(length) = PHRASES.follow_up.the_other.starting(items) {
            return self.the_other(earlier, &items[length..]);
        }
        let lead = items.iter().take_while(|item| item.is(CUES.fragment_leads)).count();
        let mut items = items[lead..].to_vec();
        // "The one on the stairs".
        if let Some(at) = items.windows(2).position(|two| two[0].is_one() && two[1].is(CUES.on)) {
            items.remove(at + 1);
        }
        // After "the", any word of a name will do, however common: "and the back one".
        if !items.iter().any(Item::is_target) && items.first()?.is_determiner() {
            items
                .iter_mut()
                .filter(|item| grammar::is_content(item) && !item.is(CUES.choice_fillers))
                .for_each(|item| item.mark = Mark::Part);
        }
        let end = 1 + items.iter().rposition(Item::is_target)?;
        let (names, value) = items.split_at(end);
        if !names.split(|item| item.is(CUES.list_joints)).all(clauses::only_names) {
            return None;
        }
        let is_one_room = earlier.targets.iter().all(|id| home.devices()[*id].area == first.area);
        let here = first.area.as_deref().filter(|_| is_one_room).or(self.setting.here);
        let find = |kind: Option<Item>| {
            home.targets(&[names, kind.as_slice()].concat(), Asked { entry, here }).ok()
        };
        // A room alone means the same kind of device as before, and never whatever else is there.
        let is_whole = names.iter().any(|item| item.is_device() && item.mark != Mark::Part);
        let is_only_place = !names.iter().any(Item::is_device);
        let kinds = home.kinds_like(earlier.targets[0], &earlier.unused, is_only_place);
        let is_implied = entry.surveys
            || entry.or_sensor.is_some()
            || entry.implies.as_ref() == Some(&first.domain);
        let of_kind = kinds
            .into_iter()
            .filter(|_| !is_whole && !entry.surveys)
            .find_map(|kind| find(Some(kind)));
        let (targets, ambiguous) =
            match of_kind.or_else(|| find(None).filter(|_| !is_only_place || is_implied))? {
                Targets::These(ids) => (ids, false),
                Targets::OneOf(ids) => (ids, true),
            };
        let mut draft =
            Draft { targets, ambiguous, kept_on: Vec::new(), swept: Vec::new(), ..earlier.clone() };
        draft.note_kept_on(entry, names, home);
        if names.iter().any(|item| matches!(item.mark, Mark::Kind { .. })) || is_whole {
            draft.unused = names.to_vec();
        }
        match value.iter().all(clauses::is_filler) {
            true => Some(draft),
            false => self.revalued(&draft, value, true).map(|(draft, _)| draft),
        }
    }

    /// The others of its kind in the room of the last device.
    fn the_other(self, earlier: &Draft, rest: &[Item]) -> Option<Draft> {
        let (home, &[id]) = (self.setting.home, &earlier.targets[..]) else { return None };
        if !rest.iter().all(|item| item.is_device() || clauses::is_filler(item)) {
            return None;
        }
        let (devices, named) = (home.devices(), home.matching(rest));
        let is_other = |other: &usize| {
            let is_alike = (&devices[*other].domain, &devices[*other].area)
                == (&devices[id].domain, &devices[id].area);
            *other != id && is_alike && named.as_ref().is_none_or(|ids| ids.contains(other))
        };
        let targets: Vec<_> = (0..devices.len()).filter(is_other).collect();
        let ambiguous = targets.len() > 1 || devices[id].domain == "switch";
        (!targets.is_empty()).then(|| Draft { targets, ambiguous, ..earlier.clone() })
    }
}
