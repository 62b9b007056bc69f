//! Three nodes, their stores and the links between them.

use std::{
    ops::Range,
    sync::{Arc, Mutex},
    thread,
    time::Duration,
};

use gamenode::starter::Hero;

use super::{game::PLAYERS, ledger::Ledger, process::NodeProcess, proxy::Proxy};
use crate::{realm::Realm, servers::RedisServer, workload::wait_until};

pub(super) const NODES: usize = 3;

pub(super) struct Cluster {
    pub(super) nodes: Vec<NodeProcess>,
    pub(super) sql_links: [Proxy; NODES],
    pub(super) redis_links: [Proxy; NODES],
    pub(super) realm: Realm,
    pub(super) ledger: Arc<Mutex<Ledger>>,
    pub(super) random: fastrand::Rng,
    spawned: u64,
    surprises: Vec<String>,
}

impl Cluster {
    pub(super) fn start(random: fastrand::Rng) -> Self {
        let realm = Realm::with_servers();
        // `read_only` does not bind a user with every privilege.
        realm.execute(
            "CREATE USER node@'127.0.0.1' IDENTIFIED BY 'test-password'; \
             GRANT ALL ON game.* TO node@'127.0.0.1'; CREATE TABLE ballast (weight BIGINT)",
        );
        let node = realm.start();
        let create = |id| node.players().create(Hero::new(format!("{id}"), "").with_id(id));
        for created in PLAYERS.map(create).collect::<Vec<_>>() {
            created.wait().unwrap();
        }
        node.shutdown().wait().unwrap();

        let links = |port| std::array::from_fn(|_| Proxy::start(port));
        let mut cluster = Self {
            nodes: Vec::new(),
            sql_links: links(realm.mysql.as_ref().unwrap().port()),
            redis_links: links(realm.redis.as_ref().unwrap().port()),
            realm,
            ledger: Arc::default(),
            random,
            spawned: 0,
            surprises: Vec::new(),
        };
        cluster.nodes = (0..NODES).map(|place| cluster.spawn(place)).collect();
        cluster.settle();
        cluster
    }

    fn spawn(&mut self, place: usize) -> NodeProcess {
        self.spawned += 1;
        let urls = [
            // MySQL would use TLS, in which the proxy cannot see a commit.
            format!(
                "mysql://node:test-password@127.0.0.1:{}/game?ssl-mode=disabled",
                self.sql_links[place].port()
            ),
            format!("redis://127.0.0.1:{}", self.redis_links[place].port()),
        ];
        let settings = [place as u64, self.spawned, self.random.u64(..)];
        NodeProcess::spawn(settings, urls, self.ledger.clone())
    }

    /// Kills the node if it runs, and starts another without waiting for it.
    pub(super) fn restart(&mut self, place: usize) {
        self.nodes[place].kill();
        self.surprises.append(&mut self.nodes[place].heard().surprises);
        self.nodes[place] = self.spawn(place);
    }

    /// Waits until three nodes acknowledge updates and every other seat is closed. From then on
    /// the next fault is a single one.
    pub(super) fn settle(&mut self) {
        for place in 0..NODES {
            if self.nodes[place].was_ended() {
                self.restart(place);
            }
        }
        (0..NODES).for_each(|place| self.await_progress(place));
        wait_until("the dead seats are closed", || self.open_seats() == NODES);
    }

    pub(super) fn await_progress(&mut self, place: usize) {
        let mut wanted = self.nodes[place].heard().acknowledgements + 2;
        wait_until("a node acknowledges updates", || {
            if self.nodes[place].has_ended() {
                let surprise = format!("a node ended: {:#?}", self.nodes[place].heard().log);
                println!("\n{surprise}");
                self.surprises.push(surprise);
                self.restart(place);
                wanted = 2;
            }
            self.nodes[place].heard().acknowledgements >= wanted
        });
    }

    pub(super) fn open_seats(&self) -> usize {
        self.realm.query::<i32>("SELECT seat FROM gamenode_seat WHERE journal_epoch <> 0").len()
    }

    pub(super) fn ask_all(&self, command: &str) -> Vec<String> {
        self.nodes.iter().for_each(|node| node.tell(command));
        self.nodes.iter().map(NodeProcess::answer).collect()
    }

    /// Waits until SQL has all that has been acknowledged.
    pub(super) fn flush(&self) {
        self.ask_all("flush");
    }

    pub(super) fn play_for(&mut self, millis: Range<u64>) {
        thread::sleep(Duration::from_millis(self.random.u64(millis)));
    }

    pub(super) fn redis(&mut self) -> &mut RedisServer {
        self.realm.redis.as_mut().unwrap()
    }

    /// Kills Redis, and gives the nodes another at the same address.
    pub(super) fn replace_redis(&mut self, server: RedisServer) {
        self.redis().kill();
        self.redis_links.iter().for_each(|link| link.lead_to(server.port()));
        self.realm.config.redis_url = Some(server.url().parse().unwrap());
        self.realm.redis = Some(server);
    }

    pub(super) fn shut_down(&mut self) {
        self.ask_all("rest");
        self.nodes[0].ask("visit");
        self.nodes.iter().for_each(|node| node.tell("stop"));
        self.nodes.iter_mut().for_each(NodeProcess::await_end);
        assert_eq!(self.open_seats(), 0);
    }

    pub(super) fn surprises(&self) -> Vec<String> {
        let latest = self.nodes.iter().flat_map(|node| node.heard().surprises.clone());
        self.surprises.iter().cloned().chain(latest).collect()
    }
}
