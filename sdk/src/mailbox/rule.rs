//! When to wake. Pure: readings and times in, a decision out.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Reading;
use crate::Timestamp;

/// Mail that follows a wake this closely waits, and shares the next one.
const FIRST_GAP: Duration = Duration::from_millis(250);
const GAP_IN_A_BURST: Duration = Duration::from_secs(1);
const LONGEST_REMINDER: Duration = Duration::from_secs(3600);

/// Why a wake is due.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Cause {
    /// There is unread mail that may not have been announced.
    Mail,
    /// Announced mail is still unread.
    Reminder,
}

/// The wake rule for one mailbox, and all that it remembers.
///
/// A rise in unread mail is not enough to go by: one message dealt with and one arrived leaves that
/// count as it was. And no counter shows a wake that went unheard, which is what reminders are for.
///
/// ```
/// use agenttool_sdk::{Timestamp, mailbox::{Cause, Reading, Rule}};
///
/// let (mut rule, now) = (Rule::default(), Timestamp::now());
/// let first = Reading { mailbox_id: "m".into(), epoch: "e".into(), last_seq: 0, total: 1, unread: 1 };
/// rule.observe(first.clone(), now);
/// rule.announced(now);
///
/// rule.observe(Reading { total: 2, ..first }, now);
/// assert_eq!(rule.due(Rule::FIRST_REMINDER), Some((Cause::Mail, now)));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rule {
    reading: Option<Reading>,
    /// When the wake for new mail is due, until it has been given.
    owed_at: Option<Timestamp>,
    /// When the agent was last woken, or last seen at its mail.
    quiet_since: Option<Timestamp>,
    reminders: u32,
    #[serde(skip)]
    gap_ends: Option<Timestamp>,
}

impl Rule {
    /// The usual time to the first reminder. Each later one waits twice as long, up to an hour.
    pub const FIRST_REMINDER: Duration = Duration::from_secs(60);

    /// The last good reading.
    pub fn reading(&self) -> Option<&Reading> {
        self.reading.as_ref()
    }

    /// Takes in a good reading. A failed peek is not one.
    pub fn observe(&mut self, reading: Reading, now: Timestamp) {
        let last = self.reading.take();
        let last = last.filter(|last| {
            (&last.mailbox_id, &last.epoch) == (&reading.mailbox_id, &reading.epoch)
        });
        let is_news = last.as_ref().is_none_or(|last| {
            reading.total != last.total
                || reading.unread > last.unread
                || reading.last_seq < last.last_seq
        });
        let has_dealt_with_some = last.is_some_and(|last| {
            reading.unread < last.unread.saturating_add(reading.total.saturating_sub(last.total))
        });

        // Times ahead of the clock mean that it was set back, and must not hold a wake up.
        self.gap_ends.take_if(|end| has_dealt_with_some || *end > now + GAP_IN_A_BURST);
        self.quiet_since = self.quiet_since.min(Some(now));
        if has_dealt_with_some {
            (self.quiet_since, self.reminders) = (Some(now), 0);
        }
        if reading.unread == 0 {
            *self = Self::default();
        } else if is_news || self.owed_at.is_some() || self.quiet_since.is_none() {
            let due = self.gap_ends.map_or(now, |end| end.max(now));
            self.owed_at = Some(self.owed_at.map_or(due, |owed| owed.min(due)));
        }
        self.reading = Some(reading);
    }

    /// The next wake and its time, which may have passed, unless a reading changes it first.
    pub fn due(&self, first_reminder: Duration) -> Option<(Cause, Timestamp)> {
        let wait = first_reminder.saturating_mul(2u32.saturating_pow(self.reminders));
        let wait = wait.min(LONGEST_REMINDER.max(first_reminder));
        let reminder = || Some((Cause::Reminder, self.quiet_since? + wait));
        self.owed_at.map(|at| (Cause::Mail, at)).or_else(reminder)
    }

    /// Records that the wake that was due has been given.
    pub fn announced(&mut self, now: Timestamp) {
        let owed_at = self.owed_at.take();
        self.reminders = if owed_at.is_some() { 0 } else { self.reminders.saturating_add(1) };
        self.quiet_since = Some(now);
        let was_held = owed_at.is_some() && owed_at == self.gap_ends;
        self.gap_ends = Some(now + if was_held { GAP_IN_A_BURST } else { FIRST_GAP });
    }
}
