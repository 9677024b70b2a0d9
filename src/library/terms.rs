//! The words by which a passage is found. Codes and part numbers are kept whole.

use crate::language::DOCUMENT_WORDS;
use crate::language::text::{self, is_function_word, listed};

/// Runs of letters and digits, with the marks that stand within a code: F-03, E:24, X.25, 20,000.
fn words(text: &str) -> Vec<String> {
    let text = deunicode::deunicode(text).into_bytes();
    let is =
        |at: Option<usize>, test: fn(&u8) -> bool| at.and_then(|at| text.get(at)).is_some_and(test);
    let keep = |(at, byte): (usize, &u8)| {
        let (before, after) = (at.checked_sub(1), Some(at + 1));
        let within = match byte {
            b'-' => is(before, u8::is_ascii_alphanumeric) && is(after, u8::is_ascii_alphanumeric),
            b':' | b'.' => is_point_in_code(&text, at) && is(after, u8::is_ascii_digit),
            b',' => is(before, u8::is_ascii_digit) && is(after, u8::is_ascii_digit),
            _ => byte.is_ascii_alphanumeric(),
        };
        if within { char::from(*byte) } else { ' ' }
    };
    let spaced: String = text.iter().enumerate().map(keep).collect();
    let mut words: Vec<String> = Vec::new();
    for word in spaced.split_whitespace() {
        // "E24-error" is a code and a word.
        match word.rsplit_once('-') {
            Some((code, last)) if is_code(code) && last.len() > 3 && !has_digit(last) => {
                words.extend([code.into(), last.into()])
            }
            _ => words.push(word.into()),
        }
    }
    words
}

/// Whether the point at this place parts a code from its number, as in X.25, or from a further
/// one, as in E24.1.
fn is_point_in_code(text: &[u8], at: usize) -> bool {
    let before = text[..at].iter().rev().take(6).find(|byte| !byte.is_ascii_digit());
    let follows_digit = at > 0 && text[at - 1].is_ascii_digit();
    before
        .is_some_and(|byte| byte.is_ascii_uppercase() || follows_digit && byte.is_ascii_lowercase())
}

fn has_digit(word: &str) -> bool {
    word.contains(|c: char| c.is_ascii_digit())
}

fn is_capitals(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_uppercase())
}

fn squeezed(word: &str) -> String {
    // E24.1 is not E241.
    let parted = word.split_once(['.', ':']).filter(|(code, _)| has_digit(code));
    let word = parted.map_or(word.into(), |(code, more)| format!("{code}p{more}"));
    word.replace(|c: char| !c.is_ascii_alphanumeric(), "").to_ascii_lowercase()
}

/// The stems of a word's runs of letters, and its runs of digits.
fn parts(word: &str) -> Vec<String> {
    let word = word.to_ascii_lowercase();
    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_alphabetic());
    let runs = word.as_bytes().chunk_by(|a, b| class(a) == class(b));
    let runs = runs.filter(|run| run[0].is_ascii_alphanumeric()).flat_map(str::from_utf8);
    runs.filter(|run| !is_function_word(run)).map(text::stem).collect()
}

/// Whether a word has the shape of an error code, a model or a part number.
fn is_code(word: &str) -> bool {
    let word = squeezed(word).into_bytes();
    let runs: Vec<_> = word.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).collect();
    match runs[..] {
        [digits, unit] if digits[0].is_ascii_digit() => digits.len() < 3 && unit.len() == 1,
        [letters, _] => letters.len() <= 4,
        _ => runs.len() > 2,
    }
}

/// Whether two words may be one code with a space in it: "E 24", "DW 640", "4 C".
fn are_one_code(first: &str, second: &str) -> bool {
    let is_prefix = is_capitals(first) || first.len() == 1;
    let is_number = |word: &str| word.bytes().all(|byte| byte.is_ascii_digit());
    let has_halves = is_prefix && is_number(second) || is_number(first) && second.len() == 1;
    has_halves && is_code(&format!("{first}{second}"))
}

/// Every term under which a text is found, however the asker spaces its codes.
pub fn of_text(text: &str) -> Vec<String> {
    of_words(text, |_| true)
}

/// At least those of a text's terms that are among `wanted`. It saves stemming the rest.
pub fn among(text: &str, wanted: &[String]) -> Vec<String> {
    of_words(text, |word| {
        let word = word.to_ascii_lowercase();
        wanted.iter().any(|term| word.contains(&term[..term.len().min(2)]))
    })
}

fn of_words(text: &str, matters: impl Fn(&str) -> bool) -> Vec<String> {
    let (words, mut terms) = (words(text), Vec::new());
    for (at, word) in words.iter().enumerate() {
        if matters(word) {
            terms.extend(parts(word));
            // What one writes with a hyphen, another writes as one word.
            terms.extend(
                (word.contains('-') && !has_digit(word)).then(|| text::stem(&squeezed(word))),
            );
        }
        if has_digit(word) {
            // A range or a list of codes, such as E21-E25, names each end.
            terms.extend(
                word.split(['-', '.']).filter(|one| is_code(one)).chain([&**word]).map(squeezed),
            );
        }
        // An owner calls the KTX-L90WB an L90.
        let series = word.split('-').filter(|part| part.starts_with(char::is_alphabetic));
        let series = series.map(|part| part.trim_end_matches(char::is_alphabetic));
        terms.extend(series.filter(|it| it.len() > 2 && is_code(it)).map(squeezed));
        if let Some(next) = words.get(at + 1).filter(|next| are_one_code(word, next)) {
            terms.push(squeezed(word) + &squeezed(next));
        }
    }
    terms.sort_unstable();
    terms.dedup();
    terms
}

