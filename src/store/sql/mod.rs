//! The SQL database: MySQL, MariaDB, or the embedded SQLite.

mod catalog;
mod connect;
mod constraints;
mod defaults;
mod failure;
mod hazards;
mod ids;
mod probe;
mod retry;
mod scored;
mod select;
mod writes;

use std::{path::PathBuf, sync::Arc, time::Duration};

use sea_orm::{
    ConnectionTrait, DatabaseConnection, DatabaseTransaction, DbBackend, DbErr, ExecResult,
    QueryResult, SqliteTransactionMode, Statement, TransactionOptions, TransactionTrait,
    TryGetableMany, sqlx::mysql::MySqlConnectOptions,
};

pub(crate) use self::{
    catalog::{ColumnInfo, ForeignKey, OnDelete, TableInfo},
    constraints::Constraints,
    defaults::ColumnDefault,
    hazards::index_statement,
    ids::IdSource,
    probe::Probe,
    retry::{despite_deadlocks, racing},
    select::Select,
    writes::Writes,
};
use crate::{
    config::{Fault, Faults, ServerUrl},
    data::Value,
    error::{Error, ErrorKind, Result},
};

/// SeaORM has no time-out of its own, and a stalled server must not hang a caller for ever.
const STATEMENT_TIMEOUT: Duration = Duration::from_secs(30);

/// A realm's database. Its futures need a tokio runtime, so they run on the node's threads.
#[derive(Clone)]
pub(crate) struct Sql {
    reader: DatabaseConnection,
    /// For SQLite a single connection, where writers queue in turn instead of polling its lock.
    writer: DatabaseConnection,
    pub(crate) dialect: Arc<Dialect>,
    pub(crate) url: ServerUrl,
    constraints: Arc<constraints::KnownConstraints>,
}

pub(crate) enum Dialect {
    MySql(Box<MySqlConnectOptions>),
    Sqlite(PathBuf),
}

/// A transaction. Dropping it rolls it back.
pub(crate) struct Txn {
    inner: DatabaseTransaction,
    faults: Option<Faults>,
    pub(crate) scored: scored::Scored,
}

/// Runs statements, alone or in a transaction. `?` stands for each of `values`.
pub(crate) trait Query: Sync {
    fn orm(&self) -> &impl ConnectionTrait;

    /// What a test has the database do.
    fn fault(&self) -> Option<Fault>;

    fn is_mysql(&self) -> bool {
        self.orm().get_database_backend() == DbBackend::MySql
    }

    fn query(
        &self,
        text: impl Into<String>,
        values: impl IntoIterator<Item = Value>,
    ) -> impl Future<Output = Result<Vec<QueryResult>>> + Send {
        unless_down(self.fault(), self.orm().query_all_raw(statement(self.orm(), text, values)))
    }

    /// Like `query`, with each row as a tuple, or as its first column.
    fn rows<T: TryGetableMany>(
        &self,
        text: impl Into<String>,
        values: impl IntoIterator<Item = Value>,
    ) -> impl Future<Output = Result<Vec<T>>> + Send {
        let rows = self.query(text, values);
        async { rows.await?.iter().map(|row| Ok(row.try_get_many_by_index()?)).collect() }
    }

    /// Like `rows`, for a query that finds one at most.
    fn row<T: TryGetableMany>(
        &self,
        text: impl Into<String>,
        values: impl IntoIterator<Item = Value>,
    ) -> impl Future<Output = Result<Option<T>>> + Send {
        let rows = self.rows(text, values);
        async { Ok(rows.await?.pop()) }
    }
}

impl Query for Sql {
    fn orm(&self) -> &impl ConnectionTrait {
        &self.reader
    }

    fn fault(&self) -> Option<Fault> {
        self.url.faults()?.get()
    }
}

impl Query for Txn {
    fn orm(&self) -> &impl ConnectionTrait {
        &self.inner
    }

    fn fault(&self) -> Option<Fault> {
        self.faults.as_ref()?.get()
    }
}

impl Sql {
    /// For migrations, and for reads that stream.
    pub(crate) fn pools(&self) -> (&DatabaseConnection, &DatabaseConnection) {
        (&self.reader, &self.writer)
    }

