//! `gamenode export`: a whole board as CSV.

use std::io;

use crate::{
    board_choice::BoardChoice,
    failure::Failure,
    score_table::{ExportColumns, ExportRow, ScoreWriter},
    settings::Settings,
};

/// Print a whole board as CSV, which a spreadsheet opens and `import` reads back
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    board: BoardChoice,
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<(), Failure> {
        let board = self.board.open(settings)?;
        let columns = ExportColumns {
            subscore: board.config().has_subscore(),
            division: board.config().is_divided(),
            metadata: board.config().metadata,
        };
        let mut walk = board.walk();
        // A board that cannot be read leaves no header behind.
        let mut page = walk.next_page().wait()?;
        let mut writer = ScoreWriter::new(io::stdout().lock(), columns)?;
        while !page.is_empty() {
            let next = walk.next_page();
            for entry in &page {
                let division = entry.division.as_ref().map(ToString::to_string);
                writer.write(&ExportRow {
                    rank: entry.rank.unwrap_or_default(),
                    id: entry.id,
                    score: entry.score.unwrap_or_default(),
                    subscore: entry.subscore,
                    division: division.as_deref().unwrap_or_default(),
                    nickname: &entry.nickname,
                    grade: entry.grade.as_deref().unwrap_or_default(),
                    metadata: entry.metadata.as_deref().unwrap_or_default(),
                })?;
            }
            page = next.wait()?;
        }
        Ok(writer.finish()?)
    }
}
