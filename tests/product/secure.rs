//! The page over TLS, and where the box's time comes from.

use crate::support::*;
use serde_json::{Value, json};
use std::net::UdpSocket;
use std::path::Path;
use std::process::Command;

fn make_certificate(folder: &Path) {
    let script = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=box \
        -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem";
    assert!(
        Command::new("sh")
            .args(["-c", script])
            .current_dir(folder)
            .output()
            .unwrap()
            .status
            .success()
    );
}

#[test]
fn the_page_takes_a_certificate_and_its_renewal_and_plain_http_only_leads_there() {
    let [port, plain] = [free_port(), free_port()];
    let settings = format!(
        "[web]\nlisten = '127.0.0.1:{port}'\nplain_listen = '127.0.0.1:{plain}'\npassword = 'tulip'\n\
         certificate = 'certificate.pem'\nkey = 'key.pem'"
    );
    let house = &mut House::new(&settings, "", "");
    let folder = house.shelf.state();
    make_certificate(&folder);
    house.start();
    let log_in = || {
        let mut curl = Command::new("curl");
        curl.args([
            "-si",
            "--noproxy",
            "*",
            "--cacert",
            "certificate.pem",
            "-H",
            "X-Piwit: 1",
            "-d",
            "tulip",
        ]);
        let output =
            curl.arg(format!("https://127.0.0.1:{port}/api/session")).current_dir(&folder).output();
        String::from_utf8(output.unwrap().stdout).unwrap()
    };
    has(&log_in(), "; Secure");
    make_certificate(&folder);
    has(&log_in(), "; Secure");

    let (status, answer) = http(plain, "GET /anything HTTP/1.1\r\nHost: box.local:81", "");
    assert_eq!(status, 307);
    has(&answer, &format!("location: https://box.local:{port}/\r\n"));
    assert_eq!(http(port, "GET /api/health HTTP/1.1\r\nHost: box.local", "").0, 307);
    let (status, answer) =
        http(plain, "POST /api/session HTTP/1.1\r\nHost: box\r\nX-Piwit: 1", "tulip");
    assert!(status == 405 && !answer.contains("set-cookie"), "{answer}");
    assert_eq!(http(plain, "GET / HTTP/1.1\r\nHost: a'b", "").0, 400);

    write(&folder, "key.pem", "nothing");
    has(
        &complaint(piwit(&["check"]).arg("--config").arg(folder.join("piwit.toml"))),
        "key.pem has no PEM key",
    );
}

#[test]
fn a_time_server_that_is_named_gives_the_time_once_it_has_it() {
    /// On 1 June 2035, in seconds since 1900.
    const NOON: u32 = 2_064_312_000 + 2_208_988_800;
    let server = UdpSocket::bind("127.0.0.1:0").unwrap();
    let settings = format!("time_zone = 'UTC'\ntime_server = '{}'", server.local_addr().unwrap());
    let house = &mut House::new(&settings, "[[devices]]\nid = 'light.a'\nname = 'Cove'", "");
    let answer = |first_byte: u8| {
        let mut packet = [0; 48];
        let client = server.recv_from(&mut packet).unwrap().1;
        packet.copy_within(40..48, 24);
        (packet[0], packet[1]) = (first_byte, 2);
        [32, 40].into_iter().for_each(|at| packet[at..at + 4].copy_from_slice(&NOON.to_be_bytes()));
        server.send_to(&packet, client).unwrap();
    };
    // Version 4 in server mode: with the mark of a clock that is not set, and then without.
    for (first_byte, wanted) in [(0xe4, json!("system")), (0x24, json!("time_server"))] {
        house.daemon = Some(Process::logged(&mut house.command("box", &house.shelf)));
        answer(first_byte);
        let is_settled = |health: &Value| {
            let has_problem = health["problems"]["time_server"].is_string();
            health["time_source"] == wanted
                && has_problem == (wanted == "system")
                && health["status"] == "online"
        };
        house.client.await_health(is_settled);
    }
    has(&house.say("what is the date?")["speech"].to_string(), "1 June");
}
