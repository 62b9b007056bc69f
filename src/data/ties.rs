//! The keys that tie one player's rows together, which memory can judge as well as SQL.

use super::TableId;

/// Those of one table.
#[derive(Debug, Default)]
pub(crate) struct Ties {
    /// The columns of each unique key that includes the owner and compares exactly.
    pub(crate) slots: Vec<Vec<u16>>,
    pub(crate) references: Vec<Reference>,
}

/// A foreign key to a table of the same root.
#[derive(Debug)]
pub(crate) struct Reference {
    pub(crate) columns: Vec<u16>,
    pub(crate) parent: TableId,
    pub(crate) parent_columns: Vec<u16>,
    pub(crate) cascade: Option<Cascade>,
}

/// What deleting a row does to the rows that point to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cascade {
    /// They go too.
    Delete,
    /// They point to nothing.
    SetNull,
}

impl Ties {
    pub(crate) fn is_empty(&self) -> bool {
        self.slots.is_empty() && self.references.is_empty()
    }
}
