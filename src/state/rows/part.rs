//! How [`Rows`] are loaded, compared and settled.

use std::{mem, sync::Arc};

use super::{Rows, Settled, Sorted, is_provisional};
use crate::{
    data::{Cascade, Key, Row, Shape, Value},
    error::{Error, Result},
    state::{Diff, Part, Place, Stored, TableRow, table_row::set_owner},
};

impl<M: TableRow> Rows<M> {
    /// The player's, with these `rows` settled.
    fn owned(place: Place<'_>, rows: Vec<M>) -> Result<Self> {
        let (column, ids) = (place.table.layout.owner, place.table.ids.clone());
        let is_needed = !rows.is_empty() || ids.is_some();
        let rows = Sorted::from_rows(Some(column), rows).ok_or_else(|| same_key(place))?;
        let settled = is_needed.then(|| Arc::new(Settled { rows, ids }));
        Ok(Self { settled, owner: Some((column, place.owner)), ..Self::new() })
    }

    /// Adds a row whose key no other may have.
    fn put_new(&mut self, place: Place<'_>, row: M) -> Result<()> {
        match self.replace(self.key_of(&row), Some(row)) {
            None => Ok(()),
            Some(_) => Err(same_key(place)),
        }
    }

    /// Makes rows that the game has put in the place of the draft the player's.
    fn take_over(&mut self, before: Option<&Self>, place: Place<'_>) -> Result<()> {
        let mut owned = Self { fresh: self.fresh.take(), ..Self::owned(place, Vec::new())? };
        for (key, row) in self.entries() {
            if is_provisional(&key) && owned.pool_for(row).is_some() {
                owned.edits.insert(key.into_owned(), Some(row.clone()));
            } else {
                owned.put_new(place, row.clone())?;
            }
        }
        // Any row may be gone.
        for (key, _) in before.iter().flat_map(|before| before.entries()) {
            owned.edits.entry(key.into_owned()).or_insert(None);
        }
        *self = owned;
        Ok(())
    }

    fn settle(&mut self) {
        self.fresh = None;
        if self.edits.is_empty() {
            return;
        }
        // The state before has been dropped, so this copies only if the game keeps a clone.
        let owner_column = self.owner_column();
        let empty = || Arc::new(Settled { rows: Sorted::new(owner_column), ids: None });
        let settled = &mut Arc::make_mut(self.settled.get_or_insert_with(empty)).rows;
        for (key, edit) in mem::take(&mut self.edits) {
            settled.set(&key, edit);
        }
    }

    /// Whether all that tells this from `before` is in `edits`.
    fn is_draft_of(&self, before: &Self) -> bool {
        let identity =
            |rows: &Self| (rows.settled.as_ref().map(Arc::as_ptr), rows.owner.map(|o| o.1));
        identity(self) == identity(before)
    }

    fn diff_edits(
        &mut self,
        before: Option<&Self>,
        place: Place<'_>,
        diff: &mut Diff<'_>,
    ) -> Result<()> {
        let mut edits = mem::take(&mut self.edits);
        let drawn_ids = self.fresh.as_ref().map_or(&[][..], |fresh| &fresh.drawn_ids);
        // New rows whose key has become another, by an id or by rounding.
        let mut moved = Vec::new();
        for (key, row) in &mut edits {
            if let Some(row) = row {
                set_owner(row, place)?;
                if self.key_of(row) != *key && !is_provisional(key) {
                    return Err(Error::invalid(format_args!(
                        "the key of a row of {} cannot change; remove the row and insert another",
                        place.table.layout.name
                    )));
                }
            }
            let old = before.and_then(|before| before.find(key));
            diff.row(place, old, row.as_mut(), drawn_ids)?;
            if old.is_none() {
                moved.extend(row.take_if(|row| self.key_of(row) != *key));
            }
        }
        self.edits = edits;
        for row in moved {
            if before.is_some_and(|before| before.find(&self.key_of(&row)).is_some()) {
                return Err(same_key(place));
            }
            self.put_new(place, row)?;
        }
        Ok(())
    }
}

fn same_key(place: Place<'_>) -> Error {
    let table = &place.table.layout.name;
    Error::invalid(format_args!("two rows of {table} have the same key"))
}

impl<M: TableRow> Part for Rows<M> {
    type Model = M;
    const SHAPE: Shape = Shape::Many;

    fn load(place: Place<'_>, rows: Vec<Row>) -> Result<Self> {
        let mut models = Vec::with_capacity(rows.len());
        for row in rows {
            models.push(M::from_row(place, row)?);
        }
        Self::owned(place, models)
    }

    fn stored(&self) -> &dyn Stored {
        self
    }

    fn stored_mut(&mut self) -> &mut dyn Stored {
        self
    }

    #[inline]
    fn diff(&mut self, before: Option<&Self>, place: Place<'_>, diff: &mut Diff<'_>) -> Result<()> {
        if !before.is_some_and(|before| self.is_draft_of(before)) {
            self.take_over(before, place)?;
        }
        if self.edits.is_empty() { Ok(()) } else { self.diff_edits(before, place, diff) }
    }

    fn cascade(&mut self, cascade: Cascade, columns: &[u16], is_orphan: &dyn Fn(&Key) -> bool) {
        let orphans = self.entries().filter(|(_, row)| is_orphan(&pick(*row, columns)));
        let orphans: Vec<_> = orphans.map(|(key, row)| (key.into_owned(), row.clone())).collect();
        for (key, mut row) in orphans {
            // A field that cannot be NULL leaves an orphan, for which the update is refused.
            columns.iter().for_each(|&column| _ = row.set_cell(column, Value::Null));
            self.edits.insert(key, (cascade == Cascade::SetNull).then_some(row));
        }
    }

    fn adopt(&mut self, draft: Self, _: impl Iterator<Item = u16>) {
        *self = draft;
        self.settle();
    }
}

impl<M: TableRow> Stored for Rows<M> {
    fn rows(&self) -> Vec<Row> {
        self.iter().map(M::to_row).collect()
    }

    fn row(&self, own_key: &Key) -> Option<Row> {
        self.find(own_key).map(M::to_row)
    }

    fn value(&self, own_key: &Key, column: u16) -> Option<Value> {
        self.find(own_key).map(|row| row.value_at(column))
    }

    fn set(&mut self, own_key: &Key, column: u16, value: Value) -> Option<()> {
        self.find_mut(own_key.clone())?.set_cell(column, value)
    }

    fn put(&mut self, place: Place<'_>, row: Row) -> Result<Key> {
        let mut row = M::from_row(place, row)?;
        self.draw_id(&mut row)?;
        let key = self.key_of(&row);
        self.edits.insert(key.clone(), Some(row));
        Ok(key)
    }

    fn delete(&mut self, own_key: &Key) -> bool {
        self.edits.insert(own_key.clone(), None);
        true
    }

    fn project(&self, columns: &[u16]) -> Vec<Key> {
        self.iter().map(|row| pick(row, columns)).collect()
    }
}

fn pick<M: TableRow>(row: &M, columns: &[u16]) -> Key {
    columns.iter().map(|&column| row.value_at(column)).collect()
}
