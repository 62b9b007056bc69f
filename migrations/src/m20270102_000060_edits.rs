//! The log of what operators have done to players.

use sea_orm_migration::{prelude::*, schema::*};

use crate::dialect::create;

#[derive(DeriveMigrationName)]
pub(crate) struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        create(
            manager,
            Table::create()
                .table("gamenode_edits")
                .col(string_len("root", 64))
                .col(big_integer("player"))
                .col(big_integer("begun_micros"))
                .col(text("operator"))
                .col(text("action"))
                .col(text("reason"))
                .col(text("outcome"))
                .primary_key(Index::create().col("root").col("player").col("begun_micros")),
        )
        .await
    }
}
