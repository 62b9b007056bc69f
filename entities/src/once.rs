//! The keys of updates that run once.

#![allow(missing_docs, reason = "SeaORM generates undocumented items")]

use sea_orm::entity::prelude::*;

/// An update that has run under a caller's key, and what it returned.
#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "gamenode_once")]
pub struct Model {
    /// The root table of the player.
    #[sea_orm(primary_key, auto_increment = false)]
    pub root: String,
    /// His id.
    #[sea_orm(primary_key, auto_increment = false)]
    pub player: i64,
    /// The caller's key. Bytes, so that no collation holds two keys equal.
    #[sea_orm(primary_key, auto_increment = false)]
    pub name: Vec<u8>,
    /// When the key is forgotten, in seconds since 1970.
    pub expires: i64,
    /// The result, as JSON.
    pub result: Vec<u8>,
}

#[derive(Copy, Clone, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
