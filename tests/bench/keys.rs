//! Each key operation, in turns with the official Python SDK doing the same.

use std::hint::black_box;

use agenttool_sdk::{
    ExposeSecret,
    keys::{
        Envelope, Phrase, PublicKey, scheme,
        work::{Challenge, DEFAULT_BITS},
    },
};

use crate::{
    Result,
    python::{Python, compare},
};

pub(crate) fn keys() -> Result {
    let python = &mut Python::start("keys.py", &[])?;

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
