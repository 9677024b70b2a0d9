//! Who may use the page: whoever has the password, from our own page alone.

use super::answer::{self, Answer, Refusal, Response};
use crate::base::{
    files, password::Hash, state_folder::StateFolder, stores::Store, versioned::Versioned,
};
use crate::config::Web;
use anyhow::{Context, Result, bail, ensure};
use axum::http::{Method, StatusCode, header};
use axum::http::{request::Parts, uri::Authority};
use heapless::HistoryBuf;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::net::IpAddr;
use std::sync::Mutex;
use std::time::{Duration, Instant};

pub const MAX_PASSWORD_BYTES: usize = 1 << 10;
const MAX_SESSIONS: usize = 32;
const SESSION_LIFE: Duration = Duration::from_secs(30 * 24 * 3600);
/// Wrong passwords within a minute: from one address, and from all.
const MAX_TRIES: usize = 5;
const MAX_ALL_TRIES: usize = 60;

/// Each log-in's `digest`, and its start in seconds since 1970. They outlast a restart.
#[derive(Default, Deserialize, Serialize)]
struct LogIns {
    all: Vec<(String, i64)>,
}

impl Versioned for LogIns {
    const STORE: Store = Store::LogIns;
}

pub struct Access {
    password: Option<Hash>,
    /// The password or its hash, as it is configured.
    secret: String,
    state: Option<StateFolder>,
    /// Cookies don't tell ports apart, so the name does.
    cookie: String,
    /// The browser is then told never to send the cookie over plain HTTP.
    has_tls: bool,
    sessions: Mutex<LogIns>,
    failures: Mutex<HistoryBuf<(IpAddr, Instant), MAX_ALL_TRIES>>,
}

impl Access {
    pub fn new(settings: &Web, state: Option<StateFolder>) -> Result<Self> {
        let password = match (
            settings.password.as_ref().filter(|text| !text.is_empty()),
            &settings.password_file,
        ) {
            (Some(_), Some(_)) => bail!("[web] takes a `password` or a `password_file`, not both"),
            (Some(password), None) => {
                ensure!(
                    password.len() <= MAX_PASSWORD_BYTES,
                    "[web] `password` is over {MAX_PASSWORD_BYTES} bytes"
                );
                Some(Hash::of(password)?)
            }
            (None, Some(path)) => {
                let hash = Hash::of_owner(&files::read_text(path, files::SETTINGS_LIMIT)?);
                Some(hash.with_context(|| {
                    format!("{} has no sha512-pbkdf2 line for the user piwit", path.display())
                })?)
            }
            (None, None) => None,
        };
        ensure!(
            password.is_some() || settings.listen.ip().is_loopback(),
            "[web] needs a `password` to listen on {}; without one, only 127.0.0.1 or [::1] will do",
            settings.listen
        );
        let sessions =
            state.iter().find_map(|state| state.read::<LogIns>().ok()).unwrap_or_default().into();
        let secret = settings.password.clone().filter(|it| !it.is_empty());
        let secret = secret.or(password.as_ref().map(Hash::to_string)).unwrap_or_default();
        Ok(Self {
            password,
            cookie: format!("piwit{}", settings.listen.port()),
            has_tls: settings.certificate.is_some(),
            sessions,
            failures: Mutex::default(),
            secret,
            state,
        })
    }

    pub fn has_password(&self) -> bool {
        self.password.is_some()
    }

    /// Refuses what another site's page may have sent.
    pub fn check_origin(&self, head: &Parts) -> Result<(), Refusal> {
        let text = |name: &str| head.headers.get(name).and_then(|value| value.to_str().ok());
        // Such a page can't add a header without our leave, which we never give.
        let is_ours =
            [Method::GET, Method::HEAD].contains(&head.method) || text("x-piwit").is_some();
        // It could point its own name at this machine, though, and would then pass for us.
        let host = text("host").and_then(|host| host.parse::<Authority>().ok());
        let is_local = host.is_some_and(|host| {
            let address = host.host().trim_matches(['[', ']']).parse::<IpAddr>();
            host.host().eq_ignore_ascii_case("localhost")
                || address.is_ok_and(|address| address.is_loopback())
        });
        match (is_ours, is_local || self.has_password()) {
            (false, _) => {
                Err(Refusal::new(StatusCode::FORBIDDEN, "Only piwit's own page may do that."))
            }
            (_, false) => Err(Refusal::new(
                StatusCode::FORBIDDEN,
                "With no password, the page is only at localhost.",
            )),
            _ => Ok(()),
        }
    }

