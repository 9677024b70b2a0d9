//! The real binary, with real SmolLM2 weights and a real Mosquitto. `scripts/test` sets them up.

mod actions;
mod bench;
mod cli;
mod commands;
mod escalation;
mod formats;
mod generate;
mod group;
mod home_assistant;
mod index;
mod models;
mod mqtt;
mod page;
mod questions;
mod shelf;
mod soak;
mod support;
mod upkeep;
mod watchdog;
mod zigbee;
