//! The top-level help: the commands in groups, each with an example.

use clap::{Command, CommandFactory};

use crate::cli::Cli;

/// Each example starts with its command's name, or with a pipe into it.
const GROUPS: &[(&str, &[&str])] = &[
    (
        "Notes",
        &[
            "connect init --dir notes",
            "connect status",
            "connect render --format json",
            "connect show handoff",
            "connect handoff --edit",
            "echo 'Deploys run on Tuesdays.' | connect memory --append",
            "connect history handoff",
            "connect restore handoff 3",
            "connect slot enable memory",
        ],
    ),
    (
        "Hosts",
        &[
            "connect install --harness claude-code",
            "connect uninstall --harness claude-code",
            "connect doctor --fix",
            "connect hook --harness codex",
            "connect mcp --write both",
            "connect adapter --harness cursor --dir notes",
            "connect delivery --harness gemini --dir notes",
            "connect bindings list",
        ],
    ),
    ("Search", &["connect records search 'when is the deploy window?'"]),
    (
        "Other agents",
        &[
            "echo 'Please review.' | connect mail send --agent me --to reviewer",
            "connect watch --agent reviewer",
            "connect task add 'Fix the parser' --path src --agent me",
        ],
    ),
    (
        "Account",
        &[
            "connect login --origin https://api.agenttool.dev",
            "connect logout",
            "connect register --origin https://api.agenttool.dev --name Fern",
            "connect recover --origin https://api.agenttool.dev",
            "connect keys new",
            "connect grant issue",
        ],
    ),
    (
        "Hosted records",
        &[
            "connect wake --profile brief",
            "connect observe",
            "connect hosted memory list",
            "cat request.json | connect wrap --provider anthropic",
        ],
    ),
    ("Continuity", &["connect capsule verify capsule.json", "connect thread verify receipt.json"]),
    ("Other", &["connect demo", "connect completions bash"]),
];

fn name_in(example: &str) -> &str {
    example.split(' ').skip_while(|word| *word != "connect").nth(1).unwrap_or_default()
}

/// The table of commands with its help filled in. Only `--help` pays for this.
pub(crate) fn command() -> Command {
    let (mut command, mut listing) = (Cli::command(), String::new());
    for (title, examples) in GROUPS {
        listing += &format!("{title}:\n");
        for (example, name) in examples.iter().map(|example| (example, name_in(example))) {
            let about = command.find_subcommand(name).and_then(Command::get_about);
            listing += &format!(
                "  {name:<12}{}\n{:14}  $ {example}\n",
                about.cloned().unwrap_or_default(),
                ""
            );
            command = command
                .mut_subcommand(name, |named| named.after_help(format!("Example:\n  {example}")));
        }
        listing.push('\n');
    }
    command.help_template(format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{listing}\
         With no command, it prints this project's context:\n{{options}}{{after-help}}"
    ))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use clap::Parser;

    use super::*;

    #[test]
    fn every_command_has_one_example_that_parses() {
        let examples: Vec<_> = GROUPS.iter().flat_map(|(_, examples)| *examples).collect();
        for example in &examples {
            let words = shlex::split(example.rsplit("| ").next().unwrap()).unwrap();
            Cli::try_parse_from(words).unwrap_or_else(|wrong| panic!("{example}: {wrong}"));
        }
        let table = Cli::command();
        let names: BTreeSet<_> = table.get_subcommands().map(Command::get_name).collect();
        assert_eq!(examples.iter().map(|example| name_in(example)).collect::<BTreeSet<_>>(), names);
        assert_eq!(examples.len(), names.len());
        table.debug_assert();
    }
}
