//! A key as a zset's score and member, which Redis sorts as the board does.
//!
//! Members are binary because Redis keeps up to 14 bytes in half the memory that 15 take.

use smallvec::SmallVec;

use crate::board::key::{Key, Scale, id_word, number, word};

const REACHED_BYTES: usize = 7;

pub(super) type Member = SmallVec<[u8; 40]>;

/// The score as Redis takes it, and the member. `key` need not be a player's.
pub(super) fn encode(scale: Scale, key: Key) -> (f64, Member) {
    let mut member = Member::new();
    let mut score = 0.0;
    if scale.divided {
        member.extend_from_slice(&key.division.to_be_bytes());
        member.extend_from_slice(&key.score.to_be_bytes());
    } else {
        score = number(key.score.clamp(word(f64::NEG_INFINITY), word(f64::INFINITY)));
    }
    if scale.subscore_order.is_some() {
        member.extend_from_slice(&key.subscore.to_be_bytes());
    }
    let reached = key.reached.min((1 << (8 * REACHED_BYTES)) - 1);
    member.extend_from_slice(&reached.to_be_bytes()[8 - REACHED_BYTES..]);

    // The length goes first, so that short ids sort before long ones, and negative ones before all.
    let id = key.player();
    let length = (8 - id.leading_zeros() as usize / 8).max(1);
    member.push(if id < 0 { 0 } else { length as u8 });
    member.extend_from_slice(&id.to_be_bytes()[8 - length..]);
    (score, member)
}

pub(super) fn decode(scale: Scale, score: f64, mut member: &[u8]) -> Option<Key> {
    let mut take = |length: usize| member.split_off(..length).map(big_endian);
    let (division, score) =
        if scale.divided { (take(8)?, take(8)?) } else { (0, word(score + 0.0)) };
    let subscore = if scale.subscore_order.is_some() { take(8)? } else { 0 };
    let (reached, _length) = (take(REACHED_BYTES)?, take(1)?);
    Some(Key { division, score, subscore, reached, id: id_word(big_endian(member).cast_signed()) })
}

fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |number, byte| number << 8 | u64::from(*byte))
}

#[cfg(test)]
mod tests {
    use itertools::iproduct;

    use super::*;
    use crate::{board::Division, config::Order};

    #[test]
    fn members_sort_as_their_keys_and_read_back() {
        let orders = [Order::Ascending, Order::Descending];
        let numbers = [-1e300, -1.5, 0.0, 5e-324, 2.0];
        let ids = [i64::MIN, -1, 0, 255, 256, 100_000_000, i64::MAX];
        for (order, subscore_order, divided) in
            iproduct!(orders, [None, Some(Order::Ascending)], [false, true])
        {
            let scale = Scale { order, subscore_order, divided };
            let mut keys: Vec<_> = iproduct!([0, 9], numbers, numbers, [0, 1 << 51], ids)
                .map(|(division, score, subscore, reached, id)| {
                    scale.key(id, Division::from(division), (score, subscore), reached)
                })
                .collect();
            keys.sort();
            assert!(keys.iter().map(|key| encode(scale, *key)).is_sorted());
            for key in keys {
                let (score, member) = encode(scale, key);
                assert_eq!(decode(scale, score, &member), Some(key));
            }
        }
    }
}
