//! Recognises well-known secrets by their shape. It is a net for accidents, not a guarantee.

use std::{fmt::Display, ops::Range};

use super::{Code, Error, Result, text::line_at};

/// A prefix, the fewest token characters after it, and what such a token is.
const TOKENS: &[(&str, usize, &str)] = &[
    ("at_", 43, "an AgentTool key"),
    ("atlc_", 43, "an AgentTool grant token"),
    ("sk-ant-", 32, "an Anthropic key"),
    ("sk-", 32, "an OpenAI-style key"),
    ("AIza", 35, "a Google API key"),
    ("xai-", 40, "an xAI key"),
    ("gsk_", 40, "a Groq key"),
    ("hf_", 34, "a Hugging Face token"),
    ("ghp_", 36, "a GitHub token"),
    ("gho_", 36, "a GitHub token"),
    ("ghs_", 36, "a GitHub token"),
    ("ghu_", 36, "a GitHub token"),
    ("github_pat_", 40, "a GitHub token"),
    ("glpat-", 20, "a GitLab token"),
    ("xoxb-", 24, "a Slack token"),
    ("xoxp-", 24, "a Slack token"),
    ("sk_live_", 24, "a Stripe key"),
    ("AKIA", 16, "an AWS access key"),
];

/// Nearly every word is shorter, and so is compared with no prefix.
const SHORTEST_TOKEN: usize = 20;

/// A secret's kind and place, never its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sighting {
    /// The line, counted from 1.
    pub line: usize,
    /// What it looks like, with its article: `an Anthropic key`.
    pub kind: &'static str,
}

/// The first thing in `text` that looks like a secret.
pub fn find(text: &str) -> Option<Sighting> {
    let token = tokens(text).next().map(|(range, kind)| (range.start, kind));
    let block = private_key_block(text).map(|at| (at, "a private key block"));
    let (at, kind) = token.into_iter().chain(block).min()?;
    Some(Sighting { line: line_at(text, at), kind })
}

/// Refuses `text` if it seems to hold a secret. `what` names the text.
///
/// # Errors
/// [`Code::SecretRefused`], with the line and the kind of secret, and `hint`.
pub fn refuse(text: &str, what: impl Display, hint: &str) -> Result<()> {
    find(text).map_or(Ok(()), |Sighting { line, kind }| {
        Err(Error::new(
            Code::SecretRefused,
            format_args!("line {line} of {what} holds what looks like {kind}"),
            hint,
        ))
    })
}

/// `text` with each token that looks like a secret replaced by `[secret]`.
pub fn mask(text: &str) -> String {
    let (mut masked, mut copied) = (String::new(), 0);
    for (range, _) in tokens(text) {
        masked.extend([&text[copied..range.start], "[secret]"]);
        copied = range.end;
    }
    masked + &text[copied..]
}

fn tokens(text: &str) -> impl Iterator<Item = (Range<usize>, &'static str)> {
    let is_separator = |byte: &u8| !byte.is_ascii_alphanumeric() && !matches!(byte, b'_' | b'-');
    let mut next = 0;
    text.as_bytes().split(is_separator).filter_map(move |word| {
        let end = next + word.len();
        next = end + 1;
        if word.len() < SHORTEST_TOKEN {
            return None;
        }
        // Emphasis and option dashes lean on a word without being part of it.
        let word = text.get(end - word.len()..end)?.trim_start_matches(['_', '-']);
        let &(_, _, kind) = TOKENS.iter().find(|(prefix, shortest, _)| {
            word.strip_prefix(prefix).is_some_and(|rest| rest.len() >= *shortest && !is_name(rest))
        })?;
        Some((end - word.len()..end, kind))
    })
}

/// `at_least_one_record_is_kept_when_the_budget_allows` is a test's name, not a key.
fn is_name(text: &str) -> bool {
    !text.contains(|c: char| c.is_ascii_uppercase())
        && text.split(['_', '-']).all(|part| part.len() < 20)
}

fn private_key_block(text: &str) -> Option<usize> {
    text.match_indices("-----BEGIN ").map(|(at, _)| at).find(|&at| {
        let label = text[at + 5..].split(['-', '\n']).next().unwrap_or_default();
        label.contains("PRIVATE KEY")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_shape_is_found_and_masked() {
        for (prefix, shortest, kind) in TOKENS {
            let token = format!("{prefix}{}", &"Zq7".repeat(20)[..*shortest]);
            let text = format!("caf\u{e9}\nKEY=\"{token}\" and _{token}");
            assert_eq!(find(&text), Some(Sighting { line: 2, kind }));
            assert_eq!(mask(&text), "caf\u{e9}\nKEY=\"[secret]\" and _[secret]");
        }
        let block = find("a\n\n-----BEGIN OPENSSH PRIVATE KEY-----\n").unwrap();
        assert_eq!(block, Sighting { line: 3, kind: "a private key block" });
    }

    #[test]
    fn prose_and_names_are_left_alone() {
        let text = "run at_least_one_record_is_kept_when_the_budget_allows_it on \
            sk-1234-move-the-billing-job-to-the-new-queue; keys start with at_ or sk-ant-\n\
            -----BEGIN CERTIFICATE----- is no PRIVATE KEY";
        assert_eq!(find(text), None);
        assert_eq!(mask(text), text);
    }
}
