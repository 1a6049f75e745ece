//! `capsule compare`.

use std::{io::ErrorKind, path::PathBuf};

use agenttool_sdk::{
    Result,
    continuity::afterglow::{Anchor, Relation, Thread},
};
use clap::Args;
use serde_json::json;

use super::{
    load,
    shelf::{self, HeldFile, PresentWake, ShelfArg},
    views,
};
use crate::output::{self, Report};

#[derive(Debug, Args)]
pub(crate) struct Compare {
    /// The capsule: a file, the start of an id, or last
    #[arg(default_value = "last")]
    capsule: PathBuf,
    #[command(flatten)]
    shelf: ShelfArg,
    #[command(flatten)]
    report: Report,
    #[command(flatten)]
    wake: PresentWake,
}

impl Compare {
    pub(super) fn run(self) -> Result<String> {
        let file = self.shelf.find(&self.capsule)?;
        let capsule = load(&file)?;
        let (held, present) = (shelf::files_beside(&file, &capsule)?, self.wake.bytes()?);
        let now = Anchor::of_brief_wake(
            &shelf::same_wake_beside(&file, &capsule, &present).unwrap_or(present),
        )?;
        let relation = now.relation_to(capsule.wake());

        let lens = capsule.lens();
        let open = lens.carry().iter().chain(lens.park()).map(|thread| {
            let file = held.iter().find(|file| file.thread_ref == thread.reference());
            (thread, file, file.map_or("unknown here", |file| state(thread, file)))
        });
        let mut open: Vec<_> = open.collect();
        open.sort_by_key(|(_, file, _)| file.map(|file| &file.path));
        let files = open.iter().map(|(thread, file, state)| {
            json!({ "thread_ref": thread.reference(), "disposition": thread.disposition(), "path": file.map(|file| &file.path), "state": state })
        });
        let report = json!({ "capsule_id": capsule.id(), "relation": relation, "wake": now, "files": files.collect::<Vec<_>>() });
        Ok(self.report.text(&report, || {
            let rows = open.iter().map(|(thread, file, state)| {
                format!("  {state}\t{}\t{}", thread.disposition(), views::label(thread, *file))
            });
            format!(
                "Since capsule {}:\n{}\n{}",
                views::short(capsule.id()),
                verdict(relation, capsule.wake(), &now),
                output::table(rows)
            )
        }))
    }
}

fn state(thread: &Thread, file: &HeldFile) -> &'static str {
    match file.artifact() {
        Ok(artifact) if artifact == thread.artifact() => "unchanged",
        Ok(_) => "changed",
        Err(cause) if cause.kind() == ErrorKind::NotFound => "missing",
        Err(_) => "unreadable",
    }
}

fn verdict(relation: Relation, then: &Anchor, now: &Anchor) -> String {
    let [from, to] = [then, now].map(|anchor| anchor.wake_version.unwrap_or_default());
    match relation {
        Relation::Same => "The wake is the same.".to_owned(),
        Relation::Advanced => format!("The wake has advanced, from version {from} to {to}."),
        Relation::ForkOrRewind if from == to => {
            format!("The wake has forked: it differs, yet is still version {to}.")
        }
        Relation::ForkOrRewind => {
            format!("The wake has forked or been rewound, from version {from} back to {to}.")
        }
        Relation::Uncomparable if then.scope_ref != now.scope_ref => {
            "The wakes are uncomparable: the capsule has another scope, such as another identity's."
                .to_owned()
        }
        Relation::Uncomparable => {
            "The wakes are uncomparable: one of them has no version.".to_owned()
        }
    }
}
