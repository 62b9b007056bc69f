//! The `PlayerActor` alone, through its mailbox. The test plays the tiers, the writer and the
//! coordinator, and frames pass through a `RedisActor` that has no Redis.

use std::{sync::Arc, time::Duration};

use actix::Arbiter;
use tokio::{sync::watch, time::timeout};

use super::{
    actor::{End, Host, Login, Visit},
    *,
};
use crate::{
    board::Publish,
    clock::Clock,
    data::Value,
    error::{Error, ErrorKind},
    fixtures::{Database, Inbox, in_system},
    journal::{Intake, Neighbours, RedisActor},
    pending::{Ack, Pending},
    starter::Hero,
    tier::{Loaded, Request, SqlFirst},
    write_back::Frames,
};

const ID: i64 = 1;
/// Long enough for a message that must not come to show itself.
const A_WHILE: Duration = Duration::from_millis(100);

struct Rig {
    home: Arc<Home<Hero>>,
    tier: Inbox<Request>,
    writer: Inbox<Frames>,
    committed: watch::Sender<u64>,
    _database: Database,
}

impl Rig {
    async fn start() -> Self {
        let database = Database::sqlite().await;
        let ((root, rules), config) = (database.starter_game().await, &database.config);
        let (committed, commits) = watch::channel(0);
        let intake = Arc::new(Intake::new(config.limits, commits));
        let (tier, writer, mut coordinator) = (Inbox::new(), Inbox::new(), Inbox::<Publish>::new());
        let neighbours = Neighbours {
            seat: database.seat.clone(),
            redis: None,
            store_thread: Arbiter::current(),
            writer: writer.recipient(),
            coordinator: coordinator.recipient(),
        };
        RedisActor::start_on(&Arbiter::current(), intake.clone(), config.write_back, neighbours);
        actix::spawn(async move {
            loop {
                coordinator.next().await.acks.into_iter().for_each(Ack::release);
            }
        });
        let services = Services {
            intake,
            rules,
            clock: Clock::default(),
            post: Arc::new(
                Post::new(config.mail, 1, Clock::default(), <_>::default(), vec![]).unwrap(),
            ),
            tiers: config.tiers,
            seat: database.seat.clone(),
            tier: tier.recipient(),
            hashes: None,
            play_threads: vec![Arbiter::current()],
            departures: Departures::default(),
        };
        let home = Arc::new(Home::new(root, Arc::new(services), Policy(None), None));
        Self { home, tier, writer, committed, _database: database }
    }

    fn log_in(&self) -> Pending<Arc<Login<Hero>>> {
        let (reply, login) = Pending::channel();
        let errand = Box::new(move |host: Host<'_, Hero>| {
            reply.send(host.and_then(|(actor, _)| actor.log_in()));
        });
        self.home.visit(ID, Visit { seen: true, errand });
        login
    }

    fn earn(&self) -> Pending<i64> {
        self.home.update(ID, |hero, _| {
            hero.profile.gold += 1;
            hero.profile.gold
        })
    }

    /// Answers the claim that must be next.
    async fn load(&mut self, outcome: Result<(), Error>) {
        let Request::Claim(claim) = self.tier.next().await else { panic!("not a claim") };
        let mut profile = vec![ID.into(), "ada".into(), "Ada".into()];
        profile.extend([1, 0, 10].map(Value::Int));
        let (rows, scores) = (vec![vec![profile], vec![]], Vec::new());
        claim.reply.send(outcome.map(|()| Loaded { rows, scores, ..Loaded::default() }));
    }

    /// Commits frames as they come, until `awaited` resolves.
    async fn write_back_until<T>(
        writer: &mut Inbox<Frames>,
        committed: &watch::Sender<u64>,
        awaited: impl Future<Output = T>,
    ) -> T {
        let write_back = async {
            loop {
                for frame in writer.next().await.frames {
                    committed.send_replace(frame.number);
                }
            }
        };
        tokio::select! { outcome = awaited => outcome, never = write_back => never }
    }

    async fn stored<T>(&mut self, awaited: impl Future<Output = T>) -> T {
        Self::write_back_until(&mut self.writer, &self.committed, awaited).await
    }

    /// Checks that the tiers hear nothing until SQL has caught up, and returns what they hear then.
    async fn request_after_commit(&mut self) -> Request {
        assert!(timeout(A_WHILE, self.tier.next()).await.is_err());
        Self::write_back_until(&mut self.writer, &self.committed, self.tier.next()).await
    }
}

#[test]
fn calls_share_one_load_and_he_is_released_only_when_sql_has_his_changes() {
    in_system(async {
        let mut rig = Rig::start().await;
        let (login, mut first, second) = (rig.log_in(), rig.earn(), rig.earn());
        rig.load(Ok(())).await;
        let login = login.await.unwrap();
        login.address.send(End { login: None, reason: LoginEnd::Idle, reply: None }).await.unwrap();
        assert_eq!((login.ended.get(), first.try_take()), (Some(&LoginEnd::Idle), None));

        let Request::Release(release) = rig.request_after_commit().await else { panic!() };
        assert_eq!((first.await, second.await), (Ok(11), Ok(12)));
        assert_eq!(rig.home.len(), 1);
        release.reply.unwrap().send(Ok(()));
        rig.home.services.departures.wait().await;
        assert_eq!(rig.home.len(), 0);
    });
}

#[test]
fn a_failed_load_is_an_error_and_the_next_call_loads_again() {
    in_system(async {
        let mut rig = Rig::start().await;
        let (login, update) = (rig.log_in(), rig.earn());
        let failure = Error::unavailable("the database is down");
        rig.load(Err(failure.clone())).await;
        assert_eq!((login.await.err(), update.await), (Some(failure.clone()), Err(failure)));

        let update = rig.earn();
        rig.load(Ok(())).await;
        assert_eq!(rig.stored(update).await, Ok(11));
    });
}

#[test]
fn a_change_that_sql_must_judge_keeps_its_place_and_leaves_nothing_if_refused() {
    in_system(async {
        let mut rig = Rig::start().await;
        let (login, _before) = (rig.log_in(), rig.earn());
        let rename = rig.home.update(ID, |hero, _| {
            hero.profile.gold = 0;
            hero.profile.account = "taken".into();
        });
        let after = rig.earn();
        rig.load(Ok(())).await;
        let Request::SqlFirst(SqlFirst::Change { reply, .. }) = rig.request_after_commit().await
        else {
            panic!("not a change")
        };
        let cell = login.await.unwrap().cell.clone();
        assert_eq!(cell.state.read().profile.gold, 11);
        reply.send(Err(Error::new(ErrorKind::Conflict, "taken")));
        assert_eq!(rename.await.unwrap_err().kind(), ErrorKind::Conflict);
        assert_eq!(rig.stored(after).await, Ok(12));
        assert_eq!(cell.state.read().profile.account, "ada");
    });
}
