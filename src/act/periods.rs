//! Commands that hold for a while, as in "fan on for ten minutes".
//!
//! A period is a timer with a `Hold` for each of its devices, and a device has at most one hold in
//! force. Any later command for the device ends it. Since a command may fail, both the start and
//! the end are provisional until its receipt is in: see `Gate::settle_periods`.

use super::step::{Part, Route, Step};
use super::timers::{self, Timer, Timers};
use super::undo::WayBack;
use super::{Gate, Moment, Surroundings};
use crate::home::{
    Action, Arrival, Device, DeviceRef, Failure, Home, Intent, IntentReport, Outcome, Period,
    Return, State, Switching, effect, wired,
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// Beside switching off and locking, these can set nothing going, however late they come.
const HARMLESS: [Action; 6] = [
    Action::ClimateSetTemperature,
    Action::SetVolume,
    Action::MediaPause,
    Action::MediaPlayerMute,
    Action::VacuumReturnToBase,
    Action::LawnMowerDock,
];

/// One device's part in a period.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub(super) struct Hold {
    pub device: DeviceRef,
    /// How it was before its first period, if that is known.
    pub before: Option<State>,
    /// The commands that put it back.
    pub back: Vec<(Action, Map<String, Value>)>,
    /// They are sent however late, until they arrive. Others expire.
    pub is_owed: bool,
    /// A person has confirmed the period, with its end.
    pub is_agreed: bool,
    /// They may have been sent. Stored before they are.
    pub has_fired: bool,
    /// The id under which they were last sent. The device may be renamed before the receipt comes.
    #[serde(skip)]
    pub sent_as: Option<String>,
    /// The command that starts it, while that is on its way.
    pub started_by: Option<Sending>,
    /// The later commands that are on their way to its device.
    pub ended_by: Vec<Sending>,
}

/// A command that is on its way.
#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Sending {
    /// Of all that was sent with it.
    ticket: u64,
    /// The id under which its receipt comes. None for an intent with a topic of its own.
    target: Option<String>,
    /// It switches off or locks.
    secures: bool,
}

impl Hold {
    pub fn new(
        device: DeviceRef,
        before: Option<State>,
        back: &[Intent],
        switching: Switching,
    ) -> Self {
        let is_safe =
            |it: &Intent| it.action == switching.securing() || HARMLESS.contains(&it.action);
        Self {
            device,
            before,
            back: back.iter().map(|it| (it.action.clone(), it.slots.clone())).collect(),
            is_owed: back.iter().all(is_safe),
            ..Self::default()
        }
    }

    pub fn is_in_force(&self) -> bool {
        self.ended_by.is_empty()
    }

    /// Whether no receipt is awaited that could still change it.
    pub fn is_settled(&self) -> bool {
        self.is_in_force() && self.started_by.is_none()
    }

    /// The commands that put its device back. There are none while that is missing.
    pub fn end(&self, home: &Home) -> Vec<Intent> {
        let Some(id) = home.find(&self.device).map(|at| &home.devices()[at].id) else {
            return Vec::new();
        };
        let command = |(action, slots): (Action, _)| Intent::new(action, vec![id.clone()], slots);
        self.back.iter().cloned().map(command).collect()
    }

    /// Takes in receipts. Returns whether it is still there.
    ///
    /// Where it is not known whether a command has arrived, the safer reading counts: an end that
    /// switches off stays, unless it could undo that command, and one that switches on goes.
    fn settle(&mut self, arrival: &impl Fn(&Sending) -> Option<Arrival>) -> bool {
        let has_started = match self.started_by.as_ref().and_then(arrival) {
            Some(arrival) => {
                self.started_by = None;
                arrival == Arrival::Yes || arrival == Arrival::Maybe && self.is_owed
            }
            None => true,
        };
        let ends_it = |later: &Sending| match arrival(later) {
            Some(Arrival::Maybe) => !(self.is_owed && later.secures),
            arrival => arrival == Some(Arrival::Yes),
        };
        let is_ended = self.ended_by.iter().any(ends_it);
        self.ended_by.retain(|later| arrival(later).is_none());
        has_started && !is_ended
    }
}

