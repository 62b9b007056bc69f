//! Who may write, and how far his journal has been applied.

#![allow(missing_docs, reason = "SeaORM generates undocumented items")]

use sea_orm::entity::prelude::*;

/// The place of one node in the realm.
#[derive(Clone, Debug, Default, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "gamenode_seat")]
pub struct Model {
    /// The number of the seat.
    #[sea_orm(primary_key, auto_increment = false)]
    pub seat: i32,
    /// Raised by each node that takes the seat, which fences the one before.
    pub epoch: i64,
    /// Names the file that its holder keeps locked on his machine.
    pub life: i64,
    /// Whether its holder is a bulk load, beside which no node may run.
    pub alone: bool,
    /// Counts up while the node lives.
    pub heartbeat: i64,
    /// The Redis key of a journal that may hold frames which SQL lacks.
    pub journal: Option<String>,
    /// The epoch whose frames `position` counts and whose players are held. 0 if the seat is free.
    pub journal_epoch: i64,
    /// The last frame that SQL has.
    pub position: i64,
    /// Counts the transactions that bypass the journal, which settles whether one committed.
    pub sql_first_count: i64,
}

#[derive(Copy, Clone, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
