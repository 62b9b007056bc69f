//! A change to one player, as data.

use serde::{Deserialize, Serialize};

use super::{Value, Version};
use crate::{
    board::Score,
    error::{Error, ErrorKind},
};

/// Steps that run in order, all or none of them.
#[derive(Clone, Debug, Default)]
pub struct Patch {
    /// What to do.
    pub steps: Vec<Step>,
    /// Has the patch refused unless the player's rows are still of this version.
    pub if_version: Option<Version>,
    /// Whether to work out the version afterwards. Like `if_version`, it reads all of his rows.
    pub wants_version: bool,
    /// Runs the patch once under this key, as [`Tx::once`](crate::Tx::once) does.
    pub once_key: Option<Vec<u8>>,
    /// See [`Tx::await_sql_commit`](crate::Tx::await_sql_commit).
    pub await_sql: bool,
}

/// One step of a [`Patch`].
///
/// An empty `table` is the root table. A `key` is the row's primary key without the owner, in the order of
/// [`TableSchema::key`](super::TableSchema::key). It is empty in a one-row table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are explained with their variants")]
pub enum Step {
    /// Gives the value of a column, or NULL if there is no such row.
    Get { table: String, key: Vec<Value>, column: String },
    /// Sets a column of an existing row, and gives the value as it is stored.
    Set { table: String, key: Vec<Value>, column: String, value: Value },
    /// Adds to a number, and gives the sum. A sum below `floor` refuses the patch.
    ///
    /// NULL counts as 0. So does a missing row, which is inserted unless its table draws ids.
    Add { table: String, key: Vec<Value>, column: String, amount: Value, floor: Option<Value> },
    /// Adds a row whose key is not taken. Gives its auto-increment id in a many-row table.
    Insert(NewRow),
    /// Like `Insert`, but if the row exists, sets the given columns.
    Put(NewRow),
    /// Deletes a row that exists.
    Delete { table: String, key: Vec<Value> },
    /// Deletes all of the player's rows in a table.
    Clear { table: String },
    /// Submits a score. It cannot go by [`Mail::patch`](crate::Mail::patch).
    #[serde(skip)]
    Submit { board: String, score: Score },
}

/// A row by the names of its columns. The node fills in the owner, the id and the defaults.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NewRow {
    /// Its table.
    pub table: String,
    /// Columns and their values.
    pub values: Vec<(String, Value)>,
}

/// What a [`Patch`] came to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Patched {
    /// What each step gives, or NULL.
    pub results: Vec<Value>,
    /// The player's version, if it was wanted.
    pub version: Option<Version>,
}

/// Why a [`Patch`] failed. As an [`Error`], an unmet condition is a `Conflict`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PatchError {
    /// A sum would be below its floor. Nothing has changed.
    #[error("{0}")]
    BelowFloor(String),
    /// The player's rows are not of the given version. Nothing has changed.
    #[error("the player has changed since that version; read him again")]
    Stale,
    /// Anything else.
    #[error(transparent)]
    Node(#[from] Error),
}

impl Patch {
    /// A patch without conditions.
    pub fn new(steps: impl IntoIterator<Item = Step>) -> Self {
        Self { steps: steps.into_iter().collect(), ..Self::default() }
    }
}

impl Step {
    /// Makes a [`Step::Get`].
    pub fn get(table: &str, key: impl Into<Vec<Value>>, column: &str) -> Self {
        Self::Get { table: table.into(), key: key.into(), column: column.into() }
    }

    /// Makes a [`Step::Set`].
    pub fn set(
        table: &str,
        key: impl Into<Vec<Value>>,
        column: &str,
        value: impl Into<Value>,
    ) -> Self {
        Self::Set {
            table: table.into(),
            key: key.into(),
            column: column.into(),
            value: value.into(),
        }
    }

    /// Makes a [`Step::Add`] without a floor.
    pub fn add(
        table: &str,
        key: impl Into<Vec<Value>>,
        column: &str,
        amount: impl Into<Value>,
    ) -> Self {
        let (key, amount) = (key.into(), amount.into());
        Self::Add { table: table.into(), key, column: column.into(), amount, floor: None }
    }

    /// Gives a [`Step::Add`] a floor. Other steps have none.
    #[must_use]
    pub fn floor(mut self, lowest: impl Into<Value>) -> Self {
        if let Self::Add { floor, .. } = &mut self {
            *floor = Some(lowest.into());
        }
        self
    }

    /// Makes a [`Step::Delete`].
    pub fn delete(table: &str, key: impl Into<Vec<Value>>) -> Self {
        Self::Delete { table: table.into(), key: key.into() }
    }
}

impl NewRow {
    /// A row of `table`.
    pub fn new<'a>(table: &str, values: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        let values = values.into_iter().map(|(column, value)| (column.into(), value)).collect();
        Self { table: table.into(), values }
    }
}

impl From<PatchError> for Error {
    fn from(error: PatchError) -> Self {
        match error {
            PatchError::Node(error) => error,
            unmet => Self::new(ErrorKind::Conflict, unmet),
        }
    }
}
