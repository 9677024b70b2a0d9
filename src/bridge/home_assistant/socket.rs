//! A logged-in WebSocket to Home Assistant, which carries JSON.

use crate::config::Site;
use anyhow::{Context, Result, bail, ensure};
use axum::http::HeaderMap;
use futures_util::{SinkExt, StreamExt};
use rumqttc::tokio_rustls::{TlsConnector, rustls::ClientConfig};
use serde_json::{Value, json};
use std::{sync::Arc, time::Duration};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::{net::TcpStream, time::timeout};
use tokio_tungstenite::tungstenite::{Message, protocol::WebSocketConfig};
use tokio_tungstenite::{WebSocketStream, client_async_with_config};

/// The states of 10,000 entities take about 6 MiB.
const MAX_MESSAGE_BYTES: usize = 16 << 20;
const PATIENCE: Duration = Duration::from_secs(15);

trait Stream: AsyncRead + AsyncWrite + Send + Sync + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Sync + Unpin> Stream for T {}

#[derive(Debug, thiserror::Error)]
#[error("it refuses the token")]
pub struct Refused;

pub struct Socket {
    stream: WebSocketStream<Box<dyn Stream>>,
    last_id: u64,
}

impl Socket {
    /// One that has not logged in, and the headers with which Home Assistant has taken it.
    async fn connect(site: &Site, tls: Option<Arc<ClientConfig>>) -> Result<(Self, HeaderMap)> {
        let host = site.host.trim_matches(['[', ']']);
        let tcp = TcpStream::connect((host, site.port)).await?;
        tcp.set_nodelay(true)?;
        // When the connection ends, the kernel is to drop what is unsent.
        tcp.set_zero_linger()?;
        let stream: Box<dyn Stream> = match tls {
            Some(tls) => {
                Box::new(TlsConnector::from(tls).connect(host.to_owned().try_into()?, tcp).await?)
            }
            None => Box::new(tcp),
        };
        let limits = WebSocketConfig::default().max_message_size(Some(MAX_MESSAGE_BYTES));
        let url = format!("ws://{}:{}/api/websocket", site.host, site.port);
        let (stream, response) = client_async_with_config(url, stream, Some(limits)).await?;
        Ok((Self { stream, last_id: 0 }, response.into_parts().0.headers))
    }

    pub async fn greeting(site: &Site, tls: Option<Arc<ClientConfig>>) -> Result<HeaderMap> {
        let attempt = async {
            let (mut socket, headers) = Self::connect(site, tls).await?;
            let _ = socket.stream.close(None).await;
            Ok(headers)
        };
        timeout(PATIENCE, attempt).await.context("it doesn't answer")?
    }

    pub async fn open(site: &Site, tls: Option<Arc<ClientConfig>>, token: &str) -> Result<Self> {
        let attempt = async {
            let mut socket = Self::connect(site, tls).await?.0;
            ensure!(socket.receive().await?["type"] == "auth_required", "it is not Home Assistant");
            socket.write(json!({ "type": "auth", "access_token": token })).await?;
            ensure!(socket.receive().await?["type"] == "auth_ok", Refused);
            Ok(socket)
        };
        timeout(PATIENCE, attempt).await.context("it doesn't answer")?
    }

    /// Returns the id that the answer will have.
    pub async fn send(&mut self, mut message: Value) -> Result<u64> {
        self.last_id += 1;
        message["id"] = self.last_id.into();
        self.write(message).await.map(|()| self.last_id)
    }

    async fn write(&mut self, message: Value) -> Result<()> {
        Ok(timeout(PATIENCE, self.stream.send(Message::text(message.to_string())))
            .await
            .context("it takes nothing")??)
    }

    /// Safe to cancel.
    pub async fn receive(&mut self) -> Result<Value> {
        loop {
            match self.stream.next().await.transpose()? {
                Some(Message::Text(text)) => return Ok(serde_json::from_str(&text)?),
                None | Some(Message::Close(_)) => bail!("it closed the connection"),
                Some(_) => {}
            }
        }
    }
}
