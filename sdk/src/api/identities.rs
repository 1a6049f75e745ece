//! `/v1/identities`, and the project that a bearer opens.

use serde::{Deserialize, Serialize};

use super::{Call, Client};
use crate::{IdentityId, ProjectId, Result};

/// An identity in the bearer's project.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Identity {
    /// Its id.
    pub id: IdentityId,
    /// Its DID.
    pub did: String,
    /// Its name.
    pub display_name: String,
    /// `active`, or why it is not.
    pub status: String,
}

#[derive(Deserialize)]
struct Project {
    id: ProjectId,
}

impl Client {
    /// The project that the bearer opens.
    ///
    /// # Errors
    /// As [`Client::call`].
    pub async fn project_id(&self) -> Result<ProjectId> {
        Ok(self
            .call(Call::get("/v1/bootstrap/scaffold/context"))
            .await?
            .member::<Project>("project")?
            .id)
    }

    /// The project's identities.
    ///
    /// # Errors
    /// As [`Client::call`].
    pub async fn identities(&self) -> Result<Vec<Identity>> {
        self.call(Call::get("/v1/identities")).await?.member("identities")
    }
}
