//! `keys`, `register`, `recover`, `login`, `logout` and `grant`, with the sealed file.
//! `tests/interop` has a real keyring and a real terminal.

use std::{cell::RefCell, os::unix::net::UnixListener};

use agenttool_sdk::{ExposeSecret, sandbox::Sandbox, secret_shapes};
use serde_json::Value;

use crate::support::{Outcome, Run, User, assert_has, assert_lacks, injected, utf16};

/// BIP39's public test phrases.
const PHRASE: &str = "legal winner thank year wave sausage worth useful legal winner thank yellow";
const OTHER_PHRASE: &str = "zoo zoo zoo zoo zoo zoo zoo zoo zoo zoo zoo wrong";
const SEAL: &str = "correct horse battery staple";
const SEALED_FILE: &str = ".local/share/agenttool-connect/secrets.sealed";

/// A machine with a project `app`, which keeps all that the program prints.
struct Machine {
    user: User,
    printed: RefCell<String>,
}

impl Machine {
    fn new() -> Self {
        let user = User::new();
        user.repository("app");
        Self { user, printed: RefCell::default() }
    }

    fn connect(&self, line: &str) -> Run {
        self.user.connect(line).at("app").env("SEAL", SEAL).env("RUST_LOG", "trace")
    }

    fn sealed(&self, line: &str) -> Run {
        self.connect(line).args("--store-passphrase-env SEAL")
    }

    fn at(&self, sandbox: &Sandbox, line: &str) -> Run {
        self.user.write("ca.pem", sandbox.ca_pem());
        self.sealed(line).args("--ca-file ../ca.pem --origin").arg(sandbox.origin().as_str())
    }

    #[track_caller]
    fn ok(&self, run: Run) -> Outcome {
        let outcome = run.ok();
        self.printed.borrow_mut().extend([&*outcome.stdout, &outcome.stderr]);
        outcome
    }

    #[track_caller]
    fn json(&self, run: Run) -> Value {
        serde_json::from_str(&self.ok(run.args("--format json")).stdout).unwrap()
    }

    /// No token, phrase or passphrase was printed or written in the clear.
    fn assert_kept_secrets(&self) {
        let files = self
            .user
            .files()
            .into_values()
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        for text in files.chain([self.printed.take()]) {
            assert_eq!(secret_shapes::find(&text), None, "{text}");
            assert_lacks(&text, "sausage");
            assert_lacks(&text, SEAL);
        }
    }
}

#[test]
fn from_a_phrase_to_grants_and_back_on_a_new_machine() {
    let (first, second, sandbox) = (Machine::new(), Machine::new(), Sandbox::start().unwrap());
    let registered =
        first.json(first.at(&sandbox, "register --name fern --phrase-stdin").input(PHRASE));
    assert_eq!(registered["outcome"], "registered");
    let context = || first.json(first.connect(""))["hosted"]["receipt"].clone();
    assert_eq!(context()["identity_id"], registered["identity_id"]);

    let saved = first.json(first.connect("grant issue --save"))["grant"]["grant_id"].clone();
    assert_eq!(context()["authorization"]["grant_id"], saved);
    let renewed =
        first.json(first.connect("grant renew --lifetime 24h"))["grant"]["grant_id"].clone();
    assert_eq!(context()["authorization"]["grant_id"], renewed);
    assert!(
        first.json(first.connect("grant show").arg(saved.as_str().unwrap()))["grant"]["revoked_at"]
            .is_string()
    );
    assert_has(&first.ok(first.connect("grant list")).stdout, &["live", "revoked"]);

    assert_has(
        &first.ok(first.connect("grant revoke").arg(renewed.as_str().unwrap())).stderr,
        &["grant renew"],
    );
    assert_has(
        &first.ok(first.connect("hook --harness codex")).stdout,
        &["HTTP 401", "connect grant renew"],
    );
    first.ok(first.connect("grant renew"));
    assert_lacks(&first.ok(first.connect("hook --harness codex")).stdout, "unavailable");

    let recovered = second
        .json(second.at(&sandbox, "recover --phrase-stdin --device-label laptop").input(PHRASE));
    assert_eq!(
        (&recovered["project_id"], &recovered["identity_id"]),
        (&registered["project_id"], &registered["identity_id"])
    );
    assert_eq!(second.json(second.connect(""))["hosted"]["status"], "selected");
    assert_eq!(second.json(second.connect("keys show")), first.json(first.connect("keys show")));

    assert_has(&first.ok(first.connect("logout")).stdout, &["does not revoke"]);
    assert_eq!(first.json(first.connect(""))["hosted"]["status"], "offline");
    assert_eq!(first.json(first.at(&sandbox, "recover"))["identity_id"], registered["identity_id"]);
    first.assert_kept_secrets();
    second.assert_kept_secrets();
}

