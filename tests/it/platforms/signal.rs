use super::suite::faults;
use crate::support::platforms::Who::*;
use crate::support::platforms::signal::{Signal, SignalCli};
use crate::support::platforms::{Place, Server, Trial};
use crate::support::{Gate, assert_has, assert_lacks, json, says};

conforms!(Signal);

const HERS: Place = Place::Private(Ana);

#[tokio::test]
async fn without_a_socket_the_event_stream_is_read_and_kept_up() {
    faults::a_dropped_connection_is_made_again::<SignalCli<false>>().await;
    faults::a_silent_connection_is_noticed::<SignalCli<false>>().await;
}

#[tokio::test]
async fn an_edit_of_an_edit_finds_the_first_message_across_a_restart() {
    let mut trial = Trial::<Signal>::start().await;
    trial.gw.model.script([says("Noted.")]);
    let mut latest = trial.tell(Ana.privately("on Monday")).await.handle;
    for text in ["on Tuesday", "on Friday"] {
        let edit =
            json!({"editMessage": {"targetSentTimestamp": latest["timestamp"], "dataMessage": {"message": text}}});
        latest = trial.settled_after(async { trial.server.emit(Ana, edit) }).await;
        trial.gw.until("the revision is stored", || trial.gw.count("SELECT COUNT(*) FROM cursors") > 0).await;
        trial.gw.kill();
        trial.run().await;
    }
    trial.ask(Ana.privately("when?")).await;
    assert_has(trial.gw.model.last().everything(), &["on Friday"]);
    assert_lacks(trial.gw.model.last().everything(), &["on Monday", "on Tuesday"]);
}

#[tokio::test]
async fn a_draft_is_edited_by_its_latest_revision_and_deleted_after_a_crash() {
    let (mut trial, gates) = (Trial::<Signal>::start().await, [(); 3].map(|()| Gate::shut()));
    let slow = says("one ").waits(&gates[0]).says("two ").waits(&gates[1]).says("three");
    trial.gw.model.script([slow, says("Half ").waits(&gates[2]).says("never"), says("Whole.")]);
    trial.server.post(Ana.privately("count")).await;
    for (gate, word) in gates.iter().zip(["one", "two"]) {
        trial.until_seen(HERS, word).await;
        gate.open();
    }
    trial.until_seen(HERS, "three").await;

    trial.server.post(Ana.privately("again")).await;
    trial.until_seen(HERS, "Half").await;
    let drafts = "SELECT COUNT(*) FROM inbox WHERE draft IS NOT NULL";
    trial.gw.until("the draft is stored", || trial.gw.count(drafts) == 1).await;
    trial.gw.kill();
    trial.run().await;
    trial.until_seen(HERS, "Whole.").await;
    assert_eq!(trial.texts(HERS), ["one two three", "Whole."]);
}

#[tokio::test]
async fn mentions_and_styles_are_placed_in_utf16() {
    let trial = Trial::<Signal>::start().await;
    trial.gw.model.script([says("🙂 [here](https://a.example/) is `it`")]);
    let mention = json!({"uuid": trial.server.id_of(Place::Private(Olga)), "start": 7, "length": 1});
    let data = json!({"dataMessage": {"message": "🙂 ask \u{fffc}", "mentions": [mention]}});
    trial.settled_after(async { trial.server.emit(Ana, data) }).await;
    assert_has(trial.gw.model.last().question(), &["🙂 ask @Olga"]);
    let answer = trial.server.seen(HERS).remove(0);
    assert_eq!((answer.text.as_str(), answer.code), ("🙂 here (https://a.example/) is it", vec!["it".to_owned()]));
}

#[tokio::test]
async fn a_network_failure_is_retried_and_a_changed_safety_number_is_named() {
    let trial = Trial::<Signal>::start().await;
    for failure in ["NETWORK_FAILURE", "IDENTITY_FAILURE"] {
        trial.server.account().failure = Some(json!({"type": failure}));
        trial.tell(Ana.privately("hello")).await;
    }
    assert_eq!(trial.gw.fates().await, ["answered at agent", "failed at delivery"]);
    assert_has(trial.gw.why().await[1].to_string(), &["signal-cli trust"]);
    assert_eq!(trial.texts(HERS).len(), 1);
}
