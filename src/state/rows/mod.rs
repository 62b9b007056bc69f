//! The field of a many-row table.

mod part;
mod sorted;

use std::{borrow::Cow, collections::BTreeMap, fmt, sync::Arc};

use itertools::{EitherOrBoth, Itertools};
use sea_orm::{
    EntityName, EntityTrait, IdenStatic, PrimaryKeyTrait,
    sea_query::{IntoValueTuple, ValueTuple},
};

use self::sorted::Sorted;
use super::{Model, TableRow, table_row::key_columns};
use crate::{
    data::{IdPool, Key, PlayerId, Value, from_orm},
    error::{Error, ErrorKind, Result},
};

/// A player's rows in one table, in the order of their keys.
///
/// A row's key is its primary key without the owner column: `items.get(7)`, or
/// `slots.get((bag, slot))`. The node fills in the owner column of a new row. Until a `Rows`
/// belongs to a player it does not know that column, so its keys are whole primary keys.
///
/// A new row whose auto-increment column is 0 gets an id: at once within an update, and otherwise
/// when the rows are given to a player.
///
/// A method that is given a key of the wrong length panics.
#[derive(Clone)]
pub struct Rows<M> {
    /// Shared with every draft, so that an update costs only the rows that it touches.
    settled: Option<Arc<Settled<M>>>,
    /// What this draft has written, or with `None` removed.
    edits: BTreeMap<Key, Option<M>>,
    owner: Option<(u16, PlayerId)>,
    fresh: Option<Box<Fresh>>,
}

#[derive(Clone)]
struct Settled<M> {
    rows: Sorted<M>,
    /// Here and not in the draft, so that players do not contend for its reference count.
    ids: Option<Arc<IdPool>>,
}

/// What a draft knows of its new rows' ids.
#[derive(Clone, Default)]
struct Fresh {
    /// In ascending order.
    drawn_ids: Vec<i64>,
    provisional_keys: i64,
}

/// Whether a key only holds a row until it has its id. No real key has a NULL.
fn is_provisional(key: &Key) -> bool {
    matches!(key.first(), Some(Value::Null))
}

impl<M: TableRow> Rows<M> {
    /// No rows.
    pub fn new() -> Self {
        Self { settled: None, edits: BTreeMap::new(), owner: None, fresh: None }
    }

    /// Every row.
    pub fn iter(&self) -> impl Iterator<Item = &M> {
        self.merged().map(|(_, row)| row)
    }

    /// Every row, with its key if it is among the edits.
    fn merged(&self) -> impl Iterator<Item = (Option<&Key>, &M)> {
        let settled = self.settled.iter().flat_map(|settled| settled.rows.iter());
        let merged = settled.merge_join_by(&self.edits, |row, edit| self.key_of(row).cmp(edit.0));
        merged.filter_map(|found| match found {
            EitherOrBoth::Left(row) => Some((None, row)),
            EitherOrBoth::Right((key, edit)) | EitherOrBoth::Both(_, (key, edit)) => {
                Some((Some(key), edit.as_ref()?))
            }
        })
    }

    fn entries(&self) -> impl Iterator<Item = (Cow<'_, Key>, &M)> {
        self.merged().map(|(key, row)| {
            (key.map_or_else(|| Cow::Owned(self.key_of(row)), Cow::Borrowed), row)
        })
    }

    fn settled_row(&self, key: &Key) -> Option<&M> {
        self.settled.as_ref()?.rows.get(key)
    }

    fn find(&self, key: &Key) -> Option<&M> {
        self.edits.get(key).map_or_else(|| self.settled_row(key), Option::as_ref)
    }

    fn find_mut(&mut self, key: Key) -> Option<&mut M> {
        let settled = self.settled.as_deref();
        self.edits.entry(key).or_insert_with_key(|key| settled?.rows.get(key).cloned()).as_mut()
    }

    fn replace(&mut self, key: Key, row: Option<M>) -> Option<M> {
        let settled = self.settled_row(&key).cloned();
        self.edits.insert(key, row).unwrap_or(settled)
    }

    /// The pool that `row` needs an id from, if it needs one.
    fn pool_for(&self, row: &M) -> Option<&IdPool> {
        let ids = self.settled.as_ref()?.ids.as_deref()?;
        (row.value_at(ids.column) == Value::Int(0)).then_some(ids)
    }

