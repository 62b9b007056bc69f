//! Compares a board's zsets with `game_ranking` while both change.
//!
//! Either may be ahead of the other by the write-back window. So a difference is only a suspect,
//! and counts when it has stood unchanged for longer than that.

use std::time::{Duration, Instant};

use itertools::Itertools;

use super::{Zsets, directory::Directory, member};
use crate::{
    board::{
        key::Key,
        rules::BoardRules,
        sql::{Record, SeasonRows},
    },
    config::Config,
    data::PlayerId,
    error::Result,
    store::{Redis, Sql},
};

const PAGE: usize = 1000;
/// Bounds the memory for a board that is wrong throughout.
const MOST_SUSPECTS: usize = 1_000_000;
const LOOK_INTERVAL: Duration = Duration::from_millis(250);
/// For following other nodes' scores, beyond their write-back and that of the zsets.
const SLACK: Duration = Duration::from_secs(3);

/// How the zsets of one board's open season compare with SQL.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct BoardChecked {
    /// The board's name.
    pub board: String,
    /// Whether Redis had zsets that readers use. Without them, a running node builds new ones.
    pub published: bool,
    /// Scores in SQL that were looked for.
    pub scores: u64,
    /// Scores that the zsets lack.
    pub missing: u64,
    /// Members of the zsets that are nobody's score.
    pub ghosts: u64,
}

/// A member of a bucket.
struct Entry {
    zset: String,
    member: Vec<u8>,
    score: f64,
}

struct Comparison<'a> {
    zsets: Zsets,
    rows: SeasonRows<'a>,
}

/// With `repair`, wrong zsets are withdrawn, which has the node that writes them build new ones.
pub(crate) async fn check_board(
    config: &Config,
    board: &str,
    sql: &Sql,
    redis: &Redis,
    repair: bool,
) -> Result<BoardChecked> {
    let rules = &BoardRules::from_config(config, board)?;
    let rows = SeasonRows { sql, rules, season: Record::read(sql, rules).await?.season };
    let comparison = Comparison { zsets: Zsets::new(redis, rules), rows };
    let checked = comparison.run(config.write_back.max_delay * 2 + SLACK).await?;
    let checked = BoardChecked { board: board.into(), ..checked.unwrap_or_default() };
    if repair && checked.missing + checked.ghosts > 0 {
        let Zsets { link, .. } = &comparison.zsets;
        link.run::<()>(redis::pipe().unlink(comparison.zsets.head()).ignore()).await?;
    }
    Ok(checked)
}

