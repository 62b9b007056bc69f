//! Letters that are refused, unknown or fail.

use gamenode::testkit::eventually;

use super::*;

#[derive(Serialize, Deserialize)]
struct Novelty(f64);

impl Command for Novelty {
    const NAME: &str = "novelty";
    type Target = Hero;
    type Reply = ();

    fn apply(self, hero: &mut Hero, _: &mut Tx<'_>) -> Result<()> {
        hero.profile.gold *= 10;
        Ok(())
    }
}

#[test]
fn an_unknown_command_waits_for_a_build_that_knows_it() {
    let node = test_node("mail.reply_timeout = '1s'");
    let (mail, id) = (node.mail(), node.join(Hero::new("ada", "Ada")).id());
    assert_eq!(kind(mail.ask(id, Novelty(1.0)).wait()), ErrorKind::Unknown);
    mail.send(id, Gift(3)).wait().unwrap();
    eventually(|| gold_at_login(&node, id) == 3);
    let waiting = mail.inbox::<Hero>(id).wait().unwrap();
    assert_eq!((&*waiting[0].command, &waiting[0].failure, waiting.len()), ("novelty", &None, 1));
    assert_eq!(kind(mail.discard(&waiting[0]).wait()), ErrorKind::Conflict);

    let newer = game(Node::builder(node.config().clone())).command::<Novelty>();
    assert_eq!(gold_at_login(&newer.start().wait().unwrap(), id), 30);
}

#[test]
fn a_failed_letter_changes_nothing_and_is_kept() {
    let mut node = test_node("");
    let (id, bo) = (create(&node, "ada"), create(&node, "bo"));
    let (mail, account) = (node.mail(), |name: &str| NewAccount(name.into()));
    let (step, panic) = (mail.ask(id, Step(2)), mail.ask(id, account("")));
    let (taken, gift) = (mail.ask(id, account("bo")), mail.ask(id, Gift(1)));
    assert_eq!(step.wait(), Err(Error::new(ErrorKind::Conflict, "out of step")));
    assert!(panic.wait().unwrap_err().to_string().contains("no account"));
    assert_eq!((kind(taken.wait()), gift.wait()), (ErrorKind::Conflict, Ok(1)));

    node.restart();
    let mail = node.mail();
    assert_eq!(mail.ask(bo, account("bob")).wait(), Ok(()));
    let [step, panic, taken] = &mail.inbox::<Hero>(id).wait().unwrap()[..] else { panic!() };
    assert_eq!((&*step.body, step.failure.is_some()), ("2", true));
    mail.discard(step).wait().unwrap();
    mail.retry(taken).wait().unwrap();
    assert_eq!(gold_at_login(&node, id), 1001);
    assert_eq!(mail.inbox::<Hero>(id).wait().unwrap(), std::slice::from_ref(panic));
}

#[test]
fn a_full_inbox_refuses_until_it_is_read() {
    let node = test_node("mail.inbox_limit = 3");
    let (mail, ada, bo) = (node.mail(), node.join(Hero::new("ada", "Ada")), create(&node, "bo"));
    let sent = [(); 4].map(|()| mail.send(bo, Gift(1))).map(|sent| sent.wait().map(drop));
    assert!(sent[..3].iter().all(Result::is_ok));
    assert!(sent[3].as_ref().unwrap_err().to_string().contains("mail.inbox_limit"));
    let send = || ada.update_with(move |_, tx| tx.send(bo, Gift(0))).wait();
    eventually(|| send().is_err_and(|error| error.kind() == ErrorKind::Conflict));
    assert_eq!(gold_at_login(&node, bo), 3);
    eventually(|| send().is_ok());
}

#[test]
fn bad_letters_and_builds_are_refused() {
    let node = test_node("");
    let (mail, id) = (node.mail(), create(&node, "ada"));
    assert_eq!(kind(mail.send(id + 1, Gift(1)).wait()), ErrorKind::NotFound);
    assert_eq!(kind(mail.send(id, Novelty(f64::NAN)).wait()), ErrorKind::Invalid);
    assert_eq!(kind(mail.send(id, NewAccount("x".repeat(40_000))).wait()), ErrorKind::Invalid);
    assert_eq!(kind(mail.send_once(id, &"x".repeat(129), Gift(1)).wait()), ErrorKind::Invalid);
    assert_eq!(mail.inbox::<Hero>(id).wait(), Ok(vec![]));
    let twice = game(Node::builder(node.config().clone())).command::<Gift>().start().wait();
    assert!(twice.unwrap_err().to_string().contains("two commands"));
}
