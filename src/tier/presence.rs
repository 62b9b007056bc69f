//! Rows of `gamenode_presence`. Whoever changes one locks it first, in the order of the ids.

use std::sync::LazyLock;

use itertools::Itertools;
use sea_orm::QueryResult;

use super::Tier;
use crate::{
    data::{Edit, Key, Layout, PlayerId, Root, Row, Value},
    error::Result,
    hashes::Version,
    store::{Query, Select, Txn, Writes},
};

/// The `active_until` of an inactive player who has no hashes.
pub(super) const SWEPT: i64 = 0;
/// The `active_until` of an inactive player who may have some. The sweep looks for it.
pub(crate) const UNSWEPT: i64 = 1;

/// The condition that a living node has the player, or a dead one whose journal is not yet applied.
pub(super) const ON_A_NODE: &str =
    "(holder > 0 AND holder IN (SELECT journal_epoch FROM gamenode_seat))";

static LAYOUT: LazyLock<Layout> = LazyLock::new(|| Layout {
    name: "gamenode_presence".into(),
    root: String::new(),
    columns: ["root", "id", "holder", "held_until", "wanted", "version", "active_until"]
        .map(String::from)
        .into(),
    key: vec![0, 1],
    owner: 1,
});

#[derive(Clone, Copy, Debug)]
pub(super) struct Presence {
    pub(super) id: PlayerId,
    /// Never a closed seat or a hold that has run out.
    pub(super) holder: Option<Holder>,
    pub(super) wanted: Option<Wanted>,
    pub(super) version: Option<Version>,
    pub(super) active_until: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Holder {
    Node { epoch: i64 },
    Program { token: i64 },
}

/// What a player's holder is asked. A stronger request replaces a weaker one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Wanted {
    /// The holder's answer to `ForUpdate`: he is logged in.
    Refused = -1,
    ForUpdate = 1,
    ForLogin = 2,
    ByProgram = 3,
}

impl Wanted {
    pub(super) fn from_code(code: i64) -> Option<Self> {
        let all = [Self::Refused, Self::ForUpdate, Self::ForLogin, Self::ByProgram];
        all.into_iter().find(|wanted| *wanted as i64 == code)
    }

    /// Writes it into the locked rows of `ids`.
    pub(super) async fn store(self, txn: &Txn, root: &str, ids: &[PlayerId]) -> Result<()> {
        Presence::set(txn, root, ids, "wanted = ?", &[Value::Int(self as i64)]).await
    }
}

impl Presence {
    /// Of a player whom nobody holds and who has no current hashes.
    pub(super) fn free(id: PlayerId, active_until: i64) -> Self {
        Self { id, holder: None, wanted: None, version: None, active_until }
    }

    pub(super) fn tier(&self, now_seconds: i64) -> Tier {
        match self.holder {
            Some(Holder::Node { .. }) => Tier::Online,
            _ => Tier::at_rest(self.active_until, now_seconds),
        }
    }

    /// Reads the rows of those of `ids` who have one. They may change at once.
    pub(super) async fn peek(db: &impl Query, root: &str, ids: &[PlayerId]) -> Result<Vec<Self>> {
        Self::select(db, root, ids, "").await
    }

    /// Reads and locks the rows of those of `ids` who have one. `ids` are in order.
    pub(super) async fn lock(txn: &Txn, root: &str, ids: &[PlayerId]) -> Result<Vec<Self>> {
        Self::select(txn, root, ids, txn.for_update()).await
    }

    async fn select(
        db: &impl Query,
        root: &str,
        ids: &[PlayerId],
        lock: &str,
    ) -> Result<Vec<Self>> {
        let head = format!(
            "SELECT id, CASE WHEN holder < 0 AND held_until < {} THEN 0 ELSE holder END, wanted, \
             version, active_until FROM {} WHERE root = ? AND id",
            database_time(db),
            table_by_id(db)
        );
        let mut players = Vec::with_capacity(ids.len());
        for (text, values) in Select::new(head, [root.into()]).statements(ids) {
            for row in db.query(text + lock, values).await? {
                players.push(Self::read(&row)?);
            }
        }
        if players.iter().any(|player| player.tier(0) == Tier::Online) {
            // Read after the rows, so that it has every node that can have written them.
            let open: Vec<i64> = db.rows("SELECT journal_epoch FROM gamenode_seat", []).await?;
            for player in &mut players {
                player.holder.take_if(
                    |holder| matches!(holder, Holder::Node { epoch } if !open.contains(epoch)),
                );
            }
        }
        Ok(players)
    }

    fn read(row: &QueryResult) -> Result<Self> {
        let (id, holder, wanted, version, active_until): (_, i64, _, Option<String>, _) =
            row.try_get_many_by_index()?;
        let holder = match holder {
            0 => None,
            1.. => Some(Holder::Node { epoch: holder }),
            token => Some(Holder::Program { token }),
        };
        let version = version.and_then(|text| text.parse().ok());
        Ok(Self { id, holder, wanted: Wanted::from_code(wanted), version, active_until })
    }

    /// Makes the same `assignments` in the locked rows of `ids`.
    pub(super) async fn set(
        txn: &Txn,
        root: &str,
        ids: &[PlayerId],
        assignments: &str,
        values: &[Value],
    ) -> Result<()> {
        let head = format!("UPDATE {} SET {assignments} WHERE root = ? AND id", table_by_id(txn));
        Select::new(head, [values, &[root.into()]].concat()).execute(txn, ids).await.map(drop)
    }

    /// Overwrites locked rows.
    pub(super) async fn store(txn: &Txn, root: &str, players: &[Self]) -> Result<()> {
        Writes::put(txn, &LAYOUT, &rows(root, players).iter().collect_vec()).await
    }

    /// Adds rows that [`lock`](Self::lock) did not find. Of two who try at once, one fails.
    pub(super) async fn insert(txn: &Txn, root: &str, players: &[Self]) -> Result<()> {
        Writes::insert(txn, &LAYOUT, &rows(root, players).iter().collect_vec()).await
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

fn rows(root: &str, players: &[Presence]) -> Vec<Row> {
    let row = |player: &Presence| {
        let holder = match player.holder {
            Some(Holder::Node { epoch: number } | Holder::Program { token: number }) => number,
            None => 0,
        };
        vec![
            root.into(),
            player.id.into(),
            holder.into(),
            Value::Int(0),
            Value::Int(player.wanted.map_or(0, |wanted| wanted as i64)),
            player.version.map(|version| version.to_string()).into(),
            player.active_until.into(),
        ]
    };
    players.iter().sorted_by_key(|player| player.id).map(row).collect()
}

/// Seconds since 1970 by the one clock that every node and program shares.
pub(super) fn database_time(db: &impl Query) -> &'static str {
    if db.is_mysql() { "UNIX_TIMESTAMP()" } else { "unixepoch()" }
}

/// Through another index, MySQL would lock rows in another order, and rows that are not meant.
fn table_by_id(db: &impl Query) -> &'static str {
    if db.is_mysql() { "gamenode_presence FORCE INDEX (PRIMARY)" } else { "gamenode_presence" }
}
