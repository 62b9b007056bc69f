//! The tables of a player, as the node sees them.

use std::sync::Arc;

use bincode::{Decode, Encode};

use super::{Blank, Column, IdPool, Key, Kind, Ties, Value, encode};
use crate::{
    clock::Clock,
    error::{Error, Result},
};

/// A table's place among all of a node's tables. Parents come before their children.
pub(crate) type TableId = u16;

/// All that is needed to write a table's rows. Frames carry it, so that any build can replay them.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode)]
pub(crate) struct Layout {
    pub(crate) name: String,
    /// The root table of the players who own the rows.
    pub(crate) root: String,
    pub(crate) columns: Vec<String>,
    /// The columns of the primary key.
    pub(crate) key: Vec<u16>,
    /// The column that holds the player's id.
    pub(crate) owner: u16,
}

/// How many rows a player has in a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode)]
pub enum Shape {
    /// One, or in an `Option` none.
    One,
    /// Any number.
    Many,
}

#[derive(Debug)]
pub(crate) struct Table {
    pub(crate) id: TableId,
    pub(crate) shape: Shape,
    pub(crate) layout: Layout,
    pub(crate) columns: Vec<Column>,
    pub(super) encoded_layout: Vec<u8>,
    /// Changes with the names, order or types of the columns.
    pub(crate) fingerprint: u32,
    /// If a column other than the owner auto-increments.
    pub(crate) ids: Option<Arc<IdPool>>,
    /// The columns that are `ON UPDATE CURRENT_TIMESTAMP`, and where the time comes from.
    pub(crate) stamps: Vec<(u16, Clock)>,
    pub(crate) ties: Ties,
    /// For each column.
    pub(crate) blanks: Vec<Blank>,
}

/// A kind of player: a root table and the tables that hang from it.
#[derive(Debug)]
pub(crate) struct Root {
    /// The root table, then the game's other tables, then the scores, and last the side tables,
    /// whose rows commit with a player and are no part of his struct or his hashes.
    pub(crate) tables: Vec<Table>,
    /// How many of them are the game's.
    pub(crate) game_table_count: usize,
    /// Whether the database chooses the id of a new player.
    pub(crate) auto_increment: bool,
    /// The column of the root table that boards show.
    pub(crate) nickname: Option<u16>,
    /// The unique text column of the root table that a player is found by.
    pub(crate) account: Option<u16>,
}

impl Layout {
    pub(crate) fn column(&self, name: &str) -> Option<u16> {
        let index = self.columns.iter().position(|column| same_name(column, name))?;
        Some(index as u16)
    }

    pub(crate) fn column_name(&self, column: u16) -> &str {
        &self.columns[usize::from(column)]
    }

    pub(crate) fn key_of(&self, row: &[Value]) -> Key {
        self.key.iter().map(|&column| row[usize::from(column)].clone()).collect()
    }

    /// What tells a row from the same player's others: the primary key without the owner.
    pub(crate) fn own_key(&self, primary_key: &[Value]) -> Key {
        let parts = self.key.iter().zip(primary_key);
        parts.filter(|(column, _)| **column != self.owner).map(|(_, part)| part.clone()).collect()
    }
}

impl Table {
    pub(crate) fn new(id: TableId, shape: Shape, layout: Layout, columns: Vec<Column>) -> Self {
        let kinds: Vec<Kind> = columns.iter().map(|column| column.kind).collect();
        let (mut encoded_layout, mut described) = (Vec::new(), Vec::new());
        encode(&layout, &mut encoded_layout);
        encode(&(&layout, shape, kinds), &mut described);
        let blanks = columns.iter().map(|_| Blank::Required).collect();
        let fingerprint = crc32fast::hash(&described);
        Self {
            id,
            shape,
            layout,
            columns,
            encoded_layout,
            fingerprint,
            ids: None,
            stamps: Vec::new(),
            ties: Ties::default(),
            blanks,
        }
    }

    /// Refuses a value that SQL would, and alters one as SQL would. Says whether it was altered.
    #[inline]
    pub(crate) fn conform(&self, column: u16, value: &mut Value) -> Result<bool> {
        let Column { kind, limit, .. } = &self.columns[usize::from(column)];
        limit.conform(*kind, value).map_err(|objection| self.refusal(column, &objection))
    }

    /// An error that names the column.
    #[cold]
    pub(crate) fn refusal(&self, column: u16, objection: &str) -> Error {
        let (table, column) = (&self.layout.name, self.layout.column_name(column));
        Error::invalid(format_args!("{table}.{column} {objection}"))
    }
}

impl Root {
    /// The name of the root table.
    pub(crate) fn name(&self) -> &str {
        &self.tables[0].layout.name
    }

    /// The tables of the game's own struct, in the order of its fields.
    pub(crate) fn game_tables(&self) -> &[Table] {
        &self.tables[..self.game_table_count]
    }

    pub(crate) fn scores_table(&self) -> &Table {
        &self.tables[self.game_table_count]
    }

    pub(crate) fn side_tables(&self) -> &[Table] {
        &self.tables[self.game_table_count + 1..]
    }

    /// The side table of this name.
    pub(crate) fn side_table(&self, name: &str) -> Result<&Table> {
        self.side_tables().iter().find(|table| table.layout.name == name).ok_or_else(|| {
            Error::invalid(format_args!("{} has no table {name} beside its struct", self.name()))
        })
    }

    /// Where a table of this root stands in `tables`.
    pub(crate) fn position(&self, table: TableId) -> usize {
        usize::from(table - self.tables[0].id)
    }
}

/// Whether two spellings name one column. MySQL ignores case in every script.
pub(crate) fn same_name(left: &str, right: &str) -> bool {
    left.eq_ignore_ascii_case(right)
        || !(left.is_ascii() || right.is_ascii()) && left.to_lowercase() == right.to_lowercase()
}
