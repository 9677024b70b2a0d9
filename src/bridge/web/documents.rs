//! The page's requests about documents.

use super::answer::{self, Answer};
use super::{Visit, transfer};
use crate::daemon::{MAX_FILE_BYTES, MAX_REQUEST_BYTES, Operation, Reply, Request};
use crate::library::{self, Format};
use anyhow::Context;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;
use std::io;

/// The longer side of a page's picture.
const PIXELS: u32 = 1600;

fn ask(
    visit: &Visit,
    operation: Operation,
    mut request: Request,
) -> impl Future<Output = Reply> + use<> {
    (request.file.name, request.from_page) = (visit.given("name").into(), true);
    let daemon = visit.daemon.clone();
    async move { daemon.ask(operation, request, None).await }
}

async fn submit(visit: Visit, operation: Operation, request: Request) -> Answer {
    Ok(answer::json(&ask(&visit, operation, request).await))
}

pub async fn list(visit: Visit) -> Answer {
    let offset = visit.given("offset").parse().unwrap_or(0);
    submit(visit, Operation::ListDocs, Request { offset, ..Request::default() }).await
}

pub async fn set_left_out(visit: Visit) -> Answer {
    let is_left_out = visit.given("left_out") == "true";
    let operation = if is_left_out { Operation::ExcludeDoc } else { Operation::IncludeDoc };
    submit(visit, operation, Request::default()).await
}

pub async fn add(mut visit: Visit) -> Answer {
    let server = visit.server.clone();
    let _turn = server.writing.lock().await;
    let mut request = Request::default();
    request.file.content = visit.read(MAX_FILE_BYTES).await?.into();
    request.file.replace = visit.given("anyway") == "true";
    let reply = ask(&visit, Operation::AddDoc, request).await;
    let (name, folder) = (visit.given("name"), server.config.docs.as_deref());
    let is_there = folder.is_some_and(|folder| library::open(folder, name).is_ok());
    if reply.fault().is_some() && is_there && visit.given("anyway") != "true" {
        return answer::consent(format!("Replace {name}? The old one is then gone."));
    }
    Ok(answer::json(&reply))
}

pub async fn remove(visit: Visit) -> Answer {
    let folder = visit.server.config.docs.as_deref().context("There are no documents.")?;
    let path = library::inside(&library::check_folder(folder)?, visit.given("name"))?;
    let held = path.is_file().then(|| std::fs::File::open(&path).ok()).flatten();
    let reply = ask(&visit, Operation::RemoveDoc, Request::default()).await;
    match held.filter(|_| reply.fault().is_none()) {
        Some(file) => visit.server.ways_back.offer_files(vec![(path, file)]),
        None => Ok(answer::json(&reply)),
    }
}

/// The body is the quote.
pub async fn excerpt(mut visit: Visit) -> Answer {
    let text = String::from_utf8_lossy(&visit.read(MAX_REQUEST_BYTES).await?).into();
    let page = visit.given("page").parse().ok();
    let heading = visit.given("heading").into();
    submit(visit, Operation::Excerpt, Request { text, page, heading, ..Request::default() }).await
}

/// A page of a PDF file as a picture. The body is the quote to mark.
pub async fn picture(mut visit: Visit) -> Answer {
    let quote = String::from_utf8_lossy(&visit.read(MAX_REQUEST_BYTES).await?).into_owned();
    let (folder, name) = (
        visit.server.config.docs.clone().context("There are no documents.")?,
        visit.given("name").to_owned(),
    );
    let page = visit
        .given("page")
        .parse()
        .ok()
        .filter(|page| *page > 0)
        .context("There is no such page.")?;
    let heading = visit.given("heading").to_owned();
    let turn = visit.server.drawing.clone().lock_owned().await;
    let drawing = transfer::blocking(move || {
        let (_turn, (_, format)) = (turn, library::open(&folder, &name)?);
        anyhow::ensure!(matches!(format, Format::Pdf), "Only a PDF file has pages to show.");
        library::draw_page(
            &library::check_folder(&folder)?.join(name),
            page,
            PIXELS,
            &quote,
            &heading,
        )
    });
    let drawing = drawing.await?;
    Ok(answer::json(
        &json!({ "status": "ok", "png": BASE64_STANDARD.encode(drawing.png), "marks": drawing.marks }),
    ))
}

/// The file itself. None is sent as a type in which a browser would run its markup.
pub async fn original(visit: Visit) -> Answer {
    let visit = &visit;
    let (folder, name) = (
        visit.server.config.docs.as_ref().context("There are no documents.")?,
        visit.given("name"),
    );
    let (file, format) = match library::open(folder, name) {
        Ok(opened) => opened,
        // A person sees this, in a tab of its own.
        Err(error) => return Ok((StatusCode::NOT_FOUND, error.to_string()).into_response()),
    };
    let (kind, manner) = match format {
        Format::Pdf => ("application/pdf", "inline"),
        Format::Html | Format::Markdown | Format::Text | Format::Csv | Format::Mail => {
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
