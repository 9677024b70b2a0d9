//! Runs Poppler's `pdftohtml` as a child with limits, so that a bad file can't harm the daemon.

use super::super::xml::{self, Node};
use super::super::{NotNow, marks};
use super::{Frame, Page};
use anyhow::{Result, bail, ensure};
use rustix::process::{Pid, Resource, Rlimit, prlimit};
use std::io::{self, Read};
use std::process::{Command, Stdio};
use std::{collections::HashMap, path::Path, thread};

const MAX_CPU_SECONDS: u64 = 600;
const MAX_MEMORY: u64 = 768 << 20;
/// About 10,000 pages.
const MAX_OUTPUT: u64 = 128 << 20;
const MAX_PIECES_A_PAGE: usize = 20_000;
/// Complaints that mean that text was lost. Poppler has many more that don't.
const LOSSES: [&str; 6] =
    ["stream", "Unknown operator", "Illegal character", "Kid object", "Weird page", "Page count"];

pub(super) fn xml(path: &Path, warnings: &mut Vec<String>) -> Result<String> {
    let (output, complaints) = run(path)?;
    if LOSSES.iter().any(|loss| complaints.contains(loss)) {
        warnings.push("it is damaged, so some text may be missing".into());
    }
    Ok(String::from_utf8_lossy(&output).into())
}

pub(super) fn pages(xml: &str) -> Result<Vec<Page>> {
    let (mut pages, mut fonts) = (Vec::<Page>::new(), HashMap::new());
    let (mut frame, mut in_bold) = (None, false);
    xml::walk(xml, |node| match node {
        Node::Open("page", page) => {
            pages.push(Page { height: page.number("height").unwrap_or(0.0), frames: Vec::new() });
        }
        Node::Open("fontspec", font) => {
            let family = font.get("family").unwrap_or_default().to_lowercase();
            let fixed = ["mono", "courier", "consolas", "cmtt"].iter().any(|f| family.contains(f));
            fonts.insert(font.get("id"), (font.number("size").unwrap_or(0.0), fixed));
        }
        Node::Open("text", text) => {
            let [left, top, width, height] = ["left", "top", "width", "height"]
                .map(|name| text.number::<i32>(name).unwrap_or(0) as f32);
            let (size, fixed_width) = fonts.get(&text.get("font")).copied().unwrap_or_default();
            let (right, bottom, text) = (left + width, top + height, String::new());
            frame = Some(Frame { left, right, top, bottom, size, bold: true, fixed_width, text });
        }
        Node::Open("b", _) => in_bold = true,
        Node::Close("b") => in_bold = false,
        Node::Text(text) => frame.iter_mut().for_each(|frame| {
            frame.bold &= in_bold || text.trim().is_empty();
            frame.text += text;
        }),
        Node::Close("text") => {
            if let (Some(page), Some(frame)) = (pages.last_mut(), frame.take()) {
                page.frames
                    .extend(Some(frame).filter(|frame| !marks::tidy(&frame.text).is_empty()));
            }
        }
        _ => {}
    })?;
    ensure!(!pages.is_empty(), "corrupt: it has no pages");
    ensure!(
        pages.iter().all(|page| page.frames.len() <= MAX_PIECES_A_PAGE),
        "too large; the limit is {MAX_PIECES_A_PAGE} pieces of text on a page"
    );
    Ok(pages)
}

/// The XML, and the start of what Poppler complained of.
fn run(path: &Path) -> Result<(Vec<u8>, String)> {
    // `-hidden` takes the text that OCR lays over a scan. `-nodrm` reads a file that opens without
    // a password, as `pdftotext` does. `-i` leaves the pictures, so that nothing is written.
    let mut child = Command::new("pdftohtml")
        .args(["-xml", "-stdout", "-i", "-hidden", "-nodrm", "-enc", "UTF-8"])
        .arg(std::path::absolute(path)?)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(|error| {
            NotNow(format!(
                "can't run pdftohtml ({error}); install poppler-utils and restart piwit"
            ))
        })?;
    for (resource, limit) in [(Resource::Cpu, MAX_CPU_SECONDS), (Resource::As, MAX_MEMORY)] {
        let limit = Rlimit { current: Some(limit), maximum: Some(limit) };
        // This fails only if the child has ended, or has a lower limit already.
        let _ = prlimit(Some(Pid::from_child(&child)), resource, limit);
    }
    let (out, mut err) = child.stdout.take().zip(child.stderr.take()).expect("both are piped");
    let (mut output, mut complaints) = (Vec::new(), Vec::new());
    let read = thread::scope(|scope| {
        scope.spawn(|| {
            err.by_ref().take(1 << 16).read_to_end(&mut complaints)?;
            io::copy(&mut err, &mut io::sink())
        });
        // Dropping the pipe ends a child that has more to write.
        out.take(MAX_OUTPUT).read_to_end(&mut output)
    });
    let (status, complaints) = (child.wait()?, String::from_utf8_lossy(&complaints).into_owned());
    ensure!((read? as u64) < MAX_OUTPUT, "too large; the limit is about 10,000 pages of text");
    match status.code() {
        Some(0) => Ok((output, complaints)),
        _ if complaints.contains("password") => bail!("encrypted; save a copy without a password"),
        Some(_) => bail!("corrupt: {}", marks::tidy(complaints.lines().next().unwrap_or("no PDF"))),
        None => bail!(NotNow(format!(
            "the PDF reader was stopped ({status}); it may use {MAX_CPU_SECONDS} s and {} MiB",
            MAX_MEMORY >> 20
        ))),
    }
}