#[test]
fn a_lost_registration_reply_never_makes_a_second_project() {
    let (machine, sandbox) = (Machine::new(), Sandbox::start().unwrap());
    sandbox.lose_reply_to("/register/agent");
    let lost = machine
        .at(&sandbox, "register --name fern --phrase-stdin")
        .input(PHRASE)
        .fails(1, "REQUEST_FAILED");
    assert_has(&lost, &["the phrase is stored", "again"]);
    assert_eq!(sandbox.identity_count(), 2);
    assert_has(
        &machine.ok(machine.at(&sandbox, "register --name fern")).stdout,
        &["registered already", "will now reach"],
    );
    assert_eq!(sandbox.identity_count(), 2);
}

#[test]
fn a_lost_grant_is_revoked_and_replaced() {
    let (machine, sandbox) = (Machine::new(), Sandbox::start().unwrap());
    machine.ok(machine.at(&sandbox, "login").input(sandbox.bearer().expose_secret()));
    sandbox.lose_reply_to("-grants");
    let issued = machine.json(machine.connect("grant issue --save"))["grant"].clone();
    let grants = machine.json(machine.connect("grant list"))["grants"].as_array().unwrap().clone();
    assert_eq!(
        (grants.len(), grants.iter().filter(|grant| grant["revoked_at"].is_null()).collect()),
        (2, vec![&issued])
    );
    machine.connect("grant issue --lifetime 25h").fails(1, "INVALID_REQUEST");
}

#[test]
fn login_finds_the_ids_and_binds_this_project_only() {
    let (machine, sandbox) = (Machine::new(), Sandbox::start().unwrap());
    let key = format!("{}\r\n", sandbox.bearer().expose_secret());
    sandbox.remember("Deploys run on Tuesdays.");
    machine.user.repository("other");
    machine.user.connect("install --harness generic").at("other").ok();
    machine.ok(machine.connect("install --harness codex"));

    machine.user.write("ca.pem", sandbox.ca_pem());
    let before = machine.user.files();
    assert_has(
        &machine.at(&sandbox, "login").input("at_wrong").fails(1, "REMOTE_REFUSED"),
        &["401 unauthorized"],
    );
    machine
        .at(&sandbox, "login --project-id 11111111-0000-4000-8000-000000000000")
        .input(&*key)
        .fails(1, "RESPONSE_SUBJECT_MISMATCH");
    machine.sealed("login").input(&*key).fails(2, "INVALID_ORIGIN");
    assert_eq!(machine.user.files(), before);

    let identity = sandbox.subject().identity_id.to_string();
    assert_has(
        &machine.ok(machine.at(&sandbox, "login").input(utf16(&key))).stdout,
        &[&identity, "app only", "will now reach"],
    );
    assert_has(&machine.ok(machine.connect("hook --harness codex")).stdout, &["Tuesdays"]);
    assert_lacks(&machine.user.connect("").at("other").ok().stdout, "Tuesdays");
    assert_has(&machine.user.read("app/.codex/config.toml"), &["\"SEAL\""]);

    let second = sandbox.add_identity("second").identity_id.to_string();
    machine.ok(machine.connect("logout"));
    assert_has(
        &machine.at(&sandbox, "login").input(&*key).fails(1, "IDENTITY_UNRESOLVED"),
        &[&identity, &second, "--identity-id"],
    );
    assert_eq!(
        machine.json(machine.at(&sandbox, "login").arg("--identity-id").arg(&second).input(&*key))
            ["identity_id"],
        second
    );
    machine.assert_kept_secrets();
}

