//! Reserves ids from a table's own counter, so that no other program is given them.

use std::time::Duration;

use itertools::Itertools;
use sea_orm::sqlx::{self, AssertSqlSafe, Connection, MySqlConnection, Row};

use super::{
    ColumnInfo, Dialect, Query, STATEMENT_TIMEOUT, Sql, TableInfo, failure::classify, quote,
};
use crate::{
    data::{IdBlock, IdPool, SqlType, same_name},
    error::{Error, ErrorKind, Result},
};

const MAX_BLOCK_SIZE: i128 = 1 << 14;
/// A start uses up a block, so a short column gets short blocks.
const LEAST_BLOCKS_PER_COLUMN: i128 = 4096;
/// A stock that lasts less than this is made larger.
const LEAST_STOCK_LIFE: Duration = Duration::from_secs(10);
const RETRY_DELAY: Duration = Duration::from_secs(1);
const FIRST_ATTEMPTS: usize = 3;

/// Trial rows need no parents or sensible values. The lock spares nodes each other's trial rows.
const TRIAL_SESSION: &str = "SET SESSION sql_mode = 'NO_AUTO_VALUE_ON_ZERO', autocommit = 0, \
    foreign_key_checks = 0, wait_timeout = 30; \
    SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED; \
    DO GET_LOCK(CONCAT('gamenode_ids:', CRC32(DATABASE())), 10)";

/// The auto-increment column of one table.
pub(crate) struct IdSource {
    sql: Sql,
    table: String,
    column: String,
    block_size: i64,
    /// The columns that a trial row must name. One without a value takes a sample.
    trial_cells: Vec<(String, Option<String>)>,
}

impl IdSource {
    pub(crate) fn new(sql: &Sql, info: &TableInfo, id: &ColumnInfo, owner: &str) -> Self {
        // One unlikely value in each unique key keeps the trial row from meeting a real one.
        let unlikely = |column: &ColumnInfo| {
            let decides = |key: &Vec<String>| {
                !key.contains(&id.name)
                    && key.iter().find(|part| same_name(part, owner)).or(key.first())
                        == Some(&column.name)
            };
            info.unique_keys.iter().any(decides).then(|| match column.limit.sql_type {
                SqlType::Text { .. } | SqlType::Bytes { .. } | SqlType::Uuid => "UUID()".into(),
                _ => column.limit.integers.end().to_string(),
            })
        };
        let cells =
            info.columns.iter().filter(|column| !column.generated && column.name != id.name);
        let cells = cells.map(|column| (column, unlikely(column)));
        let cells = cells.filter(|(column, value)| column.required || value.is_some());
        let block_size = id.limit.integers.end() / LEAST_BLOCKS_PER_COLUMN;
        Self {
            sql: sql.clone(),
            table: info.name.clone(),
            column: quote(&id.name),
            block_size: block_size.clamp(8, MAX_BLOCK_SIZE) as i64,
            trial_cells: cells.map(|(column, value)| (quote(&column.name), value)).collect(),
        }
    }

    /// A pool with its first block. If there is none, the pool tells why to whoever needs an id.
    pub(crate) async fn open_pool(&self, column: u16) -> IdPool {
        let pool = IdPool::new(&self.table, column, self.block_size);
        for _ in 0..FIRST_ATTEMPTS {
            if pool.is_low() {
                self.restock(&pool).await;
            }
        }
        pool
    }

    /// Never returns.
    pub(crate) async fn keep_stocked(&self, pool: &IdPool) {
        loop {
            if tokio::time::timeout(LEAST_STOCK_LIFE, pool.until_low()).await.is_ok() {
                pool.aim_higher();
            }
            pool.until_low().await;
            while pool.is_low() {
                match self.restock(pool).await {
                    None => {}
                    Some(ErrorKind::Unavailable) => tokio::time::sleep(RETRY_DELAY).await,
                    Some(_) => tokio::time::sleep(RETRY_DELAY * 60).await,
                }
            }
        }
    }

    /// Gives the kind of the failure, if there was one.
    async fn restock(&self, pool: &IdPool) -> Option<ErrorKind> {
        let reserved = tokio::time::timeout(STATEMENT_TIMEOUT, self.reserve()).await;
        let reserved = reserved.unwrap_or_else(|_| Err(Error::unavailable("it timed out")));
        let reserved = reserved.map_err(|error| error.during("reserving ids failed"));
        let failure = reserved.as_ref().err().map(|error| {
            tracing::warn!(table = self.table, %error, "new rows may find no id");
            error.kind()
        });
        pool.restock(reserved);
        failure
    }

    async fn reserve(&self) -> Result<IdBlock> {
        let Dialect::MySql(options) = &*self.sql.dialect else {
            return self.reserve_in_sqlite().await;
        };
        let mut connection = Dialect::dial(options).await.map_err(|error| classify(&error))?;
        run(&mut connection, TRIAL_SESSION.into()).await?;
        let mut reserved = Err(Error::stopped());
        // A CHECK or a trigger that refuses made-up values will take those of a real row.
        for samples in [self.made_up_samples(), self.real_samples()].into_iter().flatten() {
            run(&mut connection, format!("ROLLBACK; {samples}")).await?;
            reserved = self.reserve_in_mysql(&mut connection).await;
            if reserved.as_ref().map_or_else(Error::is_retryable, |_| true) {
                break;
            }
        }
        drop(connection.close().await);
        reserved.map_err(|error| match error.kind() {
            ErrorKind::Unavailable => error,
            _ => Error::invalid(format_args!("{error}; give new rows ids of your own")),
        })
    }

