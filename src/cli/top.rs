//! `gamenode top`: the best players of a board.

use serde::Serialize;

use crate::{
    board_choice::BoardChoice,
    entries::{self, EntryJson},
    failure::Failure,
    output::{self, counted},
    settings::Settings,
};

/// Show the best players of a board
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    board: BoardChoice,
    /// How many to show
    #[arg(short = 'n', long, value_name = "N", default_value_t = 10)]
    count: usize,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct TopJson<'a> {
    total: u64,
    entries: Vec<EntryJson<'a>>,
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<(), Failure> {
        let board = self.board.open(settings)?;
        let page = board.top(self.count).wait()?;
        if self.json {
            let entries = page.entries.iter().map(EntryJson::from).collect();
            return Ok(output::json(&TopJson { total: page.total, entries })?);
        }
        if !page.entries.is_empty() {
            entries::print_table(board.config(), &page.entries)?;
        }
        Ok(output::line(format_args!("{} in all", counted(page.total, "player")))?)
    }
}
