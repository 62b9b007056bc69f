//! The field of a many-row table.

use std::{collections::BTreeMap, fmt, mem, sync::Arc};

use itertools::{EitherOrBoth, Itertools};
use sea_orm::{
    IdenStatic,
    sea_query::{IntoValueTuple, ValueTuple},
};

use super::{
    Diff, Model, Part, Place, Stored,
    model::{ColumnOf, column_at, from_row, key_columns, set_owner, to_row},
};
use crate::{
    data::{Key, PlayerId, Row, Shape, Value, from_orm},
    error::{Error, Result},
};

/// A player's rows in one table, in the order of their keys.
///
/// A row's key is its primary key without the owner column: `items.get(7)`, or
/// `slots.get((bag, slot))`. The node fills in the owner column of a new row. Until a `Rows`
/// belongs to a player it does not know that column, so its keys are whole primary keys.
///
/// A method that is given a key of the wrong length panics.
#[derive(Clone)]
pub struct Rows<M: Model> {
    /// Shared with every draft, so that an update costs only the rows that it touches.
    settled: Option<Arc<BTreeMap<Key, M>>>,
    /// What this draft has written, or with `None` removed.
    edits: BTreeMap<Key, Option<M>>,
    owner: Option<(ColumnOf<M>, PlayerId)>,
}

impl<M: Model> Rows<M> {
    /// No rows.
    pub fn new() -> Self {
        Self { settled: None, edits: BTreeMap::new(), owner: None }
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        let settled = self.settled.as_ref().map_or(0, |rows| rows.len());
        let present = self.edits.values().flatten().count();
        settled + present - self.edits.keys().filter(|key| self.settled_row(key).is_some()).count()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.iter().next().is_none()
    }

    /// The row with this key.
    pub fn get(&self, key: impl IntoValueTuple) -> Option<&M> {
        self.find(&self.key_from(key.into_value_tuple()))
    }

    /// The row with this key, to change anything but its key.
    pub fn get_mut(&mut self, key: impl IntoValueTuple) -> Option<&mut M> {
        self.find_mut(self.key_from(key.into_value_tuple()))
    }

    /// The row with the key of `row`, to change. It is `row` itself if there was none.
    pub fn get_or_insert(&mut self, row: M) -> &mut M {
        let key = self.key_of(&row);
        let settled = self.settled.as_deref();
        let edit = self.edits.entry(key).or_insert_with_key(|key| settled?.get(key).cloned());
        edit.get_or_insert(row)
    }

    /// Adds a row, and returns the one with the same key that it replaces.
    pub fn insert(&mut self, row: M) -> Option<M> {
        self.replace(self.key_of(&row), Some(row))
    }

    /// Takes out the row with this key.
    pub fn remove(&mut self, key: impl IntoValueTuple) -> Option<M> {
        self.replace(self.key_from(key.into_value_tuple()), None)
    }

    /// Removes every row for which `keep` is false.
    pub fn retain(&mut self, mut keep: impl FnMut(&M) -> bool) {
        let unwanted = self.entries().filter(|(_, row)| !keep(row));
        let removals: Vec<_> = unwanted.map(|(key, _)| (key.clone(), None)).collect();
        self.edits.extend(removals);
    }

    /// Every row.
    pub fn iter(&self) -> impl Iterator<Item = &M> {
        self.entries().map(|(_, row)| row)
    }

