//! Finds what an update changed, and checks it.

use sea_orm::Iterable;

use super::{
    Model, Part, Place, PlayerState,
    model::{ColumnOf, primary_key, to_row},
};
use crate::{
    data::{Cells, Edit, Key, PlayerId, RowOp, RowOps, Table, from_orm},
    error::{Error, Result},
};

/// Half of the smallest `max_allowed_packet` that the node accepts.
const MAX_CHANGE_BYTES: usize = 8 << 20;

/// The change from a player's state to a draft of it.
pub struct Diff<'a> {
    tables: std::slice::Iter<'a, Table>,
    owner: PlayerId,
    size_bytes: usize,
    ops: &'a mut RowOps,
    /// Whether it has something that SQL alone can judge.
    pub(crate) sql_first: bool,
}

impl<'a> Diff<'a> {
    pub(crate) fn new(tables: &'a [Table], owner: PlayerId, ops: &'a mut RowOps) -> Self {
        Self { tables: tables.iter(), owner, size_bytes: 0, ops, sql_first: false }
    }

    /// Compares `draft` with `before`, and fills in the owner of its new rows.
    pub(crate) fn compare<S: PlayerState>(
        &mut self,
        before: Option<&S>,
        draft: &mut S,
    ) -> Result<()> {
        draft.diff(before, self)
    }

    /// Compares the next field.
    pub fn part<P: Part>(&mut self, draft: &mut P, before: Option<&P>) -> Result<()> {
        let table = self.tables.next().expect("each field was described");
        draft.diff(before, Place { table, owner: self.owner }, self)
    }

    pub(super) fn row<M: Model>(
        &mut self,
        place: Place<'_>,
        before: Option<&M>,
        after: Option<&M>,
    ) -> Result<()> {
        let table = place.table;
        match (before, after) {
            (None, None) => Ok(()),
            (Some(before), None) => self.push(table, primary_key(before), Edit::Delete),
            (None, Some(after)) => {
                let mut row = to_row(after);
                for (column, value) in (0..).zip(&mut row) {
                    table.conform(column, value)?;
                }
                // A key without the owner in it may be taken by another player's row.
                self.sql_first |= !table.layout.key.contains(&table.layout.owner)
                    || table.columns.iter().any(|column| column.sql_first);
                self.push(table, table.layout.key_of(&row), Edit::Insert(row))
            }
            (Some(before), Some(after)) if before == after => Ok(()),
            (Some(before), Some(after)) => self.update(table, before, after),
        }
    }

    fn update<M: Model>(&mut self, table: &Table, before: &M, after: &M) -> Result<()> {
        let layout = &table.layout;
        let mut cells = Cells::new();
        for (index, column) in (0..).zip(ColumnOf::<M>::iter()) {
            let value = after.get(column);
            if value == before.get(column) {
                continue;
            }
            if index == layout.owner || layout.key.contains(&index) {
                return Err(Error::invalid(format_args!(
                    "{}.{} identifies the row and cannot change; remove the row and insert another",
                    layout.name,
                    layout.column_name(index)
                )));
            }
            let mut value = from_orm(value);
            table.conform(index, &mut value)?;
            self.sql_first |= table.columns[usize::from(index)].sql_first;
            cells.push((index, value));
        }
        // The models may differ only in a field that SeaORM ignores.
        if cells.is_empty() {
            Ok(())
        } else {
            self.push(table, primary_key(before), Edit::Update(cells))
        }
    }

    fn push(&mut self, table: &Table, key: Key, edit: Edit) -> Result<()> {
        self.size_bytes +=
            edit.size_bytes() + key.iter().map(|part| part.size_bytes()).sum::<usize>();
        if self.size_bytes > MAX_CHANGE_BYTES {
            let limit = MAX_CHANGE_BYTES >> 20;
            return Err(Error::invalid(format_args!("an update may change up to {limit} MiB")));
        }
        self.ops.push(RowOp { table: table.id, owner: self.owner, key, edit });
        Ok(())
    }
}
