//! Lists that piwit keeps under a name of the speaker's own, such as "the packing list".
//!
//! The examples know only the shopping list. So any other name is read as that one's, and is then
//! taken from the text again.

use super::mentions::{HomeIndex, Item};
use crate::language::text::{fold, is_function_word, listed};
use crate::language::{CUES, PHRASES, Word, extent};

const MAX_NAME_WORDS: usize = 3;

/// With the shopping list's name in place of one that no device has.
pub fn with_stand_in(mut items: Vec<Item>, home: &HomeIndex) -> Vec<Item> {
    let Some(end) = items.iter().rposition(|item| item.word.is(CUES.list)) else { return items };
    let is_in_name = |item: &&Item| {
        let is_particle =
            is_function_word(item.as_ref()) || item.is(CUES.on_off) || item.is(CUES.idle_words);
        !is_particle && !item.word.is_pause()
    };
    let length = PHRASES.task_list.ending(&items[..end]);
    let length = length.unwrap_or_else(|| items[..end].iter().rev().take_while(is_in_name).count());
    let name = &items[end - length..end];
    let is_a_list = |id: &usize| home.devices()[*id].domain == "todo";
    let is_device =
        home.matching(&items[end - length..=end]).is_some_and(|ids| ids.iter().any(is_a_list));
    let is_shopping = name.last().is_some_and(|item| item.word.is(CUES.shopping));
    if length == end || !(1..=MAX_NAME_WORDS).contains(&length) || is_device || is_shopping {
        return items;
    }
    let stand_in =
        Word { text: CUES.stand_ins.list.into(), span: extent(name.iter().map(|item| &item.word)) };
    let noun = items[end].word.clone();
    items.splice(end - length..=end, [stand_in, noun].map(Item::unspoken));
    items
}

/// The name that the stand-in is for.
pub fn name(items: &[Item], text: &str) -> Option<String> {
    let pair =
        items.windows(2).rfind(|pair| pair[0].is(CUES.stand_ins.list) && pair[1].is(CUES.list))?;
    Some(fold(&text[pair[0].word.span.clone()])).filter(|name| !listed(CUES.shopping, name))
}
