//! The typed handles, with their type hidden.

use std::sync::Arc;

use futures_util::{FutureExt, future::BoxFuture};

use super::{NewRow, Party, Patch, PatchError, Patched, Session, Snapshot, steps};
use crate::{
    data::{PlayerId, Root},
    error::Error,
    pending::Pending,
    player::{LoginEnd, Player, Players},
    state::PlayerState,
    tier::{Census, Tier},
};

pub(super) trait AnyPlayers: Send + Sync {
    fn create(&self, rows: Vec<NewRow>) -> Pending<PlayerId>;
    fn login(&self, id: PlayerId) -> Pending<Session>;
    fn login_by_account(&self, account: &str, sign_up: Option<Vec<NewRow>>) -> Pending<Session>;
    fn find(&self, account: &str) -> Pending<PlayerId>;
    fn party(&self, id: PlayerId) -> Party;
    fn tier(&self, id: PlayerId) -> Pending<Tier>;
    fn census(&self) -> Pending<Census>;
    fn look(&self, id: PlayerId) -> Pending<Snapshot>;
    fn patch(&self, id: PlayerId, patch: Patch) -> Pending<Patched, PatchError>;
}

pub(super) trait AnyLogin: Send + Sync {
    fn party(&self) -> Party;
    fn id(&self) -> PlayerId;
    fn warm_up(&self);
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
        match steps::newcomer(&self.home().root, rows, None) {
            Ok(state) => self.create(state),
            Err(error) => Pending::ready(Err(error)),
        }
    }

    fn login(&self, id: PlayerId) -> Pending<Session> {
        session(self, self.login(id))
    }

    fn login_by_account(&self, account: &str, sign_up: Option<Vec<NewRow>>) -> Pending<Session> {
        match sign_up.map(|rows| steps::newcomer(&self.home().root, rows, Some(account))) {
            Some(Ok(newcomer)) => session(self, self.login_or_create(account, || newcomer)),
            Some(Err(error)) => Pending::ready(Err(error)),
            None => {
                let (found, players) = (self.find(account), self.clone());
                session(self, async move { players.login(found.await?).await })
            }
        }
    }

    fn find(&self, account: &str) -> Pending<PlayerId> {
        self.find(account)
    }

    fn party(&self, id: PlayerId) -> Party {
        self.party(id).into()
    }

    fn tier(&self, id: PlayerId) -> Pending<Tier> {
        self.tier(id)
    }

    fn census(&self) -> Pending<Census> {
        self.census()
    }

    fn look(&self, id: PlayerId) -> Pending<Snapshot> {
        let root = self.home().root.clone();
        self.look(id, move |state| Snapshot::of(&root, id, state))
    }

    fn patch(&self, id: PlayerId, patch: Patch) -> Pending<Patched, PatchError> {
        self.update(id, |state, tx| steps::apply(state, tx, patch))
    }
}

fn session<S: PlayerState>(
    players: &Players<S>,
    login: impl Future<Output = Result<Player<S>, Error>> + Send + 'static,
) -> Pending<Session> {
    let root = players.home().root.clone();
    Pending::spawn(&players.home().services.play_threads[0], async move {
        Ok(Session(Arc::new(Login { player: login.await?, root })))
    })
}

impl<S: PlayerState> AnyLogin for Login<S> {
    fn party(&self) -> Party {
        self.player.party().into()
    }

    fn id(&self) -> PlayerId {
        self.player.id()
    }

    fn warm_up(&self) {
        self.player.cell.warm_up();
    }

    fn snapshot(&self) -> Snapshot {
        self.player.read(|state| Snapshot::of(&self.root, self.id(), state))
    }

    fn patch(&self, patch: Patch) -> Pending<Patched, PatchError> {
        self.player.update_with(|state, tx| steps::apply(state, tx, patch))
    }

    fn logout(&self) -> Pending<()> {
        self.player.logout()
    }

    fn ended(&self) -> BoxFuture<'static, LoginEnd> {
        self.player.ended().boxed()
    }
}
