//! `handoff` and `memory`.

use agenttool_sdk::{
    Code, Digest, Error, Result,
    notes::{Change, Manifest, Writable},
};
use clap::Args;

use crate::{
    editor::edit,
    input,
    output::{self, Report},
    saving::{apply, receipt},
    scope::FolderArg,
};

#[derive(Debug, Args)]
pub(crate) struct Save {
    /// Replace the note with stdin, if its digest is still this one (`status` shows it)
    #[arg(long, value_name = "SHA256")]
    expect: Option<Digest>,
    /// Add stdin to the end of the note; a bound project's full memory overflows into records
    #[arg(long, group = "how", conflicts_with = "expect")]
    append: bool,
    /// Open the note in $VISUAL or $EDITOR
    #[arg(long, group = "how", conflicts_with = "expect")]
    edit: bool,
    /// Empty the note
    #[arg(long, group = "how")]
    clear: bool,
    /// Save even if the text looks like it holds a key
    #[arg(long)]
    allow_secret: bool,
    #[command(flatten)]
    folder: FolderArg,
    #[command(flatten)]
    report: Report,
}

impl Save {
    pub(crate) fn run(self, slot: Writable) -> Result<String> {
        let scope = self.folder.scope()?;
        let save = |change: Change<'_>| apply(&scope, slot, change, self.allow_secret);
        let saved = match self.expect {
            _ if self.append => save(Change::Append(&read_input()?))?,
            _ if self.edit => match edit(&scope.open()?, slot, save)? {
                Some(saved) => saved,
                None => {
                    output::note("nothing was changed");
                    return Ok(String::new());
                }
            },
            expect if self.clear => save(Change::Clear(expect))?,
            Some(expect) => save(Change::Replace { text: &read_input()?, expect })?,
            None => {
                return Err(Error::new(
                    Code::InvalidExpectedHash,
                    "replacing a note needs the digest that you last saw, so that no update is lost",
                    "add --expect SHA256 from `connect status`; or use --append, --edit or --clear",
                ));
            }
        };
        Ok(receipt(&scope, &saved, self.report))
    }
}

fn read_input() -> Result<Vec<u8>> {
    input::stored_text(*Manifest::NOTE_BYTES.end())
}
