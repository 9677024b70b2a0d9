//! One request within its session: read, propose, check, decide and remember.

use super::check::check;
use super::decide::Decision;
use super::propose::{PRODUCERS, Producer, Request};
use super::{Dialogue, Guess, Parsed, Parser, Referral, Said, Scored, Setting, Verdict, routing};
use crate::engine::Pace;
use anyhow::Result;

/// What came of one sentence.
pub(super) struct Understood {
    pub decision: Decision,
    pub readings: Vec<Scored>,
    /// A question beside the commands that is none of the intents.
    pub for_documents: Option<String>,
    pub is_answer: bool,
}

impl Parser {
    pub fn parse(
        &mut self,
        said: &Said,
        dialogue: &mut Dialogue,
        pace: &mut Pace,
    ) -> Result<Parsed> {
        self.stored.catch_up();
        dialogue.begin(self.revision, self.setting(said));
        let as_guessed = self.home.with_others(&self.guessed_devices(said.text));
        let home = as_guessed.as_ref().unwrap_or(&self.home);
        let setting = Setting { home, memory: &dialogue.memory, ..self.setting(said) };

        let request = self.read(setting, pace)?;
        let understood = self.understand(&PRODUCERS, &request, pace)?;
        let Understood { mut decision, readings, for_documents, is_answer } = understood;
        decision = self.with_truest_reason(decision, &request);
        let referral = if is_answer { Referral::No } else { routing::referral(&decision, setting) };
        let mut verdict = self.verdict(&decision, setting, pace)?;

        let (tokens, was_guess) = (request.tokens, dialogue.memory.has_open_guess());
        if !is_answer {
            dialogue.said = said.text.into();
        }
        match &verdict {
            Verdict::Intents(intents) if was_guess && is_answer => {
                self.remembered.iter().for_each(|all| all.add(Guess::new(&dialogue.said, intents)))
            }
            Verdict::Guess(intents) if self.is_remembered(&dialogue.said, intents) => {
                verdict = Verdict::Intents(intents.clone())
            }
            _ => {}
        }
        dialogue.remember(decision, &verdict, &tokens);
        let (candidates, asks) = (readings, routing::asks(said.text));
        Ok(Parsed { verdict, candidates, referral, aside: for_documents, asks })
    }

    /// Asks the producers in turn, until one's proposal is good enough. Failing that, the best stands.
    pub(super) fn understand(
        &self,
        producers: &[Producer],
        request: &Request,
        pace: &mut Pace,
    ) -> Result<Understood> {
        let mut best: Option<Understood> = None;
        for produce in producers {
            let Some(proposal) = produce(self, request, pace)? else { continue };
            let is_final = proposal.is_final;
            let mut new = self.decide(check(proposal, request.setting), request.setting, pace)?;
            if let Some(mut old) = best {
                old.readings.append(&mut new.readings);
                let is_better = new.decision.merit() > old.decision.merit();
                new = if is_better { Understood { readings: old.readings, ..new } } else { old };
            }
            if is_final || new.decision.is_sure() {
                return Ok(new);
            }
            best = Some(new);
        }
        Ok(best.unwrap_or_else(Understood::nothing))
    }
}

impl Understood {
    fn nothing() -> Self {
        let decision = Decision::Decline(crate::language::Reason::NoMatch);
        Self { decision, readings: Vec::new(), for_documents: None, is_answer: false }
    }
}
