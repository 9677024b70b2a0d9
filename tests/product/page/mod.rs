//! The page, in headless Chromium.

mod answers;
mod devices;
mod first_run;
mod forms;
mod mishaps;
mod settings;
mod today;

use crate::support::documents::pdf;
use crate::support::*;
use serde_json::json;
use std::io::{Read, Write};
use std::net::TcpListener;

const MARKUP: &str = "<img src=x onerror=document.title=1>";
const DEVICES: &str = "[[devices]]\nid = 'light.kitchen'\nname = 'Kitchen Light'\ntopic = 'kitchen/set'\n\
    [[devices]]\nid = 'lock.side'\nname = 'Side Door'\ntopic = 'side/set'\n";

fn start(more: &str) -> (House, u16) {
    start_with(more, DEVICES)
}

fn start_with(more: &str, devices: &str) -> (House, u16) {
    let port = free_port();
    let mut house = House::new(&format!("[web]\nlisten = '127.0.0.1:{port}'\n{more}"), devices, "");
    house.start();
    (house, port)
}

fn open(port: u16, view: &str) -> Browser {
    let browser = Browser::start();
    browser.open(&format!("http://127.0.0.1:{port}/#{view}"));
    browser
}

fn file(house: &House, name: &str) -> String {
    std::fs::read_to_string(house.shelf.state().join(name)).unwrap()
}

/// Opens a page of another site that tries to have the box act, and waits until it has tried.
fn visit_another_site(browser: &Browser, port: u16) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    // With our host and another port, a browser even sends our cookie along.
    let url = format!("http://{}/", listener.local_addr().unwrap());
    let say = format!("http://127.0.0.1:{port}/api/say");
    let page = format!(
        "HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n<iframe name=sink></iframe>\
         <form method=post enctype=text/plain target=sink action={say}><input name='{{\"text\":\"kitchen light on\",\"x\":\"' value='\"}}'></form>\
         <script>const post = {{method: 'POST', body: 'kitchen light on', credentials: 'include'}};\
         const sent = new Promise((done) => document.querySelector('iframe').onload = done); document.forms[0].submit();\
         Promise.allSettled([sent, fetch('{say}', {{...post, mode: 'no-cors'}}), fetch('{say}', {{...post, headers: {{'X-Piwit': '1'}}}})])\
         .then(() => document.body.append('tried'))</script>"
    );
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let _ = stream.read(&mut [0; 8192]).and_then(|_| stream.write_all(page.as_bytes()));
        }
    });
    browser.open(&url);
    browser.await_text("body", "tried");
}

