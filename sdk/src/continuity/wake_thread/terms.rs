//! What an offer says. Structs here declare their fields in canonical order.

use std::collections::HashSet;

use serde::Serialize;

use crate::{
    Code, Result, Timestamp,
    continuity::{
        Ref,
        dialect::MAX_SAFE_INTEGER,
        names,
        node::{Node, ensure, fault},
    },
};

const MAX_ENTRIES: usize = 16;

/// What is offered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Terms {
    /// When the context was observed.
    pub observed_at: Timestamp,
    /// When it can no longer be carried or forked.
    pub expires_at: Option<Timestamp>,
    /// What it is for, on one line of at most 200 characters.
    pub purpose: String,
    /// How long the offer may be kept.
    pub artifact_retention: Retention,
    /// Whom it is for.
    pub recipient_ref: Option<Ref>,
    /// The thread that it belongs to.
    pub thread_ref: Ref,
    /// The wake that it draws on.
    pub wake: WakeSource,
    /// At most 16 facts. Their order is part of the id.
    pub facts: Vec<OfferedFact>,
    /// At most 16 things that are left out. Their order is part of the id.
    pub omissions: Vec<Gap>,
}

/// How long an offer may be kept. It is a declaration, which nothing enforces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retention {
    /// Until this time.
    Until(Timestamp),
    /// For this exchange only. The offer must expire, and can have no child.
    Ephemeral,
    /// For good.
    NoFixedExpiry,
}

/// The wake that an offer draws on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct WakeSource {
    /// Its bytes.
    pub artifact_sha256: Ref,
    /// The caller's own place in it.
    pub caller_held_cursor_ref: Option<Ref>,
    /// How fully the offer covers it.
    pub coverage: Coverage,
    /// Its form.
    pub format: SourceFormat,
    /// Whose it is.
    pub scope: Scope,
    /// Its revision, on one line of at most 256 characters.
    pub source_revision: Option<String>,
}

/// One fact in an offer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct OfferedFact {
    /// How it is known.
    pub evidence_class: Evidence,
    /// Its evidence.
    pub evidence_ref: Ref,
    /// What sort of fact it is.
    pub kind: FactKind,
    /// A JSON pointer into the wake, of at most 512 characters.
    pub source_pointer: String,
    /// The fact, on one line of at most 500 characters.
    pub summary: String,
}

/// Something that an offer leaves out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Gap {
    /// What, on one line of at most 120 characters.
    pub area: String,
    /// How many, if that is known.
    pub count: Option<u64>,
    /// Why, on one line of at most 500 characters.
    pub reason: String,
}

names!(
    /// How fully an offer covers its wake.
    Coverage {
        /// Within its bounds, nothing is left out.
        BoundedComplete,
        /// At least one omission is listed.
        Partial,
        /// The wake could not be read: omissions, and no facts.
        Unavailable,
        /// It is not known: omissions, and no facts.
        Unknown,
    }
);
names!(
    /// The form of an offer's wake.
    SourceFormat {
        /// The full JSON wake.
        FullJson,
        /// A wake bundle.
        WakeBundle,
        /// The brief wake.
        Brief,
        /// A handoff.
        Handoff,
        /// A chronicle.
        Chronicle,
        /// Anything else.
        Other,
    }
);
names!(
    /// Whose an offer's wake is.
    Scope {
        /// One identity's.
        Identity,
        /// A project's.
        Project,
        /// Some of each.
        Mixed,
        /// It is not known.
        Unknown,
    }
);
names!(
    /// What sort of fact is offered.
    FactKind {
        /// Something that is so.
        Fact,
        /// Something that was decided.
        Decision,
        /// Something still to do.
        OpenWork,
        /// Something that is not known.
        Unknown,
    }
);
names!(
    /// How an offered fact is known.
    Evidence {
        /// It was handed over.
        Given,
        /// Someone said so.
        Reported,
        /// It was seen.
        Observed,
        /// It was measured.
        Measured,
        /// It was made to happen again.
        Reproduced,
    }
);

