//! Data goes to stdout and all else to stderr.

use std::io::{self, ErrorKind, IsTerminal, Write};

use agenttool_sdk::{Code, Error, Result};
use clap::{Args, ValueEnum};
use serde::Serialize;
use tabwriter::TabWriter;

/// What a command that did not fail prints, and its exit status.
pub(crate) struct Done {
    pub(crate) text: String,
    pub(crate) status: u8,
}

impl From<String> for Done {
    fn from(text: String) -> Self {
        Self { text, status: 0 }
    }
}

/// The form of a context.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub(crate) enum DocumentFormat {
    #[default]
    Markdown,
    Json,
}

// The `--format` of a command that reports on something.
#[derive(Clone, Copy, Debug, Args)]
pub(crate) struct Report {
    /// Output form
    #[arg(long)]
    format: Option<ReportFormat>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum ReportFormat {
    Text,
    Json,
}

impl Report {
    pub(crate) fn is_json(self) -> bool {
        self.format == Some(ReportFormat::Json)
    }

    /// Text unless JSON is asked for.
    pub(crate) fn text(self, value: &impl Serialize, text: impl FnOnce() -> String) -> String {
        if self.is_json() { json(value) } else { text() }
    }

    /// Text on a terminal and JSON in a pipe, for commands that print JSON in AgentTool's own tools.
    pub(crate) fn render(self, value: &impl Serialize, text: impl FnOnce() -> String) -> String {
        let is_text = self
            .format
            .map_or_else(|| io::stdout().is_terminal(), |chosen| chosen == ReportFormat::Text);
        if is_text { text() } else { json(value) }
    }
}

pub(crate) fn json(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).expect("our types have only string keys") + "\n"
}

/// Keeps the whole items whose JSON fits, and always the first. Says whether it dropped any.
pub(crate) fn keep_fitting(items: &mut Vec<impl Serialize>, max_bytes: usize) -> bool {
    let (mut used, before) = (0, items.len());
    let fitting = items.iter().take_while(|item| {
        used += serde_json::to_string(item).map_or(0, |text| text.len() + 1);
        used <= max_bytes
    });
    items.truncate(fitting.count().max(1));
    items.len() < before
}

/// `1 message` or `2 messages`.
pub(crate) fn count(number: impl ToString, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

/// Lines up rows whose cells are separated by tabs.
pub(crate) fn table(rows: impl IntoIterator<Item = String>) -> String {
    let mut table = TabWriter::new(Vec::new());
    rows.into_iter()
        .try_for_each(|row| writeln!(table, "{row}"))
        .expect("memory takes every write");
    let aligned = table.into_inner().expect("memory takes every write");
    String::from_utf8_lossy(&aligned).lines().flat_map(|line| [line.trim_end(), "\n"]).collect()
}

pub(crate) fn is_terminal() -> bool {
    io::stdout().is_terminal()
}

/// Unverified text, with no control character left for a terminal to act on. In a pipe it is exact.
pub(crate) fn harmless(text: &str) -> String {
    let is_harmful = |c: char| c.is_control() && !matches!(c, '\t' | '\n' | '\r');
    if is_terminal() { text.replace(is_harmful, "\u{fffd}") } else { text.to_owned() }
}

/// Prints, and says whether anyone is still reading: one such as `head` may have all that it wants.
pub(crate) fn data(text: &str) -> Result<bool> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => Err(Error::new(
            Code::WriteFailed,
            format_args!("cannot write the output: {cause}"),
            "check where it is redirected",
        )),
        written => Ok(written.is_ok()),
    }
}

pub(crate) fn message(text: &str) {
    // With stderr gone there is nowhere left to complain.
    let _ = io::stderr().write_all(crate::hints::placed(text).as_bytes());
}

/// Names the step that a long command is at, on a terminal.
pub(crate) fn progress(step: &str) {
    if io::stderr().is_terminal() {
        message(&format!("\x1b[K{step}...\n"));
    }
}

/// Tells of something that the user may not expect.
pub(crate) fn note(text: &str) {
    message(&format!("note: {text}\n"));
}

/// Tells of a failure that the command got past.
pub(crate) fn warning(error: &Error) {
    message(&format!("warning[{}]: {error}\nhint: {}\n", error.code(), error.hint()));
}

/// A unified diff between two named texts.
pub(crate) fn diff(
    (old_name, old): (&str, &str),
    (new_name, new): (&str, &str),
    context_lines: usize,
) -> String {
    // Past the time limit the diff is still right, only longer.
    let diff = similar::TextDiff::configure()
        .timeout(std::time::Duration::from_secs(1))
        .diff_lines(old, new);
    diff.unified_diff().context_radius(context_lines).header(old_name, new_name).to_string()
}
