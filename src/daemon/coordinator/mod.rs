//! The one task that owns the devices, the sessions, the gate and the timers.
//!
//! It takes one message at a time, passes what concerns the gate on as an event, and performs the
//! effects that come back.

mod expectations;
mod mailbox;
mod responses;
mod views;
mod watch;

pub use mailbox::{FollowUp, Mailbox, Message, Opening, Ruling, Turn, mailbox};
pub use views::{Agenda, DeviceView};

use super::sessions::{Hearing, Sessions, Speaker, new_token};
use super::storage::{Saved, Storage};
use super::{Announcement, Daemon, lock, outlets::Outlets, queue, stalls};
use crate::act::{Effect, Event, Gate, Refusal, Step, Surroundings};
use crate::base::stores::Store;
use crate::config::Config;
use crate::home::{House, IntentReport};
use crate::understand::Guess;
use anyhow::Result;
use expectations::Expectations;
use futures_util::{FutureExt, future::BoxFuture};
use mailbox::{Arrival, Inbox, TurnRequest};
use responses::Responses;
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::oneshot;
use tokio::time::{MissedTickBehavior, interval};

/// How often the timers are looked at, while there are any.
const TICK: Duration = Duration::from_millis(250);
/// How often the owner's files are looked at when no command comes.
const LOOK_EVERY: Duration = Duration::from_secs(1);

struct Coordinator {
    daemon: Arc<Daemon>,
    house: House,
    /// The room of each of Home Assistant's devices, by its id there.
    rooms: HashMap<String, String>,
    sessions: Sessions,
    /// The sessions in which a turn is under way, each with the requests that wait for it to end.
    turns: HashMap<String, VecDeque<TurnRequest>>,
    gate: Gate,
    outlets: Outlets,
    expectations: Expectations,
    responses: Responses,
    storage: Storage,
}

pub fn start(config: &Config, daemon: &Arc<Daemon>, inbox: Inbox) -> Result<()> {
    let (storage, journal, house) = Storage::open(config, daemon)?;
    let gate = Gate::new(config, journal, &daemon.instance, &daemon.clock.now());
    let (rooms, sessions, turns, outlets, expectations, responses) = Default::default();
    let coordinator = Coordinator {
        daemon: daemon.clone(),
        house,
        rooms,
        sessions,
        turns,
        gate,
        outlets,
        expectations,
        responses,
        storage,
    };
    coordinator.share_home();
    let (running, daemon) = (tokio::spawn(coordinator.run(inbox)), daemon.clone());
    tokio::spawn(async move {
        while !running.is_finished() {
            daemon.recent_stall();
            tokio::time::sleep(stalls::PULSE).await;
        }
        // Without its gate and timers, piwit had better be started again.
        daemon.stop();
    });
    Ok(())
}

impl Coordinator {
    async fn run(mut self, mut inbox: Inbox) {
        let [mut ticks, mut looks] = [TICK, LOOK_EVERY].map(interval);
        [&mut ticks, &mut looks]
            .into_iter()
            .for_each(|it| it.set_missed_tick_behavior(MissedTickBehavior::Delay));
        self.catch_up().await;
        loop {
            tokio::select! {
                biased;
                Some(follow_up) = inbox.follow_ups.recv() => self.follow_up(follow_up).await,
                _ = ticks.tick(), if self.gate.needs_ticks() => {
                    self.catch_up().await;
                    self.drive_gate(Event::Tick, None).await;
                }
                _ = looks.tick() => self.look().await,
                Some(arrival) = inbox.arrivals.recv() => match arrival {
                    Arrival::FromBridge(message) => self.take(message).await,
                    Arrival::Turn(request) => self.begin_turn(request).await,
                },
            }
            self.share_home();
        }
    }

    /// Takes in the owner's files, and a backup that has been restored meanwhile.
    async fn catch_up(&mut self) {
        self.storage.catch_up_on_notebook(&mut self.gate.notebook).await;
        if let Some(journal) = self.storage.catch_up(&mut self.house).await {
            self.drive_gate(Event::Restored(journal.into()), None).await;
            self.storage.forget_restored(Store::Timers);
        }
    }

