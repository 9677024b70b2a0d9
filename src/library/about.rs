//! What a document says about itself, beside its text.

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

/// More of each list is not kept.
pub const MAX_LISTED: usize = 64;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct About {
    /// When it was written or last brought up to date.
    pub date: Option<Date>,
    pub is_obsolete: bool,
    /// Whether it has a numbered procedure.
    pub has_steps: bool,
    /// Other names of what it is about.
    pub aliases: Vec<String>,
    /// The names of its other properties, by which notes on things of one kind are known.
    pub properties: Vec<String>,
}
