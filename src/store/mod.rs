//! One narrow seam to each store: connections, time-outs and errors.

mod redis;
mod sql;

pub(crate) use self::{
    redis::{Link, Redis},
    sql::{Dialect, Query, Select, Sql, Txn, Writes, quote},
};
