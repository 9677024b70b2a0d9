//! The last command with another value: "make that thirty", "blue", "and pump 3".

use crate::language::text::{is_function_word, spoken, stem};
use crate::language::{CUES, Quantity, words};
use crate::understand::Setting;
use crate::understand::candidate::Candidate;
use crate::understand::catalogue::{IntentSpec, SlotType};
use crate::understand::doubt::Doubt;
use crate::understand::learn::Scope;
use crate::understand::read::names::Targets;
use crate::understand::read::values::{self, Values};
use crate::understand::read::{Entity, Token, plain_tokens, span};

/// With it comes whether the value picks another thing, as "pump 3" does and "3 bar" does not.
/// Without words that `tie` it to the last command, a bare number means nothing.
pub fn revalued(
    earlier: &Candidate,
    tokens: &[Token],
    is_tied: bool,
    setting: Setting,
) -> Option<(Candidate, bool)> {
    let is_bare_number =
        matches!(tokens, [Token { entity: Entity::Quantity(Quantity::Number(_, None)), .. }]);
    if is_bare_number && !is_tied || earlier.intent.built_in && earlier.action().is_about_timers() {
        return None;
    }
    if !earlier.intent.built_in {
        return own_revalued(earlier, tokens, setting).filter(|_| is_tied);
    }
    // After "up by 2", "make that 5" may be another step or a new level.
    if is_bare_number && earlier.intent.direction().is_some() && !earlier.values.is_empty() {
        let mut other =
            Candidate { values: values_in(&earlier.intent, tokens, setting)?, ..earlier.clone() };
        other.doubt_if(true, Doubt::Ambiguous);
        return Some((other, true));
    }
    // "Make it blue" may follow any command for a light.
    let ids = &earlier.targets.ids;
    let fits = |it: &IntentSpec| {
        let sets_a_value =
            it.built_in && it.slots.values().next().is_some_and(|slot| slot.required);
        sets_a_value && !ids.is_empty() && ids.iter().all(|id| setting.home.is_taken_by(*id, it))
    };
    let intents = [&earlier.intent].into_iter().chain(setting.intents(Scope::Home));
    let (intent, values) = intents.filter(|it| fits(it)).find_map(|intent| {
        Some((intent, values_in(intent, tokens, setting).filter(|it| it.contains_key(&0))?))
    })?;
    let (targets, words) = (Targets::these(ids.clone()), earlier.words.clone());
    let mut candidate = Candidate { targets, values, words, ..Candidate::certain(intent) };
    // After "lamp 1 on", "no, 2" may be another lamp.
    let is_numbered = earlier
        .words
        .unused
        .iter()
        .any(|it| it.is_device() && it.as_ref().contains(char::is_numeric));
    candidate
        .doubt_if(is_bare_number && is_numbered && earlier.values.is_empty(), Doubt::Ambiguous);
    (is_tied || !intent.has_area_slot()).then_some((candidate, intent.has_area_slot()))
}

fn own_revalued(
    earlier: &Candidate,
    tokens: &[Token],
    setting: Setting,
) -> Option<(Candidate, bool)> {
    let spec = &earlier.intent;
    let lead = tokens.iter().take_while(|token| token.is(CUES.fragment_leads)).count();
    let tokens = Some(&tokens[lead..]).filter(|rest| rest.len() > 1).unwrap_or(tokens);
    let span = span(tokens);
    let said: Vec<_> =
        words(setting.text).into_iter().filter(|it| span.contains(&it.span.start)).collect();
    let tokens = if spec.has_area_slot() { tokens.to_vec() } else { plain_tokens(&said) };
    let is_named = |at: &usize| {
        let name = spec.slots.get_index(*at).map(|(name, _)| spoken(name)).unwrap_or_default();
        said.iter().any(|word| name.split(' ').any(|part| stem(part) == stem(&word.text)))
    };
    let is_choice = |at: &usize| matches!(spec.slots[*at].kind, SlotType::List | SlotType::Area);
    let is_count =
        |at: &usize| spec.slots[*at].kind == SlotType::Integer && spec.slots[*at].unit.is_none();
    let (mut values, mut candidate) = (values_in(spec, &tokens, setting), earlier.clone());
    // A bare number is first of all a new amount, in the unit of the old one.
    if let [Token { entity: Entity::Quantity(Quantity::Number(number, None)), .. }] = &tokens[..] {
        let amount = earlier.values.iter().rfind(|(at, _)| !is_count(at) && !is_choice(at));
        let amount =
            amount.and_then(|(at, old)| Some((*at, old.with_amount(*number, &spec.slots[*at])?)));
        if let Some(amount) = amount {
            candidate.doubt_if(values.is_some_and(|it| it.keys().any(is_count)), Doubt::Ambiguous);
            values = Some([amount].into());
        }
    }
    let values = values?;
    let is_for_another = values.keys().any(|at| {
        is_count(at) && (is_named(at) || spec.slots.len() > 1) || is_choice(at) && is_named(at)
    });
    candidate.values.extend(values);
    Some((candidate, is_for_another))
}

/// The values in the tokens, unless other words are left that could ask for something else.
fn values_in(spec: &IntentSpec, tokens: &[Token], setting: Setting) -> Option<Values> {
    let (mut rest, mut values) = (tokens.to_vec(), Values::new());
    values::fill(spec, &mut rest, &mut values, setting).ok()?;
    let belongs = |token: &Token| {
        let word = token.word.text.as_str();
        let is_noun =
            spec.says(&[word]) && !spec.opens_with(&[word]) || spec.slots.contains_key(word);
        let is_particle = is_function_word(word)
            && !token.is(CUES.auxiliaries)
            && !token.is(CUES.open_question_words);
        let changes =
            token.is(CUES.on_off) || token.is(CUES.comparatives) || token.is(CUES.directions);
        token.is_one() || token.entity == Entity::Word && !changes && (is_noun || is_particle)
    };
    (!values.is_empty() && rest.iter().all(belongs)).then_some(values)
}
