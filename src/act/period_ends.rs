//! Periods that are over: each device is put back.
//!
//! An end that is owed is tried until it has arrived, however long that takes, and whatever has
//! been marked since. Any other expires with the grace, and is never sent a second time.

use super::periods::Hold;
use super::run::{RETRY_EVERY, Run};
use super::timers::Timer;
use super::{Effect, Gate, Origin, Surroundings};
use crate::base::template::Payload;
use crate::home::{Arrival, Device, Failure, Home, Intent, IntentReport, MissCause, Outcome};
use std::time::Duration;

/// The wait between two tries grows to this share of the lateness, and up to the limit.
const BACKOFF: f64 = 0.05;
const LONGEST_WAIT: Duration = Duration::from_secs(10);
/// An end starts and ends no other period, so nothing waits for its ticket.
const NO_TICKET: u64 = 0;

impl Gate {
    /// For a period that is due. `timely` is whether the grace still runs.
    pub(super) fn advance_period(
        &mut self,
        number: u64,
        timely: Result<Duration, MissCause>,
        world: Surroundings,
    ) -> Vec<Effect> {
        let home = world.house.home();
        let Some(timer) = self.journal.timers.get_mut(number) else { return Vec::new() };
        let mut run = timer.run.take().unwrap_or_default();
        let (area, count) = (timer.area.clone(), timer.holds.len());
        let is_free = !run.is_on_its_way;
        timer.holds.retain(|hold| {
            let cause = objection(hold, &timely, area.as_deref(), world)
                .filter(|_| is_free && hold.is_settled());
            run.causes.extend(cause.clone().map(|cause| (hold.end(home), cause)));
            cause.is_none()
        });
        self.journal.is_unsaved |= timer.holds.len() < count;

        let is_ready = is_free && run.next_try <= Some(world.instant);
        let ready =
            Vec::from_iter(timer.holds.iter_mut().filter(|hold| is_ready && hold.is_settled()));
        let ends = Intent::merged(ready.iter().flat_map(|hold| hold.end(home)));
        let expiry =
            timely.ok().filter(|_| !ready.iter().all(|hold| hold.is_owed)).unwrap_or(self.grace);
        let origin = Origin::of_timer(world.instant, world.instant + expiry);
        let step = |intent: &Intent| {
            let mut step = self.dispatcher.step(intent, area.as_deref(), &origin, world);
            step.event.take_if(|_| run.announced.contains(&intent.to_string()));
            step
        };
        let steps = Vec::from_iter(ends.iter().map(step));
        let mut effects = Vec::new();
        if steps.iter().any(|step| step.has_prospect(world.connected)) {
            let needs_record = ready.iter().any(|hold| !may_be_repeated(hold, home));
            for hold in ready.into_iter().filter(|hold| home.find(&hold.device).is_some()) {
                hold.sent_as = Some(hold.device.id.clone());
                // A flag that changed with each try of an owed end would wear the card.
                self.journal.is_unsaved |=
                    !may_be_repeated(hold, home) && !std::mem::replace(&mut hold.has_fired, true);
            }
            run.is_on_its_way = true;
            self.dispatcher.last_sent.note(&steps);
            effects.push(Effect::RunTimer {
                timer: number,
                ticket: NO_TICKET,
                steps,
                needs_record,
            });
        } else if !ready.is_empty() {
            let missing = ready
                .iter()
                .filter(|hold| home.find(&hold.device).is_none())
                .map(|hold| gone(hold));
            run.failed =
                steps.into_iter().map(|step| step.abandon(world.instant)).chain(missing).collect();
        }
        let is_over = !timer.is_period();
        timer.run = Some(run);
        effects.extend(is_over.then(|| self.end(number, None, world)).flatten());
        effects
    }

    /// Takes in what came of sending a period's end.
    pub(super) fn period_ran(
        &mut self,
        number: u64,
        reports: Vec<IntentReport>,
        world: Surroundings,
    ) -> Option<Effect> {
        let (home, timer) = (world.house.home(), self.journal.timers.get_mut(number)?);
        let wait = Duration::from_secs_f64(BACKOFF * -timer.left(world.moment).min(0.0))
            .clamp(RETRY_EVERY, LONGEST_WAIT);
        let Timer { holds, run: Some(run), .. } = timer else { return None };
        (run.is_on_its_way, run.next_try) = (false, Some(world.instant + wait));
        run.failed.clear();
        for report in reports {
            run.announced.extend(report.was_announced.then(|| report.intent.to_string()));
            for one in &report.devices {
                let id = one.device.as_ref().map(|device| &device.id);
                let Some(hold) = holds.iter_mut().find(|hold| hold.sent_as.as_ref() == id) else {
                    continue;
                };
                let is_done = match (one.outcome.arrival(), &one.outcome) {
                    (Arrival::Yes, _) => true,
                    (Arrival::Maybe, _) => !may_be_repeated(hold, home),
                    (_, Outcome::Failed(why)) => !hold.is_owed && !why.is_transient(),
                    _ => false,
                };
                let had_fired = std::mem::take(&mut hold.has_fired);
                hold.back.retain(|(action, slots)| {
                    !is_done || (action, slots) != (&report.intent.action, &report.intent.slots)
                });
                self.journal.is_unsaved |= is_done || had_fired;
                Run::file(if is_done { &mut run.settled } else { &mut run.failed }, &report, one);
            }
        }
        holds.iter_mut().for_each(|hold| hold.sent_as = None);
        holds.retain(|hold| !hold.back.is_empty());
        if timer.is_period() {
            timer.describe(home);
            return None;
        }
        self.end(number, None, world)
    }
}

/// Why an end is given up.
fn objection(
    hold: &Hold,
    timely: &Result<Duration, MissCause>,
    area: Option<&str>,
    world: Surroundings,
) -> Option<MissCause> {
    let home = world.house.home();
    let is_guarded = || hold.end(home).iter().any(|end| world.house.asks_for(end, area));
    match timely {
        _ if hold.has_fired && !may_be_repeated(hold, home) => Some(MissCause::Interrupted),
        _ if hold.is_owed => None,
        Err(_) if home.find(&hold.device).is_none() => Some(MissCause::DevicesChanged),
        Err(cause) => Some(cause.clone()),
        Ok(_) => (!hold.is_agreed && is_guarded()).then_some(MissCause::NewlyGuarded),
    }
}

/// Whether an end is sent again if it is not known to have arrived. A second "off" does no harm,
/// but a second press of a gate's button would open it.
fn may_be_repeated(hold: &Hold, home: &Home) -> bool {
    let toggles = |device: &Device| {
        device.payload.as_ref().is_some_and(Payload::repeats_itself)
            || device
                .discovery
                .switching
                .split_once('\n')
                .is_some_and(|(on, rest)| !on.is_empty() && rest.lines().next() == Some(on))
    };
    hold.is_owed && !home.find(&hold.device).is_some_and(|at| toggles(&home.devices()[at]))
}

fn gone(hold: &Hold) -> IntentReport {
    let (action, slots) = hold.back[0].clone();
    IntentReport::failed(
        Intent::new(action, Vec::new(), slots),
        vec![Some(hold.device.stand_in())],
        &Failure::DeviceGone,
    )
}
