//! HTTP responses, and the headers that keep a browser from running anything but our own script.

use axum::Json;
use axum::http::{HeaderValue, StatusCode};
use axum::response::IntoResponse;
use serde_json::json;

const GUARDS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' data:; manifest-src 'self'; \
         form-action 'none'; frame-ancestors 'none'; base-uri 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "no-referrer"),
    ("cache-control", "no-store"),
];

pub use axum::response::Response;

pub type Answer = Result<Response, Refusal>;

pub struct Refusal {
    status: StatusCode,
    message: String,
    /// The name of the form's field that is at fault.
    field: Option<String>,
}

/// A mistake in one field of a form, by that field's name.
#[derive(Debug, thiserror::Error)]
#[error("{1}")]
pub struct InField(pub String, pub String);

impl Refusal {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), field: None }
    }
}

pub fn in_field(field: &str, message: impl Into<String>) -> anyhow::Error {
    InField(field.into(), message.into()).into()
}

impl From<anyhow::Error> for Refusal {
    fn from(error: anyhow::Error) -> Self {
        let field = error.downcast_ref::<InField>().map(|it| it.0.clone());
        Self { field, ..Self::new(StatusCode::BAD_REQUEST, format!("{error:#}")) }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let error = json!({ "message": self.message, "field": self.field });
        (self.status, Json(json!({ "status": "error", "error": error }))).into_response()
    }
}

pub fn ok() -> Answer {
    Ok(json(&json!({ "status": "ok" })))
}

/// The page shows the question and, after a yes, makes the request again with `anyway`.
pub fn consent(question: String) -> Answer {
    Ok(json(&json!({ "status": "clarify", "consent": question })))
}

pub fn json(value: &impl serde::Serialize) -> Response {
    Json(value).into_response()
}

pub async fn guarded(mut response: Response) -> Response {
    for (name, value) in GUARDS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
