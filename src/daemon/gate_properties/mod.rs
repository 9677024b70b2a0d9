//! Drives the sessions and the gate with random commands, periods, answers, undos, renames, reused
//! ids, clock changes, failed saves, restarts and outages, and holds every message that leaves
//! against a plain record of what people said.

mod plant;
mod record;

use super::sessions::{Hearing, Sessions, Speaker, Utterance};
use crate::act::{
    Caller, Delivery, Effect, Event, Gate, Journal, Moment, Order, Origin, QUESTION_LIFE, Receipt,
    Step, Surroundings,
};
use crate::base::versioned::Versioned;
use crate::config::Config;
use crate::home::{Action, Failure, House, Intent, IntentReport, Names, Outlet, Period, Switching};
use crate::language::{LANGUAGE, Message};
use plant::{Edits, IDS, VAN};
use record::{Record, Said, Sent};
use serde_json::{Map, json};
use std::collections::HashMap;
use std::time::{Duration, Instant};

const RUNS: u64 = 1000;
const STEPS: usize = 250;
/// The default of `command_ttl`, which is also a timer's grace.
const GRACE: Duration = Duration::from_secs(15);
const LONGEST_PERIOD: Duration = Duration::from_secs(40);

struct Simulation {
    random: fastrand::Rng,
    config: Config,
    start: Instant,
    now: Instant,
    /// The box's own idea of the time.
    moment: Moment,
    edits: Edits,
    house: House,
    sessions: Sessions,
    gate: Gate,
    stored: Vec<u8>,
    /// The latest journal, while it can be saved nowhere.
    unsaved: Option<Vec<u8>>,
    can_save: bool,
    is_connected: bool,
    is_reliable: bool,
    record: Record,
    /// Every token that was ever issued, with its order.
    tokens: Vec<(String, usize)>,
    /// What each session's last request was for, which is what its undo may reach.
    last_hardware: HashMap<String, Option<&'static str>>,
    /// Receipts that the gate has yet to get, each with its order if a reply waits for it.
    completions: Vec<(Event, Option<usize>)>,
}

impl Simulation {
    fn new(seed: u64) -> Self {
        let (config, start, edits) = (Config::default(), Instant::now(), Edits::default());
        let moment =
            Moment { boot: "0".into(), since_boot: 0.0, unix: 2e9, is_true: true, zone: None };
        Self {
            random: fastrand::Rng::with_seed(seed),
            start,
            now: start,
            edits,
            house: House::new(&config, edits.files(), Names::default(), LANGUAGE),
            sessions: Sessions::default(),
            gate: Gate::new(&config, Journal::default(), "box", &moment),
            stored: Journal::default().to_json(),
            unsaved: None,
            can_save: true,
            is_connected: true,
            is_reliable: false,
            record: Record::default(),
            tokens: Vec::new(),
            last_hardware: HashMap::new(),
            completions: Vec::new(),
            moment,
            config,
        }
    }

    fn pass(&mut self, time: Duration) {
        (self.now, self.moment) = (self.now + time, self.moment.plus(time.as_secs_f64()));
    }

    fn step(&mut self) {
        let milliseconds = self.random.choice([1, 1, 200, 900, 2_000, 9_000]).unwrap();
        self.pass(Duration::from_millis(milliseconds));
        match self.random.u32(0..100) {
            0..23 => self.command(),
            23..41 => self.answer(true),
            41..44 => self.answer(false),
            44..65 => self.drive(Event::Tick, None),
            65..83 => self.complete(),
            83..87 => self.is_connected = self.random.u32(0..3) > 0,
            87..91 => {
                self.edits.change(&mut self.random);
                self.house.set_files(self.edits.files(), self.random.bool());
            }
            91..93 => {
                let seconds = self.random.choice([10, 40, 90, 5_000, 200_000]).unwrap();
                self.pass(Duration::from_secs(seconds));
            }
            93..95 => {
                self.moment.unix +=
                    self.random.choice([-1e7, -3600.0, -20.0, 20.0, 3600.0, 1e7]).unwrap();
                self.moment.is_true = self.random.bool();
            }
            95..98 => {
                let can_save = self.random.u32(0..3) > 0;
                self.set_disk(can_save);
            }
            _ => self.restart(),
        }
    }

