//! The arguments that pick a board to read.

use gamenode::{Board, Division, Result, Viewer};

use crate::settings::Settings;

#[derive(clap::Args)]
pub(crate) struct BoardChoice {
    /// The board's name in the settings
    board: String,
    /// One division of a board that has them
    #[arg(long, value_name = "NAME")]
    division: Option<Division>,
    /// A season's number [default: the open one]
    #[arg(long, value_name = "N")]
    season: Option<u32>,
}

impl BoardChoice {
    /// Opens it for reading, which works beside a running node.
    pub(crate) fn open(&self, settings: &Settings) -> Result<Board> {
        let mut board = Viewer::open(settings.load()?).wait()?.board(&self.board)?;
        if let Some(season) = self.season {
            board = board.season(season);
        }
        if let Some(division) = self.division {
            board = board.division(division);
        }
        Ok(board)
    }
}
