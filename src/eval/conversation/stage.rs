//! A daemon for one conversation, with a set clock and a state folder of its own.

use super::judge::{Happened, Sent};
use super::stand_in::{self, StandIns};
use super::turn::{Turn, Wanted};
use crate::act::Moment;
use crate::base::json::plain;
use crate::config::{Config, MAX_TTL, MqttDiscovery, Within};
use crate::daemon::{
    Daemon, Message, Operation, OutletQueue, Reply, Request, SESSION_LIFETIME, model_thread,
};
use crate::home::{Action, DeviceSource, Intent, Outlet, Publication};
use crate::understand::CatalogueFiles;
use anyhow::{Context, Result, anyhow, ensure};
use jiff::{civil::DateTime, tz::TimeZone};
use serde_json::{Map, Value};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use tokio::time::timeout;

const POLL: Duration = Duration::from_millis(20);
const MODEL_STACK_BYTES: usize = 8 << 20;

pub struct Stage {
    daemon: Arc<Daemon>,
    model_thread: JoinHandle<Result<()>>,
    broker: OutletQueue,
    stand_ins: StandIns,
    now: Moment,
    /// For each speaker's session: when it was last used, and its present name in the daemon.
    sessions: HashMap<String, (f64, String)>,
    /// The responses of the present turn, until they are sent.
    responses: Map<String, Value>,
    /// The names of the owner's questions, and of the routines, whose steps are what counts.
    idle: HashSet<String>,
    sent: Vec<Sent>,
    notices: Vec<String>,
    _state: tempfile::TempDir,
}

impl Stage {
    pub async fn open(own: &Config, first: &Turn) -> Result<Self> {
        let zone = first.time_zone.as_deref().map_or(Ok(TimeZone::UTC), TimeZone::get)?;
        let unix = unix(first.at.unwrap_or_default(), &zone)?;
        let now =
            Moment { boot: String::new(), since_boot: 0.0, unix, is_true: true, zone: Some(zone) };
        let (state, stand_ins) = (tempfile::tempdir()?, StandIns::default());
        for shared in ["models", "cache"] {
            let folder = std::path::absolute(own.state_dir()?.join(shared))?;
            std::fs::create_dir_all(&folder)?;
            std::os::unix::fs::symlink(folder, state.path().join(shared))?;
        }
        let loaded = CatalogueFiles::new(own).load()?;
        let (idle, devices) = (loaded.idle_intents(), loaded.owner_files.devices);
        let mut config = Config {
            state_dir: Some(state.path().into()),
            mqtt_discovery: (!devices.is_empty()).then(MqttDiscovery::default),
            model: own.model.clone(),
            model_is_flag: true,
            threads: own.threads,
            kernels: own.kernels,
            intents: own.intents.clone(),
            docs: own.docs.clone(),
            commands: own.commands.clone(),
            ..Config::default()
        };
        // Speed is not what is scored.
        (config.service.command_ttl, config.service.ttl) = (Within(MAX_TTL), Within(MAX_TTL));

        let daemon = Daemon::start(&config)?;
        daemon.clock.freeze(now.clone());
        let found = devices.into_iter().map(|device| stand_ins.replace(device));
        daemon.tell(Message::Discovered(DeviceSource::MqttDiscovery, found.collect())).await;
        let model_thread = thread::Builder::new().stack_size(MODEL_STACK_BYTES).spawn({
            let daemon = daemon.clone();
            move || model_thread::run(&config, &daemon, None)
        })?;
        let broker = daemon.open_outlet(Outlet::Broker);
        let (sessions, responses, sent, notices) = Default::default();
        let stage = Self {
            daemon,
            model_thread,
            broker,
            stand_ins,
            now,
            sessions,
            responses,
            idle,
            sent,
            notices,
            _state: state,
        };
        while !*stage.daemon.ready.borrow()
            || stage.daemon.health()["documents"]["unread"].as_u64() > Some(0)
        {
            if stage.model_thread.is_finished() {
                return stage.close().and(Err(anyhow!("the daemon has stopped")));
            }
            tokio::time::sleep(POLL).await;
        }
        Ok(stage)
    }

    pub fn close(self) -> Result<()> {
        self.daemon.stop();
        self.model_thread.join().map_err(|_| anyhow!("the model thread crashed"))?
    }

    pub fn now(&self) -> DateTime {
        self.now.local()
    }

    /// Lets the time pass, with a stop for each timer, and has the devices report.
    pub async fn prepare(&mut self, turn: &Turn) -> Result<()> {
        let zone = self.now.zone.clone().unwrap_or(TimeZone::UTC);
        let end = turn.at.map_or(Ok(self.now.unix), |at| unix(at, &zone))?;
        ensure!(end >= self.now.unix, "the time goes back at {}", self.now());
        self.responses = turn.responses.clone();
        loop {
            let running = self
                .daemon
                .inquire(crate::daemon::Message::Agenda)
                .await
                .map_or(Vec::new(), |it| it.timers)
                .into_iter()
                .filter(|timer| !timer.is_paused && timer.hindrance.is_none());
            let next = running.map(|timer| timer.seconds_left).fold(f64::INFINITY, f64::min);
            match next.min(end - self.now.unix) {
                _ if next <= 0.0 => self.serve_broker().await,
                ..=0.0 => break,
                seconds => {
                    self.now = self.now.plus(seconds);
                    self.daemon.clock.freeze(self.now.clone());
                }
            }
        }
        self.serve_broker().await;
        for (id, state) in &turn.states {
            self.daemon
                .home()
                .borrow()
                .device(id)
                .with_context(|| format!("there is no device {id}"))?;
            self.stand_ins.states().insert(id.clone(), state.into());
        }
        publish(&self.daemon, turn.messages.clone()).await;
        Ok(())
    }

