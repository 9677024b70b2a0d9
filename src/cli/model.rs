//! `piwit model`

use super::self_test;
use crate::config::Config;
use crate::engine::Pace;
use crate::engine::gguf::Quant;
use crate::language::{PROMPTS, ProbeTask};
use crate::models::{self, COMPANIONS, TWIN, choice};
use crate::models::{Models, Store};
use crate::probe::{Checker, Probe};
use crate::terminal::progress;
use anyhow::{Context, Result};
use indicatif::HumanBytes;
use std::{io::Write, path::PathBuf};

#[derive(clap::Subcommand)]
pub enum Model {
    /// Download a model and the three small ones that it works with
    Pull {
        /// A name from `piwit model list` [default: the configured model]
        name: Option<String>,
        /// The model hub, or a mirror of it
        #[arg(
            long,
            value_name = "URL",
            env = "HF_ENDPOINT",
            default_value = "https://huggingface.co"
        )]
        hub: String,
    },
    /// Convert and install a folder of safetensors (Llama, BERT or RoBERTa)
    Import {
        dir: PathBuf,
        /// The name to use with --model [default: the folder's]
        #[arg(long)]
        name: Option<String>,
        /// The quantisation [default: q4_k_m, or q4_0 where the model's width rules it out]
        #[arg(long, ignore_case = true)]
        quant: Option<Quant>,
    },
    /// Check and install a GGUF file, and print its name
    Add {
        file: PathBuf,
        /// The name to choose it by [default: the file's]
        #[arg(long)]
        name: Option<String>,
        /// Move the file rather than copy it; it must be on the state folder's disk
        #[arg(long)]
        take: bool,
    },
    /// Give a model two short texts, three commands and a question
    Test {
        /// [default: the model that `serve` would use]
        name: Option<String>,
        /// Test that one even if its result is known
        #[arg(long)]
        again: bool,
        /// Then set it the exam: hundreds of commands, tools' fields and questions
        #[arg(long)]
        full: bool,
    },
    /// Fit the probe with which a model checks commands, and print it as JSON
    Fit {
        /// [default: the configured model]
        name: Option<String>,
        /// Fit it even if piwit has one for this model
        #[arg(long)]
        again: bool,
    },
    /// Delete an installed model
    Remove { name: String },
    /// Show the known and the installed models
    List,
}

impl Model {
    pub fn run(self, config: &Config) -> Result<()> {
        let store = Store::of(config)?;
        match self {
            Self::Pull { name, hub } => {
                let name = name.as_ref().unwrap_or(&config.model).to_lowercase();
                store.pull(&name, &hub)?;
                // A user's own GGUF file needs the companions alone, and naming one brings all.
                let mut others = COMPANIONS.iter().filter(|other| **other != name);
                others.try_for_each(|other| store.pull(other, &hub))
            }
            Self::Import { dir, name, quant } => {
                let dir =
                    dir.canonicalize().with_context(|| format!("can't open {}", dir.display()))?;
                let folder = dir.file_name().unwrap_or_default().to_string_lossy();
                let name = name.unwrap_or_else(|| folder.replace(' ', "-"));
                store.import(&dir, &name, quant)?;
                log::info!("use it with --model {name}");
                Ok(())
            }
            Self::Add { file, name, take } => {
                let name = name.unwrap_or_else(|| models::name_for(&file));
                let added =
                    store.add(&file, &name, take).with_context(|| format!("{name} is refused"))?;
                Ok(writeln!(std::io::stdout(), "{added}")?)
            }
            Self::Test { name, again, full } => {
                let name = match name {
                    None => self_test::of_served(config, again)?,
                    Some(name) => {
                        let result = self_test::of(config, &name)
                            .with_context(|| format!("the self-test of {name} failed"))?;
                        writeln!(std::io::stdout(), "{result}")?;
                        name
                    }
                };
                if full { self_test::examine(config, &name) } else { Ok(()) }
            }
            Self::Fit { name, again } => {
                let name = name.as_ref().unwrap_or(&config.model);
                let models = store.load(name, config.threads.0 as usize)?;
                let probe = fit(&PROMPTS.check_command, &models, again)?;
                Ok(writeln!(std::io::stdout(), "{}", serde_json::to_string(&probe)?)?)
            }
            Self::Remove { name } => {
                store.remove(&name, &choice::last(config).unwrap_or(config.model.clone()))
            }
            Self::List => {
                let (pins, installed) = (models::pins(), store.installed());
                let own =
                    installed.iter().map(|model| &model.0).filter(|name| !pins.contains_key(*name));
                for name in pins.keys().chain(own) {
                    let size = installed.iter().find(|model| model.0 == *name);
                    let size = size
                        .map_or("not installed".into(), |model| HumanBytes(model.1).to_string());
                    let own =
                        if name == TWIN { "random weights, for benchmarks" } else { "imported" };
                    let about = pins.get(name).map_or(own, |pin| &pin.about);
                    writeln!(std::io::stdout(), "{name:<22} {size:<14} {about}")?;
                }
                Ok(())
            }
        }
    }
}

fn fit(task: &'static ProbeTask, models: &Models, again: bool) -> Result<Probe> {
    let (mut context, pace) = (Checker::context(models)?, &mut Pace::default());
    let mut checker = Checker::new(task, models, &mut context, pace)?;
    if again {
        checker.refit(models);
    }
    let bar = progress::steps("fitting", 100);
    loop {
        if let Some(probe) = checker.probe() {
            bar.finish_and_clear();
            return Ok(probe.clone());
        }
        checker.fit(models, &mut context, pace)?;
        bar.set_position(checker.percent_fitted().into());
    }
}
