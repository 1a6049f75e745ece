"""Sets the `keys` module against the official Python SDK, on fresh random inputs.

Each side opens what the other sealed and verifies what the other signed. Only the SDK's
offline functions are called. Run `cargo test` first, which builds the peer. A failure
names its seed; set INTEROP_SEED to draw the same inputs again.
"""

import json
import os
import random
import subprocess
import unittest
from base64 import b64decode, b64encode
from pathlib import Path
from urllib.parse import quote

from agenttool import authority, crypto, inbox, seed
from agenttool.bootstrap_agent import (
    canonical_register_agent_bytes,
    grind_register_agent_pow,
    sign_register_agent,
)
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from mnemonic import Mnemonic

TARGET = os.environ.get("CARGO_TARGET_DIR", Path(__file__).parents[2] / "target")
PEER = Path(TARGET).resolve() / "debug" / "examples" / "keys_peer"
SEED = os.environ.get("INTEROP_SEED") or os.urandom(8).hex()
ROUNDS = 20
BITS = 9

# Controls, JSON's escapes, and what normalising or counting in UTF-16 would change.
ALPHABET = 'abcXYZ019 /"\\\t\n\x01\x7f\xe9\u0301\u2028\u5408\ufb01\ufeff\U0001f331'
FORGED = {"error": "invalid_signature"}


def on_the_wire(blob):
    """The Python SDK's ciphertext members under the service's names."""
    names = {"ephemeral_pub_b64": "ephemeral_pubkey"}
    return {names.get(name, name.removesuffix("_b64")): blob[name] for name in blob}


def from_the_wire(body):
    return {"ciphertext_b64": body["ciphertext"], "nonce_b64": body["nonce"]}


