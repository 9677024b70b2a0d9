//! Fragments that only say what to do with the last devices: "dimmer", "off", "a bit more".

use super::FollowUp;
use crate::home::{Action, Ids};
use crate::language::{CUES, PHRASES, Phrases, Quantity};
use crate::understand::catalogue::Entry;
use crate::understand::draft::{Draft, Setting};
use crate::understand::learn::Scope;
use crate::understand::mentions::{Item, Mark};
use crate::understand::skill::Skill;

/// A fragment without the words that leave it what it is.
struct Bare<'a> {
    items: &'a [Item],
    size: Option<Quantity>,
}

impl<'a> Bare<'a> {
    fn new(items: &'a [Item]) -> Self {
        let size = |item: &Item| match item.mark {
            Mark::Quantity(quantity @ Quantity::Number(..)) if !item.is_one() => Some(quantity),
            _ => None,
        };
        Self { items, size: items.iter().find_map(size) }
    }

    /// Whether it is one of the phrases. A step may also have a size, or words such as "a bit".
    fn is(&self, phrases: &Phrases, is_step: bool) -> bool {
        let (lists, mut items) = (&PHRASES.follow_up, self.items);
        // "That is too bright" asks for something, and "it is on" does not.
        if matches!(items, [subject, verb, ..] if subject.is(CUES.pronouns) && verb.is(CUES.copulas))
            && items.iter().any(|item| item.is(CUES.complaint_words))
        {
            items = &items[2..];
        }
        let is_idle = |item: &Item| {
            let softens = lists.softeners.is(&[item])
                || matches!(item.mark, Mark::Quantity(it) if Some(it) == self.size);
            lists.carriers.is(&[item]) || is_step && softens
        };
        let start = items.iter().take_while(|item| is_idle(item)).count();
        let core: Vec<_> = items.iter().filter(|item| !is_idle(item)).collect();
        phrases.is(&core) || (0..=start).any(|at| phrases.is(&items[at..]))
    }
}

/// Of the built-in entries that fit and take all of the devices, the one for the fewest kinds.
fn draft_where(
    fits: impl Fn(&Entry) -> bool,
    bare: &Bare,
    devices: &Ids,
    skills: &[Skill],
    setting: Setting,
) -> Option<Draft> {
    let entries = skills.iter().find(|skill| skill.scope == Scope::Home)?.catalogue.entries.iter();
    let takes = |entry: &Entry| {
        devices.iter().all(|id| entry.domains.contains(&setting.home.devices()[*id].domain))
    };
    let fitting =
        entries.enumerate().filter(|(_, entry)| !devices.is_empty() && takes(entry) && fits(entry));
    let (number, entry) = fitting.min_by_key(|(_, entry)| entry.domains.len())?;
    let mut draft =
        Draft { targets: devices.clone(), confidence: 1.0, ..Draft::empty(Scope::Home, number) };
    if let Some(size) = bare.size {
        draft.values.insert(0, entry.slots.get_index(0)?.1.value(size)?.ok()?.into());
    }
    draft.note_kept_on(entry, &[], setting.home);
    Some(draft)
}

/// The command that a fragment gives by itself, for these devices.
pub fn step(items: &[Item], devices: &Ids, skills: &[Skill], setting: Setting) -> Option<Draft> {
    let (bare, phrases) = (Bare::new(items), &PHRASES.follow_up);
    let fits = |entry: &Entry| match entry.direction() {
        Some("up") if bare.is(&phrases.up, true) => true,
        Some("down") if bare.is(&phrases.down, true) => true,
        Some(_) => bare.is(&entry.fragments, true),
        // "Off?" asks.
        None => bare.is(&entry.fragments, false) && !setting.text.ends_with('?'),
    };
    draft_where(fits, &bare, devices, skills, setting)
}

impl FollowUp<'_> {
    /// "More", "less" and "stop", which go by what was done last.
    pub(super) fn onward(self, items: &[Item]) -> Option<Draft> {
        let (bare, phrases) = (Bare::new(items), &PHRASES.follow_up);
        let earlier = self.last.drafts.iter().rfind(|it| !it.targets.is_empty())?;
        let (entry, devices) = (earlier.entry(self.skills), &self.last.devices);
        let find = |fits: &dyn Fn(&Entry) -> bool| {
            draft_where(fits, &bare, devices, self.skills, self.setting)
        };
        if bare.is(&phrases.stop, false) && entry.action() == Action::TurnOn {
            return find(&|it| it.action() == Action::TurnOff && it.domains == entry.domains)
                .or_else(|| find(&|it| it.action() == Action::TurnOff && it.domains.len() > 2));
        }
        let is_sized = bare.size.is_some() && items.iter().any(|item| item.is(CUES.another));
        let goes_on = bare.is(&phrases.more, true) || is_sized && items.len() == 2;
        let turns = bare.is(&phrases.less, true);
        if !goes_on && !turns || entry.question || entry.action() == Action::TurnOff {
            return None;
        }
        let was_down = entry.direction() == Some("down");
        let wanted = if was_down == goes_on { "down" } else { "up" };
        // After "set it to 40", "more" could mean more light or more of the dimming.
        let is_guess = entry.direction().is_none()
            && entry.action() != Action::TurnOn
            && earlier.unused.iter().any(|it| it.is(CUES.lowering_words));
        Some(Draft { is_guess, ..find(&|it| it.direction() == Some(wanted))? })
    }
}
