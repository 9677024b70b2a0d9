//! What each store holds, for those who go through the list of them.

use super::clock::Told;
use crate::act::{Journal, Notebook};
use crate::base::{stores::Store, versioned::Versioned};
use crate::home::Names;
use crate::understand::{Bindings, Guess, Guesses, Lesson, Lessons};
use anyhow::Result;

/// Each thing in a store's text that its owner would miss, in words, or why it can't be read.
pub fn contents(store: Store, text: &str) -> Result<Vec<String>> {
    Ok(read(store, Some(text))?.0)
}

/// The text of a store that holds nothing.
pub fn empty(store: Store) -> String {
    String::from_utf8_lossy(&read(store, None).unwrap_or_default().1).into()
}

/// The things in a store, and its JSON. Without a text, it is empty.
fn read(store: Store, text: Option<&str>) -> Result<(Vec<String>, Vec<u8>)> {
    fn of<T: Versioned>(
        text: Option<&str>,
        things: fn(&T) -> Vec<String>,
    ) -> Result<(Vec<String>, Vec<u8>)> {
        let content = text.map_or(Ok(T::default()), T::from_json)?;
        Ok((things(&content), content.to_json()))
    }
    match store {
        Store::Timers => of(text, Journal::titles),
        Store::Notebook => of(text, Notebook::entries),
        Store::Taught => of(text, |it: &Lessons| it.lessons.iter().map(Lesson::title).collect()),
        Store::Guesses => of(text, |it: &Guesses| it.guesses.iter().map(Guess::title).collect()),
        Store::Corrections => of(text, crate::library::Corrections::titles),
        Store::Bindings => of(text, |_: &Bindings| Vec::new()),
        Store::Clock => of(text, |_: &Told| Vec::new()),
        Store::Accounts => of(text, crate::base::accounts::Accounts::titles),
        Store::Names => of(text, |_: &Names| Vec::new()),
        _ => Ok(Default::default()),
    }
}

#[test]
fn each_store_in_a_backup_can_be_read_and_checked() {
    for store in Store::backed_up() {
        assert_eq!(contents(store, &empty(store)).unwrap(), [""; 0], "{store:?}");
        assert!(contents(store, "{").is_err(), "{store:?}");
    }
}
