//! The trained model that marks where a text gives a slot's value. See docs/training.md.

use super::{Slot, SlotType};
use crate::base::json::plain;
use crate::engine::{Embedder, Model, Pace};
use crate::language::text::spoken;
use crate::models::{Difference, FILLER, Head};
use anyhow::Result;
use serde::Deserialize;
use std::ops::Range;

/// The same are in training/filler/prepare.py.
const MAX_DESCRIPTION_WORDS: usize = 24;
const MAX_LISTED_VALUES: usize = 6;
/// A whole message may be a value.
const MAX_SPAN_WORDS: usize = 150;
/// Training leaves each label about this probability everywhere, which would add up over a long text.
const SMOOTHING: f32 = 0.003;
/// A span may always end, however sure the next word seems.
const MOST_ONWARD: f32 = 0.99;
/// What a span's probability is multiplied by if it stands in quotes, and if it cuts a word in two.
const QUOTED: f32 = 3.0;
const CUT: f32 = 0.05;
const QUOTES: [char; 7] = ['"', '\'', '`', '“', '”', '‘', '’'];
/// Less likely spans are not worth a look.
const LEAST_PROBABILITY: f32 = 0.001;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Part {
    Outside,
    First,
    Next,
}

pub struct SpanFinder {
    encoder: Embedder,
    part: Head<Part>,
    flag: Head<String>,
}

#[derive(Debug, PartialEq)]
pub struct Span {
    pub place: Range<usize>,
    pub probability: f32,
    /// For a boolean: the probability that these words make it true.
    pub truth: f32,
}

/// A word, with the probabilities that it opens a value, and that it goes on with one.
struct Marked {
    place: Range<usize>,
    opens: f32,
    goes_on: f32,
    truth: f32,
}

impl Marked {
    fn inside(&self) -> f32 {
        self.opens + self.goes_on
    }
}

impl SpanFinder {
    /// `model` has had `FILLER` added to it.
    pub fn new(model: Model) -> Result<Self> {
        let trained = &Difference::new(&FILLER)?;
        Ok(Self {
            encoder: Embedder::new(&model.into())?,
            part: trained.head("span")?,
            flag: trained.head("flag")?,
        })
    }

    /// For an array, its elements in their order. Otherwise the spans of which one is the value, likeliest
    /// first; what their probabilities lack to 1 is that of no value.
    pub fn find(
        &self,
        tool: Option<&str>,
        name: &str,
        slot: &Slot,
        text: &str,
        pace: &mut Pace,
    ) -> Result<Vec<Span>> {
        let (places, words): (Vec<_>, Vec<_>) = words(text).unzip();
        let states = self.encoder.embed_after(&query(tool, name, slot), &words, pace)?;
        let marked = places.into_iter().zip(states).map(|(place, state)| {
            let chance =
                |part: Part| (self.part.probability(&state, |it| *it == part) - SMOOTHING).max(0.0);
            let truth = self.flag.probability(&state, |it| it == "true");
            Marked { place, opens: chance(Part::First), goes_on: chance(Part::Next), truth }
        });
        let marked = Vec::from_iter(marked);
        Ok(if slot.several { elements(&marked) } else { alternatives(&marked, text) })
    }
}

fn query(tool: Option<&str>, name: &str, slot: &Slot) -> String {
    let kind = match slot.kind {
        SlotType::List => {
            Vec::from_iter(slot.named.iter().take(MAX_LISTED_VALUES).map(|it| plain(&it.0)))
                .join(", ")
        }
        SlotType::Duration => "number".into(),
        kind => format!("{kind:?}").to_lowercase(),
    };
    let (verb, owner) =
        (if slot.several { "are" } else { "is" }, tool.map(|it| format!(" to {}", spoken(it))));
    let description =
        Vec::from_iter(slot.description.split_whitespace().take(MAX_DESCRIPTION_WORDS)).join(" ");
    format!("What {verb} the {} ({kind}){}? {description}", spoken(name), owner.unwrap_or_default())
        .trim_end()
        .into()
}

/// Runs of letters, runs of digits and other single characters, each with one blank for the space before it.
fn words(text: &str) -> impl Iterator<Item = (Range<usize>, String)> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + text[end..].find(|c: char| !c.is_whitespace())?;
        let (gap, first) = (&text[end..start], text[start..].chars().next()?);
        let is_alike = |c: char| {
            first.is_alphabetic() && c.is_alphabetic() || first.is_numeric() && c.is_numeric()
        };
        let blank = if gap.contains('\n') {
            "\n"
        } else if gap.is_empty() && start > 0 {
            ""
        } else {
            " "
        };
        end = text.len() - text[start + first.len_utf8()..].trim_start_matches(is_alike).len();
        Some((start..end, format!("{blank}{}", &text[start..end])))
    })
}

