//! Which model serves. One that is newly named in a configuration file takes over only if it
//! passes the self-test; until then the one that last served under that file stays.

use crate::base::board;
use crate::base::cache::Cache;
use crate::base::files;
use crate::base::stores;
use crate::config::Config;
use crate::engine::Pace;
use crate::models::Store;
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::os::unix::{fs::MetadataExt, process::ExitStatusExt};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, path::PathBuf, thread};

const VERSION: u32 = stores::Store::Serving.version();
/// A first self-test includes learning the built-in intents.
const PATIENCE: Duration = Duration::from_secs(30 * 60);

#[derive(Deserialize, Serialize)]
struct Record {
    version: u32,
    model: String,
}

pub struct Choice {
    pub model: String,
    /// Why that is not the configured one.
    pub refusal: Option<String>,
}

/// What a self-test said when it passed, or why it failed.
pub type Verdict = Result<String, String>;

/// A model that a flag names is used as it is, and has no record.
fn record(config: &Config) -> Option<PathBuf> {
    let file = config.file.as_ref().filter(|_| !config.model_is_flag)?;
    let place = std::path::absolute(file).ok()?;
    let hash = Sha256::digest(place.as_os_str().as_encoded_bytes());
    let name = if config.on_box { "box".into() } else { hex::encode(&hash[..8]) };
    Some(config.state_dir().ok()?.join(stores::Store::Serving.entry()).join(format!("{name}.json")))
}

/// The model that last served under this configuration file.
pub fn last(config: &Config) -> Option<String> {
    let record: Record = serde_json::from_slice(&fs::read(record(config)?).ok()?).ok()?;
    (record.version == VERSION).then_some(record.model)
}

pub fn remember(config: &Config, model: &str) {
    let Some(path) = record(config).filter(|_| last(config).as_deref() != Some(model)) else {
        return;
    };
    let record = serde_json::to_vec(&Record { version: VERSION, model: model.into() });
    if let Err(error) = files::write(&path, &record.expect("it is plain data")) {
        log::warn!("{error:#}");
    }
}

pub fn settle(config: &Config, pace: &mut Pace) -> Result<Choice> {
    let (new, store) = (config.model.clone(), Store::of(config)?);
    let Some(old) = last(config).filter(|old| *old != new && store.find(old).is_ok()) else {
        return Ok(Choice { model: new, refusal: None });
    };
    log::info!("{new} is to take over from {old}");
    Ok(match test(config, &new, false, pace)? {
        Ok(_) => Choice { model: new, refusal: None },
        Err(why) => {
            Choice { refusal: Some(format!("Refused: {why}. {old} stays in use.")), model: old }
        }
    })
}

/// A pass holds until piwit, the model or the board changes, and a failure until the next boot.
pub fn test(config: &Config, model: &str, again: bool, pace: &mut Pace) -> Result<Verdict> {
    let file = match Store::of(config)?.find(model) {
        Ok(file) => file,
        Err(missing) => return Ok(Err(missing.to_string())),
    };
    let stamps = [env::current_exe()?, file]
        .map(|path| path.metadata().ok().map(|about| (about.len(), about.mtime())));
    let (threads, kernels) = (config.threads.0, config.kernels);
    let key = format!("self-test {model} {stamps:?} {:?} {threads} {kernels:?}", board::name());
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    let cache = Cache::new(&config.state_dir()?);
    let known = cache.load::<(Verdict, String)>(&key).filter(|it| it.0.is_ok() || it.1 == boot);
    if let Some((verdict, _)) = known.filter(|_| !again) {
        return Ok(verdict);
    }
    let verdict = in_own_process(config, model, pace)?;
    cache.store(&key, &(&verdict, boot));
    Ok(verdict)
}

/// llama.cpp ends the process over some damage, and so does the kernel when memory runs out.
fn in_own_process(config: &Config, model: &str, pace: &mut Pace) -> Result<Verdict> {
    let mut command = Command::new(env::current_exe()?);
    command.args(["model", "test", "--threads", &config.threads.0.to_string()]);
    command.args(["--kernels", &format!("{:?}", config.kernels).to_lowercase()]);
    command.arg("--state-dir").arg(config.state_dir()?).args(["--", model]);
    command.env_remove("PIWIT_CONFIG").env("PIWIT_LOG", "off").env("GGML_NO_BACKTRACE", "1");
    let mut child = command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .context("can't start the self-test")?;
    let (started, mut paused) = (Instant::now(), Ok(()));
    while child.try_wait()?.is_none() {
        paused = paused.and_then(|()| pace.pause());
        if paused.is_err() || started.elapsed() > PATIENCE {
            child.kill()?;
        }
        thread::sleep(Duration::from_millis(100));
    }
    paused?;
    let output = child.wait_with_output()?;
    let [said, complaint] =
        [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    let failed = |why: &str| Err(format!("the self-test of {model} failed: {why}"));
    Ok(match output.status.signal() {
        _ if output.status.success() => Ok(said.trim().into()),
        None => Err(complaint.trim().trim_start_matches("error: ").into()),
        _ if started.elapsed() > PATIENCE => failed("it took over 30 minutes"),
        Some(libc::SIGKILL) => failed("it was killed, most likely for lack of memory"),
        Some(_) => failed(&format!("it crashed, with {}", output.status)),
    })
}
