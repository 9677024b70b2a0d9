//! The one table of sessions: each one's dialogue, and the question that a yes in it would answer.

use crate::act::{Event, Origin, QUESTION_LIFE};
use crate::library::Topic;
use crate::understand::{Dialogue, News};
use indexmap::IndexMap;
use std::time::{Duration, Instant};

/// Beyond this many, the one that was used longest ago ends.
const MAX_SESSIONS: usize = 256;
/// Of one session. Beyond this many, the oldest is forgotten.
const MAX_DISPLACED: usize = 16;
pub const LIFETIME: Duration = Duration::from_secs(120);

/// A random text that names the box which issued it, for a session or a confirmation.
pub fn new_token(node: &str) -> String {
    format!("{node}:{}", uuid::Uuid::new_v4().simple())
}

/// The box that issued a token, unless it is a client's own.
pub fn issuer(token: &str) -> Option<&str> {
    let (node, random) = token.rsplit_once(':')?;
    (random.len() == 32 && hex::decode(random).is_ok()).then_some(node)
}

#[derive(Clone)]
pub struct Speaker {
    pub session: Option<String>,
    /// Where its replies go, which may tell apart two clients that share a session.
    pub address: Option<String>,
}

/// Something said in order to be acted on.
pub struct Utterance {
    /// Whether it is a plain yes or a plain no.
    pub agreement: Option<bool>,
    /// The question that it says it answers.
    pub token: Option<String>,
    pub origin: Origin,
}

/// What an utterance means for the open questions.
pub enum Hearing {
    /// A yes, as an event for the gate.
    Yes(Event),
    /// A no, which withdraws these questions.
    No(Vec<String>),
    /// A yes without a token, where another question has taken the place of an open one at the same
    /// address. Two clients may share that, so the question with this token is asked again.
    Doubted(String),
    /// A yes from a client whose question was ended by another client's in the same session.
    Displaced,
    /// A new request, which withdraws these questions.
    Other(Vec<String>),
}

struct Session {
    used: Instant,
    /// While it is lent to a turn, this is a blank one that only gathers news.
    dialogue: Dialogue,
    /// What its last question to the documents was about.
    topic: Option<Topic>,
    /// It stays when the gate has let it lapse, so that a late yes is told so.
    question: Option<Question>,
    /// The questions that were ended by other words than an answer, oldest first.
    displaced: Vec<Question>,
}

struct Question {
    token: String,
    text: String,
    asked: Instant,
    address: Option<String>,
}

#[derive(Default)]
pub struct Sessions {
    /// The one that was used longest ago first.
    all: IndexMap<String, Session>,
}

impl Sessions {
    /// One that is unknown or has expired starts empty.
    fn touch(&mut self, name: &str, now: Instant) -> &mut Session {
        self.all.retain(|_, session| now - session.used < LIFETIME);
        let known = self.all.shift_remove(name);
        if self.all.len() >= MAX_SESSIONS {
            self.all.shift_remove_index(0);
        }
        let fresh = || Session {
            used: now,
            dialogue: Dialogue::default(),
            topic: None,
            question: None,
            displaced: Vec::new(),
        };
        self.all.entry(name.into()).or_insert(Session { used: now, ..known.unwrap_or_else(fresh) })
    }

    /// For one turn.
    pub fn lend(&mut self, name: &str, now: Instant) -> Dialogue {
        std::mem::take(&mut self.touch(name, now).dialogue)
    }

    /// It gets the news that has come meanwhile.
    pub fn take_back(&mut self, name: &str, mut dialogue: Dialogue, now: Instant) {
        let own = &mut self.touch(name, now).dialogue;
        dialogue.news.append(&mut own.news);
        *own = dialogue;
    }

    pub fn tell(&mut self, name: &str, news: News, now: Instant) {
        self.touch(name, now).dialogue.news.push(news);
    }

    pub fn topic(&mut self, name: &str, now: Instant) -> &mut Option<Topic> {
        &mut self.touch(name, now).topic
    }

    /// Notes a question that the gate has asked. Returns the token of any that it replaces.
    pub fn asked(
        &mut self,
        name: &str,
        token: String,
        text: &str,
        address: Option<String>,
        now: Instant,
    ) -> Option<String> {
        let session = self.touch(name, now);
        session.question.take_if(|question| question.token == token);
        let replaced = session.end_question();
        // A yes to either would be for the same thing.
        session.displaced.retain(|it| (&*it.text, &it.address) != (text, &address));
        session.question = Some(Question { token, text: text.into(), asked: now, address });
        replaced
    }

    /// The token of a session's question.
    pub fn question(&self, name: &str) -> Option<String> {
        Some(self.all.get(name)?.question.as_ref()?.token.clone())
    }

    pub fn questions(&self) -> Vec<String> {
        self.all.keys().filter_map(|name| self.question(name)).collect()
    }

    /// A yes or a no is for the question whose token it carries, or else for its session's.
    /// Whatever else is said ends that question, so that a later yes confirms nothing.
    pub fn hear(&mut self, speaker: &Speaker, utterance: Utterance, now: Instant) -> Hearing {
        let Utterance { agreement, token, origin } = utterance;
        let session = speaker.session.as_ref().map(|name| self.touch(name, now));
        let mut ended = None;
        let token = match (agreement, token, session) {
            (None, token, session) => {
                let ended = session.and_then(|session| session.end_question());
                return Hearing::Other(token.into_iter().chain(ended).collect());
            }
            (Some(false), Some(token), Some(session)) => {
                ended = session.end_question();
                token
            }
            (_, Some(token), _) => token,
            (_, None, Some(Session { question: Some(question), displaced, .. })) => {
                let own = displaced.extract_if(.., |it| it.address == speaker.address).last();
                match own.filter(|it| now - it.asked < QUESTION_LIFE) {
                    Some(_) if question.address != speaker.address => return Hearing::Displaced,
                    Some(_) if agreement == Some(true) => {
                        return Hearing::Doubted(question.token.clone());
                    }
                    _ => {}
                }
                question.token.clone()
            }
            // It may answer a question of the parser's.
            (_, None, _) => return Hearing::Other(Vec::new()),
        };
        // A yes from before its question leaves that open.
        let is_early =
            |question: &Question| agreement == Some(true) && origin.received < question.asked;
        for session in self.all.values_mut() {
            let answered =
                session.question.take_if(|question| question.token == token && !is_early(question));
            if answered.is_some() && agreement == Some(false) {
                session.dialogue.news.push(News::Refused);
            }
        }
        match agreement {
            Some(true) => Hearing::Yes(Event::Agreed { token, origin }),
            _ => Hearing::No([token].into_iter().chain(ended).collect()),
        }
    }
}

impl Session {
    /// Ends the question for something else that was said. Returns its token.
    fn end_question(&mut self) -> Option<String> {
        let question = self.question.take()?;
        let token = question.token.clone();
        self.displaced.retain(|it| question.asked - it.asked < QUESTION_LIFE);
        self.displaced.push(question);
        self.displaced.drain(..self.displaced.len().saturating_sub(MAX_DISPLACED));
        Some(token)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn news_that_comes_while_a_dialogue_is_lent_is_kept() {
        let (mut sessions, now) = (Sessions::default(), Instant::now());
        let lent = sessions.lend("a", now);
        sessions.tell("a", News::AwaitsMode(vec!["climate.loft".into()]), now);
        sessions.take_back("a", lent, now);
        assert!(matches!(sessions.lend("a", now).news[..], [News::AwaitsMode(_)]));
    }
}
