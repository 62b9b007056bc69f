//! The tables of frozen players and of their parked changes.

use std::sync::{Arc, LazyLock};

use itertools::Itertools;

use super::sieve::{Sieve, Who};
use crate::{
    data::{Frame, Layout, PlayerId, Row, Value},
    error::{Error, Result},
    store::{Query, Select, Txn, Writes},
};

/// A reason fits its column in any script.
const MAX_REASON_CHARS: usize = 1000;

static FROZEN: LazyLock<Layout> =
    LazyLock::new(|| layout("gamenode_frozen", &["root", "id", "seat", "stage", "reason"]));
static PARKED: LazyLock<Layout> = LazyLock::new(|| layout("gamenode_parked", &["frame"]));

/// How far a frozen player has come. He can play again when his row is gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    /// His node may have more changes of his, which the writer must park too.
    Freezing = 0,
    /// All are parked, and an operator may decide.
    Frozen = 1,
    /// They have been written or discarded. A node must still bring the boards up to date.
    Thawing = 2,
}

/// A row of `gamenode_frozen`.
#[derive(Clone, Debug)]
pub(crate) struct Frozen {
    pub(crate) who: Who,
    pub(crate) stage: Stage,
    pub(crate) reason: String,
}

const SELECT: &str = "SELECT root, id, stage, reason FROM gamenode_frozen WHERE";

impl Frozen {
    /// Those of `ids` who are frozen.
    pub(crate) async fn among(db: &impl Query, root: &str, ids: &[PlayerId]) -> Result<Vec<Self>> {
        let select = Select::new(format!("{SELECT} root = ? AND id"), [root.into()]);
        select.fetch(db, ids).await?.iter().map(Self::read).collect()
    }

    /// Those for whom the node in `seat` has something to do.
    pub(crate) async fn unsettled(db: &impl Query, seat: i32) -> Result<Vec<Self>> {
        let text = format!("{SELECT} stage = ? OR (stage = ? AND seat = ?)");
        let values = [Stage::Thawing.into(), Stage::Freezing.into(), i64::from(seat).into()];
        db.query(text, values).await?.iter().map(Self::read).collect()
    }

    pub(crate) async fn count(db: &impl Query) -> Result<u64> {
        Ok(db.row("SELECT COUNT(*) FROM gamenode_frozen", []).await?.map_or(0, i64::cast_unsigned))
    }

    pub(super) async fn all(db: &impl Query) -> Result<Vec<Self>> {
        db.query(format!("{SELECT} TRUE"), []).await?.iter().map(Self::read).collect()
    }

    /// Moves him to his next stage. Returns false if somebody else has.
    pub(crate) async fn advance(&self, txn: &Txn) -> Result<bool> {
        let action = match self.stage {
            Stage::Thawing => "DELETE FROM gamenode_frozen",
            _ => "UPDATE gamenode_frozen SET stage = stage + 1",
        };
        let text = format!("{action} WHERE root = ? AND id = ? AND stage = ?");
        let values = [self.who.0.as_str().into(), self.who.1.into(), self.stage.into()];
        Ok(txn.execute(text, values).await?.rows_affected() > 0)
    }

    /// What a login or an update of his is told.
    pub(crate) fn refusal(&self) -> Error {
        let (root, id) = &self.who;
        if self.stage == Stage::Thawing {
            return Error::unavailable(format_args!("{root} {id} is being thawed; try again"));
        }
        Error::damaged(format_args!(
            "{root} {id} is frozen until an operator runs `gamenode parked`: {}",
            self.reason
        ))
    }

    fn read(row: &sea_orm::QueryResult) -> Result<Self> {
        let (root, id, stage, reason): (_, _, i32, _) = row.try_get_many_by_index()?;
        let stage = match stage {
            0 => Stage::Freezing,
            2 => Stage::Thawing,
            _ => Stage::Frozen,
        };
        Ok(Self { who: (root, id), stage, reason })
    }
}

impl From<Stage> for Value {
    fn from(stage: Stage) -> Self {
        Self::Int(stage as i64)
    }
}

/// The players whose next changes the writer of `seat` must park.
pub(super) async fn freezing(txn: &Txn, seat: i32) -> Result<Vec<Who>> {
    let players = Frozen::unsettled(txn, seat).await?.into_iter();
    Ok(players.filter(|player| player.stage == Stage::Freezing).map(|player| player.who).collect())
}

/// Parks what the sieve has held back, and freezes its players.
pub(super) async fn store(txn: &Txn, seat: i32, sieve: Sieve) -> Result<()> {
    let mut frozen: Vec<Row> = Vec::new();
    for ((root, id), reason) in sieve.players {
        let Some(reason) = reason else { continue };
        tracing::error!(root, id, reason, "a player is frozen; see `gamenode parked`");
        let reason: String = reason.chars().take(MAX_REASON_CHARS).collect();
        let (seat, stage) = (i64::from(seat), Stage::Freezing);
        frozen.push(vec![root.into(), id.into(), seat.into(), stage.into(), reason.into()]);
    }
    Writes::put(txn, &FROZEN, &frozen.iter().collect_vec()).await?;
    let row = |change: &Frame| vec![Value::Bytes(change.bytes[..].into())];
    let parked: Vec<Row> = sieve.changes.iter().map(row).collect();
    Writes::insert(txn, &PARKED, &parked.iter().collect_vec()).await?;
    metrics::counter!("gamenode_changes_parked_total").increment(parked.len() as u64);
    Ok(())
}

/// Every parked change with its number, in order.
pub(super) async fn changes(db: &impl Query) -> Result<Vec<(i64, Frame)>> {
    let rows = db.query("SELECT number, frame FROM gamenode_parked ORDER BY number", []).await?;
    let change = |row: &sea_orm::QueryResult| {
        let (number, bytes) = row.try_get_many_by_index()?;
        Ok((number, Frame { number: Frame::SINGLE, bytes: Arc::new(bytes) }))
    };
    rows.iter().map(change).collect()
}

pub(super) async fn delete(txn: &Txn, numbers: &[i64]) -> Result<()> {
    let delete = Select::new("DELETE FROM gamenode_parked WHERE number", []);
    delete.execute(txn, numbers).await.map(drop)
}

fn layout(name: &str, columns: &[&str]) -> Layout {
    let columns = columns.iter().map(|&column| column.into()).collect();
    Layout { name: name.into(), root: String::new(), columns, key: vec![0, 1], owner: 1 }
}
