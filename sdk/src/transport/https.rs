//! The built-in [`Transport`], on reqwest and rustls.

use std::path::PathBuf;

use tokio::sync::OnceCell;

use super::{Body, Request, Sending, Transport, tls};
use crate::{Code, Error, Origin, Result, blocking};

/// How to reach an origin.
#[derive(Clone, Debug, Default)]
pub(crate) struct HttpsOptions {
    pub(crate) ca_files: Vec<PathBuf>,
    pub(crate) ca_pems: Vec<String>,
    pub(crate) no_proxy: bool,
}

/// Loads no certificate and opens nothing until the first request.
pub(crate) struct Https {
    options: HttpsOptions,
    is_plain: bool,
    client: OnceCell<reqwest::Client>,
}

impl Https {
    pub(crate) fn new(origin: &Origin, options: HttpsOptions) -> Self {
        Self { options, is_plain: origin.is_plain_http(), client: OnceCell::new() }
    }

    async fn build_client(&self) -> Result<reqwest::Client> {
        let (options, is_plain) = (self.options.clone(), self.is_plain);
        let tls = blocking(
            move || if is_plain { tls::trusting_nothing() } else { tls::config(&options) },
        );
        let mut builder = reqwest::Client::builder()
            .tls_backend_preconfigured(tls.await?)
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            // Another crate in the build could turn these on.
            .no_gzip()
            .no_brotli()
            .no_zstd()
            .no_deflate();
        // A proxy would read a plain request's credential.
        if is_plain || self.options.no_proxy {
            builder = builder.no_proxy();
        }
        builder
            .build()
            .map_err(|cause| Error::new(Code::RequestFailed, cause, "check the proxy settings"))
    }
}

impl Transport for Https {
    fn send(&self, request: Request) -> Sending<'_> {
        Box::pin(async move {
            let client = self.client.get_or_try_init(|| self.build_client()).await?;
            let response = client.execute(request.try_into()?).await?;
            Ok(http::Response::from(response).map(Body::streamed))
        })
    }
}
