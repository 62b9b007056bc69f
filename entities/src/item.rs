//! The starter game's inventory.

#![allow(missing_docs, reason = "SeaORM generates undocumented items")]

use sea_orm::entity::prelude::*;

/// A stack of one sort of item.
#[derive(Clone, Debug, Default, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "item")]
pub struct Model {
    /// The owner. The node fills it in.
    #[sea_orm(primary_key, auto_increment = false)]
    pub player_id: i64,
    /// Which sort of item.
    #[sea_orm(primary_key, auto_increment = false)]
    pub item_id: i32,
    /// How many he has.
    pub count: i64,
}

impl Model {
    /// A stack for whichever player it is given to.
    pub fn new(item_id: i32, count: i64) -> Self {
        Self { player_id: 0, item_id, count }
    }
}

#[derive(Copy, Clone, Debug, EnumIter, DeriveRelation)]
pub enum Relation {
    #[sea_orm(
        belongs_to = "super::player::Entity",
        from = "Column::PlayerId",
        to = "super::player::Column::Id"
    )]
    Player,
}

impl Related<super::player::Entity> for Entity {
    fn to() -> RelationDef {
        Relation::Player.def()
    }
}

impl ActiveModelBehavior for ActiveModel {}