    /// Every row, to change. This touches them all.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut M> {
        for (key, row) in self.settled.iter().flat_map(|rows| rows.iter()) {
            self.edits.entry(key.clone()).or_insert_with(|| Some(row.clone()));
        }
        self.edits.values_mut().flatten()
    }

    fn entries(&self) -> impl Iterator<Item = (&Key, &M)> {
        let settled = self.settled.iter().flat_map(|rows| rows.iter());
        settled.merge_join_by(&self.edits, |a, b| a.0.cmp(b.0)).filter_map(|found| match found {
            EitherOrBoth::Left(settled) => Some(settled),
            EitherOrBoth::Right((key, edit)) | EitherOrBoth::Both(_, (key, edit)) => {
                Some((key, edit.as_ref()?))
            }
        })
    }

    fn settled_row(&self, key: &Key) -> Option<&M> {
        self.settled.as_ref()?.get(key)
    }

    fn find(&self, key: &Key) -> Option<&M> {
        self.edits.get(key).map_or_else(|| self.settled_row(key), Option::as_ref)
    }

    fn find_mut(&mut self, key: Key) -> Option<&mut M> {
        let settled = self.settled.as_deref();
        self.edits.entry(key).or_insert_with_key(|key| settled?.get(key).cloned()).as_mut()
    }

    fn replace(&mut self, key: Key, row: Option<M>) -> Option<M> {
        let settled = self.settled_row(&key).cloned();
        self.edits.insert(key, row).unwrap_or(settled)
    }

    fn own_key_columns(&self) -> impl Iterator<Item = ColumnOf<M>> + use<M> {
        let owner = self.owner.map(|(column, _)| column.as_str());
        key_columns::<M>().filter(move |column| Some(column.as_str()) != owner)
    }

    fn key_of(&self, row: &M) -> Key {
        self.own_key_columns().map(|column| from_orm(row.get(column))).collect()
    }

    fn key_from(&self, parts: ValueTuple) -> Key {
        let key: Key = match parts {
            ValueTuple::One(part) => [from_orm(part)].into_iter().collect(),
            several => several.into_iter().map(from_orm).collect(),
        };
        if key.len() != self.own_key_columns().count() {
            let columns = self.own_key_columns().map(|column| column.as_str()).join(", ");
            panic!("the key of these rows is ({columns}), but {} values were given", key.len());
        }
        key
    }

    /// Makes `rows` the player's.
    fn owned(place: Place<'_>, rows: impl IntoIterator<Item = M>) -> Result<Self> {
        let owner = Some((column_at::<M>(place.table.layout.owner), place.owner));
        let mut owned = Self { owner, ..Self::new() };
        for row in rows {
            if owned.insert(row).is_some() {
                let table = &place.table.layout.name;
                return Err(Error::invalid(format_args!("two rows of {table} have the same key")));
            }
        }
        Ok(owned)
    }

    fn settle(&mut self) {
        if self.edits.is_empty() {
            return;
        }
        // The state before has been dropped, so this copies only if the game keeps a clone.
        let settled = Arc::make_mut(self.settled.get_or_insert_default());
        for (key, edit) in mem::take(&mut self.edits) {
            match edit {
                Some(row) => settled.insert(key, row),
                None => settled.remove(&key),
            };
        }
    }

    /// Whether all that tells this from `before` is in `edits`.
    fn is_draft_of(&self, before: &Self) -> bool {
        let identity =
            |rows: &Self| (rows.settled.as_ref().map(Arc::as_ptr), rows.owner.map(|o| o.1));
        identity(self) == identity(before)
    }
}

impl<M: Model> Part for Rows<M> {
    type Model = M;
    const SHAPE: Shape = Shape::Many;

    fn load(place: Place<'_>, rows: Vec<Row>) -> Result<Self> {
        let models: Vec<M> = rows.into_iter().map(|row| from_row(place, row)).try_collect()?;
        let mut loaded = Self::owned(place, models)?;
        loaded.settle();
        Ok(loaded)
    }

    fn diff(&mut self, before: Option<&Self>, place: Place<'_>, diff: &mut Diff<'_>) -> Result<()> {
        if !before.is_some_and(|before| self.is_draft_of(before)) {
            // The game has put other rows in the place of the draft, so any row may be gone.
            *self = Self::owned(place, self.iter().cloned())?;
            for (key, _) in before.iter().flat_map(|before| before.entries()) {
                self.edits.entry(key.clone()).or_insert(None);
            }
        }
        if self.edits.is_empty() {
            return Ok(());
        }
        self.edits.values_mut().flatten().try_for_each(|row| set_owner(row, place))?;
        for (key, row) in &self.edits {
            if row.as_ref().is_some_and(|row| self.key_of(row) != *key) {
                return Err(Error::invalid(format_args!(
                    "the key of a row of {} cannot change; remove the row and insert another",
                    place.table.layout.name
                )));
            }
            diff.row(place, before.and_then(|before| before.find(key)), row.as_ref())?;
        }
        Ok(())
    }

    fn adopt(&mut self, draft: Self, _: impl Iterator<Item = u16>) {
        *self = draft;
        self.settle();
    }
}

impl<M: Model> Stored for Rows<M> {
    fn rows(&self) -> Vec<Row> {
        self.iter().map(to_row).collect()
    }

    fn row(&self, own_key: &Key) -> Option<Row> {
        self.find(own_key).map(to_row)
    }

    fn cell(&self, _: u16) -> Value {
        Value::Null
    }
}

impl<M: Model> Default for Rows<M> {
    fn default() -> Self {
        Self::new()
    }
}

impl<M: Model> Extend<M> for Rows<M> {
    fn extend<I: IntoIterator<Item = M>>(&mut self, rows: I) {
        rows.into_iter().for_each(|row| drop(self.insert(row)));
    }
}

impl<M: Model> FromIterator<M> for Rows<M> {
    fn from_iter<I: IntoIterator<Item = M>>(rows: I) -> Self {
        let mut collected = Self::new();
        collected.extend(rows);
        collected
    }
}

impl<M: Model, const N: usize> From<[M; N]> for Rows<M> {
    fn from(rows: [M; N]) -> Self {
        rows.into_iter().collect()
    }
}

impl<M: Model> PartialEq for Rows<M> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl<M: Model> fmt::Debug for Rows<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}
