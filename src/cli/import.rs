//! `gamenode import`: loads a score table into a board.

use std::{fmt::Display, path::PathBuf, time::Instant};

use gamenode::{
    ErrorKind, Import, ImportProgress, ImportReport, ImportRow, ImportStep, config::BoardConfig,
};
use indicatif::HumanCount;

use crate::{
    failure::Failure,
    output::{self, counted},
    progress::{self, Steps},
    score_table::{BadRow, Columns, DecimalMark, ScoreRow, ScoreTable},
    settings::Settings,
};

const MAX_BAD_ROWS_SHOWN: u64 = 50;
const ROWS_PER_REDRAW: u64 = 4096;

/// Load a table of scores into a board, creating the players who are missing
///
/// Rows count in the order of the file. No node may be running. If an import is interrupted, run
/// it again: it goes on where it stopped.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// A board that takes submitted scores
    board: String,
    /// A CSV file, as a spreadsheet or `gamenode export` saves it
    file: PathBuf,
    /// The column of player ids
    #[arg(long, value_name = "COL", default_value = "id")]
    id: String,
    /// The column of scores
    #[arg(long, value_name = "COL", default_value = "score")]
    score: String,
    /// The column of nicknames, for the players who are created
    #[arg(long, value_name = "COL")]
    name: Option<String>,
    /// The column of subscores, on a board that has them
    #[arg(long, value_name = "COL")]
    subscore: Option<String>,
    /// The column of divisions, on a board that has them
    #[arg(long, value_name = "COL")]
    division: Option<String>,
    /// The column of metadata, on a board that has it
    #[arg(long, value_name = "COL")]
    metadata: Option<String>,
    /// How decimals are written, if the numbers themselves leave it open
    #[arg(long, value_name = "MARK")]
    decimal_mark: Option<DecimalMark>,
    /// Import the sound rows even if others are bad
    #[arg(long)]
    skip_bad_rows: bool,
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<(), Failure> {
        let (config, started) = (settings.load()?, Instant::now());
        let table = self.open_table(config.boards.get(&self.board))?;
        let mut import = Import::open(config, &self.board).wait()?;
        let skipped = match self.read(&table, &mut import) {
            Ok(skipped) => skipped,
            Err(failure) => {
                // What is wrong with the file matters more than how the stores closed.
                drop(import.cancel().wait());
                return Err(failure);
            }
        };
        let steps = Steps::default();
        let report = import.commit(move |progress| show(&steps, progress)).wait()?;
        self.summarize(report, skipped, started)
    }

    fn open_table(&self, board: Option<&BoardConfig>) -> Result<ScoreTable, Failure> {
        let mut columns = Columns {
            id: self.id.clone(),
            score: self.score.clone(),
            name: self.name.clone(),
            subscore: self.subscore.clone(),
            division: self.division.clone(),
            metadata: self.metadata.clone(),
        };
        let open = |columns: &Columns| {
            ScoreTable::open(&self.file, columns, self.decimal_mark)
                .map_err(|error| self.refuse(error))
        };
        let table = open(&columns)?;
        // An export names its own columns, and the board takes those that it has a use for.
        let exported = |name: &str, used: bool| (used && table.exports(name)).then(|| name.into());
        columns.name = columns.name.or(exported("nickname", true));
        if let Some(board) = board {
            columns.subscore = columns.subscore.or(exported("subscore", board.has_subscore()));
            columns.division = columns.division.or(exported("division", board.is_divided()));
            columns.metadata = columns.metadata.or(exported("metadata", board.metadata));
        }
        open(&columns)
    }

    /// Adds the sound rows, names the bad ones, and returns how many of those there are.
    fn read(&self, table: &ScoreTable, import: &mut Import) -> Result<u64, Failure> {
        let bar = progress::bar("Reading", table.size_bytes());
        let mut rows = table.rows().map_err(|error| self.refuse(error))?;
        let (mut sound, mut bad) = (0_u64, 0);
        while let Some(row) = rows.next() {
            let fault = match row.map_err(|error| self.refuse(error))? {
                Ok(row) => add(import, row, table.has_names())?,
                Err(fault) => Some(fault),
            };
            match fault {
                None => sound += 1,
                Some(fault) => {
                    bad += 1;
                    if bad <= MAX_BAD_ROWS_SHOWN {
                        bar.suspend(|| output::note(output::harmless(&fault.to_string())));
                    }
                }
            }
            if (sound + bad).is_multiple_of(ROWS_PER_REDRAW) {
                bar.set_position(rows.position_bytes());
            }
        }
        drop(bar);
        if bad > MAX_BAD_ROWS_SHOWN {
            output::note(format_args!("... and {} more", HumanCount(bad - MAX_BAD_ROWS_SHOWN)));
        }
        match (sound, bad) {
            (0, 0) => Err(self.refuse("there are no rows below the header")),
            (0, _) => {
                Err(self.refuse("no row is sound, so nothing was imported; check the columns"))
            }
            (_, 1..) if !self.skip_bad_rows => Err(self.refuse(format_args!(
                "{}, so nothing was imported; correct the file, or pass --skip-bad-rows",
                counted(bad, "bad row")
            ))),
            _ => Ok(bad),
        }
    }

    fn summarize(
        &self,
        report: ImportReport,
        skipped: u64,
        started: Instant,
    ) -> Result<(), Failure> {
        if report.earlier_rows > 0 {
            let earlier = counted(report.earlier_rows, "row");
            output::line(format_args!("An interrupted run had already imported {earlier}."))?;
        }
        output::line(format_args!(
            "Imported {} into {} in {:.1}s: {}, {} of them new.",
            counted(report.rows, "row"),
            self.board,
            started.elapsed().as_secs_f64(),
            counted(report.players, "player"),
            HumanCount(report.new_players),
        ))?;
        if skipped > 0 {
            output::line(format_args!("Skipped {}.", counted(skipped, "bad row")))?;
        }
        Ok(())
    }

    fn refuse(&self, reason: impl Display) -> Failure {
        Failure::invalid(format_args!("{}: {reason}", self.file.display()))
    }
}

/// Returns the row as a bad one if the board or the players' table cannot hold it.
fn add(import: &mut Import, found: ScoreRow, has_names: bool) -> Result<Option<BadRow>, Failure> {
    let ScoreRow { line, id, score, subscore, name, division, metadata } = found;
    let mut row = ImportRow::new(id, score);
    (row.subscore, row.division, row.metadata) = (subscore, division, metadata);
    row.nickname = has_names.then(|| name.unwrap_or_default());
    match import.add(row) {
        Ok(()) => Ok(None),
        Err(error) if error.kind() == ErrorKind::Invalid => {
            Ok(Some(BadRow { line, reason: error.to_string() }))
        }
        Err(error) => Err(error.into()),
    }
}

fn show(steps: &Steps, progress: ImportProgress<'_>) {
    let (step, subject) = match progress.step {
        ImportStep::Writing => ("Writing", "rows"),
        ImportStep::FillingBoards => ("Filling", "boards that follow columns"),
        ImportStep::Sorting(board) => ("Sorting", board),
        ImportStep::Publishing(board) => ("Publishing", board),
    };
    steps.show(step, subject, progress.done, progress.total);
}
