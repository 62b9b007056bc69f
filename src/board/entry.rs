//! The answers of a board.

use std::sync::Arc;

use super::Division;
use crate::data::PlayerId;

/// Where a player stands. It has nothing that would need a look into SQL.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Place {
    /// Counted from 1, within his division.
    pub rank: u64,
    /// How many players his division has, or the board if it has no divisions.
    pub total: u64,
    /// Whose place it is.
    pub id: PlayerId,
    /// What he is ranked by.
    pub score: f64,
    /// What breaks a tie in the score. 0 on a board without subscores.
    pub subscore: f64,
    /// Whom he is ranked among. The default on a board without divisions.
    pub division: Division,
}

impl Place {
    /// He is among the best this many percent: 1 for the first of 100, and 100 for the last.
    pub fn percentile(&self) -> f64 {
        100.0 * self.rank as f64 / self.total as f64
    }
}

/// A line of a leaderboard. A player who is not on the board has only an id and a nickname.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Entry {
    /// Counted from 1, within his division.
    pub rank: Option<u64>,
    /// Whose line it is.
    pub id: PlayerId,
    /// What he is ranked by.
    pub score: Option<f64>,
    /// What breaks a tie in the score, on a board that has subscores.
    pub subscore: Option<f64>,
    /// Whom he is ranked among, on a board that has divisions.
    pub division: Option<Division>,
    /// See [`Place::percentile`].
    pub percentile: Option<f64>,
    /// His name now.
    pub nickname: Arc<str>,
    /// The title that his place earns.
    pub grade: Option<Arc<str>>,
    /// What was submitted along with the score.
    pub metadata: Option<Arc<str>>,
}

/// The top of a board and the caller's own line, at one instant.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Ranking {
    /// How many players the board, or the division, has.
    pub total: u64,
    /// The best, in order.
    pub top: Vec<Entry>,
    /// The caller.
    pub own: Entry,
}

/// Some lines of a board, at one instant.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Page {
    /// How many lines there are on all such pages together.
    pub total: u64,
    /// The best first.
    pub entries: Vec<Entry>,
}

/// One of a board's zsets in Redis.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Bucket {
    /// Its Redis key.
    pub key: String,
    /// How many players it holds.
    pub size: u64,
}
