//! A player's life: created, logged in, changed, logged out, and there after a restart.

use gamenode::{
    ErrorKind,
    starter::{Hero, item},
};

use crate::realm::Realm;

#[test]
fn a_player_is_there_after_a_logout_a_shutdown_and_a_crash() {
    Realm::in_each_mode(|realm| {
        let node = realm.start();
        let players = node.players::<Hero>();
        let id = players.create(Hero::new("ada@example.com", "Ada")).wait().unwrap();
        assert_eq!(players.login(id + 1).wait().unwrap_err().kind(), ErrorKind::NotFound);

        let ada = players.login(id).wait().unwrap();
        let update = ada.update(|hero| {
            hero.profile.level = 7;
            hero.items.extend([item::Model::new(1, 10), item::Model::new(2, 20)]);
        });
        update.wait().unwrap();
        let expected = ada.read(Hero::clone);
        ada.logout().wait().unwrap();
        node.flush().wait().unwrap();
        let census = players.census().wait().unwrap();
        assert_eq!((census.online, census.active, census.inactive), (0, 1, 0));

        let ada = players.login(id).wait().unwrap();
        assert_eq!(ada.read(Hero::clone), expected);
        assert!(ada.update(|hero| hero.items.remove(1).is_some()).wait().unwrap());
        ada.update(|hero| hero.profile.nickname = "Countess".into()).wait().unwrap();
        ada.submit("points", 42).wait().unwrap();
        node.shutdown().wait().unwrap();
        assert_eq!(realm.query::<(i32, i64)>("SELECT item_id, count FROM item"), [(2, 20)]);

        let node = realm.start();
        let ada = node.players::<Hero>().login(id).wait().unwrap();
        ada.update(|hero| hero.profile.gold += 5).wait().unwrap();
        drop((node, ada));

        let node = realm.start();
        assert_eq!(realm.query::<(i32, i64)>("SELECT level, gold FROM player"), [(7, 5)]);
        let own = node.board("points").unwrap().ranking(id, 10).wait().unwrap().own;
        assert_eq!((own.rank, own.score, &*own.nickname), (Some(1), Some(42.0), "Countess"));
        node.shutdown().wait().unwrap();
    });
}
