//! Running piwit and the system's programs.

use crate::places::Places;
use anyhow::{Context, Result, ensure};
use std::os::unix::{fs::MetadataExt, process::CommandExt};
use std::process::Command;

pub fn piwit(places: &Places) -> Command {
    let mut command = Command::new("piwit");
    command.env("PIWIT_LOG", "off").env("PIWIT_STATE_DIR", &places.state);
    command
}

/// piwit with the daemon's user and configuration.
pub fn piwit_as_daemon(places: &Places) -> Result<Command> {
    let (mut command, owner) = (piwit(places), places.state.metadata()?);
    command.uid(owner.uid()).gid(owner.gid()).env("PIWIT_CONFIG", places.config());
    Ok(command)
}

pub fn systemctl(arguments: &[&str]) -> Result<String> {
    run(Command::new("systemctl").args(arguments))
}

/// What a program prints, or its complaint.
pub fn run(command: &mut Command) -> Result<String> {
    let name = command.get_program().to_string_lossy().into_owned();
    let output = command.output().with_context(|| format!("can't run {name}"))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    let complaint = complaint.trim().trim_start_matches("error: ");
    ensure!(complaint.is_empty() || output.status.success(), "{complaint}");
    ensure!(output.status.success(), "{name} ended with {}", output.status);
    Ok(String::from_utf8_lossy(&output.stdout).trim().into())
}
