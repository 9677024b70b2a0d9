//! The sentences that probes are fitted on. A line is `sentence | +what fits it | -what does not`.

use crate::language::ProbeTask;

/// Lines whose states are saved together. A restart reads at most this many again.
const CHUNK: usize = 20;

#[derive(Debug)]
pub struct Line {
    pub sentence: &'static str,
    /// Each with whether it fits the sentence.
    pub candidates: Vec<(&'static str, bool)>,
}

fn line(text: &'static str) -> Line {
    let mut parts = text.split(" | ");
    let sentence = parts.next().unwrap_or_default();
    Line { sentence, candidates: parts.map(|part| (&part[1..], part.starts_with('+'))).collect() }
}

/// No chunk spans two files, so lines that are added to one leave the others' states valid.
pub fn chunks(task: &ProbeTask) -> Vec<Vec<Line>> {
    let of_file = |file: &&'static str| {
        let texts: Vec<_> = file.lines().filter(|text| !text.starts_with('#')).collect();
        Vec::from_iter(texts.chunks(CHUNK).map(|chunk| chunk.iter().copied().map(line).collect()))
    };
    task.pairs.iter().flat_map(of_file).collect()
}

pub fn fingerprint(task: &ProbeTask) -> u32 {
    crc32fast::hash(task.pairs.concat().as_bytes())
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_line_has_a_sentence_and_signed_candidates() {
        let files = crate::language::PROMPTS.check_command.pairs;
        for text in files.iter().flat_map(|file| file.lines()).filter(|it| !it.starts_with('#')) {
            let candidates: Vec<_> = text.split(" | ").skip(1).collect();
            let is_signed =
                |candidate: &&str| candidate.starts_with(['+', '-']) && candidate.len() > 3;
            assert!(!candidates.is_empty() && candidates.iter().all(is_signed), "{text}");
        }
    }
}
