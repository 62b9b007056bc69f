//! Compares what Redis has with SQL, beside running nodes and without the game's code.

use crate::{
    board::{BoardChecked, check_board},
    clock::Clock,
    config::Config,
    error::{Error, Result},
    hashes::HashStore,
    pending::Pending,
    schema::{Tables, resolve},
    seat::Roster,
    store::{Redis, Sql},
    tier::{HashesChecked, check_hashes},
};

/// What [`check`] does about a difference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Check {
    /// Reports it.
    Report,
    /// Also takes the wrong copy out of use, so that it is made again from SQL.
    Repair,
}

/// What [`check`] found, before any repair.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Checked {
    /// For each root in the settings.
    pub hashes: Vec<HashesChecked>,
    /// For each board in the settings.
    pub boards: Vec<BoardChecked>,
}

impl Checked {
    /// Players with wrong hashes, missing scores and ghosts together.
    pub fn differences(&self) -> u64 {
        let hashes = self.hashes.iter().map(|root| root.wrong.len() as u64);
        hashes.chain(self.boards.iter().map(|board| board.missing + board.ghosts)).sum()
    }
}

/// Compares the hashes of offline players, and every board's zsets, with SQL.
///
/// Nodes may be running. A score that differs is watched for twice `write_back.max_delay` and 3 s,
/// so one that is on its way is not reported, unless write-back itself is held up for that long.
pub fn check(config: &Config, how: Check) -> Pending<Checked> {
    super::run(config, move |config| async move { run(&config, how == Check::Repair).await })
}

async fn run(config: &Config, repair: bool) -> Result<Checked> {
    let url = config.redis_url.as_ref().ok_or_else(|| {
        Error::invalid("without Redis there is nothing to compare; set redis_url as the nodes do")
    })?;
    let (sql, clock) = (Sql::connect_existing(&config.database_url).await?, Clock::default());
    let redis = Redis::open(url, &config.realm, Roster::read(&sql, &clock).await?.identity).await?;

    let mut tables = Vec::new();
    for root in config.roots.keys() {
        // Resolving would make the starter game's tables.
        if sql.describe(root).await?.is_none() {
            let cure = "use the settings of the realm's nodes";
            return Err(Error::invalid(format_args!("the database has no table {root}; {cure}")));
        }
        tables.push(Tables::Configured(root.clone()));
    }
    let (hashes, mut checked) = (HashStore::new(&redis, 0), Checked::default());
    for root in resolve(&sql, config, &clock, tables, false).await? {
        checked.hashes.push(check_hashes(&sql, &hashes, &root, repair).await?);
    }
    for board in config.boards.keys() {
        checked.boards.push(check_board(config, board, &sql, &redis, repair).await?);
    }
    sql.close().await;
    Ok(checked)
}
