//! LibreOffice's ODT and ODS. Both keep each cell and paragraph as it is shown.

use super::outline::LOWEST;
use super::xml::{self, Attributes, Node};
use super::{Format, Outline, archive::Archive, marks, sheet, symbols, table::Row};
use anyhow::{Result, ensure};
use std::collections::{HashMap, HashSet};
use std::{mem::take, path::Path};

/// A sheet says that its last, empty cell is repeated a thousand times.
const MAX_COLUMNS: usize = 256;
/// Elements whose text is no part of the document as it reads now.
const HIDDEN: [&str; 8] = [
    "automatic-styles",
    "hidden-text",
    "forms",
    "tracked-changes",
    "annotation",
    "table-of-content",
    "note-citation",
    "desc",
];

pub fn read(path: &Path, format: Format, outline: &mut Outline) -> Result<()> {
    let mut archive = Archive::open(path)?;
    let manifest = archive.optional("META-INF/manifest.xml")?.unwrap_or_default();
    ensure!(!manifest.contains("encryption-data"), "encrypted; save a copy without a password");
    let mut body = Body { is_workbook: format == Format::Ods, ..Body::default() };
    if let Some(styles) = archive.optional("styles.xml")? {
        xml::walk(&styles, |node| body.styles.visit(&node))?;
    }
    xml::walk(&archive.part("content.xml")?, |node| body.visit(node, outline))?;
    if let Some(styles) = archive.optional("styles.xml")?.filter(|_| format == Format::Odt) {
        let margins =
            styles.find("<office:master-styles").zip(styles.find("</office:document-styles"));
        outline.close(0);
        // Its headers and footers. A file without any is as good.
        let _ = margins
            .and_then(|(start, end)| styles.get(start..end))
            .map(|it| xml::walk(it, |node| body.visit(node, outline)));
    }
    ensure!(body.cells <= sheet::MAX_CELLS, "too large; the limit is {} cells", sheet::MAX_CELLS);
    Ok(())
}

/// The names of the styles that matter.
#[derive(Default)]
struct Styles {
    open: String,
    /// Or hidden.
    struck: HashSet<String>,
    bold: HashSet<String>,
    numbered: HashSet<String>,
    fonts: HashMap<String, String>,
}

impl Styles {
    fn visit(&mut self, node: &Node) {
        match node {
            Node::Open("style" | "list-style", style) => {
                self.open = style.get("name").unwrap_or_default()
            }
            Node::Open("text-properties", text) => {
                let is_struck = text.get("text-line-through-style").is_some_and(|it| it != "none")
                    || text.get("display").is_some_and(|it| it == "none");
                let is_bold = text.get("font-weight").is_some_and(|it| it == "bold");
                self.struck.extend(is_struck.then(|| self.open.clone()));
                self.fonts.extend(text.get("font-name").map(|it| (self.open.clone(), it)));
                self.bold.extend(is_bold.then(|| self.open.clone()));
            }
            Node::Open("table-properties", table) if table.flag("display") == Some(false) => {
                self.struck.insert(self.open.clone());
            }
            Node::Open("list-level-style-number", level) if level.number("level") == Some(1) => {
                self.numbered.insert(self.open.clone());
            }
            _ => {}
        }
    }
}

#[derive(Default)]
struct Body {
    is_workbook: bool,
    styles: Styles,
    /// For each open element, whether its text is left out.
    hidden: Vec<bool>,
    text: String,
    /// That of the open span.
    font: String,
    heading: Option<usize>,
    /// The next number of each open list that has numbers.
    lists: Vec<Option<u32>>,
    mark: String,
    tables: usize,
    rows: Vec<Vec<String>>,
    /// The open cell's repeats and height.
    cell: (usize, usize),
    /// For each column, the last row that a merged cell covers.
    merged_until: Vec<usize>,
    hidden_columns: Vec<bool>,
    cells: usize,
}

impl Body {
    fn is_hidden(&self) -> bool {
        self.hidden.last() == Some(&true)
    }

    fn visit(&mut self, node: Node, outline: &mut Outline) {
        self.styles.visit(&node);
        match node {
            Node::Open(name, attributes) => {
                let style = attributes.get("style-name").unwrap_or_default();
                let is_collapsed = attributes.get("visibility").is_some_and(|it| it == "collapse");
                let is_struck = self.styles.struck.contains(&style);
                // A struck cell still takes up its place.
                let is_gone = is_collapsed && name == "table-row" || is_struck && name == "table";
                if !self.is_hidden() && !is_gone {
                    self.open(name, &style, &attributes, outline);
                }
                if name == "table-column" && self.tables == 1 {
                    let count = attributes.number("number-columns-repeated").unwrap_or(1);
                    let end = (self.hidden_columns.len() + count.min(MAX_COLUMNS)).min(MAX_COLUMNS);
                    self.hidden_columns.resize(end, is_collapsed);
                }
                let hides = HIDDEN.contains(&name) || is_struck || is_gone;
                self.hidden.push(self.is_hidden() || hides);
            }
            Node::Text(text) if !self.is_hidden() => self.text.extend(
                text.chars().map(|c| symbols::character(&self.font, c.into()).unwrap_or(c)),
            ),
            Node::Text(_) => {}
            Node::Close(name) => {
                let is_gone =
                    self.hidden.pop() == Some(true) && ["table", "table-row"].contains(&name);
                if !self.is_hidden() && !is_gone {
                    self.close(name, outline);
                }
            }
        }
    }

