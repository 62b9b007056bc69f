//! How far an import has come. It moves in the transaction that writes the rows, so that running
//! an interrupted import again counts each row once.

use crate::{
    data::{PlayerId, Value},
    error::Result,
    seat::Seat,
    store::{Query, Txn},
};

const THIS_IMPORT: &str = "WHERE board = ? AND fingerprint = ?";

/// A row of `gamenode_import`.
pub(super) struct Bookmark {
    key: [Value; 2],
    /// When the first row of the file counts as reached. Each later row is a microsecond later.
    pub(super) first_stamp_micros: i64,
    /// The highest id that an earlier run wrote.
    pub(super) done_through: Option<PlayerId>,
    /// How many rows that was.
    pub(super) done_rows: u64,
}

impl Bookmark {
    /// Finds the bookmark of an interrupted import of the same rows, or makes one.
    pub(super) async fn open(
        seat: &Seat,
        board: &str,
        fingerprint: i64,
        now_micros: i64,
    ) -> Result<Self> {
        let key = [board.into(), fingerprint.into()];
        let find = format!(
            "SELECT first_stamp, done_through, done_rows FROM gamenode_import {THIS_IMPORT}"
        );
        if let Some(row) = seat.sql.query(find, key.clone()).await?.first() {
            let (first_stamp_micros, done_through, done_rows) = row.try_get_many_by_index()?;
            return Ok(Self {
                key,
                first_stamp_micros,
                done_through,
                done_rows: i64::cast_unsigned(done_rows),
            });
        }
        let txn = seat.sql.begin().await?;
        let insert = "INSERT INTO gamenode_import (board, fingerprint, first_stamp, done_rows) \
                      VALUES (?, ?, ?, 0)";
        txn.execute(insert, key.clone().into_iter().chain([now_micros.into()])).await?;
        seat.commit(txn).await?;
        Ok(Self { key, first_stamp_micros: now_micros, done_through: None, done_rows: 0 })
    }

    /// Commits `txn`, with which this run has applied `rows` rows, through the player `id`.
    pub(super) async fn commit(
        &self,
        seat: &Seat,
        txn: Txn,
        id: PlayerId,
        rows: u64,
    ) -> Result<()> {
        let update =
            format!("UPDATE gamenode_import SET done_through = ?, done_rows = ? {THIS_IMPORT}");
        let done = [id.into(), (self.done_rows + rows).into()];
        txn.execute(update, done.into_iter().chain(self.key.clone())).await?;
        seat.commit(txn).await
    }

    /// Ends the import. After this the same rows would count anew.
    pub(super) async fn remove(&self, seat: &Seat) -> Result<()> {
        let txn = seat.sql.begin().await?;
        txn.execute(format!("DELETE FROM gamenode_import {THIS_IMPORT}"), self.key.clone()).await?;
        seat.commit(txn).await
    }
}
