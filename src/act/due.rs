//! Timers that are due: their commands are sent once within the grace, and a notice tells the end.
//!
//! A command that certainly reached nobody is tried again until the grace is over. One that may
//! have arrived is never repeated.

use super::command::{Agreement, Target};
use super::notices::NoticeKind;
use super::run::{Pending, RETRY_EVERY, Run};
use super::timers::Timer;
use super::{ActionResult, Effect, Gate, Moment, Origin, ResultKind, Step, Surroundings};
use crate::home::{Action, Device, Home, Intent, IntentReport, MissCause, TimerView};
use crate::language::Message;
use serde_json::json;
use std::time::Duration;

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
        let (now, grace) = (world.moment, self.grace.as_secs_f64());
        self.journal.is_unsaved |= self.journal.timers.anchor(now, grace);
        let mut due = Vec::from_iter(self.journal.timers.all.iter().filter(|it| it.is_due(now)));
        // Of a period's end and a command for the same moment, the command is the later one.
        let order = |timer: &Timer| (timer.left(now).round() as i64, !timer.is_period());
        due.sort_by_key(|timer| order(timer));
        let mut effects = Vec::new();
        for number in Vec::from_iter(due.iter().map(|timer| timer.number)) {
            let Some(timer) = self.journal.timers.get_mut(number) else { continue };
            let timely = lateness(timer, now, &self.started, grace)
                .map(|late| Duration::from_secs_f64(grace - late));
            effects.extend(match timer.is_period() {
                true => self.advance_period(number, timely, world),
                false => match self.advance(number, timely, world) {
                    Ok(effect) => Vec::from_iter(effect),
                    Err(cause) => Vec::from_iter(self.end(number, Some(cause), world)),
                },
            });
        }
        effects
    }

    /// For a timer that is due and is no period. `timely` is what remains of the grace.
    fn advance(
        &mut self,
        number: u64,
        timely: Result<Duration, MissCause>,
        world: Surroundings,
    ) -> Result<Option<Effect>, MissCause> {
        let home = world.house.home();
        let Some(timer) = self.journal.timers.get_mut(number) else { return Ok(None) };
        match &timer.run {
            Some(run) if run.is_on_its_way => return Ok(None),
            None if timer.has_fired => return Err(MissCause::Interrupted),
            _ => {}
        }
        let origin = Origin::of_timer(world.instant, world.instant + timely?);
        if timer.run.is_none() {
            let intents = match timer.intents(home) {
                // The list that is still to come may set it right.
                Err(_) if !home.is_complete => return Ok(None),
                intents => intents?,
            };
            let targets = timer.commands.iter().map(|command| command.targets.clone());
            let spoken =
                announcement(timer, home, world.moment).map(|it| (Target::all(&it, home), it));
            let all = targets
                .zip(intents)
                .chain(spoken)
                .map(|(targets, intent)| Pending::new(intent, targets));
            timer.run = Some(Run { remaining: all.collect(), ..Run::default() });
        }
        let (area, agreed) = (timer.area.clone(), timer.agreed.clone());
        let mut run = timer.run.take().unwrap_or_default();
        let unread =
            run.remaining.iter().find(|it| it.is_unread).and_then(|it| it.intent.own_key());
        let effect = match unread.map(str::to_owned) {
            _ if run.next_try > Some(world.instant) => Ok(None),
            Some(routine) => Ok(Some(Effect::ReadRoutine { timer: number, routine, area })),
            None => {
                self.try_sending(&mut run, &agreed, area.as_deref(), &origin, world).map(|steps| {
                    steps.map(|(steps, ticket)| Effect::RunTimer {
                        timer: number,
                        ticket,
                        steps,
                        needs_record: true,
                    })
                })
            }
        };
        run.is_on_its_way = matches!(effect, Ok(Some(_)));
        let is_over = !run.is_on_its_way && run.remaining.is_empty();
        if let Some(timer) = self.journal.timers.get_mut(number) {
            let fires = matches!(effect, Ok(Some(Effect::RunTimer { .. })));
            self.journal.is_unsaved |= fires && !timer.has_fired;
            (timer.has_fired, timer.run) = (timer.has_fired || fires, Some(run));
        }
        if is_over && effect.is_ok() { Ok(self.end(number, None, world)) } else { effect }
    }

    /// Puts a run's remaining commands to the gate as the devices now are. Returns their steps,
    /// unless none of them could get anywhere.
    fn try_sending(
        &mut self,
        run: &mut Run,
        agreed: &[Agreement],
        area: Option<&str>,
        origin: &Origin,
        world: Surroundings,
    ) -> Result<Option<(Vec<Step>, u64)>, MissCause> {
        let home = world.house.home();
        let aimed = Vec::from_iter(run.remaining.iter().filter_map(|pending| pending.aimed(home)));
        let mut intents =
            Vec::from_iter(aimed.iter().map(|it| Intent { confirm: false, ..it.intent.clone() }));
        self.plan(&mut intents, None, world).map_err(|hindrance| MissCause::Failed(hindrance.1))?;
        world.house.mark(&mut intents, area);
        if !intents.iter().all(|intent| Agreement::cover(agreed, intent, area, home)) {
            return Err(MissCause::NewlyGuarded);
        }
        run.failed.clear();
        for missing in std::mem::take(&mut run.remaining).iter().filter_map(|it| it.missing(home)) {
            run.note_missing(missing, home);
        }
        run.sent = aimed;
        let trial =
            Vec::from_iter(intents.iter().map(|it| self.dispatcher.step(it, area, origin, world)));
        let is_kept = |intent: &Intent| self.is_kept(intent, origin);
        if !intents.iter().any(is_kept)
            && !trial.iter().any(|step| step.has_prospect(world.connected))
        {
            run.take_in(trial.into_iter().map(|step| step.abandon(world.instant)).collect());
            return Ok(None);
        }
        let (mut steps, ticket) = self.launch(&intents, area, origin, world);
        for (step, pending) in steps.iter_mut().zip(&run.sent) {
            step.event.take_if(|_| pending.was_announced);
        }
        Ok(Some((steps, ticket)))
    }

    /// Takes in the steps of the routine that a timer waits for, or why there are none.
    pub(super) fn routine_read(
        &mut self,
        number: u64,
        steps: Option<Result<Vec<Intent>, String>>,
        world: Surroundings,
    ) -> Option<Effect> {
        let (home, run) = (world.house.home(), self.journal.timers.get_mut(number)?.run.as_mut()?);
        run.is_on_its_way = false;
        let steps = match steps {
            Some(Ok(steps)) => steps,
            Some(Err(why)) if home.is_complete => {
                return self.end(number, Some(MissCause::BadStep(why)), world);
            }
            _ => {
                run.next_try = Some(world.instant + RETRY_EVERY);
                return None;
            }
        };
        let at = run.remaining.iter().position(|pending| pending.is_unread)?;
        run.remaining[at].is_unread = false;
        let pending = |step: Intent| Pending::new(step.clone(), Target::all(&step, home));
        run.remaining.splice(at + 1..at + 1, steps.into_iter().map(pending));
        None
    }

    pub(super) fn timer_ran(
        &mut self,
        number: u64,
        reports: Vec<IntentReport>,
        world: Surroundings,
    ) -> Option<Effect> {
        // It may have been cancelled meanwhile.
        let timer = self.journal.timers.get_mut(number)?;
        if timer.is_period() {
            return self.period_ran(number, reports, world);
        }
        let run = timer.run.as_mut()?;
        (run.is_on_its_way, run.next_try) = (false, Some(world.instant + RETRY_EVERY));
        run.take_in(reports);
        run.remaining.is_empty().then(|| self.end(number, None, world)).flatten()
    }

    /// Removes a timer, unless it repeats, and leaves its notice. Returns the count of a miss, if it was one.
    pub(super) fn end(
        &mut self,
        number: u64,
        cause: Option<MissCause>,
        world: Surroundings,
    ) -> Option<Effect> {
        let (timers, home) = (&mut self.journal.timers.all, world.house.home());
        let mut timer = timers.remove(timers.iter().position(|timer| timer.number == number)?);
        let (view, run) = (timer.view(world.moment), timer.run.take().unwrap_or_default());
        let reports = [run.settled, run.failed].concat();
        let results = ActionResult::list(&reports);
        let failures = results.iter().filter(|result| result.reason.is_some()).count();
        let given_up = |(end, cause): &(Vec<Intent>, MissCause)| {
            let commands = if end.is_empty() {
                view.commands.clone()
            } else {
                Message::Commands(home, end).to_string()
            };
            Message::TimerMissed(&TimerView { commands, ..view.clone() }, cause).to_string()
        };
        let (speech, is_miss) = match (&cause, &run.causes[..]) {
            // A reminder that no satellite could speak is still given by its notice.
            _ if !results.is_empty() && timer.is_reminder => {
                (Message::TimerFinished(&view).to_string(), false)
            }
            (_, causes @ [_, ..]) if failures == results.len() => {
                (Vec::from_iter(causes.iter().map(given_up)).join(" "), true)
            }
            _ if !results.is_empty() => {
                (Message::Report(home, &reports).to_string(), failures == results.len())
            }
            (Some(cause), _) => (Message::TimerMissed(&view, cause).to_string(), true),
            (None, _) if timer.commands.is_empty() => {
                (Message::TimerFinished(&view).to_string(), false)
            }
            (None, _) => (Message::AllKeptOn(&view).to_string(), false),
        };
        let has_failed = is_miss || failures > 0 || !run.causes.is_empty();
        let was_spoken =
            timer.is_reminder && results.iter().any(|it| it.outcome == ResultKind::Sent);
        let repeats = timer.appointment.is_some_and(|it| !it.repeats.is_empty());
        let is_routine_news = repeats && !timer.is_reminder && !has_failed;
        let notice = json!({
            "speech": speech,
            "name": timer.name,
            "area": timer.area,
            "seconds": timer.seconds.round(),
            "results": results,
        });
        let kind = if is_miss { NoticeKind::Missed } else { NoticeKind::Finished };
        self.leave_notice(kind, notice, !was_spoken && !is_routine_news, world.moment);
        self.journal.timers.all.extend(timer.repeated(world.moment, self.grace.as_secs_f64()));
        let title = Message::TimerTitle(&view).to_string();
        has_failed.then_some(Effect::CountMiss { title, speech })
    }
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
