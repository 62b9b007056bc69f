//! The keys that players have moved to lately.
//!
//! A reader finds a player's member through his row in SQL. But SQL and the zsets are written at
//! their own pace, and may never agree on a player who keeps scoring. So each move is also noted
//! by id, until SQL has had the time to catch up. A note is a hint, which the reader checks against
//! the zsets. Noting everybody for good would nearly double the board's size in Redis.

use std::time::{Duration, Instant};

use redis::{Cmd, Pipeline};

use super::{Head, Zsets, member};
use crate::{
    board::{key::Key, moves::Move},
    config::WriteBackConfig,
    data::PlayerId,
    error::Result,
};

/// Writing takes its time, however small the write-back window is set.
const LEAST_LIFETIME: Duration = Duration::from_secs(1);

/// The writer's end. It fills two hashes in turn, so that forgetting is one `UNLINK`.
pub(super) struct Recent {
    /// A note lasts at least this long.
    lifetime: Duration,
    current: usize,
    since: Instant,
}

impl Recent {
    pub(super) fn new(pace: WriteBackConfig) -> Self {
        Self { lifetime: pace.max_delay.max(LEAST_LIFETIME), current: 0, since: Instant::now() }
    }

    /// Forgets the older notes, if their time is up.
    pub(super) async fn age(&mut self, head: &Head) {
        if self.since.elapsed() >= self.lifetime {
            (self.current, self.since) = (1 - self.current, Instant::now());
            let older = &head.zsets.recent()[self.current];
            head.ask::<()>(redis::pipe().unlink(older).ignore()).await;
        }
    }

    /// Adds the notes of `moves` to the transaction that makes them.
    pub(super) fn note(&self, zsets: &Zsets, moves: &[Move], commands: &mut Pipeline) {
        let hashes = zsets.recent();
        let mut arrivals = moves.iter().filter_map(|step| step.new).peekable();
        if arrivals.peek().is_some() {
            let mut set = Cmd::with_capacity(2 + 2 * moves.len(), 32 * moves.len());
            set.arg("HSET").arg(&hashes[self.current]);
            for key in arrivals {
                let (score, mut note) = member::encode(zsets.scale, key);
                note.extend_from_slice(&score.to_be_bytes());
                set.arg(key.player()).arg(&note[..]);
            }
            commands.add_command(set).ignore();
        }
        // Nothing may be left of a player who has been erased.
        let departures = moves.iter().filter(|step| step.new.is_none());
        let gone: Vec<_> = departures.filter_map(|step| Some(step.old?.player())).collect();
        for hash in hashes.iter().filter(|_| !gone.is_empty()) {
            commands.hdel(hash, &gone).ignore();
        }
    }
}

/// The keys that have been noted for a player. The zsets have one of them at most.
pub(super) async fn keys_of(zsets: &Zsets, player: PlayerId) -> Result<Vec<Key>> {
    let [first, second] = zsets.recent();
    let notes: Vec<Option<Vec<u8>>> =
        zsets.link.run(redis::pipe().hget(first, player).hget(second, player)).await?;
    let read = |note: &Vec<u8>| {
        let (member, score) = note.split_last_chunk()?;
        member::decode(zsets.scale, f64::from_be_bytes(*score), member)
    };
    Ok(notes.iter().flatten().filter_map(read).filter(|key| key.player() == player).collect())
}
