//! `capsule seal`.

use std::{collections::HashSet, path::PathBuf};

use agenttool_sdk::{
    Code, Error, Result,
    continuity::{
        Ref,
        afterglow::{Anchor, Disposition, Draft, Phase, Thread, Topic},
    },
};
use clap::Args;
use serde_json::json;

use super::{
    load,
    shelf::{self, HeldFile, PresentWake, ShelfArg},
    views,
};
use crate::{output::Report, places, usage};

#[derive(Debug, Args)]
pub(crate) struct Seal {
    /// Files that the next session goes on with
    #[arg(long, value_name = "FILE", num_args = 1..)]
    carry: Vec<PathBuf>,
    /// Files that wait
    #[arg(long, value_name = "FILE", num_args = 1..)]
    park: Vec<PathBuf>,
    /// Earlier capsules: a file, the start of an id, or last
    #[arg(long, value_name = "CAPSULE", num_args = 1..)]
    after: Vec<PathBuf>,
    /// When this is
    #[arg(long, default_value = "between_tasks", value_parser = usage::choice::<Phase>())]
    phase: Phase,
    #[command(flatten)]
    shelf: ShelfArg,
    #[command(flatten)]
    report: Report,
    #[command(flatten)]
    wake: PresentWake,
}

impl Seal {
    pub(super) fn run(self) -> Result<String> {
        let (threads, files) = self.threads()?;
        let earlier = self
            .after
            .iter()
            .map(|name| self.shelf.find(name).and_then(|file| Ok((load(&file)?, file))));
        let earlier = earlier.collect::<Result<Vec<_>>>()?;
        let present = self.wake.bytes()?;
        let wake = earlier
            .iter()
            .find_map(|(capsule, file)| shelf::same_wake_beside(file, capsule, &present))
            .unwrap_or(present);

        let predecessors = earlier.into_iter().map(|(capsule, _)| capsule).collect();
        let capsule = Draft {
            threads,
            predecessors,
            ..Draft::new(self.phase, Anchor::of_brief_wake(&wake)?)
        }
        .seal()?;
        let shown = views::lens(&capsule, &capsule.lens(), &files);
        let path = self.shelf.put(&capsule, &wake, files)?;
        let report = json!({ "path": path.to_string_lossy(), "capsule": capsule });
        Ok(self.report.text(&report, || format!("{shown}\nSealed in {}\n", path.display())))
    }

    fn threads(&self) -> Result<(Vec<Thread>, Vec<HeldFile>)> {
        let named = self
            .carry
            .iter()
            .map(|path| (path, Disposition::Carry))
            .chain(self.park.iter().map(|path| (path, Disposition::Park)));
        let mut seen = HashSet::new();
        let thread = |(named, disposition): (&PathBuf, _)| {
            let refuse = |cause: &dyn std::fmt::Display| {
                Error::new(
                    Code::InputUnavailable,
                    format_args!("cannot seal {}: {cause}", named.display()),
                    "name each file once, and no folder",
                )
            };
            let file = HeldFile {
                thread_ref: Ref::random(),
                path: places::as_text(&places::resolved(named)?)?.into(),
                salt: Ref::random(),
            };
            if !seen.insert(file.path.clone()) {
                return Err(refuse(&"it is named twice"));
            }
            let artifact = file.artifact().map_err(|cause| refuse(&cause))?;
            Ok((
                Thread::new(file.thread_ref, Topic::ExternalContextOnly, artifact, disposition)?,
                file,
            ))
        };
        named.map(thread).collect()
    }
}
