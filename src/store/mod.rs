//! One narrow seam to each store: connections, time-outs and errors.

mod redis;
mod sql;

pub(crate) use self::{
    redis::{Link, Redis},
    sql::{
        ColumnDefault, ColumnInfo, Constraints, Dialect, ForeignKey, IdSource, OnDelete, Probe,
        Query, Select, Sql, TableInfo, Txn, Writes, despite_deadlocks, index_statement, quote,
        racing,
    },
};
