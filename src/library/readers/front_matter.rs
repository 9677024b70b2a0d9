//! The YAML at the top of a note, as Obsidian and static site generators write it.

use super::Outline;
use crate::language::{DOCUMENT_WORDS, text::listed};
use crate::library::{about::MAX_LISTED, tables};
use yaml_rust2::parser::{Event, Parser};

/// These are for the program that shows the note.
const HIDDEN: &str = "cssclass cssclasses layout permalink publish tag tags";
const ALIASES: &str = "aka alias aliases nickname";
const STATUS: &str = "state status tag tags";

/// Each key with all the values under it. None if it is no YAML mapping.
fn properties(yaml: &str) -> Option<Vec<(String, Vec<String>)>> {
    let (mut parser, mut all) = (Parser::new_from_str(yaml), Vec::<(String, Vec<String>)>::new());
    let (mut depth, mut awaits_key) = (0, true);
    loop {
        match parser.next_token().ok()?.0 {
            Event::MappingStart(..) => depth += 1,
            Event::SequenceStart(..) if depth > 0 => depth += 1,
            Event::MappingEnd | Event::SequenceEnd => (depth, awaits_key) = (depth - 1, true),
            Event::Scalar(key, ..) if depth == 1 && awaits_key => {
                all.push((key, Vec::new()));
                awaits_key = false;
            }
            Event::Scalar(value, ..) if depth > 0 => {
                let value = value.replace("[[", "").replace("]]", "");
                all.last_mut()?.1.extend((!["", "~"].contains(&&*value)).then_some(value));
                awaits_key = true;
            }
            Event::Alias(_) => awaits_key = true,
            Event::Scalar(..) | Event::SequenceStart(..) => return None,
            Event::StreamEnd => return Some(all),
            _ => {}
        }
    }
}

pub fn read(yaml: &str, outline: &mut Outline) {
    let Some(all) = properties(yaml) else {
        return yaml.lines().for_each(|line| outline.paragraph(line));
    };
    let values_of =
        |key: &str| all.iter().find(|it| it.0.eq_ignore_ascii_case(key)).map(|it| &it.1);
    let mut dates = DOCUMENT_WORDS.dating.split(' ').filter_map(|key| values_of(key)?.first());
    outline.about.date = dates.find_map(|it| tables::date_in_cell(it));
    outline.titles.extend(values_of("title").into_iter().flatten().cloned());
    for (key, values) in all.iter().filter(|it| !it.1.is_empty()).take(MAX_LISTED) {
        let (about, name) = (&mut outline.about, key.to_lowercase());
        let is_mark = |word: &str| listed(DOCUMENT_WORDS.obsolete, &word.to_lowercase());
        about.is_obsolete |= listed(STATUS, &name)
            && values.iter().flat_map(|it| it.split([' ', '/', '#'])).any(is_mark)
            || is_mark(&name) && values[0] == "true";
        if listed(ALIASES, &name) {
            about.aliases.extend(
                values.iter().flat_map(|it| it.split(", ")).take(MAX_LISTED).map(Into::into),
            );
        } else if !listed(HIDDEN, &name) && !listed(DOCUMENT_WORDS.dating, &name) && name != "title"
        {
            about.properties.push(name);
            outline.properties.push([key.clone(), values.join(", ")]);
        }
    }
}
