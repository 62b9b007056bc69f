//! The starter game's root table.

#![allow(missing_docs, reason = "SeaORM generates undocumented items")]

use sea_orm::entity::prelude::*;

/// A player of the starter game.
#[derive(Clone, Debug, Default, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "player")]
pub struct Model {
    /// Leave it 0 in a new player to have the database choose.
    #[sea_orm(primary_key)]
    pub id: i64,
    /// What he signs in with. Letter case counts.
    #[sea_orm(unique, column_type = "String(StringLen::N(128))")]
    pub account: String,
    /// What others see, up to 128 characters.
    #[sea_orm(column_type = "String(StringLen::N(128))")]
    pub nickname: String,
    /// The score of the `level` board.
    pub level: i32,
    /// The subscore of the `level` board.
    pub exp: i64,
    /// His money.
    pub gold: i64,
}

#[derive(Copy, Clone, Debug, EnumIter, DeriveRelation)]
pub enum Relation {
    #[sea_orm(has_many = "super::item::Entity")]
    Item,
}

impl Related<super::item::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::Item.def()
    }
}

impl ActiveModelBehavior for ActiveModel {}
