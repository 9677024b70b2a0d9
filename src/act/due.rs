//! Timers that are due: their commands are sent once within the grace, and a notice tells the end.
//!
//! A command that certainly reached nobody is tried again until the grace is over. One that may
//! have arrived is never repeated.

use super::dispatch::Dispatcher;
use super::timers::Timer;
use super::{ActionResult, Effect, Gate, Moment, Origin, Receipt, Surroundings};
use crate::home::{
    Action, Device, DeviceReport, Failure, Home, Intent, IntentReport, MissCause, Outcome, Outlet,
};
use crate::language::Message;
use serde_json::json;
use std::time::Duration;

/// How long the notice of a miss is offered again while nobody subscribes. After a broker's
/// restart, its other clients may come back later than piwit.
const SUBSCRIBER_PATIENCE: Duration = Duration::from_secs(60);

/// How far a due timer's commands have got.
#[derive(Default)]
pub(super) struct Run {
    is_on_its_way: bool,
    /// What is still to be sent, each with whether its event has gone out.
    remaining: Vec<(Intent, bool)>,
    /// What has arrived, or has failed for good.
    settled: Vec<IntentReport>,
    /// How the remaining commands failed at the last try.
    failed: Vec<IntentReport>,
}

enum Progress {
    Waiting,
    Sending(Effect),
    /// With the cause, if its commands could not even be tried.
    Ended(Option<MissCause>),
}

/// By how many seconds a due timer is late, unless it is too late to act on.
pub(super) fn lateness(
    timer: &Timer,
    now: &Moment,
    started: &Moment,
    grace: f64,
) -> Result<f64, MissCause> {
    match -timer.left(now) {
        _ if timer.due.boot != now.boot => Err(MissCause::TimeUnknown),
        late if late <= grace => Ok(late),
        _ if timer.due.seconds_since(started) < 0.0 => Err(MissCause::DueWhileOff),
        _ => Err(MissCause::TooLate),
    }
}

impl Gate {
    pub(super) fn tick(&mut self, world: Surroundings) -> Vec<Effect> {
        let mut is_changed = self.journal.timers.anchor(world.moment);
        is_changed |= self.journal.timers.drop_superseded(world.moment);
        let timers = &mut self.journal.timers.all;
        let mut due: Vec<_> = timers.iter_mut().filter(|it| it.is_due(world.moment)).collect();
        due.sort_by(|a, b| a.left(world.moment).total_cmp(&b.left(world.moment)));
        let (mut effects, mut ended) = (Vec::new(), Vec::new());
        for timer in due {
            let grace = self.grace.as_secs_f64();
            let seconds_left =
                lateness(timer, world.moment, &self.started, grace).map(|late| grace - late);
            match advance(timer, seconds_left, &self.dispatcher, world) {
                Progress::Waiting => {}
                Progress::Sending(effect) => {
                    is_changed |= !std::mem::replace(&mut timer.has_fired, true);
                    if let Effect::RunTimer { steps, .. } = &effect {
                        self.dispatcher.last_sent.note(steps, world.house);
                    }
                    effects.push(effect);
                }
                Progress::Ended(cause) => ended.push((timer.number, cause)),
            }
        }
        for (timer, cause) in ended {
            effects.extend(self.end(timer, cause, world));
            is_changed = true;
        }
        effects.extend(self.publish_notices(world));
        is_changed.then(|| self.save()).into_iter().chain(effects).collect()
    }

    pub(super) fn timer_ran(
        &mut self,
        number: u64,
        reports: Vec<IntentReport>,
        world: Surroundings,
    ) -> Vec<Effect> {
        let timer = self.journal.timers.all.iter_mut().find(|timer| timer.number == number);
        // It may have been cancelled meanwhile.
        let Some(run) = timer.and_then(|timer| timer.run.as_mut()) else { return Vec::new() };
        run.take_in(reports, world);
        if !run.remaining.is_empty() {
            return Vec::new();
        }
        let miss = self.end(number, None, world);
        let notices = self.publish_notices(world);
        [self.save()].into_iter().chain(miss).chain(notices).collect()
    }

