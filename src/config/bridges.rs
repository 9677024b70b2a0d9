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
        Self { listen: (Ipv4Addr::LOCALHOST, 8080).into(), password: None, password_file: None }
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
