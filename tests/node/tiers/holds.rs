//! Another program holds or evicts a player beside a running node.

use std::{collections::BTreeSet, time::Duration};

use gamenode::{Editor, ErrorKind, LoginEnd, Tier, starter::Hero};

use super::{DAY, MINUTE, cached, gold, populate, settles};
use crate::realm::Realm;

fn editor(realm: &Realm) -> Editor {
    Editor::connect(&realm.config, "player").wait().unwrap()
}

#[test]
fn a_held_player_is_all_in_sql_and_his_next_login_sees_the_edit() {
    Realm::in_each_mode(|mut realm| {
        realm.config.write_back.quiet_delay = 10 * MINUTE;
        realm.config.write_back.max_delay = 10 * MINUTE;
        let node = realm.start();
        let players = node.players::<Hero>();
        populate(&players, 2);
        let ada = players.login(1).wait().unwrap();
        ada.update(|hero| hero.profile.gold = 50).wait().unwrap();

        let editor = editor(&realm);
        let (hold, unseen) = (editor.hold(1, MINUTE), editor.hold(2, MINUTE));
        let (hold, _unseen) = (hold.wait().unwrap(), unseen.wait().unwrap());
        assert_eq!(ada.end_reason(), Some(LoginEnd::Evicted));
        let login = players.login(1);
        assert_eq!(players.promote([1, 2], DAY).wait().unwrap(), 0);
        assert_eq!(players.demote([1, 2]).wait().unwrap(), 0);
        realm.execute("UPDATE player SET gold = gold * 2");
        hold.release().wait().unwrap();
        assert_eq!(gold(&login.wait().unwrap()), 100);
        assert_eq!(editor.hold(3, MINUTE).wait().unwrap_err().kind(), ErrorKind::NotFound);
    });
}

#[test]
fn a_login_gives_up_on_a_long_hold_and_outlasts_a_dead_programs() {
    let mut realm = Realm::with_redis();
    realm.config.tiers.handover_timeout = Duration::from_secs(1);
    let node = realm.start();
    let players = node.players::<Hero>();
    populate(&players, 2);
    let editor = editor(&realm);
    let _long = editor.hold(1, 10 * MINUTE).wait().unwrap();
    let short = editor.hold(2, Duration::from_secs(1)).wait().unwrap();

    let second_hold = editor.hold(1, MINUTE);
    for login in [(); 100].map(|()| players.login(1)) {
        let error = login.wait().unwrap_err();
        assert!(error.is_retryable() && error.to_string().contains("another program"), "{error}");
    }
    assert!(second_hold.wait().unwrap_err().is_retryable());

    settles(|| players.login(2).wait().is_ok(), true, "the login after the hold");
    realm.execute("UPDATE player SET gold = 9");
    assert_eq!(short.release().wait().unwrap_err().kind(), ErrorKind::Conflict);
    assert_eq!(gold(&players.login(2).wait().unwrap()), 9);
}

#[test]
fn an_evicted_player_leaves_redis_and_comes_back_from_sql() {
    let realm = Realm::with_redis();
    let node = realm.start();
    populate(&node.players(), 2);
    node.players::<Hero>().promote([1, 2], DAY).wait().unwrap();
    realm.execute("UPDATE player SET gold = 9");
    editor(&realm).evict(1).wait().unwrap();
    assert_eq!(node.players::<Hero>().tier(1).wait().unwrap(), Tier::Inactive);
    settles(|| cached(&realm), BTreeSet::from([2]), "the hashes");
    node.shutdown().wait().unwrap();

    editor(&realm).evict(2).wait().unwrap();
    let players = realm.start().players::<Hero>();
    assert_eq!([1, 2].map(|id| gold(&players.login(id).wait().unwrap())), [9, 9]);
    let misspelt = Editor::connect(&realm.config, "Player").wait().unwrap_err();
    assert_eq!(misspelt.kind(), ErrorKind::Invalid);
}
