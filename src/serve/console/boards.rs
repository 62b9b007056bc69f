//! One board: some of its lines, the spread of its scores, and its buckets.

use axum::{
    Json,
    extract::{Query, State},
};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Answer, Shared};
use crate::{Board, Division, Entry, PlayerId, Result};

const LINES: usize = 9;
const SCORE_BANDS: f64 = 32.0;

#[derive(Deserialize)]
pub(super) struct View {
    name: String,
    division: Option<String>,
    /// The player to show with his neighbours.
    around: Option<PlayerId>,
    /// Or else the first rank to show.
    rank: Option<u64>,
}

pub(super) async fn board(State(console): Shared, Query(view): Query<View>) -> Answer {
    let mut board = console.node.board(&view.name)?;
    // The index answers the rest while Redis is down.
    let (buckets, redis_error) = match board.buckets().await {
        Ok(buckets) => (buckets.iter().map(|bucket| bucket.size).collect_vec(), None),
        Err(error) => (Vec::new(), Some(error.to_string())),
    };
    let mut entries = match view.around {
        Some(id) => board.around(id, LINES / 2).await?.entries,
        None => Vec::new(),
    };
    if board.config().is_divided() {
        let asked = view.division.as_deref().map(str::parse::<Division>).transpose()?;
        let his = entries.first().and_then(|entry| entry.division);
        board = board.division(his.or(asked).unwrap_or_default());
    }
    if entries.is_empty() {
        entries = board.page(view.rank.unwrap_or(1).saturating_sub(1), LINES).await?.entries;
    }
    let total = board.size().await?;
    Ok(Json(json!({
        "season": board.open_season().await?,
        "total": total,
        "entries": entries.iter().map(line).collect_vec(),
        "bands": score_bands(&board, total).await?,
        "buckets": buckets,
        "redis_error": redis_error,
    })))
}

fn line(entry: &Entry) -> Value {
    json!({
        "rank": entry.rank,
        "id": entry.id.to_string(),
        "nickname": &*entry.nickname,
        "score": entry.score,
        "grade": entry.grade.as_deref(),
    })
}

/// How many players there are in equal ranges of score, from the lowest to the highest.
async fn score_bands(board: &Board, total: u64) -> Result<Vec<Value>> {
    let ends = [board.places(0, 1).await?, board.places(total.saturating_sub(1), 1).await?];
    let scores = ends.iter().flatten().map(|place| place.score);
    let Some((lowest, highest)) = scores.minmax().into_option() else { return Ok(Vec::new()) };
    let width = highest / SCORE_BANDS - lowest / SCORE_BANDS;
    // Whole scores would fall unevenly into bands of a fractional width.
    let is_whole = lowest.fract() == 0.0 && highest.fract() == 0.0;
    let width = if is_whole || width == 0.0 { width.floor() + 1.0 } else { width };
    let lows = (0..SCORE_BANDS as u32).map(|band| lowest + width * f64::from(band));
    let lows = lows.take_while(|low| *low <= highest).chain([f64::INFINITY]).collect_vec();
    let mut bands = Vec::new();
    for (&from, &to) in lows.iter().tuple_windows() {
        bands.push(json!({"from": from, "players": board.between(from..to, 0, 0).await?.total}));
    }
    Ok(bands)
}
