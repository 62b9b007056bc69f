//! The node's own value type. SeaORM's changes with the host's features, so it is never stored.

use std::{
    cmp::Ordering,
    fmt,
    hash::{Hash, Hasher},
};

use bincode::{Decode, Encode};
use smallvec::SmallVec;

/// One cell. Dates, decimals, enums and JSON are held as the text that SQL accepts for them.
///
/// The order of the variants is part of the stored formats.
#[derive(Clone, Debug, Default, Encode, Decode, serde::Serialize, serde::Deserialize)]
pub enum Value {
    /// SQL's NULL.
    #[default]
    Null,
    /// A boolean, or an integer that fits.
    Int(i64),
    /// Only integers above `i64::MAX`, so that a number has one form.
    BigUnsigned(u64),
    /// A float of either width.
    Float(f64),
    /// Text.
    Text(Box<str>),
    /// A blob or a UUID.
    Bytes(Box<[u8]>),
}

/// Every column of a row, in the table's order.
pub(crate) type Row = Vec<Value>;

/// Some or all of a row's primary key.
pub(crate) type Key = SmallVec<[Value; 2]>;

/// The Rust type that a column is read as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode)]
pub(crate) enum Kind {
    Bool,
    Int,
    Unsigned,
    Float,
    Double,
    Text,
    Bytes,
    Json,
    Date,
    Time,
    DateTime,
    Timestamp,
    Uuid,
    Decimal,
}

impl Value {
    pub(crate) fn as_int(&self) -> Option<i64> {
        if let Self::Int(number) = self { Some(*number) } else { None }
    }

    pub(crate) fn as_float(&self) -> Option<f64> {
        if let Self::Float(number) = self { Some(*number) } else { None }
    }

    pub(crate) fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// Roughly what it takes in a statement.
    pub(crate) fn size_bytes(&self) -> usize {
        10 + self.comparable().2.len()
    }

    /// Floats compare by their bits, which makes equality exact and the order total.
    fn comparable(&self) -> (u8, i64, &[u8]) {
        match self {
            Self::Null => (0, 0, &[]),
            Self::Int(number) => (1, *number, &[]),
            Self::BigUnsigned(number) => (2, number.cast_signed(), &[]),
            Self::Float(number) => (3, number.to_bits().cast_signed(), &[]),
            Self::Text(text) => (4, 0, text.as_bytes()),
            Self::Bytes(bytes) => (5, 0, bytes),
        }
    }
}

impl PartialEq for Value {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Int(left), Self::Int(right)) => left == right,
            _ => self.comparable() == other.comparable(),
        }
    }
}

impl Eq for Value {}

impl Ord for Value {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Int(left), Self::Int(right)) => left.cmp(right),
            _ => self.comparable().cmp(&other.comparable()),
        }
    }
}

impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Value {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Int(number) => number.hash(state),
            _ => self.comparable().hash(state),
        }
    }
}

/// For messages.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("NULL"),
            Self::Int(number) => number.fmt(f),
            Self::BigUnsigned(number) => number.fmt(f),
            Self::Float(number) => write!(f, "{number:?}"),
            Self::Text(text) => write!(f, "{text:?}"),
            Self::Bytes(bytes) => write!(f, "{} bytes", bytes.len()),
        }
    }
}

impl From<i32> for Value {
    fn from(number: i32) -> Self {
        Self::Int(number.into())
    }
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self::Int(number)
    }
}

impl From<u64> for Value {
    fn from(number: u64) -> Self {
        i64::try_from(number).map_or(Self::BigUnsigned(number), Self::Int)
    }
}

impl From<f64> for Value {
    fn from(number: f64) -> Self {
        Self::Float(number)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
