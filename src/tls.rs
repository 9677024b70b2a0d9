//! TLS, for a box whose clock may be months behind.

use crate::base::files;
use anyhow::{Context, Result, ensure};
use rumqttc::tokio_rustls::rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, ServerConfig,
    SignatureScheme,
    client::WebPkiServerVerifier,
    client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    crypto::{CryptoProvider, aws_lc_rs},
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
};
use std::{path::Path, sync::Arc};

pub fn provider() -> Arc<CryptoProvider> {
    aws_lc_rs::default_provider().into()
}

/// For HTTP requests, which trust the system's certificates.
pub fn http() -> ureq::config::ConfigBuilder<ureq::typestate::AgentScope> {
    let tls = ureq::tls::TlsConfig::builder().unversioned_rustls_crypto_provider(provider());
    let tls = tls.root_certs(ureq::tls::RootCerts::PlatformVerifier).build();
    ureq::Agent::config_builder().tls_config(tls)
}

/// Trusts the certificates in `ca_file`, or else the system's.
pub fn config(ca_file: Option<&Path>) -> Result<Arc<ClientConfig>> {
    let certificates = match ca_file {
        Some(file) => {
            let pem = files::read_text(file, files::SETTINGS_LIMIT)?;
            let certificates = CertificateDer::pem_slice_iter(pem.as_bytes());
            certificates.collect::<Result<_, _>>().with_context(|| file.display().to_string())?
        }
        None => rustls_native_certs::load_native_certs().certs,
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates);
    let place = ca_file.unwrap_or("the system".as_ref()).display();
    ensure!(!roots.is_empty(), "{place} has no PEM certificate");

    let provider = provider();
    let usual = WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone());
    let config = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(SlowClock(usual.build()?)))
        .with_no_client_auth();
    Ok(config.into())
}

/// For a server with a PEM certificate and its key, which may be one file.
pub fn server(certificate: &Path, key: &Path) -> Result<Arc<ServerConfig>> {
    let read = |path| files::read_text(path, files::SETTINGS_LIMIT);
    let (chain, secret) = (read(certificate)?, read(key)?);
    let (certificate, key) = (certificate.display(), key.display());
    let chain = CertificateDer::pem_slice_iter(chain.as_bytes()).collect::<Result<Vec<_>, _>>();
    let chain = chain.ok().filter(|chain| !chain.is_empty());
    let chain = chain.with_context(|| format!("{certificate} has no PEM certificate"))?;
    let secret = PrivateKeyDer::from_pem_slice(secret.as_bytes()).ok();
    let secret = secret.with_context(|| {
        format!("{key} has no PEM key without a passphrase; `key` names the file that has it")
    })?;
    let config = ServerConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, secret)
        .ok()
        .with_context(|| format!("{key} is not the key of {certificate}"))?;
    Ok(config.into())
}

/// The usual checks, but a chain that starts after "now" is checked as of its start. A Pi has no
/// clock, so that is far more likely our error than the server's. An expired chain is refused.
#[derive(Debug)]
struct SlowClock(Arc<WebPkiServerVerifier>);

impl ServerCertVerifier for SlowClock {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self.0.verify_server_cert(own, chain, name, ocsp, now) {
            Err(Error::InvalidCertificate(CertificateError::NotValidYetContext {
                not_before,
                ..
            })) if not_before > now => self.verify_server_cert(own, chain, name, ocsp, not_before),
            result => result,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.0.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.0.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_verify_schemes()
    }
}
