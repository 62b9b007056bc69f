//! Players move between memory, Redis and SQL as they come and go.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex},
    time::Duration,
};

use gamenode::{
    Clock, ErrorKind, LoginEnd, Node, Player, PlayerId, Tier, TierPolicy, starter::Hero,
};

use super::{DAY, MINUTE, cached, gold, populate, settles, start_at};
use crate::realm::Realm;

pub(super) fn visit(node: &Node, id: PlayerId) {
    node.players::<Hero>().login(id).wait().unwrap().logout().wait().unwrap();
    node.flush().wait().unwrap();
}

#[test]
fn sixty_days_leave_each_player_in_his_tier_and_no_key_behind() {
    const PLAYERS: PlayerId = 60;
    const SEED: u64 = 4;
    /// Stays logged in from the first day until the crash, much longer than the window.
    const RESIDENT: PlayerId = PLAYERS;
    const CRASH_DAYS: [i64; 2] = [20, 41];

    let (mut realm, clock) = (Realm::with_servers(), Clock::default());
    realm.config.tiers.idle_timeout = 2 * DAY;
    // Half a day more keeps the real time that passes from deciding anything.
    realm.config.tiers.active_window = 7 * DAY + DAY / 2;
    let mut node = start_at(&realm, &clock);
    populate(&node.players(), PLAYERS);
    let mut random = fastrand::Rng::with_seed(SEED);
    let mut online =
        BTreeMap::from([(RESIDENT, node.players::<Hero>().login(RESIDENT).wait().unwrap())]);
    let mut last_active_day = BTreeMap::new();
    let mut earned: BTreeMap<_, _> = (1..=PLAYERS).map(|id| (id, id)).collect();

    for day in 0..60 {
        let players = node.players::<Hero>();
        for _ in 0..if day < 50 { 6 } else { 0 } {
            let id = random.i64(1..RESIDENT);
            let until = last_active_day.entry(id).or_insert(-1);
            match random.u8(..8) {
                0..4 => drop(online.insert(id, players.login(id).wait().unwrap())),
                4..6 => {
                    players.update(id, |hero, _| hero.profile.gold += 1).wait().unwrap();
                    *earned.get_mut(&id).unwrap() += 1;
                    node.flush().wait().unwrap();
                }
                6 if players.promote([id], 2 * DAY + DAY / 2).wait().unwrap() == 1 => {
                    *until = (*until).max(day + 2);
                }
                7 if players.demote([id]).wait().unwrap() == 1 => *until = -1,
                _ => {}
            }
        }
        for (&id, player) in &online {
            assert_eq!(gold(player), earned[&id], "seed {SEED}, day {day}, player {id}");
            drop(player.update(|hero| hero.profile.gold += 1));
            *earned.get_mut(&id).unwrap() += 1;
            last_active_day.insert(id, day + 7);
        }
        for (_, player) in online.extract_if(..RESIDENT, |_, _| day >= 49 || random.u8(..3) > 0) {
            player.logout().wait().unwrap();
        }
        node.flush().wait().unwrap();
        if CRASH_DAYS.contains(&day) {
            let noted = format!(
                "SELECT COUNT(*) FROM gamenode_presence WHERE holder > 0 AND active_until > \
                 UNIX_TIMESTAMP() + {}",
                (day + 7) * 86_400
            );
            settles(|| realm.query::<i64>(&noted), vec![online.len() as i64], "renewals");
            online.clear();
            drop((players, node));
            node = start_at(&realm, &clock);
            node.warmed().wait().unwrap();
        }

        let players = node.players::<Hero>();
        let tier = |id| match last_active_day.get(&id) {
            _ if online.contains_key(&id) => Tier::Online,
            Some(last) if *last >= day => Tier::Active,
            _ => Tier::Inactive,
        };
        let found: Vec<_> = (1..=PLAYERS).map(|id| (id, players.tier(id))).collect();
        for (id, found) in found {
            assert_eq!(found.wait().unwrap(), tier(id), "seed {SEED}, day {day}, player {id}");
        }
        let count = |wanted| (1..=PLAYERS).filter(|id| tier(*id) == wanted).count() as u64;
        let census = players.census().wait().unwrap();
        let expected = [Tier::Online, Tier::Active, Tier::Inactive].map(count);
        assert_eq!([census.online, census.active, census.inactive], expected);
        let kept = (1..=PLAYERS).filter(|id| tier(*id) != Tier::Inactive).collect();
        settles(|| cached(&realm), kept, &format!("seed {SEED}, day {day}"));
        clock.advance(DAY);
    }
    assert_eq!(cached(&realm), BTreeSet::new());
    node.shutdown().wait().unwrap();
    let stored = realm.query::<(i64, i64)>("SELECT id, gold FROM player ORDER BY id");
    assert_eq!(stored, Vec::from_iter(earned));
}

