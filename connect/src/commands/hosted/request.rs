//! `hosted request`: any route that has no command of its own.

use std::path::PathBuf;

use agenttool_sdk::{
    Result,
    api::{Authority, Call},
    transport::http::Method,
};
use clap::Args;

use super::{Common, MAX_INPUT_BYTES};
use crate::{account::key::KeyArgs, input, output};

#[derive(Debug, Args)]
pub(crate) struct Request {
    /// The method
    #[arg(value_parser = ["GET", "POST", "PUT", "PATCH", "DELETE"], ignore_case = true)]
    method: String,
    /// The path and query, such as /v1/chronicle?limit=5
    path: String,
    /// The JSON body; - for stdin
    #[arg(long, value_name = "FILE")]
    body: Option<PathBuf>,
    /// Add a proof by the identity's root key
    #[arg(long)]
    signed: bool,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    key: KeyArgs,
}

impl Request {
    pub(super) async fn run(self) -> Result<String> {
        let api = self.common.api()?;
        let method: Method = self.method.to_uppercase().parse().expect("it is one of five");
        let mut call = Call::new(method, self.path);
        if let Some(file) = &self.body {
            let bytes = input::bytes(Some(file), MAX_INPUT_BYTES)?;
            let json: Box<serde_json::value::RawValue> =
                serde_json::from_str(&input::decoded(&bytes)?).map_err(input::not_json)?;
            call = call.json(&json);
        }
        let answer = match self.signed {
            true => {
                api.client
                    .call_signed(
                        call,
                        &Authority {
                            identity_id: api.identity()?,
                            key: self.key.key()?.seed.signing_key(),
                        },
                    )
                    .await?
            }
            false => api.client.call(call).await?,
        };
        Ok(output::harmless(&String::from_utf8_lossy(&answer.body)) + "\n")
    }
}