    /// Begins a transaction that writes.
    pub(crate) async fn begin(&self) -> Result<Txn> {
        // SQLite cannot wait for its lock when a transaction that has read begins to write.
        let mode = Some(SqliteTransactionMode::Immediate);
        let options = TransactionOptions { sqlite_transaction_mode: mode, ..Default::default() };
        self.begin_on(&self.writer, options).await
    }

    /// Begins a transaction that only reads, and sees the database at one instant.
    pub(crate) async fn snapshot(&self) -> Result<Txn> {
        let isolation_level = self.is_mysql().then_some(sea_orm::IsolationLevel::RepeatableRead);
        let options = TransactionOptions { isolation_level, ..Default::default() };
        self.begin_on(&self.reader, options).await
    }

    async fn begin_on(
        &self,
        pool: &DatabaseConnection,
        options: TransactionOptions,
    ) -> Result<Txn> {
        let inner = unless_down(self.fault(), pool.begin_with_options(options)).await?;
        Ok(Txn { inner, faults: self.url.faults().cloned(), scored: Default::default() })
    }

    pub(crate) async fn close(&self) {
        // The last connection to close folds SQLite's log into the file.
        for pool in [&self.reader, &self.writer] {
            if let Err(error) = within_timeout(pool.close_by_ref()).await {
                tracing::warn!(%error, "the database did not close cleanly");
            }
        }
    }
}

impl Txn {
    /// `rows_affected` of the result counts the rows found, changed or not.
    pub(crate) fn execute(
        &self,
        text: impl Into<String>,
        values: impl IntoIterator<Item = Value>,
    ) -> impl Future<Output = Result<ExecResult>> + Send {
        unless_down(self.fault(), self.inner.execute_raw(statement(&self.inner, text, values)))
    }

    /// Runs a statement without preparing it.
    pub(crate) async fn run(&self, text: &str) -> Result<()> {
        unless_down(self.fault(), self.inner.execute_unprepared(text)).await.map(drop)
    }

    /// What makes a `SELECT` lock its rows. In SQLite the transaction already locks them all.
    pub(crate) fn for_update(&self) -> &'static str {
        if self.is_mysql() { " FOR UPDATE" } else { "" }
    }

    pub(crate) async fn commit(self) -> Result<()> {
        let outcome = match self.fault() {
            None => within_timeout(self.inner.commit()).await,
            Some(Fault::CommitsUnconfirmed) => {
                within_timeout(self.inner.commit()).await.and(Err(injected()))
            }
            Some(Fault::Down | Fault::CommitsLost) => Err(injected()),
        };
        outcome.map_err(|error| match error.kind() {
            ErrorKind::Unavailable => {
                Error::new(ErrorKind::Unknown, error.during("the commit was not confirmed"))
            }
            _ => error,
        })
    }
}

/// The name of a table or column as both dialects quote it.
pub(crate) fn quote(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

fn statement(
    connection: &impl ConnectionTrait,
    text: impl Into<String>,
    values: impl IntoIterator<Item = Value>,
) -> Statement {
    let values = values.into_iter().map(Into::into);
    Statement::from_sql_and_values(connection.get_database_backend(), text, values)
}

/// `count` copies of `part`, with `separator` between them.
fn repeat(part: &str, separator: &str, count: usize) -> String {
    vec![part; count].join(separator)
}

async fn unless_down<T>(
    fault: Option<Fault>,
    call: impl Future<Output = Result<T, DbErr>>,
) -> Result<T> {
    if fault == Some(Fault::Down) { Err(injected()) } else { within_timeout(call).await }
}

fn injected() -> Error {
    Error::unavailable("the database is unavailable: a test has made it fail")
}

async fn within_timeout<T>(call: impl Future<Output = Result<T, DbErr>>) -> Result<T> {
    match tokio::time::timeout(STATEMENT_TIMEOUT, call).await {
        Ok(result) => Ok(result?),
        Err(_) => Err(Error::unavailable(format_args!(
            "the database did not answer within {STATEMENT_TIMEOUT:?}"
        ))),
    }
}
