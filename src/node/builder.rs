//! What the game tells a node before it starts.

use std::{any::TypeId, sync::Arc, thread::available_parallelism};

use super::{Node, running::Running};
use crate::{
    clock::Clock,
    config::Config,
    data::{Root, Shape},
    error::Result,
    pending::Pending,
    player::{AnyHome, Command, CommandType, Home, Policy, Services, TierPolicy},
    schema::Tables,
    state::{BareState, Describe, Described, Model, PlayerState},
    threads::Threads,
    tier::LastLogin,
};

/// A node that has not started yet.
#[must_use]
pub struct NodeBuilder {
    pub(super) config: Config,
    pub(super) states: Vec<StateType>,
    pub(super) logs: Vec<Result<Tables>>,
    pub(super) commands: Vec<CommandType>,
    pub(super) create_tables: bool,
    pub(super) clock: Clock,
}

/// A [`PlayerState`] without its type.
pub(super) struct StateType {
    pub(super) id: TypeId,
    pub(super) tables: Result<Tables>,
    pub(super) make_home: Box<MakeHome>,
}

type MakeHome = dyn FnOnce(Arc<Root>, Arc<Services>, Option<LastLogin>) -> Arc<dyn AnyHome> + Send;

impl NodeBuilder {
    pub(super) fn new(config: Config) -> Self {
        Self {
            config,
            states: Vec::new(),
            logs: Vec::new(),
            commands: Vec::new(),
            create_tables: false,
            clock: Clock::default(),
        }
    }

    /// Has the node keep players whose state is `S`. Call it once for each root table.
    pub fn players<S: PlayerState>(self) -> Self {
        self.add_players::<S>(Describe::state::<S>().map(Tables::Typed), Policy(None))
    }

    /// Like [`players`](Self::players), with a policy that steers and watches their tiers.
    pub fn players_with_policy<S: PlayerState>(self, policy: impl TierPolicy<S>) -> Self {
        self.add_players(Describe::state::<S>().map(Tables::Typed), Policy(Some(Box::new(policy))))
    }

    /// Has the node keep every root in the settings that no struct has been given for so far, with
    /// the `tables` listed there, as the database describes them. Reach them by [`Node::records`].
    pub fn configured_players(mut self) -> Self {
        for root in Vec::from_iter(self.config.roots.keys().cloned()) {
            if !self
                .states
                .iter()
                .any(|state| state.tables.as_ref().is_ok_and(|tables| tables.root() == root))
            {
                self = self.add_players::<BareState>(Ok(Tables::Configured(root)), Policy(None));
            }
        }
        self
    }

    fn add_players<S: PlayerState>(mut self, tables: Result<Tables>, policy: Policy<S>) -> Self {
        self.states.push(StateType {
            id: TypeId::of::<S>(),
            tables,
            make_home: Box::new(|root, services, last_login| {
                Arc::new(Home::new(root, services, policy, last_login))
            }),
        });
        self
    }

    /// Has the node apply this [`Command`] to the players whom it holds. Sending needs no such call.
    pub fn command<C: Command>(mut self) -> Self {
        self.commands.push(CommandType::of::<C>());
        self
    }

    /// Lets the updates of `S` append rows of `M` with [`Tx::log`](crate::Tx::log). They are never
    /// loaded. `owner` names the column that holds the player's id.
    pub fn log<S: PlayerState, M: Model>(mut self, owner: &str) -> Self {
        self.logs.push(Describe::state::<S>().and_then(|tables| {
            let root = &tables[0].layout.name;
            Described::new::<M>(Shape::Many, Some(root), Some(owner)).map(Tables::Log)
        }));
        self
    }

    /// Creates any of the game's tables that are missing, from their entities. Existing tables are
    /// never altered. The starter game's tables and the node's own are made without this.
    pub fn create_tables(mut self) -> Self {
        self.create_tables = true;
        self
    }

    /// Has the node read the time of day from `clock`, which a test can move.
    pub fn clock(mut self, clock: Clock) -> Self {
        self.clock = clock;
        self
    }

    /// Connects, recovers whatever an earlier node left in the journal, and starts the actors.
    pub fn start(self) -> Pending<Node> {
        let half_the_cores = || available_parallelism().map_or(1, |cores| cores.get().div_ceil(2));
        let play_threads = match self.config.threads {
            0 => half_the_cores(),
            threads => threads.into(),
        };
        Threads::launch(self.config.clone(), play_threads, |_, threads| async move {
            Ok(Node { running: Running::start(self, &threads).await?, threads })
        })
    }
}
