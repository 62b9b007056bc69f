//! Tables, keys and values: what a player is made of below his typed state. No I/O.

mod change;
mod codec;
mod coerce;
mod column;
mod frame;
mod id_pool;
mod limit;
mod orm;
pub(crate) mod size;
mod sql_type;
mod table;
mod ties;
mod value;

pub use self::value::Value;
pub(crate) use self::{
    change::{Cells, Edit, RowOp, RowOps},
    codec::{decode, encode},
    coerce::Blank,
    column::Column,
    frame::{EncodedOp, Frame, FrameBuilder, FrameContents},
    id_pool::{IdBlock, IdPool},
    limit::{Charset, Limit},
    orm::{from_orm, kind_of, read_cell, to_orm},
    sql_type::{Affinity, Digits, SqlType, quoted_texts},
    table::{Layout, Root, Shape, Table, TableId, same_name},
    ties::{Cascade, Reference, Ties},
    value::{Key, Kind, Row},
};

/// The primary key of a root table.
pub type PlayerId = i64;
