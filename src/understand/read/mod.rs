//! From a sentence to tokens, and all that goes by the syntax of its language.

pub mod asides;
pub mod clauses;
pub mod grammar;
pub mod lists;
pub mod names;
mod tagger;
pub mod times;
mod token;
pub mod units;
pub mod values;

#[cfg(any(test, fuzzing))]
pub use tagger::Tagged;
pub use tagger::{Leaning, Opens, Tag, Tagger};
pub use token::{Entity, Token, plain_tokens, span};

use super::learn::Scope;
use super::propose::Request;
use super::{Parser, Setting};
use crate::engine::Pace;
use crate::language::{CUES, Word, words};
use anyhow::Result;

impl Parser {
    /// Code finds the names that are said plainly, and tells the tagger of them. The tagger then shows
    /// where else a name stands, and code looks there again.
    pub(super) fn read<'a>(&self, setting: Setting<'a>, pace: &mut Pace) -> Result<Request<'a>> {
        let Setting { text, home, .. } = setting;
        let said = grammar::without_courtesy(words(text));
        let Some(recogniser) = setting.recogniser(Scope::Home) else {
            let (tags, mut tokens) = (self.tagger.tag(text, &[], pace)?, plain_tokens(&said));
            tokens.iter_mut().for_each(|token| token.tagged = tags.of(&token.word.span).cloned());
            return Ok(Request::new(tokens, setting));
        };
        let is_real = |word: &str| recogniser.is_common(word) || self.models.embedder.knows(word);
        let is_frequent = |word: &str| recogniser.frequent.contains(word);
        let mut said = home.respelt(said, &is_real, &recogniser.common);
        let hints = home.hints(&home.spot(&said, &is_frequent), setting.memory.last_devices());
        let tags = self.tagger.tag(text, &hints, pace)?;

        let tag_of = |word: &Word| tags.of(&word.span).map_or(Tag::Request, |it| it.tag);
        let misheard = home.mend_by_sound(&mut said, &tag_of, &is_real);
        let mut tokens = home.spot(&said, &is_frequent);
        for token in &mut tokens {
            (token.tagged, token.is_misheard) =
                (tags.of(&token.word.span).cloned(), token.overlaps(&misheard));
        }
        home.heed_tags(&mut tokens);
        let tokens = if setting.acts { lists::with_stand_in(tokens, home) } else { tokens };
        Ok(Request::new(without_hedges(tokens), setting))
    }
}

/// "In about ten minutes" is "in ten minutes".
fn without_hedges(mut tokens: Vec<Token>) -> Vec<Token> {
    let is_hedged = |three: &[Token]| {
        three[0].is(CUES.quantity_leads) && three[1].is(CUES.hedges) && three[2].is_quantity()
    };
    while let Some(at) = tokens.windows(3).position(is_hedged) {
        tokens.remove(at + 1);
    }
    tokens
}
