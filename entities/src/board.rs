//! What the nodes of a realm agree on about each board.

#![allow(missing_docs, reason = "SeaORM generates undocumented items")]

use sea_orm::entity::prelude::*;

/// The state of one board.
#[derive(Clone, Debug, Default, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "gamenode_board")]
pub struct Model {
    /// The name of the board in the configuration.
    #[sea_orm(primary_key, auto_increment = false)]
    pub board: String,
    /// The open season.
    pub season: i32,
    /// When it opened, in microseconds since 1970.
    pub opened: i64,
    /// The last season whose final standings are complete, or 0.
    pub frozen: i32,
    /// The columns that the scores were filled from. `None` if some players may lack a score.
    pub binding: Option<String>,
    /// Bucket bounds that an operator has set in place of the configured ones.
    pub bounds: Option<String>,
    /// The build of the Redis zsets that follows the scores, if one does.
    pub zsets_build: Option<i64>,
    /// The last write to those zsets, if their writer stopped with nothing left to write.
    pub zsets_sequence: Option<i64>,
    /// The seat whose node writes them.
    pub zsets_writer: Option<i32>,
}

#[derive(Copy, Clone, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
