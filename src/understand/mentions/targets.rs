//! From the words that name devices and places to the devices meant. When in doubt, to none.

use super::{HomeIndex, Item, Mark, kinds::KINDS};
use crate::home::Ids;
use crate::language::text::{listed, stem};
use crate::language::{CUES, PHRASES, Reason};
use crate::understand::catalogue::Entry;
use crate::understand::obstacle::Obstacle;

pub enum Targets {
    These(Ids),
    /// One of these, and the speaker has to say which.
    OneOf(Ids),
}

#[derive(Clone, Copy)]
pub struct Asked<'a> {
    pub entry: &'a Entry,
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

fn kind_in(group: &[Item]) -> Option<(&'static str, bool)> {
    group.iter().rev().find_map(|item| match item.mark {
        Mark::Kind { word, plural } => Some((word, plural)),
        _ => None,
    })
}

impl HomeIndex {
    /// The devices that `items` name. "A and B in the hall, except C" is three groups.
    pub fn targets(&self, items: &[Item], asked: Asked) -> Result<Targets, Obstacle> {
        if asked.entry.surveys {
            return self.survey(items, asked);
        }
        // In "did anyone lock the door", the person is not what is asked about.
        let is_subject = |item: &Item| {
            let is_person = |ids: Ids| ids.iter().all(|id| self.devices()[*id].domain == "person");
            let named = matches!(item.mark, Mark::Name(_))
                && self.described(std::slice::from_ref(item)).is_some_and(is_person);
            named
                || matches!(item.mark, Mark::Kind { word, .. } if KINDS.called(word).any(|kind| kind.is_of("person")))
        };
        let subject = items.get(1).filter(|item| {
            asked.entry.question && items[0].is(CUES.perfect_auxiliaries) && is_subject(item)
        });
        let items = &items
            [if subject.is_some() && items[2..].iter().any(Item::is_device) { 2 } else { 0 }..];
        let exception = PHRASES.exception.find(items).unwrap_or(items.len()..items.len());
        let mut chosen = Ids::new();
        let groups = groups(&items[..exception.start]);
        for group in &groups {
            match self.resolve(group, asked)? {
                Targets::These(ids) => chosen.extend(ids),
                Targets::OneOf(ids) if groups.len() == 1 && exception.is_empty() => {
                    return Ok(Targets::OneOf(ids));
                }
                Targets::OneOf(_) => {
                    return Err(Obstacle::plain(Reason::AmbiguousName(said(group))));
                }
            }
        }
        if !exception.is_empty() {
            if !items[exception.end..].iter().any(Item::is_target) {
                return Err(Obstacle::plain(Reason::UnclearException));
            }
            let excepted = items[exception.end..].split(|item| item.is(CUES.exception_joints));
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
            Ok(Targets::These(chosen))
        }
    }

    /// The devices that fit every word of a group, or None if it names nothing.
    pub fn matching(&self, group: &[Item]) -> Option<Ids> {
        let places = group.iter().filter_map(|item| match item.mark {
            Mark::Place(place) => Some(self.places[place].devices.clone()),
            _ => None,
        });
        let kind = kind_in(group).map(|(word, _)| {
            let mut ids = [self.of_kind(word), &self.with_words(word)].concat();
            ids.sort_unstable();
            ids.dedup();
            ids
        });
        places.chain(kind).chain(self.described(group)).reduce(|a, b| both(&a, &b))
    }

    /// The devices that fit the names and parts of names in a group, if it has any.
    pub(super) fn described(&self, group: &[Item]) -> Option<Ids> {
        let devices: Vec<_> = group.iter().filter(|item| item.is_device()).collect();
        let sets = devices.iter().enumerate().filter_map(|(at, item)| match &item.mark {
            Mark::Pronoun(ids) => Some(ids.clone()),
            Mark::Name(ids) if devices.len() == 1 => Some(ids.clone()),
            // In "the TV lamp" a name only describes another device.
            Mark::Name(_) | Mark::Part => Some(self.with_words(&item.word.text)),
            Mark::Kind { word, .. }
                if devices[at + 1..]
                    .iter()
                    .any(|later| matches!(later.mark, Mark::Kind { .. })) =>
            {
                Some(self.with_words(word))
            }
            _ => None,
        });
        sets.reduce(|a, b| both(&a, &b))
    }

    fn with_words(&self, words: &str) -> Ids {
        let forms = |word: &str| {
            let mut ids: Ids = [word, &format!("{word}{}", CUES.noun_endings[1])]
                .iter()
                .filter_map(|w| self.by_word.get(*w))
                .flatten()
                .copied()
                .collect();
            ids.sort_unstable();
            ids.dedup();
            ids
        };
        let whole = || self.by_name.get(&words.replace(' ', "")).cloned();
        let all = words.split(' ').map(forms).reduce(|a, b| both(&a, &b));
        all.filter(|ids| !ids.is_empty()).or_else(whole).unwrap_or_default()
    }

