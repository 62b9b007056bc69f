//! Writes many rows with few statements.

mod update;

use std::collections::BTreeMap;

use smallvec::SmallVec;

use self::update::CHECKED_UPDATE;
use super::{Query, Txn, quote, repeat};
use crate::{
    data::{Cells, Edit, Key, Layout, Row, Value},
    error::Result,
};

/// Below SQLite's 32,766 and MySQL's 65,535.
const MAX_PARAMETERS: usize = 30_000;
/// A statement ends with the row that passes this, well within `max_allowed_packet`.
const STATEMENT_BYTES: usize = 2 << 20;
const MAX_INSERTED_ROWS: usize = 1024;
/// The server tries a `CASE`'s branches in turn, so long statements are slower per row.
const MAX_MATCHED_ROWS: usize = 64;

/// The edits to one table, at most one for each row.
pub(crate) struct Writes<'a> {
    layout: &'a Layout,
    deletes: Vec<&'a Key>,
    inserts: Vec<&'a Row>,
    puts: Vec<&'a Row>,
    /// By the set of columns that change.
    updates: BTreeMap<SmallVec<[u16; 8]>, Vec<(&'a Key, &'a Cells)>>,
}

impl<'a> Writes<'a> {
    pub(crate) fn new(
        layout: &'a Layout,
        edits: impl IntoIterator<Item = (&'a Key, &'a Edit)>,
    ) -> Self {
        // Key order visits each page once, and locks rows in the same order as other writers.
        let mut edits: Vec<_> =
            edits.into_iter().map(|(key, edit)| (digest(key), key, edit)).collect();
        edits.sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| a.1.cmp(b.1)));
        let (deletes, inserts, puts, updates) = Default::default();
        let mut writes = Self { layout, deletes, inserts, puts, updates };
        for (_, key, edit) in edits {
            match edit {
                Edit::Insert(row) => writes.inserts.push(row),
                Edit::Put(row) => writes.puts.push(row),
                Edit::Delete => writes.deletes.push(key),
                Edit::Update(cells) => {
                    let columns = cells.iter().map(|(column, _)| *column).collect();
                    writes.updates.entry(columns).or_default().push((key, cells));
                }
            }
        }
        writes
    }

    /// Writes `tables`, which are listed with parents before their children.
    pub(crate) async fn apply(txn: &Txn, tables: &[Writes<'_>]) -> Result<()> {
        // Deleting first frees the unique values that the other edits may take.
        for table in tables.iter().rev() {
            table.delete(txn).await?;
        }
        for table in tables {
            let deleted = table.deletes.iter().map(|key| &key[..]);
            txn.scored.note(table.layout, deleted.chain(table.puts.iter().map(|row| &row[..])));
            table.update(txn, CHECKED_UPDATE).await?;
            Self::insert(txn, table.layout, &table.inserts).await?;
            Self::put(txn, table.layout, &table.puts).await?;
        }
        Ok(())
    }

    /// Inserts whole rows.
    pub(crate) async fn insert(txn: &Txn, layout: &Layout, rows: &[&Row]) -> Result<()> {
        insert_rows(txn, layout, rows, "").await
    }

    /// Inserts or overwrites whole rows, in a table with no second unique key.
    pub(crate) async fn put(txn: &Txn, layout: &Layout, rows: &[&Row]) -> Result<()> {
        let others = (0..layout.columns.len() as u16).filter(|column| !layout.key.contains(column));
        let assignments = others.map(|column| {
            let name = quote(layout.column_name(column));
            if txn.is_mysql() {
                format!("{name}=VALUES({name})")
            } else {
                format!("{name}=excluded.{name}")
            }
        });
        let clause =
            if txn.is_mysql() { "ON DUPLICATE KEY UPDATE" } else { "ON CONFLICT DO UPDATE SET" };
        let tail = format!(" {clause} {}", assignments.collect::<Vec<_>>().join(","));
        insert_rows(txn, layout, rows, &tail).await
    }

    /// Inserts a row without its owner column, and returns the id that the database chose.
    pub(crate) async fn insert_with_new_id(txn: &Txn, layout: &Layout, row: &Row) -> Result<i64> {
        let (mut columns, mut row) = (layout.columns.clone(), row.clone());
        columns.remove(layout.owner.into());
        row.remove(layout.owner.into());
        let inserted = txn.execute(insert_text(&layout.name, &columns, 1), row).await?;
        Ok(inserted.last_insert_id().cast_signed())
    }

    async fn delete(&self, txn: &Txn) -> Result<()> {
        let table = quote(&self.layout.name);
        let statement = |keys: &[&Key]| {
            let text = format!("DELETE FROM {table} WHERE {}", self.any_key(keys.len()));
            (text, keys.iter().flat_map(|key| key.iter().cloned()).collect())
        };
        let batches = batches(&self.deletes, MAX_MATCHED_ROWS, self.layout.key.len(), |_| 0);
        execute_each(txn, batches, statement).await.map(drop)
    }

    fn one_key(&self) -> String {
        let parts = self.layout.key.iter().map(|&column| format!("{}=?", self.name(column)));
        parts.collect::<Vec<_>>().join(" AND ")
    }

    fn any_key(&self, rows: usize) -> String {
        match self.layout.key[..] {
            [id] => format!("{} IN ({})", self.name(id), repeat("?", ",", rows)),
            _ => repeat(&self.one_key(), " OR ", rows),
        }
    }

    fn name(&self, column: u16) -> String {
        quote(self.layout.column_name(column))
    }
}