fn span(words: &[Marked], probability: f32) -> Span {
    let truth = words.iter().map(|it| it.truth).sum::<f32>() / words.len() as f32;
    Span { place: words[0].place.start..words[words.len() - 1].place.end, probability, truth }
}

/// The words are taken as a Markov chain, so a value that is in doubt as a whole is not given in pieces.
fn alternatives(words: &[Marked], text: &str) -> Vec<Span> {
    let mut all = Vec::new();
    for start in 0..words.len() {
        let mut reach = words[start].opens;
        for end in start + 1..=words.len().min(start + MAX_SPAN_WORDS) {
            let onward = words
                .get(end)
                .map_or(0.0, |next| next.goes_on / words[end - 1].inside().max(LEAST_PROBABILITY))
                .min(MOST_ONWARD);
            let mut own = span(&words[start..end], reach * (1.0 - onward));
            own.probability *= shape(&own.place, text);
            all.extend((own.probability >= LEAST_PROBABILITY).then_some(own));
            reach *= onward;
            if reach < LEAST_PROBABILITY {
                break;
            }
        }
    }
    // A value may be said twice. Otherwise the chance of none is what the likeliest word leaves.
    let (sum, most) = (
        all.iter().map(|it| it.probability).sum::<f32>(),
        words.iter().map(Marked::inside).fold(0.0, f32::max),
    );
    all.iter_mut().for_each(|it| it.probability /= sum + 1.0 - most);
    all.sort_by(|a, b| b.probability.total_cmp(&a.probability));
    all
}

/// What a span's edges say of it. Quotes mark a value, and hardly any value ends within "1,250" or "db-main".
fn shape(place: &Range<usize>, text: &str) -> f32 {
    let (before, own, after) = (&text[..place.start], &text[place.clone()], &text[place.end..]);
    let is_joined = |mut chars: Box<dyn Iterator<Item = char> + '_>| match [
        chars.next(),
        chars.next(),
        chars.next(),
    ] {
        [Some(_), Some(joint), Some(beyond)] if "-./_".contains(joint) => beyond.is_alphanumeric(),
        [Some(edge), Some(next), _] => "-/_".contains(edge) && next.is_alphanumeric(),
        _ => false,
    };
    let cuts_a_number = after
        .strip_prefix(',')
        .is_some_and(|it| it.chars().take_while(char::is_ascii_digit).count() == 3);
    let is_cut = cuts_a_number
        || is_joined(Box::new(own.chars().rev().take(1).chain(after.chars())))
        || is_joined(Box::new(own.chars().take(1).chain(before.chars().rev())));
    match before.ends_with(QUOTES) && after.starts_with(QUOTES) && !own.contains('"') {
        true => QUOTED,
        false if is_cut => CUT,
        false => 1.0,
    }
}

/// Each is as likely as its least sure word.
fn elements(words: &[Marked]) -> Vec<Span> {
    let runs = words.chunk_by(|a, b| a.inside() > 0.5 && b.inside() > 0.5 && b.goes_on > b.opens);
    let each = runs.filter(|run| run[0].inside() > 0.5);
    each.map(|run| span(run, run.iter().map(Marked::inside).fold(1.0, f32::min))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marked(odds: &[(f32, f32)]) -> Vec<Marked> {
        let word =
            |(at, &(opens, goes_on))| Marked { place: at..at + 1, opens, goes_on, truth: 0.0 };
        odds.iter().enumerate().map(word).collect()
    }

    #[test]
    fn words_keep_what_divides_them() {
        let all = Vec::from_iter(words("to  Zoë:\n A-12b").map(|it| it.1));
        assert_eq!(all, [" to", " Zoë", ":", "\nA", "-", "12", "b"]);
    }

    #[test]
    fn a_value_is_one_span_and_an_array_several() {
        let words = marked(&[(0.0, 0.0), (0.9, 0.0), (0.0, 0.8), (0.0, 0.0), (0.6, 0.0)]);
        assert_eq!(alternatives(&words, "abcde")[0].place, 1..3);
        assert_eq!(Vec::from_iter(elements(&words).into_iter().map(|it| it.place)), [1..3, 4..5]);
        assert_eq!(alternatives(&marked(&[(0.0, 0.0)]), "a"), []);
    }

    #[test]
    fn quotes_speak_for_a_span_and_a_cut_against_it() {
        let text = "'db-main' has 1,250 rows";
        assert_eq!(
            [1..8, 1..3, 4..8, 14..15, 14..19].map(|it| shape(&it, text)),
            [QUOTED, CUT, CUT, CUT, 1.0]
        );
    }
}
