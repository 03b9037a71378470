//! What goes wrong between a bot and its platform.

use talaria::platform::Kind;

use super::has;
use crate::support::platforms::Who::*;
use crate::support::platforms::*;
use crate::support::{Gate, assert_has, json, says};

const HERS: Place = Place::Private(Ana);

/// With one exchange behind it. The model answers `First.`, `Second.` and `Third.`.
async fn warm<S: Server>() -> (Trial<S>, Posted) {
    let trial = Trial::<S>::start().await;
    trial.gw.model.script(["First.", "Second.", "Third."].map(says));
    let posted = trial.tell(Ana.privately("one")).await;
    trial.until_seen(HERS, "First.").await;
    (trial, posted)
}

/// A later exchange shows that no repeat is still on its way.
async fn each_is_answered_once<S: Server>(trial: &Trial<S>) {
    trial.until_seen(HERS, "Second.").await;
    trial.tell(Ana.privately("three")).await;
    trial.until_seen(HERS, "Third.").await;
    assert_eq!(trial.texts(HERS), ["First.", "Second.", "Third."]);
    assert_eq!(trial.gw.count("SELECT COUNT(*) FROM inbox WHERE fate = 'answered'"), 3);
    assert_eq!(trial.gw.model.count(), 3);
}

pub async fn a_throttled_answer_arrives_once<S: Server>() {
    if !has::<S>(Feature::Throttling) {
        return;
    }
    let (trial, _) = warm::<S>().await;
    trial.server.throttle_next_send().await;
    trial.server.post(Ana.privately("two")).await;
    each_is_answered_once(&trial).await;
    assert_has(trial.gw.log(), &["a reply waits: the platform asked for a pause"]);
}

pub async fn a_send_whose_receipt_is_lost_shows_once<S: Server>() {
    if !has::<S>(Feature::SendOnce) {
        return;
    }
    let (trial, _) = warm::<S>().await;
    trial.server.lose_next_receipt().await;
    trial.server.post(Ana.privately("two")).await;
    each_is_answered_once(&trial).await;
    assert_has(trial.gw.log(), &["a reply waits"]);
}

pub async fn a_redelivery_starts_no_turn<S: Server>() {
    if !has::<S>(Feature::Deduping) {
        return;
    }
    let (mut trial, first) = warm::<S>().await;
    trial.server.redeliver(&first).await;
    trial.gw.kill();
    trial.run().await;
    trial.server.redeliver(&first).await;
    trial.server.post(Ana.privately("two")).await;
    each_is_answered_once(&trial).await;
}

pub async fn a_dropped_connection_is_made_again<S: Server>() {
    recovers_from(S::drop_link).await;
}

pub async fn a_silent_connection_is_noticed<S: Server>() {
    recovers_from(S::go_silent).await;
}

async fn recovers_from<S: Server>(trouble: impl AsyncFn(&S)) {
    let (trial, _) = warm::<S>().await;
    let links = trial.links();
    trouble(&trial.server).await;
    if !has::<S>(Feature::CatchUp) {
        trial.until_linked_more_than(links).await;
    }
    trial.server.post(Ana.privately("two")).await;
    each_is_answered_once(&trial).await;
    trial.gw.until("it is healthy", || trial.gw.count("SELECT COUNT(*) FROM health WHERE NOT healthy") == 0).await;
}

pub async fn a_reload_keeps_the_connection<S: Server>() {
    let (mut trial, _) = warm::<S>().await;
    let people = [Ana, Stranger].map(|who| trial.server.id_of(Place::Private(who)));
    trial.gw.reconfigure(json!({"platforms": {S::NAME: {"allow_from": people}}})).await;
    trial.server.post(Ana.privately("two")).await;
    each_is_answered_once(&trial).await;
    trial.ask(Stranger.privately("and now?")).await;
    assert_eq!(trial.links(), 1);
    assert_has(trial.gw.cli(&["status"]).await.text, &["connected as"]);
}

pub async fn revoked_credentials_are_named<S: Server>() {
    let (trial, _) = warm::<S>().await;
    trial.server.revoke().await;
    let credentials = Kind::named(S::NAME).unwrap().credentials;
    let names = credentials.iter().map(|credential| format!("detail || fix LIKE '%{}%'", credential.key));
    let named = format!("SELECT COUNT(*) FROM health WHERE NOT healthy AND ({})", Vec::from_iter(names).join(" OR "));
    trial.gw.until("its health names the variable", || trial.gw.count(&named) == 1).await;
    assert!(!trial.gw.cli(&["status"]).await.ok);
    let doctor = trial.gw.cli(&["doctor"]).await;
    assert!(!doctor.ok);
    assert_has(doctor.text, &[&format!("✗ {}", S::NAME)]);
}

pub async fn what_came_during_downtime_is_answered<S: Server>() {
    if !has::<S>(Feature::CatchUp) {
        return;
    }
    let (mut trial, _) = warm::<S>().await;
    trial.gw.kill();
    trial.server.post(Ana.privately("two")).await;
    trial.run().await;
    each_is_answered_once(&trial).await;
}

pub async fn a_kill_between_receipt_and_answer_loses_nothing<S: Server>() {
    let mut trial = Trial::<S>::start().await;
    trial.gw.model.script([says("Lost.").after(&Gate::shut()), says("Found.")]);
    trial.server.post(Ana.privately("are you there?")).await;
    trial.gw.until("the turn has begun", || trial.gw.model.count() == 1).await;
    trial.gw.kill();
    trial.run().await;
    trial.until_seen(HERS, "Found.").await;
    trial.gw.settle().await;
    assert_eq!((trial.texts(HERS), trial.gw.model.count()), (vec!["Found.".to_owned()], 2));
}

/// For a platform that sends nothing again.
pub async fn a_message_outlasts_a_failing_store<S: Server>() {
    let trial = Trial::<S>::start().await;
    let database = trial.gw.database();
    let fail = "CREATE TRIGGER failing BEFORE INSERT ON inbox BEGIN SELECT RAISE(ABORT, 'no room left'); END";
    database.execute_batch(fail).unwrap();
    trial.server.post(Ana.privately("hello")).await;
    trial.gw.until("it has failed to store", || trial.gw.log().contains("no room left")).await;
    database.execute_batch("DROP TRIGGER failing").unwrap();
    trial.until_seen(HERS, "hello").await;
}
