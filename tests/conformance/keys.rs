//! Derivation, signatures and encryption, against both official SDKs and the service's verifiers.
//!
//! A key of the wrong length, a negative number or an unknown version cannot be passed to the SDK
//! at all, so those cases are refused here, where the input is converted to the SDK's types.

use std::path::Path;

use agenttool_sdk::{
    BoxError, Code, Digest, ExposeSecret,
    keys::{
        AesKey, BoxKey, BoxPublicKey, Encrypted, Envelope, Phrase, PublicKey, Registration,
        RegistrationRequest, Sealed, Seed, Signature, SigningKey, Thought, ThoughtVersion, scheme,
        wallet_index,
        work::{self, Challenge},
    },
};
use base64::prelude::*;
use libtest_mimic::Trial;
use serde_json::{Value, from_value, json};

use crate::{Difference, load, text, trials_of};

type Result<T = Value> = std::result::Result<T, BoxError>;

/// The files whose cases are all of the operation that the file is named after.
const OPERATIONS: &[&str] = &[
    "aes-decrypt",
    "aes-encrypt",
    "authority-mutation",
    "authority-read",
    "box-open",
    "box-seal",
    "derive-full",
    "derive-indexed",
    "discover",
    "inbox-cosign",
    "inbox-envelope",
    "inbox-verify",
    "mnemonic-check",
    "pow",
    "recover",
    "register",
    "register-request",
    "request-target",
    "thought-signature",
    "wallet-index",
];

/// The formats of AgentTool's published digests that concern keys, and the operation of each.
const FORMATS: &[(&str, &str)] = &[
    ("agenttool-pow/v1", "pow"),
    ("identity-authority/v1", "authority-mutation"),
    ("identity-discover/v1", "discover"),
    ("identity-read-authority/v1", "authority-read"),
    ("identity-recover/v1", "recover"),
    ("inbox-cosign/v1", "inbox-cosign"),
    ("inbox-message/v1", "inbox-envelope"),
    ("register-agent/v2", "register"),
    ("strand-thought/v1", "thought-signature"),
    ("strand-thought/v2", "thought-signature"),
];

fn differences(suite: &str, cases: &[Value]) -> Vec<Difference> {
    match suite {
        // A phrase is read as people paste it, and gives the keys of its plain spelling.
        "derive-full" => {
            let plain = &cases.iter().find(|case| case["name"] == "abandon-12").unwrap()["expect"];
            ["upper-case", "trailing-newline", "leading-space", "double-space", "tab-separators"]
                .map(|name| (name, "", plain.clone()))
                .into()
        }
        "mnemonic-check" => vec![("upper-case", "/valid", true.into())],
        // A zero byte separates the signed fields, so a DID that holds one is not signed.
        "identity-authority/v1" | "identity-read-authority/v1" | "identity-recover/v1" => {
            vec![("did-contains-nul-delimiter", "", refused())]
        }
        _ => vec![],
    }
}

pub(crate) fn trials(root: &Path) -> Vec<Trial> {
    let file = |name: &str| load(&root.join(format!("keys/{name}.json")));
    let mut trials = Vec::new();
    let mut add = |suite: &str, cases: Vec<Value>, run: fn(&Value)| {
        assert!(!cases.is_empty(), "{suite} has no cases");
        let differences = differences(suite, &cases);
        trials.extend(trials_of(&format!("keys {suite}"), &cases.into(), &differences, run));
    };

    for operation in OPERATIONS {
        let cases = map(&file(operation), |case| {
            case["operation"] = json!(operation);
            if case["refuse"] == true {
                case["expect"] = refused();
            }
        });
        add(operation, cases, run);
    }

    let mut number = 0;
    let public_keys = map(&file("derive"), |case| {
        number += 1;
        *case = json!({"name": number.to_string(), "keys": case.take()});
    });
    add("derive", public_keys, |case| {
        let ours = derive_full(&case["keys"]).unwrap();
        for key in ["signing_public_key_b64", "box_public_key_b64"] {
            assert_eq!(ours[key], case["keys"][key]);
        }
    });

    // Where the implementations disagree, each case says whom to follow.
    let divergent = map(&file("divergent"), |case| {
        case["expect"] = match (text(&case["recommended"]), text(&case["operation"])) {
            ("refuse", "inbox-verify") => json!({"valid": false}),
            ("refuse", _) => refused(),
            (implementation, _) => case[implementation].clone(),
        };
    });
    add("divergent", divergent, run);

    let published = file("canonical-bytes-vectors");
    for (domain, operation) in FORMATS {
        let mut formats = published["formats"].as_array().unwrap().iter();
        let format = formats.find(|format| format["domain"] == *domain).unwrap();
        let cases = map(&format["cases"], |case| {
            case["operation"] = json!(operation);
            case["expect"] = case.get("canonical_hex").cloned().unwrap_or_else(refused);
            case["input"] = in_our_names(&case["input"]);
            case["input"]["version"] = json!(domain.rsplit('/').next());
        });
        add(domain, cases, |case| {
            check(
                digest(text(&case["operation"]), &case["input"]).map(|digest| json!(digest)),
                case,
            );
        });
    }
    trials
}

