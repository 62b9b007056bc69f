//! Accounts, and looks at players who are not logged in.

use gamenode::Tier;

use super::*;

#[test]
fn calls_that_race_to_sign_up_create_one_player() {
    Realm::in_each_mode(|realm| {
        let nodes = [(); 2].map(|()| realm.start().players::<Hero>());
        let account = "o'hara\"; -- ü";
        assert_refused(nodes[0].find(account), ErrorKind::NotFound, "this account");
        let logins =
            [0, 1, 0].map(|n| nodes[n].login_or_create(account, move || Hero::new(account, "O")));
        let ids = logins.map(|login| login.wait().unwrap().id());
        assert_eq!(ids, [nodes[1].find(account).wait().unwrap(); 3]);
        assert_eq!(realm.query::<i64>("SELECT COUNT(*) FROM player"), [1]);

        assert_refused(nodes[0].find("x".repeat(999)), ErrorKind::NotFound, "this account");
        let impostor = nodes[0].login_or_create("ada", || Hero::new("bob", "Bob"));
        assert_refused(impostor, ErrorKind::Invalid, "must have the account");
    });
}

#[test]
fn a_look_sees_a_player_in_any_tier_and_leaves_him_there() {
    Realm::in_each_mode(|mut realm| {
        defer_write_back(&mut realm);
        let (here, there) = (start(&realm), start(&realm));
        populate(&here, 3);
        let [online, active] = [1, 2].map(|id| login(&here, id));
        online.update(|knight| knight.profile.gold = 1).wait().unwrap();
        active.update(|knight| knight.profile.gold = 2).wait().unwrap();
        active.logout().wait().unwrap();
        assert_eq!([1, 2, 3].map(|id| gold(&here, id)), [1, 2, PURSE]);
        here.flush().wait().unwrap();
        assert_eq!([1, 2, 3].map(|id| gold(&there, id)), [1, 2, PURSE]);

        let knights = there.players::<Knight>();
        let tiers = [1, 2, 3].map(|id| knights.tier(id).wait().unwrap());
        assert_eq!(
            (tiers, online.end_reason()),
            ([Tier::Online, Tier::Active, Tier::Inactive], None)
        );
        assert_refused(knights.look(9, |_| ()), ErrorKind::NotFound, "no player 9");
        assert_refused(knights.look::<()>(3, |_| panic!("a bug")), ErrorKind::Invalid, "a bug");
        assert_refused(
            there.players::<Guild>().find("guild1"),
            ErrorKind::Invalid,
            "[roots.guild]",
        );
    });
}

#[test]
fn finds_and_looks_that_overlap_each_get_their_own_answer() {
    Realm::in_each_mode(|realm| {
        let players = realm.start().players::<Hero>();
        let exists = |id: i64| id % 3 != 0;
        let account = |id: i64| if id == 3 { "x".repeat(999) } else { format!("account {id}") };
        let create = |id| players.create(Hero::new(account(id), "").with_id(id));
        for created in Vec::from_iter((1..300).filter(|id| exists(*id)).map(create)) {
            created.wait().unwrap();
        }
        players.promote(1..100, std::time::Duration::from_secs(60)).wait().unwrap();

        let ask = |id| (id, players.find(account(id)), players.look(id, |hero| hero.profile.id));
        for (id, found, seen) in Vec::from_iter((1..300).chain(250..300).map(ask)) {
            let expected = if exists(id) { Ok(id) } else { Err(ErrorKind::NotFound) };
            let answers = [found, seen].map(|answer| answer.wait().map_err(|error| error.kind()));
            assert_eq!(answers, [expected; 2], "player {id}");
        }
    });
}
