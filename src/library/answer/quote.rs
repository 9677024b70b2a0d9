//! An answer in the document's own words. It is a whole unit: a paragraph, a procedure, a fault with
//! its causes, or a row with its header and its section.

use super::blocks::{BLOCK_WORDS, belong_together, word_count};
use super::ranking::Candidate;
use crate::engine::sigmoid;
use crate::language::{DOCUMENT_WORDS, text::listed};
use crate::library::{Source, index::Index, passages::Passage, products, readers::Kind, terms};
use anyhow::Result;
use std::ops::Range;

/// A passage is quoted if it has this share of the likeliest one's chance. To leave out what was
/// asked for costs far more than a sentence too many.
const WORTH_QUOTING: f32 = 0.05;
/// One from an earlier paragraph needs this share, since an answer that opens on another subject misleads.
const WORTH_OPENING_WITH: f32 = 0.3;
/// A passage is spoken too if it has this share.
const WORTH_SPEAKING: f32 = 0.7;
/// A list is quoted whole if the reader gives this chance that the answer takes several passages.
const WORTH_QUOTING_WHOLE: f32 = 0.15;
/// It is spoken whole at this chance.
const WORTH_SPEAKING_WHOLE: f32 = 0.4;
/// A longer list is no answer to read at once, so just the part that matches is quoted.
const MAX_LIST_WORDS: usize = 220;
const MAX_LIST_PASSAGES: usize = 60;
/// A quote that is no list grows up to this.
const MAX_WORDS: usize = BLOCK_WORDS + 10;

pub struct Quote {
    pub text: String,
    /// The part of it that is to be spoken.
    pub gist: String,
    pub sources: Vec<Source>,
    /// What it stands under.
    pub subject: String,
    pub is_list: bool,
    /// The items of the list that it is in, or else the paragraphs of its section, and how many of those it has covered.
    pub items: (Vec<String>, usize),
    /// The sum of the shares of the blocks that it is taken from.
    pub share: f32,
}

/// A stretch of a document, with the chance that each passage belongs to the answer.
struct Stretch {
    passages: Vec<Passage>,
    chances: Vec<f32>,
}

impl Quote {
    /// From the first of the candidates, and from any others that stand near it.
    pub fn new(question: &str, ranked: &[Candidate], index: &Index) -> Result<Self> {
        let (best, doc) = (&ranked[0], ranked[0].block.doc);
        let (own, reach) = (best.block.positions(), MAX_LIST_PASSAGES as u32);
        let passages = index.passages(doc.id, own.start.saturating_sub(reach)..own.end + reach)?;
        let in_doc = || ranked.iter().filter(|it| it.block.doc.id == doc.id);
        let chance = |passage: &Passage| {
            let holder = in_doc().find(|it| it.block.positions().contains(&passage.position))?;
            let at = (passage.position - holder.block.positions().start) as usize;
            Some(holder.share() * sigmoid(holder.reading.picks[at]))
        };
        let chances = passages.iter().map(|it| chance(it).unwrap_or(0.0)).collect();
        let stretch = Stretch { passages, chances };
        let lead =
            stretch.likeliest(own).ok_or_else(|| anyhow::anyhow!("the index has changed"))?;
        let list_at = |least: f32| stretch.list(lead, sigmoid(best.reading.flag) >= least);
        let list = list_at(WORTH_QUOTING_WHOLE);
        let is_list = list.is_some();
        let quoted = list.unwrap_or_else(|| stretch.around(lead, WORTH_QUOTING, true));
        let spoken = list_at(WORTH_SPEAKING_WHOLE)
            .unwrap_or_else(|| stretch.around(lead, WORTH_SPEAKING, false));
        let items = stretch.items(lead, &spoken);
        let [quoted, spoken] = [quoted, spoken].map(|range| with_lead_in(&stretch.passages[range]));

        let lead = &stretch.passages[lead];
        let heading = lead.headings.lines().next_back();
        let source = |page, quote| Source {
            context: None,
            doc: doc.name.clone(),
            page,
            heading: heading.map(Into::into),
            quote,
            score: best.block.score,
        };
        let as_written = |it: &Passage| it.text.replace('\t', " | ");
        let is_unbroken =
            |a: &Passage, b: &Passage| a.page == b.page && a.position + 1 == b.position;
        let parts =
            quoted.chunk_by(is_unbroken).map(|part| source(part[0].page, lines(part, as_written)));
        let mut sources = Vec::from_iter(parts);
        if lead.kind == Kind::Row && !lead.before.is_empty() {
            sources.push(source(lead.page, lead.before.replace('\t', " | ")));
        }
        let [mut text, mut gist] = [&quoted, &spoken].map(|it| lines(it, Passage::spoken));
        let adds_a_word = |heading: &&str| {
            let [over, own] =
                [heading, &*format!("{gist} | {}", products::identity(doc))].map(terms::of_text);
            let asked = terms::of_question(question).terms;
            asked.iter().any(|it| over.contains(it) && !own.contains(it))
        };
        if let Some(heading) =
            heading.filter(|it| lead.kind == Kind::Row || !is_list && adds_a_word(it))
        {
            [text, gist] =
                [text, gist].map(|it| format!("{}: {it}", heading.trim_end_matches(':')));
            sources.push(source(lead.page, heading.into()));
        }
        let is_taken = |it: &&Candidate| {
            let positions = it.block.positions();
            let top = stretch.likeliest(positions).map(|at| stretch.passages[at].position);
            quoted.iter().any(|passage| Some(passage.position) == top)
        };
        let share = in_doc().filter(is_taken).map(Candidate::share).sum();
        Ok(Self { text, gist, sources, subject: best.block.subject(), is_list, items, share })
    }
}

