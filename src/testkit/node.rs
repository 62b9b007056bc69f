//! A node that a test can crash, restart, cut off and move in time.

use std::{
    fmt,
    ops::Deref,
    sync::Arc,
    thread::sleep,
    time::{Duration, Instant},
};

use super::{Fault, TestStore};
use crate::{
    clock::Clock,
    config::Config,
    node::{Node, NodeBuilder},
    player::Player,
    state::PlayerState,
};

const PATIENCE: Duration = Duration::from_secs(30);

/// A real [`Node`], to which it dereferences, on a [`TestStore`].
pub struct TestNode {
    node: Node,
    config: Config,
    realm: Arc<Realm>,
}

/// What the nodes of one test share.
struct Realm {
    describe: Box<dyn Fn(NodeBuilder) -> NodeBuilder + Send + Sync>,
    clock: Clock,
    store: TestStore,
}

impl TestNode {
    /// Starts a node for players whose state is `S`, with no boards, and creates their tables.
    pub fn of<S: PlayerState>() -> Self {
        let mut config = Config::default();
        config.boards.clear();
        Self::start(config, NodeBuilder::players::<S>)
    }

    /// Starts the node that `describe` builds, and creates the game's tables.
    ///
    /// The stores that `config` names are never touched, so it can be the game's real settings.
    pub fn start(
        config: Config,
        describe: impl Fn(NodeBuilder) -> NodeBuilder + Send + Sync + 'static,
    ) -> Self {
        let (describe, clock, store) = (Box::new(describe), Clock::default(), TestStore::new());
        Self::in_realm(Arc::new(Realm { describe, clock, store }), config)
    }

    /// Starts another node of the same realm, with the same clock.
    #[must_use]
    pub fn second(&self) -> Self {
        Self::in_realm(self.realm.clone(), self.config.clone())
    }

    /// Its settings, for an [`Editor`](crate::Editor) or a node of another build.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Creates a player and logs him in.
    pub fn join<S: PlayerState>(&self, state: S) -> Player<S> {
        let players = self.players::<S>();
        let id = players.create(state).wait().expect("the player can be created");
        players.login(id).wait().expect("the new player can log in")
    }

    /// Moves the realm's clock forward. The nodes act on it within a second.
    pub fn advance(&self, by: Duration) {
        self.realm.clock.advance(by);
    }

    /// Has the database fail for this node alone, until [`heal`](Self::heal) or a restart.
    pub fn fail(&self, fault: Fault) {
        self.config.database_url.faults().inspect(|faults| faults.set(Some(fault)));
    }

    /// Ends the failure.
    pub fn heal(&self) {
        self.config.database_url.faults().inspect(|faults| faults.set(None));
    }

    /// Stops the node where it stands, as if it were killed. Its handles give errors from then on.
    pub fn crash(&self) {
        self.node.crash();
    }

    /// Crashes the node, unless it has stopped already, and starts a new one in its place.
    pub fn restart(&mut self) {
        self.crash();
        *self = self.second();
    }

    fn in_realm(realm: Arc<Realm>, mut config: Config) -> Self {
        (config.database_url, config.redis_url) = (realm.store.config().database_url, None);
        let builder = Node::builder(config.clone()).create_tables().clock(realm.clock.clone());
        let node = (realm.describe)(builder).start().wait().expect("the node starts");
        Self { node, config, realm }
    }
}

impl Deref for TestNode {
    type Target = Node;

    fn deref(&self) -> &Node {
        &self.node
    }
}

impl Drop for TestNode {
    fn drop(&mut self) {
        // A handle that outlives the test must not keep writing to a folder that is gone.
        self.crash();
    }
}

impl fmt::Debug for TestNode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TestNode").field("store", &self.realm.store).finish_non_exhaustive()
    }
}

/// Blocks until `condition` holds, for what a node does in its own time. Panics after 30 s.
#[track_caller]
pub fn eventually(mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < PATIENCE, "the condition did not hold within {PATIENCE:?}");
        sleep(Duration::from_millis(2));
    }
}