impl Comparison<'_> {
    /// Gives `None` if the zsets are not published throughout.
    async fn run(&self, patience: Duration) -> Result<Option<BoardChecked>> {
        let (mut missing, mut scores, mut next) = (Vec::new(), 0, Some(PlayerId::MIN));
        while let Some(first) = next.filter(|_| missing.len() < MOST_SUSPECTS) {
            let Some(directory) = self.directory().await? else { return Ok(None) };
            let keys;
            (keys, next) = self.rows.keys_from(first, PAGE as u64).await?;
            scores += keys.len() as u64;
            missing.extend(self.absent(&directory, keys).await?);
        }
        let Some(directory) = self.directory().await? else { return Ok(None) };
        let mut ghosts = self.scan(&directory).await?;

        let deadline = Instant::now() + patience;
        while !(missing.is_empty() && ghosts.is_empty()) && Instant::now() < deadline {
            tokio::time::sleep(LOOK_INTERVAL).await;
            let Some(directory) = self.directory().await? else { return Ok(None) };
            let stored = self.stored(missing.iter().map(|key| key.player())).await?;
            missing.retain(|key| stored.contains(key));
            missing = self.absent(&directory, missing).await?;
            let present = self.present(&ghosts).await?;
            let lasting = ghosts.into_iter().zip(present).filter(|(_, present)| *present);
            ghosts = self.foreign(&directory, lasting.map(|(entry, _)| entry).collect()).await?;
        }
        let (missing, ghosts) = (missing.len() as u64, ghosts.len() as u64);
        Ok(Some(BoardChecked { published: true, scores, missing, ghosts, board: String::new() }))
    }

    /// The published buckets, if they follow this season.
    async fn directory(&self) -> Result<Option<Directory<String>>> {
        type Head = (Option<String>, Option<i64>, Option<i64>, Option<Vec<u8>>);
        let (zsets, mut read) = (&self.zsets, redis::pipe());
        read.atomic().cmd("HMGET").arg(zsets.head()).arg(&["format", "build", "sequence", "lows"]);
        let (head, buckets): (Head, Vec<String>) =
            zsets.link.run(read.lrange(zsets.directory(), 0, -1)).await?;
        let (Some(format), Some(build), Some(sequence), Some(lows)) = head else { return Ok(None) };
        let record = Record::read(self.rows.sql, self.rows.rules).await?;
        let lows = super::directory::unpack_lows(&lows);
        let is_published = format == zsets.format(self.rows.season)
            && record.season == self.rows.season
            && record.is_followed_by(build, sequence)
            && lows.len() == buckets.len();
        Ok(is_published.then_some(Directory { lows, buckets, end: Key::LAST }))
    }

    /// The members of every bucket that SQL does not have.
    async fn scan(&self, directory: &Directory<String>) -> Result<Vec<Entry>> {
        let mut ghosts = Vec::new();
        for zset in &directory.buckets {
            let mut next = Some(0);
            while let Some(cursor) = next.filter(|_| ghosts.len() < MOST_SUSPECTS) {
                let mut scan = redis::pipe();
                scan.cmd("ZSCAN").arg(zset).arg(cursor).arg("COUNT").arg(PAGE);
                type Page = (u64, Vec<(Vec<u8>, f64)>);
                let ((cursor, members),): (Page,) = self.zsets.link.run(&scan).await?;
                next = (cursor != 0).then_some(cursor);
                let entry = |(member, score)| Entry { zset: zset.clone(), member, score };
                let entries = members.into_iter().map(entry).collect();
                ghosts.extend(self.foreign(directory, entries).await?);
            }
        }
        Ok(ghosts)
    }

    /// Those of `keys` that are not in their bucket.
    async fn absent(&self, directory: &Directory<String>, keys: Vec<Key>) -> Result<Vec<Key>> {
        let entry = |key: &Key| {
            let (score, member) = member::encode(self.zsets.scale, *key);
            let zset = &directory.buckets[directory.route(*key)?];
            Some(Entry { zset: zset.clone(), member: member.to_vec(), score })
        };
        let (routed, mut absent): (Vec<_>, Vec<_>) = keys
            .into_iter()
            .map(|key| entry(&key).map(|to| (key, to)).ok_or(key))
            .partition_result();
        let (keys, entries): (Vec<_>, Vec<_>) = routed.into_iter().unzip();
        let looked_up = keys.into_iter().zip(self.present(&entries).await?);
        absent.extend(looked_up.filter(|(_, present)| !present).map(|(key, _)| key));
        Ok(absent)
    }

    async fn present(&self, entries: &[Entry]) -> Result<Vec<bool>> {
        let mut present = Vec::new();
        for page in entries.chunks(PAGE) {
            let mut look = redis::pipe();
            for Entry { zset, member, .. } in page {
                look.zscore(zset, member);
            }
            let scores: Vec<Option<f64>> = self.zsets.link.run(&look).await?;
            present
                .extend(page.iter().zip(scores).map(|(entry, score)| score == Some(entry.score)));
        }
        Ok(present)
    }

    /// Those of `entries` that are not a score of SQL in its right bucket.
    async fn foreign(
        &self,
        directory: &Directory<String>,
        mut entries: Vec<Entry>,
    ) -> Result<Vec<Entry>> {
        let key = |entry: &Entry| {
            let key = member::decode(self.zsets.scale, entry.score, &entry.member)?;
            (directory.buckets[directory.route(key)?] == entry.zset).then_some(key)
        };
        let stored = self.stored(entries.iter().filter_map(key).map(Key::player)).await?;
        entries.retain(|entry| !key(entry).is_some_and(|key| stored.contains(&key)));
        Ok(entries)
    }

    async fn stored(
        &self,
        players: impl Iterator<Item = PlayerId>,
    ) -> Result<std::collections::BTreeSet<Key>> {
        let ids = players.sorted_unstable().dedup().collect_vec();
        let standings = self.rows.standings(self.rows.sql, &ids).await?;
        Ok(standings.iter().filter_map(|(id, row)| self.rows.rules.key(*id, row)).collect())
    }
}
