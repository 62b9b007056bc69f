//! How a node hears of the scores that other seats commit.

#![allow(missing_docs, reason = "SeaORM generates undocumented items")]

use sea_orm::entity::prelude::*;

/// Players whose scores a node must read again. It deletes the row when it has.
#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "gamenode_score_notice")]
pub struct Model {
    /// Chosen by the database.
    #[sea_orm(primary_key)]
    pub id: i64,
    /// The name of the board in the configuration.
    pub board: String,
    /// The season of the scores.
    pub season: i32,
    /// The seat that is to read it.
    pub seat: i32,
    /// The ids, 8 little-endian bytes each.
    pub players: Vec<u8>,
}

#[derive(Copy, Clone, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
