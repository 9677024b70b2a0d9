//! Lists and notes in sentences.

use super::wording;
use crate::home::NotebookReply::{self, *};

/// Of more notes than this, only the latest are read out.
const MAX_NOTES_TOLD: usize = 10;

/// One reply for several, if they did the same on the same list.
pub fn merged(first: &NotebookReply, second: &NotebookReply) -> Option<NotebookReply> {
    let both = |a: &[String], b: &[String]| [a, b].concat();
    match (first, second) {
        (Added { list, items }, Added { list: other, items: more }) if list == other => {
            Some(Added { list: list.clone(), items: both(items, more) })
        }
        (Ticked { list, items }, Ticked { list: other, items: more }) if list == other => {
            Some(Ticked { list: list.clone(), items: both(items, more) })
        }
        _ => None,
    }
}

/// An item with an "and" of its own stands in quotes, so that it can't be taken for two.
fn list(items: &[String]) -> String {
    let shown =
        |item: &String| if item.contains(" and ") { format!("\"{item}\"") } else { item.clone() };
    wording::list(&Vec::from_iter(items.iter().map(shown)))
}

pub fn reply(reply: &NotebookReply) -> String {
    match reply {
        Added { list: name, items } => format!("Added {} to the {name} list.", list(items)),
        AlreadyListed { list: name, items } => {
            format!("The {name} list has {} already.", list(items))
        }
        Ticked { list: name, items } => format!("Took {} off the {name} list.", list(items)),
        Cleared { list: name, .. } => format!("Cleared the {name} list."),
        List { list: name, items } if items.is_empty() => {
            format!("There is nothing on the {name} list.")
        }
        List { list: name, items } => format!("The {name} list has {}.", list(items)),
        Noted(text) | AlreadyNoted(text) => format!("Noted: {text}."),
        Forgotten(text) => format!("I have deleted this note: {text}."),
        Notes(notes) => match notes.len() {
            0 => "There are no notes.".into(),
            1..=MAX_NOTES_TOLD => format!("The notes say: {}.", notes.join("; ")),
            count => format!(
                "Of {count} notes, the latest say: {}.",
                notes[count - MAX_NOTES_TOLD..].join("; ")
            ),
        },
    }
}
