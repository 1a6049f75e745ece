//! Verifies a server against the likeliest roots first, and the whole system store only if needed.
//!
//! Linux keeps each root three times, in a bundle, a file and a link. Reading them all takes as
//! long as the rest of a hosted read.

use std::sync::{Arc, OnceLock};

use rustls::{
    CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    },
    crypto::CryptoProvider,
    pki_types::{CertificateDer, ServerName, UnixTime},
};
use rustls_platform_verifier::Verifier as SystemVerifier;

/// Trusts `added` and the system's roots.
pub(super) fn verifier(
    added: Vec<CertificateDer<'static>>,
    provider: &Arc<CryptoProvider>,
) -> Result<Arc<dyn ServerCertVerifier>, Error> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(if added.is_empty() { system_bundle() } else { added });
    let provider = provider.clone();
    Ok(match WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone()).build() {
        Ok(likeliest) => Arc::new(LikeliestFirst { likeliest, provider, system: OnceLock::new() }),
        Err(_no_roots) => Arc::new(SystemVerifier::new(provider)?),
    })
}

/// The part of the system store that is in one file.
#[cfg(target_os = "linux")]
fn system_bundle() -> Vec<CertificateDer<'static>> {
    // Either variable replaces the default store.
    let bundle = match std::env::var_os("SSL_CERT_FILE") {
        None if std::env::var_os("SSL_CERT_DIR").is_none() => openssl_probe::probe().cert_file,
        named => named.map(Into::into),
    };
    rustls_native_certs::load_certs_from_paths(bundle.as_deref(), None).certs
}

#[cfg(not(target_os = "linux"))]
fn system_bundle() -> Vec<CertificateDer<'static>> {
    Vec::new()
}

#[derive(Debug)]
struct LikeliestFirst {
    likeliest: Arc<WebPkiServerVerifier>,
    provider: Arc<CryptoProvider>,
    system: OnceLock<Option<SystemVerifier>>,
}

impl ServerCertVerifier for LikeliestFirst {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let verify = |by: &dyn ServerCertVerifier| {
            by.verify_server_cert(certificate, intermediates, name, ocsp, now)
        };
        match verify(&*self.likeliest) {
            // A bad signature is what an unknown root with a known root's name gives.
            Err(Error::InvalidCertificate(
                fault @ (CertificateError::UnknownIssuer | CertificateError::BadSignature),
            )) => match self.system.get_or_init(|| SystemVerifier::new(self.provider.clone()).ok())
            {
                Some(system) => verify(system),
                None => Err(fault.into()),
            },
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.likeliest.verify_tls12_signature(message, certificate, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.likeliest.verify_tls13_signature(message, certificate, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.likeliest.supported_verify_schemes()
    }
}
