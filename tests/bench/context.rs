//! The main job.

use std::{fs, path::Path};

use agenttool_sdk::{
    ExposeSecret, Subject, Timestamp, WorkingSet,
    context::PartialTarget,
    notes::{Folder, Manifest, Policy, Slot},
    sandbox::Sandbox,
};
use tempfile::TempDir;

use crate::{
    Result,
    measure::{Goal, compare, connect, per_call, run, system},
};

/// How many notes, and the bytes in each: a usual folder, and one that fills the largest budget.
pub(crate) const FOLDERS: [(usize, usize); 2] = [(3, 1024), (7, 4680)];

const ROOT_BUNDLES: [&str; 3] =
    ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"];

pub(crate) fn prose(bytes: usize) -> String {
    let line = "Run `cargo test` before a \"release\"; the queue drains on Tuesdays.\n";
    line.chars().cycle().take(bytes).collect()
}

/// A home directory with a folder `notes`, and the files that reading it opens.
pub(crate) fn home((count, bytes): (usize, usize)) -> Result<(TempDir, String)> {
    let (home, slots) = (tempfile::tempdir()?, &Slot::ALL[..count]);
    let mut manifest = Manifest::default();
    manifest.set_budget_bytes(*Manifest::BUDGET_BYTES.end())?;
    for &id in slots {
        manifest.set_policy(Policy { id, enabled: true, max_bytes: bytes, max_age_hours: None })?;
    }
    let folder = Folder::init(home.path().join("notes"), &manifest)?;
    let mut files = "notes/manifest.json".to_owned();
    for slot in slots {
        fs::write(folder.path().join(slot.file_name()), prose(bytes))?;
        files += &format!(" notes/{}", slot.file_name());
    }
    Ok((home, files))
}

fn service(record_bytes: usize) -> Result<Sandbox> {
    let sandbox = Sandbox::start()?;
    (0..8).for_each(|_| _ = sandbox.remember(prose(record_bytes)));
    Ok(sandbox)
}

fn hosted_read(home: &Path, sandbox: &Sandbox, flags: &str) -> Result<std::process::Command> {
    fs::write(home.join("ca.pem"), sandbox.ca_pem())?;
    let (origin, Subject { project_id, identity_id, .. }) = (sandbox.origin(), sandbox.subject());
    let target = format!("--origin {origin} --project-id {project_id} --identity-id {identity_id}");
    let mut command = connect(home, &format!("--dir notes {target} --credential-env KEY {flags}"));
    command.env("KEY", sandbox.bearer().expose_secret());
    Ok(command)
}

pub(crate) fn offline() -> Result {
    let goal = Goal::AtMostTimes(1.5);
    for size @ (count, bytes) in FOLDERS {
        let (kept, files) = home(size)?;
        let home = kept.path();
        run(&mut hosted_read(home, &service(1024)?, "--ca-file ca.pem --save-snapshot snapshot")?)?;
        for (flags, more) in
            [("", ""), (" --format json", ""), (" --snapshot snapshot", " snapshot")]
        {
            let ours = connect(home, &format!("--dir notes --offline{flags}"));
            let cat = system(home, "cat", &format!("{files}{more}"))?;
            compare(&format!("{count} x {bytes} B{flags}"), ours, cat, &goal, 8.0)?;
        }
    }
    Ok(())
}

pub(crate) fn hosted() -> Result {
    let public_roots = ROOT_BUNDLES.iter().find_map(|path| fs::read_to_string(path).ok());
    let public_roots = public_roots.ok_or("this system has no root bundle in a usual place")?;
    for record_bytes in [100, 1024] {
        let ((kept, _), sandbox) = (home(FOLDERS[0])?, service(record_bytes)?);
        let home = kept.path();
        fs::write(home.join("roots.pem"), public_roots.clone() + sandbox.ca_pem())?;
        fs::write(
            home.join("header"),
            format!("Authorization: Bearer {}", sandbox.bearer().expose_secret()),
        )?;
        let url = format!("{}{}", sandbox.origin(), sandbox.subject().path());
        let curl = || system(home, "curl", &format!("-qsSf --cacert roots.pem -H @header {url}"));

        let bundle = || {
            let mut ours = hosted_read(home, &sandbox, "")?;
            ours.env("SSL_CERT_FILE", "roots.pem");
            Result::Ok(ours)
        };
        let mut bundle_and_folder = bundle()?;
        bundle_and_folder.env("SSL_CERT_DIR", "/etc/ssl/certs");
        for (roots, ours) in [
            ("SSL_CERT_FILE", bundle()?),
            ("SSL_CERT_FILE and _DIR", bundle_and_folder),
            ("--ca-file", hosted_read(home, &sandbox, "--ca-file roots.pem")?),
        ] {
            compare(
                &format!("8 x {record_bytes} B, {roots}"),
                ours,
                curl()?,
                &Goal::FasterBy(3.5),
                12.0,
            )?;
        }
    }
    Ok(())
}

pub(crate) fn library() -> Result {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let sandbox = service(1024)?;
    let client = sandbox.client();
    for size @ (count, bytes) in FOLDERS {
        let (home, _) = home(size)?;
        let set = WorkingSet::folder(home.path().join("notes"));
        let offline = per_call(|| {
            Ok(set.offline(PartialTarget::default(), Timestamp::now())?.to_markdown())
        })?;
        let online = per_call(|| {
            Ok(runtime.block_on(set.fetch(&client, sandbox.subject()))?.to_markdown())
        })?;
        println!(
            "{count} x {bytes} B: offline {offline:.1?}; with 8 x 1024 B on an open connection {online:.1?}"
        );
    }
    Ok(())
}
