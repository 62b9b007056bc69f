//! What an update, a sign-up and a login refuse, and that a refusal changes nothing.

use gamenode::{
    Error, ErrorKind, LoginEnd, Node, Pending, Player,
    sea_orm::sqlx::{Connection, Executor, SqliteConnection},
    starter::{Hero, item},
};

use crate::{realm::Realm, workload::wait_until};

fn sign_up(node: &Node, account: &str) -> Player<Hero> {
    let mut hero = Hero::new(account, account);
    hero.items.extend([item::Model::new(1, 10), item::Model::new(2, 20)]);
    let id = node.players().create(hero).wait().unwrap();
    node.players().login(id).wait().unwrap()
}

fn meddle(hero: &mut Hero) {
    hero.profile.level = 99;
    hero.items.remove(1);
    hero.items.get_mut(2).unwrap().count = 0;
    hero.items.insert(item::Model::new(3, 30));
}

/// Checks memory, the boards and, after a shut-down, SQL.
fn assert_unchanged(realm: &Realm, node: &Node, player: &Player<Hero>, before: &Hero) {
    assert_eq!(player.read(Hero::clone), *before);
    let score = |board| node.board(board).unwrap().place(player.id()).wait().unwrap();
    assert_eq!((score("level").unwrap().score, score("points")), (1.0, None));
    node.shutdown().wait().unwrap();
    realm.execute("UPDATE gamenode_presence SET version = NULL");
    let stored = realm.start().players::<Hero>().login(player.id()).wait().unwrap();
    assert_eq!(stored.read(Hero::clone), *before);
}

#[test]
fn an_error_or_a_panic_changes_nothing() {
    let realm = Realm::with_redis();
    let node = realm.start();
    let (ada, bob) = (sign_up(&node, "ada"), sign_up(&node, "bob"));
    let before = ada.read(Hero::clone);

    let refusal = Error::new(ErrorKind::Conflict, "not enough gold");
    let sent = refusal.clone();
    let failed = ada.update_with(move |hero, tx| {
        meddle(hero);
        tx.submit("points", 5).and(Err::<(), _>(sent))
    });
    let panicked = ada.update_with::<()>(|hero, tx| {
        meddle(hero);
        tx.submit("points", 5).unwrap();
        panic!("a bug in the game")
    });
    assert_eq!(failed.wait(), Err(refusal));
    let error = panicked.wait().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Invalid);
    assert!(error.to_string().contains("a bug in the game"), "{error}");
    assert_eq!(ada.update(|hero| hero.items.len()).wait(), Ok(2));
    bob.update(meddle).wait().unwrap();
    assert_unchanged(&realm, &node, &ada, &before);
}

#[test]
fn a_value_that_does_not_fit_or_is_taken_fails_the_whole_update() {
    Realm::in_each_mode(|realm| {
        let node = realm.start();
        let (ada, bob) = (sign_up(&node, "ada"), sign_up(&node, "bob"));
        let longest = "🦀".repeat(128);
        let name = longest.clone();
        ada.update(move |hero| hero.profile.nickname = name).wait().unwrap();
        let before = ada.read(Hero::clone);
        assert_eq!(before.profile.nickname, longest);

        let refusal = |edit: fn(&mut Hero)| {
            let update = ada.update(move |hero| {
                meddle(hero);
                edit(hero);
            });
            update.wait().unwrap_err()
        };
        let error = refusal(|hero| hero.profile.nickname.push('x'));
        assert_eq!(error.kind(), ErrorKind::Invalid);
        assert!(error.to_string().contains("player.nickname holds up to 128"), "{error}");
        assert_eq!(refusal(|hero| hero.profile.id += 1).kind(), ErrorKind::Invalid);
        assert_eq!(refusal(|hero| hero.profile.exp = i64::MAX).kind(), ErrorKind::Invalid);
        assert_eq!(refusal(|hero| hero.profile.account = "bob".into()).kind(), ErrorKind::Conflict);

        // These share a transaction, in which only the faulty ones may fail.
        let newcomers = [
            Hero::new("eve", "Eve"),
            Hero::new("ada", "Impostor"),
            Hero::new("twin", "Twin").with_id(bob.id()),
            Hero::new("long", longest + "x"),
            Hero::new("eve", "Second Eve"),
            Hero::new("Ada", "'); DROP TABLE player; --"),
        ];
        let outcomes = newcomers.map(|hero| node.players().create(hero));
        let (conflict, invalid) = (Some(ErrorKind::Conflict), Some(ErrorKind::Invalid));
        assert_eq!(
            outcomes.map(|outcome| outcome.wait().err().map(|error| error.kind())),
            [None, conflict, conflict, invalid, conflict, None]
        );
        assert_unchanged(&realm, &node, &ada, &before);
        let names: Vec<String> = realm.query("SELECT nickname FROM player ORDER BY id");
        assert_eq!(names[1..], ["bob", "Eve", "'); DROP TABLE player; --"]);
    });
}