    fn token<'a>(&self, head: &'a Parts) -> &'a str {
        let lines =
            head.headers.get_all(header::COOKIE).into_iter().filter_map(|line| line.to_str().ok());
        let mut cookies = lines
            .flat_map(|line| line.split(';'))
            .filter_map(|cookie| cookie.trim().split_once('='));
        cookies.find(|(name, _)| *name == self.cookie).unwrap_or_default().1
    }

    /// What is kept of a token. A new password ends every log-in.
    fn digest(&self, token: &str) -> String {
        hex::encode(Sha256::new_with_prefix(token).chain_update(&self.secret).finalize())
    }

    /// If the disk won't take it, the change still holds until piwit restarts.
    fn change_sessions(&self, change: impl FnOnce(&mut Vec<(String, i64)>)) {
        let mut sessions = self.sessions.lock().expect("no panic");
        change(&mut sessions.all);
        if let Some(Err(error)) = self.state.as_ref().map(|state| state.keep(&*sessions)) {
            log::warn!("{error:#}");
        }
    }

    pub fn check_session(&self, head: &Parts) -> Result<(), Refusal> {
        let (digest, now) = (self.digest(self.token(head)), jiff::Timestamp::now().as_second());
        let fits = |(known, since): &(String, i64)| {
            *known == digest && now - since < SESSION_LIFE.as_secs() as i64
        };
        let is_in =
            !self.has_password() || self.sessions.lock().expect("no panic").all.iter().any(fits);
        if is_in { Ok(()) } else { Err(Refusal::new(StatusCode::UNAUTHORIZED, "Log in first.")) }
    }

    pub fn log_in(&self, peer: IpAddr, password: &[u8]) -> Answer {
        let mut failures = self.failures.lock().expect("no panic");
        let recent = || failures.iter().filter(|(_, when)| when.elapsed().as_secs() < 60);
        if recent().count() >= MAX_ALL_TRIES
            || recent().filter(|(from, _)| *from == peer).count() >= MAX_TRIES
        {
            return Err(Refusal::new(
                StatusCode::TOO_MANY_REQUESTS,
                "Too many wrong passwords; wait a minute.",
            ));
        }
        if !self.password.as_ref().is_none_or(|hash| hash.fits(password)) {
            failures.write((peer, Instant::now()));
            return Err(Refusal::new(StatusCode::UNAUTHORIZED, "That is not the password."));
        }
        let token = uuid::Uuid::new_v4().simple().to_string();
        self.change_sessions(|all| {
            all.push((self.digest(&token), jiff::Timestamp::now().as_second()));
            all.drain(..all.len().saturating_sub(MAX_SESSIONS));
        });
        Ok(self.with_cookie(&token, SESSION_LIFE))
    }

    pub fn log_out(&self, head: &Parts) -> Response {
        let digest = self.digest(self.token(head));
        self.change_sessions(|all| all.retain(|(known, _)| *known != digest));
        self.with_cookie("", Duration::ZERO)
    }

    fn with_cookie(&self, token: &str, life: Duration) -> Response {
        let cookie = format!(
            "{}={token}; Path=/; HttpOnly; SameSite=Strict; Max-Age={}{}",
            self.cookie,
            life.as_secs(),
            if self.has_tls { "; Secure" } else { "" }
        );
        let mut response = answer::json(&serde_json::json!({ "status": "ok" }));
        response.headers_mut().insert(header::SET_COOKIE, cookie.parse().expect("it is ASCII"));
        response
    }
}
