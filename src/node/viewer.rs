//! Reading a realm's boards from outside its nodes.

use std::sync::Arc;

use crate::{
    board::{Board, ViewedBoards},
    clock::Clock,
    config::Config,
    error::{Error, ErrorKind, Result},
    pending::Pending,
    seat::Roster,
    store::Sql,
    threads::Threads,
};

/// The boards of a realm, for a tool or a web site. Cloning it is cheap.
///
/// It takes no seat and needs none of the game's types, so it works beside running nodes. It asks
/// the zsets, which trail the nodes by the write-back window. Without Redis, every question reads
/// the whole board from SQL.
#[derive(Clone)]
pub struct Viewer {
    boards: Arc<ViewedBoards>,
    threads: Arc<Threads>,
}

impl Viewer {
    /// Connects to a realm that a node or an import has set up.
    pub fn open(config: Config) -> Pending<Self> {
        Threads::launch(config, 0, |config, threads| async move {
            let sql = Sql::connect_existing(&config.database_url).await?;
            if sql.describe("gamenode_board").await?.is_none() {
                let cure = "start a node on it or import scores first";
                let url = &config.database_url;
                return Err(Error::new(
                    ErrorKind::NotFound,
                    format_args!("{url} has no boards; {cure}"),
                ));
            }
            let redis = match Roster::find(&sql, &Clock::default()).await? {
                Some(roster) => roster.redis(&config).await?,
                None => None,
            };
            let boards = ViewedBoards::open(&config, &sql, redis.as_ref(), &threads.store)?;
            Ok(Self { boards: Arc::new(boards), threads })
        })
    }

    /// The board of this name in the settings.
    pub fn board(&self, name: &str) -> Result<Board> {
        self.boards.board(name, self.threads.clone())
    }
}

impl std::fmt::Debug for Viewer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Viewer").finish_non_exhaustive()
    }
}
