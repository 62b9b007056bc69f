//! `gamenode status`: seats, lag, tiers and boards.

use std::io;

use gamenode::{
    Census, Config, ErrorKind, Viewer,
    operate::{SeatStatus, Status, status},
};
use indicatif::HumanCount;
use serde::Serialize;

use crate::{
    failure::Failure,
    output::{self, counted},
};

/// Show the realm's nodes, their lag, the tiers and the boards
///
/// It asks the stores, so it works whether nodes run or not. The exit code is 1 if a seat is
/// silent, a player is frozen or Redis cannot be reached.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    realm: Status,
    boards: Vec<BoardStatus>,
}

#[derive(Default, Serialize)]
struct BoardStatus {
    name: String,
    season: Option<u32>,
    entries: Option<u64>,
    buckets: Vec<u64>,
    /// Why the rest is incomplete.
    error: Option<String>,
}

impl Args {
    pub(crate) fn run(self, config: &Config) -> Result<(), Failure> {
        let realm = status(config).wait()?;
        let viewer = Viewer::open(config.clone()).wait();
        let boards = config.boards.keys().map(|name| {
            let mut board = BoardStatus { name: name.clone(), ..BoardStatus::default() };
            let read = viewer.clone().and_then(|viewer| board.read(&viewer));
            BoardStatus { error: read.err().map(|error| error.to_string()), ..board }
        });
        let report = Report { realm, boards: boards.collect() };
        if self.json { output::json(&report) } else { report.print() }?;
        match report.troubles().join("; ") {
            none if none.is_empty() => Ok(()),
            troubles => Err(Failure::new(ErrorKind::Unknown, troubles)),
        }
    }
}

impl BoardStatus {
    fn read(&mut self, viewer: &Viewer) -> gamenode::Result<()> {
        let board = viewer.board(&self.name)?;
        self.season = Some(board.open_season().wait()?);
        self.buckets = board.buckets().wait()?.iter().map(|bucket| bucket.size).collect();
        // A divided board tells its size only by division.
        self.entries = if board.config().is_divided() {
            self.buckets.iter().copied().reduce(|sum, size| sum + size)
        } else {
            Some(board.size().wait()?)
        };
        Ok(())
    }

    fn row(&self) -> Vec<String> {
        let (buckets, largest) = (self.buckets.len() as u64, self.buckets.iter().copied().max());
        let numbers = [self.season.map(u64::from), self.entries, Some(buckets), largest];
        [self.name.clone()].into_iter().chain(numbers.map(number)).collect()
    }
}

impl Report {
    fn print(&self) -> io::Result<()> {
        if self.realm.seats.is_empty() {
            output::line("No node is running.")?;
        } else {
            let header = ["Seat", "State", "Epoch", "Frames in SQL", "Frames waiting"];
            output::table(&header, &Vec::from_iter(self.realm.seats.iter().map(seat_row)))?;
        }
        output::line("")?;
        let tiers =
            self.realm.tiers.iter().map(|(root, &Census { online, active, inactive, .. })| {
                let counts = [online, active, inactive].map(Some).map(number);
                [root.clone()].into_iter().chain(counts).collect()
            });
        output::table(&["Root", "Online", "Active", "Inactive"], &Vec::from_iter(tiers))?;
        output::line("")?;
        let header = ["Board", "Season", "Entries", "Buckets", "Largest"];
        output::table(&header, &Vec::from_iter(self.boards.iter().map(BoardStatus::row)))?;
        for BoardStatus { name, error, .. } in &self.boards {
            error.iter().for_each(|error| output::note(format_args!("{name}: {error}")));
        }
        Ok(())
    }

    fn troubles(&self) -> Vec<String> {
        let Status { seats, frozen_players, redis_error, .. } = &self.realm;
        let silent =
            seats.iter().filter(|seat| !seat.beating).map(|SeatStatus { seat, .. }| {
                format!(
                    "seat {seat} is silent: if its node is dead, start one or run `gamenode drain`"
                )
            });
        let frozen = (*frozen_players > 0).then(|| {
            format!("{} frozen: see `gamenode parked`", counted(*frozen_players, "player"))
        });
        silent.chain(frozen).chain(redis_error.clone()).collect()
    }
}

fn seat_row(seat: &SeatStatus) -> Vec<String> {
    let state = match (seat.beating, seat.importing) {
        (false, _) => "silent",
        (true, true) => "importing",
        (true, false) => "running",
    };
    let (position, waiting) = (Some(seat.position.cast_unsigned()), seat.journal_frames);
    let (name, epoch) = (seat.seat.to_string(), seat.epoch.to_string());
    vec![name, state.into(), epoch, number(position), number(waiting)]
}

fn number(count: Option<u64>) -> String {
    count.map_or("-".into(), |count| HumanCount(count).to_string())
}
