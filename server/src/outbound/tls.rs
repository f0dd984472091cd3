//! Whom to trust, and which certificate to present.

use std::sync::Arc;

use anyhow::anyhow;
use rustls::client::Resumption;
use rustls::{ClientConfig, RootCertStore};
use tokio_rustls::TlsConnector;

use super::{Settings, pem};

const SESSIONS_KEPT: usize = 4096;

pub fn connector(settings: &Settings) -> anyhow::Result<TlsConnector> {
    let mut roots = RootCertStore { roots: webpki_roots::TLS_SERVER_ROOTS.to_vec() };
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    for path in &settings.ca_files {
        for certificate in pem::certificates(path).map_err(|error| anyhow!("--ca-file: {error}"))? {
            let added = roots.add(certificate);
            added.map_err(|error| anyhow!("--ca-file: cannot use {}: {error}", path.display()))?;
        }
    }

    let builder = ClientConfig::builder().with_root_certificates(roots);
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
