//! Text to comparable words. Names and requests both go through here, so they meet in one form.

use crate::language::text::{fold, listed};
use crate::language::word::{PAUSE, Word, join};
use std::{borrow::Cow, ops::Range};
use text2num::{Language, find_numbers};

/// Before one of these, "'s" means "is" or "has", and names no owner.
const PREDICATES: &str = "on off open closed shut locked unlocked still not too so been done back \
    here there ready gone asleep awake arrived finished just already nearly getting coming";

pub fn words(text: &str) -> Vec<Word> {
    let mut words: Vec<Word> = Vec::new();
    for span in spans(text) {
        let opens = words.last().is_none_or(Word::is_pause);
        for part in expand(&text[span.clone()], opens, &text[span.end..]).split_whitespace() {
            if part != PAUSE || words.last().is_some_and(|last| !last.is_pause()) {
                words.push(Word { text: part.into(), span: span.clone() });
            }
        }
    }
    words.pop_if(|last| last.is_pause());
    without_dozens(in_digits(words))
}

/// Runs of letters, runs of digits, and single other characters.
fn spans(text: &str) -> Vec<Range<usize>> {
    let chars: Vec<_> = text.char_indices().collect();
    let at = |index: Option<usize>| index.and_then(|i| chars.get(i)).map_or(' ', |c| c.1);
    let letter = |c: char| c.is_alphabetic() || ('\u{300}'..'\u{370}').contains(&c);
    let class = |index: usize| {
        let (before, c, after) = (at(index.checked_sub(1)), at(Some(index)), at(Some(index + 1)));
        let inside_number = before.is_ascii_digit() && ".,:/".contains(c);
        let leads_number = "-−.".contains(c) && before.is_whitespace();
        if c.is_ascii_digit() || (inside_number || leads_number) && after.is_ascii_digit() {
            Some('0')
        } else if letter(c) || "'’`´".contains(c) && letter(before) && letter(after) {
            Some('a')
        } else {
            // The stop in "p.m." or "e.g." is no pause.
            let initial = letter(before) && !letter(at(index.checked_sub(2)));
            let dotted = at(index.checked_sub(2)) == '.' || letter(after);
            (c == '.' && initial && dotted).then_some('a')
        }
    };
    let mut spans: Vec<Range<usize>> = Vec::new();
    for (index, &(start, c)) in chars.iter().enumerate() {
        match spans.last_mut() {
            Some(last) if class(index).is_some() && class(index) == class(index - 1) => {
                last.end = start + c.len_utf8();
            }
            _ => spans.push(start..start + c.len_utf8()),
        }
    }
    spans
}

/// The word or words that a span stands for, given whether it opens a clause and what follows it.
fn expand(span: &str, opens: bool, after: &str) -> String {
    match span {
        "%" => return "percent".into(),
        "°" => return "degrees".into(),
        "℃" => return "celsius".into(),
        "℉" => return "fahrenheit".into(),
        "&" => return "and".into(),
        "+" if after.trim_start().starts_with(|c: char| c.is_ascii_digit()) => {
            return "plus".into();
        }
        "½" => return "half".into(),
        "," | "." | ";" | ":" | "!" | "?" | "—" | "–" | "…" | "\n" => return PAUSE.into(),
        _ if !span.contains(char::is_alphanumeric) => return String::new(),
        _ => {}
    }
    let word = fold(span).replace('`', "'");
    if word.contains(|c: char| c.is_ascii_digit()) {
        return digits(&word);
    }
    let plain: String = word.chars().filter(char::is_ascii_alphanumeric).collect();
    let without =
        |ending: &str, stems: &str| plain.strip_suffix(ending).filter(|s| listed(stems, s));
    if let Some(verb) =
        without("nt", "do does did is are was were should would could has have must")
    {
        return format!("{verb} not");
    }
    let next = after.split(|c: char| !c.is_alphabetic()).nth(1).unwrap_or_default().to_lowercase();
    let predicate = listed(PREDICATES, &next);
    let subject = without("s", "what how where who when it that there he she")
        .filter(|_| word != "its" || opens || predicate);
    if let Some(subject) =
        subject.or(plain.strip_suffix('s').filter(|_| word.ends_with("'s") && predicate))
    {
        return format!("{subject} is");
    }
    match (plain.as_str(), word.split_once('\'')) {
        ("cant" | "cannot", _) => "can not".into(),
        ("wont", _) => "will not".into(),
        ("em", _) => "them".into(),
        ("im", _) => "i am".into(),
        ("lets", _) => "let us".into(),
        (_, Some((subject, "re"))) => format!("{subject} are"),
        (_, Some((subject, "ve"))) => format!("{subject} have"),
        (_, Some((subject, "ll"))) => format!("{subject} will"),
        (_, Some((subject, "d"))) => format!("{subject} would"),
        _ => plain,
    }
}

