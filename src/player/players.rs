//! The game's handle to all the players of one root.

use std::sync::Arc;

use super::{
    Home, Outcome, Player, Tx,
    actor::{Host, Visit},
    cell::Change,
};
use crate::{
    data::PlayerId,
    error::Error,
    pending::Pending,
    state::PlayerState,
    threads::Threads,
    tier::{Birth, Census, Request, SqlFirst, Tiers},
};

/// The players whose state is `S`. Cloning it is cheap.
pub struct Players<S: PlayerState> {
    home: Arc<Home<S>>,
    tiers: Arc<Tiers>,
    threads: Arc<Threads>,
}

impl<S: PlayerState> Players<S> {
    pub(crate) fn new(home: Arc<Home<S>>, tiers: Arc<Tiers>, threads: Arc<Threads>) -> Self {
        Self { home, tiers, threads }
    }

    /// Stores a new player in SQL, and returns his id. It does not log him in.
    ///
    /// If the root's id is 0 and auto-increments, the database chooses it. The node fills in the
    /// owner of his other rows. A taken id or account is a [`Conflict`](crate::ErrorKind::Conflict).
    /// Calls that overlap share a transaction, so make many at once to create many quickly.
    pub fn create(&self, state: S) -> Pending<PlayerId> {
        let (root, services) = (self.home.root.clone(), &self.home.services);
        if let Err(error) = services.check_running() {
            return Pending::ready(Err(error));
        }
        let Some(id) = state.part(0).cell(root.tables[0].layout.owner).as_int() else {
            return Pending::ready(Err(Error::invalid("a player's id must fit in an i64")));
        };
        let id = (id != 0 || !root.auto_increment).then_some(id);
        let home = self.home.clone();
        let birth: Birth = Box::new(move |id| {
            let change = Change::birth(&home.root, id, home.services.judge(), &state)?;
            Ok((change.ops, change.events))
        });
        let (reply, pending) = Pending::channel();
        services.tier.do_send(Request::SqlFirst(SqlFirst::Create { root, id, birth, reply }));
        pending
    }

    /// Logs a player in: from memory, else from Redis, else from SQL, else
    /// [`NotFound`](crate::ErrorKind::NotFound). If he is logged in already, that login ends.
    pub fn login(&self, id: PlayerId) -> Pending<Player<S>> {
        let (reply, pending) = Pending::channel();
        let players = self.clone();
        let errand = Box::new(move |host: Host<'_, S>| {
            let login = host.and_then(|(actor, context)| actor.log_in(context));
            reply.send(login.map(|login| Player::new(login, players)));
        });
        self.home.visit(id, Visit { seen: true, errand });
        pending
    }

    /// Changes a player whether he is logged in or not, like [`Player::update_with`].
    ///
    /// One who is offline is loaded for it and let go again. It does not count as his activity.
    pub fn update<R: Outcome + 'static>(
        &self,
        id: PlayerId,
        edit: impl FnOnce(&mut S, &mut Tx<'_>) -> R + Send + 'static,
    ) -> Pending<R::Value, R::Error> {
        self.home.update(id, edit)
    }

    /// Another handle to the player's current login, if he is logged in on this node.
    pub fn online(&self, id: PlayerId) -> Option<Player<S>> {
        Some(Player::new(self.home.login_of(id)?, self.clone()))
    }

    /// Counts the players in each tier. It reads every row of the root table, so it can be slow.
    pub fn census(&self) -> Pending<Census> {
        let (tiers, root) = (self.tiers.clone(), self.home.root.clone());
        Pending::spawn(&self.threads.store, async move { tiers.census(&root).await })
    }

    pub(super) fn home(&self) -> &Home<S> {
        &self.home
    }
}

impl<S: PlayerState> Clone for Players<S> {
    fn clone(&self) -> Self {
        Self::new(self.home.clone(), self.tiers.clone(), self.threads.clone())
    }
}
