//! Writes a sorted spool to SQL, a batch of players to a transaction.

use std::{collections::VecDeque, sync::Arc};

use foldhash::HashMap;
use itertools::Itertools;
use tokio::task::{JoinHandle, yield_now};

use super::{
    ImportReport, Target,
    bookmark::Bookmark,
    spool::{Merge, Numbered, Spool},
};
use crate::{
    data::{PlayerId, Row},
    error::{Error, Result},
    store::{Query, Txn, Writes},
};

/// MySQL runs a connection's statements on one core. SQLite has one writer.
const MYSQL_TRANSACTIONS: usize = 2;
/// A transaction ends at either limit.
const BATCH_PLAYERS: usize = 32_768;
const BATCH_TEXT_BYTES: usize = 8 << 20;
/// The seat's heartbeat shares this thread, as do the transactions that keep the server busy.
const ROWS_PER_TURN: u64 = 256;

/// The rows to write for some players, whom no other batch has.
#[derive(Default)]
struct Batch {
    new_players: Vec<Row>,
    scores: Vec<Row>,
}

/// A batch that is being written.
struct UnderWay {
    txn: JoinHandle<Result<Txn>>,
    last_id: PlayerId,
    rows_through_it: u64,
}

pub(super) struct Load<'a> {
    target: &'a Arc<Target>,
    bookmark: &'a Bookmark,
    rows: Merge<'a>,
    board_was_empty: bool,
    report: ImportReport,
}

impl<'a> Load<'a> {
    /// Writes the rows past the bookmark. `progress` is told how many of them are committed.
    pub(super) async fn run(
        target: &'a Arc<Target>,
        spool: &'a Spool,
        bookmark: &'a Bookmark,
        progress: impl Fn(u64),
    ) -> Result<ImportReport> {
        let (sql, seat) = (&target.stores.sql, &target.stores.seat);
        let at_once = if sql.is_mysql() { MYSQL_TRANSACTIONS } else { 1 };
        // One walk goes ahead for the ids to look up, so no player's rows are ever held together.
        let mut scout = spool.merge(bookmark.done_through)?;
        let mut load = Self {
            target,
            bookmark,
            rows: spool.merge(bookmark.done_through)?,
            board_was_empty: target.board.is_empty().await?,
            report: ImportReport::default(),
        };
        let mut under_way = VecDeque::new();
        loop {
            let ids = next_players(&mut scout).await?;
            let batch = load.fold(&ids).await?;
            // Commits go in order, so that the bookmark divides what is done from what is not.
            while (under_way.len() >= at_once || ids.is_empty())
                && let Some(mut oldest) = under_way.pop_front()
            {
                let UnderWay { txn, last_id, rows_through_it } = &mut oldest;
                let txn = txn.await.map_err(|_| Error::stopped())??;
                bookmark.commit(seat, txn, *last_id, *rows_through_it).await?;
                progress(*rows_through_it);
            }
            let Some(&last_id) = ids.last() else { return Ok(load.report) };
            let txn = tokio::spawn(batch.write(target.clone()));
            under_way.push_back(UnderWay { txn, last_id, rows_through_it: load.report.rows });
        }
    }

    /// Applies the rows of `ids`, who are next in the walk, to what SQL has of them.
    async fn fold(&mut self, ids: &[PlayerId]) -> Result<Batch> {
        let Target { stores, board, root, .. } = &**self.target;
        let known = root.find(&stores.sql, ids).await?;
        let mut stored = HashMap::default();
        if !self.board_was_empty && !known.is_empty() {
            let known = ids.iter().copied().filter(|id| known.contains(id)).collect_vec();
            stored = board.stored(&stores.sql, &known).await?;
        }

        let mut batch = Batch::default();
        for &id in ids {
            let (before, mut after, mut nickname) = (stored.remove(&id), None, None);
            while let Some(Numbered { number, row }) = self.rows.next_if(|next| next == id)? {
                let stamp_micros = self.bookmark.first_stamp_micros + number.cast_signed();
                let moved =
                    board.fold(after.as_ref().or(before.as_ref()), &row.to_score()?, stamp_micros);
                after = moved.map_err(|error| error.during(format_args!("player {id}")))?.or(after);
                nickname = [row.nickname, nickname]
                    .into_iter()
                    .flatten()
                    .find_or_first(|name| !name.is_empty());
                self.report.rows += 1;
                take_turns(self.report.rows).await;
            }
            batch.scores.extend(after.map(|standing| board.row(id, &standing)));
            batch.new_players.extend((!known.contains(&id)).then(|| root.row(id, nickname)));
        }
        self.report.players += ids.len() as u64;
        self.report.new_players += batch.new_players.len() as u64;
        Ok(batch)
    }
}

impl Batch {
    async fn write(self, target: Arc<Target>) -> Result<Txn> {
        let txn = target.stores.sql.begin().await?;
        Writes::insert(&txn, &target.root.layout, &self.new_players.iter().collect_vec()).await?;
        Writes::put(&txn, target.board.layout(), &self.scores.iter().collect_vec()).await?;
        Ok(txn)
    }
}

/// After a failure, the batches behind it are rolled back.
impl Drop for UnderWay {
    fn drop(&mut self) {
        self.txn.abort();
    }
}

/// Passes over the rows of the next batch, and returns its players.
async fn next_players(scout: &mut Merge<'_>) -> Result<Vec<PlayerId>> {
    let (mut ids, mut text_bytes) = (Vec::new(), 0);
    for count in 1.. {
        let last = ids.last().copied();
        let has_room = ids.len() < BATCH_PLAYERS && text_bytes < BATCH_TEXT_BYTES;
        let Some(next) = scout.next_if(|id| has_room || Some(id) == last)? else { break };
        text_bytes += next.text_bytes();
        ids.extend((Some(next.row.id) != last).then_some(next.row.id));
        take_turns(count).await;
    }
    Ok(ids)
}

async fn take_turns(rows_done: u64) {
    if rows_done.is_multiple_of(ROWS_PER_TURN) {
        yield_now().await;
    }
}

/// Refuses the import if it has a missing player who could not be created.
pub(super) async fn check_newcomers(
    target: &Target,
    spool: &Spool,
    longest_id: PlayerId,
) -> Result<()> {
    let Some(obstacle) = target.root.obstacle(longest_id) else { return Ok(()) };
    let mut scout = spool.merge(None)?;
    loop {
        let ids = next_players(&mut scout).await?;
        let known = target.root.find(&target.stores.sql, &ids).await?;
        match ids.iter().find(|id| !known.contains(id)) {
            None if ids.is_empty() => return Ok(()),
            None => {}
            Some(id) => {
                return Err(Error::invalid(format_args!(
                    "player {id} is missing and cannot be created: {obstacle}, or create the \
                     players in the game first; nothing was imported"
                )));
            }
        }
    }
}
