//! A file, as blocks of plain text under their headings.

use crate::files;
use anyhow::{Result, bail};
use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use std::path::Path;

const MAX_FILE: u64 = 16 << 20;
const MAX_HEADING_CHARS: usize = 200;

/// A paragraph, list item or table row.
#[derive(Debug, PartialEq)]
pub struct Block {
    /// From the outermost to the nearest.
    pub headings: Vec<String>,
    pub text: String,
}

pub fn read(path: &Path) -> Result<Vec<Block>> {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let reader = match extension.as_str() {
        "md" | "markdown" => markdown,
        "txt" | "text" => plain,
        _ => bail!("only Markdown (.md) and text (.txt) files are read"),
    };
    Ok(reader(&files::read_text(path, MAX_FILE)?))
}

#[derive(Default)]
struct Blocks {
    headings: Vec<(HeadingLevel, String)>,
    text: String,
    done: Vec<Block>,
}

impl Blocks {
    fn take_text(&mut self) -> String {
        std::mem::take(&mut self.text).split_whitespace().collect::<Vec<_>>().join(" ")
    }

    fn end_block(&mut self) {
        let text = self.take_text();
        if text.chars().any(char::is_alphanumeric) {
            let headings = self.headings.iter().map(|heading| heading.1.clone()).collect();
            self.done.push(Block { headings, text });
        }
    }
}

fn plain(text: &str) -> Vec<Block> {
    let mut blocks = Blocks::default();
    for line in text.lines() {
        if line.trim().is_empty() || line.trim_start().starts_with(['-', '*', '•']) {
            blocks.end_block();
        }
        blocks.text.extend([line, " "]);
    }
    blocks.end_block();
    blocks.done
}

fn markdown(text: &str) -> Vec<Block> {
    let mut blocks = Blocks::default();
    let (mut columns, mut cells) = (Vec::new(), Vec::new());
    let options = Options::ENABLE_TABLES | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    for event in Parser::new_ext(text, options) {
        match event {
            Event::Text(text) | Event::Code(text) => blocks.text += &text,
            Event::SoftBreak | Event::HardBreak | Event::InlineHtml(_) => blocks.text.push(' '),
            Event::End(TagEnd::Heading(level)) => {
                // Text above a line of dashes is a heading however long, and must not be lost.
                if blocks.text.chars().count() > MAX_HEADING_CHARS {
                    blocks.end_block();
                    continue;
                }
                let heading = blocks.take_text();
                blocks.headings.retain(|outer| outer.0 < level);
                blocks.headings.push((level, heading));
            }
            Event::End(TagEnd::TableCell) => cells.push(blocks.take_text()),
            Event::End(TagEnd::TableHead) => columns = std::mem::take(&mut cells),
            Event::End(TagEnd::TableRow) => {
                let named =
                    columns.iter().zip(cells.drain(..)).filter(|(_, cell)| !cell.is_empty());
                let named: Vec<_> =
                    named.map(|(column, cell)| format!("{column}: {cell}")).collect();
                blocks.text = named.join("; ");
                blocks.end_block();
            }
            Event::Start(Tag::Item | Tag::Paragraph | Tag::Heading { .. } | Tag::Table(_))
            | Event::End(
                TagEnd::Paragraph | TagEnd::Item | TagEnd::CodeBlock | TagEnd::MetadataBlock(_),
            ) => blocks.end_block(),
            _ => {}
        }
    }
    blocks.done
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markdown_keeps_headings_items_and_columns() {
        let text = "# Pump\n## Care\nRinse **it**\nweekly.\n\n- one\n- two\n\n## Faults\n\
            | Code | Cause |\n|-|-|\n| F1 | dry |\n";
        let blocks = markdown(text);
        let blocks: Vec<_> = blocks.iter().map(|b| b.headings.join("/") + "|" + &b.text).collect();
        let care = ["Pump/Care|Rinse it weekly.", "Pump/Care|one", "Pump/Care|two"];
        assert_eq!(blocks, [&care[..], &["Pump/Faults|Code: F1; Cause: dry"]].concat());
    }

    #[test]
    fn a_file_saved_by_notepad_reads_like_a_clean_one() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("NOTES.TXT");
        let text = "\u{feff}Café\r\nhours\r\n\r\nSecond\r\n";
        let utf16 = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.as_bytes().to_vec(), utf16] {
            std::fs::write(&path, bytes).unwrap();
            assert_eq!(read(&path).unwrap(), plain("Café hours\n\nSecond"));
        }
    }
}
