//! `piwit docs`

use super::lines;
use crate::config::Config;
use crate::daemon::{Documents, Operation, Request};
use crate::engine::Pace;
use crate::library::{KeptCorrections, Listed, Shelf};
use crate::models::Store;
use anyhow::{Context, Result};
use std::{io::Write, path::PathBuf, process::ExitCode};

#[derive(clap::Args)]
pub struct Docs {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    shelf: Options,
}

/// What `ask` and `docs` share.
#[derive(clap::Args)]
pub struct Options {
    /// The folder of documents
    #[arg(long, global = true, value_name = "DIR")]
    docs: Option<PathBuf>,
    /// Only this folder or file within it
    #[arg(long, global = true, value_name = "PATH")]
    pub scope: Option<String>,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
}

impl Options {
    pub fn folder(&self, config: &Config) -> Result<PathBuf> {
        let folder = self.docs.as_ref().or(config.docs.as_ref());
        crate::library::check_folder(folder.context("give the documents with --docs DIR")?)
    }
}

#[derive(clap::Subcommand)]
enum Action {
    /// Read new and changed files, and show each file's state or why it is skipped
    List,
    /// Show the passages nearest to some words, or to each line of stdin
    Search {
        /// How many [default: 5]
        #[arg(long, value_parser = clap::value_parser!(u8).range(1..=20))]
        limit: Option<u8>,
        /// Search as soon as the text is read, by words alone where embedding is not done
        #[arg(long)]
        now: bool,
        words: Vec<String>,
    },
    /// Leave a file or a folder out of answers and searches
    Exclude { name: String },
    /// Take that back
    Include { name: String },
    /// Show the answers that have been corrected
    Corrections {
        /// Take back the correction for this question
        #[arg(long, value_name = "QUESTION")]
        forget: Option<String>,
    },
    /// For training: show what the reader would be given for each JSON request on stdin
    #[command(hide = true)]
    Blocks,
    /// For training: show what the querier would be offered for each JSON table with questions on stdin
    #[command(hide = true)]
    Offers,
}

impl Docs {
    pub fn run(self, config: &Config) -> Result<ExitCode> {
        if let Action::Corrections { forget } = &self.action {
            return corrections(forget.as_deref(), self.shelf.json, config)
                .map(|()| ExitCode::SUCCESS);
        }
        let (folder, pace) = (self.shelf.folder(config)?, &mut Pace::default());
        let Options { scope, json, .. } = self.shelf;
        let embedder = Store::of(config)?.embedder(config.threads.0 as usize)?;
        if let Action::Offers = self.action {
            return print_offers(&embedder).map(|()| ExitCode::SUCCESS);
        }
        let mut shelf = Shelf::open(&folder, config.state()?, embedder, pace)?;
        if let Action::Blocks = self.action {
            return print_blocks(&mut shelf).map(|()| ExitCode::SUCCESS);
        }
        if let Action::Exclude { name } | Action::Include { name } = &self.action {
            shelf.set_left_out(name, matches!(self.action, Action::Exclude { .. }))?;
            return Ok(ExitCode::SUCCESS);
        }
        let Action::Search { limit, now, words } = self.action else {
            lines::index(&mut shelf, |shelf| shelf.unread() == 0 && !shelf.has_provisional())?;
            for file in shelf.list(scope.as_deref()) {
                let line = if json { serde_json::to_string(&file)? } else { plain(&file) };
                writeln!(std::io::stdout(), "{line}")?;
            }
            return Ok(ExitCode::SUCCESS);
        };
        lines::index(&mut shelf, |shelf| now && shelf.unread() == 0)?;
        let mut documents = Documents { shelf: Some(shelf), answerer: None };
        lines::answer(Operation::Search, &words, json, |request: &mut Request, _| {
            request.scope = request.scope.take().or(scope.clone());
            request.limit = request.limit.or(limit.map(usize::from));
            let search = |documents: &mut Documents| {
                documents.reply(Operation::Search, request, None, &mut |_| (), &mut Pace::default())
            };
            let reply = search(&mut documents);
            Ok(if lines::mend(&mut documents)? { search(&mut documents) } else { reply })
        })
    }
}

fn corrections(forget: Option<&str>, json: bool, config: &Config) -> Result<()> {
    let mut kept = KeptCorrections::new(config.state()?);
    if let Some(question) = forget {
        return kept
            .take_back(Some(question))?
            .map(drop)
            .context("that question has no correction");
    }
    for it in &kept.all.corrections {
        let plain = || {
            format!("{}: {}", it.question, it.right.as_deref().unwrap_or("its answer is withheld"))
        };
        let line =
            if json { serde_json::to_string(it)? } else { plain().replace(char::is_control, " ") };
        writeln!(std::io::stdout(), "{line}")?;
    }
    Ok(())
}

fn print_blocks(shelf: &mut Shelf) -> Result<()> {
    lines::index(shelf, |_| false)?;
    for line in std::io::stdin().lines() {
        let (request, _) = Request::parse(Operation::Ask, line?.as_bytes());
        let blocks = shelf.blocks(&request.text, request.scope.as_deref(), &mut Pace::default())?;
        writeln!(std::io::stdout(), "{blocks}")?;
    }
    Ok(())
}

fn print_offers(embedder: &crate::engine::Embedder) -> Result<()> {
    for line in std::io::stdin().lines() {
        let (name, csv, questions, today): (String, String, Vec<String>, _) =
            serde_json::from_str(&line?)?;
        let offers = crate::library::offers_for_training(&name, &csv, &questions, today, embedder)?;
        writeln!(std::io::stdout(), "{offers}")?;
    }
    Ok(())
}

fn plain(file: &Listed) -> String {
    let pages = file.pages.map_or(String::new(), |pages| format!("{pages} pages, "));
    let warning = file.warning.as_ref().map_or(String::new(), |warning| format!("; {warning}"));
    let about =
        file.reason.clone().unwrap_or(format!("{pages}{} passages{warning}", file.passages));
    let state = if file.excluded { "excluded" } else { file.state };
    format!("{state:<10} {}: {about}", file.doc).replace(char::is_control, " ")
}
