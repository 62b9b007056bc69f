//! The child process: a node that plays, tells its parent of every step, and takes commands.

use std::{
    env,
    io::{self, Write},
    ops::RangeInclusive,
    process,
    sync::{
        RwLock,
        atomic::{AtomicBool, AtomicI64, Ordering::SeqCst},
    },
    thread,
    time::Duration,
};

use gamenode::{
    Board, Clock, Command, Config, Error, ErrorKind, LoginEnd, Node, Pending, Player, PlayerId,
    Result, Tx,
    starter::{Hero, item},
};

use super::{cluster::NODES, ledger::Run};

pub(super) const CHILD_VARIABLE: &str = "GAMENODE_CHAOS_NODE";
pub(super) const PLAYERS: RangeInclusive<PlayerId> = 1..=30;
pub(super) const BOARDS: [&str; 2] = ["level", "points"];
/// Those who go from node to node. The others are residents.
const ROAMERS: RangeInclusive<PlayerId> = NODES as PlayerId + 1..=*PLAYERS.end();
const ROAMERS_AT_ONCE: usize = 2;
const PACE: Duration = Duration::from_millis(25);
const IN_FLIGHT_LIMIT: u32 = 100;
const KEPT_ITEMS: i64 = 3;

static LAST_RUN: AtomicI64 = AtomicI64::new(0);

/// The player who stays logged in on the node at `place`, and never needs SQL.
pub(super) fn resident(place: usize) -> PlayerId {
    place as PlayerId + 1
}

/// A player's items follow from his number of steps.
pub(super) fn items_after(steps: i64) -> Vec<(i32, i64)> {
    let latest = ((steps - KEPT_ITEMS).max(0) + 1..=steps).map(|step| (step as i32, -step));
    (steps > 0).then_some((0, steps)).into_iter().chain(latest).collect()
}

pub(super) fn ranks(board: &Board) -> String {
    match board.places(0, Board::MAX_PAGE).wait() {
        Ok(places) => {
            places.iter().map(|at| format!("{}:{}:{},", at.rank, at.id, at.score)).collect()
        }
        Err(error) => error.to_string(),
    }
}

/// One write, so that a kill cannot cut the line.
fn say(line: std::fmt::Arguments<'_>) {
    io::stdout().write_all(format!("{line}\n").as_bytes()).unwrap();
}

fn next_run() -> Run {
    LAST_RUN.fetch_add(1, SeqCst) + 1
}

/// Changes his row, inserts, updates and deletes items, and moves him on both boards.
fn step(hero: &mut Hero, tx: &mut Tx<'_>, run: Run, gold: i64, key: &str) -> Result<Run> {
    let profile = &mut hero.profile;
    say(format_args!("@ran {} {run} {} {gold} {key}", profile.id, profile.exp));
    let steps = profile.level;
    (profile.level, profile.exp, profile.gold) = (steps + 1, run, profile.gold + gold);
    hero.items.get_or_insert(item::Model::new(0, 0)).count += 1;
    hero.items.insert(item::Model::new(steps, -i64::from(steps)));
    if i64::from(steps) > KEPT_ITEMS {
        hero.items.remove(steps - KEPT_ITEMS as i32);
    }
    tx.submit("points", profile.gold).map(|()| run)
}

#[derive(serde::Serialize, serde::Deserialize)]
struct Gift(String);

impl Command for Gift {
    const NAME: &str = "gift";
    type Target = Hero;
    type Reply = Run;

    fn apply(self, hero: &mut Hero, tx: &mut Tx<'_>) -> Result<Run> {
        step(hero, tx, next_run(), 1, &self.0)
    }
}

fn earn(player: &Player<Hero>) -> (Run, Pending<Run>) {
    let run = next_run();
    (run, player.update_with(move |hero, tx| step(hero, tx, run, run % 3 - 1, "")))
}

/// Returns whether the run was acknowledged.
fn report((run, outcome): (Run, Pending<Run>)) -> bool {
    let outcome = outcome.wait().inspect_err(note);
    match &outcome {
        Ok(stored) => say(format_args!("@stored {stored}")),
        Err(error) if error.kind() == ErrorKind::Unknown => {}
        Err(_) => say(format_args!("@refused {run}")),
    }
    outcome.is_ok()
}

fn note(error: &Error) {
    if matches!(error.kind(), ErrorKind::Invalid | ErrorKind::NotFound | ErrorKind::Damaged) {
        say(format_args!("@surprise {error:?}"));
    }
}

struct Game {
    node: Node,
    place: usize,
    resting: AtomicBool,
    /// Shared by the calls under way.
    calls: RwLock<()>,
}

/// In the child, plays until it is told to stop or is replaced, and never returns.
pub(super) fn play_if_child() {
    let Ok(settings) = env::var(CHILD_VARIABLE) else { return };
    let settings: Vec<u64> = settings.split(' ').map(|number| number.parse().unwrap()).collect();
    let [place, serial, seed] = settings[..] else { panic!("{settings:?}") };
    LAST_RUN.store((serial << 32) as Run, SeqCst);
    tracing_subscriber::fmt().with_max_level(tracing::Level::WARN).init();
    let report_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report_panic(panic);
        process::exit(1);
    }));

    let mut config = Config::from_env().unwrap();
    config.write_back.quiet_delay = Duration::from_millis(200);
    config.write_back.max_delay = Duration::from_millis(400);
    config.limits.updates_in_flight = IN_FLIGHT_LIMIT;
    // So that buckets split and merge all the time.
    config.boards.get_mut("points").unwrap().bucket_size = 12;
    say(format_args!("\n@answer starting"));
    let clock = Clock::default();
    let node = Node::builder(config)
        .clock(clock.clone())
        .players::<Hero>()
        .command::<Gift>()
        .start()
        .wait()
        .unwrap();
    let (resting, calls) = Default::default();
    let game = &Game { node, place: place as usize, resting, calls };
    let mut random = fastrand::Rng::with_seed(seed);
    thread::scope(|scope| {
        scope.spawn(|| game.reside());
        for _ in 0..ROAMERS_AT_ONCE {
            let random = random.fork();
            scope.spawn(move || game.roam(random));
        }
        game.obey(&clock)
    })
}

