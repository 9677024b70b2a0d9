//! A saved mail, with its attachments and without the history that it quotes.

use super::{Format, Outline, Scans, html, marks::tidy, plain};
use crate::language::{DOCUMENT_WORDS, text::listed};
use anyhow::{Context, Result, ensure};
use mail_parser::{Message, MessageParser, MessagePart, MimeHeaders, PartType};

const MAX_ATTACHMENTS: usize = 20;
/// Of mails within mails.
const MAX_DEPTH: usize = 3;
/// Where the quoted history starts in the HTML of Thunderbird, Apple Mail, Gmail and Outlook.
const HTML_QUOTES: [&str; 4] = [
    "<blockquote",
    "<div class=\"moz-cite-prefix",
    "<div class=\"gmail_quote",
    "<div id=\"divRplyFwdMsg",
];

pub fn read(bytes: &[u8], scans: Scans, outline: &mut Outline) -> Result<()> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii_start();
    let mail = MessageParser::default()
        .parse(bytes)
        .filter(|it| it.from().is_some() || it.subject().is_some());
    write(
        &mail.context("corrupt: it has no sender and no subject, so it is no mail")?,
        scans,
        1,
        outline,
    );
    Ok(())
}

fn write(mail: &Message, scans: Scans, depth: usize, outline: &mut Outline) {
    let subject = mail.subject().unwrap_or_default();
    let marks = Vec::from_iter(subject.split_inclusive(':').take_while(|it| {
        listed(DOCUMENT_WORDS.reply_marks, &it.trim_matches([' ', ':']).to_lowercase())
    }));
    // What is forwarded is the point of the mail, and no history.
    let is_forwarded = marks.first().is_some_and(|it| it.starts_with(['F', 'f']));
    outline.heading(0, &subject[marks.concat().len()..]);
    outline.about.date = mail
        .date()
        .and_then(|it| jiff::civil::Date::new(it.year as i16, it.month as i8, it.day as i8).ok());
    let sender = mail
        .from()
        .and_then(|it| it.first())
        .map(|it| Vec::from_iter([it.name(), it.address()].into_iter().flatten()).join(", "));
    outline.properties.extend(sender.map(|it| [DOCUMENT_WORDS.mail_headers[0].into(), it]));

    for part in mail.text_bodies() {
        match &part.body {
            PartType::Html(page) => {
                let end = HTML_QUOTES
                    .iter()
                    .filter_map(|it| page.find(it))
                    .min()
                    .filter(|_| !is_forwarded);
                html::read(&page[..end.unwrap_or(page.len())], outline)
            }
            PartType::Text(text) => plain::read(&own_words(text, is_forwarded), outline),
            _ => {}
        }
    }
    // A picture within the text is mostly a logo.
    let is_inline = |it: &MessagePart| {
        it.content_id().is_some() && it.content_disposition().is_none_or(|it| !it.is_attachment())
    };
    for (at, part) in mail.attachments().filter(|it| !is_inline(it)).enumerate() {
        let name = tidy(
            part.attachment_name()
                .or(part.message().and_then(Message::subject))
                .unwrap_or_default(),
        );
        match attachment(part, &name, scans, at < MAX_ATTACHMENTS && depth < MAX_DEPTH, depth) {
            Ok(document) => outline.attach(&name, document),
            Err(error) if at <= MAX_ATTACHMENTS => {
                outline.warnings.push(format!("its attachment {name} is left out: {error:#}"))
            }
            Err(_) => break,
        }
    }
}

fn attachment(
    part: &MessagePart,
    name: &str,
    scans: Scans,
    has_room: bool,
    depth: usize,
) -> Result<super::Document> {
    ensure!(
        has_room,
        "the limit is {MAX_ATTACHMENTS} attachments, in {MAX_DEPTH} mails within each other"
    );
    let format =
        if part.is_message() { Format::Mail } else { Format::of(name, part.len() as u64)? };
    if format == Format::Mail {
        let parsed = MessageParser::default().parse(part.contents());
        let mut outline = Outline::default();
        write(
            part.message().or(parsed.as_ref()).context("corrupt")?,
            scans,
            depth + 1,
            &mut outline,
        );
        return outline.finish();
    }
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, part.contents())?;
    super::read(format, file.path(), scans)
}

/// Without the lines that are quoted, and all from the head of an earlier mail on.
fn own_words(text: &str, is_forwarded: bool) -> String {
    let lines = Vec::from_iter(text.lines().map(str::trim_end));
    if is_forwarded {
        return Vec::from_iter(lines.iter().map(|it| it.trim_start_matches(['>', ' ']))).join("\n");
    }
    let [from, others] = DOCUMENT_WORDS.mail_headers;
    let opens_with = |at: usize, list| {
        lines.get(at).is_some_and(|it| {
            listed(list, it.trim_start_matches('*').split([' ', '*']).next().unwrap_or_default())
        })
    };
    let is_quoted = |at: usize| lines.get(at).is_some_and(|it| it.starts_with('>'));
    let attributes = |at: usize| lines.get(at).is_some_and(|it| it.ends_with(DOCUMENT_WORDS.wrote));
    // An answer may stand between quoted lines, but not after history that has no marks.
    let opens_history = |at: &usize| {
        opens_with(*at, from) && opens_with(at + 1, others)
            || attributes(*at) && !(1..=2).any(|more| is_quoted(at + more))
    };
    let end = (0..lines.len()).find(opens_history).unwrap_or(lines.len());
    // A long line on who wrote it is wrapped.
    let is_wrapped = |at: usize| {
        attributes(at + 1) && lines[at].contains(char::is_numeric) && lines[at].contains(['<', '@'])
    };
    let is_rule = |at: usize| lines[at].starts_with("-----");
    let own = (0..end).map(|at| {
        if is_quoted(at) || attributes(at) || is_wrapped(at) || is_rule(at) {
            ""
        } else {
            lines[at]
        }
    });
    Vec::from_iter(own).join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_keeps_only_its_own_words() {
        for history in [
            "On Mon, 3 May 2027 at 10:00, Ada <ada@example.com>\nwrote:\n> It is 40.\n",
            "-----Original Message-----\nFrom: Ada\nSent: Monday\n\nIt is 40.",
            "On Monday, Ada wrote:\n\nIt is 40.",
        ] {
            let text = format!("It is 50 now.\n\n{history}");
            assert_eq!(own_words(&text, false).trim(), "It is 50 now.");
            assert!(own_words(&text, true).contains("\nIt is 40."));
        }
        assert_eq!(own_words("> When?\nFriday.\n> Where?\nHere.", false), "\nFriday.\n\nHere.");
    }
}
