//! An operator's view of parked changes. It needs neither the game's types nor a running node.

use std::{fmt, sync::Arc};

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::{
    describe_changes,
    parked::{self, Frozen, Stage},
    sieve::{Sieve, Who, players_of},
};
use crate::{
    config::Config,
    data::{Frame, PlayerId},
    error::{Error, ErrorKind, Result},
    pending::Pending,
    store::{Query, Sql, despite_deadlocks},
    threads::Threads,
};

/// The changes that SQL has rejected, and the players who are frozen because of them.
#[derive(Clone)]
pub struct Parking {
    sql: Sql,
    threads: Arc<Threads>,
}

/// Frozen players who share changes, and so are retried or discarded together.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ParkedGroup {
    /// The one whose change was rejected comes first.
    pub players: Vec<FrozenPlayer>,
    /// Their changes in order, each as a line for every row.
    pub changes: Vec<Vec<String>>,
}

/// A player who cannot log in until his parked changes are retried or discarded.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FrozenPlayer {
    /// His root table.
    pub root: String,
    /// His id.
    pub id: PlayerId,
    /// What SQL said, or whom he shares a change with.
    pub reason: String,
}

#[derive(Default)]
struct Group {
    players: Vec<Frozen>,
    changes: Vec<(i64, Frame)>,
}

impl Parking {
    /// Connects to the database of `config`, where a node has run before.
    pub fn open(config: &Config) -> Pending<Self> {
        Threads::launch(config.clone(), 0, |config, threads| async move {
            let sql = Sql::connect_after_node(&config.database_url, "gamenode_parked").await?;
            Ok(Self { sql, threads })
        })
    }

    /// Everything that is parked, the oldest first.
    pub fn list(&self) -> Pending<Vec<ParkedGroup>> {
        let sql = self.sql.clone();
        Pending::spawn(&self.threads.store, async move {
            groups(&sql).await?.iter().map(Group::describe).collect()
        })
    }

    /// Writes all the changes of the player's group, or none if SQL still rejects one.
    ///
    /// A running node lets the players in within about a second.
    pub fn retry(&self, root: &str, id: PlayerId) -> Pending<ParkedGroup> {
        Pending::spawn(&self.threads.store, resolve(self.sql.clone(), (root.into(), id), true))
    }

    /// Drops all the changes of the player's group, which leaves them as they were before.
    pub fn discard(&self, root: &str, id: PlayerId) -> Pending<ParkedGroup> {
        Pending::spawn(&self.threads.store, resolve(self.sql.clone(), (root.into(), id), false))
    }
}

impl fmt::Debug for Parking {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Parking").finish_non_exhaustive()
    }
}

async fn resolve(sql: Sql, who: Who, write: bool) -> Result<ParkedGroup> {
    despite_deadlocks(|| try_resolve(sql.clone(), who.clone(), write)).await
}

async fn try_resolve(sql: Sql, who: Who, write: bool) -> Result<ParkedGroup> {
    let (root, id) = &who;
    let txn = sql.begin().await?;
    let has_him = |group: &Group| group.players.iter().any(|player| player.who == who);
    let Some(group) = groups(&txn).await?.into_iter().find(has_him) else {
        return Err(Error::new(ErrorKind::NotFound, format_args!("{root} {id} is not frozen")));
    };
    for player in &group.players {
        if player.stage != Stage::Frozen || !player.advance(&txn).await? {
            return Err(Error::unavailable(format_args!(
                "the node of {root} {id} may still have changes to park; try again in a few \
                 seconds, or start the node if it has crashed"
            )));
        }
    }
    let (numbers, frames): (Vec<_>, Vec<_>) = group.changes.iter().cloned().unzip();
    if write {
        let mut sieve = Sieve::default();
        sql.forget_constraints();
        sieve.write(&sql, &txn, frames).await?;
        if let Some(reason) = sieve.first_rejection {
            return Err(reason.during(format_args!("{root} {id} stays frozen")));
        }
    }
    parked::delete(&txn, &numbers).await?;
    // Zsets that the last node left as complete may now lack scores.
    txn.execute("UPDATE gamenode_board SET zsets_sequence = NULL", []).await?;
    txn.commit().await?;
    group.describe()
}

async fn groups(db: &impl Query) -> Result<Vec<Group>> {
    // Read first: whoever is past freezing by now has all his changes in the second answer.
    let frozen = Frozen::all(db).await?;
    let frozen: HashMap<Who, Frozen> = frozen.into_iter().map(|f| (f.who.clone(), f)).collect();
    let changes = parked::changes(db).await?;

    let (mut touched, mut changes_of) = (Vec::new(), HashMap::<Who, Vec<usize>>::default());
    for (index, (_, frame)) in changes.iter().enumerate() {
        let players = players_of(frame)?;
        players.iter().for_each(|who| changes_of.entry(who.clone()).or_default().push(index));
        touched.push(players);
    }

    let (mut groups, mut taken) = (Vec::new(), HashSet::default());
    for first in 0..changes.len() {
        let (mut group, mut reached) = (Group::default(), vec![first]);
        while let Some(index) = reached.pop() {
            if !taken.insert(index) {
                continue;
            }
            group.changes.push(changes[index].clone());
            for (who, his) in touched[index].iter().filter_map(|w| changes_of.remove_entry(w)) {
                reached.extend(his);
                let newcomer =
                    || Frozen { who: who.clone(), stage: Stage::Freezing, reason: "".into() };
                group.players.push(frozen.get(&who).cloned().unwrap_or_else(newcomer));
            }
        }
        group.changes.sort_unstable_by_key(|(number, _)| *number);
        groups.extend((!group.changes.is_empty()).then_some(group));
    }
    Ok(groups)
}

impl Group {
    fn describe(&self) -> Result<ParkedGroup> {
        let changes = self.changes.iter().map(|(_, frame)| describe_changes(frame));
        let changes = changes.flatten_ok().try_collect()?;
        let player = |Frozen { who: (root, id), reason, .. }| FrozenPlayer { root, id, reason };
        Ok(ParkedGroup { players: self.players.iter().cloned().map(player).collect(), changes })
    }
}
