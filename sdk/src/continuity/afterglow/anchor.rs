use serde::{Serialize, Serializer, ser::SerializeStruct};
use serde_json::Value;

use crate::{
    Code, Result,
    continuity::{
        Dialect, Ref, names,
        node::{Node, fault},
    },
};

const FORMAT: &str = "wake-brief/v1";

/// The wake under which a capsule was sealed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Anchor {
    /// The wake's exact bytes.
    pub snapshot_ref: Ref,
    /// Whose wake it is. Only anchors of one scope can be compared.
    pub scope_ref: Ref,
    /// Its version, below 2^53, if it had one.
    pub wake_version: Option<u64>,
    /// How fully it listed handoffs.
    pub handoff_projection: Projection,
}

names!(
    /// How fully a wake listed handoffs.
    Projection {
        /// All of them.
        Complete,
        /// Only some.
        Truncated,
        /// The server could not say.
        Unavailable,
        /// The wake did not say.
        NotProvided,
    }
);

names!(
    /// How a wake stands to an earlier one.
    Relation {
        /// The same bytes and version.
        Same,
        /// A later version.
        Advanced,
        /// An earlier version, or other bytes under the same one.
        ForkOrRewind,
        /// Another scope, or no version to go by.
        Uncomparable,
    }
);

impl Anchor {
    /// The anchor of a brief JSON wake, from its exact bytes. Its scope is the wake's project and
    /// identity, whose ids are random.
    ///
    /// # Errors
    /// [`Code::Capsule`] if the bytes are not such a wake.
    pub fn of_brief_wake(bytes: &[u8]) -> Result<Self> {
        let wake: Value = serde_json::from_slice(bytes).unwrap_or_default();
        let (project, agent) = (&wake["identity"]["project"], &wake["identity"]["agent"]);
        let ids =
            project["id"].as_str().zip(agent["id"].as_str()).filter(|_| wake["_format"] == FORMAT);
        let (project_id, identity_id) = ids.ok_or_else(|| {
            fault(Code::Capsule, "that is not a brief JSON wake")
                .with_hint("get one with `connect wake --format json --profile brief`")
        })?;
        let projection = wake["handoff_projection"]["projection_status"]
            .as_str()
            .and_then(|status| status.parse().ok());
        Ok(Self {
            snapshot_ref: Ref::of(bytes),
            scope_ref: Ref::id("agenttool-connect-scope/v1", &[project_id, identity_id]),
            wake_version: agent["wake_version"].as_u64(),
            handoff_projection: projection.unwrap_or(Projection::NotProvided),
        })
    }

    /// Reads an anchor's JSON.
    ///
    /// # Errors
    /// [`Code::Canonical`] or [`Code::Capsule`].
    pub fn parse(json: &[u8]) -> Result<Self> {
        Self::read(Node::root(&Dialect::Afterglow.parse(json)?, Code::Capsule))
    }

    /// How this wake stands to `previous`.
    pub fn relation_to(&self, previous: &Self) -> Relation {
        match (self.wake_version, previous.wake_version) {
            _ if self.scope_ref != previous.scope_ref => Relation::Uncomparable,
            (now, then) if now == then && self.snapshot_ref == previous.snapshot_ref => {
                Relation::Same
            }
            (Some(now), Some(then)) if now > then => Relation::Advanced,
            (Some(_), Some(_)) => Relation::ForkOrRewind,
            _ => Relation::Uncomparable,
        }
    }

    pub(super) fn read(node: Node<'_>) -> Result<Self> {
        node.members(&[
            "format",
            "snapshot_ref",
            "scope_ref",
            "wake_version",
            "handoff_projection",
        ])?;
        node.at("format").constant(FORMAT)?;
        Ok(Self {
            snapshot_ref: node.at("snapshot_ref").reference()?,
            scope_ref: node.at("scope_ref").reference()?,
            wake_version: node.at("wake_version").nullable(Node::count)?,
            handoff_projection: node.at("handoff_projection").name()?,
        })
    }
}

impl Serialize for Anchor {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut anchor = serializer.serialize_struct("Anchor", 5)?;
        anchor.serialize_field("format", FORMAT)?;
        anchor.serialize_field("handoff_projection", &self.handoff_projection)?;
        anchor.serialize_field("scope_ref", &self.scope_ref)?;
        anchor.serialize_field("snapshot_ref", &self.snapshot_ref)?;
        anchor.serialize_field("wake_version", &self.wake_version)?;
        anchor.end()
    }
}
