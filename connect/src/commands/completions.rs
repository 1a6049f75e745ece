//! `completions`.

use clap::Args;
use clap_complete::Shell;

#[derive(Debug, Args)]
pub(crate) struct Completions {
    /// The shell
    shell: Shell,
}

impl Completions {
    pub(crate) fn run(self, mut table: clap::Command) -> String {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut table, "connect", &mut script);
        String::from_utf8_lossy(&script).into_owned()
    }
}