/// A comma before exactly three digits separates thousands. Any other is a decimal point, as in "1.204,50".
fn digits(number: &str) -> String {
    if let Some((whole, cents)) =
        number.rsplit_once(',').filter(|it| it.0.contains('.') && it.1.len() == 2)
    {
        return format!("{}.{cents}", whole.replace('.', ""));
    }
    let thousands = number
        .split(',')
        .skip(1)
        .all(|group| group.split('.').next().is_some_and(|g| g.len() == 3));
    number.replace(',', if thousands { "" } else { "." })
}

struct Spoken<'a>(&'a Word);

impl text2num::Token for Spoken<'_> {
    fn text(&self) -> Cow<'_, str> {
        // In a command, "twenty second" is a time and not the twenty-second.
        if self.0.is("second") { "seconds" } else { &self.0.text }.into()
    }

    fn text_lowercase(&self) -> Cow<'_, str> {
        self.text()
    }
}

fn in_digits(mut words: Vec<Word>) -> Vec<Word> {
    for number in
        find_numbers(words.iter().map(Spoken), &Language::english(), 0.0).into_iter().rev()
    {
        let (start, mut end) = (number.start, number.end);
        end -= usize::from(words[end - 1].is("and point"));
        let before = start.checked_sub(1).map(|at| &words[at]);
        let pronoun = before.is_some_and(|w| w.is("this that which next last previous other no"));
        let single = |list| end == start + 1 && words[start].is(list);
        if number.is_ordinal || end <= start || single("o oh") || single("one") && pronoun {
            continue;
        }
        let start = start
            - usize::from(words[start].is("hundred thousand") && before.is_some_and(|w| w.is("a")));
        let span = words[start].span.start..words[end - 1].span.end;
        words.splice(start..end, [Word { text: number.text, span }]);
    }
    for at in (1..words.len()).rev() {
        let ordinal =
            ["1 st", "2 nd", "3 rd", "4 th"].iter().position(|o| *o == join(&words[at - 1..=at]));
        let negative = words[at - 1].is("minus negative") && words[at].text.parse::<u32>().is_ok();
        let text = match ordinal {
            Some(rank) => ["first", "second", "third", "fourth"][rank].into(),
            None if negative => format!("-{}", words[at].text),
            None => continue,
        };
        let span = words[at - 1].span.start..words[at].span.end;
        words.splice(at - 1..=at, [Word { text, span }]);
    }
    words
}

/// "Two dozen" is 24.
fn without_dozens(said: Vec<Word>) -> Vec<Word> {
    let mut all: Vec<Word> = Vec::new();
    for word in said {
        let counted = match &all[..] {
            _ if !word.is("dozen") => None,
            [.., half, a] if half.is("half") && a.is("a") => Some((2, 0.5)),
            [.., a] if a.is("a") => Some((1, 1.0)),
            [.., count] => count.text.parse::<u16>().ok().map(|count| (1, f64::from(count))),
            [] => None,
        };
        match counted {
            Some((length, dozens)) => {
                let start = all.split_off(all.len() - length)[0].span.start;
                all.push(Word { text: (dozens * 12.0).to_string(), span: start..word.span.end });
            }
            None => all.push(word),
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_meet_in_one_form() {
        for (text, plain) in [
            ("Zoë’s Wall-Light!", "zoes wall light"),
            ("Dont, it's 21,5°", "do not , it is 21.5 degrees"),
            ("3,500K or forty-two%", "3500 k or 42 percent"),
            ("a hundred and five, minus four", "105 , -4"),
            ("eighteen point five on the 2nd floor", "18.5 on the second floor"),
            ("that one at 7:30 p.m.", "that one at 7:30 pm"),
            ("twenty second timer", "20 second timer"),
            ("three dozen or half a dozen", "36 or 6"),
            ("🙂 ?!", ""),
        ] {
            assert_eq!(join(&words(text)), plain);
        }
    }
}
