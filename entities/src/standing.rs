//! The final standings of closed seasons.

#![allow(missing_docs, reason = "SeaORM generates undocumented items")]

use sea_orm::entity::prelude::*;

/// One line of a closed season.
#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "game_standing")]
pub struct Model {
    /// The name of the board in the configuration.
    #[sea_orm(primary_key, auto_increment = false)]
    pub board: String,
    /// Counted from 1.
    #[sea_orm(primary_key, auto_increment = false)]
    pub season: i32,
    /// Counted from 0 without gaps, through one division after another.
    #[sea_orm(primary_key, auto_increment = false)]
    pub position: i64,
    /// The id of the player, unless he has been erased.
    pub player: Option<i64>,
    /// Whom he was ranked among.
    pub division: String,
    /// His final score.
    pub score: f64,
    /// His final subscore.
    pub subscore: f64,
    /// When he reached them, in microseconds since 1970.
    pub reached: i64,
}

#[derive(Copy, Clone, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
