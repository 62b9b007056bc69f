//! The final standings of closed seasons, in `game_standing`.

use foldhash::HashMap;
use gamenode_entities::standing;
use parking_lot::Mutex;

use super::{Record, SeasonRows, layout};
use crate::{
    board::{Division, key::Key, query::Sorted},
    clock::Clock,
    data::{PlayerId, Row, Value},
    error::{Error, Result},
    seat::Seat,
    store::{Query, Select, Writes},
};

/// Stands for a player who has been erased. His line stays, so that the others keep their ranks.
pub(in crate::board) const ERASED: PlayerId = PlayerId::MIN;

const OF_SEASON: &str = "FROM game_standing WHERE board = ? AND season = ?";
const LINES_PER_TRANSACTION: u64 = 8192;

/// A closed season, for the length of one question.
pub(in crate::board) struct FinalStandings<'a> {
    rows: SeasonRows<'a>,
    size: u64,
    /// The binary searches of one question mostly visit the same lines.
    visited: Mutex<HashMap<u64, Key>>,
}

impl<'a> FinalStandings<'a> {
    pub(in crate::board) async fn open(rows: SeasonRows<'a>) -> Result<Self> {
        let text = format!("SELECT position {OF_SEASON} ORDER BY position DESC LIMIT 1");
        let size = rows.position(text, None).await?.map_or(0, |last| last + 1);
        Ok(Self { rows, size, visited: Mutex::default() })
    }

    async fn key_at(&self, position: u64) -> Result<Key> {
        if let Some(key) = self.visited.lock().get(&position) {
            return Ok(*key);
        }
        let key = self.slice(position, 1).await?[0];
        self.visited.lock().insert(position, key);
        Ok(key)
    }
}

impl Sorted for FinalStandings<'_> {
    fn size(&self) -> u64 {
        self.size
    }

    async fn before(&self, key: Key) -> Result<u64> {
        let (mut low, mut high) = (0, self.size);
        while low < high {
            let middle = low.midpoint(high);
            if self.key_at(middle).await? < key { low = middle + 1 } else { high = middle }
        }
        Ok(low)
    }

    async fn slice(&self, position: u64, count: u64) -> Result<Vec<Key>> {
        let (rows, end) = (self.rows, self.size.min(position + count));
        let text = format!(
            "SELECT {} {OF_SEASON} AND position >= ? AND position < ? ORDER BY position",
            rows.key_columns()
        );
        let values = rows.values().into_iter().chain([position.into(), end.into()]);
        let mut keys = Vec::new();
        for row in rows.sql.query(text, values).await? {
            let player: Option<PlayerId> = row.try_get_by_index(0)?;
            keys.extend(rows.read_key(&row, player.unwrap_or(ERASED))?);
        }
        if position + (keys.len() as u64) < end {
            return Err(Error::damaged(format_args!(
                "game_standing lacks lines of season {} of the board {}",
                rows.season, rows.rules.name
            )));
        }
        Ok(keys)
    }

    async fn locate(&self, player: PlayerId) -> Result<Option<(u64, Key)>> {
        let text = format!("SELECT position {OF_SEASON} AND player = ?");
        let Some(position) = self.rows.position(text, Some(player.into())).await? else {
            return Ok(None);
        };
        Ok(Some((position, self.key_at(position).await?)))
    }
}

impl SeasonRows<'_> {
    /// Writes the final standings of a season whose scores are all in SQL.
    ///
    /// They always come out the same, so a freeze that was cut short simply runs again.
    pub(in crate::board) async fn freeze(self, seat: &Seat, clock: &Clock) -> Result<()> {
        let ranks = self.load(clock, |_| ()).await?;
        let layout = layout::<standing::Column>("game_standing", &self.rules.root.table);
        for first in (0..ranks.len()).step_by(LINES_PER_TRANSACTION as usize) {
            let keys = ranks.keys(first, LINES_PER_TRANSACTION);
            let lines: Vec<_> = (first..).zip(keys).map(|(at, key)| self.line(at, key)).collect();
            let txn = self.sql.begin().await?;
            Writes::put(&txn, &layout, &lines.iter().collect::<Vec<_>>()).await?;
            seat.commit(txn).await?;
        }
        let txn = self.sql.begin().await?;
        let surplus = self.values().into_iter().chain([ranks.len().into()]);
        txn.execute(format!("DELETE {OF_SEASON} AND position >= ?"), surplus).await?;
        // Somebody may have been erased since the scores were read.
        // MariaDB would scan the whole season for an UPDATE with this as its subquery.
        let erased = "SELECT e.id FROM gamenode_erased e JOIN game_standing s ON s.player = e.id \
            WHERE s.board = ? AND s.season = ? AND e.root = ? AND NOT EXISTS (\
            SELECT 1 FROM game_ranking r WHERE r.board = s.board \
            AND r.season = s.season AND r.player = s.player)";
        let root = Value::from(self.rules.root.table.as_str());
        let erased = txn.query(erased, self.values().into_iter().chain([root])).await?;
        let erased =
            erased.iter().map(|row| Select::read_id(row, 0)).collect::<Result<Vec<_>>>()?;
        let unname =
            "UPDATE game_standing SET player = NULL WHERE board = ? AND season = ? AND player";
        Select::new(unname, self.values()).execute(&txn, &erased).await?;
        seat.commit(txn).await?;
        Record::set_frozen(seat, self.rules, self.season).await
    }

    /// The first position that a job has not finished.
    pub(in crate::board) async fn bookmark(self, job: &str) -> Result<u64> {
        let text = "SELECT position FROM gamenode_walk WHERE board = ? AND season = ? AND job = ?";
        Ok(self.position(text.into(), Some(job.into())).await?.unwrap_or_default())
    }

    pub(in crate::board) async fn set_bookmark(self, job: &str, position: u64) -> Result<()> {
        let text = "REPLACE INTO gamenode_walk (board, season, job, position) VALUES (?, ?, ?, ?)";
        let values = Vec::from_iter(self.values().into_iter().chain([job.into(), position.into()]));
        self.sql.write(&[(text, &values)]).await
    }

    async fn position(self, text: String, last: Option<Value>) -> Result<Option<u64>> {
        let position = self.sql.row(text, self.values().into_iter().chain(last)).await?;
        Ok(position.map(i64::cast_unsigned))
    }

    fn line(self, position: u64, key: Key) -> Row {
        let rest = [
            position.into(),
            key.player().into(),
            Division(key.division).to_string().into(),
            self.rules.scale.score(key).into(),
            self.rules.scale.subscore(key).into(),
            key.reached.into(),
        ];
        self.values().into_iter().chain(rest).collect()
    }
}
