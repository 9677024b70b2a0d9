//! piwit understands commands and answers questions from your documents, offline, over MQTT.
//!
//! Its interfaces are the command line and the MQTT topics; the README introduces both. This
//! library only holds the program.
//!
//! `docs/architecture.md` walks a request through the folders. Imports only point down the list in
//! `tests/layers.rs`.

mod act;
mod backup;
mod bench;
mod bridge;
mod classify;
mod cli;
mod config;
mod daemon;
mod engine;
mod eval;
mod extract;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod generate;
mod home;
mod language;
mod library;
mod models;
mod probe;
mod slots;
mod terminal;
mod tls;
mod understand;

use piwit_base as base;

pub use cli::main;
