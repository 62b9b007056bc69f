//! The duty of writing a board's zsets, which one node has at a time.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::task::AbortHandle;

use super::{
    live::Live,
    sql::Membership,
    zset::{Head, Mirror},
};
use crate::{clock::Clock, config::WriteBackConfig, error::Result, seat::Seat, store::Redis};

pub(super) struct Duty {
    pub(super) live: Arc<Live>,
    pub(super) seat: Arc<Seat>,
    pub(super) clock: Clock,
    pub(super) redis: Option<Redis>,
    pub(super) pace: WriteBackConfig,
    pub(super) held: Mutex<Option<(Arc<Head>, AbortHandle)>>,
}

impl Duty {
    /// Takes the duty if it is free, or leaves it to a node that has the index. `writer` is the
    /// seat that SQL says has it, and `sealed` where complete zsets stopped.
    pub(super) async fn review(
        &self,
        writer: Option<i32>,
        sealed: Option<(i64, i64)>,
    ) -> Result<()> {
        let Some(redis) = &self.redis else { return Ok(()) };
        let (member, mut mine) = (self.member(), writer == Some(self.seat.number));
        let defers =
            !self.live.is_indexed() && member.others(&self.seat.sql).await?.contains(&true);
        if defers && mine {
            self.held.lock().take().into_iter().for_each(|(_, mirror)| mirror.abort());
            self.live.moves.lock().give_up();
            member.release_zsets().await?;
        } else if !defers && writer.is_none() {
            mine = member.claim_zsets(sealed.map(|(build, _)| build)).await?;
        }
        if mine && !defers && !self.is_held() {
            let sealed = sealed.filter(|_| writer.is_none());
            if sealed.is_some() {
                *self.live.moves.lock() = Default::default();
            }
            let (seat, clock) = (self.seat.clone(), self.clock.clone());
            let mirror = Mirror::new(self.live.clone(), redis, seat, clock, self.pace);
            let head = mirror.head();
            *self.held.lock() = Some((head, actix::spawn(mirror.run(sealed)).abort_handle()));
        } else if !self.is_held() && !self.live.is_indexed() {
            self.live.loaded.set(()).ok();
        }
        Ok(())
    }

    pub(super) fn is_held(&self) -> bool {
        self.held.lock().is_some()
    }

    /// Writes the moves so far, if that is this node's duty. Fails while Redis is down.
    pub(super) async fn flush(&self) -> Result<()> {
        while self.is_held() {
            // The duty may pass on meanwhile.
            let patience = std::time::Duration::from_secs(10);
            if let Ok(flushed) = tokio::time::timeout(patience, self.live.mirror.request()).await {
                return flushed;
            }
        }
        Ok(())
    }

    /// Lets the next start keep the zsets. They must have every score.
    pub(super) async fn seal(&self) -> Result<()> {
        let position = self.held.lock().as_ref().map(|(head, _)| head.position());
        match position {
            Some(position) => self.member().seal_zsets(position).await,
            None => Ok(()),
        }
    }

    pub(super) fn member(&self) -> Membership<'_> {
        Membership { seat: &self.seat, rules: &self.live.rules }
    }
}
