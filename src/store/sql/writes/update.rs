//! Changes some columns of many rows.
//!
//! An upsert would be simpler, but it needs every column and fires on any unique key.

use itertools::Itertools;

use super::{MAX_INSERTED_ROWS, MAX_MATCHED_ROWS, Writes, batches, execute_each};
use crate::{
    data::{Cells, Key, Value},
    error::{Error, Result},
    store::sql::{Query, Txn, quote, repeat},
};

pub(super) const CHECKED_UPDATE: &str = "UPDATE";
/// MariaDB reads the first comment and MySQL the second. Either holds for one statement only.
const MYSQL_UNCHECKED_UPDATE: &str =
    "/*M! SET STATEMENT foreign_key_checks=0 FOR */ UPDATE /*+ SET_VAR(foreign_key_checks=OFF) */";

type Update<'a> = (&'a Key, &'a Cells);

impl Writes<'_> {
    /// Writes the updates without checking foreign keys. The transaction must mend them afterwards.
    pub(crate) async fn update_unchecked(&self, txn: &Txn) -> Result<()> {
        if txn.is_mysql() {
            return self.update(txn, MYSQL_UNCHECKED_UPDATE).await;
        }
        // Turning it off again forgets the violations.
        txn.run("PRAGMA defer_foreign_keys = ON").await?;
        let outcome = self.update(txn, CHECKED_UPDATE).await;
        txn.run("PRAGMA defer_foreign_keys = OFF").await.and(outcome)
    }

    pub(super) async fn update(&self, txn: &Txn, verb: &str) -> Result<()> {
        for (columns, rows) in &self.updates {
            let joins = txn.is_mysql()
                && verb == CHECKED_UPDATE
                && !columns.iter().any(|column| self.layout.key.contains(column))
                && rows.iter().flat_map(values_of).all(|value| matches!(value, Value::Int(_)));
            let found_all = if joins {
                let (text, batches) =
                    (self.join_text(columns), rows.chunks(MAX_INSERTED_ROWS).collect());
                execute_each(txn, batches, |rows| (text.clone(), vec![as_json(rows)])).await?
            } else {
                self.update_by_case(txn, verb, columns, rows).await?
            };
            if !found_all {
                let table = &self.layout.name;
                return Err(Error::invalid(format_args!(
                    "a row of {table} that the change updates has been deleted"
                )));
            }
        }
        Ok(())
    }

    /// Most updates are of integers, which pass through JSON unchanged. Joining them to the table
    /// takes a quarter less time than a `CASE`, and one prepared statement for any number of rows.
    fn join_text(&self, columns: &[u16]) -> String {
        let all = self.layout.key.iter().chain(columns).enumerate();
        let fields = all.clone().map(|(at, _)| format!("v{at} BIGINT PATH '$[{at}]'")).join(",");
        let mut pairs = all.map(|(at, &column)| format!("t.{}=j.v{at}", self.name(column)));
        let same_key = pairs.by_ref().take(self.layout.key.len()).join(" AND ");
        format!(
            "UPDATE JSON_TABLE(?, '$[*]' COLUMNS({fields})) j \
             STRAIGHT_JOIN {} t FORCE INDEX (PRIMARY) ON {same_key} SET {}",
            quote(&self.layout.name),
            pairs.join(",")
        )
    }

    /// MySQL assigns from left to right, so a column of the key may only be a row's last cell.
    async fn update_by_case(
        &self,
        txn: &Txn,
        verb: &str,
        columns: &[u16],
        rows: &[Update<'_>],
    ) -> Result<bool> {
        let key_length = self.layout.key.len();
        let parameters = columns.len() * (key_length + 1) + key_length;
        let size = |(_, cells): &Update<'_>| cells.iter().map(|cell| cell.1.size_bytes()).sum();
        let statement = |rows: &[Update<'_>]| {
            let mut values = Vec::with_capacity(rows.len() * parameters);
            for index in 0..columns.len() {
                for (key, cells) in rows {
                    values.extend(key.iter().chain([&cells[index].1]).cloned());
                }
            }
            values.extend(rows.iter().flat_map(|(key, _)| key.iter().cloned()));
            (self.case_text(verb, columns, rows.len()), values)
        };
        execute_each(txn, batches(rows, MAX_MATCHED_ROWS, parameters, size), statement).await
    }

    fn case_text(&self, verb: &str, columns: &[u16], rows: usize) -> String {
        let choice = match self.layout.key[..] {
            [id] => format!("{} {}", self.name(id), repeat("WHEN ? THEN ?", " ", rows)),
            _ => repeat(&format!("WHEN {} THEN ?", self.one_key()), " ", rows),
        };
        let assignments: Vec<_> = columns
            .iter()
            .map(|&column| format!("{}=CASE {choice} END", self.name(column)))
            .collect();
        let table = quote(&self.layout.name);
        format!("{verb} {table} SET {} WHERE {}", assignments.join(","), self.any_key(rows))
    }
}

fn values_of<'a>(&(key, cells): &Update<'a>) -> impl Iterator<Item = &'a Value> + use<'a> {
    key.iter().chain(cells.iter().map(|(_, value)| value))
}

/// An array of integers for each row.
fn as_json(rows: &[Update<'_>]) -> Value {
    let integers = |row| values_of(row).filter_map(Value::as_int).collect_vec();
    serde_json::to_string(&rows.iter().map(integers).collect_vec())
        .expect("integers are JSON")
        .into()
}
