//! The real binary, with real SmolLM2 weights and a real Mosquitto. `scripts/test` sets them up.

mod actions;
mod bench;
mod cli;
mod commands;
mod confirmation;
mod escalation;
mod formats;
mod generate;
mod group;
mod guards;
mod home_assistant;
mod index;
mod keeping;
mod models;
mod mqtt;
mod outages;
mod page;
mod questions;
mod released;
mod shelf;
mod soak;
mod support;
mod understanding;
mod upkeep;
mod watchdog;
mod zigbee;
