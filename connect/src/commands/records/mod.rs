//! `records`.

#[derive(Debug, clap::Subcommand)]
pub(crate) enum RecordsCommand {}

impl RecordsCommand {
    pub(crate) fn run(self) -> agenttool_sdk::Result<String> {
        match self {}
    }
}
