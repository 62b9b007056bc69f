//! Three node processes play on real servers through every kind of fault, and are then audited
//! against a ledger that is kept outside them. `tests/run chaos --faults N --seed S` runs more.

mod audit;
mod cluster;
mod faults;
mod game;
mod ledger;
mod process;
mod proxy;

use std::{env, time::Instant};

use self::{cluster::Cluster, faults::Fault};

const FAULTS_BETWEEN_BOARD_AUDITS: usize = 25;
const DOUBLE_LOSSES: usize = 3;

fn setting(variable: &str) -> Option<u64> {
    env::var(variable).ok().map(|text| text.parse().expect(variable))
}

fn seeded() -> fastrand::Rng {
    let seed = setting("GAMENODE_TEST_SEED").unwrap_or_else(|| fastrand::u64(..));
    println!("seed {seed}");
    fastrand::Rng::with_seed(seed)
}

#[test]
fn no_fault_loses_repeats_or_misranks_an_update() {
    game::play_if_child();
    let mut random = seeded();
    let count = setting("GAMENODE_CHAOS_FAULTS").map(|count| count as usize);
    let schedule = Fault::schedule(count, &mut random);
    let (mut cluster, mut wrong_ranks) = (Cluster::start(random), 0);
    for (number, fault) in (1..).zip(&schedule) {
        let started = Instant::now();
        print!("{number} {fault:?}");
        fault.inject(&mut cluster);
        cluster.settle();
        println!(" {:.1?}", started.elapsed());
        if number % FAULTS_BETWEEN_BOARD_AUDITS == 0 || number == schedule.len() {
            wrong_ranks += audit::wrong_ranks(&mut cluster);
        }
    }
    cluster.shut_down();

    let verdict = audit::stores(&cluster);
    println!("{verdict:?}");
    println!(
        "chaos faults={} acknowledged={} lost={} duplicated={} wrong_ranks={wrong_ranks}",
        schedule.len(),
        verdict.acknowledged,
        verdict.lost + verdict.torn,
        verdict.duplicated
    );
    assert_eq!((verdict.lost, verdict.torn, verdict.duplicated, wrong_ranks), (0, 0, 0, 0));
    assert_eq!(cluster.surprises(), [""; 0]);
}

#[test]
fn losing_the_nodes_and_redis_together_leaves_a_prefix_with_no_torn_trade() {
    let mut cluster = Cluster::start(seeded());
    let mut forgiven = Vec::new();
    for _ in 0..DOUBLE_LOSSES {
        let committed = cluster.ledger.lock().unwrap().acknowledgements();
        cluster.flush();
        cluster.play_for(200..600);
        faults::lose_nodes_and_redis(&mut cluster);
        forgiven.push(committed..cluster.ledger.lock().unwrap().acknowledgements());
        cluster.settle();
    }
    let wrong_ranks = audit::wrong_ranks(&mut cluster);
    cluster.shut_down();

    assert!(audit::stores(&cluster).lost > 0, "nothing was at stake");
    forgiven.into_iter().rev().for_each(|range| cluster.ledger.lock().unwrap().forgive(range));
    let verdict = audit::stores(&cluster);
    assert_eq!((verdict.lost, verdict.torn, verdict.duplicated, wrong_ranks), (0, 0, 0, 0));
}
