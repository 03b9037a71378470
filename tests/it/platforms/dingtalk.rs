use crate::support::platforms::Who::*;
use crate::support::platforms::dingtalk::DingTalk;
use crate::support::platforms::*;
use crate::support::{Gate, assert_has, assert_lacks, calls, json, output_of, says, serve};

const HERS: Place = Place::Private(Ana);

conforms!(DingTalk);

async fn start() -> Trial<DingTalk> {
    Trial::start().await
}

#[tokio::test]
async fn an_answer_that_outlives_its_webhook_goes_by_the_api() {
    let trial = start().await;
    trial.ask(Ana.privately("in time")).await;
    let expired = || json!({"sessionWebhookExpiredTime": 1});
    trial.settled_after(trial.server.post_with(Ana.privately("too late"), expired())).await;
    trial.server.world.lock().token = "renewed".into();
    trial.settled_after(trial.server.post_with(Ana.to_bot("too late"), expired())).await;
    trial.server.world.lock().webhooks_have_expired = true;
    trial.gw.model.script([says(&"漢\"".repeat(4000))]);
    trial.ask(Ana.privately("sooner than it said")).await;

    let routes = trial.server.routes();
    assert!(routes[0] == "webhook" && routes[1..].iter().all(|route| route == "api"), "{routes:?}");
    assert_eq!((trial.texts(Place::Group).len(), trial.texts(HERS)[2..].concat()), (1, "漢\"".repeat(4000)));
    assert_lacks(json!(trial.gw.why().await).to_string(), &["sendBySession"]);
}

#[tokio::test]
async fn with_no_route_left_the_answer_goes_with_the_next_reply() {
    let trial = start().await;
    trial.server.world.lock().lacking_permissions = vec!["qyapi_robot_sendmsg"];
    trial.gw.model.script([says("First."), says("Second.")]);
    trial.server.post_with(Ana.privately("one"), json!({"sessionWebhookExpiredTime": 1})).await;
    trial.gw.until("it has failed", || trial.gw.count("SELECT COUNT(*) FROM inbox WHERE fate = 'failed'") == 1).await;
    assert_has(json!(trial.gw.why().await).to_string(), &["qyapi_robot_sendmsg", "next reply"]);
    trial.server.post(Ana.privately("two")).await;
    trial.until_seen(HERS, "Second.").await;
    assert_eq!(trial.texts(HERS), ["First.", "Second."]);
}

#[tokio::test]
async fn a_label_is_no_command() {
    super::suite::talk::a_label_is_no_command::<DingTalk>().await;
}

#[tokio::test]
async fn a_message_outlasts_a_failing_store() {
    super::suite::faults::a_message_outlasts_a_failing_store::<DingTalk>().await;
}

#[tokio::test]
async fn any_refusal_by_the_api_keeps_a_late_answer() {
    let trial = start().await;
    trial.gw.model.script([says("First."), says("Second.")]);
    let unpublished = json!({"sessionWebhookExpiredTime": 1, "robotCode": "unpublished"});
    trial.settled_after(trial.server.post_with(Ana.privately("one"), unpublished)).await;
    assert_has(json!(trial.gw.why().await).to_string(), &["robotCode.notExsit", "next reply"]);
    trial.tell(Ana.privately("two")).await;
    assert_eq!(trial.texts(HERS), ["First.", "Second."]);
}

#[tokio::test]
async fn a_webhook_on_another_host_is_not_called() {
    let (trial, (called, heard)) = (start().await, std::sync::mpsc::channel());
    let elsewhere = serve(axum::Router::new().fallback(move || async move { called.send(()).unwrap() })).await;
    trial.settled_after(trial.server.post_with(Ana.privately("hello"), json!({"sessionWebhook": elsewhere}))).await;
    assert_eq!((trial.server.routes(), heard.try_recv().ok()), (vec!["api".to_owned()], None));
}

#[tokio::test]
async fn an_outsider_with_an_owners_user_id_is_a_stranger() {
    let trial = start().await;
    trial.settled_after(trial.server.post_with(Olga.privately("hello"), json!({"senderCorpId": "ding2"}))).await;
    assert_eq!((trial.gw.fates().await, trial.gw.model.count()), (vec!["refused at access".to_owned()], 0));
}

#[tokio::test]
async fn buttons_go_by_the_api_too() {
    let mut trial = Trial::<DingTalk>::prepare(json!({})).await;
    trial.gw.configure(json!({"permissions": {"ask": [{"tool": "write_file"}]}}));
    trial.run().await;
    trial.server.world.lock().webhooks_have_expired = true;
    trial.gw.model.script([calls("write_file", json!({"path": "a.txt", "content": "hi"})), says("Written.")]);
    trial.server.post(Olga.privately("write it")).await;
    let place = Place::Private(Olga);
    let question = || trial.server.seen(place).into_iter().find(|seen| !seen.buttons.is_empty());
    trial.gw.until("there are buttons", || question().is_some()).await;
    trial.server.press(Olga, place, &question().unwrap(), "Approve").await;
    trial.until_seen(place, "Written.").await;
}

#[tokio::test]
async fn the_model_cannot_disguise_a_command_as_a_link() {
    let trial = start().await;
    let command = "dtmd://dingtalkclient/sendMessage?content=/new";
    trial.gw.model.script([says(&format!("[Read on]({command}) or [here](https://a.example/)"))]);
    assert_eq!(trial.ask(Ana.privately("links?")).await[0].text, format!("[Read on]({command}) or here"));
}

