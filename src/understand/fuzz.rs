//! What people say and the files that they write, for fuzzing. No model is needed.

use super::catalogue::{BUILT_IN, Catalogue};
use super::draft::Setting;
use super::mentions::{Asked, HomeIndex, outline};
use super::{
    clauses, coverage, dictation, grammar, guards, lists, remarks, routing, slots, timing,
};
use crate::base::files::Source;
use crate::home::{Home, OwnerFiles, devices_file};
use crate::language::LANGUAGE;
use crate::language::words;
use std::sync::LazyLock;

static HOME: LazyLock<(HomeIndex, Catalogue)> = LazyLock::new(|| {
    let source = Source {
        name: "devices.toml".into(),
        text: include_str!("../../examples/devices.toml").into(),
    };
    (index(&source).expect("it is valid"), BUILT_IN.clone())
});

fn index(source: &Source) -> anyhow::Result<HomeIndex> {
    let devices = devices_file::read(source)?;
    let devices = devices.into_iter().map(toml::Spanned::into_inner).collect();
    Ok(HomeIndex::new(
        Home::new(&OwnerFiles { devices, ..OwnerFiles::default() }, &[], LANGUAGE).into(),
    ))
}

pub fn command(text: &str) {
    let (home, catalogue) = &*HOME;
    read(&text[..text.floor_char_boundary(1000)], home, catalogue);
}

fn read(text: &str, home: &HomeIndex, catalogue: &Catalogue) {
    let said = words(text);
    assert!(said.iter().all(|word| text.get(word.span.clone()).is_some()));
    routing::agreement(text);
    (0..said.len()).for_each(|at| drop(home.misheard(&said, at)));
    let said = home.without_synonyms(&said);
    let items = home.mark(&clauses::without_courtesy(said), &|word| word.len() < 4);
    let items = clauses::trimmed(&items);
    timing::split_start(items, true);
    timing::trailing(items, timing::period_of);
    timing::leading(items, timing::hour_of);
    remarks::without(items);
    remarks::set_apart(items);
    lists::name(&lists::with_stand_in(items.to_vec(), home), text);
    let setting = Setting { text, home, here: None, acts: true };
    dictation::read(items, &[], setting);
    for clause in clauses::split(items).unwrap_or_default().into_iter().take(8) {
        outline(home, &clause);
        // A few entries for each input, so that it stays quick.
        for entry in catalogue.entries.iter().skip(text.len() % 8).step_by(8) {
            let (mut rest, mut values) = (clause.clone(), slots::Values::new());
            grammar::doubt(entry, &rest);
            coverage::shape(entry, &rest, &[]);
            let _ = slots::fill(entry, &mut rest, &mut values, setting);
            let _ = guards::check_names(entry, &rest, &|word| word.len() < 4);
            if !entry.domains.is_empty() {
                let _ = home.targets(&rest, Asked { entry, here: None });
            }
            let _ = guards::check_leftovers(entry, &catalogue.entries, &rest);
            slots::render(entry, &values);
        }
    }
}

pub fn catalogue(which: u8, text: &str) {
    let source = |name: &str| Source { name: name.into(), text: text.into() };
    if let b'c' | b'd' = which {
        let name = if which == b'c' { "devices.csv" } else { "devices.toml" };
        let Ok(home) = index(&source(name)) else { return };
        let said =
            format!("open {} and the lights", home.devices().first().map_or("", |it| &it.name));
        return read(&said, &home, &HOME.1);
    }
    let name = if which == b'j' { "tools.json" } else { "intents.toml" };
    let Ok(catalogue) = Catalogue::read(&source(name)) else { return };
    for entry in &catalogue.entries {
        for example in &entry.examples {
            assert!(example.values.iter().all(|value| example.text.get(value.1.clone()).is_some()));
        }
        let values = entry.slots.keys().map(|name| (name.clone(), "a/#\"".into())).collect();
        let topic = entry.topic.as_ref().and_then(|topic| topic.topic(&values).ok());
        assert!(topic.is_none_or(|topic| crate::base::topic::is_topic(&topic)));
        let _ = entry.payload.as_ref().map(|payload| payload.payload(&values));
    }
}
