//! What the start of a line says about it, in any format.

use crate::language::{DOCUMENT_WORDS, text};

/// Stands for a bullet or an icon from a font of pictures.
pub const ICON: &str = "\u{e000}";

/// The number of "3. Rinse", "3) Rinse", "(3) Rinse" or "Step 3: Rinse".
pub fn step_number(line: &str) -> Option<u32> {
    let (first, rest) = line.split_once(' ').unwrap_or((line, ""));
    let number = if first.eq_ignore_ascii_case(DOCUMENT_WORDS.step) {
        rest.split([' ', ':', '.']).next()?
    } else {
        first.trim_start_matches('(').strip_suffix(['.', ')'])?
    };
    number.parse().ok().filter(|number| *number < 200)
}

/// What follows a bullet, if the line starts with one.
pub fn after_bullet(line: &str) -> Option<&str> {
    let mark = line.chars().next()?;
    let rest = &line[mark.len_utf8()..];
    // Symbol fonts put their bullets in the private use area.
    let drawn = matches!(mark, '•' | '‣' | '∙' | '■'..='◿' | '✓'..='❖' | '➔'..='➾' | '\u{e000}'..='\u{f8ff}');
    let typed = "-*+–·".contains(mark) && (rest.is_empty() || rest.starts_with(' '));
    (drawn || typed).then_some(rest.trim_start())
}

pub fn starts_item(line: &str) -> bool {
    step_number(line).is_some() || after_bullet(line).is_some()
}

/// Whether each of two lines gives a value under a label, as "Oil: SAE 30" does.
pub fn are_labelled(line: &str, next: &str) -> bool {
    [line, next].iter().all(|it| it.split(' ').take(3).any(|word| word.ends_with(':')))
}

/// How a box on a form is written.
pub fn tick_box(is_ticked: bool) -> &'static str {
    if is_ticked { " ☒ " } else { " ☐ " }
}

/// How many levels a section number such as "2.1" or "A.3.4." has.
pub fn section_depth(word: &str) -> Option<usize> {
    let parts: Vec<_> = word.trim_end_matches('.').split('.').collect();
    let number = |part: &&str| part.len() < 3 && part.parse::<u8>().is_ok();
    let letter = parts[0].len() == 1 && parts[0].starts_with(char::is_uppercase);
    (parts.len() > 1 && parts[usize::from(letter)..].iter().all(number)).then_some(parts.len())
}

/// Whether this only announces a note or a warning. It looks like a heading, and opens no section.
pub fn is_aside(line: &str) -> bool {
    // A warning triangle often comes out as a letter.
    let mut words = line.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() > 1);
    let is_signal = |word: &str| text::listed(DOCUMENT_WORDS.asides, &word.to_lowercase());
    let is_alarm = line.ends_with('!') && words.clone().next_back().is_some_and(is_signal);
    is_alarm || line.len() < 24 && words.clone().next().is_some() && words.all(is_signal)
}

/// Whether a line says what follows it, as a figure's number, a numeral or a lone letter does not.
pub fn names_a_subject(line: &str) -> bool {
    let mut words =
        line.split(|c: char| !c.is_alphabetic()).filter(|word| word.chars().count() > 2);
    words.any(|word| !text::listed(DOCUMENT_WORDS.figure_words, &word.to_lowercase()))
        || line
            .split(' ')
            .any(|word| word.starts_with(char::is_uppercase) && word.contains(char::is_numeric))
}

/// Whether a line in large letters may be a heading.
pub fn could_title(line: &str) -> bool {
    line.chars().count() <= 120 && !line.ends_with(['.', ',', '_']) && line.matches(':').count() < 2
}

/// A table cell's text, without a bullet before it.
pub fn cell(text: &str) -> String {
    without_icons(after_bullet(text).unwrap_or(text))
}

pub fn without_icons(text: &str) -> String {
    tidy(&text.replace(|c| matches!(c, '\u{e000}'..='\u{f8ff}'), " "))
}

pub fn ends_sentence(text: &str) -> bool {
    text.trim_end_matches(['"', '”', '’', ')']).ends_with(['.', '!', '?', ':'])
}

/// Whether a line that stands out has the shape of a heading, rather than of a fact.
pub fn could_head(line: &str) -> bool {
    let is_question = line.ends_with('?');
    line.chars().count() <= if is_question { 120 } else { 80 }
        && !line.ends_with(['.', '!', ',', ';', '_'])
        && !starts_item(line)
        && (is_question || !line.contains(": "))
}

/// One line, with single spaces, and without what only guides a typesetter.
pub fn tidy(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    // Some programs draw a space under a ligature.
    for c in text.replace("ﬁ ", "ﬁ").replace("ﬂ ", "ﬂ").chars() {
        match c {
            '\u{ad}' | '\u{200b}' | '\u{feff}' | '¶' => {}
            'ﬀ'..='ﬆ' => plain += deunicode::deunicode_char(c).unwrap_or_default(),
            _ => plain.push(if c.is_control() { ' ' } else { c }),
        }
    }
    let mut words: Vec<_> = plain.split_whitespace().collect();
    // Each dot that leads to a page number would cost a token.
    words.dedup_by(|a, b| (*a, *b) == (".", "."));
    words.join(" ")
}
