//! Random trades, mail and retries, with panics, dropped callers and crashes.
//!
//! In the end each deed has happened exactly once, so every balance is known in advance.

use fastrand::Rng;
use gamenode::{Command, Tx, testkit::eventually};
use serde::{Deserialize, Serialize};

use super::*;

const KNIGHTS: PlayerId = 8;
const CRASHES: usize = 3;
const DEEDS_PER_LIFE: usize = 150;

/// Gold on its way to a knight.
#[derive(Serialize, Deserialize)]
struct Gift(i64);

impl Command for Gift {
    const NAME: &str = "gift";
    type Target = Knight;
    type Reply = ();

    fn apply(self, knight: &mut Knight, _: &mut Tx<'_>) -> Result<(), Error> {
        knight.profile.gold += self.0;
        Ok(())
    }
}

#[derive(Clone, Copy)]
enum Way {
    Trade,
    /// A trade that SQL judges first.
    Sale,
    Donation,
    Mail,
}

#[derive(Clone, Copy)]
struct Deed {
    number: usize,
    way: Way,
    from: PlayerId,
    /// A guild, for a donation.
    to: PlayerId,
    gold: i64,
}

impl Deed {
    fn random(number: usize, random: &mut Rng) -> Self {
        let way = match random.u8(..20) {
            0 => Way::Sale,
            1..4 => Way::Donation,
            4..9 => Way::Mail,
            _ => Way::Trade,
        };
        let from = random.i64(1..=KNIGHTS);
        let other = (from + random.i64(0..KNIGHTS - 1)) % KNIGHTS + 1;
        let to = if matches!(way, Way::Donation) { random.i64(1..=2) } else { other };
        Self { number, way, from, to, gold: random.i64(1..50) }
    }

    /// Returns the payer's balance afterwards, which a retry must repeat.
    fn attempt(self, node: &Node, panics: bool) -> Pending<i64> {
        let Self { number, way, from, to, gold } = self;
        let (knights, key) = (node.players::<Knight>(), format!("deed {number}"));
        let debit = move |payer: &mut Knight| {
            payer.profile.gold -= gold;
            // Unlike `panic!`, this prints nothing.
            panics.then(|| std::panic::resume_unwind(Box::new("a bug")));
            Ok(payer.profile.gold)
        };
        match way {
            Way::Mail => knights.update(from, move |payer, tx| {
                tx.once(key, |tx| tx.send(to, Gift(gold)).and_then(|_| debit(payer)))
            }),
            Way::Donation => {
                let parties = (node.players::<Guild>().party(to), knights.party(from));
                node.trade_with(parties, move |(guild, payer), [_, tx]| {
                    tx.once(key, |_| {
                        guild.hall.gold += gold;
                        debit(payer)
                    })
                })
            }
            Way::Trade | Way::Sale => {
                let parties = [from, to].map(|id| knights.party(id));
                node.trade_with(parties, move |[payer, seller], [tx, _]| {
                    tx.once(&key, |tx| {
                        if matches!(way, Way::Sale) {
                            tx.claim_receipt(&key)?;
                        }
                        let sword = seller.swords.iter().next().map(|sword| sword.id);
                        payer.swords.extend(sword.and_then(|id| seller.swords.remove(id)));
                        seller.profile.gold += gold;
                        debit(payer)
                    })
                })
            }
        }
    }
}

/// Prints the seed if the test fails.
struct Seed(u64);

impl Drop for Seed {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the seed was {}", self.0);
        }
    }
}

fn run_bank(realm: &Realm, seed: Seed) {
    let (mut random, mut deeds) = (Rng::with_seed(seed.0), Vec::<Deed>::new());
    let mut first_results = std::collections::HashMap::new();
    let mut note = |number: usize, result: i64| {
        assert_eq!(*first_results.entry(number).or_insert(result), result, "deed {number}");
    };
    let start = || game(realm).command::<Gift>().start().wait().unwrap();
    let all_swords = || realm.query::<i64>("SELECT id FROM sword ORDER BY id");
    let mut node = start();
    populate(&node, KNIGHTS);

    for _ in 0..CRASHES {
        let mut awaited = Vec::new();
        for _ in 0..DEEDS_PER_LIFE {
            let (knights, somebody) = (node.players::<Knight>(), random.i64(1..=KNIGHTS));
            match random.u8(..12) {
                0 => drop(knights.login(somebody).wait().unwrap()),
                1 => drop(knights.online(somebody).map(|knight| knight.logout())),
                _ => {}
            }
            deeds.push(Deed::random(deeds.len(), &mut random));
            let retry = (random.u8(..3) == 0).then(|| deeds[random.usize(..deeds.len())]);
            for deed in deeds.last().copied().into_iter().chain(retry) {
                let panics = random.u8(..10) == 0;
                let call = deed.attempt(&node, panics);
                awaited.extend((random.u8(..4) > 0).then_some((deed.number, panics, call)));
            }
        }
        // The crash finds the rest under way.
        for (number, panics, call) in awaited.drain(..random.usize(..awaited.len())) {
            match call.wait() {
                Ok(result) => note(number, result),
                Err(error) => assert!(panics && error.kind() == ErrorKind::Invalid, "{error:?}"),
            }
        }
        drop(node);
        for (number, _, call) in awaited {
            call.wait().into_iter().for_each(|result| note(number, result));
        }
        node = start();
        assert_eq!(all_swords(), Vec::from_iter(1..=KNIGHTS));
    }

    let calls = Vec::from_iter(deeds.iter().map(|deed| deed.attempt(&node, false)));
    calls.into_iter().enumerate().for_each(|(number, call)| note(number, call.wait().unwrap()));
    let (mut purses, mut vaults) = ([PURSE; KNIGHTS as usize], [0; 2]);
    for Deed { way, from, to, gold, .. } in deeds {
        purses[from as usize - 1] -= gold;
        let payees = if matches!(way, Way::Donation) { &mut vaults[..] } else { &mut purses };
        payees[to as usize - 1] += gold;
    }
    let knights = Vec::from_iter((1..=KNIGHTS).map(|id| login(&node, id)));
    eventually(|| knights.iter().map(|knight| knight.read(|k| k.profile.gold)).eq(purses));
    let in_memory = knights.iter().flat_map(|knight| {
        knight.read(|k| k.swords.iter().map(|s| (s.owner, s.id)).collect::<Vec<_>>())
    });
    let in_memory = Vec::from_iter(in_memory);
    node.shutdown().wait().unwrap();
    assert_eq!(realm.query::<i64>("SELECT gold FROM player ORDER BY id"), purses);
    assert_eq!(realm.query::<i64>("SELECT gold FROM guild ORDER BY id"), vaults);
    assert_eq!(
        realm.query::<(i64, i64)>("SELECT owner, id FROM sword ORDER BY owner, id"),
        in_memory
    );
    assert_eq!(all_swords(), Vec::from_iter(1..=KNIGHTS));
}

#[test]
fn the_bank_conserves_gold_and_swords() {
    run_bank(&Realm::embedded(), Seed(1));
    run_bank(&Realm::with_redis(), Seed(2));
    run_bank(&Realm::with_servers(), Seed(3));
}
