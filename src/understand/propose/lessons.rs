//! Words that the owner has taught, said alone or with a time or a period.

use super::{Proposal, Request, timed::timings};
use crate::engine::Pace;
use crate::language::Reason;
use crate::understand::candidate::Candidate;
use crate::understand::read::times::Timing;
use crate::understand::read::{grammar::trimmed, span};
use crate::understand::{Holder, Parser};
use anyhow::Result;

pub fn propose(parser: &Parser, request: &Request, pace: &mut Pace) -> Result<Option<Proposal>> {
    let (setting, taught) = (request.setting, &parser.taught);
    let with_time = || {
        timings(trimmed(&request.tokens), setting).into_iter().find_map(|(timing, rest)| {
            // Words that were trimmed, such as a first "now", may be a part of what was taught.
            let lesson = taught.find(&setting.text[span(&rest)]);
            Some((lesson.or_else(|| taught.find(&setting.text[..span(&rest).end]))?, timing))
        })
    };
    let found = taught.find(setting.text).map(|lesson| (lesson, Timing::default()));
    let Some((lesson, timing)) = found.or_else(|| taught.has_any().then(with_time)?) else {
        return Ok(None);
    };
    let Some(meant) = lesson.meant else {
        return Ok(Some(Proposal::only(Err(Reason::TaughtToIgnore), setting)));
    };
    let with_timing = |it: Candidate| {
        let can_wait = !it.intent.question && !it.action().is_about_timers() && !it.timing.is_set();
        let fits = can_wait && timing.is_possible() && (timing.end.is_none() || it.can_last());
        match timing.is_set() {
            true if fits => Ok(Candidate {
                timing: Timing { command: Some(meant.clone()), ..timing.clone() },
                ..it
            }),
            true => Err(Reason::UnclearDelay),
            false => Ok(it),
        }
    };
    let all = parser.read_stored(&Holder::Lesson(lesson.said), setting.afresh(&meant), pace)?;
    Ok(Some(Proposal::only(
        all.and_then(|all| all.into_iter().map(with_timing).collect()),
        setting,
    )))
}
