//! The one gate before every outlet. It checks expiry, repeats and confirmation.

use super::dispatch::Dispatcher;
use super::notices::NoticeKind;
use super::prepare::Hindrance;
use super::step::Route;
use super::undo::{History, WayBack};
use super::{Delivery, Journal, Moment, Notebook, Notice, Receipt, Step, Surroundings};
use crate::base::json::plain;
use crate::base::{stores::Store, versioned::Versioned};
use crate::config::Config;
use crate::home::{Home, Intent, IntentReport, Outcome, TimerView};
use crate::language::Message;
use indexmap::IndexMap;
use serde_json::{Value, json};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Beyond this many open questions, the oldest ends.
const MAX_QUESTIONS: usize = 64;
/// How long a person has to answer.
pub const QUESTION_LIFE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Caller {
    #[default]
    Plain,
    /// Home Assistant, which carries out what is handed to it. A `satellite` can ring for a timer.
    Wyoming { satellite: bool },
}

/// The request that brings an order or a yes.
#[derive(Clone, Debug)]
pub struct Origin {
    pub id: Option<Value>,
    pub caller: Caller,
    pub received: Instant,
    /// After this, nothing may be sent for it.
    pub deadline: Instant,
}

pub struct Order {
    pub intents: Vec<Intent>,
    /// The speaker's room.
    pub area: Option<String>,
    /// The same for the orders of one conversation, so that "undo" finds the last of them.
    pub speaker: String,
    pub origin: Origin,
    /// The speaker's words, if the intents are only a guess at what those mean.
    pub guessed_from: Option<String>,
}

pub enum Event {
    /// `token` is a fresh one, for the question in case one has to be asked.
    Order { order: Box<Order>, token: String },
    /// A person has said yes to the question with this token.
    Agreed { token: String, origin: Origin },
    /// A yes has come that may have been for another question, so this one is asked again.
    Doubted { token: String },
    /// Another box of the group has acted on a request with this id.
    ActedElsewhere { id: String },
    /// What came of an `Effect::CarryOut`.
    CarriedOut { ticket: u64, reports: Vec<IntentReport> },
    /// Time has passed.
    Tick,
    /// What came of an `Effect::RunTimer`.
    TimerRan { timer: u64, ticket: u64, reports: Vec<IntentReport> },
    /// What came of an `Effect::ReadRoutine`: its steps, or a sentence on why it can't run. None
    /// if the parser can't tell yet.
    RoutineRead { timer: u64, steps: Option<Result<Vec<Intent>, String>> },
    /// A device has not reported the change that it was sent. With the notice of that.
    Unchanged(Value),
    /// Somebody has seen the notices with these numbers.
    Seen(Vec<u64>),
    /// The timer with this number was cancelled by mistake.
    Uncancelled(u64),
    /// A backup has been restored.
    Restored(Box<Journal>),
    /// What came of an `Effect::Notify`.
    Notified { notice: u64, receipt: Receipt },
}

