//! The devices that a question on a whole place takes in, as "what is still on?" does.

use super::{Asked, HomeIndex, Item, Mark, Targets, kinds::KINDS};
use crate::language::Reason;
use crate::understand::catalogue::Entry;
use crate::understand::obstacle::Obstacle;

impl HomeIndex {
    pub(super) fn survey(
        &self,
        items: &[Item],
        Asked { entry, here }: Asked,
    ) -> Result<Targets, Obstacle> {
        // A question on certain devices has an entry of its own.
        let is_specific = |item: &&Item| match item.mark {
            Mark::Kind { word, .. } if KINDS.called(word).any(|kind| kind.everything) => false,
            Mark::Kind { plural: true, .. } => !entry.action().is_piwits_own(),
            Mark::Part => !entry.says(&[&item.word.text]),
            _ => item.is_device(),
        };
        if let Some(item) = items.iter().find(is_specific) {
            return Err(Obstacle::misfit(Reason::UnusedName(item.word.text.clone())));
        }
        let place = |item: &Item| match item.mark {
            Mark::Place(place) => Some(place),
            Mark::Here => self.place(here?),
            _ => None,
        };
        let places: Vec<_> =
            items.iter().filter_map(place).map(|it| &self.places[it].devices).collect();
        let is_meant = |id: &usize| {
            let is_group = !self.devices()[*id].discovery.members.is_empty();
            let is_there =
                places.is_empty() || places.iter().any(|ids| ids.binary_search(id).is_ok());
            is_there && !is_group && self.is_taken_by(*id, entry)
        };
        match Vec::from_iter((0..self.devices().len()).filter(is_meant)) {
            none if none.is_empty() => Err(Obstacle::plain(Reason::NoState)),
            ids => Ok(Targets::These(ids)),
        }
    }

    /// Whether a device is of one of an entry's domains and, where those have classes, of its classes.
    pub(super) fn is_taken_by(&self, id: usize, entry: &Entry) -> bool {
        let device = &self.devices()[id];
        let has_class = |class: &String| {
            device.class.as_ref().map_or_else(|| self.about[id].has(class), |own| own == class)
        };
        let needs_class =
            !entry.classes.is_empty() && (device.is_sensor() || device.domain == "cover");
        entry.domains.contains(&device.domain)
            && (!needs_class || entry.classes.iter().any(has_class))
    }
}
