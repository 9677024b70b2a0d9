//! HTML, as a stream of tags. No tree is built, so deep or broken nesting costs nothing.

use super::marks::{self, tidy};
use super::outline::{LOWEST, Outline};
use super::table::Row;
use crate::language::text::listed;
use html5gum::{DefaultEmitter, StartTag, State, Token, Tokenizer};

/// Tags that end a paragraph.
const BLOCKS: &str = "address article aside blockquote body caption center dd details div dl dt \
    fieldset figcaption figure footer form header hr main p section summary";
/// Tags whose content is not shown, is struck out, or only leads elsewhere.
const HIDDEN: &str = "del nav s script strike style svg template";
/// Tags that have no end tag, or may do without, so that their content can't be told.
const UNCLOSED: &str = "br dd dt hr img input li link meta option p td th tr wbr";
const MAX_COLUMNS: usize = 64;

/// The label of the encoding that a page declares.
pub fn declared_encoding(bytes: &[u8]) -> Option<Vec<u8>> {
    /// Browsers look no further.
    const HEAD_BYTES: usize = 1024;
    Tokenizer::new(&bytes[..bytes.len().min(HEAD_BYTES)]).flatten().find_map(|token| {
        let Token::StartTag(tag) = token else { return None };
        let attribute = |name: &str| str::from_utf8(tag.attributes.get(name.as_bytes())?).ok();
        let in_content = || Some(attribute("content")?.split_once("charset=")?.1);
        Some(attribute("charset").or_else(in_content).filter(|_| *tag.name == b"meta")?.into())
    })
}

pub fn read(text: &str, outline: &mut Outline) {
    let mut page = Page::default();
    let mut tokens = Tokenizer::new_with_emitter(text, DefaultEmitter::default());
    while let Some(Ok(token)) = tokens.next() {
        match token {
            Token::StartTag(tag) => {
                let name = String::from_utf8_lossy(&tag.name);
                match &*name {
                    // XHTML may close these at once, which HTML's own rules don't allow for.
                    "script" | "style" if !tag.self_closing => tokens.set_state(State::RawText),
                    "title" if !tag.self_closing => tokens.set_state(State::RcData),
                    _ => {}
                }
                page.open(&name, &tag, outline);
                if tag.self_closing {
                    page.close(&name, outline);
                }
            }
            Token::EndTag(tag) => page.close(&String::from_utf8_lossy(&tag.name), outline),
            Token::String(text) if page.hidden.is_none() => {
                page.add(&String::from_utf8_lossy(&text));
            }
            _ => {}
        }
    }
    if let Some((name, _)) = &page.hidden {
        outline
            .warnings
            .push(format!("a <{name}> is not closed, so the text after it is left out"));
    }
    page.end_table(outline);
    page.end_block(outline);
}

#[derive(Default)]
struct Page {
    /// The block or cell so far.
    text: String,
    /// Whether it has words outside links to other places in the document, and outside bold.
    says_more: bool,
    has_plain: bool,
    in_link: bool,
    in_bold: bool,
    in_code: bool,
    heading: Option<usize>,
    /// The hidden element that we are in, and how many of its kind are open.
    hidden: Option<(String, usize)>,
    /// The next number of each open list that has numbers, outermost first.
    lists: Vec<Option<u32>>,
    /// The number or bullet that the next block starts with.
    mark: String,
    rows: Vec<Row>,
    /// The open cell's width and height.
    cell: Option<(usize, usize)>,
    /// For each column, how many more rows the cell above covers, and its text.
    spans: Vec<(usize, String)>,
}

impl Page {
    fn add(&mut self, text: &str) {
        let has_words = text.contains(char::is_alphanumeric);
        self.says_more |= has_words && !self.in_link;
        self.has_plain |= has_words && !self.in_bold;
        self.text += text;
    }

