//! `capsule` and `thread`.

use std::fs;

use agenttool_sdk::{ExposeSecret, continuity::Ref, sandbox::Sandbox};
use serde_json::{Value, json};

use crate::support::{User, assert_has, assert_lacks, utf16};

fn logged_in() -> (User, Sandbox) {
    let (user, sandbox) = (User::new(), Sandbox::start().unwrap());
    user.write("key", sandbox.bearer().expose_secret());
    user.write("ca.pem", sandbox.ca_pem());
    user.connect("login --credential-file key --ca-file ca.pem --origin")
        .arg(sandbox.origin().as_str())
        .ok();
    (user, sandbox)
}

fn create_input() -> Value {
    let wake = json!({ "format": "wake-brief/v1", "snapshot_ref": Ref::of("a"), "scope_ref": Ref::of("b"), "wake_version": 1, "handoff_projection": "complete" });
    let thread = json!({
        "thread_ref": Ref::of("c"), "artifact_ref": Ref::of("d"), "kind": "heaven", "state": "offered", "disposition": "park",
        "assertion": "caller_asserted", "verified_by_package": false,
    });
    json!({ "phase": "return", "wake": wake, "continuity_portfolio_ref": null, "predecessors": [], "threads": [thread] })
}

#[test]
fn sealing_and_comparing_need_no_json() {
    let (user, sandbox) = logged_in();
    ["plan.md", "same as plan.md", "idea.md"].iter().for_each(|file| user.write(file, "yes"));
    let sealed = user
        .connect("capsule seal --carry plan.md 'same as plan.md' --park idea.md --format json")
        .json();
    let path = sealed["path"].as_str().unwrap();
    assert_eq!(
        json!(Ref::of(user.read(&path.replace(".capsule.", ".wake.")))),
        sealed["capsule"]["wake"]["snapshot_ref"]
    );
    assert_eq!(
        (user.connect("capsule verify").arg(path).json(), user.mode(path)),
        (sealed["capsule"].clone(), 0o600)
    );
    for guessable in ["plan", &Ref::of("yes").to_string()] {
        assert_lacks(&user.read(path), guessable);
    }
    let compare = || user.connect("capsule compare").ok().stdout;
    assert_has(&compare(), &["is the same", "unchanged", "unchanged", "unchanged"]);

    user.write("plan.md", "no");
    fs::remove_file(user.path("idea.md")).unwrap();
    sandbox.remember("A new fact.");
    assert_has(
        &compare(),
        &[
            "advanced, from version 0 to 1",
            "missing",
            "idea.md",
            "  changed",
            "/plan.md",
            "unchanged",
        ],
    );
    assert_has(
        &user.connect("capsule lens --format text").arg(path).ok().stdout,
        &["carry", "plan.md", "park", "idea.md"],
    );

    user.write("old.json", utf16(&user.read(&path.replace(".capsule.", ".wake."))));
    user.connect("capsule seal").ok();
    assert_has(
        &user.connect("capsule compare --wake old.json").ok().stdout,
        &["rewound, from version 1 back to 0"],
    );
    let other = sandbox.add_identity("other").identity_id.to_string();
    assert_eq!(
        user.connect("capsule compare --format json --identity-id").arg(other).json()["relation"],
        "uncomparable"
    );

    let before = user.files();
    for wrong in ["--carry absent", "--carry .", "--carry plan.md --park ./plan.md", "--after 0000"]
    {
        user.connect("capsule seal").args(wrong).fails(1, "INPUT_UNAVAILABLE");
    }
    user.connect("capsule seal --wake plan.md").fails(1, "capsule_error");
    assert_eq!(user.files(), before);
}

#[test]
fn capsules_form_a_tree_and_reach_a_handoff_only_on_request() {
    let (user, sandbox) = logged_in();
    let seal = |flags: &str| {
        user.connect("capsule seal --format json").args(flags).json()["capsule"]["capsule_id"]
            .as_str()
            .unwrap()[7..19]
            .to_owned()
    };
    let root = seal("");
    let same = seal("--after last");
    sandbox.remember("A new fact.");
    let later = seal(&format!("--after {root}"));
    let joined = seal(&format!("--after {same} {later}"));
    let tree = user.connect("capsule tree").ok().stdout;
    assert_has(
        &tree,
        &[
            &root,
            &format!("├─ same: {same}"),
            &format!("│  └─ advanced: {joined}"),
            &format!("└─ advanced: {later}"),
            "(above)",
        ],
    );

    let facts = |flags| {
        user.connect("hosted handoff write --summary a --next b --format json").args(flags).json()["handoff"]["epistemic_state"]["facts"].clone()
    };
    assert_eq!(facts(""), json!([]));
    assert_has(
        facts("--capsule last")[0]["refs"][0].as_str().unwrap(),
        &["urn:agenttool:afterglow:capsule:sha256:", &joined],
    );
}

