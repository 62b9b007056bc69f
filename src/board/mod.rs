//! Leaderboards. A score is a row of its player, and a board is an index over such rows.

mod coordinator;
mod handle;
mod index;
mod rules;
mod scores;

pub(crate) use self::{
    coordinator::{Boards, BoardsSetup, Publish},
    rules::Rules,
    scores::{BoardEvent, BoardEvents, ScoreDraft, ScoreEdit, Scores},
};
pub use self::{
    handle::{Board, Entry, Place, Ranking},
    scores::IntoScore,
};
