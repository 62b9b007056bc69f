//! Bookmarks in the final standings.

#![allow(missing_docs, reason = "SeaORM generates undocumented items")]

use sea_orm::entity::prelude::*;

/// How far one job, such as paying rewards, has got through a closed season.
#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "gamenode_walk")]
pub struct Model {
    /// The name of the board in the configuration.
    #[sea_orm(primary_key, auto_increment = false)]
    pub board: String,
    /// Counted from 1.
    #[sea_orm(primary_key, auto_increment = false)]
    pub season: i32,
    /// The game's name for the job.
    #[sea_orm(primary_key, auto_increment = false)]
    pub job: String,
    /// The first line of `game_standing` that it has not finished.
    pub position: i64,
}

#[derive(Copy, Clone, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
