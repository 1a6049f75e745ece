use std::{fmt, str::FromStr};

use uuid::{Uuid, fmt::Hyphenated};

use super::{Code, Error, serde_as_text};

macro_rules! id {
    ($(#[$doc:meta])* $name:ident, $noun:literal, $code:ident) => {
        $(#[$doc])*
        ///
        /// A UUID of any version, read as 8-4-4-4-12 hex digits of either case and written in
        /// lower case.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(Uuid);

        impl $name {
            /// A new random id.
            pub fn random() -> Self {
                Self(Uuid::new_v4())
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self, Error> {
                text.parse::<Hyphenated>().map(|id| Self(id.into_uuid())).map_err(|_| {
                    Error::new(
                        Code::$code,
                        concat!("the ", $noun, " id is not a UUID"),
                        "write it as 8-4-4-4-12 hex digits, with no prefix or braces",
                    )
                })
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        serde_as_text!($name, str::parse);
    };
}

id!(
    /// Names a hosted project.
    ProjectId, "project", InvalidProject
);
id!(
    /// Names an identity within a project.
    IdentityId, "identity", InvalidIdentity
);
id!(
    /// Names a hosted memory.
    MemoryId, "memory", InvalidOptionValue
);
id!(
    /// Names a grant to read one identity's context.
    GrantId, "grant", InvalidOptionValue
);
id!(
    /// Names an API key or a signing key.
    KeyId, "key", InvalidOptionValue
);
id!(
    /// Names a hosted handoff.
    HandoffId, "handoff", InvalidOptionValue
);
id!(
    /// Names a strand of thoughts.
    StrandId, "strand", InvalidOptionValue
);

impl IdentityId {
    /// The identity's DID.
    pub fn did(self) -> String {
        format!("did:at:{self}")
    }
}
