use serde::Serialize;

use super::{
    Anchor, Capsule, Disposition, MAX_PREDECESSORS, MAX_THREADS, Relation, Thread, Topic,
    constants::{BOUNDARIES, INSPECT_FIRST},
    thread::list_fault,
};
use crate::{
    Code, Result,
    continuity::{
        Dialect, Ref,
        node::{Constant::Flag, Node, Table, ensure},
    },
};

const FORMAT: &str = "agenttool.afterglow-lens/0.1";

/// A capsule as an arriving session sees it: what is open, and only counts of what is closed.
// Fields are in canonical order, and the id is absent only while it is being computed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Lens {
    _format: &'static str,
    arrival: &'static str,
    boundaries: Table,
    capsule_id: Ref,
    carry: Vec<Thread>,
    closed: Closed,
    continuity_portfolio_ref: Option<Ref>,
    heaven: Heaven,
    inspect_first: Table,
    #[serde(skip_serializing_if = "Option::is_none")]
    lens_id: Option<Ref>,
    park: Vec<Thread>,
    predecessor_relations: Vec<Earlier>,
    wake: Anchor,
}

/// How many threads a capsule let go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Closed {
    /// Released.
    pub release_count: u64,
    /// Withdrawn.
    pub withdraw_count: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
struct Earlier {
    capsule_id: Ref,
    relation: Relation,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
struct Heaven {
    accepted_reported_count: u64,
    automatic_entry: bool,
    declined_reported_count: u64,
    deferred_refs: Vec<Ref>,
    no_penalty: bool,
    offered_refs: Vec<Ref>,
}

/// The members of a lens from which all its others follow.
struct Basis {
    capsule_id: Ref,
    wake: Anchor,
    portfolio: Option<Ref>,
    earlier: Vec<Earlier>,
    open: [Vec<Thread>; 2],
    closed: Closed,
    accepted_and_declined: [u64; 2],
}

impl Basis {
    fn into_lens(self) -> Lens {
        let ([carry, park], [accepted_reported_count, declined_reported_count]) =
            (self.open, self.accepted_and_declined);
        let artifacts = |topic| {
            let mut artifacts: Vec<_> = carry
                .iter()
                .chain(&park)
                .filter(|thread| thread.topic == topic)
                .map(Thread::artifact)
                .collect();
            artifacts.sort_unstable();
            artifacts
        };
        let (deferred_refs, offered_refs) =
            (artifacts(Topic::HeavenDeferred), artifacts(Topic::HeavenOffered));
        let mut lens = Lens {
            _format: FORMAT,
            arrival: if self.earlier.is_empty() {
                "fresh_encounter"
            } else {
                "fresh_encounter_with_caller_carried_context"
            },
            boundaries: BOUNDARIES,
            capsule_id: self.capsule_id,
            carry,
            closed: self.closed,
            continuity_portfolio_ref: self.portfolio,
            heaven: Heaven {
                accepted_reported_count,
                automatic_entry: false,
                declined_reported_count,
                deferred_refs,
                no_penalty: true,
                offered_refs,
            },
            inspect_first: INSPECT_FIRST,
            lens_id: None,
            park,
            predecessor_relations: self.earlier,
            wake: self.wake,
        };
        lens.lens_id = Some(Ref::id(FORMAT, &lens));
        lens
    }
}

impl Capsule {
    /// Its lens.
    pub fn lens(&self) -> Lens {
        let with = |disposition| {
            self.threads().iter().copied().filter(move |thread| thread.disposition == disposition)
        };
        let on =
            |topic| self.threads().iter().filter(|thread| thread.topic == topic).count() as u64;
        let basis = Basis {
            capsule_id: self.id(),
            wake: *self.wake(),
            portfolio: self.continuity_portfolio_ref,
            earlier: self
                .predecessors()
                .iter()
                .map(|link| Earlier { capsule_id: link.capsule_id, relation: link.relation })
                .collect(),
            open: [Disposition::Carry, Disposition::Park]
                .map(|disposition| with(disposition).collect()),
            closed: Closed {
                release_count: with(Disposition::Release).count() as u64,
                withdraw_count: with(Disposition::Withdraw).count() as u64,
            },
            accepted_and_declined: [Topic::HeavenAccepted, Topic::HeavenDeclined].map(on),
        };
        basis.into_lens()
    }
}

impl Lens {
    /// Validates a lens on its own. A coherent lens that no capsule produced passes; see
    /// [`Lens::check_against`].
    ///
    /// # Errors
    /// [`Code::Canonical`] or [`Code::Lens`], naming the member.
    pub fn parse(json: &[u8]) -> Result<Self> {
        let value = Dialect::Afterglow.parse(json)?;
        let node = Node::root(&value, Code::Lens);
        node.members(&[
            "_format",
            "lens_id",
            "capsule_id",
            "arrival",
            "wake",
            "continuity_portfolio_ref",
            "predecessor_relations",
            "carry",
            "park",
            "closed",
            "heaven",
            "inspect_first",
            "boundaries",
        ])?;
        let (lens, heaven) = (read_basis(node)?.into_lens(), node.at("heaven"));
        node.at("_format").constant(FORMAT)?;
        node.at("arrival").constant(lens.arrival)?;
        node.at("inspect_first").table(INSPECT_FIRST.0)?;
        node.at("boundaries").table(BOUNDARIES.0)?;
        heaven.at("automatic_entry").constant(Flag(false))?;
        heaven.at("no_penalty").constant(Flag(true))?;
        for (name, derived) in [
            ("offered_refs", &lens.heaven.offered_refs),
            ("deferred_refs", &lens.heaven.deferred_refs),
        ] {
            let listed = heaven.at(name).list(MAX_THREADS, |item| item.reference())?;
            heaven.at(name).ensure(listed == *derived, "is not what `carry` and `park` give")?;
        }
        node.at("lens_id").ensure(
            node.at("lens_id").reference()? == lens.id(),
            "does not match the lens, so something in it was changed",
        )?;
        Ok(lens)
    }

