//! The wake rule, alone and over a real journal.
#![cfg(test)]
#![cfg(feature = "journal")]

use std::{collections::HashSet, time::Duration};

use agenttool_sdk::{
    Timestamp,
    journal::Journal,
    mailbox::{AgentName, Cause, Letter, Reading, Rule, Status},
};
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};

const MINUTE: Duration = Rule::FIRST_REMINDER;

fn reading(total: u64, unread: u64) -> Reading {
    Reading { mailbox_id: "box".into(), epoch: "one".into(), last_seq: 0, total, unread }
}

fn woken(total: u64, now: Timestamp) -> Rule {
    let mut rule = Rule::default();
    rule.observe(reading(total, total), now);
    rule.announced(now);
    rule
}

#[test]
fn reminders_double_to_an_hour_and_start_again_when_the_agent_reads() {
    let mut now = Timestamp::now();
    let mut rule = woken(2, now);
    for minutes in [1, 2, 4, 8, 16, 32, 60, 60] {
        now = now + MINUTE * minutes;
        assert_eq!(rule.due(MINUTE), Some((Cause::Reminder, now)));
        rule.observe(reading(2, 2), now);
        rule.announced(now);
    }
    rule.observe(reading(2, 1), now + MINUTE);
    assert_eq!(rule.due(MINUTE), Some((Cause::Reminder, now + MINUTE * 2)));
    rule.observe(reading(2, 0), now + MINUTE);
    assert_eq!(rule.due(MINUTE), None);
}

#[test]
fn a_drain_and_an_arrival_between_two_peeks_give_one_wake() {
    let now = Timestamp::now();
    let (mut rule, after) = (woken(1, now), Reading { last_seq: 1, ..reading(2, 1) });
    rule.observe(after.clone(), now);
    assert_eq!(rule.due(MINUTE), Some((Cause::Mail, now)));
    rule.announced(now);
    rule.observe(after, now);
    assert_eq!(rule.due(MINUTE), Some((Cause::Reminder, now + MINUTE)));
}

#[test]
fn a_burst_is_folded_and_no_message_waits_over_a_second() {
    let start = Timestamp::now();
    let (mut rule, mut wakes) = (woken(1, start), Vec::new());
    for total in 2..=300 {
        let now = start + Duration::from_millis(10) * (total as u32 - 1);
        rule.observe(reading(total, total), now);
        if rule.due(MINUTE).unwrap().1 <= now {
            rule.announced(now);
            wakes.push(now.since(start).as_millis());
        }
    }
    assert_eq!(wakes, [250, 1250, 2250]);
    assert_eq!(rule.due(MINUTE), Some((Cause::Mail, start + Duration::from_millis(3250))));
}

#[test]
fn a_clock_that_is_set_back_holds_nothing_up() {
    let now = Timestamp::now();
    let mut rule = woken(1, now + MINUTE * 600);
    rule.observe(reading(1, 1), now);
    assert_eq!(rule.due(MINUTE), Some((Cause::Reminder, now + MINUTE)));
    rule.observe(reading(2, 2), now);
    assert_eq!(rule.due(MINUTE), Some((Cause::Mail, now)));
}

#[derive(Clone, Debug)]
enum Step {
    Send {
        is_hint_lost: bool,
    },
    Read(u32),
    Resolve(u32),
    Backup,
    Restore {
        is_hint_lost: bool,
    },
    Poll,
    /// The watcher dies between its peek and its line.
    Crash,
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        6 => any::<bool>().prop_map(|is_hint_lost| Step::Send { is_hint_lost }),
        2 => (1..4u32).prop_map(Step::Read),
        5 => (1..4u32).prop_map(Step::Resolve),
        1 => Just(Step::Backup),
        1 => any::<bool>().prop_map(|is_hint_lost| Step::Restore { is_hint_lost }),
        2 => Just(Step::Poll),
        1 => Just(Step::Crash),
    ]
}

proptest! {
    #![proptest_config(Config { cases: 40, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    /// Reminders are left out: they would hide a miss.
    #[test]
    fn no_new_mail_goes_unannounced(steps in prop::collection::vec(step(), 1..60)) {
        let folder = tempfile::tempdir()?;
        let (mut journal, agent) = (Journal::open(folder.path().join("journal"))?, "a".parse::<AgentName>()?);
        let (mut rule, mut now, mut backup) = (Rule::default(), Timestamp::now(), None);
        // What is pending, and which of it has had no wake since it became so.
        let (mut pending, mut unannounced) = (Vec::new(), HashSet::new());
        for (number, step) in steps.iter().chain([&Step::Poll]).enumerate() {
            match step {
                Step::Send { .. } => {
                    pending.push(journal.send(&agent, &Letter::new(agent.clone(), "text")?)?);
                    unannounced.extend(pending.last().cloned());
                }
                Step::Read(limit) => {
                    let read = journal.read(&agent, Status::Pending, *limit)?;
                    prop_assert!(read.iter().map(|message| &message.id).eq(pending.iter().take(*limit as usize)));
                }
                Step::Resolve(count) => {
                    let ids: Vec<_> = pending.drain(..pending.len().min(*count as usize)).collect();
                    prop_assert_eq!(&journal.resolve(&agent, &ids)?, &ids);
                    unannounced.retain(|id| !ids.contains(id));
                }
                Step::Backup => {
                    let path = folder.path().join(number.to_string());
                    journal.backup(&path)?;
                    backup = Some((path, pending.clone()));
                }
                Step::Restore { .. } => {
                    let Some((path, then)) = &backup else { continue };
                    Journal::restore(journal.path(), path)?;
                    (pending, unannounced) = (then.clone(), then.iter().cloned().collect());
                }
                Step::Crash => {
                    rule.observe(journal.peek(&agent)?, now);
                    rule = serde_json::from_value(serde_json::to_value(&rule)?)?;
                }
                Step::Poll => {}
            }
            let is_looking = matches!(step, Step::Poll | Step::Send { is_hint_lost: false } | Step::Restore { is_hint_lost: false });
            now = now + Duration::from_millis(if matches!(step, Step::Poll) { 1000 } else { 100 });
            if is_looking {
                let reading = journal.peek(&agent)?;
                prop_assert_eq!(reading.unread, pending.len() as u64);
                rule.observe(reading, now);
                match rule.due(MINUTE) {
                    Some((Cause::Mail, at)) if at <= now => {
                        prop_assert!(!pending.is_empty());
                        rule.announced(now);
                        unannounced.clear();
                    }
                    Some((Cause::Mail, at)) => prop_assert!(!matches!(step, Step::Poll) && at <= now + Duration::from_secs(1)),
                    _ => prop_assert!(unannounced.is_empty()),
                }
            }
        }
        prop_assert!(unannounced.is_empty());
    }
}
