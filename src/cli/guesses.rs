//! `piwit guesses`

use crate::config::Config;
use crate::understand::Remembered;
use anyhow::{Result, ensure};
use std::io::{self, Write};

#[derive(clap::Subcommand)]
pub enum Guesses {
    /// Show the words that were agreed to, each with what it means
    List,
    /// Have piwit ask about these words again
    Forget {
        #[arg(required_unless_present = "all")]
        words: Vec<String>,
        /// Forget every guess
        #[arg(long, conflicts_with = "words")]
        all: bool,
    },
}

impl Guesses {
    pub fn run(self, config: &Config) -> Result<()> {
        let remembered = Remembered(config.state()?);
        match self {
            Self::List => remembered.all().iter().try_for_each(|guess| {
                Ok(writeln!(io::stdout(), "{}: {}", guess.said, guess.meant)?)
            }),
            Self::Forget { words, all } => {
                let said = words.join(" ");
                let count = remembered.forget((!all).then_some(&said))?;
                ensure!(all || count > 0, "no guess is remembered for {said:?}");
                Ok(writeln!(io::stdout(), "forgot {count}")?)
            }
        }
    }
}
