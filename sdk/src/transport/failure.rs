//! Turns a transport's error chain into a cause that a person can act on.

use std::{error::Error as StdError, io, iter};

use rustls::CertificateError;

use crate::{Code, Credential, Error, Origin, Timestamp};

type Cause = dyn StdError + 'static;

/// Explains a request that got no reply.
pub(super) fn explain(origin: &Origin, error: &Cause, credential: Option<&Credential>) -> Error {
    if let Some(ours) = chain(error).find_map(|cause| cause.downcast_ref::<Error>()) {
        return ours.clone();
    }
    let detail = root_cause(error, credential);
    let (message, hint) = match chain(error).find_map(|cause| cause.downcast_ref()) {
        Some(rustls::Error::InvalidCertificate(fault)) => {
            let (fault, hint) = certificate_fault(fault, &detail);
            (format!("the certificate of {origin} {fault}"), hint)
        }
        Some(_) => (
            format!("the TLS handshake with {origin} failed: {detail}"),
            "check that the port in the origin speaks HTTPS",
        ),
        None if chain(error).any(|cause| cause.to_string().starts_with("tunnel error")) => (
            format!("the proxy did not connect to {origin}: {detail}"),
            "check HTTPS_PROXY, or list this host in NO_PROXY",
        ),
        None => (format!("cannot reach {origin}: {detail}"), "check the origin and the network"),
    };
    Error::new(Code::RequestFailed, message, hint)
}

/// Explains a reply that ended before its body did.
pub(super) fn cut_short(origin: &Origin, error: &Cause, credential: Option<&Credential>) -> Error {
    let detail = root_cause(error, credential);
    let message = format_args!("the reply from {origin} was cut short: {detail}");
    Error::new(Code::RequestFailed, message, "try again")
}

fn certificate_fault(fault: &CertificateError, detail: &str) -> (String, &'static str) {
    use CertificateError as Fault;

    let out_of_date = |how| {
        let fault = format!("{how} by this machine's clock, which says {}", Timestamp::now());
        (fault, "if that time is wrong, set the clock; else the server needs a new certificate")
    };
    match fault {
        Fault::Expired | Fault::ExpiredContext { .. } => out_of_date("has expired"),
        Fault::NotValidYet | Fault::NotValidYetContext { .. } => out_of_date("is not valid yet"),
        Fault::NotValidForName | Fault::NotValidForNameContext { .. } => {
            ("is for another host name".to_owned(), "check the host in the origin")
        }
        _ => (
            format!("is not trusted ({detail})"),
            "if a private authority signed it, pass that authority's certificate with --ca-file or SSL_CERT_FILE",
        ),
    }
}

fn root_cause(error: &Cause, credential: Option<&Credential>) -> String {
    let text = chain(error).last().unwrap_or(error).to_string();
    credential.map_or_else(|| text.clone(), |credential| credential.mask_in(&text))
}

/// `io::Error::source` skips the error that it wraps, which is where rustls's is.
fn chain(error: &Cause) -> impl Iterator<Item = &Cause> {
    iter::successors(Some(error), |&cause| match cause.downcast_ref::<io::Error>() {
        Some(wrapper) => wrapper.get_ref().map(|inner| inner as &Cause),
        None => cause.source(),
    })
}
