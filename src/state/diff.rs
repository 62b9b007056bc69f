//! Finds what an update changed, and checks it.

use std::mem;

use sea_orm::prelude::DateTimeUtc;

use super::{Part, Place, PlayerState, TableRow, table_row::set_owner, ties};
use crate::{
    data::{Cells, Edit, Key, PlayerId, RowOp, RowOps, Table, Value, from_orm, size},
    error::Result,
};

/// A change of less than this is not worth measuring its whole row for.
const SMALL_GROWTH_BYTES: isize = 256;

/// The change from a player's state to a draft of it.
pub struct Diff<'a> {
    tables: &'a [Table],
    next_table: usize,
    has_ties: bool,
    owner: PlayerId,
    size_bytes: usize,
    ops: &'a mut RowOps,
    /// Whether it has something that SQL alone can judge, apart from `free_keys`.
    pub(crate) sql_first: bool,
    /// The places among the ops of new rows whose key another player's row may have.
    pub(crate) free_keys: Vec<usize>,
    /// How much larger it makes the player.
    pub(crate) growth_bytes: isize,
}

impl<'a> Diff<'a> {
    pub(crate) fn new(tables: &'a [Table], owner: PlayerId, ops: &'a mut RowOps) -> Self {
        Self {
            tables,
            next_table: 0,
            has_ties: false,
            owner,
            size_bytes: 0,
            ops,
            sql_first: false,
            free_keys: Vec::new(),
            growth_bytes: 0,
        }
    }

    /// Compares `draft` with `before`, and fills in the owner of its new rows.
    pub(crate) fn compare<S: PlayerState>(
        &mut self,
        before: Option<&S>,
        draft: &mut S,
    ) -> Result<()> {
        draft.diff(before, self)?;
        if self.has_ties {
            self.sql_first |= ties::check(self.tables, self.ops, before, draft)?;
        }
        Ok(())
    }

    /// Adds a row of a log to `ops`, and says whether SQL alone can judge it.
    pub(crate) fn append(
        table: &Table,
        owner: PlayerId,
        row: &mut impl TableRow,
        ops: &mut RowOps,
    ) -> Result<bool> {
        set_owner(row, Place { table, owner })?;
        let drawn = table.ids.as_ref().is_some_and(|ids| row.value_at(ids.column) == Value::Int(0));
        let mut diff = Diff::new(&[], owner, ops);
        diff.insert(table, row, &[])?;
        // A log is never loaded, so any other key may be taken even among his own rows.
        Ok(diff.sql_first || !drawn || !table.ties.slots.is_empty())
    }

    /// Compares the next field.
    pub fn part<P: Part<K>, K>(&mut self, draft: &mut P, before: Option<&P>) -> Result<()> {
        let table = &self.tables[self.next_table];
        self.next_table += 1;
        self.has_ties |= !table.ties.is_empty();
        for tie in &table.ties.references {
            let Some(cascade) = tie.cascade else { continue };
            let deleted = ties::deleted_parents(self.tables, self.ops, tie);
            if !deleted.is_empty() {
                draft.cascade(cascade, &tie.columns, &|parent| deleted.contains(parent));
            }
        }
        draft.diff(before, Place { table, owner: self.owner }, self)
    }

    /// Leaves `after` as SQL will store it. `drawn_ids` are those that this update has taken from
    /// the table's pool, in ascending order.
    #[inline]
    pub(super) fn row<M: TableRow>(
        &mut self,
        place: Place<'_>,
        before: Option<&M>,
        after: Option<&mut M>,
        drawn_ids: &[i64],
    ) -> Result<()> {
        let table = place.table;
        match (before, after) {
            (None, None) => Ok(()),
            (Some(before), None) => {
                self.growth_bytes -= size::of_row(&before.to_row());
                self.push(table, before.key(None), Edit::Delete)
            }
            (None, Some(after)) => self.insert(table, after, drawn_ids),
            (Some(before), Some(after)) if before == after => Ok(()),
            (Some(before), Some(after)) => self.update(table, before, after),
        }
    }

