//! Players by the names of their tables, with and without the game's struct.

use gamenode::{
    Error, ErrorKind, Node,
    records::{NewRow, Patch, PatchError, Records, Step, Value},
};

use crate::realm::Realm;

fn start_bare(realm: &Realm) -> Node {
    Node::builder(realm.config.clone()).configured_players().start().wait().unwrap()
}

fn create_ada(players: &Records) -> i64 {
    let profile = [("account", "ada".into()), ("nickname", "Ada".into()), ("gold", 50.into())];
    let potions = [("item_id", 1.into()), ("count", 3.into())];
    players
        .create(vec![NewRow::new("player", profile), NewRow::new("item", potions)])
        .wait()
        .unwrap()
}

fn patch(
    players: &Records,
    id: i64,
    steps: impl IntoIterator<Item = Step>,
) -> Result<Vec<Value>, PatchError> {
    players.patch(id, Patch::new(steps)).wait().map(|patched| patched.results)
}

#[test]
fn a_patch_is_all_or_nothing_with_or_without_a_struct() {
    for start in [start_bare, Realm::start] {
        let realm = Realm::with_redis();
        let node = start(&realm);
        let players = node.records("player").unwrap();
        let id = create_ada(&players);
        let buy = || {
            [
                Step::add("item", [7.into()], "count", 1),
                Step::add("player", [], "gold", -30).floor(0),
            ]
        };
        assert_eq!(patch(&players, id, buy()), Ok(vec![1.into(), 20.into()]));
        assert!(matches!(patch(&players, id, buy()), Err(PatchError::BelowFloor(_))));

        let taken = NewRow::new("item", [("item_id", 1.into()), ("count", 1.into())]);
        for (step, kind, cause) in [
            (Step::set("hero", [], "gold", 1), ErrorKind::Invalid, "it has player, item"),
            (Step::set("player", [], "gems", 1), ErrorKind::Invalid, "no column \"gems\""),
            (Step::set("player", [], "gold", "many"), ErrorKind::Invalid, "holds an integer"),
            (Step::set("player", [], "gold", Value::Null), ErrorKind::Invalid, "NULL"),
            (Step::set("player", [], "nickname", "x".repeat(129)), ErrorKind::Invalid, "128"),
            (Step::set("player", [], "id", 9), ErrorKind::Invalid, "identifies"),
            (Step::set("item", [], "count", 1), ErrorKind::Invalid, "(item_id)"),
            (Step::set("item", [2.into()], "count", 1), ErrorKind::NotFound, "(2) of item"),
            (Step::add("player", [], "gold", i64::MAX), ErrorKind::Invalid, "player.gold"),
            (Step::add("player", [], "nickname", 1), ErrorKind::Invalid, "numbers"),
            (Step::delete("player", []), ErrorKind::Invalid, "needs a row"),
            (Step::delete("item", [2.into()]), ErrorKind::NotFound, "lacks"),
            (Step::Insert(taken), ErrorKind::Conflict, "already"),
            (
                Step::Insert(NewRow::new("item", [("item_id", 5.into())])),
                ErrorKind::Invalid,
                "default",
            ),
        ] {
            let steps = [Step::set("player", [], "exp", 5), step];
            let error = Error::from(patch(&players, id, steps).unwrap_err());
            assert!(error.kind() == kind && error.to_string().contains(cause), "{error:?}");
        }

        patch(
            &players,
            id,
            [Step::delete("item", ["1".into()]), Step::set("player", [], "level", "4")],
        )
        .unwrap();
        assert_eq!(node.board("level").unwrap().entry(id).wait().unwrap().score, Some(4.0));
        node.shutdown().wait().unwrap();
        assert_eq!(realm.query::<(i64, i64)>("SELECT gold, exp FROM player"), [(20, 0)]);
        assert_eq!(realm.query::<(i32, i64)>("SELECT item_id, count FROM item"), [(7, 1)]);
    }
}

#[test]
fn a_version_holds_across_restarts_and_sees_other_writers() {
    let realm = Realm::embedded();
    let node = start_bare(&realm);
    let id = create_ada(&node.records("player").unwrap());
    let version = node.records("player").unwrap().login(id).wait().unwrap().snapshot().version();
    node.shutdown().wait().unwrap();

    let earn = |node: &Node, version| {
        let steps = vec![Step::add("player", [], "gold", 1)];
        let patch =
            Patch { steps, if_version: Some(version), wants_version: true, ..Patch::default() };
        node.records("player").unwrap().patch(id, patch).wait().map(|done| done.version.unwrap())
    };
    let node = realm.start();
    let next = earn(&node, version).unwrap();
    assert_eq!(earn(&node, version), Err(PatchError::Stale));
    assert_eq!(node.records("player").unwrap().look(id).wait().unwrap().version(), next);
    node.shutdown().wait().unwrap();

    realm.execute("UPDATE item SET count = 4");
    assert_eq!(earn(&start_bare(&realm), next), Err(PatchError::Stale));
}

