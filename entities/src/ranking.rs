//! Scores. A board is an index over these rows.

#![allow(missing_docs, reason = "SeaORM generates undocumented items")]

use sea_orm::entity::prelude::*;

/// One player's score on one board in one season.
#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "game_ranking")]
pub struct Model {
    /// The name of the board in the configuration.
    #[sea_orm(primary_key, auto_increment = false)]
    pub board: String,
    /// Counted from 1. A row in season 0 only says that he is hidden in every season to come.
    #[sea_orm(primary_key, auto_increment = false)]
    pub season: i32,
    /// The id of the player.
    #[sea_orm(primary_key, auto_increment = false)]
    pub player: i64,
    /// Whom he is ranked among. Empty on a board without divisions.
    pub division: String,
    /// What he is ranked by.
    pub score: f64,
    /// What breaks a tie in the score.
    pub subscore: f64,
    /// When he reached this score, in microseconds since 1970. It breaks the remaining ties.
    pub reached: i64,
    /// Whether the board leaves him out.
    pub hidden: bool,
    /// What the game submitted along with the score.
    pub metadata: Option<String>,
}

#[derive(Copy, Clone, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
