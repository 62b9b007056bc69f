//! Values that come without a model's types: from the network, the command line or a default.

use sea_orm::{prelude::Decimal, sea_query::ArrayType};

use super::{Column, Kind, SqlType, Table, Value, from_orm, to_orm};
use crate::{clock::Clock, error::Result};

/// Up to here a double holds every integer.
const MAX_EXACT_INTEGER: u64 = 1 << 53;

/// What a new row holds in a column that it was given no value for.
#[derive(Debug)]
pub(crate) enum Blank {
    Value(Value),
    Now(Clock),
    Required,
}

impl Column {
    /// Spells a value as the column's field would. Text is read as a number where one is needed.
    pub(crate) fn coerce(&self, value: Value) -> Option<Value> {
        use Kind::*;
        let value = match (self.kind, value) {
            (_, Value::Null) => return Some(Value::Null),
            (Int, value @ Value::Int(_)) => return Some(value),
            (Bool, Value::Text(text)) if matches!(&*text, "true" | "false") => {
                Value::Int((&*text == "true").into())
            }
            (Int | Bool, Value::Text(text)) => Value::Int(text.parse().ok()?),
            (Unsigned, Value::Text(text)) => text.parse::<u64>().ok()?.into(),
            (Float | Double, Value::Text(text)) => Value::Float(text.parse().ok()?),
            (Float | Double, Value::Int(whole)) if whole.unsigned_abs() <= MAX_EXACT_INTEGER => {
                Value::Float(whole as f64)
            }
            (Uuid, Value::Text(text)) => {
                from_orm(text.parse::<sea_orm::prelude::Uuid>().ok()?.into())
            }
            (_, whole @ (Value::Int(_) | Value::BigUnsigned(_))) if self.is_decimal() => {
                whole.to_string().into()
            }
            (_, value) => value,
        };
        to_orm(value, &widest_field(self.kind)).map(from_orm)
    }

    /// The sum of two coerced values, if they are numbers and it can be represented.
    pub(crate) fn sum(&self, left: &Value, right: &Value) -> Option<Value> {
        match (self.number(left)?, self.number(right)?) {
            (Number::Whole(left), Number::Whole(right)) => Value::from_whole(left + right),
            (Number::Float(left), Number::Float(right)) => Some((left + right).into()),
            (Number::Decimal(left), Number::Decimal(right)) => {
                // A sum with too many digits is rounded, which the way back shows.
                let sum = left.checked_add(right).filter(|sum| *sum - right == left)?;
                Some(sum.to_string().into())
            }
            _ => None,
        }
    }

    /// Like [`coerce`](Self::coerce) for a number to add or compare, which may have either sign.
    pub(crate) fn operand(&self, value: Value) -> Option<Value> {
        let operand = match (self.kind, value) {
            (Kind::Int | Kind::Unsigned, Value::Text(text)) => {
                Value::from_whole(text.parse().ok()?)
            }
            (Kind::Int | Kind::Unsigned, whole @ Value::Int(_)) => Some(whole),
            (_, value) => self.coerce(value),
        };
        operand.filter(|operand| self.number(operand).is_some())
    }

    pub(crate) fn is_below(&self, value: &Value, floor: &Value) -> bool {
        self.number(value) < self.number(floor)
    }

    fn number(&self, value: &Value) -> Option<Number> {
        match value {
            Value::Int(whole) => Some(Number::Whole((*whole).into())),
            Value::BigUnsigned(whole) => Some(Number::Whole((*whole).into())),
            Value::Float(float) if float.is_finite() => Some(Number::Float(*float)),
            Value::Text(text) if self.is_decimal() => {
                Decimal::from_str_exact(text).ok().map(Number::Decimal)
            }
            _ => None,
        }
    }

    pub(crate) fn is_decimal(&self) -> bool {
        self.kind == Kind::Decimal || matches!(self.limit.sql_type, SqlType::Decimal { .. })
    }
}

#[derive(PartialEq, PartialOrd)]
enum Number {
    Whole(i128),
    Float(f64),
    Decimal(Decimal),
}

impl Value {
    pub(crate) fn from_whole(whole: i128) -> Option<Self> {
        i64::try_from(whole).map(Self::Int).or(u64::try_from(whole).map(Self::BigUnsigned)).ok()
    }
}

impl Table {
    /// What the column would hold if it were set to `value`, spelt as its field would.
    pub(crate) fn accept(&self, column: u16, value: Value) -> Result<Value> {
        let described = &self.columns[usize::from(column)];
        let misfit = || {
            let wanted = described.kind.in_plain_words();
            self.refusal(column, &format!("holds {wanted}, which this value is not"))
        };
        let mut value = described.coerce(value).ok_or_else(misfit)?;
        if self.conform(column, &mut value)? {
            value = described.coerce(value).ok_or_else(misfit)?;
        }
        Ok(value)
    }

    /// Refuses a change to a column that identifies the row.
    #[inline]
    pub(crate) fn check_changeable(&self, column: u16) -> Result<()> {
        if column == self.layout.owner || self.layout.key.contains(&column) {
            let cure = "identifies the row and cannot change; remove the row and insert another";
            return Err(self.refusal(column, cure));
        }
        Ok(())
    }

    /// The value of a column in a new row that was given none.
    pub(crate) fn blank(&self, column: u16) -> Result<Value> {
        match &self.blanks[usize::from(column)] {
            Blank::Value(value) => Ok(value.clone()),
            Blank::Now(clock) => {
                let now = sea_orm::prelude::DateTimeUtc::from_timestamp_micros(clock.now_micros());
                self.accept(column, from_orm(now.into()))
            }
            Blank::Required => Err(self.refusal(column, "has no default, so a new row needs it")),
        }
    }
}

impl Kind {
    fn in_plain_words(self) -> &'static str {
        match self {
            Self::Bool => "0 or 1",
            Self::Int => "an integer",
            Self::Unsigned => "an integer from 0 up",
            Self::Float | Self::Double => "a float",
            Self::Text => "text",
            Self::Bytes => "bytes",
            Self::Json => "the text of a JSON value",
            Self::Date => "text such as 2027-01-31",
            Self::Time => "text such as 23:59:00",
            Self::DateTime | Self::Timestamp => "text such as 2027-01-31 23:59:00",
            Self::Uuid => "a UUID",
            Self::Decimal => "an integer, or text such as 12.50",
        }
    }
}

fn widest_field(kind: Kind) -> ArrayType {
    match kind {
        Kind::Bool => ArrayType::Bool,
        Kind::Int => ArrayType::BigInt,
        Kind::Unsigned => ArrayType::BigUnsigned,
        Kind::Float => ArrayType::Float,
        Kind::Double => ArrayType::Double,
        Kind::Text => ArrayType::String,
        Kind::Bytes => ArrayType::Bytes,
        Kind::Json => ArrayType::Json,
        Kind::Date => ArrayType::ChronoDate,
        Kind::Time => ArrayType::ChronoTime,
        Kind::DateTime => ArrayType::ChronoDateTime,
        Kind::Timestamp => ArrayType::ChronoDateTimeUtc,
        Kind::Uuid => ArrayType::Uuid,
        Kind::Decimal => ArrayType::Decimal,
    }
}
