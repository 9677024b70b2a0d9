//! Fragments that only say what to do with the last devices: "dimmer", "off", "a bit more".

use crate::home::{Action, Ids};
use crate::language::{CUES, PHRASES, Phrases, Quantity};
use crate::understand::Setting;
use crate::understand::candidate::Candidate;
use crate::understand::catalogue::IntentSpec;
use crate::understand::doubt::Doubt;
use crate::understand::learn::Scope;
use crate::understand::read::{Entity, Token, names::Targets};

/// A fragment without the words that leave it what it is.
struct Bare<'a> {
    tokens: &'a [Token],
    size: Option<Quantity>,
}

impl<'a> Bare<'a> {
    fn new(tokens: &'a [Token]) -> Self {
        let size = |token: &Token| match token.entity {
            Entity::Quantity(quantity @ Quantity::Number(..)) if !token.is_one() => Some(quantity),
            _ => None,
        };
        Self { tokens, size: tokens.iter().find_map(size) }
    }

    /// Whether it is one of the phrases. A step may also have a size, or words such as "a bit".
    fn is(&self, phrases: &Phrases, is_step: bool) -> bool {
        let (lists, mut tokens) = (&PHRASES.follow_up, self.tokens);
        // "That is too bright" asks for something, and "it is on" does not.
        if matches!(tokens, [subject, verb, ..] if subject.is(CUES.pronouns) && verb.is(CUES.copulas))
            && tokens.iter().any(|token| token.is(CUES.complaint_words))
        {
            tokens = &tokens[2..];
        }
        let is_idle = |token: &Token| {
            let softens = lists.softeners.is(&[token])
                || matches!(token.entity, Entity::Quantity(it) if Some(it) == self.size);
            lists.carriers.is(&[token]) || is_step && softens
        };
        let start = tokens.iter().take_while(|token| is_idle(token)).count();
        let core: Vec<_> = tokens.iter().filter(|token| !is_idle(token)).collect();
        phrases.is(&core) || (0..=start).any(|at| phrases.is(&tokens[at..]))
    }
}

/// Of the built-in intents that fit and take all of the devices, the one for the fewest kinds.
fn candidate_where(
    fits: impl Fn(&IntentSpec) -> bool,
    bare: &Bare,
    devices: &[usize],
    setting: Setting,
) -> Option<Candidate> {
    let takes_all = |it: &IntentSpec| devices.iter().all(|id| setting.home.is_taken_by(*id, it));
    let fitting = setting
        .intents(Scope::Home)
        .iter()
        .filter(|it| !devices.is_empty() && takes_all(it) && fits(it));
    let intent = fitting.min_by_key(|it| (it.classes.is_empty(), it.domains.len()))?;
    let targets = setting.home.with_swept(Targets::these(devices.into()), &[], intent);
    let mut candidate = Candidate { targets, ..Candidate::certain(intent) };
    if let Some(size) = bare.size {
        candidate.values.insert(0, intent.slots.get_index(0)?.1.value(size)?.ok()?.into());
    }
    Some(candidate)
}

/// The command that a fragment gives by itself. It is for the last devices, unless only an earlier kind
/// can take it: "carry on" is for the player that was paused, whatever was dimmed since.
pub fn step(tokens: &[Token], setting: Setting) -> Option<Candidate> {
    let (bare, phrases, memory) = (Bare::new(tokens), &PHRASES.follow_up, setting.memory);
    let goes_its_way = |it: &IntentSpec| match it.direction() {
        Some("up") => bare.is(&phrases.up, true),
        Some(_) => bare.is(&phrases.down, true),
        None => false,
    };
    // "Off?" asks.
    let is_own = |it: &IntentSpec| {
        bare.is(&it.fragments, it.direction().is_some()) && !setting.text.ends_with('?')
    };
    let is_own_alone =
        |it: &IntentSpec| is_own(it) && it.domains.len() == 1 && !bare.is(&phrases.stop, false);
    let for_earlier = |ids: &Ids| candidate_where(is_own_alone, &bare, ids, setting);
    let for_last =
        candidate_where(|it| goes_its_way(it) || is_own(it), &bare, memory.last_devices(), setting);
    let mut candidate = for_last.or_else(|| memory.devices.iter().skip(1).find_map(for_earlier))?;
    candidate.doubt_if(
        memory.doubts_pronoun && tokens.iter().any(|it| it.is(CUES.pronouns)),
        Doubt::StaleContext,
    );
    Some(candidate)
}

/// "More", "less" and "stop", which go by what was done last.
pub fn onward(tokens: &[Token], setting: Setting) -> Option<Candidate> {
    let (bare, phrases) = (Bare::new(tokens), &PHRASES.follow_up);
    let earlier = setting
        .memory
        .commands
        .iter()
        .rfind(|it| !it.targets.ids.is_empty() && it.timing.start.is_none())?;
    let (intent, action) = (&earlier.intent, earlier.action());
    let find = |fits: &dyn Fn(&IntentSpec) -> bool| {
        candidate_where(fits, &bare, setting.memory.last_devices(), setting)
    };
    if bare.is(&phrases.stop, false) && action == Action::TurnOn {
        return find(&|it| it.action() == Action::TurnOff && it.domains == intent.domains)
            .or_else(|| find(&|it| it.action() == Action::TurnOff && it.domains.len() > 2));
    }
    let is_sized = bare.size.is_some() && tokens.iter().any(|token| token.is(CUES.another));
    let goes_on = bare.is(&phrases.more, true) || is_sized && tokens.len() == 2;
    if !goes_on && !bare.is(&phrases.less, true) || intent.question || action == Action::TurnOff {
        return None;
    }
    // After "dim it to 40", "more" is probably more of the dimming, and could be more light.
    let was_lowered = intent.direction().is_none()
        && action != Action::TurnOn
        && earlier.words.unused.iter().any(|it| it.is(CUES.lowering_words));
    let wanted =
        if (intent.direction() == Some("down") || was_lowered) == goes_on { "down" } else { "up" };
    let mut candidate = find(&|it| it.direction() == Some(wanted))?;
    candidate.doubt_if(was_lowered, Doubt::Ambiguous);
    Some(candidate)
}
