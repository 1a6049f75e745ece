//! `capsule ...`: AFTERGLOW capsules, from JSON or from the wake and files at hand.

mod compare;
mod seal;
mod shelf;
mod views;

use std::path::{Path, PathBuf};

use agenttool_sdk::{
    Result,
    continuity::{
        Dialect,
        afterglow::{Capsule, Draft, Lens},
    },
};
use clap::{Args, Subcommand};
use serde_json::json;

pub(crate) use self::{shelf::ShelfArg, views::short};
use crate::{input, output::Report};

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub(crate) enum CapsuleCommand {
    /// Seal a capsule from the present wake, files to carry or park, and earlier capsules
    Seal(seal::Seal),
    /// Say whether the wake and the carried files have changed since a capsule
    Compare(compare::Compare),
    /// Draw capsules as a tree of their predecessors
    Tree(Tree),
    /// Make a capsule from the JSON of its parts
    Create(JsonInput),
    /// Show what a capsule leaves open
    Lens(JsonInput),
    /// Check a capsule, and perhaps a lens of it
    Verify(Verify),
}

#[derive(Debug, Args)]
pub(crate) struct JsonInput {
    /// The JSON file [default: stdin]
    file: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) report: Report,
}

#[derive(Debug, Args)]
pub(crate) struct Verify {
    /// Also require this file to be the capsule's lens
    #[arg(long, value_name = "FILE")]
    lens: Option<PathBuf>,
    #[command(flatten)]
    input: JsonInput,
}

#[derive(Debug, Args)]
pub(crate) struct Tree {
    /// The capsules [default: all that this project has sealed]
    capsules: Vec<PathBuf>,
    #[command(flatten)]
    shelf: ShelfArg,
    #[command(flatten)]
    report: Report,
}

impl JsonInput {
    pub(crate) fn read<T>(&self, parse: fn(&[u8]) -> Result<T>) -> Result<T> {
        read(self.file.as_deref(), parse)
    }
}

/// The format's own parser words the refusal of what is too long or is not text.
fn read<T>(file: Option<&Path>, parse: fn(&[u8]) -> Result<T>) -> Result<T> {
    let bytes = input::up_to(file, Dialect::MAX_TEXT_BYTES + 1)?;
    let text = input::decoded(&bytes).ok().filter(|_| bytes.len() <= Dialect::MAX_TEXT_BYTES);
    parse(text.as_deref().map_or(&bytes, str::as_bytes))
}

pub(crate) fn load(file: &Path) -> Result<Capsule> {
    read(Some(file), Capsule::parse).map_err(|fault| {
        let hint = format!("in {}: {}", file.display(), fault.hint());
        fault.with_hint(hint)
    })
}

impl CapsuleCommand {
    pub(crate) fn run(self) -> Result<String> {
        match self {
            Self::Seal(seal) => seal.run(),
            Self::Compare(compare) => compare.run(),
            Self::Create(input) => Ok(crate::output::json(&input.read(Draft::parse)?.seal()?)),
            Self::Lens(input) => {
                let capsule = input.read(Capsule::parse)?;
                let lens = capsule.lens();
                Ok(input.report.render(&lens, || {
                    let files = input
                        .file
                        .as_deref()
                        .and_then(|file| shelf::files_beside(file, &capsule).ok());
                    views::lens(&capsule, &lens, &files.unwrap_or_default())
                }))
            }
            Self::Verify(Verify { lens, input }) => {
                let capsule = input.read(Capsule::parse)?;
                lens.iter()
                    .try_for_each(|file| read(Some(file), Lens::parse)?.check_against(&capsule))?;
                Ok(input
                    .report
                    .render(&capsule, || format!("The capsule is valid: {}\n", capsule.id())))
            }
            Self::Tree(Tree { capsules, shelf, report }) => {
                let files = if capsules.is_empty() { shelf.oldest_first()? } else { capsules };
                let capsules = files.iter().map(|file| load(file)).collect::<Result<Vec<_>>>()?;
                Ok(report.text(&json!({ "capsules": capsules }), || views::tree(&capsules)))
            }
        }
    }
}
