//! The realm, its seats, and the presence of players.

use sea_orm_migration::{prelude::*, schema::*, sea_orm::DbBackend};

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
                .col(boolean("alone"))
                .col(big_integer("heartbeat"))
                .col(string_len_null("journal", 128))
                .col(big_integer("journal_epoch"))
                .col(big_integer("position"))
                .col(big_integer("sql_first_count")),
        )
        .await?;
        create_presence(manager).await
    }
}

async fn create_presence(manager: &SchemaManager<'_>) -> Result<(), DbErr> {
    const PRESENCE: &str = "gamenode_presence";
    let mut table = Table::create();
    table
        .table(PRESENCE)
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
    // MySQL has no CREATE INDEX IF NOT EXISTS, and SQLite no index within CREATE TABLE.
    if manager.get_database_backend() == DbBackend::MySql {
        create(manager, table.index(&mut active).index(&mut wanted)).await?;
    } else {
        create(manager, &mut table).await?;
        for mut index in [active, wanted] {
            manager.create_index(index.table(PRESENCE).if_not_exists().to_owned()).await?;
        }
    }
    // The roots whose last-login column has been read.
    let mut surveyed = Table::create();
    create(manager, surveyed.table("gamenode_surveyed").col(string_len("root", 64).primary_key()))
        .await
}
