//! Tells the other nodes whose scores a transaction writes, in that same transaction.
//!
//! A notice holds ids and no scores. Its reader looks them up, so their order does not matter.

use itertools::Itertools;

use super::Seat;
use crate::{
    data::{PlayerId, Value},
    error::Result,
    store::{Query, Txn},
};

/// Keeps a notice within a `BLOB`.
const PLAYERS_PER_NOTICE: usize = 8000;
const NOTICES_PER_READ: usize = 64;

/// Some of the notices that wait for one board of one seat.
#[derive(Default)]
pub(crate) struct Notices {
    ids: Vec<i64>,
    /// Those of the season that was asked for, each once.
    pub(crate) players: Vec<PlayerId>,
}

impl Notices {
    pub(crate) fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    pub(crate) fn may_have_more(&self) -> bool {
        self.ids.len() == NOTICES_PER_READ
    }
}

impl Seat {
    /// `txn` holds the seat's row. So a node that starts listening, and then waits for that row,
    /// either gets a notice or finds the scores committed.
    pub(super) async fn send_notices(&self, txn: &Txn) -> Result<()> {
        let mut boards = txn.scored.take();
        if boards.is_empty() {
            return Ok(());
        }
        let others = "SELECT board, seat FROM gamenode_seat_season WHERE seat <> ?";
        for listener in txn.query(others, [self.own_number()]).await? {
            let (board, seat): (String, i64) = listener.try_get_many_by_index()?;
            let Some(scores) = boards.get_mut(&board) else { continue };
            scores.sort_unstable();
            let seasons = scores.chunk_by(|left, right| left.0 == right.0);
            for part in seasons.flat_map(|season| season.chunks(PLAYERS_PER_NOTICE)).collect_vec() {
                let players =
                    Value::Bytes(part.iter().flat_map(|(_, id)| id.to_le_bytes()).collect());
                let insert = "INSERT INTO gamenode_score_notice (board, season, seat, players) \
                              VALUES (?, ?, ?, ?)";
                txn.execute(
                    insert,
                    [board.as_str().into(), part[0].0.into(), seat.into(), players],
                )
                .await?;
            }
        }
        Ok(())
    }

    /// Waits for the commits of other seats that began before this one listened.
    pub(crate) async fn outwait_commits(&self) -> Result<()> {
        let others = "SELECT seat FROM gamenode_seat WHERE seat <> ? AND journal_epoch <> 0";
        for other in self.sql.query(others, [self.own_number()]).await? {
            let txn = self.sql.begin().await?;
            let lock =
                format!("SELECT epoch FROM gamenode_seat WHERE seat = ?{}", txn.for_update());
            txn.query(lock, [Value::Int(other.try_get_by_index(0)?)]).await?;
            txn.commit().await?;
        }
        Ok(())
    }

    /// Those of later seasons wait until this node has opened them.
    pub(crate) async fn notices(&self, board: &str, season: u32) -> Result<Notices> {
        let text = format!(
            "SELECT id, season, players FROM gamenode_score_notice \
             WHERE seat = ? AND board = ? AND season <= ? ORDER BY id LIMIT {NOTICES_PER_READ}"
        );
        let (mut notices, wanted) = (Notices::default(), i64::from(season));
        for row in self.sql.query(text, [self.own_number(), board.into(), wanted.into()]).await? {
            let (id, season, players): (i64, i64, Vec<u8>) = row.try_get_many_by_index()?;
            notices.ids.push(id);
            if season == wanted {
                notices
                    .players
                    .extend(players.as_chunks().0.iter().copied().map(i64::from_le_bytes));
            }
        }
        notices.players.sort_unstable();
        notices.players.dedup();
        Ok(notices)
    }

    pub(crate) async fn delete_notices(&self, notices: &Notices) -> Result<()> {
        let txn = self.sql.begin().await?;
        let ids = notices.ids.iter().join(",");
        txn.run(&format!("DELETE FROM gamenode_score_notice WHERE id IN ({ids})")).await?;
        self.commit(txn).await
    }

    /// Takes a seat that is being vacated out of every board, and frees the zsets that it wrote.
    pub(super) async fn leave_boards(&self, txn: &Txn) -> Result<()> {
        for text in [
            "UPDATE gamenode_board SET zsets_writer = NULL WHERE zsets_writer = ?",
            "DELETE FROM gamenode_seat_season WHERE seat = ?",
            "DELETE FROM gamenode_score_notice WHERE seat = ?",
        ] {
            txn.execute(text, [self.own_number()]).await?;
        }
        Ok(())
    }

    pub(crate) fn own_number(&self) -> Value {
        Value::Int(self.number.into())
    }
}
