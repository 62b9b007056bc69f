//! Letters to players.

use sea_orm_migration::{prelude::*, schema::*};

use crate::dialect::create_indexed;

#[derive(DeriveMigrationName)]
pub(crate) struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let mut mail = Table::create();
        mail.table("gamenode_mail")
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
        create_indexed(manager, &mut mail, &mut indexes).await
    }
}
