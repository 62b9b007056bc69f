//! The database goes back to a backup, and Redis does not.

use gamenode::{
    operate::{self, Check},
    starter::Hero,
};

use crate::{
    realm::Realm,
    workload::{Load, PLAYERS, create_players, stored_counts},
};

#[test]
fn a_backup_of_a_busy_realm_is_restored_without_flushing_redis() {
    let mut realm = Realm::with_redis();
    let node = realm.start();
    create_players(&node);
    let load = Load::start(&node);
    load.progress();
    node.flush().wait().unwrap();
    let restored = Realm::embedded();
    let backup = restored.folder.path().join("game.db");
    std::fs::remove_file(&backup).unwrap();
    realm.execute(&format!("VACUUM INTO '{}'", backup.display()));
    load.progress();
    let latest = load.stop();
    node.shutdown().wait().unwrap();

    (realm.config.database_url, realm.folder) = (restored.config.database_url, restored.folder);
    let (backed_up, node) = (stored_counts(&realm), realm.start());
    assert!(backed_up < latest);
    for (id, count) in PLAYERS.zip(backed_up) {
        let player = node.players::<Hero>().login(id).wait().unwrap();
        assert_eq!(player.read(|hero| hero.profile.gold), count);
    }
    node.flush().wait().unwrap();
    let checked = operate::check(&realm.config, Check::Report).wait().unwrap();
    assert_eq!((checked.differences(), checked.boards[1].scores), (0, 6));
}
