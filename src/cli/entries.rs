//! The lines of a board, as a table and as JSON.

use std::io;

use gamenode::Entry;

use crate::output;

pub(crate) fn print_table(entries: &[Entry]) -> io::Result<()> {
    let row = |entry: &Entry| {
        vec![
            entry.rank.map_or("-".into(), |rank| rank.to_string()),
            entry.id.to_string(),
            entry.score.map_or("-".into(), |score| score.to_string()),
            entry.nickname.to_string(),
            entry.grade.as_deref().unwrap_or_default().into(),
        ]
    };
    let rows: Vec<_> = entries.iter().map(row).collect();
    output::table(&["Rank", "Id", "Score", "Nickname", "Grade"], &rows)
}
