//! `thread offer`, `resolve` and `verify`.

use agenttool_sdk::{
    Result,
    continuity::wake_thread::{Document, Offer, Receipt},
};
use clap::Subcommand;

use super::capsule::{JsonInput, short};
use crate::output;

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub(crate) enum ThreadCommand {
    /// Make an offer from the JSON of its terms
    Offer(JsonInput),
    /// Make a receipt from the JSON {offer, response}
    Resolve(JsonInput),
    /// Check an offer, a receipt or a chain of receipts
    Verify(JsonInput),
}

impl ThreadCommand {
    pub(crate) fn run(self) -> Result<String> {
        match self {
            Self::Offer(input) => Ok(output::json(&input.read(Offer::create)?)),
            Self::Resolve(input) => Ok(output::json(&input.read(Receipt::resolve)?)),
            Self::Verify(input) => {
                let document = input.read(Document::parse)?;
                Ok(input.report.render(&document, || match &document {
                    Document::Offer(offer) => format!("The offer is valid: {}\n", offer.id()),
                    Document::Receipt(receipt) => format!(
                        "The receipt is valid: {}\n{}",
                        receipt.id(),
                        tree(std::slice::from_ref(receipt))
                    ),
                    Document::Chain(chain) => {
                        format!("The chain is valid.\n{}", tree(chain.receipts()))
                    }
                }))
            }
        }
    }
}

/// Each receipt under its thread, and a fork's thread under the receipt that made it.
fn tree(receipts: &[Receipt]) -> String {
    let mut text = format!("thread {}\n", short(receipts[0].offer().terms().thread_ref));
    let mut indent = String::new();
    for (number, receipt) in (1..).zip(receipts) {
        let response = receipt.response();
        let branch = response.choice.branch();
        let corner = if branch.is_some() || number == receipts.len() { "└─" } else { "├─" };
        let (id, purpose) = (short(receipt.id()), &receipt.offer().terms().purpose);
        text += &format!(
            "{indent}{corner} {id}  {} {}: {purpose}\n",
            response.responded_at,
            response.choice.outcome()
        );
        if let Some(branch) = branch {
            indent += "   ";
            text += &format!("{indent}thread {}\n", short(branch));
        }
    }
    text
}
