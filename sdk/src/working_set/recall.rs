//! The part of the job that needs the record store.

use super::WorkingSet;
use crate::{
    Result,
    context::{NotRecalled, Recalled, RecalledRecord, Unfit},
    records::{Recall, RecordId, Store},
};

impl WorkingSet {
    /// Adds whole local records after the notes and before hosted memories, in the same budget.
    ///
    /// One that does not fit, or is damaged, is named, and a later one may still fit. A store that
    /// cannot be searched fails the call, unless [falling back](WorkingSet::fall_back_to_local).
    ///
    /// ```
    /// use agenttool_sdk::{Timestamp, WorkingSet, notes::InMemory, records::{Recall, Store}};
    ///
    /// # let home = tempfile::tempdir()?;
    /// let store = Store::create(home.path().join("records"))?;
    /// store.add_text("Deploys run on Tuesdays.", &Default::default())?;
    ///
    /// let set = WorkingSet::in_memory(InMemory::default());
    /// let set = set.recall(Recall::new(store.path(), "when do we deploy?"));
    /// let context = set.offline(Default::default(), Timestamp::now())?;
    /// assert!(context.to_markdown().contains("Deploys run on Tuesdays."));
    /// assert_eq!(context.used_bytes, 24);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn recall(mut self, recall: Recall) -> Self {
        self.recall = Some(recall);
        self
    }

    // Apart, so that a hook's start does not map the store's code.
    #[inline(never)]
    pub(super) fn recalled(&self, recall: &Recall, room: usize) -> Result<Recalled> {
        let mut recalled =
            Recalled { query: recall.search.question().to_owned(), ..Recalled::default() };
        match candidates(recall) {
            Ok(candidates) => fit(&mut recalled, candidates, room, recall.markdown_cap),
            Err(cause) if self.falls_back => recalled.failure = Some(cause),
            Err(cause) => return Err(cause),
        }
        Ok(recalled)
    }
}

type Candidate = Result<RecalledRecord, NotRecalled>;

fn candidates(recall: &Recall) -> Result<Vec<Candidate>> {
    if recall.may_be_absent && !Store::exists(&recall.store) {
        return Ok(Vec::new());
    }
    let store = Store::open(&recall.store)?;
    let candidate = |id: RecordId| {
        read(&store, id).map_err(|cause| NotRecalled {
            id: id.to_string(),
            source: None,
            reason: Unfit::Unreadable,
            cause: Some(cause),
        })
    };
    Ok(store.search_ids(&recall.search)?.into_iter().map(candidate).collect())
}

fn read(store: &Store, id: RecordId) -> Result<RecalledRecord> {
    let found = store.read(id)?;
    Ok(RecalledRecord {
        id: id.to_string(),
        source: found.record.source.name().map(str::to_owned),
        ingested_at: found.record.ingested_at,
        sha256: found.record.content.sha256,
        content: found.text()?.into_owned(),
    })
}

/// All start out as omissions, so that each trial against the cap counts the lines that name the rest.
fn fit(recalled: &mut Recalled, candidates: Vec<Candidate>, room: usize, cap: usize) {
    let named = |candidate: &Candidate| match candidate {
        Ok(RecalledRecord { id, source, .. }) => NotRecalled {
            id: id.clone(),
            source: source.clone(),
            reason: Unfit::CombinedContextBudget,
            cause: None,
        },
        Err(unreadable) => unreadable.clone(),
    };
    recalled.omissions = candidates.iter().map(named).collect();
    for (number, candidate) in candidates.into_iter().enumerate() {
        let Ok(record) = candidate else { continue };
        let used_content_bytes = recalled.used_content_bytes + record.content.len();
        if used_content_bytes > room {
            continue;
        }
        let place = number - recalled.records.len();
        let mut trial = Recalled { used_content_bytes, ..recalled.clone() };
        trial.omissions.remove(place);
        trial.records.push(record);
        if trial.to_markdown().len() <= cap {
            *recalled = trial;
        } else {
            recalled.omissions[place].reason = Unfit::ResultCap;
        }
    }
}
