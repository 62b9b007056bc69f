//! Between SeaORM's values and the node's.

use sea_orm::{
    DbErr, QueryResult, TryGetable, Value as Orm,
    prelude::{Date, DateTime, DateTimeUtc, Decimal, Json, Time, Uuid},
    sea_query::{ArrayType, Enum, OptionEnum},
};

use super::{Kind, Value};

const DATE_TIME: &str = "%Y-%m-%d %H:%M:%S%.f";

/// MySQL's zero date is chrono's earliest in a model: no real date in SQL can be taken for it.
pub(super) const ZERO_DATE: &str = "0000-00-00";
pub(super) const ZERO_DATE_TIME: &str = "0000-00-00 00:00:00";

/// How a field of a model is read, or `None` if the node cannot store its type.
pub(crate) fn kind_of(field: &ArrayType) -> Option<Kind> {
    use ArrayType as A;
    Some(match field {
        A::Bool => Kind::Bool,
        A::TinyInt | A::SmallInt | A::Int | A::BigInt => Kind::Int,
        A::TinyUnsigned | A::SmallUnsigned | A::Unsigned | A::BigUnsigned => Kind::Unsigned,
        A::Float => Kind::Float,
        A::Double => Kind::Double,
        A::String | A::Enum(_) | A::Char => Kind::Text,
        A::Bytes => Kind::Bytes,
        A::Json => Kind::Json,
        A::ChronoDate => Kind::Date,
        A::ChronoTime => Kind::Time,
        A::ChronoDateTime => Kind::DateTime,
        A::ChronoDateTimeUtc => Kind::Timestamp,
        A::Uuid => Kind::Uuid,
        A::Decimal => Kind::Decimal,
        _ => return None,
    })
}

/// Converts a value of any type that [`kind_of`] accepts. Others, refused at start, are NULL.
pub(crate) fn from_orm(value: Orm) -> Value {
    let int = |number: Option<i64>| Value::from(number);
    match value {
        Orm::Bool(flag) => int(flag.map(i64::from)),
        Orm::TinyInt(number) => int(number.map(i64::from)),
        Orm::SmallInt(number) => int(number.map(i64::from)),
        Orm::Int(number) => int(number.map(i64::from)),
        Orm::BigInt(number) => int(number),
        Orm::TinyUnsigned(number) => int(number.map(i64::from)),
        Orm::SmallUnsigned(number) => int(number.map(i64::from)),
        Orm::Unsigned(number) => int(number.map(i64::from)),
        Orm::BigUnsigned(number) => number.into(),
        Orm::Float(number) => number.map(f64::from).into(),
        Orm::Double(number) => number.into(),
        Orm::String(text) => text.into(),
        Orm::Enum(OptionEnum::Some(variant)) => variant.value.into_owned().into(),
        Orm::Char(letter) => letter.map(String::from).into(),
        Orm::Bytes(Some(bytes)) => Value::Bytes(bytes.into()),
        Orm::Json(json) => json.map(|json| json.to_string()).into(),
        Orm::ChronoDate(Some(Date::MIN)) => ZERO_DATE.into(),
        Orm::ChronoDate(date) => date.map(|date| date.to_string()).into(),
        Orm::ChronoTime(time) => time.map(|time| time.to_string()).into(),
        Orm::ChronoDateTime(time) => time.map(date_time_text).into(),
        Orm::ChronoDateTimeUtc(time) => time.map(|time| date_time_text(time.naive_utc())).into(),
        Orm::Uuid(Some(uuid)) => Value::Bytes(uuid.as_bytes()[..].into()),
        Orm::Decimal(number) => number.map(|number| number.to_string()).into(),
        _ => Value::Null,
    }
}

fn date_time_text(time: DateTime) -> String {
    if time == DateTime::MIN { ZERO_DATE_TIME.into() } else { time.format(DATE_TIME).to_string() }
}

