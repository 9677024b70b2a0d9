//! Gives each slot one of the values that its spans make, or none.

use super::spans::{Span, SpanFinder};
use super::{Slot, SlotType, value};
use crate::base::json::plain;
use crate::engine::{Context, Pace, Role, dot, largest};
use crate::language::{PROMPTS, text::spoken, words};
use crate::models::{FILLER, Models, Store};
use anyhow::Result;
use jiff::civil::Date;
use serde_json::Value;
use std::{cell::OnceCell, ops::Range};

/// Below this probability of a slot's likeliest choice, the language model is asked too.
const CLOSE_CALL: f32 = 0.85;
/// The power to which its probabilities are raised, beside the trained model's.
const MODELS_WEIGHT: f32 = 0.7;
/// The range within which its opinion of no value is taken.
const NO_VALUE: [f32; 2] = [0.1, 0.2];
/// It rules nothing out altogether.
const LEAST_OPINION: f32 = 0.02;
/// How many values it chooses among.
const MAX_CHOICES: usize = 5;
const MAX_LISTED: usize = 12;
/// It reads so many bytes of the text on either side of the likeliest span, and of a slot's description.
const CONTEXT_BYTES: usize = 200;
const DESCRIPTION_BYTES: usize = 80;
/// No value is never ruled out.
const LEAST_ABSENCE: f32 = 0.01;
/// What is left of the probability of no value, where a tool requires one. Whoever asks for a tool usually says what it needs.
const REQUIRED_UNSAID: f32 = 0.15;
/// A listed value that is said by name has at least this probability.
const SAID_BY_NAME: f32 = 0.4;
/// Without the language model, a listed value that is only paraphrased is never sure.
const BY_LIKENESS: f32 = 0.5;

/// Its model is loaded when it is first needed, since most boxes have no use for it.
pub struct Filler {
    models: Models,
    finder: OnceCell<SpanFinder>,
}

/// The slots to be filled from one text.
pub struct Form<'a> {
    /// The name of the tool that they belong to.
    pub tool: Option<&'a str>,
    pub slots: Vec<(&'a str, &'a Slot)>,
    pub text: &'a str,
    pub today: Option<Date>,
}

/// What a text gives one slot.
#[derive(Clone, Debug, Default)]
pub struct Filled {
    /// One, or an array's elements. Empty if nothing is said, or what is said can't be read.
    pub values: Vec<Value>,
    /// Where that is said.
    pub places: Vec<Range<usize>>,
    pub probability: f32,
}

impl Filled {
    pub fn is_unreadable(&self) -> bool {
        self.values.is_empty() && !self.places.is_empty()
    }

    fn overlaps(&self, places: &[Range<usize>]) -> bool {
        self.places.iter().any(|a| places.iter().any(|b| a.start < b.end && b.start < a.end))
    }
}

/// Makes the probabilities sum to 1, and puts the likeliest first.
fn normalise(choices: &mut [Filled]) {
    let total = choices.iter().map(|it| it.probability).sum::<f32>().max(f32::MIN_POSITIVE);
    choices.iter_mut().for_each(|it| it.probability /= total);
    choices.sort_by(|a, b| b.probability.total_cmp(&a.probability));
}

impl Filler {
    pub fn new(models: &Models) -> Self {
        Self { models: models.clone(), finder: OnceCell::new() }
    }

    fn finder(&self) -> Result<&SpanFinder> {
        if let Some(finder) = self.finder.get() {
            return Ok(finder);
        }
        let Models { state_dir, model, .. } = &self.models;
        let finder =
            SpanFinder::new(Store::new(state_dir).load_trained(&FILLER, model.threads())?)?;
        Ok(self.finder.get_or_init(|| finder))
    }