impl Stretch {
    /// Among the passages at these positions, the first of the likeliest.
    fn likeliest(&self, positions: Range<u32>) -> Option<usize> {
        let within =
            (0..self.passages.len()).filter(|at| positions.contains(&self.passages[*at].position));
        within.rev().max_by(|a, b| self.chances[*a].total_cmp(&self.chances[*b]))
    }

    /// The list that a passage is in or leads up to, with the likely passages around it, unless that
    /// is too long. A list that is not wanted whole is still given for its lead-in, and so is a command.
    fn list(&self, lead: usize, is_wanted: bool) -> Option<Range<usize>> {
        let (near, first) = (self.around(lead, WORTH_QUOTING, true), self.passages[0].position);
        let mut members = [lead].into_iter().chain(near.clone().filter(|_| is_wanted));
        let member = &self.passages[members.find(|at| self.passages[*at].list.len() > 1)?];
        let list =
            member.list.start.checked_sub(first)? as usize..(member.list.end - first) as usize;
        let items = self.passages.get(list.clone())?;
        let is_needed = is_wanted
            || lead == list.start && member.text.ends_with(':')
            || items[1..].iter().all(|it| it.kind == Kind::Code);
        let widest = list.start.min(near.start)..list.end.max(near.end);
        let fits =
            |range: &Range<usize>| word_count(&self.passages[range.clone()]) <= MAX_LIST_WORDS;
        [widest, list].into_iter().find(|it| is_needed && it.contains(&lead) && fits(it))
    }

    /// After a procedure has been spoken whole, the next step is its first.
    fn items(&self, lead: usize, spoken: &Range<usize>) -> (Vec<String>, usize) {
        let own = &self.passages[lead];
        let is_member = |it: &&Passage| match own.list.is_empty() {
            true => it.position >= own.position && belong_together(own, it),
            false => own.list.contains(&it.position),
        };
        let members = Vec::from_iter(
            self.passages.iter().skip_while(|it| !is_member(it)).take_while(is_member).cloned(),
        );
        let has_steps = members.iter().any(|it| it.kind == Kind::Step);
        let members = &members[members.iter().position(|it| it.kind == Kind::Step).unwrap_or(0)..];
        // A step comes with its notes.
        let items = members.chunk_by(|_, next| {
            !own.list.is_empty() && next.follows || has_steps && next.kind != Kind::Step
        });
        let told = items
            .clone()
            .filter(|it| it[0].position <= self.passages[spoken.end - 1].position)
            .count();
        let is_whole = has_steps
            && told == items.clone().count()
            && members[0].position >= self.passages[spoken.start].position;
        (items.map(|it| lines(it, Passage::spoken)).collect(), if is_whole { 0 } else { told })
    }

