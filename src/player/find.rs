//! Finds players by their account, and looks at them without logging them in.

use futures_util::FutureExt;

use super::{Home, Player, Players, cell::guarded};
use crate::{
    data::{PlayerId, Value},
    error::{Error, ErrorKind, Result},
    pending::Pending,
    state::{Load, PlayerState},
    tier::{Tiers, account_column},
};

impl<S: PlayerState> Players<S> {
    /// The id of the player with this account, or [`NotFound`](ErrorKind::NotFound).
    ///
    /// The account is the column that `account` names under `[roots]`. SQL compares it.
    /// Calls that overlap share a query.
    pub fn find(&self, account: impl Into<String>) -> Pending<PlayerId> {
        let (tiers, home, account) = (self.tiers.clone(), self.home.clone(), account.into());
        self.ask_stores(async move { home.find(&tiers, &account).await })
    }

    /// Logs in the player with this account. If there is none, it first creates `newcomer()`, who
    /// must have that account. Calls that race, on any nodes, create one player.
    pub fn login_or_create(
        &self,
        account: impl Into<String>,
        newcomer: impl FnOnce() -> S + Send + 'static,
    ) -> Pending<Player<S>> {
        let (players, account) = (self.clone(), account.into());
        self.ask_stores(async move {
            let id = match players.home.find(&players.tiers, &account).await {
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    players.sign_up(&account, guarded(|| Ok::<_, Error>(newcomer()))?).await
                }
                found => found,
            };
            players.login(id?).await
        })
    }

    /// Looks at any player without logging him in, disturbing him or changing his tier.
    ///
    /// `look` sees whole updates only. One whom this node holds is seen as he is now, and one whom
    /// another node holds as SQL has him, up to `write_back.max_delay` ago. `look` runs on this
    /// thread or on one of the node's, so it must not block.
    pub fn look<T: Send + 'static>(
        &self,
        id: PlayerId,
        look: impl FnOnce(&S) -> T + Send + 'static,
    ) -> Pending<T> {
        if let Some(cell) = self.home.cell_of(id) {
            return Pending::ready(guarded(|| Ok(look(&cell.state.read()))));
        }
        let (tiers, home) = (self.tiers.clone(), self.home.clone());
        self.ask_stores(async move {
            // Boxed, or the layout of this future would exceed the compiler's recursion limit.
            let fetch = |ids| tiers.look(&home.root, ids).boxed();
            let found = home.looks.share(vec![id], fetch).await?;
            let state = Load::state(home.root.game_tables(), id, found[&id].clone()?)?;
            guarded(|| Ok(look(&state)))
        })
    }

    async fn sign_up(&self, account: &str, newcomer: S) -> Result<PlayerId> {
        let root = &self.home.root;
        if newcomer.part(0).cell(account_column(root)?) != Value::from(account) {
            return Err(Error::invalid("the newcomer must have the account that he logs in with"));
        }
        match self.create(newcomer).await {
            // Another call may have won the race. If not, something else of his is taken.
            Err(taken) if taken.kind() == ErrorKind::Conflict => {
                let found = self.home.find(&self.tiers, account).await;
                found.map_err(
                    |error| if error.kind() == ErrorKind::NotFound { taken } else { error },
                )
            }
            created => created,
        }
    }

    /// Runs `job` on the store thread. It counts as an update in flight, which bounds the queue.
    fn ask_stores<T: Send + 'static>(
        &self,
        job: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Pending<T> {
        let intake = self.home.services.intake.clone();
        if let Err(error) = intake.admit() {
            return Pending::ready(Err(error));
        }
        Pending::spawn(&self.threads.store, async move {
            let result = job.await;
            intake.answered(1);
            result
        })
    }
}

impl<S: PlayerState> Home<S> {
    async fn find(&self, tiers: &Tiers, account: &str) -> Result<PlayerId> {
        let fetch = |accounts| tiers.find(&self.root, accounts).boxed();
        let found = self.finds.share(vec![account.into()], fetch).await?;
        found.get(account).cloned().unwrap_or_else(|| {
            let root = self.root.name();
            Err(Error::new(ErrorKind::NotFound, format_args!("no {root} has this account")))
        })
    }
}
