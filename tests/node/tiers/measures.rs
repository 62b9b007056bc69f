//! What the tiers report, and what they take.

use gamenode::starter::Hero;

use super::DAY;
use crate::{
    alone::{alone, peak_growth_bytes},
    realm::Realm,
};

#[test]
#[cfg(feature = "serve")]
fn metrics_count_the_players_of_each_tier_their_moves_and_the_hits() {
    use super::{MINUTE, moves::visit, populate, settles, start_at};

    alone(|| {
        let recorder = metrics_exporter_prometheus::PrometheusBuilder::new();
        let metrics = recorder.install_recorder().unwrap();
        let value = |series: String| {
            let text = metrics.render();
            text.lines().find_map(|line| line.strip_prefix(&series)?.trim().parse::<u64>().ok())
        };
        let (realm, clock) = (Realm::with_redis(), gamenode::Clock::default());
        let node = start_at(&realm, &clock);
        let players = node.players::<Hero>();
        populate(&players, 10);
        [1, 2, 3, 1].into_iter().for_each(|id| visit(&node, id));
        assert_eq!(players.promote(4..=6, DAY).wait(), Ok(3));
        assert_eq!(players.demote([6]).wait(), Ok(1));
        let _online = [2, 4].map(|id| players.login(id).wait().unwrap());
        // A load, but no move.
        players.update(7, |_, _| ()).wait().unwrap();
        node.flush().wait().unwrap();

        let loads = |from| value(format!(r#"gamenode_loads_total{{from="{from}"}}"#));
        assert_eq!(["redis", "sql"].map(loads), [3, 4].map(Some));
        for (from, to, moves) in [
            ("inactive", "online", 3),
            ("active", "online", 3),
            ("online", "active", 4),
            ("online", "inactive", 0),
            ("inactive", "active", 3),
            ("active", "inactive", 1),
        ] {
            let series = format!(r#"gamenode_tier_moves_total{{from="{from}",to="{to}"}}"#);
            assert_eq!(value(series), Some(moves), "from {from} to {to}");
        }
        assert_eq!(value("gamenode_players_online".into()), Some(2));
        clock.advance(MINUTE);
        let size = |tier| value(format!(r#"gamenode_players{{root="player",tier="{tier}"}}"#));
        settles(|| ["online", "active", "inactive"].map(size), [2, 3, 5].map(Some), "the tiers");
    });
}

#[test]
fn promoting_many_players_takes_no_more_memory_than_a_few_and_the_list_of_ids() {
    const FEW: i64 = 2_000;
    const MANY: i64 = 12_000;
    /// Most of them are nobody's, which is quicker and costs as much to queue.
    const IDS: i64 = 50_000;
    alone(|| {
        let realm = Realm::with_redis();
        let node = realm.start();
        node.warmed().wait().unwrap();
        realm.execute(&format!(
            "WITH RECURSIVE ids (id) AS \
                 (SELECT 1 UNION ALL SELECT id + 1 FROM ids WHERE id < 3 * {FEW} + {MANY})
             INSERT INTO player (id, account, nickname, level, exp, gold)
             SELECT id, 'account' || id, 'name' || id, 1, 0, 0 FROM ids"
        ));
        let peak_bytes = |ids, players: i64| {
            let promote = || node.players::<Hero>().promote(ids, DAY).wait();
            peak_growth_bytes(|| assert_eq!(promote(), Ok(players.cast_unsigned())))
        };
        // A short run may never have all its steps at their peak together.
        let few = (0..3).map(|run| peak_bytes(run * FEW + 1..=(run + 1) * FEW, FEW)).max().unwrap();
        let many = peak_bytes(3 * FEW + 1..=3 * FEW + IDS, MANY);
        assert!(many - 8 * (IDS as isize) < few * 3 / 2, "{few} bytes, and then {many}");
        assert_eq!(node.players::<Hero>().census().wait().unwrap().inactive, 0);
    });
}
