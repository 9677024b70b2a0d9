//! The order in which a page is read. Many programs draw headings and boxes last, wherever they stand.
//!
//! The page is cut into strips, and runs of strips that share a gutter into columns.

use super::Frame;

/// A page with more parts, which is a drawing or a vast table, stays as it was drawn.
const MAX_PARTS: usize = 400;
/// Boxes of lines may overlap by so many pixels without sharing a strip.
const OVERLAP: f32 = 4.0;
/// A label or a value has no more words than this, on average.
const LABEL_WORDS: usize = 5;
/// So many of the labels must be level with something across the gap for it to be a table's.
const ALIGNED_SHARE: f32 = 0.7;

/// The numbers of `parts`, which are in the order of drawing, in the order of reading.
pub(super) fn of(parts: &[&Frame]) -> Vec<usize> {
    let all: Vec<_> = (0..parts.len()).collect();
    if parts.len() > MAX_PARTS { all } else { Sheet(parts).read(all) }
}

struct Sheet<'a>(&'a [&'a Frame]);

impl Sheet<'_> {
    fn read(&self, mut parts: Vec<usize>) -> Vec<usize> {
        let strips = self.runs(&parts, |it| (it.top, it.bottom - OVERLAP));
        let read_each =
            |groups: Vec<Vec<usize>>| groups.into_iter().flat_map(|it| self.read(it)).collect();
        if strips.len() < 2 {
            let columns = self.columns(&parts);
            parts.sort_unstable();
            return if columns.len() < 2 { parts } else { read_each(columns) };
        }
        let (mut groups, mut rest) = (Vec::new(), &strips[..]);
        while !rest.is_empty() {
            let gutter = |count| {
                Some((count, self.columns(&rest[..count].concat()))).filter(|it| it.1.len() > 1)
            };
            let (count, columns) =
                (2..=rest.len()).rev().find_map(gutter).unwrap_or((1, Vec::new()));
            match columns.windows(2).position(|pair| !self.is_table(&pair[0], &pair[1])) {
                Some(at) => groups.extend([columns[..=at].concat(), columns[at + 1..].concat()]),
                None => groups.extend_from_slice(&rest[..count]),
            }
            rest = &rest[count..];
        }
        read_each(groups)
    }

    fn columns(&self, parts: &[usize]) -> Vec<Vec<usize>> {
        self.runs(parts, |it| (it.left, it.right))
    }

    /// Groups the parts whose extents overlap.
    fn runs(&self, parts: &[usize], extent: fn(&Frame) -> (f32, f32)) -> Vec<Vec<usize>> {
        let mut parts = parts.to_vec();
        parts.sort_by(|a, b| extent(self.0[*a]).0.total_cmp(&extent(self.0[*b]).0));
        let (mut runs, mut reach) = (Vec::<Vec<usize>>::new(), f32::MIN);
        for part in parts {
            let (from, to) = extent(self.0[part]);
            match runs.last_mut().filter(|_| from < reach) {
                Some(run) => run.push(part),
                None => runs.push(vec![part]),
            }
            reach = reach.max(to);
        }
        runs
    }

    /// Whether two columns are read across: they were drawn by turns, or one labels the other.
    fn is_table(&self, left: &[usize], right: &[usize]) -> bool {
        let is_level = |a: usize, b: usize| self.0[a].is_level_with(self.0[b]);
        let by_turns = right
            .iter()
            .filter(|it| left.iter().any(|before| before + 1 == **it && is_level(*before, **it)));
        let labels = |these: &[usize], those: &[usize]| {
            let words: usize =
                these.iter().map(|it| self.0[*it].text.split_whitespace().count()).sum();
            let starts_level =
                |a: usize, b: usize| (self.0[a].top - self.0[b].top).abs() < self.0[a].size / 2.0;
            let aligned =
                these.iter().filter(|a| those.iter().any(|b| starts_level(**a, *b))).count();
            words <= LABEL_WORDS * these.len()
                && aligned > 1
                && aligned as f32 >= ALIGNED_SHARE * these.len() as f32
        };
        let turns = by_turns.count();
        // A table's last row may stand alone at the top of a page.
        let is_one_cell =
            matches!(right, [only] if self.0[*only].text.split_whitespace().count() <= LABEL_WORDS);
        (turns > 1 || turns == 1 && is_one_cell) && 2 * turns >= left.len().min(right.len())
            || labels(left, right)
            || labels(right, left)
    }
}
