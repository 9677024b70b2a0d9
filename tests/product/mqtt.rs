use crate::support::*;
use rumqttc::{PublishOptions, PublishProperties};
use serde_json::json;
use std::process::{Command, Stdio};

const COMMAND: &str = "switch off the loft fan";
const QUESTION: &str = "How often is the intake filter replaced?";

fn with(properties: PublishProperties) -> PublishOptions {
    PublishOptions::at_least_once().properties(properties)
}

#[test]
fn commands_questions_searches_and_health() {
    let broker = Broker::running();
    let (mut daemon, mut client) = broker.serve(&["--stages", "model"]);

    let reply = client.request("intent", json!({"text": COMMAND, "id": "7"}).to_string());
    assert_eq!((&reply["id"], &reply["stage"]), (&json!("7"), &json!("model")));
    // The test model may be too unsure to do more than guess.
    let reading = &reply[if reply["status"] == "ok" { "intents" } else { "guess" }][0];
    assert_eq!(reading["name"], "HassTurnOff");
    assert_eq!(reading["targets"], json!(["fan.loft"]));
    let tokens = reply["usage"]["tokens"].as_u64().unwrap();
    assert!((1..32).contains(&tokens), "the prefix is not read again: {reply}");

    let reply = client.request("ask", QUESTION);
    has(reply["answer"].as_str().unwrap(), "Replace the intake filter every six months.");
    assert_eq!(
        (&reply["sources"][0]["doc"], &reply["sources"][0]["heading"]),
        (&json!("well-pump.md"), &json!("Care"))
    );
    assert_eq!(client.request("ask", "Who composed the Magic Flute?")["status"], "unknown");

    let reply = client.request("search", r#"{"text": "fuse box", "limit": 2}"#);
    assert_eq!(reply["sources"].as_array().unwrap().len(), 2);
    assert_eq!(reply["sources"][0]["doc"], "house-notes.txt");

    let health = client.await_health(|health| {
        ["ok", "clarify"].iter().filter_map(|it| health["counts"][it].as_u64()).sum::<u64>() == 3
    });
    assert_eq!(
        (&health["model"], &health["counts"]["unknown"], &health["queue"]["depth"]),
        (&json!(MODEL), &json!(1), &json!(0))
    );
    assert!(
        ["avx512", "avx2", "sse2", "neon", "dotprod"].contains(&health["cpu"].as_str().unwrap())
    );
    assert!(
        health["latency_ms"]["ask"]["p95"].is_u64()
            && health["memory"]["rss_mb"].as_u64() > Some(50),
        "{health}"
    );

    assert!(daemon.terminate().success());
    client.await_status("offline");
    assert_eq!(Client::new(broker.port).next("piwit/node/box/status").payload, "offline");
}

#[test]
fn replies_go_where_they_are_asked_for_but_never_to_a_device() {
    let broker = Broker::running();
    let (_daemon, mut client) = broker.serve(&[]);

    let (response_topic, correlation_data) =
        (Some("app/responses/1".into()), Some(vec![0, 255].into()));
    let properties = PublishProperties { response_topic, correlation_data, ..Default::default() };
    client.publish_with("piwit/intent", COMMAND, with(properties.clone()));
    assert_eq!(
        client.next("app/responses/1").properties.unwrap().correlation_data,
        properties.correlation_data
    );

    // An MQTT 3.1.1 client has no Response Topic.
    let request = json!({"text": COMMAND, "reply_to": "old/reply"}).to_string();
    let old = Command::new("mosquitto_rr")
        .args(["-V", "311", "-h", "127.0.0.1", "-p", &broker.port.to_string(), "-W", "300"])
        .args(["-t", "piwit/intent", "-e", "old/reply", "-m", &request])
        .output();
    assert!(String::from_utf8(old.unwrap().stdout).unwrap().contains("fan.loft"));

    for topic in ["zigbee2mqtt/door/set", "reply/door/set", "reply/#", "piwit/intent"] {
        let reply = client
            .request("intent", json!({"text": COMMAND, "id": 3, "reply_to": topic}).to_string());
        assert_eq!((&reply["error"]["code"], &reply["id"]), (&json!("bad_reply_topic"), &json!(3)));
    }
    let response_topic = Some("zigbee2mqtt/door/set".into());
    client.publish_with(
        "piwit/intent",
        COMMAND,
        with(PublishProperties { response_topic, ..Default::default() }),
    );
    assert_eq!(client.json("piwit/intent/reply")["error"]["code"], "bad_reply_topic");
    assert!(client.unread.iter().all(|message| !message.topic.ends_with(b"/set")));
}

#[test]
fn retained_requests_are_ignored_whether_stored_or_live() {
    let broker = Broker::running();
    let retained = || PublishOptions::at_least_once().retained();
    let mut early = Client::new(broker.port);
    early.publish_with(
        "piwit/intent",
        json!({"text": COMMAND, "id": "stored"}).to_string(),
        retained(),
    );
    early.next("piwit/intent");

    let (_daemon, _) = broker.serve(&[]);
    early.publish_with(
        "piwit/intent",
        json!({"text": COMMAND, "id": "live"}).to_string(),
        retained(),
    );
    assert_eq!(
        early.request("intent", json!({"text": COMMAND, "id": "plain"}).to_string())["id"],
        "plain"
    );
}

#[test]
fn bad_requests_get_errors_and_the_next_one_is_served() {
    let broker = Broker::running();
    let (_daemon, mut client) = broker.serve(&[]);
    let deep = "[".repeat(50_000);
    let (long, huge) = ("a ".repeat(600), "a".repeat(2 << 20));
    for (payload, code) in [
        (&b"{\"text\": "[..], "bad_request"),
        (b"{\"id\": 1}", "bad_request"),
        (b"{\"text\": 5}", "bad_request"),
        (b"{\"text\": \"x\", \"ttl\": -1}", "bad_request"),
        (b"", "bad_request"),
        (b"\xff\xfe", "bad_request"),
        (deep.as_bytes(), "bad_request"),
        (long.as_bytes(), "too_large"),
        (huge.as_bytes(), "too_large"),
        (b"{\"text\": \"fan off\", \"ttl\": 0}", "expired"),
    ] {
        let reply = client.request("intent", payload);
        assert_eq!(
            (&reply["status"], &reply["error"]["code"]),
            (&json!("error"), &json!(code)),
            "{reply}"
        );
    }
    let reply =
        client.request("ask", json!({"text": "a".repeat(70 << 10), "id": "big"}).to_string());
    assert_eq!(
        (&reply["id"], &reply["error"]["message"]),
        (&json!("big"), &json!("The request is 71 KiB; the limit is 64 KiB."))
    );
    assert_eq!(client.request("intent", COMMAND)["status"], "ok");
}

#[test]
fn a_full_queue_refuses_and_commands_overtake_questions() {
    let broker = Broker::running();
    let (mut daemon, mut client) = broker.serve(&[]);
    let questions = 60;
    for id in 0..questions {
        client.publish(
            "piwit/ask",
            json!({"text": QUESTION, "id": id, "reply_to": "all/replies"}).to_string(),
        );
    }
    client.publish(
        "piwit/intent",
        json!({"text": COMMAND, "id": questions, "reply_to": "all/replies"}).to_string(),
    );

    let mut replies = vec![client.json("all/replies")];
    while replies.last().unwrap()["id"] != questions {
        replies.push(client.json("all/replies"));
    }
    assert_eq!(replies.last().unwrap()["status"], "ok");
    assert!(replies.iter().any(|reply| reply["error"]["code"] == "busy"));
    assert!(replies.len() < questions, "the command waited for every question");

    // Those still waiting are told that piwit stops: each request has exactly one reply.
    assert!(daemon.terminate().success());
    replies.extend((replies.len()..=questions).map(|_| client.json("all/replies")));
    let mut ids: Vec<_> =
        replies.iter().map(|reply| reply["id"].as_u64().unwrap() as usize).collect();
    ids.sort_unstable();
    assert_eq!(ids, (0..=questions).collect::<Vec<_>>());
}

#[test]
fn it_waits_for_a_late_broker_and_outlives_a_restart() {
    let mut broker = Broker::stopped();
    let log = broker.folder.path().join("log");
    let daemon = Process::start(broker.piwit(&[]).stderr(std::fs::File::create(&log).unwrap()));
    until("a failed connection", || {
        std::fs::read_to_string(&log).ok().filter(|log| log.contains("waiting for the broker"))
    });
    let mut client = None;
    for _ in 0..2 {
        broker.stop();
        broker.start("");
        let client = client.insert(Client::new(broker.port));
        client.await_status("online");
        assert_eq!(client.request("intent", COMMAND)["status"], "ok");
    }
    // Killed, it can't say goodbye: the broker publishes its last will.
    drop(daemon);
    client.unwrap().await_status("offline");
}

#[test]
fn tls_with_a_password() {
    let mut broker = Broker::stopped();
    let (folder, port) = (broker.folder.path().to_owned(), free_port());
    let script = "set -e; key='-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'
        for ca in ca other; do openssl req -x509 $key -subj /CN=$ca -keyout $ca.key -out $ca.pem; done
        openssl req -x509 $key -CA ca.pem -CAkey ca.key -subj /CN=broker -keyout key.pem -out cert.pem \
            -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE
        mosquitto_passwd -c -b passwords box 'p@ss word'; chmod a+r *";
    assert!(
        Command::new("sh")
            .args(["-c", script])
            .current_dir(&folder)
            .stderr(Stdio::null())
            .status()
            .unwrap()
            .success()
    );
    let at = folder.display();
    broker.start(&format!("listener {port} 127.0.0.1\ncertfile {at}/cert.pem\nkeyfile {at}/key.pem\npassword_file {at}/passwords\n"));

    let log = folder.join("log");
    let start = |ca: &str, password: &str| {
        let config = format!(
            "node = 'box'\ndocs = {:?}\n[mqtt]\nbroker = 'mqtts://127.0.0.1:{port}'\nca_file = '{ca}'\nusername = 'box'\npassword = '{password}'",
            example("docs")
        );
        let config = write(&folder, "piwit.toml", config);
        Process::start(
            piwit(&["serve", "--config", &config]).stderr(std::fs::File::create(&log).unwrap()),
        )
    };
    for (ca, password, cause) in
        [("other.pem", "p@ss word", "certificate"), ("ca.pem", "wrong", "NotAuthorized")]
    {
        let _daemon = start(ca, password);
        until(cause, || std::fs::read_to_string(&log).ok().filter(|log| log.contains(cause)));
    }
    let (_daemon, mut client) = (start("ca.pem", "p@ss word"), Client::new(broker.port));
    client.await_status("online");
    assert_eq!(client.request("search", "fuse box")["status"], "ok");
    assert_eq!(client.request("intent", COMMAND)["error"]["code"], "not_configured");
}

#[test]
fn a_clock_that_is_behind_accepts_a_certificate_and_an_expired_one_is_refused() {
    // Only `openssl ca` takes a start date.
    let script = "set -e; key='-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
        printf '[c]\\ndatabase=db\\nnew_certs_dir=.\\nrand_serial=yes\\npolicy=p\\ncopy_extensions=copy\\n[p]\\nCN=supplied' >conf
        : >db; openssl req -x509 $key -subj /CN=ca -keyout ca.key -out ca.pem
        for year in 2020 2048; do
            openssl req $key -subj /CN=$year -addext subjectAltName=IP:127.0.0.1 -keyout $year.key -out csr
            openssl ca -batch -config conf -name c -md sha256 -cert ca.pem -keyfile ca.key -in csr -out $year.pem \
                -startdate ${year}0101000000Z -enddate ${year}0601000000Z
        done; chmod a+r *";
    let mut broker = Broker::stopped();
    let folder = broker.folder.path().to_owned();
    let made = Command::new("sh").args(["-c", script]).current_dir(&folder).output().unwrap();
    assert!(made.status.success(), "{made:?}");
    let (at, [past, future]) = (folder.display(), [free_port(), free_port()]);
    let listener = |port, year| {
        format!(
            "listener {port} 127.0.0.1\nallow_anonymous true\ncertfile {at}/{year}.pem\nkeyfile {at}/{year}.key\n"
        )
    };
    broker.start(&(listener(past, 2020) + &listener(future, 2048)));

    let log = folder.join("log");
    let start = |host: &str, port| {
        let config = format!(
            "node = 'box'\ndocs = {:?}\n[mqtt]\nbroker = 'mqtts://{host}:{port}'\nca_file = 'ca.pem'",
            example("docs")
        );
        let config = write(&folder, "piwit.toml", config);
        Process::start(
            piwit(&["serve", "--config", &config]).stderr(std::fs::File::create(&log).unwrap()),
        )
    };
    for (host, port, cause) in
        [("127.0.0.1", past, "expired"), ("localhost", future, "not valid for name")]
    {
        let _daemon = start(host, port);
        until(cause, || std::fs::read_to_string(&log).ok().filter(|log| log.contains(cause)));
    }
    let _daemon = start("127.0.0.1", future);
    Client::new(broker.port).await_status("online");
}

#[test]
fn files_with_only_a_version_mean_none_yet() {
    let broker = Broker::running();
    let folder = broker.folder.path();
    let [devices, intents] =
        ["devices.toml", "intents.toml"].map(|name| write(folder, name, "version = 1"));
    let config = write(folder, "piwit.toml", "service.health_interval = 1");
    let (_daemon, mut client) =
        broker.serve(&["--config", &config, "--devices", &devices, "--intents", &intents]);
    assert_eq!(client.request("intent", COMMAND)["error"]["code"], "not_configured");

    std::fs::copy(example("devices.toml"), &devices).unwrap();
    client.await_health(|health| health["commands"]["devices"].as_u64() > Some(0));
    assert_eq!(client.request("intent", COMMAND)["status"], "ok");
}

#[test]
fn catalogues_reload_and_a_broken_edit_keeps_the_last_good_one() {
    let broker = Broker::running();
    let folder = broker.folder.path();
    let devices = write(folder, "devices.csv", "id,name\nlight.a,Lantern\n");
    let intents = write(folder, "intents.toml", "[intents.Gong]\nexamples = ['strike the gong']");
    let config = write(folder, "piwit.toml", "service.health_interval = 1");
    let (_daemon, mut client) =
        broker.serve(&["--config", &config, "--devices", &devices, "--intents", &intents]);
    assert_eq!(client.request("intent", "switch the beacon on")["status"], "unknown");
    let before = client.await_health(|health| health["commands"].is_object())["commands"].take();

    write(folder, "devices.csv", "id,name\nlight.a,Lantern\nlight.b,Beacon\n");
    let two_intents = "[intents.Flag]\nexamples = ['hoist the flag']\n[intents.Bell]\nexamples = ['ring the bell']";
    write(folder, "intents.toml", two_intents);
    let after = client.await_health(|health| {
        health["commands"]["devices"] == 2
            && health["commands"]["intents"] == before["intents"].as_u64().unwrap() + 1
            && health["commands"]["calibrated"] == true
    });
    assert_ne!(after["commands"]["fingerprint"], before["fingerprint"]);

    write(folder, "intents.toml", "[intents.Flag]\nexamples = ['hoist the flag']\nexampels = []");
    let health = client.await_health(|health| health["problems"]["catalogue"].is_string());
    assert!(
        health["problems"]["catalogue"].as_str().unwrap().contains("intents.toml, line 3"),
        "{health}"
    );
    assert_eq!(
        client.request("intent", "switch the beacon on")["intents"][0]["targets"],
        json!(["light.b"])
    );
    assert_eq!(client.request("intent", "ring the bell")["intents"][0]["name"], "Bell");

    // What a session remembers outlasts a reload that changes nothing.
    let in_session = |text: &str| json!({ "text": text, "session": "s" }).to_string();
    client.request("intent", in_session("switch the beacon on"));
    write(folder, "intents.toml", two_intents);
    client.await_health(|health| health["problems"]["catalogue"].is_null());
    let reply = client.request("intent", in_session("turn it off"));
    assert_eq!(reply["intents"][0]["targets"], json!(["light.b"]), "{reply}");
}
