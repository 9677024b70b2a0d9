//! A real Mosquitto with the image's configuration and a card's files, on ports of its own.

use super::{Card, write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::{fs, os::unix::fs::PermissionsExt, thread, time::Duration};
use tempfile::TempDir;

#[derive(Clone, Copy)]
pub enum Port {
    Plain,
    Tls,
    /// piwit's own, which takes no log-in.
    Inside,
}

pub struct Mosquitto {
    process: Child,
    ports: [u16; 3],
    folder: TempDir,
}

impl Mosquitto {
    pub fn start(card: &Card) -> Self {
        let folder = tempfile::tempdir().unwrap();
        // Started as root, Mosquitto reads its files as another user.
        fs::set_permissions(&folder, PermissionsExt::from_mode(0o755)).unwrap();
        let listeners = [(); 3].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let ports = listeners.map(|it| it.local_addr().unwrap().port());
        let mut config = include_str!("../../../root/etc/mosquitto/mosquitto.conf")
            .replace("/run/mosquitto", folder.path().to_str().unwrap());
        for (usual, port) in ["1883\n", "8883\n", "1884 127.0.0.1\n"].iter().zip(ports) {
            config = config
                .replace(&format!("listener {usual}"), &format!("listener {port} 127.0.0.1\n"));
        }
        write(&folder.path().join("conf"), config);
        copy_files(card, &folder);
        let log = fs::File::create(folder.path().join("log")).unwrap();
        let mut command = Command::new("mosquitto");
        let process =
            command.arg("-c").arg(folder.path().join("conf")).stderr(log).spawn().unwrap();
        let mut broker = Self { process, ports, folder };
        while TcpStream::connect(("127.0.0.1", ports[2])).is_err() {
            assert!(broker.process.try_wait().unwrap().is_none(), "{}", broker.log());
            thread::sleep(Duration::from_millis(20));
        }
        broker
    }

    pub fn reload(&self, card: &Card) {
        let reloads = || self.log().matches("Reloading config").count();
        let before = reloads();
        copy_files(card, &self.folder);
        Command::new("kill").args(["-HUP", &self.process.id().to_string()]).status().unwrap();
        while reloads() == before {
            thread::sleep(Duration::from_millis(20));
        }
    }

    /// As it would be with the usual ports.
    pub fn log(&self) -> String {
        let log = fs::read_to_string(self.folder.path().join("log")).unwrap();
        log.replace(&format!("on port {}.", self.ports[0]), "on port 1883.")
    }

    /// `mosquitto_pub` or `mosquitto_sub`. The certificate is checked, but not for the name.
    pub fn client(&self, program: &str, port: Port, [user, password]: [&str; 2]) -> Command {
        let mut command = Command::new(format!("mosquitto_{program}"));
        command.args(["-V", "5", "-h", "127.0.0.1", "-p", &self.ports[port as usize].to_string()]);
        match port {
            Port::Inside => return command,
            Port::Tls => {
                command.arg("--insecure").arg("--cafile").arg(self.folder.path().join("ca"))
            }
            Port::Plain => &mut command,
        };
        command.args(["-u", user, "-P", password]);
        command
    }

    pub fn logs_in(&self, port: Port, login: [&str; 2]) -> bool {
        self.client("pub", port, login).args(["-t", "t", "-n"]).output().unwrap().status.success()
    }

    pub fn may_write(&self, login: [&str; 2], topic: &str) -> bool {
        let sent =
            self.client("pub", Port::Tls, login).args(["-q", "1", "-n", "-t", topic]).output();
        let sent = sent.unwrap();
        assert!(sent.status.success(), "{sent:?}");
        !String::from_utf8_lossy(&sent.stderr).contains("Not authorized")
    }

    /// Of these topics, those whose messages reach a subscriber to everything. It must be able to
    /// read the last one, which marks the end.
    pub fn readable(&self, login: [&str; 2], topics: &[&str]) -> Vec<String> {
        let publish = |topic: &str, flags: &[&str]| {
            let mut command = self.client("pub", Port::Inside, login);
            assert!(command.args(["-q", "1", "-t", topic]).args(flags).status().unwrap().success());
        };
        let last = topics[topics.len() - 1];
        publish(last, &["-r", "-m", "start"]);
        let mut command = self.client("sub", Port::Tls, login);
        let mut listener = command.args(["-v", "-t", "#"]).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines =
            std::io::BufRead::lines(std::io::BufReader::new(listener.stdout.take().unwrap()));
        while lines.next().unwrap().unwrap() != format!("{last} start") {}
        topics.iter().for_each(|topic| publish(topic, &["-m", "x"]));
        let heard =
            lines.map(Result::unwrap).filter_map(|it| Some(it.strip_suffix(" x")?.to_owned()));
        let heard = heard.take_while(|topic| topic != last).collect();
        listener.kill().and_then(|()| listener.wait()).unwrap();
        heard
    }
}

fn copy_files(card: &Card, to: &TempDir) {
    for file in fs::read_dir(crate::broker::folder(&card.places)).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), to.path().join(file.file_name())).unwrap();
    }
    write(&to.path().join("ca"), card.on_boot(crate::tls::AUTHORITY).unwrap());
}

impl Drop for Mosquitto {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
