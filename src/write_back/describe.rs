//! Changes in words, for operators, exports and a game's tests. No I/O.

use itertools::Itertools;

use super::edits::Edits;
use crate::{
    data::{Edit, Frame, Layout, RowOp},
    error::Result,
};

/// The changes of a frame, each as a line for every row.
pub(crate) fn describe_changes(frame: &Frame) -> Result<Vec<Vec<String>>> {
    let (mut tables, mut changes) = (Edits::default(), Vec::new());
    tables.open(frame)?.for_each_change(|change| {
        let line = |op: &RowOp| Some(describe_op(tables.layout(op.table)?, op));
        changes.push(change.iter().filter_map(line).collect());
        Ok(())
    })?;
    Ok(changes)
}

pub(super) fn describe_op(layout: &Layout, op: &RowOp) -> String {
    let cell = |column: u16, value| format!("{}={value}", layout.column_name(column));
    let key = layout.key.iter().zip(&op.key).map(|(&column, part)| cell(column, part)).join(" ");
    let columns = (0..layout.columns.len() as u16).filter(|column| !layout.key.contains(column));
    let cells =
        columns.filter_map(|column| Some(cell(column, op.edit.value_of(column)?))).join(" ");
    let verb = match op.edit {
        Edit::Insert(_) => "insert",
        Edit::Update(_) => "update",
        Edit::Delete => "delete",
        Edit::Put(_) => "set",
    };
    format!("{verb} {} ({key}) {cells}", layout.name).trim_end().into()
}
