//! Changes that SQL alone can judge, such as a new player or a unique name. They skip the journal.

use std::{collections::BTreeMap, sync::Arc};

use super::{Tiers, presence::Presence};
use crate::{
    board::BoardEvents,
    data::{Edit, PlayerId, Root, RowOp, RowOps},
    error::{Error, ErrorKind, Result},
    journal::Submission,
    pending::{Ack, Reply},
    seat::Counter,
    store::{Txn, Writes},
};

/// Makes the rows and scores of a new player with the given id.
pub(crate) type Birth = Box<dyn Fn(PlayerId) -> Result<(RowOps, BoardEvents)> + Send + Sync>;

pub(crate) enum SqlFirst {
    /// Without an `id`, the database chooses one.
    Create { root: Arc<Root>, id: Option<PlayerId>, birth: Birth, reply: Reply<PlayerId> },
    /// Of a player whose earlier changes are all in SQL.
    Change { root: Arc<Root>, ops: Vec<RowOp>, reply: Reply<()> },
}

/// A new player's id, or none for a change, with what the boards must learn.
type Committed = (Option<PlayerId>, BoardEvents);

impl Tiers {
    /// Commits `requests` together, except any that SQL refuses. `count` is the seat's counter.
    pub(super) async fn commit_first(&self, mut requests: Vec<SqlFirst>, count: &mut u64) {
        // If the node stops midway, the callers must hear that the outcome is unknown.
        requests.iter_mut().for_each(SqlFirst::begin);
        let mut groups = vec![requests];
        while let Some(mut group) = groups.pop() {
            match self.commit_group(&group, *count).await {
                Ok(committed) => {
                    *count += 1;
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
                        && matches!(error.kind(), ErrorKind::Conflict | ErrorKind::Invalid) =>
                {
                    let later_half = group.split_off(group.len() / 2);
                    groups.extend([later_half, group]);
                }
                Err(error) => group.into_iter().for_each(|request| request.fail(error.clone())),
            }
        }
    }

    async fn commit_group(&self, group: &[SqlFirst], count: u64) -> Result<Vec<Committed>> {
        let txn = self.seat.sql.begin().await?;
        let (mut committed, mut new_players, mut ops) = (Vec::new(), Vec::new(), Vec::new());
        for request in group {
            match request {
                SqlFirst::Change { root, ops: change, .. } => {
                    ops.extend(change.iter().map(|op| (&**root, op.clone())));
                    committed.push((None, BoardEvents::new()));
                }
                SqlFirst::Create { root, id, birth, .. } => {
                    let (id, inserted) = match id {
                        Some(id) => (*id, 0),
                        None => (insert_root(&txn, root, birth).await?, 1),
                    };
                    let (rows, events) = birth(id)?;
                    ops.extend(rows.into_iter().skip(inserted).map(|op| (&**root, op)));
                    new_players.push((&**root, id));
                    committed.push((Some(id), events));
                }
            }
        }
        let mut tables = BTreeMap::<_, (_, Vec<_>)>::new();
        for (root, op) in &ops {
            let layout = &root.tables[root.position(op.table)].layout;
            tables.entry(op.table).or_insert((layout, Vec::new())).1.push((&op.key, &op.edit));
        }
        let writes: Vec<_> =
            tables.into_values().map(|(layout, edits)| Writes::new(layout, edits)).collect();
        Writes::apply(&txn, &writes).await?;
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

async fn insert_root(txn: &Txn, root: &Root, birth: &Birth) -> Result<PlayerId> {
    let (ops, _) = birth(0)?;
    let Edit::Insert(row) = &ops[0].edit else {
        unreachable!("a new player begins with his root row")
    };
    Writes::insert_with_new_id(txn, &root.tables[0].layout, row).await
}
