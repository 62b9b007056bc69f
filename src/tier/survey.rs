//! Learns who is active from the game's own last-login column, once for each database.

use itertools::Itertools;
use sea_orm::{
    QueryResult,
    prelude::{Date, DateTime},
};

use super::{Residents, Tiers, presence::Presence, warm::persist};
use crate::{
    config::Config,
    data::{Column, Kind, PlayerId, Root, Value},
    error::{Error, Result},
    store::{Query, Select, quote, racing},
};

const ROWS_PER_STEP: usize = 4096;

/// The column of a root table that says when each player last logged in.
#[derive(Clone, Copy)]
pub(crate) struct LastLogin {
    column: u16,
}

impl LastLogin {
    /// The one that the settings name, if any.
    pub(crate) fn find(config: &Config, root: &Root) -> Result<Option<Self>> {
        let (table, settings) = (&root.tables[0], config.roots.get(root.name()));
        let Some(name) = settings.and_then(|root| root.last_login.as_ref()) else {
            return Ok(None);
        };
        let kinds = [Kind::Int, Kind::Unsigned, Kind::Date, Kind::DateTime, Kind::Timestamp];
        let is_time = |column: &u16| kinds.contains(&table.columns[usize::from(*column)].kind);
        let found = table.layout.column(name).filter(is_time);
        found.map(|column| Some(Self { column })).ok_or_else(|| {
            Error::invalid(format_args!(
                "the entity of {0} has no column {name} that holds a date, or seconds since 1970; \
                 correct or remove `last_login` under [roots.{0}]",
                root.name()
            ))
        })
    }
}

/// NULL, a zero date and the like mean never.
fn read_seconds(column: &Column, row: &QueryResult) -> Option<i64> {
    let time = match column.read(row, 1).ok()? {
        Value::Text(text) if column.kind == Kind::Date => text.parse::<Date>().ok()?.into(),
        Value::Text(text) => DateTime::parse_from_str(&text, "%Y-%m-%d %H:%M:%S%.f").ok()?,
        number => return number.as_int(),
    };
    Some(time.and_utc().timestamp())
}

impl Tiers {
    /// A survey that was cut short begins again, and passes over those whom the node knows.
    pub(super) async fn survey(&self, home: &dyn Residents) {
        let (Some(last_login), root) = (home.last_login(), home.root()) else { return };
        let text = "SELECT root FROM gamenode_surveyed WHERE root = ?";
        if !persist(|| self.seat.sql.query(text, [root.name().into()])).await.is_empty() {
            return;
        }
        let mut next = Some(PlayerId::MIN);
        while let Some(first) = next {
            next = persist(|| racing(move || self.survey_step(root, last_login, first))).await;
        }
        persist(|| async {
            let txn = self.seat.sql.begin().await?;
            let text = "REPLACE INTO gamenode_surveyed (root) VALUES (?)";
            txn.execute(text, [root.name().into()]).await?;
            txn.commit().await
        })
        .await;
    }

    /// Returns where to go on, if anywhere.
    async fn survey_step(
        &self,
        root: &Root,
        last_login: LastLogin,
        first: PlayerId,
    ) -> Result<Option<PlayerId>> {
        let (layout, column) =
            (&root.tables[0].layout, &root.tables[0].columns[usize::from(last_login.column)]);
        let id = quote(layout.column_name(layout.owner));
        let time = column.selected(quote(layout.column_name(last_login.column)));
        let text = format!(
            "SELECT {id}, {time} FROM {} WHERE {id} BETWEEN ? AND ? ORDER BY {id} \
             LIMIT {ROWS_PER_STEP}",
            quote(root.name())
        );
        let rows = self.seat.sql.query(text, [first.into(), PlayerId::MAX.into()]).await?;
        let (now, window) = (self.clock.now_seconds(), self.config.active_window.as_secs());
        let (mut active, mut next) = (Vec::new(), None);
        for row in &rows {
            let id = Select::read_id(row, 0)?;
            let seen = read_seconds(column, row);
            let until = seen.map(|seen| seen.min(now) + window.cast_signed());
            active
                .extend(until.filter(|until| *until > now).map(|until| Presence::free(id, until)));
            next = id.checked_add(1);
        }
        let ids = active.iter().map(|player| player.id).collect_vec();
        let known = Presence::peek(&self.seat.sql, root.name(), &ids).await?;
        let known: foldhash::HashSet<PlayerId> = known.iter().map(|player| player.id).collect();
        active.retain(|player| !known.contains(&player.id));
        if !active.is_empty() {
            let txn = self.seat.sql.begin().await?;
            Presence::insert(&txn, root.name(), &active).await?;
            txn.commit().await?;
        }
        Ok(next)
    }
}
