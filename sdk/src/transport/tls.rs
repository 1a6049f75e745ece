//! The TLS settings of a client.

use std::{fmt, sync::Arc};

use rustls::{
    ClientConfig, ConfigBuilder, RootCertStore, WantsVerifier,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, pem::PemObject},
};

use super::{HttpsOptions, trust};
use crate::{Code, Error, Result, private_file};

const MAX_CA_FILE_BYTES: usize = 4 << 20;

/// Trusts the system's roots and any authorities that `options` add.
pub(super) fn config(options: &HttpsOptions) -> Result<ClientConfig> {
    let builder = builder()?;
    let trust = trust::verifier(added_roots(options)?, builder.crypto_provider()).map_err(|cause| {
        Error::new(
            Code::RequestFailed,
            format_args!("no root certificates are available ({cause})"),
            "install the system's CA certificates, or name a PEM bundle with SSL_CERT_FILE or --ca-file",
        )
    })?;
    Ok(builder.dangerous().with_custom_certificate_verifier(trust).with_no_client_auth())
}

/// For plain HTTP on loopback, which must work on a machine with no roots.
pub(super) fn trusting_nothing() -> Result<ClientConfig> {
    Ok(builder()?.with_root_certificates(RootCertStore::empty()).with_no_client_auth())
}

/// The application's provider if it installed one, else ring.
#[expect(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but aws-lc-rs takes some 35 ms to seed itself in each process"
)]
pub(crate) fn provider() -> Arc<CryptoProvider> {
    CryptoProvider::get_default()
        .cloned()
        .unwrap_or_else(|| rustls::crypto::ring::default_provider().into())
}

fn builder() -> Result<ConfigBuilder<ClientConfig, WantsVerifier>> {
    ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions().map_err(
        |cause| Error::new(Code::RequestFailed, cause, "check the installed rustls provider"),
    )
}

fn added_roots(options: &HttpsOptions) -> Result<Vec<CertificateDer<'static>>> {
    let mut roots = Vec::new();
    for path in &options.ca_files {
        let name = format!("the CA file {}", path.display());
        let pem = private_file::read_text(path, MAX_CA_FILE_BYTES)
            .map_err(|cause| unusable(&name, cause))?;
        roots.extend(certificates(&name, &pem)?);
    }
    for pem in &options.ca_pems {
        roots.extend(certificates("the CA certificate", pem)?);
    }
    Ok(roots)
}

fn certificates(name: &str, pem: &str) -> Result<Vec<CertificateDer<'static>>> {
    match CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<Vec<_>, _>>() {
        Ok(found) if found.is_empty() => Err(unusable(name, "it holds no certificate")),
        found => found.map_err(|cause| unusable(name, cause)),
    }
}

fn unusable(name: &str, cause: impl fmt::Display) -> Error {
    Error::new(
        Code::RequestFailed,
        format_args!("{name} cannot be used: {cause}"),
        "it must be PEM text, with a -----BEGIN CERTIFICATE----- block",
    )
}
