//! Reads the rows of many players with few statements.

use sea_orm::QueryResult;

use super::{Query, Txn, quote, repeat};
use crate::{
    data::{Kind, PlayerId, Row, Table, Value, read_cell},
    error::{Error, Result},
};

const MAX_IDS_PER_STATEMENT: usize = 1024;

/// A `SELECT` of some players' rows.
pub(crate) struct Select {
    /// Ends with the column that holds the id.
    head: String,
    values: Vec<Value>,
}

impl Select {
    /// `head` is the statement up to `IN`, and `values` are its parameters.
    pub(crate) fn new(head: impl Into<String>, values: impl Into<Vec<Value>>) -> Self {
        Self { head: head.into(), values: values.into() }
    }

    /// Every column of `table`, from the rows where `condition` holds too.
    pub(crate) fn table(table: &Table, condition: &str, values: Vec<Value>) -> Self {
        let layout = &table.layout;
        let columns: Vec<_> = layout
            .columns
            .iter()
            .zip(&table.columns)
            .map(|(name, column)| column.selected(quote(name)))
            .collect();
        let (name, owner) = (quote(&layout.name), quote(layout.column_name(layout.owner)));
        let head =
            format!("SELECT {} FROM {name} WHERE {condition} AND {owner}", columns.join(","));
        Self { head, values }
    }

    pub(crate) async fn fetch(
        &self,
        db: &impl Query,
        ids: &[PlayerId],
    ) -> Result<Vec<QueryResult>> {
        let mut rows = Vec::new();
        for (text, values) in self.statements(ids) {
            rows.append(&mut db.query(text, values).await?);
        }
        Ok(rows)
    }

    /// For an `UPDATE` or a `DELETE`. Returns how many rows it found.
    pub(crate) async fn execute(&self, txn: &Txn, ids: &[PlayerId]) -> Result<u64> {
        let mut found = 0;
        for (text, values) in self.statements(ids) {
            found += txn.execute(text, values).await?.rows_affected();
        }
        Ok(found)
    }

    /// The statement for each slice of `ids`.
    pub(crate) fn statements(&self, ids: &[PlayerId]) -> Vec<(String, Vec<Value>)> {
        let statement = |ids: &[PlayerId]| {
            // Each length is another prepared statement, so pad to a few lengths by repeating ids.
            let length = ids.len().next_power_of_two();
            let padded = ids.iter().cycle().take(length).map(|&id| Value::Int(id));
            let text = format!("{} IN ({})", self.head, repeat("?", ",", length));
            (text, self.values.iter().cloned().chain(padded).collect())
        };
        ids.chunks(MAX_IDS_PER_STATEMENT).map(statement).collect()
    }

    /// Reads a player's id from a column that may be signed or not.
    pub(crate) fn read_id(found: &QueryResult, index: usize) -> Result<PlayerId> {
        let id = read_cell(found, index, Kind::Int)?;
        id.as_int().ok_or_else(|| Error::invalid(format_args!("{id} cannot be a player's id")))
    }

    /// Reads a row that [`Select::table`] found.
    pub(crate) fn read_row(table: &Table, found: &QueryResult) -> Result<Row> {
        let cells = table.columns.iter().enumerate().map(|(index, column)| {
            column.read(found, index).map_err(|error| {
                let (table, column) = (&table.layout.name, &table.layout.columns[index]);
                Error::invalid(format_args!("cannot read {table}.{column}: {error}"))
            })
        });
        cells.collect()
    }
}
