//! The lists and notes that piwit keeps for a household.

use crate::base::{stores::Store, versioned::Versioned};
use crate::home::{Action, Failure, Intent, NotebookReply};
use crate::language::text::{fold, listed, stem, terms};
use crate::language::{CUES, Message, PHRASES, extent, join, words};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

const MAX_LISTS: usize = 50;
const MAX_ITEMS: usize = 500;
const MAX_NOTES: usize = 2000;
/// A note that lacks some of a question's words must have this share of them, and at least two.
const PARTIAL_SHARE: f32 = 0.6;

#[derive(Default, Deserialize, Serialize)]
pub struct Notebook {
    /// The open items of each list, by its name in lower case. A list ends with its last item.
    lists: IndexMap<String, Vec<String>>,
    /// Oldest first.
    notes: Vec<String>,
}

impl Versioned for Notebook {
    const STORE: Store = Store::Notebook;
}

/// A note that may answer a question.
pub struct FoundNote {
    pub text: String,
    /// The share of the question's words that it has.
    pub share: f32,
}

impl Notebook {
    /// Each item and note, in words.
    pub fn entries(&self) -> Vec<String> {
        let items = self.lists.iter().flat_map(|(list, items)| {
            items.iter().map(move |item| Message::ListItem { list, item })
        });
        items
            .chain(self.notes.iter().map(|note| Message::NoteTitle(note)))
            .map(|it| it.to_string())
            .collect()
    }

    pub fn lists(&self) -> &IndexMap<String, Vec<String>> {
        &self.lists
    }

    /// Whether the list that an intent names has anything on it.
    pub(super) fn has_items(&self, intent: &Intent) -> bool {
        self.lists.contains_key(&self.list_name(intent.slots.get("list").and_then(Value::as_str)))
    }

    pub(super) fn apply(&mut self, intent: &Intent) -> Result<NotebookReply, Failure> {
        let slot = |name| intent.slots.get(name).and_then(Value::as_str);
        let (list, text) = (self.list_name(slot("list")), slot("item").or(slot("text")));
        let text = text.unwrap_or_default().trim();
        match intent.action {
            Action::ListCompleteItem if intent.is_verbatim => {
                let is_on_it =
                    self.lists.get(&list).is_some_and(|items| items.iter().any(|it| it == text));
                is_on_it.then(|| self.take_off(list, vec![text.into()])).ok_or(Failure::NoSuchItem)
            }
            Action::ForgetNote
                if intent.is_verbatim && !self.notes.iter().any(|note| note == text) =>
            {
                Err(Failure::NoSuchNote)
            }
            Action::ShoppingListAddItem | Action::ListAddItem => self.add(list, text),
            Action::ShoppingListCompleteItem | Action::ListCompleteItem => self.tick(list, text),
            Action::ReadList => {
                let items = self.lists.get(&list).cloned().unwrap_or_default();
                Ok(NotebookReply::List { list, items })
            }
            Action::ClearList => {
                let items = self.lists.shift_remove(&list).unwrap_or_default();
                Ok(NotebookReply::Cleared { list, items })
            }
            Action::AddNote => {
                let was_noted = self.notes.extract_if(.., |note| note == text).count() > 0;
                if self.notes.len() >= MAX_NOTES {
                    return Err(Failure::TooManyNotes(MAX_NOTES));
                }
                self.notes.push(text.into());
                Ok(if was_noted { NotebookReply::AlreadyNoted } else { NotebookReply::Noted }(
                    text.into(),
                ))
            }
            Action::ForgetNote => {
                let note = self.note_called(text)?;
                self.notes.retain(|other| *other != note);
                Ok(NotebookReply::Forgotten(note))
            }
            _ => Ok(NotebookReply::Notes(self.notes.clone())),
        }
    }

    /// The name under which a list is kept, however it is spelt: "to do" is "todo".
    fn list_name(&self, said: Option<&str>) -> String {
        let said = fold(said.unwrap_or(CUES.stand_ins.list));
        let key = |name: &str| stem(&name.replace(|c: char| !c.is_alphanumeric(), ""));
        self.lists.keys().find(|name| key(name) == key(&said)).cloned().unwrap_or(said)
    }

    fn add(&mut self, list: String, item: &str) -> Result<NotebookReply, Failure> {
        if !self.lists.contains_key(&list) && self.lists.len() >= MAX_LISTS {
            return Err(Failure::TooManyLists(MAX_LISTS));
        }
        let (known, items) =
            (self.lists.get(&list).map_or(&[][..], Vec::as_slice), vec![item.into()]);
        if known.iter().any(|known| fold(known) == fold(item)) {
            return Ok(NotebookReply::AlreadyListed { list, items });
        }
        if known.len() >= MAX_ITEMS {
            return Err(Failure::ListFull(MAX_ITEMS));
        }
        self.lists.entry(list.clone()).or_default().extend(items.clone());
        Ok(NotebookReply::Added { list, items })
    }

    /// All of the things or none. They are looked for on the list that was named, and then on any.
    fn tick(&mut self, said_list: String, text: &str) -> Result<NotebookReply, Failure> {
        let others = self.lists.keys().filter(|_| said_list == CUES.stand_ins.list);
        let on = |list: &String| {
            let items = self.lists.get(list)?;
            let each = || things_of(text).iter().map(|thing| item_for(items, thing)).collect();
            Some((list.clone(), item_for(items, text).map(|item| vec![item]).or_else(each)?))
        };
        let found = [&said_list].into_iter().chain(others).find_map(on);
        let (list, items): (_, Vec<String>) = found.ok_or(Failure::NoSuchItem)?;
        Ok(self.take_off(list, items))
    }

