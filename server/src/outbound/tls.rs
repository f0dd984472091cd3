//! Whom to trust, and which certificate to present.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::anyhow;
use rustls::client::Resumption;
use rustls::crypto::CryptoProvider;
use rustls::crypto::ring::kx_group;
use rustls::{ClientConfig, RootCertStore};
use tokio_rustls::TlsConnector;

use super::{Settings, pem};

const SESSIONS_KEPT: usize = 4096;

/// The cryptography behind every TLS connection, in or out.
#[expect(deprecated, reason = "ring has no post-quantum key exchange, but is far lighter to build")]
pub fn crypto() -> Arc<CryptoProvider> {
    // The default order starts with P-384, which makes a handshake several times as dear.
    let kx_groups = vec![kx_group::X25519, kx_group::SECP256R1, kx_group::SECP384R1];
    Arc::new(CryptoProvider { kx_groups, ..rustls::crypto::ring::default_provider() })
}

/// The system's roots, if it has any, the bundled ones, and those of `--ca-file`.
pub fn roots(ca_files: &[PathBuf]) -> anyhow::Result<RootCertStore> {
    let mut roots = RootCertStore { roots: webpki_roots::TLS_SERVER_ROOTS.to_vec() };
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    for path in ca_files {
        for certificate in pem::certificates(path).map_err(|error| anyhow!("--ca-file: {error}"))? {
            let added = roots.add(certificate);
            added.map_err(|error| anyhow!("--ca-file: cannot use {}: {error}", path.display()))?;
        }
    }
    Ok(roots)
}

pub fn connector(settings: &Settings) -> anyhow::Result<TlsConnector> {
    let builder = ClientConfig::builder_with_provider(crypto())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots(&settings.ca_files)?);
    let mut config = match &settings.client_identity {
        None => builder.with_no_client_auth(),
        Some((certificate, key)) => builder
            .with_client_auth_cert(
                pem::certificates(certificate).map_err(|error| anyhow!("--client-cert: {error}"))?,
                pem::private_key(key).map_err(|error| anyhow!("--client-key: {error}"))?,
            )
            .map_err(|error| {
                let (certificate, key) = (certificate.display(), key.display());
                anyhow!("--client-key: cannot use {key} with the certificate in {certificate}: {error}")
            })?,
    };
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    config.resumption = Resumption::in_memory_sessions(SESSIONS_KEPT);
    Ok(Arc::new(config).into())
}
