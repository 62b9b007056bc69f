//! What a game submits to a board.

use std::sync::Arc;

use super::Division;
use crate::error::{Error, Result};

/// Up to here a double holds every integer.
const MAX_EXACT_INTEGER: u64 = 1 << 53;

/// A number that can be a score: a finite float, or an integer up to 2^53 either way.
pub trait IntoScore {
    /// Refuses a number that would have to be rounded.
    fn into_score(self) -> Result<f64>;
}

impl IntoScore for f64 {
    fn into_score(self) -> Result<f64> {
        // Adding zero turns -0 into 0, so that the two tie.
        if self.is_finite() { Ok(self + 0.0) } else { Err(not_a_score(self)) }
    }
}

impl IntoScore for f32 {
    fn into_score(self) -> Result<f64> {
        f64::from(self).into_score()
    }
}

macro_rules! integer_scores {
    ($($integer:ty)*) => {$(
        impl IntoScore for $integer {
            fn into_score(self) -> Result<f64> {
                let exact = (self as i128).unsigned_abs() <= MAX_EXACT_INTEGER.into();
                if exact { Ok(self as f64) } else { Err(not_a_score(self)) }
            }
        }
    )*};
}
integer_scores!(i8 i16 i32 i64 u8 u16 u32 u64 usize);

fn not_a_score(number: impl std::fmt::Display) -> Error {
    Error::invalid(format_args!("a score is a finite float or an integer up to 2^53, not {number}"))
}

/// Refuses a sum of integers that would have to be rounded.
pub(super) fn add(left: f64, right: f64) -> Result<f64> {
    let sum = (left + right).into_score()?;
    let exact = sum - left == right && sum - right == left;
    if exact || sum.abs() < MAX_EXACT_INTEGER as f64 {
        Ok(sum)
    } else {
        Err(not_a_score(format_args!("{left:?} + {right:?}")))
    }
}

/// A score with what goes along with it. A plain number is one too.
///
/// ```
/// # use gamenode::Score;
/// let lap = Score::new(83.25).subscore(2).division(7).metadata("red kart");
/// ```
///
/// A part that is not allowed is reported when the score is submitted.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Score(pub(super) Result<Submitted>);

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Submitted {
    pub(super) score: f64,
    pub(super) subscore: Option<f64>,
    pub(super) division: Option<Division>,
    pub(super) metadata: Option<Arc<str>>,
    pub(super) season: Option<u32>,
}

impl Score {
    /// The most characters of metadata.
    pub const MAX_METADATA_CHARS: usize = 255;

    /// A score and nothing else.
    pub fn new(score: impl IntoScore) -> Self {
        Self(score.into_score().map(|score| Submitted { score, ..Submitted::default() }))
    }

    /// What breaks a tie, on a board with a `subscore_order`. Without it, 0.
    pub fn subscore(self, subscore: impl IntoScore) -> Self {
        self.with(|rest| Ok(Submitted { subscore: Some(subscore.into_score()?), ..rest }))
    }

    /// Where he is ranked, on a `divided` board. Without it, he stays where he is.
    pub fn division(self, division: impl Into<Division>) -> Self {
        self.with(|rest| Ok(Submitted { division: Some(division.into()), ..rest }))
    }

    /// Text that his entry shows while this score counts, on a board with `metadata`.
    pub fn metadata(self, text: &str) -> Self {
        self.with(|rest| match text.chars().nth(Self::MAX_METADATA_CHARS) {
            None => Ok(Submitted { metadata: Some(text.into()), ..rest }),
            Some(_) => Err(Error::invalid(format_args!(
                "a score's metadata holds up to {} characters",
                Self::MAX_METADATA_CHARS
            ))),
        })
    }

    /// Has the score refused unless this season is still open, as for a match that began in it.
    pub fn season(self, season: u32) -> Self {
        self.with(|rest| Ok(Submitted { season: Some(season), ..rest }))
    }

    fn with(self, change: impl FnOnce(Submitted) -> Result<Submitted>) -> Self {
        Self(self.0.and_then(change))
    }
}

impl<T: IntoScore> From<T> for Score {
    fn from(score: T) -> Self {
        Self::new(score)
    }
}
