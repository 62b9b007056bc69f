//! The lines of a board, as a table and as JSON.

use std::io;

use gamenode::{Entry, PlayerId, config::BoardConfig};
use serde::Serialize;
use serde_json::Number;

use crate::output;

/// A name, whether the board has a use for it, and its cell.
type Column = (&'static str, bool, fn(&Entry) -> String);

/// The parts that a board does not have are left out.
#[derive(Serialize)]
pub(crate) struct EntryJson<'a> {
    rank: Option<u64>,
    id: PlayerId,
    score: Option<Number>,
    nickname: &'a str,
    grade: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    subscore: Option<Number>,
    #[serde(skip_serializing_if = "Option::is_none")]
    division: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    metadata: Option<&'a str>,
}

impl<'a> From<&'a Entry> for EntryJson<'a> {
    fn from(entry: &'a Entry) -> Self {
        Self {
            rank: entry.rank,
            id: entry.id,
            score: entry.score.and_then(number),
            nickname: &entry.nickname,
            grade: entry.grade.as_deref(),
            subscore: entry.subscore.and_then(number),
            division: entry.division.as_ref().map(ToString::to_string),
            metadata: entry.metadata.as_deref(),
        }
    }
}

pub(crate) fn print_table(board: &BoardConfig, entries: &[Entry]) -> io::Result<()> {
    fn shown(value: Option<impl ToString>) -> String {
        value.map_or("-".into(), |value| value.to_string())
    }
    let columns: [Column; _] = [
        ("Rank", true, |entry| shown(entry.rank)),
        ("Id", true, |entry| entry.id.to_string()),
        ("Score", true, |entry| shown(entry.score.and_then(number))),
        ("Subscore", board.has_subscore(), |entry| shown(entry.subscore.and_then(number))),
        ("Division", board.is_divided(), |entry| shown(entry.division.as_ref())),
        ("Nickname", true, |entry| entry.nickname.to_string()),
        ("Grade", !board.grades.is_empty(), |entry| shown(entry.grade.as_ref())),
        ("Metadata", board.metadata, |entry| shown(entry.metadata.as_ref())),
    ];
    let columns = || columns.iter().filter(|(_, is_used, _)| *is_used);
    let row = |entry| columns().map(|(.., cell)| cell(entry)).collect();
    let header: Vec<_> = columns().map(|(name, ..)| *name).collect();
    output::table(&header, &entries.iter().map(row).collect::<Vec<_>>())
}

/// A whole score is written without decimals, so that a reader may take it as an integer.
fn number(score: f64) -> Option<Number> {
    let is_whole = score.fract() == 0.0 && score.abs() <= 2_f64.powi(53);
    if is_whole { Some((score as i64).into()) } else { Number::from_f64(score) }
}
