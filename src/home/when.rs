//! A time as it was said, and the appointment in the calendar that it comes to.

use super::Failure;
use jiff::civil::{Date, DateTime, Time};
use jiff::{ToSpan, ZonedDateTime, tz::TimeZone};
use serde::{Deserialize, Serialize};

const NOON: u32 = 12 * 60;
/// An earlier time of the night belongs to the next day. By day, so low an hour is after noon.
const SMALL_HOURS_END: u32 = 6 * 60;
/// How far ahead a date is looked for. 29 February may be four years away.
const MAX_DAYS_AHEAD: usize = 4 * 366;

/// A set of the days of the week, with Monday as the lowest bit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Weekdays(pub u8);

impl Weekdays {
    pub const ALL: Self = Self(0b111_1111);
    pub const WORKING: Self = Self(0b001_1111);
    pub const WEEKEND: Self = Self(0b110_0000);

    pub fn has(self, date: Date) -> bool {
        self.0 >> date.weekday().to_monday_zero_offset() & 1 == 1
    }

    pub fn is_empty(self) -> bool {
        self.0 & Self::ALL.0 == 0
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DayPart {
    Morning,
    /// From noon to the evening.
    Afternoon,
    Night,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Day {
    #[default]
    Any,
    /// So many days from today.
    After(u8),
    /// The first of these days that is to come, which may be today.
    First(Weekdays),
    Date {
        month: i8,
        day: i8,
    },
    Every(Weekdays),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct When {
    /// Since midnight. Without it, the time has yet to be asked for.
    pub minute: Option<u32>,
    /// Whether the words leave no doubt about the half of the day.
    pub is_exact: bool,
    pub part: Option<DayPart>,
    pub day: Day,
    /// The time that is meant is the first of these after the one that the other fields give.
    pub then: Option<TimeOfDay>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TimeOfDay {
    minute: u32,
    /// In minutes: half a day if either half may be meant, or else a whole one.
    recurs_after: u32,
}

impl TimeOfDay {
    /// How many minutes after a time it next comes.
    fn minutes_after(self, time: Time) -> u32 {
        let start = time.hour() as u32 * 60 + time.minute() as u32;
        (self.minute + 2 * NOON - start - 1) % self.recurs_after + 1
    }
}

/// A time on the wall clock. It is no instant, so that it follows daylight time and the time zone.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
pub struct Appointment {
    pub next: DateTime,
    /// Empty if it is kept only once.
    pub repeats: Weekdays,
    /// The day on which it is spoken of.
    #[serde(skip)]
    pub today: Date,
}

impl When {
    /// Two parts of one time, unless they contradict each other.
    pub fn joined(self, other: Self) -> Option<Self> {
        let has_two_days = self.day != Day::Any && other.day != Day::Any;
        (self.minute.and(other.minute).is_none() && !has_two_days).then(|| Self {
            minute: self.minute.or(other.minute),
            is_exact: self.is_exact || other.is_exact,
            part: self.part.or(other.part),
            day: if self.day == Day::Any { other.day } else { self.day },
            then: None,
        })
    }

    /// With what the other gives in place of its own, as in "make that 8" or "no, on Friday".
    pub fn revised(self, other: Self) -> Self {
        let day = if other.day == Day::Any { self.day } else { other.day };
        let own_part = self.minute.filter(|_| self.is_exact).map(|minute| match minute {
            ..NOON => DayPart::Morning,
            _ => DayPart::Afternoon,
        });
        let part = other.part.or(own_part).or(self.part);
        match (other.minute, other.part) {
            (Some(_), _) => Self { day, part, ..other },
            (None, Some(_)) => {
                let minute = self.minute.map(|minute| (minute + NOON - 60) % NOON + 60);
                Self { minute, is_exact: false, part, day, ..self }
            }
            (None, None) => Self { day, ..self },
        }
    }

    /// Makes it the first such time after an earlier one of the same sentence, on the same days.
    pub fn follow(&mut self, earlier: Self) {
        let minutes = self.minutes();
        if let (Day::Any, Some(&minute), Some(_)) = (self.day, minutes.first(), earlier.minute) {
            let recurs_after = 2 * NOON / minutes.len() as u32;
            *self = Self { then: Some(TimeOfDay { minute, recurs_after }), ..earlier };
        }
    }

    /// The times of day that it may mean, earliest first.
    fn minutes(self) -> Vec<u32> {
        let Some(minute) = self.minute else { return Vec::new() };
        if self.is_exact || !(60..NOON + 60).contains(&minute) {
            return vec![minute];
        }
        let [am, pm] = [minute % NOON, minute % NOON + NOON];
        match (self.part, self.day) {
            (Some(DayPart::Morning), _) => vec![am],
            (Some(DayPart::Night), _) if am < SMALL_HOURS_END => vec![am],
            (Some(_), _) => vec![pm],
            (None, Day::Any | Day::After(0)) => vec![am, pm],
            (None, _) => vec![if am < SMALL_HOURS_END { pm } else { am }],
        }
    }

    /// The first time after `now` that fits.
    pub fn appointment(self, now: &ZonedDateTime) -> Result<Appointment, Failure> {
        let (today, minutes) = (now.date(), self.minutes());
        let eve_of = |date: Date, minute: u32| {
            let is_after_midnight = self.part == Some(DayPart::Night) && minute < SMALL_HOURS_END;
            if is_after_midnight { date.saturating_sub(1.day()) } else { date }
        };
        let fits = |date: Date, minute: u32| {
            let eve = eve_of(date, minute);
            match self.day {
                Day::Any => true,
                Day::After(0) => eve == today || date == today,
                Day::After(days) => eve == today.saturating_add(i64::from(days).days()),
                Day::First(days) | Day::Every(days) => days.has(eve),
                Day::Date { month, day } => (eve.month(), eve.day()) == (month, day),
            }
        };
        let on = |date: Date| {
            let at = move |minute: &u32| date.at((minute / 60) as i8, (minute % 60) as i8, 0, 0);
            minutes.iter().filter(move |minute| fits(date, **minute)).map(at)
        };
        let is_ahead = |it: &DateTime| unix(*it, now.time_zone()) > now.timestamp().as_second();
        let next = today.series(1.day()).take(MAX_DAYS_AHEAD).flat_map(on).find(is_ahead);
        let start = next.ok_or(Failure::TimePassed)?;
        let minutes_on = self.then.map_or(0, |then| then.minutes_after(start.time()));
        let next = start.saturating_add(i64::from(60 * minutes_on).seconds());
        let named_day = eve_of(start.date(), start.hour() as u32 * 60);
        let Weekdays(days) =
            if let Day::Every(days) = self.day { days } else { Weekdays::default() };
        // A time that is past midnight repeats on the days that follow.
        let shifted = u16::from(days) << ((next.date() - named_day).get_days() % 7);
        let repeats = Weekdays((shifted | shifted >> 7) as u8 & Weekdays::ALL.0);
        Ok(Appointment { next, repeats, today })
    }
}

/// A time that daylight time skips comes that much later. One that it doubles comes the first time.
fn unix(local: DateTime, zone: &TimeZone) -> i64 {
    zone.to_timestamp(local).map_or(i64::MAX, |instant| instant.as_second())
}

impl Appointment {
    pub fn unix(&self, zone: &TimeZone) -> f64 {
        unix(self.next, zone) as f64
    }

    pub fn time(&self) -> Time {
        self.next.time()
    }

    /// Its first repeat after a time, if it repeats.
    pub fn repeat_after(self, after: DateTime) -> Option<Self> {
        let week = after.date().series(1.day()).take(8).filter(|date| self.repeats.has(*date));
        let next = week.map(|date| date.to_datetime(self.time())).find(|next| *next > after)?;
        Some(Self { next, ..self })
    }
}
