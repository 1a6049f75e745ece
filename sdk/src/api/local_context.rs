//! `GET /v1/identities/{id}/local-context`.

use bytes::Bytes;
use http::{StatusCode, header};

use super::{
    Client,
    call::{JSON, wait_hint},
};
use crate::{
    Authentication, Code, Credential, Error, IdentityId, Origin, ProjectId, Result,
    context::{Bounds, Subject, Target, Verified, verify},
    transport::Reply,
    types::json,
};

impl Client {
    /// Reads an identity's newest memories with one GET, and verifies the reply.
    ///
    /// The request is never repeated or redirected.
    ///
    /// # Errors
    /// The credential's, the transport's, [`Code::RemoteReadRefused`] with its
    /// [`status`](Error::status), or that of the first check in [`verify`] that fails.
    pub async fn local_context(&self, subject: Subject) -> Result<Verified> {
        let (body, credential) = self.read_context(subject).await?;
        verify(
            &body,
            &Target { origin: self.origin().clone(), subject },
            Some(&credential),
            self.now(),
        )
    }

    /// The project of the identity that the client's grant is for, from a verified read.
    ///
    /// # Errors
    /// As [`Client::local_context`].
    pub async fn subject_of_grant(&self, identity_id: IdentityId) -> Result<Subject> {
        // The project is not sent, so any will do for asking.
        let mut subject = Subject::new(ProjectId::random(), identity_id).by_grant();
        let (body, credential) = self.read_context(subject).await?;
        let claimed = json::parse(&body).ok().and_then(|reply| json::exact(&reply["project_id"]));
        subject.project_id = claimed.unwrap_or(subject.project_id);
        verify(
            &body,
            &Target { origin: self.origin().clone(), subject },
            Some(&credential),
            self.now(),
        )?;
        Ok(subject)
    }

    async fn read_context(&self, subject: Subject) -> Result<(Vec<u8>, Credential)> {
        let deadline = self.deadline();
        let credential = self.credential(deadline).await?;
        if subject.authentication == Authentication::LocalContextGrant && !credential.is_grant() {
            return Err(Error::new(
                Code::InvalidGrantCredential,
                "the credential is not a grant token, so it was not sent",
                "supply the atlc_ token, or use --authentication project_bearer for an at_ key",
            ));
        }
        let request = http::Request::get(subject.path()).header(header::ACCEPT, JSON);
        let request = request.body(Bytes::new()).expect("the path is made of a UUID");

        let mut reply = self.send(request, Some(&credential), deadline).await?;
        if reply.status != StatusCode::OK {
            return Err(refusal(&reply, self.origin(), subject));
        }
        reply.require_media_type(JSON)?;
        Ok((reply.read(Bounds::FIXED.max_response_bytes).await?, credential))
    }
}

/// Worded from the status alone: this text can reach an agent's context, and the body is unverified.
fn refusal(reply: &Reply, origin: &Origin, subject: Subject) -> Error {
    let status = reply.status.as_u16();
    let (what, hint) = match (status, subject.authentication) {
        (401, Authentication::ProjectBearer) => (
            "rejected the key",
            "it is unknown, revoked or expired there; supply a current key of this project, or run `connect login`".into(),
        ),
        (401, Authentication::LocalContextGrant) => (
            "rejected the grant",
            "it is expired, revoked or for another identity; issue a new grant: `connect grant renew`, or `connect grant issue` where the project key is and `connect login` here".into(),
        ),
        (402, _) => ("wants payment", "add credits to the project".into()),
        (403, _) => {
            ("forbids this read", "check that the credential may read this identity".into())
        }
        (404, _) => (
            "has no such identity in the credential's project, or does not offer this read",
            "check --identity-id, and that the origin is the API and recent enough to serve local context".into(),
        ),
        (429, _) => {
            ("is limiting requests", wait_hint(reply.retry_after()))
        }
        (500.., _) => ("is out of order", "try again later".into()),
        _ => ("gave an unexpected answer", "check that the origin is an AgentTool service".into()),
    };
    Error::new(Code::RemoteReadRefused, format_args!("{origin} {what} (HTTP {status})"), hint)
        .with_status(status)
}
