//! All that the sandbox remembers.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD};
use bytes::Bytes;
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use tokio::sync::broadcast;

use super::reply::Refusal;
use crate::{
    Credential, Digest, GrantId, IdentityId, KeyId, MemoryId, Origin, ProjectId, Subject,
    Timestamp,
    api::{self, ApiKey, NewMemory},
    context::envelope::GRANT_ACTION,
    keys::PublicKey,
    types::random_bytes,
};

#[derive(Debug)]
pub(super) struct State {
    pub(super) origin: Origin,
    pub(super) clock_ahead: Duration,
    pub(super) request_count: usize,
    pub(super) models: super::providers::Models,
    /// The ends of the paths whose next POST is carried out and not answered.
    pub(super) replies_to_lose: Vec<String>,
    pub(super) identities: Vec<Identity>,
    /// By the digest of the token, as is `grants`.
    pub(super) keys: HashMap<Digest, (ProjectId, ApiKey)>,
    pub(super) grants: HashMap<Digest, api::Grant>,
    pub(super) used_proofs: HashSet<String>,
    /// Oldest first.
    pub(super) memories: Vec<Memory>,
    /// Every other kind of record, by project and kind, oldest first.
    tables: HashMap<(ProjectId, String), Vec<Value>>,
    pub(super) stream_life: Duration,
}

#[derive(Debug)]
pub(super) struct Identity {
    pub(super) id: IdentityId,
    pub(super) project_id: ProjectId,
    pub(super) name: String,
    /// Absent for one that was not registered with a key.
    pub(super) root: Option<PublicKey>,
    pub(super) key_id: KeyId,
    pub(super) sequence: u64,
    pub(super) wake_version: u64,
    /// Frames for its open change streams.
    pub(super) changes: broadcast::Sender<Bytes>,
}

#[derive(Debug)]
pub(super) struct Memory {
    pub(super) id: MemoryId,
    pub(super) project_id: ProjectId,
    pub(super) new: NewMemory,
    pub(super) created_at: Timestamp,
    pub(super) expires_at: Option<Timestamp>,
}

/// The bearer behind a request.
#[derive(Clone, Copy, Debug)]
pub(super) struct Caller {
    pub(super) project_id: ProjectId,
    pub(super) key_id: KeyId,
}

impl State {
    pub(super) fn new(origin: Origin) -> Self {
        Self {
            origin,
            clock_ahead: Duration::ZERO,
            request_count: 0,
            models: Default::default(),
            replies_to_lose: Vec::new(),
            identities: Vec::new(),
            keys: HashMap::new(),
            grants: HashMap::new(),
            used_proofs: HashSet::new(),
            memories: Vec::new(),
            tables: HashMap::new(),
            stream_life: Duration::from_secs(10),
        }
    }

    pub(super) fn now(&self) -> Timestamp {
        Timestamp::now() + self.clock_ahead
    }

    pub(super) fn caller(&self, token: &str) -> Option<Caller> {
        let (project_id, key) = self.keys.get(&Digest::of(token))?;
        key.expires_at
            .is_none_or(|expiry| expiry > self.now())
            .then_some(Caller { project_id: *project_id, key_id: key.id })
    }

    /// An identity of the caller's project, by the text of its id.
    pub(super) fn identity(&mut self, caller: Caller, id: &str) -> Result<&mut Identity, Refusal> {
        let is_it = |identity: &&mut Identity| {
            identity.project_id == caller.project_id && identity.id.to_string() == id
        };
        self.identities
            .iter_mut()
            .find(is_it)
            .ok_or(Refusal::new(404, "identity_not_found_or_not_owned"))
    }

    pub(super) fn rows(&mut self, caller: Caller, table: &str) -> &mut Vec<Value> {
        self.tables.entry((caller.project_id, table.to_owned())).or_default()
    }

    pub(super) fn changed(&mut self, identity_id: IdentityId, key: &str) {
        for identity in self.identities.iter_mut().filter(|identity| identity.id == identity_id) {
            identity.wake_version += 1;
            let change = json!({ "_format": "wake_event/v1", "identity_id": identity_id, "key": key, "kind": "updated" });
            // It fails only if nobody is listening.
            let _ = identity.changes.send(format!("event: change\ndata: {change}\n\n").into());
        }
    }

    pub(super) fn add_memory(
        &mut self,
        project_id: ProjectId,
        new: NewMemory,
        expires_at: Option<Timestamp>,
    ) -> MemoryId {
        let (id, created_at) = (MemoryId::random(), self.now());
        new.identity_id.into_iter().for_each(|owner| self.changed(owner, "memory"));
        self.memories.push(Memory { id, project_id, new, created_at, expires_at });
        id
    }

    pub(super) fn add_identity(
        &mut self,
        project_id: ProjectId,
        name: &str,
        root: Option<PublicKey>,
    ) -> Subject {
        let id = IdentityId::random();
        self.identities.push(Identity {
            id,
            project_id,
            name: name.to_owned(),
            root,
            key_id: KeyId::random(),
            sequence: 0,
            wake_version: 0,
            changes: broadcast::Sender::new(64),
        });
        Subject::new(project_id, id)
    }

    pub(super) fn add_key(
        &mut self,
        project_id: ProjectId,
        name: Option<String>,
        life: Option<Duration>,
    ) -> (Credential, ApiKey) {
        let (bearer, created_at) = (token("at_"), self.now());
        let (prefix, expires_at) =
            (bearer.expose_secret()[..11].to_owned(), life.map(|life| created_at + life));
        let key =
            ApiKey { id: KeyId::random(), name, prefix, created_at, expires_at, is_current: false };
        self.keys.insert(Digest::of(bearer.expose_secret()), (project_id, key.clone()));
        (bearer, key)
    }

    pub(super) fn add_grant(
        &mut self,
        caller: Caller,
        identity_id: IdentityId,
        grant_id: GrantId,
        expires_at: Timestamp,
    ) -> (Credential, api::Grant) {
        let grant = api::Grant {
            grant_id,
            project_id: caller.project_id,
            identity_id,
            issuing_api_key_id: caller.key_id,
            origin: self.origin.to_string(),
            action: GRANT_ACTION.into(),
            method: "GET".into(),
            path: Subject::new(caller.project_id, identity_id).path(),
            issued_at: self.now(),
            expires_at,
            revoked_at: None,
        };
        let token = token(Credential::GRANT_PREFIX);
        self.grants.insert(Digest::of(token.expose_secret()), grant.clone());
        (token, grant)
    }
}

fn token(prefix: &str) -> Credential {
    format!("{prefix}{}", BASE64_URL_SAFE_NO_PAD.encode(random_bytes::<32>()))
        .parse()
        .expect("base64 is visible ASCII")
}
