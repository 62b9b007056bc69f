//! Rows of `gamenode_erased`: the ids of erased players, and nothing else about them.

use itertools::Itertools;

use super::{load::existing, presence::database_time};
use crate::{
    data::{PlayerId, Root, Value},
    error::Result,
    store::{Query, Select, Txn},
};

/// `settled` of a player whom no node has taken off the boards yet.
const UNSETTLED: i64 = i64::MAX;
const IS_UNSETTLED: &str = "root = ? AND id = ? AND erased = ? AND settled = ?";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Tombstone {
    pub(crate) root: String,
    pub(crate) id: PlayerId,
    /// Tells two erasures of one id apart.
    pub(crate) erased_micros: i64,
}

impl Tombstone {
    pub(crate) async fn set(&self, txn: &Txn) -> Result<()> {
        let text = "REPLACE INTO gamenode_erased (root, id, erased, settled) VALUES (?, ?, ?, ?)";
        txn.execute(text, self.key().into_iter().chain([UNSETTLED.into()])).await.map(drop)
    }

    /// Those of `ids` who have been erased, and not created anew.
    pub(crate) async fn among(
        db: &impl Query,
        root: &Root,
        ids: &[PlayerId],
    ) -> Result<Vec<PlayerId>> {
        let select = Select::new(
            "SELECT id FROM gamenode_erased WHERE root = ? AND id",
            [root.name().into()],
        );
        let rows = select.fetch(db, ids).await?;
        let erased: Vec<_> = rows.iter().map(|row| Select::read_id(row, 0)).try_collect()?;
        let anew = existing(db, root, &erased).await?;
        Ok(erased.into_iter().filter(|id| !anew.contains(id)).collect())
    }

    /// Those that no node has settled, or that one has within the last `seconds`.
    pub(crate) async fn recent(db: &impl Query, seconds: i64) -> Result<Vec<Self>> {
        let now = database_time(db);
        let text =
            format!("SELECT root, id, erased FROM gamenode_erased WHERE settled >= {now} - ?");
        db.query(text, [seconds.into()]).await?.iter().map(Self::read).collect()
    }

    pub(crate) async fn of(db: &impl Query, root: &str, id: PlayerId) -> Result<Option<Self>> {
        let text = "SELECT root, id, erased FROM gamenode_erased WHERE root = ? AND id = ?";
        db.query(text, [root.into(), id.into()]).await?.first().map(Self::read).transpose()
    }

    /// Notes that a node has taken him off the boards.
    pub(crate) async fn settle(&self, txn: &Txn) -> Result<()> {
        let now = database_time(txn);
        let text = format!("UPDATE gamenode_erased SET settled = {now} WHERE {IS_UNSETTLED}");
        txn.execute(text, self.key().into_iter().chain([UNSETTLED.into()])).await.map(drop)
    }

    pub(crate) async fn is_settled(&self, db: &impl Query) -> Result<bool> {
        let text = format!("SELECT id FROM gamenode_erased WHERE {IS_UNSETTLED}");
        Ok(db.query(text, self.key().into_iter().chain([UNSETTLED.into()])).await?.is_empty())
    }

    fn read(row: &sea_orm::QueryResult) -> Result<Self> {
        let (root, id, erased_micros) = row.try_get_many_by_index()?;
        Ok(Self { root, id, erased_micros })
    }

    fn key(&self) -> [Value; 3] {
        [self.root.as_str().into(), self.id.into(), self.erased_micros.into()]
    }
}
