//! Write-back as a process of its own: closes the seats of dead nodes without the game's code.

use crate::{
    clock::Clock, config::Config, error::Result, journal::Reaper, pending::Pending, seat::Roster,
    store::Sql,
};

/// How [`drain`] goes about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Drain {
    /// Watches each seat until its node shows that it lives or counts as dead, which takes up to
    /// a dozen seconds.
    Once,
    /// Goes on closing seats as their nodes die, and never resolves unless it cannot start.
    Watch,
    /// Like `Once`, for a Redis that is gone for good. **What only the journals had is lost.**
    WithoutJournals,
}

/// What [`drain`] found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Drained {
    /// Dead nodes whose journals are now in SQL and whose players are free.
    pub closed: u32,
    /// Nodes that are alive.
    pub running: u32,
}

/// Applies the journals of dead nodes, whatever their schema, and frees their players.
///
/// Running nodes do this for each other, and so does a node that starts. Use it when none runs.
pub fn drain(config: &Config, how: Drain) -> Pending<Drained> {
    super::run(config, move |config| async move { run(&config, how).await })
}

async fn run(config: &Config, how: Drain) -> Result<Drained> {
    let sql = Sql::connect_existing(&config.database_url).await?;
    let roster = Roster::read(&sql, &Clock::default()).await?;
    let without_journals = how == Drain::WithoutJournals;
    let redis = if without_journals { None } else { roster.redis(config).await? };
    let mut reaper = Reaper::new(roster, redis.as_ref());
    reaper.without_journals = without_journals;
    let running = reaper.settle(|_| true).await?.len() as u32;
    let closed = reaper.seats_closed;
    if how == Drain::Watch {
        reaper.run(0).await;
    }
    sql.close().await;
    Ok(Drained { closed, running })
}