fn map(cases: &Value, change: impl FnMut(&mut Value)) -> Vec<Value> {
    let mut cases = cases.as_array().unwrap().clone();
    cases.iter_mut().for_each(change);
    cases
}

/// A published vector's input, under the names that the other files use.
fn in_our_names(input: &Value) -> Value {
    let rename = |(name, value): (&String, &Value)| match name.as_str() {
        "body" => ("body_b64".to_owned(), BASE64_STANDARD.encode(text(value)).into()),
        "current_sequence" => ("sequence".to_owned(), value.clone()),
        "derived_pubkey_b64" => ("public_key_b64".to_owned(), value.clone()),
        "ephemeral_pubkey_b64" => ("ephemeral_public_key_b64".to_owned(), value.clone()),
        "identity_did" => ("did".to_owned(), value.clone()),
        _ => (name.clone(), value.clone()),
    };
    input.as_object().unwrap().iter().map(rename).collect()
}

fn refused() -> Value {
    json!({"refused": true})
}

fn run(case: &Value) {
    check(answer(text(&case["operation"]), &case["input"]), case);
}

fn check(ours: Result, case: &Value) {
    match ours {
        Ok(ours) => assert_eq!(ours, case["expect"]),
        Err(cause) => assert_eq!(refused(), case["expect"], "{cause}"),
    }
}

fn answer(operation: &str, input: &Value) -> Result {
    let field = |name: &str| text(&input[name]);
    let cipher = || secret(&input["key_hex"]).map(|bytes| AesKey::from_bytes(&bytes));
    let box_key = |name: &str| secret(&input[name]).map(|bytes| BoxKey::from_bytes(&bytes));
    Ok(match operation {
        "derive-full" => derive_full(input)?,
        "derive-indexed" => {
            let (seed, index) = (seed(input)?, from_value(input["index"].clone())?);
            let bridge = seed.bridge_key(index)?;
            json!({
                "bridge_seed_hex": hex(&bridge),
                "bridge_public_key_b64": bridge.public(),
                "wallet_secret_hex": hex(&seed.wallet_secret(index)?),
            })
        }
        "mnemonic-check" => json!({"valid": field("mnemonic").parse::<Phrase>().is_ok()}),
        "wallet-index" => json!({"index": wallet_index(field("wallet_id"))}),
        "request-target" => json!({"request_target": scheme::request_target(field("url"))?}),
        "register-request" => json!({"body": register(input)?}),
        "pow" => {
            let challenge = challenge(input)?;
            let nonce = match input["max_iterations"].as_u64() {
                Some(attempts) => challenge.solve_within(attempts, |_| {})?,
                None => challenge.solve(|_| {})?,
            };
            assert!(challenge.is_met_by(&nonce));
            let iterations = nonce.parse::<u64>()? + 1;
            let digest = challenge.digest(&nonce);
            json!({"pow_nonce": nonce, "iterations": iterations, "digest_hex": digest})
        }
        "aes-encrypt" => {
            let encrypted = cipher()?.encrypt_with(field("plaintext"), &nonce(input));
            json!({"ciphertext_b64": encrypted.ciphertext})
        }
        "aes-decrypt" => json!({"plaintext": cipher()?.decrypt(&payload(input))?}),
        "box-seal" => {
            let recipient: BoxPublicKey = field("recipient_public_key_b64").parse()?;
            let ephemeral = box_key("ephemeral_private_key_hex")?;
            let sealed = recipient.seal_with(field("plaintext"), &ephemeral, &nonce(input))?;
            json!({
                "ciphertext_b64": sealed.payload.ciphertext,
                "ephemeral_public_key_b64": sealed.ephemeral_pubkey,
            })
        }
        "box-open" => {
            json!({"plaintext": box_key("recipient_private_key_hex")?.open(&sealed(input)?)?})
        }
        "inbox-verify" => {
            let (to_did, sealed) = (field("recipient_did").to_owned(), sealed(input)?);
            let sender = PublicKey::parse_lenient(field("public_key_b64"))?;
            let verdict = field("signature_b64")
                .parse()
                .and_then(|signature| Envelope { to_did, sealed, signature }.verify(&sender));
            json!({"valid": verdict.is_ok()})
        }
        _ => sign(operation, input)?,
    })
}