/// Converts a value for a model's field, or gives `None` if the field cannot hold it.
pub(crate) fn to_orm(value: Value, field: &ArrayType) -> Option<Orm> {
    use ArrayType as A;

    fn nullable<T>(value: Value, convert: impl FnOnce(Value) -> Option<T>) -> Option<Option<T>> {
        if matches!(value, Value::Null) { Some(None) } else { convert(value).map(Some) }
    }
    fn int<T: TryFrom<i64> + TryFrom<u64>>(value: Value) -> Option<Option<T>> {
        nullable(value, |value| match value {
            Value::BigUnsigned(number) => number.try_into().ok(),
            other => other.as_int()?.try_into().ok(),
        })
    }
    fn parsed<T: std::str::FromStr>(value: Value) -> Option<Option<T>> {
        nullable(value, |value| value.as_text()?.parse().ok())
    }
    let text = |value| if let Value::Text(text) = value { Some(text.into_string()) } else { None };
    let bytes = |value| if let Value::Bytes(bytes) = value { Some(bytes.into_vec()) } else { None };
    let date = |value: Value| match value.as_text()? {
        ZERO_DATE => Some(Date::MIN),
        text => text.parse().ok(),
    };
    let date_time = |value: Value| match value.as_text()? {
        text if text.bytes().all(|byte| b"0-: .".contains(&byte)) => Some(DateTime::MIN),
        text => DateTime::parse_from_str(text, DATE_TIME).ok(),
    };

    Some(match field {
        A::Bool => Orm::Bool(int::<i64>(value)?.map(|number| number != 0)),
        A::TinyInt => Orm::TinyInt(int(value)?),
        A::SmallInt => Orm::SmallInt(int(value)?),
        A::Int => Orm::Int(int(value)?),
        A::BigInt => Orm::BigInt(int(value)?),
        A::TinyUnsigned => Orm::TinyUnsigned(int(value)?),
        A::SmallUnsigned => Orm::SmallUnsigned(int(value)?),
        A::Unsigned => Orm::Unsigned(int(value)?),
        A::BigUnsigned => Orm::BigUnsigned(int(value)?),
        A::Float => Orm::Float(nullable(value, |value| Some(value.as_float()? as f32))?),
        A::Double => Orm::Double(nullable(value, |value| value.as_float())?),
        A::String => Orm::String(nullable(value, text)?),
        A::Enum(name) => Orm::Enum(match nullable(value, text)? {
            Some(variant) => OptionEnum::Some(Box::new(Enum {
                type_name: (**name).clone(),
                value: variant.into(),
            })),
            None => OptionEnum::None((**name).clone()),
        }),
        A::Char => Orm::Char(parsed(value)?),
        A::Bytes => Orm::Bytes(nullable(value, bytes)?),
        A::Json => Orm::Json(parsed::<Json>(value)?.map(Box::new)),
        A::ChronoDate => Orm::ChronoDate(nullable(value, date)?),
        A::ChronoTime => Orm::ChronoTime(parsed(value)?),
        A::ChronoDateTime => Orm::ChronoDateTime(nullable(value, date_time)?),
        A::ChronoDateTimeUtc => {
            Orm::ChronoDateTimeUtc(nullable(value, date_time)?.map(|time| time.and_utc()))
        }
        A::Uuid => Orm::Uuid(nullable(value, |value| Uuid::from_slice(&bytes(value)?).ok())?),
        A::Decimal => Orm::Decimal(parsed(value)?),
        _ => return None,
    })
}

impl Kind {
    /// For messages.
    pub(crate) fn in_words(self) -> &'static str {
        match self {
            Self::Bool => "a bool",
            Self::Int => "a signed integer",
            Self::Unsigned => "an unsigned integer",
            Self::Float => "an f32",
            Self::Double => "an f64",
            Self::Text => "a String",
            Self::Bytes => "a Vec<u8>",
            Self::Json => "Json",
            Self::Date => "a Date",
            Self::Time => "a Time",
            Self::DateTime => "a DateTime",
            Self::Timestamp => "a DateTimeUtc",
            Self::Uuid => "a Uuid",
            Self::Decimal => "a Decimal",
        }
    }
}

/// Reads one column of a query's result.
pub(crate) fn read_cell(row: &QueryResult, index: usize, kind: Kind) -> Result<Value, DbErr> {
    fn read<T>(row: &QueryResult, index: usize) -> Result<Value, DbErr>
    where
        T: TryGetable + Into<Orm>,
    {
        let cell = row.try_get_by_index::<Option<T>>(index)?;
        Ok(cell.map_or(Value::Null, |cell| from_orm(cell.into())))
    }
    match kind {
        Kind::Bool => read::<bool>(row, index),
        // SQLite has only signed integers, and a MySQL column may not be signed like its field.
        Kind::Int | Kind::Unsigned => read::<i64>(row, index).or_else(|_| read::<u64>(row, index)),
        Kind::Float => read::<f32>(row, index),
        Kind::Double => read::<f64>(row, index),
        Kind::Text => read::<String>(row, index),
        Kind::Bytes => read::<Vec<u8>>(row, index),
        Kind::Json => read::<Json>(row, index),
        Kind::Date => read::<Date>(row, index),
        Kind::Time => read::<Time>(row, index),
        Kind::DateTime => read::<DateTime>(row, index),
        Kind::Timestamp => read::<DateTimeUtc>(row, index),
        Kind::Uuid => read::<Uuid>(row, index),
        Kind::Decimal => read::<Decimal>(row, index),
    }
}

/// As a statement's parameter.
impl From<Value> for Orm {
    fn from(value: Value) -> Self {
        match value {
            Value::Null => Self::String(None),
            Value::Int(number) => number.into(),
            Value::BigUnsigned(number) => number.into(),
            Value::Float(number) => number.into(),
            Value::Text(text) => text.into_string().into(),
            Value::Bytes(bytes) => bytes.into_vec().into(),
        }
    }
}
