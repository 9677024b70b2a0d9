//! The page's certificate. One that is renewed is taken without a restart.

use crate::base::files;
use crate::config::Web;
use crate::tls;
use anyhow::{Result, ensure};
use rumqttc::tokio_rustls::TlsAcceptor;
use std::{path::PathBuf, sync::Mutex};

type Stamps = [Option<String>; 2];

pub struct Certificate {
    /// Its own, and its key's.
    paths: [PathBuf; 2],
    loaded: Mutex<(Stamps, TlsAcceptor)>,
}

impl Certificate {
    /// None if the page is plain HTTP.
    pub fn of(settings: &Web) -> Result<Option<Self>> {
        let Some(certificate) = settings.certificate.clone() else {
            let is_plain = settings.key.is_none() && settings.plain_listen.is_none();
            ensure!(is_plain, "[web] has a `key` or a `plain_listen`, so it needs a `certificate`");
            return Ok(None);
        };
        let paths = [certificate.clone(), settings.key.clone().unwrap_or(certificate)];
        let loaded = (stamps(&paths), tls::server(&paths[0], &paths[1])?.into()).into();
        Ok(Some(Self { paths, loaded }))
    }

    /// While the two files don't fit each other, as half way through a renewal, the last pair stays.
    pub fn acceptor(&self) -> TlsAcceptor {
        let (known, acceptor) = &mut *self.loaded.lock().expect("no panic");
        let present = stamps(&self.paths);
        if std::mem::replace(known, present.clone()) != present {
            match tls::server(&self.paths[0], &self.paths[1]) {
                Ok(config) => *acceptor = config.into(),
                Err(error) => log::warn!("the page keeps its certificate: {error:#}"),
            }
        }
        acceptor.clone()
    }
}

fn stamps(paths: &[PathBuf; 2]) -> Stamps {
    paths.each_ref().map(|path| path.metadata().ok().map(|about| files::stamp(&about)))
}
