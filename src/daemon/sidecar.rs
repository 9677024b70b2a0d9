//! `classify` and `extract`: the fields of their requests, and their replies.

use super::request::{Fields, Invalid, MAX_FIELD_BYTES, bad};
use super::{Body, Code, Operation, Reply, Request};
use crate::base::files::Source;
use crate::classify::{Classifier, Label};
use crate::engine::Pace;
use crate::extract::{self, Extractor};
use anyhow::{anyhow, bail};
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Value, json};
use std::path::Path;

const MAX_LABELS: usize = 200;
/// By estimate, a Pi 4 embeds this many in ten seconds. They are kept for the next request.
const MAX_EXAMPLES: usize = 1000;

#[derive(Deserialize)]
#[serde(untagged)]
enum Given {
    Names(Vec<String>),
    Described(IndexMap<String, Option<String>>),
}

impl Request {
    /// The request that a file stands for. It holds the labels or the schema, alone or in an object with other fields.
    pub fn from_file(file: &Path, operation: Operation) -> anyhow::Result<Self> {
        let field = if operation == Operation::Classify { "labels" } else { "schema" };
        let Source { name, text } = Source::read(file)?;
        let given: Value =
            serde_json::from_str(&text).map_err(|error| anyhow!("{name}: {error}"))?;
        let is_whole = given[field].is_object() || given[field].is_array();
        let mut fields = if is_whole { given } else { json!({ field: given }) };
        fields["text"] = field.into();
        match Self::parse(operation, fields.to_string().as_bytes()) {
            (_, Some(refusal)) => bail!("{name}: {}", refusal.miss().unwrap_or_default()),
            (request, None) => Ok(request),
        }
    }

    /// Takes the other's labels and schema, where it has none of its own.
    pub fn complete_with(&mut self, other: &Self) {
        if self.labels.is_empty() {
            self.labels.clone_from(&other.labels);
        }
        self.schema = self.schema.take().or_else(|| other.schema.clone());
    }
}

/// Empty if the request has none.
pub(super) fn labels(fields: &Fields) -> Result<Vec<Label>, Invalid> {
    let described =
        match fields.typed("labels", "a list of names, or an object of name to description")? {
            None => return Ok(Vec::new()),
            Some(Given::Names(names)) => names.into_iter().map(|name| (name, None)).collect(),
            Some(Given::Described(all)) => all,
        };
    let mut examples: IndexMap<String, Vec<String>> =
        fields.typed("examples", "an object of label to a list of texts")?.unwrap_or_default();
    if described.len() > MAX_LABELS || examples.values().flatten().count() > MAX_EXAMPLES {
        let limits =
            format!("A request has up to {MAX_LABELS} labels and {MAX_EXAMPLES} examples.");
        return Err(Invalid(Code::TooLarge, limits));
    }
    if described.keys().any(|name| name.trim().is_empty() || name.len() > MAX_FIELD_BYTES) {
        return Err(bad(format!("A label's name has from 1 to {MAX_FIELD_BYTES} bytes.")));
    }
    let label = |(name, description): (String, Option<String>)| {
        let examples = examples.swap_remove(&name).unwrap_or_default();
        Label { name, description: description.unwrap_or_default(), examples }
    };
    let labels = described.into_iter().map(label).collect();
    match examples.keys().next() {
        Some(name) => Err(bad(format!("`examples` has {name:?}, which is not in `labels`."))),
        None => Ok(labels),
    }
}

pub(super) fn schema(fields: &Fields) -> Result<Option<extract::Fields>, Invalid> {
    let schema = fields.typed::<serde_json::Map<_, _>>("schema", "a JSON Schema of an object")?;
    let read = schema.map(|it| extract::Fields::read(&Value::Object(it))).transpose();
    read.map_err(|problem| bad(format!("`schema` can't be used: {problem:#}.")))
}

pub(super) fn classified(classifier: &mut Classifier, request: &Request, pace: &mut Pace) -> Reply {
    if request.labels.is_empty() {
        return Reply::error(Code::BadRequest, "The request needs `labels`.");
    }
    match classifier.classify(&request.labels, &request.text, pace) {
        Ok(ranking) => Reply::decided(Body::of_labels(ranking), pace),
        Err(error) => Reply::failure(&error),
    }
}

pub(super) fn extracted(extractor: &mut Extractor, request: &Request, pace: &mut Pace) -> Reply {
    let Some(fields) = &request.schema else {
        return Reply::error(Code::BadRequest, "The request needs `schema`.");
    };
    match extractor.extract(fields, &request.text, request.today, pace) {
        Ok(found) => Reply::decided(Body::of_fields(found), pace),
        Err(error) => Reply::failure(&error),
    }
}