#[test]
fn a_sealed_capsule_of_format_1_still_compares() {
    let user = User::new();
    user.write("plan.md", "yes");
    let fixtures =
        fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/capsule-v1")).unwrap();
    for fixture in fixtures.map(Result::unwrap) {
        let (name, text) = (
            fixture.file_name().into_string().unwrap(),
            fs::read_to_string(fixture.path()).unwrap(),
        );
        user.write(
            &format!("shelf/{name}"),
            text.replace("/home/user", user.home.to_str().unwrap()),
        );
        if name.ends_with(".wake.json") {
            user.write("wake.json", text);
        }
    }
    assert_has(
        &user.connect("capsule compare --capsules-dir shelf --wake wake.json").ok().stdout,
        &["is the same", "unchanged"],
    );
}

#[test]
fn json_goes_through_create_lens_and_verify() {
    let user = User::new();
    let capsule = user
        .connect("capsule create --format json")
        .input(utf16(&create_input().to_string()))
        .ok()
        .stdout;
    user.write("capsule.json", &capsule);
    user.write("lens.json", user.connect("capsule lens capsule.json").ok().stdout);
    assert_eq!(user.json("lens.json")["heaven"]["offered_refs"], json!([Ref::of("d")]));
    user.connect("capsule verify --lens lens.json").input(&*capsule).ok();
    user.edit("lens.json", "\"release_count\": 0", "\"release_count\": 1");
    user.connect("capsule verify capsule.json --lens lens.json").fails(1, "lens_error");

    for (from, to, member) in [
        ("\"park\"", "\"carry\"", "`capsule_id`"),
        ("\"park\"", "\"release\"", "`threads[0].disposition`"),
        ("\"persists\": false", "\"persists\": true", "`boundaries.persists`"),
    ] {
        assert_has(
            &user
                .connect("capsule verify")
                .input(capsule.replace(from, to))
                .fails(1, "capsule_error"),
            &[member],
        );
    }
}

#[test]
fn oversized_and_deep_documents_get_their_formats_code() {
    let user = User::new();
    for (command, code) in
        [("capsule verify", "canonical_error"), ("thread verify", "invalid_input")]
    {
        for input in [
            "[".repeat(1 << 20),
            format!("[{}0]", "0,".repeat(1 << 20)),
            format!("\"{}\"", "x".repeat(40_000)),
            String::new(),
        ] {
            user.connect(command).input(input).fails(1, code);
        }
        user.connect(command).arg("/dev/zero").fails(1, code);
    }
}

#[test]
fn a_thread_goes_from_offer_to_chain() {
    let (user, now) = (User::new(), "2027-01-01T09:00:00.000Z");
    let run =
        |command: &str, input: Value| user.connect("thread").args(command).input(input.to_string());
    let offer = |thread, parent: &Value| {
        let wake = json!({ "artifact_sha256": Ref::of("wake"), "format": "brief", "scope": "identity", "coverage": "bounded_complete", "source_revision": null, "caller_held_cursor_ref": null });
        run(
            "offer",
            json!({
                "observed_at": now, "expires_at": null, "purpose": "Finish the parser", "artifact_retention": { "mode": "no_fixed_expiry", "until": null },
                "recipient_ref": null, "thread_ref": Ref::of(thread), "wake": wake, "facts": [], "omissions": [], "parent_receipt": parent,
            }),
        )
    };
    let resolve = |offer: Value, choice, branch: Option<Ref>| {
        run(
            "resolve",
            json!({ "offer": offer, "response": { "reported_choice": choice, "responded_at": now, "branch_ref": branch, "note_ref": null } }),
        )
    };
    let root = offer("root", &Value::Null).json();
    resolve(root.clone(), "fork", None).fails(1, "invalid_choice");
    let forked = resolve(root.clone(), "fork", Some(Ref::of("branch"))).json();
    offer("root", &forked).fails(1, "invalid_parent");
    let rested = resolve(offer("branch", &forked).json(), "rest", None).json();

    for document in [&root, &forked] {
        assert_eq!(&run("verify", document.clone()).json(), document);
    }
    assert_eq!(
        run("verify", json!([forked, rested])).json()["head_receipt_id"],
        rested["receipt_id"]
    );
    assert_has(
        &run("verify --format text", json!([forked, rested])).ok().stdout,
        &["thread", "└─", "forked", "   thread", "   └─", "resting"],
    );
    run("verify", json!([rested, forked])).fails(1, "chain_invalid");
}
