//! Which certificate the page and the broker show: the owner's from the card, or else the box's own.

use crate::boot::shown;
use crate::certificate::{Identity, Made};
use crate::places::Places;
use crate::{services, sheet};
use anyhow::{Context, Result, ensure};
use piwit_base::{files, stores::Store};
use serde::{Deserialize, Serialize};
use std::fs;
use std::time::{SystemTime, UNIX_EPOCH};

const VERSION: u32 = 1;
const STORED: &str = "tls.json";
/// On the boot partition, and beside the daemon's configuration.
pub const AUTHORITY: &str = "piwit-ca.crt";
pub const CERTIFICATE: &str = "certificate.pem";
pub const KEY: &str = "key.pem";

#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub struct Certificates {
    version: u32,
    made: Made,
    owners: Option<Identity>,
}

impl Certificates {
    /// The stored ones, with the box's own renewed if that is due. Nothing is written.
    pub fn present(host: &str, places: &Places) -> Result<Self> {
        let stored = Self::stored(places);
        let made = Made::renewed(stored.as_ref().map(|it| &it.made), host, now(places))?;
        Ok(Self { version: VERSION, made, owners: stored.and_then(|it| it.owners) })
    }

    fn stored(places: &Places) -> Option<Self> {
        serde_json::from_slice(&fs::read(places.keys.join(STORED)).ok()?).ok()
    }

    pub fn in_use(&self) -> &Identity {
        self.owners.as_ref().unwrap_or(&self.made.server)
    }

    /// Takes the owner's from the card. Its key is erased there once it is stored, so a certificate
    /// alone goes with the stored key. After a mistake, the earlier one stays.
    pub fn take_from_card(&mut self, places: &Places) -> Result<()> {
        let Some(path) = places.boot.find(CERTIFICATE)? else {
            self.owners = None;
            ensure!(places.boot.find(KEY)?.is_none(), "{KEY} needs a {CERTIFICATE} beside it");
            return Ok(());
        };
        let (certificate, key_file) =
            (files::read_text(&path, sheet::MAX_FILE)?, places.boot.find(KEY)?);
        ensure!(
            !certificate.contains("PRIVATE KEY"),
            "{CERTIFICATE} has a key in it; move that into {KEY}"
        );
        let key = key_file.as_ref().map(|it| files::read_text(it, sheet::MAX_FILE)).transpose()?;
        let key = key.or(self.owners.as_ref().map(|it| it.key.clone()));
        let key = key.with_context(|| format!("{CERTIFICATE} needs a {KEY} beside it"))?;
        let owners = Identity { certificate, key };
        services::check_certificate(&owners, places)?;
        self.owners = Some(owners);
        if let Some(key_file) = key_file.filter(|_| places.has_data()) {
            self.store(places)?;
            places.boot.shred(&shown(&key_file))?;
        }
        Ok(())
    }

    fn store(&self, places: &Places) -> Result<()> {
        if !places.has_data() || Self::stored(places).as_ref() == Some(self) {
            return Ok(());
        }
        files::write(&places.keys.join(STORED), &serde_json::to_vec(self)?)
    }

    /// Gives them to the page and to `status.txt`, and then stores them.
    pub fn publish(&self, places: &Places) -> Result<()> {
        let (Identity { certificate, key }, authority) = (self.in_use(), &self.made.authority);
        let config = places.run.join("config");
        // One file, so that the page never reads a new certificate with the old key.
        files::update(&config.join(CERTIFICATE), &format!("{certificate}\n{key}"))?;
        let mut note = format!("Certificate, SHA-256: {}\n", self.in_use().fingerprint()?);
        if self.owners.is_none() {
            files::update(&config.join(AUTHORITY), &authority.certificate)?;
            note += &format!("Signed by {AUTHORITY}, SHA-256: {}\n", authority.fingerprint()?);
        } else {
            let _ = fs::remove_file(config.join(AUTHORITY));
        }
        files::update(&places.run.join("notes/2-certificate"), &note)?;
        self.store(places)
    }

    /// Puts the authority on the boot partition, where the owner can fetch it over no network.
    pub fn put_on_card(&self, places: &Places) -> Result<()> {
        let wanted = self.made.authority.certificate.as_str();
        let found = files::read_text(&places.boot.0.join(AUTHORITY), sheet::MAX_FILE);
        if !places.has_data() || found.is_ok_and(|found| found == wanted) {
            return Ok(());
        }
        places.boot.write(AUTHORITY, wanted)
    }
}

/// The system's clock goes on from the last power cut, so the daemon may know better.
fn now(places: &Places) -> u64 {
    let system = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    let clock = files::read_text(&places.state.join(Store::Clock.entry()), sheet::MAX_FILE);
    let clock: serde_json::Value =
        serde_json::from_str(&clock.unwrap_or_default()).unwrap_or_default();
    system.max(clock["latest"].as_f64().unwrap_or_default() as u64)
}