    /// One for each of the form's slots. Without a `context`, the language model has no part in it.
    pub fn fill(
        &self,
        form: &Form,
        mut context: Option<&mut Context>,
        pace: &mut Pace,
    ) -> Result<Vec<Filled>> {
        let mut all = Vec::new();
        for &(name, slot) in &form.slots {
            let mut spans = self.finder()?.find(form.tool, name, slot, form.text, pace)?;
            let found: f32 = spans.iter().map(|it| it.probability).sum();
            if let Some(place) =
                value::said_by_name(slot, form.text).filter(|_| found < SAID_BY_NAME)
            {
                spans.insert(0, Span { place, probability: SAID_BY_NAME - found, truth: 0.0 });
            }
            all.push(self.choices((name, slot), spans, form, context.as_deref_mut(), pace)?);
        }
        // A slot that is surer of its words has them first, and an array last.
        let sureness = |at: &usize| {
            f32::from(!form.slots[*at].1.several)
                + all[*at].iter().find(|it| !it.places.is_empty()).map_or(0.0, |it| it.probability)
        };
        let mut order = Vec::from_iter(0..all.len());
        order.sort_by(|a, b| sureness(b).total_cmp(&sureness(a)));
        let mut taken = Vec::new();
        for at in order {
            // The words that show a flag or a listed value may well be a part of a text.
            let (slot, choices) = (form.slots[at], &mut all[at]);
            let takes_words = !matches!(slot.1.kind, SlotType::Boolean | SlotType::List);
            if !slot.1.several {
                choices.retain(|it| !takes_words || !it.overlaps(&taken));
                normalise(choices);
            } else if takes_words && choices[0].overlaps(&taken) {
                choices[0].probability = 0.0;
            }
            if let Some(context) = context
                .as_deref_mut()
                .filter(|_| choices[0].probability < CLOSE_CALL && !slot.1.several)
            {
                self.settle(slot, choices, form.text, context, pace)?;
            }
            taken.extend(choices[0].places.iter().filter(|_| takes_words).cloned());
        }
        Ok(all.into_iter().map(|mut choices| choices.swap_remove(0)).collect())
    }

    /// What a slot may get, no value included. Spans that give the same value count together.
    fn choices(
        &self,
        (name, slot): (&str, &Slot),
        spans: Vec<Span>,
        form: &Form,
        context: Option<&mut Context>,
        pace: &mut Pace,
    ) -> Result<Vec<Filled>> {
        let read = |span: &Span| value::of(slot, form.text, span.place.clone(), form.today);
        let probability =
            1.0 - spans.iter().map(|it| it.probability).sum::<f32>().min(1.0 - LEAST_ABSENCE);
        if slot.several {
            let values = spans.iter().map(read).collect::<Option<_>>().unwrap_or_default();
            let probability = spans.iter().map(|it| it.probability).fold(1.0, f32::min);
            return Ok(vec![Filled {
                values,
                places: spans.into_iter().map(|it| it.place).collect(),
                probability,
            }]);
        }
        let probability =
            probability * if slot.required && form.tool.is_some() { REQUIRED_UNSAID } else { 1.0 };
        // Another number is no paraphrase of one that is listed.
        let is_other_words = |span: &Span| {
            read(span).is_none()
                && !words(&form.text[span.place.clone()])
                    .iter()
                    .all(|it| it.text.contains(char::is_numeric))
        };
        let is_paraphrased = slot.kind == SlotType::List
            && probability < CLOSE_CALL
            && spans.first().is_some_and(is_other_words);
        let meant = is_paraphrased
            .then(|| self.paraphrased((name, slot), &spans[0], form.text, context, pace));
        let (meant, mut choices) =
            (meant.transpose()?, vec![Filled { probability, ..Filled::default() }]);
        for span in &spans {
            let shares = match (slot.kind, read(span), &meant) {
                (SlotType::Boolean, ..) => {
                    vec![(Some(true.into()), span.truth), (Some(false.into()), 1.0 - span.truth)]
                }
                (_, None, Some(meant)) => meant.clone(),
                (_, value, _) => vec![(value, 1.0)],
            };
            for (value, share) in shares {
                let (values, probability) = (Vec::from_iter(value), span.probability * share);
                match choices[1..].iter_mut().find(|it| it.values == values) {
                    Some(same) => same.probability += probability,
                    None => choices.push(Filled {
                        values,
                        places: vec![span.place.clone()],
                        probability,
                    }),
                }
            }
        }
        normalise(&mut choices);
        Ok(choices)
    }

