//! Closing seasons, and walking their final standings.

use std::time::{Duration, UNIX_EPOCH};

use gamenode::{Clock, ErrorKind, Score, starter::Hero};

use super::{eventually, ids, sign_up, submit_all};
use crate::realm::Realm;

/// The calendar's average.
const YEAR: Duration = Duration::from_secs(31_556_952);

#[test]
fn a_season_closes_on_schedule_or_at_the_next_start() {
    let realm = Realm::with_redis()
        .with_arena("seasons = { cron = '0 4 1 3 *', time_zone = 'Asia/Tokyo' }");
    // From about New Year's Day, so that a year holds one close whenever this runs.
    let (clock, now) = (Clock::default(), UNIX_EPOCH.elapsed().unwrap().as_secs());
    clock.advance(YEAR - Duration::from_secs(now % YEAR.as_secs()));
    let (node, board) = realm.start_arena(&clock);
    submit_all(&sign_up(&node, 3), |id| id);

    clock.advance(YEAR);
    let players = node.players::<Hero>();
    let submit = |id, score: Score| players.update(id, |_, tx| tx.submit("arena", score)).wait();
    let late = submit(1, Score::new(9).season(1));
    assert_eq!(late.unwrap_err().kind(), ErrorKind::Invalid);
    (1..=2).for_each(|id| submit(id, Score::new(-id)).unwrap());
    assert_eq!((board.open_season().wait(), ids(&board)), (Ok(2), vec![1, 2]));
    eventually(|| board.season(1).size().wait() == Ok(3));
    drop((node, board, players));

    clock.advance(YEAR * 3);
    let (node, board) = realm.start_arena(&clock);
    node.flush().wait().unwrap();
    assert_eq!(
        [1, 2, 3].map(|season| ids(&board.season(season))),
        [vec![3, 2, 1], vec![1, 2], vec![]]
    );
    assert_eq!(board.season(4).size().wait().unwrap_err().kind(), ErrorKind::NotFound);
    assert_eq!(board.season(1).hide(1).wait().unwrap_err().kind(), ErrorKind::Invalid);
    assert_eq!((board.season(2).close_season().wait(), board.open_season().wait()), (Ok(2), Ok(3)));
}

#[test]
fn standings_are_frozen_only_when_every_seat_has_flushed_past_the_close() {
    let realm = Realm::embedded().with_arena("");
    let (node, board) = realm.start_arena(&Clock::default());
    submit_all(&sign_up(&node, 2), |id| id);
    realm.execute("INSERT INTO gamenode_seat_season (seat, board, season) VALUES (77, 'arena', 1)");
    assert_eq!(realm.view_arena().close_season().wait(), Ok(1));
    node.flush().wait().unwrap();
    assert_eq!(board.open_season().wait(), Ok(2));
    assert!(board.season(1).size().wait().unwrap_err().is_retryable());
    assert!(board.season(1).resume_walk("rewards").next_page().wait().unwrap_err().is_retryable());

    realm.execute("UPDATE gamenode_seat_season SET season = 2");
    eventually(|| board.season(1).size().wait() == Ok(2));
}

#[test]
fn a_walk_resumes_after_a_crash_with_the_page_that_it_had_not_finished() {
    let (realm, clock) = (Realm::embedded().with_arena(""), Clock::default());
    let (node, board) = realm.start_arena(&clock);
    assert_eq!(
        board.resume_walk("rewards").next_page().wait().unwrap_err().kind(),
        ErrorKind::Invalid
    );
    realm.execute(
        "WITH RECURSIVE ids(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM ids LIMIT 2500) \
         INSERT INTO game_ranking (board, season, player, score, reached) \
         SELECT 'arena', 1, id, -id, 1 FROM ids",
    );
    board.close_season().wait().unwrap();
    let mut walk = board.season(1).resume_walk("rewards");
    assert_eq!([(); 2].map(|()| walk.next_page().wait().unwrap()[0].id), [1, 1001]);
    drop((node, board, walk));

    realm.execute("UPDATE game_standing SET player = NULL WHERE player = 2001");
    let (_node, board) = realm.start_arena(&clock);
    let first_ranks = |job| {
        let mut walk = board.season(1).resume_walk(job);
        std::iter::from_fn(|| walk.next_page().wait().unwrap().first()?.rank).collect::<Vec<_>>()
    };
    assert_eq!(first_ranks("rewards"), [1001, 2002]);
    assert_eq!(first_ranks("rewards").len(), 0);
    assert_eq!(first_ranks("titles"), [1, 1001, 2002]);
}

#[test]
fn a_walk_of_a_closed_season_meets_each_tied_player_once_after_an_erasure() {
    let realm = Realm::embedded().with_arena("");
    let (_node, board) = realm.start_arena(&Clock::default());
    realm.execute(
        "WITH RECURSIVE ids(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM ids LIMIT 2500) \
         INSERT INTO game_ranking (board, season, player, score, reached) \
         SELECT 'arena', 1, id, 5, 1 FROM ids",
    );
    board.close_season().wait().unwrap();
    realm.execute("UPDATE game_standing SET player = NULL WHERE player = 1251");
    assert_eq!(ids(&board.season(1)), (1..=2500).filter(|id| *id != 1251).collect::<Vec<_>>());
}

#[test]
fn a_fill_that_an_import_asked_for_leaves_a_later_season_empty() {
    let (realm, clock) = (Realm::embedded().with_arena("score = 'player.level'"), Clock::default());
    let (node, board) = realm.start_arena(&clock);
    drop(sign_up(&node, 3));
    board.close_season().wait().unwrap();
    drop((node, board));

    realm.execute("UPDATE gamenode_board SET binding = NULL");
    let (_node, board) = realm.start_arena(&clock);
    assert_eq!((board.season(1).size().wait(), board.size().wait()), (Ok(3), Ok(0)));
}

#[test]
fn a_replaced_node_neither_answers_nor_closes_a_season() {
    let realm = Realm::embedded().with_arena("");
    let (node, board) = realm.start_arena(&Clock::default());
    submit_all(&sign_up(&node, 2), |id| id);
    realm.execute("UPDATE gamenode_seat SET epoch = epoch + 1");
    assert_eq!(board.close_season().wait().unwrap_err().kind(), ErrorKind::Closed);
    assert_eq!(board.place(1).wait().unwrap_err().kind(), ErrorKind::Closed);
    assert_eq!(board.top(1).wait().unwrap_err().kind(), ErrorKind::Closed);
}
