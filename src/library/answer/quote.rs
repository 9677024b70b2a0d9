//! The best few answers in the documents' own words. None is ever cut within a sentence.

use super::super::{Source, passages::Passage, readers::Kind};
use super::candidates::{BLOCK_WORDS, Block, Candidate, word_count};
use super::weights::{Declining, Features, Linear};
use crate::language::DOCUMENT_WORDS;
use crate::language::text::listed;

/// As many as come with `unknown`.
const QUOTES: usize = 3;
/// A neighbour joins a quote if its chance of being the answer is more than this for each word.
const COST_OF_A_WORD: f32 = 0.001;
/// A longer list is no answer to read at once, so just the part that matches is quoted.
const MAX_LIST_WORDS: usize = 230;

#[derive(Clone)]
pub struct Quote {
    pub text: String,
    /// Its likeliest sentence or row, to be spoken, unless it is a list.
    pub gist: String,
    pub sources: Vec<Source>,
    /// What it stands under, for the judges.
    pub subject: String,
    pub is_of_a_product: bool,
    pub is_list: bool,
    pub is_row: bool,
    /// The chance that it holds the answer, if any passage does.
    pub share: f32,
    /// The features of its likeliest passage.
    pub lead: Features,
    /// For each concept of the question, how far it is there.
    pub worths: Vec<f32>,
    pub has_measure: bool,
}

/// The likeliest first, each from a different place.
pub fn best(blocks: &[Block], weights: &Linear) -> Vec<Quote> {
    let all = blocks.iter().flat_map(|block| &block.candidates);
    let mut chances =
        weights.chances(all.clone().map(|it| &it.features), Declining::Never).into_iter();
    let mut quotes = Vec::<Quote>::new();
    for block in blocks.iter().filter(|block| !block.candidates.is_empty()) {
        let chances: Vec<_> = chances.by_ref().take(block.candidates.len()).collect();
        let quote = quote(block, &chances, all.clone());
        // Two blocks may be parts of one list.
        match quotes.iter_mut().find(|other| other.text == quote.text) {
            Some(same) => same.share += quote.share,
            None => quotes.push(quote),
        }
    }
    quotes.sort_by(|a, b| b.share.total_cmp(&a.share));
    quotes.truncate(QUOTES);
    quotes
}

fn quote<'a>(
    block: &Block,
    chances: &[f32],
    mut all: impl Iterator<Item = &'a Candidate>,
) -> Quote {
    let top = (0..chances.len()).max_by(|a, b| chances[*a].total_cmp(&chances[*b])).unwrap_or(0);
    let lead = &block.candidates[top];
    let is_list = lead.whole.len() > 1 && word_count(&joined(&lead.whole)) <= MAX_LIST_WORDS;
    let passages = if is_list { lead.whole.clone() } else { stretch(block, chances, top) };
    let is_quoted =
        |it: &(&Candidate, &f32)| passages.iter().any(|one| one.position == it.0.passage.position);
    let quoted = || block.candidates.iter().zip(chances).filter(is_quoted);

    let (own, is_row) = (&lead.passage, lead.passage.kind == Kind::Row);
    let heading = own.headings.lines().next_back();
    let source = |page, quote| Source {
        doc: block.doc.clone(),
        page,
        heading: heading.map(Into::into),
        quote,
        score: lead.score,
    };
    let on_page = |part: &[Passage]| source(part[0].page, as_written(part));
    let mut sources: Vec<_> = passages
        .chunk_by(|a, b| a.page == b.page && (a.position != u32::MAX || b.follows))
        .map(on_page)
        .collect();
    if is_row && !own.before.is_empty() {
        sources.push(source(own.page, own.before.replace('\t', " | ")));
    }
    let (mut text, mut gist) = (joined(&passages), own.spoken());
    // Only its caption tells a row from its like in another table.
    let is_twin = |it: &Candidate| {
        let first_cell = |it: &Passage| it.text.split('\t').next().map(str::to_owned);
        it.passage.headings != own.headings && first_cell(&it.passage) == first_cell(own)
    };
    let needs_heading = !is_list && (lead.needs_heading || is_row && all.any(is_twin));
    if let Some(heading) = heading.filter(|_| needs_heading) {
        [&mut text, &mut gist]
            .into_iter()
            .for_each(|it| *it = format!("{}: {it}", heading.trim_end_matches(':')));
        sources.push(source(own.page, heading.into()));
    }
    let best_worth = |at: usize| quoted().map(|it| it.0.worths[at]).fold(0.0, f32::max);
    Quote {
        gist: if is_list || leans_back(own) || lead.features["is a fragment"] > 0.0 {
            text.clone()
        } else {
            gist
        },
        text,
        sources,
        subject: Some(own.section()).filter(|it| !it.is_empty()).unwrap_or(block.title.clone()),
        is_of_a_product: block.is_of_a_product,
        is_list,
        is_row,
        share: quoted().map(|it| it.1).sum(),
        lead: lead.features.clone(),
        worths: (0..lead.worths.len()).map(best_worth).collect(),
        has_measure: quoted().any(|it| it.0.features["has the measure"] > 0.0),
    }
}

