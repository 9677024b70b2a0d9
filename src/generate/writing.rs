//! One reply, token by token.

use super::closing;
use super::sampler::Sampler;
use super::schema::{Shape, invalid};
use crate::engine::{Context, Foresight, Model, Pace, ThoughtMarks, Token};
use anyhow::{Result, ensure};
use std::rc::Rc;

/// What a JSON value may take, past its limit, to be completed.
pub const CLOSING_TOKENS: usize = 256;

pub struct Writing<'a, 'p> {
    context: &'a mut Context,
    model: Rc<Model>,
    tokens: Vec<Token>,
    foresight: Foresight,
    sampler: Sampler,
    pace: &'a mut Pace<'p>,
    /// A token may end within a character.
    decoder: encoding_rs::Decoder,
    text: String,
}

impl<'a, 'p> Writing<'a, 'p> {
    pub fn new(
        context: &'a mut Context,
        tokens: Vec<Token>,
        sampler: Sampler,
        pace: &'a mut Pace<'p>,
    ) -> Self {
        let (model, decoder) =
            (context.model().clone(), encoding_rs::UTF_8.new_decoder_without_bom_handling());
        let foresight = Foresight::default();
        Self { context, model, tokens, foresight, sampler, pace, decoder, text: String::new() }
    }

    /// A thought that runs past its budget is closed for the model.
    pub fn think(&mut self, marks: &ThoughtMarks, budget: usize) -> Result<String> {
        let mut thought = Vec::new();
        for _ in 0..budget {
            let Some(token) = self.next(&[])? else { break };
            thought.extend(self.model.vocab().bytes(token));
            if let Some(before) = thought.strip_suffix(ThoughtMarks::END.as_bytes()) {
                thought.truncate(before.len());
                break;
            }
            self.tokens.push(token);
        }
        self.tokens.extend(&marks.closing);
        Ok(String::from_utf8_lossy(&thought).trim().into())
    }

    /// The text, and whether the model ended it.
    pub fn free(mut self, limit: usize, partial: &mut dyn FnMut(&str)) -> Result<(String, bool)> {
        let model = self.model.clone();
        let vocab = model.vocab();
        for _ in 0..limit {
            let Some(token) = self.next(&[])? else { return Ok((self.text, true)) };
            let is_lead = self.text.is_empty() && vocab.bytes(token).trim_ascii().is_empty();
            match is_lead || vocab.is_markup(token) {
                true => self.tokens.push(token),
                false => self.add(token, partial),
            }
        }
        Ok((self.text, false))
    }

    /// The same, within a schema. At the limit, the value is closed as soon as the schema allows.
    pub fn held(
        mut self,
        shape: &mut Shape,
        limit: usize,
        partial: &mut dyn FnMut(&str),
    ) -> Result<(String, bool)> {
        let (model, matcher, limit) =
            (self.model.clone(), &mut shape.matcher, self.tokens.len() + limit);
        let vocab = model.vocab();
        let [brace, bracket, quote, comma] = ["}", "]", "\"", ","].map(|mark| vocab.exactly(mark));
        let mut may_search = shape.is_recursive;
        while !matcher.is_stopped() {
            // What the schema dictates is read, not written. Its last token is left to the model,
            // which may join it to what follows.
            let forced =
                vocab.text(str::from_utf8(&matcher.compute_ff_bytes()).unwrap_or_default());
            let forced: Vec<_> = forced.iter().rev().skip(1).rev().map(|it| *it as u32).collect();
            let taken = matcher.try_consume_tokens(&forced).map_err(invalid)?;
            forced[..taken].iter().for_each(|token| self.add(*token as Token, partial));

            let is_over = self.tokens.len() >= limit;
            if is_over && matcher.is_accepting().map_err(invalid)? {
                break;
            }
            if is_over
                && std::mem::take(&mut may_search)
                && let Some(rest) = closing::shortest(matcher, &self.text, self.pace)?
            {
                rest.into_iter().for_each(|token| self.add(token as Token, partial));
                break;
            }
            let unfinished = "it is not complete; raise `max_tokens`";
            ensure!(self.tokens.len() < limit + CLOSING_TOKENS, invalid(unfinished));
            let mask = matcher.compute_mask().map_err(invalid)?;
            let allows = |token: Token| mask.is_allowed(token as u32);
            let [brace, bracket, quote, comma] =
                [brace, bracket, quote, comma].map(|mark| mark.filter(|it| is_over && allows(*it)));
            // Only within a string may either bracket come.
            let closer = if brace.and(bracket).is_some() {
                quote
            } else {
                brace.or(bracket).or(quote).or(comma)
            };
            let may_end = allows(shape.end);
            let token = match closer {
                Some(closer) => Some(closer),
                None => {
                    let is_allowed = |token| allows(token) || may_end && vocab.ends_turn(token);
                    self.next(&Vec::from_iter((0..vocab.len() as Token).map(|it| !is_allowed(it))))?
                }
            };
            let Some(token) = token else { break };
            matcher.consume_token(token as u32).map_err(invalid)?;
            self.add(token, partial);
        }
        Ok((self.text, self.tokens.len() <= limit))
    }

    /// None if the model ends its turn.
    fn next(&mut self, barred: &[bool]) -> Result<Option<Token>> {
        let logits = self.context.likely(&self.tokens, barred, &mut self.foresight, self.pace)?;
        Ok(Some(self.sampler.pick(logits)).filter(|token| !self.model.vocab().ends_turn(*token)))
    }

    fn add(&mut self, token: Token, partial: &mut dyn FnMut(&str)) {
        let (bytes, start) = (self.model.vocab().bytes(token), self.text.len());
        self.tokens.push(token);
        self.text.reserve(self.decoder.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
        let _ = self.decoder.decode_to_string(&bytes, &mut self.text, false);
        if self.text.len() > start {
            partial(&self.text[start..]);
        }
    }
}
