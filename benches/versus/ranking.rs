//! The top 100 and the caller's own line, with nicknames and grades, among 200,000 players.
//!
//! The callers are a random half of the players, who are online. A second line asks for the other
//! half, whose names only SQL has. Both sides' answers are compared with a sorted list.

use std::{cmp::Reverse, ops::Range, rc::Rc, time::Duration, time::Instant};

use gamenode::{Entry, Node, PlayerId, config::Grade, starter::Hero};
use redis::aio::MultiplexedConnection;
use sqlx::{AssertSqlSafe, MySqlPool, SqlSafeStr, SqlStr};
use tokio::task::coop::consume_budget;

use crate::{
    Case,
    harness::{
        Servers, block_on, connect_redis, connect_sql, hero, load, load_time, log_in, per_second,
        populate, report_rates, row_count,
    },
};

pub(crate) const CASES: &[Case] = &[("ranking", run)];

const TOP: usize = 100;
const IN_FLIGHT: usize = 256;
const CONNECTIONS: u32 = 16;
const DURATION: Duration = Duration::from_secs(4);
const BUCKETS: usize = 4;
/// A prime, so that no two players have the same score.
const SCORES: i64 = 1_000_000_007;
const BUCKET_WIDTH: i64 = SCORES / BUCKETS as i64 + 1;
/// Comparing every line of every answer would take longer than the answer.
const CHECK_ALL_EVERY: u64 = 256;

/// The rank, the id, the score, the nickname and the grade.
type Line<'a> = (u64, PlayerId, f64, &'a str, &'a str);

/// What the answers must be.
struct Truth {
    best_first: Vec<PlayerId>,
    grades: Vec<Grade>,
}

/// A zset of bare ids for each range of scores, the lowest first.
struct ByHand {
    redis: MultiplexedConnection,
    zsets: [String; BUCKETS],
    pool: MySqlPool,
    select_names: SqlStr,
}

fn score(id: PlayerId) -> i64 {
    id * 618_033_989 % SCORES
}

fn run(name: &str) {
    let (players, servers) = (row_count(200_000), Servers::start());
    let mut config = servers.config();
    let mut board = config.boards["points"].clone();
    board.score = Some("player.gold".into());
    let [a, b, c] = [1, 2, 3].map(|bucket| bucket * BUCKET_WIDTH);
    board.bounds = format!("[0,{a}) [{a},{b}) [{b},{c}) [{c},)").parse().unwrap();
    let mut truth = Truth { best_first: (1..=players).collect(), grades: board.grades.clone() };
    truth.best_first.sort_by_key(|id| Reverse(score(*id)));
    config.boards = [("gold".into(), board)].into();

    let node = Node::builder(config).players::<Hero>().start().wait().unwrap();
    populate(&node.players(), players, |id| {
        let mut hero = hero(id);
        hero.profile.gold = score(id);
        hero
    });
    let _online = log_in::<Hero>(&node, players / 2);
    let (truth, half) = (Rc::new(truth), players / 2 + 1);
    block_on(async {
        let ask_node = async |callers| {
            let (board, truth) = (node.board("gold").unwrap(), truth.clone());
            measure(callers, async move |id, number| {
                let ranking = board.ranking(id, TOP).await.unwrap();
                let top = ranking.top.iter().map(line);
                truth.check(number, ranking.total, top, (id, line(&ranking.own)));
            })
            .await
        };
        let (online, offline) = (ask_node(1..half).await, ask_node(half..players + 1).await);
        node.shutdown().await.unwrap();

        let by_hand = ByHand::fill(&servers, players).await;
        let baseline = measure(1..half, async move |id, number| {
            by_hand.ranking(&truth, id, number).await;
        });
        let baseline = baseline.await;
        report_rates("  offline callers", offline, baseline);
        report_rates(name, online, baseline);
    });
}

