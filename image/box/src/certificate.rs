//! The box's own certificate, and the authority that signs it.
//!
//! An owner installs the authority once. It is bound to this box's names, so its key, which is on
//! the card, can't be used to pose as any other site. The certificate under it is renewed.

use anyhow::Result;
use rcgen::{
    BasicConstraints, CertificateParams, CidrSubnet, DistinguishedName, DnType,
    ExtendedKeyUsagePurpose, GeneralSubtree, IsCa, Issuer, KeyPair, KeyUsagePurpose,
    NameConstraints, date_time_ymd,
};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::time::Duration;

/// The domains of home networks. A bare name is left out: an authority for "shop" would hold for all of `.shop`.
const DOMAINS: [&str; 4] = ["local", "lan", "home.arpa", "internal"];
const DAY: u64 = 24 * 60 * 60;
/// For a client whose clock is behind.
const BACKDATED: u64 = 30 * DAY;
/// Apple's systems refuse a certificate that lasts over 825 days.
const LIFE: u64 = 820 * DAY;
/// A box may then be off for a year, and still have a valid one.
const RENEWED_WITH_LEFT: u64 = 365 * DAY;

/// A certificate, perhaps with its chain, and its key. Both are PEM.
#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub struct Identity {
    pub certificate: String,
    pub key: String,
}

#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub struct Made {
    host: String,
    pub authority: Identity,
    pub server: Identity,
    /// When the server's certificate starts, in seconds since 1970.
    valid_from: u64,
}

impl Made {
    /// The `earlier` one as far as it still suits this host name and this time.
    pub fn renewed(earlier: Option<&Self>, host: &str, now: u64) -> Result<Self> {
        let earlier = earlier.filter(|it| it.host == host);
        let is_fresh =
            |it: &&Self| (it.valid_from..it.valid_from + LIFE - RENEWED_WITH_LEFT).contains(&now);
        if let Some(fresh) = earlier.filter(is_fresh) {
            return Ok(fresh.clone());
        }
        let authority = match earlier {
            Some(earlier) => earlier.authority.clone(),
            None => {
                let key = KeyPair::generate()?;
                let certificate = authority(host, &key).self_signed(&key)?.pem();
                Identity { certificate, key: key.serialize_pem() }
            }
        };
        let valid_from = now.saturating_sub(BACKDATED);
        let server = sign(&authority, host, names(host), valid_from)?;
        Ok(Self { host: host.into(), authority, server, valid_from })
    }
}

fn names(host: &str) -> Vec<String> {
    DOMAINS.map(|domain| format!("{host}.{domain}")).into()
}

fn called(name: String) -> DistinguishedName {
    let mut subject = DistinguishedName::new();
    subject.push(DnType::CommonName, name);
    subject
}

/// Its dates hold whatever the box's clock says. Its key is in its name, since browsers refuse two
/// authorities of one name, as a card that is flashed again would bring.
fn authority(host: &str, key: &KeyPair) -> CertificateParams {
    let mut it = CertificateParams::default();
    let mark = hex::encode(&Sha256::digest(key.public_key_raw())[..4]);
    it.distinguished_name = called(format!("piwit box {host:.40} {mark}"));
    (it.not_before, it.not_after) = (date_time_ymd(2020, 1, 1), date_time_ymd(2120, 1, 1));
    it.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    it.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    it.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    let any_address = [CidrSubnet::V4([0; 4], [0; 4]), CidrSubnet::V6([0; 16], [0; 16])];
    it.name_constraints = Some(NameConstraints {
        permitted_subtrees: names(host).into_iter().map(GeneralSubtree::DnsName).collect(),
        excluded_subtrees: any_address.map(GeneralSubtree::IpAddress).into(),
    });
    it
}

/// A new certificate for these names, by the authority of the box `host`.
pub fn sign(by: &Identity, host: &str, names: Vec<String>, valid_from: u64) -> Result<Identity> {
    let (signing_key, key) = (KeyPair::from_pem(&by.key)?, KeyPair::generate()?);
    let mut it = CertificateParams::new(names)?;
    it.distinguished_name = called(format!("piwit on {host:.40}"));
    it.not_before = date_time_ymd(1970, 1, 1) + Duration::from_secs(valid_from);
    it.not_after = it.not_before + Duration::from_secs(LIFE);
    it.is_ca = IsCa::ExplicitNoCa;
    it.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    it.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    it.use_authority_key_identifier_extension = true;
    let issuer = Issuer::new(authority(host, &signing_key), signing_key);
    Ok(Identity { certificate: it.signed_by(&key, &issuer)?.pem(), key: key.serialize_pem() })
}

impl Identity {
    /// SHA-256, as browsers show it.
    pub fn fingerprint(&self) -> Result<String> {
        let sum = Sha256::digest(pem::parse(&self.certificate)?.contents());
        Ok(Vec::from_iter(sum.iter().map(|byte| format!("{byte:02X}"))).join(":"))
    }
}
