//! Orders coalesced edits so that SQL, which checks its keys after every row, accepts them.
//!
//! Children are deleted before parents, and parents written before children. Rows that may trade
//! places under a unique key first step aside, each to an owner that does not exist. That needs
//! no free slot, passes any `CHECK` on the slot, and deletes nothing.

use std::{borrow::Cow, sync::Arc};

use itertools::Itertools;

use super::edits::{Edits, TableEdits};
use crate::{
    data::{Cells, Edit, Key, Layout, Value},
    error::{Error, ErrorKind, Result},
    store::{Constraints, Sql, Txn, Writes},
};

/// Trying rows one by one takes time with the square of their number.
const MAX_ROWS_ONE_BY_ONE: usize = 256;

/// The statements that write some [`Edits`].
pub(crate) struct Plan<'a> {
    steps: Vec<Step<'a>>,
    /// Whether a foreign key points within a table or to a later one, so no order always works.
    tangled: bool,
}

struct Step<'a> {
    layout: &'a Layout,
    /// Whether foreign keys are checked.
    checked: bool,
    edits: Vec<(Cow<'a, Key>, Cow<'a, Edit>)>,
}

impl<'a> Plan<'a> {
    pub(crate) async fn new(sql: &Sql, edits: &'a Edits) -> Result<Self> {
        let mut tables = Vec::new();
        for table in edits.tables()? {
            tables.push((table, sql.constraints(&table.layout).await?));
        }
        Ok(Self::order(&tables))
    }

    pub(crate) async fn write(&self, txn: &Txn) -> Result<()> {
        for step in &self.steps {
            step.write(txn, &step.edits).await?;
        }
        Ok(())
    }

    /// If the plan is tangled, writes row by row, and puts off each row that is rejected for as
    /// long as others get through.
    pub(crate) async fn write_patiently(&self, txn: &Txn) -> Result<()> {
        let rows =
            self.steps.iter().flat_map(|step| step.edits.chunks(1).map(move |row| (step, row)));
        let mut rows = rows.collect_vec();
        if !self.tangled || rows.len() > MAX_ROWS_ONE_BY_ONE {
            return self.write(txn).await;
        }
        loop {
            let (mut rejected, mut first_error) = (Vec::new(), None);
            for &(step, row) in &rows {
                if let Err(error) = attempt(txn, "one_row", step.write(txn, row)).await? {
                    rejected.push((step, row));
                    first_error.get_or_insert(error);
                }
            }
            match first_error {
                None => return Ok(()),
                Some(error) if rejected.len() == rows.len() => return Err(error),
                Some(_) => rows = rejected,
            }
        }
    }

