//! Scores, seasons, final standings, and the bookmarks of unfinished imports.

use sea_orm_migration::{prelude::*, schema::*};

use crate::dialect::{create, create_indexed};

#[derive(DeriveMigrationName)]
pub(crate) struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let of_season = |name: &'static str| {
            let mut table = Table::create();
            table.table(name).col(string_len("board", 48)).col(integer("season"));
            table
        };
        let key = |last: &'static str| Index::create().col("board").col("season").col(last).take();

        // Every score passes through this table, so it has no second index to keep up.
        create(
            manager,
            of_season("game_ranking")
                .col(big_integer("player"))
                .col(string_len("division", 20).default(""))
                .col(double("score"))
                .col(double("subscore").default(0))
                .col(big_integer("reached"))
                .col(boolean("hidden").default(false))
                .col(string_len_null("metadata", 255))
                .primary_key(&mut key("player")),
        )
        .await?;
        let mut standings = of_season("game_standing");
        standings
            .col(big_integer("position"))
            .col(big_integer_null("player"))
            .col(string_len("division", 20))
            .col(double("score"))
            .col(double("subscore"))
            .col(big_integer("reached"))
            .primary_key(&mut key("position"));
        let mut by_player = Index::create();
        by_player.name("game_standing_player").col("player").col("board").col("season");
        create_indexed(manager, &mut standings, &mut [by_player]).await?;
        create(
            manager,
            of_season("gamenode_board")
                .col(big_integer("opened"))
                .col(integer("frozen"))
                .col(text_null("binding"))
                .col(text_null("bounds"))
                .col(big_integer_null("zsets_build"))
                .col(big_integer_null("zsets_sequence"))
                .col(integer_null("zsets_writer"))
                .primary_key(Index::create().col("board")),
        )
        .await?;
        create(
            manager,
            of_season("gamenode_seat_season")
                .col(integer("seat"))
                .col(boolean("has_index").default(false))
                .primary_key(Index::create().col("seat").col("board")),
        )
        .await?;
        create(
            manager,
            of_season("gamenode_score_notice")
                .col(big_integer("id").auto_increment().primary_key())
                .col(integer("seat"))
                .col(blob("players")),
        )
        .await?;
        create(
            manager,
            of_season("gamenode_walk")
                .col(string_len("job", 64))
                .col(big_integer("position"))
                .primary_key(&mut key("job")),
        )
        .await?;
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
