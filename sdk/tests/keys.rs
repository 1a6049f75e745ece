//! The `keys` module through its public API: published answers, properties and refusals.
#![cfg(test)]

use std::sync::Mutex;

use agenttool_sdk::{
    Code, Digest, ExposeSecret, Timestamp,
    keys::{
        AesKey, BoxKey, BoxPublicKey, Encrypted, Envelope, Phrase, PublicKey, Registrar,
        Registration, RegistrationRequest, Runtime, Seed, Signature, SigningKey, Thought,
        ThoughtVersion, scheme,
        work::{self, Challenge},
    },
};
use base64::prelude::*;
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;

const LEGAL: &str = "legal winner thank year wave sausage worth useful legal winner thank yellow";
const NONCE: &str = "0123456789abcdef";

fn noon() -> Timestamp {
    "2026-10-01T12:00:00.000Z".parse().unwrap()
}

fn seed() -> Seed {
    Seed::from_bytes(&[7; 64])
}

fn registration() -> Registration {
    let runtime = Runtime { provider: "local".into(), ..Runtime::default() };
    Registration { display_name: "Ada".into(), runtime, ..Registration::default() }
}

fn signed(registration: &Registration) -> RegistrationRequest {
    registration
        .sign(&seed().signing_key(), &seed().box_key().public(), noon(), NONCE, "0")
        .unwrap()
}

fn challenge(display_name: &str, bits: u32) -> Challenge {
    let key = seed().signing_key().public();
    Challenge { key, display_name: display_name.into(), timestamp: noon(), bits }
}

fn with_a_bit_flipped(base64: &str, bit: usize) -> String {
    let mut bytes = BASE64_STANDARD.decode(base64).unwrap();
    let index = bit / 8 % bytes.len();
    bytes[index] ^= 1 << (bit % 8);
    BASE64_STANDARD.encode(bytes)
}

/// From the BIP39 test vectors, by Trezor.
#[test]
fn phrases_give_the_published_words_and_seeds() {
    let vectors = [
        (
            vec![0; 16],
            "abandon ".repeat(11) + "about",
            "c55257c360c07c72029aebc1b53c05ed0362ada38ead3e3e9efa3708e53495531f09a6987599d18264c1e1c92f2cf141630c7a3c4ab7c81b2f001698e7463b04",
        ),
        (
            vec![0x7f; 16],
            LEGAL.to_owned(),
            "2e8905819b8723fe2c1d161860e5ee1830318dbf49a83bd451cfb8440c28bd6fa457fe1296106559a3c80937a1c1069be3a3a5bd381ee6260e8d9739fce1f607",
        ),
        (
            vec![0; 32],
            "abandon ".repeat(23) + "art",
            "bda85446c68413707090a52022edd26a1c9462295029f2e60cd7c4f2bbd3097170af7a4d73245cafa9c3cca8d561a7c3de6f5d4a10be8ed2a5e608d68f92fcc8",
        ),
        (
            vec![0xff; 32],
            "zoo ".repeat(23) + "vote",
            "dd48c104698c30cfe2b6142103248622fb7bb0ff692eebb00089b32d22484e1613912f0a5b694407be899ffd31ed3992c456cdf60f5d4564b8ba3f05a69890ad",
        ),
    ];
    for (entropy, words, seed) in vectors {
        let phrase = Phrase::from_entropy(&entropy).unwrap();
        assert_eq!(phrase.to_secret().expose_secret(), words);
        assert_eq!(const_hex::encode(phrase.seed("TREZOR").expose_secret()), seed);
    }
    assert_eq!(Phrase::from_entropy(&[0; 17]).unwrap_err().code(), Code::InvalidKeyInput);
}

#[test]
fn generated_phrases_and_nonces_are_new_each_time() {
    let [one, other] = [(); 2].map(|()| Phrase::generate().words().collect::<Vec<_>>());
    assert_eq!(one.len(), 24);
    assert_ne!(one, other);

    assert_ne!(seed().vault_key().encrypt("a").nonce, seed().vault_key().encrypt("a").nonce);
    let [one, other] = [(); 2].map(|()| seed().box_key().public().seal("a").unwrap());
    assert_ne!(one.ephemeral_pubkey, other.ephemeral_pubkey);
}

