//! Frozen players, and the changes that SQL has rejected.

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
                .table("gamenode_frozen")
                .col(string_len("root", 64))
                .col(big_integer("id"))
                .col(integer("seat"))
                .col(integer("stage"))
                .col(text("reason"))
                .primary_key(Index::create().col("root").col("id")),
        )
        .await?;
        create(
            manager,
            Table::create()
                .table("gamenode_parked")
                .col(big_integer("number").auto_increment().primary_key())
                .col(custom("frame", "longblob")),
        )
        .await
    }
}
