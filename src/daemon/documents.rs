//! From a request about the documents to its reply.

use super::{Body, Code, Operation, Reply, Request};
use crate::engine::Model;
use crate::engine::Pace;
use crate::language::Message;
use crate::library::{Answer, Answerer, Counts, Question, Shelf, Source, Topic, spoken_name};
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
    pub fn open(folder: &Path, models: &Models, reader: Model, pace: &mut Pace) -> Result<Self> {
        let shelf = Shelf::open(folder, &models.state_dir, models.embedder.clone(), pace)?;
        Ok(Self { shelf: Some(shelf), answerer: Some(Answerer::new(models, reader)?) })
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
        let changed = |()| Body::Changed { doc: file.name.clone() };
        let (mut topic, mut choices) = (None, Vec::new());
        let body = match (operation, &mut self.answerer) {
            (Operation::Ask, Some(answerer)) => {
                let mut stream = |text: &str| {
                    if request.stream {
                        partial(Reply::new(Body::Partial { text: text.into() }).with_id(request));
                    }
                };
                let question = Question { earlier, ..request.question() };
                shelf.ask(answerer, &question, &mut stream, pace).map(|(answer, about)| {
                    topic = Some(about);
                    if let Answer::Ambiguous { products } = &answer {
                        choices = products.to_vec();
                    }
                    answered(answer)
                })
            }
            (Operation::AddDoc, _) => {
                shelf.add(&file.name, &file.content, file.replace, pace).map(changed)
            }
            (Operation::RemoveDoc, _) => shelf.remove(&file.name, pace).map(changed),
            (Operation::Excerpt, _) => {
                shelf.excerpt(&file.name, request.page, text, pace).map(Body::Excerpt)
            }
            (Operation::ListDocs, _) => shelf.rescan(pace).map(|()| {
                let all = shelf.list(scope);
                Body::Documents {
                    total: all.len(),
                    documents: all.into_iter().skip(request.offset).take(LISTED).collect(),
                }
            }),
            _ => {
                let found = shelf.search(text, scope, request.limit.unwrap_or(USUAL_RESULTS), pace);
                found.map(|sources| Body::Passages { sources })
            }
        };
        match (body, shelf.unread()) {
            (Ok(Body::Unknown { .. }), unread @ 1..) => {
                Reply::error(Code::NotReady, Message::DocumentsUnread(unread).to_string())
            }
            (Ok(body), _) if operation.has_text() => {
                Reply { topic, choices, ..Reply::decided(body, pace) }
            }
            (Ok(body), _) => Reply::new(body),
            (Err(error), _) => Reply::failure(&error),
        }
    }
}

pub(super) fn answered(answer: Answer) -> Body {
    match answer {
        Answer::Found { text, gist, style, confidence, sources } => {
            Body::Answer { answer: text, gist, style, confidence, sources }
        }
        Answer::Ambiguous { products } => {
            Body::Clarify { question: Message::WhichProduct(&products).to_string() }
        }
        Answer::NotFound { nearest, is_close } => {
            let reason = match nearest.first().filter(|_| is_close) {
                Some(best) => Message::NearestPlace(&spoken_name(&best.doc), best.page).to_string(),
                None => Message::NotInDocuments.to_string(),
            };
            Body::Unknown { reason, sources: Some(nearest) }
        }
    }
}
