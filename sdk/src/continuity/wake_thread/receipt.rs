use serde::{Serialize, Serializer, ser::SerializeStruct};

use super::{BOUNDARIES, Offer, offer::CHOICES, parse};
use crate::{
    Code, Result, Timestamp,
    continuity::{
        Ref,
        node::{Node, ensure, fault},
    },
};

const FORMAT: &str = "agenttool.wake-thread.receipt/0.1";
const OUTCOMES: [&str; 4] = ["carried", "forked", "resting", "refused"];
const RESPONSE_MEMBERS: [&str; 4] = ["reported_choice", "responded_at", "branch_ref", "note_ref"];

/// What a successor does with an offer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choice {
    /// Goes on with the thread.
    Carry,
    /// Goes on under a thread of its own.
    Fork(Ref),
    /// Not now.
    Rest,
    /// No. Nothing can follow this.
    Refuse,
}

impl Choice {
    /// The new thread, after a fork.
    pub fn branch(self) -> Option<Ref> {
        if let Self::Fork(branch) = self { Some(branch) } else { None }
    }

    /// `carried`, `forked`, `resting` or `refused`.
    pub fn outcome(self) -> &'static str {
        OUTCOMES[self.index()]
    }

    fn index(self) -> usize {
        match self {
            Self::Carry => 0,
            Self::Fork(_) => 1,
            Self::Rest => 2,
            Self::Refuse => 3,
        }
    }
}

/// An answer to an offer, as the caller reports it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Response {
    /// What was chosen.
    pub choice: Choice,
    /// When.
    pub responded_at: Timestamp,
    /// A note about it.
    pub note_ref: Option<Ref>,
}

/// An offer and its answer, whose id and every rule hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Receipt {
    /// Absent only while it is being computed.
    id: Option<Ref>,
    offer: Offer,
    response: Response,
}

impl Offer {
    /// Records an answer.
    ///
    /// # Errors
    /// [`Code::InvalidReceipt`] for one before the offer, [`Code::InvalidChoice`] for a fork onto
    /// the same thread, or [`Code::OfferExpired`]. Resting and refusing never expire.
    pub fn resolve(self, response: Response) -> Result<Receipt> {
        let (terms, Response { choice, responded_at, .. }) = (self.terms(), response);
        self.check_order(responded_at)?;
        ensure(
            choice.branch() != Some(terms.thread_ref),
            Code::InvalidChoice,
            "`branch_ref` is the offer's own thread",
        )?;
        let has_lapsed = terms
            .expires_at
            .into_iter()
            .chain(terms.artifact_retention.until())
            .any(|end| responded_at >= end);
        ensure(
            !has_lapsed || matches!(choice, Choice::Rest | Choice::Refuse),
            Code::OfferExpired,
            "`responded_at` is too late to carry or fork",
        )?;
        let mut receipt = Receipt { id: None, offer: self, response };
        receipt.id = Some(Ref::id(FORMAT, &receipt));
        Ok(receipt)
    }

    fn check_order(&self, responded_at: Timestamp) -> Result<()> {
        ensure(
            responded_at >= self.terms().observed_at,
            Code::InvalidReceipt,
            "`responded_at` is before the offer's `observed_at`",
        )
    }

    /// Resolves it with the response whose members are in `node`.
    fn resolve_from(self, node: Node<'_>) -> Result<Receipt> {
        let chosen = position(node.at("reported_choice"), CHOICES)?;
        let (responded_at, note_ref) =
            (node.at("responded_at").time()?, node.at("note_ref").nullable(Node::reference)?);
        let branch = node.at("branch_ref").nullable(Node::reference)?;
        let mut possible = branch.map(Choice::Fork).into_iter().chain([
            Choice::Carry,
            Choice::Rest,
            Choice::Refuse,
        ]);
        let choice = possible.find(|choice| choice.index() == chosen && choice.branch() == branch);
        node.locate(self.check_order(responded_at).and_then(|()| {
            let choice = choice.ok_or_else(|| {
                fault(
                    Code::InvalidChoice,
                    "`branch_ref` must be set for a fork, and null otherwise",
                )
            })?;
            self.resolve(Response { choice, responded_at, note_ref })
        }))
    }
}

fn position(node: Node<'_>, names: [&str; 4]) -> Result<usize> {
    names
        .iter()
        .position(|name| node.value == name)
        .ok_or_else(|| node.fault(format_args!("is not one of {}", names.join(", "))))
}

impl Receipt {
    /// Makes a receipt from the JSON `{offer, response}`.
    ///
    /// # Errors
    /// As [`Offer::parse`] and [`Offer::resolve`].
    pub fn resolve(json: &[u8]) -> Result<Self> {
        parse(json, |node| {
            node.members(&["offer", "response"])?;
            let offer = Offer::read(node.at("offer"))?;
            node.at("response").members(&RESPONSE_MEMBERS)?;
            offer.resolve_from(node.at("response"))
        })
    }

    /// Validates a receipt's JSON.
    ///
    /// # Errors
    /// As [`Receipt::resolve`], or [`Code::InvalidReceipt`], naming the member.
    pub fn parse(json: &[u8]) -> Result<Self> {
        parse(json, Self::read)
    }

    /// Its id.
    pub fn id(&self) -> Ref {
        self.id.expect("it is set as the receipt is made")
    }

    /// The offer.
    pub fn offer(&self) -> &Offer {
        &self.offer
    }

    /// The answer.
    pub fn response(&self) -> Response {
        self.response
    }

    pub(super) fn read(node: Node<'_>) -> Result<Self> {
        node.members(
            &[
                &RESPONSE_MEMBERS[..],
                &["schema_version", "receipt_id", "offer", "outcome", "boundaries"],
            ]
            .concat(),
        )?;
        let own = |name| node.at(name).with_code(Code::InvalidReceipt);
        own("schema_version").constant(FORMAT)?;
        let offer = Offer::read(node.at("offer"))?;
        let fits = position(node.at("reported_choice"), CHOICES)?
            == position(node.at("outcome"), OUTCOMES)?;
        own("outcome").ensure(fits, "is not that of the choice")?;
        node.at("boundaries").table(BOUNDARIES.0)?;
        let receipt = offer.resolve_from(node)?;
        own("receipt_id").ensure(
            node.at("receipt_id").reference()? == receipt.id(),
            "does not match the receipt, so something in it was changed",
        )?;
        Ok(receipt)
    }
}

impl Serialize for Receipt {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (Response { choice, responded_at, note_ref }, mut receipt) =
            (self.response, serializer.serialize_struct("Receipt", 9)?);
        receipt.serialize_field("boundaries", &BOUNDARIES)?;
        receipt.serialize_field("branch_ref", &choice.branch())?;
        receipt.serialize_field("note_ref", &note_ref)?;
        receipt.serialize_field("offer", &self.offer)?;
        receipt.serialize_field("outcome", choice.outcome())?;
        self.id.iter().try_for_each(|id| receipt.serialize_field("receipt_id", id))?;
        receipt.serialize_field("reported_choice", CHOICES[choice.index()])?;
        receipt.serialize_field("responded_at", &responded_at)?;
        receipt.serialize_field("schema_version", FORMAT)?;
        receipt.end()
    }
}
