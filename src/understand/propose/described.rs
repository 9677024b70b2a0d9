//! Candidates for tools that have no examples. A tool is chosen by its description, and the filler finds its arguments.

use super::timed::{can_wait, timings};
use super::{Command, MAX_COMMANDS, Proposal, Request};
use crate::base::json::plain;
use crate::classify::Label;
use crate::engine::{Pace, softmax};
use crate::language::text::{is_function_word, spoken};
use crate::language::{CUES, Reason};
use crate::slots::{Filled, Form, Slot, SlotType};
use crate::understand::candidate::Candidate;
use crate::understand::catalogue::IntentSpec;
use crate::understand::doubt::Doubt;
use crate::understand::learn::Scope;
use crate::understand::read::values::SlotValue;
use crate::understand::read::{Tag, Token, grammar::trimmed, span};
use crate::understand::{Parser, Setting};
use anyhow::Result;
use std::{ops::Range, sync::Arc};

/// Below this cosine with a tool's description, words are not about it.
const LEAST_LIKENESS: f32 = 0.1;
/// How sharply a lead in that cosine decides between tools.
const SHARPNESS: f32 = 14.0;
/// So many tools have their arguments filled, if each is at least so likely.
const SHORTLIST: usize = 3;
const LEAST_SHARE: f32 = 0.04;
/// What is left of a tool's probability for each required argument that is not said, and what each that is said adds.
const LACKING: f32 = 0.15;
const SAID: f32 = 1.6;
/// An argument that is less likely, or whose absence is, takes a yes.
const SURE_VALUE: f32 = 0.6;
/// A part of a sentence with this cosine asks for that tool by itself.
const OWN_REQUEST: f32 = 0.3;

/// So many of a slot's listed values count towards its tool's likeness.
const MAX_SHOWN: usize = 8;

type Tools<'a> = [&'a Arc<IntentSpec>];

pub fn propose(parser: &Parser, request: &Request, pace: &mut Pace) -> Result<Option<Proposal>> {
    let (Request { tokens, setting, asides, .. }, sentence) =
        (request, request.setting.text.into());
    let tools =
        &Vec::from_iter(setting.intents(Scope::Own).iter().filter(|it| it.is_only_described()));
    if tools.is_empty() || tokens.is_empty() {
        return Ok(None);
    }
    if asides.withdraws {
        return Ok(Some(Proposal::only(Err(Reason::TakenBack), *setting)));
    }
    let mut commands = vec![parser.call(tools, tokens, request, pace)?];
    let quoted = Vec::from_iter(
        commands[0].candidates.iter().take(1).flat_map(|it| it.words.quoted.clone()),
    );
    let parts = requests(tokens, &quoted);
    if (2..=MAX_COMMANDS).contains(&parts.len()) {
        let each = parts
            .iter()
            .map(|part| parser.call(tools, part, request, pace))
            .collect::<Result<Vec<_>>>()?;
        commands = divided(commands.remove(0), each, &parts);
    }
    Ok(Some(Proposal { commands, sentence, is_final: false, is_answer: false }))
}

/// The stretches that the tagger takes for requests of their own, where "and" or "then" joins them.
fn requests<'a>(tokens: &'a [Token], quoted: &[Range<usize>]) -> Vec<&'a [Token]> {
    let divides = |a: &Token, b: &Token| {
        let opens = b.tagged.as_ref().is_some_and(|it| it.opens_request);
        a.is(CUES.sequence_joints) && !a.word.is_pause() && opens && !a.overlaps(quoted)
    };
    tokens.chunk_by(|a, b| !divides(a, b)).collect()
}

