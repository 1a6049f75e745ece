use serde::{Serialize, Serializer, ser::SerializeStruct};

use super::{BOUNDARIES, Choice, Receipt, Retention, Terms, parse};
use crate::{
    Code, Result,
    continuity::{
        Ref,
        node::{Node, fault},
    },
};

const FORMAT: &str = "agenttool.wake-thread.offer/0.1";
pub(super) const CHOICES: [&str; 4] = ["carry", "fork", "rest", "refuse"];

/// An offer whose id and every rule hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Offer {
    /// Absent only while it is being computed.
    id: Option<Ref>,
    pub(super) parent_receipt_id: Option<Ref>,
    terms: Box<Terms>,
}

impl Terms {
    /// Makes the offer, as a thread's first or following `parent`.
    ///
    /// # Errors
    /// [`Code::InvalidInput`], or [`Code::InvalidParent`] if it cannot follow that receipt.
    pub fn offer(self, parent: Option<&Receipt>) -> Result<Offer> {
        self.check(Code::InvalidInput)?;
        self.offer_checked(parent)
    }

    fn offer_checked(self, parent: Option<&Receipt>) -> Result<Offer> {
        if let Some(what) = parent.and_then(|parent| self.fault_after(parent)) {
            return Err(fault(
                Code::InvalidParent,
                format_args!("the offer cannot follow `parent_receipt`: {what}"),
            ));
        }
        Offer::assemble(self, parent.map(Receipt::id))
    }

    /// Why these terms cannot follow `parent`, if they cannot.
    pub(super) fn fault_after(&self, parent: &Receipt) -> Option<&'static str> {
        let (response, earlier) = (parent.response(), parent.offer().terms());
        if response.choice == Choice::Refuse {
            Some("that was a refusal")
        } else if self.thread_ref != response.choice.branch().unwrap_or(earlier.thread_ref) {
            Some("`thread_ref` is not the thread that it goes on with")
        } else if self.observed_at < response.responded_at {
            Some("`observed_at` is before its response")
        } else {
            let has_lapsed =
                earlier.artifact_retention.until().is_some_and(|until| self.observed_at >= until);
            (has_lapsed || earlier.artifact_retention == Retention::Ephemeral)
                .then_some("its offer was not to be kept this long")
        }
    }
}

impl Offer {
    /// Makes an offer from the JSON input of its creation.
    ///
    /// # Errors
    /// [`Code::InvalidInput`], [`Code::InvalidParent`], or the parent receipt's own.
    pub fn create(json: &[u8]) -> Result<Self> {
        parse(json, |node| {
            node.members(&[&Terms::MEMBERS[..], &["parent_receipt"]].concat())?;
            let terms = Terms::read(node)?;
            terms.check(Code::InvalidInput)?;
            terms.offer_checked(node.at("parent_receipt").nullable(Receipt::read)?.as_ref())
        })
    }

    /// Validates an offer's JSON.
    ///
    /// # Errors
    /// [`Code::InvalidInput`] or [`Code::InvalidOffer`], naming the member.
    pub fn parse(json: &[u8]) -> Result<Self> {
        parse(json, Self::read)
    }

    /// Its id.
    pub fn id(&self) -> Ref {
        self.id.expect("it is set as the offer is made")
    }

    /// What it says.
    pub fn terms(&self) -> &Terms {
        &self.terms
    }

    fn assemble(terms: Terms, parent_receipt_id: Option<Ref>) -> Result<Self> {
        terms.check_purpose()?;
        let mut offer = Self { id: None, parent_receipt_id, terms: terms.into() };
        offer.id = Some(Ref::id(FORMAT, &offer));
        Ok(offer)
    }

    pub(super) fn read(node: Node<'_>) -> Result<Self> {
        node.members(
            &[
                &Terms::MEMBERS[..],
                &[
                    "schema_version",
                    "offer_id",
                    "parent_receipt_id",
                    "offered_choices",
                    "boundaries",
                ],
            ]
            .concat(),
        )?;
        let own = |name| node.at(name).with_code(Code::InvalidOffer);
        own("schema_version").constant(FORMAT)?;
        let terms = Terms::read(node)?;
        node.locate(terms.check(Code::InvalidOffer))?;
        let choices = node
            .at("offered_choices")
            .list(CHOICES.len(), |choice| Ok(choice.value.as_str().map(str::to_owned)))?;
        own("offered_choices").ensure(
            choices.iter().map(Option::as_deref).eq(CHOICES.map(Some)),
            "is not the four choices in their order",
        )?;
        node.at("boundaries").table(BOUNDARIES.0)?;
        let offer = node.locate(Self::assemble(
            terms,
            node.at("parent_receipt_id").nullable(Node::reference)?,
        ))?;
        own("offer_id").ensure(
            node.at("offer_id").reference()? == offer.id(),
            "does not match the offer, so something in it was changed",
        )?;
        Ok(offer)
    }
}

impl Serialize for Offer {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (terms, mut offer) = (&self.terms, serializer.serialize_struct("Offer", 14)?);
        offer.serialize_field("artifact_retention", &terms.artifact_retention)?;
        offer.serialize_field("boundaries", &BOUNDARIES)?;
        offer.serialize_field("expires_at", &terms.expires_at)?;
        offer.serialize_field("facts", &terms.facts)?;
        offer.serialize_field("observed_at", &terms.observed_at)?;
        self.id.iter().try_for_each(|id| offer.serialize_field("offer_id", id))?;
        offer.serialize_field("offered_choices", &CHOICES)?;
        offer.serialize_field("omissions", &terms.omissions)?;
        offer.serialize_field("parent_receipt_id", &self.parent_receipt_id)?;
        offer.serialize_field("purpose", &terms.purpose)?;
        offer.serialize_field("recipient_ref", &terms.recipient_ref)?;
        offer.serialize_field("schema_version", FORMAT)?;
        offer.serialize_field("thread_ref", &terms.thread_ref)?;
        offer.serialize_field("wake", &terms.wake)?;
        offer.end()
    }
}