#[test]
fn any_tables_are_served_as_the_database_describes_them() {
    Realm::in_each_mode(|mut realm| {
        let (counter, stamp) = match realm.mysql {
            Some(_) => ("BIGINT PRIMARY KEY AUTO_INCREMENT", "ON UPDATE CURRENT_TIMESTAMP"),
            None => ("INTEGER PRIMARY KEY AUTOINCREMENT", ""),
        };
        for statement in [
            format!(
                "CREATE TABLE pilot (uid {counter}, title VARCHAR(9) NOT NULL DEFAULT 'it''s', \
                 cash DECIMAL(8,2) NOT NULL DEFAULT 0, speed DOUBLE, \
                 seen DATETIME NOT NULL DEFAULT CURRENT_TIMESTAMP {stamp})"
            ),
            format!(
                "CREATE TABLE ship (id {counter}, pilot BIGINT NOT NULL, paint BLOB, \
                 FOREIGN KEY (pilot) REFERENCES pilot (uid))"
            ),
            "CREATE TABLE gun (who BIGINT NOT NULL, ship BIGINT NOT NULL, PRIMARY KEY (who, ship), \
             FOREIGN KEY (ship) REFERENCES ship (id) ON DELETE CASCADE)".into(),
            "CREATE TABLE home (pilot BIGINT PRIMARY KEY, size INT NOT NULL DEFAULT 2, \
             FOREIGN KEY (pilot) REFERENCES pilot (uid))".into(),
            "CREATE INDEX by_pilot ON ship (pilot)".into(),
        ] {
            realm.execute(&statement);
        }
        let configure = |realm: &mut Realm, tables: &str| {
            let text = format!("boards = {{}}\n[roots.pilot]\nid = 'uid'\ntables = [{tables}]");
            let parsed: gamenode::Config = text.parse().unwrap();
            (realm.config.roots, realm.config.boards) = (parsed.roots, parsed.boards);
        };
        configure(&mut realm, "'gun'");
        let refusal = Node::builder(realm.config.clone()).configured_players().start().wait();
        assert!(refusal.unwrap_err().to_string().contains("\"gun.COLUMN\""));

        configure(&mut realm, "'gun.who', 'ship', 'home'");
        let node = start_bare(&realm);
        let pilots = node.records("pilot").unwrap();
        let id =
            pilots.create(vec![NewRow::new("ship", []), NewRow::new("ship", [])]).wait().unwrap();
        let paint = [("paint", Value::Bytes([0, 255].into()))];
        let ship =
            patch(&pilots, id, [Step::Insert(NewRow::new("ship", paint))]).unwrap().remove(0);
        let doomed = pilots.look(id).wait().unwrap().tables[1][0][0].clone();
        let gun = |ship: &Value| Step::Put(NewRow::new("gun", [("ship", ship.clone())]));
        patch(&pilots, id, [gun(&ship), gun(&doomed), Step::Put(NewRow::new("home", []))]).unwrap();

        let steps = vec![
            Step::add("pilot", [], "cash", "12.5").floor(0),
            Step::add("pilot", [], "speed", 2),
            Step::delete("ship", [doomed]),
        ];
        let last = Patch { steps, wants_version: true, ..Patch::default() };
        let version = pilots.patch(id, last).wait().unwrap().version;
        node.shutdown().wait().unwrap();
        realm.config.redis_url = None;

        let stored = start_bare(&realm).records("pilot").unwrap().look(id).wait().unwrap();
        assert_eq!(Some(stored.version()), version);
        let [pilot, ships, guns, home] = &stored.tables[..] else { panic!("{stored:?}") };
        assert_eq!((&pilot[0][1], &pilot[0][3]), (&"it's".into(), &2.0.into()));
        assert!(pilot[0][2].to_string().starts_with("\"12.5"));
        assert_eq!((ships.len(), &ships[1][2]), (2, &Value::Bytes([0, 255].into())));
        assert_eq!(
            (&guns[..], &home[..]),
            (&[vec![id.into(), ship]][..], &[vec![id.into(), 2.into()]][..])
        );
    });
}
