//! Floats and decimals as SQL stores them.

use sea_orm::prelude::Decimal;

use super::{Stored, excerpt, require};
use crate::data::{Digits, Kind, SqlType};

/// A float is inexact by nature, so it is rounded as the server rounds it.
pub(super) fn float(sql_type: &SqlType, number: f64) -> Stored<f64> {
    let refusal = || format!("cannot hold {number:?}");
    let mut stored = number;
    if let SqlType::Float { single, digits, unsigned } = *sql_type {
        require(!(unsigned && number < 0.0), refusal)?;
        let store = |mut number: f64| {
            if let Some(Digits { total, fraction }) = digits {
                let scale = 10f64.powi(fraction.cast_signed());
                number =
                    number.floor() + ((number - number.floor()) * scale).round_ties_even() / scale;
                let max = 10f64.powi((total - fraction).cast_signed()) - 1.0 / scale;
                require(number.abs() <= max, refusal)?;
            }
            Stored::Ok(if single { f64::from(number as f32) } else { number })
        };
        stored = store(number)?;
        // The server will round again what it is sent.
        require(store(stored)? == stored, refusal)?;
    }
    require(stored.is_finite(), refusal)?;
    // Not every store keeps the sign of a zero.
    Ok(stored + 0.0)
}

/// A decimal is often money, so it is padded to the column's scale but never rounded.
pub(super) fn decimal(text: &str, digits: Digits, unsigned: bool) -> Stored<String> {
    let magnitude = text.strip_prefix('-').unwrap_or(text);
    let (whole, fraction) = magnitude.split_once('.').unwrap_or((magnitude, ""));
    let is_number = [whole, fraction].concat().bytes().all(|byte| byte.is_ascii_digit());
    require(is_number && !whole.is_empty(), || {
        format!("holds a number, not \"{}\"", excerpt(text))
    })?;

    let (whole, fraction) = (whole.trim_start_matches('0'), fraction.trim_end_matches('0'));
    let (before, after) = ((digits.total - digits.fraction) as usize, digits.fraction as usize);
    require(whole.len() <= before && fraction.len() <= after, || {
        format!(
            "holds {before} digits before the point and {after} after it, not {}",
            excerpt(text)
        )
    })?;
    let negative = text.starts_with('-') && whole.len() + fraction.len() > 0;
    require(!(unsigned && negative), || format!("is unsigned and cannot hold {}", excerpt(text)))?;
    let (sign, point) = (if negative { "-" } else { "" }, if after > 0 { "." } else { "" });
    Ok(format!("{sign}{whole:0>1}{point}{fraction:0<after$}"))
}

/// Whether a numeric column of SQLite converts `text`, which only a short decimal survives.
pub(super) fn becomes_a_number(kind: Kind, text: &str) -> Stored<bool> {
    let is_numeral = text.bytes().any(|byte| byte.is_ascii_digit());
    let Some(real) = text.trim().parse().ok().filter(|_| is_numeral) else { return Ok(false) };
    let survives = kind == Kind::Decimal
        && decimal_from_real(real).is_some_and(|stored| text.parse() == Ok(stored));
    require(survives, || {
        format!("is numeric, so SQLite would alter \"{}\"; declare it TEXT", excerpt(text))
    })?;
    Ok(true)
}

/// The decimal that SQLite has kept as a float, of which 15 digits can be trusted.
pub(in crate::data) fn decimal_from_real(real: f64) -> Option<Decimal> {
    let trusted: f64 = format!("{real:.14e}").parse().ok()?;
    Decimal::from_str_exact(&trusted.to_string()).ok()
}
