//! From the words that name devices and places to the devices meant. When in doubt, to none.

use super::{HomeIndex, base, kinds::KINDS};
use crate::home::{Action, Ids};
use crate::language::text::{listed, stem};
use crate::language::{CUES, PHRASES, Reason};
use crate::understand::read::{Entity, Token};
use crate::understand::{candidate::Obstacle, catalogue::IntentSpec};

#[derive(Clone, Debug, Default)]
pub struct Targets {
    pub ids: Ids,
    /// Only one of them is meant, and the speaker has to say which.
    pub is_ambiguous: bool,
    /// Those that a command to turn off only takes in with others.
    pub swept: Ids,
    /// Those of the swept that should stay on. They leave `ids` once it is clear that all are meant.
    pub kept_on: Ids,
}

impl Targets {
    pub fn these(ids: Ids) -> Self {
        Self { ids, ..Self::default() }
    }

    pub fn one_of(ids: Ids) -> Self {
        Self { ids, is_ambiguous: true, ..Self::default() }
    }

    pub fn spare_kept_on(&mut self, home: &HomeIndex) -> Result<(), Reason> {
        let (Self { ids, kept_on, .. }, devices) = (self, home.devices());
        kept_on.retain(|id| ids.contains(id));
        ids.retain(|id| !kept_on.contains(id));
        // A group is left out for a member's sake, and only the member is worth telling of.
        let kept = Vec::from_iter(kept_on.iter().map(|id| &devices[*id].id));
        kept_on.retain(|id| !devices[*id].discovery.members.iter().any(|it| kept.contains(&it)));
        let names = Vec::from_iter(kept_on.iter().map(|id| devices[*id].name.clone()));
        if ids.is_empty() && !names.is_empty() { Err(Reason::OnlyKeptOn(names)) } else { Ok(()) }
    }
}

#[derive(Clone, Copy)]
pub struct Asked<'a> {
    pub spec: &'a IntentSpec,
    /// The speaker's room.
    pub here: Option<&'a str>,
}

fn both(a: &[usize], b: &[usize]) -> Ids {
    let (short, long) = if a.len() < b.len() { (a, b) } else { (b, a) };
    short.iter().copied().filter(|id| long.binary_search(id).is_ok()).collect()
}

/// Keeps those that pass, unless none does.
fn prefer(ids: &mut Ids, better: impl Fn(usize) -> bool) {
    if ids.iter().any(|id| better(*id)) {
        ids.retain(|id| better(*id));
    }
}

fn kind_in(group: &[Token]) -> Option<(&'static str, bool)> {
    group.iter().rev().find_map(|token| match token.entity {
        Entity::Kind { word, plural } => Some((word, plural)),
        _ => None,
    })
}

impl HomeIndex {
    /// The devices that `tokens` name. "A and B in the hall, except C" is three groups.
    pub fn targets(&self, tokens: &[Token], asked: Asked) -> Result<Targets, Obstacle> {
        if asked.spec.surveys {
            return self.survey(tokens, asked);
        }
        // In "did anyone lock the door", the person is not what is asked about.
        let is_person = |ids: Ids| ids.iter().all(|id| self.devices()[*id].domain == "person");
        let tokens = match tokens {
            [did, who, rest @ ..]
                if did.is(CUES.perfect_auxiliaries)
                    && self.matching(std::slice::from_ref(who)).is_some_and(is_person)
                    && rest.iter().any(Token::is_device) =>
            {
                rest
            }
            _ => tokens,
        };
        let exception = PHRASES.exception.find(tokens).unwrap_or(tokens.len()..tokens.len());
        let mut chosen = Ids::new();
        let groups = groups(&tokens[..exception.start]);
        for group in &groups {
            match self.resolve(group, asked)? {
                Targets { ids, is_ambiguous: false, .. } => chosen.extend(ids),
                one_of if groups.len() == 1 && exception.is_empty() => {
                    return Ok(self.with_swept(one_of, tokens, asked.spec));
                }
                _ => return Err(Obstacle::plain(Reason::AmbiguousName(said(group)))),
            }
        }
        if !exception.is_empty() {
            if !tokens[exception.end..].iter().any(Token::is_target) {
                return Err(Obstacle::plain(Reason::UnclearException));
            }
            let excepted = tokens[exception.end..].split(|token| token.is(CUES.exception_joints));
            for group in excepted.filter(|group| !group.is_empty()) {
                let ids = self.matching(group).filter(|ids| !ids.is_empty());
                let ids = ids.ok_or_else(|| Obstacle::plain(Reason::UnclearException))?;
                let ids = self.with_relatives(ids);
                chosen.retain(|id| ids.binary_search(id).is_err());
            }
        }
        chosen.sort_unstable();
        chosen.dedup();
        if chosen.is_empty() {
            Err(Obstacle::plain(Reason::NoDeviceLeft))
        } else {
            Ok(self.with_swept(Targets::these(chosen), tokens, asked.spec))
        }
    }

