//! A brief look at each public operation, on each store, on usual and unusual shapes of data.
//!
//! A line has the rate through the async API and from a synchronous loop, and how long the
//! write-back then took. The result is the line whose lower rate is the least share of the usual
//! shape's. `GAMENODE_BENCH_ONLY` keeps the lines that have all its words, as in `"mysql hot"`.

mod operations;
mod states;
#[cfg(feature = "serve")]
mod streamed;
mod survey;

use std::collections::HashMap;

use gamenode::{
    Config, Node, PlayerId,
    config::{BoardConfig, Ties},
    starter::Hero,
};

use self::{
    operations::Gift,
    states::{ManyTables, State, Wide},
    survey::Survey,
};
use crate::{
    Case,
    harness::{log_in, populate, report_rates, row_count},
    stores::Stores,
};

pub(crate) const CASES: &[Case] = &[
    ("shapes", run),
    #[cfg(feature = "serve")]
    ("grpc-shapes", streamed::run),
];

/// Of online players. As many again are offline.
const USUAL_PLAYERS: PlayerId = 5000;
const WRITES: &str = "update durable trade look-offline login logout create";

/// The names of operations, and the lower rate of each.
type Rates = Vec<(&'static str, f64)>;

#[derive(Clone, Copy)]
struct Shape {
    name: &'static str,
    /// Which operations it changes the cost of. `None` is all of them.
    operations: Option<&'static str>,
    /// A factor on the number of players.
    size: PlayerId,
    /// Whether every call is for the same player.
    hot: bool,
    /// The score on the `level` board, of a random number from 1 to a million.
    level: fn(i32) -> i32,
    configure: fn(&mut Config),
    survey: fn(Shape, &str, Config, String) -> Rates,
}

const USUAL: Shape = Shape {
    name: "usual",
    operations: None,
    size: 1,
    hot: false,
    level: |random| random % 100,
    configure: |_| (),
    survey: survey::<Hero>,
};

const TENFOLD: Shape = Shape { name: "tenfold", size: 10, ..USUAL };

const SHAPES: [Shape; 7] = [
    USUAL,
    TENFOLD,
    Shape { name: "hot", operations: Some("update durable score trade ask"), hot: true, ..USUAL },
    Shape { name: "wide", operations: Some(WRITES), survey: survey::<Wide>, ..USUAL },
    Shape { name: "tables", operations: Some(WRITES), survey: survey::<ManyTables>, ..USUAL },
    Shape {
        name: "boards",
        operations: Some("update durable login create"),
        configure: |config| {
            let level = config.boards["level"].clone();
            let copy = |number| (format!("level-{number}"), level.clone());
            config.boards.extend((1..16).map(copy));
        },
        ..USUAL
    },
    Shape {
        name: "skewed",
        operations: Some("update place ranking around"),
        level: |random| 1_000_000 / random,
        configure: |config| {
            let level: &mut BoardConfig = config.boards.get_mut("level").unwrap();
            level.ties = Ties::Shared;
        },
        ..USUAL
    },
];

fn run(name: &str) {
    let mut worst = (f64::INFINITY, String::new(), 0.0, 0.0);
    for store in Stores::KINDS {
        let mut usual = HashMap::new();
        for shape in SHAPES {
            let label = format!("{store} {}", shape.name);
            if !operations::NAMES.split(' ').any(|operation| shape.wants(&label, operation)) {
                continue;
            }
            let stores = Stores::start(store);
            let (config, url) = (stores.config(), stores.database_url());
            let mut shares = String::new();
            for (operation, rate) in (shape.survey)(shape, &label, config, url) {
                if shape.name == USUAL.name {
                    usual.insert(operation, rate);
                    continue;
                }
                let Some(&baseline) = usual.get(operation) else { continue };
                shares += &format!(" {operation}={:.2}", rate / baseline);
                if rate / baseline < worst.0 {
                    worst = (rate / baseline, format!("{label} {operation}"), rate, baseline);
                }
            }
            if !shares.is_empty() {
                println!("  {label} against usual:{shares}");
            }
        }
    }
    if worst.0.is_finite() {
        println!("  the worst gap: {}", worst.1);
        report_rates(name, worst.2, worst.3);
    }
}

impl Shape {
    fn wants(&self, label: &str, operation: &str) -> bool {
        let only = std::env::var("GAMENODE_BENCH_ONLY").unwrap_or_default();
        let is_in_line = |word| word == operation || label.split(' ').any(|known| known == word);
        self.operations.is_none_or(|names| names.split(' ').any(|name| name == operation))
            && only.split_whitespace().all(is_in_line)
    }

    fn newcomer<S: State>(&self, id: PlayerId) -> S {
        let random = fastrand::Rng::with_seed(id.cast_unsigned()).i32(1..=1_000_000);
        let mut state = S::new(id);
        state.profile_mut().level = (self.level)(random);
        state
    }
}

fn survey<S: State>(shape: Shape, label: &str, mut config: Config, database_url: String) -> Rates {
    (shape.configure)(&mut config);
    let builder = Node::builder(config).players::<S>().command::<Gift<S>>().create_tables();
    let (node, count) = (builder.start().wait().unwrap(), row_count(USUAL_PLAYERS) * shape.size);
    populate(&node.players(), 2 * count, |id| shape.newcomer::<S>(id));
    let mut survey = Survey::new(shape, label, node.clone(), database_url);
    operations::run(&mut survey, &node, &log_in::<S>(&node, count));
    node.shutdown().wait().unwrap();
    survey.rates
}