    fn take_off(&mut self, list: String, items: Vec<String>) -> NotebookReply {
        self.lists[&list].retain(|item| !items.contains(item));
        self.lists.retain(|_, items| !items.is_empty());
        NotebookReply::Ticked { list, items }
    }

    /// The note with just these words, or else the only one that has them all.
    fn note_called(&self, text: &str) -> Result<String, Failure> {
        let wanted = subject(text);
        let has_all = |note: &&String| !wanted.is_empty() && shared(note, &wanted) == wanted.len();
        match Vec::from_iter(self.notes.iter().filter(has_all).cloned()) {
            _ if self.notes.iter().any(|note| note == text) => Ok(text.into()),
            fitting if fitting.len() > 1 => Err(Failure::SeveralNotes(fitting)),
            mut fitting => fitting.pop().ok_or(Failure::NoSuchNote),
        }
    }

    /// The latest of the notes that have the most of a question's words.
    pub fn find(&self, question: &str) -> Option<FoundNote> {
        let wanted = subject(question);
        let shared = |note: &&String| shared(note, &wanted);
        let is_twins = |note: &&String| crate::library::is_about_another(question, note, "");
        let note = self.notes.iter().filter(|it| !is_twins(it)).max_by_key(shared)?;
        let (count, share) = (shared(&note), shared(&note) as f32 / wanted.len().max(1) as f32);
        (share == 1.0 || count >= 2 && share >= PARTIAL_SHARE)
            .then(|| FoundNote { text: note.clone(), share })
    }
}

/// The terms that tell what a question is about.
fn subject(question: &str) -> Vec<String> {
    let said = words(question);
    let mut wanted = terms(&join(&said[PHRASES.request.starting(&said).unwrap_or(0)..]));
    wanted.retain(|term| !CUES.recalling_words.split(' ').any(|word| stem(word) == *term));
    wanted
}

/// How many of the terms a note has.
fn shared(note: &str, wanted: &[String]) -> usize {
    let has = terms(&join(&words(note)));
    wanted.iter().filter(|term| has.contains(term)).count()
}

fn things_of(text: &str) -> Vec<String> {
    let words = words(text);
    let parts = words.split(|word| listed(CUES.list_joints, &word.text));
    let parts: Vec<_> = parts.filter(|part| !part.is_empty()).collect();
    match parts.len() {
        0 | 1 => vec![text.into()],
        _ => parts.iter().map(|part| text[extent(part.iter())].into()).collect(),
    }
}

/// The item with just these words, or else the only one that has them all.
fn item_for(items: &[String], said: &str) -> Option<String> {
    let wanted = terms(said);
    let is_same =
        |item: &&String| fold(item) == fold(said) || !wanted.is_empty() && terms(item) == wanted;
    let has_all =
        |item: &&String| !wanted.is_empty() && wanted.iter().all(|it| terms(item).contains(it));
    let fitting: Vec<_> = items.iter().filter(has_all).collect();
    items.iter().find(is_same).or(fitting.first().copied().filter(|_| fitting.len() == 1)).cloned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn apply(
        notebook: &mut Notebook,
        action: Action,
        slots: Value,
    ) -> Result<NotebookReply, Failure> {
        notebook.apply(&Intent::new(action, Vec::new(), serde_json::from_value(slots).unwrap()))
    }

    #[test]
    fn each_store_refuses_past_its_limit_and_keeps_what_it_has() {
        let notebook = &mut Notebook::default();
        type Slots = fn(usize) -> Value;
        let stores: [(Action, Slots, usize, Failure); 3] = [
            (
                Action::AddNote,
                |n| json!({ "text": format!("peg {n}") }),
                MAX_NOTES,
                Failure::TooManyNotes(MAX_NOTES),
            ),
            (
                Action::ListAddItem,
                |n| json!({ "item": "peg", "list": format!("l{n}") }),
                MAX_LISTS,
                Failure::TooManyLists(MAX_LISTS),
            ),
            (
                Action::ListAddItem,
                |n| json!({ "item": format!("nail {n}"), "list": "l0" }),
                MAX_ITEMS - 1,
                Failure::ListFull(MAX_ITEMS),
            ),
        ];
        for (action, slots, room, refusal) in stores {
            (0..room).for_each(|n| drop(apply(notebook, action.clone(), slots(n)).unwrap()));
            let full = notebook.to_json();
            assert_eq!(apply(notebook, action, slots(room)).unwrap_err(), refusal);
            assert_eq!(notebook.to_json(), full);
        }
    }

    #[test]
    fn a_question_finds_only_a_note_on_its_subject() {
        let notes = [
            "the laptop password is heron",
            "the ladder is in the shed",
            "the ladder is next door",
        ];
        let notebook = Notebook { notes: notes.map(Into::into).into(), ..Notebook::default() };
        let found = |question| notebook.find(question).map(|found| found.text);
        assert_eq!(found("where did we put the ladders?").unwrap(), notes[2]);
        assert_eq!(found("what is the router password"), None);
        assert_eq!(found("what is it"), None);
        let notebook =
            Notebook { notes: vec!["the front gate code is 4410".into()], ..Notebook::default() };
        assert!(notebook.find("what is the back gate code?").is_none());
    }
}
