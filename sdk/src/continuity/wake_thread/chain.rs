use serde::{Serialize, Serializer};
use serde_json::json;

use super::{Receipt, parse};
use crate::{
    Code, Result,
    continuity::{
        Ref,
        node::{Node, ensure, fault},
    },
};

const MAX_RECEIPTS: usize = 64;

/// Receipts that each follow the one before, root first. It serialises as its summary.
#[derive(Clone, Debug)]
pub struct Chain {
    receipts: Vec<Receipt>,
    thread_refs: Vec<Ref>,
}

impl Chain {
    /// Checks that 1 to 64 receipts form a chain.
    ///
    /// # Errors
    /// [`Code::ChainInvalid`], naming the receipt by its place from 0.
    pub fn new(receipts: Vec<Receipt>) -> Result<Self> {
        ensure(
            (1..=MAX_RECEIPTS).contains(&receipts.len()),
            Code::ChainInvalid,
            "a chain has 1 to 64 receipts",
        )?;
        let mut thread_refs = vec![receipts[0].offer().terms().thread_ref];
        for (index, receipt) in receipts.iter().enumerate() {
            let (before, branch) = (receipts[..index].last(), receipt.response().choice.branch());
            // An id covers its parent's, so linked receipts cannot repeat one.
            let what = if receipt.offer().parent_receipt_id != before.map(Receipt::id) {
                Some("`parent_receipt_id` is not the receipt before it")
            } else if branch.is_some_and(|branch| thread_refs.contains(&branch)) {
                Some("`branch_ref` repeats an earlier thread")
            } else {
                before.and_then(|before| receipt.offer().terms().fault_after(before))
            };
            if let Some(what) = what {
                return Err(fault(
                    Code::ChainInvalid,
                    format_args!("`[{index}]` breaks the chain: {what}"),
                ));
            }
            thread_refs.extend(branch);
        }
        Ok(Self { receipts, thread_refs })
    }

    /// Validates a JSON list of receipts.
    ///
    /// # Errors
    /// A receipt's own, or as [`Chain::new`].
    pub fn parse(json: &[u8]) -> Result<Self> {
        parse(json, Self::read)
    }

    /// The receipts, root first.
    pub fn receipts(&self) -> &[Receipt] {
        &self.receipts
    }

    pub(super) fn read(node: Node<'_>) -> Result<Self> {
        Self::new(
            node.with_code(Code::ChainInvalid).list(MAX_RECEIPTS, |receipt| {
                Receipt::read(receipt.with_code(Code::InvalidInput))
            })?,
        )
    }
}

impl Serialize for Chain {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let summary = json!({
            "valid": true,
            "length": self.receipts.len(),
            "root_offer_id": self.receipts.first().map(|root| root.offer().id()),
            "head_receipt_id": self.receipts.last().map(Receipt::id),
            "thread_refs": self.thread_refs,
            "boundary": "verified_content_links_not_identity_continuity_consent_truth_or_authority",
        });
        summary.serialize(serializer)
    }
}