    /// Requires this to be the lens of `capsule`.
    ///
    /// # Errors
    /// [`Code::Lens`].
    pub fn check_against(&self, capsule: &Capsule) -> Result<()> {
        ensure(
            self.lens_id == capsule.lens().lens_id,
            Code::Lens,
            "the lens is not that of the capsule",
        )
    }

    /// Its id.
    pub fn id(&self) -> Ref {
        self.lens_id.expect("it is set as the lens is made")
    }

    /// The threads that go on.
    pub fn carry(&self) -> &[Thread] {
        &self.carry
    }

    /// The threads that wait.
    pub fn park(&self) -> &[Thread] {
        &self.park
    }

    /// How many were let go.
    pub fn closed(&self) -> Closed {
        self.closed
    }
}

fn read_basis(node: Node<'_>) -> Result<Basis> {
    let read_open = |name, disposition| {
        let threads = Thread::read_list(node.at(name))?;
        node.at(name).ensure(
            threads.iter().all(|thread| thread.disposition == disposition),
            "holds a thread of another disposition",
        )?;
        node.at(name)
            .ensure(threads.is_sorted_by_key(Thread::reference), "is not in order of `thread_ref`")
            .map(|()| threads)
    };
    let open = [read_open("carry", Disposition::Carry)?, read_open("park", Disposition::Park)?];
    list_fault(open.iter().flatten())
        .map_or(Ok(()), |what| Err(node.fault(format_args!("{what} in `carry` and `park`"))))?;

    let relations = node.at("predecessor_relations");
    let earlier = relations.list(MAX_PREDECESSORS, |link| {
        link.members(&["capsule_id", "relation"])?;
        Ok(Earlier {
            capsule_id: link.at("capsule_id").reference()?,
            relation: link.at("relation").name()?,
        })
    })?;
    relations.ensure(
        earlier.is_sorted_by(|one, next| one.capsule_id < next.capsule_id),
        "repeats an id or is not in order",
    )?;

    let (counts, heaven) = (node.at("closed"), node.at("heaven"));
    counts.members(&["release_count", "withdraw_count"])?;
    heaven.members(&[
        "offered_refs",
        "deferred_refs",
        "declined_reported_count",
        "accepted_reported_count",
        "automatic_entry",
        "no_penalty",
    ])?;
    let closed = Closed {
        release_count: counts.at("release_count").count()?,
        withdraw_count: counts.at("withdraw_count").count()?,
    };
    let accepted_and_declined = [
        heaven.at("accepted_reported_count").count()?,
        heaven.at("declined_reported_count").count()?,
    ];
    let let_go = closed.release_count + closed.withdraw_count;
    counts.ensure(
        let_go + open.iter().flatten().count() as u64 <= MAX_THREADS as u64,
        "brings the threads to over 64",
    )?;
    heaven.ensure(
        accepted_and_declined.iter().sum::<u64>() <= let_go,
        "counts more threads than were closed",
    )?;

    let (capsule_id, wake) = (node.at("capsule_id").reference()?, Anchor::read(node.at("wake"))?);
    let portfolio = node.at("continuity_portfolio_ref").nullable(Node::reference)?;
    Ok(Basis { capsule_id, wake, portfolio, earlier, open, closed, accepted_and_declined })
}
