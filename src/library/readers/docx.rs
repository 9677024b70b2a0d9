//! Word's DOCX. Styles say what is a heading, and the numbering what is a step.

use super::marks::{self, tidy};
use super::outline::{LOWEST, Outline};
use super::xml::{self, Attributes, Node};
use super::{archive::Archive, symbols, table::Row};
use anyhow::Result;
use std::collections::HashMap;
use std::{mem::take, path::Path};

/// Word's own limit.
const MAX_COLUMNS: usize = 63;

pub fn read(path: &Path, outline: &mut Outline) -> Result<()> {
    let mut archive = Archive::open(path)?;
    let mut body = Body::default();
    if let Some(styles) = archive.optional("word/styles.xml")? {
        body.styles = read_styles(&styles)?;
    }
    if let Some(numbering) = archive.optional("word/numbering.xml")? {
        body.next_numbers = read_numbering(&numbering)?;
    }
    // Word for the web gives the main part another name.
    let main = archive.optional("word/document2.xml")?;
    let main = main.map_or_else(|| archive.part("word/document.xml"), Ok)?;
    let notes = [archive.optional("word/footnotes.xml")?, archive.optional("word/endnotes.xml")?];
    for part in [main].into_iter().chain(notes.into_iter().flatten()) {
        xml::walk(&part, |node| body.visit(node, outline))?;
    }
    // Each section may have three headers and three footers, which mostly say the same.
    outline.close(0);
    body.margin_lines = Some(Default::default());
    for name in [archive.names_from("word/header"), archive.names_from("word/footer")].concat() {
        xml::walk(&archive.part(&name)?, |node| body.visit(node, outline))?;
    }
    Ok(())
}

/// What a style or a paragraph says about its place in the document.
#[derive(Clone, Default)]
struct Role {
    heading: Option<usize>,
    list: Option<u32>,
    nested: bool,
    code: bool,
    is_hidden: bool,
}

impl Role {
    fn note(&mut self, property: &str, attributes: &Attributes) {
        let value = || attributes.number::<u32>("val");
        match property {
            "outlineLvl" => self.heading = value().filter(|n| *n < 9).map(|n| n as usize + 1),
            "numId" => self.list = value().filter(|id| *id > 0),
            "ilvl" => self.nested = value() > Some(0),
            _ => {}
        }
    }
}

fn read_styles(text: &str) -> Result<HashMap<String, Role>> {
    let (mut styles, mut id, mut role) = (HashMap::new(), String::new(), Role::default());
    xml::walk(text, |node| match node {
        Node::Open("style", style) => {
            (id, role) = (style.get("styleId").unwrap_or_default(), Role::default());
        }
        // The names of built-in styles are English in every language.
        Node::Open("name", name) => {
            let name = name.get("val").unwrap_or_default().to_lowercase();
            let level = name.strip_prefix("heading ").and_then(|level| level.parse().ok());
            role.heading = level.or((name == "title").then_some(0));
            role.code = name.ends_with("code") || name.contains("preformatted");
        }
        Node::Open("vanish" | "strike" | "dstrike", switch) => role.is_hidden |= switch.is_on(),
        Node::Open(property, attributes) => role.note(property, &attributes),
        Node::Close("style") => drop(styles.insert(take(&mut id), take(&mut role))),
        _ => {}
    })?;
    Ok(styles)
}

/// The first number of each list whose outermost level is not bulleted.
fn read_numbering(text: &str) -> Result<HashMap<u32, u32>> {
    let (mut patterns, mut lists) = (HashMap::new(), HashMap::new());
    let (mut id, mut outermost, mut start) = (0, false, 1);
    xml::walk(text, |node| {
        let Node::Open(name, attributes) = node else { return };
        let number = |name| attributes.number::<u32>(name).unwrap_or(0);
        match name {
            "abstractNum" => (id, start) = (number("abstractNumId"), 1),
            "num" => id = number("numId"),
            "lvl" | "lvlOverride" => outermost = number("ilvl") == 0,
            "start" if outermost => start = number("val"),
            "numFmt" if outermost && attributes.get("val").is_some_and(|kind| kind != "bullet") => {
                patterns.entry(id).or_insert(start);
            }
            "abstractNumId" => lists.extend(patterns.get(&number("val")).map(|start| (id, *start))),
            "startOverride" if outermost => {
                lists.entry(id).and_modify(|start| *start = number("val"));
            }
            _ => {}
        }
    })?;
    Ok(lists)
}

#[derive(Default)]
struct Body {
    styles: HashMap<String, Role>,
    next_numbers: HashMap<u32, u32>,
    role: Role,
    text: String,
    in_text: bool,
    in_bold: bool,
    /// Whether the run is hidden or struck out.
    is_struck: bool,
    font: String,
    is_ticked: bool,
    /// What the headers and footers have said, once those are being read.
    margin_lines: Option<std::collections::HashSet<String>>,
    /// Whether the paragraph, or in a table the row, has text that is not bold.
    has_plain: bool,
    /// How many elements are open that repeat text, or hold what a tracked change took away.
    skipping: usize,
    tables: usize,
    rows: Vec<Row>,
    row: Row,
    cell_width: usize,
}

