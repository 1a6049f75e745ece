//! Grants: tokens that can read one identity's context and nothing else.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Call, Client, call::invalid_request};
use crate::{Credential, GrantId, IdentityId, KeyId, ProjectId, Result, Timestamp};

/// A grant's record, without its token.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Grant {
    /// Its id.
    pub grant_id: GrantId,
    /// The project.
    pub project_id: ProjectId,
    /// The identity whose context it reads.
    pub identity_id: IdentityId,
    /// The bearer that issued it. Revoking that ends the grant too.
    pub issuing_api_key_id: KeyId,
    /// The service that it is for.
    pub origin: String,
    /// What it allows.
    pub action: String,
    /// The method that it allows.
    pub method: String,
    /// The path that it allows.
    pub path: String,
    /// When it was issued.
    pub issued_at: Timestamp,
    /// When it lapses.
    pub expires_at: Timestamp,
    /// When it was revoked, if it was.
    pub revoked_at: Option<Timestamp>,
}

/// A grant that was just issued. The server shows its token only this once.
#[derive(Debug, Deserialize)]
#[non_exhaustive]
pub struct IssuedGrant {
    /// Its record.
    pub grant: Grant,
    /// Its token.
    pub token: Credential,
}

impl Grant {
    /// The longest life that can be asked for.
    pub const MAX_LIFETIME: Duration = Duration::from_hours(24);
}

fn collection(identity: IdentityId) -> String {
    format!("/v1/identities/{identity}/local-context-grants")
}

impl Client {
    /// Issues a grant for at most 24 hours, less the 5 minutes by which clocks may differ.
    ///
    /// If the reply is lost, so is the token. That grant is then revoked, and one more is tried
    /// under a new id.
    ///
    /// # Errors
    /// As [`Client::call`]. If a grant may be left alive with its token lost, the hint names it.
    pub async fn issue_grant(
        &self,
        identity: IdentityId,
        lifetime: Duration,
    ) -> Result<IssuedGrant> {
        if lifetime.is_zero() || lifetime > Grant::MAX_LIFETIME {
            return Err(invalid_request(
                "a grant lasts for at most 24 hours, and for more than no time",
            ));
        }
        let mut is_last_try = false;
        loop {
            let (grant_id, expires_at) = (
                GrantId::random(),
                self.now() + lifetime.min(Grant::MAX_LIFETIME - Timestamp::SKEW),
            );
            let call = Call::post(
                collection(identity),
                &json!({ "grant_id": grant_id, "expires_at": expires_at }),
            );
            let lost = match self.call(call).await {
                Err(lost) if lost.is_outage() && lost.status() != Some(429) => lost,
                answer => return answer?.json(),
            };
            match self.revoke_grant(identity, grant_id).await {
                Err(failure) if failure.status() != Some(404) => {
                    let hint = format!(
                        "grant {grant_id} may exist, with its token lost; revoke it with `connect grant revoke {grant_id}`, then issue another"
                    );
                    return Err(lost.with_hint(hint));
                }
                _ if is_last_try => {
                    return Err(lost.with_hint("no grant was left alive; try again later"));
                }
                _ => is_last_try = true,
            }
        }
    }

    /// The identity's newest 50 grants.
    ///
    /// # Errors
    /// As [`Client::call`].
    pub async fn grants(&self, identity: IdentityId) -> Result<Vec<Grant>> {
        self.call(Call::get(collection(identity))).await?.member("grants")
    }

    /// One grant.
    ///
    /// # Errors
    /// As [`Client::call`].
    pub async fn grant(&self, identity: IdentityId, id: GrantId) -> Result<Grant> {
        self.call(Call::get(format!("{}/{id}", collection(identity)))).await?.member("grant")
    }

    /// Revokes a grant. Revoking it again is harmless.
    ///
    /// # Errors
    /// As [`Client::call`].
    pub async fn revoke_grant(&self, identity: IdentityId, id: GrantId) -> Result<Grant> {
        self.call(Call::delete(format!("{}/{id}", collection(identity)))).await?.member("grant")
    }
}
