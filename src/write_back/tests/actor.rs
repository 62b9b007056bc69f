//! The `MySqlWriterActor` alone, through its mailbox.

use std::time::Duration;

use actix::{Actor, Addr};
use tokio::sync::watch;

use super::*;
use crate::{
    config::WriteBackConfig,
    fixtures::in_system,
    write_back::{Frames, MySqlWriterActor},
};

const NEVER: Duration = Duration::from_secs(3600);

fn start(game: &Game, delay: Duration) -> (Addr<MySqlWriterActor>, watch::Receiver<u64>) {
    let (committed, commits) = watch::channel(0);
    let config = WriteBackConfig { quiet_delay: delay, max_delay: delay };
    (MySqlWriterActor::new(game.seat.clone(), config, committed).start(), commits)
}

fn gold_frames(game: &mut Game, gold: i64, urgent: bool) -> Frames {
    Frames { frames: vec![game.frame(&[vec![set_gold(1, gold)]])], urgent }
}

#[test]
fn frames_wait_until_one_is_urgent_and_become_one_write() {
    in_system(async {
        let mut game = Game::new(Database::sqlite().await).await;
        let count = "CREATE TRIGGER tally AFTER UPDATE OF gold ON hero \
                     BEGIN UPDATE hero SET extra = extra + 1 WHERE id = 1; END";
        game.database.execute(count).await;
        let (writer, mut commits) = start(&game, NEVER);
        for gold in 1..=9 {
            writer.send(gold_frames(&mut game, gold, false)).await.unwrap();
        }
        assert_eq!((game.gold().await[0], *commits.borrow()), (0, 0));
        writer.do_send(gold_frames(&mut game, 10, true));
        commits.wait_for(|frame| *frame == 10).await.unwrap();
        assert_eq!(game.gold().await[0], 10);
        assert_eq!(game.numbers("SELECT extra FROM hero WHERE id = 1").await, [1]);
        assert_eq!(game.numbers("SELECT position FROM gamenode_seat").await, [10]);
    });
}

#[test]
fn frames_are_written_when_their_delay_is_over_and_again_after_a_failure() {
    in_system(async {
        let mut game = Game::new(Database::sqlite().await).await;
        let (writer, mut commits) = start(&game, Duration::from_millis(5));
        writer.do_send(gold_frames(&mut game, 1, false));
        commits.wait_for(|frame| *frame == 1).await.unwrap();

        game.database.execute("ALTER TABLE hero RENAME TO away").await;
        writer.do_send(gold_frames(&mut game, 2, true));
        let waited = tokio::time::timeout(Duration::from_millis(100), commits.changed()).await;
        assert!(waited.is_err());
        game.database.execute("ALTER TABLE away RENAME TO hero").await;
        commits.wait_for(|frame| *frame == 2).await.unwrap();
        assert_eq!(game.gold().await[0], 2);
    });
}

#[test]
fn a_writer_that_has_lost_its_seat_or_misses_a_frame_stops_and_writes_nothing() {
    in_system(async {
        for replaced in [true, false] {
            let mut game = Game::new(Database::sqlite().await).await;
            let (writer, mut commits) = start(&game, NEVER);
            if replaced {
                game.database.execute("UPDATE gamenode_seat SET epoch = epoch + 1").await;
            } else {
                game.last_frame += 1;
            }
            writer.do_send(gold_frames(&mut game, 1, true));
            assert!(commits.changed().await.is_err());
            assert_eq!((game.gold().await[0], game.seat.is_lost()), (0, replaced));
        }
    });
}
