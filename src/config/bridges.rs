//! The settings of the bridges that are off until they are configured.

use super::Within;
use crate::base::topic::Topic;
use anyhow::{Context, Result, ensure};
use ipnet::IpNet;
use serde::Deserialize;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use url::Url;

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Zigbee2mqtt {
    pub base_topic: Topic,
}

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MqttDiscovery {
    pub prefix: Topic,
}

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HomeAssistant {
    pub url: Option<Site>,
    pub token: Option<String>,
    pub ca_file: Option<PathBuf>,
    pub discovery: bool,
    pub discovery_prefix: Topic,
}

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Wyoming {
    pub listen: SocketAddr,
    pub allow: Vec<Network>,
    pub zeroconf: bool,
}

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Web {
    pub listen: SocketAddr,
    pub password: Option<String>,
    /// In Mosquitto's format, with a line for the user `piwit`.
    pub password_file: Option<PathBuf>,
    /// PEM, with its chain. The page is then HTTPS.
    pub certificate: Option<PathBuf>,
    /// PEM. By default it is in the certificate's file.
    pub key: Option<PathBuf>,
    /// Where plain HTTP gets directions to the page.
    pub plain_listen: Option<SocketAddr>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Upstream {
    pub url: Completions,
    #[serde(default)]
    pub model: String,
    pub api_key: Option<String>,
    /// In seconds.
    #[serde(default = "usual_timeout")]
    pub timeout: Within<600>,
    /// The tokens that the server's model can hold.
    #[serde(default = "usual_context")]
    pub context: Within<1_000_000>,
}

/// Ollama's, on most machines. It cuts a longer prompt without a word.
fn usual_context() -> Within<1_000_000> {
    Within(4096)
}

fn usual_timeout() -> Within<600> {
    Within(30)
}

impl Default for Zigbee2mqtt {
    fn default() -> Self {
        Self { base_topic: Topic("zigbee2mqtt".into()) }
    }
}

impl Default for MqttDiscovery {
    fn default() -> Self {
        Self { prefix: Topic("homeassistant".into()) }
    }
}

impl Default for HomeAssistant {
    fn default() -> Self {
        let discovery_prefix = Topic("homeassistant".into());
        Self { url: None, token: None, ca_file: None, discovery: false, discovery_prefix }
    }
}

impl Default for Wyoming {
    fn default() -> Self {
        Self { listen: (Ipv4Addr::UNSPECIFIED, 10500).into(), allow: Vec::new(), zeroconf: true }
    }
}

impl Default for Web {
    fn default() -> Self {
        let (password, password_file, certificate, key, plain_listen) = Default::default();
        let listen = (Ipv4Addr::LOCALHOST, 8080).into();
        Self { listen, password, password_file, certificate, key, plain_listen }
    }
}

/// An address, or a range of them.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Network(pub IpNet);

impl TryFrom<String> for Network {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<Self> {
        let network = text.trim().parse().or(text.trim().parse::<IpAddr>().map(IpNet::from));
        let advice = || {
            format!("{text:?} is no address such as 192.168.1.5, or range such as 192.168.1.0/24")
        };
        network.ok().map(Self).with_context(advice)
    }
}

/// An NTP server, as `HOST` or `HOST:PORT`.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct TimeServer {
    pub host: String,
    pub port: u16,
}

impl TimeServer {
    pub const PORT: u16 = 123;
}

impl TryFrom<String> for TimeServer {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<Self> {
        let url = Url::parse(&format!("ntp://{}", text.trim().trim_start_matches("ntp://"))).ok();
        let server = url.filter(|url| ["", "/"].contains(&url.path())).and_then(|url| {
            let host = url.host_str()?.trim_matches(['[', ']']).into();
            Some(Self { host, port: url.port().unwrap_or(Self::PORT) })
        });
        server.with_context(|| format!("{text:?} is no time server; write it as \"pool.ntp.org\""))
    }
}

/// A web address. Its path is dropped, since it is often copied from a browser that shows a page.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Site {
    pub host: String,
    pub port: u16,
    pub tls: bool,
}

impl TryFrom<String> for Site {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<Self> {
        let url = web_address(&text)?;
        Ok(Self {
            host: url.host_str().context(FORM)?.into(),
            port: url.port_or_known_default().context(FORM)?,
            tls: url.scheme() == "https",
        })
    }
}

/// The address of a server's chat completions, from that of the server, of its API, or that itself.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Completions(pub String);

impl TryFrom<String> for Completions {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<Self> {
        let mut url = web_address(&text)?;
        let api = url.path().trim_end_matches('/').trim_end_matches("/chat/completions");
        url.set_path(&format!("{}/chat/completions", if api.is_empty() { "/v1" } else { api }));
        Ok(Self(url.into()))
    }
}

const FORM: &str = "an address is http://HOST:PORT or https://HOST:PORT";

fn web_address(text: &str) -> Result<Url> {
    let scheme = if text.contains("://") { "" } else { "http://" };
    let url = Url::parse(&format!("{scheme}{}", text.trim())).context(FORM)?;
    ensure!(["http", "https"].contains(&url.scheme()), FORM);
    Ok(url)
}
