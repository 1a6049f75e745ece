//! `hosted memory store`, `get`, `list`, `search` and `delete`.

use std::time::Duration;

use agenttool_sdk::{
    MemoryId, RefusalKind, Result, Timestamp,
    api::{Authority, Doomed, MemoryFilter, MemoryKind, NewMemory, Query},
};
use clap::{Args, Subcommand};
use serde_json::json;

use super::{Common, refuse_secret, text_from_stdin};
use crate::{
    account::key::KeyArgs,
    output,
    remote::Api,
    remote::texts::{memories_markdown, memory_notice},
    usage,
};

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub(crate) enum MemoryCommand {
    /// Store a memory for the identity, so that it is in its next context
    Store(Store),
    /// Print one memory
    Get(Get),
    /// Print the newest memories
    List(List),
    /// Print the memories that match; this costs credits
    Search(Search),
    /// Delete memories, signing with your key if the identity needs that
    Delete(Delete),
}

#[derive(Debug, Args)]
pub(crate) struct Store {
    /// The text [default: stdin]
    text: Option<String>,
    /// The kind of memory
    #[arg(long = "type", value_name = "KIND", default_value = "semantic", value_parser = usage::choice::<MemoryKind>())]
    kind: MemoryKind,
    /// A label to find it by: the service's `key`
    #[arg(long)]
    label: Option<String>,
    /// From 0 to 1
    #[arg(long)]
    importance: Option<f64>,
    /// How long to keep it, up to a year
    #[arg(long, value_name = "SPAN", value_parser = usage::duration)]
    ttl: Option<Duration>,
    /// Store it even if it looks like it holds a key
    #[arg(long)]
    allow_secret: bool,
    #[command(flatten)]
    common: Common,
}

#[derive(Debug, Args)]
pub(crate) struct Get {
    /// The memory
    id: MemoryId,
    #[command(flatten)]
    common: Common,
}

#[derive(Debug, Args)]
struct Filter {
    /// Only this kind
    #[arg(long = "type", value_name = "KIND", value_parser = usage::choice::<MemoryKind>())]
    kind: Option<MemoryKind>,
    /// At most this many, up to 100
    #[arg(long)]
    limit: Option<u32>,
    /// The whole project's, not only this identity's
    #[arg(long)]
    all: bool,
}

#[derive(Debug, Args)]
pub(crate) struct List {
    /// Every memory in the project with this label
    #[arg(long, conflicts_with_all = ["kind", "limit", "since"])]
    label: Option<String>,
    /// Only those stored after this time
    #[arg(long, value_name = "TIME", value_parser = Timestamp::parse_any)]
    since: Option<Timestamp>,
    #[command(flatten)]
    filter: Filter,
    #[command(flatten)]
    common: Common,
}

#[derive(Debug, Args)]
pub(crate) struct Search {
    /// The words to look for
    query: String,
    #[command(flatten)]
    filter: Filter,
    #[command(flatten)]
    common: Common,
}

#[derive(Debug, Args)]
pub(crate) struct Delete {
    /// The memory
    #[arg(required_unless_present = "label")]
    id: Option<MemoryId>,
    /// Every memory in the project with this label
    #[arg(long, conflicts_with = "id")]
    label: Option<String>,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    key: KeyArgs,
}

impl Filter {
    fn of(&self, api: &Api) -> MemoryFilter {
        MemoryFilter {
            identity_id: api.named.identity_id.filter(|_| !self.all),
            kind: self.kind,
            limit: self.limit,
        }
    }
}

impl MemoryCommand {
    pub(super) async fn run(self) -> Result<String> {
        match self {
            Self::Store(store) => store.run().await,
            Self::Delete(delete) => delete.run().await,
            Self::Get(Get { id, common }) => {
                let memory = common.api()?.client.memory(id).await?;
                Ok(common.show(&memory, || memories_markdown(std::slice::from_ref(&memory))))
            }
            Self::List(List { label, since, filter, common }) => {
                let api = common.api()?;
                let memories = match label {
                    Some(label) => api.client.memories_by_key(&label).await?,
                    None => api.client.memories(&filter.of(&api), since).await?,
                };
                Ok(common.show(&json!({ "memories": memories }), || memories_markdown(&memories)))
            }
            Self::Search(Search { query, filter, common }) => {
                let api = common.api()?;
                let results =
                    api.client.search_memories(Query::Text(&query), &filter.of(&api)).await?;
                Ok(common.show(&json!({ "results": results }), || memories_markdown(&results)))
            }
        }
    }
}

impl Store {
    async fn run(self) -> Result<String> {
        let api = self.common.api()?;
        let mut memory =
            NewMemory::new(api.identity()?, self.text.map_or_else(text_from_stdin, Ok)?);
        (memory.kind, memory.key, memory.importance) = (self.kind, self.label, self.importance);
        memory.ttl_seconds = self.ttl.map(|life| life.as_secs());
        refuse_secret(&memory, self.allow_secret)?;
        let receipt = api.client.store_memory(&memory).await?;
        memory_notice(&memory.content).inspect(|notice| output::note(notice));
        Ok(self.common.show(&receipt, || format!("Stored memory {}.\n", receipt.id)))
    }
}

impl Delete {
    async fn run(self) -> Result<String> {
        let api = self.common.api()?;
        let doomed =
            self.id.map_or(Doomed::Key(self.label.as_deref().unwrap_or_default()), Doomed::Id);
        // That refusal changes nothing, and only then is the phrase worth unlocking.
        let deleted = match api.client.delete_memories(doomed, None).await {
            Err(unsigned)
                if unsigned
                    .refusal()
                    .is_some_and(|refusal| refusal.kind() == RefusalKind::AuthorityRequired) =>
            {
                let authority = Authority {
                    identity_id: api.identity()?,
                    key: self.key.key()?.seed.signing_key(),
                };
                api.client.delete_memories(doomed, Some(&authority)).await?
            }
            deleted => deleted?,
        };
        Ok(self
            .common
            .show(&json!({ "deleted": deleted }), || format!("Memories deleted: {deleted}\n")))
    }
}
