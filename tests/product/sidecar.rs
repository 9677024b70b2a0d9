//! For other programs: tools without examples, labels and extraction. The requests are those of docs/sidecar.md.

use crate::support::*;
use serde_json::{Value, json};

/// The payload of the manual's recipe for a topic.
fn recipe(topic: &str) -> Value {
    let manual = include_str!("../../docs/sidecar.md");
    let (_, rest) = manual.split_once(&format!("-t piwit/{topic} -e me/reply -m '")).unwrap();
    serde_json::from_str(rest.split_once("'\n").unwrap().0).unwrap()
}

fn with(mut request: Value, changes: Value) -> String {
    request.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    request.to_string()
}

/// The calls of a reply, whether they are sure or a guess. The small model of the tests is seldom sure.
fn calls(reply: &Value) -> Value {
    let all = reply["intents"]
        .as_array()
        .or(reply["guess"].as_array())
        .unwrap_or_else(|| panic!("{reply}"));
    all.iter().map(|it| json!([it["name"], it["slots"]])).collect()
}

fn house(intents: &str) -> House {
    let mut house = House::new("commands.stages = ['fast']", "", intents);
    house.start();
    house
}

#[test]
fn tools_that_come_with_a_request_are_chosen_and_filled_and_publish_nothing() {
    let (house, request) = (&mut house(""), recipe("intent"));
    let mut parse = |changes| house.client.request("intent", with(request.clone(), changes));
    let booked = json!([["book_room", {"room": "Juniper", "date": "2027-02-14", "minutes": 30}]]);
    assert_eq!(calls(&parse(json!({}))), booked);
    assert_eq!(parse(json!({"text": "who painted the Mona Lisa"}))["status"], "unknown");

    let asked = parse(json!({"text": "please restart a service"}));
    assert_eq!(asked["question"], "What service?", "{asked}");
    let answered = parse(json!({"text": "nginx", "session": asked["session"]}));
    assert_eq!(calls(&answered), json!([["restart_service", {"service": "nginx"}]]));
    let both = parse(json!({"text": "restart the nginx service and book the room Juniper"}));
    assert_eq!(
        calls(&both),
        json!([["restart_service", {"service": "nginx"}], ["book_room", {"room": "Juniper"}]])
    );

    let bell = json!([{"name": "ring_bell", "description": "Ring the bell", "topic": "bell/set"}]);
    let asked = parse(json!({"text": "ring the bell", "tools": bell, "session": "s"}));
    assert_eq!(calls(&asked), json!([["ring_bell", {}]]));
    assert_ne!(house.say_idly(json!({"text": "yes", "session": "s"}))["status"], "ok");
}

#[test]
fn a_tools_file_needs_no_examples_and_a_date_is_a_slot() {
    let intents = "[intents.OrderFeed]\nexamples = ['order feed for [Friday](day)', 'order the feed']\n\
        slots.day = { type = 'date' }\ntopic = 'feed/set'\n\
        [intents.RestartService]\ndescription = 'Restart a service'\ntopic = 'restart/set'\n\
        slots.service = { type = 'text', required = true }";
    let house = &mut house(intents);
    for (text, sent) in [
        ("order feed for 14 February 2027", json!({"feed/set": {"day": "2027-02-14"}})),
        ("restart the service called nginx", json!({"restart/set": {"service": "nginx"}})),
    ] {
        let reply = house.say(text);
        let reply = if reply["guess"].is_array() { house.answer(&reply, "yes") } else { reply };
        assert_eq!(house.sets(), sent, "{reply}");
    }
    assert_eq!(house.say_idly("restart the service called nginx if it hangs")["status"], "unknown");
}

#[test]
fn labels_are_ranked_whatever_their_order_and_examples_count() {
    let (house, request) = (&mut house(""), recipe("classify"));
    let mut classify = |changes| house.client.request("classify", with(request.clone(), changes));
    let reply = classify(json!({}));
    assert_eq!(reply["label"], "billing", "{reply}");
    let reversed: serde_json::Map<_, _> =
        request["labels"].as_object().unwrap().clone().into_iter().rev().collect();
    assert_eq!(classify(json!({ "labels": reversed }))["labels"], reply["labels"]);
    let none = classify(json!({"text": "Ospreys migrate to West Africa in the autumn"}));
    assert_eq!((&none["status"], none["labels"].as_array().unwrap().len()), (&json!("unknown"), 3));
    let examples = json!({"b": ["my parcel is late"], "a": ["I forgot my password"]});
    let taught =
        classify(json!({"text": "the parcel is late", "labels": ["a", "b"], "examples": examples}));
    assert_eq!(taught["label"], "b", "{taught}");
    house.client.await_health(|health| health["latency_ms"]["classify"]["p50"].is_number());
}

