//! Ids for the new rows of one table, reserved ahead so that an update never waits for one.

use std::{collections::VecDeque, ops::Range};

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::error::{Error, Result};

/// The stock aimed at grows no further than this many blocks.
const MAX_BLOCKS: i64 = 64;

#[derive(Debug)]
pub(crate) struct IdPool {
    table: String,
    /// The auto-increment column.
    pub(crate) column: u16,
    /// How many ids to reserve at a time.
    block_size: i64,
    stock: Mutex<Stock>,
    low: Notify,
    restocked: Notify,
}

/// Reserved ids: every `step`th one of a range.
#[derive(Debug)]
pub(crate) struct IdBlock {
    pub(crate) range: Range<i64>,
    pub(crate) step: i64,
}

#[derive(Debug, Default)]
struct Stock {
    /// In ascending order.
    blocks: VecDeque<IdBlock>,
    count: i64,
    /// Less than this is low.
    aim: i64,
    ran_out: bool,
    /// Why the last reservation failed.
    failure: Option<Error>,
}

impl IdPool {
    pub(crate) fn new(table: &str, column: u16, block_size: i64) -> Self {
        let stock = Mutex::new(Stock { aim: block_size / 2 + 1, ..Stock::default() });
        let (low, restocked) = Default::default();
        Self { table: table.into(), column, block_size, stock, low, restocked }
    }

    /// An id that nothing else has or will be given. Each is higher than the one before.
    pub(crate) fn take(&self) -> Result<i64> {
        let mut stock = self.stock.lock();
        while let Some(block) = stock.blocks.front_mut() {
            if let Some(id) = block.range.next() {
                block.range.start = id.saturating_add(block.step);
                stock.count -= 1;
                self.report_if_low(&stock);
                return Ok(id);
            }
            stock.blocks.pop_front();
        }
        stock.ran_out = true;
        metrics::counter!("gamenode_id_shortages_total").increment(1);
        let shortage = format!("no id is at hand for a new row of {}", self.table);
        Err(match &stock.failure {
            Some(failure) => failure.clone().during(shortage),
            None => Error::unavailable(format_args!("{shortage}; more are being reserved")),
        })
    }

    /// Makes sure that an id which the game chose itself is never handed out.
    pub(crate) fn withdraw(&self, id: i64) {
        let mut stock = self.stock.lock();
        let holds = |IdBlock { range, step }: &IdBlock| {
            range.contains(&id) && (id - range.start) % step == 0
        };
        let Some(index) = stock.blocks.iter().position(holds) else { return };
        let IdBlock { range, step } = &mut stock.blocks[index];
        let rest = IdBlock { range: id.saturating_add(*step)..range.end, step: *step };
        range.end = id;
        stock.blocks.insert(index + 1, rest);
        stock.blocks.retain(|block| !block.range.is_empty());
        stock.count -= 1;
        self.report_if_low(&stock);
    }

    /// Takes the outcome of a reservation.
    pub(crate) fn restock(&self, reserved: Result<IdBlock>) {
        let mut stock = self.stock.lock();
        stock.failure = reserved.as_ref().err().cloned();
        if let Ok(block) = reserved {
            let span = (block.range.end - block.range.start).max(0).cast_unsigned();
            stock.count += span.div_ceil(block.step.cast_unsigned()).cast_signed();
            stock.blocks.push_back(block);
        }
        self.restocked.notify_waiters();
    }

    /// Keeps a larger stock from now on, for a game that uses ids quickly.
    pub(crate) fn aim_higher(&self) {
        let mut stock = self.stock.lock();
        stock.aim = (stock.aim + self.block_size).min(self.block_size * MAX_BLOCKS);
        self.report_if_low(&stock);
    }

    pub(crate) fn is_low(&self) -> bool {
        let stock = self.stock.lock();
        stock.count < stock.aim
    }

    pub(crate) async fn until_low(&self) {
        while !self.is_low() {
            self.low.notified().await;
        }
    }

    /// If somebody has found no id, waits for more. Says whether he should try again.
    pub(crate) async fn outlast_shortage(&self) -> bool {
        if !std::mem::take(&mut self.stock.lock().ran_out) {
            return false;
        }
        self.aim_higher();
        loop {
            let restocked = self.restocked.notified();
            if !self.is_low() || self.stock.lock().failure.is_some() {
                return !self.is_low();
            }
            restocked.await;
        }
    }

    fn report_if_low(&self, stock: &Stock) {
        if stock.count < stock.aim {
            self.low.notify_one();
        }
    }
}
