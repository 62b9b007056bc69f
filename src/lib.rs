//! A game data layer that a logic server links: players in memory, Redis and MySQL, and exact
//! leaderboards.
//!
//! ```no_run
//! use gamenode::{Config, Node, starter::Hero};
//!
//! # async fn play() -> gamenode::Result<()> {
//! let node = Node::builder(Config::from_env()?).players::<Hero>().start().await?;
//! let players = node.players::<Hero>();
//! let id = players.create(Hero::new("ada@example.com", "Ada")).await?;
//! let ada = players.login(id).await?;
//! ada.update(|hero| hero.profile.level += 1).await?;
//! let ranking = node.board("level")?.ranking(id, 10).await?;
//! node.shutdown().await
//! # }
//! ```
//!
//! # Map of the source
//!
//! Each module imports only from those after it, which `tests/node/layers.rs` checks.
//!
//! | Module | Job |
//! |---|---|
//! | `generate` | Writes entities for an existing database |
//! | `operate` | Status, checks, drains and migrations, without the game's code |
//! | `import` | Loads scores in bulk |
//! | `testkit` | The real node for a game's own tests |
//! | `serve` | The gRPC listener |
//! | `starter` | A small game to begin with |
//! | `node` | Starts, wires and stops the actors |
//! | `privacy` | Exports and erases a player |
//! | `mail` | Stores letters, and takes them to whoever holds their target |
//! | `player` | The `PlayerActor`, and the game's handles to it |
//! | `tier` | Loads, releases, creates and warms players in batches |
//! | `journal` | The `RedisActor`: frames, acknowledgements, recovery |
//! | `board` | The `RankCoordinator`, the `RankActor`s and the index |
//! | `write_back` | The `MySqlWriterActor`: coalesced SQL transactions |
//! | `hashes` | The players' Redis hashes |
//! | `inbox` | The rows of letters |
//! | `seat` | The right to write |
//! | `schema` | Matches a game's tables with the database's |
//! | `state` | A typed player to and from rows |
//! | `store` | Connections to SQL and Redis |
//! | `data` | Values, tables, changes and the frame format |
//! | `threads` | The node's own threads |
//! | `lookups` | Reads that overlapping callers share |
//! | `config` | Settings |
//! | `pending`, `clock`, `error` | The answer to a call, the time of day, and what can go wrong |
//!
//! `cli` is the command, which uses only the public API. `fixtures` serves the unit tests.

// Lets the derive macro name this crate from within it.
extern crate self as gamenode;

mod board;
mod clock;
pub mod config;
mod data;
mod error;
#[cfg(test)]
mod fixtures;
#[cfg(feature = "generate")]
pub mod generate;
mod hashes;
mod import;
mod inbox;
mod journal;
mod lookups;
mod mail;
#[cfg(doctest)]
mod manual;
mod node;
pub mod operate;
mod pending;
mod player;
mod privacy;
mod schema;
mod seat;
#[cfg(feature = "serve")]
pub mod serve;
pub mod starter;
mod state;
mod store;
pub mod testkit;
mod threads;
mod tier;
mod write_back;

pub use gamenode_derive::PlayerState;
/// The version of SeaORM whose models the node takes.
pub use sea_orm;

pub use self::{
    board::{Board, Bucket, Division, Entry, IntoScore, Page, Place, Ranking, Score, Walk},
    clock::Clock,
    config::Config,
    data::PlayerId,
    error::{Error, ErrorKind, Result},
    import::{Import, ImportProgress, ImportReport, ImportRow, ImportStep},
    mail::{Letter, Mail},
    node::{Node, NodeBuilder, Viewer},
    pending::Pending,
    player::{
        Command, IntoParty, LoginEnd, Outcome, Parties, Party, Player, Players, Sent, TierPolicy,
        Tx, records,
    },
    privacy::{Erased, Privacy},
    state::{Model, PlayerState, Rows},
    tier::{Census, Editor, Hold, Tier, WarmUp},
    write_back::{FrozenPlayer, ParkedGroup, Parking},
};

/// What the derive macro's code uses. Not part of the API.
#[doc(hidden)]
pub mod __derive {
    pub use crate::state::{Adopt, Describe, Diff, Load, Part, Stored};
}
