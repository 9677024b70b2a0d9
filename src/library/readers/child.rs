//! Runs the programs that read files for us with limits, so that a bad file can't harm the daemon.

use super::{NotNow, marks};
use anyhow::{Result, bail, ensure};
use rustix::process::{Pid, Resource, Rlimit, prlimit, setpriority_process};
use std::io::{self, BufReader, Read};
use std::process::{ChildStdout, Command, Stdio};
use std::thread;

const MAX_CPU_SECONDS: u64 = 600;
const MAX_MEMORY: u64 = 768 << 20;
/// The text of about 10,000 pages.
const MAX_OUTPUT: u64 = 128 << 20;
const LOWEST_PRIORITY: i32 = 19;
const MAX_COMPLAINT_BYTES: u64 = 1 << 16;

/// What a program prints, and the start of what it complains of. `package` is where it comes from.
pub(super) fn text(command: &mut Command, package: &str) -> Result<(String, String)> {
    run(command, package, |output| {
        let mut bytes = Vec::new();
        let read = output.take(MAX_OUTPUT).read_to_end(&mut bytes)? as u64;
        ensure!(read < MAX_OUTPUT, "too large; the limit is about 10,000 pages of text");
        Ok(String::from_utf8_lossy(&bytes).into())
    })
}

/// The same, with `read` taking the output as it comes.
pub(super) fn run<T>(
    command: &mut Command,
    package: &str,
    read: impl FnOnce(BufReader<ChildStdout>) -> Result<T>,
) -> Result<(T, String)> {
    run_within(command, package, MAX_CPU_SECONDS, 0, read)
}

/// For a small job that must never hold up a command.
pub(super) fn run_aside<T>(
    command: &mut Command,
    package: &str,
    cpu_seconds: u64,
    read: impl FnOnce(BufReader<ChildStdout>) -> Result<T>,
) -> Result<T> {
    Ok(run_within(command, package, cpu_seconds, LOWEST_PRIORITY, read)?.0)
}

fn run_within<T>(
    command: &mut Command,
    package: &str,
    cpu_seconds: u64,
    niceness: i32,
    read: impl FnOnce(BufReader<ChildStdout>) -> Result<T>,
) -> Result<(T, String)> {
    let program = command.get_program().display().to_string();
    let spawned =
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = spawned.map_err(|error| {
        NotNow(format!("can't run {program} ({error}); install {package} and restart piwit"))
    })?;
    for (resource, limit) in [(Resource::Cpu, cpu_seconds), (Resource::As, MAX_MEMORY)] {
        let limit = Rlimit { current: Some(limit), maximum: Some(limit) };
        // This fails only if the child has ended, or has a lower limit already.
        let _ = prlimit(Some(Pid::from_child(&child)), resource, limit);
    }
    // This fails only if the child has ended, or has a lower priority already.
    let _ = setpriority_process(Some(Pid::from_child(&child)), niceness);
    let (out, mut err) = child.stdout.take().zip(child.stderr.take()).expect("both are piped");
    let mut complaints = Vec::new();
    let result = thread::scope(|scope| {
        scope.spawn(|| {
            err.by_ref().take(MAX_COMPLAINT_BYTES).read_to_end(&mut complaints)?;
            io::copy(&mut err, &mut io::sink())
        });
        // Dropping the pipe ends a child that has more to write.
        read(BufReader::new(out))
    });
    let (status, complaints) = (child.wait()?, String::from_utf8_lossy(&complaints).into_owned());
    let result = result?;
    match status.code() {
        Some(0) => Ok((result, complaints)),
        _ if complaints.contains("password") || complaints.contains("ncrypted") => {
            bail!("encrypted; save a copy without a password")
        }
        Some(_) => {
            log::debug!("{program}: {}", marks::tidy(&complaints));
            bail!("corrupt: it is not what its ending says, or not whole")
        }
        None => bail!(NotNow(format!(
            "{program} was stopped ({status}); it may use {cpu_seconds} s and {} MiB",
            MAX_MEMORY >> 20
        ))),
    }
}
