use super::{BELL, check_answers, ring, size};
use crate::support::*;
use serde_json::json;
use std::collections::HashSet;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;
use std::time::Duration;
use std::{fs, path::Path, thread};

/// Sends commands and a document, has `fault` strike among them, and sends the commands again.
fn strike(name: &str, fault: impl Fn(&mut House, &str)) {
    let mut house = House::new("", "", BELL);
    let log = write(house.broker.folder.path(), "log", "");
    fs::set_permissions(&log, PermissionsExt::from_mode(0o666)).unwrap();
    let logging = format!("log_type all\nlog_dest file {log}");
    restart_broker(&mut house, &logging);
    house.start();

    let (rounds, mut saved) = (size(2, 20), Vec::new());
    let text = |round| format!("Crate {round} holds bolts. ").repeat(200);
    for round in 0..rounds {
        let rings = || (10 * round..10 * round + 10).map(|number| ring(number + 1).to_string());
        let add = json!({ "name": format!("crate-{round}.txt"), "text": text(round) });
        house.client.publish("piwit/docs/add", add.to_string());
        if round % 2 == 0 {
            assert_eq!(house.client.json("piwit/docs/add/reply")["status"], "ok");
            saved.push(round);
        }
        rings().for_each(|request| house.client.publish("piwit/say", request));
        thread::sleep(Duration::from_millis(fastrand::u64(0..60)));
        fault(&mut house, &logging);

        for request in rings() {
            let request = request.replacen('{', r#"{"reply_to": "again/reply", "#, 1);
            house.client.publish("piwit/say", request);
            let reply = house.client.json("again/reply");
            assert!(reply["status"] == "ok" || reply["error"]["code"] == "duplicate", "{reply}");
        }
        house.client.unread.clear();
    }

    let kept = |round: &usize| {
        fs::read_to_string(house.shelf.docs().join(format!("crate-{round}.txt"))).ok()
    };
    assert!(saved.iter().all(|round| kept(round).is_some()));
    let whole = (0..rounds)
        .filter(|round| kept(round).inspect(|kept| assert_eq!(*kept, text(*round))).is_some());
    let whole = whole.count();
    house.client.request("docs/list", "");
    house.client.await_health(|health| health["documents"]["files"] == whole + 1);
    check_answers(&mut house.client);

    let log = fs::read_to_string(log).unwrap();
    let actions = log.lines().filter(|line| line.contains("Received PUBLISH from piwit-box"));
    let actions: Vec<_> =
        actions.filter_map(|line| line.split('\'').find(|it| it.starts_with("bell/"))).collect();
    assert!(!actions.is_empty() && actions.len() == HashSet::<_>::from_iter(&actions).len());
    let (commands, acted) = (10 * rounds, actions.len());
    println!(
        "{rounds} {name}: of {commands} commands sent twice, {acted} were carried out once and none twice; {whole} documents whole"
    );
}

fn restart_broker(house: &mut House, settings: &str) {
    house.broker.stop();
    house.broker.start(settings);
    house.client = Client::new(house.broker.port);
}

#[test]
fn broker_restarts_repeat_no_action_and_lose_no_document() {
    strike("broker restarts", |house, logging| {
        restart_broker(house, logging);
        house.client.await_status("online");
    });
}

#[test]
fn kills_repeat_no_action_and_lose_no_document() {
    strike("kills", |house, _| {
        house.daemon = None;
        house.client.await_status("offline");
        house.start();
    });
}

fn spoil(folder: &Path, how: impl Fn(&mut Vec<u8>)) {
    let files: Vec<_> = folder.read_dir().unwrap().map(|file| file.unwrap().path()).collect();
    assert!(!files.is_empty());
    for file in files {
        let mut bytes = fs::read(&file).unwrap();
        how(&mut bytes);
        fs::write(file, bytes).unwrap();
    }
}

#[test]
fn damaged_state_is_rebuilt_and_a_truncated_model_is_named() {
    let mut house = House::new("", "", BELL);
    let state = house.shelf.state();
    fs::remove_file(state.join("cache")).unwrap();
    let damages: [fn(&mut Vec<u8>); 2] = [
        |bytes| bytes.iter_mut().skip(20).step_by(97).for_each(|byte| *byte ^= 0x55),
        |bytes| bytes.truncate(bytes.len() / 2),
    ];
    for round in 0..=size(1, 2) {
        house.start();
        assert_eq!(house.say(ring(round + 1))["status"], "ok");
        check_answers(&mut house.client);
        if round > 0 {
            house
                .client
                .await_health(|health| health["uptime_s"].is_u64() && health["status"] == "online");
            assert!(state.join("actions/box.unread").exists());
        }
        house.daemon.take().unwrap().terminate();
        house.client.await_status("offline");
        ["index", "cache", "actions"]
            .iter()
            .for_each(|part| spoil(&state.join(part), damages[round % 2]));
    }

    let models = state.join("models");
    fs::remove_file(&models).and_then(|()| fs::create_dir(&models)).unwrap();
    let embedder = "models/all-minilm-l6-v2.gguf";
    symlink(state_dir().join(embedder), state.join(embedder)).unwrap();
    let weights = fs::read(state_dir().join(format!("models/{MODEL}.gguf"))).unwrap();
    write(&models, &format!("{MODEL}.gguf"), &weights[..weights.len() - 4096]);
    let said = complaint(&mut house.command("box", &house.shelf));
    has(&said, &format!("the model {MODEL} is damaged"));
    println!(
        "A damaged index, cache and journal: rebuilt or set aside. A truncated model: {}",
        said.trim()
    );
}

#[test]
#[ignore = "mounts a small disk, which takes root or user namespaces; scripts/soak runs it"]
fn a_full_disk_is_named_and_loses_nothing() {
    let mut house = House::new("", "", BELL);
    let (disk, usual) = (tempfile::tempdir().unwrap(), house.command("box", &house.shelf));
    let script = r#"mount -t tmpfs -o size=64M disk "$0" && cp -a "$1"/. "$0" && rm "$0/state/cache" && shift && exec "$@""#;
    let (from, to) =
        (house.shelf.docs().parent().unwrap().to_owned(), disk.path().to_str().unwrap());
    let moved = usual.get_args().map(|it| it.to_str().unwrap().replace(from.to_str().unwrap(), to));
    let mut command = Command::new("unshare");
    command
        .args(["--map-root-user", "--mount", "sh", "-c", script, to])
        .arg(&from)
        .arg(usual.get_program());
    let daemon = Process::start(command.args(moved));
    house.client.await_status("online");
    check_answers(&mut house.client);

    let filler = format!("/proc/{}/root{to}/filler", daemon.0.id());
    assert!(fs::write(&filler, vec![1; 64 << 20]).is_err());
    let add =
        |name| json!({ "name": name, "text": "The oar is blue.", "replace": true }).to_string();
    let refusal = house.client.request("docs/add", add("well-pump.md"))["error"]["message"].take();
    has(refusal.as_str().unwrap(), "No space left");
    assert_eq!(house.say(ring(1))["status"], "ok");
    assert_eq!(house.say(ring(1))["error"]["code"], "duplicate");
    house.client.await_health(|health| health["problems"].to_string().contains("No space left"));
    check_answers(&mut house.client);

    fs::remove_file(filler).unwrap();
    assert_eq!(house.client.request("docs/add", add("oar.txt"))["status"], "ok");
    assert_eq!(house.say(ring(2))["status"], "ok");
    house.client.await_health(|health| {
        health["documents"]["files"] == 2 && health["problems"] == json!({})
    });
    println!("A full disk: commands and answers go on, and a new document gets {refusal}");
}
