//! Chooses the paragraphs that leave a full note.

use crate::text;

/// The fewest oldest paragraphs without which `note` has at most `room` bytes, and what is left.
///
/// A title stays if there is room for it. Nothing but blank lines is in neither part.
pub(super) fn make_room(note: &str, room: usize) -> (Vec<&str>, String) {
    let (title, body) =
        note.split_at(Some(title_length(note)).filter(|it| *it <= room).unwrap_or(0));
    let mut paragraphs = split(body, |before, _| text::is_blank(before));
    // Appends add lines with no blank between them. Moving such a run as one would empty the note.
    for is_start in [starts_an_entry, |_: &str, _: &str| true] {
        if let Some(run) = paragraphs.pop_if(|last| last.len() > room / 2) {
            paragraphs.extend(split(run, is_start));
        }
    }
    let (mut moved, mut kept) = (Vec::new(), body);
    for paragraph in paragraphs {
        if title.len() + kept.len() <= room {
            break;
        }
        kept = &kept[paragraph.len()..];
        moved.extend(Some(paragraph.trim_end()).filter(|it| !text::is_blank(it)));
    }
    (moved, [title, kept].concat())
}

fn title_length(note: &str) -> usize {
    let mut lines = note.split_inclusive('\n');
    let Some(title) = lines.next().filter(|line| line.starts_with("# ")) else { return 0 };
    title.len() + lines.take_while(|line| text::is_blank(line)).map(str::len).sum::<usize>()
}

fn starts_an_entry(before: &str, line: &str) -> bool {
    let unnumbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    ["- ", "* ", "+ ", ". "].iter().any(|marker| unnumbered.starts_with(marker))
        || before.trim_end().ends_with(['.', '!', '?', '。'])
}

/// Cuts before each line that `is_start` accepts, given the line before it; but never inside fenced
/// code, before an indented line, or between a heading and its text.
fn split(note: &str, is_start: fn(&str, &str) -> bool) -> Vec<&str> {
    let (mut pieces, mut start, mut at) = (Vec::new(), 0, 0);
    let (mut before, mut has_text, mut open_fence) = ("", false, None);
    for line in note.split_inclusive('\n') {
        let is_flush = !line.starts_with(char::is_whitespace);
        if is_flush && has_text && open_fence.is_none() && is_start(before, line) {
            pieces.push(&note[start..at]);
            (start, has_text) = (at, false);
        }
        has_text |= !text::is_blank(line) && !line.trim_start_matches('#').starts_with(' ');
        open_fence = match (open_fence, fence(line)) {
            (Some(open), Some(close)) if close.starts_with(open) && line.trim() == close => None,
            (open, found) => open.or(found),
        };
        (before, at) = (line, at + line.len());
    }
    pieces.push(&note[start..]);
    pieces
}

fn fence(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let mark = line.chars().next().filter(|c| matches!(c, '`' | '~'))?;
    let (run, rest) = line.split_at(line.len() - line.trim_start_matches(mark).len());
    (run.len() >= 3 && !rest.contains(mark)).then_some(run)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn whole_paragraphs_leave_and_the_title_stays() {
        let first = "## Build\n\nIt is wrapped.\nIt goes on.";
        let code = "```sh\nmake\n\nmake test\n```";
        let note = format!("# Memory\n\n{first}\n\n{code}\n\nLast.\n");
        assert_eq!(make_room(&note, note.len() - 1).0, [first]);
        assert_eq!(make_room(&note, 30), (vec![first, code], "# Memory\n\nLast.\n".to_owned()));
        assert_eq!(make_room(&note, 3).1, "");
    }

    #[test]
    fn a_run_of_appended_lines_leaves_by_entry() {
        let note = "One fact that is\nwrapped.\r\nTwo.\n- three\n  and more\n- four\n";
        let moved = vec!["One fact that is\nwrapped.", "Two.", "- three\n  and more"];
        assert_eq!(make_room(note, 10), (moved, "- four\n".to_owned()));
    }

    #[test]
    fn lines_with_no_full_stop_leave_one_by_one() {
        assert_eq!(make_room("one\ntwo\nthree\n", 10), (vec!["one"], "two\nthree\n".to_owned()));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), ..ProptestConfig::default() })]

        #[test]
        fn nothing_is_lost_and_the_rest_fits(note in "((# |- |  |```|é.|ab|\r)*\n){0,12}", room in 0..200usize) {
            let (moved, kept) = make_room(&note, room);
            let letters = |text: &str| {
                let mut letters: Vec<_> = text.chars().filter(|c| !c.is_whitespace()).collect();
                letters.sort_unstable();
                letters
            };
            prop_assert!(kept.len() <= room);
            prop_assert_eq!(letters(&(moved.concat() + &kept)), letters(&note));
        }
    }
}