    fn open(&mut self, name: &str, tag: &StartTag<()>, outline: &mut Outline) {
        self.hidden.take_if(|(hidden, _)| {
            listed(UNCLOSED, hidden) && (hidden == name || hidden == "p" && name.starts_with('h'))
        });
        if let Some((hidden, open)) = &mut self.hidden {
            *open += usize::from(hidden == name);
            return;
        }
        let attribute = |name: &str| str::from_utf8(tag.attributes.get(name.as_bytes())?).ok();
        let number = |name| attribute(name)?.trim().parse::<u32>().ok();
        let style = attribute("style").unwrap_or_default().replace(' ', "");
        let is_hidden = attribute("hidden").is_some()
            || style.contains("line-through")
            || style.contains("display:none");
        // These end where the next one starts, or with what holds them, if they lack an end tag.
        let may_hide = !listed(UNCLOSED, name) || listed("dd dt li p tr", name);
        match name {
            _ if is_hidden && may_hide => self.hidden = Some((name.into(), 1)),
            "input" if matches!(attribute("type"), Some("checkbox" | "radio")) => {
                self.text += marks::tick_box(attribute("checked").is_some())
            }
            "a" => self.in_link = attribute("href").is_some_and(leads_within),
            "b" | "strong" => self.in_bold = true,
            // A footnote's mark or a power must not run into the number before it.
            "sup" if self.text.ends_with(char::is_numeric) => self.text.push('^'),
            "br" if self.in_code => self.text.push('\n'),
            "br" => self.text.push('\r'),
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" if self.is_in_data() => self.text.push(' '),
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => {
                // This table only lays out the page.
                self.end_table(outline);
                self.end_block(outline);
                self.heading = name[1..].parse().ok();
            }
            "table" => {
                self.end_table(outline);
                self.end_block(outline);
                self.spans.clear();
            }
            "tr" => {
                self.end_cell();
                self.end_block(outline);
                self.rows.push(Row { heads: true, ..Row::default() });
            }
            "td" | "th" if !self.rows.is_empty() => {
                self.end_cell();
                let span =
                    |name| number(name).map_or(1, |span| span as usize).clamp(1, MAX_COLUMNS);
                (self.cell, self.in_bold) =
                    (Some((span("colspan"), span("rowspan"))), name == "th");
            }
            "td" | "th" => self.text.push(' '),
            "ol" | "ul" => {
                self.end_block(outline);
                let counts = name == "ol" && self.lists.iter().all(Option::is_none);
                self.lists.push(counts.then(|| number("start").unwrap_or(1)));
            }
            "li" => {
                self.end_block(outline);
                self.mark = match self.lists.last_mut() {
                    Some(Some(next)) => {
                        format!("{}. ", std::mem::replace(next, next.saturating_add(1)))
                    }
                    _ => "• ".into(),
                };
            }
            "pre" => {
                self.end_block(outline);
                self.in_code = true;
            }
            _ if listed(HIDDEN, name) => self.hidden = Some((name.into(), 1)),
            _ => self.end_paragraph(name, outline),
        }
    }

