use serde::{Deserialize, Serialize};

/// One of the seven notes in a folder.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Slot {
    /// What holds in every session: values and working rules.
    Foundations,
    /// What the project is and where things are.
    Orientation,
    /// Where the last session stopped.
    Handoff,
    /// Who the agent is.
    Identity,
    /// How the user likes things done.
    Preferences,
    /// The people and agents around the work.
    Relationships,
    /// Facts worth keeping across sessions.
    Memory,
}

impl Slot {
    /// Every slot, in the default order of priority.
    pub const ALL: [Self; 7] = [
        Self::Foundations,
        Self::Orientation,
        Self::Handoff,
        Self::Identity,
        Self::Preferences,
        Self::Relationships,
        Self::Memory,
    ];

    /// The slot's file within the folder.
    pub fn file_name(self) -> &'static str {
        match self {
            Self::Foundations => "foundations.md",
            Self::Orientation => "orientation.md",
            Self::Handoff => "handoff.md",
            Self::Identity => "identity.md",
            Self::Preferences => "preferences.md",
            Self::Relationships => "relationships.md",
            Self::Memory => "memories.md",
        }
    }
}

/// One of the two slots that an agent may write.
#[derive(
    Clone,
    Copy,
    Debug,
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
pub enum Writable {
    /// [`Slot::Handoff`].
    Handoff,
    /// [`Slot::Memory`].
    Memory,
}

impl Writable {
    /// Both.
    pub const ALL: [Self; 2] = [Self::Handoff, Self::Memory];

    /// The slot.
    pub fn slot(self) -> Slot {
        match self {
            Self::Handoff => Slot::Handoff,
            Self::Memory => Slot::Memory,
        }
    }
}
