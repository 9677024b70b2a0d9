//! piwit understands commands and answers questions from your documents, offline, over MQTT.
//!
//! Its interfaces are the command line and the MQTT topics; the README introduces both. This
//! library only holds the program.
//!
//! A request flows one way: `bridge` → `service` → `intent`, `docs` or `generate` → `engine`. A command
//! that is to be carried out then goes through `act`, and out by a `bridge`.

mod act;
mod backup;
mod bench;
mod bridge;
mod brief;
mod cache;
mod cli;
mod config;
mod docs;
mod engine;
mod eval;
mod files;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod generate;
mod inbox;
mod intent;
mod models;
mod progress;
mod service;
mod table;
mod template;
mod text;
mod tls;

pub use cli::main;
