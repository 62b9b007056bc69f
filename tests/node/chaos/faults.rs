//! The faults. Each is over when `inject` returns, but for nodes that must be started again.

use std::time::Duration;

use gamenode::sea_orm::{ConnectionTrait, Database};

use super::{
    cluster::{Cluster, NODES},
    game::resident,
    process::signal,
    proxy::{Mode, Proxy},
};
use crate::{realm::block_on, servers::RedisServer, workload::wait_until};

#[derive(Clone, Copy, Debug)]
pub(super) enum Fault {
    NodeKilled(Moment),
    NodePaused(Moment),
    NodeRestarted,
    /// Two nodes are away until the third has closed their seats.
    NodesReplaced,
    RedisRestartedEmpty,
    RedisRestartedFromOldFile,
    RedisFlushed,
    RedisFailedOver,
    RedisOutOfMemory,
    RedisStalled,
    ScriptsFlushed,
    MySqlKilled,
    MySqlStalled,
    MySqlReadOnly,
    MySqlDeadlocking,
    LinkCut(Store),
    LinkDelayed(Store),
    RepliesDropped(Store),
    ClockAhead,
    ClockBehind,
    FrameDamaged,
    HashesDamaged,
    Overload,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Moment {
    Playing,
    Recovering,
    HandingOver,
    ShuttingDown,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Store {
    Redis,
    MySql,
}

/// Flips a bit in the frame `ARGV[1]`, or else in the last, and returns the frame's id.
const FLIP_A_FRAME: &str = "
    local entries = redis.call('XRANGE', KEYS[1], '-', '+')
    local id, found = ARGV[1] or entries[#entries][1], false
    redis.call('DEL', KEYS[1])
    for _, entry in ipairs(entries) do
      local name, bytes = unpack(entry[2])
      if entry[1] == id then
        bytes, found = bytes:sub(1, -10) .. string.char(bit.bxor(bytes:byte(-9), 1)) .. bytes:sub(-8), id
      end
      redis.call('XADD', KEYS[1], entry[1], name, bytes)
    end
    return found";

const DAMAGE_HASHES: &str = "
    for place, key in ipairs(redis.call('KEYS', 'game:player:*')) do
      local items = key:gsub('player', 'item')
      if place % 3 == 0 then redis.call('HSET', key, 'gold', 1000000)
      elseif place % 3 == 1 then redis.call('HDEL', items, '#0')
      else redis.call('SET', items, 'not a hash') end
    end";

/// Takes the locks of a write-back in the opposite order. InnoDB ends the lighter transaction.
const DEADLOCK: &str = "BEGIN; INSERT INTO ballast SELECT a.id FROM player a, player b; \
    SELECT seat FROM gamenode_seat FOR UPDATE; DO SLEEP(0.35); \
    SELECT id FROM player FOR UPDATE; SELECT id FROM gamenode_presence FOR UPDATE; ROLLBACK";

impl Fault {
    /// Each kind once, and then random ones up to `count`, the slow kinds less often.
    pub(super) fn schedule(count: Option<usize>, random: &mut fastrand::Rng) -> Vec<Self> {
        use Fault::*;
        let mut weights = vec![(NodesReplaced, 1), (MySqlKilled, 2), (FrameDamaged, 2)];
        let moments =
            [Moment::Playing, Moment::Recovering, Moment::HandingOver, Moment::ShuttingDown];
        let quick = (moments.into_iter().flat_map(|at| [NodeKilled(at), NodePaused(at)]))
            .chain([RedisRestartedEmpty, RedisRestartedFromOldFile, RedisFlushed, RedisFailedOver])
            .chain([RedisOutOfMemory, RedisStalled, ScriptsFlushed, HashesDamaged])
            .chain([MySqlStalled, MySqlReadOnly, MySqlDeadlocking])
            .chain([NodeRestarted, ClockAhead, ClockBehind, Overload])
            .chain(
                [LinkCut, LinkDelayed, RepliesDropped]
                    .into_iter()
                    .flat_map(|fault| [Store::Redis, Store::MySql].map(fault)),
            );
        weights.extend(quick.map(|fault| (fault, 6)));

        let mut schedule: Vec<_> = weights.iter().map(|(fault, _)| *fault).collect();
        random.shuffle(&mut schedule);
        let urn: Vec<_> = weights.iter().flat_map(|&(fault, times)| vec![fault; times]).collect();
        schedule.resize_with(count.unwrap_or(schedule.len()), || urn[random.usize(..urn.len())]);
        schedule
    }

    pub(super) fn inject(self, cluster: &mut Cluster) {
        let place = cluster.random.usize(..NODES);
        match self {
            Self::NodeKilled(moment) => {
                moment.reach(cluster, place);
                cluster.nodes[place].kill();
            }
            Self::NodePaused(moment) => {
                moment.reach(cluster, place);
                cluster.nodes[place].signal("STOP");
                cluster.play_for(50..400);
                cluster.nodes[place].signal("CONT");
                if matches!(moment, Moment::ShuttingDown) {
                    cluster.nodes[place].await_end();
                }
            }
            Self::NodeRestarted => {
                cluster.nodes[place].tell("stop");
                cluster.nodes[place].await_end();
            }
            Self::NodesReplaced => replace_nodes(cluster, place, (place + 1) % NODES),
            Self::RedisRestartedEmpty => {
                cluster.redis().kill();
                (0..NODES).for_each(|place| cluster.await_progress(place));
                cluster.replace_redis(RedisServer::start());
                cluster.flush();
            }
            Self::RedisRestartedFromOldFile => {
                assert_eq!(cluster.redis().cli(&["SAVE"]), "OK");
                cluster.play_for(400..900);
                cluster.redis().restart();
                cluster.flush();
            }
            Self::RedisFlushed => {
                assert_eq!(cluster.redis().cli(&["FLUSHALL"]), "OK");
                cluster.flush();
            }
            Self::RedisFailedOver => fail_over(cluster),
            Self::RedisOutOfMemory => {
                assert_eq!(cluster.redis().cli(&["CONFIG", "SET", "maxmemory", "1"]), "OK");
                cluster.play_for(100..400);
                cluster.await_progress(place);
                assert_eq!(cluster.redis().cli(&["CONFIG", "SET", "maxmemory", "0"]), "OK");
            }
            Self::RedisStalled => {
                let pid = cluster.redis().pid();
                stall(cluster, pid);
            }
            Self::ScriptsFlushed => assert_eq!(cluster.redis().cli(&["SCRIPT", "FLUSH"]), "OK"),
            Self::MySqlKilled => {
                cluster.realm.mysql.as_mut().unwrap().kill();
                cluster.play_for(0..200);
                cluster.realm.mysql.as_mut().unwrap().restart();
            }
            Self::MySqlStalled => stall(cluster, cluster.realm.mysql.as_ref().unwrap().pid()),
            Self::MySqlReadOnly => {
                cluster.realm.execute("SET GLOBAL read_only = 1");
                cluster.play_for(150..450);
                cluster.realm.execute("SET GLOBAL read_only = 0");
            }
            Self::MySqlDeadlocking => deadlock(cluster),
            Self::LinkCut(store) => store.disturb(cluster, place, Mode::Cut),
            Self::LinkDelayed(store) => {
                let delay = Duration::from_millis(cluster.random.u64(5..150));
                store.disturb(cluster, place, Mode::Delayed(delay));
            }
            Self::RepliesDropped(store) => drop_replies(cluster, place, store),
            Self::ClockAhead | Self::ClockBehind => {
                let sign = if matches!(self, Self::ClockAhead) { 1 } else { -1 };
                let seconds = sign * cluster.random.i64(1..4 * 3600);
                cluster.nodes[place].ask(&format!("clock {seconds}"));
            }
            Self::FrameDamaged => damage_frame(cluster, place),
            Self::HashesDamaged => {
                assert_eq!(cluster.redis().cli(&["EVAL", DAMAGE_HASHES, "0"]), "")
            }
            Self::Overload => {
                let refusals = |cluster: &Cluster| cluster.ledger.lock().unwrap().refusals();
                let before = refusals(cluster);
                cluster.redis_links[place].set(Mode::Delayed(Duration::from_millis(100)));
                wait_until("updates are refused", || {
                    cluster.nodes[place].ask("flood");
                    refusals(cluster) > before + 100
                });
                cluster.redis_links[place].set(Mode::Open);
            }
        }
    }
}

impl Moment {
    fn reach(self, cluster: &mut Cluster, place: usize) {
        match self {
            Self::Playing => {}
            Self::Recovering => {
                cluster.restart(place);
                cluster.nodes[place].answer();
                cluster.play_for(0..120);
            }
            Self::HandingOver => {
                let other = (place + 1) % NODES;
                let (from, to) =
                    if cluster.random.bool() { (place, other) } else { (other, place) };
                cluster.nodes[to].tell(&format!("take {}", resident(from)));
                cluster.play_for(0..150);
            }
            Self::ShuttingDown => {
                cluster.nodes[place].tell("stop");
                cluster.play_for(0..40);
            }
        }
    }
}

impl Store {
    fn link(self, cluster: &Cluster, place: usize) -> &Proxy {
        match self {
            Self::Redis => &cluster.redis_links[place],
            Self::MySql => &cluster.sql_links[place],
        }
    }

    fn disturb(self, cluster: &mut Cluster, place: usize, mode: Mode) {
        self.link(cluster, place).set(mode);
        cluster.play_for(100..450);
        self.link(cluster, place).set(Mode::Open);
    }
}

/// Goes on until InnoDB has had to end a transaction.
fn deadlock(cluster: &Cluster) {
    let count = "SELECT CAST(count AS SIGNED) FROM information_schema.innodb_metrics \
                 WHERE name = 'lock_deadlocks'";
    let before = cluster.realm.query::<i64>(count);
    wait_until("there is a deadlock", || {
        block_on(async {
            let database = Database::connect(cluster.realm.database_url()).await.unwrap();
            let outcome = database.execute_unprepared(DEADLOCK).await;
            database.close().await.unwrap();
            if let Err(error) = outcome {
                assert!(error.to_string().contains("Deadlock"), "{error}");
            }
        });
        cluster.realm.query::<i64>(count) > before
    });
}

/// Now and then for longer than a node waits for Redis.
fn stall(cluster: &mut Cluster, pid: u32) {
    signal(pid, "STOP");
    let is_long = cluster.random.u8(..6) == 0;
    cluster.play_for(if is_long { 1100..1400 } else { 50..300 });
    signal(pid, "CONT");
}

fn drop_replies(cluster: &mut Cluster, place: usize, store: Store) {
    let (write, replies) = match store {
        Store::Redis => ("XADD", 1),
        // With the byte that begins a query, which a new session's `READ COMMITTED` lacks.
        Store::MySql => ("\x03COMMIT", 3),
    };
    let wanted = store.link(cluster, place).dropped_replies() + replies;
    store.link(cluster, place).set(Mode::DroppingRepliesTo(write));
    // A write-back must be among them, so one that was sent before gets time to end.
    cluster.play_for(100..150);
    let before = positions(cluster);
    wait_until("every node has written back", || {
        cluster.play_for(30..31);
        positions(cluster).iter().all(|seat| !before.contains(seat))
    });
    wait_until("replies are dropped", || store.link(cluster, place).dropped_replies() >= wanted);
    store.link(cluster, place).set(Mode::Open);
}

fn positions(cluster: &Cluster) -> Vec<(i64, i64)> {
    cluster.realm.query("SELECT epoch, position FROM gamenode_seat WHERE journal_epoch <> 0")
}

/// To a replica that has missed the last writes.
fn fail_over(cluster: &mut Cluster) {
    cluster.redis().cli(&["CONFIG", "SET", "repl-diskless-sync", "no"]);
    let primary = cluster.redis().port().to_string();
    let replica = RedisServer::start();
    replica.cli(&["REPLICAOF", "127.0.0.1", &primary]);
    wait_until("the replica is in step", || replica.cli(&["ROLE"]).contains("connected"));
    assert_eq!(replica.cli(&["REPLICAOF", "NO", "ONE"]), "OK");
    cluster.play_for(0..400);
    cluster.replace_redis(replica);
    cluster.flush();
}

/// `idle` has nothing unwritten, so only the fence can stop it when it wakes and reaches Redis
/// before SQL. `busy` is caught in the middle of its work.
fn replace_nodes(cluster: &mut Cluster, idle: usize, busy: usize) {
    cluster.nodes[idle].ask("rest");
    cluster.nodes[idle].ask("flush");
    cluster.play_for(400..500);
    cluster.nodes[idle].signal("STOP");
    cluster.nodes[idle].tell("play");
    if cluster.random.bool() {
        cluster.nodes[busy].signal("STOP");
    }
    for link in [&cluster.sql_links[idle], &cluster.sql_links[busy], &cluster.redis_links[busy]] {
        link.set(Mode::Stalled);
    }
    wait_until("their seats are closed", || {
        cluster.play_for(100..101);
        cluster.open_seats() == 1
    });
    let third = (0..NODES).find(|place| ![idle, busy].contains(place)).unwrap();
    for place in [idle, busy] {
        cluster.nodes[third].tell(&format!("take {}", resident(place)));
        cluster.redis_links[place].set(Mode::Open);
        cluster.nodes[place].signal("CONT");
    }
    cluster.play_for(400..500);
    for place in [idle, busy] {
        cluster.sql_links[place].set(Mode::Open);
        // It ends when its game is told that it has been replaced.
        cluster.nodes[place].await_end();
    }
}

/// Only Redis has the frame. It must be reported and kept, so that mending it loses nothing.
fn damage_frame(cluster: &mut Cluster, place: usize) {
    cluster.restart(place);
    cluster.settle();
    let newest = "SELECT journal FROM gamenode_seat WHERE journal_epoch <> 0 ORDER BY epoch DESC";
    let journal = cluster.realm.query::<String>(newest).remove(0);
    cluster.sql_links[place].set(Mode::Cut);
    (0..3).for_each(|_| cluster.await_progress(place));
    cluster.nodes[place].signal("STOP");
    let frame = cluster.redis().cli(&["EVAL", FLIP_A_FRAME, "1", &journal]);
    cluster.nodes.iter().for_each(|node| node.heard().log.clear());
    cluster.nodes[place].kill();
    cluster.sql_links[place].set(Mode::Open);

    wait_until("the damage is reported", || {
        let is_report = |line: &String| line.contains(&journal) && line.contains("checksum");
        cluster.nodes.iter().any(|node| node.heard().log.iter().any(is_report))
    });
    let position = format!("SELECT position FROM gamenode_seat WHERE journal = '{journal}'");
    let number: i64 = frame.split_once('-').unwrap().1.parse().unwrap();
    assert_eq!(cluster.realm.query::<i64>(&position), [number - 1]);
    assert_eq!(cluster.redis().cli(&["EVAL", FLIP_A_FRAME, "1", &journal, &frame]), frame);
}

/// The one loss that may cost acknowledged updates.
pub(super) fn lose_nodes_and_redis(cluster: &mut Cluster) {
    cluster.nodes.iter().for_each(|node| node.signal("STOP"));
    cluster.nodes.iter_mut().for_each(|node| node.kill());
    cluster.replace_redis(RedisServer::start());
}
