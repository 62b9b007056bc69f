//! Changes that SQL alone can judge, such as a new player or a unique name. They skip the journal.

use std::{collections::BTreeMap, sync::Arc};

use itertools::Itertools;

use super::{Tiers, presence::Presence};
use crate::{
    board::BoardEvents,
    data::{Edit, PlayerId, Root, RowOp, RowOps},
    error::{Error, ErrorKind, Result},
    journal::Submission,
    pending::{Ack, Reply},
    seat::Counter,
    store::{Txn, Writes, despite_deadlocks},
    write_back::{Edits, Frozen, Plan},
};

/// How often in a row new players wait for more ids for their rows. The stock grows each time.
const MAX_ID_SHORTAGES: u32 = 16;

/// Makes the rows and scores of a new player with the given id.
pub(crate) type Birth = Box<dyn Fn(PlayerId) -> Result<(RowOps, BoardEvents)> + Send + Sync>;

pub(crate) enum SqlFirst {
    /// Without an `id`, the database chooses one.
    Create { root: Arc<Root>, id: Option<PlayerId>, birth: Birth, reply: Reply<PlayerId> },
    /// Of players whose earlier changes are all in SQL.
    Change { roots: Vec<Arc<Root>>, ops: Vec<RowOp>, reply: Reply<()> },
}

/// A new player's id, or none for a change, with what the boards must learn.
type Committed = (Option<PlayerId>, BoardEvents);

impl Tiers {
    /// Commits `requests` together, except any that SQL refuses. `count` is the seat's counter.
    pub(super) async fn commit_first(&self, mut requests: Vec<SqlFirst>, count: &mut u64) {
        // If the node stops midway, the callers must hear that the outcome is unknown.
        requests.iter_mut().for_each(SqlFirst::begin);
        let (mut groups, mut shortages) = (vec![requests], 0);
        while let Some(mut group) = groups.pop() {
            match despite_deadlocks(|| self.commit_group(&group, *count)).await {
                Ok(committed) => {
                    (*count, shortages) = (*count + 1, 0);
                    for (request, (id, events)) in group.into_iter().zip(committed) {
                        let ack = Some(request.succeed(id));
                        self.intake.submit(Submission {
                            events: &events,
                            ack,
                            ..Submission::default()
                        });
                    }
                }
                Err(error)
                    if group.len() > 1
                        && matches!(
                            error.kind(),
                            ErrorKind::Conflict | ErrorKind::Invalid | ErrorKind::Damaged
                        ) =>
                {
                    let later_half = group.split_off(group.len() / 2);
                    groups.extend([later_half, group]);
                }
                Err(error)
                    if error.is_retryable()
                        && shortages < MAX_ID_SHORTAGES
                        && outlast_id_shortage(&group).await =>
                {
                    shortages += 1;
                    let later_half = group.split_off(group.len() / 2);
                    groups.extend([later_half, group].into_iter().filter(|half| !half.is_empty()));
                }
                Err(error) => group.into_iter().for_each(|request| request.fail(error.clone())),
            }
        }
    }

    async fn commit_group(&self, group: &[SqlFirst], count: u64) -> Result<Vec<Committed>> {
        let txn = self.seat.sql.begin().await?;
        let (mut committed, mut new_players, mut edits) =
            (Vec::new(), Vec::new(), Edits::default());
        let mut changers = BTreeMap::<&str, Vec<PlayerId>>::new();
        for request in group {
            match request {
                SqlFirst::Change { roots, ops: change, .. } => {
                    for root in roots {
                        let own = change
                            .iter()
                            .filter(|op| root.tables.iter().any(|table| table.id == op.table));
                        changers
                            .entry(root.name())
                            .or_default()
                            .extend(own.map(|op| op.owner).dedup());
                        learn(&mut edits, root);
                    }
                    edits.add(&mut change.clone())?;
                    committed.push((None, BoardEvents::new()));
                }
                SqlFirst::Create { root, id, birth, .. } => {
                    let (id, inserted) = match id {
                        Some(id) => (*id, 0),
                        None => (insert_root(&txn, root, birth).await?, 1),
                    };
                    let (mut rows, events) = birth(id)?;
                    learn(&mut edits, root);
                    edits.add(&mut rows[inserted..])?;
                    new_players.push((&**root, id));
                    committed.push((Some(id), events));
                }
            }
        }
        // The change before this one may just have been parked.
        for (root, ids) in changers {
            if let Some(frozen) = Frozen::among(&txn, root, &ids).await?.first() {
                return Err(frozen.refusal());
            }
        }
        let plan = Plan::new(&self.seat.sql, &edits).await?;
        if group.len() == 1 { plan.write_patiently(&txn).await } else { plan.write(&txn).await }?;
        // A player who was deleted by hand may have left hashes behind under the same id.
        Presence::delete(&txn, &new_players).await?;
        self.seat.commit_counted(txn, Counter::SqlFirst, count, count + 1).await?;
        metrics::counter!("gamenode_players_created_total").increment(new_players.len() as u64);
        Ok(committed)
    }
}

impl SqlFirst {
    fn begin(&mut self) {
        match self {
            Self::Create { reply, .. } => reply.doubt_if_dropped(),
            Self::Change { reply, .. } => reply.doubt_if_dropped(),
        }
    }

    fn succeed(self, id: Option<PlayerId>) -> Ack {
        match self {
            Self::Create { reply, .. } => reply.hold(id.ok_or_else(Error::stopped)),
            Self::Change { reply, .. } => reply.hold(Ok(())),
        }
    }

    pub(super) fn fail(self, error: Error) {
        match self {
            Self::Create { reply, .. } => reply.send(Err(error)),
            Self::Change { reply, .. } => reply.send(Err(error)),
        }
    }
}

fn learn(edits: &mut Edits, root: &Root) {
    for table in &root.tables {
        if edits.layout(table.id).is_none() {
            edits.learn(table.id, table.layout.clone());
        }
    }
}

/// Whether new players have found no ids for their rows, and there are some now.
async fn outlast_id_shortage(group: &[SqlFirst]) -> bool {
    let mut restocked = false;
    for request in group {
        let SqlFirst::Create { root, .. } = request else { continue };
        for ids in root.tables.iter().filter_map(|table| table.ids.as_ref()) {
            restocked |= ids.outlast_shortage().await;
        }
    }
    restocked
}

async fn insert_root(txn: &Txn, root: &Root, birth: &Birth) -> Result<PlayerId> {
    let (ops, _) = birth(0)?;
    let Edit::Insert(row) = &ops[0].edit else {
        unreachable!("a new player begins with his root row")
    };
    Writes::insert_with_new_id(txn, &root.tables[0].layout, row).await
}
