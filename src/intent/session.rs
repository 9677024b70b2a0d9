//! Dialogue: an open question, and what "it" stands for.

use super::catalogue::spoken;
use super::draft::{Draft, Setting};
use super::home::{Home, Ids, Item, Mark, plain_items};
use super::language::{PHRASES, words};
use super::{clauses, skill::Skill, slots};
use std::time::{Duration, Instant};

const MAX_SESSIONS: usize = 64;
const LIFETIME: Duration = Duration::from_secs(120);
/// A question lists the devices only if there are no more than this.
const MAX_CHOICES: usize = 4;

#[derive(Default)]
pub struct Session {
    /// The targets of the last command.
    pub recent: Ids,
    /// The drafts of a request that has had a question for a reply.
    pub open: Vec<Draft>,
    /// Whether those were read in order to be carried out.
    pub acts: bool,
}

#[derive(Default)]
pub struct Sessions {
    /// Oldest first.
    all: heapless::Vec<(String, Instant, Session), MAX_SESSIONS>,
}

impl Sessions {
    /// Takes a session out. One that is unknown or has expired starts empty.
    pub fn take(&mut self, id: Option<&str>) -> Session {
        self.all.retain(|(_, used, _)| used.elapsed() < LIFETIME);
        let found = self.all.iter().position(|entry| Some(entry.0.as_str()) == id);
        found.map(|at| self.all.remove(at).2).unwrap_or_default()
    }

    pub fn put(&mut self, id: String, session: Session) {
        if self.all.is_full() {
            self.all.remove(0);
        }
        let _ = self.all.push((id, Instant::now(), session));
    }
}

/// What has to be asked before a draft can be carried out.
pub fn question(draft: &Draft, skills: &[Skill], home: &Home) -> Option<String> {
    if let Some(question) = draft.later.iter().find_map(|later| question(later, skills, home)) {
        return Some(question);
    }
    if draft.ambiguous {
        return Some(
            match &home.choices(&draft.targets[..draft.targets.len().min(MAX_CHOICES + 1)])[..] {
                [only] => format!("Do you mean {only}?"),
                [others @ .., last] if others.len() < MAX_CHOICES => {
                    format!("{} or {last}?", others.join(", "))
                }
                _ => "Which one, or in which room?".into(),
            },
        );
    }
    let entry = draft.entry(skills);
    let (name, slot) = entry.slots.get_index(draft.missing(entry)?)?;
    Some(slot.question.clone().unwrap_or_else(|| format!("What {}?", spoken(name))))
}

/// Takes a request as the answer to the open question. None means that it is a new request.
pub fn answer(
    mut drafts: Vec<Draft>,
    items: &[Item],
    skills: &[Skill],
    setting: Setting,
) -> Option<Result<Vec<Draft>, String>> {
    let is_open = |draft: &Draft| question(draft, skills, setting.home).is_some();
    let mut draft = drafts.iter_mut().find(|draft| is_open(draft))?;
    if let Some(at) = draft.later.iter().position(is_open) {
        draft = &mut draft.later[at];
    }
    let entry = draft.entry(skills);
    let items = clauses::trimmed(items);
    let slot = draft.missing(entry).filter(|_| !draft.ambiguous);
    let value = slot.and_then(|number| {
        let slot = &entry.slots[number];
        let said = clauses::without_courtesy(words(setting.text));
        let items = if slot.kind == super::catalogue::SlotType::Area {
            items.to_vec()
        } else {
            plain_items(&said)
        };
        slots::answer(slot, items, setting)
    });
    let withdrawn = PHRASES.withdrawal.starting(items) == Some(items.len())
        || matches!(items, [only] if only.is("cancel stop nothing neither none"));
    if withdrawn || value.is_none() && matches!(items, [only] if only.is("no nope")) {
        return Some(Err("The command was taken back.".into()));
    }
    match (slot, value) {
        (Some(number), Some(Ok(value))) => drop(draft.values.insert(number, value)),
        (Some(_), Some(Err(problem))) => {
            return Some(Err(format!("That can't be used: {problem}.")));
        }
        (Some(_), None) => return None,
        (None, _) => (draft.targets, draft.ambiguous) = pick(&draft.targets, items, setting.home)?,
    }
    Some(Ok(drafts))
}

/// The devices that an answer picks, and whether it is still unclear which.
fn pick(choices: &Ids, items: &[Item], home: &Home) -> Option<(Ids, bool)> {
    // "Lock the door" is a command, even where "lock" is part of a name.
    if matches!(items, [verb, next, ..] if next.is_determiner() && !verb.is("all both in of")) {
        return None;
    }
    let mut items = items.to_vec();
    items.retain(|item| !item.is("the my a of in one ones them") && !item.is_one());
    let all =
        PHRASES.all.find(&items).is_some() || items.iter().any(|item| item.mark == Mark::House);
    if let [only] = &items[..] {
        let rank = ["first", "second", "third", "fourth"].iter().position(|rank| only.is(rank));
        let rank = rank
            .or(only.is("last latter").then_some(choices.len() - 1))
            .filter(|_| choices.len() <= MAX_CHOICES);
        if let Some(rank) =
            rank.or((choices.len() == 1 && only.is("yes yeah yep sure")).then_some(0))
        {
            return Some((vec![*choices.get(rank)?], false));
        }
        if all {
            return Some((choices.clone(), false));
        }
    }
    // In an answer, any word of a name will do, however common.
    items.retain(|item| !item.is("all both"));
    items.iter_mut().filter(|item| !item.is_target()).for_each(|item| item.mark = Mark::Part);
    let mut picked = home.matching(&items)?;
    picked.retain(|id| choices.contains(id));
    let lights = picked.iter().all(|id| home.devices[*id].domain == "light");
    let certain = picked.len() == 1 || all || lights && items.iter().any(Item::is_place);
    (!picked.is_empty()).then_some((picked, !certain))
}
