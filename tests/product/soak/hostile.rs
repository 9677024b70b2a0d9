use super::{BELL, check_answers, memory};
use crate::support::documents::zip;
use crate::support::*;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use std::process::Command;
use std::{fs, time::Instant};

const CAP_MIB: u64 = 800;

#[test]
fn hostile_input_is_refused_under_a_memory_cap() {
    let mut house = House::new("", "", BELL);
    let (usual, mut command) = (house.command("box", &house.shelf), Command::new("prlimit"));
    command
        .arg(format!("--data={}", CAP_MIB << 20))
        .arg(usual.get_program())
        .args(usual.get_args());
    let daemon = Process::start(&mut command);
    house.client.await_status("online");
    check_answers(&mut house.client);

    let held =
        |schema: Value| json!({ "text": "Go.", "schema": schema, "max_tokens": 4 }).to_string();
    let chain = |length: usize, link: fn(Value) -> Value| {
        let links = (0..length)
            .map(|at| (at.to_string(), link(json!({ "$ref": format!("#/$defs/{}", at + 1) }))));
        let links: Value =
            links.chain([(length.to_string(), json!({ "type": "integer" }))]).collect();
        held(json!({ "$ref": "#/$defs/0", "$defs": links }))
    };
    let payloads: [(&str, &str, Vec<u8>, &str); 9] = [
        ("15 MiB of text", "say", vec![b'a'; 15 << 20], "too_large"),
        (
            "15 MiB of values",
            "docs/add",
            format!("{{\"a\":[{}0]}}", "0,".repeat(7 << 20)).into(),
            "too_large",
        ),
        ("60,000 brackets", "ask", "[".repeat(60_000).into(), "bad_request"),
        (
            "a deep schema",
            "generate",
            format!("{{\"schema\":{}", "{\"items\":".repeat(5000)).into(),
            "bad_request",
        ),
        (
            "a schema that doubles 60 times",
            "generate",
            chain(60, |next| json!({ "allOf": [next, next] })).into(),
            "bad_request",
        ),
        (
            "a schema that doubles as a choice",
            "generate",
            chain(60, |next| json!({ "oneOf": [next, next] })).into(),
            "bad_request",
        ),
        (
            "a pattern of a billion parts",
            "generate",
            held(json!({ "type": "string", "pattern": "((a{999}){999}){999}" })).into(),
            "bad_request",
        ),
        ("bytes that are not UTF-8", "intent", vec![0xff, 0xfe, 0, 0xc3], "bad_request"),
        (
            "a device as reply topic",
            "say",
            r#"{"text": "hi", "reply_to": "bell/1/set"}"#.into(),
            "bad_reply_topic",
        ),
    ];
    for (what, kind, payload, code) in payloads {
        let (started, reply) = (Instant::now(), house.client.request(kind, payload));
        assert_eq!(reply["error"]["code"], code, "{what}: {reply}");
        println!("{what}: {code} in {:.0?}", started.elapsed());
    }
    assert_eq!(house.actions(), []);

    let bomb = zip(&[("word/document.xml", &" ".repeat(super::size(100, 1024) << 20))]);
    let started = Instant::now();
    fs::File::create(house.shelf.docs().join("huge.pdf")).unwrap().set_len(1 << 30).unwrap();
    house.client.request(
        "docs/add",
        json!({ "name": "bomb.docx", "base64": BASE64_STANDARD.encode(bomb) }).to_string(),
    );
    until("both refusals", || {
        let listed = house.client.request("docs/list", "");
        let is_refused = |at: usize| {
            listed["documents"][at]["reason"].as_str().is_some_and(|it| it.contains("too large"))
        };
        (is_refused(0) && is_refused(1)).then_some(())
    });
    println!("a zip bomb and a 1 GiB file: both skipped in {:.0?}", started.elapsed());
    check_answers(&mut house.client);
    println!("Peak memory: {:.0} MiB, under a cap of {CAP_MIB}", memory(&daemon, "VmHWM"));
}

#[test]
fn no_request_is_logged_or_stored_unless_that_is_asked_for() {
    for is_asked_for in [false, true] {
        let mut house = House::new(&format!("service.log_requests = {is_asked_for}"), "", BELL);
        let mut command = house.command("box", &house.shelf);
        let log = fs::File::create(house.shelf.state().join("log")).unwrap();
        let mut daemon = Process::start(command.env("PIWIT_LOG", "debug").stderr(log));
        house.client.await_status("online");
        for kind in ["say", "intent", "ask", "search", "generate"] {
            let request =
                json!({ "id": kind, "text": "ring the quokka bell 2 times", "max_tokens": 2 });
            assert_ne!(house.client.request(kind, request.to_string())["status"], "error");
        }
        daemon.terminate();
        let mut grep = Command::new("grep");
        let found = grep
            .args(["-Rl", "--exclude-dir=models", "quokka", "."])
            .current_dir(house.shelf.state());
        assert_eq!(
            found.output().unwrap().stdout,
            if is_asked_for { &b"./log\n"[..] } else { b"" }
        );
    }
}
