//! English as people say it, before any catalogue: words, numbers, durations and set phrases.

mod phrases;
mod quantities;
mod words;

pub use phrases::{All, PHRASES, Phrases};
pub use quantities::{Duration, Quantity, Unit, quantity_at};
pub use words::{Word, extent, join, words};
