//! What a session remembers from one request to the next: its last command, and its open question.

use super::candidate::Candidate;
use super::catalogue::SlotType;
use super::decide::Decision;
use super::doubt::Doubt;
use super::read::{Token, names::Targets};
use super::{Setting, Verdict};
use crate::base::json::plain;
use crate::home::{Action, Ids, Intent};
use crate::language::text::spoken;
use crate::language::{Duration, LANGUAGE, Message, Reason};

/// More choices than this would fill a phone's screen.
const MAX_OFFERED: usize = 12;
/// How many commands back "it" may reach, for a verb that doesn't suit the last devices.
const MAX_ANTECEDENTS: usize = 4;

pub static BLANK_MEMORY: Memory = Memory {
    commands: Vec::new(),
    devices: Vec::new(),
    is_fresh: false,
    doubts_pronoun: false,
    open: Vec::new(),
};

#[derive(Clone, Default)]
pub struct Memory {
    /// Those of the last request that was understood.
    pub commands: Vec<Candidate>,
    /// What "it" may stand for, the latest first.
    pub devices: Vec<Ids>,
    /// Nothing but thanks has been said since, so a correction can only be of those commands.
    pub is_fresh: bool,
    /// A miss since then has spoken of other devices, so "it" may mean those.
    pub doubts_pronoun: bool,
    /// The commands of a request that has had a question for a reply.
    pub open: Vec<Candidate>,
}

/// What has come of a request after it was understood.
pub enum News {
    /// Its answer has named the devices with these ids.
    Found(Vec<String>),
    /// It has left the thermostats with these ids off, and asked whether they are to heat or to cool.
    AwaitsMode(Vec<String>),
    /// It fits several timers, and has asked which is meant.
    AwaitsTimer(Box<Intent>),
    /// It was asked about, and has had a no.
    Refused,
}

#[derive(Default)]
pub struct Dialogue {
    pub(super) memory: Memory,
    /// It is taken in when the next turn begins.
    pub news: Vec<News>,
    /// The words of the last request that was no answer, by which a guess is remembered.
    pub said: String,
    /// The token of the open question, if that offers a guess to a caller that only parses.
    pub confirmation: Option<String>,
    /// Whether the remembered commands were read in order to be carried out.
    acts: bool,
    /// The parser's revision, to whose devices the numbers here refer.
    revision: u64,
}

impl Memory {
    pub fn last_devices(&self) -> &[usize] {
        self.devices.first().map_or(&[], Vec::as_slice)
    }

    pub fn has_open_guess(&self) -> bool {
        self.open.iter().any(|it| it.doubts.contains(&Doubt::Unconfirmed))
    }

    pub fn note_devices(&mut self, ids: Ids) {
        self.devices.retain(|earlier| *earlier != ids);
        self.devices.insert(0, ids);
        self.devices.truncate(MAX_ANTECEDENTS);
    }

    pub fn note_commands(&mut self, mut commands: Vec<Candidate>) {
        commands.retain(|it| it.action() != Action::Undo);
        // "Them" means the devices of the last command, and of those like it.
        let alike =
            commands.iter().filter(|it| it.intent.key == commands[commands.len() - 1].intent.key);
        let ids = alike
            .flat_map(|it| it.targets.ids.iter().filter(|id| !it.targets.kept_on.contains(id)));
        let ids = Vec::from_iter(std::collections::BTreeSet::from_iter(ids.copied()));
        let is_own = commands.iter().any(|it| !it.intent.built_in);
        let is_wide = commands.iter().any(|it| it.intent.surveys || !it.intent.steps.is_empty());
        // The time, a list or a timer leaves "it" what it was.
        self.doubts_pronoun &= ids.is_empty() && !is_own;
        if is_wide || is_own && ids.is_empty() {
            self.devices.clear();
        } else if !ids.is_empty() {
            self.note_devices(ids);
        }
        (self.commands, self.is_fresh) = (commands, true);
    }
}