    /// InnoDB draws the ids of a multi-row `INSERT` in one step, and takes none back when the
    /// statement fails at its second row. A trial row before and one after show where they lie.
    async fn reserve_in_mysql(&self, connection: &mut MySqlConnection) -> Result<IdBlock> {
        let state = "SELECT CAST(@@auto_increment_increment AS SIGNED), \
            (SELECT reserved FROM gamenode_ids WHERE name = ?)";
        let state = sqlx::query(state).bind(&self.table).fetch_one(&mut *connection).await;
        let state = state.and_then(|row| Ok((row.try_get(0)?, row.try_get(1)?)));
        let (step, reserved): (i64, Option<i64>) = state.map_err(|error| classify(&error))?;
        if let Some(reserved) = reserved {
            // A failover or a TRUNCATE may have set the counter back.
            let insert = self.trial("INSERT IGNORE", &[&reserved.to_string()]);
            run(connection, format!("{insert}; ROLLBACK")).await?;
        }

        let before = run(connection, self.trial("INSERT", &["NULL"])).await?;
        let taken = before.to_string();
        let mut ids = vec![taken.as_str(); self.block_size as usize];
        ids[0] = "NULL";
        match run(connection, self.trial("INSERT", &ids)).await {
            Err(error) if error.kind() != ErrorKind::Conflict => return Err(error),
            _ => run(connection, "ROLLBACK".into()).await?,
        };
        let after = run(connection, self.trial("INSERT", &["NULL"])).await?;
        run(connection, "ROLLBACK".into()).await?;

        // The commit also puts the last trial on disk, from which a restart restores the counter.
        let record = "INSERT INTO gamenode_ids (name, reserved) VALUES (?, ?) \
            ON DUPLICATE KEY UPDATE reserved = GREATEST(reserved, VALUES(reserved))";
        let record = sqlx::query(record).bind(&self.table).bind(after).execute(&mut *connection);
        record.await.map_err(|error| classify(&error))?;
        run(connection, "COMMIT".into()).await?;

        let span = self.block_size * step;
        if after - before <= span {
            return Err(Error::invalid(
                "the server does not set ids aside, as with innodb_autoinc_lock_mode = 0, a \
                 partitioned table or a full column",
            ));
        }
        // Others may have drawn ids just before or just after ours. These are ours either way.
        Ok(IdBlock { range: after - span..before + span + 1, step })
    }

    async fn reserve_in_sqlite(&self) -> Result<IdBlock> {
        let name = || [self.table.as_str().into()];
        let txn = self.sql.begin().await?;
        let counts = "SELECT 1 FROM sqlite_master WHERE name = 'sqlite_sequence'";
        let has_counters = !txn.query(counts, []).await?.is_empty();
        let counter = "(SELECT seq FROM sqlite_sequence WHERE name = ?1 COLLATE NOCASE)";
        let highest = format!(
            "SELECT MAX(IFNULL((SELECT MAX({}) FROM {}), 0), IFNULL({}, 0), \
             IFNULL((SELECT reserved FROM gamenode_ids WHERE name = ?1), 0))",
            self.column,
            quote(&self.table),
            if has_counters { counter } else { "0" },
        );
        let highest: i64 = txn.query(highest, name()).await?[0].try_get_by_index(0)?;
        let last = highest.saturating_add(self.block_size).min(i64::MAX - 1);
        if last <= highest {
            return Err(Error::invalid("the column is full"));
        }
        let values = || name().into_iter().chain([last.into()]);
        txn.execute("REPLACE INTO gamenode_ids (name, reserved) VALUES (?, ?)", values()).await?;
        if has_counters {
            txn.execute("DELETE FROM sqlite_sequence WHERE name = ?", name()).await?;
            txn.execute("INSERT INTO sqlite_sequence (name, seq) VALUES (?, ?)", values()).await?;
        }
        txn.commit().await?;
        Ok(IdBlock { range: highest + 1..last + 1, step: 1 })
    }

    /// An `INSERT` of one trial row for each of `ids`.
    fn trial(&self, verb: &str, ids: &[&str]) -> String {
        let (mut names, mut values) = (String::new(), String::new());
        for (index, (name, value)) in self.trial_cells.iter().enumerate() {
            names += &format!(",{name}");
            values +=
                &value.as_ref().map_or_else(|| format!(",@{index}"), |value| format!(",{value}"));
        }
        let rows = ids.iter().format_with(",", |id, f| f(&format_args!("({id}{values})")));
        format!("{verb} INTO {} ({}{names}) VALUES {rows}", quote(&self.table), self.column)
    }

    /// `'1'` is a number, a text, valid JSON and the first member of an enum.
    fn made_up_samples(&self) -> Option<String> {
        let samples = (0..=self.trial_cells.len()).map(|index| format!("@{index} = '1'"));
        Some(format!("SET {}", samples.format(",")))
    }

    fn real_samples(&self) -> Option<String> {
        let names = self.trial_cells.iter().map(|(name, _)| name).join(",");
        let samples = (0..self.trial_cells.len()).map(|index| format!("@{index}")).join(",");
        let (table, id) = (quote(&self.table), &self.column);
        (!names.is_empty()).then(|| {
            format!("SELECT {names} INTO {samples} FROM {table} ORDER BY {id} DESC LIMIT 1")
        })
    }
}

/// Runs statements, and gives the id that the last of them drew.
async fn run(connection: &mut MySqlConnection, text: String) -> Result<i64> {
    let done = sqlx::raw_sql(AssertSqlSafe(text)).execute(connection).await;
    let id = done.map_err(|error| classify(&error))?.last_insert_id();
    id.try_into().map_err(|_| Error::invalid("the table's ids no longer fit in an i64"))
}