/// An order or a yes leads to exactly one of `Ask`, `Refuse` and `CarryOut`.
pub enum Effect {
    /// Save this before any later effect, so that a crash can't lead to a repeat.
    Save(Store, Vec<u8>),
    Ask {
        token: String,
        question: String,
        intents: Vec<Intent>,
    },
    Refuse(Refusal),
    /// Someone has agreed that these words mean these intents.
    GuessAgreed {
        said: String,
        intents: Vec<Intent>,
    },
    /// Its reports come back with its ticket.
    CarryOut {
        ticket: u64,
        steps: Vec<Step>,
    },
    /// Tell the group's other boxes that a request with this id was acted on.
    ShareId(String),
    RunTimer {
        timer: u64,
        ticket: u64,
        steps: Vec<Step>,
        /// If the journal is stored nowhere, a restart would send them again, so they are withheld.
        needs_record: bool,
    },
    /// Have the parser read the steps of the routine with this heading, as if said in this room.
    ReadRoutine {
        timer: u64,
        routine: String,
        area: Option<String>,
    },
    Notify {
        notice: u64,
        delivery: Delivery,
    },
    /// Count a timer that was missed or has failed.
    CountMiss {
        title: String,
        speech: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refusal {
    Expired,
    Repeated,
    /// Too many ids are being remembered.
    Busy,
    /// The yes is for a question that is not open, or whose devices have changed since.
    QuestionEnded,
    /// The yes arrived before its question was asked.
    AnsweredTooEarly,
}

/// An order that waits for a yes.
struct Question {
    order: Order,
    asked: Instant,
    /// Of the devices as they were when it was asked.
    fingerprint: String,
}

pub struct Gate {
    /// By token, oldest first.
    questions: IndexMap<String, Question>,
    pub journal: Journal,
    pub notebook: Notebook,
    pub(super) is_notebook_unsaved: bool,
    pub(super) history: History,
    pub(super) dispatcher: Dispatcher,
    /// How late a delayed command may be.
    pub(super) grace: Duration,
    pub(super) started: Moment,
    last_ticket: u64,
    /// The home whose names the journal has taken in.
    followed: Option<Arc<Home>>,
}

impl Gate {
    /// `lineage` is a random text, for a journal that has none yet.
    pub fn new(config: &Config, mut journal: Journal, lineage: &str, now: &Moment) -> Self {
        journal.resume(now);
        let let_go = journal.timers.settle_all();
        if journal.lineage.is_empty() {
            (journal.lineage, journal.is_unsaved) = (lineage.into(), true);
        }
        let mut gate = Self {
            questions: IndexMap::new(),
            journal,
            notebook: Notebook::default(),
            is_notebook_unsaved: false,
            history: History::default(),
            dispatcher: Dispatcher::new(config),
            grace: Duration::from_secs(config.service.command_ttl.0.into()),
            started: now.clone(),
            last_ticket: 0,
            followed: None,
        };
        if !let_go.is_empty() {
            let speech = Message::PeriodsInDoubt(&let_go).to_string();
            let notice = json!({ "speech": speech, "name": null, "area": null, "seconds": 0, "results": [] });
            gate.leave_notice(NoticeKind::Missed, notice, true, now);
        }
        gate
    }

    pub fn handle(&mut self, event: Event, world: Surroundings) -> Vec<Effect> {
        self.questions.retain(|_, question| world.instant - question.asked < QUESTION_LIFE);
        if let Event::Restored(saved) = event {
            self.journal.restore(*saved, world.moment);
            self.followed = None;
            return self.handle(Event::Tick, world);
        }
        self.follow(world.house.home());
        let mut effects =
            self.react(event, world).unwrap_or_else(|refusal| vec![Effect::Refuse(refusal)]);
        effects.extend(self.publish_notices(world));
        let journal = std::mem::take(&mut self.journal.is_unsaved)
            .then(|| Effect::Save(Store::Timers, self.journal.to_json()));
        let notebook = std::mem::take(&mut self.is_notebook_unsaved)
            .then(|| Effect::Save(Store::Notebook, self.notebook.to_json()));
        journal.into_iter().chain(notebook).chain(effects).collect()
    }

    fn react(&mut self, event: Event, world: Surroundings) -> Result<Vec<Effect>, Refusal> {
        let home = world.house.home();
        match event {
            Event::Order { order, token } => return self.order(*order, token, world),
            Event::Agreed { token, origin } => return self.agreed(&token, origin, world),
            Event::Doubted { token } => {
                let question = self.questions.shift_remove(&token).ok_or(Refusal::QuestionEnded)?;
                return Ok(vec![self.ask(
                    question.order,
                    token,
                    Some(question.fingerprint),
                    world,
                )]);
            }
            Event::ActedElsewhere { id } => {
                if !self.journal.knows(&id, world.moment) {
                    self.journal.remember(&id, world.moment);
                }
            }
            Event::CarriedOut { ticket, reports } => {
                self.dispatcher.last_sent.forget_failures(&reports);
                self.settle_periods(ticket, &reports, home);
            }
            Event::Tick | Event::Restored(_) => return Ok(self.tick(world)),
            Event::TimerRan { timer, ticket, reports } => {
                self.dispatcher.last_sent.forget_failures(&reports);
                self.settle_periods(ticket, &reports, home);
                return Ok(Vec::from_iter(self.timer_ran(timer, reports, world)));
            }
            Event::RoutineRead { timer, steps } => {
                let miss = self.routine_read(timer, steps, world);
                return Ok(miss.into_iter().chain(self.tick(world)).collect());
            }
            Event::Notified { notice, receipt } => self.notified(notice, &receipt, world.instant),
            Event::Unchanged(notice) => {
                self.leave_notice(NoticeKind::Unchanged, notice, true, world.moment)
            }
            Event::Uncancelled(number) => {
                self.journal.timers.uncancel(number, world.moment);
                (self.journal.is_unsaved, self.followed) = (true, None);
            }
            Event::Seen(notices) => self.forget_notices(&notices),
        }
        Ok(Vec::new())
    }

    /// Has all that is stored take in renames, so that it holds through one change after another.
    fn follow(&mut self, home: &Arc<Home>) {
        if !self.followed.replace(home.clone()).is_some_and(|last| Arc::ptr_eq(&last, home)) {
            self.dispatcher.last_sent.follow(home);
            for timer in &mut self.journal.timers.all {
                self.journal.is_unsaved |= timer.follow(home);
            }
        }
    }

    /// The question with this token has had another answer than yes.
    pub fn withdraw(&mut self, token: &str) {
        self.questions.shift_remove(token);
    }

    /// Whether a `Tick` could have any effect.
    pub fn needs_ticks(&self) -> bool {
        !self.journal.timers.all.is_empty()
            || !self.journal.notices.is_empty()
            || self.journal.is_unsaved
    }

    pub fn unseen_notices(&self) -> impl Iterator<Item = &Notice> {
        self.journal.notices.unseen()
    }

    /// How many notices have been dropped unseen since the start.
    pub fn dropped_notices(&self) -> u64 {
        self.journal.notices.dropped
    }

    pub fn timers(&self, now: &Moment) -> Vec<TimerView> {
        self.journal.timers.views(now)
    }

    /// Whether a schedule waits for the box to learn the time.
    pub fn is_stalled(&self, now: &Moment) -> bool {
        self.journal.timers.is_stalled(now)
    }

    fn order(
        &mut self,
        mut order: Order,
        token: String,
        world: Surroundings,
    ) -> Result<Vec<Effect>, Refusal> {
        let is_guess = order.guessed_from.is_some();
        if !is_guess && order.intents.iter().all(Intent::only_reads) {
            let (steps, ticket) =
                self.launch(&order.intents, order.area.as_deref(), &order.origin, world);
            return Ok(vec![Effect::CarryOut { ticket, steps }]);
        }
        self.check(&order.origin, world)?;
        if let Err(hindrance) = self.prepare(&mut order, world) {
            return Ok(self.hindered(hindrance, &order.origin, world));
        }
        // The devices may have been marked since the words were read.
        world.house.mark(&mut order.intents, order.area.as_deref());
        let asks_to_delete = self.aim_deletions(&mut order, world);
        if is_guess || asks_to_delete || order.intents.iter().any(|intent| intent.confirm) {
            return Ok(vec![self.ask(order, token, None, world)]);
        }
        self.carry_out(&order, world)
    }

    fn hindered(
        &mut self,
        hindrance: Hindrance,
        origin: &Origin,
        world: Surroundings,
    ) -> Vec<Effect> {
        let (intent, failure) = *hindrance;
        let mut step = self.dispatcher.step(&intent, None, origin, world);
        step.event = None;
        step.parts
            .iter_mut()
            .for_each(|part| part.route = Route::Settled(Outcome::Failed(failure.clone())));
        self.last_ticket += 1;
        vec![Effect::CarryOut { ticket: self.last_ticket, steps: vec![step] }]
    }

    /// A question that is asked again keeps its `fingerprint`.
    fn ask(
        &mut self,
        order: Order,
        token: String,
        fingerprint: Option<String>,
        world: Surroundings,
    ) -> Effect {
        let (home, intents) = (world.house.home(), order.intents.clone());
        let fingerprint =
            fingerprint.unwrap_or_else(|| home.fingerprint(&intents, order.area.as_deref()));
        if self.questions.len() >= MAX_QUESTIONS {
            self.questions.shift_remove_index(0);
        }
        self.questions.insert(token.clone(), Question { order, asked: world.instant, fingerprint });
        Effect::Ask { token, question: Message::Confirm(home, &intents).to_string(), intents }
    }

    fn agreed(
        &mut self,
        token: &str,
        origin: Origin,
        world: Surroundings,
    ) -> Result<Vec<Effect>, Refusal> {
        if self.questions.get(token).is_some_and(|question| origin.received < question.asked) {
            return Err(Refusal::AnsweredTooEarly);
        }
        let question = self.questions.shift_remove(token);
        self.check(&origin, world)?;
        let Question { order, fingerprint, .. } = question.ok_or(Refusal::QuestionEnded)?;
        let mut order = Order { origin, ..order };
        if world.house.home().fingerprint(&order.intents, order.area.as_deref()) != fingerprint {
            return Err(Refusal::QuestionEnded);
        }
        world.house.mark(&mut order.intents, order.area.as_deref());
        if let Err(hindrance) = self.admit(&order, world) {
            return Ok(self.hindered(hindrance, &order.origin, world));
        }
        let agreed = order.guessed_from.take();
        let agreed =
            agreed.map(|said| Effect::GuessAgreed { said, intents: order.intents.clone() });
        let effects = self.carry_out(&order, world)?;
        Ok(effects.into_iter().chain(agreed).collect())
    }

    fn check(&mut self, origin: &Origin, world: Surroundings) -> Result<(), Refusal> {
        if world.instant > origin.deadline {
            return Err(Refusal::Expired);
        }
        match origin.id_text() {
            Some(id) if self.journal.knows(&id, world.moment) => Err(Refusal::Repeated),
            _ => Ok(()),
        }
    }

    /// For an order that has passed every check.
    fn carry_out(&mut self, order: &Order, world: Surroundings) -> Result<Vec<Effect>, Refusal> {
        let id = order.origin.id_text();
        if id.as_ref().is_some_and(|id| !self.journal.remember(id, world.moment)) {
            return Err(Refusal::Busy);
        }
        let (steps, ticket) =
            self.launch(&order.intents, order.area.as_deref(), &order.origin, world);
        if order.intents.iter().any(|intent| !intent.question) {
            let way_back = WayBack::of(&steps, world.house.home());
            self.history.put(&order.speaker, way_back, world.instant);
        }
        Ok(id
            .map(Effect::ShareId)
            .into_iter()
            .chain([Effect::CarryOut { ticket, steps }])
            .collect())
    }

    /// The steps for intents that have passed every check, whether they were just said or are due,
    /// and the ticket with which their reports are to come back.
    pub(super) fn launch(
        &mut self,
        intents: &[Intent],
        area: Option<&str>,
        origin: &Origin,
        world: Surroundings,
    ) -> (Vec<Step>, u64) {
        self.last_ticket += 1;
        let ticket = self.last_ticket;
        let step = |intent: &Intent| {
            let mut step = self.dispatcher.step(intent, area, origin, world);
            match self.apply_to_kept(intent, area, origin, world) {
                Some(outcome) => step = step.settled(outcome),
                None => self.note_periods(&mut step, ticket, area, world),
            }
            step
        };
        let steps = Vec::from_iter(intents.iter().map(step));
        self.dispatcher.last_sent.note(&steps);
        let periods = self.journal.timers.all.iter_mut().filter(|timer| timer.is_period());
        periods.for_each(|period| period.describe(world.house.home()));
        (steps, ticket)
    }
}

impl Origin {
    fn id_text(&self) -> Option<String> {
        self.id.as_ref().map(plain).filter(|id| !id.is_empty())
    }
}