impl Timer {
    /// Two commands of one request may give a device a hold each, as "on, and at 30%" does.
    pub(super) fn add_hold(&mut self, hold: Hold) {
        match self.holds.iter_mut().find(|known| known.device == hold.device) {
            Some(known) => {
                known.is_owed &= hold.is_owed;
                let new =
                    Vec::from_iter(hold.back.into_iter().filter(|it| !known.back.contains(it)));
                known.back.extend(new);
            }
            None => self.holds.push(hold),
        }
    }

    /// For a timer that was stored while commands were on their way, whose receipts are lost.
    pub(super) fn settle_all(&mut self) {
        self.holds.retain_mut(|hold| hold.settle(&|_| Some(Arrival::Maybe)));
    }
}

impl Timers {
    /// Whether the device with this id has a period.
    pub(super) fn holds(&self, id: &str) -> bool {
        self.all.iter().flat_map(|timer| &timer.holds).any(|hold| hold.device.id == id)
    }

    /// A device's hold that is in force, with its timer.
    fn hold_of(&self, device: usize, home: &Home) -> Option<(&Timer, &Hold)> {
        let all = self.all.iter().flat_map(|timer| timer.holds.iter().map(move |it| (timer, it)));
        all.filter(|(_, hold)| hold.is_in_force())
            .rfind(|it| home.find(&it.1.device) == Some(device))
    }

    /// Takes in receipts. Returns whether anything has changed.
    fn settle(
        &mut self,
        arrival: impl Fn(&Sending) -> Option<Arrival>,
        home: Option<&Home>,
    ) -> bool {
        let is_concerned = |hold: &Hold| {
            hold.started_by.iter().chain(&hold.ended_by).any(|it| arrival(it).is_some())
        };
        let (mut has_changed, mut held) = (false, Vec::new());
        // From the newest, since a device's newer hold takes the place of an older one.
        for at in (0..self.all.len()).rev() {
            let timer = &mut self.all[at];
            if !timer.holds.iter().any(is_concerned) {
                continue;
            }
            timer.holds.retain_mut(|hold| hold.settle(&arrival) && !held.contains(&hold.device));
            held.extend(
                timer.holds.iter().filter(|it| it.is_settled()).map(|it| it.device.clone()),
            );
            home.into_iter().for_each(|home| timer.describe(home));
            if !timer.is_period() {
                self.all.remove(at);
            }
            has_changed = true;
        }
        has_changed
    }

    /// At the start: the receipts of an earlier run are lost. Returns the names of the devices that
    /// lose their period by that.
    pub(super) fn settle_all(&mut self) -> Vec<String> {
        let mut held =
            Vec::from_iter(self.all.iter().flat_map(|it| &it.holds).map(|it| it.device.clone()));
        self.settle(|_| Some(Arrival::Maybe), None);
        held.retain(|device| !self.holds(&device.id));
        held.dedup();
        held.iter().map(|device| device.label().into()).collect()
    }

    /// A group's hold becomes one for each member, if a command reaches only some of those.
    fn split_groups(&mut self, reached: &[usize], home: &Home) {
        for timer in &mut self.all {
            let split = |hold: Hold| {
                let group = home.find(&hold.device).filter(|at| !reached.contains(at));
                let members =
                    Vec::from_iter(group.into_iter().flat_map(|at| home.reached_by(at).skip(1)));
                let numbers: Option<Vec<_>> =
                    members.iter().map(|it| home.number(&it.id)).collect();
                if !numbers.is_some_and(|all| all.iter().any(|at| reached.contains(at))) {
                    return vec![hold];
                }
                let own = members.into_iter().filter(|it| it.discovery.members.is_empty());
                own.map(|it| Hold { device: DeviceRef::of(it), ..hold.clone() }).collect()
            };
            timer.holds = std::mem::take(&mut timer.holds).into_iter().flat_map(split).collect();
        }
    }
}

/// A period that a request has ended, or taken over from, for an undo to bring back.
#[derive(Clone)]
pub(super) struct Displaced {
    pub due: Moment,
    pub hold: Hold,
}

