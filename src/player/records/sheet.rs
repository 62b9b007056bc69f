//! Reads and writes one table of a draft by keys and the names of columns. No I/O.

use itertools::Itertools;

use super::{NewRow, PatchError, Value, schema::key_columns};
use crate::{
    data::{Key, PlayerId, Root, Row, Shape, Table},
    error::{Error, ErrorKind, Result},
    state::{Place, PlayerState, Stored},
};

/// One player's rows in one table of a draft.
pub(super) struct Sheet<'a> {
    pub(super) table: &'a Table,
    owner: PlayerId,
    pub(super) rows: &'a mut dyn Stored,
}

impl<'a> Sheet<'a> {
    pub(super) fn open(
        root: &'a Root,
        owner: PlayerId,
        state: &'a mut impl PlayerState,
        table: &str,
    ) -> Result<Self> {
        let position = table_named(root, table)?;
        Ok(Self { table: &root.tables[position], owner, rows: state.part_mut(position) })
    }

    pub(super) fn key(&self, parts: Vec<Value>) -> Result<Key> {
        let (table, columns) = (self.table, key_columns(self.table));
        if parts.len() != columns.clone().count() {
            let names = columns.map(|column| table.layout.column_name(column)).join(", ");
            let (table, given) = (&table.layout.name, parts.len());
            let cure =
                format_args!("the key of {table} is ({names}), but {given} values were given");
            return Err(Error::invalid(cure));
        }
        columns.zip(parts).map(|(column, part)| table.accept(column, part)).collect()
    }

    fn has(&self, key: &Key) -> bool {
        self.rows.value(key, self.table.layout.owner).is_some()
    }

    pub(super) fn set(&mut self, key: &Key, column: u16, value: Value) -> Result<Value> {
        self.table.check_changeable(column)?;
        let value = self.table.accept(column, value)?;
        match self.rows.set(key, column, value.clone()) {
            Some(()) => Ok(value),
            None if self.has(key) => {
                Err(self.table.refusal(column, "cannot hold this in its field"))
            }
            None => Err(self.missing(key)),
        }
    }

    pub(super) fn add(
        &mut self,
        key: &Key,
        column: u16,
        amount: Value,
        floor: Option<Value>,
    ) -> Result<Value, PatchError> {
        let (table, described) = (self.table, &self.table.columns[usize::from(column)]);
        let operand = |value| {
            let cure = "cannot be added to with this value; both must be numbers of one sort";
            described.operand(value).ok_or_else(|| table.refusal(column, cure))
        };
        let old = self.rows.value(key, column);
        let exists = old.is_some();
        let old = operand(old.filter(|old| *old != Value::Null).unwrap_or(Value::Int(0)))?;
        let sum = described.sum(&old, &operand(amount)?);
        let sum = sum.ok_or_else(|| table.refusal(column, "cannot hold the sum"))?;
        if let Some(floor) = floor.map(operand).transpose()?
            && described.is_below(&sum, &floor)
        {
            let unmet =
                format!("is {old}, and would be {sum}, which is below the floor of {floor}");
            return Err(PatchError::BelowFloor(table.refusal(column, &unmet).to_string()));
        }
        if !exists && (table.ids.is_none() || key.is_empty()) {
            let mut cells = key_columns(table).zip(key.iter().cloned()).collect_vec();
            cells.push((column, table.accept(column, sum.clone())?));
            self.store(whole_row(table, self.owner, cells)?)?;
        }
        Ok(self.set(key, column, sum)?)
    }

    pub(super) fn insert(&mut self, row: NewRow) -> Result<Value> {
        self.store(whole_row(self.table, self.owner, cells(self.table, row)?)?)
    }

