//! `doctor`: finds what stands between the notes and a session, and says what to do.

mod hosts;
mod notes;

use agenttool_sdk::{Error, Result};
use clap::Args;
use serde::Serialize;
use serde_json::json;

use crate::{output::Report, remote::HostedArgs, scope::FolderArg};

#[derive(Debug, Args)]
pub(crate) struct Doctor {
    /// Apply the safe remedies: the folder's mode, and locks left by a killed writer
    #[arg(long)]
    fix: bool,
    #[command(flatten)]
    folder: FolderArg,
    #[command(flatten)]
    report: Report,
    #[command(flatten)]
    hosted: HostedArgs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
enum Level {
    Ok,
    Fixed,
    Warning,
    Problem,
}

#[derive(Debug, Serialize)]
struct Finding {
    level: Level,
    area: &'static str,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    remedy: Option<String>,
}

struct Checkup {
    may_fix: bool,
    findings: Vec<Finding>,
}

impl Checkup {
    fn ok(&mut self, area: &'static str, message: String) {
        self.findings.push(Finding { level: Level::Ok, area, message, remedy: None });
    }

    fn found(
        &mut self,
        level: Level,
        area: &'static str,
        message: String,
        remedy: impl Into<String>,
    ) {
        self.findings.push(Finding {
            level,
            area,
            message,
            remedy: Some(crate::hints::placed(&remedy.into())),
        });
    }

    /// Records a failure as a problem.
    fn passed<T>(&mut self, area: &'static str, result: Result<T>) -> Option<T> {
        result
            .map_err(|error: Error| {
                self.found(
                    Level::Problem,
                    area,
                    format!("{error} [{}]", error.code()),
                    error.hint(),
                )
            })
            .ok()
    }

    /// Records a problem that `fix` can safely cure, and cures it if allowed.
    fn fixable(
        &mut self,
        area: &'static str,
        message: String,
        remedy: &str,
        fix: impl FnOnce() -> Result<()>,
    ) {
        if !self.may_fix {
            self.found(
                Level::Problem,
                area,
                message,
                format!("{remedy}; `connect doctor --fix` does it"),
            );
        } else if self.passed(area, fix()).is_some() {
            self.findings.push(Finding { level: Level::Fixed, area, message, remedy: None });
        }
    }

    fn text(&self, is_healthy: bool) -> String {
        let lines = self.findings.iter().map(|Finding { level, area, message, remedy }| {
            let remedy =
                remedy.as_ref().map(|remedy| format!("{:21}-> {remedy}\n", "")).unwrap_or_default();
            format!("{level:<8} {area:<11} {message}\n{remedy}")
        });
        lines.collect::<String>()
            + if is_healthy {
                "\nNo problems.\n"
            } else {
                "\nThere are problems; see the remedies above.\n"
            }
    }
}

impl Doctor {
    /// Findings are the output, so the command succeeds whatever it finds.
    pub(crate) fn run(self) -> Result<String> {
        let mut checkup = Checkup { may_fix: self.fix, findings: Vec::new() };
        if let Some(scope) = checkup.passed("binding", self.folder.scope()) {
            if let Some(binding) = &scope.binding {
                checkup.ok(
                    "binding",
                    format!("{} uses {}", binding.project.display(), binding.notes.display()),
                );
                hosts::check_entries(&mut checkup, binding)?;
            }
            if notes::check(&mut checkup, &scope).is_some() {
                hosts::try_hook(&mut checkup, &scope, &self.hosted);
            }
        }
        let is_healthy = checkup.findings.iter().all(|finding| finding.level != Level::Problem);
        let report = json!({ "healthy": is_healthy, "findings": checkup.findings });
        Ok(self.report.text(&report, || checkup.text(is_healthy)))
    }
}
