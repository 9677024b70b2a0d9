//! From the querier's view of an offer to a query, or to the words that are left over.

use super::offer::{Condition, Mask, Offer, Value, mask, words_of};
use super::query::{Filter, Operand, Query};
use super::table::{Content, Table};
use crate::language::Period;
use crate::language::computed::{Operation, Test};
use crate::library::querier::{Querier, Role, State};
use jiff::civil::Date;

/// A word is left over from this chance on.
const LEFT_OVER: f32 = 0.5;
/// From this chance that a word is not idle, a cell that has it is taken to be meant.
const MAY_MATTER: f32 = 0.1;

pub struct Choice {
    pub query: Query,
    pub confidence: f32,
    /// The chance that the question is for this table at all.
    pub relevance: f32,
    /// Whether no word is left over.
    pub is_complete: bool,
    /// The phrases that are left over, and that the cells don't have.
    pub unknown: Vec<String>,
    /// How many of the question's meaningful words the table has, or the query uses.
    pub known_words: u32,
}

/// `states` has one for each of the offer's pieces. `thing` names what the question is about.
pub fn choose(
    querier: &Querier,
    states: &[Vec<f32>],
    (offer, thing): (&Offer, Mask),
    table: &Table,
    today: Option<Date>,
) -> Choice {
    let (words, rest) = states[1..].split_at(offer.words.len());
    let (columns, conditions) = rest[1..].split_at(offer.columns.len());
    let relevance = querier.operation.probability(&states[0], |it| *it != Operation::None);
    let &operation = querier.operation.likeliest(&states[0], |it| *it != Operation::None).0;
    // A doubt that the table is meant counts only in part, since the notes are then asked too.
    let mut confidence = querier.operation.probability(&states[0], |it| *it == operation)
        / relevance.sqrt().max(f32::MIN_POSITIVE);
    let content = |at: usize| table.columns[at].content;
    // The column that a head likes best, and its share of what the head gives to all that are allowed.
    let best = |chance: &dyn Fn(&[f32]) -> f32, allows: &dyn Fn(usize) -> bool| {
        let all = offer
            .columns
            .iter()
            .zip(columns)
            .filter(|it| allows(*it.0))
            .map(|(at, state)| (*at, chance(state)));
        let (sum, (at, own)) =
            (all.clone().map(|it| it.1).sum::<f32>(), all.max_by(|a, b| a.1.total_cmp(&b.1))?);
        Some((at, own, own / sum.max(f32::MIN_POSITIVE)))
    };

    // The words that each filter accounts for. One for a state or a paraphrase has none of its own.
    let mut filters = Vec::<(Filter, Mask)>::new();
    let chosen = offer.conditions.iter().zip(conditions).filter(|it| is_read(it.1)).map(
        |(condition, state)| {
            let allows = |test: &Option<Test>| {
                !matches!(condition.value, Value::Texts(_))
                    || matches!(test, None | Some(Test::Is | Test::Not))
            };
            (condition, querier.test.likeliest(state, allows))
        },
    );
    let mut chosen = Vec::from_iter(chosen);
    chosen.sort_by(|a, b| {
        (b.1.0.is_some(), b.1.1)
            .partial_cmp(&(a.1.0.is_some(), a.1.1))
            .unwrap_or(std::cmp::Ordering::Equal)
    });
    for (condition, (test, chance)) in chosen {
        let is_like =
            |it: &&mut (Filter, Mask)| it.0.column == condition.column && Some(it.0.test) == *test;
        let has_rival = filters.iter().any(|it| {
            it.1 & condition.mask == condition.mask
                && condition.mask != 0
                && it.0.column != condition.column
        });
        // Words that one column has taken are not for another too, so a doubt about that is no doubt.
        confidence *= if has_rival { 1.0 } else { chance };
        let Some(test) = test.filter(|_| !has_rival) else { continue };
        let (operand, words) = match &condition.value {
            Value::Texts(texts) => (
                Operand::Texts(texts.clone()),
                (texts.len() > 1).then(|| words_of(&offer.words, condition.mask)),
            ),
            Value::Number(number) => (Operand::Number(*number), None),
            Value::Period(period) => (Operand::Period(*period), None),
        };
        match (filters.iter_mut().find(is_like), operand) {
            // No cell is two texts at once, so either will do.
            (
                Some((Filter { operand: Operand::Texts(all), words: shared, .. }, taken)),
                Operand::Texts(more),
            ) => {
                *shared = shared.take().or(words).filter(|_| *taken == condition.mask);
                all.extend(Vec::from_iter(more.into_iter().filter(|it| !all.contains(it))));
                *taken |= condition.mask;
            }
            (_, operand) => filters
                .push((Filter { column: condition.column, test, operand, words }, condition.mask)),
        }
    }
    let has_only_paraphrases = !filters.is_empty() && filters.iter().all(|it| it.1 == 0);
    for (&column, state) in offer.columns.iter().zip(columns).filter(|it| is_read(it.1)) {
        let (&found, chance) = querier.state.likeliest(state, |it| it.suits(content(column)));
        let bound = || {
            best(&|it| querier.state.probability(it, |it| *it == State::Bound), &|at| {
                at != column && content(at) == content(column)
            })
        };
        let (test, operand) = match found {
            State::Any | State::Bound => {
                confidence *= querier.state.probability(state, |it| {
                    matches!(it, State::Any | State::Bound) || !it.suits(content(column))
                });
                continue;
            }
            State::Empty => (Test::Is, Some(Operand::Texts(vec![0]))),
            State::Filled => (Test::Not, Some(Operand::Texts(vec![0]))),
            State::Zero => (Test::Is, Some(Operand::Number(0.0))),
            State::Positive => (Test::Over, Some(Operand::Number(0.0))),
            State::Past => (Test::Under, today.map(|it| Operand::Period(Period::day(it)))),
            State::Future => (Test::AtLeast, today.map(|it| Operand::Period(Period::day(it)))),
            State::Compared(test) => (test, bound().map(|it| Operand::Column(it.0))),
        };
        confidence *= if operand.is_some() { chance } else { 0.0 };
        filters.extend(operand.map(|operand| (Filter { column, test, operand, words: None }, 0)));
    }

    let chances = |role| {
        Vec::from_iter(words.iter().map(|it| querier.role.probability(it, |it| *it == role)))
    };
    let (left, used) = (chances(Role::Left), chances(Role::Used));
    let not_idle = (0..words.len()).filter(|at| used[*at] + left[*at] > MAY_MATTER);
    add_overlooked(&mut filters, [not_idle.map(|at| 1 << at).sum(), thing], offer, table);

    let is_grouped = matches!(operation, Operation::Most | Operation::Fewest);
    let shown = best(&|it| querier.shown.probability(it, |it| *it), &|at| {
        !is_grouped || content(at) != Content::Number
    });
    let may_measure = |at: usize| match operation {
        Operation::Latest | Operation::First | Operation::Next => {
            content(at) == Content::Date || table.columns[at].holds_years()
        }
        Operation::Kinds => true,
        Operation::None | Operation::List | Operation::Count => false,
        _ => content(at) == Content::Number,
    };
    let measured = best(&|it| querier.measured.probability(it, |it| *it), &may_measure)
        .filter(|it| !is_grouped || it.1 > 0.5);
    let is_by_date = matches!(operation, Operation::Latest | Operation::First | Operation::Next);
    confidence *=
        measured.map_or(1.0, |(_, own, share)| if is_by_date { share } else { share * own.sqrt() });
    confidence *= shown.filter(|_| is_grouped).map_or(1.0, |it| it.2);
    let (measured, shown) =
        (measured.map(|it| it.0), shown.filter(|it| is_grouped || it.1 > 0.5).map(|it| it.0));

    let masks = Vec::from_iter(filters.iter().map(|it| it.1));
    let taken = masks.iter().fold(0, |all, it| all | it);
    let open = |at: &usize| taken >> at & 1 == 0;
    confidence *= 1.0 - (0..words.len()).filter(open).map(|at| left[at]).fold(0.0, f32::max);
    let is_left = (0..words.len())
        .filter(open)
        .filter(|at| left[*at] >= LEFT_OVER)
        .map(|at| 1 << at)
        .sum::<Mask>();
    let is_used = (0..words.len()).filter(|at| used[*at] + left[*at] > 0.5).map(|at| 1 << at).sum();
    // The fence's posts are not its gate. A filter without words may be for the thing, under another name.
    let unmet_thing = if masks.contains(&0) { 0 } else { thing & !taken };
    let left_over = is_left | unmet_thing | unaccounted(offer, is_used, &masks);
    let unknown = runs(left_over).filter(|it| it & !offer.in_cells & offer.meaningful() != 0);
    let filters = filters.into_iter().map(|it| it.0).collect();
    Choice {
        query: Query { operation, filters, measured, shown },
        confidence: if has_only_paraphrases { confidence.min(super::VAGUE) } else { confidence },
        relevance,
        is_complete: left_over == 0,
        unknown: unknown.map(|it| words_of(&offer.words, it)).collect(),
        known_words: ((taken | offer.naming | offer.in_cells) & offer.meaningful()).count_ones(),
    }
}