    fn close(&mut self, name: &str, outline: &mut Outline) {
        self.hidden
            .take_if(|(hidden, _)| listed(UNCLOSED, hidden) && listed("body dl ol table ul", name));
        if let Some((hidden, open)) = &mut self.hidden {
            *open -= usize::from(hidden == name);
            self.hidden.take_if(|hidden| hidden.1 == 0);
            return;
        }
        match name {
            "a" => self.in_link = false,
            "b" | "strong" => self.in_bold = false,
            "title" => {
                let title = tidy(&self.take_text());
                if outline.titles.is_empty() && !title.is_empty() {
                    outline.titles.push(title);
                }
            }
            "td" | "th" => self.end_cell(),
            "table" => self.end_table(outline),
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" | "li" | "pre" => {
                self.end_block(outline);
                (self.heading, self.in_code, self.mark) = (None, false, String::new());
            }
            "ol" | "ul" => {
                self.end_block(outline);
                self.lists.pop();
            }
            _ => self.end_paragraph(name, outline),
        }
    }

    fn is_in_data(&self) -> bool {
        self.cell.is_some() && self.rows.first().is_some_and(|row| row.heads && row.cells.len() > 1)
    }

    /// The paragraphs of one list item stay together.
    fn end_paragraph(&mut self, name: &str, outline: &mut Outline) {
        match listed(BLOCKS, name) {
            true if self.mark.is_empty() => self.end_block(outline),
            true => self.text.push(' '),
            false => {}
        }
    }

    fn take_text(&mut self) -> String {
        (self.says_more, self.has_plain) = (false, false);
        std::mem::take(&mut self.text)
    }

    fn end_block(&mut self, outline: &mut Outline) {
        if self.cell.is_some() {
            return self.text.push(' ');
        }
        let (says_more, bold) = (self.says_more, !self.has_plain && self.mark.is_empty());
        let text = self.take_text();
        if text.trim().is_empty() {
            return;
        }
        let (mark, line) = (std::mem::take(&mut self.mark), tidy(&text));
        match self.heading {
            Some(level) => outline.heading(level, &line),
            None if self.in_code => outline.code(&text),
            None if !says_more
                && !marks::ends_sentence(&line)
                && marks::step_number(&mark).is_none() => {}
            None if bold && marks::could_head(&line) => outline.heading(LOWEST, &line),
            None => outline.lines(text.split('\r'), &mark),
        }
    }

    fn end_cell(&mut self) {
        let Some((width, height)) = self.cell.take() else { return };
        let (plain, text) = (self.has_plain, self.take_text());
        self.in_bold = false;
        let Some(row) = self.rows.last_mut() else { return };
        row.heads &= !plain;
        while let Some((rows @ 1.., above)) = self.spans.get_mut(row.cells.len()) {
            *rows -= 1;
            row.cells.push(above.clone());
        }
        let column = row.cells.len();
        if height > 1 && column < MAX_COLUMNS {
            self.spans.resize(self.spans.len().max(column + 1), Default::default());
            self.spans[column] = (height - 1, text[..text.floor_char_boundary(500)].into());
        }
        row.cells.push(text);
        row.cells.resize((column + width).min(MAX_COLUMNS).max(column + 1), String::new());
    }

    fn end_table(&mut self, outline: &mut Outline) {
        self.end_cell();
        outline.table(std::mem::take(&mut self.rows));
    }
}

fn leads_within(link: &str) -> bool {
    !link.contains(':') && (link.contains('#') || link.ends_with("html") || link.ends_with("htm"))
}

#[cfg(test)]
mod tests {
    use super::super::shown;

    fn read(text: &str) -> Vec<String> {
        shown(|outline| super::read(text, outline))
    }

    #[test]
    fn a_sloppy_page_gives_its_text_and_nothing_else() {
        let page = "<title>Saw</title><script>if (a<b) say('<p>no')</script><nav><a href=x>Shop</a></nav>\
            <ul><li><a href='#c'>Care</a></ul><H1>Care &amp; use</H1><p>Oil&nbsp;it at U4<sup>1</sup><p>1. Stop<br>2. Wait\
            <ol start=3><li><p>Clean</p><p>gently<li><a href='#d'>Dry</a></ol><p><b>Faults</b><table>\
            <tr><th>Fault<th>Cause<th>Fix<tr><td><h4>Slow</h4><td rowspan=2>Dust<td>Brush<tr><td>Hot<td>Blow</table>";
        let expected = [
            "Care & use|Oil it at U4^1",
            "Care & use|1. Stop",
            "Care & use|2. Wait",
            "Care & use|3. Clean gently",
            "Care & use|4. Dry",
            "Care & use/Faults|Fault: Slow; Cause: Dust; Fix: Brush",
            "Care & use/Faults|Fault: Hot; Cause: Dust; Fix: Blow",
        ];
        assert_eq!(read(page), expected);
    }

    #[test]
    fn nesting_has_no_limit() {
        assert_eq!(read(&("<div><table><tr><td>".repeat(100_000) + "Deep")), ["|Deep"]);
    }
}