/// Sorts nearly as the key does, and spares most comparisons a visit to the key's memory.
fn digest(key: &Key) -> [i64; 3] {
    std::array::from_fn(|part| match key.get(part) {
        Some(Value::Int(number)) => *number,
        Some(Value::Text(text)) => {
            let padded = text.bytes().chain([0; 7]).take(7);
            padded.fold(0, |start, byte| start << 8 | i64::from(byte))
        }
        _ => 0,
    })
}

/// Runs the statement of each batch, and makes the next while the server works.
///
/// Returns whether each found at least as many rows as its batch has.
async fn execute_each<T>(
    txn: &Txn,
    batches: Vec<&[T]>,
    statement: impl Fn(&[T]) -> (String, Vec<Value>),
) -> Result<bool> {
    let prepare = |index: usize| {
        let (text, values) = statement(batches.get(index)?);
        Some(txn.execute(text, values))
    };
    let (mut next, mut index, mut found_all) = (prepare(0), 0, true);
    while let Some(running) = next {
        let (outcome, prepared) = tokio::join!(biased; running, async { prepare(index + 1) });
        found_all &= outcome?.rows_affected() >= batches[index].len() as u64;
        (next, index) = (prepared, index + 1);
    }
    Ok(found_all)
}

async fn insert_rows(txn: &Txn, layout: &Layout, rows: &[&Row], tail: &str) -> Result<()> {
    let size = |row: &&Row| row.iter().map(Value::size_bytes).sum();
    let statement = |rows: &[&Row]| {
        let mut values = Vec::with_capacity(rows.len() * layout.columns.len());
        rows.iter().for_each(|row| values.extend_from_slice(row));
        (insert_text(&layout.name, &layout.columns, rows.len()) + tail, values)
    };
    let batches = batches(rows, MAX_INSERTED_ROWS, layout.columns.len(), size);
    execute_each(txn, batches, statement).await.map(drop)
}

fn insert_text(table: &str, columns: &[String], rows: usize) -> String {
    let names: Vec<_> = columns.iter().map(|column| quote(column)).collect();
    let row = format!("({})", repeat("?", ",", columns.len()));
    format!("INSERT INTO {} ({}) VALUES {}", quote(table), names.join(","), repeat(&row, ",", rows))
}

/// Cuts `rows` into statements. Their lengths are powers of two, because each length is another
/// prepared statement.
fn batches<T>(
    mut rows: &[T],
    max_rows: usize,
    parameters_per_row: usize,
    size_bytes: impl Fn(&T) -> usize,
) -> Vec<&[T]> {
    let max_rows = max_rows.min(MAX_PARAMETERS / parameters_per_row);
    let mut batches = Vec::new();
    while !rows.is_empty() {
        let mut bytes = 0;
        let fitting = rows.iter().take(max_rows).take_while(|row| {
            let has_room = bytes < STATEMENT_BYTES;
            bytes += size_bytes(row);
            has_room
        });
        let (batch, rest) = rows.split_at(1 << fitting.count().max(1).ilog2());
        batches.push(batch);
        rows = rest;
    }
    batches
}
