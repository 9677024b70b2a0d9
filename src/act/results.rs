//! What came of intents, as the `results` of a reply or a notice.

use crate::base::json::plain;
use crate::home::{Action, Failure, IntentReport, Outcome, OwnIntent};
use crate::language::Message;
use serde::Serialize;
use serde_json::{Map, Value};

/// One intent on one device.
#[derive(Debug, Serialize)]
pub struct ActionResult {
    pub intent: Action,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub slots: Map<String, Value>,
    pub outcome: ResultKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub setpoint: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// It is a question that the device has no reading for.
    #[serde(skip)]
    pub is_unanswered: bool,
    #[serde(skip)]
    pub failure: Option<Failure>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ResultKind {
    Sent,
    PassedOn,
    HandedOver,
    Done,
    Read,
    Failed,
}

impl ActionResult {
    pub fn list(reports: &[IntentReport]) -> Vec<Self> {
        let each = reports.iter().flat_map(|it| it.devices.iter().map(move |one| (it, one)));
        each.map(|(IntentReport { intent, heard, .. }, report)| {
            let action = &intent.action;
            let listens = intent.own.as_ref().is_some_and(OwnIntent::listens);
            let is_unanswered = match &report.outcome {
                Outcome::Read(state) => !state.as_ref().is_some_and(|it| it.answers(action)),
                Outcome::Failed(_) => false,
                _ => intent.question && listens && heard.is_none(),
            };
            let (outcome, state, reason) = match &report.outcome {
                Outcome::Sent => (ResultKind::Sent, None, None),
                Outcome::PassedOn => (ResultKind::PassedOn, None, None),
                Outcome::HandedOver => (ResultKind::HandedOver, None, None),
                Outcome::Notebook(_) | Outcome::Told if intent.question => {
                    (ResultKind::Read, None, None)
                }
                Outcome::Timer(_) | Outcome::Notebook(_) | Outcome::Told => {
                    (ResultKind::Done, None, None)
                }
                Outcome::Clock { .. } => (ResultKind::Read, None, None),
                Outcome::Read(state) => (ResultKind::Read, state.as_ref(), None),
                Outcome::Failed(failure) => {
                    (ResultKind::Failed, None, Some(Message::Failure(failure).to_string()))
                }
            };
            Self {
                intent: action.clone(),
                target: report.device.as_ref().map(|device| device.id.clone()),
                name: report.device.as_ref().map(|device| device.name.clone()),
                slots: report.slots.clone(),
                outcome,
                state: match &report.outcome {
                    Outcome::Clock { local, .. } => Some(local.to_string()),
                    _ => state.map(|state| state.value.clone()).or(heard.as_ref().map(plain)),
                },
                temperature: state.and_then(|state| state.temperature),
                setpoint: state.and_then(|state| state.setpoint),
                reason,
                failure: if let Outcome::Failed(it) = &report.outcome {
                    Some(it.clone())
                } else {
                    None
                },
                is_unanswered,
            }
        })
        .collect()
    }
}
