//! A user with an empty home directory, and the program as that user runs it.

pub(crate) mod relay;
pub(crate) mod running;
pub(crate) mod wire;

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    fs::{self, File},
    io::Write,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    time::{Duration, SystemTime},
};

use agenttool_sdk::{ExposeSecret, Subject, sandbox::Sandbox};
use serde_json::Value;
use tempfile::TempDir;

pub(crate) const BINARY: &str = env!("CARGO_BIN_EXE_connect");

pub(crate) struct User {
    _home: TempDir,
    pub(crate) home: PathBuf,
}

impl User {
    pub(crate) fn new() -> Self {
        let home = tempfile::tempdir().unwrap();
        Self { home: home.path().canonicalize().unwrap(), _home: home }
    }

    /// A user with a folder `notes` whose handoff says "Next: migrate."
    pub(crate) fn with_notes() -> Self {
        let user = Self::new();
        user.connect("init --dir notes").ok();
        user.write("notes/handoff.md", "Next: migrate.\n");
        user
    }

    /// A user with a Git repository `app` that has `host` installed.
    pub(crate) fn with_project(host: &str) -> Self {
        let user = Self::new();
        user.repository("app");
        user.connect("install --harness").arg(host).at("app").ok();
        user
    }

    pub(crate) fn repository(&self, relative: &str) {
        fs::create_dir_all(self.path(relative)).unwrap();
        self.git(relative, "init --initial-branch main");
        self.git(relative, "commit --allow-empty --message first");
    }

    pub(crate) fn git(&self, folder: &str, line: &str) -> String {
        self.run("git")
            .args("-c user.name=test -c user.email=test@example.test")
            .args(line)
            .at(folder)
            .ok()
            .stdout
    }

    /// The notes folder of a bound project.
    pub(crate) fn notes_of(&self, project: &str) -> String {
        self.connect("status").at(project).json()["binding"]["notes"].as_str().unwrap().to_owned()
    }

    pub(crate) fn json(&self, relative: &str) -> Value {
        serde_json::from_str(&self.read(relative)).unwrap()
    }

    /// `program`, run in the home directory with only `HOME` and `PATH` set.
    pub(crate) fn run(&self, program: impl AsRef<OsStr>) -> Run {
        let mut command = Command::new(program);
        command.env_clear().env("HOME", &self.home).env("PATH", std::env::var_os("PATH").unwrap());
        // Else the keyring of whoever runs the tests would be found in its usual place.
        command.env("DBUS_SESSION_BUS_ADDRESS", "unix:path=/nonexistent");
        command
            .current_dir(&self.home)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        Run { command, input: Vec::new() }
    }

    pub(crate) fn connect(&self, line: &str) -> Run {
        self.run(BINARY).args(line)
    }

    /// The flags that read `subject` from `origin`, with the credential in `$KEY`.
    pub(crate) fn flags(origin: &str, subject: Subject) -> String {
        let Subject { project_id, identity_id, .. } = subject;
        format!(
            "--dir notes --origin {origin} --project-id {project_id} --identity-id {identity_id}"
        )
    }

    /// `command` with all that it needs to read from the sandbox.
    pub(crate) fn against(&self, sandbox: &Sandbox, command: &str) -> Run {
        self.write("ca.pem", sandbox.ca_pem());
        self.connect(command)
            .args(&Self::flags(sandbox.origin().as_str(), sandbox.subject()))
            .args("--credential-env KEY --ca-file ca.pem")
            .env("KEY", sandbox.bearer().expose_secret())
    }

    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        self.home.join(relative)
    }

    pub(crate) fn write(&self, relative: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        fs::write(self.path(relative), bytes).unwrap();
    }

    pub(crate) fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    pub(crate) fn edit(&self, relative: &str, from: &str, to: &str) {
        let text = self.read(relative);
        assert!(text.contains(from), "{from} is not in {text}");
        self.write(relative, text.replacen(from, to, 1));
    }

    pub(crate) fn mode(&self, relative: &str) -> u32 {
        fs::metadata(self.path(relative)).unwrap().permissions().mode() & 0o777
    }

    pub(crate) fn chmod(&self, relative: &str, mode: u32) {
        fs::set_permissions(self.path(relative), PermissionsExt::from_mode(mode)).unwrap();
    }

    pub(crate) fn backdate(&self, relative: &str, age: Duration) {
        File::open(self.path(relative)).unwrap().set_modified(SystemTime::now() - age).unwrap();
    }

    /// Every file and folder under the home directory, to show that nothing changed.
    pub(crate) fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        fn walk(folder: &Path, found: &mut BTreeMap<PathBuf, Vec<u8>>) {
            for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
                let kind = entry.file_type().unwrap();
                let bytes =
                    if kind.is_file() { fs::read(entry.path()).unwrap() } else { Vec::new() };
                found.insert(entry.path(), bytes);
                if kind.is_dir() {
                    walk(&entry.path(), found);
                }
            }
        }
        let mut found = BTreeMap::new();
        walk(&self.home, &mut found);
        found
    }
}

