//! Answers are read and put right; documents are searched, left out, replaced and removed; programs try requests.

use super::{open, start};
use crate::support::documents::pdf;
use crate::support::*;
use serde_json::{Value, json};
use std::process::Command;

const FAULTS: &str = "# Kiln\n\n## It doesn't heat\n\n| Cause | Remedy |\n| --- | --- |\n| The fuse has blown | Replace the fuse |\n\n\
    ## The display is dark\n\n| Cause | Remedy |\n| --- | --- |\n| The fuse has blown | Replace the fuse |\n";

/// Has the page show a reply as it would one of the box's.
fn show(browser: &Browser, reply: Value) {
    let turns = json!([{ "text": "a question", "reply": reply }]);
    browser.run(&format!(
        "sessionStorage.say = JSON.stringify({})",
        json!({ "session": "s", "turns": turns })
    ));
    browser.reload();
    browser.await_text("article", "a question");
}

#[test]
fn an_answer_is_laid_out_cited_and_put_right() {
    let (mut house, port) = start("");
    house.client.request("docs/add", json!({ "name": "kiln.md", "text": FAULTS }).to_string());
    let browser = open(port, "say");
    let ask = |question: &str, answer: &str| {
        browser.write("#words", &format!("{question}\n"));
        browser.await_text("article small", question);
        browser.await_text("article .speech", answer);
    };
    let question = "How often is the intake filter replaced?";
    ask(question, "six months");
    browser.click("article .correct");
    browser.click("#fields .choice");
    assert_ne!(browser.value("[name=right]"), "");
    browser.look("correct");
    browser.fill(&[("right", "Every Easter")]);
    browser.save("that is the answer");
    ask(question, "Every Easter");
    browser.await_text("article .conflicts", "six months");
    browser.look("conflict");

    browser.click("a[href='#documents']");
    browser.click("#corrections button");
    browser.await_text("#news", "Forgot the correction");
    has(house.say(question)["answer"].as_str().unwrap(), "six months");
    browser.write("#query", "frost\n");
    browser.await_text("#found blockquote", "drain screw");
    browser.look("search");
    browser.click("[aria-label='Leave out well-pump.md']");
    browser.await_text("#shelf", "left out");
    assert!(!house.say(question).to_string().contains("six months"));

    browser.click("a[href='#say']");
    let source = json!({ "doc": "kiln.md", "heading": "The display is dark", "quote": "The fuse has blown | Replace the fuse" });
    let answer = "Do this:\n1. Unplug it.\n2. Wait.\nFuse: F1; Rating: 16 A\nFuse: F2; Rating: 6 A";
    show(&browser, json!({ "status": "ok", "answer": answer, "sources": [source] }));
    let texts = |selector: &str| {
        browser.run(&format!(
            "return [...document.querySelectorAll({selector:?})].map((it) => it.innerText)"
        ))
    };
    assert_eq!(texts("article ol li"), json!(["Unplug it.", "Wait."]));
    assert_eq!(texts("article :is(th, td)"), json!(["Fuse", "Rating", "F1", "16 A", "F2", "6 A"]));
    browser.look("steps");
    browser.click("article .citation");
    browser.await_text("#excerpt mark", "fuse");
    assert_eq!(texts("#excerpt h3:has(+ p mark)"), json!(["The display is dark"]));
}

#[test]
fn a_scans_quote_is_in_view_and_a_good_document_outlasts_a_bad_upload_and_a_removal() {
    let (mut house, port) = start("");
    let browser = open(port, "documents");
    let good = pdf(&[vec![(72, 700, 16, "Descale the kettle every eight weeks.")]], "");
    let folder = house.shelf.state();
    browser.write("#files", &write(&folder, "kettle.pdf", &good));
    browser.await_text("#news", "Added 1 file.");
    browser.write("#files", &write(&folder, "kettle.pdf", "%PDF-1.4 cut off"));
    browser.agree("Replace kettle.pdf?");
    browser.await_text("#not-added", "so the old one stays");
    let stored = || std::fs::read(house.shelf.docs().join("kettle.pdf")).ok();
    assert!(stored().unwrap() == good);

    browser.click("[aria-label='Remove kettle.pdf']");
    browser.await_text("#news", "Removed kettle.pdf.");
    assert!(stored().is_none());
    browser.click("#news .undo");
    browser.await_text("#shelf", "kettle.pdf");
    assert!(stored().unwrap() == good);
    house.client.await_health(|health| health["documents"]["files"] == 2);

    // As for a scan, its picture has nothing to mark.
    browser.click("a[href='#say']");
    let source =
        json!({ "doc": "kettle.pdf", "page": 1, "quote": "Descale the kettle every eight weeks." });
    show(&browser, json!({ "status": "ok", "answer": "Every eight weeks.", "sources": [source] }));
    browser.run("const ask = fetch; window.fetch = async (...all) => Response.json({ ...await (await ask(...all)).json(), marks: [] })");
    browser.click("article .citation");
    let is_in_view = "const at = document.querySelector('#picture:has(img) + * mark')?.getBoundingClientRect(); return at?.top > 0 && at.bottom < innerHeight";
    until("the mark", || (browser.run(is_in_view) == true).then_some(()));
}

#[test]
fn each_request_for_programs_is_tried_and_its_command_works() {
    let (_house, port) = start("");
    let browser = open(port, "programs");
    browser.look("programs");
    for (topic, field) in [("intent", "status"), ("classify", "labels"), ("extract", "spans")] {
        browser.click(&format!("#try-{topic}"));
        browser.fill(&[("text", "it's water for the beans; $(false) 'quoted'")]);
        browser.click("#actions [type=submit]");
        browser.await_text("#reply", field);
        let output = Command::new("sh").args(["-c", &browser.text("#command")]).output().unwrap();
        let [sent, shown] = [output.stdout, browser.text("#reply").into()]
            .map(|it| serde_json::from_slice::<Value>(&it).unwrap());
        assert_eq!(sent[field], shown[field]);
        if topic == "extract" {
            browser.look("extraction");
            browser.fill(&[("schema", "{")]);
            browser.await_refusal("schema", "not JSON");
        }
        browser.click("#sheet-close");
        browser.await_closed_dialog();
    }
}
