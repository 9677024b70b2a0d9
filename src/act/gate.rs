//! The one gate before every outlet. It checks expiry, repeats and confirmation.

use super::dispatch::Dispatcher;
use super::undo::{History, WayBack};
use super::{Delivery, Journal, Moment, Notebook, Receipt, Step, Surroundings};
use crate::base::json::plain;
use crate::base::versioned::Versioned;
use crate::config::Config;
use crate::home::{Intent, IntentReport, Outcome, TimerView};
use crate::language::Message;
use indexmap::IndexMap;
use serde_json::Value;
use std::time::{Duration, Instant};

/// Beyond this many open questions, the oldest ends.
const MAX_QUESTIONS: usize = 64;
/// How long a person has to answer.
const QUESTION_LIFE: Duration = Duration::from_secs(60);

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
    /// The question with this token has had another answer than yes.
    Withdrawn { token: String },
    /// Another box of the group has acted on a request with this id.
    ActedElsewhere { id: String },
    /// The commands for the devices with these ids did not get through.
    Undelivered { devices: Vec<String> },
    /// Time has passed.
    Tick,
    /// What came of an `Effect::RunTimer`.
    TimerRan { timer: u64, reports: Vec<IntentReport> },
    /// What came of an `Effect::Notify`.
    Notified { notice: u64, receipt: Receipt },
}

/// An order or a yes leads to exactly one of `Ask`, `Refuse` and `CarryOut`.
pub enum Effect {
    /// Store this as the journal, before any later effect, so that a crash can't lead to a repeat.
    Save(Vec<u8>),
    /// The same for the lists and notes.
    SaveNotebook(Vec<u8>),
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

    CarryOut(Vec<Step>),
    /// Tell the group's other boxes that a request with this id was acted on.
    ShareId(String),
    RunTimer {
        timer: u64,
        steps: Vec<Step>,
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
    pub(super) journal: Journal,
    pub notebook: Notebook,
    pub(super) history: History,
    pub(super) dispatcher: Dispatcher,
    /// How late a delayed command may be.
    pub(super) grace: Duration,
    pub(super) started: Moment,
}

impl Gate {
    pub fn new(config: &Config, mut journal: Journal, now: &Moment) -> Self {
        journal.resume(now);
        journal.timers.resume();
        Self {
            questions: IndexMap::new(),
            journal,
            notebook: Notebook::default(),
            history: History::default(),
            dispatcher: Dispatcher::new(config),
            grace: Duration::from_secs(config.service.command_ttl.0.into()),
            started: now.clone(),
        }
    }

    pub fn handle(&mut self, event: Event, world: Surroundings) -> Vec<Effect> {
        self.questions.retain(|_, question| world.instant - question.asked < QUESTION_LIFE);
        let effects = match event {
            Event::Order { order, token } => self.order(*order, token, world),
            Event::Agreed { token, origin } => self.agreed(&token, origin, world),
            Event::Withdrawn { token } => {
                self.questions.shift_remove(&token);
                Ok(Vec::new())
            }
            Event::ActedElsewhere { id } => {
                let is_new = !self.journal.knows(&id, world.moment)
                    && self.journal.remember(&id, world.moment);
                Ok(Vec::from_iter(is_new.then(|| self.save())))
            }
            Event::Undelivered { devices } => {
                self.dispatcher.last_sent.forget(&devices);
                Ok(Vec::new())
            }
            Event::Tick => Ok(self.tick(world)),
            Event::TimerRan { timer, reports } => Ok(self.timer_ran(timer, reports, world)),
            Event::Notified { notice, receipt } => Ok(self.notified(notice, &receipt, world)),
        };
        effects.unwrap_or_else(|refusal| vec![Effect::Refuse(refusal)])
    }

    /// Whether a `Tick` could have any effect.
    pub fn needs_ticks(&self) -> bool {
        self.journal.timers.len() + self.journal.notices.len() > 0
    }

    pub fn timer_count(&self) -> usize {
        self.journal.timers.len()
    }

    pub fn timers(&self, now: &Moment) -> Vec<TimerView> {
        self.journal.timers.views(now)
    }

    /// Whether a schedule waits for the box to learn the time.
    pub fn is_stalled(&self, now: &Moment) -> bool {
        self.journal.timers.is_stalled(now)
    }

    pub(super) fn save(&self) -> Effect {
        Effect::Save(self.journal.to_json())
    }

    fn order(
        &mut self,
        mut order: Order,
        token: String,
        world: Surroundings,
    ) -> Result<Vec<Effect>, Refusal> {
        let is_guess = order.guessed_from.is_some();
        if !is_guess && order.intents.iter().all(Intent::only_reads) {
            return Ok(vec![Effect::CarryOut(self.steps(&order, world))]);
        }
        self.check(&order.origin, world)?;
        if let Err(hindrance) = self.prepare(&mut order, world) {
            let (intent, failure) = *hindrance;
            let mut step = self.dispatcher.step(&intent, None, &order.origin, world);
            step.event = None;
            return Ok(vec![Effect::CarryOut(vec![step.settled(Outcome::Failed(failure))])]);
        }
        // The devices may have been marked since the words were read.
        world.house.mark(&mut order.intents, order.area.as_deref());
        let asks_to_cancel = self.aim_cancellations(&mut order, world);
        if is_guess || asks_to_cancel || order.intents.iter().any(|intent| intent.confirm) {
            return Ok(vec![self.ask(order, token, world)]);
        }
        self.carry_out(&order, world)
    }

    fn ask(&mut self, order: Order, token: String, world: Surroundings) -> Effect {
        let (home, intents) = (world.house.home(), order.intents.clone());
        let fingerprint = home.fingerprint(&intents, order.area.as_deref());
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
        let steps = self.steps(order, world);
        self.dispatcher.last_sent.note(&steps, world.house);
        let changes = || order.intents.iter().filter(|intent| !intent.question);
        if changes().next().is_some() {
            self.history.put(
                &order.speaker,
                WayBack::of(&steps, world.house.home()),
                world.instant,
            );
        }
        let changes_timers = changes().any(|intent| intent.action.is_about_timers());
        let save = (id.is_some() || changes_timers).then(|| self.save());
        let save_notebook = changes().any(Intent::is_for_notebook);
        Ok(save
            .into_iter()
            .chain(save_notebook.then(|| Effect::SaveNotebook(self.notebook.to_json())))
            .chain(id.map(Effect::ShareId))
            .chain([Effect::CarryOut(steps)])
            .collect())
    }

    fn steps(&mut self, order: &Order, world: Surroundings) -> Vec<Step> {
        let (area, origin) = (order.area.as_deref(), &order.origin);
        let step = |intent: &Intent| {
            let step = self.dispatcher.step(intent, area, origin, world);
            match self.apply_to_kept(intent, order, world) {
                Some(outcome) => step.settled(outcome),
                None => step,
            }
        };
        order.intents.iter().map(step).collect()
    }
}

impl Origin {
    fn id_text(&self) -> Option<String> {
        self.id.as_ref().map(plain).filter(|id| !id.is_empty())
    }
}
