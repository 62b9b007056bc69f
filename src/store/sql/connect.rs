//! Opens the database with the settings that the node's promises rest on.

use std::{sync::Arc, time::Duration};

use sea_orm::sqlx::{
    self, ConnectOptions, Connection, Executor, MySqlConnection,
    mysql::{MySqlConnectOptions, MySqlPoolOptions},
    sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous},
};

use super::{Dialect, STATEMENT_TIMEOUT, Sql, failure::classify};
use crate::{
    config::ServerUrl,
    error::{Error, Result},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const MYSQL_CONNECTIONS: u32 = 16;
const SQLITE_READERS: u32 = 4;
/// Twice the largest change.
const LEAST_PACKET_BYTES: u64 = 16 << 20;

/// Strict mode makes the server refuse what it would otherwise cut short. `wait_timeout` frees
/// the locks of a node that hangs in a transaction; the pool lets idle connections go sooner.
///
/// `read_only`, a backup or an `ALTER TABLE` holds up new statements while it waits for running
/// ones. One of those may wait for a row whose holder is held up, and the server sees no deadlock
/// in that. `lock_wait_timeout` makes the holder give way. A wait for a row ends before
/// [`STATEMENT_TIMEOUT`], so that it does not go on in the server after the node has left.
const MYSQL_SESSION: &str = "SET SESSION wait_timeout = 10, \
    lock_wait_timeout = 3, innodb_lock_wait_timeout = 25, \
    sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION'; \
    SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED";
const MYSQL_IDLE_TIMEOUT: Duration = Duration::from_secs(4);

impl Sql {
    /// Connects, making a SQLite file if there is none.
    pub(crate) async fn connect(url: &ServerUrl) -> Result<Self> {
        Self::open(url, true).await
    }

    /// Connects to a database that must already exist.
    pub(crate) async fn connect_existing(url: &ServerUrl) -> Result<Self> {
        Self::open(url, false).await
    }

    /// Opens a database that has the node's `table`, and changes nothing in it.
    pub(crate) async fn connect_after_node(url: &ServerUrl, table: &str) -> Result<Self> {
        let sql = Self::connect_existing(url).await?;
        let unused = || Error::invalid(format_args!("no node has run on {url} yet"));
        sql.describe(table).await?.map(|_| sql).ok_or_else(unused)
    }

    async fn open(url: &ServerUrl, create: bool) -> Result<Self> {
        match url.scheme() {
            "mysql" | "mariadb" => open_mysql(url).await,
            "sqlite" => open_sqlite(url, create).await,
            _ => Err(malformed(url)),
        }
    }
}

impl Dialect {
    /// A MySQL connection outside the pool, whose errors name their cause and not a time-out.
    pub(crate) async fn dial(options: &MySqlConnectOptions) -> sqlx::Result<MySqlConnection> {
        let connection = tokio::time::timeout(CONNECT_TIMEOUT, options.connect()).await;
        connection.map_err(|_| std::io::Error::from(std::io::ErrorKind::TimedOut))?
    }
}

async fn open_mysql(url: &ServerUrl) -> Result<Sql> {
    let options: MySqlConnectOptions = url.expose().parse().map_err(|_| malformed(url))?;
    let options = options.charset("utf8mb4").disable_statement_logging();
    if options.get_database().is_none() {
        return Err(malformed(url));
    }
    let mut first = Dialect::dial(&options).await.map_err(|error| {
        Error::unavailable(format_args!(
            "cannot use the database at {url}: {error}; check that the server is running, that the \
             database exists, and that database_url (or GAMENODE_DATABASE_URL) has the right \
             address, user and password"
        ))
    })?;
    let packet = sqlx::query_scalar("SELECT CAST(@@max_allowed_packet AS UNSIGNED)");
    let packet_bytes: u64 = packet.fetch_one(&mut first).await.map_err(|error| classify(&error))?;
    first.close().await.map_err(|error| classify(&error))?;
    if packet_bytes < LEAST_PACKET_BYTES {
        return Err(Error::invalid(format_args!(
            "max_allowed_packet is {packet_bytes} at {url}, too small for the largest change; \
             set it to 16M or more"
        )));
    }

    let pool = MySqlPoolOptions::new()
        .max_connections(MYSQL_CONNECTIONS)
        .acquire_timeout(CONNECT_TIMEOUT)
        .idle_timeout(MYSQL_IDLE_TIMEOUT)
        .after_connect(|connection, _| {
            Box::pin(async move { connection.execute(MYSQL_SESSION).await.map(drop) })
        })
        .connect_lazy_with(options.clone());
    Ok(Sql {
        reader: pool.clone().into(),
        writer: pool.into(),
        dialect: Arc::new(Dialect::MySql(Box::new(options))),
        url: url.clone(),
        constraints: Arc::default(),
    })
}

async fn open_sqlite(url: &ServerUrl, create: bool) -> Result<Sql> {
    if url.expose().contains(":memory:") || url.expose().contains("mode=memory") {
        return Err(Error::invalid("a database in memory would lose the players; name a file"));
    }
    let options: SqliteConnectOptions = url.expose().parse().map_err(|_| malformed(url))?;
    let sync = url.faults().map_or(SqliteSynchronous::Full, |_| SqliteSynchronous::Off);
    let options = options
        .create_if_missing(create)
        .journal_mode(SqliteJournalMode::Wal)
        .synchronous(sync)
        .busy_timeout(STATEMENT_TIMEOUT)
        .pragma("cache_size", "-65536")
        // A commit writes a whole page for each row, and a checkpoint each page once.
        .page_size(1024)
        .pragma("wal_autocheckpoint", "8192")
        .disable_statement_logging();
    let path = options.get_filename().to_owned();
    if path.as_os_str().is_empty() {
        return Err(malformed(url));
    }
    let pool = |connections| {
        SqlitePoolOptions::new().max_connections(connections).test_before_acquire(false)
    };
    let writer = pool(1).connect_with(options.clone()).await.map_err(|error| {
        Error::invalid(format_args!(
            "cannot open the SQLite file {}: {error}; check the path in database_url (or \
             GAMENODE_DATABASE_URL), and that its folder exists and may be written",
            path.display()
        ))
    })?;
    Ok(Sql {
        reader: pool(SQLITE_READERS).connect_lazy_with(options).into(),
        writer: writer.into(),
        dialect: Arc::new(Dialect::Sqlite(path.canonicalize().map_err(Error::unavailable)?)),
        url: url.clone(),
        constraints: Arc::default(),
    })
}

fn malformed(url: &ServerUrl) -> Error {
    Error::invalid(format_args!(
        "database_url {url} is not like mysql://user:password@host:3306/database or sqlite://file"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        fixtures::{in_system, servers::MySqlServer},
        store::Query,
    };

    #[test]
    fn a_transaction_gives_way_to_read_only_when_another_waits_for_its_row() {
        let server = MySqlServer::start();
        in_system(async {
            let sql = Sql::connect(&server.url().parse().unwrap()).await.unwrap();
            let mut operator = MySqlConnection::connect(&server.url()).await.unwrap();
            let table = "CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 0)";
            operator.execute(table).await.unwrap();
            let until_running = async |text: &str| {
                let running = "SELECT id FROM information_schema.processlist WHERE info = ?";
                while sql.query(running, [text.into()]).await.unwrap().is_empty() {}
                // It is listed a moment before it takes its locks.
                tokio::time::sleep(Duration::from_millis(200)).await;
            };
            let (write, read_only) = ("UPDATE t SET n = n + 1", "SET GLOBAL read_only = 1");
            let (holder, waiter) = (sql.begin().await.unwrap(), sql.begin().await.unwrap());
            holder.run(write).await.unwrap();

            let (waited, switched, went_on) = tokio::join!(
                waiter.run(write),
                async {
                    until_running(write).await;
                    operator.execute(read_only).await
                },
                async {
                    until_running(read_only).await;
                    let went_on = holder.run(write).await;
                    drop(holder);
                    went_on
                }
            );
            assert!(went_on.unwrap_err().is_retryable());
            assert_eq!((waited, switched.is_ok()), (Ok(()), true));
        });
    }
}
