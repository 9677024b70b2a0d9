//! From a sentence to tokens, and all that goes by the syntax of its language.

pub mod asides;
pub mod clauses;
pub mod grammar;
pub mod lists;
pub mod names;
mod tagger;
pub mod times;
mod token;
pub mod values;

pub use crate::slots::units;
pub use tagger::{Leaning, Tag, Tagger, Tags};
pub use token::{Entity, Token, plain_tokens, span};

use super::learn::Scope;
use super::propose::Request;
use super::{Parser, Setting};
use crate::engine::Pace;
use crate::language::{CUES, words};
use anyhow::Result;

/// The tagger is wrong about one word in twenty, so a sentence that is not understood is taken in other ways.
#[derive(Clone, Copy, PartialEq)]
pub enum Reading {
    AsTagged,
    /// Each "and" or pause opens another command.
    Divided,
    /// A request has only the words that the tagger is sure of.
    Narrow,
    /// It has all those that might belong to it.
    Wide,
}

impl Parser {
    pub(super) fn read<'a>(&self, setting: Setting<'a>, pace: &mut Pace) -> Result<Request<'a>> {
        let is_english = |word: &str| self.models.embedder.knows(word);
        read(setting, &is_english, |hints| self.tagger.tag(setting.text, hints, pace))
    }
}

/// Code finds the names that are said plainly, and gives them to `tag` as hints. The tags then show
/// where else a name stands, and code looks there again.
pub(super) fn read<'a>(
    setting: Setting<'a>,
    is_english: &dyn Fn(&str) -> bool,
    tag: impl FnOnce(&[(usize, &str)]) -> Result<Tags>,
) -> Result<Request<'a>> {
    let Setting { text, home, .. } = setting;
    let said = grammar::without_courtesy(words(text));
    let Some(recogniser) = setting.recogniser(Scope::Home) else {
        return Ok(Request::new(tag(&[])?.put_on(plain_tokens(&said)), Reading::AsTagged, setting));
    };
    let is_real = |word: &str| recogniser.is_common(word) || is_english(word);
    let mut said = home.respelt(said, &is_real, &recogniser.common);
    let tags = tag(&home.hints(&home.spot(&said, recogniser), setting.memory.last_devices()))?;

    let misheard = home.mend_by_sound(&mut said, &|word| tags.likeliest(&word.span), &is_real);
    let mut tokens = tags.put_on(home.spot(&said, recogniser));
    tokens.iter_mut().for_each(|token| token.is_misheard = token.overlaps(&misheard));
    tokens.retain(|token| Some(token.word.span.end) != home.addressee(text));
    home.heed_tags(&mut tokens);
    home.turn_for_awnings(&mut tokens, setting.memory.last_devices());
    let tokens = with_owners(tokens, home);
    let tokens = if setting.acts { lists::with_stand_in(tokens, home) } else { tokens };
    Ok(Request::new(without_hedges(tokens), Reading::AsTagged, setting))
}

/// In "Ines is asleep, turn off her lamp", that is "Ines lamp".
fn with_owners(mut tokens: Vec<Token>, home: &names::HomeIndex) -> Vec<Token> {
    for at in 1..tokens.len().saturating_sub(1) {
        let owner =
            tokens[..at].iter().rfind(|it| home.is_person(it)).map(|it| it.word.text.clone());
        if let Some(name) =
            owner.filter(|_| tokens[at].is(CUES.possessives) && tokens[at + 1].is_device())
        {
            (tokens[at].word.text, tokens[at].entity) = (name, Entity::Part);
        }
    }
    tokens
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
