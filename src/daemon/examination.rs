//! A model's exam on a box: sat while nothing else is to be done, and told to health and `status.txt`.

use super::{Daemon, lock};
use crate::base::{files, stores};
use crate::engine::Pace;
use crate::models::{Grade, Models};
use anyhow::Result;

/// Sets a model its exam, in steps of a few seconds.
pub trait Examiner {
    /// The grade comes with the last step, and is stored by then.
    fn step(&mut self, models: &Models, pace: &mut Pace) -> Result<Option<Grade>>;
}

/// `is_examined` tells whether the model is to sit the exam, if it has no grade yet.
pub fn report(daemon: &Daemon, models: &Models, grade: Option<&Grade>, is_examined: bool) {
    let waiting = || format!("{} sits it when the box is idle.", models.name);
    let summary = grade.map(Grade::to_string).or(is_examined.then(waiting));
    let failure = grade.filter(|grade| grade.failure().is_some()).map(Grade::to_string);
    let mark = if failure.is_some() { "PROBLEM: " } else { "" };
    if let Some(summary) = summary.as_ref().filter(|_| daemon.is_on_box) {
        let path = models.state_dir.join(stores::Store::Fitted.entry()).join(stores::EXAM);
        // A full disk is reported elsewhere.
        let _ = files::update(&path, &format!("{mark}Exam: {summary}\n"));
    }
    daemon.set_problem("exam", failure);
    lock(&daemon.health).exam = summary.map_or_else(Default::default, |summary| {
        let passed = grade.map(|grade| grade.failure().is_none());
        serde_json::json!({ "summary": summary, "passed": passed, "marks": grade })
    });
}
