//! A request that leaves out what the last one was about is read again with that spelt out.

use super::{Proposal, Request, examples};
use crate::engine::Pace;
use crate::language::{CUES, text::spoken};
use crate::understand::candidate::Candidate;
use crate::understand::catalogue::SlotType;
use crate::understand::learn::Scope;
use crate::understand::read::{clauses, grammar::trimmed, span};
use crate::understand::{Parser, Setting};
use anyhow::Result;

/// After "start pump 2", which is one of the owner's intents, both "stop it" and "stop" are "stop pump 2".
pub fn with_subject(
    parser: &Parser,
    request: &Request,
    pace: &mut Pace,
) -> Result<Option<Proposal>> {
    let Request { tokens, setting: Setting { text, memory, .. }, .. } = request;
    let Some(subject) = memory.commands.last().and_then(subject) else { return Ok(None) };
    let place = match (clauses::pronoun(tokens), trimmed(tokens)) {
        (Some(at), _) => tokens[at].word.span.clone(),
        (None, [verb]) if verb.is(CUES.command_verbs) => verb.word.span.end..verb.word.span.end,
        _ => return Ok(None),
    };
    let text = format!("{} {subject}{}", text[..place.start].trim_end(), &text[place.end..]);
    again(parser, &text, request, |it| it.intent.scope == Scope::Own, pace)
}

fn subject(Candidate { intent, values, .. }: &Candidate) -> Option<String> {
    let the = CUES.definite_article;
    let picked = values.iter().find_map(|(at, value)| {
        let (name, slot) = intent.slots.get_index(*at)?;
        let (name, value) = (spoken(name), value.in_words(slot));
        match slot.kind {
            SlotType::Integer if slot.unit.is_none() => Some(format!("{name} {value}")),
            SlotType::List if intent.says(&[&name]) => Some(format!("{the} {value} {name}")),
            SlotType::List => Some(format!("{the} {value}")),
            _ => None,
        }
    });
    let by_key = || Some(format!("{the} {}", intent.spoken_key().split_once(' ')?.1));
    picked.or_else(by_key).filter(|_| intent.scope == Scope::Own && intent.steps.is_empty())
}

/// Right after talk of a list, "take the rice off" and "add soap" need not name it.
pub fn with_list(parser: &Parser, request: &Request, pace: &mut Pace) -> Result<Option<Proposal>> {
    let Request { tokens, clauses, setting: Setting { text, memory, .. }, .. } = request;
    let has_list = |it: &Candidate| it.intent.built_in && it.intent.slots.contains_key("list");
    let goes_on = memory.is_fresh && memory.commands.iter().any(has_list);
    let [clause] = &clauses[..] else { return Ok(None) };
    for ending in
        CUES.list_endings.iter().filter(|_| goes_on && !tokens.iter().any(|it| it.is(CUES.list)))
    {
        let text = format!("{} {ending}", &text[span(&clause.tokens)]);
        if let Some(mut proposal) =
            again(parser, &text, request, |it| it.is_explained() && has_list(it), pace)?
        {
            proposal
                .commands
                .iter_mut()
                .flat_map(|it| &mut it.candidates)
                .for_each(|it| request.note_asides(it));
            return Ok(Some(proposal));
        }
    }
    Ok(None)
}

/// None unless the likeliest candidate for the new words `is_wanted`.
fn again(
    parser: &Parser,
    text: &str,
    request: &Request,
    is_wanted: impl Fn(&Candidate) -> bool,
    pace: &mut Pace,
) -> Result<Option<Proposal>> {
    let request = parser.read(Setting { text, ..request.setting }, pace)?;
    let proposal = examples::whole(parser, &request, pace)?;
    let fits = |it: &Candidate| is_wanted(it) && it.untaught().is_empty();
    Ok(proposal.filter(|it| it.commands[0].candidates.first().is_some_and(fits)))
}
