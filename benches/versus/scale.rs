//! One board of 100 million players on MySQL and Redis: import, restart, questions under updates
//! and a split, and ranks checked by counting. It needs about 20 GiB of memory and 25 GB of disk.

use std::{
    cmp::Reverse,
    collections::HashMap,
    hint::black_box,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::{Duration, Instant},
};

use futures_util::TryStreamExt;
use gamenode::{Board, Config, Import, ImportRow, Node, Player, PlayerId, Viewer, starter::Hero};
use parking_lot::Mutex;
use sea_orm::sqlx;

use crate::{
    Case,
    harness::{Servers, block_on, connect_sql, per_second, resident_bytes, row_count},
};

pub(crate) const CASES: &[Case] = &[("hundred-million", run)];

const ONLINE: usize = 10_000;
const UPDATES_PER_SECOND: u32 = 20_000;
const SCORES: u32 = 1_000_000;
const GIB: f64 = (1 << 30) as f64;
const SAMPLES: usize = 20;

/// About a hundred players share each score.
fn imported_score(id: PlayerId) -> u32 {
    fastrand::Rng::with_seed(id.cast_unsigned()).u32(..SCORES)
}

fn run(name: &str) {
    let (players, servers) = (row_count(100_000_000), Servers::start());
    let mut config = servers.config();
    config.boards.retain(|name, _| name == "points");
    println!("{name}: {players} players");
    import(&config, players);
    let streamed = stream_rate(&servers, players / 5);

    let buckets = || servers.redis.cli(&["LRANGE", "game:board:{points}:buckets", "0", "-1"]);
    let (imported_buckets, started) = (buckets(), Instant::now());
    let node = Node::builder(config.clone()).players::<Hero>().start().wait().unwrap();
    let board = node.board("points").unwrap();
    board.loaded().wait().unwrap();
    let loaded = per_second(players.cast_unsigned(), started);
    println!(
        "  restart: {:.0?}, {loaded:.0} entries/s, {:.2} of the {streamed:.0} rows/s that SQL streams",
        started.elapsed(),
        loaded / streamed
    );
    node.flush().wait().unwrap();
    println!("  the restart kept the zsets: {}", buckets() == imported_buckets);
    let redis_memory = servers.redis.cli(&["INFO", "memory"]);
    let redis_memory = redis_memory.lines().find(|line| line.starts_with("used_memory_rss_human"));
    println!("  memory: node {:.2} GiB, Redis {}", resident_bytes() / GIB, redis_memory.unwrap());

    let (started, questions) = (Instant::now(), 1_000_000);
    (0..questions).for_each(|_| _ = black_box(board.place(fastrand::i64(1..=players)).wait()));
    println!("  own rank, idle: {:.0?}", started.elapsed() / questions);

    let moved = play(&node, &board, players);
    node.flush().wait().unwrap();
    let zsets = Viewer::open(config).wait().unwrap().board("points").unwrap();
    check(&[board, zsets], players, &moved);
    node.shutdown().wait().unwrap();
}

fn import(config: &Config, players: PlayerId) {
    let started = Instant::now();
    let mut import = Import::open(config.clone(), "points").wait().unwrap();
    for id in 1..=players {
        import.add(ImportRow::new(id, imported_score(id).into())).unwrap();
    }
    let last = Mutex::new(None);
    let report = import.commit(move |progress| {
        let fifth = (format!("{:?}", progress.step), progress.done * 5 / players.cast_unsigned());
        if last.lock().replace(fifth.clone()).as_ref() != Some(&fifth) {
            println!("    {:.0?}: {} {}", started.elapsed(), fifth.0, progress.done);
        }
    });
    assert_eq!(report.wait().unwrap().new_players, players.cast_unsigned());
    println!(
        "  import: {:.0?}, leaving {:.2} GiB resident",
        started.elapsed(),
        resident_bytes() / GIB
    );
}

/// How fast the bare driver receives score rows, without looking at them.
fn stream_rate(servers: &Servers, rows: i64) -> f64 {
    block_on(async {
        let sql = connect_sql(&servers.mysql.url(), 1).await;
        let text = "SELECT player, score, reached FROM game_ranking \
                    WHERE board = 'points' AND season = 1 LIMIT ?";
        let (started, rows) = (Instant::now(), sqlx::query(text).bind(rows));
        let count =
            rows.fetch(sql.get_mysql_connection_pool()).try_fold(0, async |count, _| Ok(count + 1));
        per_second(count.await.unwrap(), started)
    })
}

