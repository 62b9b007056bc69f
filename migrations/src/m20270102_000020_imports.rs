//! The bookmarks of unfinished imports.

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
                .table("gamenode_import")
                .col(string_len("board", 48))
                .col(big_integer("fingerprint"))
                .col(big_integer("first_stamp"))
                .col(big_integer_null("done_through"))
                .col(big_integer("done_rows"))
                .primary_key(Index::create().col("board").col("fingerprint")),
        )
        .await
    }
}