    fn open(&mut self, name: &str, style: &str, attributes: &Attributes, outline: &mut Outline) {
        let count = |name| attributes.number::<usize>(name).unwrap_or(1).min(MAX_COLUMNS);
        match name {
            "h" => self.heading = Some(count("outline-level")),
            "p" if style == "Title" => self.heading = Some(0),
            "p" => self.heading = self.styles.bold.contains(style).then_some(LOWEST),
            "span" => {
                self.font = self
                    .styles
                    .fonts
                    .get(style)
                    .map_or("", |it| it.trim_end_matches(char::is_numeric))
                    .into()
            }
            "fieldmark" if attributes.get("type").is_some_and(|it| it.ends_with("CHECKBOX")) => {
                self.text += marks::tick_box(false)
            }
            "param"
                if attributes.get("name").is_some_and(|it| it == "Checkbox_Checked")
                    && attributes.flag("value") == Some(true) =>
            {
                let empty = self.text.strip_suffix(marks::tick_box(false));
                self.text = empty.map_or(self.text.clone(), |before| {
                    format!("{before}{}", marks::tick_box(true))
                })
            }
            "s" | "tab" | "line-break" | "note" => self.text.push(' '),
            "list" => self
                .lists
                .push((self.lists.is_empty() && self.styles.numbered.contains(style)).then_some(1)),
            "list-item" => {
                self.mark = match self.lists.last_mut() {
                    Some(Some(next)) => format!("{}. ", std::mem::replace(next, *next + 1)),
                    _ => "• ".into(),
                }
            }
            "table" => {
                self.tables += 1;
                if let Some(name) = attributes.get("name").filter(|_| self.is_workbook) {
                    sheet::start(&name, outline);
                }
            }
            "table-row" if self.tables == 1 => self.rows.push(Vec::new()),
            "table-cell" | "covered-table-cell" if self.tables == 1 => {
                self.cell = (count("number-columns-repeated"), count("number-rows-spanned"));
            }
            _ => {}
        }
    }

    fn close(&mut self, name: &str, outline: &mut Outline) {
        match name {
            "p" | "h" if self.tables > 0 => self.text.push(' '),
            "p" | "h" => {
                let (text, mark) = (marks::tidy(&take(&mut self.text)), take(&mut self.mark));
                let heads =
                    |level: &usize| *level < LOWEST || mark.is_empty() && marks::could_head(&text);
                match self.heading.take().filter(heads) {
                    Some(level) => outline.heading(level, &text),
                    None => outline.paragraph(&(mark + &text)),
                }
            }
            "list" => drop(self.lists.pop()),
            "span" => self.font.clear(),
            "table-cell" | "covered-table-cell" if self.tables == 1 => self.end_cell(),
            "table-row" if self.tables == 1 => {
                while self.rows.last_mut().and_then(|row| row.pop_if(|it| it.is_empty())).is_some()
                {
                }
                self.rows.last_mut().into_iter().for_each(Vec::shrink_to_fit);
            }
            "table" => {
                self.tables = self.tables.saturating_sub(1);
                if self.tables == 0 {
                    let (mut rows, hidden, _) = (
                        take(&mut self.rows),
                        take(&mut self.hidden_columns),
                        take(&mut self.merged_until),
                    );
                    for row in &mut rows {
                        let mut is_hidden = hidden.iter();
                        row.retain(|_| is_hidden.next() != Some(&true));
                    }
                    match self.is_workbook {
                        true => sheet::write(rows, outline),
                        false => outline.table(rows.into_iter().map(Row::from).collect()),
                    }
                }
            }
            _ => {}
        }
    }

    fn end_cell(&mut self) {
        let (mut text, (repeats, height)) = (marks::tidy(&take(&mut self.text)), self.cell);
        let Some(row) = self.rows.len().checked_sub(1) else { return };
        let column = self.rows[row].len();
        if column >= MAX_COLUMNS || self.cells > sheet::MAX_CELLS {
            return;
        }
        self.merged_until.resize(MAX_COLUMNS, 0);
        if row > 0 && row <= self.merged_until[column] {
            text = self.rows[row - 1].get(column).map_or("", |above| sheet::repeated(above)).into();
        } else {
            self.merged_until[column] = row + height.saturating_sub(1);
        }
        self.cells += if text.is_empty() { 0 } else { repeats };
        let copy = sheet::repeated(&text).to_owned();
        self.rows[row].push(text);
        self.rows[row].extend(std::iter::repeat_n(copy, repeats.saturating_sub(1)));
    }
}
