//! Certificates and keys from PEM files. Each error is one line that names the file.

use std::fs;
use std::path::Path;

use anyhow::{anyhow, ensure};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

/// Every certificate in a file, in order: at least one.
pub fn certificates(path: impl AsRef<Path>) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    sections(path.as_ref(), "certificate (-----BEGIN CERTIFICATE-----)")
}

/// The first private key in a file.
pub fn private_key(path: impl AsRef<Path>) -> anyhow::Result<PrivateKeyDer<'static>> {
    Ok(sections(path.as_ref(), "unencrypted private key (-----BEGIN PRIVATE KEY-----)")?.swap_remove(0))
}

fn sections<T: PemObject>(path: &Path, what: &str) -> anyhow::Result<Vec<T>> {
    let name = path.display();
    let bytes = fs::read(path).map_err(|error| anyhow!("cannot read {name}: {error}"))?;
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let found: Result<Vec<T>, _> = T::pem_slice_iter(bytes).collect();
    let found = found.map_err(|_| anyhow!("{name} is not valid PEM: a section is cut short or damaged"))?;
    ensure!(!found.is_empty(), "{name} holds no {what}");
    Ok(found)
}
