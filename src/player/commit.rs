//! The two ways in which an update or a trade waits for SQL.

use std::{sync::Arc, time::Duration};

use super::Services;
use crate::{
    data::{PlayerId, Root, RowOp},
    error::{Error, ErrorKind, Result},
    pending::{Ack, Pending},
    seat::Seat,
    tier::{Request, SqlFirst},
    write_back::Frozen,
};

/// How long a change that SQL must judge waits for its players' earlier changes to get there.
const SQL_FIRST_PATIENCE: Duration = Duration::from_secs(10);

impl Services {
    /// Has SQL judge and commit a change to players of `roots`, after the frames up to `last_frame`.
    pub(super) fn commit_first(
        &self,
        roots: Vec<Arc<Root>>,
        ops: Vec<RowOp>,
        last_frame: u64,
    ) -> impl Future<Output = Result<()>> + use<> {
        let (earlier, tier) = (self.intake.commit(last_frame), self.tier.clone());
        async move {
            let earlier = tokio::time::timeout(SQL_FIRST_PATIENCE, earlier).await;
            earlier.map_err(|_| {
                Error::unavailable("this change needs the database, which is behind")
            })??;
            let (reply, committed) = Pending::channel();
            tier.do_send(Request::SqlFirst(SqlFirst::Change { roots, ops, reply }));
            committed.await
        }
    }

    /// Stands in for the `ack` of an admitted update of `players`, which is released only when SQL has it.
    #[cold]
    pub(super) fn after_sql_commit(&self, ack: Ack, players: Vec<(Arc<Root>, PlayerId)>) -> Ack {
        let (intake, seat) = (self.intake.clone(), self.seat.clone());
        let (reply, acknowledged) = Pending::<()>::channel();
        intake.keep_admitted();
        self.play_threads[0].spawn(async move {
            let committed = async {
                acknowledged.await?;
                intake.commit_all().await?;
                // A frame also counts as committed when a change in it has been parked.
                for (root, id) in players.into_iter().filter(|_| seat.may_have_parked.initialized())
                {
                    if let Some(frozen) =
                        Frozen::among(&seat.sql, root.name(), &[id]).await?.first()
                    {
                        return Err(frozen.refusal());
                    }
                }
                Ok(())
            };
            let committed = tokio::select! {
                biased;
                committed = committed => committed,
                () = seat.lost() => Err(Seat::replaced()),
            };
            intake.answered(1);
            match committed {
                Ok(()) => ack.release(),
                Err(error) => ack.fail(Error::new(
                    ErrorKind::Unknown,
                    error.during("SQL has not confirmed the change"),
                )),
            }
        });
        reply.hold(Ok(()))
    }
}
