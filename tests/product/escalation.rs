//! What is declined: its topic, and the upstream server.

use crate::support::*;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};

const DEVICES: &str = "[[devices]]\nid = 'light.hall'\nname = 'Lantern'\ntopic = 'hall/set'\n\
    [[devices]]\nid = 'lock.side'\nname = 'Side Door'\ntopic = 'side/set'\n";
const BELL: &str = "[intents.Ring]\ndescription = 'Ring the bell'\ntopic = 'bell/set'\nconfirm = true\n\
    examples = ['ring the bell', 'sound the bell', 'give the bell a ring']";
/// Neither is understood by the small model.
const COMMAND: &str = "mach es bitte etwas heller";
const QUESTION: &str = "Wie oft wechselt man den Filter der Pumpe?";

fn start(port: u16, more: &str, devices: &str, intents: &str) -> House {
    let mut house = House::new(
        &format!("service.publish_escalated = true\n[upstream]\nurl = '127.0.0.1:{port}'\n{more}"),
        devices,
        intents,
    );
    house.start();
    house
}

/// Takes one request, and returns its head and body with the means to reply.
fn accept(listener: &TcpListener) -> (String, Value, TcpStream) {
    let mut stream = BufReader::new(listener.accept().unwrap().0);
    let mut head = String::new();
    while stream.read_line(&mut head).unwrap() > 2 {}
    let head = head.to_lowercase();
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
    let body = serde_json::from_reader(stream.by_ref().take(length.parse().unwrap())).unwrap();
    (head, body, stream.into_inner())
}

fn propose(
    house: &mut House,
    listener: &TcpListener,
    kind: &str,
    request: &str,
    proposal: Value,
) -> Value {
    house.client.publish(&format!("piwit/{kind}"), request);
    let (head, _, mut stream) = accept(listener);
    has(&head, "post /v1/chat/completions");
    has(&head, "authorization: bearer tulip");
    let reply = json!({ "choices": [{ "message": { "content": proposal.to_string() } }] });
    write!(stream, "HTTP/1.0 200 OK\r\n\r\n{reply}").unwrap();
    drop(stream);
    house.client.json(&format!("piwit/{kind}/reply"))
}

#[test]
fn nothing_that_is_declined_is_published_by_default() {
    let mut house = House::new("", DEVICES, "");
    house.start();
    assert_eq!(house.say(QUESTION)["status"], "unknown");
    house.client.await_health(|health| health["escalation"]["count"] == 1);
    assert!(house.client.unread.iter().all(|message| message.topic != "piwit/escalated"));
}

#[test]
fn what_is_declined_is_published_with_its_candidates() {
    let mut house = House::new("service.publish_escalated = true", DEVICES, "");
    house.start();
    assert_eq!(house.client.request("intent", "lantern on")["status"], "ok");
    let reply = house.client.request("intent", json!({ "text": COMMAND, "id": 4 }).to_string());
    assert!(reply["status"] == "unknown" && reply["candidates"].is_null(), "{reply}");
    let notice = house.client.json("piwit/escalated");
    assert_eq!((&notice["text"], &notice["id"]), (&json!(COMMAND), &json!(4)));
    assert!(notice["candidates"][0]["reading"].is_string(), "{notice}");
    house.client.await_health(|health| health["escalation"]["rate"] == 0.5);

    house.client.request("ask", QUESTION);
    assert_eq!(house.client.json("piwit/escalated")["sources"][0]["doc"], "well-pump.md");
}

