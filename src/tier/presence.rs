//! Rows of `gamenode_presence`.

use std::sync::LazyLock;

use itertools::Itertools;
use sea_orm::QueryResult;

use crate::{
    data::{Edit, Key, Layout, PlayerId, Root, Row},
    error::Result,
    hashes::Version,
    store::{Select, Txn, Writes},
};

/// The start of any statement whose rows [`Presence::read`] takes.
pub(super) const SELECT: &str = "SELECT id, holder, version, seen FROM gamenode_presence";

static LAYOUT: LazyLock<Layout> = LazyLock::new(|| Layout {
    name: "gamenode_presence".into(),
    root: String::new(),
    columns: ["root", "id", "holder", "version", "seen"].map(String::from).into(),
    key: vec![0, 1],
    owner: 1,
});

#[derive(Clone, Copy, Debug)]
pub(super) struct Presence {
    pub(super) id: PlayerId,
    /// The epoch of the node that has him in memory, or 0.
    pub(super) holder: i64,
    pub(super) version: Option<Version>,
    pub(super) seen_seconds: i64,
}

impl Presence {
    pub(super) fn read(row: &QueryResult) -> Result<Self> {
        let (id, holder, version, seen_seconds): (_, _, Option<String>, _) =
            row.try_get_many_by_index()?;
        Ok(Self { id, holder, version: version.and_then(|text| text.parse().ok()), seen_seconds })
    }

    pub(super) async fn fetch(txn: &Txn, root: &Root, ids: &[PlayerId]) -> Result<Vec<Self>> {
        let select = Select::new(format!("{SELECT} WHERE root = ? AND id"), [root.name().into()]);
        select.fetch(txn, ids).await?.iter().map(Self::read).collect()
    }

    pub(super) async fn store(txn: &Txn, root: &Root, players: Vec<Self>) -> Result<()> {
        let row = |player: Self| -> Row {
            let version = player.version.map(|version| version.to_string()).into();
            vec![
                root.name().into(),
                player.id.into(),
                player.holder.into(),
                version,
                player.seen_seconds.into(),
            ]
        };
        let rows: Vec<Row> =
            players.into_iter().sorted_by_key(|player| player.id).map(row).collect();
        Writes::put(txn, &LAYOUT, &rows.iter().collect_vec()).await
    }

    pub(super) async fn delete(txn: &Txn, players: &[(&Root, PlayerId)]) -> Result<()> {
        let key =
            |(root, id): &(&Root, PlayerId)| Key::from_buf([root.name().into(), (*id).into()]);
        let keys: Vec<Key> = players.iter().map(key).collect();
        let deletes =
            Writes::new(&LAYOUT, keys.iter().map(|key| (key, &Edit::Delete)).collect_vec());
        Writes::apply(txn, &[deletes]).await
    }
}
