//! Peeks on a timer and on hints, and asks the rule whether to wake.

use std::{path::PathBuf, time::Duration};

use serde::Serialize;
use tokio::time::{Instant, sleep_until};

use super::{
    AgentName, Cause, Mailbox, Reading, Rule, Source, StateFolder, from_either,
    hints::Hints,
    state::{self, Slot},
};
use crate::{Error, Result, Timestamp};

const INTERVAL: Duration = Duration::from_secs(3);
const INTERVAL_WITH_PUSH: Duration = Duration::from_secs(30);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(60);
/// Whatever a server or a caller asks for.
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 3600);
/// How often a held wake looks whether its pause is over.
const PAUSE_CHECK: Duration = Duration::from_millis(500);

/// How a [`Watcher`] paces itself.
#[derive(Clone, Debug)]
pub struct WatchOptions {
    /// The time between polls, and the first back-off. Without one it is 3 s, and polls come every
    /// 30 s while a relay pushes.
    pub interval: Option<Duration>,
    /// The time to the first reminder.
    pub first_reminder: Duration,
    /// Each session has a watcher and a memory of its own.
    pub session: Option<String>,
}

impl Default for WatchOptions {
    fn default() -> Self {
        Self { interval: None, first_reminder: Rule::FIRST_REMINDER, session: None }
    }
}

/// Word that there is unread mail. It holds none of the mail.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "event", rename = "wake")]
#[non_exhaustive]
pub struct Wake {
    /// Whose mail.
    pub agent: AgentName,
    /// Why now.
    #[serde(rename = "reason")]
    pub cause: Cause,
    /// The counters.
    #[serde(flatten)]
    pub reading: Reading,
    /// The unread count in the reading before, if there was one.
    pub previous_unread: Option<u64>,
    /// When.
    pub at: Timestamp,
}

/// What a watcher has to say.
#[derive(Clone, Debug)]
pub enum Event {
    /// Tell the agent, then call [`Watcher::announced`]. Until then it is repeated, with back-off.
    Wake(Wake),
    /// A peek or a save failed. The watcher keeps its last reading and tries again.
    Failed(Error),
}

/// Watches one mailbox. It only ever peeks.
#[derive(Debug)]
pub struct Watcher {
    mailbox: Mailbox,
    folder: StateFolder,
    pause_files: [PathBuf; 2],
    options: WatchOptions,
    slot: Slot,
    rule: Rule,
    saved: Rule,
    previous_unread: Option<u64>,
    hints: Option<Hints>,
    peeked_at: Option<Instant>,
    has_had_a_reading: bool,
    /// Failed peeks, or wakes not taken, since all was last well.
    setbacks: u32,
    held_until: Option<Instant>,
}

impl Watcher {
    /// Takes the lock, and loads what the last watcher of this mailbox and session saved.
    ///
    /// # Errors
    /// [`AlreadyWatching`](crate::Code::AlreadyWatching), [`NewerFormat`](crate::Code::NewerFormat)
    /// or [`WriteFailed`](crate::Code::WriteFailed).
    pub fn start(mailbox: Mailbox, folder: &StateFolder, options: WatchOptions) -> Result<Self> {
        let claim = || folder.claim(&mailbox, options.session.as_deref()).transpose();
        // `once` holds the lock for a moment.
        let slot = claim().or_else(|| {
            (0..10).find_map(|_| {
                std::thread::sleep(Duration::from_millis(10));
                claim()
            })
        });
        let slot = slot.ok_or_else(|| state::already_watched(&mailbox))??;
        let rule = slot.load()?;
        Ok(Self {
            pause_files: folder.pause_files(&mailbox),
            mailbox,
            folder: folder.clone(),
            options,
            slot,
            saved: rule.clone(),
            rule,
            previous_unread: None,
            hints: None,
            peeked_at: None,
            has_had_a_reading: false,
            setbacks: 0,
            held_until: None,
        })
    }

    /// One look, for any unread mail at all, announced before or not. It gives nothing in a pause.
    /// It works beside a running watcher, and takes no wake from a later one.
    ///
    /// # Errors
    /// Those of [`Mailbox::peek`] and [`StateFolder::paused`].
    pub async fn once(mailbox: &Mailbox, folder: &StateFolder) -> Result<Option<Wake>> {
        let (reading, at) = (mailbox.peek().await?, Timestamp::now());
        let mut previous_unread = None;
        if let Some(slot) = folder.claim(mailbox, None)? {
            let mut rule = slot.load()?;
            previous_unread = rule.reading().map(|last| last.unread);
            rule.observe(reading.clone(), at);
            slot.save(&rule)?;
        }
        let is_due = reading.unread > 0 && folder.paused(mailbox, at)?.is_none();
        let agent = mailbox.agent().clone();
        Ok(is_due.then_some(Wake { agent, cause: Cause::Mail, reading, previous_unread, at }))
    }

