//! What exporting and erasing a player needs, and the log of operators' edits.

use sea_orm_migration::{prelude::*, schema::*};

use crate::dialect::{create, create_indexed};

#[derive(DeriveMigrationName)]
pub(crate) struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let mut erased = Table::create();
        erased
            .table("gamenode_erased")
            .col(string_len("root", 64))
            .col(big_integer("id"))
            .col(big_integer("erased"))
            .col(big_integer("settled"))
            .primary_key(Index::create().col("root").col("id"));
        let mut by_time = [Index::create().name("gamenode_erased_settled").col("settled").take()];
        create_indexed(manager, &mut erased, &mut by_time).await?;

        create(
            manager,
            Table::create()
                .table("gamenode_places")
                .col(string_len("root", 64))
                .col(string_len("name", 64))
                .col(string_len("owner", 64))
                .primary_key(Index::create().col("root").col("name").col("owner")),
        )
        .await?;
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
