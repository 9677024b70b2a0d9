//! Text slots that no example shows, as in a `tools` file: the model picks among the spare words.

use crate::engine::{Context, Pace, Role};
use crate::language::text::is_function_word;
use crate::language::text::{spoken, stem};
use crate::language::{CUES, LANGUAGE, PROMPTS, Word, extent, join, words};
use crate::models::Models;
use crate::understand::{Setting, candidate::Candidate, catalogue::Slot};
use anyhow::Result;
use serde_json::Value;
use std::ops::Range;

const MAX_CANDIDATES: usize = 24;
const MAX_WORDS: usize = 60;

/// Fills each of a candidate's text slots that no example shows.
pub fn fill(
    candidate: &mut Candidate,
    setting: Setting,
    models: &Models,
    context: &mut Context,
    pace: &mut Pace,
) -> Result<()> {
    let (spec, text) = (candidate.intent.clone(), setting.text);
    let frequent = setting.recogniser(spec.scope).map(|it| &it.frequent);
    let about = words(&format!("{} {}", spec.spoken_key(), spec.description));
    // The words that name the intent are no part of a value.
    let names_intent = |word: &Word| {
        !is_function_word(&word.text) && about.iter().any(|it| stem(&it.text) == stem(&word.text))
    };
    let common = |word: &str| frequent.is_some_and(|all| all.contains(word)) || spec.says(&[word]);
    for number in candidate.untaught() {
        let (name, slot) = spec.slots.get_index(number).expect("the number is the entry's");
        let spare = candidate.words.unused.iter().map(|token| token.word.clone());
        let spare: Vec<_> = spare.filter(|word| !names_intent(word)).collect();
        let candidates = candidates(text, &spare, &common);
        if !candidates.is_empty()
            && let Some(span) = extract(name, slot, text, &candidates, models, context, pace)?
        {
            candidate.words.unused.retain(|token| !span.contains(&token.word.span.start));
            candidate.values.insert(number, Value::from(&text[span]).into());
        }
    }
    Ok(())
}

/// The stretches of `spare` that could be a value: unbroken, and with a word that is not `common`.
fn candidates<'a>(text: &str, spare: &'a [Word], common: &dyn Fn(&str) -> bool) -> Vec<&'a [Word]> {
    let is_new =
        |word: &Word| !word.is_pause() && !is_function_word(&word.text) && !common(&word.text);
    let adjoin = |a: &Word, b: &Word| {
        text.get(a.span.end..b.span.start).is_none_or(|gap| !gap.contains(char::is_alphanumeric))
    };
    let mut all = Vec::new();
    for run in spare[..spare.len().min(MAX_WORDS)].chunk_by(adjoin) {
        for start in
            (0..run.len()).filter(|at| is_new(&run[*at]) || run[*at].is(CUES.value_openers))
        {
            let ends = (start + 1..=run.len()).rev().filter(|end| {
                let last = &run[end - 1];
                is_new(last)
                    && run
                        .get(*end)
                        .is_none_or(|next| !is_new(next) || LANGUAGE.looks_progressive(&next.text))
            });
            all.extend(
                ends.map(|end| &run[start..end]).filter(|span| span.len() > 2 || is_new(&span[0])),
            );
        }
    }
    all.sort_by_key(|span| join(span));
    all.dedup_by_key(|span| join(span));
    all.truncate(MAX_CANDIDATES);
    all
}

/// Where in the request a slot's value stands.
fn extract(
    name: &str,
    slot: &Slot,
    text: &str,
    candidates: &[&[Word]],
    models: &Models,
    context: &mut Context,
    pace: &mut Pace,
) -> Result<Option<Range<usize>>> {
    let prompt = |request: &str, field: &str| {
        let opening = format!(
            "{copy_slot_examples}{}: {request}\n{field}:",
            PROMPTS.request_label,
            copy_slot_examples = PROMPTS.copy_slot_examples
        );
        models.chat.prompt(&[(Role::User, PROMPTS.copy_slot.into())], false, &opening)
    };
    let prefix = context.prefix([&prompt("a", "")?, &prompt("b", "")?], &models.cache, pace)?;
    let mut lines: Vec<_> = candidates.iter().map(|span| join(span)).collect();
    lines.extend((!slot.required).then(|| "-".into()));
    let lines: Vec<_> =
        lines.iter().map(|line| models.model.vocab().text(&format!(" {line}\n"))).collect();
    let request = join(&words(text).into_iter().take(MAX_WORDS).collect::<Vec<_>>());
    let probabilities = context.choose(&prefix, &prompt(&request, &spoken(name))?, &lines, pace)?;
    let best = (0..lines.len()).max_by(|a, b| probabilities[*a].total_cmp(&probabilities[*b]));
    Ok(best.and_then(|best| candidates.get(best)).map(|span| extent(span.iter())))
}
