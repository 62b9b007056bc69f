//! Brings the scores that other seats commit into this node's board.

use std::time::Duration;

use tokio::time::sleep;

use super::keeper::{Keeper, RETRY_DELAY};
use crate::{data::PlayerId, error::Result};

const POLL: Duration = Duration::from_millis(200);
/// Queries wait while this many are applied.
const PLAYERS_PER_STEP: usize = 1024;

impl Keeper {
    pub(super) async fn follow(self) {
        while !self.seat.is_lost() {
            let round = self.live.follower.next(POLL).await;
            match self.read_notices().await {
                Ok(()) => self.live.follower.finish(round),
                Err(error) => {
                    tracing::debug!(board = self.live.rules.name, %error, "cannot follow other nodes");
                    self.live.follower.fail(error);
                    sleep(RETRY_DELAY).await;
                }
            }
        }
    }

    /// Makes the board agree with SQL about these players, except any who score here meanwhile.
    ///
    /// `caught_up` must resolve when SQL has whatever the board has shown of them so far.
    pub(super) async fn reread(
        &self,
        ids: &[PlayerId],
        caught_up: impl Future<Output = Result<()>>,
    ) -> Result<()> {
        let (live, season) = (&self.live, self.live.season());
        let watch = live.watch(ids).await;
        caught_up.await?;
        for ids in ids.chunks(PLAYERS_PER_STEP) {
            let stored = self.rows(season).standings(&self.seat.sql, ids).await?;
            watch.apply(season, ids.iter().map(|id| (*id, stored.get(id))));
        }
        Ok(())
    }

    async fn read_notices(&self) -> Result<()> {
        let (live, host) = (&self.live, self.live.host()?);
        loop {
            let notices = self.seat.notices(&live.rules.name, live.season()).await?;
            if notices.is_empty() {
                return Ok(());
            }
            let ids = &notices.players;
            if live.is_indexed() {
                // A score from before a player left this node must not pass for a newer one.
                host.shown().await?;
                let caught_up = async {
                    let has_moved_here = host.holds_any(&live.rules.root.table, ids);
                    if has_moved_here { host.settle(true).await } else { Ok(()) }
                };
                self.reread(ids, caught_up).await?;
            } else if self.duty.is_held() && !ids.is_empty() {
                self.take_up_index();
            }
            self.seat.delete_notices(&notices).await?;
            if !notices.may_have_more() {
                return Ok(());
            }
        }
    }

    /// To move another node's player in the zsets takes his old key, which only an index has.
    fn take_up_index(&self) {
        let (keeper, season) = (self.clone(), self.live.begin_loading());
        tracing::warn!(board = self.live.rules.name, "no node has the index, so this one loads it");
        tokio::spawn(async move {
            keeper.live.host()?.settle(true).await?;
            keeper.load(season).await;
            Result::<()>::Ok(())
        });
    }
}