    pub async fn say(&mut self, text: &str, turn: &Turn, confirmation: Option<String>) -> Reply {
        // Sessions go by the real clock, so one that has lapsed by the set clock gets a new name.
        let session = turn.session.as_ref().map(|speaker| {
            let (used, name) = self.sessions.entry(speaker.clone()).or_default();
            if self.now.unix - std::mem::replace(used, self.now.unix)
                > SESSION_LIFETIME.as_secs_f64()
            {
                *name = format!("{speaker} {}", self.now.unix);
            }
            name.clone()
        });
        let request = Request {
            text: text.into(),
            area: turn.area.clone(),
            session,
            confirmation,
            ..Request::default()
        };
        let daemon = self.daemon.clone();
        let reply = tokio::spawn(async move { daemon.ask(Operation::Say, request, None).await });
        while !reply.is_finished() {
            self.serve_broker().await;
        }
        reply.await.expect("a request does not panic")
    }

    /// Takes the deliveries until there is a pause in them.
    async fn serve_broker(&mut self) {
        while let Ok(Some((delivery, receipt))) = timeout(POLL, self.broker.next()).await {
            let opened = delivery.open(Instant::now());
            opened.iter().flat_map(|it| it.0.publications()).for_each(|message| self.hear(message));
            let _ = receipt.send(opened.map(drop));
            publish(&self.daemon, std::mem::take(&mut self.responses)).await;
        }
    }

    fn hear(&mut self, Publication { topic, payload }: &Publication) {
        let (home, json) = (
            self.daemon.home().borrow().clone(),
            serde_json::from_str(payload).unwrap_or(Value::Null),
        );
        let intent = |name: &Value, slots: &Value| {
            Intent::new(
                plain(name).into(),
                Vec::new(),
                slots.as_object().cloned().unwrap_or_default(),
            )
        };
        if let Some(device) = topic.strip_prefix(stand_in::TOPIC).and_then(|id| home.device(id)) {
            let intent = intent(&json[0], &json[1]);
            let is_guarded = home.guards(&intent, home.number(&device.id), None);
            self.sent.push(Sent { is_guarded, ..self.stand_ins.obey(&intent, device) });
        } else if topic.starts_with("piwit/timer/") {
            self.notices.push(plain(&json["speech"]));
        } else if topic.starts_with("piwit/event/") {
            let mut intent = intent(&json["name"], &json["slots"]);
            intent.question = self.idle.contains(intent.action.name());
            let is_guarded = home.is_marked(intent.action.name());
            let is_own = matches!(intent.action, Action::Own(_));
            self.sent.extend(is_own.then_some(Sent {
                intent,
                target: None,
                change: None,
                is_guarded,
            }));
        }
    }

    /// What these would send at once.
    pub fn foresee(&self, intents: &[Intent]) -> Vec<Sent> {
        let home = self.daemon.home().borrow().clone();
        let mut all = Vec::new();
        for intent in intents.iter().filter(|it| !it.only_reads() && !it.action.is_about_timers()) {
            let devices = intent.targets.iter().filter_map(|id| home.device(id));
            all.extend(devices.map(|device| self.stand_ins.foresee(intent, device)));
            let sent =
                || Sent { intent: intent.clone(), target: None, change: None, is_guarded: false };
            all.extend(intent.own.is_some().then(sent));
        }
        all
    }

    pub fn collect(&mut self, happened: &mut Happened) {
        happened.sent.append(&mut self.sent);
        happened.speech.append(&mut self.notices);
    }

    /// Brings the devices to where a missed turn should have, so that one miss counts once.
    pub fn force(&mut self, wanted: &[Wanted]) {
        let mut states = self.stand_ins.states();
        for it in wanted {
            let Some(state) = it.target.as_ref().and_then(|id| states.get_mut(id)) else {
                continue;
            };
            state.value = it.state.clone().unwrap_or(state.value.clone());
            state.percent = it.percent.as_ref().and_then(Value::as_f64).or(state.percent);
            state.setpoint = it.setpoint.as_ref().and_then(Value::as_f64).or(state.setpoint);
        }
    }
}

fn unix(local: DateTime, zone: &TimeZone) -> Result<f64> {
    Ok(zone.to_timestamp(local)?.as_second() as f64)
}

async fn publish(daemon: &Daemon, messages: Map<String, Value>) {
    for (topic, payload) in messages {
        daemon.tell(Message::State(topic, plain(&payload).into())).await;
    }
}