    fn of_kind(&self, word: &str) -> &[usize] {
        self.by_kind.get(word).map_or(&[], Vec::as_slice)
    }

    fn resolve(&self, group: &[Item], Asked { entry, here }: Asked) -> Result<Targets, Obstacle> {
        let has = |mark: Mark| group.iter().any(|item| item.mark == mark);
        let (kind, described) = (
            kind_in(group),
            group.iter().any(|i| i.is_device() && !matches!(i.mark, Mark::Kind { .. })),
        );
        let (names_device, placed) =
            (kind.is_some() || described, group.iter().any(Item::is_place));
        let mut ids = self.candidates(group, entry, names_device, placed)?;

        let room =
            here.map(|name| self.place(name).map_or(&[][..], |place| &self.places[place].devices));
        let pair = group.iter().any(|item| item.is(CUES.both));
        let counts = |at: usize| !group[at..].iter().take(3).any(|item| item.is(CUES.not_counted));
        let all = has(Mark::House)
            || (0..group.len())
                .any(|at| PHRASES.all.starting(&group[at..]).is_some() && counts(at));
        let mut several = all
            || kind.is_some_and(|(_, plural)| plural)
            || group.iter().any(|i| matches!(i.mark, Mark::Pronoun(_)));
        let mut located = placed || all && several || several && described;
        // "What lights are on", but not "what is the light doing".
        let is_open_to_all = group
            .windows(2)
            .any(|pair| pair[0].is(CUES.open_quantifiers) && !pair[1].is(CUES.auxiliaries));
        if has(Mark::Here) {
            let Some(room) = room else { return Ok(Targets::OneOf(ids)) };
            ids = both(&ids, room);
            if ids.is_empty() && !names_device {
                ids = both(&self.stand_in_sensors(entry), room);
            }
        } else if let Some(near) = room.map(|room| both(&ids, room)).filter(|near| !near.is_empty())
            && !located
            && !(entry.question && is_open_to_all)
            && !kind.is_some_and(|(word, _)| KINDS.called(word).any(|kind| kind.everything))
        {
            (ids, located) = (near, true);
        }
        if ids.is_empty() {
            return Err(Obstacle::plain(Reason::NoDeviceInThisRoom));
        }

        if let Some((word, plural)) = kind {
            if KINDS.called(word).any(|kind| kind.prefer) {
                prefer(&mut ids, |id| self.about[id].has(word));
            }
            if !plural && !located {
                prefer(&mut ids, |id| self.about[id].names.iter().any(|name| name == word));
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
        several &= all || !picks_one || entry.question;
        let certain = ids.len() == 1
            || if pair && !placed {
                ids.len() == 2
            } else {
                several && (located || entry.question)
            };
        Ok(if certain { Targets::These(ids) } else { Targets::OneOf(ids) })
    }

    /// The sensors that answer an entry's question where no device of its own kind does.
    fn stand_in_sensors(&self, entry: &Entry) -> Ids {
        let is_stand_in = |id: &usize| {
            let device = &self.devices()[*id];
            entry.or_sensor.is_some()
                && device.domain == "sensor"
                && device.class == entry.or_sensor
        };
        (0..self.devices().len()).filter(is_stand_in).collect()
    }

    /// The devices that fit the words and can do what is asked.
    fn candidates(
        &self,
        group: &[Item],
        entry: &Entry,
        names_device: bool,
        placed: bool,
    ) -> Result<Ids, Obstacle> {
        let mut ids = self.matching(group).unwrap_or_default();
        if !names_device {
            let implied = entry.implies.as_ref().filter(|_| placed || !entry.named);
            let domain = implied.ok_or_else(|| Obstacle::misfit(Reason::NoDeviceNamed))?;
            let all = self.by_domain.get(domain).map_or(&[][..], Vec::as_slice);
            let in_place = group.iter().any(|item| matches!(item.mark, Mark::Place(_)));
            let there = |all: &[usize]| if in_place { both(&ids, all) } else { all.to_vec() };
            let sensors = there(&self.stand_in_sensors(entry));
            ids = there(all);
            ids.retain(|id| self.is_taken_by(*id, entry));
            if ids.is_empty() && !sensors.is_empty() {
                return Ok(sensors);
            }
            if ids.is_empty() {
                return Err(Obstacle::misfit(Reason::NoDeviceOfDomain {
                    domain: domain.clone(),
                    in_place,
                }));
            }
        } else if ids.is_empty() {
            return Err(Obstacle::plain(Reason::NoDeviceFits(said(group))));
        }
        let first = ids[0];
        ids.retain(|id| self.is_taken_by(*id, entry));
        if ids.is_empty() {
            return Err(Obstacle::misfit(Reason::DeviceCannot(self.devices()[first].name.clone())));
        }
        if let Some((word, _)) = kind_in(group) {
            // What only has the word in its name counts when nothing is really of the kind.
            prefer(&mut ids, |id| self.of_kind(word).binary_search(&id).is_ok());
        }
        // "Unlock the shed" names Shed Door, since nothing else there can be unlocked.
        let is_the_rooms_lock = |id: usize| {
            let is_in_name = |item: &Item| item.is_place() && self.about[id].has(&item.word.text);
            entry.domains == ["lock"] && !names_device && group.iter().any(is_in_name)
        };
        let is_named = |id: usize| self.singles_out(group, id) || is_the_rooms_lock(id);
        ids.retain(|id| entry.question || !self.must_be_named(*id) || is_named(*id));
        if ids.is_empty() {
            return Err(Obstacle::plain(Reason::MustBeNamed));
        }
        Ok(ids)
    }

    /// The devices that words for these targets single out. The others are meant as members of a
    /// kind or a place, as in "the kitchen lights", whose members may change.
    pub fn singled_out(&self, items: &[Item], targets: &[usize]) -> Ids {
        let is_collective = PHRASES.all.find(items).is_some()
            || !items.iter().any(Item::is_device)
            || items
                .iter()
                .any(|it| matches!(it.mark, Mark::Kind { plural: true, .. } | Mark::House));
        let named = items
            .iter()
            .filter_map(|it| if let Mark::Name(ids) = &it.mark { Some(ids) } else { None });
        if is_collective { named.flatten().copied().collect() } else { targets.to_vec() }
    }

    /// Those of these devices that the words only take in with others.
    pub fn swept(&self, items: &[Item], ids: &[usize]) -> Ids {
        let names = |item: &Item, id: &usize| match &item.mark {
            Mark::Name(named) => named.contains(id),
            Mark::Pronoun(meant) => meant == &[*id],
            // "The pumps" names them, but "the cellar plugs" does not name Cellar Freezer.
            Mark::Part => self.about[*id]
                .names
                .iter()
                .any(|name| name.split(' ').next_back().map(stem) == Some(stem(&item.word.text))),
            _ => false,
        };
        let is_collective = |item: &Item| matches!(item.mark, Mark::Kind { plural: true, .. });
        let takes_in_many = ids.len() > 1 || items.iter().any(is_collective);
        let is_swept = |id: &usize| takes_in_many && !items.iter().any(|item| names(item, id));
        ids.iter().copied().filter(is_swept).collect()
    }

    /// Whether the words point at a guarded device on purpose.
    fn singles_out(&self, group: &[Item], id: usize) -> bool {
        let about = &self.about[id];
        let only_a_place = !group.iter().any(Item::is_device);
        group.iter().any(|item| match item.mark {
            Mark::Name(_) | Mark::Pronoun(_) => true,
            Mark::Part => {
                about.has(&item.word.text) && kind_in(group).is_none_or(|(_, plural)| !plural)
            }
            Mark::Kind { word, plural } => {
                let explicit = |kind: &super::kinds::KindName| {
                    kind.guarded && kind.fits(&self.devices()[id], |w| about.has(w))
                };
                KINDS.called(word).any(explicit) || !plural && about.has(word)
            }
            Mark::Place(_) => {
                only_a_place
                    && listed(CUES.rooms_with_a_door, &item.word.text)
                    && about.has(&item.word.text)
            }
            _ => false,
        })
    }
}

/// Splits a list of targets. A group that lacks the kind or the place borrows it, as both do in
/// "the hall and porch lights" and "the fan and lights in the attic".
fn groups(items: &[Item]) -> Vec<Vec<Item>> {
    let parts = items
        .split(|item| item.is(CUES.list_joints))
        .filter(|part| part.iter().any(Item::is_target));
    let mut groups: Vec<_> = parts.map(<[Item]>::to_vec).collect();
    if groups.len() < 2 {
        return vec![items.to_vec()];
    }
    let is_kind = |item: &Item| matches!(item.mark, Mark::Kind { .. });
    let kind = items.iter().rev().find(|item| is_kind(item));
    let place = groups
        .last()
        .and_then(|last| last.iter().skip_while(|item| !item.is_device()).find(|i| i.is_place()));
    let place = place.or(groups[0].iter().find(|item| item.is_place())).cloned();
    for group in &mut groups {
        let targets = || group.iter().filter(|item| item.is_target());
        if targets().all(|item| item.is_place() || item.mark == Mark::Part) {
            group.extend(kind.cloned());
        } else if targets().all(|item| matches!(item.mark, Mark::Kind { plural: true, .. })) {
            group.extend(place.clone());
        }
    }
    groups
}

fn said(group: &[Item]) -> String {
    let targets = group.iter().filter(|item| item.is_target());
    targets.map(|item| item.word.text.as_str()).collect::<Vec<_>>().join(" ")
}
