//! Whether a model fits in memory, told from its size before it is loaded.

use anyhow::{Result, ensure};
use std::{fs, path::Path};

/// What the daemon needs beside the model's file: the small models, two contexts and the index.
const BESIDE: u64 = 400 << 20;
/// The unit's `MemoryMax`. It also holds where no unit sets it, since the system needs the rest.
const PERCENT: u64 = 85;

/// The most that this process may use.
fn limit() -> u64 {
    let read = |path: &Path| fs::read_to_string(path).unwrap_or_default();
    let machine = read("/proc/meminfo".as_ref()).lines().find_map(|line| {
        let kib: u64 =
            line.strip_prefix("MemTotal:")?.trim_end_matches("kB").trim().parse().ok()?;
        Some((kib << 10) / 100 * PERCENT)
    });
    let groups = read("/proc/self/cgroup".as_ref());
    let group = groups.lines().find_map(|line| line.strip_prefix("0::/")).unwrap_or_default();
    let limits = Path::new(group).ancestors().filter_map(|group| {
        read(&Path::new("/sys/fs/cgroup").join(group).join("memory.max")).trim().parse().ok()
    });
    limits.chain(machine).min().unwrap_or(u64::MAX)
}

/// The largest file that `check_daemon` lets through.
pub fn largest() -> u64 {
    limit().saturating_sub(BESIDE)
}

/// Whether the file can stay in the page cache beside the weights that are read from it.
pub fn fits_twice(file_bytes: u64) -> bool {
    file_bytes <= largest() / 2
}

/// For a model that is about to be installed or chosen.
pub fn check_daemon(file_bytes: u64) -> Result<()> {
    check(file_bytes.saturating_add(BESIDE))
}

pub fn check(needed: u64) -> Result<()> {
    let (needed, limit) = (needed >> 20, limit() >> 20);
    ensure!(
        needed <= limit,
        "it won't fit in memory: it needs about {needed} MiB, and piwit may use {limit} MiB here"
    );
    Ok(())
}
