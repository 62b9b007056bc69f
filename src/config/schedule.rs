//! When a board's seasons close.

use chrono::DateTime;
use chrono_tz::Tz;
use croner::Cron;
use serde::Deserialize;

use crate::error::{Error, Result};

/// A cron pattern in a time zone.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Written")]
pub struct Schedule {
    cron: Box<Cron>,
    time_zone: Tz,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    cron: String,
    time_zone: Option<String>,
}

impl Schedule {
    /// For example `Schedule::new("0 4 * * MON", "Asia/Tokyo")`.
    pub fn new(cron: &str, time_zone: &str) -> Result<Self> {
        let pattern = cron.parse().map_err(|error| {
            Error::invalid(format_args!(
                "{cron:?} is not a cron pattern like \"0 4 * * MON\": {error}"
            ))
        })?;
        let time_zone = time_zone.parse().map_err(|_| {
            Error::invalid(format_args!("{time_zone:?} is not a time zone like \"Asia/Tokyo\""))
        })?;
        let schedule = Self { cron: Box::new(pattern), time_zone };
        match schedule.next_micros(0) {
            Some(_) => Ok(schedule),
            None => Err(Error::invalid(format_args!("the time {cron:?} never comes"))),
        }
    }

    /// The first close after this time. Both are microseconds since 1970.
    pub(crate) fn next_micros(&self, after_micros: i64) -> Option<i64> {
        let after = DateTime::from_timestamp(after_micros.div_euclid(1_000_000), 0)?;
        let next = self.cron.find_next_occurrence(&after.with_timezone(&self.time_zone), false);
        Some(next.ok()?.timestamp_micros())
    }
}

impl TryFrom<Written> for Schedule {
    type Error = Error;

    fn try_from(written: Written) -> Result<Self> {
        Self::new(&written.cron, written.time_zone.as_deref().unwrap_or("UTC"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_close_keeps_its_local_time_when_the_clocks_change() {
        let micros = |text| DateTime::parse_from_rfc3339(text).unwrap().timestamp_micros();
        let weekly = Schedule::new("0 4 * * MON", "Europe/Berlin").unwrap();
        let winter = weekly.next_micros(micros("2026-03-20T12:00:00.5Z")).unwrap();
        assert_eq!(winter, micros("2026-03-23T03:00:00Z"));
        assert_eq!(weekly.next_micros(winter), Some(micros("2026-03-30T02:00:00Z")));
    }
}
