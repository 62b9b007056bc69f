//! What the closure of an update is given, and what it may return.

use super::{cell::Judge, once::OnceKeys};
use crate::{
    board::{Score, ScoreDraft, Scores},
    data::{Edit, Key, PlayerId, Root, Row, RowOp, Table},
    error::{Error, Result},
};

/// What an update can do besides changing the player's rows. It all commits with them.
pub struct Tx<'a> {
    pub(super) scores: ScoreDraft<'a>,
    pub(super) judge: Judge<'a>,
    pub(super) root: &'a Root,
    pub(super) id: PlayerId,
    /// What it does to the root's side tables.
    pub(super) side_ops: Vec<RowOp>,
    /// Whether SQL alone can judge one of them.
    pub(super) sql_first: bool,
    /// Whether the caller waits for the SQL commit.
    pub(super) sql_commit: bool,
    pub(super) once_keys: &'a OnceKeys,
    /// What the player's rows took before the update.
    pub(super) size_bytes: isize,
    /// Why the update must not stand, whatever its closure returns.
    pub(super) failure: Option<Error>,
}

impl<'a> Tx<'a> {
    #[inline]
    pub(super) fn new(
        judge: Judge<'a>,
        root: &'a Root,
        id: PlayerId,
        scores: &'a Scores,
        once_keys: &'a OnceKeys,
        size_bytes: isize,
    ) -> Self {
        let scores = judge.score_draft(root, id, scores);
        Self {
            scores,
            judge,
            root,
            id,
            side_ops: Vec::new(),
            sql_first: false,
            sql_commit: false,
            once_keys,
            size_bytes,
            failure: None,
        }
    }

    /// Has an edit of a side table commit with the player's rows.
    pub(super) fn write(&mut self, table: &Table, key: Key, edit: Edit) {
        self.side_ops.push(RowOp { table: table.id, owner: self.id, key, edit });
    }

    /// Like `write` for a whole row, whose values are first checked against their columns.
    pub(super) fn write_row(
        &mut self,
        table: &Table,
        mut row: Row,
        edit: fn(Row) -> Edit,
    ) -> Result<()> {
        for (column, value) in (0..).zip(&mut row) {
            table.conform(column, value)?;
        }
        self.write(table, table.layout.key_of(&row), edit(row));
        Ok(())
    }

    /// Has the result wait until SQL has committed the update, so that it outlasts the loss of the
    /// node and Redis together. The player's later updates do not wait, and may be answered first.
    ///
    /// It waits for as long as SQL is down.
    pub fn await_sql_commit(&mut self) {
        self.sql_commit = true;
    }

    /// Submits the player's score to a board that does not follow columns.
    pub fn submit(&mut self, board: &str, score: impl Into<Score>) -> Result<()> {
        self.scores.submit(board, score.into())
    }
}

/// What the closure of an update may return: `()`, a number, a `bool`, a `String`, or a `Result`
/// of anything whose error can be made from an [`Error`]. `Err` undoes the update.
#[diagnostic::on_unimplemented(
    note = "return `Ok::<_, gamenode::Error>(value)`, or a `Result` whose error is `From<gamenode::Error>`"
)]
pub trait Outcome {
    /// What the caller gets.
    type Value: Send + 'static;
    /// The game's own error type, which also carries the node's errors.
    type Error: From<Error> + Send + 'static;

    /// Says whether the update stands.
    fn into_result(self) -> Result<Self::Value, Self::Error>;
}

impl<T: Send + 'static, E: From<Error> + Send + 'static> Outcome for Result<T, E> {
    type Value = T;
    type Error = E;

    fn into_result(self) -> Self {
        self
    }
}

macro_rules! plain_outcomes {
    ($($plain:ty)*) => {$(
        impl Outcome for $plain {
            type Value = Self;
            type Error = Error;

            fn into_result(self) -> Result<Self> {
                Ok(self)
            }
        }
    )*};
}
plain_outcomes!(() bool i8 i16 i32 i64 u8 u16 u32 u64 usize f32 f64 String);
