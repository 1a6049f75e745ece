//! Puts other people's text into Markdown so that it stays text.

/// Appends `text`, unchanged, as a fenced code block that nothing inside it can close.
///
/// ```
/// let mut markdown = String::new();
/// agenttool_sdk::frame::block(&mut markdown, "```\n# Not a heading");
/// assert_eq!(markdown, "````text\n```\n# Not a heading\n````\n");
/// ```
pub fn block(markdown: &mut String, text: &str) {
    let fence = "`".repeat(longest_backtick_run(text).max(2) + 1);
    let line_end = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    markdown.extend([&fence, "text\n", text, line_end, &fence, "\n"]);
}

/// `text` as a code span on one line. Control characters become U+FFFD.
pub fn inline(text: &str) -> String {
    let run = longest_backtick_run(text);
    let (ticks, padding) = ("`".repeat(run + 1), if run > 0 || text.is_empty() { " " } else { "" });
    format!("{ticks}{padding}{}{padding}{ticks}", text.replace(char::is_control, "\u{fffd}"))
}

fn longest_backtick_run(text: &str) -> usize {
    let (mut longest, mut start, mut next) = (0, 0, 0);
    for at in memchr::memchr_iter(b'`', text.as_bytes()) {
        if at != next {
            start = at;
        }
        next = at + 1;
        longest = longest.max(next - start);
    }
    longest
}
