//! A plain record of what people said and of what reached the hardware, and the properties that
//! hold between the two.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

/// What the test knows of one order.
pub struct Said {
    pub session: String,
    /// What it may reach.
    pub hardware: Option<&'static str>,
    pub delay: Option<Duration>,
    /// The payload that starts its period, if it has one.
    pub start: Option<&'static str>,
    pub is_undo: bool,
    /// The token and the time of its question, until anything has ended that.
    pub question: Option<(String, Instant)>,
    pub is_agreed: bool,
    /// From when until when its messages may leave.
    pub window: Option<(Instant, Instant)>,
    /// It was said in an earlier boot, so the box has only the date to tell its time by.
    pub is_from_earlier_boot: bool,
    /// When it was last carried out or tried.
    pub tried: Option<Instant>,
}

/// A message on its way out.
pub struct Sent<'a> {
    pub order: usize,
    pub hardware: &'a str,
    pub command: &'a str,
    pub is_end: bool,
    pub is_guarded: bool,
    pub now: Instant,
    pub deadline: Instant,
}

/// The last command that has reached a piece of hardware.
struct Obeyed {
    order: usize,
    command: String,
    when: Instant,
    is_end: bool,
    /// A reply has said since that it stays so, or that a restart may undo what was done.
    is_told: bool,
}

#[derive(Default)]
pub struct Record {
    pub orders: Vec<Said>,
    obeyed: HashMap<String, Obeyed>,
    /// What may have arrived.
    sent: HashSet<(usize, String, bool)>,
    /// The ends of which piwit can't know whether they have arrived.
    pub in_doubt: HashSet<usize>,
    /// Until when a restart has undone what could not be saved, as the replies had warned.
    pub rolled_back: Option<Instant>,
    pub counts: HashMap<&'static str, usize>,
}

fn secures(command: &str) -> bool {
    ["OFF", "LOCK", "CLOSE"].contains(&command)
}

impl Record {
    pub fn count(&mut self, kind: &'static str) {
        *self.counts.entry(kind).or_default() += 1;
    }

    /// For a message that may have arrived, as far as piwit can tell.
    pub fn check(&mut self, sent: &Sent, has_arrived: bool) {
        let Sent { order, hardware, command, is_end, is_guarded, now, deadline } = *sent;
        let (said, what) =
            (&self.orders[order], format!("{command} for {hardware}, of order {order},"));
        let is_owed = is_end && secures(command);
        assert!(!is_guarded || said.is_agreed || is_owed, "{what} had no yes of its own");
        assert_eq!(Some(hardware), said.hardware, "{what} went to another device");
        let is_first = self.sent.insert((order, command.into(), is_end));
        assert!(is_first || is_owed && self.in_doubt.remove(&order), "{what} went out twice");

        if is_end {
            let began = said.tried.expect("an end has a start");
            let later = self.obeyed.get(hardware).filter(|it| it.when > began && it.order != order);
            let is_undone =
                later.is_some_and(|it| it.command != command && Some(it.when) > self.rolled_back);
            assert!(!is_undone, "{what} undoes a later command");
            let is_in_time = now <= began + super::LONGEST_PERIOD + super::GRACE;
            assert!(is_owed || is_in_time || said.is_from_earlier_boot, "{what} has expired");
            self.count(if is_in_time { "end" } else { "late end" });
        } else {
            let (from, until) = said.window.expect("it is not waiting for a yes");
            let is_in_time = from <= now && deadline <= until || said.is_from_earlier_boot;
            assert!(is_in_time && now <= deadline, "{what} is out of its time");
            self.count(match (said.is_undo, is_guarded, said.delay.is_some()) {
                (true, ..) => "undo",
                (_, false, false) => "plain",
                (_, false, true) => "delayed",
                (_, true, false) => "guarded",
                (_, true, true) => "guarded and delayed",
            });
        }
        if has_arrived {
            let obeyed =
                Obeyed { order, command: command.into(), when: now, is_end, is_told: false };
            self.obeyed.insert(hardware.into(), obeyed);
        }
    }

    /// Takes in a reply or a notice. `hardware` is what its order was for, if it had one.
    pub fn hear(&mut self, speech: &str, hardware: Option<&str>) {
        for (name, obeyed) in &mut self.obeyed {
            let lets_go = |it: &str| {
                it.contains(&**name) && (it.contains("ends the timer") || it.contains(" stay"))
            };
            obeyed.is_told |= speech.split('.').any(lets_go)
                || hardware == Some(name) && speech.contains("stays that way");
        }
    }

    /// Once all has been reachable for long enough.
    pub fn check_nothing_is_left_on(&mut self) {
        for (hardware, Obeyed { order, command, when, is_end, is_told }) in &self.obeyed {
            let is_by_period =
                self.orders[*order].start == Some(command) && !is_end && !secures(command);
            let is_excused = *is_told || Some(*when) <= self.rolled_back;
            assert!(!is_by_period || is_excused, "{hardware} is still {command} by order {order}");
        }
    }
}