#[test]
fn a_grant_logs_in_a_machine_that_has_no_key() {
    let (issuer, reader, sandbox) = (Machine::new(), Machine::new(), Sandbox::start().unwrap());
    sandbox.remember("Deploys run on Tuesdays.");
    issuer.ok(issuer
        .at(&sandbox, "login --credential-env KEY")
        .env("KEY", sandbox.bearer().expose_secret()));
    assert!(!issuer.user.path(SEALED_FILE).exists());
    let token =
        issuer.connect("grant issue").env("KEY", sandbox.bearer().expose_secret()).ok().stdout;

    reader.at(&sandbox, "login").input(&*token).fails(1, "IDENTITY_UNRESOLVED");
    reader.ok(reader
        .at(&sandbox, "login")
        .arg("--identity-id")
        .arg(sandbox.subject().identity_id.to_string())
        .input(token));
    assert_has(&reader.ok(reader.connect("")).stdout, &["Read under grant", "Tuesdays"]);
    reader.connect("grant renew").fails(1, "not_logged_in");
    reader.assert_kept_secrets();
}

#[test]
fn a_stored_credential_is_bound_to_its_origin() {
    let (machine, sandbox, other) =
        (Machine::new(), Sandbox::start().unwrap(), Sandbox::start().unwrap());
    machine.ok(machine.at(&sandbox, "login").input(sandbox.bearer().expose_secret()));
    machine.user.write("ca.pem", other.ca_pem());
    machine
        .connect("grant list --origin")
        .arg(other.origin().as_str())
        .fails(2, "EXPLICIT_CREDENTIAL_ENV_REQUIRED");
    machine.user.edit(
        ".config/agenttool-connect/bindings.json",
        sandbox.origin().as_str(),
        other.origin().as_str(),
    );
    assert_has(&machine.connect("").fails(1, "CREDENTIAL_UNAVAILABLE"), &["has no credential for"]);
    assert_eq!(other.request_count(), 0);
}

#[test]
fn with_no_keyring_or_a_silent_one_nothing_is_written_and_the_hook_goes_on() {
    let (user, sandbox) = (User::with_project("generic"), Sandbox::start().unwrap());
    user.connect("handoff --append").at("app").input("Next: migrate.").ok();
    user.write("ca.pem", sandbox.ca_pem());
    let login = || {
        user.connect("login --ca-file ../ca.pem --origin").arg(sandbox.origin().as_str()).at("app")
    };
    let before = user.files();
    let stderr = login().input(sandbox.bearer().expose_secret()).fails(1, "keyring_unavailable");
    assert_has(&stderr, &["no keyring", "--store file", "--credential-env"]);
    login()
        .args("--store file")
        .input(sandbox.bearer().expose_secret())
        .fails(2, "TERMINAL_REQUIRED");
    assert_eq!(user.files(), before);

    login().args("--credential-env KEY").env("KEY", sandbox.bearer().expose_secret()).ok();
    user.edit(
        ".config/agenttool-connect/bindings.json",
        r#""env": "KEY""#,
        r#""stored": { "store": "keyring", "label": "bearer" }"#,
    );
    let _never_answers = UnixListener::bind(user.path("bus")).unwrap();
    let run = |line| {
        user.connect(line)
            .at("app")
            .env("DBUS_SESSION_BUS_ADDRESS", format!("unix:path={}", user.path("bus").display()))
    };
    assert_has(
        injected(&run("hook --harness codex").json()),
        &["keyring gave no answer", "Next: migrate."],
    );
    assert_has(&run("--offline").ok().stdout, &["Next: migrate."]);
}

