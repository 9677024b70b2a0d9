//! A question that was declined, for a larger model: what that is told, and the checks on its answer.

use super::{Answer, Found, Question, Style, grounds::Facts};
use crate::language::{Brief, PROMPTS};
use crate::library::{Source, passages::sentences};
use serde::Deserialize;
use serde_json::json;

/// The upstream model gives no measure of its own.
const CONFIDENCE: f32 = 0.5;

#[derive(Deserialize)]
struct Proposal {
    passage: usize,
    #[serde(default)]
    answer: String,
}

pub fn brief(question: &str, passages: &[Source]) -> Brief {
    let numbered = (1..).zip(passages).map(|(number, it): (usize, _)| {
        json!({ "number": number, "document": it.doc, "heading": it.heading, "text": it.quote })
    });
    let properties = json!({
        "passage": { "enum": Vec::from_iter(0..=passages.len()) },
        "answer": { "type": "string", "maxLength": 400 },
    });
    Brief {
        instruction: PROMPTS.upstream_question.into(),
        case: json!({ "passages": numbered.collect::<Vec<_>>(), "question": question }),
        schema: json!({
            "type": "object", "properties": properties, "required": ["passage", "answer"], "additionalProperties": false,
        }),
    }
}

/// The answer, if there is one, or why it is refused. Unless a written one is wanted, and the
/// passage bears it out, the passage is the answer.
pub fn vet(
    question: &Question,
    passages: &[Source],
    proposal: &str,
) -> Result<Option<Answer>, String> {
    let Proposal { passage, answer } =
        serde_json::from_str(proposal).map_err(|_| "It is not the JSON that was asked for.")?;
    let Some(number) = passage.checked_sub(1) else { return Ok(None) };
    let source = passages.get(number).ok_or("It cites a passage that it was not given.")?.clone();
    let heading = source.heading.as_deref().unwrap_or_default();
    let facts = Facts::new(&format!("{}\n{heading}", source.doc), &source.quote, question.text);
    let is_borne_out = !answer.trim().is_empty()
        && answer.lines().flat_map(sentences).all(|sentence| facts.bear_out(sentence));
    let (text, style): (String, _) = match question.style {
        Style::Written if is_borne_out => (answer.trim().into(), Style::Written),
        _ => (source.quote.clone(), Style::Quoted),
    };
    Ok(Some(Answer::Found(Box::new(Found {
        gist: text.clone(),
        text,
        style,
        confidence: CONFIDENCE,
        sources: vec![source],
        ..Found::default()
    }))))
}
