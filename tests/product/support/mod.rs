//! Starts the binary, the broker and clients, and ends them when a test does.

mod broker;
mod browser;
mod client;
pub mod documents;
mod house;
mod hub;
mod ports;
pub mod radio;
pub mod zigbee;

pub use broker::Broker;
pub use browser::Browser;
pub use client::Client;
pub use house::{House, http};
pub use hub::Hub;
pub use nix::sys::signal::Signal;
pub use ports::free_port;

use nix::sys::signal::kill;
use nix::unistd::Pid;
use serde_json::Value;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::Once;
use std::time::{Duration, Instant};
use std::{fs, thread};

pub const MODEL: &str = "smollm2-135m";
/// Only a test that has failed waits this long.
pub const PATIENCE: Duration = Duration::from_secs(300);

pub fn state_dir() -> PathBuf {
    std::env::var_os("PIWIT_TEST_STATE").expect("run the tests with scripts/test").into()
}

/// How much of a long test is done: `scripts/soak` runs it in full.
pub fn size(short: usize, full: usize) -> usize {
    if std::env::var_os("PIWIT_SOAK").is_some() { full } else { short }
}

pub fn example(name: &str) -> String {
    format!("{}/examples/{name}", env!("CARGO_MANIFEST_DIR"))
}

/// The binary with the test model. Tests run side by side, so it gets one thread.
pub fn piwit(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_piwit"));
    command.args(args).env("PIWIT_STATE_DIR", state_dir()).env_remove("PIWIT_CONFIG");
    command.args(["--threads", "1"]);
    if !args.contains(&"--model") {
        command.args(["--model", MODEL]);
    }
    command
}

/// Learns and indexes the examples once, for all tests.
pub fn warm_up() {
    static DONE: Once = Once::new();
    DONE.call_once(|| {
        for verb in ["parse", "ask"] {
            let mut command = piwit(&[verb, "--config", &example("piwit.toml")]);
            assert!(command.stdin(Stdio::null()).status().unwrap().success());
        }
    });
}

/// What a command that must fail says.
pub fn complaint(command: &mut Command) -> String {
    let output = command.stdin(Stdio::null()).output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr).into_owned();
    assert_eq!(output.status.code(), Some(1), "{said}");
    said
}

#[track_caller]
pub fn has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in: {text}");
}

pub fn write(folder: &Path, name: &str, content: impl AsRef<[u8]>) -> String {
    let path = folder.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, content).unwrap();
    path.to_str().unwrap().into()
}

pub fn until<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(50));
    }
}

/// A child process that does not outlive its test.
pub struct Process(pub Child);

impl Process {
    pub fn start(command: &mut Command) -> Self {
        Self(command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}")))
    }

    /// Its log becomes part of the test's output, and so is shown with a failure.
    pub fn logged(command: &mut Command) -> Self {
        let mut process = Self::start(command.stderr(Stdio::piped()));
        let log = BufReader::new(process.0.stderr.take().unwrap());
        thread::spawn(|| {
            for line in log.split(b'\n').map_while(Result::ok) {
                eprintln!("{}", String::from_utf8_lossy(&line));
            }
        });
        process
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.0.id() as i32), signal).unwrap();
    }

    pub fn terminate(&mut self) -> ExitStatus {
        self.signal(Signal::SIGTERM);
        self.0.wait().unwrap()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// `piwit parse` or `piwit ask`, one request at a time.
pub struct Lines {
    process: Process,
    replies: BufReader<ChildStdout>,
}

impl Lines {
    pub fn start(args: &[&str]) -> Self {
        warm_up();
        let mut process =
            Process::start(piwit(args).arg("--json").stdin(Stdio::piped()).stdout(Stdio::piped()));
        Self { replies: BufReader::new(process.0.stdout.take().unwrap()), process }
    }

    pub fn send(&mut self, request: impl ToString) -> Value {
        self.send_bytes(request.to_string().as_bytes())
    }

    pub fn send_bytes(&mut self, request: &[u8]) -> Value {
        self.process.0.stdin.as_mut().unwrap().write_all(&[request, b"\n"].concat()).unwrap();
        let mut line = String::new();
        self.replies.read_line(&mut line).unwrap();
        serde_json::from_str(&line)
            .unwrap_or_else(|_| panic!("no reply to {}", String::from_utf8_lossy(request)))
    }
}
