//! Numbers with their units, durations and times of day.

use super::LANGUAGE;

/// After "an hour", a bare number from here on is more likely in minutes.
const USUAL_HOURS: f64 = 10.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    Percent,
    Degrees,
    Celsius,
    Fahrenheit,
    Kelvin,
}

impl Unit {
    /// Without the scale, which plain "degrees" leaves open.
    pub fn family(self) -> Self {
        if matches!(self, Self::Celsius | Self::Fahrenheit) { Self::Degrees } else { self }
    }

    pub fn named(word: &str) -> Option<Self> {
        LANGUAGE.unit_named(word)
    }
}

/// Hours, minutes and seconds as they were said: 90 minutes stay 90 minutes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Duration(pub [f64; 3]);

impl Duration {
    pub const PARTS: [&str; 3] = ["hours", "minutes", "seconds"];

    pub fn seconds(self) -> f64 {
        self.0[0] * 3600.0 + self.0[1] * 60.0 + self.0[2]
    }

    /// Another amount of the same unit. Of several units, that is minutes.
    pub fn with_amount(self, amount: f64) -> Self {
        let part = match self.0.map(|it| it > 0.0) {
            [true, false, false] if amount < USUAL_HOURS => 0,
            [false, false, true] => 2,
            _ => 1,
        };
        Self([0, 1, 2].map(|at| if at == part { amount } else { 0.0 })).whole()
    }

    /// Hands each fraction down to the next part.
    pub(super) fn whole(self) -> Self {
        let [hours, minutes, seconds] = self.0;
        let minutes = ((minutes + hours.fract() * 60.0) * 1e6).round() / 1e6;
        Self([hours.trunc(), minutes.trunc(), (seconds + minutes.fract() * 60.0).round()])
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Quantity {
    Number(f64, Option<Unit>),
    Duration(Duration),
    /// Minutes since midnight.
    Time(u32),
}
