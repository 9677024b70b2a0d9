//! The outside protocols. Each turns its messages into requests for the daemon, or carries out
//! what has passed the gate.

#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod hardware;
mod home_assistant;
pub mod mqtt;
mod mqtt_discovery;
mod time_sources;
mod upstream;
mod web;
mod wyoming;
mod zigbee2mqtt;

pub use zigbee2mqtt::survey as survey_zigbee;

use crate::config::{self, Config};
use crate::daemon::Daemon;
use crate::understand::{CatalogueFiles, Loaded, Reader};
use anyhow::{Context, Result, ensure};
use futures_util::future::OptionFuture;
use std::net::{IpAddr, SocketAddr};
use std::{sync::Arc, time::Duration};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;

/// How many slips in the catalogues one check names.
const MAX_SLIPS: usize = 50;
/// For each port.
const MAX_CONNECTIONS: usize = 64;

/// Those that have connections of their own, with their settings checked.
pub struct Bridges {
    home_assistant: Option<home_assistant::Link>,
    wyoming: Option<wyoming::Agent>,
    web: Option<web::Server>,
    upstream: Option<config::Upstream>,
    time_sources: time_sources::TimeSources,
}

impl Bridges {
    pub fn new(config: &Config) -> Result<Self> {
        let home_assistant = home_assistant::Link::new(&config.home_assistant)?;
        Ok(Self {
            time_sources: time_sources::TimeSources::new(config, home_assistant.clone()),
            home_assistant,
            wyoming: config
                .wyoming
                .as_ref()
                .map(|settings| wyoming::Agent::new(settings, config))
                .transpose()?,
            web: config
                .web
                .as_ref()
                .map(|settings| web::Server::new(settings, config))
                .transpose()?,
            upstream: config.upstream.clone(),
        })
    }

    pub async fn start(self, daemon: &Arc<Daemon>) -> Result<()> {
        if let Some(settings) = self.upstream {
            upstream::connect(settings, daemon);
        }
        if let Some(agent) = self.wyoming {
            let listener = listen(agent.settings.listen, "Wyoming").await?;
            tokio::spawn(agent.run(listener, daemon.clone()));
        }
        if let Some(server) = self.web {
            let listener = listen(server.address, "the page").await?;
            let plain = server.plain_address.map(|address| listen(address, "the way to the page"));
            let plain = OptionFuture::from(plain).await.transpose()?;
            tokio::spawn(server.run(listener, plain, daemon.clone()));
        }
        tokio::spawn(self.time_sources.run(daemon.clone()));
        if let Some(link) = self.home_assistant {
            tokio::spawn(link.run(daemon.clone()));
        }
        Ok(())
    }
}

/// Checks the devices and intents files, also for slips that leave them readable.
pub fn check_catalogues(config: &Config, read: Reader) -> Result<Loaded> {
    let (files, topics) = (CatalogueFiles::new(config), mqtt::Topics::new(config));
    let loaded = files.load_with(read)?;
    let slips = files.slips(read, &|topic| topics.is_ours(topic))?;
    ensure!(slips.is_empty(), "{}", slips[..slips.len().min(MAX_SLIPS)].join("\n"));
    Ok(loaded)
}

async fn listen(address: SocketAddr, what: &str) -> Result<TcpListener> {
    let listener = TcpListener::bind(address)
        .await
        .with_context(|| format!("can't listen on {address} for {what}"))?;
    log::info!("{what} listens on {address}");
    Ok(listener)
}

/// Serves each connection that `serve` gives a task for. One past the limit is closed at once.
async fn accept<F>(listener: TcpListener, serve: impl Fn(TcpStream, IpAddr) -> Option<F>)
where
    F: Future<Output = ()> + Send + 'static,
{
    let room = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    loop {
        let Ok((stream, peer)) = listener.accept().await else {
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let _ = stream.set_nodelay(true);
        if let Ok(seat) = room.clone().try_acquire_owned()
            && let Some(task) = serve(stream, peer.ip().to_canonical())
        {
            tokio::spawn(async move {
                task.await;
                drop(seat);
            });
        }
    }
}