#[test]
fn a_proposal_passes_the_same_checks_and_the_same_gate() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut house = start(listener.local_addr().unwrap().port(), "api_key = 'tulip'", DEVICES, "");
    let intent = |key, target, slots| json!({ "intents": [{ "intent": key, "targets": [target], "slots": slots }] });

    let reply = propose(
        &mut house,
        &listener,
        "say",
        COMMAND,
        intent("Brightness", "light.hall", json!({ "brightness": 40 })),
    );
    assert_eq!(
        (&reply["stage"], &reply["intents"][0]["name"]),
        (&json!("escalated"), &json!("HassLightSet"))
    );
    house.actions();
    // A name alone says nothing of what is to be done, whoever proposes it.
    let guess =
        propose(&mut house, &listener, "say", "lantern", intent("TurnOn", "light.hall", json!({})));
    assert_eq!((house.actions(), &guess["guess"][0]["name"]), (vec![], &json!("HassTurnOn")));
    propose(&mut house, &listener, "say", COMMAND, intent("TurnOn", "light.hall", json!({})));
    assert_eq!(house.sets()["hall/set"], "ON");

    let asked =
        propose(&mut house, &listener, "say", COMMAND, intent("Unlock", "lock.side", json!({})));
    assert_eq!((house.actions(), &asked["confirm"]), (vec![], &json!(true)));
    house.answer(&asked, "yes");
    assert_eq!(house.sets()["side/set"], "UNLOCK");

    let wrong = [
        intent("TurnOn", "light.attic", json!({})),
        intent("TurnOn", "lock.side", json!({})),
        intent("Brightness", "light.hall", json!({ "brightness": 400 })),
        intent("Brightness", "light.hall", json!({})),
        intent("Explode", "light.hall", json!({})),
        json!("on"),
    ];
    for proposal in wrong {
        assert_eq!(propose(&mut house, &listener, "say", COMMAND, proposal)["status"], "unknown");
        has(house.client.json("piwit/escalated")["upstream"].as_str().unwrap(), "refused");
    }
    // What was understood and refused gets no second opinion, which would never come.
    assert_eq!(house.say_idly("don't turn on the lantern")["status"], "unknown");

    let request = json!({ "text": QUESTION, "style": "written" }).to_string();
    let reply = propose(
        &mut house,
        &listener,
        "ask",
        &request,
        json!({ "passage": 1, "answer": "Every 77 days." }),
    );
    assert_eq!(
        (&reply["stage"], &reply["answer"]),
        (&json!("escalated"), &reply["sources"][0]["quote"])
    );
    assert_eq!(
        propose(&mut house, &listener, "ask", QUESTION, json!({ "passage": 99 }))["status"],
        "unknown"
    );
    house.client.await_health(|health| health["escalation"]["upstream"]["invalid"] == 7);
}

#[test]
fn a_silent_server_costs_one_time_out_and_holds_nothing_else_up() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut house = start(listener.local_addr().unwrap().port(), "timeout = 5", DEVICES, "");
    house.client.publish("piwit/intent", COMMAND);
    let (_, body, _held) = accept(&listener);
    has(body["messages"][0]["content"].as_str().unwrap(), "Side Door");
    assert_eq!(house.client.request("intent", "lantern on")["status"], "ok");

    assert_eq!(house.client.json("piwit/intent/reply")["status"], "unknown");
    has(house.client.json("piwit/escalated")["upstream"].as_str().unwrap(), "timeout");
    assert_eq!(house.client.request("intent", COMMAND)["status"], "unknown");
    has(house.client.json("piwit/escalated")["upstream"].as_str().unwrap(), "left alone");
    house.client.await_health(|health| health["problems"]["upstream"].is_string());
}

