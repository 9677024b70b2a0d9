//! Words that answer the session's open question.

use super::{OUT_OF_CONTEXT, Proposal, Request};
use crate::engine::Pace;
use crate::home::{Action, Ids};
use crate::language::{CUES, MAX_CHOICES, PHRASES, Reason, words};
use crate::understand::candidate::Candidate;
use crate::understand::catalogue::SlotType;
use crate::understand::decide::Decision;
use crate::understand::doubt::Doubt;
use crate::understand::learn::Scope;
use crate::understand::read::grammar::{trimmed, without_courtesy};
use crate::understand::read::names::{HomeIndex, Targets};
use crate::understand::read::times::{self, Time};
use crate::understand::read::{Entity, Token, plain_tokens, values};
use crate::understand::{Parser, Setting, agreement, dialogue::question};
use anyhow::Result;

pub fn propose(parser: &Parser, request: &Request, pace: &mut Pace) -> Result<Option<Proposal>> {
    let setting = request.setting;
    let Some(mut answered) = answer(&request.tokens, setting) else { return Ok(None) };
    // A question for a text takes any words, so they may be a command of their own.
    if let (Ok(all), Some(asked)) = (&mut answered, awaiting_text(setting))
        && let Decision::Act(own) = parser.understand(&OUT_OF_CONTEXT, request, pace)?.decision
    {
        // Nobody buys a command, but a job, a title or a message may well read like one.
        let is_shopping = matches!(
            asked.action(),
            Action::ShoppingListAddItem | Action::ShoppingListCompleteItem
        ) && asked.value("list").is_none();
        if is_shopping && own.iter().all(|it| it.was_plain()) {
            return Ok(None);
        }
        all.iter_mut().for_each(|it| it.doubt_if(true, Doubt::MayBeCommand));
    }
    Ok(Some(Proposal { is_answer: true, ..Proposal::only(answered, setting) }))
}

/// The candidate whose question asks for free text. What is dictated or announced may say anything.
fn awaiting_text<'a>(setting: Setting<'a>) -> Option<&'a Candidate> {
    let asked = setting.memory.open.iter().find(|it| question(it, setting).is_some())?;
    let wants_text =
        !asked.targets.is_ambiguous && asked.intent.slots[asked.missing()?].kind == SlotType::Text;
    let is_message = asked.intent.scope == Scope::Dictated || asked.action() == Action::Broadcast;
    (wants_text && !is_message).then_some(asked)
}

/// None means that it is a new request.
fn answer(tokens: &[Token], setting: Setting) -> Option<Result<Vec<Candidate>, Reason>> {
    let mut all = setting.memory.open.clone();
    let Some(asked) = all.iter_mut().find(|it| question(it, setting).is_some()) else {
        if !setting.memory.has_open_guess() {
            return with_timer(all.pop()?, tokens).map(|it| Ok(vec![it]));
        }
        let agrees = agreement(setting.text)?;
        all.iter_mut().for_each(|it| it.doubts.clear());
        return Some(if agrees { Ok(all) } else { Err(Reason::TakenBack) });
    };
    let tokens = Some(trimmed(tokens)).filter(|rest| !rest.is_empty()).unwrap_or(tokens);
    let slot = asked.missing().filter(|_| !asked.targets.is_ambiguous);
    let value = slot.and_then(|number| {
        let (name, slot) = asked.intent.slots.get_index(number)?;
        let said = without_courtesy(words(setting.text));
        let tokens =
            if slot.kind == SlotType::Area { tokens.to_vec() } else { plain_tokens(&said) };
        values::answer(name, slot, tokens, setting)
    });
    let is_withdrawn =
        PHRASES.withdrawal.is(tokens) || matches!(tokens, [only] if only.is(CUES.cancellations));
    let takes_no =
        value.is_some() && slot.is_some_and(|at| asked.intent.slots[at].kind != SlotType::Text);
    if is_withdrawn || !takes_no && agreement(setting.text) == Some(false) {
        return Some(Err(Reason::TakenBack));
    }
    match (slot, asked.timing.start) {
        (Some(number), _) => match value? {
            Ok(value) => drop(asked.values.insert(number, value)),
            Err(problem) => return Some(Err(Reason::BadValue { slot: None, problem })),
        },
        (None, Some(Time::At(day))) if !asked.targets.is_ambiguous => {
            let is_reminder = asked.action() == Action::Remind;
            let delay = times::loose_time_of(tokens)
                .filter(|it| is_reminder && matches!(it, Time::After(_)));
            let time = delay.or(times::hour_of(tokens).map(|when| Time::At(day.revised(when))))?;
            all.iter_mut().filter(|it| it.lacks_time()).for_each(|it| it.timing.start = Some(time));
        }
        (None, _) => {
            let picked = pick(&asked.targets.ids, tokens, setting.home)?;
            let is_singled_out = picked.ids.len() == 1 && PHRASES.all.find(tokens).is_none();
            let earlier = if is_singled_out { Targets::default() } else { asked.targets.clone() };
            asked.targets =
                Targets { ids: picked.ids, is_ambiguous: picked.is_ambiguous, ..earlier };
        }
    }
    Some(Ok(all))
}

