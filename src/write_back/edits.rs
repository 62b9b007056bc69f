//! Coalesces changes into at most one edit for each row. No I/O.

use std::mem;

use foldhash::{HashMap, fast::RandomState};
use indexmap::IndexMap;

use crate::{
    data::{Cells, Edit, Frame, FrameContents, Key, Layout, PlayerId, RowOp, TableId, decode},
    error::{Error, ErrorKind, Result},
};

/// What a run of changes comes to. They are of one schema.
#[derive(Default)]
pub(crate) struct Edits {
    /// Indexed by [`TableId`], which puts parents first.
    tables: Vec<Option<TableEdits>>,
    /// What SQL would say of the changes one by one, where coalescing hides it.
    contradiction: Option<Error>,
}

pub(super) struct TableEdits {
    pub(super) layout: Layout,
    /// Edits are large, and this map lays them out one after the other.
    pub(super) rows: IndexMap<Key, RowEdit, RandomState>,
}

pub(super) struct RowEdit {
    /// Who has the row afterwards.
    pub(super) owner: PlayerId,
    pub(super) edit: Edit,
    /// Whether an insert takes the place of a row that must first be deleted.
    pub(super) replaces: bool,
}

impl Edits {
    /// Opens a frame, and learns its tables.
    pub(super) fn open<'a>(&mut self, frame: &'a Frame) -> Result<FrameContents<'a>> {
        let contents = frame.open()?;
        for &(table, mut layout) in &contents.layouts {
            if self.layout(table).is_none() {
                let layout: Layout = decode(&mut layout)?;
                let named = layout.key.iter().copied().chain([layout.owner]);
                if named.max().is_some_and(|column| usize::from(column) >= layout.columns.len()) {
                    return Err(Error::damaged("a frame's table lacks a column of its key"));
                }
                self.learn(table, layout);
            }
        }
        Ok(contents)
    }

    pub(crate) fn learn(&mut self, table: TableId, layout: Layout) {
        let index = usize::from(table);
        if self.tables.len() <= index {
            self.tables.resize_with(index + 1, || None);
        }
        self.tables[index] = Some(TableEdits { layout, rows: IndexMap::default() });
    }

    /// No edits, to the same tables, with room for this many rows in each.
    pub(super) fn with_room(&self, rows: impl Fn(TableId) -> usize) -> Self {
        let empty = |(id, table): (TableId, &Option<TableEdits>)| {
            let rows = IndexMap::with_capacity_and_hasher(rows(id), Default::default());
            Some(TableEdits { layout: table.as_ref()?.layout.clone(), rows })
        };
        let tables = (0..=TableId::MAX).zip(&self.tables).map(empty).collect();
        Self { tables, contradiction: None }
    }

    pub(crate) fn layout(&self, table: TableId) -> Option<&Layout> {
        Some(&self.tables.get(usize::from(table))?.as_ref()?.layout)
    }

    pub(super) fn rows(&self) -> usize {
        self.tables.iter().flatten().map(|table| table.rows.len()).sum()
    }

    /// The tables that have edits, parents first.
    pub(super) fn tables(&self) -> Result<Vec<&TableEdits>> {
        let tables = self.tables.iter().flatten().filter(|table| !table.rows.is_empty());
        self.contradiction.clone().map_or_else(|| Ok(tables.collect()), Err)
    }

    /// Adds the next change, whose tables have been learnt, and takes what it needs out of it.
    #[inline]
    pub(crate) fn add(&mut self, change: &mut [RowOp]) -> Result<()> {
        if !change.iter().all(|op| self.layout(op.table).is_some_and(|layout| fits(op, layout))) {
            return Err(Error::damaged("a frame has a row that fits none of its tables"));
        }
        if change.iter().any(|op| op.owner != change[0].owner) {
            self.join_handovers(change);
        }
        for op in change {
            let table = self.tables.get_mut(usize::from(op.table)).and_then(Option::as_mut);
            if let Some(Err(error)) = table.map(|table| table.add(op)) {
                self.contradiction.get_or_insert(error);
            }
        }
        Ok(())
    }

    /// A row that one player loses and another gains is updated, so that it keeps the columns
    /// which this build does not know, and fires no cascade.
    fn join_handovers(&self, change: &mut [RowOp]) {
        let place = |op: &RowOp| (op.table, op.key.clone());
        let deletes = change.iter().filter(|op| op.edit == Edit::Delete);
        let mut taken: HashMap<_, bool> = deletes.map(|op| (place(op), false)).collect();
        for op in change.iter_mut() {
            if let (Edit::Insert(row), Some(layout)) = (&op.edit, self.layout(op.table))
                && let Some(taken) = taken.get_mut(&(op.table, op.key.clone()))
                && !*taken
            {
                *taken = true;
                let cells = (0..).zip(row.iter().cloned());
                op.edit = Edit::Update(cells.filter(|c| !layout.key.contains(&c.0)).collect());
            }
        }
        for op in change.iter_mut().filter(|op| op.edit == Edit::Delete && taken[&place(op)]) {
            op.edit = Edit::Update(Cells::new());
        }
    }
}

impl TableEdits {
    #[inline]
    fn add(&mut self, RowOp { owner, key, edit: next, .. }: &mut RowOp) -> Result<()> {
        if matches!(next, Edit::Update(cells) if cells.is_empty()) {
            return Ok(());
        }
        let Some(row) = self.rows.get_mut(key) else {
            let edit = mem::replace(next, Edit::Delete);
            self.rows.insert(mem::take(key), RowEdit { owner: *owner, edit, replaces: false });
            return Ok(());
        };
        row.owner = *owner;
        match (&mut row.edit, next) {
            (Edit::Update(cells), Edit::Update(newer)) => merge(cells, newer),
            (Edit::Insert(values) | Edit::Put(values), Edit::Update(newer)) => {
                for (column, value) in newer {
                    values[usize::from(*column)] = mem::take(value);
                }
            }
            (Edit::Insert(values), Edit::Put(newer)) => mem::swap(values, newer),
            (Edit::Insert(_), Edit::Delete) if !row.replaces => drop(self.rows.swap_remove(key)),
            (Edit::Update(_) | Edit::Insert(_) | Edit::Put(_), Edit::Insert(_))
            | (Edit::Delete, Edit::Update(_)) => {
                let message = format_args!("two changes claim one row of {}", self.layout.name);
                return Err(Error::new(ErrorKind::Conflict, message));
            }
            (edit, next) => {
                // A new row must not inherit the columns that this build does not know.
                row.replaces = matches!(next, Edit::Insert(_));
                mem::swap(edit, next);
            }
        }
        Ok(())
    }
}

/// A checksum does not vouch for whoever wrote the frame.
#[inline]
fn fits(op: &RowOp, layout: &Layout) -> bool {
    let width = layout.columns.len();
    op.key.len() == layout.key.len()
        && match &op.edit {
            Edit::Insert(row) | Edit::Put(row) => row.len() == width,
            Edit::Update(cells) => cells.iter().all(|cell| usize::from(cell.0) < width),
            Edit::Delete => true,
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
