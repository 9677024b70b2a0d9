//! Markdown, by way of HTML, which it may also hold.

use super::{Outline, html};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

/// The tags that are markup. Any other, such as `<serial number>`, is a placeholder and stays.
const TAGS: &str = "a b blockquote br center code del details div em figure h1 h2 h3 h4 h5 h6 hr i \
    img kbd li mark ol p picture pre s script section small source span strike strong style sub \
    summary sup table tbody td th thead tr u ul";

pub fn read(text: &str, outline: &mut Outline) {
    let options = Options::ENABLE_TABLES
        | Options::ENABLE_STRIKETHROUGH
        | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    let events = Parser::new_ext(text, options).map(|event| match event {
        Event::Start(Tag::MetadataBlock(_)) => Event::Start(Tag::Paragraph),
        Event::End(TagEnd::MetadataBlock(_)) => Event::End(TagEnd::Paragraph),
        Event::InlineHtml(tag) if !is_markup(&tag) => Event::Text(tag),
        Event::Html(line) if line.starts_with('<') && !is_markup(line.trim_end()) => {
            Event::Text(line)
        }
        other => other,
    });
    let mut page = String::new();
    pulldown_cmark::html::push_html(&mut page, events);
    html::read(&page, outline);
}

fn is_markup(tag: &str) -> bool {
    let name = tag.trim_start_matches(['<', '/']).split([' ', '/', '>']).next().unwrap_or_default();
    name.starts_with('!') || crate::language::text::listed(TAGS, &name.to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::super::shown;

    #[test]
    fn headings_steps_and_columns_are_kept() {
        let text = "# Pump\n## Care\nRinse **it**\nweekly with <cleaner>.\n\n1. one\n   - detail\n1. two\n\n\
            ## Faults\n| Code | Cause |\n|-|-|\n| F1 | dry |\n| | air<br>lock |\n";
        let expected = [
            "Pump/Care|Rinse it weekly with <cleaner>.",
            "Pump/Care|1. one",
            "Pump/Care|detail",
            "Pump/Care|2. two",
            "Pump/Faults|Code: F1; Cause: dry",
            "Pump/Faults|Code: F1; Cause: air lock",
        ];
        assert_eq!(shown(|outline| super::read(text, outline)), expected);
    }
}
