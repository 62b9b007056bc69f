//! The right to write. Redis can go back in time, so SQL alone says who has it.
//!
//! Each node has a seat with an epoch, and every transaction ends by checking that epoch. Whoever
//! closes a dead node's seat raises it first, so a node that has been replaced can commit nothing.

mod life_file;
mod notices;
mod pulse;
mod roster;
mod schema_lock;

use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::SetOnce;

use self::life_file::LifeFile;
pub(crate) use self::{
    pulse::{HEARTBEAT, Pulse, Watch},
    roster::{Company, Roster},
    schema_lock::with_schema_lock,
};
use crate::{
    data::Value,
    error::{Error, ErrorKind, Result},
    store::{Query, Sql, Txn, despite_deadlocks},
};

const RETRY_DELAY: Duration = Duration::from_millis(250);

pub(crate) struct Seat {
    pub(crate) sql: Sql,
    pub(crate) number: i32,
    /// Unique in the realm.
    pub(crate) epoch: i64,
    /// Set before write-back first commits what may have frozen one of its players.
    pub(crate) may_have_parked: SetOnce<()>,
    lost: SetOnce<()>,
    life: i64,
    life_file: Mutex<Option<LifeFile>>,
}

/// A column of the seat that rises with each transaction of one writer.
#[derive(Clone, Copy)]
pub(crate) enum Counter {
    Position,
    SqlFirst,
}

impl Seat {
    /// Declares that SQL has every frame, which frees the seat and all the players that it holds.
    pub(crate) async fn vacate(&self) -> Result<()> {
        despite_deadlocks(|| self.try_vacate()).await
    }

    async fn try_vacate(&self) -> Result<()> {
        let txn = self.sql.begin().await?;
        // No more changes of its frozen players can come.
        let frozen = "UPDATE gamenode_frozen SET stage = 1 WHERE seat = ? AND stage = 0";
        txn.execute(frozen, [Value::Int(self.number.into())]).await?;
        self.leave_boards(&txn).await?;
        self.update(&txn, "journal = NULL, journal_epoch = 0").await?;
        txn.commit().await?;
        self.life_file.lock().take().into_iter().for_each(LifeFile::delete);
        Ok(())
    }

    /// For a node whose threads have ended: lets its machine know, as the end of the process would.
    pub(crate) fn die(&self) {
        self.life_file.lock().take();
    }

    async fn beat(&self) -> Result<()> {
        let txn = self.sql.begin().await?;
        self.update(&txn, "heartbeat = heartbeat + 1").await?;
        txn.commit().await
    }

    /// Runs a statement by itself, unless this node has been replaced. Returns the rows it found.
    pub(crate) async fn write(&self, text: &str, values: &[Value]) -> Result<u64> {
        despite_deadlocks(|| async {
            let txn = self.sql.begin().await?;
            let found = txn.execute(text, values.to_vec()).await?.rows_affected();
            self.commit(txn).await.map(|()| found)
        })
        .await
    }

    /// Commits unless this node has been replaced.
    pub(crate) async fn commit(&self, txn: Txn) -> Result<()> {
        // A shared lock fences as well, and lets transactions share one sync of the log.
        let lock = if txn.is_mysql() { " LOCK IN SHARE MODE" } else { "" };
        let text = format!("SELECT epoch FROM gamenode_seat WHERE seat = ? AND epoch = ?{lock}");
        if txn.query(text, self.key()).await?.is_empty() {
            return Err(self.lose());
        }
        self.send_notices(&txn).await?;
        txn.commit().await
    }

    /// Commits, moving `counter` along with the rows, unless this node has been replaced.
    ///
    /// If the database fails during the commit, this waits for it and checks the counter. So the
    /// outcome is unknown only when the seat is lost.
    pub(crate) async fn commit_counted(
        &self,
        txn: Txn,
        counter: Counter,
        from: u64,
        to: u64,
    ) -> Result<()> {
        if !self.advance(&txn, counter, from, to).await? {
            return Err(self.lose());
        }
        self.send_notices(&txn).await?;
        let doubt = match txn.commit().await {
            Err(error) if error.kind() == ErrorKind::Unknown => error,
            certain => return certain,
        };
        loop {
            match self.has_advanced(counter, from, to).await {
                Ok(true) => return Ok(()),
                Ok(false) => return Err(Error::unavailable(doubt)),
                Err(_) if self.is_lost() => return Err(doubt),
                Err(_) => tokio::time::sleep(RETRY_DELAY).await,
            }
        }
    }

    /// Asks SQL whether this node still has the seat.
    pub(crate) async fn confirm(&self) -> Result<()> {
        // The lock makes this wait for a take-over that is under way.
        let txn = self.sql.begin().await?;
        let lock = txn.for_update();
        let text = format!("SELECT epoch FROM gamenode_seat WHERE seat = ? AND epoch = ?{lock}");
        if txn.query(text, self.key()).await?.is_empty() { Err(self.lose()) } else { Ok(()) }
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

    /// The one check of a counter. Returns whether it stood at `from`, under this node's epoch.
    async fn advance(&self, txn: &Txn, counter: Counter, from: u64, to: u64) -> Result<bool> {
        let column = match counter {
            Counter::Position => "position",
            Counter::SqlFirst => "sql_first_count",
        };
        let text = format!(
            "UPDATE gamenode_seat SET {column} = ? WHERE {column} = ? AND seat = ? AND epoch = ?"
        );
        let values = [to.into(), from.into()].into_iter().chain(self.key());
        Ok(txn.execute(text, values).await?.rows_affected() > 0)
    }

    /// The row's lock makes this wait for a commit that the server is still working on.
    async fn has_advanced(&self, counter: Counter, from: u64, to: u64) -> Result<bool> {
        let txn = self.sql.begin().await?;
        for (value, verdict) in [(from, from == to), (to, true)] {
            if self.advance(&txn, counter, value, value).await? {
                return Ok(verdict);
            }
        }
        Err(self.lose())
    }

    /// A transaction does this last, so that it holds the seat's row only while it commits.
    async fn update(&self, txn: &Txn, set: &str) -> Result<()> {
        let text = format!("UPDATE gamenode_seat SET {set} WHERE seat = ? AND epoch = ?");
        let found = txn.execute(text, self.key()).await?.rows_affected();
        if found == 0 { Err(self.lose()) } else { Ok(()) }
    }

    fn key(&self) -> [Value; 2] {
        [self.number.into(), self.epoch].map(Value::Int)
    }
}
