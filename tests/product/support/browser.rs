use super::{PATIENCE, Process, free_port, until};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use std::cell::Cell;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

const ENTER: char = '\u{e007}';
/// The page takes a click that comes sooner after another for the rest of a double tap.
const BETWEEN_CLICKS: Duration = Duration::from_millis(520);
/// Lists what is wrong with the page as it is shown.
const FAULTS: &str = "
    const isSmall = (it) => it.checkVisibility() && Math.min(it.offsetWidth, it.offsetHeight) < 40;
    const small = [...document.querySelectorAll('nav a, button')].filter(isSmall).map((it) => `small: ${it.innerText}`);
    const wide = document.documentElement.scrollWidth > innerWidth ? ['too wide'] : [];
    const isSerious = ({ impact }) => ['serious', 'critical'].includes(impact);
    const tell = ({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`;
    return axe.run({ resultTypes: ['violations'] })
        .then(({ violations }) => [...small, ...wide, ...violations.filter(isSerious).map(tell)])";

/// Headless Chromium, through ChromeDriver.
pub struct Browser {
    url: String,
    http: ureq::Agent,
    last_click: Cell<Instant>,
    _driver: Process,
}

impl Browser {
    pub fn start() -> Self {
        let port = free_port();
        let driver = Process::start(
            Command::new("chromedriver").arg(format!("--port={port}")).stdout(Stdio::null()),
        );
        until("ChromeDriver", || std::net::TcpStream::connect(("127.0.0.1", port)).ok());
        let mut flags = vec![
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--disable-dev-shm-usage",
            "--disable-background-networking",
            "--disable-component-update",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ];
        flags.extend(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let http =
            ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().into();
        let mut browser = Self {
            url: format!("http://127.0.0.1:{port}/session"),
            http,
            last_click: Instant::now().into(),
            _driver: driver,
        };
        let session = browser.post(
            "",
            json!({"capabilities": {"alwaysMatch": {"goog:chromeOptions": {"args": flags}, "timeouts": {"script": PATIENCE.as_millis()}}}}),
        );
        browser.url += &format!("/{}", session["sessionId"].as_str().unwrap());
        browser
    }

    pub fn post(&self, path: &str, body: Value) -> Value {
        let response =
            self.http.post(format!("{}{path}", self.url)).send(body.to_string()).unwrap();
        let mut answer: Value =
            serde_json::from_reader(response.into_body().into_reader()).unwrap();
        assert!(
            answer["value"]["stacktrace"].is_null(),
            "{path} {body}: {}",
            answer["value"]["message"]
        );
        answer["value"].take()
    }

    pub fn open(&self, url: &str) {
        self.post("/url", json!({ "url": url }));
    }

    pub fn run(&self, script: &str) -> Value {
        self.post("/execute/sync", json!({ "script": script, "args": [] }))
    }

    /// The path of the first element that fits and is shown, once there is one.
    fn element(&self, selector: &str) -> String {
        let script = format!("return {}", first_shown(selector));
        until(selector, || {
            Some(format!("/element/{}", self.run(&script).as_object()?.values().next()?.as_str()?))
        })
    }

    pub fn click(&self, selector: &str) {
        std::thread::sleep(BETWEEN_CLICKS.saturating_sub(self.last_click.get().elapsed()));
        let element = self.element(selector);
        // ChromeDriver does not scroll to what is only behind a dialog's buttons.
        let script = format!("{}?.scrollIntoView({{ block: 'center' }})", first_shown(selector));
        self.run(&script);
        self.post(&(element + "/click"), json!({}));
        self.last_click.set(Instant::now());
    }

    /// Says yes to a question that has these words.
    pub fn agree(&self, words: &str) {
        self.await_text("#question[open]", words);
        self.click("#question .yes");
    }

    /// Fills in the open form, by its fields' names.
    pub fn fill(&self, fields: &[(&str, &str)]) {
        for (name, text) in fields {
            let selector = format!("#sheet [name={name}]");
            self.element(&selector);
            self.run(&format!(
                "const it = document.querySelector({selector:?}); it.value = {};
                it.dispatchEvent(new Event('input', {{ bubbles: true }}))",
                json!(text)
            ));
        }
    }

    /// Sends the open form, and waits until it is over and this is announced.
    pub fn save(&self, news: &str) {
        self.click("#actions [type=submit]");
        self.await_text("#news", news);
        self.await_closed_dialog();
    }

    /// Sends the open form, and waits until this field is marked, with these words.
    pub fn await_refusal(&self, field: &str, words: &str) {
        self.click("#actions [type=submit]");
        self.await_text("#sheet-note.bad", words);
        assert_eq!(
            self.run("return document.querySelector('#sheet [aria-invalid=true]')?.name"),
            field
        );
    }

    pub fn value(&self, selector: &str) -> Value {
        self.element(selector);
        self.run(&format!("return {}.value", first_shown(selector)))
    }

    pub fn reload(&self) {
        self.post("/refresh", json!({}));
    }

    /// Two taps that the page sees 200 ms apart, however long `between` takes. The second lands on
    /// what `next` then finds, which is moved under the finger for it.
    pub fn tap_twice(&self, first: &str, between: impl FnOnce(), next: &str) {
        std::thread::sleep(BETWEEN_CLICKS.saturating_sub(self.last_click.get().elapsed()));
        let middle = |selector: &str| {
            self.element(selector);
            let script = "it.scrollIntoView({ block: 'center' }); const at = it.getBoundingClientRect(); return [at.x + at.width / 2, at.y + at.height / 2]";
            let at = self.run(&format!("const it = {}; {script}", first_shown(selector)));
            [0, 1].map(|axis| at[axis].as_f64().unwrap())
        };
        let [x, y] = middle(first);
        let began = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs_f64();
        let tap = |timestamp: f64| {
            for kind in ["mousePressed", "mouseReleased"] {
                let event = json!({ "type": kind, "x": x, "y": y, "button": "left", "clickCount": 1, "timestamp": timestamp });
                self.devtools("Input.dispatchMouseEvent", event);
            }
        };
        tap(began);
        between();
        let [other_x, other_y] = middle(next);
        let shift = |by: String| {
            self.run(&format!(
                "const it = {}; if (it) it.style.translate = '{by}'",
                first_shown(next)
            ))
        };
        shift(format!("{}px {}px", x - other_x, y - other_y));
        tap(began + 0.2);
        shift(String::new());
        self.last_click.set(Instant::now());
    }

    /// A newline presses Enter. A file input takes a path.
    pub fn write(&self, selector: &str, text: &str) {
        self.post(&(self.element(selector) + "/value"), json!({ "text": text }));
    }

    pub fn replace(&self, selector: &str, text: &str) {
        self.post(&(self.element(selector) + "/clear"), json!({}));
        self.write(selector, text);
    }

    /// Types into whatever has the focus.
    pub fn press(&self, keys: &str) {
        let key = |key: char| {
            let value = if key == '\n' { ENTER } else { key };
            ["keyDown", "keyUp"].map(|action| json!({ "type": action, "value": value }))
        };
        let actions: Vec<_> = keys.chars().flat_map(key).collect();
        self.post(
            "/actions",
            json!({ "actions": [{ "type": "key", "id": "keys", "actions": actions }] }),
        );
    }

    /// The second tap comes before the first has its answer.
    pub fn double_tap(&self, selector: &str) {
        self.element(selector);
        self.run(&format!(
            "const button = {}; button.click(); if (button.isConnected) button.click()",
            first_shown(selector)
        ));
    }

    /// Drops a file or a folder on the page.
    pub fn drop(&self, path: &Path) {
        let data = json!({ "items": [], "files": [path], "dragOperationsMask": 1 });
        for step in ["dragEnter", "dragOver", "drop"] {
            self.devtools(
                "Input.dispatchDragEvent",
                json!({ "type": step, "x": 50, "y": 20, "data": data }),
            );
        }
    }

    pub fn set_offline(&self, offline: bool) {
        self.devtools("Network.enable", json!({}));
        let conditions = json!({ "offline": offline, "latency": 0, "downloadThroughput": -1, "uploadThroughput": -1 });
        self.devtools("Network.emulateNetworkConditions", conditions);
    }

    pub fn set_zone(&self, zone: &str) {
        self.devtools("Emulation.setTimezoneOverride", json!({ "timezoneId": zone }));
    }

    pub fn download_into(&self, folder: &Path) {
        self.devtools(
            "Page.setDownloadBehavior",
            json!({ "behavior": "allow", "downloadPath": folder }),
        );
    }

    fn devtools(&self, command: &str, params: Value) -> Value {
        self.post("/goog/cdp/execute", json!({ "cmd": command, "params": params }))
    }

    pub fn text(&self, selector: &str) -> String {
        let text = self.run(&format!("return document.querySelector({selector:?})?.innerText"));
        text.as_str().unwrap_or_default().into()
    }

    pub fn await_text(&self, selector: &str, text: &str) {
        until(&format!("{text:?} in {selector}"), || {
            self.text(selector).contains(text).then_some(())
        });
    }

    pub fn await_closed_dialog(&self) {
        let is_closed =
            || self.run("return !document.querySelector('dialog[open]') && !history.state") == true;
        until("the dialog to close", || is_closed().then_some(()));
    }

    /// Checks that the page fits a desktop in light colours and a phone in dark ones, with buttons
    /// that a thumb can hit and nothing that axe-core finds serious. With `PIWIT_SCREENSHOTS`,
    /// saves both there, and both in the other colours.
    pub fn look(&self, name: &str) {
        if self.run("return !window.axe") == true {
            let axe = std::env::var("PIWIT_TEST_AXE").expect("run the tests with scripts/test");
            self.run(&std::fs::read_to_string(axe).unwrap());
        }
        let is_pictured = std::env::var_os("PIWIT_SCREENSHOTS").is_some();
        let for_pictures =
            [("dark-desktop", 1100, 720, "dark"), ("light-phone", 360, 700, "light")];
        let for_pictures = for_pictures.into_iter().filter(|_| is_pictured);
        for (device, width, height, colours) in
            [("desktop", 1100, 720, "light"), ("phone", 360, 700, "dark")]
                .into_iter()
                .chain(for_pictures)
        {
            let screen = json!({"width": width, "height": height, "deviceScaleFactor": 1.5, "mobile": false});
            self.devtools("Emulation.setDeviceMetricsOverride", screen);
            let features = json!([{ "name": "prefers-color-scheme", "value": colours }]);
            self.devtools("Emulation.setEmulatedMedia", json!({ "features": features }));
            assert_eq!(self.run(FAULTS), json!([]), "{name} on a {device}");
            if let Ok(folder) = std::env::var("PIWIT_SCREENSHOTS") {
                let picture = self.devtools("Page.captureScreenshot", json!({}));
                let png = BASE64_STANDARD.decode(picture["data"].as_str().unwrap()).unwrap();
                super::write(folder.as_ref(), &format!("{name}-{device}.png"), png);
            }
        }
    }
}

/// JavaScript for the first element that fits, is shown and can be used.
fn first_shown(selector: &str) -> String {
    format!(
        "[...document.querySelectorAll({selector:?})].find((it) => it.checkVisibility() && !it.disabled)"
    )
}

/// Shows where a failed test stood.
fn show(browser: &Browser) {
    let script = json!({ "script": "return document.body.innerText", "args": [] }).to_string();
    let answer = browser.http.post(format!("{}/execute/sync", browser.url)).send(script);
    println!("the page: {:?}", answer.and_then(|it| it.into_body().read_to_string()));
}

impl Drop for Browser {
    fn drop(&mut self) {
        if std::thread::panicking() {
            show(self);
        }
        let _ = self.http.delete(&self.url).call();
    }
}
