//! One labelled case, and whether a reply is right.

use crate::daemon::{Body, Operation, Reply, Request};
use crate::language::text::fold;
use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use std::collections::BTreeSet;

/// A pasted page is not an answer. Steps on several lines may be longer.
const MAX_ANSWER_WORDS: usize = 100;
const MAX_PROCEDURE_WORDS: usize = 250;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Right,
    Wrong,
    Declined,
    FalseAccept,
    LeftAlone,
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(["right", "wrong", "declined", "false_accept", "left_alone"][*self as usize])
    }
}

#[derive(Deserialize)]
struct Label {
    intent: Option<String>,
    #[serde(default)]
    targets: Vec<String>,
    /// A set without slot labels leaves this out, and its slots are not judged.
    slots: Option<Map<String, Value>>,
}

enum Wanted {
    Intents(Vec<Label>),
    Answer {
        any_of: Vec<String>,
        /// These make an answer wrong, as an outdated value does.
        never: Vec<String>,
        doc: Option<String>,
    },
    Label(Option<String>),
    /// `also` has, by field, other values that are right too.
    Fields {
        json: Map<String, Value>,
        also: Value,
    },
}

pub struct Case {
    pub request: Request,
    wanted: Wanted,
}

/// Without case and punctuation, and with a space at each end.
pub fn plain(text: &str) -> String {
    let text = fold(text);
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.fold(" ".into(), |all, word| all + word + " ")
}

fn comparable(value: &Value) -> String {
    match value {
        Value::String(text) => plain(text),
        Value::Array(all) => Vec::from_iter(all.iter().map(comparable)).join(","),
        _ => value.as_f64().map_or_else(|| value.to_string(), |number| number.to_string()),
    }
}

/// `is_right` is None if nothing was given.
fn verdict(has_answer: bool, is_right: Option<bool>) -> Verdict {
    match (has_answer, is_right) {
        (true, None) => Verdict::Declined,
        (true, Some(true)) => Verdict::Right,
        (true, Some(false)) => Verdict::Wrong,
        (false, None) => Verdict::LeftAlone,
        (false, Some(_)) => Verdict::FalseAccept,
    }
}

/// One entry for each device, so that "A and B" may come as one intent or as two.
pub fn effects(name: &str, targets: &[String], slots: Option<&Map<String, Value>>) -> Vec<String> {
    let slots: BTreeSet<_> =
        slots.into_iter().flatten().map(|(name, slot)| (name, comparable(slot))).collect();
    let targets = if targets.is_empty() { &[String::new()] } else { targets };
    targets.iter().map(|target| format!("{name} {target} {slots:?}")).collect()
}

impl Wanted {
    fn operation(&self) -> Operation {
        match self {
            Self::Intents(_) => Operation::Intent,
            Self::Answer { .. } => Operation::Ask,
            Self::Label(_) => Operation::Classify,
            Self::Fields { .. } => Operation::Extract,
        }
    }
}

impl Case {
    pub fn parse(line: &str) -> Result<Self> {
        let fields: Map<String, Value> =
            serde_json::from_str(line).context("it is not a JSON object")?;
        let field = |name: &str| fields.get(name).cloned().unwrap_or_default();
        let (text, wanted) = if fields.contains_key("question") {
            let any_of = serde_json::from_value(field("answers"))
                .context("`answers` must be a list of strings")?;
            (
                field("question"),
                Wanted::Answer {
                    any_of,
                    never: Option::deserialize(field("never"))
                        .context("`never`")?
                        .unwrap_or_default(),
                    doc: serde_json::from_value(field("doc")).context("`doc`")?,
                },
            )
        } else if fields.contains_key("label") {
            (
                field("text"),
                Wanted::Label(serde_json::from_value(field("label")).context("`label`")?),
            )
        } else if let Value::Object(json) = field("json") {
            (field("text"), Wanted::Fields { json, also: field("also") })
        } else {
            ensure!(
                fields.contains_key("intent") || fields.contains_key("intents"),
                "it needs `intent` or `label`, which may be null, or else `question` or `json`"
            );
            let labels = fields.get("intents").cloned().unwrap_or_else(|| json!([fields]));
            let mut labels: Vec<Label> = serde_json::from_value(labels)?;
            labels.retain(|label| label.intent.is_some());
            (field("text"), Wanted::Intents(labels))
        };
        let payload = json!({"text": text, "area": field("area"), "schema": field("schema"), "labels": field("labels")});
        let today = Option::deserialize(field("today")).context("`today`")?;
        match Request::parse(wanted.operation(), payload.to_string().as_bytes()) {
            (_, Some(Reply { body: Body::Error { error }, .. })) => bail!(error.message),
            (request, _) => Ok(Self {
                request: Request {
                    today: today.or(Some(jiff::ZonedDateTime::now().date())),
                    ..request
                },
                wanted,
            }),
        }
    }