#[tokio::test]
async fn rich_text_quotes_and_speech_are_read() {
    let trial = start().await;
    let file = json!({"downloadCode": trial.server.hold("a.txt", b"quinces"), "fileName": "a.txt"});
    let pieces = json!([{"text": "@Talaria"}, {"text": " look"}, {"text": "\n"}, {"text": "here"}]);
    for (changes, expected) in [
        (json!({"msgtype": "richText", "text": null, "content": {"richText": pieces}}), "look\nhere"),
        (
            json!({"msgtype": "audio", "text": null, "content": {"recognition": "明天见", "downloadCode": "x"}}),
            "明天见",
        ),
        (json!({"text": {"repliedMsg": {"msgType": "text", "content": {"text": "at nine"}}}}), "at nine"),
        (json!({"text": {"repliedMsg": {"msgType": "file", "content": file}}}), "quinces"),
    ] {
        trial.settled_after(trial.server.post_with(Ana.to_bot("and this?"), changes)).await;
        assert_has(trial.gw.model.last().said(), &[expected]);
        assert_lacks(trial.gw.model.last().said(), &["@Talaria"]);
    }
}

#[tokio::test]
async fn pings_and_messages_are_acknowledged_and_a_goodbye_is_no_fault() {
    let trial = start().await;
    let ping = trial.server.push("SYSTEM", "ping", &json!({"opaque": "abc"})).await;
    let broken = trial.server.push("CALLBACK", "/v1.0/im/bot/messages/get", &json!([1])).await;
    let receipts = || trial.server.world.lock().acknowledged.clone();
    trial.gw.until("both are acknowledged", || receipts().len() == 2).await;
    let read = receipts().into_iter().map(|ack| json!([ack["code"], ack["headers"]["messageId"], ack["data"]]));
    let expected = [json!([200, ping, r#"{"opaque":"abc"}"#]), json!([200, broken, r#"{"response":null}"#])];
    assert_eq!(Vec::from_iter(read), expected);

    trial.server.push("SYSTEM", "disconnect", &json!({"reason": "connection is expired"})).await;
    let opened = || trial.server.world.lock().calls.iter().filter(|path| path.ends_with("/open")).count();
    trial.gw.until("it connects again", || opened() == 2).await;
    assert_lacks(trial.gw.log(), &["cannot reach DingTalk"]);
}

/// Answers in the group, and ends once `is_shown` holds.
async fn answer_slowly(trial: &Trial<DingTalk>, is_shown: impl Fn() -> bool) {
    let rest = Gate::shut();
    trial.gw.model.script([says("To begin with, ").waits(&rest).says("that is all.")]);
    trial.server.post(Ana.to_bot("take your time")).await;
    trial.gw.until("it has tried to show a draft", is_shown).await;
    rest.open();
    trial.until_seen(Place::Group, "that is all.").await;
    trial.gw.settle().await;
    assert_eq!(trial.texts(Place::Group), ["To begin with, that is all."]);
    assert!(!trial.server.world.lock().sent[0].is_unfinished);
}

#[tokio::test]
async fn a_card_of_the_owners_is_finished_even_without_the_streaming_permission() {
    let trial = Trial::<DingTalk>::start_with(json!({"card_template": "own.schema"})).await;
    trial.server.world.lock().lacking_permissions = vec!["Card.Streaming.Write"];
    answer_slowly(&trial, || !trial.texts(Place::Group).is_empty()).await;
    assert_eq!(trial.server.routes(), ["own.schema"]);
}

#[tokio::test]
async fn without_cards_the_permission_is_named_and_the_answer_comes_whole() {
    let trial = start().await;
    trial.server.world.lock().lacking_permissions = vec!["Card.Instance.Write"];
    answer_slowly(&trial, || trial.gw.log().contains("[Card.Instance.Write]")).await;
    assert_eq!(trial.server.routes(), ["webhook"]);
}

#[tokio::test]
#[ignore = "needs dingtalk-stream; see .ci/platforms.d/dingtalk"]
async fn dingtalk_stream_accepts_the_stand_in() {
    let server = DingTalk::start().await;
    let mut bot = std::process::Command::new(std::env::var("DINGTALK_STREAM_PYTHON").unwrap());
    bot.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/dingtalk_bot.py")).envs(server.variables());
    bot.env("DINGTALK_OPENAPI_ENDPOINT", &server.url);
    let bot = tokio::spawn(output_of(bot));
    let picture =
        json!({"msgtype": "picture", "text": null, "content": {"downloadCode": server.hold("a", b"quinces")}});
    server.post_with(Ana.to_bot(""), picture).await;
    let output = bot.await.unwrap();
    assert!(output.ok, "{}", output.text);
    assert_eq!(server.seen(Place::Group)[0].text, "Ana sent quinces in Crew");
    assert_eq!(server.routes(), ["webhook", "382e4302-551d-4880-bf29-a30acfab2e71.schema"]);
    assert_eq!(server.seen(Place::Group)[1].text, "begun, and ended");
    crate::support::until("it is acknowledged", || !server.world.lock().acknowledged.is_empty()).await;
    assert!(!server.world.lock().sent[1].is_unfinished && server.world.lock().acknowledged[0]["code"] == 200);
}
