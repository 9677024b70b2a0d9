//! What people say and the files that they write, for fuzzing. No model is needed.

use super::catalogue::{BUILT_IN, Catalogue};
use super::dialogue::BLANK_MEMORY;
use super::learn::{Recogniser, Scope};
use super::propose::{Proposal, dictated, filled, followed_up};
use super::read::names::{HomeIndex, outline};
use super::read::{Tag, Tags, times};
use super::{Setting, check::check, routing};
use crate::base::files::Source;
use crate::home::{Home, OwnerFiles, devices_file};
use crate::language::{LANGUAGE, words};
use std::sync::LazyLock;

pub(super) static BUILT_INS: LazyLock<[Recogniser; 1]> =
    LazyLock::new(|| [Recogniser::new(BUILT_IN.clone(), Scope::Home)]);
static HOME: LazyLock<HomeIndex> = LazyLock::new(|| {
    let text = include_str!("../../examples/devices.toml").into();
    index(&Source { name: "devices.toml".into(), text }).expect("it is valid")
});

pub(super) fn index(source: &Source) -> anyhow::Result<HomeIndex> {
    let devices = devices_file::read(source)?;
    let devices = devices.into_iter().map(toml::Spanned::into_inner).collect();
    Ok(HomeIndex::new(
        Home::new(&OwnerFiles { devices, ..OwnerFiles::default() }, &[], LANGUAGE).into(),
    ))
}

pub fn command(text: &str) {
    read(&text[..text.floor_char_boundary(1000)], &HOME);
}

/// The tags follow from the text, and may be any at all.
fn read(text: &str, home: &HomeIndex) {
    use Tag::*;
    assert!(words(text).iter().all(|word| text.get(word.span.clone()).is_some()));
    routing::agreement(text);
    let tags = [Request, Name, Aside, Request, Place, Time, Text, Correction];
    let tag_at = |at: usize| (tags[(at * text.len()) % 11 % 8], at % 3 == 1);
    let (recognisers, memory) = (&*BUILT_INS, &BLANK_MEMORY);
    let setting = Setting { text, here: None, acts: true, today: None, home, recognisers, memory };
    let request =
        super::read::read(setting, &|word| word.len() < 4, |_| Ok(Tags::given(text, tag_at)));
    let request = request.expect("only a model can fail");
    times::split_start(&request.tokens, true);
    dictated(&request.tokens, setting);
    followed_up(&request.tokens, setting);
    for clause in request.clauses.iter().take(8) {
        outline(home, &clause.tokens);
        // A few intents for each input, so that it stays quick.
        let intents = BUILT_IN.specs.iter().skip(text.len() % 8).step_by(8);
        let all = intents.filter_map(|it| filled(it, &clause.tokens, Vec::new(), setting).ok());
        check(Proposal::only(Ok(all.collect()), setting), setting);
    }
}

pub fn catalogue(which: u8, text: &str) {
    let source = |name: &str| Source { name: name.into(), text: text.into() };
    if let b'c' | b'd' = which {
        let name = if which == b'c' { "devices.csv" } else { "devices.toml" };
        let Ok(home) = index(&source(name)) else { return };
        let said =
            format!("open {} and the lights", home.devices().first().map_or("", |it| &it.name));
        return read(&said, &home);
    }
    let name = if which == b'j' { "tools.json" } else { "intents.toml" };
    let Ok(catalogue) = Catalogue::read(&source(name)) else { return };
    for spec in &catalogue.specs {
        for example in &spec.examples {
            assert!(example.values.iter().all(|value| example.text.get(value.1.clone()).is_some()));
        }
        let values = spec.slots.keys().map(|name| (name.clone(), "a/#\"".into())).collect();
        let topic = spec.topic.as_ref().and_then(|topic| topic.topic(&values).ok());
        assert!(topic.is_none_or(|topic| crate::base::topic::is_topic(&topic)));
        let _ = spec.payload.as_ref().map(|payload| payload.payload(&values));
    }
}
