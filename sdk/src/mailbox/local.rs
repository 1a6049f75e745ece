//! A journal as a source of mail, kept off the executor.

use std::{
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
};

use super::{AgentName, Letter, Message, Reading, StateFolder, Status, hints::Hints, markers};
use crate::{Result, blocking, journal::Journal, private_file};

#[derive(Clone, Debug)]
pub(super) struct Local {
    path: PathBuf,
    journal: Arc<Mutex<Option<Journal>>>,
}

impl Local {
    pub(super) fn new(path: PathBuf) -> Self {
        Self { path, journal: Arc::default() }
    }

    /// The same before the journal is made as after, however its path was spelled.
    pub(super) fn place(&self) -> String {
        let path = private_file::resolved(&self.path).unwrap_or_else(|_| self.path.clone());
        path.to_string_lossy().into_owned()
    }

    async fn with<T: Send + 'static>(
        &self,
        agent: &AgentName,
        work: impl FnOnce(&mut Journal, &AgentName) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (Self { path, journal }, agent) = (self.clone(), agent.clone());
        blocking(move || {
            let mut slot = journal.lock().unwrap_or_else(PoisonError::into_inner);
            let journal = slot.take().map_or_else(|| Journal::open(path), Ok)?;
            work(slot.insert(journal), &agent)
        })
        .await
    }

    pub(super) async fn peek(&self, agent: &AgentName) -> Result<Reading> {
        // A reader of an open journal waits for no writer, and takes less time than waking a thread.
        let at_once =
            self.journal.try_lock().ok().and_then(|open| open.as_ref()?.peek_in_place(agent));
        match at_once {
            Some(reading) => reading,
            None => self.with(agent, Journal::peek).await,
        }
    }

    pub(super) async fn send(&self, agent: &AgentName, letter: Letter) -> Result<String> {
        self.with(agent, move |journal, agent| journal.send(agent, &letter)).await
    }

    pub(super) async fn read(
        &self,
        agent: &AgentName,
        status: Status,
        limit: u32,
    ) -> Result<Vec<Message>> {
        self.with(agent, move |journal, agent| journal.read(agent, status, limit)).await
    }

    pub(super) async fn resolve(&self, agent: &AgentName, ids: Vec<String>) -> Result<Vec<String>> {
        self.with(agent, move |journal, agent| journal.resolve(agent, &ids)).await
    }

    pub(super) fn listen(&self, agent: &AgentName, _: &StateFolder, hints: &mut Hints) {
        let folder = Journal::marker_folder(self.place().as_ref());
        hints.add(|bell| markers::follow(agent.marker_in(&folder), markers::Owner::Us, bell));
    }
}
