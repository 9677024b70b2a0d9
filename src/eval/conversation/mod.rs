//! Scores a conversation: turns in sessions, with the devices' states, a set clock, and what must
//! be sent. It runs the whole daemon, with stand-ins for the devices and the broker.

mod judge;
mod stage;
mod stand_in;
mod turn;

pub use judge::{Tally, TurnVerdict};

use crate::config::Config;
use crate::daemon::{Body, Reply, Status};
use anyhow::Result;
use judge::Happened;
use stage::Stage;
use std::path::{Path, PathBuf};
use turn::Turn;

pub const FILE_NAME: &str = "conversation.jsonl";

pub struct Conversation {
    folder: PathBuf,
    turns: Vec<Turn>,
}

/// A turn that was not right, for people to read.
pub struct Miss {
    pub verdict: TurnVerdict,
    pub said: String,
    pub wanted: String,
    pub got: String,
}

impl Conversation {
    /// Those in and below a folder, or the one in a file.
    pub fn find(path: &Path) -> Result<Vec<Self>> {
        let read = |file: PathBuf| {
            let turns = super::read_lines(&file, Turn::parse)?;
            anyhow::ensure!(turns[0].at.is_some(), "{}: the first line needs `at`", file.display());
            Ok(Self { folder: file.parent().unwrap_or(Path::new("")).into(), turns })
        };
        let is_one =
            |file: &PathBuf| file.file_name().is_some_and(|it| it.eq_ignore_ascii_case(FILE_NAME));
        super::files_in(path)?.into_iter().filter(is_one).map(read).collect()
    }

    pub fn score(
        &self,
        config: &Config,
        tally: &mut Tally,
        tell: &mut dyn FnMut(Miss),
    ) -> Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(async {
            let mut stage =
                Stage::open(&super::with_files_of(&self.folder, config), &self.turns[0]).await?;
            for turn in &self.turns {
                let happened = play(&mut stage, turn).await?;
                let verdict = judge::judge(turn, &happened);
                tally.add(turn, verdict);
                if !verdict.is_right() {
                    stage.force(&turn.sends);
                    let said = turn.say.clone().unwrap_or_else(|| format!("at {}", stage.now()));
                    tell(Miss { verdict, said, wanted: turn.wanted(), got: happened.to_string() });
                }
            }
            stage.close()
        })
    }
}

/// Says the turn's words, and answers a question as its speaker would: yes to what is wanted.
async fn play(stage: &mut Stage, turn: &Turn) -> Result<Happened> {
    stage.prepare(turn).await?;
    let mut happened = Happened::default();
    if let Some(text) = &turn.say {
        let mut reply = stage.say(text, turn, None).await;
        if let Body::Confirm { intents, confirmation, .. }
        | Body::Guess { guess: intents, confirmation, .. } = &reply.body
        {
            happened.was_guessed = matches!(reply.body, Body::Guess { .. });
            happened.was_confirmed = intents.iter().any(|intent| intent.confirm);
            happened.speech.extend(reply.speech.clone());
            let is_wanted =
                !turn.declines && !turn.asks && judge::are_wanted(turn, &stage.foresee(intents));
            happened.was_refused = !is_wanted;
            reply = stage
                .say(if is_wanted { "yes" } else { "no" }, turn, Some(confirmation.clone()))
                .await;
        }
        note(&mut happened, &reply);
    }
    stage.collect(&mut happened);
    Ok(happened)
}

fn note(happened: &mut Happened, reply: &Reply) {
    happened.status = Some(reply.status);
    happened.speech.extend(reply.speech.clone());
    if let (Body::Results { intents, .. }, Status::Ok) = (&reply.body, reply.status) {
        happened.changed_something = intents.iter().any(|intent| !intent.question);
    }
}