    /// Peeks once, and gives the wake that is due by the rule, if any.
    ///
    /// # Errors
    /// Those of [`Mailbox::peek`] and [`StateFolder::paused`], or a failed save.
    pub async fn check(&mut self) -> Result<Option<Wake>> {
        self.peeked_at = Some(Instant::now());
        let (reading, at) = (self.mailbox.peek().await?, Timestamp::now());
        self.has_had_a_reading = true;
        if self.rule.reading() != Some(&reading) {
            self.previous_unread = self.rule.reading().map(|last| last.unread);
        }
        self.rule.observe(reading.clone(), at);
        match self.rule.due(self.options.first_reminder) {
            Some((cause, due)) if due <= at && !self.is_paused()? => {
                let (agent, previous_unread) = (self.mailbox.agent().clone(), self.previous_unread);
                Ok(Some(Wake { agent, cause, reading, previous_unread, at }))
            }
            // A wake that is held back is saved as still owed.
            _ => self.save().map(|()| None),
        }
    }

    /// Waits for the next wake or failure. Cancelling it loses nothing.
    ///
    /// # Errors
    /// Only what keeps the first reading from ever coming, such as a rejected token. An outage, and
    /// any failure after that reading, is an [`Event::Failed`].
    pub async fn next(&mut self) -> Result<Event> {
        loop {
            self.wait().await;
            match self.check().await {
                Ok(None) => (self.setbacks, self.held_until) = (0, None),
                Ok(Some(wake)) => {
                    self.back_off(Duration::ZERO);
                    return Ok(Event::Wake(wake));
                }
                Err(fault) if !self.has_had_a_reading && !fault.is_outage() => return Err(fault),
                Err(fault) => {
                    if let (Some(429), Some(hints)) = (fault.status(), &self.hints) {
                        hints.bell.crowded.notify_waiters();
                    }
                    let asked = fault.refusal().and_then(|refusal| refusal.retry_after);
                    self.back_off(asked.unwrap_or_default());
                    return Ok(Event::Failed(fault));
                }
            }
        }
    }

    /// Records that the agent has been told. A crash before this repeats the wake.
    ///
    /// # Errors
    /// [`WriteFailed`](crate::Code::WriteFailed). The watcher can go on without its file.
    pub fn announced(&mut self) -> Result<()> {
        (self.setbacks, self.held_until) = (0, None);
        self.rule.announced(Timestamp::now());
        self.save()
    }

    /// Gives a relay its session back. Without this the relay keeps it for five minutes.
    pub async fn close(self) {
        if let Some(hints) = self.hints {
            hints.close().await;
        }
    }

    /// A folder that cannot be written is told of once for each change, not at every peek.
    fn save(&mut self) -> Result<()> {
        if self.rule == self.saved {
            return Ok(());
        }
        self.saved = self.rule.clone();
        self.slot.save(&self.rule)
    }

    fn is_paused(&self) -> Result<bool> {
        Ok(state::pause_in(&self.pause_files, Timestamp::now())?.is_some())
    }

    fn back_off(&mut self, at_least: Duration) {
        let interval = self.options.interval.unwrap_or(INTERVAL);
        let wait = interval.saturating_mul(2u32.saturating_pow(self.setbacks));
        let wait = wait.min(LONGEST_BACK_OFF.max(interval)).max(at_least).min(LONGEST_WAIT);
        self.setbacks = self.setbacks.saturating_add(1);
        self.held_until = Some(Instant::now() + wait);
    }

    /// Returns when it is time to peek.
    async fn wait(&mut self) {
        let Some(peeked_at) = self.peeked_at else { return };
        if let Some(end) = self.held_until {
            return sleep_until(end).await;
        }
        // Each source rings once it is armed, so a reading always follows.
        let hints = self.hints.get_or_insert_with(|| {
            let (mut hints, agent) = (Hints::default(), self.mailbox.agent());
            from_either!(&self.mailbox.source, source => source.listen(agent, &self.folder, &mut hints));
            hints
        });
        let bell = hints.bell.clone();
        let usual = if bell.is_pushing() { INTERVAL_WITH_PUSH } else { INTERVAL };
        let poll =
            sleep_until(peeked_at + self.options.interval.unwrap_or(usual).min(LONGEST_WAIT));
        let due = self.rule.due(self.options.first_reminder);
        tokio::select! {
            () = poll => {}
            // With a wake already owed, a burst of hints is not worth a peek each.
            () = bell.rung(), if !matches!(due, Some((Cause::Mail, _))) => {}
            () = self.unpaused_after(due.map(|(_, at)| at)) => {}
        }
    }

    async fn unpaused_after(&self, time: Option<Timestamp>) {
        let Some(time) = time else { return std::future::pending().await };
        tokio::time::sleep(time.since(Timestamp::now()) + Duration::from_millis(1)).await;
        while self.is_paused().unwrap_or(true) {
            tokio::time::sleep(PAUSE_CHECK).await;
        }
    }
}
