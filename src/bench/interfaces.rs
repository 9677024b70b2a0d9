//! Each kind of request through each interface, as a client would time it.
//!
//! A piwit of its own serves them, with its own files, and its own topics on the configured broker.

use super::clients::{Client, CommandLine, Mqtt, Page};
use super::samples::{KINDS, SIZES, Size};
use super::{Plan, percentiles};
use crate::base::stores::Store;
use crate::config::{Broker, Config};
use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::{fs, os::unix::fs::symlink, path::Path, process::Child};

const NODE: &str = "bench";

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

pub fn measure(config: &Config, plan: &Plan) -> Result<Value> {
    let mut report = json!({});
    for size in SIZES.into_iter().filter(|size| plan.sizes.iter().any(|it| it == size.name)) {
        log::info!("measuring each kind of request, on {} inputs", size.name);
        report[size.name] = of_size(config, plan, size)?;
    }
    Ok(report)
}

fn of_size(config: &Config, plan: &Plan, size: Size) -> Result<Value> {
    let folder = config.state()?.path(Store::Bench).join(size.name);
    let prefix = format!("piwit-bench-{}", config.node.0);
    let devices = format!("{prefix}-devices");
    let mut mqtt = Mqtt::new(config, &prefix, &devices)?;
    let [status, health] = ["status", "health"].map(|it| format!("node/{NODE}/{it}"));
    mqtt.clear(&status)?;

    let _ = fs::remove_dir_all(folder.join("docs/added"));
    size.write(&folder, &devices)?;
    let page = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
    let settings = configure(config, &folder, &prefix, page)?;
    let mut report = json!({});
    let mut command_line = CommandLine(settings.path());
    // It comes first, since it leaves the documents indexed.
    time(&mut [("command_line", &mut command_line)], 0, size, plan, &mut report)?;

    let server = Server(command_line.command("serve")?.spawn()?);
    while mqtt.next(&status)? != b"online" {}
    time(&mut [("mqtt", &mut mqtt), ("page", &mut Page::new(page))], 1, size, plan, &mut report)?;
    drop(server);
    while mqtt.next(&status)? != b"offline" {}
    [status, health].iter().try_for_each(|topic| mqtt.clear(topic))?;
    Ok(report)
}

/// Each client's first round warms up. No two rounds ask the same, and `earlier` clients have had theirs.
fn time(
    clients: &mut [(&str, &mut dyn Client)],
    earlier: usize,
    size: Size,
    plan: &Plan,
    report: &mut Value,
) -> Result<()> {
    let rounds = usize::from(plan.rounds) + 1;
    for kind in &KINDS {
        for (number, (interface, client)) in (earlier..).zip(&mut *clients) {
            let (mut times, mut ok) = (Vec::new(), 0);
            for round in 0..rounds {
                let requests = (kind.requests)(size, number * rounds + round);
                let Some((reply, took)) = client.send(kind, &requests)? else { break };
                ensure!(
                    reply["status"] != "error",
                    "a {} by {interface} failed: {}",
                    kind.name,
                    reply["error"]
                );
                if round > 0 {
                    times.push(took);
                    ok += u32::from(reply["status"] == "ok");
                }
            }
            if !times.is_empty() {
                report[kind.name][*interface] = json!({ "ms": percentiles(&times), "ok": ok });
            }
        }
    }
    Ok(())
}

/// The file may hold the broker's password, so it is private, and goes when the result is dropped.
fn configure(
    config: &Config,
    folder: &Path,
    prefix: &str,
    page: SocketAddr,
) -> Result<tempfile::NamedTempFile> {
    let (state, mqtt) = (folder.join("state"), &config.mqtt);
    fs::create_dir_all(&state)?;
    for store in [Store::Models, Store::Fitted, Store::Cache] {
        let (shared, link) = (config.state()?.path(store), state.join(store.entry()));
        fs::create_dir_all(&shared)?;
        if !link.is_symlink() {
            symlink(shared.canonicalize()?, link)?;
        }
    }
    let model = std::path::absolute(crate::models::Store::of(config)?.find(&config.model)?)?;
    let Broker { host, port, tls } = &mqtt.broker;
    let host = if host.contains(':') { format!("[{host}]") } else { host.clone() };
    let broker = format!("{}://{host}:{port}", if *tls { "mqtts" } else { "mqtt" });
    let mut settings = json!({
        "model": model, "threads": config.threads.0, "kernels": config.kernels, "node": NODE,
        "state_dir": "state", "devices": "devices.toml", "docs": "docs",
        "service": { "command_ttl": 600, "ttl": 3600 },
        "mqtt": { "broker": broker, "prefix": prefix },
        "web": { "listen": page },
    });
    let ca_file = mqtt.ca_file.as_ref().map(std::path::absolute).transpose()?;
    let optional = [
        ("username", json!(mqtt.username)),
        ("password", json!(mqtt.password)),
        ("ca_file", json!(ca_file)),
    ];
    for (key, value) in optional.into_iter().filter(|it| !it.1.is_null()) {
        settings["mqtt"][key] = value;
    }
    let file = tempfile::Builder::new().suffix(".toml").tempfile_in(folder)?;
    fs::write(&file, toml::to_string(&settings)?)
        .context("the bench's settings can't be written")?;
    Ok(file)
}
