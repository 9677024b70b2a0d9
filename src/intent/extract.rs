//! Text slots that no example shows, as in a `tools` file: the model points at the words.

use super::catalogue::{Slot, spoken};
use super::language::{Word, join, words};
use crate::engine::{Context, Pace, Role};
use crate::models::Models;
use anyhow::Result;
use std::ops::Range;

const MAX_TOKENS: usize = 24;
const INSTRUCTION: &str =
    "Copy the part of each request that is asked for. Write - if the request does not give it.";
const LESSONS: &str = "request: book a taxi to the old harbour\ndestination: the old harbour\n\n\
    request: send a message\nrecipient: -\n\n\
    request: make a note that the bins go out on friday\nnote: the bins go out on friday\n\n\
    request: show me the train times\nstation: -\n\n\
    request: find a recipe with lentils\ningredient: lentils\n\n";

/// Where a slot's value stands among `said`. What the model writes counts only if it is there.
pub fn extract(
    name: &str,
    slot: &Slot,
    said: &[Word],
    models: &Models,
    context: &mut Context,
    pace: &mut Pace,
) -> Result<Option<Range<usize>>> {
    let prompt = |request: &str, field: &str| {
        let opening = format!("{LESSONS}request: {request}\n{field}:");
        models.chat.prompt(&[(Role::User, INSTRUCTION.into())], false, &opening)
    };
    let prefix = context.prefix([&prompt("a", "")?, &prompt("b", "")?], &models.cache, pace)?;
    context.restore(&prefix)?;
    let about = words(&slot.description);
    let field = if (1..=6).contains(&about.len()) { join(&about) } else { spoken(name) };
    let written = context
        .generate(&prompt(&join(said), &field)?, MAX_TOKENS, pace, |text| text.contains('\n'))?;
    let value = words(written.text.lines().next().unwrap_or_default());
    if value.is_empty() || value.len() == said.len() || join(&value) == spoken(name) {
        return Ok(None);
    }
    let found = said.windows(value.len()).find(|window| join(window) == join(&value));
    Ok(found.map(|window| window[0].span.start..window[value.len() - 1].span.end))
}