#[test]
fn fields_come_from_the_text_or_are_null() {
    let (house, request) = (&mut house(""), recipe("extract"));
    let wanted = json!({"invoice_number": "HX-2041", "total": 1204.5, "due_date": "2027-02-14", "phone": null});
    let reply = house.client.request("extract", request.to_string());
    assert_eq!((&reply["status"], &reply["json"]), (&json!("ok"), &wanted), "{reply}");
    assert_eq!(reply["spans"]["due_date"], "14 February 2027");

    let long = format!(
        "{}{}",
        "We hope that you are well. ".repeat(200),
        request["text"].as_str().unwrap()
    );
    let reply = house.client.request("extract", with(request.clone(), json!({ "text": long })));
    assert_eq!(reply["json"]["invoice_number"], "HX-2041", "{reply}");
    let lacking = house
        .client
        .request("extract", with(request, json!({"text": "Thank you for your visit."})));
    assert_eq!(
        (&lacking["status"], &lacking["missing"]),
        (&json!("unknown"), &json!(["invoice_number"]))
    );
}

#[test]
fn a_field_in_the_wrong_place_or_past_its_limit_is_an_error_that_names_it() {
    let house = &mut house("");
    let many = Vec::from_iter((0..201).map(|it| it.to_string()));
    for (topic, fields, named) in [
        ("generate", json!({"response_format": {}}), "`schema`"),
        ("generate", json!({"tools": []}), "`intent`"),
        ("say", json!({"tools": []}), "`intent`"),
        ("intent", json!({"tools": [{"description": "x"}]}), "no name"),
        ("classify", json!({}), "`labels`"),
        ("classify", json!({ "labels": many }), "200 labels"),
        ("extract", json!({"schema": {"type": "string"}}), "`properties`"),
        ("extract", json!({"text": "x".repeat(17_000)}), "limit"),
    ] {
        let reply = house.client.request(topic, with(json!({"text": "x"}), fields));
        has(reply["error"]["message"].as_str().unwrap_or_default(), named);
    }
}

#[test]
fn a_search_gives_whole_blocks() {
    let house = &mut house("");
    house.client.await_health(|health| health["documents"]["files"] == 1);
    let found =
        &house.client.request("search", "how often is the intake filter replaced")["sources"][0];
    let [quote, context] = ["quote", "context"].map(|it| found[it].as_str().unwrap());
    assert!(context.contains(quote) && context.contains("Rinse the strainer"), "{found}");
}

#[test]
fn the_command_line_classifies_extracts_and_scores_both() {
    let folder = tempfile::tempdir().unwrap();
    let (labels, fields) = (recipe("classify"), recipe("extract"));
    let file = write(folder.path(), "labels.json", format!("\u{feff}{}", labels["labels"]));
    let reply =
        Lines::start(&["classify", "--labels", &file]).send(labels["text"].as_str().unwrap());
    assert_eq!(reply["label"], "billing", "{reply}");
    let file = write(folder.path(), "schema.json", fields["schema"].to_string());
    let reply =
        Lines::start(&["extract", "--schema", &file]).send(fields["text"].as_str().unwrap());
    assert_eq!(reply["json"]["total"], 1204.5, "{reply}");

    let cases = [
        json!({"text": labels["text"], "label": "billing"}),
        json!({"text": fields["text"], "json": {"total": 1204.5, "invoice_number": "other", "phone": null}}),
    ];
    let cases = write(folder.path(), "cases.jsonl", cases.map(|it| it.to_string()).join("\n"));
    let report: Value =
        serde_json::from_slice(&piwit(&["eval", "--json", &cases]).output().unwrap().stdout)
            .unwrap();
    assert_eq!(
        [&report["all"]["cases"], &report["all"]["right"], &report["all"]["false_accept"]],
        [&json!(4), &json!(0.667), &json!(0.0)]
    );
}
