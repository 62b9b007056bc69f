//! A player's tables, as a program without his struct sees them.

use crate::data::{Kind, Shape, Table};

/// One table of a player.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TableSchema {
    /// Its name in SQL.
    pub name: String,
    /// In the order of a row's values.
    pub columns: Vec<ColumnSchema>,
    /// The columns that tell one player's rows apart. It is empty if he has one row at most.
    pub key: Vec<String>,
    /// The column that holds the player's id.
    pub owner: String,
}

/// One column of a [`TableSchema`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ColumnSchema {
    /// Its name in SQL. Letter case does not count.
    pub name: String,
    /// The sort of [`Value`](super::Value) that it gives.
    pub value_type: ValueType,
    /// Whether it may be NULL.
    pub nullable: bool,
}

/// The sort of [`Value`](super::Value) in a column. A number may also be given as its text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueType {
    /// An integer or a boolean.
    Integer,
    /// A float of either width.
    Float,
    /// Text, or a date, a time, a decimal, an enum or JSON, as SQL spells it.
    Text,
    /// A blob or a UUID.
    Bytes,
}

impl TableSchema {
    pub(super) fn of(table: &Table) -> Self {
        let layout = &table.layout;
        let columns = layout.columns.iter().zip(&table.columns).map(|(name, column)| {
            let value_type = match column.kind {
                Kind::Bool | Kind::Int | Kind::Unsigned => ValueType::Integer,
                Kind::Float | Kind::Double => ValueType::Float,
                Kind::Bytes | Kind::Uuid => ValueType::Bytes,
                _ => ValueType::Text,
            };
            ColumnSchema { name: name.clone(), value_type, nullable: column.limit.nullable }
        });
        Self {
            name: layout.name.clone(),
            columns: columns.collect(),
            key: key_columns(table).map(|column| layout.column_name(column).into()).collect(),
            owner: layout.column_name(layout.owner).into(),
        }
    }
}

/// The columns of [`TableSchema::key`].
pub(super) fn key_columns(table: &Table) -> impl Iterator<Item = u16> + Clone {
    let key = table.layout.key.iter().copied();
    key.filter(|&column| table.shape == Shape::Many && column != table.layout.owner)
}
