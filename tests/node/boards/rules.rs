//! Grades, nicknames, columns, limits and loading.

use gamenode::{Board, Clock, ErrorKind, Node, Score, Viewer, starter::Hero};

use super::{everybody, ids, log_in, sign_up, submit_all};
use crate::realm::Realm;

#[test]
fn a_grade_goes_by_rank_percentile_or_score() {
    let realm = Realm::embedded().with_arena(
        "grades = [{ top = 1, title = 'a' }, { percent = 30, title = 'b' }, \
         { score = 5, title = 'c' }]",
    );
    let (node, board) = realm.start_arena(&Clock::default());
    submit_all(&sign_up(&node, 10), |id| id);
    let grades = everybody(&board).into_iter().map(|entry| entry.grade.unwrap_or("-".into()));
    assert_eq!(grades.collect::<Vec<_>>().concat(), "abbccc----");
}

#[test]
fn names_are_current_cached_and_promote_nobody() {
    let realm = Realm::embedded().with_arena("");
    let (node, board) = realm.start_arena(&Clock::default());
    let players = sign_up(&node, 3);
    submit_all(&players[..2], |id| id);
    players[1].logout().wait().unwrap();
    node.flush().wait().unwrap();

    let own = board.entry(3).try_take().expect("the name of a player in memory needs no SQL");
    assert_eq!(&*own.unwrap().nickname, "p3");
    assert_eq!(&*board.entry(2).wait().unwrap().nickname, "p2");

    let before = node.players::<Hero>().census().wait().unwrap();
    let ranking = board.ranking(3, 10).wait().unwrap();
    assert_eq!((ranking.own.rank, &*ranking.own.nickname), (None, "p3"));
    assert_eq!(node.players::<Hero>().census().wait().unwrap(), before);
    super::eventually(|| board.ranking(3, 10).try_take() == Some(Ok(ranking.clone())));

    players[0].update(|hero| hero.profile.nickname = "=Ada".into()).wait().unwrap();
    assert_eq!(&*board.top(2).wait().unwrap().entries[1].nickname, "=Ada");
    assert_eq!(board.entry(4).wait().unwrap_err().kind(), ErrorKind::NotFound);
}

#[test]
fn a_board_that_is_newly_bound_to_columns_fills_itself_and_follows_them() {
    Realm::in_each_mode(|realm| {
        let (realm, clock) = (realm.with_arena(""), Clock::default());
        let (node, board) = realm.start_arena(&clock);
        for hero in sign_up(&node, 5) {
            let id = hero.id();
            let edit = move |hero: &mut Hero| {
                (hero.profile.gold, hero.profile.exp) = (id % 3, id);
                hero.profile.level = id as i32 % 2;
            };
            hero.update(edit).wait().unwrap();
        }
        board.hide(4).wait().unwrap();
        node.shutdown().wait().unwrap();

        let realm = realm.with_arena("score = 'player.gold'\nsubscore = 'player.exp'");
        let (node, board) = realm.start_arena(&clock);
        assert_eq!(ids(&board), [5, 2, 1, 3]);
        board.restore(4).wait().unwrap();
        assert_eq!(ids(&board), [5, 2, 4, 1, 3]);
        assert!(board.remove(4).wait().unwrap_err().to_string().contains("follows player.gold"));
        node.shutdown().wait().unwrap();

        let realm = realm.with_arena("score = 'player.exp'\ndivision = 'player.level'");
        let (node, board) = realm.start_arena(&clock);
        assert_eq!((ids(&board.division(0)), ids(&board.division(1))), (vec![4, 2], vec![5, 3, 1]));
        log_in(&node, 3)[2].update(|hero| hero.profile.level = 0).wait().unwrap();
        node.flush().wait().unwrap();
        assert_eq!(ids(&realm.view_arena().division(0)), [4, 3, 2]);
    });
}

#[test]
fn a_submitted_score_takes_its_division_from_a_column() {
    let realm = Realm::embedded().with_arena("division = 'player.nickname'");
    let (node, board) = realm.start_arena(&Clock::default());
    let ada = sign_up(&node, 1).remove(0);
    let division = || board.place(1).wait().unwrap().unwrap().division.to_string();
    ada.submit("arena", 5).wait().unwrap();
    assert_eq!(division(), "p1");
    ada.update(|hero| hero.profile.nickname = "FR".into()).wait().unwrap();
    assert_eq!(division(), "FR");
    let too_long = ada.update(|hero| hero.profile.nickname = "grandmaster".into());
    assert_eq!(too_long.wait().unwrap_err().kind(), ErrorKind::Invalid);
    assert!(board.top(1).wait().unwrap_err().to_string().contains("choose one"));
}

#[test]
fn what_a_board_cannot_take_is_refused_and_changes_nothing() {
    let realm = Realm::embedded().with_arena("operator = 'add'");
    let (node, board) = realm.start_arena(&Clock::default());
    let ada = sign_up(&node, 1).remove(0);
    ada.submit("arena", 1_u64 << 53).wait().unwrap();
    for (score, reason) in [
        (Score::new(1), "up to 2^53"),
        (Score::new(f64::NAN), "finite"),
        (Score::new(u64::MAX), "up to 2^53"),
        (Score::new(0).subscore(1), "`subscore_order`"),
        (Score::new(0).division(1), "`divided`"),
        (Score::new(0).metadata("x"), "`metadata`"),
        (Score::new(0).metadata(&"x".repeat(256)), "255 characters"),
        (Score::new(0).season(2), "season 2"),
    ] {
        let error = ada.submit("arena", score).wait().unwrap_err();
        assert!(
            error.kind() == ErrorKind::Invalid && error.to_string().contains(reason),
            "{error}"
        );
    }
    assert_eq!(board.entry(1).wait().unwrap().score, Some(2_f64.powi(53)));

    let too_many = Board::MAX_PAGE + 1;
    for call in [
        board.top(too_many),
        board.around(1, usize::MAX),
        board.among(&vec![1; too_many]),
        board.between(f64::NAN.., 0, 1),
        board.division(1).top(1),
    ] {
        assert_eq!(call.wait().unwrap_err().kind(), ErrorKind::Invalid);
    }
    assert_eq!(board.page(u64::MAX, 10).wait().unwrap().entries, []);
    assert_eq!(realm.view_arena().hide(1).wait().unwrap_err().kind(), ErrorKind::Invalid);
    let empty = tempfile::tempdir().unwrap();
    assert!(Viewer::open(gamenode::Config::embedded(empty.path().join("none.db"))).wait().is_err());
}

#[test]
fn a_board_says_that_it_is_loading_and_keeps_the_scores_that_come_meanwhile() {
    let realm = Realm::embedded().with_arena("start_wait = '0s'");
    let (node, _) = realm.start_arena(&Clock::default());
    submit_all(&sign_up(&node, 3), |id| id);
    node.shutdown().wait().unwrap();
    // The load keeps failing on this row until it is put right.
    realm.execute("UPDATE game_ranking SET score = 'x' WHERE player = 3");

    let node = Node::builder(realm.config.clone()).players::<Hero>().start().wait().unwrap();
    let board = node.board("arena").unwrap();
    submit_all(&log_in(&node, 1), |_| 9);
    let error = board.place(1).wait().unwrap_err();
    assert!(error.is_retryable() && error.to_string().contains("loading"), "{error}");
    realm.execute("UPDATE game_ranking SET score = 3 WHERE player = 3");
    board.loaded().wait().unwrap();
    assert_eq!(ids(&board), [1, 3, 2]);
}
