//! Log rows commit with their update.

use gamenode::starter::item;

use super::*;
use crate::entity::entity;

entity!(purchase, "purchase", {
    #[sea_orm(primary_key)]
    pub id: i64,
    pub buyer: i64,
    #[sea_orm(column_type = "String(StringLen::N(8))")]
    pub product: String,
});

pub(super) fn purchase(product: &str) -> purchase::Model {
    purchase::Model { product: product.into(), ..Default::default() }
}

#[test]
fn log_rows_commit_with_their_update_or_not_at_all() {
    Realm::in_each_mode(|realm| {
        let node = start(&realm);
        let (players, id) = (node.players::<Hero>(), create(&node, "ada"));
        let buy = |row: purchase::Model| {
            let update = players.update(id, |hero, tx| {
                hero.profile.gold -= 1;
                tx.log(purchase("bag"))?;
                tx.log(row)
            });
            update.wait()
        };
        buy(purchase::Model { id: 1 << 40, ..purchase("axe") }).unwrap();
        let taken = buy(purchase::Model { id: 1 << 40, ..purchase("bow") });
        assert_eq!(kind(taken), ErrorKind::Conflict);
        assert_eq!(kind(buy(purchase("a name too long"))), ErrorKind::Invalid);
        let no_log = players.update(id, |_, tx| tx.log(item::Model::new(1, 1)));
        assert_eq!(kind(no_log.wait()), ErrorKind::Invalid);
        buy(purchase("cap")).unwrap();
        drop((players, node));

        assert_eq!(gold_at_login(&start(&realm), id), -2);
        let logged = realm.query::<(i64, String)>("SELECT buyer, product FROM purchase ORDER BY 2");
        assert_eq!(logged, ["axe", "bag", "bag", "cap"].map(|product| (id, product.into())));
    });
}
