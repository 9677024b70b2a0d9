//! The first look at a request, before it is divided or classified.

use super::draft::Setting;
use super::mentions::{Item, plain_items};
use super::{clauses, guards, learn::Scope, skill::Skill};
use crate::engine::Pace;
use crate::language::words;
use crate::models::Models;
use anyhow::Result;

/// A request's words, with typos mended and names marked.
pub fn items(
    skills: &[Skill],
    models: &Models,
    Setting { text, home, .. }: Setting,
    pace: &mut Pace,
) -> Result<Vec<Item>> {
    let Some(skill) = skills.iter().find(|skill| skill.scope == Scope::Home) else {
        return Ok(plain_items(&words(text)));
    };
    let mut words = clauses::without_courtesy(words(text));
    for word in &mut words {
        if !skill.learnt.is_common(&word.text) && !models.embedder.knows(&word.text) {
            word.text =
                home.respell(&word.text, skill.learnt.common.iter()).unwrap_or(&word.text).clone();
        }
    }
    let mut items = home.mark(&words, &|word| skill.learnt.frequent.contains(word));
    let things = skill.learnt.things.as_ref().expect("the home has them");
    for item in items.iter_mut().filter(|item| guards::is_content(item)) {
        item.thing = things.has(&item.word.text, &models.embedder, pace)?;
    }
    Ok(items)
}