    pub(super) fn put(&mut self, row: NewRow) -> Result<Value> {
        let (table, cells) = (self.table, cells(self.table, row)?);
        let part = |column| cells.iter().find(|cell| cell.0 == column).map(|cell| cell.1.clone());
        let key: Option<Key> = key_columns(table).map(part).collect();
        let Some(key) = key.filter(|key| self.has(key)) else {
            return self.store(whole_row(table, self.owner, cells)?);
        };
        for (column, value) in cells {
            // A row that was read and is sent back whole has its key and owner in it.
            if self.rows.value(&key, column).as_ref() != Some(&value) {
                self.set(&key, column, value)?;
            }
        }
        Ok(Value::Null)
    }

    /// Adds a row, and gives its auto-increment id.
    fn store(&mut self, row: Row) -> Result<Value> {
        let (table, owner) = (self.table, self.owner);
        if row[usize::from(table.layout.owner)] != Value::Int(owner) {
            return Err(table.refusal(table.layout.owner, "is the owner; leave it out"));
        }
        let key: Key = key_columns(table).map(|column| row[usize::from(column)].clone()).collect();
        if self.has(&key) {
            let taken = format_args!("the player has {} already", self.row_in_words(&key));
            return Err(Error::new(ErrorKind::Conflict, taken));
        }
        let key = self.rows.put(Place { table, owner }, row)?;
        let ids = table.ids.as_ref().filter(|_| table.shape == Shape::Many);
        Ok(ids.and_then(|ids| self.rows.value(&key, ids.column)).unwrap_or_default())
    }

    pub(super) fn delete(&mut self, key: &Key) -> Result<()> {
        if !self.has(key) {
            return Err(self.missing(key));
        }
        if !self.rows.delete(key) {
            return Err(Error::invalid(format_args!("a player needs {}", self.row_in_words(key))));
        }
        Ok(())
    }

    pub(super) fn clear(&mut self) -> Result<()> {
        let keys = self.rows.project(&key_columns(self.table).collect_vec());
        keys.iter().try_for_each(|key| self.delete(key))
    }

    fn missing(&self, key: &Key) -> Error {
        let row = self.row_in_words(key);
        Error::new(ErrorKind::NotFound, format_args!("player {} lacks {row}", self.owner))
    }

    fn row_in_words(&self, key: &Key) -> String {
        match &self.table.layout.name {
            table if key.is_empty() => format!("a row of {table}"),
            table => format!("the row ({:.200}) of {table}", key.iter().join(", ")),
        }
    }
}

pub(super) fn table_named(root: &Root, name: &str) -> Result<usize> {
    let names = || root.game_tables().iter().map(|table| &table.layout.name);
    names().position(|known| name.is_empty() || known == name).ok_or_else(|| {
        let (root, known) = (root.name(), names().join(", "));
        Error::invalid(format_args!(
            "{root} has no table {:?}; it has {known}",
            format!("{name:.64}")
        ))
    })
}

pub(super) fn column_named(table: &Table, name: &str) -> Result<u16> {
    table.layout.column(name).ok_or_else(|| {
        let (table, known) = (&table.layout.name, table.layout.columns.join(", "));
        Error::invalid(format_args!(
            "{table} has no column {:?}; it has {known}",
            format!("{name:.64}")
        ))
    })
}

pub(super) fn cells(table: &Table, row: NewRow) -> Result<Vec<(u16, Value)>> {
    let cell = |(name, value): (String, Value)| {
        let column = column_named(table, &name)?;
        Ok((column, table.accept(column, value)?))
    };
    row.values.into_iter().map(cell).collect()
}

/// Fills in the columns that `cells` leave out.
pub(super) fn whole_row(table: &Table, owner: PlayerId, cells: Vec<(u16, Value)>) -> Result<Row> {
    let mut row = vec![None; table.columns.len()];
    row[usize::from(table.layout.owner)] = Some(owner.into());
    cells.into_iter().for_each(|(column, value)| row[usize::from(column)] = Some(value));
    (0..).zip(row).map(|(column, value)| value.map_or_else(|| table.blank(column), Ok)).collect()
}
