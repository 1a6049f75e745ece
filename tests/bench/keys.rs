//! Each key operation, in turns with the official Python SDK doing the same.

use std::{
    hint::black_box,
    io::{BufRead, BufReader, Write},
    path::Path,
    process::{Child, ChildStdout, Command, Stdio},
    time::Duration,
};

use agenttool_sdk::{
    ExposeSecret,
    keys::{
        Envelope, Phrase, PublicKey, scheme,
        work::{Challenge, DEFAULT_BITS},
    },
};

use crate::{
    Result,
    measure::{Goal, per_call, race},
};

pub(crate) fn keys() -> Result {
    let mut python = Python::start()?;
    if python.is_none() {
        println!(
            "No ratios without the Python SDK. To get it: python3 -m venv target/venv && \
             target/venv/bin/pip install -r tests/interop/requirements.txt"
        );
    }
    let python = &mut python;

    let phrase = Phrase::generate().to_secret();
    let derive = || {
        let seed = phrase.expose_secret().parse::<Phrase>()?.seed("");
        let inbox = seed.box_key();
        Ok((seed.signing_key(), seed.master_key(), seed.vault_key(), inbox.public(), inbox))
    };
    compare(python, "phrase to all keys", 1.5, derive)?;
    let (key, cipher, _, address, inbox) = derive()?;

    let envelope = Envelope::sign(&key, "did:at:bench", address.seal("x")?)?;
    compare(python, "sign", 3.0, || {
        Ok(key.sign(&scheme::inbox_message(&envelope.to_did, &envelope.sealed)?).to_string())
    })?;
    let sender = key.public();
    compare(python, "verify", 2.0, || Ok(envelope.verify(black_box(&sender))?))?;

    let (kib, mib) = ("x".repeat(1 << 10), "x".repeat(1 << 20));
    compare(python, "encrypt 1 KiB", 3.0, || Ok(cipher.encrypt(&kib)))?;
    compare(python, "encrypt 1 MiB", 3.0, || Ok(cipher.encrypt(&mib)))?;

    let sealed = address.seal(&kib)?;
    compare(python, "seal 1 KiB", 1.0, || Ok(address.seal(&kib)?))?;
    compare(python, "open 1 KiB", 1.0, || Ok(inbox.open(&sealed)?))?;

    let challenge = Challenge {
        key: PublicKey::from_bytes([0; 32]),
        display_name: "bench".into(),
        timestamp: "2026-10-01T12:00:00.000Z".parse()?,
        bits: DEFAULT_BITS,
    };
    compare(python, "proof of work", 15.0, || Ok(challenge.solve(|_| {})?))?;
    println!("  ({} attempts)", challenge.solve(|_| {})?.parse::<u64>()? + 1);
    Ok(())
}

/// Times `ours` beside the job called `name` in `keys.py`, and prints one line.
fn compare<T>(
    python: &mut Option<Python>,
    name: &str,
    faster_by: f64,
    mut ours: impl FnMut() -> Result<T>,
) -> Result {
    let alone = per_call(&mut ours)?;
    let Some(python) = python else {
        println!("{name:<44} {alone:>9.2?}");
        return Ok(());
    };
    // Long enough that the pipe to Python adds nothing measurable to its time.
    let batch = (Duration::from_millis(10).div_duration_f64(alone) as u32).max(1);
    let mut our_batch = || (0..batch).try_for_each(|_| ours().map(|made| drop(black_box(made))));
    let [ours, theirs] =
        race(21, [&mut our_batch, &mut || python.run(batch, name)])?.map(|time| time / batch);
    let verdict = Goal::FasterBy(faster_by).judge(ours, theirs);
    println!("{name:<44} {ours:>9.2?}  python {theirs:.2?}  {verdict}");
    Ok(())
}

struct Python {
    child: Child,
    replies: BufReader<ChildStdout>,
}

impl Python {
    /// `keys.py`, if the project's virtual environment has the SDK.
    fn start() -> Result<Option<Self>> {
        let root = Path::new(env!("CARGO_MANIFEST_DIR"));
        let python = || Command::new(root.join("target/venv/bin/python"));
        if !python().args(["-c", "import agenttool"]).output().is_ok_and(|ran| ran.status.success())
        {
            return Ok(None);
        }
        let script = root.join("tests/bench/keys.py");
        let mut child =
            python().arg(script).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let replies = BufReader::new(child.stdout.take().ok_or("no pipe from Python")?);
        Ok(Some(Self { child, replies }))
    }

    fn run(&mut self, count: u32, job: &str) -> Result {
        let requests = self.child.stdin.as_mut().ok_or("no pipe to Python")?;
        requests.write_all(format!("{count} {job}\n").as_bytes())?;
        match self.replies.read_line(&mut String::new())? {
            0 => Err(format!("Python failed at `{job}`").into()),
            _ => Ok(()),
        }
    }
}

impl Drop for Python {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.child.wait();
    }
}
