//! piwit as a conversation agent for Home Assistant.

pub(super) mod frames;
mod replies;

use crate::act::Caller;
use crate::config::{Config, Wyoming};
use crate::daemon::{Daemon, Operation, Request};
use anyhow::{Result, ensure};
use futures_util::future::OptionFuture;
use mdns_sd::{IfKind, ServiceDaemon, ServiceInfo};
use serde_json::{Value, json};
use std::{net::SocketAddr, sync::Arc, time::Duration};
use tokio::io::{AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;

const IDLE: Duration = Duration::from_secs(60);

pub struct Agent {
    pub settings: Wyoming,
    node: String,
}

impl Agent {
    pub fn new(settings: &Wyoming, config: &Config) -> Result<Self> {
        ensure!(
            !settings.allow.is_empty(),
            "[wyoming] has no log-in, so it needs `allow`: Home Assistant's address, as in allow = [\"192.168.1.5\"]"
        );
        Ok(Self { settings: settings.clone(), node: config.node.0.clone() })
    }

    pub async fn run(self, listener: TcpListener, daemon: Arc<Daemon>) {
        let announcer =
            self.settings.zeroconf.then(|| announce(self.settings.listen, &self.node)).transpose();
        daemon.set_problem(
            "zeroconf",
            announcer.as_ref().err().map(|error| format!("zeroconf: {error:#}")),
        );
        super::accept(listener, |stream, peer| {
            if !self.settings.allow.iter().any(|network| network.0.contains(&peer)) {
                daemon.set_problem(
                    "wyoming",
                    Some(format!("Wyoming refused {peer}, which is not in `allow`")),
                );
                return None;
            }
            daemon.set_problem("wyoming", None);
            let daemon = daemon.clone();
            Some(async move {
                if let Err(error) = converse(BufReader::new(stream), &daemon).await {
                    log::debug!("Wyoming, with {peer}: {error:#}");
                }
            })
        })
        .await
    }
}

/// Its host name is its own, so that it can't clash with the system's answers for the machine's.
fn announce(address: SocketAddr, node: &str) -> Result<ServiceDaemon> {
    let node: String =
        node.chars().take(40).map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
    let (name, daemon) = (format!("piwit-{node}"), ServiceDaemon::new()?);
    let info = |ip: &str| {
        ServiceInfo::new(
            "_wyoming._tcp.local.",
            &name,
            &format!("{name}-agent.local."),
            ip,
            address.port(),
            None,
        )
    };
    // Home Assistant connects to what is announced, so that has to be what we listen on.
    if address.ip().is_unspecified() {
        daemon.disable_interface(vec![IfKind::IPv6, IfKind::LoopbackV4])?;
        daemon.register(info("")?.enable_addr_auto())?;
    } else {
        daemon.disable_interface(IfKind::All)?;
        daemon.enable_interface(IfKind::Addr(address.ip()))?;
        daemon.register(info(&address.ip().to_string())?)?;
    }
    Ok(daemon)
}

async fn converse(mut stream: BufReader<TcpStream>, daemon: &Arc<Daemon>) -> Result<()> {
    loop {
        let event = timeout(IDLE, frames::read(&mut stream)).await?;
        let answer = match &event {
            Ok(None) => return Ok(()),
            Ok(Some((kind, data))) => match &**kind {
                "describe" => replies::info(),
                "ping" => frames::event("pong", json!({ "text": data["text"] })),
                "transcript" | "recognize" => say(data, daemon).await,
                _ => continue,
            },
            Err(error) => frames::event(
                "error",
                json!({ "code": "bad_request", "text": format!("{error:#}") }),
            ),
        };
        timeout(IDLE, stream.write_all(answer.as_bytes())).await??;
        event?;
    }
}

async fn say(data: &Value, daemon: &Arc<Daemon>) -> String {
    // A client that names no conversation is given one, to answer a question in.
    let mut context = data["context"].as_object().cloned().map_or(json!({}), Value::from);
    if !context["conversation_id"].is_string() {
        context["conversation_id"] = uuid::Uuid::new_v4().to_string().into();
    }
    let device = context["device_id"].as_str();
    let area = OptionFuture::from(device.map(|id| daemon.room_of(id))).await.flatten();
    let fields = json!({
        "text": data["text"],
        "session": context["conversation_id"].as_str().map(|id| format!("wyoming:{id}")),
        "area": area,
    });
    let (request, refusal) = Request::parse(Operation::Say, fields.to_string().as_bytes());
    let satellite = context["satellite_id"].is_string();
    let request = Request { caller: Caller::Wyoming { satellite }, ..request };
    let reply = daemon.ask(Operation::Say, request, refusal).await;
    replies::events(&reply, &context)
}