#[test]
fn a_forgotten_login_ends_while_one_that_is_read_or_updated_goes_on() {
    let (realm, clock) = (Realm::embedded(), Clock::default());
    let node = start_at(&realm, &clock);
    let players = node.players::<Hero>();
    populate(&players, 3);
    let [forgotten, read, updated] = [1, 2, 3].map(|id| players.login(id).wait().unwrap());
    forgotten.update(|hero| hero.profile.gold = 70).wait().unwrap();
    clock.advance(20 * MINUTE);
    gold(&read);
    updated.update(|hero| hero.profile.gold += 1).wait().unwrap();
    clock.advance(20 * MINUTE);

    settles(|| players.tier(1).wait().unwrap(), Tier::Active, "the forgotten player");
    let reasons = [&forgotten, &read, &updated].map(Player::end_reason);
    assert_eq!(reasons, [Some(LoginEnd::Idle), None, None]);
    assert_eq!(realm.query::<i64>("SELECT gold FROM player WHERE id = 1"), [70]);
    assert_eq!(players.tier(4).wait().unwrap_err().kind(), ErrorKind::NotFound);
}

#[test]
fn the_caps_push_out_the_least_recently_seen() {
    let (mut realm, clock) = (Realm::with_redis(), Clock::default());
    (realm.config.tiers.max_online, realm.config.tiers.max_active) = (Some(2), Some(2));
    let node = start_at(&realm, &clock);
    let players = node.players::<Hero>();
    populate(&players, 6);
    let login = |id| {
        clock.advance(MINUTE);
        players.login(id).wait().unwrap()
    };
    for id in [6, 4, 5] {
        login(id).logout().wait().unwrap();
    }
    let (first, second) = (login(1), login(2));
    clock.advance(MINUTE);
    gold(&first);
    let third = login(3);

    settles(|| second.end_reason(), Some(LoginEnd::CrowdedOut), "the least recently used");
    node.flush().wait().unwrap();
    settles(|| cached(&realm), [1, 2, 3, 5].into(), "the hashes");
    assert_eq!([first.end_reason(), third.end_reason()], [None, None]);
    assert_eq!(players.tier(4).wait().unwrap(), Tier::Inactive);
}

/// The rich stay for a month, the first player not at all, and the second breaks the policy.
#[derive(Clone, Default)]
struct Snob {
    moves: Arc<Mutex<Vec<(PlayerId, Tier, Tier)>>>,
    warmed: Arc<Mutex<Vec<(PlayerId, i64)>>>,
}

impl TierPolicy<Hero> for Snob {
    fn active_window(&self, hero: &Hero) -> Option<Duration> {
        match hero.profile.gold {
            1 => Some(Duration::ZERO),
            2 => panic!("a fault in the game"),
            3 => None,
            _ => Some(30 * DAY),
        }
    }

    fn warmed(&self, id: PlayerId, hero: &Hero) {
        self.warmed.lock().unwrap().push((id, hero.profile.gold));
    }

    fn moved(&self, id: PlayerId, from: Tier, to: Tier) {
        self.moves.lock().unwrap().push((id, from, to));
    }
}

#[test]
fn a_policy_chooses_each_players_window_and_hears_of_every_move() {
    use Tier::{Active, Inactive, Online};
    let (realm, clock, snob) = (Realm::with_redis(), Clock::default(), Snob::default());
    let builder = Node::builder(realm.config.clone()).clock(clock.clone());
    let node = builder.players_with_policy(snob.clone()).start().wait().unwrap();
    populate(&node.players(), 5);
    (1..=4).for_each(|id| visit(&node, id));
    node.players::<Hero>().update(5, |hero, _| hero.profile.gold += 1).wait().unwrap();
    node.flush().wait().unwrap();
    settles(|| cached(&realm), [2, 3, 4].into(), "the hashes");
    let seconds_left = realm.redis.as_ref().unwrap().cli(&["TTL", "game:player:{4}"]);
    assert!(seconds_left.trim().parse::<u64>().unwrap() > (29 * DAY).as_secs());

    clock.advance(8 * DAY);
    let moves = vec![
        (1, Inactive, Online),
        (1, Online, Inactive),
        (2, Inactive, Online),
        (2, Online, Active),
        (3, Inactive, Online),
        (3, Online, Active),
        (4, Inactive, Online),
        (4, Online, Active),
        (2, Active, Inactive),
        (3, Active, Inactive),
    ];
    settles(|| snob.moves.lock().unwrap().clone(), moves, "the moves");
    assert_eq!(cached(&realm), [4].into());
}

