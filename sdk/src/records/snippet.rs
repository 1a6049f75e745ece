//! The part of a text that best shows why it was found.

use std::collections::VecDeque;

use super::{
    question::Pattern,
    words::{self, Stems},
};

const LENGTH: usize = 240;
/// How much is shown before the first match, and left for the last.
const MARGIN: usize = 48;

/// One line of about [`LENGTH`] bytes, with `…` where the text goes on.
pub(super) fn of(text: &str, weights: &[(Pattern, f32)], stems: &mut Stems) -> String {
    let text = text.trim();
    let focus = if text.len() > LENGTH { best_place(text, weights, stems) } else { 0 };
    let mut start = text.floor_char_boundary(focus.saturating_sub(MARGIN));
    if start > 0 {
        start += text[start..focus].find(char::is_whitespace).unwrap_or(0);
    }
    let mut end = text.floor_char_boundary(start + LENGTH);
    if end < text.len() {
        let tail = text.floor_char_boundary(end - MARGIN / 2);
        end = text[tail..end].rfind(char::is_whitespace).map_or(end, |at| tail + at);
    }
    let line = text[start..end].split_whitespace().collect::<Vec<_>>().join(" ");
    let mark = |is_cut| if is_cut { "…" } else { "" };
    [mark(start > 0), &line, mark(end < text.len())].concat()
}

/// Where the first stretch starts that holds the greatest weight of different patterns.
fn best_place(text: &str, weights: &[(Pattern, f32)], stems: &mut Stems) -> usize {
    let longest = weights.iter().map(|(pattern, _)| pattern.length()).max().unwrap_or(1);
    let mut recent: VecDeque<(usize, String)> = VecDeque::new();
    let mut last_seen = vec![None; weights.len()];
    let (mut best_weight, mut best_start) = (0.0, 0);
    words::split(text, |at, word| {
        let reused = if recent.len() == longest { recent.pop_front() } else { None };
        let mut term = reused.map(|(_, term)| term).unwrap_or_default();
        term.clear();
        stems.push(word, &mut term);
        recent.push_back((at, term));
        let mut is_match = false;
        for ((pattern, _), seen) in weights.iter().zip(&mut last_seen) {
            if pattern.ends(&recent) {
                (*seen, is_match) = (Some((recent[recent.len() - pattern.length()].0, at)), true);
            }
        }
        if is_match {
            let near = last_seen.iter().zip(weights).filter_map(|(seen, (_, weight))| {
                seen.filter(|(_, end)| at - end <= LENGTH - 2 * MARGIN)
                    .map(|(start, _)| (start, weight))
            });
            let (start, weight) = near
                .fold((at, 0.0), |(first, sum), (start, weight)| (start.min(first), sum + weight));
            if weight > best_weight {
                (best_weight, best_start) = (weight, start);
            }
        }
    });
    best_start
}

impl Pattern {
    fn length(&self) -> usize {
        if let Self::Phrase(terms) = self { terms.len() } else { 1 }
    }

    /// Whether the last of these terms are this pattern.
    fn ends(&self, recent: &VecDeque<(usize, String)>) -> bool {
        let mut backwards = recent.iter().rev().map(|(_, term)| term);
        match self {
            Self::Term(term) => backwards.next() == Some(term),
            Self::Phrase(terms) => backwards.take(terms.len()).eq(terms.iter().rev()),
            Self::Prefix { start, shorter } => backwards
                .next()
                .is_some_and(|term| term.starts_with(start) || shorter.contains(term)),
        }
    }
}
