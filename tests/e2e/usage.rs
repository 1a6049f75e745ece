//! Wrong usage, help and pipes.

use std::io;

use crate::support::{Outcome, User, assert_has, assert_lacks};

const IDS: &str = "--project-id a1b2c3d4-0000-4000-8000-00000000000a --identity-id e5f6a7b8-0000-4000-8000-00000000000b";

#[test]
fn wrong_usage_exits_2_with_its_code() {
    let user = User::with_notes();
    for (line, code) in [
        ("", "MISSING_DIRECTORY"),
        ("render", "MISSING_DIRECTORY"),
        ("rendr --dir notes", "INVALID_COMMAND"),
        ("render --dri notes", "INVALID_OPTION"),
        ("render --dir notes extra", "INVALID_OPTION"),
        ("--dir notes render", "INVALID_OPTION"),
        ("render --dir a --dir b", "DUPLICATE_OPTION"),
        ("--dir a --dir b", "INVALID_OPTION"),
        ("render --dir", "MISSING_OPTION_VALUE"),
        ("--dir", "INVALID_OPTION_VALUE"),
        ("render --dir 'a\nb'", "INVALID_OPTION_VALUE"),
        ("render --dir notes --format xml", "INVALID_FORMAT"),
        ("--dir notes --timeout soon", "INVALID_OPTION_VALUE"),
        ("--dir notes --project-id 7", "INVALID_PROJECT"),
        ("--dir notes --identity-id 7", "INVALID_IDENTITY"),
        ("--dir notes --authentication basic", "INVALID_AUTHENTICATION"),
        ("--dir notes --offline --origin https://127.0.0.1:1/v1", "INVALID_ORIGIN"),
        ("--dir notes --offline --save-snapshot s", "INVALID_OPTION"),
        ("--dir notes --save-snapshot s", "INVALID_OPTION"),
        (&format!("--dir notes {IDS} --credential-env KEY"), "INVALID_ORIGIN"),
        (
            &format!("--dir notes {IDS} --origin https://127.0.0.1:1"),
            "EXPLICIT_CREDENTIAL_ENV_REQUIRED",
        ),
        (&format!("--dir notes {IDS} --credential-env A --credential-file b"), "INVALID_OPTION"),
    ] {
        user.connect(line).fails(2, code);
    }
}

#[test]
fn a_secret_in_the_wrong_place_is_not_echoed() {
    let user = User::with_notes();
    let target = format!("--dir notes {IDS} --origin https://127.0.0.1:1");
    for line in [
        "Hunter2Secret",
        "render Hunter2Secret",
        "--token=Hunter2Secret",
        "--Hunter2Secret",
        "--offline=Hunter2Secret",
        "--format Hunter2Secret",
        "--project-id Hunter2Secret",
        "--timeout Hunter2Secret",
        "--dir notes --offline --origin https://me:Hunter2Secret@127.0.0.1:1",
        &format!("{target} --credential-env Hunter2Secret"),
        &format!("{target} --credential-env Hunter2Secret-"),
        &format!("{target} --credential-file Hunter2Secret"),
        &format!("{target} --credential-command Hunter2Secret"),
        &format!("--dir at_Hunter2Secret{}", "x".repeat(30)),
    ] {
        let outcome = user.connect(line).finish();
        assert_ne!(outcome.exit, Some(0), "{line}");
        assert_lacks(&(outcome.stdout + &outcome.stderr), "Hunter2Secret");
    }
}

#[test]
fn help_and_version_go_to_stdout() {
    let user = User::new();
    assert_has(
        &user.connect("--help").ok().stdout,
        &["Notes:", "$ connect init", "Other agents:", "demo", "--origin"],
    );
    assert_has(&user.connect("watch --help").ok().stdout, &["--once", "Example:"]);
    assert_has(&user.connect("render -h").ok().stdout, &["Print the local notes", "--dir"]);
    assert_has(&user.connect("--version").ok().stdout, &[env!("CARGO_PKG_VERSION")]);
}

#[test]
fn a_closed_pipe_is_not_an_error() {
    let user = User::with_notes();
    let (reader, writer) = io::pipe().unwrap();
    drop(reader);
    let mut run = user.connect("render --dir notes");
    run.command.stdout(writer);
    let outcome = Outcome::of(run.spawn());
    assert_eq!((outcome.exit, outcome.stderr.as_str()), (Some(0), ""));
}

#[test]
fn bash_completes_commands_flags_and_values() {
    let user = User::new();
    user.write("completions", user.connect("completions bash").ok().stdout);
    for (typed, offered) in [
        ("rec", "recover records"),
        ("task cl", "claim"),
        ("mail send --pri", "--priority"),
        ("install --harness c", "claude-code codex cursor"),
    ] {
        let script = format!(
            "source completions; COMP_WORDS=(connect {typed}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); \
             _connect connect ${{COMP_WORDS[-1]}} ${{COMP_WORDS[-2]}}; echo ${{COMPREPLY[*]}}"
        );
        assert_eq!(user.run("bash").arg("-c").arg(script).ok().stdout.trim(), offered);
    }
    for shell in ["zsh", "fish", "powershell", "elvish"] {
        assert_has(&user.connect("completions").arg(shell).ok().stdout, &["wake-on-mail"]);
    }
}

#[test]
fn only_prose_may_have_line_breaks() {
    let user = User::with_notes();
    user.connect("records add --store s").input("Deploys run on Tuesdays.").ok();
    for line in [
        "records search --store s 'when\r\n\tdeploy'",
        "--dir notes --store s --recall 'when\ndeploy'",
    ] {
        assert_has(&user.connect(line).ok().stdout, &["Tuesdays"]);
    }
    user.connect("task report t-00000000 'a\nb' --agent a --journal j").fails(1, "task_not_found");
    user.connect("records search deploy --store 's\r'").fails(2, "INVALID_OPTION_VALUE");
}
