//! The page: built-in files, and the requests that its script makes.

mod access;
mod accounts;
mod answer;
mod catalogues;
mod certificate;
mod corrections;
mod devices;
mod documents;
mod entry_checks;
mod intents;
mod routes;
mod settings;
mod signpost;
mod today;
mod toml_file;
mod transfer;
mod undo;
mod upkeep;
mod visit;

use crate::base::board;
use crate::config::{Config, Web};
use crate::daemon::Daemon;
use axum::Router;
use certificate::Certificate;
use heapless::HistoryBuf;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use std::net::{IpAddr, SocketAddr};
use std::sync::atomic::Ordering;
use std::{sync::Arc, time::Duration};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::Mutex;
use tokio::{net::TcpListener, time::timeout};
use visit::{Client, Site, Visit};

const HEADER_PATIENCE: Duration = Duration::from_secs(15);
const BODY_PATIENCE: Duration = Duration::from_secs(120);
/// After this, a connection is closed even if a download has stalled on it.
const CONNECTION_LIFE: Duration = Duration::from_secs(600);
/// How much longer one gets that carries a backup, a model or an update.
const TRANSFER_PATIENCE: Duration = Duration::from_secs(4 * 3600);
const MAX_HEADER_BYTES: usize = 64 << 10;
/// Two hours of the board's temperature.
const SAMPLE_EVERY: Duration = Duration::from_secs(60);
const SAMPLES: usize = 120;

pub struct Server {
    pub address: SocketAddr,
    pub plain_address: Option<SocketAddr>,
    certificate: Option<Certificate>,
    config: Config,
    access: access::Access,
    ways_back: undo::WaysBack,
    temperatures: Mutex<HistoryBuf<f64, SAMPLES>>,
    /// Files are taken one at a time, which bounds the memory and orders two people's edits.
    writing: Mutex<()>,
    upkeep: Arc<Mutex<()>>,
    /// Pages are drawn one at a time.
    drawing: Arc<Mutex<()>>,
}

impl Server {
    pub fn new(settings: &Web, config: &Config) -> anyhow::Result<Self> {
        let (access, (temperatures, writing, upkeep, drawing)) =
            (access::Access::new(settings, config.state().ok())?, Default::default());
        Ok(Self {
            address: settings.listen,
            plain_address: settings.plain_listen,
            certificate: Certificate::of(settings)?,
            config: config.clone(),
            access,
            ways_back: Default::default(),
            temperatures,
            writing,
            upkeep,
            drawing,
        })
    }

    pub async fn run(self, listener: TcpListener, plain: Option<TcpListener>, daemon: Arc<Daemon>) {
        let site = Site { server: Arc::new(self), daemon };
        tokio::spawn(site.server.clone().sample());
        tokio::spawn(accounts::watch(site.clone()));
        let signpost = signpost::router(site.clone());
        if let Some(plain) = plain {
            let router = signpost.clone();
            tokio::spawn(super::accept(plain, move |stream, address| {
                Some(serve(stream, address, router.clone()))
            }));
        }
        let router = routes::router(site.clone());
        super::accept(listener, |stream, address| {
            let tls = site.server.certificate.as_ref().map(Certificate::acceptor);
            let (router, signpost) = (router.clone(), signpost.clone());
            Some(async move {
                let Some(tls) = tls else { return serve(stream, address, router).await };
                // A browser that is given only a host and a port tries plain HTTP.
                let mut first = [0];
                let Ok(Ok(_)) = timeout(HEADER_PATIENCE, stream.peek(&mut first)).await else {
                    return;
                };
                if first[0].is_ascii_alphabetic() {
                    return serve(stream, address, signpost).await;
                }
                if let Ok(Ok(stream)) = timeout(HEADER_PATIENCE, tls.accept(stream)).await {
                    serve(stream, address, router).await;
                }
            })
        })
        .await
    }

    async fn sample(self: Arc<Self>) {
        while let Some(degrees) =
            board::readings("/".as_ref()).get("temperature_c").and_then(|value| value.as_f64())
        {
            self.temperatures.lock().await.write(degrees);
            tokio::time::sleep(SAMPLE_EVERY).await;
        }
    }
}

/// Serves one connection. axum's own server has no limits on headers or time.
async fn serve(stream: impl AsyncRead + AsyncWrite + Unpin, address: IpAddr, router: Router) {
    let (router, client) =
        (TowerToHyperService::new(router), Client { address, is_long: Arc::default() });
    let is_long = client.is_long.clone();
    let handle = service_fn(move |mut request: hyper::Request<_>| {
        request.extensions_mut().insert(client.clone());
        router.call(request)
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(HEADER_PATIENCE)
        .max_buf_size(MAX_HEADER_BYTES);
    let mut connection = Box::pin(http.serve_connection(TokioIo::new(stream), handle));
    if timeout(CONNECTION_LIFE, &mut connection).await.is_err() {
        connection.as_mut().graceful_shutdown();
        let is_long = is_long.load(Ordering::Relaxed);
        let _ = timeout(if is_long { TRANSFER_PATIENCE } else { BODY_PATIENCE }, connection).await;
    }
}
