//! The value of each field in a model's `Default`: the column's default, or else one that fits.

use heck::ToUpperCamelCase;
use sea_orm::{
    ColumnType,
    prelude::{Date, DateTime, Decimal, Json, Time},
};

use crate::{
    data::SqlType,
    store::{ColumnDefault, ColumnInfo},
};

pub(super) fn expression(
    column: &ColumnInfo,
    field: &ColumnType,
    default: ColumnDefault,
) -> String {
    let value = match default {
        ColumnDefault::Absent | ColumnDefault::Computed => None,
        ColumnDefault::Literal(text) => literal(field, &text),
        ColumnDefault::Now => now(field),
    };
    match (value, column.limit.nullable) {
        (Some(value), true) => format!("Some({value})"),
        (None, true) => "None".into(),
        (value, false) => value.unwrap_or_else(|| blank(&column.limit.sql_type, field)),
    }
}

fn literal(field: &ColumnType, text: &str) -> Option<String> {
    use ColumnType as C;
    let parsed = |text: &str| format!("{text:?}.parse().expect(\"the column's default\")");
    let integer = || ColumnDefault::integer(text);
    let moment = text.replace(' ', "T");
    match field {
        C::Date | C::DateTime | C::Timestamp if text.starts_with("0000-00-00") => zero_date(field),
        C::Date => text.parse::<Date>().ok().map(|_| parsed(text)),
        C::Time => text.parse::<Time>().ok().map(|_| parsed(text)),
        C::DateTime => moment.parse::<DateTime>().ok().map(|_| parsed(&moment)),
        C::Timestamp => moment.parse::<DateTime>().ok().map(|_| parsed(&(moment + "Z"))),
        C::Json => text.parse::<Json>().ok().map(|_| parsed(text)),
        C::Decimal(_) => text.parse::<Decimal>().ok().map(|_| parsed(text)),
        C::Float => text.parse::<f32>().ok().map(|number| format!("{number:?}")),
        C::Double => text.parse::<f64>().ok().map(|number| format!("{number:?}")),
        C::Boolean => integer().map(|number| (number != 0).to_string()),
        C::String(_) | C::Text => Some(format!("{text:?}.into()")),
        C::Enum { name, .. } => {
            let name = name.to_string().to_upper_camel_case();
            Some(format!("{name}::{}", text.to_upper_camel_case()))
        }
        C::Binary(_) | C::VarBinary(_) | C::Blob => {
            Some(format!("vec!{:?}", ColumnDefault::bytes(text)?))
        }
        _ => integer().map(|number| number.to_string()),
    }
}

fn now(field: &ColumnType) -> Option<String> {
    match field {
        ColumnType::Date => Some("ChronoUtc::now().date_naive()".into()),
        ColumnType::DateTime => Some("ChronoUtc::now().naive_utc()".into()),
        ColumnType::Timestamp => Some("ChronoUtc::now()".into()),
        _ => None,
    }
}

fn zero_date(field: &ColumnType) -> Option<String> {
    match field {
        ColumnType::Date => Some("Date::MIN".into()),
        ColumnType::DateTime => Some("DateTime::MIN".into()),
        ColumnType::Timestamp => Some("DateTimeUtc::MIN_UTC".into()),
        _ => None,
    }
}

/// For a column that is NOT NULL and has no default.
fn blank(sql_type: &SqlType, field: &ColumnType) -> String {
    let text = match sql_type {
        SqlType::Enum(members) => members.first().map(String::as_str),
        SqlType::Integer { .. } | SqlType::Decimal { .. } => Some("0"),
        SqlType::Uuid => Some("00000000-0000-0000-0000-000000000000"),
        SqlType::Date => Some("1970-01-01"),
        SqlType::Time { .. } => Some("00:00:00"),
        SqlType::DateTime { .. } | SqlType::Timestamp { .. } => Some("1970-01-01 00:00:01"),
        _ => None,
    };
    let value = now(field).or_else(|| literal(field, text?));
    value.unwrap_or_else(|| "Default::default()".into())
}