impl WakeSource {
    /// A wake that the offer covers completely.
    pub fn new(artifact_sha256: Ref, format: SourceFormat, scope: Scope) -> Self {
        Self {
            artifact_sha256,
            caller_held_cursor_ref: None,
            coverage: Coverage::BoundedComplete,
            format,
            scope,
            source_revision: None,
        }
    }

    fn read(node: Node<'_>) -> Result<Self> {
        node.members(&[
            "artifact_sha256",
            "format",
            "scope",
            "coverage",
            "source_revision",
            "caller_held_cursor_ref",
        ])?;
        Ok(Self {
            artifact_sha256: node.at("artifact_sha256").reference()?,
            caller_held_cursor_ref: node.at("caller_held_cursor_ref").nullable(Node::reference)?,
            coverage: node.at("coverage").name()?,
            format: node.at("format").name()?,
            scope: node.at("scope").name()?,
            source_revision: node.at("source_revision").nullable(Node::text)?.map(str::to_owned),
        })
    }
}

impl Retention {
    pub(super) fn until(self) -> Option<Timestamp> {
        if let Self::Until(time) = self { Some(time) } else { None }
    }

    fn mode(self) -> &'static str {
        match self {
            Self::Until(_) => "until",
            Self::Ephemeral => "ephemeral",
            Self::NoFixedExpiry => "no_fixed_expiry",
        }
    }

    fn read(node: Node<'_>) -> Result<Self> {
        node.members(&["mode", "until"])?;
        let (mode, until) = (node.at("mode").text()?, node.at("until").nullable(Node::time)?);
        let mut possible =
            until.map(Self::Until).into_iter().chain([Self::Ephemeral, Self::NoFixedExpiry]);
        let retention = possible.find(|one| one.mode() == mode && one.until() == until);
        retention.ok_or_else(|| {
            node.fault(
                "must have the mode until and a time, or ephemeral or no_fixed_expiry and null",
            )
        })
    }
}

impl Serialize for Retention {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeStruct;

        let mut retention = serializer.serialize_struct("Retention", 2)?;
        retention.serialize_field("mode", self.mode())?;
        retention.serialize_field("until", &self.until())?;
        retention.end()
    }
}

impl Terms {
    pub(super) const MEMBERS: [&str; 9] = [
        "observed_at",
        "expires_at",
        "purpose",
        "artifact_retention",
        "recipient_ref",
        "thread_ref",
        "wake",
        "facts",
        "omissions",
    ];

    /// Terms with no facts, no expiry and no named recipient.
    pub fn new(
        observed_at: Timestamp,
        purpose: impl Into<String>,
        thread_ref: Ref,
        wake: WakeSource,
    ) -> Self {
        let (purpose, artifact_retention) = (purpose.into(), Retention::NoFixedExpiry);
        Self {
            observed_at,
            expires_at: None,
            purpose,
            artifact_retention,
            recipient_ref: None,
            thread_ref,
            wake,
            facts: Vec::new(),
            omissions: Vec::new(),
        }
    }

