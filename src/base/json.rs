//! JSON values as people should see them.

use serde_json::{Value, json};

/// A value as text, without the quotes of a string.
pub fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// A number that is written without a decimal point if it is whole.
pub fn whole_if_it_is(number: f64) -> Value {
    if number.fract() == 0.0 { json!(number as i64) } else { json!(number) }
}

/// Writes a score as JSON without the digits that mean nothing.
pub fn two_places<S: serde::Serializer>(score: &f32, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_f64((f64::from(*score) * 100.0).round() / 100.0)
}
