//! Why a reading of a sentence can't be carried out.

use crate::language::Reason;

#[derive(Clone, Debug)]
pub struct Obstacle {
    pub reason: Reason,
    /// The words suit the intent so badly that another one was probably meant.
    pub misfit: bool,
}

impl Obstacle {
    pub fn plain(reason: Reason) -> Self {
        Self { reason, misfit: false }
    }

    pub fn misfit(reason: Reason) -> Self {
        Self { reason, misfit: true }
    }
}
