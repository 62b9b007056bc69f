//! `gamenode rank`: one player's place on a board.

use gamenode::PlayerId;

use crate::{
    board_choice::BoardChoice,
    entries::{self, EntryJson},
    failure::Failure,
    output,
    settings::Settings,
};

/// Show one player's place on a board
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    board: BoardChoice,
    /// The player's id
    #[arg(allow_negative_numbers = true)]
    id: PlayerId,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<(), Failure> {
        let board = self.board.open(settings)?;
        let entry = board.entry(self.id).wait()?;
        if self.json {
            return Ok(output::json(&EntryJson::from(&entry))?);
        }
        Ok(entries::print_table(board.config(), &[entry])?)
    }
}
