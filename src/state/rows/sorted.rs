//! Rows in the order of their keys, packed tightly: a tree that held each key beside its row would
//! take several times the memory.

use std::{cmp::Ordering, mem};

use smallvec::SmallVec;

use crate::{
    data::{Key, Value},
    state::TableRow,
};

/// Bounds what an insert or a removal has to move.
const MAX_CHUNK_ROWS: usize = 256;

#[derive(Clone)]
pub(super) struct Sorted<M> {
    /// None is empty. Each row comes with the [`hint`] of its key.
    chunks: SmallVec<[Vec<(i64, M)>; 1]>,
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

impl<M: TableRow> Sorted<M> {
    pub(super) fn new(owner_column: Option<u16>) -> Self {
        Self { chunks: SmallVec::new(), owner_column }
    }

    /// Gives nothing if two rows have the same key.
    pub(super) fn from_rows(owner_column: Option<u16>, rows: Vec<M>) -> Option<Self> {
        let key = |row: &M| row.key(owner_column);
        let order =
            |a: &(i64, M), b: &(i64, M)| a.0.cmp(&b.0).then_with(|| key(&a.1).cmp(&key(&b.1)));
        let mut rows: Vec<_> = rows.into_iter().map(|row| (hint(&key(&row)), row)).collect();
        if !rows.is_sorted_by(|a, b| order(a, b).is_lt()) {
            rows.sort_unstable_by(order);
            rows.is_sorted_by(|a, b| order(a, b).is_lt()).then_some(())?;
        }
        let mut chunks = SmallVec::new();
        while rows.len() > MAX_CHUNK_ROWS {
            chunks.push(rows.split_off(rows.len() - MAX_CHUNK_ROWS / 2));
        }
        rows.shrink_to_fit();
        chunks.extend((!rows.is_empty()).then_some(rows));
        chunks.reverse();
        Some(Self { chunks, owner_column })
    }

    pub(super) fn len(&self) -> usize {
        self.chunks.iter().map(Vec::len).sum()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &M> {
        self.chunks.iter().flatten().map(|(_, row)| row)
    }

    pub(super) fn get(&self, key: &Key) -> Option<&M> {
        let (chunk, place) = self.locate(key);
        place.ok().map(|place| &self.chunks[chunk][place].1)
    }

    /// Adds or replaces the row with this key, or with `None` removes it.
    pub(super) fn set(&mut self, key: &Key, row: Option<M>) {
        let (chunk, place) = self.locate(key);
        let Some(rows) = self.chunks.get_mut(chunk) else {
            return self.chunks.extend(row.map(|row| vec![(hint(key), row)]));
        };
        match (place, row) {
            (Ok(place), Some(row)) => drop(mem::replace(&mut rows[place].1, row)),
            (Ok(place), None) => drop(rows.remove(place)),
            (Err(place), Some(row)) => rows.insert(place, (hint(key), row)),
            (Err(_), None) => {}
        }
        if rows.is_empty() {
            self.chunks.remove(chunk);
        } else if rows.len() > MAX_CHUNK_ROWS {
            let later_half = rows.split_off(rows.len() / 2);
            rows.shrink_to_fit();
            self.chunks.insert(chunk + 1, later_half);
        } else if rows.len() < rows.capacity() / 4 {
            rows.shrink_to_fit();
        }
    }

    /// The chunk for this key, and the place in it where its row is or belongs.
    fn locate(&self, key: &Key) -> (usize, Result<usize, usize>) {
        let wanted = hint(key);
        let order = |(hint, row): &(i64, M)| match hint.cmp(&wanted) {
            Ordering::Equal => row.key(self.owner_column).cmp(key),
            unequal => unequal,
        };
        let Some((_, later)) = self.chunks.split_first() else { return (0, Err(0)) };
        let chunk = later.partition_point(|rows| order(&rows[0]).is_le());
        (chunk, self.chunks[chunk].binary_search_by(order))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::{fixtures::seeded, starter::item::Model as Item};

    #[test]
    fn it_behaves_as_a_map_while_chunks_split_and_empty() {
        let mut random = seeded();
        // With the owner in the key, many hints are equal.
        let mut any_row =
            |count| Item { player_id: random.i64(-2..2), item_id: random.i32(..) % 200, count };
        let mut model =
            BTreeMap::from_iter((0..900).map(&mut any_row).map(|row| (row.key(None), row)));
        let rows = Vec::from_iter(model.values().rev().cloned());
        assert!(Sorted::from_rows(None, [&rows[..], &rows[7..8]].concat()).is_none());
        let mut sorted = Sorted::from_rows(None, rows).unwrap();
        for step in 0..24_000 {
            let row = any_row(step);
            let (key, growing) = (row.key(None), !(4000..22_000).contains(&step));
            assert_eq!(sorted.get(&key), model.get(&key));
            sorted.set(&key, growing.then(|| row.clone()));
            drop(if growing { model.insert(key, row) } else { model.remove(&key) });
            assert_eq!(sorted.len(), model.len());
            assert!(step % 500 != 0 || sorted.iter().eq(model.values()));
        }
    }
}