#[test]
fn a_phrase_is_read_as_people_paste_it() {
    for pasted in [
        format!("\u{feff}“{}”\r\n", LEGAL.to_uppercase()),
        format!("{:?}", LEGAL.split(' ').collect::<Vec<_>>()),
        format!("- {}", LEGAL.replace(' ', "\n- ")),
        LEGAL.replace(' ', "\u{3000}").replace('l', "ｌ"),
        "1. legal winner thank year\n5. wave sausage worth useful\n9. legal winner thank yellow"
            .into(),
    ] {
        assert_eq!(pasted.parse::<Phrase>().unwrap().to_secret().expose_secret(), LEGAL);
    }
}

#[test]
fn a_wrong_phrase_is_explained_without_being_repeated() {
    let numbered: String =
        LEGAL.split(' ').zip(1..).map(|(word, n)| format!("{n}. {word}\n")).collect();
    for (pasted, message) in [
        (LEGAL.replace("wave", "waive"), "word 5 is not in the BIP39 English list"),
        (LEGAL.replace("worth", "w0rth"), "word 7 is not in the BIP39 English list"),
        (LEGAL.replace("year", "yéar"), "word 4 is not in the BIP39 English list"),
        (LEGAL.replace("sausage", "saus"), "word 6 is not in the BIP39 English list"),
        (LEGAL.replace("wave ", ""), "the phrase has 11 words"),
        (" \n".into(), "the phrase has 0 words"),
        ("zoo ".repeat(27), "the phrase has 27 words"),
        (
            LEGAL.replace("year wave", "wave year"),
            "every word is in the list, but the phrase fails its checksum",
        ),
        (numbered.replace("5. wave\n", ""), "no word is numbered 5"),
        (numbered.replace("5.", "4."), "two words are numbered 4"),
        (numbered.replace("12.", "0."), "the words are numbered from 0"),
        (
            numbered.replace("5.", "").replace("6.", "60."),
            "only some words are numbered, and they are out of order",
        ),
    ] {
        let error = pasted.parse::<Phrase>().unwrap_err();
        assert_eq!((error.code(), error.to_string().as_str()), (Code::InvalidPhrase, message));
        assert!(LEGAL.split(' ').all(|word| !error.report().contains(word)));
    }
}

#[test]
fn debug_shows_no_secret() {
    let (phrase, seed) = (Phrase::generate(), seed());
    assert_eq!(
        format!("{:?}", (phrase, &seed, seed.signing_key(), seed.vault_key(), seed.box_key())),
        "(Phrase([secret]), Seed([secret]), SigningKey([secret]), AesKey([secret]), BoxKey([secret]))"
    );
    let registrar =
        Registrar::Bearer { bearer: "at_example".parse().unwrap(), parent_identity_id: None };
    let request = signed(&Registration { registrar, ..registration() });
    assert!(!format!("{request:?}").contains("at_example"));
    assert_eq!(
        json!(request.registrar),
        json!({"kind": "registrar_bearer", "bearer": "at_example"})
    );
}

#[test]
fn a_public_key_has_one_spelling_unless_asked() {
    let key = PublicKey::from_bytes([0xfb; 32]);
    assert_eq!(key.to_string().parse(), Ok(key));
    for text in
        [BASE64_URL_SAFE.encode(key.as_bytes()), BASE64_STANDARD_NO_PAD.encode(key.as_bytes())]
    {
        assert_eq!(text.parse::<PublicKey>().unwrap_err().code(), Code::InvalidKeyInput);
        assert_eq!(PublicKey::parse_lenient(&text), Ok(key));
    }
    assert_eq!(
        PublicKey::parse_lenient("AAAA").unwrap_err().to_string(),
        "the public key is 3 bytes long, not 32"
    );
}

#[test]
fn keys_of_small_order_are_refused() {
    // With the identity as key and as R, and zero as S, the plain equation holds for any message.
    let key = PublicKey::from_bytes(std::array::from_fn(|i| u8::from(i == 0)));
    let signature = Signature::from_bytes(std::array::from_fn(|i| u8::from(i == 0)));
    assert_eq!(key.verify(&Digest::of(""), &signature).unwrap_err().code(), Code::InvalidSignature);

    let weak = BoxPublicKey::from_bytes(*key.as_bytes());
    assert_eq!(weak.seal("a").unwrap_err().code(), Code::InvalidKeyInput);
}