    fn set_disk(&mut self, can_save: bool) {
        self.can_save = can_save;
        if let Some(json) = self.unsaved.take_if(|_| can_save) {
            self.stored = json;
        }
    }

    /// Every other restart is a reboot.
    fn restart(&mut self) {
        if self.random.bool() {
            (self.moment.boot, self.moment.since_boot) = (format!("{:?}", self.now), 0.0);
            self.record.orders.iter_mut().for_each(|order| order.is_from_earlier_boot = true);
        }
        let is_rolled_back = self.unsaved.take().is_some();
        if is_rolled_back || !self.completions.is_empty() {
            self.record.in_doubt.extend(0..self.record.orders.len());
        }
        self.record.rolled_back = is_rolled_back.then_some(self.now).or(self.record.rolled_back);
        let journal = Journal::from_json(str::from_utf8(&self.stored).unwrap()).unwrap();
        (self.gate, self.sessions) =
            (Gate::new(&self.config, journal, "box", &self.moment), Sessions::default());
        // What a reply was about to say counts as said, though the restart has cut it off.
        for (event, order) in std::mem::take(&mut self.completions) {
            self.reply(&event, order);
        }
        self.record.orders.iter_mut().for_each(|order| order.question = None);
        self.drive(Event::Tick, None);
    }

    fn complete(&mut self) {
        for (event, order) in std::mem::take(&mut self.completions) {
            self.reply(&event, order);
            self.drive(event, None);
        }
    }

    fn reply(&mut self, event: &Event, order: Option<usize>) {
        if let (Event::CarriedOut { reports, .. }, Some(order)) = (event, order) {
            let speech = Message::Report(self.house.home(), reports).to_string();
            self.record.hear(&speech, self.record.orders[order].hardware);
        }
    }

