//! What the boards may ask of the node that runs them.

use std::sync::Arc;

use futures_util::{FutureExt, future::BoxFuture};

use crate::{
    board::{Host, ScoreEdit},
    data::PlayerId,
    error::{Error, Result},
    journal::{Intake, Submission},
    pending::Pending,
    player::AnyHome,
};

pub(super) struct BoardHost {
    pub(super) intake: Arc<Intake>,
    /// Each with the name of its root table.
    pub(super) homes: Vec<(String, Arc<dyn AnyHome>)>,
}

impl Host for BoardHost {
    fn settle(&self, urgent: bool) -> BoxFuture<'static, Result<()>> {
        let (reply, shown) = Pending::channel();
        let ack = Some(reply.hold(Ok(())));
        let frame = self.intake.submit(Submission { ack, ..Submission::default() });
        let committed = match urgent {
            true => self.intake.commit(frame).boxed(),
            false => self.intake.committed(frame).boxed(),
        };
        async move { shown.await.and(committed.await) }.boxed()
    }

    fn edit_scores(&self, root: &str, id: PlayerId, edit: ScoreEdit) -> Pending<()> {
        match self.homes.iter().find(|(name, _)| name == root) {
            Some((_, home)) => home.clone().edit_scores(id, edit),
            None => Pending::ready(Err(Error::invalid(format_args!("{root} is no root table")))),
        }
    }
}
