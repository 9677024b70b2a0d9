//! One intent, filled in from a clause: its texts, its values and its devices.

use crate::home::{Action, Ids};
use crate::language::text::listed;
use crate::language::{CUES, Reason};
use crate::understand::Setting;
use crate::understand::candidate::{Candidate, Obstacle};
use crate::understand::catalogue::{IntentSpec, SlotType};
use crate::understand::doubt::Doubt;
use crate::understand::learn::Scope;
use crate::understand::read::names::{Asked, Targets};
use crate::understand::read::values::{self, SlotValue};
use crate::understand::read::{Entity, Tag, Token, lists, span};
use serde_json::Value;
use std::{ops::Range, sync::Arc};

/// What is left of a candidate's probability if "it" has to reach past the last devices for it.
const OLDER_ANTECEDENT: f32 = 0.1;

/// `texts` are the stretches that fill an owner's text slots, by the slots' names. The candidate's
/// confidence is the share of its intent's probability that it keeps.
pub fn filled(
    intent: &Arc<IntentSpec>,
    tokens: &[Token],
    texts: Vec<(String, Range<usize>)>,
    setting: Setting,
) -> Result<Candidate, Obstacle> {
    let mut candidate = Candidate::new(intent);
    candidate.support.confidence = 1.0;
    for (slot, span) in texts {
        candidate.set(&slot, Value::from(setting.text[span.clone()].trim_matches(['"', '“', '”'])));
        candidate.words.quoted.push(span);
    }
    if intent.built_in {
        take_tagged_text(&mut candidate, tokens, setting.text);
        lists::name(tokens, setting.text)
            .into_iter()
            .for_each(|it| candidate.set("list", Value::from(it)));
    }
    let mut rest = Vec::from_iter(tokens.iter().filter(|it| !candidate.quotes(it)).cloned());
    values::fill(intent, &mut rest, &mut candidate.values, setting)?;
    (candidate.words.all, candidate.words.unused) = (tokens.into(), rest);
    let is_name = |it: &&Token| it.is_device() || matches!(it.entity, Entity::Place(_));
    if !intent.domains.is_empty() {
        aim(&mut candidate, setting)?;
    } else if let Some(name) =
        candidate.words.unused.iter().find(is_name).filter(|_| intent.scope == Scope::Home)
    {
        return Err(Obstacle::misfit(Reason::UnusedName(name.word.text.clone())));
    }
    carry_over(&mut candidate, setting);
    Ok(candidate)
}

/// The stretches that the tagger takes for the speaker's own words. Each item for a list is one.
pub fn tagged_texts(tokens: &[Token]) -> Vec<Range<usize>> {
    let opens = |it: &Token| it.tagged.as_ref().is_some_and(|it| it.opens_text);
    let goes_on =
        |a: &Token, b: &Token| a.tag() == b.tag() && (!opens(b) || a.word.span == b.word.span);
    let runs =
        tokens.chunk_by(goes_on).filter(|run| run[0].tag() == Tag::Text && !run[0].word.is_pause());
    runs.map(span).collect()
}

/// A built-in intent has one text slot at most.
pub fn take_tagged_text(candidate: &mut Candidate, tokens: &[Token], text: &str) {
    let intent = candidate.intent.clone();
    let Some((name, _)) = intent.slots.iter().find(|(_, slot)| slot.kind == SlotType::Text) else {
        return;
    };
    // "Put it on the list" does not say what, and "the kitchen timer" is the one in that room.
    let is_room =
        |span: &Range<usize>| tokens.iter().any(|it| it.is_place() && it.word.span == *span);
    let mut spans = tagged_texts(tokens);
    spans.retain(|it| !listed(CUES.vague_objects, &text[it.clone()].to_lowercase()));
    spans.retain(|it| !(intent.has_area_slot() && is_room(it)));
    if let Some(last) = spans.last_mut().filter(|_| name == "item") {
        // In "add oil the gate to errands", the gate belongs to the item.
        let after = &tokens[tokens.partition_point(|it| it.word.span.start < last.end)..];
        let count = after.iter().take_while(|it| it.is_determiner() || it.is_target()).count();
        if count > 0 && after.get(count).is_some_and(|it| it.is(CUES.to)) {
            last.end = span(&after[..count]).end;
        }
    }
    let whole = spans.first().zip(spans.last()).map(|(first, last)| first.start..last.end);
    let each = if name == "item" { spans } else { Vec::from_iter(whole.clone()) };
    let values = SlotValue::list(each.into_iter().map(|it| text[it].into()));
    values.into_iter().for_each(|values| candidate.set(name, values));
    candidate.words.quoted.extend(whole);
}

