//! A busy node in a child process is killed or paused, while its parent notes what it acknowledged.

use std::{
    collections::VecDeque,
    env,
    io::{self, BufRead, BufReader, Write},
    process::{self, Child, Command, Stdio},
    sync::mpsc::{self, Receiver},
    thread,
    time::Duration,
};

use gamenode::{Config, Node, PlayerId, starter::Hero};

use crate::{
    realm::Realm,
    workload::{IN_FLIGHT, PLAYERS, create_players, step, stored_counts, wait_until},
};

const KILLS: usize = 20;
/// Set in the child, which is this binary running the same test.
const CHILD_VARIABLE: &str = "GAMENODE_TEST_CHILD";

#[test]
fn an_embedded_node_is_killed_twenty_times_and_loses_nothing() {
    play_if_child();
    kill_repeatedly(&Realm::embedded());
}

#[test]
fn a_node_on_mysql_and_redis_is_killed_twenty_times_and_loses_nothing() {
    play_if_child();
    let frames_left = kill_repeatedly(&Realm::with_servers());
    assert!(frames_left > 0, "no kill left anything to recover");
}

#[test]
fn a_paused_node_that_has_been_replaced_commits_and_acknowledges_nothing() {
    play_if_child();
    let realm = Realm::with_servers();
    let mut ledger = prepare(&realm);
    let mut child = Busy::start(&realm);
    child.note_until(&mut ledger, 200);
    child.signal("-STOP");

    let mut successor = None;
    wait_until("another node starts", || {
        successor = Node::builder(realm.config.clone()).players::<Hero>().start().wait().ok();
        successor.is_some()
    });
    let node = successor.unwrap();
    let take_over = |id| {
        wait_until("he can log in", || node.players::<Hero>().login(id).wait().is_ok());
        step(&node.players().online(id).unwrap()).wait().unwrap()
    };
    let counts: Vec<i64> = PLAYERS.map(take_over).collect();
    node.flush().wait().unwrap();

    // Each of its players plays until an update fails, and then it exits.
    child.signal("-CONT");
    child.note_rest(&mut ledger);
    assert!(child.process.wait().unwrap().success());
    for (acknowledged, count) in ledger.iter().zip(&counts) {
        assert!(acknowledged < count, "the successor never saw update {acknowledged}");
    }
    assert_eq!(stored_counts(&realm), counts);
    node.shutdown().wait().unwrap();
    assert_eq!(stored_counts(&realm), counts);
}

/// Returns how many acknowledged updates SQL lacked after the kills.
fn kill_repeatedly(realm: &Realm) -> i64 {
    let (mut ledger, mut recovered) = (prepare(realm), 0);
    let seed = fastrand::u64(..);
    println!("seed {seed}");
    let mut random = fastrand::Rng::with_seed(seed);
    for round in 0..KILLS {
        let mut child = Busy::start(realm);
        child.note_until(&mut ledger, random.usize(1..900));
        child.process.kill().unwrap();
        child.note_rest(&mut ledger);
        drop(child);

        if round % 4 == 0 {
            // The next one dies at some point of its start, perhaps while it recovers.
            let mut child = Busy::start(realm);
            thread::sleep(Duration::from_millis(random.u64(0..150)));
            child.process.kill().unwrap();
            child.acks.iter().for_each(|(id, count)| ledger[id as usize - 1] = count);
        }

        let before: Vec<i64> = realm.query("SELECT gold FROM player");
        let node = realm.start();
        let stored = stored_counts(realm);
        recovered += stored.iter().sum::<i64>() - before.iter().sum::<i64>();
        for (id, (acknowledged, stored)) in PLAYERS.zip(ledger.iter().zip(&stored)) {
            assert!(
                (*acknowledged..=acknowledged + 2 * IN_FLIGHT).contains(stored),
                "round {round}: player {id} had {acknowledged} updates acknowledged, not {stored}"
            );
            let place = node.board("points").unwrap().place(id).wait().unwrap();
            assert_eq!(place.map_or(0, |place| place.score as i64), *stored);
        }
        node.shutdown().wait().unwrap();
        ledger = stored;
    }
    recovered
}

