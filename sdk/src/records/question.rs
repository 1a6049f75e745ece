//! Reads what someone typed as things to look for. Any text is a valid question.

use std::collections::{BTreeMap, BTreeSet};

use super::words::{self, Stems};

/// English words that say little about what is wanted.
const FILLERS: &str = "a about am an and any are as at be been but by can could d did do does for \
    from had has have how i if in into is it its ll m me my of on or our re s should so t than \
    that the their them then there these they this those to us ve was we were what when where \
    which who why will with would you your";

/// What stemming may take off, or change, at the end of an English word.
const ENDINGS: &str = "able ability al ally ance ant ate ated ating ation ative ator e ed ence ent \
    er es ful fully ible ic ical ies ing ion ism ity ive ization ize ized izing ly ment ness ous y";

/// One thing to look for. Its terms hold nothing but what [`words::split`] keeps.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Pattern {
    /// A term, which counts for more the more often it occurs.
    Term(String),
    /// Terms side by side, which count once.
    Phrase(Vec<String>),
    /// Any term that starts so, and the stems of words that do.
    Prefix { start: String, shorter: BTreeSet<String> },
}

pub(super) struct Clause {
    pub(super) pattern: Pattern,
    pub(super) is_required: bool,
    /// What to try if no record has the pattern.
    pub(super) otherwise: Option<Pattern>,
}

#[derive(Default)]
struct Reader {
    stems: Stems,
    wanted: BTreeMap<Pattern, Option<Pattern>>,
    required: BTreeSet<Pattern>,
}

pub(super) fn parse(question: &str) -> Vec<Clause> {
    let mut reader = Reader::default();
    let parts: Vec<_> = question.split(['"', '“', '”']).collect();
    for (number, part) in parts.iter().enumerate() {
        // A quote that is never closed is only punctuation.
        if number % 2 == 1 && number + 1 < parts.len() {
            let phrase = reader.phrase(&folded(part));
            reader.required.extend(phrase);
        }
        part.split_whitespace().for_each(|chunk| reader.read_chunk(chunk));
    }
    if reader.wanted.is_empty() && reader.required.is_empty() {
        // There were only fillers, so they are what is meant.
        let all = folded(question);
        for words in all.chunks(1).chain([&all[..]]) {
            let phrase = reader.phrase(words);
            reader.wanted.extend(phrase.map(|phrase| (phrase, None)));
        }
    }
    let required = reader.required.into_iter().map(|pattern| (pattern, None, true));
    let wanted = reader.wanted.into_iter().map(|(pattern, otherwise)| (pattern, otherwise, false));
    let clause = |(pattern, otherwise, is_required)| Clause { pattern, is_required, otherwise };
    required.chain(wanted).map(clause).collect()
}

impl Reader {
    /// Reads what stands between two spaces.
    fn read_chunk(&mut self, chunk: &str) {
        let mut words = folded(chunk);
        // In `*this*` the stars are emphasis.
        let is_prefix =
            chunk.trim_end_matches(['?', '!', '.', ',']).ends_with('*') && !chunk.starts_with('*');
        if let Some(start) = words.pop_if(|last| is_prefix && !last.starts_with(words::is_unspaced))
        {
            let prefix = self.prefix(start);
            self.wanted.insert(prefix, None);
        }
        let is_unspaced = |word: &String| word.starts_with(words::is_unspaced);
        for run in words.chunk_by(|one, next| is_unspaced(one) == is_unspaced(next)) {
            if is_unspaced(&run[0]) {
                self.read_unspaced(run);
            } else {
                run.iter().filter(|word| !is_filler(word)).for_each(|word| self.read_word(word));
            }
        }
        // `v1.2` and `parse_config` count for more where their parts are together.
        if words.iter().filter(|word| !is_filler(word)).count() > 1 {
            let phrase = self.phrase(&words);
            self.wanted.extend(phrase.map(|phrase| (phrase, None)));
        }
    }

    fn read_word(&mut self, word: &str) {
        let is_short_digest = word.len() >= 7 && word.chars().all(|c| c.is_ascii_hexdigit());
        let may_be_cut_short =
            is_short_digest || (word.chars().count() >= 4 && word.chars().all(char::is_alphabetic));
        let otherwise = may_be_cut_short.then(|| self.prefix(word.to_owned()));
        self.wanted.insert(Pattern::Term(self.stems.term(word)), otherwise);
    }

    /// With no dictionary, each two neighbours may be a word, and so may a Han character alone.
    fn read_unspaced(&mut self, characters: &[String]) {
        let is_han = |word: &String| word.starts_with(words::is_han);
        for script in characters.chunk_by(|one, next| is_han(one) == is_han(next)) {
            if let [alone] = script
                && (is_han(alone) || characters.len() == 1)
            {
                self.wanted.insert(Pattern::Term(alone.clone()), None);
            }
        }
        // In a sentence, a pair that no record has may be a one-character word and its neighbour.
        self.wanted.extend(characters.windows(2).map(|pair| {
            let alone =
                (characters.len() > 3 && is_han(&pair[0])).then(|| Pattern::Term(pair[0].clone()));
            (Pattern::Phrase(pair.to_vec()), alone)
        }));
    }

    fn phrase(&mut self, words: &[String]) -> Option<Pattern> {
        let terms = words.iter().map(|word| self.stems.term(word));
        (!words.is_empty()).then(|| Pattern::Phrase(terms.collect()))
    }

    /// The index holds `deploy` for `deployment`, which does not start with `deploym`. So each
    /// ending that the prefix may have stopped short of is completed, and stemmed.
    fn prefix(&mut self, start: String) -> Pattern {
        let cuts =
            ENDINGS.split(' ').flat_map(|ending| (0..=ending.len()).map(|at| ending.split_at(at)));
        let shorter = cuts
            .filter(|(typed, _)| start.ends_with(typed))
            .map(|(_, rest)| self.stems.term(&format!("{start}{rest}")))
            .filter(|stem| !stem.starts_with(&start))
            .collect();
        Pattern::Prefix { start, shorter }
    }
}

fn folded(text: &str) -> Vec<String> {
    let mut all = Vec::new();
    words::split(text, |_, word| all.push(word.to_owned()));
    all
}

fn is_filler(word: &str) -> bool {
    FILLERS.split(' ').any(|filler| filler == word)
}
