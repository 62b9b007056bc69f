//! Loads scores in bulk, without the game's types.
//!
//! `spool` sorts the rows by player, `load` writes them, `root_table` knows the players' table, and
//! `bookmark` lets an interrupted import go on.

mod bookmark;
mod load;
mod root_table;
mod row;
mod spool;

use std::{fmt, sync::Arc, time::Duration};

pub use self::row::{ImportProgress, ImportReport, ImportRow, ImportStep};
use self::{
    bookmark::Bookmark,
    load::{Load, check_newcomers},
    root_table::RootTable,
    spool::{Numbered, RUN_BYTES, Spool},
};
use crate::{
    board::{BoardImport, BuildProgress, fill_bound_boards, rebuild_zsets},
    clock::Clock,
    config::Config,
    data::{PlayerId, encode},
    error::{Error, Result},
    node::Stores,
    pending::Pending,
    privacy::record_places,
    schema::{Tables, resolve},
    threads::Threads,
};

/// A bulk load of scores into one board. It takes a node's place, so none may be running.
///
/// Rows count in the order in which they are added, by the board's operator. They wait in a
/// temporary file, and nothing is written before [`commit`](Self::commit).
///
/// ```no_run
/// use gamenode::{Config, Import, ImportRow};
///
/// # fn main() -> gamenode::Result<()> {
/// let mut import = Import::open(Config::from_env()?, "points").wait()?;
/// import.add(ImportRow::new(42, 1500.0))?;
/// let report = import.commit(|_| {}).wait()?;
/// # Ok(())
/// # }
/// ```
#[must_use = "end it with `commit` or `cancel`"]
pub struct Import {
    target: Arc<Target>,
    rows: Rows,
    threads: Arc<Threads>,
}

/// Where the rows go.
struct Target {
    config: Config,
    name: String,
    clock: Clock,
    /// No score in SQL was reached later.
    opened_micros: i64,
    stores: Stores,
    board: BoardImport,
    root: RootTable,
}

/// The rows that have been added.
struct Rows {
    spool: Spool,
    count: u64,
    checksum: crc32fast::Hasher,
    unsummed: Vec<u8>,
    longest_id: PlayerId,
}

impl Import {
    /// Connects, and recovers whatever a crashed node left in the journal.
    ///
    /// On a database without the starter game's tables it makes them, if the settings have the
    /// default `[roots]`. A running node is a [`Conflict`](crate::ErrorKind::Conflict).
    pub fn open(config: Config, board: &str) -> Pending<Self> {
        let name = board.to_owned();
        Threads::launch(config, 0, |config, threads| async move {
            let rows = Rows::new()?;
            Ok(Self { target: Arc::new(Target::open(config, name).await?), rows, threads })
        })
    }

    /// Takes the next row. This may block on the temporary file.
    ///
    /// A row that the board or the players' table cannot hold is
    /// [`Invalid`](crate::ErrorKind::Invalid): it is left out, and the import can go on. After any
    /// other error, cancel it.
    pub fn add(&mut self, row: ImportRow) -> Result<()> {
        self.target.root.check(&row)?;
        self.target.board.fold(None, &row.to_score()?, 0)?;
        self.rows.push(row)
    }