class OfficialSdk(unittest.TestCase):
    def setUp(self):
        self.random = random.Random(SEED + self.id())
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.peer = self.enterContext(
            subprocess.Popen([PEER], encoding="utf-8", **pipes)
        )

    def rust(self, action, **members):
        print(json.dumps({"do": action, **members}), file=self.peer.stdin, flush=True)
        return json.loads(self.peer.stdout.readline())

    def text(self, most, least=0):
        length = self.random.randint(least, most)
        return "".join(self.random.choices(ALPHABET, k=length))

    def phrase(self):
        entropy = self.random.randbytes(self.random.choice([16, 20, 24, 28, 32]))
        return Mnemonic("english").to_mnemonic(entropy)

    def each_round(self, check):
        """Calls `check` with Python's keys for a new phrase, which the peer has too."""
        for number in range(ROUNDS):
            with self.subTest(INTEROP_SEED=SEED, round=number):
                phrase, passphrase = self.phrase(), self.text(12)
                self.rust("become", phrase=phrase, passphrase=passphrase, device=0)
                check(seed.derive(phrase, passphrase))

    def assert_signed(self, keys, digest, signature):
        key = Ed25519PublicKey.from_public_bytes(keys.signing_pub)
        key.verify(b64decode(signature, validate=True), digest)

    def test_a_phrase_from_either_side_gives_the_same_keys(self):
        for number in range(ROUNDS):
            phrase = self.rust("generate") if number % 2 else self.phrase()
            passphrase, device = self.text(200), self.random.randrange(2**31)
            with self.subTest(INTEROP_SEED=SEED, phrase=phrase):
                keys = seed.derive(phrase, passphrase)
                _, bridge = seed.derive_bridge_signing(phrase, device, passphrase)
                self.assertEqual(
                    self.rust(
                        "become", phrase=phrase, passphrase=passphrase, device=device
                    ),
                    {
                        "signing": keys.signing_pub_b64,
                        "box": keys.box_pub_b64,
                        "bridge": b64encode(bridge).decode(),
                        "wallet": list(seed.derive_wallet(phrase, device, passphrase)),
                    },
                )

    def test_vault_values(self):
        def check(keys):
            text = self.text(self.random.choice([0, 20, 20_000]))
            ours = from_the_wire(self.rust("encrypt", text=text))
            self.assertEqual(crypto.decrypt_thought(ours, keys.k_vault), text)

            theirs = on_the_wire(crypto.encrypt_thought(text, keys.k_vault))
            self.assertEqual(self.rust("decrypt", value=theirs), text)
            other = on_the_wire(crypto.encrypt_thought(text, keys.k_master))
            self.assertEqual(
                self.rust("decrypt", value=other), {"error": "decryption_failed"}
            )

        self.each_round(check)

    def test_thoughts(self):
        def check(keys):
            strand, text = self.text(36), self.text(500)
            kind = self.random.choice([None, self.text(12)])
            for version, v2 in [("v1", False), ("v2", True)]:
                signed = {"strand_id": strand, "kind": kind, "version": version}
                ours = self.rust(
                    "write_thought", strand=strand, text=text, kind=kind, v2=v2
                )
                blob = from_the_wire(ours)
                digest = crypto.canonical_thought_bytes(**signed, **blob)
                self.assert_signed(keys, digest, ours["signature"])
                self.assertEqual(crypto.decrypt_thought(blob, keys.k_master), text)

                blob = crypto.encrypt_thought(text, keys.k_master)
                signature = crypto.sign_thought(
                    **signed, **blob, signing_key=keys.signing_priv
                )
                theirs = {**on_the_wire(blob), "kind": kind, "signature": signature}
                read = {"thought": theirs, "author": keys.signing_pub_b64}
                self.assertEqual(
                    self.rust("read_thought", strand=strand, **read),
                    {"text": text, "v2": v2},
                )
                self.assertEqual(
                    self.rust("read_thought", strand=strand + "x", **read), FORGED
                )

        self.each_round(check)

    def test_inbox_messages(self):
        def check(keys):
            friend = seed.derive(self.phrase())
            did, text, message_id = self.text(50), self.text(2000), self.text(36)

            ours = self.rust("send", to_did=did, to_key=friend.box_pub_b64, text=text)
            box = {**from_the_wire(ours), "ephemeral_pub_b64": ours["ephemeral_pubkey"]}
            proof = {"signature_b64": ours["signature"], "public_key": keys.signing_pub}
            self.assertTrue(
                inbox.verify_inbox_envelope(recipient_did=did, **box, **proof)
            )
            self.assertEqual(
                inbox.unseal_for_self(**box, recipient_box_priv=friend.box_priv), text
            )

            box = inbox.seal_for_recipient(text, keys.box_pub)
            signature = inbox.sign_inbox_envelope(
                recipient_did=did, **box, signing_key=friend.signing_priv
            )
            theirs = {**on_the_wire(box), "to_did": did, "signature": signature}
            message = {"id": message_id, "envelope": theirs}
            read = self.rust("receive", **message, sender=friend.signing_pub_b64)
            self.assertEqual(read["text"], text)
            digest = inbox.canonical_inbox_cosign_bytes(
                message_id=message_id, recipient_did=did, **from_the_wire(theirs)
            )
            self.assert_signed(keys, digest, read["cosignature"])
            self.assertEqual(
                self.rust("receive", **message, sender=keys.signing_pub_b64), FORGED
            )

        self.each_round(check)

    def test_proofs_are_the_same_signatures(self):
        def check(keys):
            did, body, now = (
                self.text(50),
                self.text(300),
                authority.authority_timestamp_now(),
            )
            method = self.random.choice(["POST", "put", "Patch", "DELETE"])
            sequence = self.random.randrange(1, 2**53)
            url = (
                f"https://api.example/v1/{quote(self.text(9))}?q={quote(self.text(9))}"
            )
            holder = {
                "derived_signing_priv": keys.signing_priv,
                "derived_signing_pub": keys.signing_pub,
                "timestamp": now,
            }
            request = {
                "identity_did": did,
                "request_target": authority.authority_request_target(url),
                "timestamp": now,
                "signing_key": keys.signing_priv,
            }
            write = authority.identity_authority_headers(
                **request, method=method, body=body, sequence=sequence
            )
            read = authority.identity_read_authority_headers(
                **request, current_sequence=sequence
            )
            self.assertEqual(
                self.rust(
                    "prove",
                    did=did,
                    method=method,
                    url=url,
                    body=body,
                    sequence=sequence,
                    timestamp=now,
                ),
                {
                    "discovery": seed.sign_discovery_challenge(**holder)["signature"],
                    "recovery": seed.sign_recover_challenge(did=did, **holder)[
                        "signature"
                    ],
                    "write": write[authority.AUTHORITY_SIGNATURE_HEADER],
                    "read": read[authority.AUTHORITY_SIGNATURE_HEADER],
                },
            )

        self.each_round(check)

    def test_registrations(self):
        def check(keys):
            name, nonce = self.text(64, 1), self.text(64, 16)
            runtime = {"provider": self.text(32, 1), "model": self.text(20)}
            given = [self.text(8) for _ in range(self.random.randrange(40))]
            capabilities = list(
                dict.fromkeys(filter(None, (c.strip().lower() for c in given)))
            )[:32]
            holder = {"agent_public_key": keys.signing_pub, "display_name": name}
            signed = {
                **holder,
                "box_public_key": keys.box_pub,
                "capabilities": capabilities,
                "runtime_provider": runtime["provider"],
                "runtime_model": runtime["model"],
                "registration_nonce": nonce,
            }

            def work(timestamp):
                found = grind_register_agent_pow(
                    **holder, timestamp=timestamp, difficulty_bits=BITS
                )
                return found["pow_nonce"]

            ours = self.rust(
                "register",
                name=name,
                capabilities=given,
                runtime=runtime,
                nonce=nonce,
                bits=BITS,
            )
            timestamp = ours["key_proof"]["timestamp"]
            digest = canonical_register_agent_bytes(**signed, timestamp=timestamp)
            self.assert_signed(keys, digest, ours["key_proof"]["signature"])
            self.assertEqual(ours["pow_nonce"], work(timestamp))

            proof = sign_register_agent(
                **signed, derived_signing_priv=keys.signing_priv
            )
            theirs = {**ours, "key_proof": proof, "pow_nonce": work(proof["timestamp"])}
            self.assertEqual(
                self.rust("admit", request=theirs, bits=BITS), {"worked": True}
            )
            changed = {**theirs, "expression_visibility": "public"}
            self.assertEqual(self.rust("admit", request=changed, bits=BITS), FORGED)

        self.each_round(check)
