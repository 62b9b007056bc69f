//! Printing. `println!` panics on a closed pipe, so every command prints through this.

use std::{
    fmt::Display,
    io::{self, Write},
};

use comfy_table::{CellAlignment, Table, presets};
use indicatif::HumanCount;
use serde::Serialize;

/// Prints a line of the command's result.
pub(crate) fn line(text: impl Display) -> io::Result<()> {
    writeln!(io::stdout(), "{text}")
}

/// Prints a result as one line of JSON.
pub(crate) fn json(value: &impl Serialize) -> io::Result<()> {
    line(serde_json::to_string(value)?)
}

/// Prints a line that is no part of the result, to standard error.
pub(crate) fn note(text: impl Display) {
    // There is nowhere left to report a failure.
    drop(writeln!(io::stderr(), "{text}"));
}

/// Prints rows under a header. Columns that hold only numbers are aligned to the right.
pub(crate) fn table(header: &[&str], rows: &[Vec<String>]) -> io::Result<()> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header);
    table.add_rows(rows.iter().map(|row| row.iter().map(|cell| harmless(cell))));
    for (index, column) in table.column_iter_mut().enumerate() {
        let is_number = |cell: &String| cell == "-" || cell.replace(',', "").parse::<f64>().is_ok();
        if rows.iter().filter_map(|row| row.get(index)).all(is_number) {
            column.set_cell_alignment(CellAlignment::Right);
        }
        column.set_padding((0, 2));
    }
    line(table.trim_fmt())
}

/// Such as "1 row" or "2,500 rows".
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" })
}

/// Spells out the characters by which a player's text could steer a terminal or reorder a line.
pub(crate) fn harmless(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}