/// A call for each part, unless one call says it all. A part that is neither a call nor one of its arguments is never dropped in silence.
fn divided(mut whole: Command, each: Vec<Command>, parts: &[&[Token]]) -> Vec<Command> {
    fn own_call(it: &Command) -> Option<&Candidate> {
        it.candidates.first().filter(|it| it.support.likeness >= OWN_REQUEST)
    }
    let calls = Vec::from_iter(each.iter().filter_map(own_call));
    let differ = |two: &[&Candidate]| {
        let has_other_value =
            two[0].values.iter().any(|(at, own)| two[1].values.get(at).is_some_and(|it| it != own));
        two[0].intent.key != two[1].intent.key || has_other_value
    };
    if calls.len() == each.len() && calls.windows(2).all(differ) {
        return each;
    }
    for candidate in &mut whole.candidates {
        let is_covered = |(call, part): (&Command, &&[Token])| match own_call(call) {
            _ if part.iter().any(|it| candidate.quotes(it)) => true,
            Some(call) => call.intent.key == candidate.intent.key,
            None => call
                .candidates
                .iter()
                .any(|it| it.intent.key == candidate.intent.key && !it.values.is_empty()),
        };
        candidate.doubt_if(!each.iter().zip(parts).all(is_covered), Doubt::AsideMayMatter);
    }
    vec![whole]
}

impl Parser {
    fn call(
        &self,
        tools: &Tools,
        tokens: &[Token],
        request: &Request,
        pace: &mut Pace,
    ) -> Result<Command> {
        let (setting, is_whole) = (request.setting, tokens.len() == request.tokens.len());
        let place = if is_whole { 0..setting.text.len() } else { span(tokens) };
        let text = &setting.text[place.clone()];
        let likeness = self.classifier.likeness(
            &Vec::from_iter(tools.iter().map(|it| label(it))),
            text,
            pace,
        )?;
        let shares = softmax(likeness.iter().map(|it| it * SHARPNESS).collect());
        let mut order = Vec::from_iter(
            (0..tools.len())
                .filter(|at| likeness[*at] >= LEAST_LIKENESS && shares[*at] >= LEAST_SHARE),
        );
        order.sort_by(|a, b| shares[*b].total_cmp(&shares[*a]));
        let mut candidates = Vec::new();
        for &at in order.iter().take(SHORTLIST) {
            let (mut candidate, numbers) =
                (Candidate::new(tools[at]), Vec::from_iter(0..tools[at].slots.len()));
            let filled = self.fill(tools[at], &numbers, text, setting, pace)?;
            candidate.words.unused =
                trimmed(tokens).iter().filter(|it| it.tag() != Tag::Aside).cloned().collect();
            candidate.words.all = if candidate.words.unused.is_empty() {
                tokens[..1].into()
            } else {
                candidate.words.unused.clone()
            };
            let taken = take(&mut candidate, numbers.into_iter().zip(filled), place.start);
            with_time(&mut candidate, tokens, setting);
            candidate.doubt_if(
                drops_a_value(&candidate, tokens, &taken, setting.text),
                Doubt::UnsureValue,
            );
            let lacking = tools[at]
                .slots
                .values()
                .enumerate()
                .filter(|(at, slot)| slot.required && !candidate.values.contains_key(at));
            let fit =
                LACKING.powi(lacking.count() as i32) * SAID.powi(candidate.values.len() as i32);
            (candidate.support.likeness, candidate.support.confidence) =
                (likeness[at], shares[at] * fit);
            candidates.push(candidate);
        }
        let total: f32 = candidates.iter().map(|it| it.support.confidence).sum();
        candidates.iter_mut().for_each(|it| it.support.confidence /= total);
        candidates.sort_by(|a, b| b.support.confidence.total_cmp(&a.support.confidence));
        let refusal = f32::from(candidates.is_empty());
        Ok(Command {
            candidates,
            refusal,
            reason: None,
            ..Command::only(Err(Reason::NoMatch), text)
        })
    }

    /// What a text gives the slots with these numbers.
    pub(in crate::understand) fn fill(
        &self,
        intent: &IntentSpec,
        numbers: &[usize],
        text: &str,
        setting: Setting,
        pace: &mut Pace,
    ) -> Result<Vec<Filled>> {
        let slots = numbers
            .iter()
            .filter_map(|at| intent.slots.get_index(*at))
            .map(|(name, slot)| (&**name, slot));
        let form =
            Form { tool: Some(&intent.key), slots: slots.collect(), text, today: setting.today };
        let context = &mut *self.context.borrow_mut();
        self.filler.fill(&form, self.settings.stages.model.then_some(context), pace)
    }
}

