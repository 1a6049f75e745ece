use std::{fmt, ops::RangeInclusive};

use serde::{Deserialize, Deserializer, Serialize, de::Error as _};

use super::Slot;
use crate::{Code, Error, Result, types::json};

/// A folder's settings: the byte budget, and each slot's limits in order of priority.
///
/// Every value of this type is valid.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Manifest(Document);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object")]
struct Document {
    format: Format,
    #[serde(deserialize_with = "budget")]
    context_budget_bytes: usize,
    sources: Vec<Policy>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Format {
    #[serde(rename = "agenttool-local-starter/v1")]
    V1,
}

/// What a [`Manifest`] says about one slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object")]
pub struct Policy {
    /// The slot.
    pub id: Slot,
    /// Whether its note is delivered.
    pub enabled: bool,
    /// The longest text that is delivered, in UTF-8 bytes.
    #[serde(deserialize_with = "note_bytes")]
    pub max_bytes: usize,
    /// The age past which its note is stale, if any.
    #[serde(deserialize_with = "age_hours")]
    pub max_age_hours: Option<usize>,
}

impl Manifest {
    /// The manifest's file within the folder.
    pub const FILE_NAME: &str = "manifest.json";
    /// The largest manifest file.
    pub const MAX_FILE_BYTES: usize = 8192;
    /// The budgets allowed.
    pub const BUDGET_BYTES: RangeInclusive<usize> = 1024..=32768;
    /// The values allowed for [`Policy::max_bytes`].
    pub const NOTE_BYTES: RangeInclusive<usize> = 1..=16384;
    /// The values allowed for [`Policy::max_age_hours`].
    pub const AGE_HOURS: RangeInclusive<usize> = 1..=8760;

    /// Reads a manifest's text.
    ///
    /// # Errors
    /// [`Code::InvalidManifest`], naming the line or the slot at fault.
    pub fn parse(text: &str) -> Result<Self> {
        let value = json::parse(text.as_bytes()).map_err(invalid)?;
        // Read from the text again, because only then do errors carry a line.
        let document: Document = serde_json::from_str(text).map_err(invalid)?;
        if !json::is_written_as(&document, &value) {
            return Err(invalid("the manifest and each source must be objects, and names strings"));
        }
        for slot in Slot::ALL {
            match document.sources.iter().filter(|policy| policy.id == slot).count() {
                1 => {}
                0 => return Err(invalid(format_args!("`sources` does not list {slot}"))),
                _ => return Err(invalid(format_args!("`sources` lists {slot} more than once"))),
            }
        }
        Ok(Self(document))
    }

    /// The most text, in UTF-8 bytes, that notes and hosted memories may add up to.
    pub fn budget_bytes(&self) -> usize {
        self.0.context_budget_bytes
    }

    /// Every slot's policy, in order of priority.
    pub fn policies(&self) -> &[Policy] {
        &self.0.sources
    }

    /// One slot's policy.
    pub fn policy(&self, slot: Slot) -> Policy {
        self.0.sources[self.rank(slot)]
    }

    /// A slot's place in the order of priority, from 0.
    pub fn rank(&self, slot: Slot) -> usize {
        self.0.sources.iter().position(|policy| policy.id == slot).expect("every slot is listed")
    }

    /// Sets the budget.
    ///
    /// # Errors
    /// [`Code::InvalidOptionValue`] outside [`Manifest::BUDGET_BYTES`].
    pub fn set_budget_bytes(&mut self, bytes: usize) -> Result<()> {
        self.0.context_budget_bytes = settable("the budget", bytes, Self::BUDGET_BYTES)?;
        Ok(())
    }

    /// Replaces the policy of the slot that `policy` names.
    ///
    /// # Errors
    /// [`Code::InvalidOptionValue`] for a limit outside its range.
    pub fn set_policy(&mut self, policy: Policy) -> Result<()> {
        settable("a note's size limit", policy.max_bytes, Self::NOTE_BYTES)?;
        if let Some(hours) = policy.max_age_hours {
            settable("a note's age limit", hours, Self::AGE_HOURS)?;
        }
        let rank = self.rank(policy.id);
        self.0.sources[rank] = policy;
        Ok(())
    }

    /// Moves a slot to `rank` in the order of priority, or last if `rank` is past the end.
    pub fn set_rank(&mut self, slot: Slot, rank: usize) {
        let policy = self.0.sources.remove(self.rank(slot));
        self.0.sources.insert(rank.min(self.0.sources.len()), policy);
    }

    /// The manifest as its file holds it.
    pub fn to_json(&self) -> String {
        json::pretty(self)
    }
}

impl Default for Manifest {
    /// The first three slots enabled, 4 KiB a note, 16 KiB in all, and a handoff good for 72 hours.
    fn default() -> Self {
        let policy = |id| Policy {
            id,
            enabled: id <= Slot::Handoff,
            max_bytes: 4096,
            max_age_hours: (id == Slot::Handoff).then_some(72),
        };
        let sources = Slot::ALL.map(policy).into();
        Self(Document { format: Format::V1, context_budget_bytes: 16384, sources })
    }
}

fn invalid(cause: impl fmt::Display) -> Error {
    Error::new(
        Code::InvalidManifest,
        format_args!("manifest.json is not valid: {cause}"),
        "correct it there: it is strict JSON, with no comments, trailing commas or extra keys",
    )
}

fn settable(what: &str, value: usize, range: RangeInclusive<usize>) -> Result<usize> {
    range.contains(&value).then_some(value).ok_or_else(|| {
        let hint = format_args!("choose a value from {} to {}", range.start(), range.end());
        Error::new(Code::InvalidOptionValue, format_args!("{what} is out of range"), hint)
    })
}

/// Takes a float because JavaScript, which shares these files, sees `4e3` as a whole number.
fn whole(key: &str, number: f64, range: RangeInclusive<usize>) -> Result<usize, String> {
    Some(number as usize).filter(|value| number.fract() == 0.0 && range.contains(value)).ok_or_else(
        || format!("`{key}` must be a whole number from {} to {}", range.start(), range.end()),
    )
}

fn budget<'de, D: Deserializer<'de>>(field: D) -> Result<usize, D::Error> {
    whole("context_budget_bytes", f64::deserialize(field)?, Manifest::BUDGET_BYTES)
        .map_err(D::Error::custom)
}

fn note_bytes<'de, D: Deserializer<'de>>(field: D) -> Result<usize, D::Error> {
    whole("max_bytes", f64::deserialize(field)?, Manifest::NOTE_BYTES).map_err(D::Error::custom)
}

fn age_hours<'de, D: Deserializer<'de>>(field: D) -> Result<Option<usize>, D::Error> {
    let hours = Option::deserialize(field)?;
    hours
        .map(|hours| whole("max_age_hours", hours, Manifest::AGE_HOURS))
        .transpose()
        .map_err(D::Error::custom)
}