/// Finds the devices. Where none is named, "it" goes to the latest that the intent suits.
fn aim(
    candidate: &mut Candidate,
    Setting { home, here, memory, .. }: Setting,
) -> Result<(), Obstacle> {
    let (intent, tokens) = (candidate.intent.clone(), candidate.words.unused.clone());
    let find = |tokens: &[Token]| home.targets(tokens, Asked { spec: &intent, here });
    let named = find(&tokens);
    let pronoun = tokens.iter().position(|it| matches!(it.entity, Entity::Pronoun(_)));
    // Right after one lamp was set, "too bright" is for that, and not for all in its room.
    let has_last = |it: &Targets| {
        let is_set = memory.is_fresh && !intent.question && !memory.last_devices().is_empty();
        is_set
            && !tokens.iter().any(Token::is_determiner)
            && memory.last_devices().iter().all(|id| it.ids.contains(id))
    };
    let is_open = named
        .as_ref()
        .map_or(pronoun.is_some() || !tokens.iter().any(Token::is_determiner), |it| {
            it.is_ambiguous || has_last(it)
        });
    if !is_open
        || tokens.iter().any(|it| it.is_target() && !matches!(it.entity, Entity::Pronoun(_)))
    {
        candidate.doubt_if(
            pronoun.is_some() && memory.doubts_pronoun && !intent.question,
            Doubt::StaleContext,
        );
        return named.map(|targets| candidate.targets = targets);
    }
    // "Pause it" is for a player, whatever was switched since. "Turn it off" suits anything, and reaches no further.
    let reach = if intent.domains.len() == 1 { memory.devices.len() } else { 1 };
    let suits = |ids: &&Ids| !ids.is_empty() && ids.iter().all(|id| home.is_taken_by(*id, &intent));
    let earlier = memory.devices.iter().take(reach).find(suits);
    candidate.targets = match (earlier, pronoun) {
        (Some(ids), _) => {
            candidate.doubt_if(memory.doubts_pronoun && !intent.question, Doubt::StaleContext);
            home.with_swept(Targets::these(ids.clone()), &[], &intent)
        }
        // "Make it warmer" is about the room, even after a lamp.
        (None, Some(at)) if intent.implies.as_deref() == Some("climate") => {
            candidate.words.unused[at].entity = Entity::Word;
            find(&candidate.words.unused)?
        }
        (None, _) => named?,
    };
    if pronoun.is_some() {
        candidate.support.confidence *= OLDER_ANTECEDENT;
    }
    Ok(())
}

/// "Add rope" goes on with the list that was named last, and "pause it" with the timer.
fn carry_over(candidate: &mut Candidate, Setting { memory, .. }: Setting) {
    let Some(last) = memory.commands.last() else { return };
    let names_a_list = candidate.value("list").is_some()
        || candidate.words.all.iter().any(|it| it.word.is(CUES.shopping));
    if let Some(list) = last.value("list").filter(|_| !names_a_list) {
        candidate.set("list", list.clone());
    }
    let is_unnamed_timer = candidate.action().is_about_timers()
        && candidate.action() != Action::StartTimer
        && ["name", "start", "area"].iter().all(|slot| candidate.value(slot).is_none());
    let was_timer =
        last.action().is_about_timers() && last.action() != Action::CancelTimer && memory.is_fresh;
    if let Some(name) = last.value("name").filter(|_| is_unnamed_timer && was_timer) {
        candidate.set("name", name.clone());
    }
}
