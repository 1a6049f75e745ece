//! `history` and `restore`.

use agenttool_sdk::{
    Age, Code, Error, Result, Timestamp,
    notes::{Change, Folder, Version, Writable},
    text,
};
use clap::Args;
use serde_json::json;

use crate::{
    output::{self, Report},
    saving,
    scope::FolderArg,
    usage,
};

#[derive(Debug, Args)]
pub(crate) struct History {
    /// One slot [default: both]
    #[arg(value_parser = usage::choice::<Writable>())]
    slot: Option<Writable>,
    /// Show how the note differs from this version [default: the newest]
    #[arg(long, value_name = "VERSION", requires = "slot")]
    diff: Option<Option<u64>>,
    /// Erase the kept texts for good
    #[arg(long, conflicts_with = "diff")]
    purge: bool,
    #[command(flatten)]
    folder: FolderArg,
    #[command(flatten)]
    report: Report,
}

impl History {
    pub(crate) fn run(self) -> Result<String> {
        let folder = self.folder.open()?;
        let slots =
            Writable::ALL.into_iter().filter(|slot| self.slot.is_none_or(|chosen| chosen == *slot));
        if self.purge {
            let erased = slots.map(|slot| folder.purge_history(slot)).sum::<Result<usize>>()?;
            return Ok(self
                .report
                .text(&json!({ "erased": erased }), || format!("Versions erased: {erased}\n")));
        }
        if let (Some(slot), Some(version)) = (self.slot, self.diff) {
            let diff = diff(&folder, slot, version)?;
            return Ok(self.report.text(&json!({ "diff": diff }), || diff.clone()));
        }
        let versions = slots.map(|slot| folder.history(slot)).collect::<Result<Vec<_>>>()?.concat();
        Ok(self.report.text(&json!({ "versions": versions }), || listing(&folder, &versions)))
    }
}

fn plain(folder: &Folder, slot: Writable, version: Option<u64>) -> Result<String> {
    text::plain(&folder.version_bytes(slot, version)?).map(String::from).map_err(|fault| {
        Error::new(
            Code::HistoryUnavailable,
            format_args!("that version is not text: {fault}"),
            "`restore` still brings it back",
        )
    })
}

fn diff(folder: &Folder, slot: Writable, version: Option<u64>) -> Result<String> {
    let (then, now) = (plain(folder, slot, version)?, folder.note(slot.slot(), Timestamp::now())?);
    Ok(output::diff(
        (&format!("{slot}, kept"), &then),
        (&format!("{slot}, now"), now.text().unwrap_or_default()),
        3,
    ))
}

fn listing(folder: &Folder, versions: &[Version]) -> String {
    if versions.is_empty() {
        return "No replaced text is kept.\n".to_owned();
    }
    let now = Timestamp::now();
    let rows = versions.iter().map(|&Version { source, version, bytes, modified_at, .. }| {
        let text = plain(folder, source, Some(version)).unwrap_or_default();
        let first = text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
        let start: String = agenttool_sdk::secret_shapes::mask(first)
            .chars()
            .filter(|c| !c.is_control())
            .take(40)
            .collect();
        format!("{source}\t{version}\t{} ago\t{bytes}\t{start}", Age(now.since(modified_at)))
    });
    output::table(["SLOT\tVERSION\tWRITTEN\tBYTES\tSTARTS".to_owned()].into_iter().chain(rows))
}

#[derive(Debug, Args)]
pub(crate) struct Restore {
    /// The slot
    #[arg(value_parser = usage::choice::<Writable>())]
    slot: Writable,
    /// The version, as `history` lists it [default: the newest]
    version: Option<u64>,
    #[command(flatten)]
    folder: FolderArg,
    #[command(flatten)]
    report: Report,
}

impl Restore {
    pub(crate) fn run(self) -> Result<String> {
        let scope = self.folder.scope()?;
        let saved = saving::apply(&scope, self.slot, Change::Restore(self.version), false)?;
        Ok(saving::receipt(&scope, &saved, self.report))
    }
}
