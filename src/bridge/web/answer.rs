//! HTTP responses, and the headers that keep a browser from running anything but our own script.

use http_body_util::{BodyExt, Full, combinators::UnsyncBoxBody};
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::{StatusCode, body::Bytes};
use serde_json::json;

const GUARDS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; \
         form-action 'none'; frame-ancestors 'none'; base-uri 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "no-referrer"),
    ("cache-control", "no-store"),
];

pub type Response = hyper::Response<UnsyncBoxBody<Bytes, std::io::Error>>;
pub type Answer = Result<Response, Refusal>;

pub struct Refusal(pub StatusCode, pub String);

impl From<anyhow::Error> for Refusal {
    fn from(error: anyhow::Error) -> Self {
        Self(StatusCode::BAD_REQUEST, format!("{error:#}"))
    }
}

pub fn bytes(kind: &'static str, content: impl Into<Bytes>) -> Response {
    let mut response =
        Response::new(Full::new(content.into()).map_err(|never| match never {}).boxed_unsync());
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(kind));
    response
}

pub fn json(value: &impl serde::Serialize) -> Response {
    bytes("application/json", serde_json::to_vec(value).expect("it is plain data"))
}

pub fn guarded(answer: Answer) -> Response {
    let mut response = answer.unwrap_or_else(|Refusal(status, message)| {
        let mut response = json(&json!({ "status": "error", "error": { "message": message } }));
        *response.status_mut() = status;
        response
    });
    for (name, value) in GUARDS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
