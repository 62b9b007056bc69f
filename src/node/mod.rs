//! Starts the actors, ties them together, and stops them.

mod board_host;
mod builder;
mod freezer;
mod health;
mod running;
mod stores;
mod trade;
mod undertaker;
mod viewer;

use std::{any::Any, sync::Arc};

use self::running::Running;
pub(crate) use self::stores::Stores;
pub use self::{builder::NodeBuilder, viewer::Viewer};
use crate::{
    board::Board,
    config::Config,
    error::{Error, ErrorKind, Result},
    mail::Mail,
    pending::Pending,
    player::{Home, Players, records::Records},
    state::PlayerState,
    threads::Threads,
    tier::WarmUp,
};

/// A running node. Cloning it is cheap.
///
/// End it with [`shutdown`](Self::shutdown). Dropping it and every handle that it gave out is like
/// a crash: no acknowledged update is lost, and the next start recovers them.
#[derive(Clone)]
pub struct Node {
    running: Arc<Running>,
    threads: Arc<Threads>,
}

impl Node {
    /// Begins to describe a node.
    pub fn builder(config: Config) -> NodeBuilder {
        NodeBuilder::new(config)
    }

    /// The players whose state is `S`.
    ///
    /// # Panics
    ///
    /// If `S` was not given to [`NodeBuilder::players`].
    pub fn players<S: PlayerState>(&self) -> Players<S> {
        let mut homes =
            self.running.homes.iter().map(|home| home.clone() as Arc<dyn Any + Send + Sync>);
        let Some(home) = homes.find_map(|home| home.downcast::<Home<S>>().ok()) else {
            panic!("the node was built without `.players::<{}>()`", std::any::type_name::<S>());
        };
        Players::new(home, self.running.tiers.clone(), self.threads.clone())
    }

    /// The players of this root table, by the names of their tables and columns.
    pub fn records(&self, root: &str) -> Result<Records> {
        self.all_records().find(|records| records.root() == root).ok_or_else(|| {
            let known = self
                .all_records()
                .map(|records| records.root().to_owned())
                .collect::<Vec<_>>()
                .join(", ");
            Error::new(
                ErrorKind::NotFound,
                format_args!("there is no root {root:?}; there is: {known}"),
            )
        })
    }

    /// The [`records`](Self::records) of every root.
    pub fn all_records(&self) -> impl Iterator<Item = Records> {
        let homes = self.running.homes.iter().cloned();
        homes.map(|home| home.records(self.running.tiers.clone(), self.threads.clone()))
    }

    /// Sends commands to players and guilds, on any node or offline.
    pub fn mail(&self) -> Mail {
        Mail::new(self.running.postman.clone(), self.threads.clone())
    }

    /// The board of this name in the settings.
    pub fn board(&self, name: &str) -> Result<Board> {
        self.running.boards.board(name, self.threads.clone())
    }

    /// Writes everything that has been acknowledged so far to SQL and, if it is up, to Redis.
    ///
    /// Players who have logged out have left memory when it resolves. It waits while SQL is down.
    pub fn flush(&self) -> Pending<()> {
        let running = self.running.clone();
        Pending::spawn(&self.threads.store, async move {
            running.flush().await?;
            running.boards.flush().await
        })
    }

    /// Resolves when the active players have been put into Redis. Logins do not wait for that.
    pub fn warmed(&self) -> Pending<()> {
        let tiers = self.running.tiers.clone();
        Pending::spawn(&self.threads.store, async move {
            tiers.bulk.warmed.wait().await;
            Ok(())
        })
    }

    /// How far the warm-up has come.
    pub fn warm_up(&self) -> WarmUp {
        *self.running.tiers.bulk.progress.lock()
    }

    /// Resolves when another node has taken this one's place, after which it can do nothing more.
    pub fn replaced(&self) -> Pending<()> {
        let seat = self.running.tiers.seat.clone();
        Pending::spawn(&self.threads.store, async move {
            seat.lost().await;
            Ok(())
        })
    }

    #[cfg(feature = "serve")]
    pub(crate) fn threads(&self) -> &Threads {
        &self.threads
    }

    /// Logs everybody out, writes everything, and stops.
    ///
    /// If SQL stays down it gives up with an error, and the next start recovers from the journal.
    pub fn shutdown(&self) -> Pending<()> {
        let (running, threads) = (self.running.clone(), self.threads.clone());
        running.intake.close();
        let (reply, pending) = Pending::channel();
        self.threads.store.spawn(async move {
            reply.send(running.shut_down().await);
            threads.stop();
        });
        pending
    }

    /// Ends the node as killing its process would, whatever handles are left.
    pub(crate) fn crash(&self) {
        self.threads.join();
        self.running.tiers.seat.die();
    }
}

impl std::fmt::Debug for Node {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Node").finish_non_exhaustive()
    }
}