/// For the timer that one word picks: its name, its length, or "the second".
fn with_timer(mut asked: Candidate, tokens: &[Token]) -> Option<Candidate> {
    let is_telling =
        |it: &&Token| !it.is(CUES.choice_fillers) && !it.is(CUES.timers) && !it.is_one();
    let [only] = Vec::from_iter(trimmed(tokens).iter().filter(is_telling))[..] else { return None };
    match only.duration() {
        Some(length) => asked.set("start", length),
        None if agreement(only.as_ref()).is_some() || only.is(CUES.cancellations) => return None,
        None => asked.set("name", serde_json::Value::from(only.as_ref())),
    }
    Some(asked)
}

/// The devices that an answer picks.
fn pick(choices: &Ids, tokens: &[Token], home: &HomeIndex) -> Option<Targets> {
    // "Lock the door" is a command, even where "lock" is part of a name.
    if matches!(tokens, [verb, next, ..] if next.is_determiner() && !verb.is(CUES.choice_leads)) {
        return None;
    }
    if let [not, rest @ ..] = tokens
        && not.is(CUES.bare_negation)
    {
        let unwanted = pick(choices, rest, home)?.ids;
        let ids = Vec::from_iter(choices.iter().copied().filter(|id| !unwanted.contains(id)));
        return (!ids.is_empty())
            .then(|| Targets { is_ambiguous: ids.len() > 1, ..Targets::these(ids) });
    }
    let (is_alone, mut tokens) = (tokens.len() == 1, tokens.to_vec());
    tokens.retain(|token| !token.is(CUES.choice_fillers) && (is_alone || !token.is_one()));
    let all =
        PHRASES.all.find(&tokens).is_some() || tokens.iter().any(|it| it.entity == Entity::House);
    if let [only] = &tokens[..] {
        // A number is a place in the question's list, unless the devices are numbered themselves.
        let number = only.word.text.parse::<usize>().ok().and_then(|it| it.checked_sub(1));
        let is_numbered = |id: &usize| home.devices()[*id].name.contains(char::is_numeric);
        let rank = (CUES.rank(only.as_ref(), choices.len()))
            .or(number.filter(|_| !choices.iter().any(is_numbered)))
            .filter(|_| choices.len() <= MAX_CHOICES);
        if let Some(rank) = rank {
            return Some(Targets::these(vec![*choices.get(rank)?]));
        }
        if all {
            return Some(Targets::these(choices.clone()));
        }
    }
    // In an answer, any word of a name will do, however common.
    tokens.retain(|token| !token.is(CUES.all_or_both));
    tokens.iter_mut().filter(|it| !it.is_target()).for_each(|it| it.entity = Entity::Part);
    let mut ids = home.matching(&tokens)?;
    ids.retain(|id| choices.contains(id));
    let are_lights = ids.iter().all(|id| home.devices()[*id].domain == "light");
    let is_certain = ids.len() == 1 || all || are_lights && tokens.iter().any(Token::is_place);
    (!ids.is_empty()).then(|| Targets { is_ambiguous: !is_certain, ..Targets::these(ids) })
}