    /// Removes a timer, unless it repeats, and leaves its notice. Returns the count of a miss, if it was one.
    fn end(
        &mut self,
        number: u64,
        cause: Option<MissCause>,
        world: Surroundings,
    ) -> Option<Effect> {
        let timers = &mut self.journal.timers.all;
        let mut timer = timers.remove(timers.iter().position(|timer| timer.number == number)?);
        let (view, run) = (timer.view(world.moment), timer.run.take().unwrap_or_default());
        let reports = [run.settled, run.failed].concat();
        let results = ActionResult::list(&reports);
        let failures = results.iter().filter(|result| result.reason.is_some()).count();
        let (speech, is_miss) = match &cause {
            // A reminder that no satellite could speak is still given by its notice.
            _ if !results.is_empty() && timer.is_reminder => (Message::TimerFinished(&view), false),
            _ if !results.is_empty() => {
                (Message::Report(world.house.home(), &reports), failures == results.len())
            }
            Some(cause) => (Message::TimerMissed(&view, cause), true),
            None => (Message::TimerFinished(&view), false),
        };
        let speech = speech.to_string();
        let notice = json!({
            "speech": speech,
            "name": timer.name,
            "area": timer.area,
            "seconds": timer.seconds,
            "results": results,
        });
        self.journal.add_notice(is_miss, notice.to_string());
        self.journal.timers.all.extend(timer.repeated(world.moment, self.grace.as_secs_f64()));
        let title = Message::TimerTitle(&view).to_string();
        (is_miss || failures > 0).then_some(Effect::CountMiss { title, speech })
    }

    fn publish_notices(&mut self, world: Surroundings) -> Vec<Effect> {
        let mut effects = Vec::new();
        for notice in &mut self.journal.notices {
            if world.connected.contains(&Outlet::Broker)
                && !std::mem::replace(&mut notice.is_on_its_way, true)
            {
                let delivery = self.dispatcher.notice(notice.is_miss, notice.json.clone());
                effects.push(Effect::Notify { notice: notice.number, delivery });
            }
        }
        effects
    }

    pub(super) fn notified(
        &mut self,
        number: u64,
        receipt: &Receipt,
        world: Surroundings,
    ) -> Vec<Effect> {
        let notices = &mut self.journal.notices;
        let Some(at) = notices.iter().position(|it| it.number == number) else { return Vec::new() };
        let notice = &mut notices[at];
        notice.is_on_its_way = false;
        let is_done = match receipt {
            Ok(()) | Err(Failure::Refused(..)) => true,
            Err(Failure::NoSubscriber) => {
                let since = *notice.unheard_since.get_or_insert(world.instant);
                !notice.is_miss || world.instant - since > SUBSCRIBER_PATIENCE
            }
            Err(_) => false,
        };
        if !is_done {
            return Vec::new();
        }
        notices.remove(at);
        vec![self.save()]
    }
}

