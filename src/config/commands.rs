//! How commands are decided.

use anyhow::{Result, bail};
use serde::Deserialize;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Stages {
    pub fast: bool,
    pub model: bool,
}

impl Default for Stages {
    fn default() -> Self {
        Self { fast: true, model: true }
    }
}

impl std::str::FromStr for Stages {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut stages = Self { fast: false, model: false };
        for stage in text.split(',') {
            match stage.trim().to_lowercase().as_str() {
                "fast" => stages.fast = true,
                "model" => stages.model = true,
                other => bail!("{other:?} is no stage; give fast, model or both"),
            }
        }
        Ok(stages)
    }
}

impl std::fmt::Display for Stages {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let names = [self.fast.then_some("fast"), self.model.then_some("model")];
        f.write_str(&names.into_iter().flatten().collect::<Vec<_>>().join(","))
    }
}

impl TryFrom<Vec<String>> for Stages {
    type Error = anyhow::Error;

    fn try_from(stages: Vec<String>) -> Result<Self> {
        stages.join(",").parse()
    }
}

/// How sure the model has to be before piwit acts without asking.
#[derive(Clone, Copy, Debug, Default, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Caution {
    Cautious,
    #[default]
    Balanced,
    Eager,
}
