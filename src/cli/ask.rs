//! `piwit ask`

use super::{docs::Options, lines};
use crate::config::Config;
use crate::daemon::Operation;
use crate::engine::Pace;
use crate::library::Style;
use anyhow::Result;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Ask {
    #[command(flatten)]
    shelf: Options,
    /// Whether the answer is the document's own words, or the model's [default: quoted]
    #[arg(long, ignore_case = true)]
    style: Option<Style>,
    question: Vec<String>,
}

impl Ask {
    pub fn run(self, config: Config) -> Result<ExitCode> {
        let docs = Some(self.shelf.folder(&config)?);
        let mut pipeline =
            lines::prepare(&Config { docs, devices: None, intents: None, ..config })?;
        lines::answer(Operation::Ask, &self.question, self.shelf.json, |request, partial| {
            request.scope = request.scope.take().or(self.shelf.scope.clone());
            // What a person types is one conversation.
            request.session =
                request.session.take().or((!self.shelf.json).then(|| "terminal".into()));
            request.style = request.style.or(self.style);
            let reply = pipeline.consult(Operation::Ask, request, partial, &mut Pace::default());
            Ok(if lines::mend(&mut pipeline.documents)? {
                pipeline.consult(Operation::Ask, request, partial, &mut Pace::default())
            } else {
                reply
            })
        })
    }
}
