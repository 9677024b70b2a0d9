//! The page's requests about documents.

use super::answer::{self, Answer, Refusal};
use super::{Visit, transfer};
use crate::daemon::{MAX_FILE_BYTES, MAX_REQUEST_BYTES, Operation, Request};
use crate::library::{self, Format};
use anyhow::Context;
use axum::http::{StatusCode, header};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use std::io;

async fn submit(visit: Visit, operation: Operation, mut request: Request) -> Answer {
    (request.file.name, request.from_page) = (visit.given("name").into(), true);
    Ok(answer::json(&visit.daemon.ask(operation, request, None).await))
}

pub async fn list(visit: Visit) -> Answer {
    let offset = visit.given("offset").parse().unwrap_or(0);
    submit(visit, Operation::ListDocs, Request { offset, ..Request::default() }).await
}

pub async fn add(mut visit: Visit) -> Answer {
    let server = visit.server.clone();
    let _turn = server.writing.lock().await;
    let mut request = Request::default();
    request.file.content = visit.read(MAX_FILE_BYTES).await?.into();
    request.file.replace = visit.given("replace") == "true";
    submit(visit, Operation::AddDoc, request).await
}

pub async fn remove(visit: Visit) -> Answer {
    submit(visit, Operation::RemoveDoc, Request::default()).await
}

/// The body is the quote.
pub async fn excerpt(mut visit: Visit) -> Answer {
    let text = String::from_utf8_lossy(&visit.read(MAX_REQUEST_BYTES).await?).into();
    let page = visit.given("page").parse().ok();
    submit(visit, Operation::Excerpt, Request { text, page, ..Request::default() }).await
}

/// The file itself. None is sent as a type in which a browser would run its markup.
pub async fn original(visit: Visit) -> Answer {
    let visit = &visit;
    let (folder, name) = (
        visit.server.config.docs.as_ref().context("There are no documents.")?,
        visit.given("name"),
    );
    let (file, format) = library::open(folder, name)
        .map_err(|error| Refusal(StatusCode::NOT_FOUND, error.to_string()))?;
    let (kind, manner) = match format {
        Format::Pdf => ("application/pdf", "inline"),
        Format::Html | Format::Markdown | Format::Text | Format::Csv => {
            ("text/plain; charset=utf-8", "inline")
        }
        _ => ("application/octet-stream", "attachment"),
    };
    let mut response =
        transfer::send(visit, kind, move |out| Ok(io::copy(&mut &file, out).map(drop)?));
    let name = utf8_percent_encode(name.rsplit('/').next().unwrap_or(name), NON_ALPHANUMERIC);
    let disposition = format!("{manner}; filename*=UTF-8''{name}").parse().expect("it is ASCII");
    response.headers_mut().insert(header::CONTENT_DISPOSITION, disposition);
    Ok(response)
}
