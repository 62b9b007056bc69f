//! A game on the generated code. The test compiles it, with a `values.rs` made from `columns.rs`.

mod generated;

use std::{fmt::Debug, str::FromStr, time::Duration};

use gamenode::{Config, ErrorKind, Node, Player, Result, sea_orm::prelude::*};
use generated::{
    CharData,
    entities::{char, gem, item, match_table, order, sea_orm_active_enums::*},
};

include!("values.rs");

fn p<T: FromStr<Err: Debug>>(text: &str) -> T {
    text.parse().unwrap()
}

fn item(slot: u8, count: i32) -> item::Model {
    item::Model { slot, count, ..Default::default() }
}

fn main() -> Result<()> {
    let mut config = Config::load("generated/node.toml")?;
    config.write_back.quiet_delay = Duration::from_secs(3600);
    config.write_back.max_delay = Duration::from_secs(3600);
    let node = Node::builder(config).players::<CharData>().start().wait()?;
    let playing = std::env::args().any(|argument| argument == "play");
    if playing {
        create(&node)?;
    }
    let login = |id| node.players::<CharData>().login(id).wait();
    let heroes = (1..=6).map(login).collect::<Result<Vec<_>>>()?;
    if playing {
        play(&heroes)?;
    }
    for hero in &heroes {
        println!("{:?}", hero.read(CharData::clone));
    }
    if playing {
        // The test kills the process here.
        std::io::stdin().lines().next();
    }
    node.shutdown().wait()
}

fn create(node: &Node) -> Result<()> {
    let mut hero = CharData::default();
    let fresh = &hero.char;
    assert_eq!((fresh.order, fresh.r#type, fresh.等级), (-3, CharType::Npc, 1));
    assert_eq!((&*fresh.self_column, &*fresh.column_2nd_name), ("007", "it's"));
    assert_eq!((fresh.last_login, fresh.slot_1), (DateTime::MIN, p("1.5")));
    assert_eq!((&*fresh.slot1_2, fresh.gen_column, fresh.speed), (&b"ab"[..], 5, 1.5));

    hero.char.name = "ADÄ".into();
    let taken = node.players().create(hero.clone()).wait().unwrap_err();
    assert_eq!(taken.kind(), ErrorKind::Conflict);
    assert!(taken.to_string().contains("name"), "{taken}");

    (hero.char.guid, hero.char.name) = (6, "new".into());
    set_values(&mut hero.char);
    hero.item = [item(0, 61), item(1, 62)].into();
    hero.item.insert(item(2, 63));
    assert_eq!(node.players().create(hero).wait()?, 6);
    Ok(())
}

/// Players 1 and 3 begin with NULLs, and 2, 4 and 5 with the values.
fn play(heroes: &[Player<CharData>]) -> Result<()> {
    let rename = heroes[1].update(|hero| hero.char.name = "ada ".into());
    assert_eq!(rename.wait().unwrap_err().kind(), ErrorKind::Conflict);
    for (column, misfit) in misfits() {
        let error = heroes[0].update(move |hero| misfit(&mut hero.char)).wait().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Invalid, "{column}");
        assert!(error.to_string().starts_with(&format!("char.{column} ")), "{error}");
    }

    // The same columns change in all four, so that one statement has both values and NULLs.
    for (index, hero) in heroes[..4].iter().enumerate() {
        let edit = if index % 2 == 0 { set_values } else { set_nulls };
        hero.update(move |hero| edit(&mut hero.char)).wait()?;
    }
    let stored = heroes[4].read(|hero| hero.char.clone());
    for index in [0, 2, 5] {
        heroes[index].read(|hero| assert_same_values(&hero.char, &stored));
    }
    let floats = (1..200).map(|step| f64::from(step) / 145.0).collect::<Json>();
    heroes[4].update(|hero| hero.char.floats = Some(floats)).wait()?;
    assert!(heroes[4].read(|hero| hero.char.changed) > stored.changed);

    let ada = &heroes[0];
    let sword = ada.update(|hero| -> Result<u64> {
        let sword = hero.item.add(item(3, 14))?.id;
        hero.gem.insert(gem::Model { char_id: 0, item_id: sword, socket: 1 });
        let at = p("2026-05-06T07:08:09.123456789");
        hero.match_table.insert(match_table::Model { char_id: 0, at, won: 2 });
        hero.order = Some(order::Model { guid: 0, desc: "two swords".into() });
        Ok(sword)
    });
    assert!(sword.wait()? > 3);
    ada.update(|hero| hero.match_table.iter_mut().for_each(|played| played.won += 1)).wait()?;
    let swap = ada.update(|hero| {
        hero.item.get_mut(1).unwrap().slot = 1;
        hero.item.get_mut(2).unwrap().slot = 0;
    });
    swap.wait()?;
    // Its gem goes with it.
    ada.update(|hero| drop(hero.item.remove(3))).wait()?;
    heroes[1].update(|hero| hero.order = None).wait()
}
