//! The receipts that have been claimed.

#![allow(missing_docs, reason = "SeaORM generates undocumented items")]

use sea_orm::entity::prelude::*;

/// A receipt that nobody can claim again.
#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "gamenode_receipts")]
pub struct Model {
    /// The store's id of the purchase. Bytes, so that no collation holds two ids equal.
    #[sea_orm(primary_key, auto_increment = false)]
    pub receipt: Vec<u8>,
    /// The root table of the player who claimed it.
    pub root: String,
    /// His id, unless he has been erased.
    pub player: Option<i64>,
    /// When, in seconds since 1970.
    pub claimed: i64,
}

#[derive(Copy, Clone, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
