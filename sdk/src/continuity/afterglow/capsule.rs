use serde::Serialize;
use serde_json::{Value, json};

use super::{
    Anchor, MAX_PREDECESSORS, Relation, Thread,
    constants::{BOUNDARIES, INSPECT_FIRST},
    thread::list_fault,
};
use crate::{
    Code, Fact, FactSource, Result,
    continuity::{
        Dialect, Ref,
        dialect::MAX_SAFE_INTEGER,
        names,
        node::{Node, Table, ensure, fault},
    },
    types::canonical,
};

const FORMAT: &str = "agenttool.afterglow-capsule/0.1";

names!(
    /// When a capsule was sealed.
    Phase {
        /// In the middle of a task.
        DuringTask,
        /// Between two tasks.
        BetweenTasks,
        /// After work that was reported as intense.
        AfterIntenseWorkReported,
        /// On coming back.
        Return,
    }
);

/// What a capsule is made from. The order of its lists does not matter.
#[derive(Clone, Debug)]
pub struct Draft {
    /// When it is sealed.
    pub phase: Phase,
    /// The present wake.
    pub wake: Anchor,
    /// A larger body of work that it belongs to.
    pub continuity_portfolio_ref: Option<Ref>,
    /// At most eight earlier capsules. None of their threads is inherited.
    pub predecessors: Vec<Capsule>,
    /// At most 64 threads.
    pub threads: Vec<Thread>,
}

/// A capsule's link to an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Link {
    /// The earlier capsule.
    pub capsule_id: Ref,
    /// How this capsule's wake stands to that one's.
    pub relation: Relation,
    /// That one's wake.
    pub wake: Anchor,
}

/// A capsule whose id and every rule hold. There is no other way to have one.
// Fields are in canonical order, and the id is absent only while it is being computed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Capsule {
    _format: &'static str,
    boundaries: Table,
    #[serde(skip_serializing_if = "Option::is_none")]
    capsule_id: Option<Ref>,
    pub(super) continuity_portfolio_ref: Option<Ref>,
    inspect_first: Table,
    phase: Phase,
    predecessors: Vec<Link>,
    threads: Vec<Thread>,
    wake: Anchor,
}

impl Draft {
    /// A draft with no threads or predecessors.
    pub fn new(phase: Phase, wake: Anchor) -> Self {
        Self {
            phase,
            wake,
            continuity_portfolio_ref: None,
            predecessors: Vec::new(),
            threads: Vec::new(),
        }
    }

    /// Reads the JSON input of a capsule's creation.
    ///
    /// # Errors
    /// [`Code::Canonical`] or [`Code::Capsule`], naming the member.
    pub fn parse(json: &[u8]) -> Result<Self> {
        let value = Dialect::Afterglow.parse(json)?;
        let node = Node::root(&value, Code::Capsule);
        node.members(&["phase", "wake", "continuity_portfolio_ref", "predecessors", "threads"])?;
        Ok(Self {
            phase: node.at("phase").name()?,
            wake: Anchor::read(node.at("wake"))?,
            continuity_portfolio_ref: node
                .at("continuity_portfolio_ref")
                .nullable(Node::reference)?,
            predecessors: node.at("predecessors").list(MAX_PREDECESSORS, Capsule::read)?,
            threads: Thread::read_list(node.at("threads"))?,
        })
    }

    /// Makes the capsule.
    ///
    /// # Errors
    /// [`Code::Capsule`] for too many threads or predecessors, or a repeated one.
    pub fn seal(self) -> Result<Capsule> {
        let Self { phase, wake, continuity_portfolio_ref, predecessors, mut threads } = self;
        ensure(
            wake.wake_version.is_none_or(|version| version <= MAX_SAFE_INTEGER),
            Code::Canonical,
            "`wake_version` is over 2^53-1",
        )?;
        let link = |earlier: Capsule| Link {
            capsule_id: earlier.id(),
            relation: wake.relation_to(&earlier.wake),
            wake: earlier.wake,
        };
        let mut links: Vec<_> = predecessors.into_iter().map(link).collect();
        links.sort_unstable_by_key(|link| link.capsule_id);
        threads.sort_unstable_by_key(Thread::reference);
        Capsule::assemble(phase, wake, continuity_portfolio_ref, links, threads)
    }
}

