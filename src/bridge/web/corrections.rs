//! The page's requests about answers that the owner has put right.

use super::Visit;
use super::answer::{self, Answer, in_field};
use super::transfer::blocking;
use crate::library::{Correction, KeptCorrections};
use anyhow::Context;
use serde_json::json;

/// As long as a question may be, and about as long as the longest quote.
const MAX_QUESTION_BYTES: usize = 1000;
const MAX_ANSWER_BYTES: usize = 4000;

pub async fn list(visit: Visit) -> Answer {
    let state = visit.server.config.state()?;
    let all = blocking(move || Ok(KeptCorrections::new(state).all.corrections)).await?;
    Ok(answer::json(&json!({ "status": "ok", "corrections": all })))
}

pub async fn add(mut visit: Visit) -> Answer {
    let (correction, state) = (visit.json::<Correction>().await?, visit.server.config.state()?);
    let texts = [
        ("question", Some(&correction.question), MAX_QUESTION_BYTES),
        ("right", correction.right.as_ref(), MAX_ANSWER_BYTES),
    ];
    for (field, text, limit) in texts {
        if text.is_some_and(|it| it.len() > limit || !it.contains(char::is_alphanumeric)) {
            return Err(
                in_field(field, format!("That takes some words, up to {limit} bytes.")).into()
            );
        }
    }
    if correction.right.is_none() && correction.wrong.is_empty() {
        return Err(in_field("right", "Pick a passage, or type the answer.").into());
    }
    let _turn = visit.server.writing.lock().await;
    blocking(move || KeptCorrections::new(state).add(correction)).await?;
    answer::ok()
}

pub async fn take_back(visit: Visit) -> Answer {
    let (question, state) = (visit.given("question").to_owned(), visit.server.config.state()?);
    let (_turn, store) = (visit.server.writing.lock().await, state.clone());
    let gone = blocking(move || KeptCorrections::new(store).take_back(Some(&question))).await?;
    let gone = gone.context("That is forgotten already.")?;
    visit.server.ways_back.offer(|_| blocking(move || KeptCorrections::new(state).add(gone)))
}
