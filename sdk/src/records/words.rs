//! Turns text into terms, the same way for records, questions and snippets.
//!
//! Stored indexes depend on every rule here: a change needs a new version of our tables.

use std::collections::HashMap;

use rust_stemmers::{Algorithm, Stemmer};
use serde_json::{Map, Value};
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

/// Enough for a digest. A longer word is known by its start.
const MAX_WORD_BYTES: usize = 64;
const MAX_REMEMBERED_STEMS: usize = 1 << 16;

/// Calls `visit` with each word, folded for case, accents and width, and with about where it is.
///
/// In scripts that are written without spaces, each character is a word.
pub(super) fn split(text: &str, mut visit: impl FnMut(usize, &str)) {
    let mut folded = String::new();
    for run in text.split(|c| !is_in_word(c)).filter(|run| !run.is_empty()) {
        let start = run.as_ptr().addr() - text.as_ptr().addr();
        folded.clear();
        if run.is_ascii() {
            folded.push_str(&run[..run.len().min(MAX_WORD_BYTES)]);
            folded.make_ascii_lowercase();
            visit(start, &folded);
            continue;
        }
        fold(run, &mut folded);
        let mut emit = |from: usize, to: usize| {
            let word = &folded[from..to];
            if !word.is_empty() {
                // Folding changes lengths, so a place inside a run is scaled back.
                let at = start + (from as u64 * run.len() as u64 / folded.len() as u64) as usize;
                visit(
                    text.floor_char_boundary(at),
                    &word[..word.floor_char_boundary(MAX_WORD_BYTES)],
                );
            }
        };
        let mut from = 0;
        for (at, c) in folded.char_indices().filter(|(_, c)| is_unspaced(*c) || !is_in_word(*c)) {
            emit(from, at);
            from = at + c.len_utf8();
            if is_in_word(c) {
                emit(at, from);
            }
        }
        emit(from, folded.len());
    }
}

/// Calls `visit` with each part of each word like `parseConfigFile`.
fn humps(text: &str, mut visit: impl FnMut(&str)) {
    let (bytes, mut done) = (text.as_bytes(), 0);
    let is_hump =
        |at: &usize| bytes[at - 1].is_ascii_lowercase() && bytes[*at].is_ascii_uppercase();
    for hump in (1..bytes.len()).filter(is_hump) {
        if hump > done {
            let run = bytes[done..hump].iter().rev().take_while(|byte| byte.is_ascii_alphabetic());
            visit(&text[hump - run.count()..hump]);
        }
        let capitals = bytes[hump..].iter().take_while(|byte| byte.is_ascii_uppercase()).count();
        let small = bytes[hump + capitals..].iter().take_while(|byte| byte.is_ascii_lowercase());
        done = hump + capitals + small.count();
        visit(&text[hump..done]);
    }
}

fn fold(run: &str, folded: &mut String) {
    let is_ornament = |c: &char| matches!(c, '\u{300}'..='\u{36f}' | '\u{fe00}'..='\u{fe0f}');
    for c in run.nfkd().flat_map(char::to_lowercase).filter(|c| !is_ornament(c)).nfc() {
        match c {
            'ß' => folded.push_str("ss"),
            'ς' => folded.push('σ'),
            _ => folded.push(c),
        }
    }
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || (!c.is_ascii() && (is_combining_mark(c) || is_emoji(c)))
}

fn is_emoji(c: char) -> bool {
    matches!(c, '\u{1f300}'..='\u{1faff}')
}

pub(super) fn is_han(c: char) -> bool {
    matches!(c, '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}')
}

pub(super) fn is_unspaced(c: char) -> bool {
    let is_kana = matches!(c, '\u{3005}'..='\u{30ff}');
    // Korean has spaces, but not between a word and its particles.
    let is_hangul = matches!(c, '\u{ac00}'..='\u{d7a3}');
    let is_southeast_asian =
        matches!(c, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}');
    is_han(c) || is_kana || is_hangul || is_southeast_asian || is_emoji(c)
}

/// Reduces English words to their stems. Looking one up is much quicker than working it out.
#[derive(Default)]
pub(super) struct Stems(HashMap<Box<str>, Box<str>>);

impl Stems {
    /// Appends the term of a word from [`split`].
    pub(super) fn push(&mut self, word: &str, out: &mut String) {
        if word.len() < 3 || !word.bytes().all(|byte| byte.is_ascii_lowercase()) {
            return out.push_str(word);
        }
        if let Some(stem) = self.0.get(word) {
            return out.push_str(stem);
        }
        if self.0.len() == MAX_REMEMBERED_STEMS {
            self.0.clear();
        }
        let stem = Stemmer::create(Algorithm::English).stem(word);
        out.push_str(&stem);
        self.0.insert(word.into(), stem.into());
    }

    pub(super) fn term(&mut self, word: &str) -> String {
        let mut term = String::new();
        self.push(word, &mut term);
        term
    }
}

/// All that a record can be found by.
pub(super) struct Terms {
    /// Separated by spaces, which is all that SQLite's `ascii` tokenizer then has to see.
    pub(super) joined: String,
    pub(super) count: u32,
}

impl Terms {
    /// Those of its text, its key, and the texts in its metadata, such as a file's name.
    pub(super) fn of(
        body: &str,
        key: Option<&str>,
        metadata: &Map<String, Value>,
        stems: &mut Stems,
    ) -> Self {
        let mut terms = Self { joined: String::with_capacity(body.len() + 64), count: 0 };
        terms.push_text(body, stems);
        // After the text, so that its phrases stay whole.
        humps(body, |part| terms.push_text(part, stems));
        terms.push_text(key.unwrap_or_default(), stems);
        let labels = metadata.iter().filter(|(name, _)| *name != "file_modified_at");
        labels.for_each(|(_, value)| terms.push_value(value, stems));
        terms
    }

    fn push_text(&mut self, text: &str, stems: &mut Stems) {
        split(text, |_, word| {
            stems.push(word, &mut self.joined);
            self.joined.push(' ');
            self.count += 1;
        });
    }

    fn push_value(&mut self, value: &Value, stems: &mut Stems) {
        match value {
            Value::String(text) => self.push_text(text, stems),
            Value::Array(items) => items.iter().for_each(|item| self.push_value(item, stems)),
            Value::Object(members) => {
                members.values().for_each(|item| self.push_value(item, stems))
            }
            _ => {}
        }
    }
}
