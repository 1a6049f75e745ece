//! Contending, killed and failing writers.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::Write,
    thread::{self, sleep},
    time::{Duration, Instant},
};

use agenttool_sdk::{Digest, FileLock};

use crate::support::{BINARY, Outcome, User, assert_has};

const NOTE: &str = "notes/handoff.md";
const LOCK: &str = "notes/.handoff.lock";

#[test]
fn eight_writers_lose_none_of_a_thousand_saves() {
    let user = User::with_notes();
    user.connect("slot set handoff --max-bytes 16384 --dir notes").ok();
    user.write(NOTE, "start\n");
    // Half the writers append, and half read, change and replace until they win.
    let save = |writer: usize, line: &str| loop {
        let seen = user.read(NOTE);
        let run = match writer % 2 {
            0 => user.connect("handoff --dir notes --append").input(line),
            _ => user
                .connect("handoff --dir notes --expect")
                .arg(Digest::of(&seen).to_string())
                .input(seen + line),
        };
        let outcome = run.finish();
        if outcome.exit == Some(0) {
            return;
        }
        assert_has(&outcome.stderr, &["write_conflict"]);
    };
    thread::scope(|scope| {
        for writer in 0..8 {
            scope.spawn(move || {
                (0..125).for_each(|number| save(writer, &format!("{writer}-{number}\n")))
            });
        }
    });
    let text = user.read(NOTE);
    assert_eq!((text.lines().count(), text.lines().collect::<BTreeSet<_>>().len()), (1001, 1001));
}

#[test]
fn five_hundred_killed_writers_leave_old_or_new_text_and_block_nobody() {
    let user = User::with_notes();
    let start = |text: &str| {
        let expect = Digest::of(user.read(NOTE)).to_string();
        let mut child = user.connect("handoff --dir notes --expect").arg(expect).spawn();
        child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
        child
    };
    let (mut lifetime, mut locks_left) = (Duration::ZERO, 0);
    for round in 0..500u32 {
        // A save that runs to its end shows that nothing blocks it, and how long one takes just now.
        if round % 10 == 0 || user.path(LOCK).exists() {
            let started = Instant::now();
            assert_eq!(Outcome::of(start(&format!("settled {round}"))).exit, Some(0));
            lifetime = started.elapsed();
        }
        let (old, new) = (user.read(NOTE), format!("{round:04}").repeat(1000));
        let mut writer = start(&new);
        sleep(lifetime * u32::from(Digest::of(round.to_le_bytes()).as_bytes()[0]) / 255);
        writer.kill().unwrap();
        writer.wait().unwrap();

        let now = user.read(NOTE);
        assert!(now == old || now == new);
        if now == new {
            assert_eq!(
                user.connect("history handoff --diff --dir notes")
                    .ok()
                    .stdout
                    .matches(&format!("-{old}"))
                    .count(),
                1
            );
        }
        locks_left += usize::from(user.path(LOCK).exists());
    }
    assert!(locks_left > 0, "no writer was killed under the lock");
    assert_eq!(Outcome::of(start("last")).exit, Some(0));
    let litter: Vec<_> = user
        .files()
        .into_keys()
        .filter(|path| path.extension().is_some_and(|end| end == "tmp" || end == "lock"))
        .collect();
    assert!(litter.is_empty(), "{litter:?}");
}

#[test]
fn another_tools_lock_is_respected_and_named() {
    let user = User::with_notes();
    user.write(LOCK, "");
    user.backdate(LOCK, Duration::from_hours(9000));
    let before = user.files();
    let stderr = user.connect("handoff --dir notes --append").input("x").fails(1, "write_locked");
    assert_has(&stderr, &[".handoff.lock", "another tool", "rm notes/.handoff.lock"]);
    assert_eq!(user.files(), before);
    user.connect("memory --dir notes --append").input("x").ok();
}

#[test]
fn our_lock_keeps_out_the_other_tool_and_makes_ours_wait() {
    let user = User::with_notes();
    let lock = FileLock::acquire(user.path(LOCK)).unwrap();
    assert!(File::create_new(user.path(LOCK)).is_err());
    let mut writer = user.connect("handoff --dir notes --clear").spawn();
    sleep(Duration::from_millis(400));
    assert_eq!((writer.try_wait().unwrap(), user.read(NOTE).as_str()), (None, "Next: migrate.\n"));
    drop(lock);
    assert_eq!((Outcome::of(writer).exit, user.read(NOTE).as_str()), (Some(0), ""));
    assert!(!fs::exists(user.path(LOCK)).unwrap());
}

#[test]
fn a_failed_write_leaves_the_old_text() {
    // The first overruns the limit with the new text, the second with the copy of the old.
    for (old, new) in
        [("short".to_owned(), "n".repeat(4000)), ("o".repeat(4000), "short".to_owned())]
    {
        let user = User::with_notes();
        user.write(NOTE, &old);
        let before = user.files();
        let limited = user.run("sh").args(r#"-c 'ulimit -f 1; exec "$0" "$@"'"#).arg(BINARY);
        limited
            .args("handoff --dir notes --expect")
            .arg(Digest::of(old).to_string())
            .input(new)
            .fails(1, "write_failed");
        assert_eq!(user.files(), before);
    }
}
