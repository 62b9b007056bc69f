//! The ledger beside a journal that forgets, and an SQL that lags.

use std::sync::Arc;

use crate::{data::Frame, fixtures::seeded, journal::ledger::Ledger};

#[test]
fn a_waiter_is_released_exactly_when_one_of_the_stores_has_all_its_frames() {
    let mut random = seeded();
    // The largest makes an append stop short.
    let bodies = [1, 100, 3 << 20].map(|length| Arc::new(vec![0; length]));
    for _ in 0..3000 {
        let mut ledger = Ledger::new();
        // The last frame that was made, that each store has, and that the writer was given.
        let (mut made, mut journal, mut sql, mut forwarded) = (0, 0, 0, 0);
        let (mut sizes, mut waiting) = (Vec::new(), Vec::new());
        for waiter in 0..100 {
            match random.u8(0..8) {
                0..3 => {
                    let frame = |_| {
                        made += 1;
                        let bytes = random.choice(&bodies).unwrap().clone();
                        sizes.push(bytes.len());
                        Frame { number: made, bytes }
                    };
                    ledger.add((0..waiter % 3).map(frame).collect(), Some(waiter));
                    waiting.push((made, waiter));
                }
                3 | 4 => {
                    let append = ledger.next_append();
                    let first = journal.max(sql) + 1;
                    assert!(append.frames.iter().map(|f| f.number).eq(first..=append.through));
                    assert_eq!((append.frames.is_empty(), append.committed), (first > made, sql));
                    // The call may fail.
                    if random.bool() {
                        journal = append.through;
                        ledger.journal_ends_at(journal);
                    }
                }
                5 => {
                    journal = random.u64(0..=journal);
                    ledger.journal_ends_at(journal);
                }
                6 => {
                    let frames = ledger.take_unforwarded();
                    assert!(frames.iter().map(|frame| frame.number).eq(forwarded + 1..=made));
                    forwarded = made;
                }
                _ => {
                    let next = random.u64(sql..=forwarded);
                    let freed: usize = sizes[sql as usize..next as usize].iter().sum();
                    assert_eq!(ledger.sql_has(next), freed);
                    sql = next;
                }
            }
            let safe = journal.max(sql);
            let due = waiting.extract_if(.., |(frame, _)| *frame <= safe).map(|(_, waiter)| waiter);
            assert!(std::iter::from_fn(|| ledger.pop_safe()).eq(due));
            assert_eq!(ledger.has_unjournaled(), safe < made);
        }
    }
}
