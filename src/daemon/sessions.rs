//! The one table of sessions: each one's dialogue, and the question that a yes in it would answer.

use crate::act::{Event, Origin};
use crate::library::Topic;
use crate::understand::Dialogue;
use indexmap::IndexMap;
use std::time::{Duration, Instant};

/// Beyond this many, the one that was used longest ago ends.
const MAX_SESSIONS: usize = 256;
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
    /// A yes from a client whose question was ended by another client's in the same session.
    Displaced,
    /// A new request, which withdraws these questions.
    Other(Vec<String>),
}

struct Session {
    used: Instant,
    dialogue: Dialogue,
    /// What its last question to the documents was about.
    topic: Option<Topic>,
    /// It stays when the gate has let it lapse, so that a late yes is told so.
    question: Option<Question>,
    /// The address of a client whose question was ended by what another client said.
    displaced: Option<Option<String>>,
}

struct Question {
    token: String,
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
            displaced: None,
        };
        self.all.entry(name.into()).or_insert(Session { used: now, ..known.unwrap_or_else(fresh) })
    }

    pub fn dialogue(&mut self, name: &str, now: Instant) -> &mut Dialogue {
        &mut self.touch(name, now).dialogue
    }

    pub fn topic(&mut self, name: &str, now: Instant) -> &mut Option<Topic> {
        &mut self.touch(name, now).topic
    }

    /// Notes a question that the gate has asked. Returns the token of any that it replaces.
    pub fn asked(
        &mut self,
        name: &str,
        token: String,
        address: Option<String>,
        now: Instant,
    ) -> Option<String> {
        let session = self.touch(name, now);
        let replaced = session.end_question(&address);
        session.question = Some(Question { token, asked: now, address });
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
                let ended = session.and_then(|session| session.end_question(&speaker.address));
                return Hearing::Other(token.into_iter().chain(ended).collect());
            }
            (Some(false), Some(token), Some(session)) => {
                ended = session.end_question(&speaker.address);
                token
            }
            (_, Some(token), _) => token,
            (_, None, Some(Session { question: Some(question), displaced, .. })) => {
                let is_displaced = displaced.take_if(|it| *it == speaker.address).is_some();
                if is_displaced && question.address != speaker.address {
                    return Hearing::Displaced;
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
                session.dialogue.note_refusal();
            }
        }
        match agreement {
            Some(true) => Hearing::Yes(Event::Agreed { token, origin }),
            _ => Hearing::No([token].into_iter().chain(ended).collect()),
        }
    }
}

impl Session {
    /// Ends the question for something that the client at this address said. Returns its token.
    fn end_question(&mut self, by: &Option<String>) -> Option<String> {
        self.displaced.take_if(|displaced| displaced == by);
        let Question { token, address, .. } = self.question.take()?;
        if address != *by {
            self.displaced = Some(address);
        }
        Some(token)
    }
}