#[test]
fn a_pdf_is_uploaded_asked_and_its_citation_followed() {
    let ((mut house, port), browser) = (start("password = 'tulip season'"), Browser::start());
    browser.open(&format!("http://127.0.0.1:{port}/"));
    browser.write("#password", "tulip\n");
    browser.await_text("#login-note", "not the password");
    browser.write("#password", "tulip season\n");

    let pages = [
        vec![(72, 90, 18, "*Unpacking"), (72, 130, 11, "Keep the carton for a month.")],
        vec![
            (72, 90, 18, "*Cleaning"),
            (
                72,
                130,
                11,
                "Unplug the kettle and let it cool. Descale the kettle every eight weeks.",
            ),
            (72, 145, 11, "Rinse it twice with fresh water afterwards."),
        ],
    ];
    browser.click("a[href='#documents']");
    browser.write("#files", &write(&house.shelf.state(), "kettle.pdf", pdf(&pages, "")));
    browser.await_text("#shelf", "ready · 2 pages");
    browser.look("documents");

    browser.click("a[href='#say']");
    browser.write("#words", "unlock the side door\n");
    browser.await_text("article", "Shall I unlock Side Door?");
    browser.click("article .chips button");
    browser.await_text("article", "Unlocking Side Door.");
    assert_eq!(house.client.next("side/set").payload, "UNLOCK");
    browser.write("#words", "kitchen light off\n");
    browser.await_text("article", "Turning off Kitchen Light.");
    browser.click("article summary");
    browser.await_text("article", "Understood: turn off Kitchen Light");
    browser.write("#words", "How often should I descale the kettle?\n");
    browser.await_text("article .speech", "every eight weeks");
    browser.await_text("article a", "kettle.pdf, page 2");
    browser.look("say");
    browser.click("article a");
    browser.await_text("#excerpt mark", "Descale the kettle every eight weeks.");
    browser.await_text("#excerpt", "Rinse it twice");
    let mark = browser.run("const { top, width } = document.querySelector('#picture span').style; return [top, width].map(parseFloat)");
    let [top, width] = [0, 1].map(|at| mark[at].as_f64().unwrap());
    assert!((13.0..18.0).contains(&top) && (20.0..70.0).contains(&width), "{mark}");
    browser.look("citation");
    let original = browser.run("const { href, hash } = document.querySelector('#original'); return fetch(href).then(async (file) => [hash, (await file.text()).slice(0, 4)])");
    assert_eq!(original, json!(["#page=2", "%PDF"]));
    browser.click("#reader-close");
    browser.await_closed_dialog();
    browser.write("#words", "How many watts does the kettle draw?\n");
    browser.await_text("article blockquote", "kettle.pdf, page");
    browser.look("unsure");

    // Markup in a document and in its name.
    browser.click("a[href='#documents']");
    let note = format!("The spare fuse is behind the {MARKUP} clock in the hall.");
    browser.write("#files", &write(&house.shelf.state(), &format!("{MARKUP}.txt"), note));
    browser.await_text("#shelf li", "ready");
    browser.await_text("#shelf li", MARKUP);
    browser.click("a[href='#say']");
    browser.write("#words", "Where is the spare fuse?\n");
    browser.await_text("article .speech", MARKUP);
    browser.click("article a");
    browser.await_text("#excerpt mark", MARKUP);
    browser.click("#reader-close");
    browser.await_closed_dialog();
    browser.write("#words", "turn on the barn lights\n");
    browser.await_text("article .speech", "barn");
    browser.click("a[href='#health']");
    browser.await_text("#misses", "turn on the barn lights");
    browser.look("health");
    assert_eq!(
        browser.run(
            "return [document.querySelectorAll('img[src=x]').length, document.title, !!document.querySelector('polyline')]"
        ),
        json!([0, "piwit", true])
    );

    browser.click("a[href='#documents']");
    browser.click("#shelf .remove");
    browser.await_text("#news", "Removed");
    assert_eq!(house.shelf.docs().read_dir().unwrap().count(), 2);

    house.say("is the side door locked?");
    house.actions();
    visit_another_site(&browser, port);
    house.say_idly("is the side door locked?");

    for path in ["api/health", "api/catalogue?which=devices", "document?name=kettle.pdf"] {
        assert_eq!(
            http(port, &format!("GET /{path} HTTP/1.1\r\nHost: box\r\nCookie: piwit{port}="), "").0,
            401
        );
    }
    let mut tries = (0..12)
        .map(|_| http(port, "POST /api/session HTTP/1.1\r\nHost: box\r\nX-Piwit: 1", "guess").0);
    assert!(tries.any(|status| status == 429));
}

#[test]
fn with_no_password_only_our_own_page_on_this_machine_is_served() {
    let (mut house, port) = start("");
    let ours =
        |request: &str| format!("{request} HTTP/1.1\r\nHost: localhost:{port}\r\nX-Piwit: 1");
    for head in [
        "POST /api/say HTTP/1.1\r\nHost: localhost",
        "POST /api/say HTTP/1.1\r\nHost: other.test\r\nX-Piwit: 1",
    ] {
        assert_eq!(http(port, head, "kitchen light on").0, 403);
    }
    house.say_idly("is the side door locked?");
    assert!(
        http(port, &ours("POST /api/say"), "kitchen light on")
            .1
            .contains("Turning on Kitchen Light.")
    );

    house.shelf.put("page.html", "<script>alert(1)</script>");
    assert!(
        http(port, &ours("GET /document?name=page.html"), "")
            .1
            .contains("content-type: text/plain")
    );
    assert_eq!(http(port, &ours("GET /document?name=..%2Fstate%2Fdevices.toml"), "").0, 404);
    assert_eq!(
        http(port, &(ours("PUT /api/documents?name=a.pdf") + "\r\nContent-Length: 999999999"), "")
            .0,
        413
    );
    assert_eq!(
        http(port, &ours("PUT /api/catalogue?which=devices&revision=old"), "version = 1").0,
        409
    );
}
