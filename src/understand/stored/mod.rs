//! Sentences that are kept: lessons, remembered guesses, and what they and routines' steps were made for.

mod bindings;
mod remembered;
mod review;
mod taught;

pub use bindings::{Bindings, Holder};
pub use remembered::{Guess, Guesses, Remembered};
pub use review::Stored;
pub use taught::{Lesson, Lessons, Taught};
