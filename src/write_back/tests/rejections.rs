//! What SQL rejects is parked, with exactly the changes that depend on it.

use super::*;
use crate::{
    error::ErrorKind,
    write_back::{Frozen, Parking},
};

/// Does what a node does once it has stopped the frozen players.
async fn settle(game: &Game) -> Parking {
    let txn = game.seat.sql.begin().await.unwrap();
    for player in Frozen::unsettled(&txn, game.seat.number).await.unwrap() {
        assert!(player.advance(&txn).await.unwrap());
    }
    txn.commit().await.unwrap();
    Parking::open(&game.database.config).await.unwrap()
}

#[tokio::test]
async fn a_rejected_change_holds_back_its_players_and_their_partners_only() {
    Game::in_each_dialect(async |mut game| {
        let mut changes: Vec<_> = (1..=40).map(|gold| vec![set_gold(gold % 4 + 1, gold)]).collect();
        changes.extend([
            vec![set_gold(1, 100), new_thing(1, 10, 0, Some(77))],
            vec![set_gold(2, 101)],
            vec![set_gold(2, 102), set_gold(1, 103)],
            vec![set_gold(3, 104)],
            vec![set_gold(2, 105)],
        ]);
        game.commit(&changes).await;
        assert_eq!(game.gold().await, [40, 101, 104, 39]);
        game.commit(&[vec![set_gold(3, 106), set_gold(2, 107)], vec![set_gold(4, 108)]]).await;
        assert_eq!(game.gold().await, [40, 101, 104, 108]);

        let early = Parking::open(&game.database.config).await.unwrap().discard("hero", 1).await;
        assert_eq!(early.unwrap_err().kind(), ErrorKind::Unavailable);
        let parking = settle(&game).await;
        let [group] = &parking.list().await.unwrap()[..] else { panic!("not one group") };
        assert_eq!(group.players.iter().map(|player| player.id).collect::<Vec<_>>(), [1, 2, 3]);
        assert!(group.players[0].reason.to_lowercase().contains("foreign key"), "{group:?}");
        assert_eq!(group.players[2].reason, "he shares a change with hero 2, who is frozen");
        assert_eq!(group.changes.len(), 4);
        assert_eq!(group.changes[2], ["update hero (id=2) gold=105"]);

        assert_eq!(parking.retry("hero", 4).await.unwrap_err().kind(), ErrorKind::NotFound);
        assert_eq!(parking.retry("hero", 3).await.unwrap_err().kind(), ErrorKind::Invalid);
        assert_eq!(game.gold().await, [40, 101, 104, 108]);
        game.commit(&[vec![new_thing(4, 77, 0, None)]]).await;
        assert_eq!(parking.retry("hero", 3).await.unwrap(), *group);
        assert_eq!(game.gold().await, [103, 107, 106, 108]);
        assert_eq!(parking.list().await.unwrap(), []);
    })
    .await;
}

#[tokio::test]
async fn a_vanished_row_a_check_and_a_taken_key_each_freeze_their_own_player() {
    Game::in_each_dialect(async |mut game| {
        game.commit(&[vec![new_thing(1, 10, 0, None)]]).await;
        game.database.execute("DELETE FROM thing").await;
        let shift = op(THING, 1, 10, Edit::Update([(3, Value::Int(1))].into_iter().collect()));
        game.commit(&[
            vec![set_gold(1, 5), shift],
            vec![set_gold(2, -1)],
            vec![set_gold(3, 7), new_thing(3, 11, 0, None)],
            vec![set_gold(4, 8), new_thing(4, 11, 0, None)],
        ])
        .await;
        assert_eq!(game.gold().await, [0, 0, 7, 0]);
        assert_eq!(game.numbers("SELECT owner FROM thing").await, [3]);

        let parking = settle(&game).await;
        let discarded = parking.discard("hero", 1).await.unwrap();
        assert!(discarded.players[0].reason.contains("has been deleted"), "{discarded:?}");
        let left = parking.list().await.unwrap();
        assert_eq!(left.iter().map(|group| group.players[0].id).collect::<Vec<_>>(), [2, 4]);
        assert_eq!(game.gold().await, [0, 0, 7, 0]);
    })
    .await;
}

#[tokio::test]
async fn a_missing_column_makes_changes_wait_and_freezes_nobody() {
    Game::in_each_dialect(async |mut game| {
        game.commit(&[vec![new_thing(1, 10, 0, None), set_gold(1, 1)]]).await;
        game.database.execute("ALTER TABLE hero RENAME COLUMN luck TO fate").await;
        let lucky = op(HERO, 1, 1, Edit::Update([(2, Value::Float(0.5))].into_iter().collect()));
        let batch = game.batch(&[vec![lucky, set_gold(1, 2)]]);
        let error = batch.commit(&game.seat).await.unwrap_err();
        assert!(error.is_retryable() && error.to_string().contains("hero.luck"), "{error}");
        game.database.execute("ALTER TABLE hero RENAME COLUMN fate TO luck").await;
        batch.commit(&game.seat).await.unwrap();
        assert_eq!(game.gold().await, [2, 0, 0, 0]);
    })
    .await;
}

#[tokio::test]
async fn a_rejection_of_the_whole_transaction_tears_nothing_and_passes_once_mended() {
    for (cause, cure) in [
        (
            "CREATE TRIGGER veto BEFORE INSERT ON thing \
             BEGIN SELECT RAISE(ROLLBACK, 'vetoed'); END",
            "DROP TRIGGER veto",
        ),
        (
            "ALTER TABLE thing ADD COLUMN maker BIGINT REFERENCES hero (id) DEFERRABLE INITIALLY \
             DEFERRED; CREATE TRIGGER sign AFTER INSERT ON thing \
             BEGIN UPDATE thing SET maker = 9; END",
            "DROP TRIGGER sign",
        ),
    ] {
        let mut game = Game::new(Database::sqlite().await).await;
        game.database.execute(cause).await;
        let batch =
            game.batch(&[vec![set_gold(1, 5), new_thing(1, 10, 0, None)], vec![set_gold(2, 6)]]);
        let error = batch.commit(&game.seat).await.unwrap_err().to_string();
        assert!(error.contains("vetoed") || error.contains("FOREIGN KEY"), "{error}");
        assert_eq!(game.gold().await, [0; 4]);
        game.database.execute(cure).await;
        batch.commit(&game.seat).await.unwrap();
        assert_eq!(game.gold().await, [5, 6, 0, 0]);
    }
}
