//! The page: built-in files, and the requests that its script makes.

mod access;
mod answer;
mod catalogues;
mod documents;
mod transfer;
mod upkeep;

use crate::config::{Config, Web};
use crate::service::{Kind, Request, Service, board};
use answer::{Answer, Refusal, Response};
use heapless::HistoryBuf;
use http_body_util::{BodyExt, Limited};
use hyper::body::{Body, Bytes, Incoming};
use hyper::{StatusCode, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use serde_json::json;
use std::collections::HashMap;
use std::net::{IpAddr, SocketAddr};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{convert::Infallible, sync::Arc, time::Duration};
use tokio::sync::Mutex;
use tokio::{net::TcpListener, time::timeout};

const FILES: [(&str, &str, &str); 5] = [
    ("/", "text/html; charset=utf-8", include_str!("page/index.html")),
    ("/page.css", "text/css; charset=utf-8", include_str!("page/page.css")),
    ("/page.js", "text/javascript; charset=utf-8", include_str!("page/page.js")),
    ("/common.js", "text/javascript; charset=utf-8", include_str!("page/common.js")),
    ("/upkeep.js", "text/javascript; charset=utf-8", include_str!("page/upkeep.js")),
];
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
    config: Config,
    access: access::Access,
    temperatures: Mutex<HistoryBuf<f64, SAMPLES>>,
    /// Files are taken one at a time, which bounds the memory and orders two people's edits.
    writing: Mutex<()>,
    upkeep: Arc<Mutex<()>>,
}

/// One HTTP request.
struct Visit {
    server: Arc<Server>,
    service: Arc<Service>,
    query: HashMap<String, String>,
    body: Incoming,
    /// Tells the connection that it carries a large file.
    is_long: Arc<AtomicBool>,
}

impl Server {
    pub fn new(settings: &Web, config: &Config) -> anyhow::Result<Self> {
        let (access, (temperatures, writing, upkeep)) =
            (access::Access::new(settings)?, Default::default());
        Ok(Self {
            address: settings.listen,
            config: config.clone(),
            access,
            temperatures,
            writing,
            upkeep,
        })
    }

    pub async fn run(self, listener: TcpListener, service: Arc<Service>) {
        let server = Arc::new(self);
        tokio::spawn(server.clone().sample());
        super::accept(listener, |stream, peer| {
            let (server, service) = (server.clone(), service.clone());
            let is_long = Arc::<AtomicBool>::default();
            let mark = is_long.clone();
            let handle = service_fn(move |request| {
                let answer = route(server.clone(), service.clone(), peer, mark.clone(), request);
                async { Ok::<_, Infallible>(answer::guarded(answer.await)) }
            });
            let mut http = http1::Builder::new();
            http.timer(TokioTimer::new())
                .header_read_timeout(HEADER_PATIENCE)
                .max_buf_size(MAX_HEADER_BYTES);
            let mut connection = Box::pin(http.serve_connection(TokioIo::new(stream), handle));
            Some(async move {
                if timeout(CONNECTION_LIFE, &mut connection).await.is_err() {
                    connection.as_mut().graceful_shutdown();
                    let is_long = is_long.load(Ordering::Relaxed);
                    let _ = timeout(
                        if is_long { TRANSFER_PATIENCE } else { BODY_PATIENCE },
                        connection,
                    )
                    .await;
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

async fn route(
    server: Arc<Server>,
    service: Arc<Service>,
    peer: IpAddr,
    is_long: Arc<AtomicBool>,
    request: hyper::Request<Incoming>,
) -> Answer {
    let (head, body) = request.into_parts();
    server.access.check_origin(&head)?;
    let (method, path) = (head.method.as_str(), head.uri.path());
    if let Some((_, kind, text)) =
        FILES.iter().find(|file| file.0 == path && ["GET", "HEAD"].contains(&method))
    {
        return Ok(answer::bytes(kind, *text));
    }
    let query = url::form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes())
        .into_owned()
        .collect();
    let mut visit = Visit { server: server.clone(), service, query, body, is_long };
    if (method, path) == ("POST", "/api/session") {
        return server.access.log_in(peer, &visit.read(access::MAX_PASSWORD_BYTES).await?);
    }
    server.access.check_session(&head)?;
    match (method, path) {
        ("DELETE", "/api/session") => Ok(server.access.log_out(&head)),
        ("GET", "/api/health") => Ok(visit.health().await),
        ("POST", "/api/say") => visit.say().await,
        ("GET", "/api/documents") => documents::list(visit).await,
        ("PUT", "/api/documents") => documents::add(visit).await,
        ("DELETE", "/api/documents") => documents::remove(visit).await,
        ("POST", "/api/excerpt") => documents::excerpt(visit).await,
        ("GET", "/document") => documents::original(&visit),
        ("GET", "/api/catalogue") => catalogues::read(&visit),
        ("PUT", "/api/catalogue") => catalogues::write(visit).await,
        ("GET", "/api/upkeep") => upkeep::overview(&visit),
        ("GET", "/api/backup") => upkeep::back_up(visit).await,
        ("PUT", "/api/backup") => upkeep::restore(visit).await,
        ("PUT", "/api/update") => upkeep::update(visit).await,
        ("PUT", "/api/model") => upkeep::add_model(visit).await,
        ("POST", "/api/model") => upkeep::choose_model(&visit),
        ("DELETE", "/api/model") => upkeep::remove_model(&visit),
        _ => Err(Refusal(StatusCode::NOT_FOUND, "There is no such page.".into())),
    }
}

impl Visit {
    fn given(&self, name: &str) -> &str {
        self.query.get(name).map_or("", String::as_str)
    }

    async fn read(&mut self, limit: usize) -> Result<Bytes, Refusal> {
        let size = if limit < 1 << 20 {
            format!("{} KiB", limit >> 10)
        } else {
            format!("{} MiB", limit >> 20)
        };
        let too_large =
            || Refusal(StatusCode::PAYLOAD_TOO_LARGE, format!("That is over the limit of {size}."));
        if self.body.size_hint().lower() > limit as u64 {
            return Err(too_large());
        }
        match timeout(BODY_PATIENCE, Limited::new(&mut self.body, limit).collect()).await {
            Ok(Ok(all)) => Ok(all.to_bytes()),
            Ok(Err(error)) if error.is::<http_body_util::LengthLimitError>() => Err(too_large()),
            _ => Err(Refusal(
                StatusCode::REQUEST_TIMEOUT,
                "The request did not arrive whole.".into(),
            )),
        }
    }

    async fn say(mut self) -> Answer {
        let (request, refusal) =
            Request::parse(Kind::Say, &self.read(crate::service::MAX_REQUEST_BYTES).await?);
        Ok(answer::json(&match refusal {
            Some(refusal) => refusal,
            None => self.service.ask(Kind::Say, Request { from_page: true, ..request }).await,
        }))
    }

    async fn health(&self) -> Response {
        let mut all = self.service.recent();
        all["health"] = self.service.health();
        all["temperatures"] =
            json!(self.server.temperatures.lock().await.oldest_ordered().collect::<Vec<_>>());
        all["timers"] = json!(self.service.actor().timers());
        all["has_password"] = self.server.access.has_password().into();
        answer::json(&all)
    }
}
