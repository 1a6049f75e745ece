//! Edits JSON with comments by splicing its text, so that every other byte stays and removing an
//! entry undoes adding it.

use std::ops::Range;

use jsonc_parser::{
    CollectOptions, CommentCollectionStrategy, ParseOptions, ParseResult, Scanner, ScannerOptions,
    ast, common::Ranged, parse_to_ast, tokens::Token,
};
use serde::Serialize;
use serde_json::{Value, ser::PrettyFormatter};

/// What is wrong with the document, for the user.
pub(super) type Fault = String;

const MAX_TOKENS: usize = 1_000_000;

/// JSON and comments, which is as much as any host reads.
const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_loose_object_property_names: false,
    allow_trailing_commas: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// Places are JSON pointers, whose keys here never need escaping.
pub(super) struct JsonDocument {
    pub(super) text: String,
}

/// An object's or array's extent, and that of each member or element.
struct Container {
    whole: Range<usize>,
    items: Vec<Range<usize>>,
}

impl JsonDocument {
    /// A blank text counts as an empty object.
    pub(super) fn new(text: &str) -> Self {
        Self { text: if text.trim().is_empty() { "{}\n".to_owned() } else { text.to_owned() } }
    }

    pub(super) fn value(&self) -> Result<Value, Fault> {
        let value = self.parse(false)?.value.map(Value::from);
        value.filter(Value::is_object).ok_or_else(|| "it is not a JSON object".to_owned())
    }

    /// Adds a member, or with no key an element, at the end of the container at `pointer`.
    pub(super) fn append(
        &mut self,
        pointer: &str,
        key: Option<&str>,
        value: &Value,
    ) -> Result<(), Fault> {
        let parsed = self.parse(false)?;
        let node = self.locate(&parsed, pointer)?;
        let container = container(node).filter(|_| node.as_object().is_some() == key.is_some());
        let Container { whole, items } = container.ok_or_else(|| {
            let kind = if key.is_some() { "an object" } else { "a list" };
            format!("`{pointer}` on line {} is not {kind}", self.line_of(node.start()))
        })?;

        let (newline, outer) = (self.newline(), self.indent_at(whole.start));
        let indent = match items.last() {
            Some(last) if self.text[whole.start..last.start].contains('\n') => {
                self.indent_at(last.start).to_owned()
            }
            _ => format!("{outer}{}", self.indent_unit()),
        };
        let label = key.map(|key| format!("{}: ", Value::from(key))).unwrap_or_default();
        let closer = whole.end - 1;
        let mut addition = format!("{newline}{indent}{label}{}", self.written(value, &indent));
        if closer == whole.start + 1 {
            addition.extend([newline, outer]);
        }
        // After any comment on the last item, which keeps its line.
        let end = self.text[..closer].trim_end().len();
        drop(parsed);
        self.text.insert_str(end, &addition);
        if let Some(last) = items.last() {
            self.text.insert(last.end, ',');
        }
        Ok(())
    }

    pub(super) fn replace(&mut self, pointer: &str, value: &Value) -> Result<(), Fault> {
        let range = span(self.locate(&self.parse(false)?, pointer)?);
        let written = self.written(value, self.indent_at(range.start));
        self.text.replace_range(range, &written);
        Ok(())
    }

    /// Removes the member or element at `pointer`, with its comma and its line.
    pub(super) fn remove(&mut self, pointer: &str) -> Result<(), Fault> {
        let parsed = self.parse(true)?;
        let end = self.locate(&parsed, pointer)?.end();
        let parent = self.locate(&parsed, parent_of(pointer))?;
        let Container { whole, items } = container(parent).expect("it has a child");
        let index =
            items.iter().position(|item| item.end == end).expect("it is its parent's child");

        let before_comma = if index + 1 < items.len() { Some(index) } else { index.checked_sub(1) };
        let commas = parsed.tokens.iter().flatten().filter(|token| token.token == Token::Comma);
        let comma = before_comma
            .and_then(|item| commas.map(span).find(|comma| comma.start >= items[item].end));
        let (head, tail) =
            (self.text[..items[index].start].trim_end(), &self.text[end..whole.end - 1]);
        let mut cut = head.len()..end;
        let follows_comment =
            !parsed.tokens.iter().flatten().any(|token| token.end() == head.len());
        if head.len() == whole.start + 1
            && tail == [self.newline(), self.indent_at(whole.start)].concat()
        {
            cut.end = whole.end - 1;
        } else if follows_comment && !tail.trim_start_matches([',', ' ', '\r']).starts_with('\n') {
            // Joining the lines could put what follows inside a comment.
            cut.start = items[index].start;
        }

        let mut cuts: Vec<_> = comma.into_iter().chain([cut]).collect();
        cuts.sort_by_key(|cut| std::cmp::Reverse(cut.start));
        drop(parsed);
        cuts.into_iter().for_each(|cut| self.text.replace_range(cut, ""));
        Ok(())
    }

