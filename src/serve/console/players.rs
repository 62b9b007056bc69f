//! The tiers, and one player's rows. Numbers travel as text, because JavaScript rounds past 2^53.

use axum::{
    Json,
    extract::{Query, State},
};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::json;

use super::{Answer, Shared};
use crate::{ErrorKind, records::Value};

/// Keeps the page quick for a player with a huge table.
const MAX_ROWS_SHOWN: usize = 500;

#[derive(Deserialize)]
pub(super) struct Search {
    root: String,
    /// An id, or else an account.
    find: String,
}

pub(super) async fn tiers(State(console): Shared) -> Answer {
    let mut roots = serde_json::Map::new();
    for records in console.node.all_records() {
        roots.insert(records.root().into(), json!(records.census().await?));
    }
    Ok(Json(roots.into()))
}

pub(super) async fn player(State(console): Shared, Query(search): Query<Search>) -> Answer {
    let records = console.node.records(&search.root)?;
    let by_account = async || records.look(records.find(&search.find).await?).await;
    let snapshot = match search.find.parse() {
        Ok(id) => match records.look(id).await {
            // An account may be all digits.
            Err(error) if error.kind() == ErrorKind::NotFound => by_account().await.or(Err(error)),
            looked => looked,
        },
        Err(_) => by_account().await,
    }?;
    let tier = records.tier(snapshot.id).await?;
    let tables = records.tables().iter().zip(&snapshot.tables).map(|(table, rows)| {
        let shown = rows.iter().take(MAX_ROWS_SHOWN).map(|row| row.iter().map(cell).collect_vec());
        json!({
            "name": table.name,
            "columns": table.columns.iter().map(|column| &column.name).collect_vec(),
            "rows": shown.collect_vec(),
            "total": rows.len(),
        })
    });
    let (id, tier) = (snapshot.id.to_string(), tier.to_string());
    Ok(Json(json!({"id": id, "tier": tier, "tables": tables.collect_vec()})))
}

fn cell(value: &Value) -> String {
    match value {
        Value::Text(text) => text.to_string(),
        other => other.to_string(),
    }
}
