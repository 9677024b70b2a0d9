use super::{Client, Process, example, free_port, piwit, until, warm_up, write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};
use tempfile::TempDir;

/// A Mosquitto on loopback.
pub struct Broker {
    pub port: u16,
    pub folder: TempDir,
    pub process: Option<Process>,
}

impl Broker {
    /// One that has its port, and is not running yet.
    pub fn stopped() -> Self {
        let folder = tempfile::tempdir().unwrap();
        // Started as root, Mosquitto reads its files as another user.
        std::fs::set_permissions(&folder, PermissionsExt::from_mode(0o755)).unwrap();
        Self { port: free_port(), folder, process: None }
    }

    pub fn running() -> Self {
        let mut broker = Self::stopped();
        broker.start("");
        broker
    }

    /// `more` is added to the configuration, after the open listener.
    pub fn start(&mut self, more: &str) {
        let config = format!(
            "per_listener_settings true\nlistener {} 127.0.0.1\nallow_anonymous true\n{more}",
            self.port
        );
        let config = write(self.folder.path(), "mosquitto.conf", config);
        self.process = Some(Process::start(
            Command::new("mosquitto").args(["-c", &config]).stderr(Stdio::null()),
        ));
        until("the broker", || TcpStream::connect(("127.0.0.1", self.port)).ok());
    }

    pub fn stop(&mut self) {
        self.process = None;
    }

    /// The command that serves the examples through this broker, as the node `box`.
    pub fn piwit(&self, args: &[&str]) -> Command {
        warm_up();
        let mut command = piwit(&[
            "serve",
            "--node",
            "box",
            "--broker",
            &format!("mqtt://127.0.0.1:{}", self.port),
        ]);
        command.args(args).env("PIWIT_CONFIG", example("piwit.toml"));
        command
    }

    /// The daemon, once it is online, and a client that hears everything.
    pub fn serve(&self, args: &[&str]) -> (Process, Client) {
        let (daemon, mut client) = (Process::logged(&mut self.piwit(args)), Client::new(self.port));
        client.await_status("online");
        (daemon, client)
    }
}
