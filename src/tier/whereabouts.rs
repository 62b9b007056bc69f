//! Who holds whom, for those who send players mail.

use foldhash::HashMap;
use itertools::Itertools;

use super::{
    Tiers,
    load::existing,
    presence::{Holder, Presence, SWEPT},
};
use crate::{
    data::{PlayerId, Root},
    error::Result,
    store::Txn,
};

/// Which node has a player in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Whereabouts {
    Here,
    Elsewhere,
    Nowhere,
}

impl Tiers {
    /// Where each of `ids` is. It may change at once.
    pub(crate) async fn locate(
        &self,
        root: &Root,
        ids: &[PlayerId],
    ) -> Result<HashMap<PlayerId, Whereabouts>> {
        Ok(self.whereabouts(ids, &Presence::peek(&self.seat.sql, root.name(), ids).await?))
    }

    /// Like `locate`, and keeps them there until `txn` ends. `ids` are in order. It may lose a race.
    pub(crate) async fn pin(
        &self,
        txn: &Txn,
        root: &Root,
        ids: &[PlayerId],
    ) -> Result<HashMap<PlayerId, Whereabouts>> {
        let known = Presence::lock(txn, root.name(), ids).await?;
        let has_row: foldhash::HashSet<_> = known.iter().map(|player| player.id).collect();
        // Only a row can be locked. A first claim that is under way fails on this one, and retries.
        let unknown = ids.iter().copied().filter(|id| !has_row.contains(id)).collect_vec();
        let new = existing(txn, root, &unknown).await?.into_iter();
        let new = new.map(|id| Presence::free(id, SWEPT)).collect_vec();
        Presence::insert(txn, root.name(), &new).await?;
        Ok(self.whereabouts(ids, &known))
    }

    fn whereabouts(&self, ids: &[PlayerId], known: &[Presence]) -> HashMap<PlayerId, Whereabouts> {
        let held = known.iter().filter_map(|player| match player.holder? {
            Holder::Node { epoch } if epoch == self.seat.epoch => {
                Some((player.id, Whereabouts::Here))
            }
            Holder::Node { .. } => Some((player.id, Whereabouts::Elsewhere)),
            Holder::Program { .. } => None,
        });
        ids.iter().map(|&id| (id, Whereabouts::Nowhere)).chain(held).collect()
    }
}
