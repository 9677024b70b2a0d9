//! In a manual in several languages, keeps ours. The others would only outrank it by chance.

use super::{Frame, Page};
use crate::language::DOCUMENT_WORDS;
use crate::language::text::listed;

/// A shorter text's language can't be told.
const FEWEST_WORDS: usize = 12;
/// Running text in our language has several times this share of its commonest words.
const COMMON_SHARE: f32 = 0.04;

/// Whether a text is in another language than ours, if that can be told.
fn is_foreign(text: &str) -> Option<bool> {
    let words: Vec<_> =
        text.split(|c: char| !c.is_alphabetic()).filter(|it| it.len() > 1).collect();
    let common = words.iter().filter(|it| listed(DOCUMENT_WORDS.commonest, &it.to_lowercase()));
    if words.len() < FEWEST_WORDS {
        None
    } else if common.count() as f32 >= COMMON_SHARE * words.len() as f32 {
        Some(false)
    } else {
        let found = whatlang::detect(text).filter(whatlang::Info::is_reliable)?;
        Some(found.lang().code() != DOCUMENT_WORDS.language_code)
    }
}

/// Empties the foreign pages of a document that also has pages of ours. Returns whether it has any.
pub(super) fn remove_foreign_pages(pages: &mut [Page]) -> bool {
    let text = |page: &Page| Vec::from_iter(page.frames.iter().map(|it| &*it.text)).join(" ");
    let verdicts: Vec<_> = pages.iter().map(|page| is_foreign(&text(page))).collect();
    let has_ours = verdicts.contains(&Some(false));
    for (at, page) in pages.iter_mut().enumerate().filter(|_| has_ours) {
        // A page of figures goes with the pages around it.
        let before = verdicts[..=at].iter().rev().flatten().next();
        let after = verdicts[at..].iter().flatten().next();
        if before == Some(&true) && after == Some(&true) {
            page.frames.clear();
        }
    }
    has_ours
}

/// For a page that has its languages side by side. A single quotation stays.
pub(super) fn remove_foreign_paragraphs(paragraphs: &mut Vec<Frame>) {
    let is_translation = |paragraph: &Frame| is_foreign(&paragraph.text) == Some(true);
    if paragraphs.iter().filter(|it| is_translation(it)).count() > 1 {
        paragraphs.retain(|it| !is_translation(it));
    }
}
