use std::collections::BTreeMap;

use super::{LocalContext, Manifest, Note, Policy, Slot, stored::Stored};
use crate::{Digest, Timestamp};

/// Notes that an application holds itself, under the same rules as a folder's.
///
/// ```
/// use agenttool_sdk::{Timestamp, notes::{InMemory, Slot}};
///
/// let notes = InMemory::default().with(Slot::Preferences, "Answer in French.");
/// assert_eq!(notes.render(Timestamp::now()).used_bytes, 17);
/// ```
#[derive(Clone, Debug, Default)]
pub struct InMemory {
    manifest: Option<Manifest>,
    texts: BTreeMap<Slot, String>,
}

impl InMemory {
    /// Sets a slot's text. It counts as written just now.
    #[must_use]
    pub fn with(mut self, slot: Slot, text: impl Into<String>) -> Self {
        self.texts.insert(slot, text.into());
        self
    }

    /// Applies this manifest. Without one, the default limits hold and exactly the slots that were
    /// given a text are enabled.
    #[must_use]
    pub fn manifest(mut self, manifest: Manifest) -> Self {
        self.manifest = Some(manifest);
        self
    }

    /// Fits the notes to the budget.
    pub fn render(&self, now: Timestamp) -> LocalContext {
        let manifest = self.manifest.clone().unwrap_or_else(|| self.implied_manifest());
        LocalContext::new(&manifest, Digest::of(manifest.to_json()), now, |policy| {
            let stored = self.texts.get(&policy.id).map_or(Stored::Missing, |text| Stored::File {
                bytes: text.clone().into_bytes(),
                modified_at: now,
            });
            Note::judge(policy, stored, now)
        })
    }

    fn implied_manifest(&self) -> Manifest {
        let mut manifest = Manifest::default();
        for slot in Slot::ALL {
            let policy =
                Policy { enabled: self.texts.contains_key(&slot), ..manifest.policy(slot) };
            manifest.set_policy(policy).expect("the default limits are in range");
        }
        manifest
    }
}
