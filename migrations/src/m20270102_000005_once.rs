//! The keys of updates that run once, and claimed receipts.

use sea_orm_migration::{prelude::*, schema::*};

use crate::dialect::create_indexed;

#[derive(DeriveMigrationName)]
pub(crate) struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        create_indexed(
            manager,
            Table::create()
                .table("gamenode_once")
                .col(string_len("root", 64))
                .col(big_integer("player"))
                .col(var_binary("name", 128))
                .col(big_integer("expires"))
                .col(custom("result", "blob"))
                .primary_key(Index::create().col("root").col("player").col("name")),
            &mut [Index::create().name("gamenode_once_expires").col("expires").take()],
        )
        .await?;
        create_indexed(
            manager,
            Table::create()
                .table("gamenode_receipts")
                .col(var_binary("receipt", 512).primary_key())
                .col(string_len("root", 64))
                .col(big_integer_null("player"))
                .col(big_integer("claimed")),
            &mut [Index::create().name("gamenode_receipts_player").col("player").take()],
        )
        .await
    }
}
