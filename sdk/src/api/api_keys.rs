//! `/v1/keys`: a project's bearers.

use serde::{Deserialize, Serialize};

use super::{Call, Client, limits};
use crate::{Code, Credential, Error, KeyId, Result, Timestamp};

/// A bearer's listing, without the bearer.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ApiKey {
    /// Its id.
    pub id: KeyId,
    /// Its name.
    pub name: Option<String>,
    /// Its first 11 characters.
    pub prefix: String,
    /// When it was made.
    pub created_at: Timestamp,
    /// When it lapses, if ever.
    pub expires_at: Option<Timestamp>,
    /// Whether it is the one that asked.
    pub is_current: bool,
}

/// A bearer that was just made. The server shows it only this once.
#[derive(Debug, Deserialize)]
#[non_exhaustive]
pub struct NewApiKey {
    /// The bearer.
    pub key: Credential,
    /// Its listing.
    #[serde(flatten)]
    pub listing: ApiKey,
}

#[derive(Serialize)]
struct Wanted<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expires_in_days: Option<u64>,
}

impl Client {
    /// The project's live bearers.
    ///
    /// # Errors
    /// As [`Client::call`].
    pub async fn api_keys(&self) -> Result<Vec<ApiKey>> {
        self.call(Call::get("/v1/keys")).await?.member("keys")
    }

    /// Makes another bearer, with a name of at most 120 characters and a life of 1 to 3,650 days.
    ///
    /// # Errors
    /// [`Code::InvalidRequest`], or as [`Client::call`].
    pub async fn create_api_key(
        &self,
        name: Option<&str>,
        expires_in_days: Option<u64>,
    ) -> Result<NewApiKey> {
        limits::optional_text("name", name, 120)?;
        limits::number("`expires_in_days`", expires_in_days, 1..=3650)?;
        self.call(Call::post("/v1/keys", &Wanted { name, expires_in_days })).await?.json()
    }

    /// Revokes a bearer, and with it the grants that it issued. Revoking it again is harmless.
    ///
    /// # Errors
    /// A 409 for the project's last bearer, or as [`Client::call`].
    pub async fn revoke_api_key(&self, id: KeyId) -> Result<()> {
        self.call(Call::delete(format!("/v1/keys/{id}"))).await.map(drop)
    }

    /// Replaces this client's bearer with one of the same name and length of life, and gives a
    /// client that holds it.
    ///
    /// It makes the new bearer, has `save` store it, and only then revokes the old one, so a crash
    /// at any point leaves a stored bearer that works. The server's own rotation does not.
    ///
    /// # Errors
    /// As [`Client::call`], or `save`'s, after which the old bearer still works.
    pub async fn rotate_api_key(
        &self,
        save: impl AsyncFnOnce(&Credential) -> Result<()>,
    ) -> Result<Self> {
        let old =
            self.api_keys().await?.into_iter().find(|key| key.is_current).ok_or_else(|| {
                Error::new(
                    Code::InvalidResponseSchema,
                    "the server does not list the bearer in use",
                    "rotate it by hand",
                )
            })?;
        let days = old.expires_at.map(|expiry| {
            (expiry.since(old.created_at).as_secs_f64() / 86_400.0).round().max(1.0) as u64
        });
        let new = self.create_api_key(old.name.as_deref(), days).await?;
        // A save that failed may still have stored it, so the new bearer is left alive too.
        save(&new.key).await?;
        let renewed = self.with_credential(new.key);
        renewed.revoke_api_key(old.id).await?;
        Ok(renewed)
    }
}
