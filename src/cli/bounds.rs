//! `gamenode bounds`: sets where a board's buckets begin.

use gamenode::{Viewer, config::Bounds};

use crate::{failure::Failure, output, settings::Settings};

/// Give a board's buckets new bounds, while it serves
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The board's name in the settings
    board: String,
    /// Intervals of scores without a gap, such as "[0,1000) [1000,)"
    bounds: Bounds,
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<(), Failure> {
        let board = Viewer::open(settings.load()?).wait()?.board(&self.board)?;
        board.set_bounds(self.bounds).wait()?;
        let name = &self.board;
        Ok(output::line(format_args!("Stored the bounds. The nodes rearrange {name}."))?)
    }
}
