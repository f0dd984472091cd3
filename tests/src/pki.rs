//! Certificate authorities that live as long as the test.

use std::sync::{Arc, LazyLock};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{ClientConfig, RootCertStore, ServerConfig};

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

/// A certificate and its private key.
pub struct Identity {
    certificate: rcgen::Certificate,
    key: KeyPair,
}

impl Authority {
    /// The one that servers and clients of the harness trust.
    pub fn trusted() -> &'static Self {
        static TRUSTED: LazyLock<Authority> = LazyLock::new(|| Authority::new("Sealpost tests"));
        &TRUSTED
    }

    pub fn new(name: &str) -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, name);
        Self(CertifiedIssuer::self_signed(params, new_key()).expect("a root certificate"))
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    pub fn issue(&self, names: &[&str]) -> Identity {
        let names: Vec<String> = names.iter().map(ToString::to_string).collect();
        let (params, key) = (CertificateParams::new(names).expect("valid names"), new_key());
        Identity { certificate: params.signed_by(&key, &self.0).expect("a certificate"), key }
    }

    pub fn issue_for_loopback(&self) -> Identity {
        self.issue(&["localhost", "127.0.0.1", "::1"])
    }

    pub fn root(&self) -> CertificateDer<'static> {
        self.0.der().clone()
    }
}

impl Identity {
    pub fn certificate_pem(&self) -> String {
        self.certificate.pem()
    }

    pub fn key_pem(&self) -> String {
        self.key.serialize_pem()
    }

    /// With `clients`, only those who show a certificate from that authority may connect.
    pub fn server_config(&self, clients: Option<&Authority>) -> ServerConfig {
        let verifier = clients.map_or_else(WebPkiClientVerifier::no_client_auth, |authority| {
            WebPkiClientVerifier::builder_with_provider(store(authority.root()), provider())
                .build()
                .expect("a verifier")
        });
        let key = PrivatePkcs8KeyDer::from(self.key.serialize_der());
        ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .expect("TLS versions")
            .with_client_cert_verifier(verifier)
            .with_single_cert(vec![self.certificate.der().clone()], key.into())
            .expect("a matching key")
    }
}

/// Trusts this root alone.
pub fn client_config(root: CertificateDer<'static>) -> ClientConfig {
    let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
    builder.expect("TLS versions").with_root_certificates(store(root)).with_no_client_auth()
}

fn store(root: CertificateDer<'static>) -> Arc<RootCertStore> {
    let mut roots = RootCertStore::empty();
    roots.add(root).expect("a valid root");
    Arc::new(roots)
}

fn new_key() -> KeyPair {
    KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).expect("a key")
}

#[expect(deprecated, reason = "the server uses ring too")]
fn provider() -> Arc<CryptoProvider> {
    // X25519 first, as the server and most receivers have it.
    let mut provider = rustls::crypto::ring::default_provider();
    provider.kx_groups.sort_by_key(|group| group.name() != rustls::NamedGroup::X25519);
    Arc::new(provider)
}
