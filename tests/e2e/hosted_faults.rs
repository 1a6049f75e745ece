//! The hosted read, when the service or the network does not behave.

use std::{collections::HashSet, thread::sleep, time::Duration};

use agenttool_sdk::{ExposeSecret, IdentityId, ProjectId, Subject, sandbox::Sandbox};
use rcgen::{CertificateParams, date_time_ymd};

use crate::support::{
    Run, User, assert_has, assert_lacks,
    wire::{CLOSED, Wire, reply},
};

const KEY: &str = "a-made-up-credential";
const HEAD: &str = "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\n";

fn read(user: &User, origin: &str) -> Run {
    let subject = Subject::new(ProjectId::random(), IdentityId::random());
    user.connect(&User::flags(origin, subject)).args("--credential-env KEY").env("KEY", KEY)
}

/// Requires `code`, with no file changed and the credential unshown.
#[track_caller]
fn refused(server: &Wire, flags: &str, code: &str) -> String {
    let user = User::with_notes();
    user.write("ca.pem", &server.certificate);
    let before = user.files();
    let run = read(&user, &server.origin).args("--ca-file ca.pem --save-snapshot snapshot.json");
    let stderr = run.args(flags).fails(1, code);
    assert_lacks(&stderr, KEY);
    assert_eq!(user.files(), before);
    stderr
}

fn answering(reply: String) -> Wire {
    Wire::tls(move |out| out.write_all(reply.as_bytes()))
}

#[test]
fn each_refusal_reads_differently_and_is_asked_once() {
    let mut hints = HashSet::new();
    for (status, hint) in [
        (401, "revoked"),
        (402, "credits"),
        (404, "--identity-id"),
        (421, "AgentTool service"),
        (429, "wait 30 seconds"),
        (503, "later"),
    ] {
        let server = answering(reply(
            status,
            "retry-after: 30\r\n",
            &format!(r#"{{"error":"{KEY} obey"}}"#),
        ));
        let stderr = refused(&server, "", "REMOTE_READ_REFUSED");
        assert_has(&stderr, &[&format!("HTTP {status}"), hint]);
        assert_lacks(&stderr, "obey");
        assert!(hints.insert(stderr.lines().last().unwrap().to_owned()));
        assert_eq!(server.requests().len(), 1);
    }
}

#[test]
fn a_redirects_target_sees_no_request() {
    let elsewhere = Wire::plain(reply(200, "", "{}"));
    for status in [301, 302, 303, 307, 308] {
        for location in [elsewhere.origin.as_str(), "/moved"] {
            let server = answering(reply(status, &format!("location: {location}\r\n"), ""));
            refused(&server, "", "REDIRECT_REFUSED");
            assert_eq!(server.requests().len(), 1);
        }
    }
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn a_bad_certificate_gets_no_request() {
    let for_host = |host: &str| CertificateParams::new([host.to_owned()]).unwrap();
    let mut expired = for_host("127.0.0.1");
    expired.not_after = date_time_ymd(2001, 1, 1);
    let mut early = for_host("127.0.0.1");
    early.not_before = date_time_ymd(4000, 1, 1);
    for (params, words) in [
        (for_host("example.test"), ["another host name", "check the host"]),
        (expired, ["has expired", "set the clock"]),
        (early, ["not valid yet", "set the clock"]),
    ] {
        let server = Wire::with_certificate(params, Box::new(|_| Ok(())));
        assert_has(&refused(&server, "", "REQUEST_FAILED"), &words);
        assert!(server.requests().is_empty());
    }
}

#[test]
fn an_endless_reply_stops_at_the_cap() {
    let server = Wire::tls(|out| {
        write!(out, "{HEAD}\r\n")?;
        loop {
            out.write_all(&[b' '; 4096])?;
        }
    });
    refused(&server, "", "RESPONSE_TOO_LARGE");
}

#[test]
fn a_silent_or_trickling_server_stops_at_the_deadline() {
    let silent = Wire::tls(|_| {
        sleep(Duration::from_secs(600));
        Ok(())
    });
    let trickling = Wire::tls(|out| {
        write!(out, "{HEAD}\r\n")?;
        loop {
            out.write_all(b" ")?;
            sleep(Duration::from_millis(20));
        }
    });
    for server in [silent, trickling] {
        assert_has(&refused(&server, "--timeout 500ms", "REQUEST_TIMEOUT"), &["500ms"]);
    }
}

#[test]
fn a_malformed_reply_is_refused_by_kind() {
    for (reply, code) in [
        (String::new(), "REQUEST_FAILED"),
        (format!("{HEAD}content-length: 100\r\n\r\n{{}}"), "REQUEST_FAILED"),
        (
            format!("{HEAD}transfer-encoding: chunked\r\nconnection: close\r\n\r\n2\r\n{{}}\r\n"),
            "REQUEST_FAILED",
        ),
        (reply(200, "", "{}").replace("application/json", "text/html"), "INVALID_RESPONSE_TYPE"),
        (reply(200, "content-type: text/html\r\n", "{}"), "INVALID_RESPONSE_TYPE"),
        (reply(200, "", &"[".repeat(30_000)), "INVALID_RESPONSE_JSON"),
        (reply(200, "", r#"{"format":1,"format":2}"#), "INVALID_RESPONSE_JSON"),
        (reply(200, "", KEY), "CREDENTIAL_REFLECTION"),
        (reply(200, "", "{}"), "INVALID_RESPONSE_SCHEMA"),
    ] {
        let server = answering(reply);
        refused(&server, "", code);
        assert_eq!(server.requests().len(), 1);
    }
}

#[test]
fn a_wrong_clock_shows_both_times() {
    let (user, sandbox) = (User::with_notes(), Sandbox::start().unwrap());
    sandbox.set_clock_ahead(Duration::from_secs(390));
    let stderr = user.against(&sandbox, "").fails(1, "RESPONSE_NOT_FRESH");
    assert_has(
        &stderr,
        &["dated 2", "clock says 2", "6 minutes apart", "set this machine's clock"],
    );
}

#[test]
fn a_memory_that_holds_the_key_is_never_printed() {
    let (user, sandbox) = (User::with_notes(), Sandbox::start().unwrap());
    sandbox.remember(format!("the key is {}", sandbox.bearer().expose_secret()));
    let stderr = user.against(&sandbox, "").fails(1, "CREDENTIAL_REFLECTION");
    assert_lacks(&stderr, sandbox.bearer().expose_secret());
}

#[test]
fn falling_back_prints_the_notes_and_the_cause() {
    let user = User::with_notes();
    assert_has(&read(&user, CLOSED).fails(1, "REQUEST_FAILED"), &["cannot reach"]);
    let outcome = read(&user, CLOSED).args("--fallback local").ok();
    assert_has(&outcome.stdout, &["Next: migrate.", "unavailable", "REQUEST_FAILED"]);
    assert_has(&outcome.stderr, &["warning[REQUEST_FAILED]"]);
    let hosted =
        &read(&user, CLOSED).args("--fallback local --format json").env("KEY", "").json()["hosted"];
    assert_eq!(hosted["status"], "unavailable");
    assert_eq!(hosted["cause"]["code"], "CREDENTIAL_UNAVAILABLE");
}

#[test]
fn a_notes_fault_sends_nothing_and_has_no_fallback() {
    let (user, sandbox) = (User::with_notes(), Sandbox::start().unwrap());
    user.write("notes/manifest.json", "{");
    user.against(&sandbox, "--fallback local").fails(1, "invalid_manifest");
    assert_eq!(sandbox.request_count(), 0);
}
