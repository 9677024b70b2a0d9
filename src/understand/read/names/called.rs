//! What a person would call some devices.

use super::{HomeIndex, Targets, is_purpose};
use crate::home::Device;
use crate::language::{CUES, LANGUAGE, Word, join, words};
use crate::understand::read::{Entity, Token, clauses};

/// "Ines" for "Ines's Lamp", for a device in "Ines's Room", or for her own tracker.
pub(super) fn people(device: &Device) -> impl Iterator<Item = String> {
    let is_a_person = device.domain == "person";
    let first_name = move |name: &String| {
        let first = name.split_whitespace().next()?;
        let owner = first.split_once(['\'', '’']).map(|it| it.0);
        Some(join(&words(owner.or(is_a_person.then_some(first))?)))
    };
    device.names().chain(&device.area).filter_map(first_name)
}

impl HomeIndex {
    /// Where the name ends, if a sentence opens with a call to somebody in the home: "Ines, lights off".
    pub fn addressee(&self, text: &str) -> Option<usize> {
        let said = words(text);
        let is_call = said.get(1).map_or(text.ends_with('!'), Word::is_pause);
        said.first().filter(|it| is_call && self.people.contains(&it.text)).map(|it| it.span.end)
    }

    pub fn is_person(&self, token: &Token) -> bool {
        self.people.contains(token.as_ref())
    }

    /// An awning opens downwards, unlike all other covers. So where one is spoken of, up and down change places.
    pub fn turn_for_awnings(&self, tokens: &mut [Token], recent: &[usize]) {
        let mut ids = recent.to_vec();
        for part in tokens.split_mut(|it| it.is(CUES.sequence_joints)) {
            ids = self.matching(part).filter(|_| part.iter().any(Token::is_device)).unwrap_or(ids);
            let is_awning = |id: &usize| self.devices()[*id].class.as_deref() == Some("awning");
            for token in part.iter_mut().filter(|_| !ids.is_empty() && ids.iter().all(is_awning)) {
                let other = |pair: &[&'static str; 2]| {
                    Some(pair[1 - pair.iter().position(|it| token.is(it))?])
                };
                if let Some(other) = CUES.up_and_down.iter().find_map(other) {
                    (token.word.text, token.is_turned) = (other.into(), true);
                }
            }
        }
    }

    /// Words for devices like this one, the nearest first: as it was `said`, by its name, by its kind.
    /// A plug or a sensor may be for anything, so those have none.
    pub fn kinds_like(&self, id: usize, said: &[Token], plural: bool) -> Vec<Token> {
        let spoken = said.iter().rev().filter_map(|token| match token.entity {
            Entity::Kind { word, .. } if !is_purpose(word) => Some(word),
            _ => None,
        });
        let last_word = self.about[id].names[0].rsplit(' ').next().unwrap_or_default();
        let named = self.kind_words.get(last_word).map(|kind| kind.0);
        let is_telling =
            !self.devices()[id].is_sensor() && self.about[id].noun != CUES.stand_ins.device;
        let of_device = named.into_iter().chain([self.about[id].noun]).filter(|_| is_telling);
        let token = |word: &'static str| Token {
            entity: Entity::Kind { word, plural },
            ..Token::unspoken(Word { text: word.into(), span: 0..0 })
        };
        spoken.take(1).chain(of_device).map(token).collect()
    }

    /// For the tagger: where each name ends, and a noun for what it names. A pronoun stands for `recent`.
    pub fn hints(&self, tokens: &[Token], recent: &[usize]) -> Vec<(usize, &'static str)> {
        let hint = |run: &[Token]| {
            let noun = match run[0].is_place() {
                true => CUES.stand_ins.room,
                false => self.noun_for(&self.matching(run).filter(|_| run[0].is_device())?)?,
            };
            Some((run[run.len() - 1].word.span.end, noun))
                .filter(|_| !run[0].is_purpose() || run.len() > 1)
        };
        let runs = tokens.chunk_by(|a, b| a.is_device() && b.is_device());
        let pronoun = clauses::pronoun(tokens).map(|at| tokens[at].word.span.end);
        runs.filter_map(hint).chain(pronoun.zip(self.noun_for(recent))).collect()
    }

    /// A sensor often shares words with the device that it watches, and so comes last.
    pub(super) fn noun_for(&self, ids: &[usize]) -> Option<&'static str> {
        let acts = |id: &&usize| !self.devices()[**id].is_sensor();
        ids.iter().find(acts).or(ids.first()).map(|id| self.about[*id].noun)
    }

    /// "Hall lamp" for one device, and "hall lights" for several. They are called as the speaker has
    /// called them, since code has settled which are meant, and the model is to judge the action.
    pub fn called(&self, Targets { ids, is_ambiguous, .. }: &Targets, tokens: &[Token]) -> String {
        let Some(&first) = ids.first() else { return String::new() };
        let kind = tokens.iter().rev().find_map(|token| match token.entity {
            Entity::Kind { word, .. } if !is_purpose(word) => Some(word),
            _ => None,
        });
        let noun = kind.unwrap_or(self.about[first].noun);
        let said = Vec::from_iter(tokens.iter().filter(|it| it.is_device()).map(AsRef::as_ref));
        let is_named = tokens.iter().any(|it| matches!(it.entity, Entity::Name(_) | Entity::Part));
        let is_recalled = tokens.iter().any(|it| matches!(it.entity, Entity::Pronoun(_)));
        let name = match ids[..] {
            [_] if is_named => said.join(" "),
            [id] if is_recalled || noun == CUES.stand_ins.device => {
                join(&words(&self.devices()[id].name))
            }
            _ if ids.len() == 1 || *is_ambiguous => noun.into(),
            _ if self.kind_words.get(noun).is_some_and(|kind| kind.1) => noun.into(),
            _ => LANGUAGE.plural(noun),
        };
        let places = tokens.iter().filter(|token| matches!(token.entity, Entity::Place(_)));
        let places: Vec<_> = places.map(AsRef::as_ref).filter(|it| !name.contains(it)).collect();
        format!("{} {name}", places.join(&format!(" {} ", CUES.and))).trim_start().into()
    }
}
