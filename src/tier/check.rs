//! Finds the players whose next login would trust hashes that disagree with SQL.

use itertools::Itertools;

use super::{PLAYERS_PER_STEP, load::read_players, presence::Presence};
use crate::{
    data::{PlayerId, Root},
    error::Result,
    hashes::{HashStore, Likeness},
    store::{Query, Sql},
};

/// How the hashes of one root's offline players compare with SQL.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct HashesChecked {
    /// The root table.
    pub root: String,
    /// Players whose hashes have exactly their rows.
    pub same: u64,
    /// Players whose hashes were written from a struct with other columns or types than the table
    /// has. Only the integers of one-row tables and the numbers of other rows were compared.
    pub alike: u64,
    /// Players whose hashes are missing, stale or damaged. That does no harm: a login reads SQL.
    pub unusable: u64,
    /// Players whose next login would get something else than SQL has.
    pub wrong: Vec<PlayerId>,
}

/// With `repair`, the next login of a player whose hashes are wrong reads SQL.
pub(crate) async fn check_hashes(
    sql: &Sql,
    hashes: &HashStore,
    root: &Root,
    repair: bool,
) -> Result<HashesChecked> {
    let mut checked = HashesChecked { root: root.name().into(), ..HashesChecked::default() };
    let page = format!(
        "SELECT id FROM gamenode_presence WHERE root = ? AND id >= ? AND version IS NOT NULL \
         ORDER BY id LIMIT {PLAYERS_PER_STEP}"
    );
    let mut next = Some(PlayerId::MIN);
    while let Some(first) = next {
        let ids: Vec<PlayerId> = sql.rows(&*page, [root.name().into(), first.into()]).await?;
        next = ids.last().and_then(|last| last.checked_add(1));
        let mut wrong = Vec::new();
        for (id, likeness) in compare(sql, hashes, root, &ids).await? {
            match likeness {
                Likeness::Same => checked.same += 1,
                Likeness::Alike => checked.alike += 1,
                Likeness::Unusable => checked.unusable += 1,
                Likeness::Different => wrong.push(id),
            }
        }
        if repair && !wrong.is_empty() {
            let txn = sql.begin().await?;
            super::Tiers::distrust_hashes(&txn, root, &wrong).await?;
            txn.commit().await?;
        }
        checked.wrong.append(&mut wrong);
    }
    Ok(checked)
}

/// It locks nobody. A version is never reused, so whoever has the same one before and after has
/// not changed, and the others are left out.
async fn compare(
    sql: &Sql,
    hashes: &HashStore,
    root: &Root,
    ids: &[PlayerId],
) -> Result<Vec<(PlayerId, Likeness)>> {
    let versions = async || -> Result<Vec<_>> {
        let players = Presence::peek(sql, root.name(), ids).await?.into_iter();
        Ok(players.filter_map(|player| Some((player.id, player.version?))).collect())
    };
    let before = versions().await?;
    let mut stored = read_players(sql, root, ids).await?;
    let mut players = Vec::new();
    for (id, version) in before.into_iter().sorted_by_key(|(id, _)| *id) {
        let deleted = || Ok(vec![Vec::new(); root.game_tables().len()]);
        players.push((id, version, stored.remove(&id).unwrap_or_else(deleted)?));
    }
    let likenesses = hashes.compare(root, &players).await?;
    let after = versions().await?;
    let compared = players.into_iter().zip(likenesses);
    let unchanged = compared.filter(|((id, version, _), _)| after.contains(&(*id, *version)));
    Ok(unchanged.map(|((id, ..), likeness)| (id, likeness)).collect())
}
