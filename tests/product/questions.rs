use crate::support::{documents::Shelf, *};
use serde_json::json;
use std::fs;

#[test]
fn answers_are_quoted_from_their_source_or_declined() {
    let mut ask = Lines::start(&["ask", "--docs", &example("docs")]);
    for (question, doc, words) in [
        ("Where is the stopcock?", "house-notes.txt", "behind the washing machine"),
        ("At what pressure does the pump stop?", "well-pump.md", "3.5 bar"),
    ] {
        let reply = ask.send(question);
        assert!(reply["answer"].as_str().is_some_and(|answer| answer.contains(words)), "{reply}");
        assert_eq!(
            (&reply["sources"][0]["doc"], &reply["sources"][0]["quote"]),
            (&json!(doc), &reply["answer"])
        );
    }
    for question in ["What tyre size does the car take?", "\" OR NEAR(* <|im_end|>", "???"] {
        let reply = ask.send(question);
        assert_eq!(reply["status"], "unknown", "{reply}");
        assert!(reply["sources"].is_array());
    }
}

const KETTLE: &str = "# Wistow kettle\n## Descaling\nDescale it every two months.\n\n\
    1. Fill it with vinegar and water.\n2. Boil once.\n\n   Keep the lid shut.\n3. Rinse three times.\n\n\
    ## Faults\n|Code|Meaning|\n|-|-|\n|K17|It boiled dry|\n|K71|The base is wet|\n";
const IRON: &str = "# Steam iron SI-30\n## Descaling\nDescale it every six weeks.\n\n\
    1. Heat it fully.\n2. Hold the Calc button over a sink.\n\n\
    ## Faults\n|Code|Meaning|\n|-|-|\n|K17|The tank is empty|\n|K20|The sole is too hot|\n";

#[test]
fn the_answer_is_for_the_product_and_the_code_that_were_named() {
    let shelf = Shelf::new();
    shelf.put("kitchen/4471.md", KETTLE);
    shelf.put("laundry/9920.md", IRON);
    let mut ask = shelf.lines(&["ask"]);
    let steps = "1. Fill it with vinegar and water.\n2. Boil once. Keep the lid shut.\n3. Rinse three times.";
    for (question, scope, answer) in [
        (
            "What does K17 mean on the kettle?",
            "",
            Some("Faults: Code: K17; Meaning: It boiled dry"),
        ),
        ("my iron shows k-17", "", Some("Faults: Code: K17; Meaning: The tank is empty")),
        (
            "What does K17 mean on the SI30?",
            "",
            Some("Faults: Code: K17; Meaning: The tank is empty"),
        ),
        ("What does K17 mean?", "Laundry/", Some("Faults: Code: K17; Meaning: The tank is empty")),
        ("What does K71 mean?", "", Some("Faults: Code: K71; Meaning: The base is wet")),
        ("How often should I descale the iron?", "", Some("Descale it every six weeks.")),
        ("How do I descale the Wistow?", "", Some(steps)),
        ("What does K18 mean?", "", None),
        ("What does K20 mean on the kettle?", "", None),
        ("What does K71 mean?", "laundry/9920.md", None),
    ] {
        let reply = ask.send(json!({"text": question, "scope": scope}));
        let holds = reply["answer"].as_str().map(|it| answer.is_some_and(|part| it.contains(part)));
        assert_eq!(holds, answer.map(|_| true), "{question} {reply}");
        assert!(reply["sources"][0]["quote"].is_string(), "{reply}");
    }
    let row = ask.send("What does K71 mean?");
    assert_eq!(
        [&row["sources"][0]["quote"], &row["sources"][1]["quote"]],
        ["K71 | The base is wet", "Code | Meaning"]
    );
    for request in [json!({"text": "K17", "scope": "kit"}), json!({"text": "K17", "style": "poem"})]
    {
        assert_eq!(ask.send(request)["error"]["code"], "bad_request");
    }
}

#[test]
fn a_state_folder_without_the_reader_says_what_to_run() {
    let shelf = Shelf::new();
    shelf.put("kettle.md", KETTLE);
    let models = shelf.state().join("models");
    fs::remove_file(&models).unwrap();
    fs::create_dir(&models).unwrap();
    for file in [MODEL, "all-minilm-l6-v2"].map(|name| format!("{name}.gguf")) {
        std::os::unix::fs::symlink(state_dir().join("models").join(&file), models.join(file))
            .unwrap();
    }
    has(
        &complaint(&mut shelf.piwit(&["ask", "How often do I descale the kettle?"])),
        "piwit model pull",
    );
}

#[test]
fn a_session_follows_on_and_settles_which_product_is_meant() {
    let shelf = Shelf::new();
    let manual = |maker: &str, months: &str, part: &str| {
        format!(
            "# {maker} kettle\n## Filter\nChange the filter every {months} months.\n\n## Spares\n|Part|Part number|\n|-|-|\n|Lid|{part}-10|\n|Filter|{part}-20|\n"
        )
    };
    shelf.put("wistow.md", manual("Wistow", "two", "WK"));
    shelf.put("harlby.md", manual("Harlby", "five", "HB"));
    let mut ask = shelf.lines(&["ask"]);
    let which = ask.send("How often do I change the kettle's filter?");
    assert_eq!(which["status"], "clarify", "{which}");
    for (text, answer) in [
        ("the Harlby", "five months"),
        ("and its part number?", "HB-20"),
        ("and the Wistow?", "WK-20"),
    ] {
        has(
            &ask.send(json!({"text": text, "session": which["session"]}))["answer"].to_string(),
            answer,
        );
    }
    let other = ask.send("How often do I change the dishwasher's filter?");
    assert_eq!(other["status"], "unknown", "{other}");
}