    /// A passage with its neighbours, out to the farthest that have this share of its chance. With
    /// `to_the_end` it runs on to the end of its paragraph, where an exception would stand.
    fn around(&self, lead: usize, least_share: f32, to_the_end: bool) -> Range<usize> {
        let (all, mut taken) = (&self.passages, lead..lead + 1);
        let fits = |range: &Range<usize>| {
            all.get(range.clone()).is_some_and(|run| {
                run.iter()
                    .all(|it| belong_together(&all[lead], it) || it.position == all[lead].position)
                    && word_count(run) <= MAX_WORDS
            })
        };
        let paragraph = (0..=lead).rfind(|at| !all[*at].follows).unwrap_or(0);
        let least =
            |at| if at < paragraph { least_share.max(WORTH_OPENING_WITH) } else { least_share };
        let mut likely = Vec::from_iter(
            (0..all.len()).filter(|at| self.chances[*at] > least(*at) * self.chances[lead]),
        );
        likely.sort_by(|a, b| self.chances[*b].total_cmp(&self.chances[*a]));
        for at in likely {
            taken = Some(taken.start.min(at)..taken.end.max(at + 1)).filter(fits).unwrap_or(taken);
        }
        // A question or a lead-in is worth nothing without what follows it.
        let goes_on =
            |end: usize| all[end - 1].text.ends_with(['?', ':']) || to_the_end && all[end].follows;
        while fits(&(taken.start..taken.end + 1)) && goes_on(taken.end) {
            taken.end += 1;
        }
        taken
    }
}

/// Puts the sentence in front that the first passage makes no sense without, and that may hold its "Do not".
fn with_lead_in(passages: &[Passage]) -> Vec<Passage> {
    let first = &passages[0];
    let word = first.text.split(' ').next().unwrap_or_default();
    let goes_on =
        listed(DOCUMENT_WORDS.back_references, word) || word.starts_with(char::is_lowercase);
    let is_item = first.kind == Kind::Bullet && !first.follows && first.before.ends_with(':');
    // The items between a lead-in and this one may be left out, so it is cited apart.
    let position = first.position.saturating_sub(first.follows.into());
    let lead_in = Passage { position, text: first.before.clone(), ..first.clone() };
    let is_needed = first.kind != Kind::Row && (first.follows && goes_on || is_item);
    is_needed.then_some(lead_in).into_iter().chain(passages.to_vec()).collect()
}

/// An item or a row a line.
pub fn lines(passages: &[Passage], text: impl Fn(&Passage) -> String) -> String {
    let parted = |it: &Passage| {
        format!("{}{}", if it.follows && it.kind != Kind::Row { ' ' } else { '\n' }, text(it))
    };
    passages.iter().map(parted).collect::<String>().trim_start().into()
}

#[cfg(test)]
mod tests {
    use super::super::blocks::tests::passages;
    use super::*;

    /// What is quoted of a text if just one of its passages is likely.
    fn quoted(markdown: &str, lead: usize, is_wanted_whole: bool) -> String {
        let passages = passages(markdown);
        let chances = (0..passages.len()).map(|at| f32::from(at == lead)).collect();
        let stretch = Stretch { passages, chances };
        let range = stretch.list(lead, is_wanted_whole).unwrap_or(stretch.around(
            lead,
            WORTH_QUOTING,
            true,
        ));
        lines(&with_lead_in(&stretch.passages[range]), Passage::spoken)
    }

    #[test]
    fn a_procedure_is_quoted_whole_and_a_fact_within_it_alone() {
        let text = "Intro.\n\nTo drain it:\n\n1. Unplug it.\n2. Wait 5 minutes.\n3. Pull the plug.\n\nAfter.";
        let whole = "To drain it:\n1. Unplug it.\n2. Wait 5 minutes.\n3. Pull the plug.";
        assert_eq!([quoted(text, 2, true), quoted(text, 1, false)], [whole, whole]);
        assert_eq!(quoted(text, 3, false), "2. Wait 5 minutes.");
    }

    #[test]
    fn a_fault_comes_with_all_its_causes() {
        let text = "|Fault|Cause|\n|-|-|\n|Hum|Dust|\n|Hum|Wear|\n|Leak|Seal|";
        assert_eq!(quoted(text, 1, true), "Fault: Hum; Cause: Dust\nFault: Hum; Cause: Wear");
    }

    #[test]
    fn a_statement_keeps_its_exception_and_what_it_refers_to() {
        let text = "Keep it dry. The lid is steel. It may be washed. Never wash its seal.\n\nStore it flat.";
        assert_eq!(
            quoted(text, 2, false),
            "The lid is steel. It may be washed. Never wash its seal."
        );
        assert_eq!(quoted("Do not:\n\n- Drop it.\n- Oil it.", 2, false), "Do not:\nOil it.");
    }
}
