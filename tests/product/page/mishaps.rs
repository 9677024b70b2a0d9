//! A lost connection, a hang, a restart, a double tap, and mistakes in the files.

use super::{DEVICES, start};
use crate::support::*;
use serde_json::json;

#[test]
fn a_question_that_has_ended_confirms_nothing_and_a_late_command_expires() {
    let ((mut house, port), browser) = (start(""), Browser::start());
    browser.open(&format!("http://127.0.0.1:{port}/"));
    let ask = || {
        browser.write("#words", "unlock the side door\n");
        browser.await_text("article .chips", "Yes");
    };
    ask();
    browser.set_offline(true);
    browser.click("article .chips .quiet");
    browser.await_text("article", "doesn't answer");
    browser.await_text("#state", "not answering");
    browser.set_offline(false);
    browser.write("#words", "ok\n");
    browser.await_text("article", "I have done nothing");
    browser.write("#words", "okay\n");
    browser.await_text("article small", "okay");
    browser.await_text("article", "I have done nothing");

    ask();
    browser.double_tap("article .chips .quiet");
    browser.await_text("article", "All right, I have done nothing.");
    browser.click("a[href='#health']");
    browser.await_text("#figures", "2 missed");
    browser.click("a[href='#say']");

    // A minute passes at once.
    browser.run("const wait = setTimeout; window.setTimeout = (work, ms) => wait(work, ms > 55000 && ms <= 60000 ? 0 : ms)");
    browser.write("#words", "unlock the side door\n");
    browser.await_text("article", "Not answered in time, so nothing was done.");
    browser.reload();
    browser.click("#earlier");
    browser.await_text("#replies", "All right, I have done nothing.");

    ask();
    house.daemon.take().unwrap().terminate();
    house.edit("piwit.toml", "command_ttl = 300", "command_ttl = 2");
    house.start();
    browser.await_text("article", "The box has restarted, so nothing was done.");
    let daemon = house.daemon.as_ref().unwrap();
    daemon.signal(Signal::SIGSTOP);
    browser.write("#words", "kitchen light on\n");
    browser.await_text("article", "expires");
    daemon.signal(Signal::SIGCONT);
    browser.await_text("#state", "online");
    house.client.await_health(|health| health["queue"]["depth"] == 0);
    assert_eq!(house.sets(), json!({}));
}

#[test]
fn each_file_is_saved_on_its_own_merits_and_the_page_tells_the_truth() {
    let ((house, port), browser) = (start(""), Browser::start());
    write(&house.shelf.state(), "intents.toml", "[intents");
    write(&house.shelf.state(), "devices.toml", format!("{DEVICES}confirm = yes\n"));
    browser.open(&format!("http://127.0.0.1:{port}/#health"));
    browser.await_text("#verdict", "1 thing to see to.");
    browser.await_text("#problems", "Mend that line.");
    browser.look("problem");
    browser.click("#problems button");
    browser.await_text("#devices-note", "Mend the file as text first");
    browser.click("#devices-view .editor summary");
    browser.await_text("#devices-view pre", "9\n10");
    browser.click(".save");
    browser.await_text("#devices-view .editor .note", "line 9: write true or false");
    assert_eq!(browser.run("return getSelection().toString()"), "confirm = yes");
    browser.look("editor");
    browser.press("confirm = true");
    browser.double_tap(".save");
    browser.await_text("#news", "Saved.");
    browser.write("#devices-view textarea", "#");
    browser.click("#news button");
    browser.set_offline(true);
    browser.click(".save");
    browser.await_text("#devices-view .editor .note", "Save again when it is back.");
    browser.set_offline(false);
    browser.click(".save");
    browser.await_text("#news", "Saved.");

    // A folder with a table, and with a file that is not what it seems.
    let folder = house.shelf.state().join("shed");
    let rows: String = (1..=300).map(|n| format!("F{n},{} A,Circuit {n}\n", n % 30 + 2)).collect();
    write(&folder, "fuses.csv", format!("Fuse,Rating,Feeds\n{rows}F301,16 A,Pottery kiln\n"));
    write(&folder, "plan.docx", "not a document");
    browser.drop(&folder);
    browser.await_text("#news", "Added 1 file of 2.");
    browser.await_text("#not-added", "shed/plan.docx\nIt can't be read: corrupt");
    browser.look("upload");
    browser.click("a[href='#say']");
    browser.write("#words", "Which fuse feeds the pottery kiln?\n");
    browser.click("article a");
    browser.await_text("#excerpt mark", "Pottery kiln");
    browser.post("/back", json!({}));
    browser.await_closed_dialog();
    assert_eq!(browser.run("return location.hash"), "#say");
    browser.open(&format!("http://127.0.0.1:{port}/document?name=gone.pdf"));
    assert_eq!(browser.text("body"), "There is no document gone.pdf.");
}