    /// The devices that fit every word of a group, or None if it names nothing.
    pub fn matching(&self, group: &[Token]) -> Option<Ids> {
        let places = group.iter().filter_map(|token| match token.entity {
            Entity::Place(place) => Some(self.places[place].devices.clone()),
            _ => None,
        });
        let described = self.described(group);
        let kind = kind_in(group).map(|(word, _)| {
            let is_loosely = |id: &usize| {
                KINDS.called(word).any(|it| it.loose && it.is_of(&self.devices()[*id].domain))
            };
            let loosely = Vec::from_iter(described.iter().flatten().copied().filter(is_loosely));
            let mut ids = [self.of_kind(word), &self.with_words(word), &loosely].concat();
            ids.sort_unstable();
            ids.dedup();
            ids
        });
        places.chain(kind).chain(described).reduce(|a, b| both(&a, &b))
    }

    /// The devices that fit the names and parts of names in a group, if it has any.
    pub(super) fn described(&self, group: &[Token]) -> Option<Ids> {
        // "Greg's office" says whose the room is, and nothing of the devices in it.
        let owns_a_place = |at: usize| {
            let word = group[at].as_ref();
            group[at].entity == Entity::Part
                && base(word) != word
                && group.get(at + 1).is_some_and(Token::is_place)
                && group.iter().filter(|it| it.is_device()).count() > 1
        };
        let devices = (0..group.len()).filter(|at| group[*at].is_device() && !owns_a_place(*at));
        let devices = Vec::from_iter(devices.map(|at| &group[at]));
        let sets = devices.iter().enumerate().filter_map(|(at, token)| match &token.entity {
            Entity::Pronoun(ids) => Some(ids.clone()),
            Entity::Name(ids) if devices.len() == 1 => Some(ids.clone()),
            // In "the TV lamp" a name only describes another device.
            Entity::Name(_) | Entity::Part => Some(self.with_words(&token.word.text)),
            Entity::Kind { word, .. }
                if devices[at + 1..]
                    .iter()
                    .any(|later| matches!(later.entity, Entity::Kind { .. })) =>
            {
                Some(self.with_words(word))
            }
            _ => None,
        });
        sets.reduce(|a, b| both(&a, &b))
    }

    fn with_words(&self, words: &str) -> Ids {
        let whole = || self.by_name.get(&words.replace(' ', "")).cloned();
        let all =
            words.split(' ').map(|word| self.with_word(word).to_vec()).reduce(|a, b| both(&a, &b));
        all.filter(|ids| !ids.is_empty()).or_else(whole).unwrap_or_default()
    }

    fn of_kind(&self, word: &str) -> &[usize] {
        self.by_kind.get(word).map_or(&[], Vec::as_slice)
    }

