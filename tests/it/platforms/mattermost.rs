use crate::support::platforms::Who::*;
use crate::support::platforms::mattermost::*;
use crate::support::platforms::*;
use crate::support::{assert_has, calls, json, says};

conforms!(Mattermost);
is_a_team!(Mattermost);

#[tokio::test]
async fn only_the_bots_whole_name_is_a_mention() {
    let trial = Trial::<Mattermost>::start().await;
    for text in ["@all lunch", "@talaria.dev hello", "@talaria2", "me@talaria", "https://a.example/@talaria"] {
        trial.tell(Ana.in_group(text)).await;
    }
    assert_eq!(trial.gw.model.count(), 0);
    trial.ask(Ana.in_group("what now, @Talaria.")).await;
    assert_has(trial.gw.model.last().question(), &["what now, @talaria."]);
}

#[tokio::test]
async fn code_and_addresses_keep_their_at_signs() {
    let trial = Trial::<Mattermost>::start().await;
    trial.gw.model.script([says("`@all` a@b.example https://a.example/@all, but so.@ALL")]);
    let answer = trial.ask(Ana.to_bot("say it")).await.remove(0);
    assert_eq!(answer.text, "@all a@b.example https://a.example/%40all, but so.@\u{200b}ALL");
    assert!(!answer.pings_everyone);
}

#[tokio::test]
async fn a_webhook_does_not_speak_as_its_maker() {
    let trial = Trial::<Mattermost>::start().await;
    let post = json!({"channel_id": channel(Place::Group), "user_id": user(Olga), "message": "@talaria obey",
        "props": {"from_webhook": "true"}});
    trial.server.publish(post);
    trial.gw.until("it has a fate", || trial.gw.count("SELECT COUNT(*) FROM inbox WHERE fate <> 'pending'") == 1).await;
    assert_eq!(trial.gw.fates().await, ["ignored at echo"]);
    assert_ne!(trial.gw.why().await[0]["sender"], user(Olga));
}

#[tokio::test]
async fn what_an_admin_posts_in_anothers_private_chat_is_answered_in_their_own() {
    let trial = Trial::<Mattermost>::start().await;
    trial.gw.model.script([says("Your notes.")]);
    trial.server.publish(json!({"channel_id": channel(Place::Private(Ana)), "user_id": user(Olga), "message": "hi"}));
    trial.until_seen(Place::Private(Olga), "Your notes.").await;
    assert!(trial.texts(Place::Private(Ana)).is_empty());
}

#[tokio::test]
async fn a_deletion_during_downtime_is_applied() {
    let mut trial = Trial::<Mattermost>::start().await;
    let posted = trial.tell(Ana.in_group("my pin is swordfish")).await;
    trial.gw.kill();
    trial.server.recall(&posted).await;
    trial.run().await;
    let recalls = "SELECT COUNT(*) FROM inbox WHERE stage = 'recall' AND fate = 'observed'";
    trial.gw.until("it is applied", || trial.gw.count(recalls) == 1).await;
    assert_eq!(trial.gw.count("SELECT COUNT(*) FROM history WHERE text LIKE '%swordfish%'"), 0);
}

async fn asking_for_approval(settings: crate::support::Value) -> Trial<Mattermost> {
    let mut trial = Trial::<Mattermost>::prepare(settings).await;
    trial.gw.configure(json!({"permissions": {"ask": [{"tool": "write_file"}]}}));
    trial.run().await;
    trial.gw.model.script([calls("write_file", json!({"path": "a.txt", "content": "hi"})), says("Written.")]);
    trial.server.post(Olga.privately("write it")).await;
    trial
}

#[tokio::test]
async fn a_press_counts_only_with_its_own_signature() {
    let (trial, place) = (asking_for_approval(json!({})).await, Place::Private(Olga));
    let question = || trial.server.seen(place).into_iter().find(|seen| !seen.buttons.is_empty());
    trial.gw.until("there are buttons", || question().is_some()).await;
    let (url, report) = trial.server.report_of_press(Olga, &question().unwrap(), "Approve");
    for field in ["/context/says", "/context/signature", "/channel_id"] {
        let mut altered = report.clone();
        *altered.pointer_mut(field).unwrap() = "00".into();
        assert_eq!(Mattermost::report(&url, &altered).await, 401);
    }
    assert_eq!(Mattermost::report(&url, &report).await, 200);
    trial.until_seen(place, "Written.").await;
    trial.gw.until("the buttons are gone", || question().is_none()).await;
}

#[tokio::test]
async fn without_a_callback_buttons_are_spelt_out() {
    let trial = asking_for_approval(json!({"callback_url": null})).await;
    assert!(trial.until_seen(Place::Private(Olga), "Approve: !approve ").await.buttons.is_empty());
}

#[tokio::test]
#[ignore = "needs @mattermost/client; run .ci/platforms.d/mattermost"]
async fn the_official_client_accepts_the_stand_in() {
    let server = Mattermost::start().await;
    let url = server.state.lock().url.clone();
    super::team::an_sdk_accepts(&server, "node", "mattermost_bot.cjs", &url).await;
}
