//! What Slack and Mattermost have in common beyond the suite: history, threads and look-ups.

use crate::support::platforms::Who::*;
use crate::support::platforms::team::TeamServer;
use crate::support::platforms::*;
use crate::support::{Gate, assert_has, assert_lacks, json, output_of, says};

macro_rules! is_a_team {
    ($server:ty) => {
        is_a_team!($server:
            a_first_start_answers_no_history
            catching_up_covers_threads_and_edits_and_outlasts_throttling
            a_mention_can_begin_a_thread
            a_thread_quotes_its_first_message_until_that_is_deleted
            a_known_person_costs_one_request
            a_chat_is_opened_for_someone_who_has_never_written
            nonsense_costs_only_itself_and_joining_is_noticed);
    };
    ($server:ty: $($case:ident)*) => {$(
        #[tokio::test]
        async fn $case() {
            crate::platforms::team::$case::<$server>().await;
        }
    )*};
}

fn within(thread: &str, writing: Writing) -> Writing {
    Writing { thread: Some(thread.into()), ..writing }
}

pub async fn a_first_start_answers_no_history<S: TeamServer>() {
    let mut trial = Trial::<S>::prepare(json!({})).await;
    trial.server.wrote_long_ago("an old question");
    trial.run().await;
    trial.ask(Ana.to_bot("a new question")).await;
    assert_eq!(trial.gw.fates().await.len(), 1);
    assert_lacks(trial.gw.model.last().everything(), &["an old question"]);
}

pub async fn catching_up_covers_threads_and_edits_and_outlasts_throttling<S: TeamServer>() {
    let mut trial = Trial::<S>::start().await;
    trial.gw.model.rule(|_| Some(says("Noted.")));
    let (thread, plan) = (trial.server.start_thread().await, trial.tell(Ana.privately("we meet on Tuesday")).await);
    trial.gw.kill();
    trial.server.edit(&plan, "we meet on Thursday").await;
    for number in 0..7 {
        trial.server.post(within(&thread, Olga.in_group(&format!("remark {number}")))).await;
    }
    trial.server.post(within(&thread, Ana.to_bot("sum it up"))).await;
    trial.server.throttle_history();
    trial.run().await;

    assert_eq!(trial.until_seen(Place::Group, "Noted.").await.thread, Some(thread));
    let asked = trial.gw.model.last().everything();
    assert!(Vec::from_iter((0..7).map(|number| asked.find(&format!("remark {number}")).unwrap())).is_sorted());
    let edits = "SELECT COUNT(*) FROM inbox WHERE stage = 'recall' AND fate = 'observed'";
    trial.gw.until("the edit is applied", || trial.gw.count(edits) == 1).await;
    trial.ask(Ana.privately("when?")).await;
    assert_has(trial.gw.model.last().everything(), &["we meet on Thursday"]);
    assert_eq!(trial.gw.model.count(), 3);
}

pub async fn a_mention_can_begin_a_thread<S: TeamServer>() {
    let trial = Trial::<S>::start_with(json!({"reply_in_thread": true})).await;
    let thread = trial.ask(Ana.to_bot("about apples")).await.remove(0).thread.unwrap();
    assert_ne!(trial.ask(Ana.to_bot("about boats")).await[0].thread.as_ref(), Some(&thread));
    assert_eq!(trial.ask(within(&thread, Ana.in_group("go on"))).await[0].thread.as_ref(), Some(&thread));
    assert_has(trial.gw.model.last().everything(), &["about apples"]);
    assert_lacks(trial.gw.model.last().everything(), &["about boats"]);

    trial.tell(within(&thread, Ana.in_group("@olga look at this"))).await;
    assert_eq!(trial.gw.model.count(), 3);
    assert_eq!(trial.ask(Ana.privately("and here?")).await[0].thread, None);
}

pub async fn a_thread_quotes_its_first_message_until_that_is_deleted<S: TeamServer>() {
    let (trial, answer) = (Trial::<S>::start().await, Gate::shut());
    let file = Some(("list.txt".into(), "quinces\n".into()));
    let root = trial.tell(Writing { file, ..Olga.in_group("the code is swordfish") }).await;
    let thread = root.handle["ts"].as_str().or(root.handle["id"].as_str()).unwrap();
    trial.gw.model.script([says("Yes.").after(&answer)]);
    trial.server.post(within(thread, Ana.to_bot("is that so?"))).await;
    trial.gw.until("the turn has begun", || trial.gw.model.count() == 1).await;
    assert_has(trial.gw.model.last().everything(), &["swordfish", "quinces"]);

    trial.server.recall(&root).await;
    trial.gw.until("that is stored", || trial.gw.count("SELECT COUNT(*) FROM inbox") == 3).await;
    answer.open();
    trial.until_seen(Place::Group, "Yes.").await;
    trial.gw.settle().await;
    trial.ask(within(thread, Ana.to_bot("and now?"))).await;
    assert_lacks(trial.gw.model.last().question(), &["swordfish"]);
}

pub async fn a_known_person_costs_one_request<S: TeamServer>() {
    let trial = Trial::<S>::start_with(json!({"heartbeat_seconds": 600})).await;
    trial.gw.model.rule(|_| Some(says("Noted.")));
    // A message in each channel shows that catching up on it is over.
    for writing in [Stranger.privately("hi"), Olga.privately("hi"), Ana.privately("hi"), Ana.to_bot("hi")] {
        trial.tell(writing).await;
    }
    let before = trial.server.requests();
    trial.ask(Ana.privately("again")).await;
    trial.ask(Ana.to_bot("again")).await;
    assert_eq!(trial.server.requests() - before, 2);
}

pub async fn a_chat_is_opened_for_someone_who_has_never_written<S: TeamServer>() {
    let trial = Trial::<S>::start().await;
    for place in [Place::Private(Ana), Place::Group] {
        let to = format!("{}:{}", S::NAME, trial.server.id_of(place));
        let sent = trial.gw.cli(&["send", "--to", &to, "The kettle is on."]).await;
        assert!(sent.ok, "{}", sent.text);
        trial.until_seen(place, "The kettle is on.").await;
    }
}

pub async fn nonsense_costs_only_itself_and_joining_is_noticed<S: TeamServer>() {
    let trial = Trial::<S>::start().await;
    trial.settled_after(async { trial.server.push_nonsense() }).await;
    trial.settled_after(async { trial.server.add_bot() }).await;
    assert_eq!(trial.gw.fates().await, ["ignored at decode", "observed at route"]);
}

/// Runs a bot that is written with the vendor's SDK. It says `ready` in the group, and then answers Ana's file.
pub async fn an_sdk_accepts<S: Server>(server: &S, interpreter: &str, script: &str, url: &str) {
    let mut bot = std::process::Command::new(interpreter);
    bot.arg(format!("{}/scripts/{script}", env!("CARGO_MANIFEST_DIR"))).arg(url).envs(server.variables());
    bot.args([server.id_of(Place::Group), server.id_of(Place::Private(Ana))]);
    let bot = tokio::spawn(output_of(bot));
    crate::support::until("it is ready", || bot.is_finished() || !server.seen(Place::Group).is_empty()).await;
    server.post(Writing { file: Some(("list.txt".into(), "quinces".into())), ..Ana.privately("hello") }).await;
    let output = bot.await.unwrap();
    assert!(output.ok, "{}", output.text);

    let seen = server.seen(Place::Private(Ana));
    assert_eq!((seen[0].text.as_str(), seen[0].revisions, seen[0].thread.is_some()), ("Ana said hello", 1, true));
    assert_eq!(seen[1].file, Some(("copy.txt".into(), "quinces".into())));
}
