//! What `parse` and `ask` share: the daemon's pipeline, with one request and one reply a line.

use crate::config::Config;
use crate::engine::Pace;
use crate::progress;
use crate::service::{Body, Kind, MAX_REQUEST_BYTES, Pipeline, Reply, Request};
use anyhow::Result;
use std::io::{self, BufRead, Read, Write};
use std::{process::ExitCode, time::Instant};

/// Opens the pipeline, and finishes what `serve` would do in the background.
pub fn prepare(config: &Config) -> Result<Pipeline> {
    let pace = &mut Pace::default();
    let mut pipeline = Pipeline::open(config, pace)?;
    if let Some(parser) = &mut pipeline.commands.parser {
        let bar = progress::spinner("calibrating");
        while parser.calibrate(pace)? {
            bar.tick();
        }
        bar.finish_and_clear();
    }
    if let Some(shelf) = &mut pipeline.documents.shelf {
        let bar = progress::steps("indexing", 0);
        while shelf.work(pace)? {
            if !bar.is_hidden() {
                let counts = shelf.counts()?;
                bar.set_length(counts.passages.into());
                bar.set_position(counts.embedded.into());
            }
        }
        bar.finish_and_clear();
    }
    Ok(pipeline)
}

/// Replies to `words`, failing if the reply is an error, or else to every line of stdin.
pub fn answer(
    pipeline: &mut Pipeline,
    kind: Kind,
    words: &[String],
    json: bool,
) -> Result<ExitCode> {
    let mut reply_to = |payload: &[u8]| {
        let (received, (request, refusal)) = (Instant::now(), Request::parse(payload));
        refusal.unwrap_or_else(|| pipeline.reply(kind, &request).to(&request, received))
    };
    let print = |reply: &Reply| {
        writeln!(io::stdout(), "{}", if json { reply.json() } else { plain(reply) })
    };
    if !words.is_empty() {
        let reply = reply_to(words.join(" ").as_bytes());
        print(&reply)?;
        return Ok(if reply.status == "error" { ExitCode::FAILURE } else { ExitCode::SUCCESS });
    }

    let (mut input, mut line) = (io::stdin().lock(), Vec::new());
    while input.by_ref().take(2 * MAX_REQUEST_BYTES as u64).read_until(b'\n', &mut line)? > 0 {
        let unread = if line.ends_with(b"\n") { 0 } else { input.skip_until(b'\n')? };
        print(&if unread > 0 {
            Reply::too_large(line.len() + unread)
        } else {
            reply_to(line.trim_ascii_end())
        })?;
        line.clear();
    }
    Ok(ExitCode::SUCCESS)
}

/// A reply for people to read.
pub fn plain(reply: &Reply) -> String {
    let cite = |source: &crate::docs::Source| match &source.heading {
        Some(heading) => format!("{}, {heading}", source.doc),
        None => source.doc.clone(),
    };
    let mut text = match &reply.body {
        Body::Intents { intents, .. } => {
            intents.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ")
        }
        Body::Answer { answer, sources, .. } => {
            format!("{answer} [{}]", sources.iter().map(cite).collect::<Vec<_>>().join("; "))
        }
        Body::Passages { sources } => sources.iter().map(cite).collect::<Vec<_>>().join("; "),
        Body::Clarify { question } => format!("clarify: {question}"),
        Body::Unknown { reason, .. } => format!("unknown: {reason}"),
        Body::Error { error } => format!("error: {}", error.message),
    }
    .replace(char::is_control, " ");
    for candidate in reply.candidates.iter().flatten() {
        text += &format!("\n  {candidate}");
    }
    text
}