    fn resolve(&self, group: &[Token], Asked { spec, here }: Asked) -> Result<Targets, Obstacle> {
        let has = |entity: Entity| group.iter().any(|token| token.entity == entity);
        let (kind, described) = (
            kind_in(group),
            group.iter().any(|i| i.is_device() && !matches!(i.entity, Entity::Kind { .. })),
        );
        let (names_device, placed) =
            (kind.is_some() || described, group.iter().any(Token::is_place));
        let mut ids = self.candidates(group, spec, names_device, placed)?;

        let room =
            here.map(|name| self.place(name).map_or(&[][..], |place| &self.places[place].devices));
        let count = group.iter().find_map(|token| match token.entity {
            Entity::Count(count) => Some(count),
            _ => (token.is(CUES.both) && !placed).then_some(2),
        });
        let counts =
            |at: usize| !group[at..].iter().take(3).any(|token| token.is(CUES.not_counted));
        let all = has(Entity::House)
            || (0..group.len())
                .any(|at| PHRASES.all.starting(&group[at..]).is_some() && counts(at));
        let mut several = all
            || kind.is_some_and(|(_, plural)| plural)
            || group
                .iter()
                .rfind(|it| it.is_device())
                .is_some_and(|it| self.is_plural_part(it, &ids));
        let is_recalled = group.iter().any(|it| matches!(it.entity, Entity::Pronoun(_)));
        several |= is_recalled;
        let is_room_too_small = |near: &Ids| count.is_some_and(|count| near.len() < count);
        let mut located = placed || is_recalled || all && count.is_none();
        // "What lights are on", but not "what is the light doing".
        let is_open_to_all = group
            .windows(2)
            .any(|pair| pair[0].is(CUES.open_quantifiers) && !pair[1].is(CUES.auxiliaries));
        if has(Entity::Here) {
            let Some(room) = room else { return Ok(Targets::one_of(ids)) };
            ids = both(&ids, room);
        } else if let Some(near) = room.map(|room| both(&ids, room)).filter(|near| !near.is_empty())
            && !located
            && !is_room_too_small(&near)
            && !(spec.question && is_open_to_all)
            && !kind.is_some_and(|(word, _)| KINDS.called(word).any(|kind| kind.everything))
        {
            (ids, located) = (near, true);
        }
        if ids.is_empty() {
            return Err(Obstacle::plain(Reason::NoDeviceInThisRoom));
        }

        if spec.or_sensor.is_some() {
            prefer(&mut ids, |id| !self.devices()[id].is_sensor());
        }
        if let Some((word, plural)) = kind {
            prefer(&mut ids, |id| !plural && self.about[id].is_named(word));
            for kind in KINDS.called(word).filter(|kind| kind.prefer) {
                prefer(&mut ids, |id| !kind.rather_not.iter().any(|it| self.about[id].has(it)));
                prefer(&mut ids, |id| self.about[id].has(word));
                prefer(&mut ids, |id| kind.suits_well(&self.devices()[id], &self.about[id]));
            }
            located |= KINDS.called(word).any(|kind| kind.everything);
            several |= !described && KINDS.called(word).any(|kind| kind.together);
        } else if !names_device {
            prefer(&mut ids, |id| located || self.about[id].has(CUES.stand_ins.home));
            several = true;
        }
        let picks_one = group.windows(2).any(|two| {
            two[0].is_one() && (two[1].is(CUES.partitive) || kind_in(&two[1..]).is_some())
        });
        several &= all || !picks_one || spec.question;
        let takes_all =
            count.map_or(several && (located || described || spec.question), |it| it == ids.len());
        Ok(if ids.len() == 1 || takes_all { Targets::these(ids) } else { Targets::one_of(ids) })
    }

    /// "The spots" are all of Spot 1 and Spot 2, but "the lights of the stairs" need not be several.
    fn is_plural_part(&self, token: &Token, ids: &[usize]) -> bool {
        let word = token.as_ref();
        let is_in_a_name = |id: &usize| self.about[*id].names.iter().any(|it| listed(it, word));
        token.entity == Entity::Part && base(word) != word && !ids.iter().any(is_in_a_name)
    }