#[test]
fn the_warm_up_writes_only_what_redis_lacks_and_shows_the_game_everybody() {
    const ACTIVE: PlayerId = 700;
    let realm = Realm::with_redis();
    let node = realm.start();
    let players = node.players::<Hero>();
    populate(&players, ACTIVE + 5);
    let _online = players.login(1).wait().unwrap();
    let unknown = [9_999];
    let promoted = players.promote((1..=ACTIVE).chain(unknown).chain([2]), DAY).wait().unwrap();
    assert_eq!(promoted, ACTIVE as u64 - 1);
    assert_eq!(players.demote([1, ACTIVE + 1]).wait().unwrap(), 0);
    assert_eq!(players.promote([2], Duration::ZERO).wait().unwrap_err().kind(), ErrorKind::Invalid);
    node.shutdown().wait().unwrap();

    realm.redis.as_ref().unwrap().cli(&["DEL", "game:player:{7}", "game:item:{600}"]);
    let snob = Snob::default();
    let node = Node::builder(realm.config.clone()).players_with_policy(snob.clone());
    let node = node.start().wait().unwrap();
    node.warmed().wait().unwrap();
    let progress = node.warm_up();
    assert_eq!((progress.total, progress.done, progress.written), (700, 700, 2));
    let mut warmed = snob.warmed.lock().unwrap().clone();
    warmed.sort_unstable();
    assert_eq!(warmed, Vec::from_iter((1..=ACTIVE).map(|id| (id, id))));

    // Only a login from the hashes misses this.
    realm.execute("UPDATE item SET count = 2");
    let hero = node.players::<Hero>().login(600).wait().unwrap().read(Hero::clone);
    assert_eq!(hero.items.iter().map(|item| item.count).collect::<Vec<_>>(), [1]);
}

#[test]
fn logins_do_not_wait_for_a_warm_up_that_is_stuck() {
    let realm = Realm::with_redis();
    let node = realm.start();
    populate(&node.players(), 3);
    node.players::<Hero>().promote(1..=3, DAY).wait().unwrap();
    node.shutdown().wait().unwrap();
    realm.redis.as_ref().unwrap().cli(&["FLUSHALL"]);
    realm.execute(
        "CREATE TRIGGER jam BEFORE UPDATE ON gamenode_presence WHEN NEW.version IS NOT NULL
         BEGIN SELECT RAISE(ABORT, 'no'); END",
    );
    let node = realm.start();
    let (mut warmed, ada) = (node.warmed(), node.players().login(2).wait().unwrap());
    assert_eq!((gold(&ada), warmed.try_take()), (2, None));
    realm.execute("DROP TRIGGER jam");
    warmed.wait().unwrap();
    assert_eq!(cached(&realm).intersection(&[1, 3].into()).count(), 2);
}

#[test]
fn players_who_expire_while_redis_is_down_lose_their_keys_when_it_is_back() {
    let (realm, clock) = (Realm::with_redis(), Clock::default());
    let node = start_at(&realm, &clock);
    populate(&node.players(), 2);
    (1..=2).for_each(|id| visit(&node, id));
    let redis = realm.redis.as_ref().unwrap();
    redis.cli(&["ACL", "SETUSER", "default", "-unlink"]);
    assert_eq!(node.players::<Hero>().demote([1]).wait().unwrap(), 1);
    clock.advance(8 * DAY);
    let waiting = "SELECT COUNT(*) FROM gamenode_presence WHERE active_until = 1";
    settles(|| realm.query::<i64>(waiting), vec![2], "the players who wait for the sweep");
    assert_eq!(cached(&realm), [1, 2].into());
    redis.cli(&["ACL", "SETUSER", "default", "+unlink"]);
    settles(|| cached(&realm), BTreeSet::new(), "the hashes");
}

#[test]
fn a_release_that_sql_refuses_is_recorded_later() {
    let realm = Realm::with_redis();
    let node = realm.start();
    let players = node.players::<Hero>();
    populate(&players, 1);
    let ada = players.login(1).wait().unwrap();
    realm.execute(
        "CREATE TRIGGER jam BEFORE UPDATE ON gamenode_presence BEGIN SELECT RAISE(ABORT, 'no'); END",
    );
    ada.logout().wait().unwrap();
    node.flush().wait().unwrap();
    assert!(players.login(1).wait().unwrap_err().is_retryable());
    realm.execute("DROP TRIGGER jam");
    settles(|| players.tier(1).wait().unwrap(), Tier::Active, "the player");
}
