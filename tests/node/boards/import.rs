//! Bulk imports through the library.

use std::{collections::BTreeMap, iter};

use gamenode::{
    Config, Entry, ErrorKind, Import, ImportReport, ImportRow, PlayerId, Result, Viewer,
    starter::Hero,
};

use crate::realm::Realm;

const OPERATORS: &str = "
    [boards.level]
    score = 'player.level'
    [boards.latest]
    [boards.best]
    operator = 'best'
    [boards.add]
    operator = 'add'";

fn with_operators(mut realm: Realm) -> Realm {
    realm.config.boards = OPERATORS.parse::<Config>().unwrap().boards;
    realm
}

fn import(realm: &Realm, board: &str, rows: &[(PlayerId, f64)]) -> Result<ImportReport> {
    let mut import = Import::open(realm.config.clone(), board).wait()?;
    rows.iter().try_for_each(|&(id, score)| import.add(ImportRow::new(id, score)))?;
    import.commit(|_| {}).wait()
}

fn entries(realm: &Realm, board: &str) -> Vec<Entry> {
    let mut walk = Viewer::open(realm.config.clone()).wait().unwrap().board(board).unwrap().walk();
    let pages = iter::from_fn(|| Some(walk.next_page().wait().unwrap()));
    pages.take_while(|page| !page.is_empty()).flatten().collect()
}

fn standings(realm: &Realm, board: &str) -> Vec<(PlayerId, f64)> {
    entries(realm, board).iter().map(|entry| (entry.id, entry.score.unwrap())).collect()
}

/// The board after `rows`, worked out one row at a time.
fn expected(operator: &str, rows: &[(PlayerId, f64)]) -> Vec<(PlayerId, f64)> {
    let mut board = BTreeMap::<PlayerId, (f64, usize)>::new();
    for (number, &(id, score)) in rows.iter().enumerate() {
        let old = board.get(&id).map(|old| old.0);
        let new = match (operator, old) {
            ("best", Some(old)) => old.max(score),
            ("add", Some(old)) => old + score,
            _ => score,
        };
        if old != Some(new) {
            board.insert(id, (new, number));
        }
    }
    let mut board: Vec<_> = board.into_iter().collect();
    board.sort_by(|(_, a), (_, b)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
    board.into_iter().map(|(id, (score, _))| (id, score)).collect()
}

#[test]
fn rows_count_in_order_by_the_operator_across_imports() {
    Realm::in_each_mode(|realm| {
        let realm = with_operators(realm);
        for (seed, board) in (1..).zip(["latest", "best", "add"]) {
            let mut random = fastrand::Rng::with_seed(seed);
            let row = |_| (random.i64(-40..160), f64::from(random.u8(0..4)));
            let rows: Vec<_> = (0..600).map(row).collect();
            for part in rows.chunks(300) {
                assert_eq!(import(&realm, board, part).unwrap().rows, 300);
            }
            assert_eq!(standings(&realm, board), expected(board, &rows), "seed {seed}");
        }
        let players = realm.query::<i64>("SELECT COUNT(*) FROM player")[0];
        assert_eq!(entries(&realm, "level").len() as i64, players);
    });
}

#[test]
fn imported_ties_rank_behind_earlier_play_and_ahead_of_later() {
    let realm = Realm::with_redis();
    let submit = |id: PlayerId| {
        let node = realm.start();
        let players = node.players::<Hero>();
        players.create(Hero::new(format!("account {id}"), "Ada").with_id(id)).wait().unwrap();
        players.login(id).wait().unwrap().submit("points", 7).wait().unwrap();
        node
    };
    // Without a shutdown, the score is only in the journal.
    drop(submit(9));
    let report = import(&realm, "points", &[(5, 7.0), (9, 7.0), (3, 7.0)]).unwrap();
    assert_eq!((report.players, report.new_players), (3, 2));

    let node = submit(1);
    let top = node.board("points").unwrap().top(9).wait().unwrap().entries;
    let top: Vec<_> = top.iter().map(|entry| (entry.id, &*entry.nickname)).collect();
    assert_eq!(top, [(9, "Ada"), (5, "Player 5"), (3, "Player 3"), (1, "Ada")]);
    assert_eq!(node.board("level").unwrap().top(9).wait().unwrap().total, 4);
    let imported = node.players::<Hero>().login(5).wait().unwrap();
    assert!(imported.read(|hero| hero.profile.account.starts_with("~import-")));

    assert_eq!(import(&realm, "points", &[(1, 8.0)]).unwrap_err().kind(), ErrorKind::Conflict);
    node.shutdown().wait().unwrap();
}

#[test]
fn an_interrupted_import_goes_on_and_adds_each_row_once() {
    let realm = with_operators(Realm::with_servers());
    let rows: Vec<_> = (1..=70_000).rev().chain([1, 70_000]).map(|id| (id, 1.0)).collect();
    import(&realm, "latest", &[(1, 0.0)]).unwrap();
    // The batch after the one that fails is already being written.
    realm.execute("ALTER TABLE player ADD CONSTRAINT fault CHECK (nickname <> 'Player 40000')");
    let error = import(&realm, "add", &rows).unwrap_err();
    assert!(error.to_string().contains("run it again"), "{error}");
    let done = realm.query::<i64>("SELECT COUNT(*) FROM player")[0];
    assert!((2..40_000).contains(&done), "{done}");
    assert_eq!(standings(&realm, "add").len() as i64, done);

    realm.execute("ALTER TABLE player DROP CONSTRAINT fault");
    let report = import(&realm, "add", &rows).unwrap();
    assert_eq!((report.earlier_rows, report.rows), (done as u64 + 1, 70_001 - done as u64));
    assert!(standings(&realm, "add") == expected("add", &rows));
    assert_eq!(realm.query::<i64>("SELECT COUNT(*) FROM gamenode_import"), [0]);
}

#[test]
fn a_table_that_needs_the_games_code_takes_scores_but_no_new_players() {
    Realm::in_each_mode(|mut realm| {
        let settings = "[roots.knight]\nid = 'uid'\nnickname = 'title'\n[boards.duels]";
        let Config { roots, boards, .. } = settings.parse().unwrap();
        (realm.config.roots, realm.config.boards) = (roots, boards);
        let refusal = |rows| import(&realm, "duels", rows).unwrap_err().to_string();
        assert!(refusal(&[(1, 1.0)]).contains("run the game's migrations"));

        realm.execute(
            "CREATE TABLE knight (uid BIGINT PRIMARY KEY, title VARCHAR(20) NOT NULL, \
             horse INT NOT NULL, sword INT NOT NULL DEFAULT 1, squire INT)",
        );
        realm.execute("INSERT INTO knight (uid, title, horse) VALUES (1, 'Kay', 1)");
        let message = refusal(&[(1, 1.0), (2, 1.0)]);
        assert!(message.contains("player 2") && message.contains("(horse)"), "{message}");
        assert_eq!(standings(&realm, "duels"), []);

        import(&realm, "duels", &[(1, 1.0)]).unwrap();
        assert_eq!(&*entries(&realm, "duels")[0].nickname, "Kay");
    });
}
