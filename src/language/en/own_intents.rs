//! An owner's intent in words: as an order, and in its reply.

use super::wording::sentence;
use crate::home::{IntentReport, Outcome};
use crate::language::text::{listed, spoken, stem};
use crate::language::{SlotInWords, ValueKind};

const POSSESSIVE: &str = "'s";

/// "Start a pump" with its values is "start pump 2 for 45 minutes".
pub fn order(label: &str, slots: &[SlotInWords]) -> String {
    let mut words: Vec<String> = label.split(' ').map(Into::into).collect();
    let sets = listed("set change adjust turn switch", &words[0]);
    let mut tail = String::new();
    for SlotInWords { name, value, kind } in slots {
        let name = spoken(name);
        let is_noun = |word: &String| stem(word.trim_end_matches(POSSESSIVE)) == stem(&name);
        let noun = words.iter().skip(1).position(is_noun).map(|at| at + 1);
        let article = noun.filter(|at| listed("a an the", &words[at - 1])).map(|at| at - 1);
        match (kind, noun) {
            (ValueKind::Count, Some(at))
                if !sets || article.is_some_and(|it| words[it] != "the") =>
            {
                let end = words[at].trim_end_matches(POSSESSIVE).len();
                words[at].insert_str(end, &format!(" {value}"));
                article.into_iter().for_each(|at| drop(words.remove(at)));
            }
            (ValueKind::Choice, Some(at))
                if !sets || article.is_some_and(|it| words[it] != "the") =>
            {
                words[at] = if value.contains(&words[at]) {
                    value.clone()
                } else {
                    format!("{value} {}", words[at])
                };
                article.into_iter().for_each(|at| words[at] = "the".into());
            }
            (ValueKind::Flag(is_on), Some(_)) if sets => {
                tail += if *is_on { " on" } else { " off" }
            }
            (ValueKind::Flag(true), _) => tail += &format!(" with {name}"),
            (ValueKind::Flag(false), _) => tail += &format!(" without {name}"),
            (ValueKind::Duration, _) => tail += &format!(" for {value}"),
            (ValueKind::Time, _) => tail += &format!(" at {value}"),
            (ValueKind::Text, _) => tail += &format!(" \"{value}\""),
            (ValueKind::Amount, _) | (_, Some(_)) if sets => tail += &format!(" to {value}"),
            (ValueKind::Amount, _) => tail += &format!(" with {value}"),
            (ValueKind::Count, _) if name.ends_with('s') => {
                tail += &format!(" with {value} {name}")
            }
            _ => tail += &format!(" with {name} {value}"),
        }
    }
    words.join(" ") + &tail
}

/// The reply that its owner has written, or why that can't be given. None if there is neither.
pub fn reply(IntentReport { intent, devices, heard, .. }: &IntentReport) -> Option<String> {
    let own = intent.own.as_ref()?;
    if devices.iter().any(|it| matches!(it.outcome, Outcome::Failed(_))) {
        return None;
    }
    let mut values = intent.slots.clone();
    values.extend(own.spoken.clone());
    match heard {
        Some(value) => drop(values.insert("value".into(), value.clone())),
        None if own.response.is_some() => {
            return Some(format!("I sent the request to {}, but no answer came.", own.label));
        }
        None if own.listens() && intent.question => {
            return Some("I have no reading of that.".into());
        }
        None => {}
    }
    let bare =
        || Some(sentence(&format!("the answer is {}", crate::base::json::plain(heard.as_ref()?))));
    own.reply.as_ref().and_then(|reply| reply.text(&values).ok()).or_else(bare)
}
