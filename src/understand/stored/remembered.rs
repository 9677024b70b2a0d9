//! Guesses that someone has agreed to, which are not asked about again if the owner allows that.

use crate::base::{state_folder::StateFolder, stores::Store, versioned::Versioned};
use crate::home::Intent;
use crate::language::{Message, join, words};
use anyhow::Result;
use serde::{Deserialize, Serialize};

/// Beyond this many, the oldest is forgotten.
const MAX_GUESSES: usize = 500;

/// It holds only for the same words and the same reading, on the same hardware.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Guess {
    pub said: String,
    pub meant: String,
}

impl Guess {
    pub fn title(&self) -> String {
        Message::GuessTitle(&self.said).to_string()
    }

    pub fn new(text: &str, intents: &[Intent]) -> Self {
        let all = intents.iter().flat_map(|intent| [intent].into_iter().chain(&intent.later));
        Self { said: bare(text), meant: Vec::from_iter(all.map(Intent::to_string)).join("; ") }
    }
}

pub(super) fn bare(text: &str) -> String {
    join(&Vec::from_iter(words(text).into_iter().filter(|word| !word.is_pause())))
}

#[derive(Default, Deserialize, Serialize)]
pub struct Guesses {
    pub guesses: Vec<Guess>,
}

impl Versioned for Guesses {
    const STORE: Store = Store::Guesses;
}

/// The file is read at each use, so what `piwit guesses forget` takes back is gone at once.
#[derive(Clone)]
pub struct Remembered(pub StateFolder);

impl Remembered {
    pub fn all(&self) -> Vec<Guess> {
        self.0.open::<Guesses>().guesses
    }

    /// A failure costs only another question, so it is logged and no more.
    pub fn add(&self, guess: Guess) {
        let mut guesses = self.all();
        guesses.retain(|known| *known != guess);
        guesses.push(guess);
        guesses.drain(..guesses.len().saturating_sub(MAX_GUESSES));
        self.save(guesses)
            .unwrap_or_else(|error| log::warn!("{error:#}; the guess is not remembered"));
    }

    /// Forgets those for these words, or all. Returns how many there were.
    pub fn forget(&self, said: Option<&str>) -> Result<usize> {
        let (mut guesses, said) = (self.all(), said.map(bare));
        let before = guesses.len();
        guesses.retain(|guess| said.as_ref().is_some_and(|said| *said != guess.said));
        let forgotten = before - guesses.len();
        if forgotten > 0 {
            self.save(guesses)?;
        }
        Ok(forgotten)
    }

    fn save(&self, guesses: Vec<Guess>) -> Result<()> {
        self.0.keep(&Guesses { guesses })
    }
}
