//! Every candidate passes here, whoever has proposed it. Only this module can make a `Checked`.

mod opinion;
mod words;

pub use words::obstacle;

use super::Setting;
use super::candidate::Candidate;
use super::doubt::{Doubt, Weight};
use super::propose::{Command, Proposal};

#[derive(Clone)]
pub struct Checked {
    candidate: Candidate,
    was_plain: bool,
}

impl std::ops::Deref for Checked {
    type Target = Candidate;

    fn deref(&self) -> &Candidate {
        &self.candidate
    }
}

/// Takes out the candidates that leave over something that matters, and notes the doubts on the others.
pub fn check(proposal: Proposal, setting: Setting) -> Proposal<Checked> {
    // The rest of the sentence, after a question that may go on there.
    let mut in_question = "";
    let checked = |Command { candidates, mut refusal, mut reason, heard, asks }: Command| {
        let (mut passed, is_asked) =
            (Vec::new(), !heard.is_empty() && in_question.contains(&heard));
        if asks && words::may_go_on(&heard) {
            let rest = setting.text.split_once(&heard).unwrap_or_default().1;
            in_question = rest.split(['?', '.', ';']).next().unwrap_or_default();
        }
        for mut candidate in candidates {
            if let Some(obstacle) = obstacle(&candidate, setting) {
                refusal += candidate.support.confidence;
                reason = reason.or(Some(obstacle.reason));
                continue;
            }
            let doubts = words::doubts(&candidate, setting);
            doubts.into_iter().for_each(|doubt| candidate.doubt_if(true, doubt));
            candidate.doubt_if(setting.home.addressee(setting.text).is_some(), Doubt::Reported);
            candidate.doubt_if(is_asked && !candidate.intent.question, Doubt::Question);
            passed.push(Checked { was_plain: candidate.is_explained(), candidate });
        }
        Command { candidates: passed, refusal, reason, heard, asks }
    };
    let Proposal { commands, sentence, is_final, is_answer } = proposal;
    Proposal {
        commands: commands.into_iter().map(checked).collect(),
        sentence,
        is_final,
        is_answer,
    }
}

impl Checked {
    pub fn has_doubt(&self, weight: Weight) -> bool {
        self.doubts.iter().any(|doubt| doubt.weight() == weight)
    }

    /// Whether its intent's examples accounted for every word, whatever the model has said since.
    pub fn was_plain(&self) -> bool {
        self.was_plain
    }

    /// As `decide` has judged it.
    pub(super) fn settled(mut self, confidence: f32, doubt: Option<Doubt>) -> Self {
        (self.candidate.support.confidence, self.candidate.doubts) =
            (confidence, Vec::from_iter(doubt));
        self
    }
}
