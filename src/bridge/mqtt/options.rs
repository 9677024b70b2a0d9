//! How we connect to the broker.

use super::topics::Topics;
use crate::config::Config;
use crate::tls;
use anyhow::{Result, anyhow, bail, ensure};
use rumqttc::{
    AsyncClient, LastWill, MqttOptions, NetworkOptions, QoS, TlsConfiguration, Transport,
};
use rustix::net::sockopt::set_tcp_quickack;
use std::os::fd::AsFd;
use tokio_util::io::InspectReader;

/// The broker is told not to send us more. Anything smaller gets at least a `too_large` reply.
const MAX_PACKET: u32 = 16 << 20;
pub const KEEP_ALIVE_S: u16 = 20;

/// Whether the broker answers, and takes the log-in. The box's own connection and status are left alone.
pub async fn test(config: &Config) -> Result<()> {
    let options = as_client(format!("piwit-test-{:x}", fastrand::u32(..)), config)?;
    let (_client, mut events) = AsyncClient::builder(options).try_build()?;
    events.poll().await.map(drop).map_err(|error| anyhow!(super::explained(&error, false)))
}

pub fn options(config: &Config) -> Result<MqttOptions> {
    let id = format!("{}-{}", config.mqtt.prefix.0.replace('/', "-"), config.node.0);
    let will = LastWill::new(Topics::new(config).status(), "offline", QoS::AtLeastOnce, true, None);
    let mut options = as_client(id, config)?;
    options.set_last_will(will);
    Ok(options)
}

pub fn as_client(id: String, config: &Config) -> Result<MqttOptions> {
    let mqtt = &config.mqtt;
    let mut options = MqttOptions::new(id, (mqtt.broker.host.as_str(), mqtt.broker.port));
    let mut network = NetworkOptions::new();
    network.set_tcp_nodelay(true);
    // A clean start: requests sent while we were away must not be carried out late.
    options.set_clean_start(true).set_keep_alive(KEEP_ALIVE_S);
    options.set_max_packet_size(Some(MAX_PACKET)).set_network_options(network);

    options.set_socket_connector(|host, network| async {
        let stream = rumqttc::default_socket_connect(host, network).await?;
        // When the connection ends, the kernel is to drop what is unsent rather than go on trying.
        stream.set_zero_linger()?;
        // By default Mosquitto holds a message back until its last packet is acknowledged, which
        // Linux puts off for 40 ms. The option that stops that lasts only until the next read.
        let socket = stream.as_fd().try_clone_to_owned()?;
        Ok(InspectReader::new(stream, move |_| _ = set_tcp_quickack(&socket, true)))
    });

    match (&mqtt.username, &mqtt.password) {
        (Some(username), Some(password)) => options.set_credentials(username, password.clone()),
        (Some(username), None) => options.set_username(username),
        (None, Some(_)) => bail!("[mqtt] has a password but no username"),
        (None, None) => &mut options,
    };
    if mqtt.broker.tls {
        let tls = TlsConfiguration::Rustls(tls::config(mqtt.ca_file.as_deref())?);
        options.set_transport(Transport::tls_with_config(tls));
    } else {
        ensure!(mqtt.ca_file.is_none(), "[mqtt] has a ca_file, so the broker must be mqtts://");
    }
    Ok(options)
}
