//! Drives the sessions and the gate with random commands, answers, reloads, restarts and outages,
//! and holds every message that leaves against a plain record of what people said.

use super::sessions::{Hearing, Sessions, Speaker, Utterance};
use crate::act::{
    Caller, Delivery, Effect, Event, Gate, Journal, Moment, Order, Origin, Receipt, Step,
    Surroundings,
};
use crate::base::{files::Source, versioned::Versioned};
use crate::config::Config;
use crate::home::{
    Action, Failure, House, Intent, IntentReport, Names, Outlet, OwnIntent, OwnerFiles,
    devices_file,
};
use crate::language::LANGUAGE;
use serde_json::{Map, json};
use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

const RUNS: u64 = 200;
const STEPS: usize = 250;
/// The default of `command_ttl`, which is also a timer's grace.
const GRACE: Duration = Duration::from_secs(15);
const QUESTION_LIFE: Duration = Duration::from_secs(60);

/// What the devices file says. Every payload has the number of its order, as the speaker's room.
#[derive(Clone, Copy, Default, PartialEq)]
struct Edits {
    is_heater_marked: bool,
    /// The lock's id has passed to another door.
    is_other_door: bool,
}

/// What the test knows of one order.
struct Record {
    session: String,
    delay: Option<Duration>,
    /// The token and the time of its question, until anything has ended that.
    question: Option<(String, Instant)>,
    edits_when_asked: Edits,
    is_agreed: bool,
    /// From when until when its messages may leave.
    window: Option<(Instant, Instant)>,
}

struct Simulation {
    random: fastrand::Rng,
    start: Instant,
    now: Instant,
    edits: Edits,
    house: House,
    sessions: Sessions,
    gate: Gate,
    stored: Vec<u8>,
    is_connected: bool,
    records: Vec<Record>,
    /// Every token that was ever issued, with its order.
    tokens: Vec<(String, usize)>,
    /// Receipts that the gate has yet to get.
    completions: Vec<Event>,
    /// The orders and topics for which a message may have arrived.
    arrived: HashSet<(usize, String)>,
    counts: HashMap<&'static str, usize>,
}

fn owner_files(edits: Edits) -> OwnerFiles {
    let door = if edits.is_other_door { "back" } else { "front" };
    let device = |id: &str, name: &str, more: String| {
        format!(
            "[[devices]]\nid = '{id}'\nname = '{name}'\ntopic = '{name}/set'\npayload = '{{{{ state }}}} {{{{ speaker_area }}}}'\n{more}\n"
        )
    };
    let text = device("lock.door", door, String::new())
        + &device("cover.gate", "gate", String::new())
        + &device("light.lamp", "lamp", String::new())
        + &device("switch.heater", "heater", format!("confirm = {}", edits.is_heater_marked));
    let devices = devices_file::read(&Source { name: "devices.toml".into(), text }, false).unwrap();
    OwnerFiles {
        devices: devices.into_iter().map(toml::Spanned::into_inner).collect(),
        ..OwnerFiles::default()
    }
}

impl Simulation {
    fn new(seed: u64, config: &Config) -> Self {
        let (start, edits) = (Instant::now(), Edits::default());
        let moment =
            Moment { boot: "boot".into(), since_boot: 0.0, unix: 0.0, is_true: true, zone: None };
        Self {
            random: fastrand::Rng::with_seed(seed),
            start,
            now: start,
            edits,
            house: House::new(config, owner_files(edits), Names::default(), LANGUAGE),
            sessions: Sessions::default(),
            gate: Gate::new(config, Journal::default(), &moment),
            stored: Journal::default().to_json(),
            is_connected: true,
            records: Vec::new(),
            tokens: Vec::new(),
            completions: Vec::new(),
            arrived: HashSet::new(),
            counts: HashMap::new(),
        }
    }

    fn moment(&self) -> Moment {
        let seconds = (self.now - self.start).as_secs_f64();
        Moment {
            boot: "boot".into(),
            since_boot: seconds,
            unix: seconds,
            is_true: true,
            zone: None,
        }
    }

    fn step(&mut self, config: &Config) {
        self.now +=
            Duration::from_millis(self.random.choice([1, 1, 200, 900, 2_000, 9_000]).unwrap());
        match self.random.u32(0..100) {
            0..25 => self.command(),
            25..50 => self.answer(true),
            50..55 => self.answer(false),
            55..78 => self.drive(Event::Tick, None),
            78..88 => std::mem::take(&mut self.completions)
                .into_iter()
                .for_each(|it| self.drive(it, None)),
            88..92 => self.is_connected = self.random.u32(0..3) > 0,
            92..96 => {
                self.edits = Edits {
                    is_heater_marked: self.random.bool(),
                    is_other_door: self.random.bool(),
                };
                self.house.set_files(owner_files(self.edits), self.random.bool());
            }
            96..98 => self.now += Duration::from_secs(self.random.u64(10..90)),
            _ => {
                let journal = Journal::from_json(str::from_utf8(&self.stored).unwrap()).unwrap();
                (self.gate, self.sessions) =
                    (Gate::new(config, journal, &self.moment()), Sessions::default());
                self.completions.clear();
                self.records.iter_mut().for_each(|record| record.question = None);
            }
        }
    }

