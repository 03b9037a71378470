use crate::support::platforms::Who::*;
use crate::support::platforms::slack::*;
use crate::support::platforms::*;
use crate::support::{assert_has, assert_lacks, calls, json, says};

conforms!(Slack);
is_a_team!(Slack);

#[tokio::test]
async fn a_mention_that_comes_as_two_events_is_one_turn_and_both_are_acknowledged() {
    let trial = Trial::<Slack>::start_with(json!({"heartbeat_seconds": 600})).await;
    let text = "<@U0BOT>: ask <@U0OLGA> in <#C0GROUP|kitchen>, <!here>, of <https://a.example/?b=1&amp;c=2|this> \
                and <http://b.example|b.example> &amp;lt; <https://c.example/docs|docs>";
    let message = json!({"channel": channel(Place::Group), "user": user(Ana), "text": text});
    let message = trial.settled_after(async { trial.server.publish(message) }).await;
    let spelt = "ask @Olga in #kitchen, @here, of this (https://a.example/?b=1&c=2) and b.example &lt; docs (https://c.example/docs)";
    assert_has(trial.gw.model.last().question(), &[spelt]);
    assert_lacks(trial.gw.model.last().question(), &["@talaria"]);

    trial.server.change(&message["ts"], |message| message["attachments"] = json!([{"title": "a preview"}]));
    trial.gw.until("all is acknowledged", || trial.server.state.lock().unacknowledged.is_empty()).await;
    assert_eq!((trial.gw.fates().await.len(), trial.gw.model.count()), (1, 1));
}

#[tokio::test]
async fn styles_go_as_mrkdwn_and_as_a_block() {
    let trial = Trial::<Slack>::start().await;
    trial.gw.model.script([says("**Tea** at [home](https://a.example/x), or https://b.example.\n\n> `a<b`")]);
    let sent = trial.server.source_of(&trial.ask(Ana.privately("where?")).await[0]);
    assert_eq!(sent["text"], "*Tea* at <https://a.example/x|home>, or https://b.example.\n\n> `a&lt;b`");
    let text = |text| json!({"type": "text", "text": text});
    let link = |url, text| json!({"type": "link", "url": url, "text": text});
    let expected = json!([
        {"type": "rich_text_section", "elements": [
            {"type": "text", "text": "Tea", "style": {"bold": true}}, text(" at "), link("https://a.example/x", "home"),
            text(", or "), link("https://b.example", "https://b.example"), text("."),
        ]},
        {"type": "rich_text_quote", "elements": [{"type": "text", "text": "a<b", "style": {"code": true}}]},
    ]);
    assert_eq!(sent["blocks"][0]["elements"], expected);
}

#[tokio::test]
async fn a_press_in_a_thread_takes_the_buttons_away_and_leaves_the_question() {
    let mut trial = Trial::<Slack>::prepare(json!({"reply_in_thread": true})).await;
    trial.gw.configure(json!({"permissions": {"ask": [{"tool": "write_file"}]}}));
    trial.run().await;
    trial.gw.model.script([calls("write_file", json!({"path": "a.txt", "content": "hi"})), says("Written.")]);
    trial.server.post(Olga.to_bot("write it")).await;
    let question = || trial.server.seen(Place::Group).into_iter().find(|seen| !seen.buttons.is_empty());
    trial.gw.until("there are buttons", || question().is_some()).await;
    let asked = question().unwrap();
    trial.server.press(Olga, Place::Group, &asked, "Approve").await;
    assert_eq!(trial.until_seen(Place::Group, "Written.").await.thread, asked.thread);
    trial.gw.until("the buttons are gone", || question().is_none()).await;
    assert!(trial.texts(Place::Group).contains(&asked.text));
}

#[tokio::test]
async fn a_routine_disconnect_is_no_fault() {
    let trial = Trial::<Slack>::start().await;
    trial.server.line.push(json!({"type": "disconnect", "reason": "refresh_requested"}));
    trial.ask(Ana.privately("hello")).await;
    assert_lacks(trial.gw.log(), &["cannot reach Slack"]);
}

#[tokio::test]
async fn missing_scopes_are_named() {
    let trial = Trial::<Slack>::start().await;
    trial.server.state.lock().withheld_scopes = vec!["im:history", "files:read"];
    let (init, doctor) = (trial.gw.cli(&["init", "--platform", "slack"]).await, trial.gw.cli(&["doctor"]).await);
    assert!(!doctor.ok);
    [init, doctor].iter().for_each(|output| assert_has(&output.text, &["lack im:history, files:read"]));

    trial.ask(Writing { file: Some(("list.txt".into(), "quinces".into())), ..Ana.privately("read it") }).await;
    let told = trial.gw.model.last().everything();
    assert_lacks(told, &["Sign in to Acme", "quinces"]);
}

#[tokio::test]
async fn the_wrong_kind_of_app_token_is_named() {
    let trial = Trial::<Slack>::prepare(json!({})).await;
    trial.gw.write(".env", trial.gw.read(".env").replace(APP_TOKEN, BOT_TOKEN));
    assert_has(trial.gw.cli(&["doctor"]).await.text, &["Slack rejects SLACK_APP_TOKEN", "connections:write"]);
}

#[tokio::test]
#[ignore = "needs slack_sdk; run .ci/platforms.d/slack"]
async fn slack_sdk_accepts_the_stand_in() {
    let slack = Slack::start().await;
    let (python, url) = (std::env::var("SLACK_SDK_PYTHON").unwrap(), slack.state.lock().url.clone());
    super::team::an_sdk_accepts(&slack, &python, "slack_bot.py", &url).await;
}