/// `seconds_left` is what remains of the grace.
fn advance(
    timer: &mut Timer,
    seconds_left: Result<f64, MissCause>,
    dispatcher: &Dispatcher,
    world: Surroundings,
) -> Progress {
    let seconds_left = match (&timer.run, seconds_left) {
        (Some(run), _) if run.is_on_its_way => return Progress::Waiting,
        (None, _) if timer.has_fired => return Progress::Ended(Some(MissCause::Interrupted)),
        (_, Err(cause)) => return Progress::Ended(Some(cause)),
        (_, Ok(seconds)) => Duration::from_secs_f64(seconds),
    };
    let mut intents = timer.intents();
    match objection(timer, &intents, world) {
        // The list that is still to come may set it right.
        Some(_) if world.house.awaits_devices() => return Progress::Waiting,
        Some(cause) => return Progress::Ended(Some(cause)),
        None => {}
    }
    intents.extend(announcement(timer, world.house.home(), world.moment));
    let remaining = intents.into_iter().map(|intent| (intent, false)).collect();
    let run = timer.run.get_or_insert(Run { remaining, ..Run::default() });
    let origin = Origin::of_timer(world.instant, world.instant + seconds_left);
    let step = |(intent, was_announced): &(Intent, bool)| {
        let mut step = dispatcher.step(intent, timer.area.as_deref(), &origin, world);
        step.event.take_if(|_| *was_announced);
        step
    };
    let steps: Vec<_> = run.remaining.iter().map(step).collect();
    if steps.iter().any(|step| step.has_prospect(world.connected)) {
        run.is_on_its_way = true;
        return Progress::Sending(Effect::RunTimer { timer: timer.number, steps });
    }
    run.take_in(steps.into_iter().map(|step| step.abandon(world.instant)).collect(), world);
    if run.remaining.is_empty() { Progress::Ended(None) } else { Progress::Waiting }
}

/// Has a reminder spoken by the voice satellites of its room, or else by all that need no yes.
fn announcement(timer: &Timer, home: &Home, now: &Moment) -> Option<Intent> {
    let is_satellite =
        |it: &&Device| timer.is_reminder && it.domain == "assist_satellite" && !it.confirm;
    let mut satellites: Vec<_> = home.devices().iter().filter(is_satellite).collect();
    if satellites.iter().any(|it| it.area == timer.area) {
        satellites.retain(|it| it.area == timer.area);
    }
    let mut targets: Vec<_> = satellites.iter().map(|it| it.id.clone()).collect();
    targets.sort();
    let message =
        || ("message".into(), Message::TimerFinished(&timer.view(now)).to_string().into());
    (!targets.is_empty())
        .then(|| Intent::new(Action::Broadcast, targets, [message()].into_iter().collect()))
}

/// Why the gate would not pass a timer's commands as the devices now are.
fn objection(timer: &Timer, intents: &[Intent], world: Surroundings) -> Option<MissCause> {
    let (mut marked, area) = (intents.to_vec(), timer.area.as_deref());
    world.house.mark(&mut marked, area);
    if marked.iter().zip(intents).any(|(now, then)| now.confirm && !then.confirm) {
        return Some(MissCause::NewlyGuarded);
    }
    if timer.has_lost_a_group(world.house.home()) {
        return Some(MissCause::DevicesChanged);
    }
    let agreed = timer.fingerprint.as_ref()?;
    (*agreed != world.house.home().fingerprint(intents, area)).then_some(MissCause::DevicesChanged)
}

impl Run {
    /// Takes a report for each remaining command, and keeps what is worth another try.
    fn take_in(&mut self, reports: Vec<IntentReport>, world: Surroundings) {
        let may_yet_work = |report: &DeviceReport| match &report.outcome {
            Outcome::Failed(Failure::DeviceGone) => world.house.awaits_devices(),
            Outcome::Failed(failure) => failure.is_transient(),
            _ => false,
        };
        self.is_on_its_way = false;
        self.failed.clear();
        for (report, (_, was_announced)) in
            reports.into_iter().zip(std::mem::take(&mut self.remaining))
        {
            let (again, settled): (Vec<_>, _) =
                report.devices.iter().cloned().partition(may_yet_work);
            if !again.is_empty() {
                let targets = again.iter().filter_map(|it| Some(it.device.as_ref()?.id.clone()));
                let intent = Intent { targets: targets.collect(), ..report.intent.clone() };
                self.remaining.push((intent, was_announced || report.was_announced));
                self.failed.push(IntentReport { devices: again, ..report.clone() });
            }
            self.settled.extend(
                (!settled.is_empty()).then_some(IntentReport { devices: settled, ..report }),
            );
        }
    }
}
