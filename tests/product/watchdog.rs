use crate::support::*;
use nix::sys::{ptrace, wait};
use nix::unistd::Pid;
use std::os::unix::net::UnixDatagram;
use std::process::Command;
use std::{fs, sync::mpsc, thread, time::Duration};

const TIMEOUT: Duration = Duration::from_secs(4);
const PING: &str = "WATCHDOG=1";

/// What arrives on the socket that systemd would listen on.
struct Systemd(mpsc::Receiver<String>);

impl Systemd {
    fn start(broker: &Broker, command: &mut Command) -> (Self, Process) {
        let path = broker.folder.path().join("notify");
        let socket = UnixDatagram::bind(&path).unwrap();
        // As systemd does, name the process that the watchdog is for.
        let mut shell = Command::new("sh");
        shell
            .args(["-c", "WATCHDOG_PID=$$ exec \"$@\"", "sh"])
            .arg(command.get_program())
            .args(command.get_args());
        shell.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        shell.env("NOTIFY_SOCKET", path).env("WATCHDOG_USEC", TIMEOUT.as_micros().to_string());
        // Read at once, as systemd does: a sender blocks when ten messages are waiting.
        let (sender, messages) = mpsc::channel();
        thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length) = socket.recv(&mut buffer)
                && sender.send(String::from_utf8_lossy(&buffer[..length]).trim().into()).is_ok()
            {
            }
        });
        (Self(messages), Process::start(&mut shell))
    }

    fn next(&self, patience: Duration) -> Option<String> {
        self.0.recv_timeout(patience).ok()
    }

    /// The messages up to and with the first that starts so.
    fn until(&self, start: &str) -> Vec<String> {
        let mut messages: Vec<String> = Vec::new();
        while !messages.last().is_some_and(|message| message.starts_with(start)) {
            messages.push(
                self.next(PATIENCE).unwrap_or_else(|| panic!("no {start} after {messages:?}")),
            );
        }
        messages
    }

    /// Waits for pings that are sent from now on.
    fn expect_pings(&self, count: usize) {
        while self.next(Duration::from_millis(1)).is_some() {}
        (0..count).for_each(|_| drop(self.until(PING)));
    }
}

fn model_thread(daemon: &Process) -> Pid {
    let threads = fs::read_dir(format!("/proc/{}/task", daemon.0.id())).unwrap().flatten();
    let mut named = threads
        .filter(|thread| fs::read_to_string(thread.path().join("comm")).unwrap().trim() == "model");
    Pid::from_raw(named.next().unwrap().file_name().to_str().unwrap().parse().unwrap())
}

#[test]
fn ready_and_pings_need_no_broker() {
    let broker = Broker::stopped();
    let (systemd, mut daemon) = Systemd::start(&broker, &mut broker.piwit(&[]));
    let before = systemd.until("READY=1");
    assert!(
        before.iter().any(|message| message.starts_with("STATUS=waiting for the broker")),
        "{before:?}"
    );
    systemd.expect_pings(5);
    assert!(daemon.terminate().success());
    systemd.until("STOPPING=1");
}

#[test]
fn pings_go_on_through_a_slow_start_and_a_long_index_run() {
    let broker = Broker::running();
    let folder = broker.folder.path();
    let sentences: String =
        (0..20_000).map(|n| format!("Valve {n} is in the north wing.\n\n")).collect();
    write(folder, "docs/long.txt", sentences);
    // Without the caches, start-up has to learn the commands.
    fs::create_dir(folder.join("state")).unwrap();
    std::os::unix::fs::symlink(state_dir().join("models"), folder.join("state/models")).unwrap();
    let (docs, state) =
        (format!("{}/docs", folder.display()), format!("{}/state", folder.display()));
    let mut client = Client::new(broker.port);
    let (systemd, _daemon) =
        Systemd::start(&broker, &mut broker.piwit(&["--docs", &docs, "--state-dir", &state]));

    client.await_status("starting");
    assert_eq!(client.request("intent", "loft fan off")["error"]["code"], "not_ready");
    let starting = systemd.until("READY=1");
    assert!(
        starting.contains(&PING.into())
            && starting.iter().any(|m| m.starts_with("EXTEND_TIMEOUT_USEC="))
    );
    client.await_status("online");
    systemd.expect_pings(5);
    assert_eq!(client.request("intent", "loft fan off")["status"], "ok");
    let health = client.await_health(|health| health["documents"]["passages"] == 20_000);
    assert!(
        health["documents"]["embedded"].as_u64() < Some(20_000),
        "indexing was over too soon to tell"
    );
}

#[test]
fn pings_stop_while_the_model_thread_is_stalled() {
    let broker = Broker::running();
    let (systemd, daemon) = Systemd::start(&broker, &mut broker.piwit(&[]));
    let mut client = Client::new(broker.port);
    client.await_status("online");
    for _ in 0..5 {
        client.publish("piwit/ask", "What should I do before the first frost?");
    }
    client.next("piwit/ask/reply");

    // Freeze that one thread in the middle of its work, as a hung inference would.
    let thread = model_thread(&daemon);
    ptrace::seize(thread, ptrace::Options::empty()).unwrap();
    ptrace::interrupt(thread).unwrap();
    wait::waitpid(thread, Some(wait::WaitPidFlag::__WALL)).unwrap();
    while systemd.next(Duration::from_millis(1)).is_some() {}
    let later: Vec<_> = std::iter::from_fn(|| systemd.next(TIMEOUT)).take(3).collect();
    let refusal = client.request("intent", "{");
    ptrace::detach(thread, None).unwrap();

    assert!(later.len() <= 1, "only progress from before the stall may be reported: {later:?}");
    assert_eq!(refusal["error"]["code"], "bad_request", "the rest of the process was alive");
    systemd.expect_pings(2);
}
