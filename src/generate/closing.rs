//! The shortest way to complete a JSON value under a recursive schema. Left to itself, a model may
//! open one level after another.

use crate::engine::Pace;
use anyhow::Result;
use llguidance::Matcher;

/// How many bytes one search may try, which takes a Pi 4 some seconds by estimate.
const MAX_TRIES: usize = 4096;
/// How many further levels the schema may force open.
const MAX_EXTRA_DEPTH: usize = 8;
/// The bytes that are tried, in order: what ends a value, what starts a short one, and the rest.
const ORDER: &str = "}]\",0123456789ntfabcdeghijklmopqrsuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_-: .@/+#$%&'()*!;<=>?^`|~[{";
/// Where more bytes than this may come, the text is free, and any one is as good as another.
const MAX_CHOICES: usize = 40;

/// Where in a JSON text we are.
#[derive(Clone, Copy, Default)]
struct Position {
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Position {
    fn after(mut self, byte: u8) -> Self {
        match byte {
            b'"' if !self.escaped => self.in_string ^= true,
            b'{' | b'[' if !self.in_string => self.depth += 1,
            b'}' | b']' if !self.in_string => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        Self { escaped: byte == b'\\' && !self.escaped, ..self }
    }
}

/// A way that is still to be tried: its bytes with their tokens, of which the matcher lacks the last.
struct Branch {
    matcher: Matcher,
    path: Vec<(u8, u32)>,
    position: Position,
    /// The fewest levels that have been open along it.
    least_depth: usize,
}

/// The tokens that complete `text`, opening as few levels as can be.
pub fn shortest(matcher: &Matcher, text: &str, pace: &mut Pace) -> Result<Option<Vec<u32>>> {
    let tokens = matcher.tok_env()?;
    let token_of = |byte| tokens.tok_trie().token_id(&[byte]);
    let alphabet: Vec<_> = ORDER.bytes().filter_map(|byte| Some((byte, token_of(byte)?))).collect();
    let position = text.bytes().fold(Position::default(), Position::after);
    for extra_depth in 0..=MAX_EXTRA_DEPTH {
        let start = Branch {
            matcher: matcher.deep_clone(),
            path: Vec::new(),
            position,
            least_depth: position.depth,
        };
        let mut open = vec![start];
        for _ in 0..MAX_TRIES {
            let Some(mut branch) = open.pop() else { break };
            pace.pause()?;
            if branch
                .path
                .last()
                .is_some_and(|(_, token)| branch.matcher.consume_token(*token).is_err())
            {
                continue;
            }
            if branch.matcher.is_accepting().unwrap_or(false) {
                return Ok(Some(branch.path.into_iter().map(|(_, token)| token).collect()));
            }
            let next = branch.continuations(&alphabet);
            open.extend(
                next.into_iter()
                    .rev()
                    .filter(|it| it.position.depth <= it.least_depth + extra_depth),
            );
        }
    }
    Ok(None)
}

impl Branch {
    fn continuations(mut self, alphabet: &[(u8, u32)]) -> Vec<Self> {
        let fits = |(_, token): &&(u8, u32)| {
            self.matcher.validate_tokens(&[*token]).is_ok_and(|taken| taken == 1)
        };
        let mut allowed: Vec<_> = alphabet.iter().filter(fits).copied().collect();
        let is_free = allowed.len() > MAX_CHOICES;
        // Only a choice between the schema's own words, as of a key, can lead to a shallower value.
        if is_free && allowed.iter().any(|(byte, _)| *byte == b'"') {
            allowed.retain(|(byte, _)| *byte == b'"');
        } else if is_free {
            allowed.retain(|(byte, _)| byte.is_ascii_alphanumeric());
            allowed.truncate(1);
        } else if !self.position.in_string && allowed.first().is_some_and(|(byte, _)| *byte != b'[')
        {
            allowed.truncate(1);
        }
        let follow = |(byte, token): (u8, u32)| {
            let position = self.position.after(byte);
            let path = [&self.path[..], &[(byte, token)]].concat();
            Self {
                matcher: self.matcher.deep_clone(),
                path,
                position,
                least_depth: self.least_depth.min(position.depth),
            }
        };
        allowed.into_iter().map(follow).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::generate::Grammars;
    use serde_json::{Value, json};

    fn closed(schema: &Value, start: &str) -> String {
        let words: Vec<_> = (0..128).map(|byte| vec![byte]).collect();
        let mut shape = Grammars::of_words(&words, 0).unwrap().shape(schema).unwrap();
        shape.matcher.consume_tokens(&Vec::from_iter(start.bytes().map(u32::from))).unwrap();
        let rest = shortest(&shape.matcher, start, &mut Pace::default());
        let text = start
            .chars()
            .chain(rest.unwrap().unwrap().into_iter().flat_map(char::from_u32))
            .collect::<String>();
        shape.validate(&text).unwrap();
        text
    }

    fn object(properties: Value) -> Value {
        let required = Vec::from_iter(properties.as_object().unwrap().keys());
        json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
    }

    #[test]
    fn a_deep_value_of_many_branches_is_closed_and_accepted_at_once() {
        let args = json!({ "type": "array", "items": { "$ref": "#" } });
        let branches =
            (0..20).map(|op| object(json!({ "args": args, "op": { "const": format!("op{op}") } })));
        let start = r#"{"args": ["#.repeat(9);
        let text = closed(&json!({ "oneOf": Vec::from_iter(branches) }), &start);
        assert_eq!(text, start + &r#"], "op": "op0"}"#.repeat(9));
    }

    #[test]
    fn a_deep_value_that_only_the_validator_could_judge_is_refused_at_once() {
        let branches = (0..20)
            .map(|least| json!({ "type": "array", "items": { "$ref": "#" }, "minItems": least }));
        let words: Vec<_> = (0..128).map(|byte| vec![byte]).collect();
        let shape = Grammars::of_words(&words, 0)
            .unwrap()
            .shape(&json!({ "oneOf": Vec::from_iter(branches) }));
        let refusal = shape.unwrap().validate(&("[".repeat(9) + &"]".repeat(9))).unwrap_err();
        assert!(refusal.to_string().contains("steps"), "{refusal}");
    }

    #[test]
    fn of_two_keys_the_one_that_ends_the_recursion_is_taken() {
        let ways = [json!({ "not": { "$ref": "#" } }), json!({ "value": { "type": "string" } })]
            .map(object);
        assert_eq!(closed(&json!({ "anyOf": ways }), r#"{"not": "#), r#"{"not": {"value": ""}}"#);
    }
}