impl Body {
    fn visit(&mut self, node: Node, outline: &mut Outline) {
        match node {
            Node::Open("Fallback" | "moveFrom" | "pPrChange", _) => self.skipping += 1,
            Node::Close("Fallback" | "moveFrom" | "pPrChange") => {
                self.skipping = self.skipping.saturating_sub(1);
            }
            _ if self.skipping > 0 => {}
            Node::Open(name, attributes) => self.open(name, &attributes),
            Node::Text(text) if self.in_text && !self.is_struck => {
                self.has_plain |= !self.in_bold && !text.trim().is_empty();
                self.text.extend(
                    text.chars().map(|c| symbols::character(&self.font, c.into()).unwrap_or(c)),
                );
            }
            Node::Close("checkBox") => self.text += marks::tick_box(take(&mut self.is_ticked)),
            Node::Close("t") => self.in_text = false,
            Node::Close("p") if self.tables > 0 => self.text.push(' '),
            Node::Close("p") => self.end_paragraph(outline),
            // A table within a cell is that cell's text.
            Node::Close("tc") if self.tables == 1 => {
                self.row.cells.push(take(&mut self.text));
                self.row.cells.extend((1..take(&mut self.cell_width)).map(|_| String::new()));
            }
            Node::Close("tr") if self.tables == 1 => {
                self.row.heads |= !take(&mut self.has_plain);
                self.rows.push(take(&mut self.row));
            }
            Node::Close("tbl") => {
                self.tables = self.tables.saturating_sub(1);
                if self.tables == 0 {
                    outline.table(take(&mut self.rows));
                    self.role = Role::default();
                }
            }
            _ => {}
        }
    }

    fn open(&mut self, name: &str, attributes: &Attributes) {
        match name {
            "t" => self.in_text = true,
            "r" => {
                (self.in_bold, self.is_struck, self.font) =
                    (false, self.role.is_hidden, String::new())
            }
            "strike" | "dstrike" => self.is_struck |= attributes.is_on(),
            "vanish" => self.is_struck = attributes.is_on(),
            "rStyle" => {
                self.is_struck |= attributes
                    .get("val")
                    .and_then(|id| self.styles.get(&id))
                    .is_some_and(|it| it.is_hidden)
            }
            "rFonts" => self.font = attributes.get("ascii").unwrap_or_default(),
            "sym" if !self.is_struck => {
                let code = attributes.get("char").and_then(|it| u32::from_str_radix(&it, 16).ok());
                let font = attributes.get("font").unwrap_or_default();
                self.text.extend(
                    code.and_then(|code| symbols::character(&font, code).or(char::from_u32(code))),
                );
            }
            "checkBox" => self.is_ticked = false,
            "default" | "checked" => self.is_ticked = attributes.is_on(),
            // An equation's fraction, power and root.
            "f" if self.text.ends_with(char::is_numeric) => self.text.push(' '),
            "den" => self.text.push('/'),
            "sup" => self.text.push('^'),
            "rad" => self.text.push('√'),
            "vMerge" if self.row.cells.is_empty() => {
                self.row.continues = attributes.get("val").is_none_or(|it| it != "restart")
            }
            "b" => self.in_bold = attributes.is_on(),
            "br" | "cr" => self.text.push('\n'),
            "tab" | "txbxContent" => self.text.push(' '),
            // A footnote's mark or a power must not run into the number before it.
            "vertAlign"
                if self.text.ends_with(char::is_numeric)
                    && attributes.get("val").is_some_and(|place| place == "superscript") =>
            {
                self.text.push('^')
            }
            "noBreakHyphen" => self.text.push('-'),
            "tbl" => self.tables += 1,
            "tblHeader" => self.row.heads = attributes.is_on(),
            "gridSpan" if self.tables == 1 => {
                self.cell_width = attributes.number("val").unwrap_or(1).min(MAX_COLUMNS);
            }
            "pStyle" => {
                let style = attributes.get("val").and_then(|id| self.styles.get(&id));
                self.role = style.cloned().unwrap_or_default();
            }
            property => self.role.note(property, attributes),
        }
    }

    fn end_paragraph(&mut self, outline: &mut Outline) {
        let (text, role, bold) =
            (take(&mut self.text), take(&mut self.role), !take(&mut self.has_plain));
        if let Some(lines) = &mut self.margin_lines {
            let is_new = marks::names_a_subject(&text) && lines.insert(text.clone());
            return outline.lines(text.lines().filter(|_| is_new), "");
        }
        let counter =
            role.list.filter(|_| !role.nested).and_then(|id| self.next_numbers.get_mut(&id));
        match (role.heading, counter) {
            (Some(level), _) => outline.heading(level, &text),
            (_, Some(next)) => {
                outline.paragraph(&format!("{next}. {text}"));
                *next = next.saturating_add(1);
            }
            _ if role.list.is_some() => outline.paragraph(&format!("• {text}")),
            _ if role.code => outline.code(&text),
            _ if bold && marks::could_head(&tidy(&text)) => outline.heading(LOWEST, &text),
            _ => outline.lines(text.lines(), ""),
        }
    }
}
