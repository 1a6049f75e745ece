//! Finds the words of a recovery phrase in text as people paste it.

use bip39::Language;
use unicode_normalization::char::is_combining_mark;

use crate::{Code, Error, Result};

struct Word<'a> {
    text: &'a str,
    /// The number written before it, if any.
    number: Option<usize>,
}

/// The words of lower-case NFKD `text` in the order meant, each one known to the list.
pub(super) fn words(text: &str) -> Result<Vec<&str>> {
    let mut words = split(text);
    if words.iter().all(|word| word.number.is_some()) {
        // A backup in columns is pasted row by row.
        words.sort_by_key(|word| word.number);
        if let Some((word, place)) =
            words.iter().zip(1..).find(|(word, place)| word.number != Some(*place))
        {
            return Err(match word.number {
                Some(0) => misnumbered("the words are numbered from 0"),
                Some(number) if number < place => {
                    misnumbered(format_args!("two words are numbered {number}"))
                }
                _ => misnumbered(format_args!("no word is numbered {place}")),
            });
        }
    }
    if let Some(index) =
        words.iter().position(|word| Language::English.find_word(word.text).is_none())
    {
        return Err(Error::new(
            Code::InvalidPhrase,
            format_args!("word {} is not in the BIP39 English list", index + 1),
            "check its spelling against your backup, and write every word in full",
        ));
    }
    // Numbers on rows alone are harmless, as long as they agree with the order written.
    if !words.iter().filter_map(|word| word.number).is_sorted() {
        return Err(misnumbered("only some words are numbered, and they are out of order"));
    }
    Ok(words.into_iter().map(|word| word.text).collect())
}

fn split(text: &str) -> Vec<Word<'_>> {
    // An accent stays in its word, to make that word wrong and not two words.
    let tokens = text.split(|c: char| !c.is_alphanumeric() && !is_combining_mark(c));
    let mut number = None;
    let mut words = Vec::new();
    for token in tokens {
        let text = token.trim_start_matches(|c: char| c.is_ascii_digit());
        if let Ok(written) = token[..token.len() - text.len()].parse() {
            number = Some(written);
        }
        if !text.is_empty() {
            words.push(Word { text, number: number.take() });
        }
    }
    words
}

fn misnumbered(fault: impl std::fmt::Display) -> Error {
    Error::new(
        Code::InvalidPhrase,
        fault,
        "number every word once, from 1, or leave the numbers out",
    )
}