impl Capsule {
    /// Validates a capsule's JSON.
    ///
    /// # Errors
    /// [`Code::Canonical`] or [`Code::Capsule`], naming the member.
    pub fn parse(json: &[u8]) -> Result<Self> {
        Self::read(Node::root(&Dialect::Afterglow.parse(json)?, Code::Capsule))
    }

    /// Its id.
    pub fn id(&self) -> Ref {
        self.capsule_id.expect("it is set as the capsule is made")
    }

    /// When it was sealed.
    pub fn phase(&self) -> Phase {
        self.phase
    }

    /// The wake under which it was sealed.
    pub fn wake(&self) -> &Anchor {
        &self.wake
    }

    /// Its links to earlier capsules, by id.
    pub fn predecessors(&self) -> &[Link] {
        &self.predecessors
    }

    /// Its threads, by reference.
    pub fn threads(&self) -> &[Thread] {
        &self.threads
    }

    /// Its byte encoding: canonical JSON, with no final newline.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        canonical::write(&mut bytes, self);
        bytes
    }

    /// The fact that tells a handoff's reader of this capsule, and nothing of what is in it.
    pub fn handoff_fact(&self, source: FactSource) -> Fact {
        let statement =
            "An AFTERGLOW capsule reference is available for explicit inspection.".to_owned();
        Fact {
            statement,
            source,
            refs: vec![format!("urn:agenttool:afterglow:capsule:{}", self.id())],
        }
    }

    /// The capsule as a `content_digest` artifact.
    pub fn content_digest(&self) -> Value {
        json!({ "kind": "content_digest", "digest": self.id() })
    }

    fn assemble(
        phase: Phase,
        wake: Anchor,
        portfolio: Option<Ref>,
        predecessors: Vec<Link>,
        threads: Vec<Thread>,
    ) -> Result<Self> {
        if let Some(what) = list_fault(threads.iter()) {
            return Err(fault(Code::Capsule, format_args!("`threads` {what}")));
        }
        ensure(
            threads.is_sorted_by_key(Thread::reference),
            Code::Capsule,
            "`threads` is not in order of `thread_ref`",
        )?;
        let are_distinct = predecessors.len() <= MAX_PREDECESSORS
            && predecessors.is_sorted_by(|one, next| one.capsule_id < next.capsule_id);
        ensure(
            are_distinct,
            Code::Capsule,
            "`predecessors` must be at most 8 different capsules, in order of id",
        )?;
        let mut capsule = Self {
            _format: FORMAT,
            boundaries: BOUNDARIES,
            capsule_id: None,
            continuity_portfolio_ref: portfolio,
            inspect_first: INSPECT_FIRST,
            phase,
            predecessors,
            threads,
            wake,
        };
        capsule.capsule_id = Some(Ref::id(FORMAT, &capsule));
        Ok(capsule)
    }

    fn read(node: Node<'_>) -> Result<Self> {
        node.members(&[
            "_format",
            "capsule_id",
            "phase",
            "wake",
            "continuity_portfolio_ref",
            "predecessors",
            "threads",
            "inspect_first",
            "boundaries",
        ])?;
        node.at("_format").constant(FORMAT)?;
        node.at("inspect_first").table(INSPECT_FIRST.0)?;
        node.at("boundaries").table(BOUNDARIES.0)?;
        let wake = Anchor::read(node.at("wake"))?;
        let links = node.at("predecessors").list(MAX_PREDECESSORS, |link| {
            link.members(&["capsule_id", "wake", "relation"])?;
            let (earlier, relation) = (Anchor::read(link.at("wake"))?, link.at("relation").name()?);
            link.at("relation")
                .ensure(relation == wake.relation_to(&earlier), "is not what the two wakes give")?;
            Ok(Link { capsule_id: link.at("capsule_id").reference()?, relation, wake: earlier })
        })?;
        let portfolio = node.at("continuity_portfolio_ref").nullable(Node::reference)?;
        let capsule = node.locate(Self::assemble(
            node.at("phase").name()?,
            wake,
            portfolio,
            links,
            Thread::read_list(node.at("threads"))?,
        ))?;
        node.at("capsule_id").ensure(
            node.at("capsule_id").reference()? == capsule.id(),
            "does not match the capsule, so something in it was changed",
        )?;
        Ok(capsule)
    }
}
