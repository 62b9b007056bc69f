//! Who holds a player, which tier he is in, and which of his Redis hashes count.

#![allow(missing_docs, reason = "SeaORM generates undocumented items")]

use sea_orm::entity::prelude::*;

/// The node's notes on a player who has been active or held at least once.
#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "gamenode_presence")]
pub struct Model {
    /// His root table.
    #[sea_orm(primary_key, auto_increment = false)]
    pub root: String,
    /// His id.
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: i64,
    /// The epoch of the node that has him in memory, a negative number for another program, or 0.
    /// An epoch counts only while it is the `journal_epoch` of a seat.
    pub holder: i64,
    /// When another program's hold ends, in seconds since 1970 by the database's clock.
    pub held_until: i64,
    /// Who waits for the holder to let go: 1 an update, 2 a login, 3 another program, or 0. The
    /// holder answers an update with -1 if the player is logged in.
    pub wanted: i32,
    /// The version that his hashes must carry. None are current while it is NULL.
    pub version: Option<String>,
    /// When he becomes inactive, in seconds since 1970. It is 0 once his hashes are gone.
    pub active_until: i64,
}

#[derive(Copy, Clone, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
