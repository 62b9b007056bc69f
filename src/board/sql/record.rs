//! A board's row of `gamenode_board`.

use gamenode_entities::board;
use sea_orm::FromQueryResult;

use super::insert_ignore;
use crate::{
    board::rules::BoardRules,
    clock::Clock,
    config::Bounds,
    data::Value,
    error::Result,
    seat::Seat,
    store::{Query, Sql},
};

/// See [`board::Model`].
pub(in crate::board) struct Record {
    pub(in crate::board) season: u32,
    pub(in crate::board) opened_micros: i64,
    pub(in crate::board) frozen: u32,
    pub(in crate::board) binding: Option<String>,
    pub(in crate::board) bounds: Bounds,
    pub(in crate::board) zsets_build: Option<i64>,
    pub(in crate::board) zsets_sequence: Option<i64>,
    pub(in crate::board) zsets_writer: Option<i32>,
}

impl Record {
    /// A board that nobody has opened yet is in its first season.
    pub(in crate::board) async fn read(db: &impl Query, rules: &BoardRules) -> Result<Self> {
        let rows = db.query("SELECT * FROM gamenode_board WHERE board = ?", [name(rules)]).await?;
        let row = rows.first().map(|row| board::Model::from_query_result(row, "")).transpose()?;
        let row = row.unwrap_or_default();
        let bounds = row.bounds.filter(|_| !rules.scale.divided).map(|text| text.parse());
        Ok(Self {
            season: row.season.max(1).cast_unsigned(),
            opened_micros: row.opened,
            frozen: row.frozen.cast_unsigned(),
            binding: row.binding,
            bounds: bounds.transpose()?.unwrap_or_else(|| rules.config.bounds.clone()),
            zsets_build: row.zsets_build,
            zsets_sequence: row.zsets_sequence,
            zsets_writer: row.zsets_writer,
        })
    }

    /// For whoever holds the seat: reads the record, and sets the calendar by it and by the clock.
    pub(in crate::board) async fn open(
        sql: &Sql,
        rules: &BoardRules,
        clock: &Clock,
    ) -> Result<Self> {
        create(sql, rules, clock.now_micros()).await?;
        Self::follow(sql, rules, clock).await
    }

    /// Brings the calendar and SQL to the same season, whichever of them is ahead.
    pub(in crate::board) async fn follow(
        sql: &Sql,
        rules: &BoardRules,
        clock: &Clock,
    ) -> Result<Self> {
        let mut record = Self::read(sql, rules).await?;
        rules.calendar.advance_to(record.season, record.opened_micros);
        let open = rules.calendar.season_at(clock.now_micros());
        if open.number > record.season {
            Self::advance(sql, rules, open.number, open.opened_micros).await?;
            (record.season, record.opened_micros) = (open.number, open.opened_micros);
        }
        Ok(record)
    }

    /// Opens `season`, unless it or a later one has opened.
    pub(in crate::board) async fn advance(
        sql: &Sql,
        rules: &BoardRules,
        season: u32,
        now_micros: i64,
    ) -> Result<()> {
        create(sql, rules, now_micros).await?;
        let text =
            "UPDATE gamenode_board SET season = ?, opened = ? WHERE board = ? AND season < ?";
        sql.write(&[(text, &[number(season), now_micros.into(), name(rules), number(season)])])
            .await
    }

    pub(in crate::board) async fn set_bounds(
        sql: &Sql,
        rules: &BoardRules,
        bounds: &Bounds,
        now_micros: i64,
    ) -> Result<()> {
        create(sql, rules, now_micros).await?;
        let text = "UPDATE gamenode_board SET bounds = ? WHERE board = ?";
        sql.write(&[(text, &[bounds.to_string().into(), name(rules)])]).await
    }

    /// Says which zsets follow the scores and, once nobody writes them, where they stopped.
    pub(in crate::board) async fn set_zsets(
        seat: &Seat,
        rules: &BoardRules,
        build: Option<i64>,
        sequence: Option<i64>,
    ) -> Result<()> {
        update(seat, rules, "zsets_build = ?, zsets_sequence = ?", [build.into(), sequence.into()])
            .await
    }

    pub(in crate::board) async fn set_binding(
        seat: &Seat,
        rules: &BoardRules,
        binding: Option<&str>,
    ) -> Result<()> {
        update(seat, rules, "binding = ?", [binding.into()]).await
    }

    pub(super) async fn set_frozen(seat: &Seat, rules: &BoardRules, season: u32) -> Result<()> {
        let set = "frozen = CASE WHEN frozen < ? THEN ? ELSE frozen END";
        update(seat, rules, set, [number(season), number(season)]).await
    }

    /// Whether zsets with this head can be believed.
    pub(in crate::board) fn is_followed_by(&self, build: i64, sequence: i64) -> bool {
        self.zsets_build == Some(build)
            && self.zsets_sequence.map_or(self.zsets_writer.is_some(), |last| last == sequence)
    }

    /// Comes before a node's first score, after which sealed zsets would lack some.
    pub(in crate::board) async fn unseal(seat: &Seat, rules: &BoardRules) -> Result<()> {
        update(seat, rules, "zsets_sequence = NULL", []).await
    }
}

async fn create(sql: &Sql, rules: &BoardRules, now_micros: i64) -> Result<()> {
    let insert = insert_ignore(sql);
    let text =
        format!("{insert} gamenode_board (board, season, opened, frozen) VALUES (?, 1, ?, 0)");
    sql.write(&[(&text, &[name(rules), now_micros.into()])]).await
}

async fn update<const N: usize>(
    seat: &Seat,
    rules: &BoardRules,
    set: &str,
    values: [Value; N],
) -> Result<()> {
    let text = format!("UPDATE gamenode_board SET {set} WHERE board = ?");
    seat.write(&text, &[&values[..], &[name(rules)]].concat()).await.map(drop)
}

fn name(rules: &BoardRules) -> Value {
    rules.name.as_str().into()
}

fn number(season: u32) -> Value {
    i64::from(season).into()
}
