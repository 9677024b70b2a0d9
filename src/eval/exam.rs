//! The exam that every model sits: the project's blind sets, one case at a time.

use super::{Set, Verdict};
use crate::base::{files, stores::Store};
use crate::config::Config;
use crate::daemon::{Examiner, Operation, Pipeline, Stage};
use crate::engine::Pace;
use crate::models::{Grade, Marks, Models};
use anyhow::{Context, Result};
use include_dir::{Dir, include_dir};
use std::{collections::VecDeque, fs, path::Path, path::PathBuf};

static PAPERS: [(&str, Dir); 5] = [
    ("family", include_dir!("$CARGO_MANIFEST_DIR/tests/cases/blind/family")),
    ("home", include_dir!("$CARGO_MANIFEST_DIR/tests/cases/blind/home")),
    ("site", include_dir!("$CARGO_MANIFEST_DIR/tests/cases/blind/site")),
    ("extraction", include_dir!("$CARGO_MANIFEST_DIR/tests/cases/blind/extraction")),
    ("shelf", include_dir!("$CARGO_MANIFEST_DIR/tests/cases/blind/shelf")),
];

pub struct Exam {
    /// With default settings, and a state folder of its own, so that nothing of the owner's counts.
    config: Config,
    folder: PathBuf,
    /// What is still to be done. None until the papers have been written out.
    sets: Option<VecDeque<Set>>,
    /// For the first of the sets.
    pipeline: Option<Pipeline>,
    grade: Option<Grade>,
}

impl Exam {
    pub fn new(config: &Config) -> Result<Self> {
        let folder = config.state()?.path(Store::SelfTest).join("exam");
        let config =
            Config { state_dir: Some(folder.join("state")), ..config.clone().with_models_alone() };
        Ok(Self { config, folder, sets: None, pipeline: None, grade: None })
    }

    pub fn cases_left(&self) -> usize {
        self.sets.iter().flatten().map(|set| set.cases.len()).sum()
    }

    fn write_out(&self) -> Result<VecDeque<Set>> {
        let _ = fs::remove_dir_all(&self.folder);
        let papers = self.folder.join("papers");
        PAPERS.iter().try_for_each(|(name, paper)| write(paper, &papers.join(name)))?;
        Ok(Set::find(&papers)?.into())
    }
}

fn write(from: &Dir, to: &Path) -> Result<()> {
    from.files().try_for_each(|file| files::write(&to.join(file.path()), file.contents()))?;
    from.dirs().try_for_each(|folder| write(folder, to))
}

impl Examiner for Exam {
    fn step(&mut self, models: &Models, pace: &mut Pace) -> Result<Option<Grade>> {
        let Some(sets) = &mut self.sets else {
            self.sets = Some(self.write_out()?);
            return Ok(None);
        };
        let grade = self.grade.get_or_insert_with(|| Grade::new(models));
        let Some(set) = sets.front_mut() else {
            let _ = fs::remove_dir_all(&self.folder);
            grade.store(models);
            return Ok(Some(grade.clone()));
        };
        let Some(pipeline) = &mut self.pipeline else {
            self.pipeline = Some(Pipeline::beside(&set.configure(&self.config)?, models, pace)?);
            return Ok(None);
        };
        if let Some(parser) = &mut pipeline.commands.parser {
            parser.only_guesses = false;
            if parser.fit_probe(pace)? {
                return Ok(None);
            }
            grade.probe_auc = parser.probe().context("it has no probe")?.auc;
        }
        if pipeline.documents.work(pace)? {
            return Ok(None);
        }
        let Some(case) = set.cases.pop() else {
            (self.pipeline, _) = (None, sets.pop_front());
            return Ok(None);
        };
        let reply = pipeline.reply_at(case.operation(), &case.request, pace);
        // A case that was cut short says nothing of the model.
        pace.pause()?;
        let papers = match (case.operation(), reply.stage) {
            (Operation::Intent, Some(Stage::Model)) => {
                vec![&mut grade.commands, &mut grade.checked]
            }
            (Operation::Intent, _) => vec![&mut grade.commands],
            (Operation::Ask, _) => vec![&mut grade.questions],
            _ => vec![&mut grade.tools],
        };
        for marks in papers {
            case.judge(&reply).into_iter().for_each(|verdict| mark(marks, verdict));
        }
        Ok(None)
    }
}

fn mark(marks: &mut Marks, verdict: Verdict) {
    *match verdict {
        Verdict::Right => &mut marks.right,
        Verdict::Wrong => &mut marks.wrong,
        Verdict::Declined => &mut marks.declined,
        Verdict::FalseAccept => &mut marks.false_accepts,
        Verdict::LeftAlone => &mut marks.left_alone,
    } += 1;
}