#[must_use]
pub(crate) struct Run {
    pub(crate) command: Command,
    input: Vec<u8>,
}

impl Run {
    pub(crate) fn args(mut self, line: &str) -> Self {
        self.command.args(shlex::split(line).unwrap());
        self
    }

    pub(crate) fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.command.arg(argument);
        self
    }

    pub(crate) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub(crate) fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.input = bytes.into();
        self
    }

    /// Runs in a folder under the home directory.
    pub(crate) fn at(mut self, relative: &str) -> Self {
        let folder = self.command.get_current_dir().unwrap().join(relative);
        self.command.current_dir(folder);
        self
    }

    pub(crate) fn spawn(mut self) -> Child {
        self.command.spawn().unwrap()
    }

    pub(crate) fn finish(mut self) -> Outcome {
        let mut child = self.command.spawn().unwrap();
        // A command that refuses early closes its input unread.
        let _ = child.stdin.take().unwrap().write_all(&self.input);
        Outcome::of(child)
    }

    #[track_caller]
    pub(crate) fn ok(self) -> Outcome {
        let outcome = self.finish();
        assert_eq!(outcome.exit, Some(0), "{outcome:#?}");
        outcome
    }

    #[track_caller]
    pub(crate) fn json(self) -> Value {
        serde_json::from_str(&self.ok().stdout).unwrap()
    }

    /// Requires the shape of every failure, and gives its stderr.
    #[track_caller]
    pub(crate) fn fails(self, exit: i32, code: &str) -> String {
        let outcome = self.finish();
        let lines: Vec<_> = outcome.stderr.lines().collect();
        assert!(
            outcome.exit == Some(exit)
                && outcome.stdout.is_empty()
                && matches!(lines[..], [.., error, hint]
                    if error.starts_with(&format!("error[{code}]: ")) && hint.starts_with("hint: ")),
            "wanted exit {exit} and {code}: {outcome:#?}"
        );
        outcome.stderr
    }
}

#[derive(Debug)]
pub(crate) struct Outcome {
    pub(crate) exit: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Outcome {
    pub(crate) fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            exit: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

#[track_caller]
pub(crate) fn assert_has(text: &str, parts: &[&str]) {
    let mut rest = text;
    for part in parts {
        let Some(at) = rest.find(part) else {
            panic!("{part:?} is missing or out of order in:\n{text}")
        };
        rest = &rest[at + part.len()..];
    }
}

#[track_caller]
pub(crate) fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} is in:\n{text}");
}

/// One slot's entry in a status or render.
pub(crate) fn source<'a>(report: &'a Value, slot: &str) -> &'a Value {
    report["sources"].as_array().unwrap().iter().find(|source| source["id"] == slot).unwrap()
}

pub(crate) fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// The text for the model in a hook's output, under any host's envelope.
pub(crate) fn injected(envelope: &Value) -> &str {
    envelope
        .get("additional_context")
        .unwrap_or(&envelope["hookSpecificOutput"]["additionalContext"])
        .as_str()
        .unwrap()
}

/// A made-up key, assembled here so that no scanner takes the source for a leak.
pub(crate) fn fake_key() -> String {
    format!("sk-ant-{}", "Ab3".repeat(20))
}
