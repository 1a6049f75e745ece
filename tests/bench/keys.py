"""The official Python SDK's side of `cargo bench -- keys`. It uses no network."""

from agenttool import crypto, inbox, seed
from agenttool.bootstrap_agent import grind_register_agent_pow
from jobs import serve

phrase = seed.generate_mnemonic()
keys = seed.derive(phrase)
KIB, MIB = "x" * 2**10, "x" * 2**20

sealed = inbox.seal_for_recipient(KIB, keys.box_pub)
message = {
    "recipient_did": "did:at:bench",
    **inbox.seal_for_recipient("x", keys.box_pub),
}
signature = inbox.sign_inbox_envelope(**message, signing_key=keys.signing_priv)


def verify():
    assert inbox.verify_inbox_envelope(
        **message, signature_b64=signature, public_key=keys.signing_pub
    )


def work():
    # The challenge that keys.rs solves, so that both sides make the same attempts.
    grind_register_agent_pow(
        agent_public_key=bytes(32),
        display_name="bench",
        timestamp="2026-10-01T12:00:00.000Z",
    )


JOBS = {
    "phrase to all keys": lambda: seed.derive(phrase),
    "sign": lambda: inbox.sign_inbox_envelope(**message, signing_key=keys.signing_priv),
    "verify": verify,
    "encrypt 1 KiB": lambda: crypto.encrypt_thought(KIB, keys.k_master),
    "encrypt 1 MiB": lambda: crypto.encrypt_thought(MIB, keys.k_master),
    "seal 1 KiB": lambda: inbox.seal_for_recipient(KIB, keys.box_pub),
    "open 1 KiB": lambda: inbox.unseal_for_self(
        **sealed, recipient_box_priv=keys.box_priv
    ),
    "proof of work": work,
}

serve(JOBS)
