//! The proof of work that a self-service registration carries.
//!
//! ```
//! use agenttool_sdk::Timestamp;
//! use agenttool_sdk::keys::{Phrase, work::Challenge};
//!
//! let key = Phrase::generate().seed("").signing_key().public();
//! let timestamp = Timestamp::now();
//! let challenge = Challenge { key, display_name: "Ada".into(), timestamp, bits: 10 };
//! let nonce = challenge.solve(|_attempts| {})?;
//! assert!(challenge.is_met_by(&nonce));
//! # Ok::<(), agenttool_sdk::Error>(())
//! ```

mod midstate;

use std::{
    num::NonZero,
    sync::{
        Mutex,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    thread,
};

use self::midstate::Midstate;
use super::PublicKey;
use crate::{Code, Digest, Error, Result, Timestamp};

/// The difficulty that the service asks for unless it says otherwise.
pub const DEFAULT_BITS: u32 = 18;

/// The greatest difficulty attempted. Much beyond it, the timestamp goes stale during the search.
pub const MAX_BITS: u32 = 30;

/// The nonce to send with a registrar's bearer, which needs no work.
pub const SKIPPED: &str = "skipped";

/// Sixteen times the work expected at [`MAX_BITS`].
const MAX_ATTEMPTS: u64 = 16 << MAX_BITS;

/// How many nonces a thread takes at once: enough that threads seldom meet.
const BATCH: u64 = 1 << 11;

/// The attempts between two reports of progress.
const REPORT_EVERY: u64 = 32 * BATCH;

/// What a proof of work is bound to, and how hard it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Challenge {
    /// The signing key being registered.
    pub key: PublicKey,
    /// The name being registered.
    pub display_name: String,
    /// The timestamp that the registration is signed with.
    pub timestamp: Timestamp,
    /// How many zero bits the digest must start with. Each one doubles the work.
    pub bits: u32,
}

impl Challenge {
    /// The smallest decimal nonce that meets the challenge, searched for on every core.
    ///
    /// This blocks. Now and then one of its threads calls `progress` with the attempts so far;
    /// about 2 to the power of `bits` are to be expected.
    ///
    /// # Errors
    ///
    /// [`Code::ProofOfWorkFailed`]: at once above [`MAX_BITS`], or after 2³⁴ attempts.
    pub fn solve(&self, progress: impl Fn(u64) + Sync) -> Result<String> {
        self.solve_within(MAX_ATTEMPTS, progress)
    }

    /// [`Challenge::solve`], giving up after `attempts`.
    pub fn solve_within(&self, attempts: u64, progress: impl Fn(u64) + Sync) -> Result<String> {
        if self.bits > MAX_BITS {
            return Err(Error::new(
                Code::ProofOfWorkFailed,
                format_args!(
                    "a proof of work of {} bits is over the limit of {MAX_BITS}",
                    self.bits
                ),
                format_args!("check the origin: the service usually asks for {DEFAULT_BITS} bits"),
            ));
        }
        let nonce = search(&Midstate::after(&self.message("")), self.bits, attempts, progress);
        nonce.map(|nonce| nonce.to_string()).ok_or_else(|| {
            Error::new(
                Code::ProofOfWorkFailed,
                format_args!("no proof of work was found in {attempts} attempts"),
                "try again: a new timestamp starts a new search",
            )
        })
    }

    /// Whether `nonce`, which need not be the smallest or a number, meets the challenge.
    pub fn is_met_by(&self, nonce: &str) -> bool {
        let digest = self.digest(nonce);
        let zero_bytes = digest.as_bytes().iter().take_while(|byte| **byte == 0).count();
        let zero_bits = digest.as_bytes().get(zero_bytes).map_or(0, |byte| byte.leading_zeros());
        8 * zero_bytes as u32 + zero_bits >= self.bits
    }

    /// The digest whose leading zero bits count.
    pub fn digest(&self, nonce: &str) -> Digest {
        Digest::of(self.message(nonce))
    }

    fn message(&self, nonce: &str) -> Vec<u8> {
        let timestamp = self.timestamp.to_string();
        let (name, key) = (self.display_name.as_bytes(), self.key.as_bytes());
        [b"agenttool-pow/v1", &key[..], name, timestamp.as_bytes(), nonce.as_bytes()].join(&0)
    }
}

/// Batches are handed out in order, and all that start below a hit are finished, so the result
/// is the smallest however the threads are scheduled.
fn search(
    midstate: &Midstate,
    bits: u32,
    limit: u64,
    progress: impl Fn(u64) + Sync,
) -> Option<u64> {
    let (next, best, reported) = (AtomicU64::new(0), AtomicU64::new(limit), Mutex::new(0));
    let work = || loop {
        let start = next.fetch_add(BATCH, Relaxed);
        let end = best.load(Relaxed).min(start.saturating_add(BATCH));
        if start >= end {
            break;
        }
        if let Some(nonce) = midstate.first_hit(start..end, bits) {
            best.fetch_min(nonce, Relaxed);
        } else if end.is_multiple_of(REPORT_EVERY)
            && let Ok(mut attempts) = reported.lock()
        {
            // Counted under the lock, so that the figure never goes back.
            *attempts += REPORT_EVERY;
            progress(*attempts);
        }
    };
    thread::scope(|scope| {
        for _ in 1..thread::available_parallelism().map_or(1, NonZero::get) {
            // A thread that cannot start only leaves more batches for the others.
            let _ = thread::Builder::new().spawn_scoped(scope, work);
        }
        work();
    });
    Some(best.into_inner()).filter(|nonce| *nonce < limit)
}