    pub fn operation(&self) -> Operation {
        self.wanted.operation()
    }

    /// The label, for people to read. It is "nothing" if nothing may be done or said.
    pub fn wanted(&self) -> String {
        let label = |label: &Label| {
            let slots = label.slots.iter().flatten().map(|(name, value)| format!("{name}={value}"));
            label
                .intent
                .iter()
                .chain(&label.targets)
                .cloned()
                .chain(slots)
                .collect::<Vec<_>>()
                .join(" ")
        };
        match &self.wanted {
            _ if !self.has_answer() => "nothing".into(),
            Wanted::Intents(labels) => labels.iter().map(label).collect::<Vec<_>>().join("; "),
            Wanted::Label(label) => label.clone().unwrap_or_default(),
            Wanted::Fields { json, .. } => json!(json).to_string(),
            Wanted::Answer { any_of, doc, .. } => {
                format!("{} [{}]", any_of.join(" or "), doc.as_deref().unwrap_or("any"))
            }
        }
    }

    /// The document that holds the answer, if the label says.
    pub fn doc(&self) -> Option<&str> {
        if let Wanted::Answer { doc, .. } = &self.wanted { doc.as_deref() } else { None }
    }

    pub fn is_answered_by(&self, doc: &str, answer: &str) -> bool {
        let Wanted::Answer { any_of, never, .. } = &self.wanted else { return false };
        let limit = if answer.contains('\n') { MAX_PROCEDURE_WORDS } else { MAX_ANSWER_WORDS };
        let answer = plain(answer);
        self.doc().is_none_or(|wanted| std::path::Path::new(doc).ends_with(wanted))
            && answer.split_whitespace().count() <= limit
            && any_of.iter().any(|span| answer.contains(&plain(span)))
            && !never.iter().any(|span| answer.contains(&plain(span)))
    }

    pub fn has_answer(&self) -> bool {
        match &self.wanted {
            Wanted::Intents(labels) => !labels.is_empty(),
            Wanted::Answer { any_of, .. } => !any_of.is_empty(),
            Wanted::Label(label) => label.is_some(),
            Wanted::Fields { .. } => true,
        }
    }

    /// One for each field that is to be extracted, or else just one.
    pub fn judge(&self, reply: &Reply) -> Vec<Verdict> {
        let right = match (&self.wanted, &reply.body) {
            (Wanted::Fields { json, also }, Body::Fields { found, .. }) => {
                let judge = |(name, wanted): (&String, &Value)| {
                    let mut right = also[name].as_array().into_iter().flatten().chain([wanted]);
                    let got = Some(&found.json[name]).filter(|it| !it.is_null());
                    verdict(
                        !wanted.is_null(),
                        got.map(|got| right.any(|it| comparable(it) == comparable(got))),
                    )
                };
                return json.iter().map(judge).collect();
            }
            (Wanted::Label(wanted), Body::Labels { ranking, reason: None }) => {
                ranking.label == *wanted
            }
            (Wanted::Intents(labels), Body::Intents { intents, .. }) => {
                let with_slots = labels.iter().any(|label| label.slots.is_some());
                let wanted = labels.iter().flat_map(|l| {
                    effects(l.intent.as_deref().unwrap_or_default(), &l.targets, l.slots.as_ref())
                });
                let got = intents.iter().flat_map(|i| {
                    effects(i.action.name(), &i.targets, with_slots.then_some(&i.slots))
                });
                let mut sides: [Vec<_>; 2] = [wanted.collect(), got.collect()];
                sides.iter_mut().for_each(|side| side.sort());
                sides[0] == sides[1]
            }
            (Wanted::Answer { .. }, Body::Answer { answer, sources, .. }) => {
                self.is_answered_by(sources.first().map_or("", |it| &it.doc), answer)
            }
            _ => return vec![verdict(self.has_answer(), None)],
        };
        vec![verdict(self.has_answer(), Some(right))]
    }
}
