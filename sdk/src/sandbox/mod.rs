//! A stand-in for the hosted API on loopback, for tests and demos.
//!
//! It speaks real TLS under a certificate authority of its own, keeps everything in memory, and
//! applies the service's rule for choosing memories. It checks signatures, proof of work and sequence
//! numbers as the service does. It is not a server to deploy.
//!
//! ```
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> agenttool_sdk::Result<()> {
//! let sandbox = agenttool_sdk::sandbox::Sandbox::start()?;
//! sandbox.remember("Deploys run on Tuesdays.");
//!
//! let reply = sandbox.client().local_context(sandbox.subject()).await?;
//! assert_eq!((reply.records().len(), sandbox.request_count()), (1, 1));
//! # Ok(())
//! # }
//! ```

mod access;
mod account;
mod local_context;
mod providers;
mod records;
mod reply;
mod routes;
mod server;
mod state;
mod wake;

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use self::{
    server::{Listener, Server},
    state::State,
};
use crate::{
    Client, Code, Credential, Error, ExposeSecret, GrantId, MemoryId, Origin, ProjectId, Result,
    Subject, Timestamp,
};

/// A running stand-in with one project, one identity and one key. Dropping it stops it.
///
/// It runs on a thread of its own, so it serves blocking and async callers alike.
#[derive(Debug)]
pub struct Sandbox {
    state: SharedState,
    origin: Origin,
    ca_pem: String,
    subject: Subject,
    bearer: Credential,
    _server: Server,
}

impl Sandbox {
    /// Starts on a free port of 127.0.0.1.
    ///
    /// # Errors
    /// [`Code::Internal`] if the machine gives no port or thread.
    pub fn start() -> Result<Self> {
        Self::try_start().map_err(|cause| {
            let message = format_args!("cannot start the sandbox: {cause}");
            Error::new(Code::Internal, message, "check that this process may listen on 127.0.0.1")
        })
    }

    fn try_start() -> Result<Self, crate::BoxError> {
        let listener = Listener::bind()?;
        let (origin, ca_pem) = (listener.origin.clone(), listener.ca_pem.clone());
        let mut state = State::new(origin.clone());
        let subject = state.add_identity(ProjectId::random(), "sandbox", None);
        let (bearer, _) = state.add_key(subject.project_id, None, None);
        let state = SharedState(Arc::new(Mutex::new(state)));
        let _server = listener.serve(state.clone())?;
        Ok(Self { state, origin, ca_pem, subject, bearer, _server })
    }

    /// Where it listens.
    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    /// The certificate authority that a client must trust, as PEM.
    pub fn ca_pem(&self) -> &str {
        &self.ca_pem
    }

    /// Its first project and identity.
    pub fn subject(&self) -> Subject {
        self.subject
    }

    /// That project's key.
    pub fn bearer(&self) -> Credential {
        self.bearer.clone()
    }

    /// A client that trusts it and holds that key.
    pub fn client(&self) -> Client {
        self.client_builder().credential(self.bearer()).build()
    }

    /// A client that trusts it, with no credential yet.
    pub fn client_builder(&self) -> crate::api::ClientBuilder {
        Client::builder(self.origin.clone()).ca_pem(&self.ca_pem).no_proxy()
    }

    /// Stores a memory for the identity, newer than all before it.
    pub fn remember(&self, content: impl Into<String>) -> MemoryId {
        self.store(content.into(), None)
    }

    /// Stores a memory that lapses at `expires_at`.
    pub fn remember_until(&self, content: impl Into<String>, expires_at: Timestamp) -> MemoryId {
        self.store(content.into(), Some(expires_at))
    }

    fn store(&self, content: String, expires_at: Option<Timestamp>) -> MemoryId {
        let Subject { project_id, identity_id, .. } = self.subject;
        self.state.lock().add_memory(
            project_id,
            crate::api::NewMemory::new(identity_id, content),
            expires_at,
        )
    }

    /// Cuts each change stream after this long, as the service does after about 10 s.
    pub fn cut_streams_after(&self, life: Duration) {
        self.state.lock().stream_life = life;
    }

    /// Issues a grant to read the identity's context, and gives its token.
    pub fn grant(&self, lifetime: Duration) -> Credential {
        let mut state = self.state.lock();
        let caller = state
            .caller(self.bearer.expose_secret())
            .expect("the sandbox's own key is not revoked");
        let expires_at = state.now() + lifetime;
        state.add_grant(caller, self.subject.identity_id, GrantId::random(), expires_at).0
    }

    /// Adds another identity to the first project.
    pub fn add_identity(&self, name: &str) -> Subject {
        self.state.lock().add_identity(self.subject.project_id, name, None)
    }

    /// Carries out the next POST whose path ends like this, then hangs up without answering.
    pub fn lose_reply_to(&self, path_end: &str) {
        self.state.lock().replies_to_lose.push(path_end.to_owned());
    }

    /// How many identities it has, in all projects.
    pub fn identity_count(&self) -> usize {
        self.state.lock().identities.len()
    }

    /// Sets its clock this far ahead of the machine's.
    pub fn set_clock_ahead(&self, ahead: Duration) {
        self.state.lock().clock_ahead = ahead;
    }

    /// Answers a request directly, with no socket: for testing a transport or a proxy.
    pub fn answer(&self, request: &crate::transport::Request) -> http::Response<bytes::Bytes> {
        routes::answer(&mut self.state.lock(), request)
    }

    /// The base URL of its stand-ins for the model providers. One serves all four.
    pub fn provider_url(&self) -> String {
        format!("{}{}", self.origin, providers::BASE_PATH)
    }

    /// The key that those stand-ins want.
    pub fn provider_key(&self) -> Credential {
        self.state.lock().models.key.clone()
    }

    /// Sets what every model says from now on.
    pub fn set_model_answer(&self, text: impl Into<String>) {
        self.state.lock().models.answer = text.into();
    }

    /// The last request that a provider's stand-in received, refused or not.
    pub fn last_model_request(&self) -> Option<crate::transport::Request> {
        self.state.lock().models.last_request.clone()
    }

    /// How many requests it has answered.
    pub fn request_count(&self) -> usize {
        self.state.lock().request_count
    }
}

#[derive(Clone, Debug)]
struct SharedState(Arc<Mutex<State>>);

impl SharedState {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
