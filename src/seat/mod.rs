//! The right to write. Redis can go back in time, so SQL alone says who has it.
//!
//! A node takes the seat by raising its epoch, and every transaction ends by checking that epoch.
//! A node that has been replaced can therefore commit nothing.

mod lock;

use std::{sync::Arc, time::Duration};

use gamenode_entities::seat;
use sea_orm::EntityTrait;
use tokio::sync::SetOnce;

pub(crate) use self::lock::SeatLock;
use crate::{
    clock::Clock,
    data::Value,
    error::{Error, ErrorKind, Result},
    store::{Query, Sql, Txn},
};

const NUMBER: i32 = 0;
const RETRY_DELAY: Duration = Duration::from_millis(250);

pub(crate) struct Seat {
    pub(crate) sql: Sql,
    pub(crate) number: i32,
    pub(crate) epoch: i64,
    lost: SetOnce<()>,
}

/// A journal that the node before left behind.
pub(crate) struct LeftJournal {
    pub(crate) key: String,
    pub(crate) epoch: i64,
    /// The last of its frames that SQL has.
    pub(crate) position: u64,
}

/// A column of the seat that rises with each transaction of one writer.
#[derive(Clone, Copy)]
pub(crate) enum Counter {
    Position,
    SqlFirst,
}

impl Seat {
    /// Takes the seat, which fences whoever had it. The caller holds the [`SeatLock`].
    pub(crate) async fn take(sql: &Sql, clock: &Clock) -> Result<(Arc<Self>, Option<LeftJournal>)> {
        let txn = sql.begin().await?;
        // Starting from the time, an epoch is not reused even after a backup is restored.
        let now = clock.now_micros() / 1000;
        let raise = "UPDATE gamenode_seat SET sql_first_count = 0, \
                     epoch = CASE WHEN epoch < ? THEN ? ELSE epoch + 1 END WHERE seat = ?";
        let number = i64::from(NUMBER);
        if txn.execute(raise, [now, now, number].map(Value::Int)).await?.rows_affected() == 0 {
            let insert = "INSERT INTO gamenode_seat (seat, epoch, heartbeat, journal_epoch, \
                          position, sql_first_count) VALUES (?, ?, 0, 0, 0, 0)";
            txn.execute(insert, [number, now].map(Value::Int)).await?;
        }
        let row = seat::Entity::find_by_id(NUMBER).one(txn.orm()).await?;
        let row = row.ok_or_else(|| Error::damaged("the row of gamenode_seat has vanished"))?;
        txn.commit().await?;

        let seat =
            Self { sql: sql.clone(), number: NUMBER, epoch: row.epoch, lost: SetOnce::new() };
        let (epoch, position) = (row.journal_epoch, row.position.cast_unsigned());
        Ok((Arc::new(seat), row.journal.map(|key| LeftJournal { key, epoch, position })))
    }

    /// Declares that SQL has all earlier frames, and where this epoch's will be journaled.
    pub(crate) async fn start_journal(&self, key: Option<&str>) -> Result<()> {
        let txn = self.sql.begin().await?;
        self.update(&txn, "journal = ?, journal_epoch = epoch, position = 0", "", [key.into()])
            .await?;
        txn.commit().await
    }

    /// Commits unless this node has been replaced.
    pub(crate) async fn commit(&self, txn: Txn) -> Result<()> {
        self.update(&txn, "epoch = epoch", "", []).await?;
        txn.commit().await
    }

    /// Commits, moving `counter` along with the rows, unless this node has been replaced.
    ///
    /// If the database fails during the commit, this waits for it and reads the counter. So the
    /// outcome is unknown only when the seat is lost.
    pub(crate) async fn commit_counted(
        &self,
        txn: Txn,
        counter: Counter,
        from: u64,
        to: u64,
    ) -> Result<()> {
        let column = match counter {
            Counter::Position => "position",
            Counter::SqlFirst => "sql_first_count",
        };
        let (set, guard) = (format!("{column} = ?"), format!("{column} = ? AND"));
        self.update(&txn, &set, &guard, [to.into(), from.into()]).await?;
        let doubt = match txn.commit().await {
            Err(error) if error.kind() == ErrorKind::Unknown => error,
            certain => return certain,
        };
        loop {
            match self.read_locked(column).await {
                Ok(value) if value == to => return Ok(()),
                Ok(_) => return Err(Error::unavailable(doubt)),
                Err(_) if self.is_lost() => return Err(doubt),
                Err(_) => tokio::time::sleep(RETRY_DELAY).await,
            }
        }
    }

    /// Asks SQL whether this node still has the seat.
    pub(crate) async fn confirm(&self) -> Result<()> {
        self.read_locked("epoch").await.map(drop)
    }

    pub(crate) fn is_lost(&self) -> bool {
        self.lost.initialized()
    }

    /// Resolves when this node learns that it has been replaced.
    pub(crate) async fn lost(&self) {
        self.lost.wait().await;
    }

    /// Notes that another node has the seat, and returns the error that says so.
    pub(crate) fn lose(&self) -> Error {
        if self.lost.set(()).is_ok() {
            tracing::error!(seat = self.number, "another node has taken this node's seat");
        }
        Self::replaced()
    }

    pub(crate) fn replaced() -> Error {
        Error::new(ErrorKind::Closed, "another node has replaced this one")
    }

    /// The lock makes this wait for a commit that the server is still working on.
    async fn read_locked(&self, column: &str) -> Result<u64> {
        let txn = self.sql.begin().await?;
        let lock = txn.for_update();
        let text = format!("SELECT {column} FROM gamenode_seat WHERE seat = ? AND epoch = ?{lock}");
        let rows = txn.query(text, self.key()).await?;
        let row = rows.first().ok_or_else(|| self.lose())?;
        Ok(row.try_get_by_index::<i64>(0)?.cast_unsigned())
    }

    /// A transaction does this last, so that it holds the seat's row only while it commits.
    async fn update<const N: usize>(
        &self,
        txn: &Txn,
        set: &str,
        guard: &str,
        values: [Value; N],
    ) -> Result<()> {
        let text = format!("UPDATE gamenode_seat SET {set} WHERE {guard} seat = ? AND epoch = ?");
        let found = txn.execute(text, values.into_iter().chain(self.key())).await?.rows_affected();
        if found == 0 { Err(self.lose()) } else { Ok(()) }
    }

    fn key(&self) -> [Value; 2] {
        [self.number.into(), self.epoch].map(Value::Int)
    }
}
