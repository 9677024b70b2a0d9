//! PowerPoint's PPTX. A slide is a page, and its title a heading.

use super::xml::{self, Node};
use super::{Outline, archive::Archive, table::Row};
use anyhow::Result;
use std::{mem::take, path::Path};

pub fn read(path: &Path, outline: &mut Outline) -> Result<()> {
    let mut archive = Archive::open(path)?;
    for (number, name) in (1..).zip(archive.listed_parts("ppt", "presentation.xml", "sldId")?) {
        let mut slide = Slide::default();
        xml::walk(&archive.part(&name)?, |node| slide.visit(node))?;
        if slide.is_hidden {
            continue;
        }
        outline.close(1);
        outline.page = Some(number);
        // A title may be drawn after its slide's text.
        outline.heading(1, &slide.title);
        for part in slide.parts {
            match part {
                Part::Paragraph(text) => outline.paragraph(&text),
                Part::Table(rows) => outline.table(rows),
            }
        }
    }
    Ok(())
}

enum Part {
    Paragraph(String),
    Table(Vec<Row>),
}

#[derive(Default)]
struct Slide {
    is_hidden: bool,
    title: String,
    parts: Vec<Part>,
    /// The kind of placeholder that the open shape fills.
    role: String,
    text: String,
    in_text: bool,
    is_struck: bool,
    in_hidden_shape: bool,
    /// How many numbered paragraphs the open shape has had.
    steps: u32,
    rows: Vec<Row>,
}

impl Slide {
    fn visit(&mut self, node: Node) {
        match node {
            Node::Open("sld", slide) => self.is_hidden = slide.flag("show") == Some(false),
            Node::Open("sp", _) => (self.role, self.steps) = Default::default(),
            Node::Open("cNvPr", shape) => self.in_hidden_shape = shape.flag("hidden") == Some(true),
            Node::Open("ph", placeholder) => {
                self.role = placeholder.get("type").unwrap_or_default()
            }
            Node::Open("r", _) => self.is_struck = false,
            Node::Open("rPr", run) => {
                self.is_struck = run.get("strike").is_some_and(|it| it != "noStrike")
            }
            Node::Open("buAutoNum", _) if self.rows.is_empty() => {
                self.steps += 1;
                self.text = format!("{}. ", self.steps);
            }
            Node::Open("t", _) => self.in_text = true,
            Node::Close("t") => self.in_text = false,
            Node::Text(text) if self.in_text && !self.is_struck && !self.in_hidden_shape => {
                self.text += text
            }
            Node::Open("br", _) => self.text.push(' '),
            Node::Close("p") if !self.rows.is_empty() => self.text.push(' '),
            Node::Close("p") => match (&*self.role, take(&mut self.text)) {
                ("title" | "ctrTitle", text) => self.title.extend([&text, " "]),
                ("sldNum" | "dt" | "ftr", _) => {}
                (_, text) => self.parts.push(Part::Paragraph(text)),
            },
            Node::Open("tr", _) => self.rows.push(Row::default()),
            Node::Open("tc", cell) => {
                let row = self.rows.last_mut().filter(|row| row.cells.is_empty());
                row.into_iter().for_each(|row| row.continues = cell.get("vMerge").is_some());
            }
            Node::Close("tc") => self
                .rows
                .last_mut()
                .into_iter()
                .for_each(|row| row.cells.push(take(&mut self.text))),
            Node::Close("tbl") => self.parts.push(Part::Table(take(&mut self.rows))),
            _ => {}
        }
    }
}