fn label(tool: &IntentSpec) -> Label {
    let examples = tool.examples.iter().map(|it| it.text.clone()).collect();
    let about = |(name, slot): (&String, &Slot)| {
        let values = Vec::from_iter(
            slot.named
                .iter()
                .filter(|_| slot.kind == SlotType::List)
                .take(MAX_SHOWN)
                .map(|it| plain(&it.0)),
        );
        format!("{}{}{}", spoken(name), if values.is_empty() { "" } else { ": " }, values.join("/"))
    };
    let description = format!(
        "{} ({})",
        tool.description,
        Vec::from_iter(tool.slots.iter().map(about)).join(", ")
    );
    Label { name: tool.key.clone(), description, examples }
}

/// Gives a candidate what was found for the slots with these numbers, in a text that starts at `offset`.
/// Returns where it was found.
pub fn take(
    candidate: &mut Candidate,
    filled: impl Iterator<Item = (usize, Filled)>,
    offset: usize,
) -> Vec<Range<usize>> {
    let (mut lengths, mut places) = (Vec::new(), Vec::new());
    for (at, filled) in filled {
        let slot = &candidate.intent.slots[at];
        lengths.extend(
            (slot.several && slot.required && !filled.values.is_empty())
                .then_some(filled.values.len()),
        );
        // One that is required and can't be read is asked for.
        let is_lost = filled.is_unreadable() && !slot.required;
        let own = Vec::from_iter(filled.places.iter().map(|it| it.start + offset..it.end + offset));
        candidate.words.quoted.extend(own.iter().filter(|_| slot.kind == SlotType::Text).cloned());
        candidate.doubt_if(is_lost || filled.probability < SURE_VALUE, Doubt::UnsureValue);
        candidate
            .values
            .extend(SlotValue::list(filled.values.into_iter()).map(|value| (at, value)));
        places.extend(own);
    }
    // "Two bolts and some washers" has a quantity too few.
    candidate.doubt_if(lengths.windows(2).any(|two| two[0] != two[1]), Doubt::UnsureValue);
    candidate.words.all.retain(|it| !it.overlaps(&places) || it.is_quantity());
    candidate.words.unused.retain(|it| !it.overlaps(&places));
    candidate.support.is_filled = true;
    places
}

/// Whether a slot is empty while words are left over that may well be for it: a number, or a name of several words.
fn drops_a_value(
    candidate: &Candidate,
    tokens: &[Token],
    taken: &[Range<usize>],
    text: &str,
) -> bool {
    let Candidate { intent, values, .. } = candidate;
    let empty = intent.slots.values().enumerate().filter(|(at, _)| !values.contains_key(at));
    let has_empty = |kinds: &[SlotType]| empty.clone().any(|(_, slot)| kinds.contains(&slot.kind));
    let is_name = |it: &Token| {
        text[it.word.span.clone()].starts_with(char::is_uppercase)
            && !is_function_word(it.as_ref())
            && !it.overlaps(taken)
    };
    let is_number = |it: &Token| it.is_quantity() && !it.is_one() && !it.overlaps(taken);
    has_empty(&[SlotType::Text]) && tokens.windows(2).skip(1).any(|two| two.iter().all(is_name))
        || has_empty(&[SlotType::Integer, SlotType::Number, SlotType::Date, SlotType::Time])
            && tokens.iter().any(is_number)
            && !candidate.timing.is_set()
}

/// A delay or a time that is no argument says when the call is to be made.
fn with_time(candidate: &mut Candidate, tokens: &[Token], setting: Setting) {
    for (timing, rest) in timings(trimmed(tokens), setting) {
        let is_kept = |it: &Token| rest.iter().any(|own| own.word.span == it.word.span);
        let is_unused = |it: &Token| {
            it.tag() == Tag::Aside
                || candidate.words.unused.iter().any(|own| own.word.span == it.word.span)
        };
        let is_free = trimmed(tokens).iter().all(|it| is_kept(it) || is_unused(it));
        if is_free
            && timing.end.is_none()
            && timing.is_possible()
            && timing.start.is_some_and(|it| can_wait(candidate, it, tokens))
        {
            candidate.words.unused.retain(is_kept);
            candidate.timing =
                super::Timing { command: Some(setting.text[span(&rest)].into()), ..timing };
            return;
        }
    }
}
