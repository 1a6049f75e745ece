//! `GET /v1/identities/{id}/local-context`.

use bytes::Bytes;
use http::{StatusCode, header};

use super::Client;
use crate::{
    Authentication, Code, Error, Result,
    context::{Bounds, Subject, Target, Verified, verify},
    transport::Reply,
};

const JSON: &str = "application/json";

impl Client {
    /// Reads an identity's newest memories with one GET, and verifies the reply.
    ///
    /// The request is never repeated or redirected.
    ///
    /// # Errors
    /// The credential's, the transport's, [`Code::RemoteReadRefused`] with its
    /// [`status`](Error::status), or that of the first check in [`verify`] that fails.
    pub async fn local_context(&self, subject: Subject) -> Result<Verified> {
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

        let reply = self.channel().send(request, Some(&credential), deadline).await?;
        reply.refuse_redirect()?;
        let target = Target { origin: self.origin().clone(), subject };
        if reply.status != StatusCode::OK {
            return Err(refusal(&reply, &target));
        }
        reply.require_media_type(JSON)?;
        let body = reply.read(Bounds::FIXED.max_response_bytes).await?;
        verify(&body, &target, Some(&credential), self.now())
    }
}

/// Worded from the status alone: this text can reach an agent's context, and the body is unverified.
fn refusal(reply: &Reply<'_>, Target { origin, subject }: &Target) -> Error {
    let status = reply.status.as_u16();
    let (what, hint) = match (status, subject.authentication) {
        (401, Authentication::ProjectBearer) => (
            "rejected the key",
            "it is unknown, revoked or expired there; supply a current key of this project".into(),
        ),
        (401, Authentication::LocalContextGrant) => (
            "rejected the grant",
            "it is expired, revoked or for another identity; issue a new grant".into(),
        ),
        (402, _) => ("wants payment", "add credits to the project".into()),
        (403, _) => {
            ("forbids this read", "check that the credential may read this identity".into())
        }
        (404, _) => (
            "has no such identity in the credential's project",
            "check --identity-id, and that the origin is the API".into(),
        ),
        (429, _) => {
            ("is limiting requests", format!("wait {}, then try again", retry_delay(reply)))
        }
        (500.., _) => ("is out of order", "try again later".into()),
        _ => ("gave an unexpected answer", "check that the origin is an AgentTool service".into()),
    };
    Error::new(Code::RemoteReadRefused, format_args!("{origin} {what} (HTTP {status})"), hint)
        .with_status(status)
}

fn retry_delay(reply: &Reply<'_>) -> String {
    let value = reply.headers.get(header::RETRY_AFTER);
    let seconds = value.and_then(|value| value.to_str().ok()?.parse::<u32>().ok());
    seconds.map_or_else(|| "a while".to_owned(), |seconds| format!("{seconds} seconds"))
}