#[test]
fn indices_and_sequence_numbers_have_limits() {
    assert!(seed().bridge_key((1 << 31) - 1).is_ok());
    assert!(seed().bridge_key(1 << 31).is_err());
    assert!(seed().wallet_secret(1 << 31).is_err());

    let sequences = [0, 1, scheme::MAX_SEQUENCE, scheme::MAX_SEQUENCE + 1];
    let writes =
        sequences.map(|n| scheme::authority_mutation("did", "PUT", "/", b"", n, noon()).is_ok());
    let reads = sequences.map(|n| scheme::authority_read("did", "/", n, noon()).is_ok());
    assert_eq!((writes, reads), ([false, true, true, false], [true, true, true, false]));
}

#[test]
fn a_target_is_what_the_service_sees() {
    for (url, target) in [
        ("/v1/a/../é b?q=it's", "/v1/%C3%A9%20b?q=it%27s"),
        ("/v1/a%2fb?", "/v1/a%2fb"),
        ("//v1/a", "//v1/a"),
        ("https://api.example?b=2&a=1#top", "/?b=2&a=1"),
    ] {
        assert_eq!(scheme::request_target(url).unwrap(), target);
    }
    for url in ["", "v1/a", "/v1/a#top", "did:at:me"] {
        assert_eq!(scheme::request_target(url).unwrap_err().code(), Code::InvalidKeyInput, "{url}");
    }
}

#[test]
fn registration_limits_count_utf16_units() {
    let named = |name: String| {
        Registration { display_name: name, ..registration() }
            .check()
            .map_err(|error| error.to_string())
    };
    assert_eq!(named("🌱".repeat(64)), Ok(()));
    assert_eq!(
        named("🌱".repeat(64) + "a").unwrap_err(),
        "the display name is 129 characters long"
    );
    assert_eq!(named(String::new()).unwrap_err(), "the display name is empty");
    assert_eq!(named("a\0".into()).unwrap_err(), "the display name holds the character U+0000");
}

#[test]
fn a_registration_is_normalised_and_verifies_without_its_defaults() {
    let capabilities =
        [" Code ", "", "code"].map(String::from).into_iter().chain((0..40).map(|n| n.to_string()));
    let request = signed(&Registration { capabilities: capabilities.collect(), ..registration() });
    assert_eq!(
        (&request.capabilities[..2], request.capabilities.len()),
        (&["code".to_owned(), "0".to_owned()][..], 32)
    );

    let mut body = json!(signed(&Registration { form: Some(String::new()), ..registration() }));
    assert_eq!(body.get("form"), None);
    for member in ["capabilities", "expression_visibility", "registrar"] {
        body.as_object_mut().unwrap().remove(member).unwrap();
    }
    let mut request: RegistrationRequest = serde_json::from_value(body).unwrap();
    assert_eq!(request.verify(), Ok(()));
    request.runtime.host = Some("elsewhere".into());
    assert_eq!(request.verify().unwrap_err().code(), Code::InvalidSignature);
}

