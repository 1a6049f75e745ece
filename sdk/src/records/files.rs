//! Adds files and folders, reading one batch while the last is written.

use std::{
    collections::HashSet,
    mem,
    path::{Path, PathBuf},
    sync::mpsc,
    thread,
};

use serde::{Serialize, Serializer};
use url::Url;

use super::{
    AddOptions, Added, Definition, Draft, Labels, RecordId, Store, add, draft, schema,
    walk::{self, Found},
    words::Stems,
    writer::{Prepared, Writer},
};
use crate::{Code, Error, Result};

/// A batch is one commit. These bound its memory, and how long another writer waits.
const BATCH_FILES: usize = 8192;
const BATCH_BYTES: usize = 12 << 20;
/// Room for the pages that a batch touches, which would else be written to the log many times.
const CACHE_KIB: i64 = 32 << 10;

const PRUNED: &str = "its file was gone";

/// What [`Store::add_files`] has done.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Ingest {
    /// The files that are durably stored, in the order found.
    pub records: Vec<Added>,
    /// The files that are not.
    pub skipped: Vec<Skipped>,
    /// Current records of files that are no longer in these folders. [`Store::prune`] takes them.
    pub gone: Vec<RecordId>,
}

/// A file that was left out.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Skipped {
    /// The file.
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
    /// Why, and what to do.
    #[serde(flatten)]
    pub cause: Error,
}

impl Skipped {
    /// The cause, with the file named in it.
    pub fn into_error(self) -> Error {
        let Self { path, cause } = self;
        let message = format_args!("{} is not added: {cause}", path.display());
        Error::new(cause.code(), message, cause.hint())
    }
}

fn lossy<S: Serializer>(path: &Path, out: S) -> Result<S::Ok, S::Error> {
    out.collect_str(&path.display())
}

type Batch = Vec<Result<(Found, Prepared), Skipped>>;

impl Store {
    /// Adds these files, and the text files in these folders. A changed file supersedes its last
    /// record. `progress` is called after each commit, with all that is done so far.
    ///
    /// In a folder, what is hidden or ignored by Git is passed over. Any other file that cannot or
    /// should not be stored is listed as skipped: one that is binary, too large, unreadable, a link,
    /// secret, or forgotten.
    ///
    /// # Errors
    /// Before anything is added: [`Code::InvalidFile`] for a path that does not exist;
    /// [`Code::InvalidInput`] if `supersedes` is given with more than one file; the cause, if the
    /// only path is a file that would be skipped. Later: [`Code::WriteFailed`], which leaves all
    /// that `progress` has been shown.
    pub fn add_files(
        &self,
        paths: &[impl AsRef<Path>],
        options: &AddOptions,
        mut progress: impl FnMut(&Ingest),
    ) -> Result<Ingest> {
        let roots =
            paths.iter().map(|path| walk::root(path.as_ref())).collect::<Result<Vec<_>>>()?;
        let is_one_file = matches!(&roots[..], [only] if !only.is_dir());
        if options.supersedes.is_some() && !is_one_file {
            let message = "only one file or text can supersede a record";
            return Err(Error::new(Code::InvalidInput, message, "name that file alone"));
        }
        let (within, mut ingest) = (&self.destination(options)?, Ingest::default());
        self.database.pragma_update(None, "cache_size", -CACHE_KIB)?;
        thread::scope(|scope| {
            let (sender, batches) = mpsc::sync_channel(0);
            let roots = &roots;
            scope.spawn(move || read_batches(roots, within, options, &sender));
            batches.into_iter().try_for_each(|batch: Batch| {
                self.write(batch.len(), |writer| {
                    writer.add_batch(&batch, within, options, &mut ingest)
                })?;
                progress(&ingest);
                Ok::<_, Error>(())
            })
        })?;
        match ingest.skipped.pop_if(|_| is_one_file) {
            Some(only) => Err(only.into_error()),
            None => Ok(Ingest { gone: self.gone_from(&roots, within, &ingest.records)?, ..ingest }),
        }
    }

    /// Forgets records whose files are gone. Unlike others, such a file is taken in again if it
    /// turns up in its folder, as after a change of branch.
    ///
    /// # Errors
    /// Those of [`Store::forget`].
    pub fn prune(&self, gone: &[RecordId]) -> Result<()> {
        self.forget(gone, Some(PRUNED)).map(drop)
    }

    fn gone_from(
        &self,
        roots: &[PathBuf],
        within: &Definition,
        present: &[Added],
    ) -> Result<Vec<RecordId>> {
        let mut known: HashSet<_> = present.iter().map(|added| added.id).collect();
        let mut gone = Vec::new();
        for root in roots.iter().filter(|root| root.is_dir()) {
            let folder = format!("{}/", draft::file_uri(root)?.trim_end_matches('/'));
            for id in self.snapshot(|index| index.current_under(&within.id, &folder))? {
                let is_absent = |uri: &str| {
                    let path = Url::parse(uri).ok().and_then(|url| url.to_file_path().ok());
                    path.is_some_and(|path| matches!(path.try_exists(), Ok(false)))
                };
                if known.insert(id) && is_absent(&self.record(id)?.source.uri) {
                    gone.push(id);
                }
            }
        }
        Ok(gone)
    }

    fn was_pruned(&self, id: RecordId) -> Result<bool> {
        let sql = "SELECT 1 FROM tombstones WHERE record_id = ? AND reason = ?";
        Ok(schema::value::<i64>(&self.database, sql, (id, PRUNED))?.is_some())
    }
}

/// Stops early if the writer has.
fn read_batches(
    roots: &[PathBuf],
    within: &Definition,
    options: &AddOptions,
    sender: &mpsc::SyncSender<Batch>,
) -> Option<()> {
    let (mut batch, mut bytes, mut stems) = (Batch::new(), 0, Stems::default());
    for found in roots.iter().flat_map(|root| walk::files(root, options.allow_secret)) {
        batch.push(found.and_then(|found| {
            let draft = Draft::file(&found.path, Labels::default());
            match draft.and_then(|draft| add::screened(draft, within, options, &mut stems)) {
                Ok(new) => {
                    bytes += new.draft.bytes.len();
                    Ok((found, new))
                }
                Err(cause) => Err(Skipped { path: found.path, cause }),
            }
        }));
        if batch.len() == BATCH_FILES || bytes >= BATCH_BYTES {
            sender.send(mem::take(&mut batch)).ok()?;
            bytes = 0;
        }
    }
    if batch.is_empty() { None } else { sender.send(batch).ok() }
}

impl<'a> Writer<'a> {
    fn add_batch(
        &mut self,
        batch: &'a Batch,
        within: &Definition,
        options: &AddOptions,
        ingest: &mut Ingest,
    ) -> Result<()> {
        for item in batch {
            let (Found { path, is_named }, new) = match item {
                Ok(read) => read,
                Err(skipped) => {
                    ingest.skipped.push(skipped.clone());
                    continue;
                }
            };
            // Adding a folder again must not undo what the user has since said about one file.
            match self.last_version(&new.draft, within)?.filter(|_| !is_named) {
                Some((last, _)) if last.is_forgotten && !self.store.was_pruned(last.id)? => {
                    let (message, hint) = ("it was forgotten", "name the file to add it again");
                    let cause = Error::new(Code::RecordTombstoned, message, hint);
                    ingest.skipped.push(Skipped { path: path.clone(), cause });
                }
                Some((last, true)) if !last.is_forgotten => {
                    ingest.records.push(self.unchanged(&new.draft, last.id))
                }
                _ => ingest.records.push(self.add(new, within, options.supersedes)?),
            }
        }
        Ok(())
    }
}