#[test]
fn a_pasted_phrase_works_and_showing_it_stores_nothing() {
    let user = User::new();
    let show =
        |phrase: Vec<u8>| user.connect("keys show --phrase-stdin --format json").input(phrase);
    let keys = show(PHRASE.into()).json();
    assert_eq!(keys["signing_public_key"].as_str().unwrap().len(), 44);
    let numbered: String = (1..)
        .zip(PHRASE.split(' '))
        .map(|(number, word)| format!("{number}. {}\r\n", word.to_uppercase()))
        .collect();
    assert_eq!(show(utf16(&numbered)).json(), keys);
    assert_ne!(
        show(PHRASE.into()).args("--passphrase-env EXTRA").env("EXTRA", "TREZOR").json(),
        keys
    );

    let stderr = show(PHRASE.replace("wave", "wavy").into()).fails(1, "invalid_phrase");
    assert_has(&stderr, &["5"]);
    assert_lacks(&stderr, "wav");
    assert!(user.files().is_empty());
}

#[test]
fn a_key_is_never_overwritten_and_its_passphrase_is_checked() {
    let machine = Machine::new();
    let import = |phrase, flags| {
        machine
            .sealed("keys import --phrase-stdin")
            .args(flags)
            .input(phrase)
            .env("EXTRA", "TREZOR")
    };
    let keys = machine.json(import(PHRASE, "--passphrase-env EXTRA"));
    let before = machine.user.files();
    machine.ok(import(PHRASE, "--passphrase-env EXTRA"));
    import(PHRASE, "").fails(1, "key_exists");
    import(OTHER_PHRASE, "").fails(1, "key_exists");
    assert_eq!((machine.user.files(), machine.user.mode(SEALED_FILE)), (before, 0o600));
    machine.ok(import(OTHER_PHRASE, "--key other"));

    let show =
        |passphrase| machine.sealed("keys show --passphrase-env EXTRA").env("EXTRA", passphrase);
    assert_eq!(machine.json(show("TREZOR")), keys);
    show("trezor").fails(1, "key_unavailable");
    for needs_terminal in ["keys show", "keys new --key third", "keys export"] {
        machine.sealed(needs_terminal).fails(2, "TERMINAL_REQUIRED");
    }
    machine.assert_kept_secrets();
}

#[test]
fn a_signature_verifies_for_its_message_alone() {
    let user = User::new();
    user.write("message", "Release 1.0");
    let signed =
        user.connect("keys sign message --phrase-stdin --format json").input(PHRASE).json();
    let text = |name: &str| signed[name].as_str().unwrap().to_owned();
    let verify = || {
        user.connect("keys verify --public-key")
            .arg(text("signing_public_key"))
            .arg("--signature")
            .arg(text("signature"))
    };
    verify().input("Release 1.0").ok();
    verify().arg("--digest").arg(text("digest")).ok();
    verify().input("Release 1.1").fails(1, "invalid_signature");
    assert_ne!(text("digest"), agenttool_sdk::Digest::of("Release 1.0").to_string());
}

#[test]
fn a_sealed_file_of_format_1_opens_and_a_bad_one_is_left_untouched() {
    let machine = Machine::new();
    let stored = include_str!("../fixtures/secrets-v1.sealed");
    machine.user.write(SEALED_FILE, stored.replace('\n', "\r\n"));
    assert_eq!(
        machine.json(machine.sealed("keys show")),
        machine.json(machine.connect("keys show --phrase-stdin").input(PHRASE))
    );
    machine.sealed("keys show").env("SEAL", "wrong").fails(1, "sealed_file_unavailable");

    for (text, code) in [
        (stored.replace("sealed/v1", "sealed/v2"), "NEWER_FORMAT"),
        (stored.replace("\"passes\":3", "\"passes\":3 "), "sealed_file_unavailable"),
        (stored.replace("65536", "4000000000"), "sealed_file_unavailable"),
        (stored[..stored.len() - 9].to_owned(), "sealed_file_unavailable"),
        (String::new(), "sealed_file_unavailable"),
    ] {
        machine.user.write(SEALED_FILE, &text);
        machine.sealed("keys import --phrase-stdin --key other").input(OTHER_PHRASE).fails(1, code);
        assert_eq!(machine.user.read(SEALED_FILE), text);
    }
}

