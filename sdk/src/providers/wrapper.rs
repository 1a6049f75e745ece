//! Fetching the Wake and wrapping, in one step.

use std::sync::{Arc, Mutex, PoisonError};

use serde::{Serialize, de::DeserializeOwned};

use super::{Draft, Preamble, Provider, raw};
use crate::{
    Client, Result,
    api::{Wake, WakeRequest},
};

/// Adds the current Wake to request bodies, for any HTTP client to send. Clones are cheap.
///
/// The Wake comes through the [`Client`]'s cache. If it cannot be fetched, wrapping fails.
#[derive(Clone, Debug)]
pub struct Wrapper {
    pub(super) client: Client,
    provider: Provider,
    request: WakeRequest,
    latest: Arc<Mutex<Option<Escaped>>>,
}

/// Escaping a Wake takes longer than wrapping a short request, so it is done once for each.
#[derive(Debug)]
struct Escaped {
    wake: Arc<Wake>,
    preamble: Preamble,
}

impl Wrapper {
    /// Adds the full Wake of the project's default identity.
    pub fn new(client: Client, provider: Provider) -> Self {
        Self::for_wake(client, provider, WakeRequest::default())
    }

    /// Adds the Wake that `request` names, in the provider's format whichever it names.
    pub fn for_wake(client: Client, provider: Provider, request: WakeRequest) -> Self {
        let request = WakeRequest { format: provider.wake_format(), ..request };
        Self { client, provider, request, latest: Arc::default() }
    }

    /// `body`, a JSON object, with the Wake in it.
    ///
    /// # Errors
    /// As [`Draft::parse`], before anything is fetched, and then as [`Client::wake`].
    pub async fn wrap(&self, body: &str) -> Result<String> {
        self.finish(Draft::parse(self.provider, body)?, &Preamble::new()).await
    }

    /// Like [`Self::wrap`], for another crate's request type.
    ///
    /// # Errors
    /// Also [`Code::InvalidRequest`](crate::Code::InvalidRequest) if `T` cannot hold the result.
    pub async fn wrap_typed<T: Serialize + DeserializeOwned>(&self, request: &T) -> Result<T> {
        serde_json::from_str(&self.wrap(&to_json(request)?).await?).map_err(|_| {
            raw::refused("does not fit its type once wrapped", "check which provider it is for")
        })
    }

    /// `draft` with `first`, such as the merged context, and then the Wake unless it is skipped.
    ///
    /// # Errors
    /// As [`Client::wake`].
    pub async fn finish(&self, draft: Draft<'_>, first: &Preamble) -> Result<String> {
        if draft.skips_wake() {
            return Ok(draft.finish(first));
        }
        let wake = self.client.wake(&self.request).await?;
        Ok(draft.finish(&self.with_wake(first, wake)))
    }

    fn with_wake(&self, first: &Preamble, wake: Arc<Wake>) -> Preamble {
        let mut latest = self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        latest.take_if(|escaped| !Arc::ptr_eq(&escaped.wake, &wake));
        let escaped =
            latest.get_or_insert_with(|| Escaped { preamble: Preamble::new().wake(&wake), wake });
        first.with_wake_of(&escaped.preamble)
    }
}

pub(super) fn to_json(body: &(impl Serialize + ?Sized)) -> Result<String> {
    serde_json::to_string(body)
        .map_err(|_| raw::refused("cannot be written as JSON", "give its maps string keys"))
}
