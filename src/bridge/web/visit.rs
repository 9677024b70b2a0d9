//! One HTTP request, as the handlers get it.

use super::answer::Refusal;
use super::{BODY_PATIENCE, Server};
use crate::daemon::Daemon;
use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{FromRequest, Query, Request};
use axum::http::StatusCode;
use http_body_util::{BodyExt, Limited};
use serde::de::DeserializeOwned;
use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, atomic::AtomicBool};
use tokio::time::timeout;

/// An intent with as many examples as a catalogue may have.
const MAX_FORM_BYTES: usize = 2 << 20;

/// What every handler shares.
#[derive(Clone)]
pub struct Site {
    pub server: Arc<Server>,
    pub daemon: Arc<Daemon>,
}

/// The other end of a connection.
#[derive(Clone)]
pub struct Client {
    pub address: IpAddr,
    /// Tells the connection that it carries a large file.
    pub is_long: Arc<AtomicBool>,
}

pub struct Visit {
    pub server: Arc<Server>,
    pub daemon: Arc<Daemon>,
    pub client: Client,
    pub body: Body,
    query: HashMap<String, String>,
}

impl FromRequest<Site> for Visit {
    type Rejection = Refusal;

    async fn from_request(request: Request, site: &Site) -> Result<Self, Refusal> {
        let Query(query) = Query::try_from_uri(request.uri()).map_err(anyhow::Error::from)?;
        let client = request.extensions().get().cloned().expect("each connection adds it");
        let Site { server, daemon } = site.clone();
        Ok(Self { server, daemon, client, body: request.into_body(), query })
    }
}

impl Visit {
    pub fn given(&self, name: &str) -> &str {
        self.query.get(name).map_or("", String::as_str)
    }

    pub async fn json<T: DeserializeOwned>(&mut self) -> Result<T, Refusal> {
        Ok(serde_json::from_slice(&self.read(MAX_FORM_BYTES).await?)
            .map_err(anyhow::Error::from)?)
    }

    pub async fn read(&mut self, limit: usize) -> Result<Bytes, Refusal> {
        let size = if limit < 1 << 20 {
            format!("{} KiB", limit >> 10)
        } else {
            format!("{} MiB", limit >> 20)
        };
        let too_large = || {
            Refusal::new(
                StatusCode::PAYLOAD_TOO_LARGE,
                format!("That is over the limit of {size}."),
            )
        };
        if self.body.size_hint().lower() > limit as u64 {
            return Err(too_large());
        }
        match timeout(BODY_PATIENCE, Limited::new(&mut self.body, limit).collect()).await {
            Ok(Ok(all)) => Ok(all.to_bytes()),
            Ok(Err(error)) if error.is::<http_body_util::LengthLimitError>() => Err(too_large()),
            _ => {
                Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, "The request did not arrive whole."))
            }
        }
    }
}
