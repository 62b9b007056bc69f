//! Who holds each player, and the ids that have been reserved for new rows.

use sea_orm_migration::{prelude::*, schema::*};

use crate::dialect::{create, create_indexed};

#[derive(DeriveMigrationName)]
pub(crate) struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let mut table = Table::create();
        table
            .table("gamenode_presence")
            .col(string_len("root", 64))
            .col(big_integer("id"))
            .col(big_integer("holder"))
            .col(big_integer("held_until"))
            .col(integer("wanted"))
            .col(string_len_null("version", 48))
            .col(big_integer("active_until"))
            .primary_key(Index::create().col("root").col("id"));
        let (mut active, mut wanted) = (Index::create(), Index::create());
        active.name("gamenode_presence_active").col("root").col("active_until").col("id");
        wanted.name("gamenode_presence_wanted").col("wanted");
        create_indexed(manager, &mut table, &mut [active, wanted]).await?;
        // The roots whose last-login column has been read.
        let mut surveyed = Table::create();
        create(
            manager,
            surveyed.table("gamenode_surveyed").col(string_len("root", 64).primary_key()),
        )
        .await?;
        // The highest id that has been reserved in each table with an auto-increment column.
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