/// Whether a passage makes no sense without the one before, which may hold its "Do not".
fn leans_back(passage: &Passage) -> bool {
    let first = passage.text.split(' ').next().unwrap_or_default();
    let goes_on =
        listed(DOCUMENT_WORDS.back_references, first) || first.starts_with(char::is_lowercase);
    let is_item = passage.kind == Kind::Bullet && !passage.follows && passage.before.ends_with(':');
    passage.kind != Kind::Row && (passage.follows && goes_on || is_item)
}

/// The run of passages around the likeliest whose chances are worth their words.
fn stretch(block: &Block, chances: &[f32], top: usize) -> Vec<Passage> {
    let passage = |at: usize| &block.candidates[at].passage;
    let words = |at: usize| word_count(&passage(at).text);
    let is_unbroken = |run: &std::ops::Range<usize>| {
        (passage(run.end - 1).position - passage(run.start).position) as usize == run.len() - 1
    };
    let runs =
        (0..=top).rev().flat_map(|start| (top + 1..=chances.len()).map(move |end| start..end));
    let gain = |run: &std::ops::Range<usize>| -> f32 {
        // A question or a lead-in is worth nothing without what follows it.
        let dangles = passage(run.end - 1).text.ends_with(['?', ':']);
        run.clone().map(|at| chances[at] - COST_OF_A_WORD * words(at) as f32).sum::<f32>()
            - f32::from(dangles)
    };
    let fits = |run: &std::ops::Range<usize>| run.clone().map(words).sum::<usize>() <= BLOCK_WORDS;
    let run = runs.filter(is_unbroken).filter(fits).max_by(|a, b| gain(a).total_cmp(&gain(b)));
    let mut passages: Vec<_> = run.unwrap_or(top..top + 1).map(|at| passage(at).clone()).collect();
    if leans_back(&passages[0]) {
        let first = &passages[0];
        // It stands apart, as the items between a lead-in and this one are left out.
        let before = Passage { position: u32::MAX, text: first.before.clone(), ..first.clone() };
        passages.insert(0, before);
    }
    passages
}

/// An item or a row a line. A row has the names of its columns.
fn joined(passages: &[Passage]) -> String {
    lines(passages, Passage::spoken)
}

/// The passages as they stand in the document.
fn as_written(passages: &[Passage]) -> String {
    lines(passages, |passage| passage.text.replace('\t', " | "))
}

fn lines(passages: &[Passage], text: fn(&Passage) -> String) -> String {
    let parted = |it: &Passage| {
        format!("{}{}", if it.follows && it.kind != Kind::Row { ' ' } else { '\n' }, text(it))
    };
    passages.iter().map(parted).collect::<String>().trim_start().into()
}
