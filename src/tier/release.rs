//! Lets players go.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use super::{
    Tiers,
    presence::{Holder, Presence},
};
use crate::{
    data::{PlayerId, Root},
    error::Result,
    hashes::Version,
    pending::Reply,
};

/// Gives up a player whose changes are all in SQL. It is tried until SQL has recorded it.
pub(crate) struct Release {
    pub(crate) root: Arc<Root>,
    pub(crate) id: PlayerId,
    /// What his hashes carry, if they are current.
    pub(crate) version: Option<Version>,
    /// Without it, what the claim wrote stands.
    pub(crate) active_until: Option<i64>,
    /// Answered after the first try.
    pub(crate) reply: Option<Reply<()>>,
}

impl Tiers {
    /// `releases` are of one root. Repeating them does no harm.
    pub(super) async fn release(&self, root: &Root, releases: &[Release]) -> Result<()> {
        let by_id: HashMap<_, _> = releases.iter().map(|release| (release.id, release)).collect();
        let ids = by_id.keys().copied().sorted_unstable().collect_vec();
        let txn = self.seat.sql.begin().await?;
        let mut players = Presence::lock(&txn, root.name(), &ids).await?;
        players.retain(|player| player.holder == Some(Holder::Node { epoch: self.seat.epoch }));
        for player in &mut players {
            let Release { version, active_until, .. } = *by_id[&player.id];
            let free = Presence::free(player.id, active_until.unwrap_or(player.active_until));
            *player = Presence { version, ..free };
        }
        Presence::store(&txn, root.name(), &players).await?;
        self.seat.commit(txn).await
    }
}
