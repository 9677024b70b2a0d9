//! The first look at a request, before it is divided or classified.

use super::draft::Setting;
use super::mentions::{Item, Mark, plain_items};
use super::{clauses, grammar, learn::Scope, lists, skill::Skill};
use crate::engine::Pace;
use crate::language::{CUES, text::is_function_word, words};
use crate::models::Models;
use anyhow::Result;

/// A request's words, with typos mended and names marked.
pub fn items(
    skills: &[Skill],
    models: &Models,
    Setting { text, home, acts, .. }: Setting,
    pace: &mut Pace,
) -> Result<Vec<Item>> {
    let Some(skill) = skills.iter().find(|skill| skill.scope == Scope::Home) else {
        return Ok(plain_items(&words(text)));
    };
    let mut words = home.without_synonyms(&clauses::without_courtesy(words(text)));
    let things = skill.learnt.things.as_ref().expect("the home has them");
    let mut misheard = Vec::new();
    for at in 0..words.len() {
        let word = &words[at].text;
        if skill.learnt.common.contains(word) || is_function_word(word) {
            continue;
        }
        let is_real = skill.learnt.is_common(word) || models.embedder.knows(word);
        let respelt = (!is_real).then(|| home.respell(word, skill.learnt.common.iter()));
        if let Some(known) = respelt.flatten() {
            words[at].text = known.clone();
        } else if let Some(meant) = home.misheard(&words, at)
            // The name of another room or device is no mishearing.
            && !things.is_listed(word)
        {
            words[at].text = meant;
            misheard.push(words[at].span.clone());
        }
    }
    let mut items = home.mark(&words, &|word| skill.learnt.frequent.contains(word));
    items.iter_mut().for_each(|item| item.misheard = item.overlaps(&misheard));
    for item in items.iter_mut().filter(|item| grammar::is_content(item)) {
        let word = &item.word.text;
        item.thing = things.is_listed(word)
            || !skill.learnt.is_common(word) && things.has(word, &models.embedder, pace)?;
    }
    // "Did Ann leave the door open" asks the same as "did we".
    if let [verb, who, did, rest @ ..] = &mut items[..]
        && verb.is(CUES.perfect_auxiliaries)
        && grammar::is_content(who)
        && !skill.learnt.is_common(&who.word.text)
        && did.mark == Mark::Word
        && rest.iter().any(Item::is_device)
    {
        (who.word.text, who.thing) = (CUES.stand_ins.person.into(), false);
    }
    let items = if acts { lists::with_stand_in(items, home) } else { items };
    Ok(clauses::repunctuated(clauses::without_hedges(items)))
}
