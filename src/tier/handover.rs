//! The two ends of a hand-over. It goes through SQL, so that it works without Redis.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use itertools::Itertools;

use super::{
    Residents, Tiers,
    presence::{Holder, Presence, Wanted},
};
use crate::{
    data::PlayerId,
    error::{Error, Result},
    store::Query,
};

/// How long whoever has `waited` for a player rests before he tries again.
pub(super) fn retry_delay(waited: Duration) -> Duration {
    (waited / 8).clamp(Duration::from_millis(20), Duration::from_millis(500))
}

/// What he is told when he gives up.
pub(super) fn still_held(root: &str, id: PlayerId, holder: Holder, waited: Duration) -> Error {
    let by = match holder {
        Holder::Node { .. } => {
            "a node that does not answer; if it is dead, he is free once a running node has \
             applied its journal"
        }
        Holder::Program { .. } => "another program, until it releases him or its hold runs out",
    };
    Error::unavailable(format_args!(
        "after {waited:?} (tiers.handover_timeout), {root} {id} is still held by {by}"
    ))
}

impl Tiers {
    /// Has the players of this node let go whom others wait for.
    pub(super) async fn answer_requests(&self, homes: &[Arc<dyn Residents>]) -> Result<()> {
        let asked_at = Instant::now();
        let text = "SELECT root, id, wanted FROM gamenode_presence WHERE wanted > 0 AND holder = ?";
        let requests: Vec<(String, PlayerId, i64)> =
            self.seat.sql.rows(text, [self.seat.epoch.into()]).await?;
        for home in homes {
            let (root, mut refused) = (home.root().name(), Vec::new());
            for (_, id, code) in requests.iter().filter(|(name, ..)| name == root) {
                if Wanted::from_code(*code).is_some_and(|by| !home.let_go(*id, by, asked_at)) {
                    refused.push(*id);
                }
            }
            if !refused.is_empty() {
                refused.sort_unstable();
                self.refuse_updates(root, &refused).await?;
            }
        }
        Ok(())
    }

    async fn refuse_updates(&self, root: &str, ids: &[PlayerId]) -> Result<()> {
        let txn = self.seat.sql.begin().await?;
        let asked = (Some(Holder::Node { epoch: self.seat.epoch }), Some(Wanted::ForUpdate));
        let players = Presence::lock(&txn, root, ids).await?.into_iter();
        let still = players.filter(|player| (player.holder, player.wanted) == asked);
        Wanted::Refused.store(&txn, root, &still.map(|player| player.id).collect_vec()).await?;
        txn.commit().await
    }
}
