//! Reads `game_ranking`.

use foldhash::HashMap;
use futures_util::TryStreamExt;
use sea_orm::{QueryResult, Statement, StreamTrait};

use crate::{
    board::{
        Division, Standing,
        details::Texts,
        key::Key,
        ranks::{Ranks, RanksBuilder},
        rules::BoardRules,
    },
    clock::Clock,
    data::{PlayerId, Value},
    error::{Error, Result},
    store::{Query, Select, Sql, quote},
};

const OF_SEASON: &str = "FROM game_ranking WHERE board = ? AND season = ?";
/// A load reports, and lets the thread's other tasks run, after this many rows.
const ROWS_PER_TURN: u64 = 4096;

/// The scores of one board in one season.
#[derive(Clone, Copy)]
pub(in crate::board) struct SeasonRows<'a> {
    pub(in crate::board) sql: &'a Sql,
    pub(in crate::board) rules: &'a BoardRules,
    pub(in crate::board) season: u32,
}

impl SeasonRows<'_> {
    /// Reads them all as of one instant. `progress` gets the number read so far.
    pub(in crate::board) async fn load(
        self,
        clock: &Clock,
        progress: impl Fn(u64),
    ) -> Result<Ranks> {
        let (reader, _) = self.sql.pools();
        let text = format!("SELECT {} {OF_SEASON} AND NOT hidden", self.key_columns());
        let values = self.values().map(Into::into);
        let statement = Statement::from_sql_and_values(reader.get_database_backend(), text, values);
        let mut rows = reader.stream_raw(statement).await?;
        let (mut builder, mut count, mut latest) = (RanksBuilder::new(self.rules.scale), 0, 0);
        while let Some(row) = rows.try_next().await? {
            let Some(key) = self.read_key(&row, row.try_get_by_index(0)?)? else { continue };
            builder.push(key);
            (count, latest) = (count + 1, key.reached.max(latest));
            if count % ROWS_PER_TURN == 0 {
                progress(count);
                tokio::task::yield_now().await;
            }
        }
        drop(rows);
        progress(count);
        clock.witness(latest.cast_signed());
        tokio::task::spawn_blocking(|| builder.finish()).await.map_err(|_| Error::stopped())
    }

    /// The keys among the next `count` rows by id, and the id to go on from if there may be more.
    pub(in crate::board) async fn keys_from(
        self,
        first: PlayerId,
        count: u64,
    ) -> Result<(Vec<Key>, Option<PlayerId>)> {
        let columns = self.key_columns();
        let text = format!(
            "SELECT {columns} {OF_SEASON} AND player >= ? AND NOT hidden ORDER BY player LIMIT {count}"
        );
        let (mut keys, mut next) = (Vec::new(), None);
        for row in self.sql.query(text, self.values().into_iter().chain([first.into()])).await? {
            let player: PlayerId = row.try_get_by_index(0)?;
            keys.extend(self.read_key(&row, player)?);
            next = player.checked_add(1);
        }
        Ok((keys, next))
    }

    /// Whether there are more than `count` rows.
    pub(in crate::board) async fn exceed(self, count: u64) -> Result<bool> {
        let text = format!("SELECT player {OF_SEASON} LIMIT 1 OFFSET {count}");
        Ok(!self.sql.query(text, self.values()).await?.is_empty())
    }

    /// Everybody who has a row.
    pub(in crate::board) async fn players(self) -> Result<Vec<PlayerId>> {
        self.sql.rows(format!("SELECT player {OF_SEASON}"), self.values()).await
    }

    pub(in crate::board) async fn standings(
        self,
        db: &impl Query,
        ids: &[PlayerId],
    ) -> Result<HashMap<PlayerId, Standing>> {
        let columns = "player, division, score, subscore, reached, hidden, metadata";
        let select = Select::new(format!("SELECT {columns} {OF_SEASON} AND player"), self.values());
        let mut standings = HashMap::default();
        for row in select.fetch(db, ids).await? {
            let (player, division, score, subscore, reached_micros, hidden, metadata): (
                _,
                String,
                _,
                _,
                _,
                _,
                Option<String>,
            ) = row.try_get_many_by_index()?;
            let Ok(division) = division.parse() else { continue };
            let metadata = metadata.map(Into::into);
            standings.insert(
                player,
                Standing { division, score, subscore, reached_micros, hidden, metadata },
            );
        }
        Ok(standings)
    }

    /// The names of those of `ids` who exist.
    pub(in crate::board) async fn nicknames(self, ids: &[PlayerId]) -> Result<Texts> {
        let root = &self.rules.root;
        let (id, name) = (quote(&root.id), root.nickname.as_deref().map_or("''".into(), quote));
        let head = format!("SELECT {id}, {name} FROM {} WHERE {id}", quote(&root.table));
        let rows = Select::new(head, []).fetch(self.sql, ids).await.map_err(|error| {
            error.during(format_args!("reading the columns under [roots.{}]", root.table))
        })?;
        let named = rows.iter().map(|row| {
            let name: Option<String> = row.try_get_by_index(1)?;
            Ok((Select::read_id(row, 0)?, name.unwrap_or_default().into()))
        });
        named.collect()
    }

    /// The board and the season.
    pub(super) fn values(self) -> [Value; 2] {
        [self.rules.name.as_str().into(), i64::from(self.season).into()]
    }

    /// Only those that the board has, because decoding is most of a load.
    pub(super) fn key_columns(self) -> String {
        let subscore = if self.rules.scale.subscore_order.is_some() { ", subscore" } else { "" };
        let division = if self.rules.scale.divided { ", division" } else { "" };
        format!("player, score, reached{subscore}{division}")
    }

    /// A row that was filled from a column which is no division has no key.
    pub(super) fn read_key(self, row: &QueryResult, player: PlayerId) -> Result<Option<Key>> {
        let (scale, mut next) = (self.rules.scale, 3);
        let (mut subscore, mut division) = (0.0, Division::default());
        if scale.subscore_order.is_some() {
            (subscore, next) = (row.try_get_by_index(next)?, next + 1);
        }
        if scale.divided {
            let Ok(valid) = row.try_get_by_index::<String>(next)?.parse() else { return Ok(None) };
            division = valid;
        }
        let pair = (row.try_get_by_index(1)?, subscore);
        Ok(Some(scale.key(player, division, pair, row.try_get_by_index(2)?)))
    }
}