/// The question's thing, or a job that it names and that several rows have, is a condition though
/// the querier has passed it over. Without it, the answer would be about another one.
fn add_overlooked(
    filters: &mut Vec<(Filter, Mask)>,
    [telling, thing]: [Mask; 2],
    offer: &Offer,
    table: &Table,
) {
    for Condition { column, value, mask, .. } in &offer.conditions {
        let Value::Texts(texts) = value else { continue };
        let is_category = 2 * table.columns[*column].texts.len() <= table.rows;
        let is_open = filters.iter().all(|it| it.0.column != *column && it.1 & mask == 0);
        // In "over 5", the first word is no part of "boil over".
        let compares = filters.iter().any(|it| {
            !matches!(it.0.operand, Operand::Texts(_))
                && it.1 & mask << 1 != 0
                && mask.count_ones() == 1
        });
        let is_telling =
            is_category && !compares && mask & telling & offer.meaningful() & !offer.naming != 0;
        if is_open && (is_telling || mask & thing != 0) {
            let (operand, words) =
                (Operand::Texts(texts.clone()), Some(words_of(&offer.words, *mask)));
            filters.push((Filter { column: *column, test: Test::Is, operand, words }, *mask));
        }
    }
}

/// A piece that did not fit into the querier's window has no state.
fn is_read(state: &[f32]) -> bool {
    state.iter().any(|it| *it != 0.0)
}

/// Each run of neighbouring words.
fn runs(mut words: Mask) -> impl Iterator<Item = Mask> {
    std::iter::from_fn(move || {
        let start = Some(words.trailing_zeros() as usize).filter(|_| words != 0)?;
        let run = mask(start..start + (words >> start).trailing_ones() as usize);
        words &= !run;
        Some(run)
    })
}

/// Whatever the querier thinks: each phrase that states a condition needs a filter, and so does each number.
fn unaccounted(offer: &Offer, stating: Mask, filters: &[Mask]) -> Mask {
    let taken = filters.iter().fold(0, |all, it| all | it);
    let meaningful = offer.meaningful() & !offer.naming;
    let unmet = runs(stating).filter(|it| it & taken == 0 && it & meaningful != 0);
    // "One" is more often a pronoun.
    let is_number = |it: &str| it.starts_with(char::is_numeric) && it != "1" && it != "0";
    let numbers = (0..offer.words.len()).filter(|at| is_number(&offer.words[*at].text));
    let numbers = numbers.map(|at| 1 << at).sum::<Mask>() & !taken & !offer.naming;
    let has_wordless = filters.contains(&0);
    unmet.filter(|_| !has_wordless).fold(numbers, |all, it| all | it)
}
