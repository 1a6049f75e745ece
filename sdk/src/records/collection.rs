//! Collections, and the two policies that are enforced.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{CollectionId, Content, MediaType, Store, record::Protocol, schema};
use crate::{Code, Error, Result, Timestamp, types::canonical::Sorted};

/// The largest whole number that JavaScript holds exactly.
pub(super) const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;

/// What a collection is to be. It cannot be changed later.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    /// Its id.
    pub id: CollectionId,
    /// A name for people.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// What it is for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// The shape of its records.
    #[serde(default)]
    pub schema: Schema,
    /// What it takes.
    #[serde(default)]
    pub policy: Policy,
}

/// A label for the shape of a collection's records. Nothing is checked against it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Schema {
    /// Part of each record's id. The default is `1`.
    pub version: String,
    /// A JSON Schema.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub json_schema: Option<Map<String, Value>>,
}

/// A collection's rules. The first two are enforced; the rest are only stored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Policy {
    /// The largest content. [`Store::MAX_RECORD_BYTES`] applies as well.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_record_bytes: Option<u64>,
    /// The only types that it takes. An empty list takes none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allowed_media_types: Option<Vec<MediaType>>,
    /// Whom it is meant for.
    pub visibility: Visibility,
    /// How long a record is meant to be fresh.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ttl_seconds: Option<u64>,
    /// How long a record is meant to be kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retention_days: Option<f64>,
    /// Who is meant to read it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allowed_dids: Option<Vec<String>>,
}

/// Whom a collection is meant for. A store publishes nothing either way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Visibility {
    /// Its owner.
    #[default]
    Private,
    /// Anyone.
    Public,
}

/// A collection as it is stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Collection {
    protocol: Protocol,
    /// Its definition, with lists sorted and empty texts dropped.
    #[serde(flatten)]
    pub definition: Definition,
    /// When it was first defined.
    pub created_at: Timestamp,
}

impl Default for Schema {
    fn default() -> Self {
        Self { version: "1".to_owned(), json_schema: None }
    }
}

impl Definition {
    fn normalised(mut self) -> Result<Self> {
        let refuse = |code, rule| Err(Error::new(code, rule, "correct the definition"));
        let policy = &mut self.policy;
        let mut counts = policy.max_record_bytes.iter().chain(&policy.ttl_seconds);
        if counts.any(|count| !(1..=MAX_SAFE_INTEGER).contains(count))
            || policy.retention_days.is_some_and(|days| !days.is_finite() || days <= 0.0)
        {
            return refuse(Code::InvalidNumber, "a policy's numbers are above 0 and below 2^53");
        }
        if policy.allowed_dids.iter().flatten().any(|did| !did.starts_with("did:")) {
            return refuse(Code::InvalidCollection, "each allowed DID begins with did:");
        }
        if self.schema.version.is_empty() {
            return refuse(Code::InvalidCollection, "the schema's version is empty");
        }
        if let Some(json_schema) = &self.schema.json_schema {
            schema::check_depth("the JSON Schema", json_schema)?;
        }
        policy.allowed_media_types.iter_mut().for_each(make_set);
        policy.allowed_dids.iter_mut().for_each(make_set);
        self.name.take_if(|name| name.is_empty());
        self.description.take_if(|description| description.is_empty());
        Ok(self)
    }

    pub(super) fn admit(&self, content: &Content) -> Result<()> {
        let (id, Content { size, media_type, .. }) = (&self.id, content);
        let hint = "add it to another collection";
        if let Some(limit) = self.policy.max_record_bytes.filter(|limit| size > limit) {
            let message = format_args!("it is {size} bytes, and the collection {id} takes {limit}");
            return Err(Error::new(Code::ContentTooLarge, message, hint));
        }
        if self.policy.allowed_media_types.as_ref().is_some_and(|all| !all.contains(media_type)) {
            let message = format_args!("the collection {id} does not take {media_type}");
            return Err(Error::new(Code::MediaTypeNotAllowed, message, hint));
        }
        Ok(())
    }
}

fn make_set<T: Ord>(items: &mut Vec<T>) {
    items.sort();
    items.dedup();
}

fn canonical(value: &impl Serialize) -> String {
    schema::to_json(&Sorted(&json!(value)))
}

impl Store {
    /// Defines a collection, or gives the stored one if it has the same definition.
    ///
    /// # Errors
    /// [`Code::InvalidCollection`], [`Code::InvalidNumber`] or [`Code::CollectionConflict`].
    pub fn define_collection(&self, definition: Definition) -> Result<Collection> {
        let definition = definition.normalised()?;
        let stored = self.collection_or(definition.clone())?;
        if canonical(&stored.definition) != canonical(&definition) {
            return Err(Error::new(
                Code::CollectionConflict,
                format_args!("the collection {} has another definition", definition.id),
                "a collection never changes: give the new one an id of its own",
            ));
        }
        Ok(stored)
    }

    /// The collection of this id, which is given this definition if it has none.
    pub(super) fn collection_or(&self, definition: Definition) -> Result<Collection> {
        match self.collection(&definition.id) {
            Err(absent) if absent.code() == Code::CollectionNotFound => {}
            found => return found,
        }
        let new = Collection { protocol: Protocol::V1, definition, created_at: Timestamp::now() };
        let row = (&new.definition.id, canonical(&new), new.created_at.to_string());
        self.database.execute("INSERT OR IGNORE INTO collections VALUES (?, ?, ?)", row)?;
        self.collection(&new.definition.id)
    }

    /// One collection.
    ///
    /// # Errors
    /// [`Code::CollectionNotFound`].
    pub fn collection(&self, id: &CollectionId) -> Result<Collection> {
        let sql = "SELECT definition_json FROM collections WHERE id = ?";
        let stored: String = schema::value(&self.database, sql, [id])?.ok_or_else(|| {
            let message = format_args!("the store has no collection {id}");
            Error::new(Code::CollectionNotFound, message, "check its spelling and the store")
        })?;
        schema::from_json(&stored)
    }

    /// Every collection, in order of id.
    ///
    /// # Errors
    /// The database's.
    pub fn collections(&self) -> Result<Vec<Collection>> {
        let sql = "SELECT definition_json FROM collections ORDER BY id";
        let stored: Vec<String> = schema::column(&self.database, sql, [])?;
        stored.iter().map(|json| schema::from_json(json)).collect()
    }
}