    /// Where no device is named: the one that has the place's own name, or else those that the intent implies.
    fn implied(&self, group: &[Token], spec: &IntentSpec, placed: bool) -> Result<Ids, Obstacle> {
        let domain = spec.implies.as_ref().filter(|_| placed || !spec.named);
        let is_implied = |id: &usize| {
            let (device, has) =
                (&self.devices()[*id], |word: &String| self.with_word(word).contains(id));
            (Some(&device.domain) == domain || device.is_sensor() && spec.or_sensor.is_some())
                && self.is_taken_by(*id, spec)
                && (placed || spec.called.is_empty() || spec.called.iter().any(has))
        };
        let there = self.matching(group);
        let in_place = there.is_some();
        let mut ids = there.unwrap_or_else(|| (0..self.devices().len()).collect());
        ids.retain(is_implied);
        let namesakes = group
            .iter()
            .filter(|it| it.is_place())
            .filter_map(|it| self.by_name.get(&super::key(it.as_ref())));
        // A speaker is often named for its room, and "turn off the kitchen" is still for the lights.
        let is_meant = |id: &usize| {
            self.is_taken_by(*id, spec)
                && (ids.is_empty() || self.devices()[*id].domain == "switch")
        };
        match (Vec::from_iter(namesakes.flatten().copied().filter(is_meant)), domain) {
            (namesakes, _) if !namesakes.is_empty() => Ok(namesakes),
            (_, None) => Err(Obstacle::misfit(Reason::NoDeviceNamed)),
            (_, Some(domain)) if ids.is_empty() => {
                Err(Obstacle::misfit(Reason::NoDeviceOfDomain { domain: domain.clone(), in_place }))
            }
            _ => Ok(ids),
        }
    }

    /// The devices that fit the words and can do what is asked.
    fn candidates(
        &self,
        group: &[Token],
        spec: &IntentSpec,
        names_device: bool,
        placed: bool,
    ) -> Result<Ids, Obstacle> {
        let found = if names_device {
            self.matching(group)
        } else {
            Some(self.implied(group, spec, placed)?)
        };
        let mut ids = found.unwrap_or_default();
        if ids.is_empty() {
            return Err(Obstacle::plain(Reason::NoDeviceFits(said(group))));
        }
        let first = ids[0];
        ids.retain(|id| self.is_taken_by(*id, spec));
        if ids.is_empty() {
            return Err(Obstacle::misfit(Reason::DeviceCannot(self.devices()[first].name.clone())));
        }
        if let Some((word, plural)) = kind_in(group) {
            // What only has the word in its name counts when nothing is really of the kind, or if it is
            // called just that: a plug for a lava lamp is a lamp.
            let is_preferred = !plural && KINDS.called(word).any(|kind| kind.prefer);
            let is_called_so = |id: usize| {
                is_preferred && self.about[id].names[0].ends_with(word)
                    || !plural && self.about[id].is_named(word)
            };
            prefer(&mut ids, |id| {
                self.of_kind(word).binary_search(&id).is_ok() || is_called_so(id)
            });
        }
        // "Unlock the shed" names Shed Door, since nothing else there can be unlocked.
        let is_the_rooms_lock = |id: usize| {
            let is_in_name =
                |token: &Token| token.is_place() && self.about[id].has(&token.word.text);
            spec.domains == ["lock"] && !names_device && group.iter().any(is_in_name)
        };
        let is_named = |id: usize| self.singles_out(group, id) || is_the_rooms_lock(id);
        ids.retain(|id| spec.question || !self.must_be_named(*id) || is_named(*id));
        if ids.is_empty() {
            return Err(Obstacle::plain(Reason::MustBeNamed));
        }
        Ok(ids)
    }

    /// The devices that words for these targets single out. The others are meant as members of a
    /// kind or a place, as in "the kitchen lights", whose members may change.
    pub fn singled_out(&self, tokens: &[Token], targets: &[usize]) -> Ids {
        let is_collective = PHRASES.all.find(tokens).is_some()
            || !tokens.iter().any(Token::is_device)
            || tokens
                .iter()
                .any(|it| matches!(it.entity, Entity::Kind { plural: true, .. } | Entity::House));
        let named = tokens
            .iter()
            .filter_map(|it| if let Entity::Name(ids) = &it.entity { Some(ids) } else { None });
        if is_collective { named.flatten().copied().collect() } else { targets.to_vec() }
    }

