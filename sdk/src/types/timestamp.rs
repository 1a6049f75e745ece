use std::{
    fmt,
    ops::{Add, Sub},
    str::FromStr,
    time::{Duration, SystemTime},
};

use jiff::{SignedDuration, civil::DateTime};

use super::{Code, Error, serde_as_text};

const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

/// An instant to the millisecond, written exactly like `2026-10-01T12:00:00.000Z`.
///
/// Arithmetic saturates at the years -9999 and 9999.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(DateTime);

impl Timestamp {
    /// How far two clocks may disagree before a time counts as wrong.
    pub const SKEW: Duration = Duration::from_secs(300);

    /// The present, by the system clock.
    pub fn now() -> Self {
        // Rounding up would date the present in the future.
        (SystemTime::now() - Duration::from_micros(500)).into()
    }

    /// Reads any RFC 3339 time, as people and other programs write them.
    ///
    /// # Errors
    /// [`Code::InvalidOptionValue`], also for a time with no offset, which could be anywhere's.
    pub fn parse_any(text: &str) -> Result<Self, Error> {
        text.parse::<jiff::Timestamp>()
            .map(|time| {
                Self(EPOCH.saturating_add(SignedDuration::from_millis(time.as_millisecond())))
            })
            .map_err(|_| {
                Error::new(
                    Code::InvalidOptionValue,
                    "not a time with an offset",
                    "write it like 2026-10-01T12:00:00Z or 2026-10-01T14:00:00+02:00",
                )
            })
    }

    /// The time from `earlier` to this instant, or zero if `earlier` is later.
    pub fn since(self, earlier: Self) -> Duration {
        self.0.duration_since(earlier.0).try_into().unwrap_or_default()
    }

    pub(crate) fn has_four_digit_year(self) -> bool {
        self.0.year() >= 0
    }

    /// Whether the two instants are within [`Timestamp::SKEW`], on either side.
    pub fn is_near(self, other: Self) -> bool {
        self.0.duration_since(other.0).unsigned_abs() <= Self::SKEW
    }
}

impl From<SystemTime> for Timestamp {
    /// Rounds to the nearest millisecond.
    fn from(time: SystemTime) -> Self {
        let rounded = |span: Duration| {
            let millis = (span.as_micros() + 500) / 1000;
            SignedDuration::from_millis(millis.try_into().unwrap_or(i64::MAX))
        };
        Self(match time.duration_since(SystemTime::UNIX_EPOCH) {
            Ok(after) => EPOCH.saturating_add(rounded(after)),
            Err(before) => EPOCH.saturating_sub(rounded(before.duration())),
        })
    }
}

impl From<Timestamp> for SystemTime {
    fn from(time: Timestamp) -> Self {
        let epoch = Timestamp(EPOCH);
        Self::UNIX_EPOCH + time.since(epoch) - epoch.since(time)
    }
}

fn whole_millis(span: Duration) -> Duration {
    Duration::new(span.as_secs(), span.subsec_millis() * 1_000_000)
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        Self(self.0.saturating_add(whole_millis(span)))
    }
}

impl Sub<Duration> for Timestamp {
    type Output = Self;

    fn sub(self, span: Duration) -> Self {
        Self(self.0.saturating_sub(whole_millis(span)))
    }
}

impl FromStr for Timestamp {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        text.strip_suffix('Z')
            .and_then(|civil| civil.parse().ok())
            .map(Self)
            // Writing it back refuses every other spelling, a leap second included.
            .filter(|time| time.to_string() == text)
            .ok_or_else(|| {
                Error::new(
                    Code::InvalidOptionValue,
                    "not a UTC time to the millisecond",
                    "write it like 2026-10-01T12:00:00.000Z",
                )
            })
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3}Z", self.0)
    }
}

impl fmt::Debug for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

serde_as_text!(Timestamp, str::parse);

/// A span as people say it, in its one most telling unit: `6 minutes`, `4 days`.
#[derive(Clone, Copy, Debug)]
pub struct Age(pub Duration);

impl fmt::Display for Age {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seconds = self.0.as_secs();
        let (count, unit) = match seconds {
            0..120 => (seconds, "second"),
            120..7_200 => (seconds / 60, "minute"),
            7_200..172_800 => (seconds / 3_600, "hour"),
            _ => (seconds / 86_400, "day"),
        };
        write!(f, "{count} {unit}{}", if count == 1 { "" } else { "s" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn has_one_spelling() {
        for text in ["1969-12-31T23:59:59.999Z", "9999-12-31T23:59:59.999Z"] {
            let time: Timestamp = text.parse().unwrap();
            assert_eq!(Timestamp::from(SystemTime::from(time)).to_string(), text);
        }
        for text in [
            "2026-10-01T12:00:00Z",
            "2026-10-01 12:00:00.000Z",
            "2026-10-01T12:00:00.000+00:00",
            "2026-12-31T23:59:60.000Z",
            "2026-02-30T12:00:00.000Z",
        ] {
            assert!(text.parse::<Timestamp>().is_err(), "{text}");
        }
    }

    #[test]
    fn file_times_round_and_saturate() {
        let at = |span| Timestamp::from(SystemTime::UNIX_EPOCH + span).to_string();
        assert_eq!(at(Duration::from_micros(1_499)), "1970-01-01T00:00:00.001Z");
        assert_eq!(at(Duration::from_micros(1_500)), "1970-01-01T00:00:00.002Z");
        assert_eq!(at(Duration::from_secs(1 << 39)), "9999-12-31T23:59:59.999Z");
    }
}
