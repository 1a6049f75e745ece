//! Standard padded base64, the one spelling of every binary field.

use std::sync::LazyLock;

use base64::engine::{self, Engine, general_purpose::PAD};

use crate::{Code, Error, Result};

fn engine() -> &'static impl Engine {
    // Without SIMD, encoding a payload takes longer than encrypting it.
    cfg_select! {
        any(target_arch = "x86_64", all(target_arch = "aarch64", target_feature = "neon")) => {
            static ENGINE: LazyLock<engine::Simd> = LazyLock::new(|| engine::Simd::standard(PAD));
        }
        _ => {
            static ENGINE: LazyLock<engine::GeneralPurpose> =
                LazyLock::new(|| engine::GeneralPurpose::new(&base64::alphabet::STANDARD, PAD));
        }
    }
    &*ENGINE
}

pub(super) fn encode(bytes: &[u8]) -> String {
    engine().encode(bytes)
}

/// The error names `field` and never quotes `text`, which may be a secret in the wrong place.
pub(super) fn decode(field: &str, text: &str) -> Result<Vec<u8>> {
    engine().decode(text).map_err(|_| {
        Error::new(
            Code::InvalidKeyInput,
            format_args!("the {field} is not standard base64"),
            "write it with + and /, keep its = padding, and leave out white space",
        )
    })
}

pub(super) fn decode_array<const N: usize>(field: &str, text: &str) -> Result<[u8; N]> {
    decode(field, text)?.try_into().map_err(|bytes: Vec<u8>| {
        Error::new(
            Code::InvalidKeyInput,
            format_args!("the {field} is {} bytes long, not {N}", bytes.len()),
            format_args!("supply all {} characters of its base64", N.div_ceil(3) * 4),
        )
    })
}

/// Defines public bytes of a fixed length that are read and written as base64.
macro_rules! base64_type {
    ($(#[$doc:meta])* $name:ident, $length:literal, $noun:literal) => {
        $(#[$doc])*
        ///
        /// It is read, written and serialised as standard padded base64.
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub struct $name([u8; $length]);

        impl $name {
            /// Wraps the raw bytes.
            pub const fn from_bytes(bytes: [u8; $length]) -> Self {
                Self(bytes)
            }

            /// The raw bytes.
            pub const fn as_bytes(&self) -> &[u8; $length] {
                &self.0
            }
        }

        impl std::str::FromStr for $name {
            type Err = crate::Error;

            fn from_str(text: &str) -> crate::Result<Self> {
                super::encoding::decode_array($noun, text).map(Self)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(&super::encoding::encode(&self.0))
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{}({self})", stringify!($name))
            }
        }

        crate::types::serde_as_text!($name, str::parse);
    };
}
pub(super) use base64_type;