impl Gate {
    /// Works out how each device of a command is to go back. `earlier` is the speaker's last request.
    pub(super) fn plan_period(
        &self,
        intent: &mut Intent,
        earlier: Option<&WayBack>,
        world: Surroundings,
    ) -> Result<(), Failure> {
        let Some(period) = intent.period.as_ref().filter(|it| it.returns.is_empty()) else {
            return Ok(());
        };
        if period.appointment.is_none() {
            timers::length(period.seconds)?;
        }
        let (home, mut returns, mut is_first) = (world.house.home(), Vec::new(), true);
        for at in intent.targets.iter().filter_map(|id| home.number(id)) {
            let (device, running) = (&home.devices()[at], self.journal.timers.hold_of(at, home));
            let before = match (
                running,
                earlier.filter(|_| period.has_begun).and_then(|it| it.before(at, home)),
            ) {
                (Some((_, hold)), _) => hold.before.clone(),
                (None, Some(before)) => before,
                (None, None) => self.dispatcher.last_sent.best_state(device, world.house),
            };
            let inherited = running.map_or(Vec::new(), |(_, hold)| hold.end(home));
            is_first &= running.is_none();
            returns.push(way_back(intent, device, before, inherited)?);
        }
        // "Heater on for ten minutes" asks for an end, even if the heater is on already.
        if is_first && returns.iter().all(|it| it.commands.is_empty()) {
            for it in &mut returns {
                let device = home.device(&it.target).expect("it was just found");
                if intent
                    .opposite()
                    .is_some_and(|end| end.action == Switching::of(&device.domain).securing())
                {
                    *it = way_back(intent, device, None, Vec::new())?;
                }
            }
        }
        intent.period.as_mut().expect("it has one").returns = returns;
        Ok(())
    }

    /// For a step that is about to be sent: ends the periods of the devices that it reaches, and
    /// starts its own. Both wait for the receipts that come with this ticket.
    pub(super) fn note_periods(
        &mut self,
        step: &mut Step,
        ticket: u64,
        area: Option<&str>,
        world: Surroundings,
    ) {
        if step.intent.question {
            return;
        }
        let (Step { intent, parts, .. }, home) = (&mut *step, world.house.home());
        let seconds = intent.period.as_mut().map(|period| period.fix_length(world.moment));
        for part in parts.iter_mut() {
            if intent.period.as_ref().is_some_and(|it| it.has_begun) && part.is_so_already(intent) {
                part.route = Route::Settled(Outcome::Told);
            }
            if part.outcome().is_some_and(|outcome| outcome.arrival() == Arrival::No) {
                continue;
            }
            let switching = part.device.as_ref().map(|device| Switching::of(&device.domain));
            let secures = switching.is_some_and(|it| intent.action == it.securing());
            let sending =
                Sending { ticket, target: part.device.as_ref().map(|it| it.id.clone()), secures };
            self.end_periods_for(part, &sending, area, world);

            let returns = intent.period.iter().flat_map(|period| &period.returns);
            let own = returns.into_iter().find(|it| Some(&it.target) == sending.target.as_ref());
            let (Some(own), Some(switching), Some(seconds)) =
                (own.filter(|it| !it.commands.is_empty()), switching, seconds)
            else {
                continue;
            };
            let hold = Hold::new(
                home.device_ref(&own.target),
                own.before.clone(),
                &own.commands,
                switching,
            );
            let timers = &mut self.journal.timers;
            let is_sibling = |timer: &Timer| {
                let mut starts = timer.holds.iter().flat_map(|hold| &hold.started_by);
                timer.seconds == seconds && starts.any(|start| start.ticket == ticket)
            };
            let at = timers.all.iter().position(is_sibling).unwrap_or_else(|| {
                timers.add_all([Timer::new(seconds, area, world.moment)]);
                timers.all.len() - 1
            });
            timers.all[at].add_hold(Hold {
                is_agreed: intent.confirm,
                started_by: Some(sending),
                ..hold
            });
            part.period = Some(timers.all[at].number);
            self.journal.is_unsaved = true;
        }
        if parts.iter().all(|part| matches!(part.outcome(), Some(Outcome::Told)))
            && intent.period.is_some()
        {
            step.event = None;
        }
    }