pub struct Asked {
    pub terms: Vec<String>,
    /// The terms that an answer must have exactly.
    pub codes: Vec<String>,
}

/// What a search goes by. A model's name need not stand beside the answer, and nor need a word for any product.
pub fn to_look_for(question: &str) -> Asked {
    let (mut asked, words) = (of_question(question), super::phrases::words(question));
    let names_a_model = |code: &String| {
        (0..words.len()).any(|at| words[at].folded == *code && is_model(&words, at))
    };
    asked.codes.retain(|code| !names_a_model(code));
    asked.terms.retain(|term| term != DOCUMENT_WORDS.any_product);
    asked
}

pub fn of_question(question: &str) -> Asked {
    let (mut terms, mut codes) = (Vec::new(), Vec::new());
    let (mut words, mut before) = (words(question).into_iter().peekable(), String::new());
    while let Some(mut word) = words.next() {
        let is_letter = word.len() == 1
            && !has_digit(&word)
            && !listed(DOCUMENT_WORDS.one_letter_words, &squeezed(&word));
        word.extend(words.next_if(|next| is_letter && are_one_code(&word, next)));
        let is_long_number =
            word.bytes().filter(u8::is_ascii_digit).count() > 4 && !word.contains(['-', ',']);
        let is_short_label =
            is_capitals(&word) && word.len() == 2 && question.contains(char::is_lowercase);
        let is_announced =
            listed(DOCUMENT_WORDS.before_a_code, &before) && (has_digit(&word) || is_short_label);
        let is_quantity = listed(
            DOCUMENT_WORDS.unit_letters,
            squeezed(&word).trim_start_matches(char::is_numeric),
        );
        if is_code(&word) && !is_quantity || is_long_number || is_announced {
            codes.push(squeezed(&word));
        } else if word.contains(',') {
            terms.push(squeezed(&word));
        } else if !(listed(DOCUMENT_WORDS.framing, &word)
            || listed(DOCUMENT_WORDS.how, &before)
                && listed(DOCUMENT_WORDS.framing_after_how, &word))
        {
            terms.extend(parts(&word));
        }
        before = word.to_ascii_lowercase();
    }
    codes.retain(|code| !is_function_word(code));
    terms.extend(codes.clone());
    terms.sort_unstable();
    terms.dedup();
    Asked { terms, codes }
}

/// Whether a word is a model's number, as in "the L90". An error's code takes no article.
pub fn is_model(words: &[super::phrases::Word], at: usize) -> bool {
    let is_announced = words.get(at + 1).is_some_and(|next| next.is(DOCUMENT_WORDS.before_a_code));
    let mut before =
        words[..at].iter().rev().skip_while(|it| it.text.starts_with(char::is_uppercase));
    let has_article =
        before.next().is_some_and(|it| it.is(DOCUMENT_WORDS.determiners) && it.folded.len() > 2);
    has_article && !is_announced && words[at].text.len() > 2 && has_code(words[at].text)
}

pub fn is_only_a_code(text: &str) -> bool {
    match &words(text)[..] {
        [word] => is_code(word),
        [first, second] => are_one_code(first, second),
        _ => false,
    }
}

/// Whether a text has something in the shape of a code.
pub fn has_code(text: &str) -> bool {
    words(text).iter().any(|word| word.starts_with(char::is_alphabetic) && is_code(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_with_any_other_word_is_more_than_a_code() {
        let texts = ["U: 17", "U17", "U17: overheated", "Size: 17 cm", "Stop"];
        assert_eq!(texts.map(is_only_a_code), [true, true, false, false, false]);
    }

    #[test]
    fn a_code_is_found_however_it_is_spaced_and_by_no_other() {
        let has = |text: &str, question: &str| {
            let codes = of_question(question).codes;
            assert_eq!(codes.len(), 1, "{question}");
            of_text(text).contains(&codes[0])
        };
        for text in ["U17: overheated", "U-17", "See U:17.", "U 17", "U15-U17"] {
            for question in ["u17?", "it shows U-17", "what is u 17", "the U17-error", "error 17"] {
                assert!(has(text, question), "{question} in {text}");
            }
            for question in ["U71", "U1", "U170", "V17", "fault 71"] {
                assert!(!has(text, question), "{question} in {text}");
            }
        }
        assert!(has("Seal 4055-1234", "part 40551234") && !has("Seal 4055-1243", "part 4055-1234"));
        assert!(
            has("U4.1", "u4.1") && has("U4.1", "U4") && !has("U4.2", "U4.1") && !has("U4.1", "U41")
        );
        assert!(
            of_question("Is a 30-day trial or 1990s 5GHz 12V kit on 7m 20,000 lux?")
                .codes
                .is_empty()
        );
    }
}
