//! Runs the steps of a patch on the draft of any state. No I/O.

use super::{
    NewRow, Patch, PatchError, Patched, Snapshot, Step, Value,
    sheet::{Sheet, cells, column_named, table_named, whole_row},
};
use crate::{
    data::{Root, RowOps, Shape},
    error::{Error, Result},
    player::Tx,
    state::{Diff, Load, PlayerState},
    tier::account_column,
};

/// The body of an update.
pub(super) fn apply<S: PlayerState>(
    state: &mut S,
    tx: &mut Tx<'_>,
    mut patch: Patch,
) -> Result<Patched, PatchError> {
    if patch.await_sql {
        tx.await_sql_commit();
    }
    match patch.once_key.take() {
        Some(key) => tx.once(key, |tx| run(state, tx, patch)),
        None => run(state, tx, patch),
    }
}

/// Leaves `once_key` and `await_sql` to its caller.
pub(super) fn run<S: PlayerState>(
    state: &mut S,
    tx: &mut Tx<'_>,
    patch: Patch,
) -> Result<Patched, PatchError> {
    let (root, id) = (tx.root, tx.id);
    if patch.if_version.is_some_and(|wanted| wanted != Snapshot::of(root, id, state).version()) {
        return Err(PatchError::Stale);
    }
    let before = patch.wants_version.then(|| state.draft());
    let mut patched = Patched { results: Vec::with_capacity(patch.steps.len()), version: None };
    for step in patch.steps {
        patched.results.push(match step {
            Step::Get { table, key, column } => {
                let sheet = Sheet::open(root, id, state, &table)?;
                let column = column_named(sheet.table, &column)?;
                sheet.rows.value(&sheet.key(key)?, column).unwrap_or_default()
            }
            Step::Set { table, key, column, value } => {
                let mut sheet = Sheet::open(root, id, state, &table)?;
                sheet.set(&sheet.key(key)?, column_named(sheet.table, &column)?, value)?
            }
            Step::Add { table, key, column, amount, floor } => {
                let mut sheet = Sheet::open(root, id, state, &table)?;
                sheet.add(&sheet.key(key)?, column_named(sheet.table, &column)?, amount, floor)?
            }
            Step::Insert(row) => Sheet::open(root, id, state, &row.table)?.insert(row)?,
            Step::Put(row) => Sheet::open(root, id, state, &row.table)?.put(row)?,
            Step::Delete { table, key } => {
                let mut sheet = Sheet::open(root, id, state, &table)?;
                sheet.delete(&sheet.key(key)?).map(|()| Value::Null)?
            }
            Step::Clear { table } => {
                Sheet::open(root, id, state, &table)?.clear().map(|()| Value::Null)?
            }
            Step::Submit { board, score } => tx.submit(&board, score).map(|()| Value::Null)?,
        });
    }
    if let Some(before) = before {
        // Comparing is what stamps rows and follows foreign keys, and the version must show that.
        Diff::new(root.game_tables(), id, &mut RowOps::new()).compare(Some(&before), state)?;
        patched.version = Some(Snapshot::of(root, id, state).version());
    }
    Ok(patched)
}

/// The state of a player who has yet to be created, perhaps with an `account` that `rows` lack.
pub(super) fn newcomer<S: PlayerState>(
    root: &Root,
    mut rows: Vec<NewRow>,
    account: Option<&str>,
) -> Result<S> {
    if !rows.iter().any(|row| table_named(root, &row.table) == Ok(0)) {
        rows.push(NewRow::new(root.name(), []));
    }
    let tables = root.game_tables();
    let (mut loaded, mut later) = (vec![Vec::new(); tables.len()], Vec::new());
    for row in rows {
        let position = table_named(root, &row.table)?;
        let table = &tables[position];
        match (table.shape, loaded[position].is_empty()) {
            (Shape::Many, _) => later.push(row),
            (Shape::One, true) => {
                let mut cells = cells(table, row)?;
                if let (0, Some(account)) = (position, account) {
                    cells.insert(0, (account_column(root)?, account.into()));
                }
                loaded[position].push(whole_row(table, 0, cells)?);
            }
            (Shape::One, false) => {
                let twice = format_args!("a player has only one row of {}", row.table);
                return Err(Error::invalid(twice));
            }
        }
    }
    let mut state: S = Load::state(tables, 0, loaded)?;
    for row in later {
        Sheet::open(root, 0, &mut state, &row.table)?.insert(row)?;
    }
    Ok(state)
}