impl Dialogue {
    pub(super) fn begin(&mut self, revision: u64, setting: Setting) {
        let memory = &mut self.memory;
        if std::mem::replace(&mut self.revision, revision) != revision {
            *memory = Memory::default();
        }
        if std::mem::replace(&mut self.acts, setting.acts) != setting.acts {
            (memory.open, memory.commands) = Default::default();
        }
        let numbers = |ids: Vec<String>| {
            let mut numbers = Vec::from_iter(ids.iter().filter_map(|id| setting.home.number(id)));
            numbers.sort_unstable();
            numbers
        };
        for news in self.news.drain(..) {
            match news {
                News::Found(ids) => memory.note_devices(numbers(ids)),
                News::AwaitsMode(ids) => {
                    let targets = Targets::these(numbers(ids));
                    let asked = setting.candidate_for(&Action::ClimateSetMode);
                    let asked = asked.filter(|_| setting.acts && !targets.ids.is_empty());
                    memory.open = Vec::from_iter(asked.map(|it| Candidate { targets, ..it }));
                }
                News::AwaitsTimer(intent) => {
                    memory.open = Vec::from_iter(
                        setting.candidate_for(&intent.action).filter(|_| setting.acts),
                    );
                    for (slot, prefix) in [("duration", ""), ("start", "start_")] {
                        let length = Some(intent.seconds(prefix)).filter(|it| *it > 0.0);
                        memory
                            .open
                            .iter_mut()
                            .zip(length)
                            .for_each(|(it, length)| it.set(slot, Duration([0.0, 0.0, length])));
                    }
                }
                News::Refused => (memory.is_fresh, memory.doubts_pronoun) = (false, true),
            }
        }
        self.confirmation = None;
    }

    pub(super) fn remember(&mut self, decision: Decision, verdict: &Verdict, tokens: &[Token]) {
        let (memory, commands) = (&mut self.memory, decision.candidates());
        memory.open.clear();
        match verdict {
            Verdict::Clarify(..) => (memory.open, memory.is_fresh) = (commands, false),
            Verdict::Intents(_) => memory.note_commands(commands),
            Verdict::Guess(_) => {
                // A guess that would be carried out waits at the gate.
                memory.open.extend(commands.iter().filter(|_| !self.acts).cloned());
                memory.note_commands(commands);
            }
            Verdict::Declined(reason) => {
                memory.is_fresh &= *reason == Reason::Thanks;
                let names_a_device =
                    tokens.iter().any(Token::is_device) || matches!(reason, Reason::UnknownName(_));
                let is_only_talk = matches!(reason, Reason::Statement | Reason::Thanks);
                memory.doubts_pronoun |= names_a_device && !is_only_talk;
            }
        }
    }
}

/// What has to be asked before a candidate can be carried out, and the answers if those are few.
pub fn question(candidate: &Candidate, setting: Setting) -> Option<(String, Vec<String>)> {
    let (Candidate { intent, targets, timing, .. }, home) = (candidate, setting.home);
    // A caller that only parses gets a delayed command as words, to be read when it is due.
    if timing.start.is_some() && !setting.acts {
        return None;
    }
    if targets.is_ambiguous {
        let is_few = targets.ids.len() <= MAX_OFFERED;
        let names = if is_few { LANGUAGE.distinct_names(home, &targets.ids) } else { Vec::new() };
        return Some((Message::WhichDevice(home, &targets.ids).to_string(), names));
    }
    let Some((name, slot)) = candidate.missing().and_then(|at| intent.slots.get_index(at)) else {
        return candidate.lacks_time().then(|| (Message::WhatTime.to_string(), Vec::new()));
    };
    let is_few = slot.kind == SlotType::List && slot.named.len() <= MAX_OFFERED;
    let choices = slot.named.iter().filter(|_| is_few).map(|it| spoken(&plain(&it.0)));
    let usual = || Message::WhichValue(&spoken(name)).to_string();
    Some((slot.question.clone().unwrap_or_else(usual), choices.collect()))
}
