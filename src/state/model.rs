//! The field of a one-row table.

use super::{Diff, Part, Place, Stored, TableRow, table_row::set_owner};
use crate::{
    data::{Key, Row, Shape, Value},
    error::{Error, Result},
};

fn wrong_count(place: Place<'_>, count: usize) -> Error {
    let (owner, table) = (place.owner, &place.table.layout.name);
    let cure = if count == 0 { "an `Option`" } else { "`Rows`" };
    Error::invalid(format_args!(
        "player {owner} has {count} rows in {table}, where his struct has one model; hold it in {cure}"
    ))
}

/// Tells the [`Part`] that is one model from the others.
pub enum Plain {}

impl<M: TableRow> Part<Plain> for M {
    type Model = M;
    const SHAPE: Shape = Shape::One;

    fn load(place: Place<'_>, rows: Vec<Row>) -> Result<Self> {
        let [row] = <[Row; 1]>::try_from(rows).map_err(|rows| wrong_count(place, rows.len()))?;
        M::from_row(place, row)
    }

    fn stored(&self) -> &dyn Stored {
        std::array::from_ref(self)
    }

    fn stored_mut(&mut self) -> &mut dyn Stored {
        std::array::from_mut(self)
    }

    fn diff(&mut self, before: Option<&Self>, place: Place<'_>, diff: &mut Diff<'_>) -> Result<()> {
        if before.is_none() {
            set_owner(self, place)?;
        }
        diff.row(place, before, Some(self), &[])
    }

    fn adopt(&mut self, draft: Self, changed: impl Iterator<Item = u16>) {
        self.become_draft(draft, changed);
    }
}

impl<M: TableRow> Part for Option<M> {
    type Model = M;
    const SHAPE: Shape = Shape::One;

    fn load(place: Place<'_>, rows: Vec<Row>) -> Result<Self> {
        (!rows.is_empty()).then(|| M::load(place, rows)).transpose()
    }

    fn stored(&self) -> &dyn Stored {
        self
    }

    fn stored_mut(&mut self) -> &mut dyn Stored {
        self
    }

    fn diff(&mut self, before: Option<&Self>, place: Place<'_>, diff: &mut Diff<'_>) -> Result<()> {
        let before = before.and_then(Option::as_ref);
        if before == self.as_ref() {
            return Ok(());
        }
        self.iter_mut().try_for_each(|row| set_owner(row, place))?;
        match (before, self) {
            // A new row with an id of its own takes the place of the old one.
            (Some(old), Some(new)) if old.key(None) != new.key(None) => {
                diff.row(place, before, None, &[])?;
                diff.row(place, None, Some(new), &[])
            }
            (_, after) => diff.row(place, before, after.as_mut(), &[]),
        }
    }

    fn adopt(&mut self, draft: Self, _: impl Iterator<Item = u16>) {
        *self = draft;
        self.iter_mut().for_each(M::settle);
    }
}

/// Stands for a plain model, for which an implementation would overlap with that for `Option`.
impl<M: TableRow> Stored for [M; 1] {
    fn rows(&self) -> Vec<Row> {
        vec![self[0].to_row()]
    }

    fn row(&self, _: &Key) -> Option<Row> {
        Some(self[0].to_row())
    }

    fn value(&self, _: &Key, column: u16) -> Option<Value> {
        Some(self[0].value_at(column))
    }

    fn set(&mut self, _: &Key, column: u16, value: Value) -> Option<()> {
        self[0].set_cell(column, value)
    }

    fn put(&mut self, place: Place<'_>, row: Row) -> Result<Key> {
        self[0] = M::from_row(place, row)?;
        Ok(Key::new())
    }

    fn delete(&mut self, _: &Key) -> bool {
        false
    }
}

impl<M: TableRow> Stored for Option<M> {
    fn rows(&self) -> Vec<Row> {
        self.iter().map(M::to_row).collect()
    }

    fn row(&self, _: &Key) -> Option<Row> {
        self.as_ref().map(M::to_row)
    }

    fn value(&self, _: &Key, column: u16) -> Option<Value> {
        self.as_ref().map(|row| row.value_at(column))
    }

    fn set(&mut self, _: &Key, column: u16, value: Value) -> Option<()> {
        self.as_mut()?.set_cell(column, value)
    }

    fn put(&mut self, place: Place<'_>, row: Row) -> Result<Key> {
        *self = Some(M::from_row(place, row)?);
        Ok(Key::new())
    }

    fn delete(&mut self, _: &Key) -> bool {
        *self = None;
        true
    }
}
