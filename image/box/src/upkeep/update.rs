//! Installing an update with RAUC, and `piwit-box judge`, which decides whether it stays.
//!
//! The news is stored ahead of each step, so that it is true wherever a power cut falls.

use crate::PROBLEM;
use crate::news::Topic;
use crate::places::Places;
use crate::programs::{self, systemctl};
use anyhow::{Context, Result, bail};
use piwit_base::files;
use piwit_base::inbox as waiting;
use std::{fs, path::Path, process::Command};

/// Without the last of these, a system could not be updated again.
const VITAL: [&str; 4] = ["piwit-setup", "piwit-self-test", "piwit", "piwit-upkeep.path"];
const WENT_BACK: &str = "the box went back to this system";
/// A word of RAUC's complaint, and what it means. Any other is about the file itself.
const CAUSES: [(&str, &str); 5] = [
    ("certificate", "it is not signed with this box's key"),
    ("version", "it is older than this system"),
    ("compatible mismatch", "it is for another kind of card"),
    ("marking", "the other slot is not free"),
    ("failed updating slot", "it is damaged, or the card is"),
];

/// Returns whether there is a new system to start.
pub fn install(bundle: &Path, places: &Places) -> Result<bool> {
    let ([here, there], taken) =
        (places.slots().map(Topic::Update), places.waiting(waiting::INSTALLING));
    files::install(bundle, &taken)?;
    here.tell("it was cut short, and the box kept its system. Bring the bundle again.", places)?;
    here.tell_for_now("it is being installed.", places)?;
    there.tell("this is the new system, and it is being tested.", places)?;

    let outcome = super::then_remove(&taken, rauc(&taken));
    if let Err(error) = outcome {
        here.tell(
            &format!("the bundle is refused, and the box kept its system: {error:#}"),
            places,
        )?;
        return Ok(false);
    }
    here.tell(
        &format!("{WENT_BACK}: the new one did not start, or lost power in its test."),
        places,
    )?;
    here.tell_for_now("it is installed, and the box restarts to test it.", places)?;
    Ok(true)
}

fn rauc(bundle: &Path) -> Result<()> {
    let output =
        Command::new("rauc").arg("install").arg(bundle).output().context("can't run RAUC")?;
    if output.status.success() {
        return Ok(());
    }
    let said = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
    let Some(complaint) = said.lines().find_map(|line| line.strip_prefix("LastError: ")) else {
        bail!("RAUC failed: {}", said.lines().next().unwrap_or_default());
    };
    let cause = CAUSES.iter().find(|cause| complaint.to_lowercase().contains(cause.0));
    let cause = cause.map_or("it is cut short, damaged or no bundle", |cause| cause.1);
    bail!("{cause} ({complaint})")
}

/// If this fails, its unit restarts the box, which leads back to the old system.
pub fn judge(places: &Places) -> Result<()> {
    let slots = places.slots();
    let [new, old] = slots.map(Topic::Update);
    if let Some(unit) = VITAL.iter().find(|unit| systemctl(&["is-active", unit]).is_err()) {
        let tested = fs::read_to_string(places.run.join("notes/4-self-test")).unwrap_or_default();
        let problem = tested.lines().rev().find_map(|line| line.strip_prefix(PROBLEM));
        let problem = problem.filter(|_| *unit == "piwit-self-test");
        let why = problem.map_or(format!("{unit} did not start"), Into::into);
        old.tell(&format!("{WENT_BACK}, since the new one failed its test: {why}"), places)?;
        bail!("{why}");
    }
    new.tell("this is the new system. It passed its test, and stays.", places)?;
    programs::run(Command::new("/usr/lib/piwit/slots").args(["set-state", slots[0], "good"]))
        .map(drop)
}
