//! The actor that applies acknowledged scores to the boards.

use std::sync::Arc;

use actix::{ArbiterHandle, prelude::*};
use futures_util::TryStreamExt;
use parking_lot::RwLock;
use sea_orm::{Statement, StreamTrait};

use super::{
    BoardEvent, Rules,
    index::{Index, IndexBuilder},
    rules::{BoardRules, SEASON},
    scores::Standing,
};
use crate::{
    clock::Clock,
    data::PlayerId,
    error::Result,
    pending::Ack,
    store::{Redis, Sql},
};

/// Changes that are safe. Their callers are answered once the boards show them.
#[derive(Default)]
pub(crate) struct Publish {
    pub(crate) events: Vec<BoardEvent>,
    pub(crate) acks: Vec<Ack>,
}

impl Publish {
    pub(crate) fn is_empty(&self) -> bool {
        self.events.is_empty() && self.acks.is_empty()
    }
}

impl Message for Publish {
    type Result = ();
}

/// What the boards need from the node.
pub(crate) struct BoardsSetup {
    pub(crate) rules: Arc<Rules>,
    pub(crate) sql: Sql,
    pub(crate) redis: Option<Redis>,
    pub(crate) clock: Clock,
    pub(crate) play_thread: ArbiterHandle,
    pub(crate) store_thread: ArbiterHandle,
}

/// The running boards of a node.
pub(crate) struct Boards {
    pub(super) setup: BoardsSetup,
    pub(super) indexes: Arc<[RwLock<Index<4>>]>,
    pub(crate) coordinator: Recipient<Publish>,
}

struct RankCoordinator {
    indexes: Arc<[RwLock<Index<4>>]>,
}

impl Boards {
    pub(crate) async fn start(setup: BoardsSetup) -> Result<Self> {
        let mut indexes = Vec::new();
        for board in &setup.rules.boards {
            indexes.push(RwLock::new(load(&setup, board).await?));
        }
        let indexes: Arc<[_]> = indexes.into();
        let actor = RankCoordinator { indexes: indexes.clone() };
        let coordinator =
            RankCoordinator::start_in_arbiter(&setup.play_thread, |_| actor).recipient();
        Ok(Self { setup, indexes, coordinator })
    }
}

async fn load(setup: &BoardsSetup, board: &BoardRules) -> Result<Index<4>> {
    let (reader, _) = setup.sql.pools();
    let text =
        "SELECT player, score, subscore, reached FROM game_ranking WHERE board = ? AND season = ?";
    let values = [board.name.as_str().into(), SEASON.into()];
    let statement = Statement::from_sql_and_values(reader.get_database_backend(), text, values);
    let mut rows = reader.stream_raw(statement).await?;
    let mut builder = IndexBuilder::<4>::default();
    while let Some(row) = rows.try_next().await? {
        let (player, score, subscore, reached_micros) = row.try_get_many_by_index()?;
        setup.clock.witness(reached_micros);
        builder.push(key(player, Standing { score, subscore, reached_micros }));
    }
    Ok(builder.finish())
}

const SIGN: u64 = 1 << 63;

fn key(player: PlayerId, standing: Standing) -> [u64; 4] {
    let (reached, id) = (standing.reached_micros.cast_unsigned(), player.cast_unsigned());
    [
        descending(standing.score.to_bits()),
        descending(standing.subscore.to_bits()),
        reached,
        id ^ SIGN,
    ]
}

pub(super) fn id_word(player: PlayerId) -> u64 {
    player.cast_unsigned() ^ SIGN
}

pub(super) fn read_key(key: &[u64; 4]) -> (PlayerId, f64) {
    ((key[3] ^ SIGN).cast_signed(), f64::from_bits(descending(key[0])))
}

/// Maps a double's bits to a word that sorts highest first, and back.
fn descending(bits: u64) -> u64 {
    if bits & SIGN == 0 { bits ^ !SIGN } else { bits }
}

impl Actor for RankCoordinator {
    type Context = Context<Self>;
}

impl Handler<Publish> for RankCoordinator {
    type Result = ();

    fn handle(&mut self, publish: Publish, _: &mut Context<Self>) {
        for (board, index) in (0..).zip(self.indexes.iter()) {
            let mut locked = None;
            for event in publish.events.iter().filter(|event| event.board == board) {
                let index = locked.get_or_insert_with(|| index.write());
                match event.new {
                    Some(standing) => index.set(key(event.player, standing)),
                    None => index.remove(id_word(event.player)),
                };
            }
        }
        publish.acks.into_iter().for_each(Ack::release);
    }
}
