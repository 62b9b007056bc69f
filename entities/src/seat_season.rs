//! The seats that keep each board, and which seasons each has finished writing.

#![allow(missing_docs, reason = "SeaORM generates undocumented items")]

use sea_orm::entity::prelude::*;

/// SQL has every score of this seat from the seasons before `season`.
#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "gamenode_seat_season")]
pub struct Model {
    /// The number of the seat.
    #[sea_orm(primary_key, auto_increment = false)]
    pub seat: i32,
    /// The name of the board in the configuration.
    #[sea_orm(primary_key, auto_increment = false)]
    pub board: String,
    /// The oldest season that the seat may still write.
    pub season: i32,
    /// Whether its node can write the zsets from an index in memory.
    pub has_index: bool,
}

#[derive(Copy, Clone, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
