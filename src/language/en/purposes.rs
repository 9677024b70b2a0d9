//! What the words of a device's name say that it is for.

use super::English;
use crate::home::{NameHints, Purpose};
use crate::language::text::{fold, listed};

const PURPOSES: [(Purpose, &str); 5] = [
    (Purpose::Entrance, "garage gate door"),
    (Purpose::Lock, "lock maglock deadbolt"),
    (Purpose::Alarm, "alarm burglar intruder"),
    (Purpose::Siren, "siren"),
    (
        Purpose::Essential,
        "freezer fridge refrigerator router modem wifi network nas server ups pump aquarium \
         incubator oxygen cpap boiler camera cctv piwit",
    ),
];
/// After "garage", one of these shows that the garage is only where the device is.
const APPLIANCES: &str = "light lamp lighting heater fan freezer fridge refrigerator";

impl NameHints for English {
    fn purposes(&self, name: &str) -> Vec<Purpose> {
        let name = fold(name).replace("wi-fi", "wifi");
        let words: Vec<_> =
            name.split(|c: char| !c.is_alphabetic()).filter(|it| !it.is_empty()).collect();
        let has = |list, at: usize| {
            let is_listed = |word: &&str| {
                listed(list, word) || word.strip_suffix('s').is_some_and(|one| listed(list, one))
            };
            words.get(at).is_some_and(is_listed)
        };
        let telling =
            (0..words.len()).filter(|at| !(has("garage", *at) && has(APPLIANCES, at + 1)));
        let mut purposes: Vec<_> = telling
            .filter_map(|at| PURPOSES.iter().find(|(_, list)| has(list, at)).map(|it| it.0))
            .collect();
        // An "alarm siren" is a siren, and not the alarm.
        if purposes.last() == Some(&Purpose::Siren) {
            purposes.retain(|purpose| *purpose != Purpose::Alarm);
        }
        purposes
    }
}
