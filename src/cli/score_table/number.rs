//! Reads ids and scores as spreadsheets write them, and refuses what it would have to round.

use std::str::FromStr;

/// Up to here an `f64` holds every whole number.
pub(super) const MAX_EXACT_INTEGER: u64 = 1 << 53;

/// Thousands separators that are never a decimal mark.
const GROUP_MARKS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];
const NOT_A_NUMBER: &str = "is not a number";

/// What stands between the whole part of a number and its decimals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum DecimalMark {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

impl DecimalMark {
    pub(super) fn other(self) -> Self {
        match self {
            Self::Point => Self::Comma,
            Self::Comma => Self::Point,
        }
    }

    fn symbol(self) -> char {
        match self {
            Self::Point => '.',
            Self::Comma => ',',
        }
    }
}

impl FromStr for DecimalMark {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "point" | "." => Ok(Self::Point),
            "comma" | "," => Ok(Self::Comma),
            _ => Err("use point (1.5) or comma (1,5)"),
        }
    }
}

/// Reads a trimmed cell with the help of a scratch buffer. The error completes "the value ...".
pub(super) type Parse<T> = fn(&str, DecimalMark, &mut String) -> Result<T, &'static str>;

pub(super) fn parse_id(
    text: &str,
    mark: DecimalMark,
    scratch: &mut String,
) -> Result<i64, &'static str> {
    if let Ok(id) = text.parse() {
        return Ok(id);
    }
    const NOT_WHOLE: &str = "is not a whole number";
    let number = Number::split(text, mark, scratch)
        .or_else(|| Number::split(text, mark.other(), scratch).filter(|n| n.exponent.is_some()))
        .ok_or(NOT_WHOLE)?;
    if number.exponent.is_some() {
        return Err(
            "has lost digits in a spreadsheet; format the column as text and fill it again",
        );
    }
    if number.decimals.bytes().any(|digit| digit != b'0') {
        return Err(NOT_WHOLE);
    }
    scratch.parse().map_err(|_| "does not fit in 64 bits")
}

pub(super) fn parse_score(
    text: &str,
    mark: DecimalMark,
    scratch: &mut String,
) -> Result<f64, &'static str> {
    if let Ok(score @ 1..=MAX_EXACT_INTEGER) = text.parse() {
        return Ok(score as f64);
    }
    let number = Number::split(text, mark, scratch).ok_or(NOT_A_NUMBER)?;
    let whole = scratch.trim_start_matches('-');
    if number.exponent.is_none() && !matches!(whole.parse(), Ok(0..=MAX_EXACT_INTEGER)) {
        return Err("is beyond 2^53 (9007199254740992), so it cannot be kept exactly");
    }
    scratch.extend([".", number.decimals]);
    let is_zero = !scratch.contains(|c| matches!(c, '1'..='9'));
    if let Some(exponent) = number.exponent {
        scratch.extend(["e", exponent]);
    }
    let score: f64 = scratch.parse().map_err(|_| NOT_A_NUMBER)?;
    if score.is_infinite() || (score == 0.0 && !is_zero) {
        return Err("is out of the range of a 64-bit float");
    }
    Ok(score)
}

/// What follows the whole part of a number.
struct Number<'a> {
    decimals: &'a str,
    exponent: Option<&'a str>,
}

impl<'a> Number<'a> {
    /// Leaves the sign and the digits of the whole part in `whole`.
    fn split(text: &'a str, mark: DecimalMark, whole: &mut String) -> Option<Self> {
        whole.clear();
        if text.starts_with(['-', '−']) {
            whole.push('-');
        }
        let text = text.strip_prefix(['-', '−', '+']).unwrap_or(text);
        let (text, exponent) = match text.split_once(['e', 'E']) {
            Some((text, exponent)) => (text, Some(exponent)),
            None => (text, None),
        };
        let (grouped, decimals) = text.split_once([mark.symbol()]).unwrap_or((text, ""));
        if (grouped.is_empty() && decimals.is_empty())
            || !is_digits(decimals)
            || exponent.is_some_and(|exponent| exponent.parse::<i32>().is_err())
        {
            return None;
        }

        whole.push('0');
        match grouped.chars().find(|c| !c.is_ascii_digit()) {
            None => whole.push_str(grouped),
            Some(separator) if exponent.is_none() && is_grouped(grouped, separator, mark) => {
                whole.extend(grouped.split(separator));
            }
            Some(_) => return None,
        }
        Some(Self { decimals, exponent })
    }
}

/// Whether `text` is in groups such as `1,234,567` or India's `12,34,567`.
fn is_grouped(text: &str, separator: char, mark: DecimalMark) -> bool {
    let is_group = |group: &str, min_len| (min_len..=3).contains(&group.len()) && is_digits(group);
    let mut groups = text.split(separator);
    (separator == mark.other().symbol() || GROUP_MARKS.contains(&separator))
        && !text.starts_with('0')
        && groups.next().is_some_and(|first| is_group(first, 1))
        && groups.next_back().is_some_and(|last| is_group(last, 3))
        && groups.all(|middle| is_group(middle, 2))
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}