fn sign(operation: &str, input: &Value) -> Result {
    let key = SigningKey::from_bytes(&secret(&input["signing_seed_hex"])?);
    let digest = digest(operation, input)?;
    let signature = key.sign(&digest);
    key.public().verify(&digest, &signature).unwrap();

    if operation == "thought-signature" {
        let (kind, strand) = (from_value(input["kind"].clone())?, text(&input["strand_id"]));
        let thought = Thought { payload: payload(input), kind, signature };
        assert_eq!(thought.verify(&key.public(), strand), Ok(version(input)?));
        let elsewhere = thought.verify(&key.public(), "another strand");
        assert_eq!(elsewhere.unwrap_err().code(), Code::InvalidSignature);
    }
    Ok(if operation.starts_with("authority") {
        json!({"digest_hex": digest, "headers": {
            "X-Agenttool-Authority-Sequence": input["sequence"].to_string(),
            "X-Agenttool-Authority-Timestamp": input["timestamp"],
            "X-Agenttool-Authority-Signature": signature,
        }})
    } else {
        json!({"digest_hex": digest, "signature_b64": signature})
    })
}

fn digest(operation: &str, input: &Value) -> Result<Digest> {
    let field = |name: &str| text(&input[name]);
    let sequence = || from_value::<u64>(input["sequence"].clone());
    Ok(match operation {
        "register" => request_as_given(input)?.digest()?,
        "pow" => challenge(input)?.digest(field("pow_nonce")),
        "discover" => scheme::discovery(&field("public_key_b64").parse()?, field("timestamp")),
        "recover" => {
            scheme::recovery(field("did"), &field("public_key_b64").parse()?, field("timestamp"))?
        }
        "authority-mutation" => {
            let body = BASE64_STANDARD.decode(field("body_b64")).unwrap();
            let (did, method, target) = (field("did"), field("method"), field("request_target"));
            scheme::authority_mutation(did, method, target, &body, sequence()?, field("timestamp"))?
        }
        "authority-read" => scheme::authority_read(
            field("did"),
            field("request_target"),
            sequence()?,
            field("timestamp"),
        )?,
        "thought-signature" => scheme::thought(
            version(input)?,
            field("strand_id"),
            &payload(input),
            input["kind"].as_str(),
        )?,
        "inbox-envelope" => scheme::inbox_message(field("recipient_did"), &sealed(input)?)?,
        "inbox-cosign" => {
            scheme::inbox_cosign(field("message_id"), field("recipient_did"), &payload(input))?
        }
        _ => panic!("no operation {operation}"),
    })
}

fn derive_full(input: &Value) -> Result {
    let seed = seed(input)?;
    Ok(json!({
        "bip39_seed_hex": hex(&seed),
        "signing_seed_hex": hex(&seed.signing_key()),
        "signing_public_key_b64": seed.signing_key().public(),
        "k_master_hex": hex(&seed.master_key()),
        "k_vault_hex": hex(&seed.vault_key()),
        "box_private_key_hex": hex(&seed.box_key()),
        "box_public_key_b64": seed.box_key().public(),
    }))
}

