//! Imports that have begun and not finished.

#![allow(missing_docs, reason = "SeaORM generates undocumented items")]

use sea_orm::entity::prelude::*;

/// How far an import has come. It writes players in the order of their ids.
#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "gamenode_import")]
pub struct Model {
    /// The board that it loads.
    #[sea_orm(primary_key, auto_increment = false)]
    pub board: String,
    /// The count and a checksum of its rows.
    #[sea_orm(primary_key, auto_increment = false)]
    pub fingerprint: i64,
    /// When its first row counts as reached, in microseconds since 1970.
    pub first_stamp: i64,
    /// The highest id that it has written.
    pub done_through: Option<i64>,
    /// How many rows it has applied.
    pub done_rows: i64,
}

#[derive(Copy, Clone, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
