//! `piwit backup` and `piwit restore`

use crate::backup::{Contents, Plan, Reach};
use crate::base::files;
use crate::config::Config;
use crate::understand::agreement;
use anyhow::{Context, Result, bail, ensure};
use std::io::{BufWriter, IsTerminal, Write, stdin, stdout};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
struct Places {
    /// The devices file
    #[arg(long, value_name = "FILE")]
    devices: Option<PathBuf>,
    /// The intents file
    #[arg(long, value_name = "FILE")]
    intents: Option<PathBuf>,
    /// The folder of documents
    #[arg(long, value_name = "DIR")]
    docs: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Backup {
    /// The ZIP file to write
    #[arg(default_value = "piwit-backup.zip")]
    file: PathBuf,
    /// Put the passwords and the token in too
    #[arg(long)]
    secrets: bool,
    /// Replace an earlier backup even if that holds more
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    places: Places,
}

#[derive(clap::Args)]
pub struct Restore {
    /// A file from `piwit backup` or from the page
    file: PathBuf,
    /// Only check it, and say what it would undo
    #[arg(long)]
    check: bool,
    /// At a terminal, don't ask before anything is undone
    #[arg(long)]
    yes: bool,
    /// For the image's set-up program: with --check, print the settings that are to be, as JSON
    #[arg(long, hide = true)]
    for_box: bool,
    #[command(flatten)]
    places: Places,
}

impl Places {
    fn apply(self, config: Config) -> Config {
        Config {
            devices: self.devices.or(config.devices),
            intents: self.intents.or(config.intents),
            docs: self.docs.or(config.docs),
            ..config
        }
    }
}

impl Backup {
    pub fn run(self, config: Config) -> Result<()> {
        let (config, name) = (self.places.apply(config), self.file.display());
        let real =
            |path: &Path| files::nearest(&std::path::absolute(path).ok()?).canonicalize().ok();
        let is_inside =
            |docs: &Path| Some(real(&self.file)?.starts_with(docs.canonicalize().ok()?));
        ensure!(
            config.docs.as_deref().and_then(is_inside) != Some(true),
            "{name} would be among the documents; give a place outside their folder"
        );
        let contents = Contents::list(&config, self.secrets)?;
        if self.file.exists() {
            let loss = contents.loss_against(&self.file).ok();
            let loss =
                loss.with_context(|| format!("{name} exists and is no backup; give another name"))?;
            if let Some(loss) = loss.filter(|_| !self.force) {
                bail!("{name} is kept, since it has {loss}; give another name, or --force");
            }
        }
        let draft = files::draft_for(&self.file)?;
        // A USB stick has no permissions.
        let _ = draft.as_file().set_permissions(PermissionsExt::from_mode(0o600));
        contents.write(&mut BufWriter::new(draft.as_file()))?;
        files::install(draft.path(), &self.file)?;
        writeln!(stdout(), "Wrote {name}. Its documents: {}.", contents.documents)?;
        contents
            .warnings
            .iter()
            .try_for_each(|warning| writeln!(stdout(), "Warning: {warning}"))?;
        if let secrets @ [_, ..] = contents.left_out() {
            writeln!(stdout(), "Left out, since --secrets was not given: {}.", secrets.join(", "))?;
        }
        Ok(())
    }
}

impl Restore {
    pub fn run(self, config: Config) -> Result<()> {
        let config = self.places.apply(config);
        let mut plan = Plan::check(&self.file, &config, Reach::All)?;
        if !config.on_box && plan.settings.is_some() && !self.check {
            plan.notes.push("Restart piwit for its settings.".into());
        }
        if config.on_box && plan.settings.is_some() && !self.for_box {
            plan.notes
                .push("The box takes settings only from its page, its card or a stick.".into());
        }
        let undone = plan.undone();
        let prints_json = self.check && self.for_box;
        if !undone.is_empty() && !prints_json {
            writeln!(stdout(), "Restoring it undoes this:\n{}", undone.join("\n"))?;
            let is_asked = !self.check && !self.yes && stdin().is_terminal();
            ensure!(!is_asked || is_agreed()?, "nothing has changed");
        }
        let lines = match (self.check, self.for_box) {
            (false, _) => plan.apply()?,
            (true, false) => [vec![plan.summary()], plan.notes].concat(),
            (true, true) => vec![serde_json::to_string(&(plan.settings, plan.certificate))?],
        };
        Ok(writeln!(stdout(), "{}", lines.join("\n"))?)
    }
}

fn is_agreed() -> Result<bool> {
    write!(stdout(), "Go ahead? ").and_then(|()| stdout().flush())?;
    let answer = stdin().lines().next().transpose()?.unwrap_or_default();
    Ok(answer.trim().eq_ignore_ascii_case("y") || agreement(&answer) == Some(true))
}
