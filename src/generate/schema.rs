//! JSON Schema. llguidance says which tokens may come next, and boon validates the whole.

use super::Refusal;
use crate::engine::{Model, Token};
use anyhow::{Context, Result};
use llguidance::toktrie::{ApproximateTokEnv, TokEnv, TokRxInfo, TokTrie};
use llguidance::{Matcher, ParserFactory, api::TopLevelGrammar};
use serde_json::{Value, json};
use std::sync::Arc;

/// The most that validating one value may take. By estimate, that is a second on a Pi 4.
const MAX_VALIDATION_STEPS: u64 = 200_000;
const ADDRESS: &str = "piwit:/schema.json";

pub struct Grammars {
    factory: ParserFactory,
    end: Token,
}

/// One schema, and how far its value has been written.
pub struct Shape {
    pub matcher: Matcher,
    /// The token by which the matcher allows the turn to end.
    pub end: Token,
    pub is_recursive: bool,
    /// Whether the matcher alone holds a value to all of the schema.
    is_exact: bool,
    schema: Value,
    schemas: boon::Schemas,
    index: boon::SchemaIndex,
}

impl Grammars {
    pub fn new(model: &Model) -> Result<Self> {
        let vocab = model.vocab();
        let tokens = || 0..vocab.len() as Token;
        let spell = |token| {
            let mark = vocab.is_markup(token).then_some(TokTrie::SPECIAL_TOKEN_MARKER);
            mark.into_iter().chain(vocab.bytes(token)).collect()
        };
        let words: Vec<Vec<u8>> = tokens().map(spell).collect();
        let end = tokens().find(|token| vocab.ends_turn(*token)).context("no token ends a turn")?;
        Self::of_words(&words, end)
    }

    pub fn of_words(words: &[Vec<u8>], end: Token) -> Result<Self> {
        let trie = TokTrie::from(&TokRxInfo::new(words.len() as u32, end as u32), words);
        let tokens: TokEnv = Arc::new(ApproximateTokEnv::new(trie));
        let mut factory = ParserFactory::new_simple(&tokens)?;
        factory.quiet().limits_mut().verbose_errors = false;
        Ok(Self { factory, end })
    }

    pub fn shape(&self, schema: &Value) -> Result<Shape, Refusal> {
        let refuse =
            |why: String| Refusal::BadSchema(format!("`schema` is refused: {}", brief(&why)));
        let is_recursive = super::extent::check(schema).map_err(refuse)?;
        let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
        // The usual loader would open any file that a `$ref` names.
        compiler.use_loader(Box::new(boon::SchemeUrlLoader::new()));
        let explain = |error: boon::CompileError| refuse(format!("{error:#}"));
        compiler.add_resource(ADDRESS, schema.clone()).map_err(explain)?;
        let index = compiler.compile(ADDRESS, &mut schemas).map_err(explain)?;

        // With free white space, a small model may write nothing else.
        let parser = |coerce_one_of: bool| {
            let mut held = schema.clone();
            held["x-guidance"] = json!({
                "whitespace_flexible": false, "item_separator": ", ", "key_separator": ": ", "coerce_one_of": coerce_one_of,
            });
            self.factory.create_parser(TopLevelGrammar::from_json_schema(held))
        };
        // Unless its branches plainly exclude each other, a `oneOf` is held as an `anyOf`.
        let exact = parser(false);
        let is_exact = exact.is_ok();
        let parser =
            exact.or_else(|_| parser(true)).map_err(|error| refuse(format!("{error:#}")))?;
        let (matcher, schema) = (Matcher::new(Ok(parser)), schema.clone());
        Ok(Shape { matcher, end: self.end, is_recursive, is_exact, schema, schemas, index })
    }
}

impl Shape {
    pub fn validate(&self, text: &str) -> Result<Value, Refusal> {
        let value: Value = serde_json::from_str(text).map_err(invalid)?;
        if super::cost::validation_steps(&self.schema, &value) <= MAX_VALIDATION_STEPS {
            self.schemas.validate(&value, self.index).map_err(invalid)?;
        } else if !self.is_exact {
            return Err(Refusal::Invalid(format!(
                "Checking the output against the schema would take over {MAX_VALIDATION_STEPS} steps; use `anyOf` for `oneOf`, or lower `max_tokens`."
            )));
        }
        Ok(value)
    }
}

pub fn invalid(why: impl std::fmt::Display) -> Refusal {
    Refusal::Invalid(format!("The output does not fit the schema: {}", brief(&why.to_string())))
}

fn brief(message: &str) -> String {
    let line = message.replace(ADDRESS, "").split_whitespace().collect::<Vec<_>>().join(" ");
    line[..line.floor_char_boundary(400)].into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_number_is_read_exactly() {
        let words: Vec<_> = (0..128).map(|byte| vec![byte]).collect();
        let shape = Grammars::of_words(&words, 0).unwrap().shape(&json!({ "type": "number" }));
        let text = "1.19309251922743129058125535981823";
        assert_eq!(shape.unwrap().validate(text).unwrap().as_f64(), text.parse().ok());
    }
}
