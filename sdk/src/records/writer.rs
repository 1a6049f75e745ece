//! One transaction's writes: blobs, the Data node's tables and our index, committed together.

use std::{panic, sync::mpsc, thread};

use super::{
    CollectionId, Definition, Draft, Record, RecordId, Store, exact,
    feed::{self, Kind},
    index::Index,
    schema,
    words::{Stems, Terms},
};
use crate::{Code, Error, Result, text};

/// From this many drafts on, syncing the file system is quicker than syncing each blob.
const BULK: usize = 16;

/// What [`Store::collect`] did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Collected {
    /// The record. If it existed, this is the first envelope, with the first metadata.
    pub record: Record,
    /// Whether it is new.
    pub is_inserted: bool,
}

/// A draft and its terms, worked out before the lock is taken.
pub(super) struct Prepared {
    pub(super) draft: Draft,
    terms: Terms,
}

impl Prepared {
    pub(super) fn new(draft: Draft, stems: &mut Stems) -> Self {
        let body = text::legible(&draft.bytes).unwrap_or_default();
        let terms = Terms::of(&body, draft.labels.key.as_deref(), &draft.labels.metadata, stems);
        Self { draft, terms }
    }
}

pub(super) struct Writer<'a> {
    pub(super) store: &'a Store,
    pub(super) index: Index<'a>,
    blobs: mpsc::Sender<&'a Draft>,
}

impl Store {
    /// Stores a draft exactly as the Data node would: nothing is screened, and a record that
    /// exists is left as it is, even a forgotten one. [`Store::add_text`] is the everyday way.
    ///
    /// # Errors
    /// [`Code::CollectionNotFound`], [`Code::ContentTooLarge`], [`Code::MediaTypeNotAllowed`],
    /// [`Code::SupersededRecordNotFound`], [`Code::SupersededRecordCollectionMismatch`] or
    /// [`Code::WriteFailed`].
    pub fn collect(&self, collection: &CollectionId, draft: Draft) -> Result<Collected> {
        let within = self.collection(collection)?.definition;
        within.admit(&draft.content)?;
        let supersedes = draft.labels.supersedes_id;
        supersedes.map(|id| self.supersedable(id, Some(collection))).transpose()?;
        let new = Prepared::new(draft, &mut Stems::default());
        self.write(1, |writer| {
            let record = new.draft.record(&within, supersedes);
            let Some(record) = self.find(record.id)? else {
                writer.insert(&record, &new)?;
                return Ok(Collected { record, is_inserted: true });
            };
            if self.tombstone(record.id)?.is_none() {
                writer.keep_blob(&new.draft);
            }
            Ok(Collected { record, is_inserted: false })
        })
    }

    /// The collection of a record that is to be superseded, from within `named` if that is given.
    pub(super) fn supersedable(
        &self,
        id: RecordId,
        named: Option<&CollectionId>,
    ) -> Result<Definition> {
        let Some(Record { collection_id, .. }) = self.find(id)? else {
            let message = format_args!("the store has no record {id} to supersede");
            return Err(Error::new(Code::SupersededRecordNotFound, message, "check the id"));
        };
        if named.is_some_and(|named| *named != collection_id) {
            return Err(Error::new(
                Code::SupersededRecordCollectionMismatch,
                format_args!("{id} is in the collection {collection_id}"),
                "add its replacement to that collection",
            ));
        }
        Ok(self.collection(&collection_id)?.definition)
    }

    /// Runs `work`, which has up to `drafts` to store, and commits once their blobs are durable.
    pub(super) fn write<'a, T>(
        &'a self,
        drafts: usize,
        work: impl FnOnce(&mut Writer<'a>) -> Result<T>,
    ) -> Result<T> {
        let (transaction, index) = self.lock_with_index()?;
        let (blobs, (sender, wanted)) = (&self.blobs, mpsc::channel());
        let done = thread::scope(|scope| {
            let blobs = scope.spawn(move || blobs.write(wanted.into_iter(), drafts >= BULK));
            let mut writer = Writer { store: self, index, blobs: sender };
            let done = work(&mut writer);
            let Writer { index, blobs: sender, .. } = writer;
            drop(sender);
            let done = done.and_then(|done| index.save().map(|()| done));
            blobs.join().unwrap_or_else(|cause| panic::resume_unwind(cause)).and(done)
        })?;
        transaction.commit()?;
        Ok(done)
    }
}

impl<'a> Writer<'a> {
    /// Sees that the draft's blob is whole by the time of the commit.
    pub(super) fn keep_blob(&self, draft: &'a Draft) {
        // The receiver is gone only after a failure, which stops the commit.
        let _ = self.blobs.send(draft);
    }

    pub(super) fn insert(&mut self, record: &Record, new: &'a Prepared) -> Result<()> {
        self.keep_blob(&new.draft);
        let Record { id, collection_id, content, ingested_at, .. } = record;
        let (database, envelope) = (&self.store.database, schema::to_json(record));
        let (sha256, at) = (content.sha256.to_string(), ingested_at.to_string());
        let row = (id, collection_id, &envelope, sha256, &content.blob_ref, &at);
        schema::execute(database, "INSERT INTO records VALUES (?, ?, ?, ?, ?, ?)", row)?;
        let sequence = feed::log(database, Kind::Record, collection_id, *id, &at, &envelope)?;
        let exact_row = exact::insert(database, record, &new.draft.bytes)?;
        self.index.enter(sequence, record, Some((&new.terms, exact_row)))
    }
}
