//! The starter game's players and items.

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
                .table("player")
                .col(big_integer("id").auto_increment().primary_key())
                .col(string_len("account", 128).unique_key())
                .col(string_len("nickname", 128))
                .col(integer("level").default(0))
                .col(big_integer("exp").default(0))
                .col(big_integer("gold").default(0)),
        )
        .await?;
        create(
            manager,
            Table::create()
                .table("item")
                .col(big_integer("player_id"))
                .col(integer("item_id"))
                .col(big_integer("count"))
                .primary_key(Index::create().col("player_id").col("item_id"))
                .foreign_key(ForeignKey::create().from("item", "player_id").to("player", "id")),
        )
        .await
    }
}