    fn draw_id(&mut self, row: &mut M) -> Result<()> {
        let Some(ids) = self.pool_for(row) else { return Ok(()) };
        let id = ids.take()?;
        row.set_cell(ids.column, id.into()).ok_or_else(|| {
            Error::invalid(format_args!("the id {id} of a new row is too large for its field"))
        })?;
        self.fresh.get_or_insert_default().drawn_ids.push(id);
        Ok(())
    }

    fn owner_column(&self) -> Option<u16> {
        self.owner.map(|(column, _)| column)
    }

    fn key_of(&self, row: &M) -> Key {
        row.key(self.owner_column())
    }
}

impl<M: Model> Rows<M> {
    /// The number of rows.
    pub fn len(&self) -> usize {
        let settled = self.settled.as_ref().map_or(0, |settled| settled.rows.len());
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
        let edit = self.edits.entry(key).or_insert_with_key(|key| settled?.rows.get(key).cloned());
        edit.get_or_insert(row)
    }

    /// Adds a row, and returns the one with the same key that it replaces.
    pub fn insert(&mut self, mut row: M) -> Option<M> {
        // Without an id now, the update tries again when the closure has returned, or fails.
        let numbered = self.draw_id(&mut row).is_ok();
        let key = self.key_of(&row);
        let waits = !numbered || (self.owner.is_none() && Self::is_unset_id(&key));
        let key = if waits { self.provisional_key() } else { key };
        self.replace(key, Some(row))
    }

    /// Adds a row that replaces none, and returns it with its new id.
    ///
    /// It fails if a row has the same key, or with a retryable error if the node has used up the
    /// ids that it reserved.
    pub fn add(&mut self, mut row: M) -> Result<&mut M> {
        self.draw_id(&mut row)?;
        let key = if self.owner.is_some() { self.key_of(&row) } else { self.unused_key(&row) };
        if self.find(&key).is_some() {
            let table = M::Entity::default().table_name();
            let taken = format_args!("the player has a row of {table} with this key already");
            return Err(Error::new(ErrorKind::Conflict, taken));
        }
        Ok(self.edits.entry(key).or_default().insert(row))
    }

    /// Takes out the row with this key.
    pub fn remove(&mut self, key: impl IntoValueTuple) -> Option<M> {
        self.replace(self.key_from(key.into_value_tuple()), None)
    }

    /// Removes every row for which `keep` is false.
    pub fn retain(&mut self, mut keep: impl FnMut(&M) -> bool) {
        let unwanted = self.entries().filter(|(_, row)| !keep(row));
        let removals: Vec<_> = unwanted.map(|(key, _)| (key.into_owned(), None)).collect();
        self.edits.extend(removals);
    }

    /// Every row, to change. This touches them all.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut M> {
        for row in self.settled.iter().flat_map(|settled| settled.rows.iter()) {
            self.edits.entry(self.key_of(row)).or_insert_with(|| Some(row.clone()));
        }
        self.edits.values_mut().flatten()
    }

    /// Rows without a player cannot tell which column awaits an id, so they keep equal keys apart.
    fn unused_key(&mut self, row: &M) -> Key {
        let key = self.key_of(row);
        let may_await_id = key.contains(&Value::Int(0)) && self.find(&key).is_some();
        if may_await_id || Self::is_unset_id(&key) { self.provisional_key() } else { key }
    }

    fn is_unset_id(primary_key: &Key) -> bool {
        <M::Entity as EntityTrait>::PrimaryKey::auto_increment()
            && primary_key[..] == [Value::Int(0)]
    }

    fn provisional_key(&mut self) -> Key {
        let count = &mut self.fresh.get_or_insert_default().provisional_keys;
        *count += 1;
        [Value::Null, Value::Int(*count)].into()
    }

    fn key_from(&self, parts: ValueTuple) -> Key {
        let key: Key = match parts {
            ValueTuple::One(part) => [from_orm(part)].into_iter().collect(),
            several => several.into_iter().map(from_orm).collect(),
        };
        if key.len() != key_columns::<M>(self.owner_column()).count() {
            let columns =
                key_columns::<M>(self.owner_column()).map(|column| column.as_str()).join(", ");
            panic!("the key of these rows is ({columns}), but {} values were given", key.len());
        }
        key
    }
}

impl<M: Model> Default for Rows<M> {
    fn default() -> Self {
        Self::new()
    }
}

impl<M: Model> Extend<M> for Rows<M> {
    fn extend<I: IntoIterator<Item = M>>(&mut self, rows: I) {
        for row in rows {
            if self.owner.is_some() {
                self.insert(row);
            } else {
                let key = self.unused_key(&row);
                self.edits.insert(key, Some(row));
            }
        }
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
