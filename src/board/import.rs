//! Boards for a process that holds the seat but runs no node, and writes scores straight to SQL.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use foldhash::{HashMap, HashSet};
use gamenode_entities::ranking;

use super::{
    Score, Standing,
    live::{Live, Memory, Open},
    rules::BoardRules,
    sql::{Membership, Record, SeasonRows, binding, fill, layout},
    standing::HIDDEN_SEASON,
    zset::Mirror,
};
use crate::{
    clock::Clock,
    config::Config,
    data::{Layout, PlayerId, Row},
    error::{ErrorKind, Result},
    seat::Seat,
    store::{Query, Redis, Sql},
};

/// The rules of a board's open season.
pub(crate) struct BoardImport {
    sql: Sql,
    rules: BoardRules,
    season: u32,
    layout: Layout,
    hidden: HashSet<PlayerId>,
}

/// How far [`rebuild_zsets`] has got.
#[derive(Clone, Copy, Debug)]
pub(crate) enum BuildProgress {
    /// So many scores have come from SQL.
    Read(u64),
    Written {
        done: u64,
        total: u64,
    },
}

impl BoardImport {
    pub(crate) async fn open(
        config: &Config,
        board: &str,
        seat: &Arc<Seat>,
        clock: &Clock,
    ) -> Result<Self> {
        let (sql, rules) = (seat.sql.clone(), BoardRules::from_config(config, board)?);
        if let Some(column) = &rules.config.score {
            let rule =
                format_args!("follows {column}; import into one that takes submitted scores");
            return Err(rules.error(ErrorKind::Invalid, rule));
        }
        let season = Record::open(&sql, &rules, clock).await?.season;
        let hidden =
            SeasonRows { sql: &sql, rules: &rules, season: HIDDEN_SEASON }.players().await?;
        let layout = layout::<ranking::Column>("game_ranking", &rules.root.table);
        Ok(Self { sql, rules, season, layout, hidden: hidden.into_iter().collect() })
    }

    /// Comes before the first write. If the import is cut short, the next node then fills the
    /// boards that follow columns and rebuilds the zsets.
    pub(crate) async fn mark_stale(&self, config: &Config, seat: &Seat) -> Result<()> {
        Record::set_zsets(seat, &self.rules, None, None).await?;
        for rules in bound_boards(config) {
            let rules = rules?;
            let filled_from = Record::read(&self.sql, &rules).await?.binding;
            if rules.root.table == self.root() && filled_from == Some(binding(&rules)) {
                Record::set_binding(seat, &rules, None).await?;
            }
        }
        Ok(())
    }

    /// The table of those who are ranked.
    pub(crate) fn root(&self) -> &str {
        &self.rules.root.table
    }

    /// The season that takes the scores.
    pub(crate) fn season(&self) -> u32 {
        self.season
    }

    /// The layout of `game_ranking`.
    pub(crate) fn layout(&self) -> &Layout {
        &self.layout
    }

    pub(crate) async fn is_empty(&self) -> Result<bool> {
        Ok(!self.rows().exceed(0).await?)
    }

    /// The standings of those of `ids` who have one.
    pub(crate) async fn stored(
        &self,
        db: &impl Query,
        ids: &[PlayerId],
    ) -> Result<HashMap<PlayerId, Standing>> {
        self.rows().standings(db, ids).await
    }

    /// A player's standing after this score, or `None` if it stays as it was.
    pub(crate) fn fold(
        &self,
        before: Option<&Standing>,
        score: &Score,
        reached_micros: i64,
    ) -> Result<Option<Standing>> {
        let submitted = score.0.as_ref().map_err(Clone::clone)?;
        let after = self.rules.fold(before, submitted, self.season, reached_micros)?;
        Ok((before != Some(&after)).then_some(after))
    }

    pub(crate) fn row(&self, player: PlayerId, standing: &Standing) -> Row {
        let hidden = self.hidden.contains(&player);
        self.rules.row(self.season, player, &Standing { hidden, ..standing.clone() })
    }

    fn rows(&self) -> SeasonRows<'_> {
        SeasonRows { sql: &self.sql, rules: &self.rules, season: self.season }
    }
}

/// Puts the players who came after [`BoardImport::mark_stale`] on the boards that follow columns.
///
/// Returns the boards whose zsets must be rebuilt.
pub(crate) async fn fill_bound_boards(
    config: &Config,
    seat: &Arc<Seat>,
    clock: &Clock,
) -> Result<Vec<String>> {
    let mut stale = Vec::new();
    for rules in bound_boards(config) {
        let (sql, rules) = (&seat.sql, &rules?);
        let record = Record::open(sql, rules, clock).await?;
        fill(SeasonRows { sql, rules, season: record.season }, &record, None, seat, clock).await?;
        if Record::read(sql, rules).await?.zsets_sequence.is_none() {
            stale.push(rules.name.clone());
        }
    }
    Ok(stale)
}

fn bound_boards(config: &Config) -> Vec<Result<BoardRules>> {
    let bound = config.boards.iter().filter(|(_, board)| board.score.is_some());
    bound.map(|(name, _)| BoardRules::from_config(config, name)).collect()
}

/// Replaces a board's zsets with what SQL has. It sorts the board in memory, and runs on an actor
/// thread.
pub(crate) async fn rebuild_zsets(
    config: &Config,
    board: &str,
    seat: &Arc<Seat>,
    redis: &Redis,
    clock: &Clock,
    progress: impl Fn(BuildProgress) + Send + Sync + 'static,
) -> Result<()> {
    let rules = Arc::new(BoardRules::from_config(config, board)?);
    let Record { season, bounds, .. } = Record::open(&seat.sql, &rules, clock).await?;
    let rows = SeasonRows { sql: &seat.sql, rules: &rules, season };
    let ranks = rows.load(clock, |count| progress(BuildProgress::Read(count))).await?;
    let total = ranks.len();
    let open = Open::new(season, Memory::Ready(ranks));
    let live = Arc::new(Live::new(rules.clone(), open, bounds));
    let mut mirror =
        Mirror::new(live.clone(), redis, seat.clone(), clock.clone(), config.write_back);
    let advanced = AtomicBool::new(false);
    let report = |done| {
        advanced.store(true, Relaxed);
        progress(BuildProgress::Written { done, total });
    };
    // A long build may meet many failures. Only those with no progress between them end it.
    let stuck = async {
        loop {
            let error = live.mirror.failing().await;
            if !advanced.swap(false, Relaxed) {
                return error;
            }
        }
    };
    tokio::select! {
        built = mirror.rebuild(&report) => built?,
        error = stuck => return Err(error),
    }
    Membership { seat, rules: &rules }.seal_zsets(mirror.head().position()).await
}
