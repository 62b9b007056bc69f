//! Has the callers who wait for nicknames share one look-up. No I/O.

use std::sync::Arc;

use foldhash::HashSet;
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use super::details::Texts;
use crate::{data::PlayerId, error::Result};

/// One look-up runs at a time, and whoever comes meanwhile joins the next.
#[derive(Default)]
pub(super) struct Lookups {
    next: Mutex<Arc<Lookup>>,
    running: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Lookup {
    ids: Mutex<HashSet<PlayerId>>,
    found: OnceCell<Result<Arc<Texts>>>,
}

impl Lookups {
    /// What `fetch`, this caller's or another's, found for `ids` and perhaps for more. It began
    /// after this call did, so it misses no earlier change.
    pub(super) async fn share<F: Future<Output = Result<Texts>>>(
        &self,
        ids: Vec<PlayerId>,
        fetch: impl FnOnce(Vec<PlayerId>) -> F,
    ) -> Result<Arc<Texts>> {
        let lookup = {
            let next = self.next.lock();
            next.ids.lock().extend(ids);
            next.clone()
        };
        let run = || async {
            let _one_at_a_time = self.running.lock().await;
            *self.next.lock() = Arc::default();
            // Copied, because another caller takes over if this one is dropped.
            let ids = lookup.ids.lock().iter().copied().collect();
            fetch(ids).await.map(Arc::new)
        };
        lookup.found.get_or_init(run).await.clone()
    }
}

#[cfg(test)]
mod tests {
    use futures_util::{FutureExt, future::join};
    use tokio::sync::Semaphore;

    use super::*;
    use crate::Error;

    #[test]
    fn callers_share_the_next_look_up_and_never_the_running_one() {
        let (lookups, answers, asked) =
            (Lookups::default(), Semaphore::new(0), Mutex::new(Vec::new()));
        let fetch = async |mut ids: Vec<PlayerId>| {
            ids.sort_unstable();
            asked.lock().push(ids.clone());
            answers.acquire().await.unwrap().forget();
            match ids[..] {
                [1] => Err(Error::unavailable("SQL is down")),
                _ => Ok(ids.iter().map(|id| (*id, id.to_string().into())).collect()),
            }
        };
        let [mut first, mut second, mut third, mut fourth] =
            [1, 2, 3, 1].map(|id| Box::pin(lookups.share(vec![id], fetch)));
        for caller in [&mut first, &mut second, &mut third, &mut fourth] {
            assert!(caller.now_or_never().is_none());
        }
        answers.add_permits(1);
        assert!(first.now_or_never().unwrap().is_err());
        assert!((&mut second).now_or_never().is_none());
        drop(second);

        answers.add_permits(1);
        let (third, fourth) = futures_executor::block_on(join(third, fourth));
        assert_eq!((&*third.unwrap()[&3], &*fourth.unwrap()[&1]), ("3", "1"));
        assert_eq!(*asked.lock(), [vec![1], vec![1, 2, 3], vec![1, 2, 3]]);
    }
}
