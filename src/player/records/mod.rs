//! Reading and changing players by the names of their tables and columns.
//!
//! It is for programs that do not have the game's structs, and works whether the node has them or
//! not. A [`Patch`] is an ordinary update, with the same checks and promises.
//!
//! ```no_run
//! use gamenode::{Config, Node, records::{Patch, Step}};
//!
//! # async fn buy() -> gamenode::Result<()> {
//! let node = Node::builder(Config::from_env()?).configured_players().start().await?;
//! let players = node.records("player")?;
//! let pay = Step::add("player", [], "gold", -30).floor(0);
//! let sword = Step::add("item", [7.into()], "count", 1);
//! players.patch(42, Patch::new([pay, sword])).await?;
//! # Ok(())
//! # }
//! ```

mod patch;
mod schema;
mod sheet;
mod snapshot;
mod steps;
mod trade;
mod typed;

use std::{fmt, hint::black_box, sync::Arc};

use self::typed::{AnyLogin, AnyPlayers};
pub use self::{
    patch::{NewRow, Patch, PatchError, Patched, Step},
    schema::{ColumnSchema, TableSchema, ValueType},
    snapshot::{Snapshot, Version},
    trade::Party,
};
use super::{LoginEnd, Players, Tx};
pub use crate::data::Value;
use crate::{
    data::PlayerId,
    error::Result,
    pending::Pending,
    state::PlayerState,
    tier::{Census, Tier},
};

/// The players of one root, by name. Cloning it is cheap.
#[derive(Clone)]
pub struct Records {
    players: Arc<dyn AnyPlayers>,
    tables: Arc<[TableSchema]>,
}

/// One login, like a [`Player`](crate::Player) without his type. Clones share it.
#[derive(Clone)]
pub struct Session(Arc<dyn AnyLogin>);

impl Records {
    /// The name of the root table.
    pub fn root(&self) -> &str {
        &self.tables[0].name
    }

    /// The root table, and then the others.
    pub fn tables(&self) -> &[TableSchema] {
        &self.tables
    }

    /// Like [`Players::create`], from his row of the root table and any others.
    pub fn create(&self, rows: Vec<NewRow>) -> Pending<PlayerId> {
        self.players.create(rows)
    }

    /// Like [`Players::login`].
    pub fn login(&self, id: PlayerId) -> Pending<Session> {
        self.players.login(id)
    }

    /// Logs in by account. With `sign_up` it is like [`Players::login_or_create`], and fills in
    /// the newcomer's account.
    pub fn login_by_account(
        &self,
        account: &str,
        sign_up: Option<Vec<NewRow>>,
    ) -> Pending<Session> {
        self.players.login_by_account(account, sign_up)
    }

    /// Like [`Players::find`].
    pub fn find(&self, account: &str) -> Pending<PlayerId> {
        self.players.find(account)
    }

    /// Names a player for [`Node::trade_patches`](crate::Node::trade_patches), logged in or not.
    pub fn party(&self, id: PlayerId) -> Party {
        self.players.party(id)
    }

    /// All of a player's rows, like [`Players::look`].
    pub fn look(&self, id: PlayerId) -> Pending<Snapshot> {
        self.players.look(id)
    }

    /// Like [`Players::tier`].
    pub fn tier(&self, id: PlayerId) -> Pending<Tier> {
        self.players.tier(id)
    }

    /// Like [`Players::census`].
    pub fn census(&self) -> Pending<Census> {
        self.players.census()
    }

    /// Changes a player whether he is logged in or not, like [`Players::update`].
    pub fn patch(&self, id: PlayerId, patch: Patch) -> Pending<Patched, PatchError> {
        self.players.patch(id, patch)
    }
}

impl Session {
    /// His id.
    pub fn id(&self) -> PlayerId {
        self.0.id()
    }

    /// Has the processor fetch the players of these sessions together, ahead of their patches.
    #[cfg_attr(not(feature = "serve"), expect(dead_code, reason = "only the server has batches"))]
    pub(crate) fn warm_up(sessions: &[&Self]) {
        // Each pass follows one more pointer, so that its loads depend on nothing and overlap.
        sessions.iter().for_each(|session| _ = black_box(Arc::strong_count(&session.0)));
        sessions.iter().for_each(|session| session.0.warm_up());
    }

    /// All of his rows, like [`Player::read`](crate::Player::read).
    pub fn snapshot(&self) -> Snapshot {
        self.0.snapshot()
    }

    /// Like [`Player::update`](crate::Player::update).
    pub fn patch(&self, patch: Patch) -> Pending<Patched, PatchError> {
        self.0.patch(patch)
    }

    /// Names this login for [`Node::trade_patches`](crate::Node::trade_patches), which fails if it
    /// has ended by then.
    pub fn party(&self) -> Party {
        self.0.party()
    }

    /// Like [`Player::logout`](crate::Player::logout).
    pub fn logout(&self) -> Pending<()> {
        self.0.logout()
    }

    /// Resolves when this login ends.
    pub fn ended(&self) -> impl Future<Output = LoginEnd> + Send + use<> {
        self.0.ended()
    }
}

/// What the holder of a player does with a letter of [`Mail::patch`](crate::Mail::patch).
pub(super) fn run_steps<S: PlayerState>(
    state: &mut S,
    tx: &mut Tx<'_>,
    steps: Vec<Step>,
) -> Result<Vec<Value>> {
    Ok(steps::run(state, tx, Patch::new(steps))?.results)
}

impl<S: PlayerState> From<Players<S>> for Records {
    fn from(players: Players<S>) -> Self {
        let tables = players.home().root.game_tables().iter().map(TableSchema::of).collect();
        Self { players: Arc::new(players), tables }
    }
}

impl fmt::Debug for Records {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Records").field("root", &self.root()).finish_non_exhaustive()
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session").field("id", &self.id()).finish_non_exhaustive()
    }
}
