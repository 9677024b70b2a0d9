//! Where a sheet has several tables, and where a table has two rows of header.

type Rows = Vec<Vec<String>>;

pub fn filled(row: &[String]) -> usize {
    row.iter().filter(|cell| !cell.is_empty()).count()
}

fn has_digits(row: &[String]) -> bool {
    row.iter().any(|cell| cell.contains(char::is_numeric))
}

fn cell(row: &[String], at: usize) -> &str {
    row.get(at).map_or("", |it| it)
}

/// Each table with its title, from the top down and then from left to right.
pub fn tables(mut rows: Rows) -> Vec<Rows> {
    let mut all =
        Vec::from_iter(starts(&rows).into_iter().rev().map(|start| rows.split_off(start)));
    all.push(rows);
    all.into_iter().rev().flat_map(side_by_side).collect()
}

/// Where each table but the first starts: at a gap, after which a new header stands over figures.
pub fn starts(rows: &Rows) -> Vec<usize> {
    let (mut starts, mut header, mut gap) = (Vec::new(), None, None);
    for (at, row) in rows.iter().enumerate() {
        if filled(row) < 2 {
            gap = gap.or((filled(row) == 0).then_some(at));
            continue;
        }
        let is_header = !has_digits(row) && rows.get(at + 1).is_some_and(|next| filled(next) > 1);
        let differs = |(old, last): (&Vec<String>, usize)| {
            let last = &rows[last];
            old != row
                && old != last
                && (has_digits(last) && has_digits(&rows[at + 1])
                    || filled(old) != filled(row) && filled(last) != filled(row))
        };
        let start = gap.take().filter(|_| is_header && header.is_some_and(differs));
        starts.extend(start);
        header = Some((header.filter(|_| start.is_none()).map_or(row, |it| it.0), at));
    }
    starts
}

/// An empty column parts two tables if they don't have the same rows filled. Otherwise it is only spacing.
fn side_by_side(mut rows: Rows) -> Vec<Rows> {
    let width = rows.iter().map(Vec::len).max().unwrap_or(0);
    let parts_tables = |at: &usize| {
        let sides = rows
            .iter()
            .map(|row| row.split_at(row.len().min(*at)))
            .map(|(left, right)| (filled(left), filled(right)));
        rows.iter().all(|row| cell(row, *at).is_empty())
            && sides.clone().filter(|it| it.0 > 1 && it.1 > 1).count() > 1
            && sides.clone().any(|it| it.0.min(it.1) == 0 && it.0.max(it.1) > 1)
    };
    let cuts = Vec::from_iter((2..width).filter(parts_tables));
    let take =
        |at: usize| rows.iter_mut().map(|row| row.split_off(row.len().min(at + 1))).collect();
    let mut all: Vec<Rows> = cuts.into_iter().rev().map(take).collect();
    all.push(rows);
    all.reverse();
    all.iter_mut().flatten().for_each(|row| while row.pop_if(|it| it.is_empty()).is_some() {});
    all
}

/// Makes one header of two rows, if the upper names groups of the lower's columns. Returns where the header then is.
pub fn join_headers(rows: &mut Rows, header: usize) -> usize {
    let is_pair = |upper: &usize| {
        let Some([groups, names, first, ..]) = rows.get(*upper..) else { return false };
        let spans = (1..names.len()).any(|at| {
            cell(groups, at).is_empty()
                && !cell(groups, at - 1).is_empty()
                && !names[at].is_empty()
                && !names[at - 1].is_empty()
        });
        let needs_group = (0..names.len()).any(|at| {
            names[at].is_empty() && !cell(groups, at).is_empty()
                || !names[at].is_empty()
                    && (names[..at].contains(&names[at]) || names[at] == cell(groups, at))
        });
        spans
            && needs_group
            && filled(&groups[1..]) > 0
            && !names.iter().any(|it| it.starts_with(char::is_numeric))
            && has_digits(first)
    };
    let Some(upper) = header.checked_sub(1).into_iter().chain([header]).find(is_pair) else {
        return header;
    };
    let (groups, mut group) = (rows.remove(upper), "");
    let width = rows[upper].len().max(groups.len());
    rows[upper].resize(width, String::new());
    for (at, name) in rows[upper].iter_mut().enumerate() {
        group = Some(cell(&groups, at)).filter(|it| !it.is_empty()).unwrap_or(group);
        if group != name {
            *name = format!("{group} {name}").trim().into();
        }
    }
    upper
}
