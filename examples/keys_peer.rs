//! Signs, seals and opens with the `keys` module on behalf of another program: one JSON request a
//! line in, one JSON reply a line out. The interop tests set it against the official Python SDK.
//!
//! ```sh
//! echo '{"do": "generate"}' | cargo run --example keys_peer
//! ```
//!
//! Phrases cross the pipe in the clear, so give it throwaway ones.

use std::io::{self, Write};

use agenttool_sdk::{
    BoxError, ExposeSecret, Timestamp,
    keys::{
        BoxPublicKey, Encrypted, Envelope, Phrase, PublicKey, Registration, RegistrationRequest,
        Runtime, Seed, Thought, ThoughtVersion, scheme, work::Challenge,
    },
};
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
enum Request {
    /// Makes a phrase.
    Generate,
    /// Takes on the keys that later requests use.
    Become {
        phrase: String,
        passphrase: String,
        device: u32,
    },
    Encrypt {
        text: String,
    },
    Decrypt {
        value: Encrypted,
    },
    WriteThought {
        strand: String,
        text: String,
        kind: Option<String>,
        v2: bool,
    },
    ReadThought {
        strand: String,
        thought: Thought,
        author: PublicKey,
    },
    Send {
        to_did: String,
        to_key: BoxPublicKey,
        text: String,
    },
    Receive {
        id: String,
        envelope: Envelope,
        sender: PublicKey,
    },
    Prove {
        did: String,
        method: String,
        url: String,
        body: String,
        sequence: u64,
        timestamp: Timestamp,
    },
    Register {
        name: String,
        capabilities: Vec<String>,
        runtime: Runtime,
        nonce: String,
        bits: u32,
    },
    Admit {
        request: Box<RegistrationRequest>,
        bits: u32,
    },
}

fn main() -> Result<(), BoxError> {
    let mut seed = Phrase::generate().seed("");
    for line in io::stdin().lines() {
        let reply = answer(&mut seed, serde_json::from_str(&line?)?);
        writeln!(io::stdout(), "{}", reply.unwrap_or_else(|error| json!({"error": error.code()})))?;
    }
    Ok(())
}

fn answer(seed: &mut Seed, request: Request) -> agenttool_sdk::Result<Value> {
    let key = seed.signing_key();
    Ok(match request {
        Request::Generate => json!(Phrase::generate().to_secret().expose_secret()),
        Request::Become { phrase, passphrase, device } => {
            *seed = phrase.parse::<Phrase>()?.seed(&passphrase);
            json!({
                "signing": seed.signing_key().public(),
                "box": seed.box_key().public(),
                "bridge": seed.bridge_key(device)?.public(),
                "wallet": seed.wallet_secret(device)?.expose_secret(),
            })
        }
        Request::Encrypt { text } => json!(seed.vault_key().encrypt(&text)),
        Request::Decrypt { value } => json!(seed.vault_key().decrypt(&value)?),
        Request::WriteThought { strand, text, kind, v2 } => {
            let version = if v2 { ThoughtVersion::V2 } else { ThoughtVersion::V1 };
            let payload = seed.master_key().encrypt(&text);
            json!(Thought::sign_as(version, &key, &strand, payload, kind.as_deref())?)
        }
        Request::ReadThought { strand, thought, author } => {
            let v2 = thought.verify(&author, &strand)? == ThoughtVersion::V2;
            json!({"text": seed.master_key().decrypt(&thought.payload)?, "v2": v2})
        }
        Request::Send { to_did, to_key, text } => {
            json!(Envelope::sign(&key, &to_did, to_key.seal(&text)?)?)
        }
        Request::Receive { id, envelope, sender } => {
            let text = envelope.open(&sender, &seed.box_key())?;
            json!({"text": text, "cosignature": envelope.cosign(&key, &id)?})
        }
        Request::Prove { did, method, url, body, sequence, timestamp } => {
            let target = scheme::request_target(&url)?;
            let write = scheme::authority_mutation(
                &did,
                &method,
                &target,
                body.as_bytes(),
                sequence,
                timestamp,
            )?;
            json!({
                "discovery": key.sign(&scheme::discovery(&key.public(), timestamp)),
                "recovery": key.sign(&scheme::recovery(&did, &key.public(), timestamp)?),
                "write": key.sign(&write),
                "read": key.sign(&scheme::authority_read(&did, &target, sequence, timestamp)?),
            })
        }
        Request::Register { name, capabilities, runtime, nonce, bits } => {
            let timestamp = Timestamp::now();
            let challenge =
                Challenge { key: key.public(), display_name: name.clone(), timestamp, bits };
            let work = challenge.solve(|_| {})?;
            let registration = Registration {
                display_name: name,
                capabilities,
                runtime,
                ..Registration::default()
            };
            json!(registration.sign(&key, &seed.box_key().public(), timestamp, &nonce, &work)?)
        }
        Request::Admit { request, bits } => {
            request.verify()?;
            json!({"worked": request.challenge(bits).is_met_by(&request.pow_nonce)})
        }
    })
}
