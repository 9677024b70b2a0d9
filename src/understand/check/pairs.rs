//! The sentences that probes are fitted on. A line is `sentence | +wanted action | -other action`.

use crate::language::LANGUAGE;

/// Lines whose states are saved together. A restart reads at most this many again.
const CHUNK: usize = 20;

#[derive(Debug)]
pub struct Line {
    pub sentence: &'static str,
    /// Each with whether the sentence asks for it.
    pub actions: Vec<(&'static str, bool)>,
}

fn line(text: &'static str) -> Line {
    let mut parts = text.split(" | ");
    let sentence = parts.next().unwrap_or_default();
    Line { sentence, actions: parts.map(|part| (&part[1..], part.starts_with('+'))).collect() }
}

/// No chunk spans two files, so lines that are added to one leave the others' states valid.
pub fn chunks() -> Vec<Vec<Line>> {
    let of_file = |file: &&'static str| {
        let texts: Vec<_> = file.lines().filter(|text| !text.starts_with('#')).collect();
        Vec::from_iter(texts.chunks(CHUNK).map(|chunk| chunk.iter().copied().map(line).collect()))
    };
    LANGUAGE.command_files().pairs.iter().flat_map(of_file).collect()
}

pub fn fingerprint() -> u32 {
    crc32fast::hash(LANGUAGE.command_files().pairs.concat().as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_has_a_sentence_and_signed_actions() {
        let files = LANGUAGE.command_files().pairs;
        for text in files.iter().flat_map(|file| file.lines()).filter(|it| !it.starts_with('#')) {
            let actions: Vec<_> = text.split(" | ").skip(1).collect();
            let is_signed = |action: &&str| action.starts_with(['+', '-']) && action.len() > 3;
            assert!(!actions.is_empty() && actions.iter().all(is_signed), "{text}");
        }
    }
}
