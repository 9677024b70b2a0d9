use super::{Process, free_port, until};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use std::process::{Command, Stdio};

/// Headless Chromium, through ChromeDriver.
pub struct Browser {
    url: String,
    http: ureq::Agent,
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
        let mut browser =
            Self { url: format!("http://127.0.0.1:{port}/session"), http, _driver: driver };
        let session = browser.post(
            "",
            json!({"capabilities": {"alwaysMatch": {"goog:chromeOptions": {"args": flags}}}}),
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
        let script = format!(
            "return [...document.querySelectorAll({selector:?})].find((it) => it.checkVisibility())"
        );
        until(selector, || {
            Some(format!("/element/{}", self.run(&script).as_object()?.values().next()?.as_str()?))
        })
    }

    pub fn click(&self, selector: &str) {
        self.post(&(self.element(selector) + "/click"), json!({}));
    }

    /// A newline presses Enter. A file input takes a path.
    pub fn write(&self, selector: &str, text: &str) {
        self.post(&(self.element(selector) + "/value"), json!({ "text": text }));
    }

    pub fn await_text(&self, selector: &str, text: &str) {
        let script = format!("return document.querySelector({selector:?})?.innerText");
        until(&format!("{text:?} in {selector}"), || {
            self.run(&script).as_str()?.contains(text).then_some(())
        });
    }

    /// Checks that the page fits a phone and a desktop. With `PIWIT_SCREENSHOTS`, saves both there.
    pub fn look(&self, name: &str) {
        for (device, width, height) in [("desktop", 1100, 720), ("phone", 360, 700)] {
            let screen = json!({"width": width, "height": height, "deviceScaleFactor": 1.5, "mobile": false});
            let devtools = |command, params| {
                self.post("/goog/cdp/execute", json!({ "cmd": command, "params": params }))
            };
            devtools("Emulation.setDeviceMetricsOverride", screen);
            assert_eq!(
                self.run("return document.documentElement.scrollWidth <= innerWidth"),
                true,
                "{name} on a {device}"
            );
            if let Ok(folder) = std::env::var("PIWIT_SCREENSHOTS") {
                let picture = devtools("Page.captureScreenshot", json!({}));
                super::write(
                    folder.as_ref(),
                    &format!("{name}-{device}.png"),
                    BASE64_STANDARD.decode(picture["data"].as_str().unwrap()).unwrap(),
                );
            }
        }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = self.http.delete(&self.url).call();
    }
}
