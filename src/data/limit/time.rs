//! Dates and times as MySQL stores them.

use std::ops::RangeInclusive;

use sea_orm::prelude::Date;

use super::{Stored, excerpt};
use crate::data::{SqlType, orm::ZERO_DATE_TIME};

/// In UTC, which is the time zone of the node's connections.
const TIMESTAMPS: RangeInclusive<&str> = "1970-01-01 00:00:01"..="2038-01-19 03:14:07";
const MAX_DURATION_HOURS: u32 = 838;

/// Cuts the fraction of a second to the column's length. MySQL would round it, perhaps into the
/// future, and MariaDB would cut it.
pub(super) fn stored(sql_type: &SqlType, text: &str) -> Stored<String> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let is_moment =
        || whole.split_once(' ').is_some_and(|(date, time)| is_date(date) && is_time(time, 23));
    let (valid, digits, range) = match *sql_type {
        SqlType::Time { fraction_digits } => {
            let magnitude = whole.strip_prefix('-').unwrap_or(whole);
            // MySQL's range ends on the whole second.
            let past_the_end = magnitude == "838:59:59" && !is_zero(fraction);
            let valid = is_time(magnitude, MAX_DURATION_HOURS) && !past_the_end;
            (valid, fraction_digits, "-838:59:59 to 838:59:59")
        }
        SqlType::DateTime { fraction_digits } => {
            (is_moment(), fraction_digits, "0001-01-01 00:00:00 to 9999-12-31 23:59:59")
        }
        SqlType::Timestamp { fraction_digits } => {
            let in_range =
                TIMESTAMPS.contains(&whole) || (whole == ZERO_DATE_TIME && is_zero(fraction));
            (is_moment() && in_range, fraction_digits, "1970-01-01 00:00:01 to 2038-01-19 03:14:07")
        }
        _ => (is_date(text), 0, "0001-01-01 to 9999-12-31"),
    };
    if !valid || !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(format!("holds {range}, not \"{}\"", excerpt(text)));
    }
    let (digits, point) = (digits as usize, if digits > 0 { "." } else { "" });
    let stored = format!("{whole}{point}{fraction:0<digits$.digits$}");
    Ok(if is_zero(&stored) { stored.trim_start_matches('-').into() } else { stored })
}

/// MySQL takes a zero for the month, the day or the whole date.
fn is_date(text: &str) -> bool {
    numbers(text, '-').is_some_and(|[year, month, day]| {
        let exists = Date::from_ymd_opt(year.cast_signed(), month.max(1), day.max(1)).is_some();
        // MySQL and chrono disagree on whether the year 0 was a leap year.
        let disputed = (year, month, day) == (0, 2, 29);
        exists && !disputed && year <= 9999 && text == format!("{year:04}-{month:02}-{day:02}")
    })
}

fn is_time(text: &str, max_hours: u32) -> bool {
    numbers(text, ':').is_some_and(|[hours, minutes, seconds]| {
        let in_range = hours <= max_hours && minutes < 60 && seconds < 60;
        in_range && text == format!("{hours:02}:{minutes:02}:{seconds:02}")
    })
}

fn numbers(text: &str, separator: char) -> Option<[u32; 3]> {
    let mut numbers = text.splitn(3, separator).map(|number| number.parse().ok());
    Some([numbers.next()??, numbers.next()??, numbers.next()??])
}

fn is_zero(text: &str) -> bool {
    !text.contains(|letter| matches!(letter, '1'..='9'))
}
