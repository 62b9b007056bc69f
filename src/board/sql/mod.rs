//! The boards' tables.

mod fill;
mod frozen;
mod record;
mod rows;
mod seats;

pub(super) use self::{
    fill::{binding, fill},
    frozen::{ERASED, FinalStandings},
    record::Record,
    rows::SeasonRows,
    seats::Membership,
};
use crate::{data::Layout, store::Query};

/// The start of an `INSERT` that skips the rows whose key is taken.
fn insert_ignore(db: &impl Query) -> &'static str {
    if db.is_mysql() { "INSERT IGNORE INTO" } else { "INSERT OR IGNORE INTO" }
}

/// The layout of a table whose key is the board, the season and one more column.
pub(super) fn layout<C: sea_orm::IdenStatic + sea_orm::Iterable>(name: &str, root: &str) -> Layout {
    let columns = C::iter().map(|column| column.as_str().to_owned()).collect();
    Layout { name: name.into(), root: root.into(), columns, key: vec![0, 1, 2], owner: 2 }
}