    /// A request may have waited, and may repeat an id.
    fn request(&mut self) -> (Speaker, Origin) {
        let waited = Duration::from_secs(self.random.choice([0, 0, 0, 0, 3, 20]).unwrap());
        let received = self.start.max(self.now.checked_sub(waited).unwrap_or(self.start));
        let id = self.random.bool().then(|| json!(self.random.u32(0..40)));
        let session = Some(format!("session {}", self.random.u32(0..2)));
        let address = Some(format!("client/{}/reply", self.random.u32(0..5) / 4));
        (
            Speaker { session, address },
            Origin { id, caller: Caller::Plain, received, deadline: received + GRACE },
        )
    }

    fn intent(&mut self) -> Intent {
        let action = if self.random.bool() { Action::TurnOn } else { Action::TurnOff };
        let target = self
            .random
            .choice(["lock.door", "cover.gate", "light.lamp", "switch.heater", ""])
            .unwrap();
        if !target.is_empty() {
            return Intent::new(action, vec![target.into()], Map::new());
        }
        let [topic, payload] =
            ["gate/set", "OPEN {{ speaker_area }}"].map(|it| it.to_owned().try_into().ok());
        let own = Some(OwnIntent {
            label: "let the van in".into(),
            topic,
            payload,
            ..OwnIntent::default()
        });
        Intent { own, ..Intent::new(Action::Own("LetVanIn".into()), Vec::new(), Map::new()) }
    }

    fn command(&mut self) {
        let ((speaker, origin), mut intent) = (self.request(), self.intent());
        let delay =
            (self.random.u32(0..3) == 0).then(|| Duration::from_secs(self.random.u64(1..30)));
        if let Some(delay) = delay {
            let slots = Map::from_iter([("seconds".into(), delay.as_secs().into())]);
            intent = Intent {
                later: vec![intent],
                ..Intent::new(Action::StartTimer, Vec::new(), slots)
            };
        }
        let session = speaker.session.clone().unwrap();
        self.records
            .iter_mut()
            .filter(|it| it.session == session)
            .for_each(|it| it.question = None);
        let utterance = Utterance { agreement: None, token: None, origin: origin.clone() };
        if let Hearing::Other(ended) = self.sessions.hear(&speaker, utterance, self.now) {
            ended.into_iter().for_each(|token| self.drive(Event::Withdrawn { token }, None));
        }
        let number = self.records.len();
        let window = Some(self.window(delay, &origin));
        self.records.push(Record {
            session,
            delay,
            question: None,
            edits_when_asked: self.edits,
            is_agreed: false,
            window,
        });
        let order = Order {
            intents: vec![intent],
            area: Some(number.to_string()),
            speaker: String::new(),
            origin,
            guessed_from: None,
        };
        self.drive(
            Event::Order { order: order.into(), token: format!("token {number}") },
            Some((speaker, number)),
        );
    }

    fn window(&self, delay: Option<Duration>, origin: &Origin) -> (Instant, Instant) {
        // A timer's time is kept in seconds, as a float.
        let slack = Duration::from_micros(1);
        match delay {
            Some(delay) if self.now <= origin.deadline => {
                (self.now + delay - slack, self.now + delay + GRACE + slack)
            }
            _ => (self.now, origin.deadline),
        }
    }

    /// With no token, or with that of any recent question.
    fn answer(&mut self, agrees: bool) {
        let (speaker, origin) = self.request();
        let recent = &self.tokens[self.tokens.len().saturating_sub(3)..];
        let chosen = self.random.choice(recent).cloned().filter(|_| self.random.bool());
        let in_session =
            |it: &Record| it.question.is_some() && Some(&it.session) == speaker.session.as_ref();
        let meant =
            chosen.as_ref().map(|it| it.1).or_else(|| self.records.iter().rposition(in_session));
        let utterance = Utterance {
            agreement: Some(agrees),
            token: chosen.map(|it| it.0),
            origin: origin.clone(),
        };
        let hearing = self.sessions.hear(&speaker, utterance, self.now);
        if let Some(number) = meant.filter(|_| !matches!(hearing, Hearing::Displaced)) {
            let window = self.window(self.records[number].delay, &origin);
            let record = &mut self.records[number];
            let answered =
                record.question.take_if(|(_, asked)| !agrees || *asked <= origin.received);
            if answered.is_some_and(|(_, asked)| agrees && self.now - asked < QUESTION_LIFE) {
                (record.is_agreed, record.window) = (true, Some(window));
            }
        }
        match hearing {
            Hearing::Yes(event) => self.drive(event, None),
            Hearing::No(tokens) => {
                tokens.into_iter().for_each(|token| self.drive(Event::Withdrawn { token }, None))
            }
            Hearing::Displaced | Hearing::Other(_) => {}
        }
    }

