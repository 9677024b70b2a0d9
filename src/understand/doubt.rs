//! What may keep a candidate from being carried out at once.

use crate::language::Reason;

/// A string in it is the speaker's own word.
#[derive(Clone, Debug, PartialEq)]
pub enum Doubt {
    /// Its intent's examples don't account for all of its words.
    Unexplained,
    /// Words of the sentence were set aside, as the reason is in "fan on, it's stuffy".
    DroppedWords,
    /// A name is not the one that was heard, but sounds like it.
    Misheard,

    /// Its words would suit the opposite command too, as "turn the fan" does.
    NoDirection,
    /// What was set aside may change it, as in "open the gate, if he comes".
    AsideMayMatter,
    /// It goes on from an earlier command, and other things have been said since.
    StaleContext,
    /// Its words can be taken in two ways, as "one more" can after "down by two".
    Ambiguous,
    /// The words may give one of its slots another value, or none.
    UnsureValue,
    /// It is the text that was asked for, or else a command of its own.
    MayBeCommand,
    /// It was offered as a guess, or would have been, and nobody has agreed to it.
    Unconfirmed,

    /// The tagger finds no request in the sentence.
    SeemsTalk,
    Question,
    Negated,
    /// It is only quoted, or is meant for a person.
    Reported,
    /// A word of its device's name is not in any name.
    UnknownName(String),
    /// Its number came with a unit, and its slot has none.
    UnusedUnit(String),
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Weight {
    /// The language model can dispel it.
    Checkable,
    /// Only the speaker can.
    NeedsYes,
    /// The sentence is probably no such request, so it takes the model's support even to ask.
    Against,
}

impl Doubt {
    pub fn weight(&self) -> Weight {
        use Doubt::*;
        match self {
            Unexplained | DroppedWords | Misheard => Weight::Checkable,
            NoDirection | UnsureValue | AsideMayMatter | StaleContext | Ambiguous
            | MayBeCommand | Unconfirmed => Weight::NeedsYes,
            SeemsTalk | Question | Negated | Reported | UnknownName(_) | UnusedUnit(_) => {
                Weight::Against
            }
        }
    }

    /// What to tell the speaker if it has a command declined.
    pub fn reason(&self) -> Option<Reason> {
        Some(match self {
            Self::Question => Reason::Question,
            Self::Negated => Reason::Negated,
            Self::Reported | Self::SeemsTalk => Reason::Statement,
            Self::UnknownName(word) => Reason::UnknownName(word.clone()),
            Self::UnusedUnit(word) => Reason::UnusedValue(word.clone()),
            _ => return None,
        })
    }
}
