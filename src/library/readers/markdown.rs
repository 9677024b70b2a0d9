//! Markdown with Obsidian's additions, by way of HTML, which it may also hold.

use super::{Outline, front_matter, html};
use pulldown_cmark::{Event, LinkType, Options, Parser, Tag};

/// The tags that are markup. Any other, such as `<serial number>`, is a placeholder and stays.
const TAGS: &str = "a b blockquote br center code del details div em figure h1 h2 h3 h4 h5 h6 hr i \
    img kbd li mark ol p picture pre s script section small source span strike strong style sub \
    summary sup table tbody td th thead tr u ul";

pub fn read(text: &str, outline: &mut Outline) {
    let fenced = text.trim_start().strip_prefix("---\n").and_then(|rest| rest.split_once("\n---"));
    fenced.iter().for_each(|(yaml, _)| front_matter::read(yaml, outline));
    let text = as_it_is_shown(fenced.map_or(text, |it| it.1));
    let options = Options::ENABLE_TABLES
        | Options::ENABLE_STRIKETHROUGH
        | Options::ENABLE_TASKLISTS
        | Options::ENABLE_WIKILINKS;
    let events = Parser::new_ext(&text, options).map(|event| match event {
        // It leads to another note, and is no line of a table of contents.
        Event::Start(Tag::Link {
            link_type: link_type @ LinkType::WikiLink { .. }, id, ..
        }) => Event::Start(Tag::Link { link_type, dest_url: "".into(), title: "".into(), id }),
        Event::SoftBreak => Event::HardBreak,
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

/// Without `%% comments %%` and the marks of `==highlights==`, and with `> [!warning]` as "Warning:".
fn as_it_is_shown(text: &str) -> String {
    let (mut shown, mut in_code, mut in_comment) = (String::new(), false, false);
    for line in text.split_inclusive('\n') {
        in_code ^= !in_comment && line.trim_start().starts_with("```");
        if in_code || line.contains('`') && !in_comment {
            shown += line;
            continue;
        }
        let mut own = String::new();
        for (at, part) in line.split("%%").enumerate() {
            in_comment ^= at > 0;
            own += if in_comment { "" } else { part };
        }
        let rest = own.trim_start_matches(['>', ' ']);
        let callout = rest
            .strip_prefix("[!")
            .and_then(|it| it.split_once(']'))
            .filter(|_| own.starts_with('>'));
        if let Some((kind, title)) = callout {
            let (initial, kind) = kind.split_at(kind.ceil_char_boundary(1));
            let title = title.trim_start_matches(['+', '-']).trim();
            let stop =
                if title.is_empty() || super::marks::ends_sentence(title) { "" } else { ":" };
            own = format!("> {}{}: {title}{stop}\n", initial.to_uppercase(), kind.to_lowercase());
        }
        let is_highlighted = own.matches("==").count().is_multiple_of(2)
            && !own.contains(" == ")
            && !own.contains("===");
        shown += &if is_highlighted { own.replace("==", "") } else { own };
    }
    shown
}

fn is_markup(tag: &str) -> bool {
    let name = tag.trim_start_matches(['<', '/']).split([' ', '/', '>']).next().unwrap_or_default();
    name.starts_with('!') || crate::language::text::listed(TAGS, &name.to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::super::shown;

    #[test]
    fn an_obsidian_note_reads_as_it_is_shown() {
        let text = "---\naliases: [Old Blue]\ntags: kit\nparts:\n  - belt\n  - '[[Blade]]'\n---\n# Mower\n\
            See [[Shed#Keys|the shed]] and [[Fuel]]. %% code\n1234 %%It is ==loud==.\n\n> [!warning]- Hot\n> Let it cool.\n\n\
            Oil: SAE 30\nGap: 0.7 mm\n\n- [ ] sharpen\n- [x] grease";
        let expected = [
            "parts: belt, Blade",
            "See the shed and Fuel. It is loud.",
            "Warning: Hot: Let it cool.",
            "Oil: SAE 30",
            "Gap: 0.7 mm",
            "☐ sharpen",
            "☒ grease",
        ];
        assert_eq!(
            shown(|outline| super::read(text, outline)),
            expected.map(|it| format!("Mower|{it}"))
        );
    }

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
