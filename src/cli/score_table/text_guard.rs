//! Keeps exported text as text: an apostrophe goes before what a spreadsheet would run or convert.

use std::borrow::Cow;

const GUARD: char = '\'';
/// The starts of a formula (East Asian spreadsheets accept the full-width ones) or an error value.
const ACTIVE_STARTS: [char; 9] = ['=', '+', '-', '@', '＝', '＋', '－', '＠', '#'];
/// The letters that can be part of a number, a time or a date, months aside.
const NUMBER_WORDS: [&str; 10] = ["e", "a", "p", "am", "pm", "t", "z", "年", "月", "日"];
const MONTHS: &str = "january february march april may june july august september october \
                      november december";

pub(super) fn add(text: &str) -> Cow<'_, str> {
    if needs_guard(text) { format!("{GUARD}{text}").into() } else { text.into() }
}

/// The text in a cell that [`add`] has guarded, or `None` for any other cell.
pub(super) fn remove(cell: &str) -> Option<&str> {
    (cell.trim_start().strip_prefix(GUARD)).filter(|text| needs_guard(text))
}

fn needs_guard(text: &str) -> bool {
    text.starts_with(|c: char| c == GUARD || c.is_control() || ACTIVE_STARTS.contains(&c))
        // Reading trims a cell that has no guard.
        || text.trim() != text
        || text.eq_ignore_ascii_case("true")
        || text.eq_ignore_ascii_case("false")
        || resembles_number_or_date(text)
}

fn resembles_number_or_date(text: &str) -> bool {
    let is_month = |word: &str| {
        let mut starts = MONTHS.split(' ').filter_map(|name| name.get(..word.len()));
        word.len() >= 3 && starts.any(|start| start.eq_ignore_ascii_case(word))
    };
    let is_json = text.starts_with(['{', '[']);
    !is_json
        && text.contains(char::is_numeric)
        && text.split(|c: char| !c.is_alphabetic()).all(|word| {
            word.is_empty()
                || NUMBER_WORDS.iter().any(|w| w.eq_ignore_ascii_case(word))
                || is_month(word)
        })
}
