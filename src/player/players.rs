//! The game's handle to all the players of one root.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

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
    tier::{Birth, Census, Request, SqlFirst, Tier, Tiers},
};

/// The players whose state is `S`. Cloning it is cheap.
pub struct Players<S: PlayerState> {
    pub(super) home: Arc<Home<S>>,
    pub(super) tiers: Arc<Tiers>,
    pub(super) threads: Arc<Threads>,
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
    ///
    /// If another node or program holds him, this waits up to `tiers.handover_timeout` for him.
    pub fn login(&self, id: PlayerId) -> Pending<Player<S>> {
        let (reply, pending) = Pending::channel();
        let (players, began) = (self.clone(), Instant::now());
        let errand = Box::new(move |host: Host<'_, S>| {
            let login = host.and_then(|(actor, _)| actor.log_in());
            match login {
                Ok(_) => players.home.login_seconds.record(began.elapsed()),
                Err(_) => metrics::counter!("gamenode_logins_failed_total").increment(1),
            }
            reply.send(login.map(|login| Player::new(login, players)));
        });
        self.home.visit(id, Visit { seen: true, errand });
        pending
    }

    /// Changes a player whether he is logged in or not, like [`Player::update_with`].
    ///
    /// One who is offline is loaded for it and let go again. It does not count as his activity.
    /// One who is logged in on another node stays there, and the error is a
    /// [`Conflict`](crate::ErrorKind::Conflict).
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

    /// The tier that a player is in, whichever node has him.
    pub fn tier(&self, id: PlayerId) -> Pending<Tier> {
        let (tiers, root) = (self.tiers.clone(), self.home.root.clone());
        Pending::spawn(&self.threads.store, async move { tiers.tier(&root, id).await })
    }

    /// Puts players into Redis and keeps them active for at least `time`. Returns how many.
    ///
    /// It passes over those who are online, held or unknown. After an error some of them may have
    /// been promoted, and repeating the call is safe.
    pub fn promote(&self, ids: impl IntoIterator<Item = PlayerId>, time: Duration) -> Pending<u64> {
        let (tiers, home, ids) = (self.tiers.clone(), self.home.clone(), Vec::from_iter(ids));
        Pending::spawn(&self.threads.store, async move { tiers.promote(&*home, ids, time).await })
    }

    /// Makes active players inactive, and takes them out of Redis. Returns how many.
    ///
    /// It passes over the same players as [`promote`](Self::promote), and is as safe to repeat.
    pub fn demote(&self, ids: impl IntoIterator<Item = PlayerId>) -> Pending<u64> {
        let (tiers, home, ids) = (self.tiers.clone(), self.home.clone(), Vec::from_iter(ids));
        Pending::spawn(&self.threads.store, async move { tiers.demote(&*home, ids).await })
    }

    /// Counts the players in each tier, on all nodes.
    ///
    /// It reads every row of the root table, so it can be slow.
    pub fn census(&self) -> Pending<Census> {
        let (tiers, root) = (self.tiers.clone(), self.home.root.clone());
        Pending::spawn(&self.threads.store, async move { tiers.census(&root).await })
    }

    pub(super) fn with_home(&self, home: Arc<Home<S>>) -> Self {
        Self { home, ..self.clone() }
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
