//! From the words of a command to its reply.

use super::{Body, Code, Reply, Request, sessions::new_token};
use crate::classify::Classifier;
use crate::engine::Pace;
use crate::language::{Brief, Message};
use crate::understand::{Dialogue, Parser, Referral, Tools, Verdict, agreement};

type Opener = Box<dyn Fn(&mut Pace) -> anyhow::Result<Parser>>;

pub struct Commands {
    pub parser: Option<Parser>,
    /// On a box without one, the first request that brings `tools` opens this, and it may then need its probe.
    pub(super) for_guests: Option<Parser>,
    pub(super) open_for_guests: Opener,
    pub(super) has_had_tools: bool,
    pub classifier: Classifier,
    /// Whether a reply lists the readings that were weighed.
    pub explain: bool,
    /// How many tokens the upstream model can hold, if there is one.
    pub upstream_context: Option<usize>,
    /// The box's name, for tokens.
    pub node: String,
}

pub struct Reading {
    pub reply: Reply,
    pub referral: Referral,
    /// What to ask the upstream model, if it may understand what ours did not.
    pub brief: Option<Brief>,
    /// A question beside the commands, for the documents.
    pub aside: Option<String>,
    /// Whether it has the form of a question, which a note may answer.
    pub asks: bool,
}

impl Commands {
    pub fn ready_parser(&mut self) -> anyhow::Result<&mut Parser> {
        match &mut self.parser {
            Some(parser) if parser.is_behind_home() => anyhow::bail!("{}", Message::Learning),
            Some(parser) if parser.has_intents() => Ok(parser),
            _ => anyhow::bail!("{}", Message::NoCatalogue),
        }
    }

    pub fn check_steps(
        &mut self,
        routine: &str,
        steps: &[String],
        pace: &mut Pace,
    ) -> anyhow::Result<()> {
        let problems = self.ready_parser()?.check_steps(routine, steps, pace)?;
        anyhow::ensure!(problems.is_empty(), problems.join(" "));
        Ok(())
    }

    /// `acts` tells that the intents will be carried out.
    pub fn read(
        &mut self,
        request: &Request,
        acts: bool,
        dialogue: &mut Dialogue,
        pace: &mut Pace,
    ) -> Reading {
        let plain = |reply, referral| Reading {
            reply,
            referral,
            brief: None,
            aside: None,
            asks: referral == Referral::Only,
        };
        let lacking = |message| plain(Reply::error(Code::NotConfigured, message), Referral::Only);
        let tools = match request.tools.clone().map(Tools::read).transpose() {
            Ok(tools) => tools,
            Err(problem) => {
                return plain(Reply::error(Code::BadRequest, format!("{problem:#}")), Referral::No);
            }
        };
        self.has_had_tools |= tools.is_some();
        if tools.is_some() && self.parser.is_none() && self.for_guests.is_none() {
            match (self.open_for_guests)(pace) {
                Ok(parser) => self.for_guests = Some(parser),
                Err(error) => return plain(Reply::failure(&error), Referral::No),
            }
        }
        let Some(parser) =
            self.parser.as_mut().or(self.for_guests.as_mut().filter(|_| tools.is_some()))
        else {
            return lacking("Start piwit with --devices or --intents, or send `tools`.".into());
        };
        let lacks_intents = !parser.has_intents() && tools.is_none();
        if parser.is_behind_home() && lacks_intents {
            return plain(
                Reply::error(Code::NotReady, Message::Learning.to_string()),
                Referral::Only,
            );
        }
        if lacks_intents {
            return lacking(Message::NoCatalogue.to_string());
        }
        let said = request.said(acts);
        let unknown = |reason: Message| Body::Unknown { reason: reason.to_string(), sources: None };
        let is_for_another_question = request.confirmation.is_some()
            && request.confirmation != dialogue.confirmation
            && agreement(said.text) == Some(true);
        if is_for_another_question {
            return plain(Reply::decided(unknown(Message::QuestionEnded), pace), Referral::No);
        }
        let parsed = match &tools {
            Some(tools) => parser.parse_with(tools, &said, dialogue, pace),
            None => parser.parse(&said, dialogue, pace),
        };
        let parsed = match parsed {
            Ok(parsed) => parsed,
            Err(error) => return plain(Reply::failure(&error), Referral::No),
        };
        let is_as_wished =
            matches!(&parsed.verdict, Verdict::Declined(reason) if reason.is_as_wished());
        let choices = if let Verdict::Clarify(_, choices) = &parsed.verdict {
            choices.clone()
        } else {
            Vec::new()
        };
        let (body, brief) = match parsed.verdict {
            Verdict::Intents(intents) => (Body::of_intents(intents), None),
            Verdict::Guess(guess) => {
                let question = Message::Confirm(parser.home(), &guess).to_string();
                let token = dialogue.confirmation.insert(new_token(&self.node)).clone();
                (Body::of_guess(question, guess, token), None)
            }
            Verdict::Clarify(question, _) => (Body::Clarify { question }, None),
            // The session has lapsed, or piwit has restarted since it asked.
            Verdict::Declined(_) if acts && agreement(said.text) == Some(true) => {
                return plain(Reply::decided(unknown(Message::QuestionEnded), pace), Referral::No);
            }
            Verdict::Declined(reason) => {
                let is_open = reason.may_be_understood_elsewhere() && tools.is_none();
                let brief = self
                    .upstream_context
                    .filter(|_| is_open)
                    .and_then(|tokens| parser.brief(&said, tokens, pace).ok());
                (unknown(Message::Declined(&reason)), brief)
            }
        };
        let candidates = self.explain.then_some(parsed.candidates);
        let unanswered =
            |aside: &String| Reply::new(unknown(Message::AsideUnanswered(aside))).into();
        let also = parsed.aside.as_ref().map(unanswered);
        Reading {
            aside: parsed.aside,
            asks: parsed.asks,
            reply: Reply { candidates, also, choices, is_as_wished, ..Reply::decided(body, pace) },
            referral: parsed.referral,
            brief,
        }
    }
}
