//! Lists that piwit keeps under a name of the speaker's own, such as "the packing list".
//!
//! The examples know only the shopping list. So any other name is read as that one's, and is then
//! taken from the text again.

use super::{Token, names::HomeIndex, span};
use crate::language::text::{fold, is_function_word, listed};
use crate::language::{CUES, PHRASES, Word};

const MAX_NAME_WORDS: usize = 3;

/// With the shopping list's name in place of one that no device has.
pub fn with_stand_in(mut tokens: Vec<Token>, home: &HomeIndex) -> Vec<Token> {
    let Some(end) = tokens.iter().rposition(|token| token.word.is(CUES.list)) else {
        return tokens;
    };
    let is_in_name = |token: &&Token| {
        let is_particle =
            is_function_word(token.as_ref()) || token.is(CUES.on_off) || token.is(CUES.idle_words);
        !is_particle && !token.word.is_pause()
    };
    let length = PHRASES.task_list.ending(&tokens[..end]);
    let length =
        length.unwrap_or_else(|| tokens[..end].iter().rev().take_while(is_in_name).count());
    let name = &tokens[end - length..end];
    let is_a_list = |id: &usize| home.devices()[*id].domain == "todo";
    let is_device =
        home.matching(&tokens[end - length..=end]).is_some_and(|ids| ids.iter().any(is_a_list));
    let is_shopping = name.last().is_some_and(|token| token.word.is(CUES.shopping));
    if length == end || !(1..=MAX_NAME_WORDS).contains(&length) || is_device || is_shopping {
        return tokens;
    }
    let stand_in = Word { text: CUES.stand_ins.list.into(), span: span(name) };
    let noun = tokens[end].word.clone();
    tokens.splice(end - length..=end, [stand_in, noun].map(Token::unspoken));
    tokens
}

/// The name that the stand-in is for.
pub fn name(tokens: &[Token], text: &str) -> Option<String> {
    let pair =
        tokens.windows(2).rfind(|pair| pair[0].is(CUES.stand_ins.list) && pair[1].is(CUES.list))?;
    Some(fold(&text[pair[0].word.span.clone()])).filter(|name| !listed(CUES.shopping, name))
}
