//! `piwit serve`

use super::Catalogues;
use crate::bridge::{Bridges, mqtt};
use crate::config::{Broker, Config, Level};
use crate::daemon::{Daemon, model_thread, watchdog};
use crate::eval::Exam;
use anyhow::{Context, Result};
use std::os::unix::process::CommandExt;
use std::{cell::Cell, env, path::PathBuf, process::Command, thread, time::Duration};
use tokio::signal::unix::{SignalKind, signal};

/// How long the model thread gets to reach the end of its batch when we stop.
const STOP_PATIENCE: Duration = Duration::from_secs(5);
const LAST_ANSWER: Duration = Duration::from_millis(300);

#[derive(clap::Args)]
pub struct Serve {
    /// The MQTT broker [default: mqtt://localhost:1883]
    #[arg(long, value_name = "mqtt://HOST:PORT")]
    broker: Option<Broker>,
    /// This box's name in its status and health topics [default: the host name]
    #[arg(long, value_name = "NAME")]
    node: Option<Level>,
    /// Share the requests with the other boxes of this group
    #[arg(long, value_name = "NAME")]
    group: Option<Level>,
    #[command(flatten)]
    catalogues: Catalogues,
    /// The folder of documents
    #[arg(long, value_name = "DIR")]
    docs: Option<PathBuf>,
}

impl Serve {
    pub fn run(self, mut config: Config) -> Result<()> {
        self.catalogues.apply(&mut config);
        config.mqtt.broker = self.broker.unwrap_or(config.mqtt.broker);
        config.node = self.node.unwrap_or(config.node);
        config.group = self.group.or(config.group);
        config.docs = self.docs.or(config.docs);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let result = runtime.block_on(serve(&config));
        // A name lookup that hangs must not hold up the exit.
        runtime.shutdown_background();
        if result.inspect_err(|error| watchdog::status(&format!("{error:#}")))? == Ending::Restart {
            let mut arguments = env::args_os();
            let program = arguments.next().context("the program has no name")?;
            return Err(Command::new(program).args(arguments).exec()).context("can't start again");
        }
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Stop,
    /// The page has changed the settings.
    Restart,
}

async fn serve(config: &Config) -> Result<Ending> {
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let daemon = Daemon::start(config)?;
    Bridges::new(config)?.start(&daemon).await?;

    let (report, mut ended) = tokio::sync::oneshot::channel();
    thread::Builder::new().name("model".into()).stack_size(8 << 20).spawn({
        let (config, daemon) = (config.clone(), daemon.clone());
        move || {
            let exam = Exam::new(&config).ok().filter(|_| config.on_box);
            report.send(model_thread::run(&config, &daemon, exam.map(|it| Box::new(it) as _)))
        }
    })?;

    let ending = Cell::new(Ending::Stop);
    let stop = async {
        let failed = tokio::select! {
            result = &mut ended => Some(result),
            _ = terminate.recv() => None,
            _ = interrupt.recv() => None,
            () = daemon.restart.notified() => {
                ending.set(Ending::Restart);
                // The page's answer is still on its way.
                tokio::time::sleep(LAST_ANSWER).await;
                None
            }
            () = watchdog::run(&daemon) => None,
        };
        // To systemd, a restart is one run that goes on.
        if ending.get() == Ending::Stop {
            watchdog::stopping();
        }
        daemon.stop();
        let result = match failed {
            // It ends by itself only if something has stopped the daemon.
            Some(result) => {
                result.map(|ended| ended.and(Err(anyhow::anyhow!("the coordinator crashed"))))
            }
            None => tokio::time::timeout(STOP_PATIENCE, ended).await.unwrap_or(Ok(Ok(()))),
        };
        daemon.drain().await;
        result.context("the model thread crashed")?
    };
    mqtt::run(config, &daemon, stop).await?.map(|()| ending.get())
}
