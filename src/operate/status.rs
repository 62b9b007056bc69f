//! A realm's seats and tiers, as the stores have them.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use gamenode_entities::seat;
use serde::Serialize;

use crate::{
    clock::Clock,
    config::Config,
    error::Result,
    pending::Pending,
    seat::{HEARTBEAT, Roster},
    store::Sql,
    tier::Census,
    write_back::Frozen,
};

/// A seat that misses this many heartbeats is reported as silent.
const BEATS_AWAITED: u32 = 3;
const POLL: Duration = Duration::from_millis(100);
const REDIS_TIMEOUT: Duration = Duration::from_secs(2);

/// The state of a realm.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Status {
    /// Those that are taken.
    pub seats: Vec<SeatStatus>,
    /// The players of each root in the settings.
    pub tiers: BTreeMap<String, Census>,
    /// How many players wait for an operator. See [`Parking`](crate::Parking).
    pub frozen_players: u64,
    /// Why Redis could not be asked.
    pub redis_error: Option<String>,
}

/// A seat whose node runs, or has died and not been recovered yet.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SeatStatus {
    /// Its number.
    pub seat: i32,
    /// Tells its holder from every other.
    pub epoch: i64,
    /// Whether its holder is an import.
    pub importing: bool,
    /// Whether its heartbeat was seen in SQL.
    pub beating: bool,
    /// The last frame that SQL has.
    pub position: i64,
    /// How many frames its journal keeps for SQL. `None` without Redis.
    pub journal_frames: Option<u64>,
}

/// Reads the state of a realm. It waits up to 3 seconds for heartbeats, and counts the players.
pub fn status(config: &Config) -> Pending<Status> {
    super::run(config, |config| async move {
        let (url, clock) = (&config.database_url, Clock::default());
        let sql = Sql::connect_after_node(url, "gamenode_seat").await?;
        let roster = Roster::read(&sql, &clock).await?;
        let (rows, mut seats): (Vec<_>, Vec<_>) = listen(&roster).await?.into_iter().unzip();
        let measured = measure_journals(&config, &roster, &rows, &mut seats).await;
        let mut tiers = BTreeMap::new();
        for root in config.roots.keys() {
            if sql.describe(root).await?.is_some() {
                tiers.insert(root.clone(), Census::take(&sql, root, clock.now_seconds()).await?);
            }
        }
        let (frozen_players, redis_error) =
            (Frozen::count(&sql).await?, measured.err().map(|error| error.to_string()));
        Ok(Status { seats, tiers, frozen_players, redis_error })
    })
}

/// Watches the seats until each has beaten, or should have.
async fn listen(roster: &Roster) -> Result<Vec<(seat::Model, SeatStatus)>> {
    let (before, started) = (roster.occupied().await?, Instant::now());
    let beating = |now: &seat::Model| {
        !before.iter().any(|then| (then.epoch, then.heartbeat) == (now.epoch, now.heartbeat))
    };
    let mut seats = before.clone();
    while !seats.iter().all(beating) && started.elapsed() < HEARTBEAT * BEATS_AWAITED {
        tokio::time::sleep(POLL).await;
        seats = roster.occupied().await?;
    }
    let describe = |row: seat::Model| {
        let seat::Model { seat, epoch, alone: importing, position, .. } = row;
        let beating = beating(&row);
        (row, SeatStatus { seat, epoch, importing, beating, position, journal_frames: None })
    };
    Ok(seats.into_iter().map(describe).collect())
}

/// A journal is trimmed behind SQL, so its length is the lag.
async fn measure_journals(
    config: &Config,
    roster: &Roster,
    rows: &[seat::Model],
    seats: &mut [SeatStatus],
) -> Result<()> {
    let Some(redis) = roster.redis(config).await? else { return Ok(()) };
    let link = redis.link(REDIS_TIMEOUT);
    for (row, seat) in rows.iter().zip(seats) {
        if let Some(key) = &row.journal {
            let (frames,) = link.run(redis::pipe().cmd("XLEN").arg(key)).await?;
            seat.journal_frames = Some(frames);
        }
    }
    Ok(())
}
