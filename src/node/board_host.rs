//! What the boards may ask of the node that runs them.

use std::sync::Arc;

use futures_util::{FutureExt, future::BoxFuture};

use crate::{
    board::{Host, ScoreEdit},
    data::PlayerId,
    error::{Error, Result},
    journal::Intake,
    pending::Pending,
    player::AnyHome,
};

pub(super) struct BoardHost {
    pub(super) intake: Arc<Intake>,
    /// Each with the name of its root table.
    pub(super) homes: Vec<(String, Arc<dyn AnyHome>)>,
}

impl Host for BoardHost {
    fn shown(&self) -> Pending<()> {
        let (reply, shown) = Pending::channel();
        self.intake.answer_in_turn(reply);
        shown
    }

    fn holds_any(&self, root: &str, ids: &[PlayerId]) -> bool {
        self.homes.iter().any(|(name, home)| name == root && home.holds_any(ids))
    }

    fn nickname(&self, root: &str, id: PlayerId) -> Option<Arc<str>> {
        self.homes.iter().find(|(name, _)| name == root)?.1.nickname(id)
    }

    fn settle(&self, urgent: bool) -> BoxFuture<'static, Result<()>> {
        let (shown, frame) = (self.shown(), self.intake.last_frame());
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
