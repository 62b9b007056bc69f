//! Which bucket a key belongs to, and which buckets should change. No I/O.

use std::ops::Range;

use itertools::Itertools;

use crate::board::key::Key;

/// Neighbouring buckets. Each holds the keys from its own low up to the next one's.
pub(super) struct Directory<B> {
    pub(super) lows: Vec<Key>,
    pub(super) buckets: Vec<B>,
    /// Where the last one ends.
    pub(super) end: Key,
}

impl<B> Directory<B> {
    pub(super) fn empty() -> Self {
        Self { lows: Vec::new(), buckets: Vec::new(), end: Key::LAST }
    }

    pub(super) fn route(&self, key: Key) -> Option<usize> {
        self.lows.partition_point(|low| *low <= key).checked_sub(1).filter(|_| key < self.end)
    }

    /// The keys that these buckets hold, or all keys while there are none.
    pub(super) fn span(&self, buckets: &Range<usize>) -> Range<Key> {
        let low = |bucket: usize| self.lows.get(bucket).copied();
        low(buckets.start).unwrap_or(Key::FIRST)..low(buckets.end).unwrap_or(self.end)
    }

    /// Puts `new` in the place of the buckets `old`, and returns those.
    pub(super) fn splice(&mut self, old: Range<usize>, new: Self) -> Vec<B> {
        self.lows.splice(old.clone(), new.lows);
        self.buckets.splice(old, new.buckets).collect()
    }

    /// The next buckets to build anew: one that is too large or lies across a bound, or else
    /// neighbours that are small and have no bound between them.
    pub(super) fn misfit(
        &self,
        sizes: &[u64],
        bounds: &[Key],
        max_size: u64,
    ) -> Option<Range<usize>> {
        let is_edge = |key: &Key| self.lows.binary_search(key).is_ok();
        let across =
            bounds.iter().find(|bound| !is_edge(bound)).and_then(|bound| self.route(*bound));
        if let Some(bucket) = across.or(sizes.iter().position(|size| *size > max_size)) {
            return Some(bucket..bucket + 1);
        }
        (0..sizes.len()).find_map(|first| {
            let mut together = sizes[first];
            let joining = (first + 1..sizes.len()).take_while(|&next| {
                together += sizes[next];
                together <= max_size / 2 && bounds.binary_search(&self.lows[next]).is_err()
            });
            joining.last().map(|last| first..last + 1)
        })
    }
}

/// Reads the field `lows` of a board's head.
pub(super) fn unpack_lows(bytes: &[u8]) -> Vec<Key> {
    let words = bytes.as_chunks().0.iter().map(|word| u64::from_be_bytes(*word));
    words.tuples().map(|words: (_, _, _, _, _)| Key::from_words(words.into())).collect()
}

/// Where to cut these positions so that the pieces have room to grow.
pub(super) fn cuts(positions: Range<u64>, max_size: u64) -> impl Iterator<Item = u64> {
    let size = positions.end.saturating_sub(positions.start);
    let pieces = if size > max_size { size.div_ceil(max_size * 3 / 4) } else { 1 };
    (1..pieces).map(move |piece| positions.start + size * piece / pieces)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(score: u64) -> Key {
        Key { score, ..Key::FIRST }
    }

    #[test]
    fn large_buckets_split_and_small_ones_merge_but_never_across_a_bound() {
        let lows = [0, 10, 20, 30].map(at).into();
        let directory = Directory { lows, buckets: vec![(); 4], end: Key::LAST };
        assert_eq!(directory.misfit(&[60, 100, 30, 30], &[], 100), None);
        assert_eq!(directory.misfit(&[1, 1, 101, 30], &[], 100), Some(2..3));
        assert_eq!(directory.misfit(&[60, 10, 10, 30], &[], 100), Some(1..4));
        assert_eq!(directory.misfit(&[60, 10, 10, 30], &[at(20)], 100), Some(2..4));
        assert_eq!(directory.misfit(&[60, 10, 10, 30], &[at(15)], 100), Some(1..2));
        assert_eq!(cuts(1000..1101, 100).collect::<Vec<_>>(), [1050]);
        assert_eq!(cuts(0..100, 100).count(), 0);
    }
}
