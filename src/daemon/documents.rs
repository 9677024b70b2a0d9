//! From a request about the documents to its reply.

use super::{Body, Code, Operation, Reply, Request};
use crate::base::state_folder::StateFolder;
use crate::engine::Model;
use crate::engine::Pace;
use crate::home::{Action, Intent};
use crate::language::Message;
use crate::library::{
    Answer, Answerer, Counts, Found, Question, Shelf, Source, Topic, spoken_name,
};
use crate::models::Models;
use anyhow::Result;
use std::path::Path;

const USUAL_RESULTS: usize = 5;
/// What the upstream model gets to read.
const ESCALATED_PASSAGES: usize = 12;
/// Files in one reply to a list request.
const LISTED: usize = 1000;

#[derive(Default)]
pub struct Documents {
    pub shelf: Option<Shelf>,
    pub answerer: Option<Answerer>,
}

impl Documents {
    pub fn open(
        folder: &Path,
        state: StateFolder,
        models: &Models,
        trained: [Model; 2],
        pace: &mut Pace,
    ) -> Result<Self> {
        let shelf = Shelf::open(folder, state, models.embedder.clone(), pace)?;
        Ok(Self { shelf: Some(shelf), answerer: Some(Answerer::new(models, trained)?) })
    }

    pub fn counts(&self) -> Option<Counts> {
        self.shelf.as_ref().map(Shelf::counts)
    }

    /// Does a little of what is to be done in the background. Returns false when nothing was.
    pub fn work(&mut self, pace: &mut Pace) -> Result<bool> {
        self.shelf.as_mut().map_or(Ok(false), |shelf| shelf.work(pace))
    }

    /// The passages for a question that found no answer, unless there are none.
    pub(super) fn nearest(&mut self, request: &Request, pace: &mut Pace) -> Option<Vec<Source>> {
        let (shelf, scope) = (self.shelf.as_mut()?, request.scope.as_deref());
        shelf
            .search(&request.text, scope, ESCALATED_PASSAGES, pace)
            .ok()
            .filter(|it| !it.is_empty())
    }

    /// The reply to a remark on the session's last answer. None if it is anything else.
    pub(super) fn remark(
        &mut self,
        request: &Request,
        earlier: &Topic,
        pace: &mut Pace,
    ) -> Option<Reply> {
        let question = Question { earlier: Some(earlier), ..request.question() };
        match self.shelf.as_mut()?.remark(self.answerer.as_ref()?, &question, pace) {
            // The parser has notes of its own kind, and sees to those.
            Ok(Some((Answer::Note(_), _))) | Ok(None) => None,
            Ok(Some((answer, topic))) => {
                Some(Reply { topic: Some(topic), ..answered(answer) }.at_cost(pace))
            }
            Err(error) => Some(Reply::failure(&error)),
        }
    }

    /// `earlier` is what the session's last question was about.
    /// `partial` gets the replies that come before the last, if the request asks for a stream.
    pub fn reply(
        &mut self,
        operation: Operation,
        request: &Request,
        earlier: Option<&Topic>,
        partial: &mut dyn FnMut(Reply),
        pace: &mut Pace,
    ) -> Reply {
        let Some(shelf) = &mut self.shelf else {
            return Reply::error(Code::NotConfigured, "Start piwit with --docs.");
        };
        if let Some(Err(error)) = shelf.needs_rescan().then(|| shelf.rescan(pace)) {
            return Reply::failure(&error);
        }
        let (text, scope, file) = (&*request.text, request.scope.as_deref(), &request.file);
        let changed = |()| Reply::new(Body::Changed { doc: file.name.clone() });
        let reply = match (operation, &mut self.answerer) {
            (Operation::Ask, Some(answerer)) => {
                let mut stream = |text: &str| {
                    if request.stream {
                        partial(Reply::new(Body::Partial { text: text.into() }).with_id(request));
                    }
                };
                let question = Question { earlier, ..request.question() };
                let asked = shelf.ask(answerer, &question, &mut stream, pace);
                asked.map(|(answer, topic)| Reply { topic: Some(topic), ..answered(answer) })
            }
            (Operation::ExcludeDoc | Operation::IncludeDoc, _) => {
                shelf.set_left_out(&file.name, operation == Operation::ExcludeDoc).map(changed)
            }
            (Operation::AddDoc, _) => {
                shelf.add(&file.name, &file.content, file.replace, pace).map(changed)
            }
            (Operation::RemoveDoc, _) => shelf.remove(&file.name, pace).map(changed),
            (Operation::Excerpt, _) => shelf
                .excerpt(&file.name, (request.page, &request.heading), text, pace)
                .map(|it| Reply::new(Body::Excerpt(it))),
            (Operation::ListDocs, _) => shelf.rescan(pace).map(|()| {
                let all = shelf.list(scope);
                Reply::new(Body::Documents {
                    total: all.len(),
                    documents: all.into_iter().skip(request.offset).take(LISTED).collect(),
                })
            }),
            _ => {
                let found = shelf.search(text, scope, request.limit.unwrap_or(USUAL_RESULTS), pace);
                found.map(|sources| Reply::new(Body::Passages { sources }))
            }
        };
        match (reply, shelf.unread()) {
            (Ok(Reply { body: Body::Unknown { .. }, is_remark: false, .. }), unread @ 1..) => {
                Reply::error(Code::NotReady, Message::DocumentsUnread(unread).to_string())
            }
            (Ok(reply), _) if operation.has_text() => reply.at_cost(pace),
            (Ok(reply), _) => reply,
            (Err(error), _) => Reply::failure(&error),
        }
    }
}

/// A note comes as an intent, which is still to be put to the gate.
pub(super) fn answered(answer: Answer) -> Reply {
    let remark = |body| Reply { is_remark: true, ..Reply::new(body) };
    let note = |action, text: String| {
        let intent =
            Intent::new(action, Vec::new(), [("text".into(), text.into())].into_iter().collect());
        remark(Body::of_intents(vec![Intent { is_verbatim: true, ..intent }]))
    };
    match answer {
        Answer::Found(found) => {
            let Found { text, gist, style, confidence, sources, conflicts, unanswered, .. } =
                *found;
            let lacking = |half| Body::Unknown {
                reason: Message::AsideUnanswered(half).to_string(),
                sources: None,
            };
            let also = unanswered.as_deref().map(|half| Reply::new(lacking(half)).into());
            Reply {
                also,
                ..Reply::new(Body::Answer {
                    answer: text,
                    gist,
                    style,
                    confidence,
                    sources,
                    conflicts,
                })
            }
        }
        Answer::Done(done) => remark(Body::Done { done }),
        Answer::NotDone(reason) => Reply {
            is_as_wished: true,
            ..remark(Body::Unknown { reason, sources: Some(Vec::new()) })
        },
        Answer::Note(text) => note(Action::AddNote, text),
        Answer::ForgetNote(text) => note(Action::ForgetNote, text),
        Answer::Ambiguous { products } => {
            let question = Message::WhichProduct(&products).to_string();
            Reply { choices: products.into(), ..Reply::new(Body::Clarify { question }) }
        }
        Answer::NotFound { nearest, is_close, reason } => {
            let reason = reason.unwrap_or_else(|| match nearest.first().filter(|_| is_close) {
                Some(best) => Message::NearestPlace(&spoken_name(&best.doc), best.page).to_string(),
                None => Message::NotInDocuments.to_string(),
            });
            Reply::new(Body::Unknown { reason, sources: Some(nearest) })
        }
    }
}