    /// Makes all reachable, and lets every timer end.
    fn recover(&mut self) {
        (self.is_connected, self.is_reliable, self.edits.has_spares) = (true, true, true);
        self.house.set_files(self.edits.files(), true);
        self.set_disk(true);
        for _ in 0..100 {
            self.complete();
            self.pass(Duration::from_secs(2));
            self.drive(Event::Tick, None);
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

    /// With the hardware that it is for, and the payload that starts its period.
    fn intent(&mut self) -> (Intent, Option<&'static str>, Option<&'static str>) {
        let id = self.random.choice(IDS).unwrap();
        let Some(hardware) = self.edits.hardware(id) else {
            let own = Some(self.house.home().intents[VAN].own.clone());
            return (
                Intent { own, ..Intent::new(Action::Own(VAN.into()), Vec::new(), Map::new()) },
                Some("gate"),
                None,
            );
        };
        let turns_on = self.random.bool();
        let action = if turns_on { Action::TurnOn } else { Action::TurnOff };
        let seconds = self.random.u64(1..=LONGEST_PERIOD.as_secs()) as f64;
        let period = self.random.bool().then(|| Period { seconds, ..Period::default() });
        let payloads = match Switching::of(id.split('.').next().unwrap()) {
            Switching::LockUnlock => ["UNLOCK", "LOCK"],
            Switching::OpenClose => ["CLOSE", "OPEN"],
            _ => ["OFF", "ON"],
        };
        let start = period.as_ref().map(|_| payloads[usize::from(turns_on)]);
        (
            Intent { period, ..Intent::new(action, vec![id.into()], Map::new()) },
            Some(hardware),
            start,
        )
    }

    fn command(&mut self) {
        let (speaker, origin) = self.request();
        let session = speaker.session.clone().unwrap();
        let bare = |action| Intent::new(action, Vec::new(), Map::new());
        let (mut intent, mut hardware, mut start) = self.intent();
        let (mut delay, kind) = (None, self.random.u32(0..24));
        match kind {
            0..4 => {
                (intent, hardware, start) =
                    (bare(Action::Undo), self.last_hardware.get(&session).copied().flatten(), None)
            }
            4 => (intent, hardware, start) = (bare(Action::CancelAllTimers), None, None),
            5..12 => {
                let seconds = self.random.u64(1..30);
                let slots = Map::from_iter([("seconds".into(), seconds.into())]);
                (intent, delay) = (
                    Intent { later: vec![intent], slots, ..bare(Action::StartTimer) },
                    Some(Duration::from_secs(seconds)),
                );
            }
            _ => {}
        }
        self.record
            .orders
            .iter_mut()
            .filter(|it| it.session == session)
            .for_each(|it| it.question = None);
        let utterance = Utterance { agreement: None, token: None, origin: origin.clone() };
        if let Hearing::Other(ended) = self.sessions.hear(&speaker, utterance, self.now) {
            ended.iter().for_each(|token| self.gate.withdraw(token));
        }
        let (number, window) = (self.record.orders.len(), Some(self.window(delay, &origin)));
        self.record.orders.push(Said {
            session: session.clone(),
            hardware,
            delay,
            start,
            is_undo: kind < 4,
            question: None,
            is_agreed: false,
            window,
            is_from_earlier_boot: false,
            tried: None,
        });
        let order = Order {
            intents: vec![intent],
            area: Some(number.to_string()),
            speaker: session,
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
            |it: &Said| it.question.is_some() && Some(&it.session) == speaker.session.as_ref();
        let meant = chosen
            .as_ref()
            .map(|it| it.1)
            .or_else(|| self.record.orders.iter().rposition(in_session));
        let utterance = Utterance {
            agreement: Some(agrees),
            token: chosen.map(|it| it.0),
            origin: origin.clone(),
        };
        let hearing = self.sessions.hear(&speaker, utterance, self.now);
        if let Some(number) =
            meant.filter(|_| !matches!(hearing, Hearing::Displaced | Hearing::Doubted(_)))
        {
            let window = self.window(self.record.orders[number].delay, &origin);
            let record = &mut self.record.orders[number];
            let answered =
                record.question.take_if(|(_, asked)| !agrees || *asked <= origin.received);
            if answered.is_some_and(|(_, asked)| agrees && self.now - asked < QUESTION_LIFE) {
                (record.is_agreed, record.window) = (true, Some(window));
            }
        }
        match hearing {
            Hearing::Yes(event) => self.drive(event, meant.map(|number| (speaker, number))),
            Hearing::Doubted(token) => {
                let number = self.tokens.iter().find(|it| it.0 == token).unwrap().1;
                self.drive(Event::Doubted { token }, Some((speaker, number)))
            }
            Hearing::No(tokens) => tokens.iter().for_each(|token| self.gate.withdraw(token)),
            Hearing::Displaced | Hearing::Other(_) => {}
        }
    }

    /// `asker` is who has said the order that the event is about, with that order's number.
    fn drive(&mut self, event: Event, asker: Option<(Speaker, usize)>) {
        let (moment, connected) = (&self.moment, &[Outlet::Broker][..self.is_connected.into()]);
        let world = Surroundings { house: &self.house, connected, moment, instant: self.now };
        let (order, periods) = (asker.as_ref().map(|it| it.1), self.periods());
        for effect in self.gate.handle(event, world) {
            match effect {
                Effect::Save(_, json) if self.can_save => self.stored = json,
                Effect::Save(_, json) => self.unsaved = Some(json),
                Effect::Ask { token, .. } => {
                    let (Speaker { session, address }, number) = asker.clone().unwrap();
                    self.sessions.asked(
                        &session.unwrap(),
                        token.clone(),
                        &token,
                        address,
                        self.now,
                    );
                    self.tokens.push((token.clone(), number));
                    let said = &mut self.record.orders[number];
                    (said.question, said.window) = (Some((token, self.now)), None);
                }
                Effect::CarryOut { ticket, steps } => {
                    let said =
                        &mut self.record.orders[order.expect("only an order is carried out")];
                    said.tried = Some(self.now);
                    self.last_hardware.insert(said.session.clone(), said.hardware);
                    let reports = self.send(steps, false);
                    self.completions.push((Event::CarriedOut { ticket, reports }, order));
                }
                Effect::RunTimer { timer, ticket, steps, needs_record } => {
                    let reports = match needs_record && self.unsaved.is_some() {
                        true => steps.into_iter().map(|step| step.withhold(self.now)).collect(),
                        false => self.send(steps, periods.contains(&timer)),
                    };
                    self.completions.push((Event::TimerRan { timer, ticket, reports }, None));
                }
                Effect::Notify { notice, delivery } => {
                    let payload =
                        delivery.open(self.now).unwrap().0.publications()[0].payload.clone();
                    let payload: serde_json::Value = serde_json::from_str(&payload).unwrap();
                    let order = payload["area"].as_str().map(|it| it.parse::<usize>().unwrap());
                    let hardware = order.and_then(|order| self.record.orders[order].hardware);
                    self.record.hear(payload["speech"].as_str().unwrap(), hardware);
                    self.completions.push((Event::Notified { notice, receipt: Ok(()) }, None));
                }
                Effect::ReadRoutine { .. } => unreachable!("there is no routine"),
                Effect::Refuse(_)
                | Effect::ShareId(_)
                | Effect::GuessAgreed { .. }
                | Effect::CountMiss { .. } => {}
            }
        }
    }

    /// The numbers of the timers that end periods.
    fn periods(&self) -> Vec<u64> {
        let timers = self.gate.timers(&self.moment).into_iter();
        timers.filter(|timer| !timer.held.is_empty()).map(|timer| timer.number).collect()
    }

    fn send(&mut self, steps: Vec<Step>, is_end: bool) -> Vec<IntentReport> {
        let now = self.now;
        steps
            .into_iter()
            .map(|step| step.send(|it| self.post(it, is_end)).report(|it| it, now))
            .collect()
    }

    fn post(&mut self, delivery: Delivery, is_end: bool) -> Receipt {
        let (outgoing, deadline) = delivery.open(self.now)?;
        let message = &outgoing.publications()[0];
        let Some(hardware) = message.topic.strip_suffix("/set") else { return Ok(()) };
        let (command, order) = message.payload.split_once(' ').unwrap();
        let order: usize = order.parse().unwrap();
        let (receipt, has_arrived) = match self.random.u32(0..12) {
            _ if !self.is_connected => return Err(Failure::NotConnected(Outlet::Broker)),
            _ if self.is_reliable => (Ok(()), true),
            0 => return Err(Failure::NoSubscriber),
            1 | 2 => (Err(Failure::Unacknowledged(Outlet::Broker)), self.random.bool()),
            _ => (Ok(()), true),
        };
        if !is_end {
            self.record.orders[order].tried = Some(self.now);
        }
        let is_guarded = ["UNLOCK", "OPEN"].contains(&command)
            || hardware == "heater" && self.edits.is_heater_marked;
        let deadline = deadline.expect("an action expires");
        self.record.check(
            &Sent { order, hardware, command, is_end, is_guarded, now: self.now, deadline },
            has_arrived,
        );
        self.record.in_doubt.extend((is_end && receipt.is_err()).then_some(order));
        receipt
    }
}

#[test]
fn nothing_leaves_unconfirmed_twice_late_or_astray_and_no_period_is_left_open() {
    let mut counts = HashMap::<_, usize>::new();
    for seed in 0..RUNS {
        // The output of a test that fails ends with its seed.
        println!("seed {seed}");
        let mut simulation = Simulation::new(seed);
        (0..STEPS).for_each(|_| simulation.step());
        simulation.recover();
        simulation.record.check_nothing_is_left_on();
        assert_eq!(simulation.periods(), [0; 0]);
        for (kind, count) in simulation.record.counts {
            *counts.entry(kind).or_default() += count;
        }
    }
    // A gate that let nothing through would have most of those properties too.
    assert!(counts.len() == 7 && counts.values().all(|count| *count > 50), "{counts:?}");
}