/// Makes the players, and returns the ledger: each one's number of acknowledged updates.
fn prepare(realm: &Realm) -> Vec<i64> {
    let node = realm.start();
    create_players(&node);
    node.shutdown().wait().unwrap();
    stored_counts(realm)
}

struct Busy {
    process: Child,
    acks: Receiver<(PlayerId, i64)>,
}

impl Busy {
    fn start(realm: &Realm) -> Self {
        let redis_url = realm.redis.as_ref().map(|redis| redis.url()).unwrap_or_default();
        let mut process = Command::new(env::current_exe().unwrap())
            .args(["--exact", thread::current().name().unwrap(), "--nocapture"])
            .env(CHILD_VARIABLE, "1")
            .env_remove("GAMENODE_CONFIG")
            .env("GAMENODE_DATABASE_URL", realm.database_url())
            .env("GAMENODE_REDIS_URL", redis_url)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (output, (sender, acks)) = (process.stdout.take().unwrap(), mpsc::channel());
        thread::spawn(move || {
            for line in BufReader::new(output).lines().map_while(Result::ok) {
                if let [.., "ack", id, count] = line.split(' ').collect::<Vec<_>>()[..] {
                    sender.send((id.parse().unwrap(), count.parse().unwrap())).ok();
                }
            }
        });
        Self { process, acks }
    }

    fn note_until(&mut self, ledger: &mut [i64], acks: usize) {
        for _ in 0..acks {
            note(ledger, self.acks.recv_timeout(Duration::from_secs(90)).unwrap());
        }
    }

    fn note_rest(&mut self, ledger: &mut [i64]) {
        self.acks.iter().for_each(|ack| note(ledger, ack));
    }

    fn signal(&self, signal: &str) {
        let command = format!("kill {signal} {}", self.process.id());
        assert!(Command::new("sh").args(["-c", &command]).status().unwrap().success());
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

fn note(ledger: &mut [i64], (id, count): (PlayerId, i64)) {
    let last = &mut ledger[id as usize - 1];
    assert_eq!(count, *last + 1, "player {id} skipped or repeated an update");
    *last = count;
}

/// In the child, plays until it is killed or its updates fail, and never returns.
fn play_if_child() {
    if env::var_os(CHILD_VARIABLE).is_none() {
        return;
    }
    thread::spawn(|| {
        // The parent has gone.
        io::copy(&mut io::stdin(), &mut io::sink()).ok();
        process::exit(1);
    });
    let mut config = Config::from_env().unwrap();
    // Short enough that kills also land in write-back.
    config.write_back.quiet_delay = Duration::from_millis(40);
    config.write_back.max_delay = Duration::from_millis(100);
    let node = Node::builder(config).players::<Hero>().start().wait().unwrap();
    thread::scope(|scope| {
        for id in PLAYERS {
            let node = &node;
            scope.spawn(move || play(node, id));
        }
    });
    process::exit(0);
}

/// Now and then he also takes the paths beside the journal: a rename, a logout and a login.
fn play(node: &Node, id: PlayerId) -> gamenode::Result<()> {
    loop {
        let player = node.players::<Hero>().login(id).wait()?;
        let mut in_flight = VecDeque::new();
        for turn in 0..100 {
            in_flight.extend((turn < 100 - IN_FLIGHT).then(|| step(&player)));
            if let Some(pending) = in_flight.pop_front_if(|_| turn >= IN_FLIGHT - 1) {
                // One write, so that a kill cannot cut the line.
                let line = format!(" ack {id} {}\n", pending.wait()?);
                io::stdout().write_all(line.as_bytes()).unwrap();
            }
        }
        if id == 1 {
            player.update(|hero| hero.profile.nickname = hero.profile.gold.to_string()).wait()?;
        }
        player.logout().wait()?;
    }
}
