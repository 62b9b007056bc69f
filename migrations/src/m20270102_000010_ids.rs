//! The highest id that has been reserved in each table with an auto-increment column.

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
                .table("gamenode_ids")
                .col(string_len("name", 64).primary_key())
                .col(big_integer("reserved")),
        )
        .await
    }
}
