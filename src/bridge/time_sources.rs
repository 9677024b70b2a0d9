//! Finds the date for a board that has no clock, from the machines that it already deals with.
//!
//! Each is asked by NTP, and then for a web page, whose `Date` header every web server fills in.

use super::home_assistant::Link;
use crate::config::{Config, TimeServer};
use crate::daemon::{Daemon, TimeSource};
use anyhow::{Context, Result, ensure};
use axum::http::{HeaderMap, header::DATE};
use rsntp::{AsyncSntpClient, LeapIndicator};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant, UNIX_EPOCH};
use tokio::{net::lookup_host, task::spawn_blocking, time::sleep};

const PATIENCE: Duration = Duration::from_secs(3);
/// After a power cut, the router and Home Assistant take minutes to start and to find the time.
const STARTING: Duration = Duration::from_secs(15 * 60);
/// A public time server may refuse a client that asks more often.
const RETRY: Duration = Duration::from_secs(20);
/// A Pi's crystal is off by a few seconds a day.
const REFRESH: Duration = Duration::from_secs(3600);
/// A router's page, and Home Assistant's, which often has the broker beside it.
const WEB_PORTS: [u16; 2] = [80, 8123];

pub struct TimeSources {
    server: Option<TimeServer>,
    home_assistant: Option<Link>,
    /// None if the broker is on this machine.
    broker_host: Option<String>,
}

impl TimeSources {
    pub fn new(config: &Config, home_assistant: Option<Link>) -> Self {
        let host = &config.mqtt.broker.host;
        let is_here = host == "localhost" || host.parse().is_ok_and(|it: IpAddr| it.is_loopback());
        let broker_host = (!is_here).then(|| host.clone());
        Self { server: config.time_server.clone(), home_assistant, broker_host }
    }

    pub async fn run(self, daemon: Arc<Daemon>) {
        use TimeSource::*;
        let started = Instant::now();
        loop {
            for source in [TimeServer, HomeAssistant, BrokerHost, Router] {
                if daemon.clock.source() > Some(source) {
                    break;
                }
                let Some(date) = self.ask(source).await else { continue };
                let taken = date.and_then(|unix| daemon.clock.take_time(unix, source));
                if source == TimeServer {
                    let problem = |why| format!("the time server gives no time: {why:#}");
                    daemon.set_problem("time_server", taken.as_ref().err().map(problem));
                }
                match taken {
                    Ok(()) => break,
                    Err(why) => log::debug!("no time from {source:?}: {why:#}"),
                }
            }
            let is_settled = match daemon.clock.source() {
                None => false,
                Some(TimeServer) => true,
                Some(_) => started.elapsed() > STARTING,
            };
            sleep(if is_settled { REFRESH } else { RETRY }).await;
        }
    }

    /// In seconds since 1970. None if there is no such source.
    async fn ask(&self, source: TimeSource) -> Option<Result<f64>> {
        Some(match source {
            TimeSource::TimeServer => by_ntp(self.server.as_ref()?).await,
            TimeSource::HomeAssistant => {
                self.home_assistant.as_ref()?.greeting().await.and_then(|it| date_in(&it))
            }
            TimeSource::BrokerHost => of_host(self.broker_host.clone()?).await,
            _ => {
                let routes = std::fs::read_to_string("/proc/net/route").ok()?;
                of_host(gateway(&routes)?.to_string()).await
            }
        })
    }
}

async fn of_host(host: String) -> Result<f64> {
    let mut date = by_ntp(&TimeServer { host: host.clone(), port: TimeServer::PORT }).await;
    for port in WEB_PORTS {
        if date.is_err() {
            date = by_http(&host, port).await;
        }
    }
    date
}

async fn by_ntp(TimeServer { host, port }: &TimeServer) -> Result<f64> {
    let addresses = lookup_host((&**host, *port)).await?;
    let address = addresses.min_by_key(SocketAddr::is_ipv6).context("it has no address")?;
    let any: IpAddr =
        if address.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let settings = rsntp::Config::default().bind_address((any, 0).into()).timeout(PATIENCE);
    let answer = AsyncSntpClient::with_config(settings).synchronize(address).await?;
    ensure!(answer.leap_indicator() != LeapIndicator::AlarmCondition, "it doesn't know the time");
    Ok(answer.datetime().unix_timestamp()?.as_secs_f64())
}

/// Any status will do, and a redirect is not followed.
async fn by_http(host: &str, port: u16) -> Result<f64> {
    let host = if host.contains(':') { format!("[{host}]") } else { host.into() };
    let settings = crate::tls::http().http_status_as_error(false).proxy(None).max_redirects(0);
    let agent = settings.timeout_global(Some(PATIENCE)).build().new_agent();
    let response = spawn_blocking(move || agent.get(format!("http://{host}:{port}/")).call());
    date_in(response.await??.headers())
}

fn date_in(headers: &HeaderMap) -> Result<f64> {
    let date = httpdate::parse_http_date(headers.get(DATE).context("it gives no date")?.to_str()?)?;
    // The header drops the fraction, which is half a second on average.
    Ok(date.duration_since(UNIX_EPOCH)?.as_secs_f64() + 0.5)
}

/// The router of the default route, from the kernel's table of routes.
fn gateway(routes: &str) -> Option<Ipv4Addr> {
    routes.lines().find_map(|line| match Vec::from_iter(line.split_whitespace())[..] {
        [_, "00000000", gateway, ..] => {
            let number = u32::from_str_radix(gateway, 16).ok().filter(|it| *it != 0)?;
            Some(number.to_ne_bytes().into())
        }
        _ => None,
    })
}

#[test]
fn the_router_is_the_gateway_of_the_default_route() {
    let routes =
        "Iface\tDestination\tGateway\neth0\t0001A8C0\t00000000\nppp0\t00000000\t00000000\n";
    assert_eq!(gateway(routes), None);
    let routes = format!("{routes}wlan0\t00000000\tFE01A8C0\t0003");
    assert_eq!(gateway(&routes), Some(Ipv4Addr::new(192, 168, 1, 254)));
}