    /// How likely each listed value is, for words that name none of them.
    fn paraphrased(
        &self,
        (name, slot): (&str, &Slot),
        span: &Span,
        text: &str,
        context: Option<&mut Context>,
        pace: &mut Pace,
    ) -> Result<Vec<(Option<Value>, f32)>> {
        let (embedder, mut values) =
            (&self.models.embedder, Vec::from_iter(slot.named.iter().map(|it| it.0.clone())));
        if values.len() > MAX_LISTED || context.is_none() {
            let said = embedder.embed(&text[span.place.clone()], pace)?;
            let vectors = embedder
                .embed_all(&Vec::from_iter(values.iter().map(|it| spoken(&plain(it)))), pace)?;
            let mut likeness = Vec::from_iter(vectors.iter().map(|it| dot(it, &said)));
            let nearest = (0..values.len().min(MAX_LISTED)).map(|_| {
                let at = largest(&likeness) as usize;
                likeness[at] = f32::MIN;
                values[at].clone()
            });
            values = nearest.collect();
        }
        let Some(context) = context else {
            return Ok(vec![(Some(values.swap_remove(0)), BY_LIKENESS), (None, 1.0 - BY_LIKENESS)]);
        };
        let lines = Vec::from_iter(values.iter().map(plain));
        let field = format!("{} ({})", spoken(name), lines.join(", "));
        let shares = self.ask(around(text, &span.place), &field, &lines, context, pace)?;
        Ok(values.into_iter().map(Some).zip(shares).collect())
    }

    /// Blends in how likely the language model is to write each of the likeliest choices.
    fn settle(
        &self,
        (name, slot): (&str, &Slot),
        choices: &mut [Filled],
        text: &str,
        context: &mut Context,
        pace: &mut Pace,
    ) -> Result<()> {
        let count = choices.len().min(MAX_CHOICES);
        let line = |it: &Filled| match (it.values.first(), it.places.first()) {
            (Some(value), _) if matches!(slot.kind, SlotType::Boolean | SlotType::List) => {
                plain(value)
            }
            (_, Some(place)) => text[place.clone()].into(),
            _ => PROMPTS.no_value.into(),
        };
        let lines = Vec::from_iter(choices[..count].iter().map(line));
        let Some(place) = choices.iter().find_map(|it| it.places.first()) else { return Ok(()) };
        let about = &slot.description[..slot.description.floor_char_boundary(DESCRIPTION_BYTES)];
        let about = about
            .split_terminator(". ")
            .next()
            .map(|it| format!(" ({})", it.trim_end_matches('.')));
        let field = spoken(name) + &about.unwrap_or_default();
        let opinions = self.ask(around(text, place), &field, &lines, context, pace)?;
        for (choice, opinion) in
            choices.iter_mut().zip(opinions.into_iter().chain(std::iter::repeat(0.0)))
        {
            // It likes to write that there is no value, so that says little.
            let opinion = if choice.places.is_empty() {
                opinion.clamp(NO_VALUE[0], NO_VALUE[1])
            } else {
                opinion
            };
            choice.probability *= opinion.max(LEAST_OPINION).powf(MODELS_WEIGHT);
        }
        normalise(choices);
        Ok(())
    }

    /// The probability of each line as the field's value. All is kept to one line, so that it can't pose as the prompt.
    fn ask(
        &self,
        text: &str,
        field: &str,
        lines: &[String],
        context: &mut Context,
        pace: &mut Pace,
    ) -> Result<Vec<f32>> {
        let Models { chat, cache, model, .. } = &self.models;
        let flat = |text: &str| Vec::from_iter(text.split_whitespace()).join(" ");
        let prompt = |text: &str, field: &str| {
            let opening = format!(
                "{}{} {}\n{}:",
                PROMPTS.copy_slot_examples,
                PROMPTS.text_label,
                flat(text),
                flat(field)
            );
            chat.prompt(&[(Role::User, PROMPTS.copy_slot.into())], false, &opening)
        };
        let prefix = context.prefix([&prompt("a", "")?, &prompt("b", "")?], cache, pace)?;
        let lines = Vec::from_iter(
            lines.iter().map(|it| flat(&it[..it.floor_char_boundary(CONTEXT_BYTES)])),
        );
        let distinct = indexmap::IndexSet::<_>::from_iter(&lines);
        let tokens =
            Vec::from_iter(distinct.iter().map(|line| model.vocab().text(&format!(" {line}\n"))));
        let field = &field[..field.floor_char_boundary(CONTEXT_BYTES)];
        let shares = context.choose(&prefix, &prompt(text, field)?, &tokens, pace)?;
        Ok(lines
            .iter()
            .map(|line| distinct.get_index_of(line).map_or(0.0, |at| shares[at]))
            .collect())
    }
}

fn around<'a>(text: &'a str, place: &Range<usize>) -> &'a str {
    let end = text.floor_char_boundary(place.end.min(place.start + CONTEXT_BYTES) + CONTEXT_BYTES);
    &text[text.floor_char_boundary(place.start.saturating_sub(CONTEXT_BYTES))..end]
}
