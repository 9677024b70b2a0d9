//! What a person would call some devices.

use super::{HomeIndex, Item, Mark, is_purpose};
use crate::language::{CUES, LANGUAGE, Word, join, words};

impl HomeIndex {
    /// Words for devices like this one, the nearest first: as it was `said`, by its name, by its kind.
    /// A plug or a sensor may be for anything, so those have none.
    pub fn kinds_like(&self, id: usize, said: &[Item], plural: bool) -> Vec<Item> {
        let spoken = said.iter().rev().filter_map(|item| match item.mark {
            Mark::Kind { word, .. } if !is_purpose(word) => Some(word),
            _ => None,
        });
        let last_word = self.about[id].names[0].rsplit(' ').next().unwrap_or_default();
        let named = self.kind_words.get(last_word).map(|kind| kind.0);
        let is_telling =
            !self.devices()[id].is_sensor() && self.about[id].noun != CUES.stand_ins.device;
        let of_device = named.into_iter().chain([self.about[id].noun]).filter(|_| is_telling);
        let item = |word: &'static str| Item {
            mark: Mark::Kind { word, plural },
            ..Item::unspoken(Word { text: word.into(), span: 0..0 })
        };
        spoken.take(1).chain(of_device).map(item).collect()
    }

    /// "Hall lamp" for one device, and "hall lights" for several. `is_one_of` tells that only one
    /// of `ids` is meant. A name is used only if the speaker used it, since code has settled which
    /// device is meant, and the model is to judge the action.
    pub fn called(&self, ids: &[usize], is_one_of: bool, items: &[Item]) -> String {
        let Some(&first) = ids.first() else { return String::new() };
        let kind = items.iter().rev().find_map(|item| match item.mark {
            Mark::Kind { word, .. } if !is_purpose(word) => Some(word),
            _ => None,
        });
        let noun = kind.unwrap_or(self.about[first].noun);
        let said = items.iter().find(|item| matches!(item.mark, Mark::Name(_)));
        let is_named = items.iter().any(|item| matches!(item.mark, Mark::Part | Mark::Pronoun(_)));
        let name = match (ids, said) {
            ([_], Some(said)) => said.word.text.clone(),
            ([id], None) if is_named || noun == CUES.stand_ins.device => {
                join(&words(&self.devices()[*id].name))
            }
            _ if ids.len() == 1 || is_one_of => noun.into(),
            _ if self.kind_words.get(noun).is_some_and(|kind| kind.1) => noun.into(),
            _ => LANGUAGE.plural(noun),
        };
        let places = items.iter().filter(|item| matches!(item.mark, Mark::Place(_)));
        let places: Vec<_> = places.map(AsRef::as_ref).filter(|it| !name.contains(it)).collect();
        format!("{} {name}", places.join(&format!(" {} ", CUES.and))).trim_start().into()
    }
}
