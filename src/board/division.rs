//! The value that splits a board.

use std::{fmt, str::FromStr};

use crate::{
    data::Value,
    error::{Error, Result},
};

const NUMBER: u64 = 1 << 63;
const CODE_CHARS: usize = 9;
const CHAR_BITS: usize = 7;

/// Whom a player is ranked among: a country, a league, a cohort.
///
/// It is a number from 0 to `i64::MAX`, or a code of up to 9 printable ASCII characters, so that
/// it fits one word of the index. Make one with `Division::from(7)` or `"FR".parse()`. The default
/// is the empty code, where a NULL column puts a player.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Division(pub(super) u64);

impl Division {
    pub(super) fn of_cell(cell: &Value) -> Result<Self> {
        match cell {
            Value::Null => Ok(Self::default()),
            Value::Text(text) => text.parse(),
            number => number.to_string().parse(),
        }
    }
}

impl From<u32> for Division {
    fn from(number: u32) -> Self {
        Self(NUMBER | u64::from(number))
    }
}

impl FromStr for Division {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let is_plain = |number: &i64| *number >= 0 && itoa::Buffer::new().format(*number) == text;
        if let Some(number) = text.parse().ok().filter(is_plain) {
            return Ok(Self(NUMBER | number.cast_unsigned()));
        }
        if text.len() > CODE_CHARS || !text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
            return Err(Error::invalid(format_args!(
                "a division is a whole number from 0 or up to {CODE_CHARS} printable ASCII \
                 characters, not {:?}",
                text.chars().take(40).collect::<String>()
            )));
        }
        let code = text.bytes().fold(0, |code, byte| code << CHAR_BITS | u64::from(byte));
        Ok(Self(code << (CHAR_BITS * (CODE_CHARS - text.len()))))
    }
}

impl fmt::Display for Division {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 & NUMBER != 0 {
            return (self.0 ^ NUMBER).fmt(f);
        }
        let bytes = (0..CODE_CHARS).rev().map(|place| (self.0 >> (CHAR_BITS * place)) as u8 & 0x7f);
        f.pad(&bytes.take_while(|byte| *byte != 0).map(char::from).collect::<String>())
    }
}

impl fmt::Debug for Division {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Division({self})")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_division_reads_back_as_it_was_written_or_is_refused() {
        for text in ["", "FR", "platinum1", "~ ~", "0", "007", "-3", "+3", "9223372036854775807"] {
            assert_eq!(text.parse::<Division>().unwrap().to_string(), text);
        }
        for text in ["grandmaster", "é", "a\0", "9223372036854775808"] {
            assert!(text.parse::<Division>().is_err(), "{text}");
        }
        assert_eq!("7".parse(), Ok(Division::from(7)));
    }
}
