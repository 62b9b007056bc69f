//! Has callers who read from a store at the same time share one look-up. No I/O.

use std::{
    hash::Hash,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use crate::error::{Error, Result};

/// Nobody joins a look-up that has this many keys, which bounds what one holds in memory.
const FULL_KEYS: usize = 256;

/// One look-up runs at a time, and whoever comes meanwhile joins the next.
pub(crate) struct Lookups<K, V> {
    next: Mutex<Arc<Lookup<K, V>>>,
    /// Held while one runs. Has the last failure of the store.
    running: tokio::sync::Mutex<Option<Error>>,
    failures: AtomicU64,
}

struct Lookup<K, V> {
    keys: Mutex<HashSet<K>>,
    found: OnceCell<Result<Arc<HashMap<K, V>>>>,
}

impl<K, V> Default for Lookups<K, V> {
    fn default() -> Self {
        Self {
            next: Mutex::default(),
            running: tokio::sync::Mutex::default(),
            failures: AtomicU64::new(0),
        }
    }
}

impl<K, V> Default for Lookup<K, V> {
    fn default() -> Self {
        Self { keys: Mutex::default(), found: OnceCell::new() }
    }
}

impl<K: Clone + Eq + Hash, V> Lookups<K, V> {
    /// What `fetch`, this caller's or another's, found for `keys` and perhaps for more. It began
    /// after this call did, so it misses no earlier change.
    pub(crate) async fn share<F: Future<Output = Result<HashMap<K, V>>>>(
        &self,
        keys: Vec<K>,
        fetch: impl FnOnce(Vec<K>) -> F,
    ) -> Result<Arc<HashMap<K, V>>> {
        let lookup = {
            let mut next = self.next.lock();
            if next.keys.lock().len() >= FULL_KEYS {
                *next = Arc::default();
            }
            next.keys.lock().extend(keys);
            next.clone()
        };
        let failures_before = self.failures.load(Relaxed);
        let run = || async {
            let mut last_failure = self.running.lock().await;
            self.close(&lookup);
            // One look-up may try after a failure. More would each wait for the time-out in turn.
            if let Some(error) =
                last_failure.as_ref().filter(|_| self.failures.load(Relaxed) > failures_before + 1)
            {
                return Err(error.clone());
            }
            // Copied, because another caller takes over if this one is dropped.
            let keys = lookup.keys.lock().iter().cloned().collect();
            let found = fetch(keys).await;
            if let Some(error) = found.as_ref().err().filter(|error| error.is_retryable()) {
                *last_failure = Some(error.clone());
                self.failures.fetch_add(1, Relaxed);
            }
            found.map(Arc::new)
        };
        lookup.found.get_or_init(run).await.clone()
    }

    fn close(&self, lookup: &Arc<Lookup<K, V>>) {
        let mut next = self.next.lock();
        if Arc::ptr_eq(&next, lookup) {
            *next = Arc::default();
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::{
        FutureExt,
        future::{join, join_all},
    };
    use tokio::sync::Semaphore;

    use super::*;
    use crate::PlayerId;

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
                _ => Ok(ids.iter().map(|id| (*id, id.to_string())).collect()),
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

    #[test]
    fn a_crowd_does_not_queue_for_a_store_that_is_down() {
        let (lookups, tries) = (Lookups::<usize, ()>::default(), Mutex::new(0));
        let fetch = async |_| {
            *tries.lock() += 1;
            tokio::task::yield_now().await;
            Err(Error::unavailable("SQL is down"))
        };
        let callers = (0..20 * FULL_KEYS)
            .map(|key| tokio::task::unconstrained(lookups.share(vec![key], fetch)));
        let mut callers = Vec::from_iter(callers.map(Box::pin));
        callers.iter_mut().for_each(|caller| assert!(caller.now_or_never().is_none()));
        assert!(futures_executor::block_on(join_all(callers)).iter().all(Result::is_err));
        assert_eq!(*tries.lock(), 2);
        let recovered = lookups.share(vec![1], async |_| Ok(HashMap::default()));
        assert!(futures_executor::block_on(recovered).is_ok());
    }

    #[test]
    fn a_crowd_is_served_by_look_ups_of_a_bounded_size() {
        let (lookups, sizes) = (Lookups::default(), Mutex::new(Vec::new()));
        let fetch = async |keys: Vec<usize>| {
            sizes.lock().push(keys.len());
            tokio::task::yield_now().await;
            Ok(keys.into_iter().map(|key| (key, ())).collect())
        };
        let callers = (0..2 * FULL_KEYS + 2).map(|key| lookups.share(vec![key], fetch));
        for (key, found) in futures_executor::block_on(join_all(callers)).into_iter().enumerate() {
            assert!(found.unwrap().contains_key(&key));
        }
        let sizes = sizes.into_inner();
        assert!(sizes.len() < 10 && sizes.iter().all(|size| *size <= FULL_KEYS), "{sizes:?}");
    }
}