/// Everything that a client does between a phrase and a registration's body.
fn register(input: &Value) -> Result<RegistrationRequest> {
    let registration = Registration {
        display_name: text(&input["display_name"]).to_owned(),
        capabilities: or_default(&input["capabilities"])?,
        runtime: or_default(&input["runtime"])?,
        visibility: or_default(&input["expression_visibility"])?,
        registrar: from_value(registrar(input))?,
        form: or_default(&input["form"])?,
        language: or_default(&input["language"])?,
    };
    let (seed, timestamp) = (seed(input)?, text(&input["timestamp"]).parse()?);
    let (key, display_name) = (seed.signing_key(), registration.display_name.clone());
    let work = match or_default(&input["pow_difficulty"])? {
        Some(bits) => {
            Challenge { key: key.public(), display_name, timestamp, bits }.solve(|_| {})?
        }
        None => work::SKIPPED.to_owned(),
    };
    let nonce = text(&input["registration_nonce"]);
    let request = registration.sign(&key, &seed.box_key().public(), timestamp, nonce, &work)?;
    from_value::<RegistrationRequest>(json!(request))?.verify()?;
    Ok(request)
}

/// A registration as a server receives it, with no limits checked and nothing normalised.
fn request_as_given(input: &Value) -> Result<RegistrationRequest> {
    let mut body = input.clone();
    body["agent_public_key"] = input["agent_public_key_b64"].clone();
    body["box_public_key"] = input["box_public_key_b64"].clone();
    for member in ["provider", "model", "host", "context"] {
        body["runtime"][member] = input[format!("runtime_{member}")].clone();
    }
    body["key_proof"] =
        json!({"timestamp": input["timestamp"], "signature": Signature::from_bytes([0; 64])});
    body["pow_nonce"] = work::SKIPPED.into();
    body["registrar"] = registrar(input);
    Ok(from_value(body)?)
}

fn registrar(input: &Value) -> Value {
    match input["registrar_bearer"].as_str() {
        None | Some("") => json!({"kind": "self_service"}),
        Some(bearer) => {
            let parent = &input["parent_identity_id"];
            json!({"kind": "registrar_bearer", "bearer": bearer, "parent_identity_id": parent})
        }
    }
}

fn challenge(input: &Value) -> Result<Challenge> {
    Ok(Challenge {
        key: text(&input["agent_public_key_b64"]).parse()?,
        display_name: text(&input["display_name"]).to_owned(),
        timestamp: text(&input["timestamp"]).parse()?,
        bits: or_default(&input["difficulty_bits"])?,
    })
}

fn seed(input: &Value) -> Result<Seed> {
    Ok(text(&input["mnemonic"]).parse::<Phrase>()?.seed(text(&input["passphrase"])))
}

fn version(input: &Value) -> Result<ThoughtVersion> {
    match text(&input["version"]) {
        "v1" => Ok(ThoughtVersion::V1),
        "v2" => Ok(ThoughtVersion::V2),
        _ => Err("no such version".into()),
    }
}

fn payload(input: &Value) -> Encrypted {
    let field = |name: &str| text(&input[name]).to_owned();
    Encrypted { ciphertext: field("ciphertext_b64"), nonce: field("nonce_b64") }
}

fn sealed(input: &Value) -> Result<Sealed> {
    let ephemeral_pubkey = text(&input["ephemeral_public_key_b64"]).parse()?;
    Ok(Sealed { payload: payload(input), ephemeral_pubkey })
}

fn nonce(input: &Value) -> [u8; 12] {
    BASE64_STANDARD.decode(text(&input["nonce_b64"])).unwrap().try_into().unwrap()
}

fn secret(hex: &Value) -> Result<[u8; 32]> {
    Ok(const_hex::decode_to_array(text(hex))?)
}

fn hex<const N: usize>(secret: &impl ExposeSecret<[u8; N]>) -> String {
    const_hex::encode(secret.expose_secret())
}

fn or_default<T: Default + serde::de::DeserializeOwned>(value: &Value) -> Result<T> {
    Ok(from_value::<Option<T>>(value.clone())?.unwrap_or_default())
}