    /// For a command to turn off: with those of the targets that the words only take in with others.
    pub fn with_swept(&self, targets: Targets, tokens: &[Token], spec: &IntentSpec) -> Targets {
        let names = |token: &Token, id: &usize| match &token.entity {
            Entity::Name(named) => named.contains(id),
            Entity::Pronoun(meant) => meant == &[*id],
            // "The pumps" names them, but "the cellar plugs" does not name Cellar Freezer.
            Entity::Part => self.about[*id]
                .names
                .iter()
                .any(|name| name.split(' ').next_back().map(stem) == Some(stem(&token.word.text))),
            _ => false,
        };
        let is_collective =
            |token: &Token| matches!(token.entity, Entity::Kind { plural: true, .. });
        let takes_in_many = targets.ids.len() > 1 || tokens.iter().any(is_collective);
        let is_swept = |id: &usize| takes_in_many && !tokens.iter().any(|token| names(token, id));
        let swept = targets.ids.iter().copied().filter(is_swept);
        let swept = Vec::from_iter(swept.filter(|_| spec.action() == Action::TurnOff));
        Targets {
            kept_on: swept.iter().copied().filter(|id| self.keeps_on(*id)).collect(),
            swept,
            ..targets
        }
    }

    /// Whether the words point at a guarded device on purpose.
    fn singles_out(&self, group: &[Token], id: usize) -> bool {
        let about = &self.about[id];
        let only_a_place = !group.iter().any(Token::is_device);
        group.iter().any(|token| match token.entity {
            Entity::Name(_) | Entity::Pronoun(_) => true,
            Entity::Part => {
                about.has(&token.word.text) && kind_in(group).is_none_or(|(_, plural)| !plural)
            }
            Entity::Kind { word, plural } => {
                let explicit = |kind: &super::kinds::KindName| {
                    kind.guarded && kind.fits(&self.devices()[id], about)
                };
                KINDS.called(word).any(explicit) || !plural && about.has(word)
            }
            Entity::Place(_) => {
                only_a_place
                    && listed(CUES.rooms_with_a_door, &token.word.text)
                    && about.has(&token.word.text)
            }
            _ => false,
        })
    }
}

/// Splits a list of targets. A group that lacks the kind or the place borrows it, as both do in
/// "the hall and porch lights" and "the fan and lights in the attic".
fn groups(tokens: &[Token]) -> Vec<Vec<Token>> {
    let parts = tokens
        .split(|token| token.is(CUES.list_joints))
        .filter(|part| part.iter().any(Token::is_target));
    let mut groups: Vec<_> = parts.map(<[Token]>::to_vec).collect();
    if groups.len() < 2 {
        return vec![tokens.to_vec()];
    }
    let is_kind = |token: &Token| matches!(token.entity, Entity::Kind { .. });
    let kind = tokens.iter().rev().find(|token| is_kind(token));
    let place = groups
        .last()
        .and_then(|last| last.iter().skip_while(|token| !token.is_device()).find(|i| i.is_place()));
    let place = place.or(groups[0].iter().find(|token| token.is_place())).cloned();
    for group in &mut groups {
        let targets = || group.iter().filter(|token| token.is_target());
        if targets().all(|token| token.is_place() || token.entity == Entity::Part) {
            group.extend(kind.cloned());
        } else if targets().all(|token| matches!(token.entity, Entity::Kind { plural: true, .. })) {
            group.extend(place.clone());
        }
    }
    groups
}

fn said(group: &[Token]) -> String {
    let targets = group.iter().filter(|token| token.is_target());
    targets.map(|token| token.word.text.as_str()).collect::<Vec<_>>().join(" ")
}