    async fn take(&mut self, message: Message) {
        match message {
            Message::Discovered(source, devices) => {
                self.house.set_discovered(source, devices);
                self.storage.save_names(&mut self.house.names).await;
            }
            Message::Rooms(all, of_devices) => {
                self.house.set_rooms(all);
                self.rooms = of_devices;
            }
            Message::State(key, payload) => {
                self.house.report(&key, &payload);
                self.responses.hear(&key, &payload);
                self.expectations.review(&key, &self.house);
            }
            Message::ForgetStates(filter) => self.house.states.forget(filter),
            Message::ActedElsewhere(id) => {
                drop(self.drive_gate(Event::ActedElsewhere { id }, None).await)
            }
            Message::RoomOf(device, reply) => drop(reply.send(self.rooms.get(&device).cloned())),
            Message::Devices(ids, reply) => drop(reply.send(self.device_views(&ids))),
            Message::Agenda(reply) => {
                self.catch_up().await;
                self.share_home();
                drop(reply.send(self.agenda()))
            }
            Message::DependingOn(id, reply) => drop(reply.send(self.depending_on(&id))),
            Message::Uncancel(number) => {
                drop(self.drive_gate(Event::Uncancelled(number), None).await)
            }
            Message::Seen(notices) => {
                self.drive_gate(Event::Seen(notices.clone()), None).await;
                lock(&self.daemon.health).forget_notices(&notices);
            }
            Message::WouldBreak(files, reply) => drop(reply.send(self.would_break(&files).await)),
            Message::Save(store, bytes) => drop(self.storage.save(store, bytes).await),
        }
    }

    async fn follow_up(&mut self, follow_up: FollowUp) {
        match follow_up {
            FollowUp::Order(order, speaker, reply) => {
                self.catch_up().await;
                let event =
                    Event::Order { order: order.into(), token: new_token(&self.daemon.node) };
                if let Some(ruling) = self.drive_gate(event, Some(speaker)).await {
                    let _ = reply.send(ruling);
                }
            }
            FollowUp::EndTurn(session, dialogue) => {
                self.sessions.take_back(&session, dialogue, Instant::now());
                for waiting in self.turns.remove(&session).unwrap_or_default() {
                    self.begin_turn(waiting).await;
                }
            }
            FollowUp::EndQuestion { session, token } => {
                let of_session = session.and_then(|session| self.sessions.question(&session));
                self.withdraw(token.into_iter().chain(of_session).collect());
            }
            FollowUp::EndAllQuestions => self.withdraw(self.sessions.questions()),
            FollowUp::RecallTopic(session, reply) => {
                drop(reply.send(self.sessions.topic(&session, Instant::now()).clone()))
            }
            FollowUp::KeepTopic(session, topic) => {
                *self.sessions.topic(&session, Instant::now()) = Some(topic)
            }
            FollowUp::Tell(session, news) => self.sessions.tell(&session, news, Instant::now()),
            FollowUp::FindNote(question, reply) => {
                self.storage.catch_up_on_notebook(&mut self.gate.notebook).await;
                drop(reply.send(self.gate.notebook.find(&question)))
            }
            FollowUp::OutletOpened(outlet, sender) => self.outlets.open(outlet, sender),
            FollowUp::Completed(event, _done) => {
                if let Event::CarriedOut { reports, .. } | Event::TimerRan { reports, .. } = &event
                {
                    self.expectations.give_up(reports);
                }
                self.drive_gate(event, None).await;
            }
            FollowUp::Flush(_done) => self.storage.retry_saves().await,
        }
    }

    /// A request that is dropped here gets `busy`.
    async fn begin_turn(&mut self, request: TurnRequest) {
        let waiting: usize = self.turns.values().map(VecDeque::len).sum();
        if let Some(line) = request.speaker.session.as_ref().and_then(|it| self.turns.get_mut(it)) {
            return line.extend((waiting < queue::SLOTS).then_some(request));
        }
        let TurnRequest { speaker, utterance, reply } = request;
        self.catch_up().await;
        self.share_home();
        let ruling = match utterance.map(|it| self.sessions.hear(&speaker, it, Instant::now())) {
            Some(Hearing::Yes(event)) => self.drive_gate(event, None).await,
            Some(Hearing::Doubted(token)) => {
                self.drive_gate(Event::Doubted { token }, Some(speaker.clone())).await
            }
            Some(Hearing::Displaced) => Some(Ruling::Refused(Refusal::QuestionEnded)),
            Some(Hearing::No(tokens)) => {
                self.withdraw(tokens);
                Some(Ruling::Declined)
            }
            Some(Hearing::Other(ended)) => {
                self.withdraw(ended);
                None
            }
            None => None,
        };
        let _ = reply.send(
            ruling.map_or_else(|| Opening::Turn(self.turn(speaker.session)), Opening::Answer),
        );
    }

    fn turn(&mut self, session: Option<String>) -> Turn {
        let dialogue = session.as_ref().map(|session| {
            self.turns.insert(session.clone(), VecDeque::new());
            self.sessions.lend(session, Instant::now())
        });
        Turn {
            session,
            dialogue: dialogue.unwrap_or_default(),
            mailbox: self.daemon.mailbox.clone(),
        }
    }

