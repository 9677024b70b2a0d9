//! A number that is said in one unit, for a slot or a device that takes another.

use crate::language::{CUES, LANGUAGE, Unit};

/// No spoken value is more exact than this many digits.
const SIGNIFICANT_DIGITS: i32 = 4;

/// The dimension and the size of a unit.
pub fn measure(word: &str) -> Option<(&'static str, f64)> {
    let has_it = |spellings: &str| {
        spellings.split(' ').any(|unit| word == unit || word == LANGUAGE.plural(unit))
    };
    CUES.measures.iter().find(|it| has_it(it.0)).map(|&(_, dimension, size)| (dimension, size))
}

/// The amount in the wanted unit, unless the two measure different things.
pub fn convert(amount: f64, said: &str, wanted: &str) -> Option<f64> {
    let (from, to) = (measure(said)?, measure(wanted)?);
    if from == to {
        return Some(amount);
    }
    let exact = amount * from.1 / to.1;
    let scale = 10f64.powi(SIGNIFICANT_DIGITS - 1 - exact.abs().max(1e-9).log10().floor() as i32);
    // A size of 0 marks a unit such as the gallon, which differs by country.
    (from.0 == to.0 && from.1 > 0.0 && to.1 > 0.0).then(|| (exact * scale).round() / scale)
}

/// A temperature, or a change of one, on another scale, to a tenth of a degree.
pub fn on_scale(degrees: f64, said: Unit, wanted: Unit, is_change: bool) -> f64 {
    let freezing = if is_change { 0.0 } else { 32.0 };
    let exact = match (said, wanted) {
        (Unit::Fahrenheit, Unit::Celsius) => (degrees - freezing) / 1.8,
        (Unit::Celsius, Unit::Fahrenheit) => degrees * 1.8 + freezing,
        _ => return degrees,
    };
    (exact * 10.0).round() / 10.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_of_one_dimension_convert() {
        assert_eq!(convert(50.0, "psi", "bar"), Some(3.447));
        assert_eq!(convert(1.5, "litres", "ml"), Some(1500.0));
        assert_eq!(convert(12345.6, "grams", "g"), Some(12345.6));
        assert_eq!(convert(2.0, "kilos", "litre"), None);
        assert_eq!(convert(2.0, "gallons", "litre"), None);
        assert_eq!(on_scale(72.0, Unit::Fahrenheit, Unit::Celsius, false), 22.2);
        assert_eq!(on_scale(-2.0, Unit::Celsius, Unit::Fahrenheit, true), -3.6);
    }
}
