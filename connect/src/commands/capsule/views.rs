//! Capsules for people: a lens as a table, and a set of capsules as a tree.

use std::collections::{HashMap, HashSet};

use agenttool_sdk::continuity::{
    Ref,
    afterglow::{Capsule, Closed, Lens, Relation, Thread},
};

use super::shelf::HeldFile;
use crate::output;

/// Past this depth the tree stops indenting, so that a long line of capsules stays readable.
const DEEPEST_INDENT: usize = 12;

pub(crate) fn short(reference: Ref) -> String {
    format!("{:.12}", reference.digest())
}

pub(super) fn label(thread: &Thread, file: Option<&HeldFile>) -> String {
    file.map_or_else(|| short(thread.artifact()), |file| file.path.display().to_string())
}

fn summary(capsule: &Capsule) -> String {
    let version =
        capsule.wake().wake_version.map_or("unknown".to_owned(), |version| version.to_string());
    format!(
        "{}  {}, wake version {version}, threads: {}",
        short(capsule.id()),
        capsule.phase(),
        capsule.threads().len()
    )
}

pub(super) fn lens(capsule: &Capsule, lens: &Lens, files: &[HeldFile]) -> String {
    let mut text = format!("Capsule {}\n", summary(capsule));
    text.extend(
        capsule
            .predecessors()
            .iter()
            .map(|link| format!("  after {} ({})\n", short(link.capsule_id), link.relation)),
    );
    let rows = lens.carry().iter().chain(lens.park()).map(|thread| {
        let ((kind, state), file) = (
            thread.topic().names(),
            files.iter().find(|file| file.thread_ref == thread.reference()),
        );
        format!(
            "{}\t{kind}\t{state}\t{}\t{}",
            thread.disposition(),
            short(thread.reference()),
            label(thread, file)
        )
    });
    let Closed { release_count, withdraw_count } = lens.closed();
    let table = output::table(
        ["DISPOSITION\tKIND\tSTATE\tTHREAD\tARTIFACT".to_owned()].into_iter().chain(rows),
    );
    format!("{text}\n{table}\nReleased: {release_count}. Withdrawn: {withdraw_count}.\n")
}

/// Each capsule under its predecessors. One with several is drawn in full under the first.
pub(super) fn tree(capsules: &[Capsule]) -> String {
    let known: HashSet<Ref> = capsules.iter().map(Capsule::id).collect();
    // Under `None` are those with no predecessor in the set.
    let mut children: HashMap<Option<Ref>, Vec<(&Capsule, Option<Relation>)>> = HashMap::new();
    for capsule in capsules {
        let mut links = capsule
            .predecessors()
            .iter()
            .filter(|link| known.contains(&link.capsule_id))
            .peekable();
        if links.peek().is_none() {
            children.entry(None).or_default().push((capsule, None));
        }
        links.for_each(|link| {
            children.entry(Some(link.capsule_id)).or_default().push((capsule, Some(link.relation)))
        });
    }

    let under = |parent, indent: String| {
        let siblings = children.get(&parent).into_iter().flatten().rev().enumerate();
        siblings.map(move |(from_last, &(capsule, relation))| {
            (capsule, relation, indent.clone(), from_last == 0)
        })
    };
    let (mut text, mut drawn, mut stack) =
        (String::new(), HashSet::new(), under(None, String::new()).collect::<Vec<_>>());
    while let Some((capsule, relation, indent, is_last)) = stack.pop() {
        let (branch, below) = match relation {
            None => (String::new(), ""),
            Some(relation) if is_last => (format!("└─ {relation}: "), "   "),
            Some(relation) => (format!("├─ {relation}: "), "│  "),
        };
        if !drawn.insert(capsule.id()) {
            text += &format!("{indent}{branch}{} (above)\n", short(capsule.id()));
            continue;
        }
        let absent = capsule.predecessors().iter().filter(|link| !known.contains(&link.capsule_id));
        let absent: String =
            absent.map(|link| format!(", after {} (not here)", short(link.capsule_id))).collect();
        text += &format!("{indent}{branch}{}{absent}\n", summary(capsule));
        let deeper =
            if indent.chars().count() < 3 * DEEPEST_INDENT { indent + below } else { indent };
        stack.extend(under(Some(capsule.id()), deeper));
    }
    if text.is_empty() { "No capsule is sealed yet.\n".to_owned() } else { text }
}
