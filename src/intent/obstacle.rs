//! Why a reading of a sentence can't be carried out.

#[derive(Clone, Debug)]
pub struct Obstacle {
    /// For the speaker.
    pub reason: String,
    /// The words suit the intent so badly that another one was probably meant.
    pub misfit: bool,
}

impl Obstacle {
    pub fn plain(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), misfit: false }
    }

    pub fn misfit(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), misfit: true }
    }
}