#[test]
fn the_search_for_work_is_bounded_and_reports_progress() {
    let absurd = challenge("Ada", work::MAX_BITS + 1).solve(|_| panic!("the search began"));
    assert_eq!(absurd.unwrap_err().code(), Code::ProofOfWorkFailed);
    assert!(!challenge("Ada", u32::MAX).is_met_by("0"));

    let reports = Mutex::new(Vec::new());
    let hard = challenge("Ada", work::MAX_BITS)
        .solve_within(500_000, |attempts| reports.lock().unwrap().push(attempts));
    assert_eq!(hard.unwrap_err().to_string(), "no proof of work was found in 500000 attempts");
    let reports = reports.into_inner().unwrap();
    assert!(
        !reports.is_empty() && reports.is_sorted() && reports.last() <= Some(&500_000),
        "{reports:?}"
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 32,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn numbered_words_are_read_in_any_order(
        entropy: [u8; 32],
        order in Just((0..24).collect::<Vec<usize>>()).prop_shuffle(),
        mark in "(\\. |\\) |:| |)",
        gap in "(,? |\t|\r\n)",
    ) {
        let words: Vec<_> = Phrase::from_entropy(&entropy)?.words().collect();
        let entry = |i: usize| format!("{}{mark}{}{gap}", i + 1, words[i]);
        let pasted: String = order.into_iter().map(entry).collect();
        prop_assert_eq!(pasted.parse::<Phrase>()?.words().collect::<Vec<_>>(), words);
    }

    #[test]
    fn stray_text_is_no_phrase(text in "\\PC{0,40}|[0-9 .]{0,40}zoo") {
        prop_assert_eq!(text.parse::<Phrase>().unwrap_err().code(), Code::InvalidPhrase);
    }

    #[test]
    fn text_decrypts_exactly_unless_a_bit_changes(
        key: [u8; 32],
        nonce: [u8; 12],
        text in "(?s).{0,300}",
        bit: usize,
    ) {
        let key = AesKey::from_bytes(&key);
        let good = key.encrypt_with(&text, &nonce);
        prop_assert_eq!(key.decrypt(&good)?, text);
        for changed in [
            Encrypted { ciphertext: with_a_bit_flipped(&good.ciphertext, bit), ..good.clone() },
            Encrypted { nonce: with_a_bit_flipped(&good.nonce, bit), ..good.clone() },
        ] {
            prop_assert_eq!(key.decrypt(&changed).unwrap_err().code(), Code::DecryptionFailed);
        }
    }

    #[test]
    fn a_signature_verifies_unless_a_bit_changes(key: [u8; 32], message: Vec<u8>, bit: usize) {
        let (key, digest) = (SigningKey::from_bytes(&key), Digest::of(message));
        let (public, signature) = (key.public(), key.sign(&digest));
        public.verify(&digest, &signature)?;
        let changed = with_a_bit_flipped(&signature.to_string(), bit).parse()?;
        prop_assert!(public.verify(&digest, &changed).is_err());
        let changed: PublicKey = with_a_bit_flipped(&public.to_string(), bit).parse()?;
        prop_assert!(changed.verify(&digest, &signature).is_err());
    }

    #[test]
    fn a_thought_verifies_in_its_own_version(
        nonce: [u8; 12],
        strand: String,
        kind: Option<String>,
    ) {
        let (key, payload) = (seed().signing_key(), seed().master_key().encrypt_with("a", &nonce));
        let mut first = Thought::sign(&key, &strand, payload.clone(), kind.as_deref())?;
        let second = Thought::sign_as(ThoughtVersion::V2, &key, &strand, payload, kind.as_deref())?;
        prop_assert_eq!(first.verify(&key.public(), &strand)?, ThoughtVersion::V1);
        prop_assert_eq!(second.verify(&key.public(), &strand)?, ThoughtVersion::V2);
        first.kind.get_or_insert_default().push('x');
        prop_assert!(first.verify(&key.public(), &strand).is_err());
    }

    #[test]
    fn an_envelope_opens_for_its_recipient_alone(
        keys: [[u8; 32]; 2],
        nonce: [u8; 12],
        text: String,
    ) {
        let sender = seed().signing_key();
        let [recipient, ephemeral] = keys.map(|key| BoxKey::from_bytes(&key));
        let sealed = recipient.public().seal_with(&text, &ephemeral, &nonce)?;
        let mut envelope = Envelope::sign(&sender, "did:at:you", sealed)?;
        prop_assert_eq!(envelope.open(&sender.public(), &recipient)?, text);
        let stranger = envelope.open(&sender.public(), &seed().box_key());
        prop_assert_eq!(stranger.unwrap_err().code(), Code::DecryptionFailed);
        envelope.to_did.push('x');
        let redirected = envelope.open(&sender.public(), &recipient);
        prop_assert_eq!(redirected.unwrap_err().code(), Code::InvalidSignature);
    }

    #[test]
    fn the_work_found_is_the_smallest(name in ".{0,64}", bits in 0..=12_u32) {
        let challenge = challenge(&name, bits);
        let smallest = (0_u64..).map(|n| n.to_string()).find(|nonce| challenge.is_met_by(nonce));
        prop_assert_eq!(Some(challenge.solve(|_| {})?), smallest);
    }
}
