//! What operators have done to players.

#![allow(missing_docs, reason = "SeaORM generates undocumented items")]

use sea_orm::entity::prelude::*;

/// One act of an operator.
#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "gamenode_edits")]
pub struct Model {
    /// The player's root table.
    #[sea_orm(primary_key, auto_increment = false)]
    pub root: String,
    /// His id.
    #[sea_orm(primary_key, auto_increment = false)]
    pub player: i64,
    /// When it began, in microseconds since 1970.
    #[sea_orm(primary_key, auto_increment = false)]
    pub begun_micros: i64,
    /// Who did it, by his own word.
    pub operator: String,
    /// What he did.
    pub action: String,
    /// Why.
    pub reason: String,
    /// What came of it.
    pub outcome: String,
}

#[derive(Copy, Clone, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
