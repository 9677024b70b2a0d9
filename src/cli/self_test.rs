//! `piwit model test`: does a model get our own small sample right, and how fast?

use super::lines;
use crate::base::files;
use crate::config::Config;
use crate::daemon::{Examiner, percentile};
use crate::engine::{Context, Pace, Role};
use crate::eval::{Exam, Set, Verdict};
use crate::language::PROMPTS;
use crate::models::Store;
use crate::models::{choice, fit};
use crate::terminal::progress;
use anyhow::{Result, ensure};
use std::{path::Path, time::Instant};

macro_rules! sample {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../eval/self-test/", $name)))),*] };
}

const SAMPLE: [(&str, &str); 4] = sample![
    "commands/cases.jsonl",
    "commands/devices.toml",
    "question/cases.jsonl",
    "question/docs/kiln.md"
];

/// Tests the model that `serve` would use, and returns its name. A pass is remembered unless `again` is set.
pub fn of_served(config: &Config, again: bool) -> Result<String> {
    let pace = &mut Pace::default();
    let choice = choice::settle(config, pace)?;
    choice.refusal.iter().for_each(|refusal| println!("{refusal}"));
    let result = choice::test(config, &choice.model, again, pace)?;
    println!("{}", result.map_err(anyhow::Error::msg)?);
    choice::remember(config, &choice.model);
    Ok(choice.model)
}

/// Sets a model the whole exam, and fails if the model does.
pub fn examine(config: &Config, model: &str) -> Result<()> {
    let models = Store::of(config)?.load(model, config.threads.0 as usize)?;
    let (mut exam, bar) = (Exam::new(config)?, progress::steps("the exam", 0));
    let grade = loop {
        if let Some(grade) = exam.step(&models, &mut Pace::default())? {
            break grade;
        }
        let left = exam.cases_left() as u64;
        let all = bar.length().unwrap_or_default().max(left);
        bar.set_length(all);
        bar.set_position(all - left);
    };
    bar.finish_and_clear();
    ensure!(grade.failure().is_none(), "{grade}");
    if grade.mostly_asks() {
        log::warn!("with {model}, most commands that are not plain get a question or are declined");
    }
    println!("{grade}");
    Ok(())
}

/// Tests a model in this process, and returns the result as a line.
pub fn of(config: &Config, model: &str) -> Result<String> {
    fit::check_daemon(Store::of(config)?.find(model)?.metadata()?.len())?;
    let (threads, kernels, state_dir) = (config.threads, config.kernels, Some(config.state_dir()?));
    let config = Config { model: model.into(), threads, kernels, state_dir, ..Config::default() };

    check_reading(&config)?;

    let folder = config.state()?.path(crate::base::stores::Store::SelfTest);
    for (name, text) in SAMPLE {
        files::update(&folder.join(name), text)?;
    }
    let (commands, each) = score(&config, &folder.join("commands"))?;
    let (_, question) = score(&config, &folder.join("question"))?;
    Ok(format!(
        "{model} passed: {commands} commands right, in {each:.1} s each; the question right, in {question:.1} s"
    ))
}

/// The small models get the sample right beside any language model, so that is first tried alone.
fn check_reading(config: &Config) -> Result<()> {
    let models = Store::of(config)?.load(&config.model, config.threads.0 as usize)?;
    let mut context = Context::new(&models.model, 1024)?;
    for (text, opening, wanted) in PROMPTS.self_test {
        let prompt = models.chat.prompt(&[(Role::User, text.into())], false, opening)?;
        let has_it = |text: &str| text.to_lowercase().contains(wanted);
        let written = context.generate(&prompt, 10, &mut Pace::default(), has_it)?.text;
        ensure!(
            has_it(&written),
            "it writes nonsense: asked {text:?}, it went on with {written:?}"
        );
    }
    Ok(())
}

/// The number of cases, all of which must be right, and their median time in seconds.
fn score(config: &Config, folder: &Path) -> Result<(usize, f32)> {
    let mut times = Vec::new();
    for set in Set::find(folder)? {
        let mut pipeline = lines::prepare(&set.configure(config)?)?;
        for case in &set.cases {
            let start = Instant::now();
            let reply = pipeline.reply(case.operation(), &case.request);
            times.push(start.elapsed());
            let (text, got) = (&case.request.text, lines::plain(&reply));
            ensure!(case.judge(&reply) == [Verdict::Right], "to {text:?} it replied: {got}");
        }
        // Plain commands don't reach the model, so they are timed again with it.
        if let Some(parser) = &mut pipeline.commands.parser {
            parser.check_everything();
            for (case, time) in set.cases.iter().zip(&mut times) {
                let start = Instant::now();
                let reply = pipeline.reply(case.operation(), &case.request);
                ensure!(
                    reply.fault().is_none(),
                    "it can't check commands: {}",
                    lines::plain(&reply)
                );
                *time = start.elapsed();
            }
        }
    }
    Ok((times.len(), percentile(&times, 50).unwrap_or_default().as_secs_f32()))
}
