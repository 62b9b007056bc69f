//! The commands that have been sent to players.

#![allow(missing_docs, reason = "SeaORM generates undocumented items")]

use sea_orm::entity::prelude::*;

/// A letter. The table also has `number`, which the database fills in the order of arrival.
#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "gamenode_mail")]
pub struct Model {
    /// The sender's key in brackets, or else the time of sending and the sender's epoch.
    #[sea_orm(primary_key, auto_increment = false)]
    pub token: String,
    /// The root table of the target.
    #[sea_orm(primary_key, auto_increment = false)]
    pub root: String,
    /// The target.
    #[sea_orm(primary_key, auto_increment = false)]
    pub player: i64,
    /// The name of the command.
    pub command: String,
    /// The command as JSON, until it has been applied.
    pub body: String,
    /// 0 due, 1 waiting for a login, 2 failed, 3 applied, 4 discarded.
    pub stage: i32,
    /// The reply as JSON, or why it failed.
    pub outcome: String,
    /// When an applied or discarded letter is deleted, in seconds since 1970.
    pub expires: i64,
}

#[derive(Copy, Clone, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
