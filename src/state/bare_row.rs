//! A row of a table that is known only at run time.

use std::{ptr, sync::Arc};

use smallvec::SmallVec;

use super::{Place, TableRow};
use crate::{
    data::{Key, Row, Value},
    error::Result,
};

/// A draft shares the values, and holds only those that it changes.
#[derive(Clone)]
pub(super) struct BareRow {
    shared: Arc<[Value]>,
    changed: Vec<(u16, Value)>,
    key_columns: SmallVec<[u16; 8]>,
}

impl BareRow {
    fn cell(&self, column: u16) -> &Value {
        let changed = self.changed.iter().find(|cell| cell.0 == column);
        changed.map_or(&self.shared[usize::from(column)], |cell| &cell.1)
    }

    fn columns(&self) -> impl Iterator<Item = u16> + use<> {
        0..self.shared.len() as u16
    }
}

impl PartialEq for BareRow {
    fn eq(&self, other: &Self) -> bool {
        self.columns().all(|column| !self.differs(other, column))
    }
}

impl TableRow for BareRow {
    fn from_row(place: Place<'_>, values: Row) -> Result<Self> {
        let key_columns = place.table.layout.key[..].into();
        Ok(Self { shared: values.into(), changed: Vec::new(), key_columns })
    }

    fn to_row(&self) -> Row {
        self.columns().map(|column| self.value_at(column)).collect()
    }

    fn value_at(&self, column: u16) -> Value {
        self.cell(column).clone()
    }

    fn set_cell(&mut self, column: u16, value: Value) -> Option<()> {
        if *self.cell(column) != value {
            self.changed.retain(|cell| cell.0 != column);
            self.changed.push((column, value));
        }
        Some(())
    }

    fn differs(&self, other: &Self, column: u16) -> bool {
        let (own, other) = (self.cell(column), other.cell(column));
        !ptr::eq(own, other) && own != other
    }

    fn key(&self, without: Option<u16>) -> Key {
        let columns = self.key_columns.iter().filter(|&&column| Some(column) != without);
        columns.map(|&column| self.value_at(column)).collect()
    }

    fn settle(&mut self) {
        for (column, value) in std::mem::take(&mut self.changed) {
            Arc::make_mut(&mut self.shared)[usize::from(column)] = value;
        }
    }

    fn become_draft(&mut self, draft: Self, _: impl Iterator<Item = u16>) {
        *self = draft;
        self.settle();
    }
}