    fn parse(&self, tokens: bool) -> Result<ParseResult<'_>, Fault> {
        // The tree takes about 100 bytes for each token.
        if self.text.len() > MAX_TOKENS {
            let mut scanner = Scanner::new(&self.text, &ScannerOptions::default());
            if std::iter::from_fn(|| scanner.scan().ok()?).nth(MAX_TOKENS).is_some() {
                return Err(format!("it has over {MAX_TOKENS} JSON tokens"));
            }
        }
        let collect = CollectOptions { comments: CommentCollectionStrategy::Off, tokens };
        parse_to_ast(&self.text, &collect, &SYNTAX).map_err(|fault| fault.to_string())
    }

    fn locate<'a>(
        &self,
        parsed: &'a ParseResult<'a>,
        pointer: &str,
    ) -> Result<&'a ast::Value<'a>, Fault> {
        let absent = || format!("it has no `{pointer}`");
        pointer.split('/').skip(1).try_fold(
            parsed.value.as_ref().ok_or_else(absent)?,
            |node, step| match node {
                ast::Value::Array(list) => step
                    .parse()
                    .ok()
                    .and_then(|index: usize| list.elements.get(index))
                    .ok_or_else(absent),
                ast::Value::Object(object) => {
                    let mut named =
                        object.properties.iter().filter(|member| member.name.as_str() == step);
                    match (named.next(), named.next()) {
                        (_, Some(again)) => Err(format!(
                            "`{step}` appears a second time on line {}",
                            self.line_of(again.start())
                        )),
                        (found, None) => found.map(|member| &member.value).ok_or_else(absent),
                    }
                }
                _ => Err(absent()),
            },
        )
    }

    fn written(&self, value: &Value, indent: &str) -> String {
        let formatter = PrettyFormatter::with_indent(self.indent_unit().as_bytes());
        let mut serializer = serde_json::Serializer::with_formatter(Vec::new(), formatter);
        value.serialize(&mut serializer).expect("memory takes every write");
        String::from_utf8_lossy(&serializer.into_inner())
            .replace('\n', &format!("{}{indent}", self.newline()))
    }

    fn newline(&self) -> &'static str {
        super::toml_document::newline(&self.text)
    }

    fn indent_unit(&self) -> &str {
        let first_member = self.text.lines().find(|line| line.trim_start().starts_with('"'));
        first_member.map(leading_space).filter(|unit| !unit.is_empty()).unwrap_or("  ")
    }

    fn indent_at(&self, position: usize) -> &str {
        leading_space(self.text[..position].rsplit('\n').next().unwrap_or_default())
    }

    fn line_of(&self, position: usize) -> usize {
        self.text[..position].matches('\n').count() + 1
    }
}

pub(super) fn parent_of(pointer: &str) -> &str {
    pointer.rsplit_once('/').map_or("", |(parent, _)| parent)
}

fn leading_space(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

fn span(node: &impl Ranged) -> Range<usize> {
    node.start()..node.end()
}

fn container(node: &ast::Value<'_>) -> Option<Container> {
    let items = match node {
        ast::Value::Object(object) => object.properties.iter().map(span).collect(),
        ast::Value::Array(list) => list.elements.iter().map(span).collect(),
        _ => return None,
    };
    Some(Container { whole: span(node), items })
}