    fn order(tables: &[(&'a TableEdits, Arc<Constraints>)]) -> Self {
        let (mut clearing, mut filling) = (Vec::new(), Vec::new());
        let (mut losing_rows, mut spares) = (Vec::new(), 0);
        for (table, constraints) in tables {
            let layout = &table.layout;
            let step = |checked| Step { layout, checked, edits: Vec::new() };
            let [mut aside, mut deletes, mut back, mut rest] = [false, true, true, true].map(step);
            for (key, row) in &table.rows {
                if row.replaces || row.edit == Edit::Delete {
                    deletes.edits.push((Cow::Borrowed(key), Cow::Owned(Edit::Delete)));
                }
            }
            losing_rows.extend((!deletes.edits.is_empty()).then_some(&layout.name));

            // A row must let go of a parent before the parent's deletion cascades to it.
            let references = constraints.references.iter().filter(|(parent, _)| {
                losing_rows.iter().any(|table| table.eq_ignore_ascii_case(parent))
            });
            let links = references.flat_map(|(_, columns)| columns.clone()).collect_vec();
            let is_slot = |cell: &(u16, Value)| constraints.slot_columns.contains(&cell.0);
            let is_link = |cell: &&(u16, Value)| cell.0 != layout.owner && links.contains(&cell.0);
            let moves =
                |edit: &Edit| matches!(edit, Edit::Update(cells) if cells.iter().any(is_slot));
            let movers = table.rows.values().filter(|row| moves(&row.edit));
            let movers = movers.counts_by(|row| row.owner);
            let changes_hands = |edit: &Edit| edit.value_of(layout.owner).is_some();
            let has_handovers =
                table.rows.values().any(|row| moves(&row.edit) && changes_hands(&row.edit));

            for (key, row) in table.rows.iter().filter(|(_, row)| row.edit != Edit::Delete) {
                let unchanged = (Cow::Borrowed(key), Cow::Borrowed(&row.edit));
                let Edit::Update(cells) = &row.edit else {
                    rest.edits.push(unchanged);
                    continue;
                };
                let mut first: Cells = cells.iter().filter(is_link).cloned().collect();
                let crowded = || has_handovers || movers[&row.owner] > 1 || !first.is_empty();
                if !(moves(&row.edit) && crowded()) {
                    if !first.is_empty() {
                        aside.push(key.clone(), first);
                    }
                    rest.edits.push(unchanged);
                    continue;
                }
                // Starting from a player's id keeps other nodes' spares, and their locks, apart.
                spares = if spares == 0 { row.owner.unsigned_abs() << 12 } else { spares } + 1;
                let highest = constraints.highest_owner;
                let spare = highest - (spares % (highest / 2).cast_unsigned()).cast_signed();
                first.push((layout.owner, spare.into()));
                aside.push(key.clone(), first);

                let cells = cells.iter().filter(|cell| cell.0 != layout.owner).cloned();
                let (mut slots, others): (Cells, Cells) = cells.partition(is_slot);
                slots.push((layout.owner, row.owner.into()));
                back.push(with_owner(layout, key, spare), slots);
                if !others.is_empty() {
                    rest.push(key.clone(), others);
                }
            }
            clearing.extend([deletes, aside]);
            filling.extend([back, rest]);
        }
        let steps = clearing.into_iter().rev().chain(filling);
        let tangled = tables.iter().enumerate().any(|(index, (_, constraints))| {
            let is_later = |parent: &String| {
                tables[index..].iter().any(|(t, _)| t.layout.name.eq_ignore_ascii_case(parent))
            };
            constraints.references.iter().any(|(parent, _)| is_later(parent))
        });
        Self { steps: steps.filter(|step| !step.edits.is_empty()).collect(), tangled }
    }
}

impl<'a> Step<'a> {
    fn push(&mut self, key: Key, cells: Cells) {
        self.edits.push((Cow::Owned(key), Cow::Owned(Edit::Update(cells))));
    }

    async fn write(&self, txn: &Txn, edits: &[(Cow<'a, Key>, Cow<'a, Edit>)]) -> Result<()> {
        let edits = edits.iter().map(|(key, edit)| (&**key, &**edit)).collect_vec();
        let writes = Writes::new(self.layout, edits);
        if self.checked {
            Writes::apply(txn, &[writes]).await
        } else {
            writes.update_unchecked(txn).await
        }
    }
}

fn with_owner(layout: &Layout, key: &Key, owner: i64) -> Key {
    let part = |(column, part): (&u16, &Value)| {
        if *column == layout.owner { owner.into() } else { part.clone() }
    };
    layout.key.iter().zip(key).map(part).collect()
}

/// Whether SQL has refused the data itself, so that waiting would not help.
pub(crate) fn is_rejection(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Conflict | ErrorKind::Invalid)
}

/// Runs `write`. If it is rejected, undoes it and returns that inside, and `txn` can go on.
pub(super) async fn attempt(
    txn: &Txn,
    savepoint: &str,
    write: impl Future<Output = Result<()>>,
) -> Result<Result<()>> {
    txn.run(&format!("SAVEPOINT {savepoint}")).await?;
    let outcome = write.await;
    match &outcome {
        Ok(()) => {}
        Err(error) if is_rejection(error) => {
            let undone = txn.run(&format!("ROLLBACK TO {savepoint}")).await;
            undone
                .map_err(|_| Error::unavailable(format_args!("the transaction ended: {error}")))?;
        }
        Err(error) => return Err(error.clone()),
    }
    txn.run(&format!("RELEASE SAVEPOINT {savepoint}")).await.map(|()| outcome)
}
