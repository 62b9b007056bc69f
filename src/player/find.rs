//! Finds players by their account, and looks at them without logging them in.

use super::{Player, Players, cell::guarded};
use crate::{
    data::{PlayerId, Value},
    error::{Error, ErrorKind, Result},
    pending::Pending,
    state::{Load, PlayerState},
    tier::account_column,
};

impl<S: PlayerState> Players<S> {
    /// The id of the player with this account, or [`NotFound`](ErrorKind::NotFound).
    ///
    /// The account is the column that `account` names under `[roots]`. SQL compares it.
    pub fn find(&self, account: impl Into<String>) -> Pending<PlayerId> {
        let (tiers, root, account) = (self.tiers.clone(), self.home.root.clone(), account.into());
        self.ask_stores(async move { tiers.find(&root, &account).await })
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
            let id = match players.tiers.find(&players.home.root, &account).await {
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
        let (tiers, root) = (self.tiers.clone(), self.home.root.clone());
        if let Some(cell) = self.home.cell_of(id) {
            return Pending::ready(guarded(|| Ok(look(&cell.state.read()))));
        }
        self.ask_stores(async move {
            let state = Load::state(root.game_tables(), id, tiers.look(&root, id).await?)?;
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
                let found = self.tiers.find(root, account).await;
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
