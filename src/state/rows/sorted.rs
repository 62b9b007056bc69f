//! Rows in the order of their keys, packed tightly: a tree that held each key beside its row would
//! take several times the memory.

use std::cmp::Ordering;

use smallvec::SmallVec;

use crate::{
    data::{Key, Value},
    state::TableRow,
};

/// Bounds what an insert or a removal has to move, and what a look-up reads.
const MAX_CHUNK_ROWS: usize = 32;
/// Up to here, reading a whole list at once beats waiting for memory at each step of a search.
const MAX_SCANNED: usize = 64;

/// Each item with the [`hint`] of its key.
type Hinted<T> = (i64, T);

#[derive(Clone)]
pub(super) struct Sorted<M> {
    /// None is empty, and each has the hint of its first row.
    chunks: SmallVec<[Hinted<Vec<Hinted<M>>>; 1]>,
    len: usize,
    owner_column: Option<u16>,
}

/// Never sorts two keys the wrong way round, and tells most apart without a look at their rows.
fn hint(key: &Key) -> i64 {
    match key.first() {
        None | Some(Value::Null) => i64::MIN,
        Some(Value::Int(number)) => *number,
        Some(_) => i64::MAX,
    }
}

/// A binary search for `wanted`, which asks `order` only about items with that hint.
fn search<T>(
    items: &[Hinted<T>],
    wanted: i64,
    order: impl Fn(&T) -> Ordering,
) -> Result<usize, usize> {
    let start = match items.len() {
        ..=MAX_SCANNED => items.iter().filter(|item| item.0 < wanted).count(),
        _ => items.partition_point(|item| item.0 < wanted),
    };
    let ties = match &items[start..] {
        [first, second, ..] if second.0 != wanted => usize::from(first.0 == wanted),
        rest => rest.partition_point(|item| item.0 == wanted),
    };
    let found = items[start..][..ties].binary_search_by(|item| order(&item.1));
    found.map(|place| start + place).map_err(|place| start + place)
}

impl<M: TableRow> Sorted<M> {
    pub(super) fn new(owner_column: Option<u16>) -> Self {
        Self { chunks: SmallVec::new(), len: 0, owner_column }
    }

    /// Gives nothing if two rows have the same key.
    pub(super) fn from_rows(owner_column: Option<u16>, rows: Vec<M>) -> Option<Self> {
        let key = |row: &M| row.key(owner_column);
        let order =
            |a: &Hinted<M>, b: &Hinted<M>| a.0.cmp(&b.0).then_with(|| key(&a.1).cmp(&key(&b.1)));
        let mut rows: Vec<_> = rows.into_iter().map(|row| (hint(&key(&row)), row)).collect();
        if !rows.is_sorted_by(|a, b| order(a, b).is_lt()) {
            rows.sort_unstable_by(order);
            rows.is_sorted_by(|a, b| order(a, b).is_lt()).then_some(())?;
        }
        let (len, mut chunks) = (rows.len(), SmallVec::new());
        while rows.len() > MAX_CHUNK_ROWS {
            chunks.push(chunk(rows.split_off(rows.len() - MAX_CHUNK_ROWS)));
        }
        rows.shrink_to_fit();
        chunks.extend((!rows.is_empty()).then(|| chunk(rows)));
        chunks.reverse();
        Some(Self { chunks, len, owner_column })
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &M> {
        self.chunks.iter().flat_map(|(_, rows)| rows).map(|(_, row)| row)
    }

    pub(super) fn get(&self, key: &Key) -> Option<&M> {
        let (chunk, place) = self.locate(key);
        place.ok().map(|place| &self.chunks[chunk].1[place].1)
    }

    /// Adds or replaces the row with this key, or with `None` removes it.
    pub(super) fn set(&mut self, key: &Key, row: Option<M>) {
        let (index, place) = self.locate(key);
        self.len = self.len + usize::from(row.is_some()) - usize::from(place.is_ok());
        let Some((first_hint, rows)) = self.chunks.get_mut(index) else {
            return self.chunks.extend(row.map(|row| chunk(vec![(hint(key), row)])));
        };
        match (place, row) {
            (Ok(place), Some(row)) => {
                rows[place].1 = row;
                return rows[place].1.settle();
            }
            (Ok(place), None) => drop(rows.remove(place)),
            (Err(place), Some(row)) => rows.insert(place, (hint(key), row)),
            (Err(_), None) => return,
        }
        let Some(first) = rows.first() else { return drop(self.chunks.remove(index)) };
        *first_hint = first.0;
        if rows.len() > MAX_CHUNK_ROWS {
            let later_half = rows.split_off(rows.len() / 2);
            rows.shrink_to_fit();
            self.chunks.insert(index + 1, chunk(later_half));
        } else if rows.len() < rows.capacity() / 4 {
            rows.shrink_to_fit();
        }
    }

    /// The chunk for this key, and the place in it where its row is or belongs.
    fn locate(&self, key: &Key) -> (usize, Result<usize, usize>) {
        let wanted = hint(key);
        let is_whole_key = key.len() == 1 && wanted != i64::MIN && wanted != i64::MAX;
        let order = |row: &M| {
            if is_whole_key { Ordering::Equal } else { row.key(self.owner_column).cmp(key) }
        };
        let index = search(&self.chunks, wanted, |rows| order(&rows[0].1));
        let index = index.unwrap_or_else(|later| later.saturating_sub(1));
        (index, self.chunks.get(index).map_or(Err(0), |(_, rows)| search(rows, wanted, order)))
    }
}

fn chunk<M>(rows: Vec<Hinted<M>>) -> Hinted<Vec<Hinted<M>>> {
    (rows[0].0, rows)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::{fixtures::seeded, starter::item::Model as Item};

    #[test]
    fn it_behaves_as_a_map_while_chunks_split_and_empty() {
        // With the owner in the key, many hints are equal.
        for (owner_column, owners, items) in [(None, 4, 700), (Some(0), 1, 2800)] {
            let mut random = seeded();
            let mut any_row = |count| {
                let row =
                    Item { player_id: random.i64(0..owners), item_id: random.i32(0..items), count };
                (row.key(owner_column), row)
            };
            let mut model = BTreeMap::from_iter((0..900).map(&mut any_row));
            let rows = Vec::from_iter(model.values().rev().cloned());
            assert!(Sorted::from_rows(owner_column, [&rows[..], &rows[7..8]].concat()).is_none());
            let mut sorted = Sorted::from_rows(owner_column, rows).unwrap();
            for step in 0..40_000 {
                let ((key, row), growing) = (any_row(step), !(6000..38_000).contains(&step));
                assert_eq!(sorted.get(&key), model.get(&key));
                sorted.set(&key, growing.then(|| row.clone()));
                _ = if growing { model.insert(key, row) } else { model.remove(&key) };
                assert_eq!(sorted.len(), model.len());
                assert!(step % 500 != 0 || sorted.iter().eq(model.values()));
            }
        }
    }
}