impl Game {
    fn turn<T>(&self, call: impl FnOnce() -> T) -> T {
        loop {
            thread::sleep(PACE);
            let _under_way = self.calls.read().unwrap();
            if !self.resting.load(SeqCst) {
                return call();
            }
        }
    }

    fn login(&self, id: PlayerId) -> Option<Player<Hero>> {
        self.node.players().login(id).wait().inspect_err(note).ok()
    }

    fn reside(&self) {
        loop {
            let login = self.turn(|| self.node.players().login(resident(self.place)).wait());
            let Ok(player) = login.inspect_err(|error| {
                note(error);
                // It was replaced while he was away.
                if error.to_string().contains("replaced") {
                    process::exit(0);
                }
            }) else {
                continue;
            };
            while player.end_reason().is_none() {
                self.turn(|| report(earn(&player)));
            }
            if player.end_reason() == Some(LoginEnd::NodeReplaced) {
                process::exit(0);
            }
        }
    }

    fn roam(&self, mut random: fastrand::Rng) {
        loop {
            let Some(player) = self.turn(|| self.login(random.i64(ROAMERS))) else { continue };
            for _ in 0..random.u8(2..14) {
                if player.end_reason().is_none() {
                    self.turn(|| self.act(&player, &mut random));
                }
            }
            // Now and then he stays, until another node asks for him.
            if random.u8(..8) > 0 {
                player.logout().wait().inspect_err(note).ok();
            }
        }
    }

    fn act(&self, player: &Player<Hero>, random: &mut fastrand::Rng) {
        // Keys are made of the level, so that different calls and nodes try the same ones.
        let (run, id, level) = (next_run(), player.id(), player.read(|hero| hero.profile.level));
        let (other, anybody) = (random.i64(ROAMERS), random.i64(PLAYERS));
        let outcome = match random.u8(..16) {
            0 | 1 if other != id => {
                let parties = (player, self.node.players::<Hero>().party(other));
                self.node.trade_with(parties, move |(payer, payee), [payer_tx, payee_tx]| {
                    step(payer, payer_tx, run, -2, "")?;
                    step(payee, payee_tx, run, 2, "")
                })
            }
            2 => player.update_with(move |hero, tx| {
                let receipt = format!("receipt-{level}");
                tx.claim_receipt(&receipt)?;
                step(hero, tx, run, 3, &receipt)
            }),
            3 => player.update_with(move |hero, tx| {
                let key = format!("once-{id}-{}", level / 32);
                tx.once(&key, |tx| step(hero, tx, run, 1, &key))
            }),
            4 => {
                let letter = format!("letter-{run}");
                if self
                    .node
                    .mail()
                    .send(anybody, Gift(letter.clone()))
                    .wait()
                    .inspect_err(note)
                    .is_ok()
                {
                    say(format_args!("@sent {letter}"));
                }
                return;
            }
            5 => {
                let gift = Gift(format!("letter-{run}"));
                let sent = player.update_with(move |hero, tx| {
                    tx.send(anybody, gift)?;
                    step(hero, tx, run, -1, "")
                });
                if report((run, sent)) {
                    say(format_args!("@sent letter-{run}"));
                }
                return;
            }
            _ => player.update_with(move |hero, tx| step(hero, tx, run, run % 3 - 1, "")),
        };
        report((run, outcome));
    }

    fn obey(&self, clock: &Clock) -> ! {
        let mut offset_seconds = 0;
        for line in io::stdin().lines().map_while(Result::ok) {
            let mut answer = String::new();
            match line.split_once(' ').unwrap_or((&line, "")) {
                ("rest", _) => {
                    self.resting.store(true, SeqCst);
                    drop(self.calls.write());
                }
                ("play", _) => self.resting.store(false, SeqCst),
                ("flush", _) => self.node.flush().wait().unwrap(),
                ("ranks", board) => answer = ranks(&self.node.board(board).unwrap()),
                ("take", id) => self.visit(id.parse().unwrap()),
                ("visit", _) => PLAYERS.for_each(|id| self.visit(id)),
                ("flood", _) => {
                    let player = self.node.players().online(resident(self.place));
                    let flood = |player| (0..4 * IN_FLIGHT_LIMIT).map(move |_| earn(player));
                    player
                        .iter()
                        .flat_map(flood)
                        .collect::<Vec<_>>()
                        .into_iter()
                        .for_each(|call| _ = report(call));
                }
                ("clock", seconds) => {
                    let jump = seconds.parse::<i64>().unwrap() - offset_seconds;
                    let by = Duration::from_secs(jump.unsigned_abs());
                    if jump > 0 {
                        clock.advance(by)
                    } else {
                        clock.rewind(by)
                    }
                    offset_seconds += jump;
                }
                ("stop", _) => {
                    self.node.shutdown().wait().unwrap();
                    process::exit(0);
                }
                _ => panic!("unknown command {line}"),
            }
            // The parent does not always wait for this one.
            if !line.starts_with("take") {
                say(format_args!("@answer {answer}"));
            }
        }
        // The parent has gone.
        process::exit(1)
    }

    /// Plays a step on whatever state a login finds, so that a stale hash would show.
    fn visit(&self, id: PlayerId) {
        if let Some(player) = self.login(id) {
            report(earn(&player));
            player.logout().wait().inspect_err(note).ok();
        }
    }
}
