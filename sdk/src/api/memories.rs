//! `/v1/memories`.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Authority, Call, Client, call::invalid_request, limits};
use crate::{IdentityId, MemoryId, Result, Timestamp};

const PATH: &str = "/v1/memories";
const EMBEDDING_LENGTH: usize = 1536;

/// What kind of thing a memory is.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum MemoryKind {
    /// Something that happened.
    Episodic,
    /// A fact.
    #[default]
    Semantic,
    /// How to do something.
    Procedural,
    /// Something needed for now.
    Working,
}

/// A memory to store.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NewMemory {
    /// Its kind.
    #[serde(rename = "type")]
    pub kind: MemoryKind,
    /// Its text, 1 to 100,000 UTF-16 units. Only one of at most 4,096 bytes reaches a context.
    pub content: String,
    /// The identity that it belongs to. With none, it never reaches a context.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub identity_id: Option<IdentityId>,
    /// A label to find it by. It need not be unique.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// From 0 to 1; the server takes 0.5.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub importance: Option<f64>,
    /// Anything else.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub metadata: Map<String, Value>,
    /// Its life, up to a year.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ttl_seconds: Option<u64>,
    /// 1,536 numbers, for semantic search. The server computes none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub embedding: Option<Vec<f64>>,
}

impl NewMemory {
    /// A fact that belongs to `identity`, and so is in that identity's next context.
    pub fn new(identity: IdentityId, content: impl Into<String>) -> Self {
        let (kind, content, metadata) = (MemoryKind::default(), content.into(), Map::new());
        Self {
            kind,
            content,
            identity_id: Some(identity),
            key: None,
            importance: None,
            metadata,
            ttl_seconds: None,
            embedding: None,
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        limits::text("content", &self.content, 1..=100_000)?;
        limits::optional_text("key", self.key.as_deref(), 255)?;
        limits::number("`importance`", self.importance, 0.0..=1.0)?;
        limits::number("`ttl_seconds`", self.ttl_seconds, 1..=31_536_000)?;
        self.embedding.as_deref().map_or(Ok(()), check_embedding)
    }
}

fn check_embedding(numbers: &[f64]) -> Result<()> {
    let is_valid =
        numbers.len() == EMBEDDING_LENGTH && numbers.iter().all(|number| number.is_finite());
    if is_valid {
        Ok(())
    } else {
        Err(invalid_request("an embedding is exactly 1536 finite numbers"))
    }
}

/// The receipt of a stored memory.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MemoryReceipt {
    /// The memory.
    pub id: MemoryId,
    /// When it was stored.
    pub created_at: Timestamp,
}

/// A stored memory. Unlike a context's records, it comes with no digest.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Memory {
    /// Its id.
    pub id: MemoryId,
    /// Its text.
    pub content: String,
    /// The identity that it belongs to, if any.
    pub identity_id: Option<IdentityId>,
    /// Its label.
    pub key: Option<String>,
    /// When it was stored.
    pub created_at: Timestamp,
    /// When it lapses, if ever.
    pub expires_at: Option<Timestamp>,
    /// All else that the server says of it: `type`, `importance`, `metadata`, a search's `score`.
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

/// Which memories to list or search.
#[derive(Clone, Debug, Default, Serialize)]
pub struct MemoryFilter {
    /// Only this identity's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub identity_id: Option<IdentityId>,
    /// Only this kind.
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub kind: Option<MemoryKind>,
    /// At most this many, from 1 to 100. There is no next page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<u32>,
}

/// What to search for.
#[derive(Clone, Copy, Debug, Serialize)]
pub enum Query<'a> {
    /// Any of these words, in at most 200 UTF-16 units.
    #[serde(rename = "query")]
    Text(&'a str),
    /// Memories that were stored with an embedding near this one.
    #[serde(rename = "query_embedding")]
    Embedding(&'a [f64]),
}

/// Which memories to delete.
#[derive(Clone, Copy, Debug)]
pub enum Doomed<'a> {
    /// This one.
    Id(MemoryId),
    /// Every one in the project that has this label.
    Key(&'a str),
}

#[derive(Serialize)]
struct Search<'a> {
    #[serde(flatten)]
    query: Query<'a>,
    #[serde(flatten)]
    filter: &'a MemoryFilter,
}

/// Each fails with [`Code::InvalidRequest`](crate::Code::InvalidRequest) past one of the server's
/// limits, or as [`Client::call`].
impl Client {
    /// Stores a memory.
    pub async fn store_memory(&self, memory: &NewMemory) -> Result<MemoryReceipt> {
        memory.check()?;
        self.call(Call::post(PATH, memory)).await?.json()
    }

    /// One memory.
    pub async fn memory(&self, id: MemoryId) -> Result<Memory> {
        self.call(Call::get(format!("{PATH}/{id}"))).await?.json()
    }

    /// The newest memories, by default 20; of those, only any stored after `since`.
    pub async fn memories(
        &self,
        filter: &MemoryFilter,
        since: Option<Timestamp>,
    ) -> Result<Vec<Memory>> {
        limits::number("`limit`", filter.limit, 1..=100)?;
        let call = Call::get(PATH)
            .query_if("identity_id", filter.identity_id)
            .query_if("type", filter.kind);
        self.call(call.query_if("limit", filter.limit).query_if("since", since))
            .await?
            .member("memories")
    }

    /// The memories with this label, of any identity in the project.
    pub async fn memories_by_key(&self, key: &str) -> Result<Vec<Memory>> {
        limits::text("key", key, 1..=255)?;
        self.call(Call::get(PATH).query("key", key)).await?.member("memories")
    }

    /// The best matches, by default 10. A search costs credits.
    pub async fn search_memories(
        &self,
        query: Query<'_>,
        filter: &MemoryFilter,
    ) -> Result<Vec<Memory>> {
        limits::number("`limit`", filter.limit, 1..=100)?;
        match query {
            Query::Text(text) => limits::text("query", text, 1..=200)?,
            Query::Embedding(numbers) => check_embedding(numbers)?,
        }
        self.call(Call::post(format!("{PATH}/search"), &Search { query, filter }).reading())
            .await?
            .member("results")
    }

    /// Deletes memories, and gives how many. An identity that was registered with a key must sign.
    pub async fn delete_memories(
        &self,
        doomed: Doomed<'_>,
        authority: Option<&Authority>,
    ) -> Result<u64> {
        let call = match doomed {
            Doomed::Id(id) => Call::delete(format!("{PATH}/{id}")),
            Doomed::Key(key) => {
                limits::text("key", key, 1..=255).map(|()| Call::delete(PATH).query("key", key))?
            }
        };
        let answer = match authority {
            Some(authority) => self.call_signed(call, authority).await?,
            None => self.call(call).await?,
        };
        answer.member("deleted")
    }
}
