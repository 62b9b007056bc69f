//! How large a row, a change and a player may be. `docs/operations.md` states them.

use super::{Row, Table};
use crate::error::{Error, Result};

/// So that any row can be replaced, or change hands, within one change.
const MAX_ROW_BYTES: isize = 4 << 20;
/// Half of the smallest `max_allowed_packet` that the node accepts.
const MAX_CHANGE_BYTES: usize = 8 << 20;
/// He is read and cached whole, so this bounds what one login costs everybody else.
const MAX_PLAYER_BYTES: isize = 32 << 20;

pub(crate) fn of_row(row: &Row) -> isize {
    row.iter().map(|value| value.size_bytes().cast_signed()).sum()
}

/// Returns its size.
pub(crate) fn check_row(table: &Table, row: &Row) -> Result<isize> {
    Some(of_row(row)).filter(|size_bytes| *size_bytes <= MAX_ROW_BYTES).ok_or_else(|| {
        let (table, limit) = (&table.layout.name, MAX_ROW_BYTES >> 20);
        Error::invalid(format_args!("a row of {table} may take up to {limit} MiB; split it"))
    })
}

#[inline]
pub(crate) fn check_change(size_bytes: usize) -> Result<()> {
    if size_bytes <= MAX_CHANGE_BYTES {
        return Ok(());
    }
    let limit = MAX_CHANGE_BYTES >> 20;
    Err(Error::invalid(format_args!("an update may change up to {limit} MiB; split it")))
}

/// One who is past the limit may still do whatever does not make him larger.
#[inline]
pub(crate) fn check_player(size_bytes: isize, growth_bytes: isize) -> Result<()> {
    if growth_bytes <= 0 || size_bytes + growth_bytes <= MAX_PLAYER_BYTES {
        return Ok(());
    }
    let limit = MAX_PLAYER_BYTES >> 20;
    Err(Error::invalid(format_args!(
        "a player's rows may take up to {limit} MiB; remove some, or keep history in a log table"
    )))
}
