//! The rules of the demo's little game. They know nothing of the node.

use fastrand::Rng;
use gamenode::{
    PlayerId,
    starter::{Hero, item},
};

const POTION_PRICE_GOLD: i64 = 40;
const POTION_KINDS: i32 = 4;

/// Something that a player does.
#[derive(Clone, Copy)]
pub(super) enum Action {
    Fight { exp: i64, gold: i64 },
    BuyPotion { kind: i32 },
    DrinkPotion { kind: i32 },
    FinishRace { points: i64 },
}

pub(super) fn newcomer(id: PlayerId) -> Hero {
    const MOODS: [&str; 12] = [
        "Brave", "Sly", "Merry", "Grim", "Swift", "Calm", "Wild", "Wise", "Lucky", "Bold", "Quiet",
        "Rusty",
    ];
    const BEASTS: [&str; 12] = [
        "Otter", "Falcon", "Badger", "Lynx", "Heron", "Panda", "Viper", "Moose", "Gecko", "Raven",
        "Tiger", "Koi",
    ];
    let mut dice = Rng::with_seed(id.cast_unsigned());
    let (mood, beast) = (MOODS[dice.usize(..MOODS.len())], BEASTS[dice.usize(..BEASTS.len())]);
    Hero::new(format!("demo-{id:08}"), format!("{mood}{beast}{}", dice.u8(10..100))).with_id(id)
}

impl Action {
    pub(super) fn choose(dice: &mut Rng) -> Self {
        let kind = dice.i32(1..=POTION_KINDS);
        match dice.u8(..10) {
            0..6 => Self::Fight { exp: dice.i64(10..120), gold: dice.i64(0..20) },
            6 => Self::BuyPotion { kind },
            7 => Self::DrinkPotion { kind },
            _ => Self::FinishRace { points: dice.i64(1..1000) * dice.i64(1..100) },
        }
    }

    /// Changes the hero, if the rules allow it, and says whether they do.
    pub(super) fn apply(self, hero: &mut Hero) -> bool {
        let profile = &mut hero.profile;
        match self {
            Self::Fight { exp, gold } => {
                profile.gold += gold;
                profile.exp += exp;
                while profile.exp >= 100 * i64::from(profile.level) {
                    profile.exp -= 100 * i64::from(profile.level);
                    profile.level += 1;
                }
            }
            Self::BuyPotion { kind } => {
                if profile.gold < POTION_PRICE_GOLD {
                    return false;
                }
                profile.gold -= POTION_PRICE_GOLD;
                let stack = item::Model { player_id: profile.id, item_id: kind, count: 0 };
                hero.items.get_or_insert(stack).count += 1;
            }
            Self::DrinkPotion { kind } => {
                let Some(stack) = hero.items.get_mut(kind) else { return false };
                stack.count -= 1;
                if stack.count == 0 {
                    hero.items.remove(kind);
                }
            }
            Self::FinishRace { .. } => {}
        }
        true
    }
}
