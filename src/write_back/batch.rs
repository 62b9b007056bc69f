//! Coalesces consecutive frames into at most one edit for each row.

use std::mem;

use foldhash::HashMap;

use crate::{
    data::{Cells, Edit, Frame, Key, Layout, TableId, decode},
    error::{Error, Result},
    seat::{Counter, Seat},
    store::Writes,
};

/// Keeps a transaction to a few seconds when a backlog drains.
const FULL_ROWS: usize = 250_000;
const FULL_BYTES: usize = 128 << 20;

/// The frames after `position`, up to `last_frame`. They are of one epoch, and so of one schema.
pub(crate) struct Batch {
    position: u64,
    last_frame: u64,
    frame_bytes: usize,
    /// Indexed by [`TableId`], which puts parents first.
    tables: Vec<Option<TableEdits>>,
}

struct TableEdits {
    layout: Layout,
    rows: HashMap<Key, Edit>,
}

impl Batch {
    /// An empty batch that follows the frame `position`.
    pub(crate) fn after(position: u64) -> Self {
        Self { position, last_frame: position, frame_bytes: 0, tables: Vec::new() }
    }

    pub(crate) fn position(&self) -> u64 {
        self.position
    }

    pub(crate) fn last_frame(&self) -> u64 {
        self.last_frame
    }

    pub(crate) fn rows(&self) -> usize {
        self.tables.iter().flatten().map(|table| table.rows.len()).sum()
    }

    pub(crate) fn is_full(&self) -> bool {
        self.rows() >= FULL_ROWS || self.frame_bytes >= FULL_BYTES
    }

    /// Adds the next frame. After an error the batch must not be committed.
    pub(crate) fn add(&mut self, frame: &Frame) -> Result<()> {
        let (number, last) = (frame.number, self.last_frame);
        if number != last + 1 {
            return Err(Error::damaged(format_args!("frame {number} cannot follow frame {last}")));
        }
        let contents = frame.open()?;
        for &(id, layout) in &contents.layouts {
            self.learn(id, layout)?;
        }
        contents.for_each_op(|table, key, edit| {
            let table = self.tables.get_mut(usize::from(table)).and_then(Option::as_mut);
            let unnamed = || Error::damaged(format_args!("frame {number} leaves out a table"));
            table.ok_or_else(unnamed)?.add(key, edit);
            Ok(())
        })?;
        self.last_frame = number;
        self.frame_bytes += frame.bytes.len();
        Ok(())
    }

    /// Writes the rows and the journal's position in one transaction, so a frame applies once.
    pub(crate) async fn commit(&self, seat: &Seat) -> Result<()> {
        let tables = self.tables.iter().flatten();
        let writes: Vec<_> = tables.map(|table| Writes::new(&table.layout, &table.rows)).collect();
        let txn = seat.sql.begin().await?;
        Writes::apply(&txn, &writes).await?;
        seat.commit_counted(txn, Counter::Position, self.position, self.last_frame).await
    }

    fn learn(&mut self, id: TableId, mut layout: &[u8]) -> Result<()> {
        let index = usize::from(id);
        if self.tables.len() <= index {
            self.tables.resize_with(index + 1, || None);
        }
        if self.tables[index].is_none() {
            let layout = decode(&mut layout)?;
            self.tables[index] = Some(TableEdits { layout, rows: HashMap::default() });
        }
        Ok(())
    }
}

impl TableEdits {
    /// Takes what it needs out of `key` and `next`.
    #[inline]
    fn add(&mut self, key: &mut Key, next: &mut Edit) {
        let Some(edit) = self.rows.get_mut(key) else {
            self.rows.insert(mem::take(key), mem::replace(next, Edit::Delete));
            return;
        };
        match (edit, next) {
            (Edit::Update(cells), Edit::Update(newer)) => merge(cells, newer),
            (Edit::Insert(row) | Edit::Put(row), Edit::Update(newer)) => {
                for (column, value) in newer {
                    row[usize::from(*column)] = mem::take(value);
                }
            }
            (Edit::Insert(_), Edit::Delete) => drop(self.rows.remove(key)),
            // SQL still has the row. Updating it fires no cascade and spares unknown columns.
            (edit @ Edit::Delete, Edit::Insert(row)) => {
                let cells = (0..).zip(mem::take(row));
                let cells: Cells =
                    cells.filter(|(column, _)| !self.layout.key.contains(column)).collect();
                if cells.is_empty() {
                    self.rows.remove(key);
                } else {
                    *edit = Edit::Update(cells);
                }
            }
            (edit, next) => mem::swap(edit, next),
        }
    }
}

fn merge(cells: &mut Cells, newer: &mut Cells) {
    for (column, value) in newer.iter_mut().map(|cell| (cell.0, mem::take(&mut cell.1))) {
        match cells.binary_search_by_key(&column, |cell| cell.0) {
            Ok(index) => cells[index].1 = value,
            Err(index) => cells.insert(index, (column, value)),
        }
    }
}
