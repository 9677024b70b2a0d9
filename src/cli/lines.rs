//! What `parse`, `ask` and `docs` share: the daemon's pipeline, with one request and one reply a line.

use crate::config::Config;
use crate::daemon::{
    Body, Documents, MAX_REQUEST_BYTES, Operation, Pipeline, Reply, Request, Status,
};
use crate::engine::Pace;
use crate::library::{Shelf, Source};
use crate::terminal::progress;
use crate::understand::Parser;
use anyhow::Result;
use std::io::{self, BufRead, Read, Write};
use std::{process::ExitCode, time::Instant};

/// Opens the pipeline, with its documents indexed.
pub fn prepare(config: &Config) -> Result<Pipeline> {
    let pace = &mut Pace::default();
    let mut pipeline = Pipeline::open(config, pace)?;
    if pipeline.commands.parser.as_ref().is_some_and(Parser::lacks_probe) {
        log::warn!("{} can't check commands yet; run `piwit model fit`", config.model);
    }
    if let Some(shelf) = &mut pipeline.documents.shelf {
        index(shelf, |_| false)?;
    }
    Ok(pipeline)
}

/// Indexes until all is done or `enough` says so, with a bar for the files and then the passages.
pub fn index(shelf: &mut Shelf, enough: impl Fn(&Shelf) -> bool) -> Result<()> {
    let bar = progress::steps("indexing", 0);
    while !enough(shelf) && shelf.work(&mut Pace::default())? {
        if !bar.is_hidden() {
            let counts = shelf.counts();
            let read = u64::from(counts.files + counts.skipped);
            let (label, done, all) = match counts.unread {
                0 => ("embedding", counts.embedded.into(), counts.passages.into()),
                unread => ("reading", read, read + unread as u64),
            };
            bar.set_message(label);
            bar.set_length(all);
            bar.set_position(done);
        }
    }
    bar.finish_and_clear();
    Ok(())
}

/// Reads the files again, if a request met damage in the index. Returns whether it had to.
pub fn mend(documents: &mut Documents) -> Result<bool> {
    let damaged = documents.shelf.as_mut().filter(|shelf| shelf.unread() > 0);
    Ok(damaged.map(|shelf| index(shelf, |_| false)).transpose()?.is_some())
}

/// Replies to `words`, failing if the reply is an error, or else to every line of stdin.
pub fn answer(
    operation: Operation,
    words: &[String],
    json: bool,
    mut handle: impl FnMut(&mut Request, &mut dyn FnMut(Reply)) -> Result<Reply>,
) -> Result<ExitCode> {
    let print = |reply: &Reply| {
        writeln!(io::stdout(), "{}", if json { reply.json() } else { plain(reply) })
    };
    let mut reply_to = |payload: &[u8]| {
        let (received, (mut request, refusal)) =
            (Instant::now(), Request::parse(operation, payload));
        request.today = Some(jiff::ZonedDateTime::now().date());
        // If stdout is closed, the last reply will tell.
        let mut partial = |reply| drop(print(&reply));
        refusal.map_or_else(
            || handle(&mut request, &mut partial).map(|reply| reply.to(&request, received)),
            Ok,
        )
    };
    if !words.is_empty() {
        let reply = reply_to(words.join(" ").as_bytes())?;
        print(&reply)?;
        return Ok(if reply.status == Status::Error {
            ExitCode::FAILURE
        } else {
            ExitCode::SUCCESS
        });
    }

    let (mut input, mut line) = (io::stdin().lock(), Vec::new());
    while input.by_ref().take(2 * MAX_REQUEST_BYTES as u64).read_until(b'\n', &mut line)? > 0 {
        let unread = if line.ends_with(b"\n") { 0 } else { input.skip_until(b'\n')? };
        print(&if unread > 0 {
            Reply::too_large(line.len() + unread)
        } else {
            reply_to(line.trim_ascii_end())?
        })?;
        line.clear();
    }
    Ok(ExitCode::SUCCESS)
}

/// A reply for people to read.
pub fn plain(reply: &Reply) -> String {
    let cite = |source: &Source| {
        let page = source.page.map(|page| format!("page {page}"));
        [Some(source.doc.clone()), page, source.heading.clone()]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(", ")
    };
    let mut text = match &reply.body {
        Body::Intents { intents, .. } => {
            intents.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ")
        }
        Body::Answer { answer, sources, conflicts, .. } => {
            let places = |lead, all: &[Source]| {
                let places =
                    Vec::from_iter(indexmap::IndexSet::<_>::from_iter(all.iter().map(cite)));
                if places.is_empty() {
                    String::new()
                } else {
                    format!(" [{lead}{}]", places.join("; "))
                }
            };
            let lacking =
                reply.also.as_deref().map(|it| format!(" {}", plain(it))).unwrap_or_default();
            format!(
                "{answer}{}{}{lacking}",
                places("", sources),
                places("otherwise in ", conflicts)
            )
        }
        Body::Done { done } => done.clone(),
        Body::Passages { sources } => {
            let line = |source: &Source| {
                format!("{:.2} {} [{}]", source.score, source.quote, cite(source))
                    .replace(char::is_control, " ")
            };
            return sources.iter().map(line).collect::<Vec<_>>().join("\n");
        }
        Body::Labels { ranking, reason } => {
            let scores =
                ranking.labels.iter().take(3).map(|it| format!("{} {:.2}", it.name, it.score));
            let unknown = if reason.is_some() { "unknown: " } else { "" };
            format!("{unknown}{}", Vec::from_iter(scores).join(", "))
        }
        Body::Fields { found, reason } => {
            format!(
                "{}{}",
                reason.as_ref().map_or(String::new(), |it| format!("unknown: {it} ")),
                found.json
            )
        }
        Body::Partial { text } => format!("partial: {text}"),
        Body::Clarify { question } | Body::Guess { question, .. } => format!("clarify: {question}"),
        Body::Unknown { reason, .. } => format!("unknown: {reason}"),
        Body::Error { error } => format!("error: {}", error.message),
        _ => reply.json(),
    }
    .replace(char::is_control, " ");
    for candidate in reply.candidates.iter().flatten() {
        text += &format!("\n  {candidate}");
    }
    text
}
