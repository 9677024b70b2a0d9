//! The thing that a question is about: its nicknames, and telling it from its twin.

use super::index::Doc;
use super::phrases::{self, Word};
use super::products;
use crate::language::DOCUMENT_WORDS;

fn stems(name: &str) -> Vec<String> {
    let own = phrases::words(name).into_iter().skip_while(|it| it.is(DOCUMENT_WORDS.determiners));
    own.map(|it| it.stem).collect()
}

fn find(name: &str, said: &[Word]) -> Option<std::ops::Range<usize>> {
    let own = Some(stems(name)).filter(|it| !it.is_empty())?;
    let run = said.windows(own.len()).find(|run| run.iter().map(|it| &it.stem).eq(&own))?;
    Some(run[0].span.start..run[own.len() - 1].span.end)
}

/// The question with its note's own name for a nickname, and then with each other name of that note.
/// Just the question, if it names no note that has nicknames.
pub fn wordings(question: &str, docs: &[&Doc]) -> Vec<String> {
    let (said, mut found) = (phrases::words(question), Vec::new());
    for doc in docs.iter().filter(|it| !it.about.aliases.is_empty()) {
        let names = [vec![products::spoken_name(&doc.name)], doc.about.aliases.clone()].concat();
        let longest = names.iter().filter_map(|it| find(it, &said)).max_by_key(|it| it.len());
        found.extend(longest.map(|place| (place, names)));
    }
    found.sort_by_key(|it| std::cmp::Reverse(it.0.len()));
    match &found[..] {
        // A nickname that two notes share names neither.
        [first, second, ..] if first.0 == second.0 => vec![question.into()],
        [(place, names), ..] => {
            let bare = |name: &String| {
                name.split_once(' ')
                    .filter(|it| crate::language::text::listed(DOCUMENT_WORDS.determiners, it.0))
                    .map_or(name.clone(), |it| it.1.into())
            };
            names
                .iter()
                .map(|name| phrases::replaced(question, [(place.clone(), bare(name))]))
                .collect()
        }
        [] => vec![question.into()],
    }
}

/// Whether two notes are both on a thing, such as a machine, so that neither is a procedure for the other's.
pub fn are_alike(a: &Doc, b: &Doc) -> bool {
    a.about.properties.iter().filter(|it| b.about.properties.contains(it)).count() > 1
}

/// Whether two notes are on things of one kind, so that neither says anything of the other's.
pub fn are_twins(a: &Doc, b: &Doc) -> bool {
    let kind = |doc: &Doc| {
        let mut all = stems(&products::spoken_name(&doc.name));
        all.retain(|it| it.starts_with(char::is_alphabetic));
        all.pop()
    };
    let is_beside =
        a.name.rsplit_once('/').map(|it| it.0) == b.name.rsplit_once('/').map(|it| it.0);
    let has_like_name = stems(&a.name).len() == stems(&b.name).len();
    a.id != b.id
        && kind(a).is_some_and(|own| Some(own) == kind(b))
        && (are_alike(a, b) || is_beside && has_like_name && a.about.date.is_none())
}

/// What "the other one" is called, if the note with this name has just one twin.
pub fn only_twin(name: &str, docs: &[&Doc]) -> Option<String> {
    let name_of = |doc: &Doc| products::spoken_name(&doc.name);
    let own = docs.iter().find(|it| stems(&name_of(it)) == stems(name))?;
    match Vec::from_iter(docs.iter().filter(|it| are_twins(own, it)))[..] {
        [twin] => Some(name_of(twin)),
        _ => None,
    }
}

/// Whether a text speaks of another thing of the kind, and not of this one: of "the front gate" where
/// the back gate is asked about, or of "tank 2" for tank 1. `around` is what it stands under.
pub fn is_about_another(thing: &str, text: &str, around: &str) -> bool {
    let (thing, text, around) =
        (phrases::words(thing), phrases::words(text), phrases::words(around));
    let is_missing = |word: &Word| {
        word.has_meaning() && text.iter().chain(&around).all(|it| it.stem != word.stem)
    };
    let is_number = |word: &Word| word.text.starts_with(char::is_numeric);
    let differs = |own: &[Word], other: &[Word]| {
        let is_foreign =
            |word: &Word| word.has_meaning() && thing.iter().all(|it| it.stem != word.stem);
        // The two words of a name stand together, with no mark between them.
        other[1].span.start <= other[0].span.end + 1
            && (own[1].has_meaning()
                && own[1].stem == other[1].stem
                && is_missing(&own[0])
                && is_foreign(&other[0])
                || own[0].stem == other[0].stem
                    && is_number(&own[1])
                    && is_number(&other[1])
                    && is_missing(&own[1]))
    };
    thing
        .windows(2)
        .any(|own| text.windows(2).chain(around.windows(2)).any(|other| differs(own, other)))
}

#[cfg(test)]
mod tests {
    use super::super::about::About;
    use super::*;

    #[test]
    fn a_nickname_stands_for_its_notes_name_unless_two_have_it() {
        let note = |name: &str, aliases: [&str; 2]| Doc {
            name: name.into(),
            about: About { aliases: aliases.map(Into::into).into(), ..About::default() },
            ..Doc::default()
        };
        let docs = [
            &note("kit/Ride-on mower.md", ["the Beast", "mower"]),
            &note("Push mower.md", ["Rattler", "mower"]),
        ];
        assert_eq!(wordings("the beast's oil?", &docs)[0], "the Ride on mower's oil?");
        assert_eq!(
            wordings("push mower oil", &docs),
            ["Push mower oil", "Rattler oil", "mower oil"]
        );
        assert_eq!(wordings("mower oil", &docs), ["mower oil"]);
    }

    #[test]
    fn the_other_one_is_the_only_note_on_a_thing_of_that_kind() {
        let names = ["kit/Oven 1.md", "kit/Oven 2.md", "kit/Oven cleaning.md", "kit/Mixer.md"];
        let all = Vec::from_iter((0..).zip(names).map(|(id, name)| Doc {
            id,
            name: name.into(),
            ..Doc::default()
        }));
        let docs = Vec::from_iter(&all);
        assert_eq!(only_twin("oven 1", &docs).as_deref(), Some("Oven 2"));
        assert_eq!(only_twin("mixer", &docs), None);
    }

    #[test]
    fn a_twin_is_told_by_the_word_beside_its_kind() {
        assert!(is_about_another("back gate", "The front gate code is 4410.", ""));
        assert!(is_about_another("tank 1", "It holds 900 litres.", "Tank 2"));
        assert!(!is_about_another("whose van is it", "The key is in the van.", ""));
        assert!(!is_about_another("back gate", "The gate code is 4410.", "Back yard"));
        assert!(!is_about_another(
            "back gate",
            "The front gate and the back gate share a key.",
            ""
        ));
    }
}