    pub(super) fn read(node: Node<'_>) -> Result<Self> {
        let fact = |fact: Node<'_>| {
            fact.members(&["kind", "summary", "source_pointer", "evidence_class", "evidence_ref"])?;
            Ok(OfferedFact {
                evidence_class: fact.at("evidence_class").name()?,
                evidence_ref: fact.at("evidence_ref").reference()?,
                kind: fact.at("kind").name()?,
                source_pointer: fact.at("source_pointer").text()?.into(),
                summary: fact.at("summary").text()?.into(),
            })
        };
        let gap = |gap: Node<'_>| {
            gap.members(&["area", "reason", "count"])?;
            Ok(Gap {
                area: gap.at("area").text()?.into(),
                count: gap.at("count").nullable(Node::count)?,
                reason: gap.at("reason").text()?.into(),
            })
        };
        Ok(Self {
            observed_at: node.at("observed_at").time()?,
            expires_at: node.at("expires_at").nullable(Node::time)?,
            purpose: node.at("purpose").text()?.into(),
            artifact_retention: Retention::read(node.at("artifact_retention"))?,
            recipient_ref: node.at("recipient_ref").nullable(Node::reference)?,
            thread_ref: node.at("thread_ref").reference()?,
            wake: WakeSource::read(node.at("wake"))?,
            facts: node.at("facts").list(MAX_ENTRIES, fact)?,
            omissions: node.at("omissions").list(MAX_ENTRIES, gap)?,
        })
    }

    /// Every rule but that of `purpose`. The two about expiry fail with `expiry_code`.
    pub(super) fn check(&self, expiry_code: Code) -> Result<()> {
        let valid = |holds, message| ensure(holds, Code::InvalidInput, message);
        let Self { observed_at, expires_at, artifact_retention, wake, facts, omissions, .. } = self;
        valid(observed_at.has_four_digit_year(), "`observed_at` is before the year 0")?;
        ensure(
            expires_at.is_none_or(|time| time > *observed_at),
            expiry_code,
            "`expires_at` is not after `observed_at`",
        )?;
        valid(
            artifact_retention.until().is_none_or(|time| time > *observed_at),
            "`artifact_retention.until` is not after `observed_at`",
        )?;
        ensure(
            *artifact_retention != Retention::Ephemeral || expires_at.is_some(),
            expiry_code,
            "an ephemeral offer needs `expires_at`",
        )?;
        wake.source_revision
            .iter()
            .try_for_each(|revision| check_line(&"wake.source_revision", revision, 256))?;

        valid(
            facts.len() <= MAX_ENTRIES && omissions.len() <= MAX_ENTRIES,
            "`facts` or `omissions` has over 16 entries",
        )?;
        let (mut sources, mut areas) = (HashSet::new(), HashSet::new());
        for (index, OfferedFact { summary, source_pointer, evidence_ref, .. }) in
            facts.iter().enumerate()
        {
            check_line(&format_args!("facts[{index}].summary"), summary, 500)?;
            check_line(&format_args!("facts[{index}].source_pointer"), source_pointer, 512)?;
            let is_pointer = source_pointer.starts_with('/')
                && source_pointer.split('~').skip(1).all(|rest| rest.starts_with(['0', '1']));
            valid(is_pointer, "a `source_pointer` in `facts` is not a JSON pointer")?;
            valid(
                sources.insert((source_pointer, evidence_ref)),
                "two `facts` have the same `source_pointer` and `evidence_ref`",
            )?;
        }
        for (index, Gap { area, reason, count }) in omissions.iter().enumerate() {
            check_line(&format_args!("omissions[{index}].area"), area, 120)?;
            check_line(&format_args!("omissions[{index}].reason"), reason, 500)?;
            valid(
                count.is_none_or(|count| count <= MAX_SAFE_INTEGER),
                "a `count` in `omissions` is over 2^53-1",
            )?;
            valid(areas.insert(area), "two `omissions` have the same `area`")?;
        }
        let is_coherent = match wake.coverage {
            Coverage::BoundedComplete => omissions.is_empty(),
            Coverage::Partial => !omissions.is_empty(),
            Coverage::Unavailable | Coverage::Unknown => facts.is_empty() && !omissions.is_empty(),
        };
        valid(is_coherent, "`wake.coverage` does not agree with `facts` and `omissions`")
    }

    pub(super) fn check_purpose(&self) -> Result<()> {
        check_line(&"purpose", &self.purpose, 200)
    }
}

fn check_line(member: &dyn std::fmt::Display, text: &str, most: usize) -> Result<()> {
    let breaks_line =
        |c: char| (c.is_control() && c != '\t') || matches!(c, '\u{2028}' | '\u{2029}');
    if text.chars().count() > most || text.contains(breaks_line) || crate::text::is_blank(text) {
        return Err(fault(
            Code::InvalidInput,
            format_args!("`{member}` must be one line of 1 to {most} characters, not all blank"),
        ));
    }
    Ok(())
}
