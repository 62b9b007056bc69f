//! `gamenode close-season`: ends a board's season by hand.

use gamenode::Viewer;

use crate::{failure::Failure, output, settings::Settings};

/// Close a board's season, and open the next
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The board's name in the settings
    board: String,
    /// Do nothing if this season is already closed, which makes a retry safe
    #[arg(long, value_name = "N")]
    season: Option<u32>,
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<(), Failure> {
        let mut board = Viewer::open(settings.load()?).wait()?.board(&self.board)?;
        if let Some(season) = self.season {
            board = board.season(season);
        }
        let season = board.close_season().wait()?;
        Ok(output::line(format_args!("Season {season} of {} is closed.", self.board))?)
    }
}