/// Asks for ranks while scores are submitted and a bucket splits. Returns each mover's last score
/// with its number.
fn play(node: &Node, board: &Board, players: PlayerId) -> HashMap<PlayerId, (u32, i64)> {
    let stride = players / ONLINE as i64;
    let logins: Vec<_> =
        (1..=ONLINE as i64).map(|n| node.players::<Hero>().login(n * stride)).collect();
    let online: Vec<Player<Hero>> = logins.into_iter().map(|login| login.wait().unwrap()).collect();
    let stop = AtomicBool::new(false);
    thread::scope(|scope| {
        let updates = scope.spawn(|| {
            let (mut moved, mut number, started) = (HashMap::new(), 0, Instant::now());
            while !stop.load(Relaxed) {
                let submit = |_| {
                    let player = &online[fastrand::usize(..ONLINE)];
                    let before = moved
                        .get(&player.id())
                        .map_or(imported_score(player.id()), |(score, _)| *score);
                    let score = (before + fastrand::u32(1..SCORES)) % SCORES;
                    number += 1;
                    moved.insert(player.id(), (score, players + i64::from(number)));
                    player.submit("points", score)
                };
                (0..100)
                    .map(submit)
                    .collect::<Vec<_>>()
                    .into_iter()
                    .for_each(|update| update.wait().unwrap());
                thread::sleep(
                    (Duration::from_secs(1) * number / UPDATES_PER_SECOND)
                        .saturating_sub(started.elapsed()),
                );
            }
            println!("  updates: {:.0}/s", per_second(number.into(), started));
            moved
        });
        scope.spawn(|| {
            let (mut waits, mut asked) = (Vec::new(), 0u32);
            while !stop.load(Relaxed) {
                let started = Instant::now();
                board.place(fastrand::i64(1..=players)).wait().unwrap().unwrap();
                waits.push(started.elapsed());
                asked += 1;
                // Leaves the two cores to the node and the servers most of the time.
                if asked.is_multiple_of(100) {
                    thread::sleep(Duration::from_millis(1));
                }
            }
            waits.sort();
            let [median, p999, longest] = [500, 999, 1000].map(|n| waits[(waits.len() - 1) * n / 1000]);
            println!("  own rank under updates and a split: p50 {median:.0?}, p99.9 {p999:.0?}, longest {longest:.1?}");
        });
        let buckets = || board.buckets().wait().unwrap().len();
        let (before, started) = (buckets(), Instant::now());
        board.set_bounds("[0,123457) [123457,654321) [654321,)".parse().unwrap()).wait().unwrap();
        node.flush().wait().unwrap();
        println!(
            "  new bounds: {before} buckets became {} in {:.1?}",
            buckets(),
            started.elapsed()
        );
        thread::sleep(Duration::from_secs(10));
        stop.store(true, Relaxed);
        updates.join().unwrap()
    })
}

/// Compares some ranks with a count of the players who are ahead.
fn check(boards: &[Board], players: PlayerId, moved: &HashMap<PlayerId, (u32, i64)>) {
    let stride = players / ONLINE as i64;
    let order = |id: PlayerId| {
        let moved = (id % stride == 0).then(|| moved.get(&id)).flatten();
        let (score, reached) = moved.copied().unwrap_or((imported_score(id), id));
        (Reverse(score), reached)
    };
    let anybody = (0..SAMPLES / 2).map(|_| fastrand::i64(1..=players));
    let mut samples: Vec<_> = anybody.chain(moved.keys().copied().take(SAMPLES / 2)).collect();
    samples.sort_by_key(|id| order(*id));
    let (orders, mut between) =
        (samples.iter().map(|id| order(*id)).collect::<Vec<_>>(), [0; SAMPLES + 1]);
    for id in 1..=players {
        let own = order(id);
        between[orders.partition_point(|sample| *sample <= own)] += 1;
    }
    for (place, id) in samples.into_iter().enumerate() {
        let rank = 1 + between[..=place].iter().sum::<u64>();
        for board in boards {
            assert_eq!(board.place(id).wait().unwrap().unwrap().rank, rank, "player {id}");
        }
    }
    println!("  {SAMPLES} ranks in the index and in the zsets equal a count");
}
