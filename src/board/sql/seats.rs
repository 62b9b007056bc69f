//! The seats that keep a board: how far each has flushed, and which one writes the zsets.

use crate::{board::rules::BoardRules, data::Value, error::Result, seat::Seat, store::Query};

/// One seat's part in one board. Vacating the seat ends it.
#[derive(Clone, Copy)]
pub(in crate::board) struct Membership<'a> {
    pub(in crate::board) seat: &'a Seat,
    pub(in crate::board) rules: &'a BoardRules,
}

impl Membership<'_> {
    /// From now on the seat is told of other seats' scores, and `season` is not frozen without it.
    pub(in crate::board) async fn join(self, season: u32, indexed: bool) -> Result<()> {
        let text = "REPLACE INTO gamenode_seat_season (season, has_index, seat, board) VALUES (?, ?, ?, ?)";
        self.write(text, &[i64::from(season).into(), i64::from(indexed).into()]).await?;
        self.seat.outwait_commits().await
    }

    /// Declares that SQL has all of this seat's scores from before `season`.
    pub(in crate::board) async fn flushed_up_to(self, season: u32) -> Result<()> {
        let text = "UPDATE gamenode_seat_season SET season = ? WHERE seat = ? AND board = ?";
        self.write(text, &[i64::from(season).into()]).await.map(drop)
    }

    /// Whether every seat has flushed past the close of `season`.
    pub(in crate::board) async fn all_have_flushed(self, season: u32) -> Result<bool> {
        let text = "SELECT seat FROM gamenode_seat_season WHERE board = ? AND season <= ?";
        let values = [self.rules.name.as_str().into(), Value::Int(season.into())];
        Ok(self.seat.sql.query(text, values).await?.is_empty())
    }

    /// For each other seat, whether it can write the zsets from an index.
    pub(in crate::board) async fn others(self, db: &impl Query) -> Result<Vec<bool>> {
        let text = "SELECT has_index FROM gamenode_seat_season WHERE seat <> ? AND board = ?";
        db.rows(text, self.key()).await
    }

    /// Becomes the writer of the zsets if there is none. Until it has built its own, readers
    /// believe only those of `build`.
    pub(in crate::board) async fn claim_zsets(self, build: Option<i64>) -> Result<bool> {
        let text = "UPDATE gamenode_board SET zsets_build = ?, zsets_writer = ? \
                    WHERE board = ? AND zsets_writer IS NULL";
        Ok(self.write(text, &[build.into()]).await? > 0)
    }

    pub(in crate::board) async fn release_zsets(self) -> Result<()> {
        let text =
            "UPDATE gamenode_board SET zsets_writer = NULL WHERE zsets_writer = ? AND board = ?";
        self.write(text, &[]).await.map(drop)
    }

    /// Records where the zsets stopped with every score in them, unless another seat may add more.
    pub(in crate::board) async fn seal_zsets(self, (build, sequence): (i64, i64)) -> Result<()> {
        let txn = self.seat.sql.begin().await?;
        let text = "UPDATE gamenode_board SET zsets_build = ?, zsets_sequence = ? WHERE board = ?";
        txn.execute(text, [build.into(), sequence.into(), self.rules.name.as_str().into()]).await?;
        // A seat that joins later than this look undoes the seal itself.
        if self.others(&txn).await?.is_empty() { self.seat.commit(txn).await } else { Ok(()) }
    }

    /// The statement's parameters are `first`, the seat and the board.
    async fn write(self, text: &str, first: &[Value]) -> Result<u64> {
        self.seat.write(text, &[first, &self.key()].concat()).await
    }

    fn key(self) -> [Value; 2] {
        [self.seat.own_number(), self.rules.name.as_str().into()]
    }
}
