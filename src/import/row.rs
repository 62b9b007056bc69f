//! What an import is given, and what it tells.

use bincode::{Decode, Encode};

use crate::{
    board::{Division, Score},
    data::PlayerId,
    error::Result,
};

/// One score of one player.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[non_exhaustive]
pub struct ImportRow {
    /// Whose score it is.
    pub id: PlayerId,
    /// What he is ranked by.
    pub score: f64,
    /// What breaks a tie, on a board that has a subscore.
    pub subscore: Option<f64>,
    /// Where he is ranked, on a board that has divisions.
    pub division: Option<String>,
    /// What his entry carries, on a board that has metadata.
    pub metadata: Option<String>,
    /// His name if he has to be created. Without one he is `Player 42`.
    pub nickname: Option<String>,
}

/// How far [`Import::commit`](super::Import::commit) has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ImportProgress<'a> {
    /// What it is doing.
    pub step: ImportStep<'a>,
    /// How much of the step is done.
    pub done: u64,
    /// How much there is to do, if that is known.
    pub total: Option<u64>,
}

/// The steps of an import, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImportStep<'a> {
    /// Writing players and scores to SQL. It counts rows.
    Writing,
    /// Putting new players on the boards that follow columns.
    FillingBoards,
    /// Reading this board back, to rebuild its zsets. It counts entries.
    Sorting(&'a str),
    /// Writing this board's zsets. It counts entries.
    Publishing(&'a str),
}

/// What an import did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ImportReport {
    /// The rows that this run applied.
    pub rows: u64,
    /// The rows that an interrupted run had applied before.
    pub earlier_rows: u64,
    /// The players whose rows this run applied.
    pub players: u64,
    /// Those of them whom it created.
    pub new_players: u64,
}

impl ImportRow {
    /// A row with nothing but a score.
    pub fn new(id: PlayerId, score: f64) -> Self {
        Self { id, score, subscore: None, division: None, metadata: None, nickname: None }
    }

    pub(super) fn to_score(&self) -> Result<Score> {
        let mut score = Score::new(self.score);
        if let Some(subscore) = self.subscore {
            score = score.subscore(subscore);
        }
        if let Some(division) = &self.division {
            score = score.division(division.parse::<Division>()?);
        }
        if let Some(metadata) = &self.metadata {
            score = score.metadata(metadata.as_str());
        }
        Ok(score)
    }
}

impl<'a> ImportProgress<'a> {
    pub(super) fn new(step: ImportStep<'a>, done: u64, total: Option<u64>) -> Self {
        Self { step, done, total }
    }
}