#[test]
fn a_second_login_ends_the_first_and_sees_its_updates() {
    let realm = Realm::embedded();
    let node = realm.start();
    let first = sign_up(&node, "ada");
    let earned = first.update(|hero| hero.profile.gold += 5);
    let second = node.players::<Hero>().login(first.id()).wait().unwrap();
    assert_eq!((earned.wait(), first.end_reason()), (Ok(()), Some(LoginEnd::SecondLogin)));

    let late = first.update(|hero| hero.profile.gold += 100).wait();
    assert_eq!(late.unwrap_err().kind(), ErrorKind::Closed);
    first.logout().wait().unwrap();
    assert_eq!(second.update(|hero| hero.profile.gold).wait(), Ok(5));

    node.shutdown().wait().unwrap();
    assert_eq!(second.end_reason(), Some(LoginEnd::ShutDown));
    assert_eq!(second.update(|_| ()).wait().unwrap_err().kind(), ErrorKind::Closed);
}

#[test]
fn overload_is_refused_before_the_closure_runs() {
    let mut realm = Realm::embedded();
    realm.config.limits.updates_in_flight = 2;
    let node = realm.start();
    let ada = sign_up(&node, "ada");
    // While another program holds the database, nothing is acknowledged.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let mut other = runtime.block_on(SqliteConnection::connect(&realm.database_url())).unwrap();
    runtime.block_on(other.execute("BEGIN IMMEDIATE")).unwrap();
    let earn = || ada.update(|hero| hero.profile.gold += 1);
    let admitted = [earn(), earn()];
    assert!(earn().wait().unwrap_err().is_retryable());
    runtime.block_on(other.execute("ROLLBACK")).unwrap();
    assert_eq!(admitted.map(Pending::wait), [Ok(()), Ok(())]);
    earn().wait().unwrap();
    assert_eq!(ada.read(|hero| hero.profile.gold), 3);
}

#[test]
fn a_host_may_run_on_tokio_or_poll_from_a_plain_loop() {
    let realm = Realm::with_redis();
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let config = realm.config.clone();
    let task = runtime.spawn(async move {
        let node = Node::builder(config).players::<Hero>().start().await?;
        let id = node.players().create(Hero::new("ada", "Ada")).await?;
        let ada = node.players::<Hero>().login(id).await?;
        ada.update(|hero| hero.profile.gold = 1).await.map(|()| (node, ada))
    });
    let (node, ada) = runtime.block_on(task).unwrap().unwrap();
    drop(runtime);

    let mut update = ada.update(|hero| hero.profile.gold += 1);
    wait_until("the update is answered", || update.try_take().map(Result::unwrap).is_some());
    node.shutdown().wait().unwrap();
    assert_eq!(realm.query::<i64>("SELECT gold FROM player"), [2]);
}
