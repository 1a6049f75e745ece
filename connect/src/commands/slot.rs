//! `slot enable`, `disable` and `set`: the manifest, without hand edits.

use agenttool_sdk::{
    Result,
    notes::{Manifest, Policy, Slot},
};
use clap::{Args, Subcommand};

use crate::{
    output::{self, Report},
    scope::FolderArg,
    usage,
};

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub(crate) enum SlotCommand {
    /// Deliver a slot's note
    Enable(Switch),
    /// Stop delivering a slot's note; its text stays
    Disable(Switch),
    /// Change a slot's limits or priority, or the folder's budget
    Set(Set),
}

#[derive(Debug, Args)]
pub(crate) struct Switch {
    /// The slot
    #[arg(value_parser = usage::choice::<Slot>())]
    slot: Slot,
    #[command(flatten)]
    folder: FolderArg,
    #[command(flatten)]
    report: Report,
}

#[derive(Debug, Args)]
#[command(group = clap::ArgGroup::new("change").required(true).multiple(true))]
pub(crate) struct Set {
    /// The slot
    #[arg(value_parser = usage::choice::<Slot>())]
    slot: Option<Slot>,
    /// The longest note that is delivered, 1 to 16384
    #[arg(long, value_name = "BYTES", group = "change", requires = "slot")]
    max_bytes: Option<usize>,
    /// The age past which the note is stale, 1 to 8760, or none
    #[arg(long, value_name = "HOURS", group = "change", requires = "slot", value_parser = age_limit)]
    max_age_hours: Option<AgeLimit>,
    /// The slot's place in the order of priority, 1 to 7
    #[arg(long, value_name = "PLACE", group = "change", requires = "slot", value_parser = clap::value_parser!(u8).range(1..=7))]
    position: Option<u8>,
    /// The most text in notes and hosted memories together, 1024 to 32768
    #[arg(long, value_name = "BYTES", group = "change")]
    budget: Option<usize>,
    #[command(flatten)]
    folder: FolderArg,
    #[command(flatten)]
    report: Report,
}

#[derive(Clone, Copy, Debug)]
struct AgeLimit(Option<usize>);

fn age_limit(text: &str) -> Result<AgeLimit, std::num::ParseIntError> {
    Ok(AgeLimit(if text == "none" { None } else { Some(text.parse()?) }))
}

impl SlotCommand {
    pub(crate) fn run(self) -> Result<String> {
        match self {
            Self::Enable(switch) => switch.turn(true),
            Self::Disable(switch) => switch.turn(false),
            Self::Set(set) => update(&set.folder, set.report, |manifest| set.apply(manifest)),
        }
    }
}

impl Switch {
    fn turn(self, enabled: bool) -> Result<String> {
        update(&self.folder, self.report, |manifest| {
            manifest.set_policy(Policy { enabled, ..manifest.policy(self.slot) })
        })
    }
}

impl Set {
    fn apply(&self, manifest: &mut Manifest) -> Result<()> {
        if let Some(bytes) = self.budget {
            manifest.set_budget_bytes(bytes)?;
        }
        let Some(slot) = self.slot else { return Ok(()) };
        if let Some(position) = self.position {
            manifest.set_rank(slot, usize::from(position) - 1);
        }
        let policy = manifest.policy(slot);
        manifest.set_policy(Policy {
            max_bytes: self.max_bytes.unwrap_or(policy.max_bytes),
            max_age_hours: self.max_age_hours.map_or(policy.max_age_hours, |limit| limit.0),
            ..policy
        })
    }
}

fn update(
    folder: &FolderArg,
    report: Report,
    change: impl FnOnce(&mut Manifest) -> Result<()>,
) -> Result<String> {
    let manifest = folder.open()?.update_manifest(change)?;
    Ok(report.text(&manifest, || {
        let rows =
            manifest.policies().iter().map(|Policy { id, enabled, max_bytes, max_age_hours }| {
                let age = max_age_hours.map_or("none".to_owned(), |hours| format!("{hours} h"));
                format!("{id}\t{}\t{max_bytes}\t{age}", if *enabled { "on" } else { "off" })
            });
        let header = "SLOT\tENABLED\tMAX BYTES\tMAX AGE".to_owned();
        format!(
            "{}\nBudget: {} bytes\n",
            output::table([header].into_iter().chain(rows)),
            manifest.budget_bytes()
        )
    }))
}
