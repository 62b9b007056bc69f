//! Keeps a draft within the keys that tie a player's rows together.
//!
//! SQL then finds nothing to cascade to and nothing to reject. The work grows with the player's
//! rows in a table, but only for an update that touches such a key.

use foldhash::HashSet;
use itertools::Itertools;

use super::{PlayerState, Stored};
use crate::{
    data::{Edit, Key, Reference, RowOp, Table, TableId, Value},
    error::{Error, Result},
};

/// What the rows that `ops` delete were known by, if their primary key tells.
pub(super) fn deleted_parents(tables: &[Table], ops: &[RowOp], tie: &Reference) -> HashSet<Key> {
    let layout = &tables[position(tables, tie.parent)].layout;
    let known_by = |op: &RowOp| {
        let part = |column: &u16| match layout.key.iter().position(|key| key == column) {
            Some(index) => Some(op.key[index].clone()),
            None => (*column == layout.owner).then(|| op.owner.into()),
        };
        tie.parent_columns.iter().map(part).collect()
    };
    let deletes = ops.iter().filter(|op| op.table == tie.parent && op.edit == Edit::Delete);
    deletes.filter_map(known_by).collect()
}

/// Refuses a change that would leave orphans. Returns whether it seems to break a key otherwise,
/// which SQL must then judge: the parent may be another player's, or the index partial.
pub(super) fn check<S: PlayerState>(
    tables: &[Table],
    ops: &[RowOp],
    before: Option<&S>,
    draft: &S,
) -> Result<bool> {
    let mut doubtful = false;
    for (index, table) in tables.iter().enumerate() {
        let rows = draft.part(index);
        for columns in &table.ties.slots {
            doubtful |= ops.iter().any(|op| op.table == table.id && sets(op, columns))
                && !rows.project(columns).into_iter().filter(is_set).all_unique();
        }
        for tie in &table.ties.references {
            let parent_index = position(tables, tie.parent);
            let parent = &tables[parent_index];
            let unsettles = |op: &RowOp| op.edit == Edit::Delete || sets(op, &tie.parent_columns);
            let lost: HashSet<Key> = before.map_or_else(HashSet::default, |before| {
                let rows = before.part(parent_index);
                cells(parent, rows, ops, &tie.parent_columns, unsettles).collect()
            });
            if !lost.is_empty() && rows.project(&tie.columns).iter().any(|to| lost.contains(to)) {
                return Err(Error::invalid(format_args!(
                    "a row of {} points to a row of {} that the update removes or renumbers; \
                     remove or change it in the same update",
                    table.layout.name, parent.layout.name
                )));
            }
            let mut wanted = cells(table, rows, ops, &tie.columns, |op| sets(op, &tie.columns));
            if let Some(first) = wanted.next() {
                let parents = draft.part(parent_index).project(&tie.parent_columns);
                let parents: HashSet<Key> = parents.into_iter().collect();
                doubtful |= !parents.contains(&first) || wanted.any(|to| !parents.contains(&to));
            }
        }
    }
    Ok(doubtful)
}

/// Some columns of those `rows` that the chosen ops touch, unless one is NULL.
fn cells(
    table: &Table,
    rows: &dyn Stored,
    ops: &[RowOp],
    columns: &[u16],
    chosen: impl Fn(&RowOp) -> bool,
) -> impl Iterator<Item = Key> {
    let ops = ops.iter().filter(move |op| op.table == table.id && chosen(op));
    let touched = ops.filter_map(|op| rows.row(&table.layout.own_key(&op.key)));
    touched.map(|row| columns.iter().map(|&c| row[usize::from(c)].clone()).collect()).filter(is_set)
}

fn sets(op: &RowOp, columns: &[u16]) -> bool {
    columns.iter().any(|&column| op.edit.value_of(column).is_some())
}

/// SQL checks no key that has a NULL in it.
fn is_set(key: &Key) -> bool {
    !key.contains(&Value::Null)
}

fn position(tables: &[Table], table: TableId) -> usize {
    usize::from(table - tables[0].id)
}
