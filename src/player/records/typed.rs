//! The typed handles, with their type hidden.

use std::sync::Arc;

use futures_util::{FutureExt, future::BoxFuture};

use super::{NewRow, Patch, PatchError, Patched, Session, Snapshot, sheet};
use crate::{
    data::{PlayerId, Root},
    error::Error,
    pending::Pending,
    player::{LoginEnd, Player, Players},
    state::PlayerState,
};

pub(super) trait AnyPlayers: Send + Sync {
    fn create(&self, rows: Vec<NewRow>) -> Pending<PlayerId>;
    fn login(&self, id: PlayerId) -> Pending<Session>;
    fn look(&self, id: PlayerId) -> Pending<Snapshot>;
    fn patch(&self, id: PlayerId, patch: Patch) -> Pending<Patched, PatchError>;
}

pub(super) trait AnyLogin: Send + Sync {
    fn id(&self) -> PlayerId;
    fn snapshot(&self) -> Snapshot;
    fn patch(&self, patch: Patch) -> Pending<Patched, PatchError>;
    fn logout(&self) -> Pending<()>;
    fn ended(&self) -> BoxFuture<'static, LoginEnd>;
}

struct Login<S: PlayerState> {
    player: Player<S>,
    root: Arc<Root>,
}

impl<S: PlayerState> AnyPlayers for Players<S> {
    fn create(&self, rows: Vec<NewRow>) -> Pending<PlayerId> {
        match sheet::newcomer(&self.home().root, rows) {
            Ok(state) => self.create(state),
            Err(error) => Pending::ready(Err(error)),
        }
    }

    fn login(&self, id: PlayerId) -> Pending<Session> {
        let (login, root) = (self.login(id), self.home().root.clone());
        Pending::spawn(&self.home().services.play_threads[0], async move {
            Ok(Session(Arc::new(Login { player: login.await?, root })))
        })
    }

    fn look(&self, id: PlayerId) -> Pending<Snapshot> {
        self.update(id, |state, tx| Ok::<_, Error>(Snapshot::of(tx.root, tx.id, state)))
    }

    fn patch(&self, id: PlayerId, patch: Patch) -> Pending<Patched, PatchError> {
        self.update(id, |state, tx| sheet::apply(state, tx, patch))
    }
}

impl<S: PlayerState> AnyLogin for Login<S> {
    fn id(&self) -> PlayerId {
        self.player.id()
    }

    fn snapshot(&self) -> Snapshot {
        self.player.read(|state| Snapshot::of(&self.root, self.id(), state))
    }

    fn patch(&self, patch: Patch) -> Pending<Patched, PatchError> {
        self.player.update_with(|state, tx| sheet::apply(state, tx, patch))
    }

    fn logout(&self) -> Pending<()> {
        self.player.logout()
    }

    fn ended(&self) -> BoxFuture<'static, LoginEnd> {
        self.player.ended().boxed()
    }
}
