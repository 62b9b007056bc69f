//! The score intervals of a board's buckets.

use std::{fmt, str::FromStr};

use itertools::Itertools;
use serde::Deserialize;

use crate::error::{Error, Result};

const MAX_INTERVALS: usize = 1000;

/// Intervals of scores that meet without a gap or an overlap, up to an open end.
///
/// Written `"[0,1000) [1000,5000) [5000,)"`. Scores below the first interval count as part of it.
/// The default is one interval for all scores.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Bounds {
    cuts: Vec<f64>,
}

struct Interval<'a> {
    text: &'a str,
    from: f64,
    to: f64,
}

impl Bounds {
    /// Where one interval ends and the next begins, ascending.
    pub(crate) fn cuts(&self) -> &[f64] {
        &self.cuts
    }

    fn parse<'a>(texts: impl Iterator<Item = &'a str>) -> Result<Self> {
        let mut intervals: Vec<_> =
            texts.take(MAX_INTERVALS + 1).map(Interval::parse).try_collect()?;
        if intervals.len() > MAX_INTERVALS {
            return Err(Error::invalid(format_args!("give at most {MAX_INTERVALS} intervals")));
        }
        intervals.sort_by(|left, right| left.from.total_cmp(&right.from));
        for (lower, upper) in intervals.iter().tuple_windows() {
            let both = format_args!("{} and {}", lower.text, upper.text);
            if lower.to < upper.from {
                return Err(Error::invalid(format_args!("there is a gap between {both}")));
            } else if lower.to > upper.from {
                return Err(Error::invalid(format_args!("{both} overlap")));
            }
        }
        if let Some(Interval { text, to, .. }) = intervals.last().filter(|last| last.to.is_finite())
        {
            return Err(Error::invalid(format_args!("there is a gap above {text}; add [{to},)")));
        }
        Ok(Self { cuts: intervals.iter().skip(1).map(|interval| interval.from).collect() })
    }
}

impl<'a> Interval<'a> {
    fn parse(text: &'a str) -> Result<Self> {
        let end = |text: &str, open: f64| match text.trim() {
            "" => Some(open),
            number => number.parse().ok(),
        };
        let text = text.trim();
        let interval = || {
            let (from, to) = text.strip_prefix('[')?.strip_suffix(')')?.split_once(',')?;
            let (from, to) = (end(from, f64::NEG_INFINITY)?, end(to, f64::INFINITY)?);
            (from < to).then_some(Self { text, from, to })
        };
        interval().ok_or_else(|| {
            Error::invalid(format_args!("{text:?} is not an interval like [0,1000) or [1000,)"))
        })
    }
}

/// Spaces or commas may stand between the intervals.
impl FromStr for Bounds {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parts = text.split_inclusive(')').map(|part| part.trim_start_matches([',', ' ']));
        Self::parse(parts.filter(|part| !part.trim().is_empty()))
    }
}

impl TryFrom<Vec<String>> for Bounds {
    type Error = Error;

    fn try_from(intervals: Vec<String>) -> Result<Self> {
        Self::parse(intervals.iter().map(String::as_str))
    }
}

impl fmt::Display for Bounds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[")?;
        self.cuts.iter().try_for_each(|cut| write!(f, ",{cut:?}) [{cut:?}"))?;
        f.write_str(",)")
    }
}