    /// Writes the rows, creates the players who are missing, and rebuilds the zsets.
    ///
    /// If it is interrupted, the players up to some id have all of their rows and the others none.
    /// An import of the same rows then goes on from there, so that each row counts once.
    pub fn commit(
        self,
        progress: impl Fn(ImportProgress<'_>) + Send + Sync + 'static,
    ) -> Pending<ImportReport> {
        let Self { target, rows, threads } = self;
        Pending::spawn(&threads.store.clone(), async move {
            let report = target.write(rows, Arc::new(progress)).await;
            let closed = target.stores.close().await;
            drop(threads);
            report.and_then(|report| closed.map(|()| report))
        })
    }

    /// Writes nothing, and lets a node start.
    pub fn cancel(self) -> Pending<()> {
        let Self { target, threads, .. } = self;
        Pending::spawn(&threads.store.clone(), async move {
            let closed = target.stores.close().await;
            drop(threads);
            closed
        })
    }
}

type Progress = Arc<dyn Fn(ImportProgress<'_>) + Send + Sync>;

impl Target {
    async fn open(config: Config, name: String) -> Result<Self> {
        let clock = Clock::default();
        let stores = Box::pin(Stores::open_alone(&config, &clock)).await?;
        let parts = async {
            let board = BoardImport::open(&config, &name, &stores.seat, &clock).await?;
            let (sql, table) = (&stores.sql, board.root());
            let is_new = sql.describe(table).await?.is_none();
            let root = RootTable::open(sql, &config, table).await?;
            // Only a node knows all the tables of a game, unless the import has just made them.
            let made = Vec::from_iter(is_new.then(|| Tables::Configured(table.into())));
            let made = resolve(sql, &config, &clock, made, false).await?;
            record_places(sql, &made, &[(table, &name)]).await?;
            Ok::<_, Error>((board, root))
        };
        match parts.await {
            Ok((board, root)) => {
                let opened_micros = clock.stamp_micros();
                Ok(Self { config, name, clock, opened_micros, stores, board, root })
            }
            Err(error) => {
                drop(stores.close().await);
                Err(error)
            }
        }
    }

    async fn write(self: &Arc<Self>, mut rows: Rows, progress: Progress) -> Result<ImportReport> {
        let (seat, total) = (&self.stores.seat, rows.count);
        rows.spool.seal()?;
        check_newcomers(self, &rows.spool, rows.longest_id).await?;
        let bookmark = Bookmark::open(
            seat,
            &self.name,
            rows.fingerprint(self.board.season()),
            self.opened_micros,
        )
        .await?;
        let finish = async {
            self.board.mark_stale(&self.config, seat).await?;
            let earlier_rows = bookmark.done_rows;
            let written = |rows| {
                progress(ImportProgress::new(ImportStep::Writing, earlier_rows + rows, Some(total)))
            };
            written(0);
            let report = Load::run(self, &rows.spool, &bookmark, written).await?;
            drop(rows);
            self.update_boards(&progress).await?;
            // A score that is submitted next must be later than the last row.
            let ahead_micros =
                bookmark.first_stamp_micros + total.cast_signed() - self.clock.now_micros();
            tokio::time::sleep(Duration::from_micros(
                ahead_micros.clamp(0, total.cast_signed()).cast_unsigned(),
            ))
            .await;
            bookmark.remove(seat).await?;
            Ok(ImportReport { earlier_rows, ..report })
        };
        finish.await.map_err(|error: Error| {
            let advice = "the import stopped part-way; run it again to go on from there";
            Error::new(error.kind(), format_args!("{error}; {advice}"))
        })
    }

    async fn update_boards(&self, progress: &Progress) -> Result<()> {
        let Self { config, stores, clock, .. } = self;
        progress(ImportProgress::new(ImportStep::FillingBoards, 0, None));
        let filled = fill_bound_boards(config, &stores.seat, clock).await?;
        let Some(redis) = &stores.redis else { return Ok(()) };
        for board in [&self.name].into_iter().chain(&filled) {
            let (progress, name) = (progress.clone(), board.clone());
            let report = move |built| {
                progress(match built {
                    BuildProgress::Read(done) => {
                        ImportProgress::new(ImportStep::Sorting(&name), done, None)
                    }
                    BuildProgress::Written { done, total } => {
                        ImportProgress::new(ImportStep::Publishing(&name), done, Some(total))
                    }
                });
            };
            Box::pin(rebuild_zsets(config, board, &stores.seat, redis, clock, report)).await?;
        }
        Ok(())
    }
}

impl Rows {
    fn new() -> Result<Self> {
        let (checksum, unsummed) = Default::default();
        Ok(Self { spool: Spool::new(RUN_BYTES)?, count: 0, checksum, unsummed, longest_id: 0 })
    }

    fn push(&mut self, row: ImportRow) -> Result<()> {
        // Without the nicknames, so that correcting one that SQL refused does not start anew.
        encode(
            &(row.id, row.score, row.subscore, &row.division, &row.metadata),
            &mut self.unsummed,
        );
        if self.unsummed.len() >= 4096 {
            self.checksum.update(&self.unsummed);
            self.unsummed.clear();
        }
        self.longest_id = std::cmp::max_by_key(self.longest_id, row.id, |id| id.cast_unsigned());
        self.count += 1;
        self.spool.push(Numbered { number: self.count - 1, row })
    }

    /// Tells these rows from those of another import, or of the same one into another season.
    fn fingerprint(&self, season: u32) -> i64 {
        let mut checksum = self.checksum.clone();
        checksum.update(&self.unsummed);
        checksum.update(&season.to_le_bytes());
        (self.count << 32 | u64::from(checksum.finalize())).cast_signed()
    }
}

impl fmt::Debug for Import {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Import").field("board", &self.target.name).finish_non_exhaustive()
    }
}
