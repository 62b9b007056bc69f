//! Who holds a player, when he was last seen, and which of his Redis hashes count.

#![allow(missing_docs, reason = "SeaORM generates undocumented items")]

use sea_orm::entity::prelude::*;

/// The node's notes on a player who has been loaded at least once.
#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "gamenode_presence")]
pub struct Model {
    /// His root table.
    #[sea_orm(primary_key, auto_increment = false)]
    pub root: String,
    /// His id.
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: i64,
    /// The epoch of the node that has him in memory, or 0.
    pub holder: i64,
    /// The version that his hashes must carry. None are current while it is NULL.
    pub version: Option<String>,
    /// His last login or logout, in seconds since 1970.
    pub seen: i64,
}

#[derive(Copy, Clone, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
