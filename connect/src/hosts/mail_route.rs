//! How each host can be told of mail, and what `install` was asked to set up for it.

use serde_json::{Value, json};

/// Claude Code ends a background hook at its timeout, so it is given a week.
const REWAKE_TIMEOUT_SECONDS: u32 = 7 * 24 * 3600;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MailRoute {
    /// A background hook waits after each turn, and its exit 2 wakes the model. At the start of a
    /// session it would block `claude -p`.
    Rewake,
    /// A session's start leaves a watcher behind, which runs `codex queue`.
    Queue,
    /// The end of a turn is answered with a follow-up message.
    FollowUp,
    /// The end of a turn is denied, with a reason.
    Deny,
}

impl MailRoute {
    /// The host's name for the event that runs the hook.
    pub(super) fn event(self) -> &'static str {
        match self {
            Self::Rewake => "Stop",
            Self::Queue => "SessionStart",
            Self::FollowUp => "stop",
            Self::Deny => "AfterAgent",
        }
    }

    /// The handler's members, besides its command.
    pub(super) fn settings(self) -> Value {
        match self {
            Self::Rewake => json!({ "asyncRewake": true, "timeout": REWAKE_TIMEOUT_SECONDS }),
            Self::Queue | Self::FollowUp => json!({ "timeout": 5 }),
            Self::Deny => json!({ "name": "connect-mail", "timeout": 5000 }),
        }
    }

    /// Whether it can only extend a turn, and cannot wake a session that is idle.
    pub(crate) fn ends_a_turn(self) -> bool {
        matches!(self, Self::FollowUp | Self::Deny)
    }
}

/// An agent's name and mailbox, and what it uses them for. The MCP entry is the record of it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Teamwork {
    pub(crate) has_mail: bool,
    pub(crate) has_tasks: bool,
    /// Each is one word, as `--flag=value`.
    pub(crate) flags: Vec<String>,
    /// The environment variables that its secrets are in. An entry keeps those that it has.
    pub(crate) variables: Vec<String>,
}

impl Teamwork {
    pub(super) fn in_server(argv: &[String]) -> Self {
        let is_flag = |word: &&String| word.starts_with("--") && word.contains('=');
        Self {
            has_mail: argv.iter().any(|word| word == "--mail"),
            has_tasks: argv.iter().any(|word| word == "--tasks"),
            flags: argv.iter().filter(is_flag).cloned().collect(),
            variables: Vec::new(),
        }
    }

    pub(super) fn server_words(&self) -> Vec<String> {
        let features = [self.has_mail.then_some("--mail"), self.has_tasks.then_some("--tasks")];
        let flags = self.flags.iter().filter(|_| self.has_mail || self.has_tasks).cloned();
        features.into_iter().flatten().map(str::to_owned).chain(flags).collect()
    }

    pub(crate) fn agent(&self) -> Option<&str> {
        self.flags.iter().find_map(|word| word.strip_prefix("--agent="))
    }
}
