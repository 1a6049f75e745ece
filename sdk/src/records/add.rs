//! Adding as people mean it: afterwards, a search finds this text as the current one.

use serde::Serialize;

use super::{
    CollectionId, Definition, Draft, Labels, RecordId, Store, draft,
    index::Standing,
    words::Stems,
    writer::{Prepared, Writer},
};
use crate::{
    Code, Error, Result, secret_shapes,
    text::{self, NotText},
};

/// How to add.
#[derive(Clone, Debug, Default)]
pub struct AddOptions {
    /// The collection, which is made if need be. By default `default`, or that of `supersedes`.
    pub collection: Option<CollectionId>,
    /// The record that this replaces.
    pub supersedes: Option<RecordId>,
    /// Stores text even if it holds something shaped like a secret.
    pub allow_secret: bool,
}

/// A text or file that is now in the store.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Added {
    /// Its record.
    pub id: RecordId,
    /// What had to be done.
    pub outcome: Outcome,
    /// The record that a new one replaced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub supersedes_id: Option<RecordId>,
    /// A file's absolute path.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
}

/// What adding did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Outcome {
    /// It made a record.
    New,
    /// It made a record that supersedes another.
    Updated,
    /// The record was there already.
    Unchanged,
}

impl Store {
    /// Adds a text. One that was forgotten or superseded comes back, under a new id.
    ///
    /// # Errors
    /// [`Code::InvalidInput`] for a blank or binary text; [`Code::SecretRefused`]; and those of
    /// [`Store::collect`].
    pub fn add_text(&self, text: &str, options: &AddOptions) -> Result<Added> {
        self.add_texts(&[text], options).map(|mut added| added.remove(0))
    }

    /// Adds each text as a record of its own, all or none, in one commit.
    ///
    /// # Errors
    /// Those of [`Store::add_text`].
    pub fn add_texts(&self, texts: &[&str], options: &AddOptions) -> Result<Vec<Added>> {
        let (within, mut stems) = (self.destination(options)?, Stems::default());
        let prepare = |text: &&str| {
            if text::is_blank(text) {
                return Err(draft::empty());
            }
            screened(Draft::text(*text, Labels::default())?, &within, options, &mut stems)
        };
        let batch = texts.iter().map(prepare).collect::<Result<Vec<_>>>()?;
        self.write(batch.len(), |writer| {
            batch.iter().map(|new| writer.add(new, &within, options.supersedes)).collect()
        })
    }

    pub(super) fn destination(&self, options: &AddOptions) -> Result<Definition> {
        if let Some(id) = options.supersedes {
            return self.supersedable(id, options.collection.as_ref());
        }
        let id = options.collection.clone().unwrap_or_default();
        Ok(self.collection_or(Definition { id, ..Definition::default() })?.definition)
    }
}

/// Lets through only text that the collection takes and that is fit to send to a model.
pub(super) fn screened(
    draft: Draft,
    within: &Definition,
    options: &AddOptions,
    stems: &mut Stems,
) -> Result<Prepared> {
    let text = text::legible(&draft.bytes).map_err(|fault: NotText| {
        let message = format_args!("it is not text: {fault}");
        Error::new(Code::InvalidInput, message, "if it is meant to be, save it as UTF-8")
    })?;
    if !options.allow_secret
        && let Some(found) = secret_shapes::find(&text)
    {
        let message = format_args!("line {} holds what looks like {}", found.line, found.kind);
        return Err(secret_refused(&message));
    }
    within.admit(&draft.content)?;
    Ok(Prepared::new(draft, stems))
}

pub(super) fn secret_refused(why: &dyn std::fmt::Display) -> Error {
    let hint = "records are sent to the model: take the secret out, or pass --allow-secret";
    Error::new(Code::SecretRefused, why, hint)
}

impl<'a> Writer<'a> {
    /// The newest record of this file or text, and whether it has the draft's content.
    pub(super) fn last_version(
        &self,
        draft: &Draft,
        within: &Definition,
    ) -> Result<Option<(Standing, bool)>> {
        let Some(uri) = draft.source.address(false) else { return Ok(None) };
        let Some(last) = self.index.last_at(&within.id, uri)? else { return Ok(None) };
        let is_same = self.store.record(last.id)?.content.sha256 == draft.content.sha256;
        Ok(Some((last, is_same)))
    }

    /// Makes the draft current, in place of `supersedes` or else of its file's last version.
    pub(super) fn add(
        &mut self,
        new: &'a Prepared,
        within: &Definition,
        mut supersedes: Option<RecordId>,
    ) -> Result<Added> {
        if supersedes.is_none()
            && let Some((last, is_same)) = self.last_version(&new.draft, within)?
        {
            if is_same && last.is_current() {
                return Ok(self.unchanged(&new.draft, last.id));
            }
            supersedes = Some(last.id);
        }
        loop {
            let record = new.draft.record(within, supersedes);
            match self.index.of_record(record.id)? {
                Some(known) if known.is_current() => {
                    return Ok(self.unchanged(&new.draft, known.id));
                }
                // An id is never live twice, and naming the old record gives a fresh one.
                Some(known) => supersedes = Some(known.id),
                None => {
                    self.insert(&record, new)?;
                    let outcome =
                        if supersedes.is_some() { Outcome::Updated } else { Outcome::New };
                    let path = record.source.external_id;
                    return Ok(Added { id: record.id, outcome, supersedes_id: supersedes, path });
                }
            }
        }
    }

    pub(super) fn unchanged(&self, draft: &'a Draft, id: RecordId) -> Added {
        self.keep_blob(draft);
        let path = draft.source.external_id.clone();
        Added { id, outcome: Outcome::Unchanged, supersedes_id: None, path }
    }
}

impl Standing {
    fn is_current(&self) -> bool {
        !self.is_forgotten && self.superseded_by.is_none()
    }
}
