//! The realm and its seats.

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
                .table("gamenode_realm")
                .col(integer("id").primary_key())
                .col(big_integer("identity")),
        )
        .await?;
        create(
            manager,
            Table::create()
                .table("gamenode_seat")
                .col(integer("seat").primary_key())
                .col(big_integer("epoch"))
                .col(big_integer("life"))
                .col(boolean("alone"))
                .col(big_integer("heartbeat"))
                .col(string_len_null("journal", 128))
                .col(big_integer("journal_epoch"))
                .col(big_integer("position"))
                .col(big_integer("sql_first_count")),
        )
        .await
    }
}