    fn end_periods_for(
        &mut self,
        part: &mut Part,
        sending: &Sending,
        area: Option<&str>,
        world: Surroundings,
    ) {
        let home = world.house.home();
        let target = part.device.as_ref().and_then(|device| home.number(&device.id));
        let reached = target.into_iter().flat_map(|at| home.reached_by(at));
        let reached = Vec::from_iter(reached.filter_map(|device| home.number(&device.id)));
        self.history.forget_periods(&reached, home);
        self.journal.timers.split_groups(&reached, home);
        // An intent of the owner's, or a second entry for the same plug, may send just what a device takes.
        let messages = if let Route::Send(delivery) = &part.route {
            delivery.outgoing.publications()
        } else {
            &[]
        };
        let is_reached = |at: usize| {
            home.reached_by(at)
                .any(|it| home.number(&it.id).is_some_and(|at| reached.contains(&at)))
                || messages
                    .iter()
                    .any(|message| wired::switches(message, &home.devices()[at], area))
        };
        for timer in &mut self.journal.timers.all {
            let due = world.moment.plus(timer.left(world.moment));
            for hold in &mut timer.holds {
                let is_own = hold.started_by.as_ref().is_some_and(|it| it.ticket == sending.ticket);
                if !is_own && home.find(&hold.device).is_some_and(is_reached) {
                    if hold.is_in_force() {
                        part.displaced.push(Displaced { due: due.clone(), hold: hold.clone() });
                        part.ended.extend(hold.end(home));
                    }
                    hold.ended_by.push(sending.clone());
                    self.journal.is_unsaved = true;
                }
            }
        }
    }

    /// Takes in what came of the steps that were sent with a ticket.
    pub(super) fn settle_periods(&mut self, ticket: u64, reports: &[IntentReport], home: &Home) {
        let arrival = |sending: &Sending| {
            let of_each = reports.iter().map(|report| report.arrival(sending.target.as_deref()));
            (sending.ticket == ticket).then(|| of_each.max().unwrap_or(Arrival::No))
        };
        self.journal.is_unsaved |= self.journal.timers.settle(arrival, Some(home));
    }
}

impl Period {
    /// From its start a period is elapsed time, whatever is done to the clock or the time zone.
    fn fix_length(&mut self, now: &Moment) -> f64 {
        let until = self.appointment.and_then(|appointment| now.seconds_until(appointment).ok());
        self.seconds = until.unwrap_or(self.seconds);
        self.seconds
    }
}

/// `inherited` is the end of the period that the device has already.
fn way_back(
    intent: &Intent,
    device: &Device,
    before: Option<State>,
    inherited: Vec<Intent>,
) -> Result<Return, Failure> {
    let switching = Switching::of(&device.domain);
    let alone = Intent { targets: vec![device.id.clone()], ..intent.clone() };
    let opposite = alone.opposite().filter(|_| switching != Switching::Start);
    let (mut commands, before) = match (effect::inverse(intent, device, before.as_ref()), opposite)
    {
        (Some(commands), _) => (commands, before),
        // What is switched on from an unknown state is taken to have been off. The reverse is never taken as known.
        (None, Some(end)) if end.action == switching.securing() => {
            let before = effect::after(&end, device, None);
            (vec![end], Some(before))
        }
        (None, Some(end)) => (vec![end], None),
        (None, None) => return Err(Failure::NoWayBack),
    };
    // What was off goes off again, and needs nothing else put back.
    if !commands.iter().any(|it| it.action == switching.securing()) {
        let is_needed = |it: &Intent| {
            !it.does_the_same(intent) && !commands.iter().any(|own| own.does_the_same(it))
        };
        commands.extend(Vec::from_iter(inherited.into_iter().filter(is_needed)));
    }
    Ok(Return { target: device.id.clone(), before, commands })
}
