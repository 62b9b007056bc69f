//! What an update does to rows.

use smallvec::SmallVec;

use super::{Key, PlayerId, Row, TableId, Value};

/// Changed columns with their new values, in the table's order.
pub(crate) type Cells = SmallVec<[(u16, Value); 3]>;

/// One change: everything that an update does, stored all or not at all.
pub(crate) type RowOps = SmallVec<[RowOp; 2]>;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct RowOp {
    pub(crate) table: TableId,
    pub(crate) owner: PlayerId,
    /// The whole primary key.
    pub(crate) key: Key,
    pub(crate) edit: Edit,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Edit {
    /// The row must not exist.
    Insert(Row),
    Update(Cells),
    Delete,
    /// Insert or overwrite. Safe only in a table with no second unique key, which on MySQL
    /// would make it overwrite somebody else's row.
    Put(Row),
}

impl RowOp {
    /// Roughly what it takes in a statement.
    pub(crate) fn size_bytes(&self) -> usize {
        self.edit.size_bytes() + self.key.iter().map(Value::size_bytes).sum::<usize>()
    }
}

impl Edit {
    /// The new value of a column, if this sets it.
    pub(crate) fn value_of(&self, column: u16) -> Option<&Value> {
        match self {
            Self::Insert(row) | Self::Put(row) => row.get(usize::from(column)),
            Self::Update(cells) => cells.iter().find(|cell| cell.0 == column).map(|cell| &cell.1),
            Self::Delete => None,
        }
    }

    /// Roughly what its values take in a statement.
    pub(crate) fn size_bytes(&self) -> usize {
        match self {
            Self::Insert(row) | Self::Put(row) => row.iter().map(Value::size_bytes).sum(),
            Self::Update(cells) => cells.iter().map(|(_, value)| value.size_bytes()).sum(),
            Self::Delete => 0,
        }
    }
}
