//! What fits in a column. An update is checked before it is acknowledged, because SQL sees it
//! only later.

use std::ops::RangeInclusive;

use super::Value;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Limit {
    pub(crate) nullable: bool,
    pub(crate) integers: RangeInclusive<i128>,
    pub(crate) max_chars: usize,
    pub(crate) max_bytes: usize,
    /// The highest code point that the column's character set holds.
    pub(crate) max_char: char,
}

impl Default for Limit {
    fn default() -> Self {
        Self {
            nullable: true,
            integers: i64::MIN.into()..=i64::MAX.into(),
            max_chars: usize::MAX,
            max_bytes: usize::MAX,
            max_char: char::MAX,
        }
    }
}

impl Limit {
    /// Says why `value` does not fit, if it does not.
    pub(crate) fn objection(&self, value: &Value) -> Option<String> {
        match value {
            Value::Null => (!self.nullable).then(|| "cannot be NULL".into()),
            Value::Int(number) => self.integer_objection((*number).into()),
            Value::BigUnsigned(number) => self.integer_objection((*number).into()),
            Value::Float(number) => (!number.is_finite()).then(|| format!("cannot hold {number}")),
            Value::Bytes(bytes) => self.size_objection(bytes.len()),
            Value::Text(text) => self.text_objection(text).or(self.size_objection(text.len())),
        }
    }

    fn integer_objection(&self, number: i128) -> Option<String> {
        let (min, max) = (self.integers.start(), self.integers.end());
        (!self.integers.contains(&number)).then(|| format!("holds {min} to {max}, not {number}"))
    }

    fn size_objection(&self, bytes: usize) -> Option<String> {
        let max = self.max_bytes;
        (bytes > max).then(|| format!("holds up to {max} bytes, not {bytes}"))
    }

    fn text_objection(&self, text: &str) -> Option<String> {
        let (chars, max) = (text.chars().count(), self.max_chars);
        if chars > max {
            return Some(format!("holds up to {max} characters, not {chars}"));
        }
        let foreign = text.chars().find(|letter| *letter > self.max_char)?;
        Some(format!("has a character set without {foreign:?}"))
    }
}
