//! Tables, keys and values: what a player is made of below his typed state. No I/O.

mod change;
mod frame;
mod limit;
mod orm;
mod table;
mod value;

pub(crate) use self::{
    change::{Cells, Edit, RowOp, RowOps},
    frame::{Frame, FrameBuilder, decode, encode},
    limit::Limit,
    orm::{from_orm, kind_of, read_cell, to_orm},
    table::{Column, Layout, Root, Shape, Table, TableId},
    value::{Key, Kind, Row, Value},
};

/// The primary key of a root table.
pub type PlayerId = i64;
