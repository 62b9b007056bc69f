//! What the closure of an update is given, and what it may return.

use crate::{
    board::{Score, ScoreDraft},
    error::{Error, Result},
};

/// What an update can do besides changing the player's rows. It all commits with them.
pub struct Tx<'a> {
    pub(super) scores: ScoreDraft<'a>,
}

impl<'a> Tx<'a> {
    pub(super) fn new(scores: ScoreDraft<'a>) -> Self {
        Self { scores }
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