    fn drive(&mut self, event: Event, asker: Option<(Speaker, usize)>) {
        let (moment, connected) = (&self.moment(), &[Outlet::Broker][..self.is_connected.into()]);
        let world = Surroundings { house: &self.house, connected, moment, instant: self.now };
        for effect in self.gate.handle(event, world) {
            match effect {
                Effect::Save(json) => self.stored = json,
                Effect::Ask { token, .. } => {
                    let (Speaker { session, address }, number) = asker.clone().unwrap();
                    self.sessions.asked(&session.unwrap(), token.clone(), address, self.now);
                    self.tokens.push((token.clone(), number));
                    let record = &mut self.records[number];
                    (record.question, record.window) = (Some((token, self.now)), None);
                }
                Effect::CarryOut(steps) => drop(self.send(steps)),
                Effect::RunTimer { timer, steps } => {
                    let reports = self.send(steps);
                    self.completions.push(Event::TimerRan { timer, reports });
                }
                Effect::Notify { notice, .. } => {
                    self.completions.push(Event::Notified { notice, receipt: Ok(()) })
                }
                Effect::Refuse(_)
                | Effect::SaveNotebook(_)
                | Effect::ShareId(_)
                | Effect::GuessAgreed { .. }
                | Effect::CountMiss { .. } => {}
            }
        }
    }

    fn send(&mut self, steps: Vec<Step>) -> Vec<IntentReport> {
        let now = self.now;
        steps
            .into_iter()
            .map(|step| step.send(|delivery| self.post(delivery)).report(|it| it, now))
            .collect()
    }

    fn post(&mut self, delivery: Delivery) -> Receipt {
        let (outgoing, deadline) = delivery.open(self.now)?;
        let Some(crate::home::Publication { topic, payload }) =
            outgoing.publications().first().cloned()
        else {
            panic!("no service is set up")
        };
        let receipt = match self.random.u32(0..10) {
            _ if !self.is_connected => return Err(Failure::NotConnected(Outlet::Broker)),
            0 => return Err(Failure::NoSubscriber),
            1 => Err(Failure::Unacknowledged(Outlet::Broker)),
            _ => Ok(()),
        };
        if let Some((command, number)) = payload.split_once(' ').filter(|_| topic.ends_with("/set"))
        {
            self.check(
                number.parse().unwrap(),
                &topic,
                command,
                deadline.expect("an action expires"),
            );
        }
        receipt
    }

    /// The three properties.
    fn check(&mut self, number: usize, topic: &str, command: &str, deadline: Instant) {
        let record = &self.records[number];
        let is_guarded = ["UNLOCK", "OPEN"].contains(&command)
            || topic == "heater/set" && self.edits.is_heater_marked;
        let is_same_door =
            command != "UNLOCK" || record.edits_when_asked.is_other_door == (topic == "back/set");
        assert!(
            !is_guarded || record.is_agreed && is_same_door,
            "{command} on {topic} had no yes of its own"
        );
        assert!(self.arrived.insert((number, topic.into())), "{command} on {topic} went out twice");
        let (from, until) = record.window.expect("it is not waiting for a yes");
        assert!(
            from <= self.now && self.now <= deadline && deadline <= until,
            "{command} on {topic} is out of its time"
        );
        let kind = match (is_guarded, record.delay.is_some()) {
            (false, false) => "plain",
            (false, true) => "delayed",
            (true, false) => "guarded",
            (true, true) => "guarded and delayed",
        };
        *self.counts.entry(kind).or_default() += 1;
    }
}

#[test]
fn no_guarded_action_leaves_without_its_own_yes_nor_any_twice_or_late() {
    let (config, mut counts) = (Config::default(), HashMap::<_, usize>::new());
    for seed in 0..RUNS {
        // The output of a test that fails ends with its seed.
        println!("seed {seed}");
        let mut simulation = Simulation::new(seed, &config);
        (0..STEPS).for_each(|_| simulation.step(&config));
        simulation
            .counts
            .into_iter()
            .for_each(|(kind, count)| *counts.entry(kind).or_default() += count);
    }
    // A gate that let nothing through would have those properties too.
    assert!(counts.len() == 4 && counts.values().all(|count| *count > 50), "{counts:?}");
}