    fn insert<M: TableRow>(
        &mut self,
        table: &Table,
        model: &mut M,
        drawn_ids: &[i64],
    ) -> Result<()> {
        let mut row = model.to_row();
        // The column with an id that nobody else can have.
        let mut reserved = None;
        if let Some(ids) = &table.ids {
            let cell = &mut row[usize::from(ids.column)];
            match *cell {
                Value::Int(0) => {
                    *cell = store(table, model, ids.column, ids.take()?.into())?;
                    reserved = Some(ids.column);
                }
                Value::Int(id) if drawn_ids.binary_search(&id).is_ok() => {
                    reserved = Some(ids.column);
                }
                Value::Int(id) => ids.withdraw(id),
                _ => {}
            }
        }
        for (column, value) in (0..).zip(&mut row) {
            if table.conform(column, value)? {
                *value = store(table, model, column, mem::take(value))?;
            }
        }
        // Any other key may be taken by another player's row.
        let is_own = |&column: &u16| column == table.layout.owner || Some(column) == reserved;
        let key = &table.layout.key;
        let has_own_key = key.iter().any(is_own);
        if !has_own_key {
            self.free_keys.push(self.ops.len());
        }
        let is_settled = |index: &u16| is_own(index) || (!has_own_key && key.contains(index));
        self.sql_first |= (0..)
            .zip(&table.columns)
            .any(|(index, column)| column.sql_first && !is_settled(&index));
        self.growth_bytes += size::check_row(table, &row)?;
        self.push(table, table.layout.key_of(&row), Edit::Insert(row))
    }

    fn update<M: TableRow>(&mut self, table: &Table, before: &M, after: &mut M) -> Result<()> {
        let (mut cells, mut growth_bytes) = (Cells::new(), 0);
        for index in 0..table.columns.len() as u16 {
            if !after.differs(before, index) {
                continue;
            }
            table.check_changeable(index)?;
            let mut value = after.value_at(index);
            if table.conform(index, &mut value)? {
                value = store(table, after, index, value)?;
                if !after.differs(before, index) {
                    continue;
                }
            }
            self.sql_first |= table.columns[usize::from(index)].sql_first;
            if !matches!(value, Value::Int(_) | Value::Float(_)) {
                growth_bytes += value.size_bytes().cast_signed();
                growth_bytes -= before.value_at(index).size_bytes().cast_signed();
            }
            cells.push((index, value));
        }
        // The models may differ only in a field that SeaORM ignores.
        if cells.is_empty() {
            return Ok(());
        }
        if growth_bytes > SMALL_GROWTH_BYTES {
            size::check_row(table, &after.to_row())?;
        }
        self.growth_bytes += growth_bytes;
        if !table.stamps.is_empty() {
            stamp(table, after, &mut cells)?;
        }
        self.push(table, before.key(None), Edit::Update(cells))
    }

    fn push(&mut self, table: &Table, key: Key, edit: Edit) -> Result<()> {
        self.size_bytes += edit.size_bytes() + key.iter().map(Value::size_bytes).sum::<usize>();
        self.ops.push(RowOp { table: table.id, owner: self.owner, key, edit });
        size::check_change(self.size_bytes)
    }
}

/// Does what `ON UPDATE CURRENT_TIMESTAMP` would, which left to the server memory would not see.
fn stamp<M: TableRow>(table: &Table, model: &mut M, cells: &mut Cells) -> Result<()> {
    for (column, clock) in &table.stamps {
        if let Err(place) = cells.binary_search_by_key(column, |cell| cell.0) {
            let mut now = from_orm(DateTimeUtc::from_timestamp_micros(clock.now_micros()).into());
            table.conform(*column, &mut now)?;
            cells.insert(place, (*column, store(table, model, *column, now)?));
        }
    }
    Ok(())
}

/// Puts `value` into the model, and gives it back as the model spells it.
fn store<M: TableRow>(table: &Table, model: &mut M, index: u16, value: Value) -> Result<Value> {
    model
        .set_cell(index, value)
        .ok_or_else(|| table.refusal(index, "would get a value that its field cannot hold"))?;
    Ok(model.value_at(index))
}