    fn withdraw(&mut self, tokens: Vec<String>) {
        tokens.iter().for_each(|token| self.gate.withdraw(token));
    }

    /// Gives the gate an event, and performs the effects. `speaker` is the one who would be asked.
    async fn drive_gate(&mut self, event: Event, speaker: Option<Speaker>) -> Option<Ruling> {
        let (moment, connected) = (&self.daemon.clock.now(), &self.outlets.connected());
        let world = Surroundings { house: &self.house, connected, moment, instant: Instant::now() };
        let (mut ruling, mut is_saved) = (None, true);
        for effect in self.gate.handle(event, world) {
            match effect {
                Effect::Save(store, json) => {
                    is_saved &= self.storage.save(store, json).await == Saved::OnDisk;
                    self.report_on_timers();
                }
                Effect::Refuse(refusal) => ruling = Some(Ruling::Refused(refusal)),
                Effect::CarryOut { ticket, steps } => {
                    let reports =
                        self.send(steps, move |reports| Event::CarriedOut { ticket, reports });
                    ruling = Some(Ruling::Passed { reports, is_saved });
                }
                Effect::Ask { token, question, intents } => {
                    let Speaker { session, address } =
                        speaker.clone().expect("only an order is asked about");
                    let session = session.unwrap_or_else(|| new_token(&self.daemon.node));
                    let replaced = self.sessions.asked(
                        &session,
                        token.clone(),
                        &question,
                        address,
                        Instant::now(),
                    );
                    self.withdraw(Vec::from_iter(replaced));
                    ruling = Some(Ruling::Asked { session, token, question, intents });
                }
                Effect::GuessAgreed { said, intents } => {
                    self.storage.remember(Guess::new(&said, &intents)).await
                }
                Effect::ShareId(id) => {
                    drop(self.daemon.announcements.send(Announcement::Acted(id)))
                }
                Effect::RunTimer { timer, ticket, steps, needs_record } => {
                    let event = move |reports| Event::TimerRan { timer, ticket, reports };
                    if needs_record && !self.storage.is_recorded(Store::Timers) {
                        let reports = steps.into_iter().map(|step| step.withhold(Instant::now()));
                        self.when_done(std::future::ready(event(reports.collect())));
                    } else {
                        drop(self.send(steps, event));
                    }
                }
                Effect::ReadRoutine { timer, routine, area } => {
                    // The parser is to read the steps that were just found.
                    self.share_home();
                    let steps = self.daemon.read_routine(routine, area);
                    self.when_done(steps.map(move |steps| Event::RoutineRead { timer, steps }));
                }
                Effect::Notify { notice, delivery } => {
                    self.when_done(
                        self.outlets
                            .post(delivery)
                            .map(move |receipt| Event::Notified { notice, receipt }),
                    );
                }
                Effect::CountMiss { title, speech } => {
                    let mut health = lock(&self.daemon.health);
                    health.missed_timers += 1;
                    health.miss(&title, &speech, false);
                }
            }
        }
        ruling
    }

    /// The gate gets the `event` with the reports, and has saved what follows from it, before the
    /// future gives them. That goes on if the future is dropped.
    fn send(
        &mut self,
        steps: Vec<Step>,
        event: impl FnOnce(Vec<IntentReport>) -> Event + Send + 'static,
    ) -> BoxFuture<'static, Vec<IntentReport>> {
        self.expectations.expect(&steps, &self.house, Instant::now());
        let (mailbox, awaited) = (self.daemon.mailbox.clone(), self.responses.expect(&steps));
        let sent = self.outlets.send(steps);
        let settled = self.daemon.requests.spawn(async move {
            let (reports, (done, taken_in)) = (sent.await, oneshot::channel());
            mailbox.follow_up(FollowUp::Completed(event(reports.clone()), Some(done)));
            let _ = taken_in.await;
            reports
        });
        settled.then(|reports| awaited.fill(reports.unwrap_or_default())).boxed()
    }

    fn when_done(&self, event: impl Future<Output = Event> + Send + 'static) {
        let mailbox = self.daemon.mailbox.clone();
        tokio::spawn(async move { mailbox.follow_up(FollowUp::Completed(event.await, None)) });
    }

    /// Lets the parser and the bridges see the devices, if those have changed.
    fn share_home(&self) {
        let home = self.house.home();
        if !Arc::ptr_eq(home, &self.daemon.home.borrow()) {
            self.daemon.home.send_replace(home.clone());
            self.report_on_marks();
        }
    }
}
