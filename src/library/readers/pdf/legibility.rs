//! Tells text from gibberish, which comes from a font that does not say what its shapes stand for.

use super::Page;
use std::collections::HashMap;

/// Fewer characters than this say nothing either way.
const ENOUGH: usize = 60;
/// Languages in Latin letters have 30% to 50% vowels. Shifted by any few places, they have about 15%.
const LEAST_VOWELS: f32 = 0.26;
/// The share of control codes, private characters and stray signs that ordinary text stays under.
const MOST_STRAYS: f32 = 0.4;
/// A page that loses this share of its text is read from its picture.
const MOST_LOST: f32 = 0.2;

#[derive(Clone, Copy, Default)]
struct Tally {
    all: usize,
    strays: usize,
    letters: usize,
    vowels: usize,
}

impl Tally {
    fn add(&mut self, text: &str) {
        let is_stray = |c: &char| {
            c.is_control()
                || "!\"#$&<>@\\^`{}~".contains(*c)
                || matches!(c, '\u{a1}'..='\u{ff}' | '\u{e000}'..='\u{f8ff}' | '\u{fffd}')
        };
        // A bullet or an icon stands alone.
        if text.trim().chars().count() > 2 {
            let shown = || text.chars().filter(|c| *c != ' ');
            self.all += shown().count();
            self.strays += shown().filter(is_stray).count();
        }
        let words = text.split(|c: char| !c.is_alphabetic());
        for word in words.filter(|it| it.len() > 3 && it.bytes().all(|c| c.is_ascii_alphabetic())) {
            self.letters += word.len();
            self.vowels +=
                word.matches(|c: char| "aeiouy".contains(c.to_ascii_lowercase())).count();
        }
    }

    fn is_gibberish(&self) -> bool {
        self.letters >= ENOUGH && (self.vowels as f32) < LEAST_VOWELS * self.letters as f32
            || self.all >= ENOUGH && self.strays as f32 > MOST_STRAYS * self.all as f32
    }
}

fn by_family(pages: &[Page]) -> HashMap<u32, Tally> {
    let mut tallies = HashMap::<_, Tally>::new();
    for frame in pages.iter().flat_map(|page| &page.frames) {
        tallies.entry(frame.family).or_default().add(&frame.text);
    }
    tallies
}

/// Removes gibberish. Returns the numbers of the pages that are left with too little text.
pub(super) fn keep_legible(pages: &mut [Page]) -> Vec<u32> {
    let (in_document, mut unread) = (by_family(pages), Vec::new());
    for (number, page) in (1..).zip(pages) {
        let (on_page, before) = (by_family(std::slice::from_ref(page)), page.bytes());
        page.frames.retain(|frame| {
            !in_document[&frame.family].is_gibberish() && !on_page[&frame.family].is_gibberish()
        });
        // A scanner may stamp its name or a page number on a picture.
        if page.bytes() < ENOUGH / 2 || ((before - page.bytes()) as f32) > MOST_LOST * before as f32
        {
            unread.push(number);
        }
    }
    unread
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shifted_letters_and_stray_signs_are_gibberish_and_codes_and_accents_are_not() {
        let is_gibberish = |text: &str| {
            let mut tally = Tally::default();
            tally.add(&text.repeat(3));
            tally.is_gibberish()
        };
        let plain = "Rinse the filter under warm water every month ";
        let shifted: String = plain.bytes().map(|byte| char::from(byte - 29)).collect();
        for text in [&*shifted, "!\"#$ %&\"# $!&\" ¤¦§¨ ©ª«¬ \u{fffd}\u{fffd}\u{e001} "] {
            assert!(is_gibberish(text), "{text}");
        }
        for text in [
            plain,
            "KTX-90WB KTX-120WS 230 V 50 Hz ",
            "Nettoyez le filtre à l'eau tiède chaque été ",
        ] {
            assert!(!is_gibberish(text), "{text}");
        }
    }
}
