use serde::{Serialize, Serializer, ser::SerializeStruct};
use strum::VariantArray;

use super::MAX_THREADS;
use crate::{
    Code, Result,
    continuity::{
        Ref, names,
        node::{Constant, Node, fault},
    },
};

const ASSERTION: &str = "caller_asserted";

names!(
    /// What becomes of a thread.
    Disposition {
        /// It goes on.
        Carry,
        /// It waits.
        Park,
        /// It is done with.
        Release,
        /// It is taken back.
        Withdraw,
    }
);

/// Declares each topic once: its kind, its state, and the dispositions that it allows.
macro_rules! topics {
    ($($name:ident = $kind:literal, $state:literal: $($allowed:ident)|+;)*) => {
        /// A thread's kind and state together, since only some pairs exist.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, VariantArray)]
        pub enum Topic {
            $(#[doc = concat!("Kind `", $kind, "` in state `", $state, "`.")] $name,)*
        }

        impl Topic {
            /// Its kind and its state, as they are written.
            pub fn names(self) -> (&'static str, &'static str) {
                match self {
                    $(Self::$name => ($kind, $state),)*
                }
            }

            /// The dispositions that a thread on this topic may have.
            pub fn dispositions(self) -> &'static [Disposition] {
                match self {
                    $(Self::$name => &[$(Disposition::$allowed),+],)*
                }
            }
        }
    };
}

topics! {
    HeavenOffered = "heaven", "offered": Carry | Park;
    HeavenDeferred = "heaven", "deferred_reported": Park | Release;
    HeavenDeclined = "heaven", "declined_reported": Release | Withdraw;
    HeavenAccepted = "heaven", "accepted_reported": Release;
    DeepseekProposed = "deepseek", "proposed_unaccepted": Carry | Park | Release | Withdraw;
    KarmaReceipt = "karma", "receipt_only": Carry | Park | Release | Withdraw;
    DarkContinentNotChecked = "dark_continent", "not_checked": Park | Release | Withdraw;
    DarkContinentHold = "dark_continent", "hold": Park | Release | Withdraw;
    KingdomProposed = "kingdom", "proposed_unaccepted": Carry | Park | Release | Withdraw;
    KingdomReviewRequired = "kingdom", "review_required": Carry | Park | Release | Withdraw;
    KingdomHold = "kingdom", "hold": Carry | Park | Release | Withdraw;
    ArtbitrageReviewRequired = "artbitrage", "review_required": Carry | Park | Release | Withdraw;
    ArtbitrageHold = "artbitrage", "hold": Carry | Park | Release | Withdraw;
    ExternalContextOnly = "external", "context_only": Carry | Park | Release | Withdraw;
    ExternalReviewRequired = "external", "review_required": Carry | Park | Release | Withdraw;
    ExternalHold = "external", "hold": Carry | Park | Release | Withdraw;
}

/// One thing that a capsule carries, parks or lets go. It holds no text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Thread {
    pub(super) reference: Ref,
    pub(super) topic: Topic,
    pub(super) artifact: Ref,
    pub(super) disposition: Disposition,
}

impl Thread {
    /// A thread named `reference`, about `artifact`.
    ///
    /// # Errors
    /// [`Code::Capsule`] if the topic does not allow the disposition.
    pub fn new(
        reference: Ref,
        topic: Topic,
        artifact: Ref,
        disposition: Disposition,
    ) -> Result<Self> {
        let (kind, state) = topic.names();
        match topic.dispositions().contains(&disposition) {
            true => Ok(Self { reference, topic, artifact, disposition }),
            false => Err(fault(
                Code::Capsule,
                format_args!("`disposition` cannot be {disposition} for {kind} in state {state}"),
            )),
        }
    }

    /// Its `thread_ref`.
    pub fn reference(&self) -> Ref {
        self.reference
    }

    /// Its kind and state.
    pub fn topic(&self) -> Topic {
        self.topic
    }

    /// Its `artifact_ref`.
    pub fn artifact(&self) -> Ref {
        self.artifact
    }

    /// What becomes of it.
    pub fn disposition(&self) -> Disposition {
        self.disposition
    }

    fn read(node: Node<'_>) -> Result<Self> {
        node.members(&[
            "thread_ref",
            "kind",
            "artifact_ref",
            "disposition",
            "state",
            "assertion",
            "verified_by_package",
        ])?;
        node.at("assertion").constant(ASSERTION)?;
        node.at("verified_by_package").constant(Constant::Flag(false))?;
        let names = (node.at("kind").text()?, node.at("state").text()?);
        let topic = *Topic::VARIANTS
            .iter()
            .find(|topic| topic.names() == names)
            .ok_or_else(|| node.fault("has a `kind` and `state` that do not go together"))?;
        let disposition = node.at("disposition").name()?;
        node.at("disposition").ensure(
            topic.dispositions().contains(&disposition),
            "is not allowed for this kind and state",
        )?;
        Ok(Self {
            reference: node.at("thread_ref").reference()?,
            topic,
            artifact: node.at("artifact_ref").reference()?,
            disposition,
        })
    }

    pub(super) fn read_list(node: Node<'_>) -> Result<Vec<Self>> {
        node.list(MAX_THREADS, Self::read)
    }
}

/// What is wrong with these as one capsule's threads, if anything.
pub(super) fn list_fault<'a>(
    threads: impl Iterator<Item = &'a Thread> + Clone,
) -> Option<&'static str> {
    let has_repeat = |of: fn(&Thread) -> Ref| {
        let mut references: Vec<_> = threads.clone().map(of).collect();
        references.sort_unstable();
        references.windows(2).any(|pair| pair[0] == pair[1])
    };
    if threads.clone().count() > MAX_THREADS {
        Some("has over 64 threads")
    } else if has_repeat(Thread::reference) {
        Some("repeats a `thread_ref`")
    } else {
        has_repeat(Thread::artifact).then_some("repeats an `artifact_ref`")
    }
}

impl Serialize for Thread {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let ((kind, state), mut thread) =
            (self.topic.names(), serializer.serialize_struct("Thread", 7)?);
        thread.serialize_field("artifact_ref", &self.artifact)?;
        thread.serialize_field("assertion", ASSERTION)?;
        thread.serialize_field("disposition", &self.disposition)?;
        thread.serialize_field("kind", kind)?;
        thread.serialize_field("state", state)?;
        thread.serialize_field("thread_ref", &self.reference)?;
        thread.serialize_field("verified_by_package", &false)?;
        thread.end()
    }
}
