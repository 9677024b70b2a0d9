//! Slots: the values that an intent, a tool or a schema asks for, and how they are found in a text
//! that no example has shown.
//!
//! A trained model marks the *spans* that may give a slot's value. Code makes a `value` of each, and the
//! `filler` picks one or none, with the language model for close calls. So no value is ever written by a model.

mod filler;
pub mod schema;
mod slot;
mod spans;
pub mod units;
mod value;

pub use filler::{Filled, Filler, Form};
pub use slot::{Slot, SlotType};
