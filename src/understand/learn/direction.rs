//! Whether a clause says which way something is to go.
//!
//! "Turn the fan", "pull the blind" and "belt 2" are made of the words of a command, and of its
//! opposite's too. The word that would decide was left out or lost, so a reading is at most a guess.

use super::coverage::is_placeholder;
use crate::home::Action;
use crate::language::CUES;
use crate::language::text::{is_function_word, listed};
use crate::understand::catalogue::IntentSpec;
use crate::understand::read::{Entity, Token, names::may_be_of};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

/// A word that both intents have speaks for the one whose examples use it this many times as often.
/// "Off" is in a few examples for turning on ("kick off the script"), and "get" in several of both.
const TELLING_RATIO: usize = 4;

/// How the examples of one intent are worded.
#[derive(Default)]
struct Usage {
    /// The numbers of the intents that do the reverse, or something else to the same thing.
    opposites: Vec<usize>,
    /// How often each of the `expressions` occurs.
    counts: HashMap<String, usize>,
    shapes: HashSet<String>,
}

impl Usage {
    fn count(&self, expression: &str) -> usize {
        self.counts.get(expression).copied().unwrap_or(0)
    }
}

pub struct Directions {
    by_entry: Vec<Usage>,
}

impl Directions {
    pub fn new(specs: &[Arc<IntentSpec>]) -> Self {
        let keys: Vec<_> = specs.iter().map(|it| it.spoken_key()).collect();
        let usage = |(spec, key): (&Arc<IntentSpec>, &String)| {
            let is_opposite = |other: &usize| match (spec.built_in, specs[*other].built_in) {
                (true, true) => are_opposite_actions(spec, &specs[*other]),
                (false, false) => !only_asks(spec) && differ_in_one_word(key, &keys[*other]),
                _ => false,
            };
            let others = (0..specs.len()).filter(|other| !only_asks(&specs[*other]));
            Usage { opposites: others.filter(is_opposite).collect(), ..Usage::default() }
        };
        Self { by_entry: specs.iter().zip(&keys).map(usage).collect() }
    }

    /// Takes in one example of the intent with this number.
    pub fn learn(
        &mut self,
        number: usize,
        specs: &[Arc<IntentSpec>],
        tokens: &[Token],
        shape: &[&str],
    ) {
        let usage = &mut self.by_entry[number];
        // "Set the scene" needs no direction, so it doesn't show that "set the lamp" has one.
        let goes_both_ways = |token: &Token| match token.entity {
            Entity::Kind { word, .. } if specs[number].built_in => {
                usage.opposites.iter().any(|it| may_be_of(word, &specs[*it].domains))
            }
            _ => true,
        };
        if usage.opposites.is_empty() || !tokens.iter().all(goes_both_ways) {
            return;
        }
        expressions(shape).for_each(|it| *usage.counts.entry(it).or_default() += 1);
        usage.shapes.insert(shape.join(" "));
    }

    /// Whether this shape would suit an opposite of the intent as well. `could_take` tells whether
    /// the intent of some number could take the clause's targets and values.
    pub fn is_unsaid(
        &self,
        number: usize,
        shape: &[&str],
        could_take: impl Fn(usize) -> bool,
    ) -> bool {
        let own = &self.by_entry[number];
        let suits = |other: &usize| {
            let tells_apart = |expression: String| {
                let (ours, theirs) =
                    (own.count(&expression), self.by_entry[*other].count(&expression));
                // What a word of no example means is for the model to judge. An unknown pair says nothing.
                let is_unknown_pair = ours == 0 && expression.contains(' ');
                !is_unknown_pair && ours >= TELLING_RATIO * theirs
            };
            !expressions(shape).any(tells_apart)
        };
        // "Lamp on and fan off" is two commands, and either way would be wrong for one.
        let ways =
            shape.windows(2).filter(|it| is_placeholder(it[0]) && listed(CUES.on_off, it[1]));
        let has_both_ways = HashSet::<_>::from_iter(ways.map(|it| it[1])).len() > 1;
        !own.shapes.contains(&shape.join(" "))
            && own
                .opposites
                .iter()
                .any(|other| could_take(*other) && (has_both_ways || suits(other)))
    }
}

/// The words of a shape that carry meaning, and each pair of those that stands together, as "too warm".
fn expressions(shape: &[&str]) -> impl Iterator<Item = String> {
    let has_meaning = |word: &&str| {
        !is_placeholder(word) && (!is_function_word(word) || listed(CUES.on_off, word))
    };
    let all = shape.windows(1).chain(shape.windows(2));
    all.filter(move |words| words.iter().all(has_meaning)).map(|words| words.join(" "))
}

/// On and off for the same kind of device, or a step up and a step down of the same thing.
fn are_opposite_actions(first: &IntentSpec, second: &IntentSpec) -> bool {
    let actions = [first.action(), second.action()];
    let switches = first.implies.is_some()
        && first.implies == second.implies
        && (!first.remark && !second.remark)
        && actions.contains(&Action::TurnOn)
        && actions.contains(&Action::TurnOff);
    let steps = actions[0] == actions[1]
        && first.direction().zip(second.direction()).is_some_and(|(a, b)| a != b);
    switches || steps
}

/// As the names "start conveyor" and "stop conveyor" do.
fn differ_in_one_word(first: &str, second: &str) -> bool {
    let [first, second] = [first, second].map(|name| Vec::from_iter(name.split(' ')));
    let different = first.iter().zip(&second).filter(|(a, b)| a != b).count();
    first.len() > 1 && first.len() == second.len() && different == 1
}

fn only_asks(spec: &IntentSpec) -> bool {
    spec.question || !spec.built_in && spec.habits.asks
}
