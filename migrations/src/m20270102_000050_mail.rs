//! Mail, and what exporting and erasing a player needs.

use sea_orm_migration::{prelude::*, schema::*};

use crate::dialect::{create, create_indexed};

const MAIL: &str = "gamenode_mail";
const ERASED: &str = "gamenode_erased";

#[derive(DeriveMigrationName)]
pub(crate) struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let mut mail = Table::create();
        mail.table(MAIL)
            .col(big_integer("number").auto_increment().primary_key())
            .col(string_len("token", 130))
            .col(string_len("root", 64))
            .col(big_integer("player"))
            .col(string_len("command", 64))
            .col(text("body"))
            .col(integer("stage"))
            .col(text("outcome"))
            .col(big_integer("expires"));
        let inbox = |name| Index::create().name(name).col("root").col("player").take();
        let mut indexes = [
            inbox("gamenode_mail_token").col("token").unique().take(),
            inbox("gamenode_mail_inbox").col("stage").take(),
            Index::create().name("gamenode_mail_stage").col("stage").col("expires").take(),
        ];
        create_indexed(manager, MAIL, &mut mail, &mut indexes).await?;

        let mut erased = Table::create();
        erased
            .table(ERASED)
            .col(string_len("root", 64))
            .col(big_integer("id"))
            .col(big_integer("erased"))
            .col(big_integer("settled"))
            .primary_key(Index::create().col("root").col("id"));
        let mut by_time = [Index::create().name("gamenode_erased_settled").col("settled").take()];
        create_indexed(manager, ERASED, &mut erased, &mut by_time).await?;

        create(
            manager,
            Table::create()
                .table("gamenode_places")
                .col(string_len("root", 64))
                .col(string_len("name", 64))
                .col(string_len("owner", 64))
                .primary_key(Index::create().col("root").col("name").col("owner")),
        )
        .await
    }
}
