//! Runs a transaction again when it lost to another one, so that no caller hears of it.
//!
//! MySQL breaks a deadlock by rolling one side back, and even two inserts of one key can deadlock.
//! Background work needs none of this: it tries again after any failure.

use std::time::Duration;

use super::Sql;
use crate::{
    data::Value,
    error::{Error, ErrorKind, Result},
};

const ATTEMPTS: u32 = 16;
/// Grows with each attempt, which gives the winner time to commit.
const PAUSE: Duration = Duration::from_millis(1);

/// Runs a transaction, and again if MySQL rolled it back to end a deadlock.
pub(crate) async fn despite_deadlocks<T, F: Future<Output = Result<T>>>(
    transaction: impl FnMut() -> F,
) -> Result<T> {
    repeat_while(is_deadlock, transaction).await
}

/// Runs a transaction that adds rows, and again if another one added the same rows first.
pub(crate) async fn racing<T, F: Future<Output = Result<T>>>(
    transaction: impl FnMut() -> F,
) -> Result<T> {
    repeat_while(|error| error.kind() == ErrorKind::Conflict || is_deadlock(error), transaction)
        .await
}

impl Sql {
    /// Runs the statements in one transaction, despite deadlocks.
    pub(crate) async fn write(&self, statements: &[(&str, &[Value])]) -> Result<()> {
        despite_deadlocks(|| async {
            let txn = self.begin().await?;
            for &(text, values) in statements {
                txn.execute(text, values.to_vec()).await?;
            }
            txn.commit().await
        })
        .await
    }
}

async fn repeat_while<T, F: Future<Output = Result<T>>>(
    has_lost: fn(&Error) -> bool,
    mut transaction: impl FnMut() -> F,
) -> Result<T> {
    let mut attempt = 1;
    loop {
        // Boxed, or the callers' futures nest deeper than the compiler allows.
        match Box::pin(transaction()).await {
            Err(error) if has_lost(&error) && attempt < ATTEMPTS => {}
            Err(error) if has_lost(&error) => return Err(Error::unavailable(error)),
            outcome => return outcome,
        }
        tokio::time::sleep(PAUSE * (attempt - 1)).await;
        attempt += 1;
    }
}

fn is_deadlock(error: &Error) -> bool {
    error.is_retryable() && error.to_string().contains("1213 (40001)")
}
