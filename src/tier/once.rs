//! Loads the keys of updates that run once, and clears SQL of those that have expired.

use std::{sync::Arc, time::Duration};

use super::{
    Tiers,
    load::{RowsByPlayer, read_table},
};
use crate::{
    data::{PlayerId, Root, Value},
    error::Result,
    store::{Query, Select, Txn},
};

pub(crate) const ONCE_TABLE: &str = "gamenode_once";
const SWEEP_INTERVAL: Duration = Duration::from_secs(60);
const KEYS_PER_STEP: u64 = 1000;

impl Tiers {
    /// The keys of `ids` that have not expired, as one table for each.
    pub(super) async fn read_once_keys(
        &self,
        txn: &Txn,
        root: &Root,
        ids: &[PlayerId],
    ) -> Result<RowsByPlayer> {
        let mut keys: RowsByPlayer = ids.iter().map(|&id| (id, Ok(Vec::new()))).collect();
        let table = root.side_table(ONCE_TABLE)?;
        let values = vec![root.name().into(), self.clock.now_seconds().into()];
        // The sum keeps the planner from the index that the sweep uses.
        let select = Select::table(table, "root = ? AND expires + 0 > ?", values);
        read_table(txn, table, &select, ids, &mut keys).await?;
        Ok(keys)
    }

    /// Runs until the node stops. An expired key counts for nothing, so this only saves space.
    pub(crate) async fn sweep_once_keys(self: Arc<Self>) {
        let mut jumps = self.clock.jumps();
        loop {
            drop(tokio::time::timeout(SWEEP_INTERVAL, jumps.changed()).await);
            if self.bulk.stopped.initialized() || self.seat.is_lost() {
                return;
            }
            if let Err(error) = self.delete_expired_keys().await {
                tracing::debug!(%error, "cannot delete the expired keys of updates");
            }
        }
    }

    async fn delete_expired_keys(&self) -> Result<()> {
        let expired = format!("FROM {ONCE_TABLE} WHERE expires <= ? LIMIT {KEYS_PER_STEP}");
        let delete = if self.seat.sql.is_mysql() {
            format!("DELETE {expired}")
        } else {
            let key = "root, player, name";
            format!("DELETE FROM {ONCE_TABLE} WHERE ({key}) IN (SELECT {key} {expired})")
        };
        loop {
            let txn = self.seat.sql.begin().await?;
            let deleted = txn.execute(&delete, [Value::Int(self.clock.now_seconds())]).await?;
            txn.commit().await?;
            if deleted.rows_affected() < KEYS_PER_STEP {
                return Ok(());
            }
        }
    }
}
