//! `piwit-box self-test`: settles which model serves, and tests it.
//!
//! It runs before the daemon, since a 2 GB board has no room for two models.

use crate::Notes;
use crate::places::Places;
use crate::programs;
use anyhow::Result;

pub fn run(places: &Places, notes: &mut Notes) -> Result<()> {
    let mut piwit = programs::piwit_as_daemon(places)?;
    // A new system is not kept on the strength of an earlier pass.
    let again = places.is_on_trial().then_some("--again");
    let said = programs::run(piwit.args(["model", "test"]).args(again))?;
    let (refusal, result) = said.rsplit_once('\n').unwrap_or(("", &said));
    if !refusal.is_empty() {
        notes.problem(refusal);
    }
    notes.say(format!("Self-test: {result}"));
    Ok(())
}
