//! The real binary, with real SmolLM2 weights and a real Mosquitto. `scripts/test` sets them up.

mod bench;
mod cli;
mod commands;
mod formats;
mod index;
mod models;
mod mqtt;
mod questions;
mod shelf;
mod support;
mod watchdog;
