//! The devices that a question on a whole place takes in, as "what is still on?" does.

use super::{Asked, HomeIndex, Targets, kinds::KINDS};
use crate::home::{Action, Device};
use crate::language::{Reason, text::fold};
use crate::understand::read::{Entity, Token};
use crate::understand::{candidate::Obstacle, catalogue::IntentSpec};

impl HomeIndex {
    pub(super) fn survey(
        &self,
        tokens: &[Token],
        Asked { spec, here }: Asked,
    ) -> Result<Targets, Obstacle> {
        // A question on certain devices has an intent of its own.
        let is_specific = |token: &&Token| match token.entity {
            Entity::Kind { word, .. } if KINDS.called(word).any(|kind| kind.everything) => false,
            Entity::Kind { plural: true, .. } => !spec.action().is_piwits_own(),
            Entity::Part => !spec.says(&[&token.word.text]),
            _ => token.is_device(),
        };
        if let Some(token) = tokens.iter().find(is_specific) {
            return Err(Obstacle::misfit(Reason::UnusedName(token.word.text.clone())));
        }
        let place = |token: &Token| match token.entity {
            Entity::Place(place) => Some(place),
            Entity::Here => self.place(here?),
            _ => None,
        };
        let places: Vec<_> =
            tokens.iter().filter_map(place).map(|it| &self.places[it].devices).collect();
        let is_meant = |id: &usize| {
            let is_group = !self.devices()[*id].discovery.members.is_empty();
            let is_there =
                places.is_empty() || places.iter().any(|ids| ids.binary_search(id).is_ok());
            let is_apart = || spec.action() == Action::CompareRooms && !self.measures_air(*id);
            is_there && !is_group && self.is_taken_by(*id, spec) && !is_apart()
        };
        match Vec::from_iter((0..self.devices().len()).filter(is_meant)) {
            none if none.is_empty() => Err(Obstacle::plain(Reason::NoState)),
            ids => Ok(Targets::these(ids)),
        }
    }

    /// Whether a device's temperature is that of its room. A sensor's is not if it is named for
    /// something else, or is part of a relay or a lamp that measures no humidity.
    fn measures_air(&self, id: usize) -> bool {
        let sensor = &self.devices()[id];
        let name = fold(&sensor.name);
        let mut words = name.split(|c: char| !c.is_alphanumeric());
        let room = fold(sensor.area.as_deref().unwrap_or_default());
        if words.any(|word| KINDS.not_air.iter().any(|it| it == word) && !room.contains(word)) {
            return false;
        }
        let is_on = |hardware: &Device, part: &Device| {
            let address = &hardware.discovery.address;
            let own = fold(&hardware.name);
            address.is_some() && *address == part.discovery.address
                || own != room && fold(&part.name).starts_with(&format!("{own} "))
        };
        let is_electronics = |it: &&Device| ["switch", "light", "cover"].contains(&&*it.domain);
        let has_humidity = |hardware: &Device| {
            let mut all =
                self.devices().iter().filter(|it| it.class.as_deref() == Some("humidity"));
            all.any(|it| is_on(hardware, it))
        };
        let mut hosts = self.devices().iter().filter(is_electronics).filter(|it| is_on(it, sensor));
        !sensor.is_sensor() || hosts.all(has_humidity)
    }

    /// Whether a device is of one of an intent's domains and, where those have classes, of its classes.
    pub fn is_taken_by(&self, id: usize, spec: &IntentSpec) -> bool {
        let device = &self.devices()[id];
        let is_switch = device.domain == "switch";
        let has_class = |class: &String| {
            // A switch's own class says only whether it is an outlet.
            let own = device.class.as_ref().filter(|own| !is_switch || *own == class);
            own.map_or_else(|| self.about[id].has(class), |own| own == class)
        };
        let needs_class = !spec.classes.is_empty()
            && (device.is_sensor() || is_switch || device.domain == "cover");
        let stands_in = device.domain == "sensor" && spec.or_sensor.as_ref().is_some_and(has_class);
        stands_in
            || spec.domains.contains(&device.domain)
                && (!needs_class || spec.classes.iter().any(has_class))
    }
}
