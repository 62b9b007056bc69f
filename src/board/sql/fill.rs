//! Fills a board that follows columns from the rows that are already there.

use super::{Record, SeasonRows, insert_ignore};
use crate::{
    board::{
        rules::{BoardRules, split_column},
        standing::HIDDEN_SEASON,
    },
    clock::Clock,
    data::{PlayerId, Root, Value},
    error::Result,
    seat::Seat,
    store::{Query, Select, quote},
};

const PLAYERS_PER_TRANSACTION: u64 = 50_000;
const EXACT: &str = "BETWEEN -9007199254740992 AND 9007199254740992";

/// Gives a score to each player who lacks one, unless `record` says that all have theirs.
/// If the board followed other columns before, every score is replaced.
///
/// Without `root` it knows only the root table, and leaves any other board to the next node.
pub(in crate::board) async fn fill(
    rows: SeasonRows<'_>,
    record: &Record,
    root: Option<&Root>,
    seat: &Seat,
    clock: &Clock,
) -> Result<()> {
    let (rules, binding) = (rows.rules, binding(rows.rules));
    if record.binding.as_ref() == Some(&binding) {
        return Ok(());
    }
    // An import clears the binding to ask for a fill, but a later season holds only who has played.
    let starts_empty = record.binding.is_none() && rows.season > 1;
    if rules.config.score.is_some() && !starts_empty {
        let Some(select) = select(rows, root) else { return Ok(()) };
        Record::set_zsets(seat, rules, None, None).await?;
        let added =
            copy(rows, &select, record.binding.is_some(), seat, clock.stamp_micros()).await?;
        if added == 0 && record.binding.is_none() {
            Record::set_zsets(seat, rules, record.zsets_build, record.zsets_sequence).await?;
        }
        hide(rows, seat).await?;
    }
    Record::set_binding(seat, rules, Some(&binding)).await
}

/// Names the columns that a board's scores come from, if any do.
pub(in crate::board) fn binding(rules: &BoardRules) -> String {
    let names = || columns(rules).map(Option::unwrap_or_default).join(" ");
    if rules.config.score.is_some() { names() } else { String::new() }
}

fn columns(rules: &BoardRules) -> [Option<&str>; 3] {
    let config = &rules.config;
    [&config.score, &config.subscore, &config.division].map(Option::as_deref)
}

/// Selects the new rows. It takes the board, the season, the time, and a first and a last id.
fn select(rows: SeasonRows<'_>, root: Option<&Root>) -> Option<String> {
    let names = &rows.rules.root;
    let (id, mut joins) = (format!("r.{}", quote(&names.id)), String::new());
    let mut cells = [const { String::new() }; 3];
    for (number, (cell, name)) in cells.iter_mut().zip(columns(rows.rules)).enumerate() {
        *cell = match name.map(|name| split_column(name, &names.table)) {
            None => "NULL".into(),
            Some((table, column)) if table == names.table => format!("r.{}", quote(column)),
            Some((table, column)) => {
                let layout = &root?.tables.iter().find(|found| found.layout.name == table)?.layout;
                let (table, owner) = (quote(table), quote(layout.column_name(layout.owner)));
                joins += &format!(" LEFT JOIN {table} t{number} ON t{number}.{owner} = {id}");
                format!("t{number}.{}", quote(column))
            }
        };
    }
    let [score, subscore, division] = cells;
    Some(format!(
        "SELECT ?, ?, {id}, COALESCE(CAST({division} AS CHAR), ''), {score}, \
         COALESCE({subscore}, 0), ? FROM {} r{joins} \
         WHERE {id} BETWEEN ? AND ? AND {score} {EXACT} AND COALESCE({subscore}, 0) {EXACT}",
        quote(&names.table)
    ))
}

async fn copy(
    rows: SeasonRows<'_>,
    select: &str,
    replace: bool,
    seat: &Seat,
    now_micros: i64,
) -> Result<u64> {
    let (table, id) = (quote(&rows.rules.root.table), quote(&rows.rules.root.id));
    let find_next = format!(
        "SELECT {id} FROM {table} WHERE {id} >= ? ORDER BY {id} LIMIT 1 OFFSET {PLAYERS_PER_TRANSACTION}"
    );
    let (mut from, mut added) = (Some(PlayerId::MIN), 0);
    while let Some(first) = from {
        let next = rows.sql.query(&find_next, [first.into()]).await?;
        from = next.first().map(|row| Select::read_id(row, 0)).transpose()?;
        let ids = [first, from.map_or(PlayerId::MAX, |next| next - 1)].map(Value::Int);
        let txn = rows.sql.begin().await?;
        if replace {
            let text = "DELETE FROM game_ranking WHERE board = ? AND season = ? AND player BETWEEN ? AND ?";
            txn.execute(text, rows.values().into_iter().chain(ids.clone())).await?;
        }
        let text = format!(
            "{} game_ranking (board, season, player, division, score, subscore, reached) {select}",
            insert_ignore(&txn)
        );
        let values = rows.values().into_iter().chain([now_micros.into()]).chain(ids);
        added += txn.execute(text, values).await?.rows_affected();
        seat.commit(txn).await?;
    }
    Ok(added)
}

async fn hide(rows: SeasonRows<'_>, seat: &Seat) -> Result<()> {
    let hidden = SeasonRows { season: HIDDEN_SEASON, ..rows }.players().await?;
    let head = "UPDATE game_ranking SET hidden = TRUE WHERE board = ? AND season = ? AND player";
    for (text, values) in Select::new(head, rows.values()).statements(&hidden) {
        let txn = rows.sql.begin().await?;
        txn.execute(text, values).await?;
        seat.commit(txn).await?;
    }
    Ok(())
}
