//! All that the sandbox remembers.

use std::{collections::HashMap, time::Duration};

use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD};
use secrecy::ExposeSecret;

use crate::{
    Credential, Digest, GrantId, IdentityId, MemoryId, Origin, ProjectId, Subject, Timestamp,
};

#[derive(Debug)]
pub(super) struct State {
    pub(super) origin: Origin,
    pub(super) clock_ahead: Duration,
    pub(super) request_count: usize,
    pub(super) identities: HashMap<IdentityId, ProjectId>,
    /// By the digest of the token, as is `grants`.
    pub(super) keys: HashMap<Digest, ProjectId>,
    pub(super) grants: HashMap<Digest, Grant>,
    /// Oldest first.
    pub(super) memories: Vec<Memory>,
}

#[derive(Debug)]
pub(super) struct Memory {
    pub(super) id: MemoryId,
    pub(super) identity_id: IdentityId,
    pub(super) content: String,
    pub(super) created_at: Timestamp,
    pub(super) expires_at: Option<Timestamp>,
}

#[derive(Debug)]
pub(super) struct Grant {
    pub(super) id: GrantId,
    pub(super) identity_id: IdentityId,
    pub(super) issued_at: Timestamp,
    pub(super) expires_at: Timestamp,
}

impl State {
    pub(super) fn new(origin: Origin) -> Self {
        Self {
            origin,
            clock_ahead: Duration::ZERO,
            request_count: 0,
            identities: HashMap::new(),
            keys: HashMap::new(),
            grants: HashMap::new(),
            memories: Vec::new(),
        }
    }

    pub(super) fn now(&self) -> Timestamp {
        Timestamp::now() + self.clock_ahead
    }

    pub(super) fn add_project(&mut self) -> (Subject, Credential) {
        let (subject, bearer) =
            (Subject::new(ProjectId::random(), IdentityId::random()), token("at_"));
        self.identities.insert(subject.identity_id, subject.project_id);
        self.keys.insert(Digest::of(bearer.expose_secret()), subject.project_id);
        (subject, bearer)
    }

    pub(super) fn add_grant(&mut self, identity_id: IdentityId, lifetime: Duration) -> Credential {
        let (token, issued_at) = (token(Credential::GRANT_PREFIX), self.now());
        let grant = Grant {
            id: GrantId::random(),
            identity_id,
            issued_at,
            expires_at: issued_at + lifetime,
        };
        self.grants.insert(Digest::of(token.expose_secret()), grant);
        token
    }
}

fn token(prefix: &str) -> Credential {
    let mut random = [0; 32];
    getrandom::fill(&mut random).expect("the system gives random bytes");
    let token = format!("{prefix}{}", BASE64_URL_SAFE_NO_PAD.encode(random));
    token.parse().expect("base64 is visible ASCII")
}
