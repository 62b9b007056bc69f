//! Compares a reopened node with the clients' own records.

use futures_util::{StreamExt, TryStreamExt, stream};
use gamenode::{Error, ErrorKind, Node, PlayerId, Result, starter::Hero};
use indicatif::ProgressBar;

use super::{
    CALLS_IN_FLIGHT,
    crowd::{History, Record},
    game::newcomer,
};

/// Checks every player's rows and points, and that the `level` board is as it was.
///
/// `level_ranks` has each player's rank before the restart, in the order of the ids.
pub(super) async fn check(
    node: &Node,
    history: &History,
    level_ranks: &[Option<u64>],
    bar: &ProgressBar,
) -> Result<()> {
    let (players, level, points) =
        (node.players::<Hero>(), node.board("level")?, node.board("points")?);
    let check_player = async |(id, rank): (PlayerId, &Option<u64>)| {
        let idle = Record { hero: newcomer(id), points: None };
        let record = history.records.get(&id).unwrap_or(&idle);
        let expected = record.hero.clone();
        let has_his_rows = players.update(id, move |hero, _| *hero == expected).await?;
        let score = points.place(id).await?.map(|place| place.score as i64);
        let has_his_rank = level.place(id).await?.map(|place| place.rank) == *rank;
        bar.inc(1);
        if has_his_rows && has_his_rank && score == record.points {
            return Ok(());
        }
        let message = format_args!("player {id} is not as he was before the restart");
        Err(Error::new(ErrorKind::Damaged, message))
    };
    let checks = stream::iter((1..).zip(level_ranks)).map(check_player);
    checks.buffer_unordered(CALLS_IN_FLIGHT).try_collect().await
}
