//! The three ways to a piwit of the bench's own: MQTT, the page and the command line.

use super::{samples::Kind, timed};
use crate::bridge::mqtt;
use crate::config::Config;
use anyhow::{Context, Result, anyhow, ensure};
use rumqttc::{ConnectionError, Event, Packet, PublishOptions, QoS};
use serde_json::Value;
use std::io::Write;
use std::net::SocketAddr;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{sync::mpsc, thread};

/// A Pi takes minutes to write a long text, or to learn the examples at its first start.
const PATIENCE: Duration = Duration::from_secs(1800);
/// Events of the broker's. The other clients' turns bring a few for each request.
const MAX_UNREAD: usize = 16_384;

pub trait Client {
    /// The last request's reply, and how long it took. None if this is no way to make such requests.
    fn send(&mut self, kind: &Kind, requests: &[Value]) -> Result<Option<(Value, Duration)>>;
}

fn last_of(
    requests: &[Value],
    mut send: impl FnMut(&Value) -> Result<Value>,
) -> Result<Option<(Value, Duration)>> {
    requests.iter().try_fold(None, |_, request| timed(|| send(request)).map(Some))
}

pub struct Mqtt {
    client: rumqttc::Client,
    events: mpsc::Receiver<Result<Event, ConnectionError>>,
    prefix: String,
    address: String,
}

impl Mqtt {
    /// It hears the devices' commands too, as a device would.
    pub fn new(config: &Config, prefix: &str, devices: &str) -> Result<Self> {
        let (client, mut connection) =
            rumqttc::Client::builder(mqtt::as_client(format!("{prefix}-client"), config)?)
                .try_build()?;
        // The broker's pings must be answered while the other clients have their turns.
        let (sender, events) = mpsc::sync_channel(MAX_UNREAD);
        thread::spawn(move || connection.iter().try_for_each(|event| sender.send(event).ok()));
        let address = format!("{}:{}", config.mqtt.broker.host, config.mqtt.broker.port);
        let mqtt = Self { client, events, prefix: prefix.into(), address };
        for filter in [prefix, devices].map(|it| format!("{it}/#")) {
            mqtt.client.subscribe(filter, QoS::AtLeastOnce)?;
            // What is published could overtake it.
            while !matches!(mqtt.event()?, Event::Incoming(Packet::SubAck(_))) {}
        }
        Ok(mqtt)
    }

    fn event(&self) -> Result<Event> {
        let event = self.events.recv_timeout(PATIENCE).ok().context("the broker is silent")?;
        event.map_err(|error| {
            let (address, cause) = (&self.address, mqtt::explained(&error, false));
            anyhow!("the broker at {address} can't be used: {cause}; start it, or set `[mqtt] broker` in the --config file")
        })
    }

    /// The next message on a topic below the prefix.
    pub fn next(&mut self, topic: &str) -> Result<Vec<u8>> {
        let topic = format!("{}/{topic}", self.prefix);
        let deadline = Instant::now() + PATIENCE;
        loop {
            ensure!(Instant::now() < deadline, "nothing has come on {topic}");
            if let Event::Incoming(Packet::Publish(it)) = self.event()?
                && it.topic == topic
            {
                return Ok(it.payload.into());
            }
        }
    }

    /// Takes a retained message off the broker.
    pub fn clear(&mut self, topic: &str) -> Result<()> {
        self.client.publish(
            format!("{}/{topic}", self.prefix),
            Vec::new(),
            PublishOptions::at_least_once().retained(),
        )?;
        while !self.next(topic)?.is_empty() {}
        Ok(())
    }
}

impl Client for Mqtt {
    fn send(&mut self, kind: &Kind, requests: &[Value]) -> Result<Option<(Value, Duration)>> {
        last_of(requests, |request| {
            let topic = format!("{}/{}", self.prefix, kind.topic);
            self.client.publish(
                topic,
                request.to_string().into_bytes(),
                PublishOptions::at_least_once(),
            )?;
            Ok(serde_json::from_slice(&self.next(&format!("{}/reply", kind.topic))?)?)
        })
    }
}

pub struct Page {
    agent: ureq::Agent,
    address: SocketAddr,
}

impl Page {
    pub fn new(address: SocketAddr) -> Self {
        let config = ureq::Agent::config_builder()
            .proxy(None)
            .http_status_as_error(false)
            .timeout_global(Some(PATIENCE));
        Self { agent: config.build().into(), address }
    }
}

impl Client for Page {
    fn send(&mut self, kind: &Kind, requests: &[Value]) -> Result<Option<(Value, Duration)>> {
        let Some(path) = kind.path else { return Ok(None) };
        let url = format!("http://{}/api/{path}", self.address);
        last_of(requests, |request| {
            let (call, body) = match request["name"].as_str().zip(request["text"].as_str()) {
                Some((file, text)) => (self.agent.put(&url).query("name", file), text.into()),
                None => (self.agent.post(&url), request.to_string()),
            };
            Ok(serde_json::from_reader(
                call.header("X-Piwit", "1").send(body)?.into_body().into_reader(),
            )?)
        })
    }
}

/// A process for each round, so its start counts too. It has the path of its configuration.
pub struct CommandLine<'a>(pub &'a Path);

impl CommandLine<'_> {
    pub fn command(&self, subcommand: &str) -> Result<Command> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(subcommand.split(' ')).arg("--config").arg(self.0);
        command.env_remove("PIWIT_STATE_DIR").env_remove("NOTIFY_SOCKET").env("PIWIT_LOG", "error");
        Ok(command)
    }
}

impl Client for CommandLine<'_> {
    fn send(&mut self, kind: &Kind, requests: &[Value]) -> Result<Option<(Value, Duration)>> {
        let Some(subcommand) = kind.subcommand else { return Ok(None) };
        let run = || {
            let mut child = self
                .command(subcommand)?
                .arg("--json")
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .spawn()?;
            let mut input = child.stdin.take().context("it has no input")?;
            requests.iter().try_for_each(|request| writeln!(input, "{request}"))?;
            drop(input);
            let output = child.wait_with_output()?;
            ensure!(output.status.success(), "`piwit {subcommand}` has failed");
            Ok(serde_json::from_str(
                str::from_utf8(&output.stdout)?.lines().last().unwrap_or_default(),
            )?)
        };
        timed(run).map(Some)
    }
}