async fn measure(callers: Range<PlayerId>, ask: impl AsyncFn(PlayerId, u64) + 'static) -> f64 {
    let started = Instant::now();
    let answers = load(IN_FLIGHT, load_time(DURATION), async move |number| {
        ask(fastrand::i64(callers.clone()), number).await;
        // An answer that is there at once would never let the clock be read.
        consume_budget().await;
    });
    per_second(answers.await, started)
}

fn line(entry: &Entry) -> Line<'_> {
    let Entry { rank, id, score, nickname, grade, .. } = entry;
    (rank.unwrap(), *id, score.unwrap(), nickname, grade.as_deref().unwrap())
}

impl Truth {
    fn grade(&self, rank: u64) -> &str {
        &self.grades.iter().find(|grade| grade.top.is_none_or(|top| rank <= top)).unwrap().title
    }

    fn check<'a>(
        &self,
        number: u64,
        total: u64,
        top: impl ExactSizeIterator<Item = Line<'a>>,
        (caller, own): (PlayerId, Line<'a>),
    ) {
        assert_eq!((total as usize, top.len()), (self.best_first.len(), TOP));
        assert_eq!((own.1, self.best_first[own.0 as usize - 1]), (caller, caller));
        if number.is_multiple_of(CHECK_ALL_EVERY) {
            for (rank, found) in (1..).zip(top).chain([(own.0, own)]) {
                let id = self.best_first[rank as usize - 1];
                let nickname = hero(id).profile.nickname;
                assert_eq!(found, (rank, id, score(id) as f64, &*nickname, self.grade(rank)));
            }
        }
    }
}

impl ByHand {
    async fn fill(servers: &Servers, players: PlayerId) -> Self {
        let mut redis = connect_redis(&servers.redis.url()).await;
        let zsets: [_; BUCKETS] = std::array::from_fn(|bucket| format!("gold:{bucket}"));
        let mut fill = redis::pipe();
        for id in 1..=players {
            fill.zadd(&zsets[(score(id) / BUCKET_WIDTH) as usize], id, score(id)).ignore();
        }
        fill.exec_async(&mut redis).await.unwrap();
        let sql = connect_sql(&servers.mysql.url(), CONNECTIONS).await;
        let text = format!("SELECT id, nickname FROM player WHERE id IN ({}?)", "?,".repeat(TOP));
        let pool = sql.get_mysql_connection_pool().clone();
        Self { redis, zsets, pool, select_names: AssertSqlSafe(text).into_sql_str() }
    }

    /// One round trip to each store. It is told the caller's score, and that the top fits the best
    /// bucket.
    async fn ranking(&self, truth: &Truth, id: PlayerId, number: u64) {
        let (bucket, mut calls) = ((score(id) / BUCKET_WIDTH) as usize, redis::pipe());
        calls.zrevrange_withscores(&self.zsets[BUCKETS - 1], 0, TOP as isize - 1);
        calls.zrevrank(&self.zsets[bucket], id);
        self.zsets.iter().for_each(|zset| _ = calls.zcard(zset));
        let (top, within, a, b, c, d): (Vec<(PlayerId, f64)>, u64, u64, u64, u64, u64) =
            calls.query_async(&mut self.redis.clone()).await.unwrap();
        let sizes = [a, b, c, d];
        let rank = sizes[bucket + 1..].iter().sum::<u64>() + within + 1;

        let select = sqlx::query_as(self.select_names.clone()).bind(id);
        let select = top.iter().fold(select, |select, (id, _)| select.bind(id));
        let names: Vec<(PlayerId, String)> = select.fetch_all(&self.pool).await.unwrap();
        let names = foldhash::HashMap::from_iter(names);
        let line = |rank, id, score| (rank, id, score, &*names[&id], truth.grade(rank));
        let top: Vec<_> = (1..).zip(top).map(|(rank, (id, score))| line(rank, id, score)).collect();
        let own = line(rank, id, score(id) as f64);
        truth.check(number, sizes.iter().sum(), top.into_iter(), (id, own));
    }
}