#[test]
fn another_login_never_silently_loses_the_stored_key() {
    let (machine, sandbox, other) =
        (Machine::new(), Sandbox::start().unwrap(), Sandbox::start().unwrap());
    machine.ok(machine.at(&sandbox, "login").input(sandbox.bearer().expose_secret()));
    machine
        .at(&sandbox, "register --name fern --phrase-stdin")
        .input(PHRASE)
        .fails(1, "binding_mismatch");
    machine.connect("install --harness generic --credential-env KEY").fails(1, "binding_mismatch");
    machine.ok(machine.connect("grant renew --store file"));
    assert_eq!(
        (&machine.json(machine.connect(""))["hosted"]["status"], sandbox.identity_count()),
        (&"selected".into(), 1)
    );

    let elsewhere = || machine.at(&other, "login").input(other.bearer().expose_secret());
    assert_has(&elsewhere().fails(1, "binding_mismatch"), &["connect logout"]);
    assert_has(
        &machine.ok(machine.connect("logout").env("SEAL", "forgotten")).stderr,
        &["still in that store"],
    );
    machine.ok(elsewhere());
}

#[test]
fn a_project_keeps_to_the_key_that_it_registered() {
    let (machine, sandbox) = (Machine::new(), Sandbox::start().unwrap());
    machine.ok(machine.sealed("keys import --phrase-stdin").input(OTHER_PHRASE));
    machine
        .ok(machine.at(&sandbox, "register --name fern --phrase-stdin --key work").input(PHRASE));
    machine
        .connect("hosted vault put note --key default")
        .input("value")
        .fails(1, "key_unavailable");
    machine.ok(machine.connect("hosted vault put note").input("value"));
    assert_eq!(
        machine.connect("hosted vault get note --phrase-stdin").input(PHRASE).ok().stdout,
        "value"
    );
}

#[test]
fn a_stored_key_is_erased_only_when_that_is_asked_for() {
    let (machine, sandbox) = (Machine::new(), Sandbox::start().unwrap());
    let bearer = sandbox.bearer();
    let log_in = || machine.ok(machine.at(&sandbox, "login").input(bearer.expose_secret()));
    log_in();
    machine.user.repository("app/vendor/inner");
    let before = machine.user.files();
    machine.connect("bindings remove").fails(1, "binding_mismatch");
    machine.connect("logout").at("vendor/inner").fails(1, "binding_mismatch");
    let passing =
        machine.at(&sandbox, "login --credential-env KEY").env("KEY", bearer.expose_secret());
    passing.fails(1, "binding_mismatch");
    assert_eq!(machine.user.files(), before);

    assert_eq!(machine.json(machine.connect("logout").at("vendor"))["logged_out"], true);
    log_in();
    let sealed = machine.user.read(SEALED_FILE);
    machine.ok(machine.connect("bindings remove --logout"));
    assert!(machine.user.read(SEALED_FILE).len() < sealed.len());
}

#[test]
fn a_phrase_is_removed_only_by_its_public_key() {
    let machine = Machine::new();
    let import = |phrase| machine.sealed("keys import --phrase-stdin").input(phrase);
    let public =
        machine.json(import(OTHER_PHRASE))["signing_public_key"].as_str().unwrap().to_owned();
    import(PHRASE).fails(1, "key_exists");
    assert_has(&machine.sealed("keys remove").fails(2, "INVALID_OPTION"), &[&public]);
    machine.ok(machine.sealed(&format!("keys remove --confirm {public}")));
    machine.ok(import(PHRASE));
    machine.sealed(&format!("keys remove --confirm {public}")).fails(2, "INVALID_OPTION");
    machine.assert_kept_secrets();
}
