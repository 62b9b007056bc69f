//! Says what is wrong with a settings file that does not parse.

use super::url::redact;
use crate::error::Error;

/// The parser's own report quotes the line, which may hold a password.
pub(super) fn explain(text: &str, error: &toml::de::Error) -> Error {
    let span = error.span().unwrap_or_default();
    let lines_before = text.get(..span.start).unwrap_or_default().matches('\n').count();
    let cure = if text.parse::<toml::Table>().is_err() {
        let code = text.lines().nth(lines_before).and_then(|line| line.split('#').next());
        code.and_then(|code| code.chars().find(|&c| is_lookalike(c))).map(|c| {
            format!(
                "; the line has U+{:04X}, so retype it with ASCII punctuation and spaces",
                c as u32
            )
        })
    } else {
        let is_quoted = error.message().starts_with("invalid type: string");
        let value = text.get(span).unwrap_or_default().trim_matches(['"', '\'']);
        let is_bare = value.parse::<f64>().is_ok() || value.parse::<bool>().is_ok();
        (is_quoted && is_bare).then(|| "; write it without quotes".into())
    };
    let (cause, cure) = (redact(error.message()), cure.unwrap_or_default());
    Error::invalid(format_args!("line {}: {cause}{cure}", lines_before + 1))
}

/// What a web page, a word processor or a CJK keyboard puts in place of TOML's own characters.
fn is_lookalike(c: char) -> bool {
    (c.is_whitespace() && !c.is_ascii()) || "\u{200b}‘’“”＝，．＃［］【】｛｝".contains(c)
}
