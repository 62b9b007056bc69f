//! What fits in a column. An update is checked before it is acknowledged, because SQL sees it
//! only later, and whatever the server would alter is altered in memory first.

mod json;
mod number;
mod text;
mod time;

use std::{ops::RangeInclusive, sync::Arc};

pub(super) use self::number::decimal_from_real;
pub(crate) use self::text::Charset;
use super::{Affinity, Kind, SqlType, Value, sql_type::name_and_sizes};

/// What SQL would make of a value, or why the column cannot take it.
type Stored<T> = Result<T, String>;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Limit {
    pub(crate) sql_type: SqlType,
    pub(crate) nullable: bool,
    pub(crate) integers: RangeInclusive<i128>,
    pub(crate) max_chars: usize,
    pub(crate) max_bytes: usize,
    /// Absent if the column takes all of Unicode in UTF-8.
    pub(crate) charset: Option<Arc<Charset>>,
}

impl Limit {
    /// For a column whose type is spelt `declared`.
    ///
    /// SQLite ignores a declared length. The node keeps to it, so that a game behaves as on MySQL.
    pub(crate) fn new(sql_type: SqlType, declared: &str, nullable: bool) -> Self {
        let integers = match sql_type {
            SqlType::Integer { bits, unsigned: false } => {
                -(1 << (bits - 1))..=(1 << (bits - 1)) - 1
            }
            SqlType::Integer { bits, .. } | SqlType::Bit { bits } => 0..=(1 << bits) - 1,
            SqlType::Year => 1901..=2155,
            _ => i64::MIN.into()..=i64::MAX.into(),
        };
        let (name, sizes) = name_and_sizes(declared);
        let length = sizes.first().map_or(usize::MAX, |&length| length as usize);
        let (max_chars, max_bytes) = match name.as_str() {
            "char" | "varchar" => (length, usize::MAX),
            "binary" | "varbinary" => (usize::MAX, length),
            _ if matches!(sql_type, SqlType::Sqlite(_)) => (usize::MAX, usize::MAX),
            "tinytext" | "tinyblob" => (usize::MAX, 0xff),
            "text" | "blob" => (usize::MAX, 0xffff),
            "mediumtext" | "mediumblob" => (usize::MAX, 0xff_ffff),
            _ => (usize::MAX, usize::MAX),
        };
        Self { sql_type, nullable, integers, max_chars, max_bytes, charset: None }
    }

    /// Makes the value of a `kind` of field what SQL would store, and says whether that altered it.
    #[inline]
    pub(crate) fn conform(&self, kind: Kind, value: &mut Value) -> Stored<bool> {
        match value {
            Value::Int(number) if self.integers.contains(&(*number).into()) => Ok(false),
            _ => self.conform_any(kind, value),
        }
    }

    fn conform_any(&self, kind: Kind, value: &mut Value) -> Stored<bool> {
        let altered: Option<Value> = match &*value {
            Value::Null if self.nullable => None,
            Value::Null => return Err("cannot be NULL".into()),
            Value::Int(0) if self.sql_type == SqlType::Year => None,
            Value::Int(number) => self.check_integer((*number).into()).map(|()| None)?,
            Value::BigUnsigned(number) => self.check_integer((*number).into()).map(|()| None)?,
            Value::Float(number) => Some(number::float(&self.sql_type, *number)?.into()),
            Value::Bytes(bytes) => self.bytes(bytes)?,
            Value::Text(text) => self.text(kind, text)?.map(Into::into),
        };
        let altered = altered.filter(|altered| altered != value);
        Ok(altered.map(|altered| *value = altered).is_some())
    }

    fn check_integer(&self, number: i128) -> Stored<()> {
        let (min, max) = (self.integers.start(), self.integers.end());
        require(self.integers.contains(&number), || format!("holds {min} to {max}, not {number}"))
    }

    fn check_size(&self, bytes: usize) -> Stored<()> {
        let max = self.max_bytes;
        require(bytes <= max, || format!("holds up to {max} bytes, not {bytes}"))
    }

    fn bytes(&self, bytes: &[u8]) -> Stored<Option<Value>> {
        self.check_size(bytes.len())?;
        Ok((self.sql_type == SqlType::Bytes { padded: true }).then(|| {
            let mut padded = bytes.to_vec();
            padded.resize(self.max_bytes, 0);
            Value::Bytes(padded.into())
        }))
    }

    /// Gives nothing for text that stays as it is, which spares copying it.
    fn text(&self, kind: Kind, text: &str) -> Stored<Option<String>> {
        let altered = match &self.sql_type {
            SqlType::Decimal { digits, unsigned } => {
                Some(number::decimal(text, *digits, *unsigned)?)
            }
            SqlType::Date
            | SqlType::Time { .. }
            | SqlType::DateTime { .. }
            | SqlType::Timestamp { .. } => Some(time::stored(&self.sql_type, text)?),
            SqlType::Enum(members) => text::check_member(members, text).map(|()| None)?,
            SqlType::Set(members) => Some(text::set(members, text)?),
            SqlType::Uuid => Some(text::uuid(text)?),
            SqlType::Text { padded: true } if text.ends_with(' ') => {
                Some(text.trim_end_matches(' ').into())
            }
            SqlType::Sqlite(Affinity::Integer | Affinity::Real | Affinity::Numeric)
                if number::becomes_a_number(kind, text)? =>
            {
                None
            }
            _ if kind == Kind::Json => json::stored(&self.sql_type, text)?,
            _ => None,
        };
        self.check_text(altered.as_deref().unwrap_or(text))?;
        Ok(altered)
    }

    fn check_text(&self, text: &str) -> Stored<()> {
        let (chars, max) = (text.chars().count(), self.max_chars);
        require(chars <= max, || format!("holds up to {max} characters, not {chars}"))?;
        match &self.charset {
            Some(charset) => self.check_size(charset.size_bytes(text)?),
            None => self.check_size(text.len()),
        }
    }
}

fn require(condition: bool, objection: impl FnOnce() -> String) -> Stored<()> {
    if condition { Ok(()) } else { Err(objection()) }
}

/// The start of a text, for a message.
fn excerpt(text: &str) -> String {
    format!("{text:.40}").escape_debug().to_string()
}
