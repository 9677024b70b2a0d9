//! `piwit-box report`: keeps `status.txt` true, with as few writes to the boot partition as can be.

use crate::Notes;
use crate::PROBLEM;
use crate::news;
use crate::places::Places;
use anyhow::Result;
use piwit_base::files::{self, SPARE_BYTES};
use piwit_base::stores::{EXAM, Store};
use std::time::{Duration, Instant};
use std::{collections::HashMap, fs, path::Path, process::Command, thread};

const NAME: &str = "status.txt";
const LOOK_EVERY: Duration = Duration::from_secs(20);
/// For this long, a box that is not online is taken to be on its way.
const PATIENCE: Duration = Duration::from_secs(180);
/// A state that flaps must not wear the card out.
const WRITES_A_DAY: u32 = 50;
const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const AS_FLASHED: &str = include_str!("../../boot/status.txt");
const ONLINE: &str = "State: online\n";

pub fn run(places: &Places) -> Result<()> {
    let (started, mut day, mut writes) = (Instant::now(), Instant::now(), 0);
    loop {
        if day.elapsed() > DAY {
            (day, writes) = (Instant::now(), 0);
        }
        let unit = output(&["systemctl", "show", "-p", "ActiveState,Result,StatusText", "piwit"]);
        let failed = output(&["systemctl", "--failed", "--plain", "--no-legend"]);
        let text = compose(places, &unit, &failed, &output(&["hostname", "-I"]));
        // For the page, which can't read the boot partition.
        let _ = files::write(&places.run.join("config").join(NAME), text.as_bytes());
        if writes < WRITES_A_DAY {
            let written = update(places, &text, started.elapsed() > PATIENCE);
            writes +=
                u32::from(written.inspect_err(|error| eprintln!("{error:#}")).unwrap_or(true));
        }
        thread::sleep(LOOK_EVERY);
    }
}

/// `unit` is what systemd knows of piwit, and `failed` is its list of failed units.
pub fn compose(places: &Places, unit: &str, failed: &str, addresses: &str) -> String {
    let unit: HashMap<_, _> = unit.lines().filter_map(|line| line.split_once('=')).collect();
    let [active, result, said] = ["ActiveState", "Result", "StatusText"]
        .map(|key| unit.get(key).copied().unwrap_or_default());
    let mut notes = Notes::default();
    notes.say(match (result, active) {
        _ if !places.has_data() => "State: stopped".into(),
        ("success", "active" | "activating") if !said.is_empty() => format!("State: {said}"),
        ("success", _) => "State: starting".into(),
        _ => format!("State: piwit ended ({result}) and will be restarted; its last word: {said}"),
    });
    let addresses = addresses.split_whitespace().collect::<Vec<_>>().join(", ");
    notes.say(format!("Addresses: {}", if addresses.is_empty() { "none" } else { &addresses }));
    if places.run.join("private/wpa_supplicant.conf").exists() {
        notes.say(match read(&places.root.join("sys/class/net/wlan0/operstate")).trim() {
            "up" => "Wi-Fi: connected",
            "" => "Wi-Fi: no radio was found",
            _ => "Wi-Fi: not connected; check the name, password and country",
        });
    }
    for path in entries(&places.run.join("notes")) {
        read(&path).lines().for_each(|line| notes.say(line));
    }
    read(&places.state.join(Store::Fitted.entry()).join(EXAM))
        .lines()
        .for_each(|line| notes.say(line));
    if let Some(release) = read(&places.root.join("usr/lib/piwit/release")).lines().next() {
        notes.say(format!("System: {release}, in slot {}", places.slots()[0]));
    }
    news::all(places).for_each(|line| notes.say(line));
    for name in failed.lines().filter_map(|line| line.split_whitespace().next()) {
        notes.problem(format!("{name} failed. Over SSH, `sudo journalctl -u {name}` says why."));
    }
    if places.has_data() && files::free_bytes(&places.state).is_ok_and(|free| free < SPARE_BYTES) {
        notes.problem("the data partition is full. Nothing was deleted: remove some documents.");
    }
    let has_errors = |disk: &Path| !matches!(read(&disk.join("errors_count")).trim(), "" | "0");
    if entries(&places.root.join("sys/fs/ext4")).iter().any(|disk| has_errors(disk)) {
        notes.problem(
            "the data partition has errors, and is read-only. Restart the box to check it.",
        );
    }
    notes.0.sort_by_key(|line| line.starts_with(PROBLEM));
    notes.0.join("\n") + "\n"
}

/// Writes the status if it has changed. The states that every boot passes through are not news,
/// unless there is no status yet or a new problem.
pub fn update(places: &Places, text: &str, is_overdue: bool) -> Result<bool> {
    let old = read(&places.boot.0.join(NAME));
    let has_new_problem = text.lines().any(|line| line.starts_with(PROBLEM) && !old.contains(line));
    let is_first = old.trim().is_empty() || old == AS_FLASHED;
    let is_news = text.starts_with(ONLINE) || is_overdue || is_first || has_new_problem;
    let is_due = is_news && text != old;
    if is_due {
        places.boot.write(NAME, text)?;
    }
    Ok(is_due)
}

fn read(path: &Path) -> String {
    files::read_text(path, 1 << 20).unwrap_or_default()
}

fn entries(folder: &Path) -> Vec<std::path::PathBuf> {
    let mut paths: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path()).collect();
    paths.sort();
    paths
}

fn output(words: &[&str]) -> String {
    let output = Command::new(words[0]).args(&words[1..]).output();
    output.map(|output| String::from_utf8_lossy(&output.stdout).into()).unwrap_or_default()
}