#[test]
fn a_real_llama_server_takes_the_catalogue_and_the_passages() {
    let (port, program) =
        (free_port(), std::env::var("PIWIT_TEST_LLAMA_SERVER").expect("run scripts/test"));
    let mut server = Command::new(program);
    server.args(["--host", "127.0.0.1", "--port", &port.to_string(), "--api-key", "tulip"]);
    server.args(["--threads", "1", "--ctx-size", "4096", "--parallel", "1", "--model"]);
    server.arg(state_dir().join(format!("models/{MODEL}.gguf")));
    let mut server = Process::start(server.stdout(Stdio::null()).stderr(Stdio::null()));
    let http: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
    until("llama-server", || http.get(format!("http://127.0.0.1:{port}/health")).call().ok());

    let settings = "api_key = 'tulip'\ntimeout = 250";
    let mut house = start(port, settings, "", BELL);
    let asked = house.say_idly("tintinnabulate");
    assert_eq!(
        (&asked["stage"], &asked["confirm"]),
        (&json!("escalated"), &json!(true)),
        "{asked}"
    );
    house.answer(&asked, "yes");
    assert!(house.sets()["bell/set"].is_object());
    let reply = house.client.request("ask", QUESTION);
    assert_eq!(
        (&reply["stage"], &reply["sources"][0]["doc"]),
        (&json!("escalated"), &json!("well-pump.md")),
        "{reply}"
    );

    // The model is too small to be right about a home, but the server must take its schema.
    // It would ramble for minutes, so the request is passed on with less room for its reply.
    let relay = TcpListener::bind("127.0.0.1:0").unwrap();
    let home = start(relay.local_addr().unwrap().port(), settings, DEVICES, "");
    home.client.publish("piwit/intent", COMMAND);
    let (_, mut body, _) = accept(&relay);
    // This is enough for all the white space that the schema allows, and its key letter by letter.
    body["max_tokens"] = 40.into();
    let post = http.post(format!("http://127.0.0.1:{port}/v1/chat/completions"));
    let reply = post.header("Authorization", "Bearer tulip").send(body.to_string()).unwrap();
    let reply: Value = serde_json::from_reader(reply.into_body().into_reader()).unwrap();
    has(reply["choices"][0]["message"]["content"].as_str().unwrap(), "\"intents\"");

    // A large home's brief fits the 4,096 tokens that this server has, as Ollama does.
    let lamp = |number: u64| {
        let address = 0x0015_8d00_0a1b_0000 + 7919 * number;
        format!(
            "[[devices]]\nid = 'light.0x{address:016x}'\nname = 'Spot {number}'\narea = 'Hall'\n"
        )
    };
    let others =
        std::fs::read_to_string(example("devices.toml")).unwrap().replace("version = 1", "");
    let devices = (0..300).map(lamp).collect::<String>() + DEVICES + &others;
    let large = start(relay.local_addr().unwrap().port(), settings, &devices, "");
    large.client.publish("piwit/intent", "mach bitte die Lantern ein wenig heller");
    let (_, body, _) = accept(&relay);
    assert_eq!(body["reasoning_effort"], "none");
    let brief = body["messages"][0]["content"].as_str().unwrap();
    ["Lantern", "TurnOn", "Brightness"].iter().for_each(|part| has(brief, part));
    let post = http.post(format!("http://127.0.0.1:{port}/tokenize"));
    let reply =
        post.header("Authorization", "Bearer tulip").send(json!({ "content": brief }).to_string());
    let reply: Value = serde_json::from_reader(reply.unwrap().into_body().into_reader()).unwrap();
    let tokens = reply["tokens"].as_array().unwrap().len();
    assert!((2500..3800).contains(&tokens), "{tokens}: {brief}");

    server.0.kill().and_then(|()| server.0.wait()).unwrap();
    assert_eq!(house.client.request("ask", QUESTION)["status"], "unknown");
    has(house.client.json("piwit/escalated")["upstream"].as_str().unwrap(), "failed");
}

#[test]
fn a_reasoning_model_gets_its_own_parameters_and_a_complaint_is_shown() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let house = &mut start(listener.local_addr().unwrap().port(), "", DEVICES, "");
    house.client.publish("piwit/say", COMMAND);
    for (field, message) in [
        ("chat_template_kwargs", "Unrecognized."),
        ("reasoning_effort", "Unrecognized."),
        ("max_tokens", "Unsupported."),
        ("max_completion_tokens", "name a model"),
    ] {
        let (_, body, mut stream) = accept(&listener);
        assert!(body.get(field).is_some() && body.get("model").is_none(), "{body}");
        let error = json!({ "error": { "message": message } });
        write!(stream, "HTTP/1.0 400 Bad Request\r\n\r\n{error}").unwrap();
    }
    house.client.await_health(|health| {
        health["problems"]["upstream"].to_string().contains("HTTP 400: name a model")
    });
}
