use crate::support::platforms::Who::*;
use crate::support::platforms::feishu::{self, BOT, Feishu};
use crate::support::platforms::*;
use crate::support::{Gate, Value, assert_has, assert_lacks, calls, json, output_of, says, until};

const HERS: Place = Place::Private(Ana);
const RECEIVE: &str = "im.message.receive_v1";

mod long_connection {
    conforms!(super::Feishu<false>);
}

mod webhook {
    conforms!(super::Feishu<true>);
}

async fn start() -> Trial<Feishu> {
    Trial::start().await
}

async fn deliver(trial: &Trial<Feishu>, kind: &str, event: Value) {
    trial.settled_after(async { trial.server.push(kind, event) }).await;
}

#[tokio::test]
async fn the_webhook_takes_only_what_is_signed_recent_and_has_the_token() {
    let trial = Trial::<Feishu<true>>::start().await;
    let (client, world, now) = (feishu::client(), &trial.server.world, jiff::Timestamp::now().as_second());
    let post = || client.post(format!("{}/platforms/feishu", trial.gw.http_url().trim_end_matches('/')));
    let signed = |second, event: &Value| {
        let world = world.lock();
        world.signed(post(), second, world.encrypted(event))
    };
    let unsigned = |event: &Value| post().body(world.lock().encrypted(event));
    let message = trial.server.write(&Olga.privately(""), "text", json!({"text": "hello"}));
    let event = world.lock().envelope(RECEIVE, message);
    let mut foreign = event.clone();
    foreign["header"]["token"] = "another".into();
    let test = |token: &Value| json!({"type": "url_verification", "token": token, "challenge": "c1"});
    let (sealed, clear) = (world.lock().encrypted(&event), event.to_string());
    let clear = world.lock().signed(post(), now, clear);

    for (request, why) in [
        (unsigned(&event), "not signed"),
        (signed(now, &event).body(sealed), "not signed"),
        (post().body(r#"{"encrypt": "AAAA"}"#), "not signed"),
        (unsigned(&test(&json!("another"))), "not signed"),
        (clear, "no encrypted event"),
        (signed(now, &foreign), "FEISHU_VERIFICATION_TOKEN"),
        (signed(now - 9 * 3600, &event), "eight hours"),
        (signed(now + 9 * 3600, &event), "eight hours"),
    ] {
        let answer = request.send().await.unwrap();
        assert_eq!(answer.status(), 401);
        assert_has(answer.text().await.unwrap(), &[why]);
    }
    assert_eq!(trial.gw.count("SELECT COUNT(*) FROM inbox"), 0);
    assert_eq!(trial.gw.log().matches("a request to the webhook is refused").count(), 1);

    let echo = unsigned(&test(&event["header"]["token"])).send().await.unwrap();
    assert_eq!(echo.json::<Value>().await.unwrap(), json!({"challenge": "c1"}));
    assert_eq!(signed(now - 7 * 3600, &event).send().await.unwrap().status(), 200);
    trial.gw.until("it is answered", || !trial.texts(Place::Private(Olga)).is_empty()).await;
}

#[tokio::test]
async fn there_is_no_webhook_beside_a_long_connection() {
    let trial = start().await;
    let url = format!("{}/platforms/feishu", trial.gw.http_url().trim_end_matches('/'));
    assert_eq!(feishu::client().post(url).body("{}").send().await.unwrap().status(), 404);
}

#[tokio::test]
async fn wrong_variables_and_missing_scopes_are_named() {
    let trial = Trial::<Feishu>::prepare(json!({})).await;
    trial.server.world.lock().lacking_scopes = vec!["im:resource", "im:message.group_msg"];
    let doctor = trial.gw.cli(&["doctor"]).await;
    assert!(!doctor.ok);
    assert_has(doctor.text, &["im:resource the bot cannot send files", "cli_a1b2c3/auth?q=im:message.group_msg"]);

    trial.gw.add_secret("FEISHU_CONNECTION_MODE", "webhook");
    assert_has(trial.gw.cli(&["doctor"]).await.text, &["has no FEISHU_ENCRYPT_KEY"]);
    trial.gw.add_secret("FEISHU_DOMAIN", "example.com");
    assert_has(trial.gw.cli(&["doctor"]).await.text, &["FEISHU_DOMAIN is `example.com`", "feishu or lark"]);
}

#[tokio::test]
async fn a_call_that_lacks_its_scope_names_it() {
    let trial = start().await;
    trial.server.world.lock().lacking_scopes = vec!["im:resource"];
    trial.gw.write("workspace/a.txt", "hi");
    trial.gw.model.script([calls("send_file", json!({"path": "a.txt"})), says("There.")]);
    trial.ask(Olga.privately("send it")).await;
    assert_has(trial.gw.log(), &["[im:resource]", "add that scope"]);
}

#[tokio::test]
async fn rich_text_is_read_with_its_links_code_names_and_files() {
    let trial = start().await;
    let at = |key: &str| json!({"tag": "at", "user_id": key});
    let post = json!({"title": "Plan", "content": [
        [at("@_user_1"), {"tag": "text", "text": " ask "}, at("@_user_10"), {"tag": "text", "text": " about "},
         {"tag": "a", "text": "this", "href": "https://a.example/"}, {"tag": "text", "text": "no", "style": ["lineThrough"]}],
        [{"tag": "code_block", "language": "RUST", "text": "let a = 1;\n"}],
        [{"tag": "file", "file_key": trial.server.hold("a.txt", b"quinces"), "file_name": "a.txt"}],
    ]});
    let mut event = trial.server.write(&Ana.to_bot(""), "post", post);
    let olga = json!({"key": "@_user_10", "id": {"open_id": "ou_olga"}, "name": "Olga"});
    event["message"]["mentions"].as_array_mut().unwrap().push(olga);
    // The file is fetched with a token that has gone stale since the last call.
    trial.ask(Ana.to_bot("hello")).await;
    trial.server.world.lock().token = "t-renewed".into();
    deliver(&trial, RECEIVE, event).await;
    let expected = "Plan\nask @Olga about [this](https://a.example/)~~no~~\n```rust\nlet a = 1;\n```";
    assert_has(trial.gw.model.last().said(), &[expected, "quinces"]);
}

#[tokio::test]
async fn quotes_and_forwarded_messages_are_fetched() {
    let trial = start().await;
    let id = |event: &Value| event["message"]["message_id"].as_str().unwrap().to_owned();
    let file = json!({"file_key": trial.server.hold("a.txt", b"quinces"), "file_name": "a.txt"});
    let quoted = id(&trial.server.write(&Olga.in_group(""), "file", file));
    trial.ask(Writing { reply_to: Some(Seen::new(quoted, "")), ..Ana.to_bot("what is in it?") }).await;
    assert_has(trial.gw.model.last().said(), &["Olga", "quinces"]);

    let bundle = trial.server.write(&Ana.privately(""), "merge_forward", json!("Merged and Forwarded Message"));
    let inner = id(&trial.server.write(&Olga.in_group(""), "text", json!({"text": "the ferry is late"})));
    trial.server.world.lock().messages.get_mut(&inner).unwrap()["upper_message_id"] = id(&bundle).into();
    deliver(&trial, RECEIVE, bundle).await;
    assert_has(trial.gw.model.last().said(), &["Olga: the ferry is late"]);
}

#[tokio::test]
async fn in_a_team_a_mention_of_another_bot_is_not_answered_and_a_listed_bot_is() {
    let trial = Trial::<Feishu>::start_with(json!({"require_mention": false, "allow_bots": ["ou_scout"]})).await;
    let mut event = trial.server.write(&Ana.in_group(""), "text", json!({"text": "@_user_1 find a ferry"}));
    event["message"]["mentions"] =
        json!([{"key": "@_user_1", "id": {"open_id": "ou_scout"}, "name": "Scout", "mentioned_type": "bot"}]);
    deliver(&trial, RECEIVE, event).await;
    assert_eq!(trial.gw.model.count(), 0);

    let card =
        json!({"schema": "2.0", "body": {"elements": [{"tag": "markdown", "content": "pier 2&#42;3, at nine"}]}});
    let mut event = trial.server.write(&Stranger.to_bot(""), "interactive", card);
    event["sender"] = json!({"sender_id": {"open_id": "ou_scout"}, "sender_type": "bot"});
    event["message"]["content"] = "{}".into();
    deliver(&trial, RECEIVE, event).await;
    assert_has(trial.gw.model.last().everything(), &["@Scout find a ferry", "pier 2*3, at nine"]);
}

#[tokio::test]
async fn a_private_recall_finds_its_message_after_a_restart() {
    let mut trial = start().await;
    trial.gw.model.script([says("Noted.")]);
    let posted = trial.tell(Ana.privately("my pin is swordfish")).await;
    trial.gw.kill();
    trial.run().await;
    trial.settled_after(trial.server.recall(&posted)).await;
    trial.ask(Ana.privately("what did I say?")).await;
    assert_lacks(trial.gw.model.last().everything(), &["swordfish"]);
}

#[tokio::test]
async fn an_answer_whose_question_is_gone_stays_in_its_thread() {
    let (trial, gate) = (start().await, Gate::shut());
    let thread = trial.server.start_thread().await;
    trial.gw.model.script([says("Still here.").after(&gate)]);
    let posted = trial.server.post(Writing { thread: Some(thread.clone()), ..Ana.to_bot("well?") }).await;
    trial.gw.until("the turn has begun", || trial.gw.model.count() == 1).await;
    let id = posted.handle["message"]["message_id"].as_str().unwrap();
    trial.server.world.lock().messages.get_mut(id).unwrap()["deleted"] = true.into();
    gate.open();
    trial.until_seen(Place::Group, "Still here.").await;
    assert_eq!(trial.server.world.lock().sent[0].replies_to, Some(thread));
}

#[tokio::test]
async fn a_press_in_a_thread_is_answered_there_and_takes_the_buttons_away() {
    let mut trial = Trial::<Feishu>::prepare(json!({})).await;
    trial.gw.configure(json!({"permissions": {"ask": [{"tool": "write_file"}]}}));
    trial.run().await;
    let root = trial.server.write(&Olga.privately(""), "text", json!({"text": "a new topic"}));
    let thread = root["message"]["message_id"].as_str().map(str::to_owned);
    trial.gw.model.script([calls("write_file", json!({"path": "a.txt", "content": "hi"})), says("Written.")]);
    trial.server.post(Writing { thread: thread.clone(), ..Olga.privately("write it") }).await;
    let seen = || trial.server.seen(Place::Private(Olga));
    trial.gw.until("there are buttons", || seen().iter().any(|seen| !seen.buttons.is_empty())).await;
    let question = seen().into_iter().find(|seen| !seen.buttons.is_empty()).unwrap();
    trial.server.press(Olga, Place::Private(Olga), &question, "Approve").await;
    trial.until_seen(Place::Private(Olga), "Written.").await;
    trial.gw.settle().await;
    assert!(seen().iter().all(|seen| seen.buttons.is_empty() && seen.thread == thread));
    assert!(seen().iter().any(|seen| seen.text == question.text));
}

#[tokio::test]
async fn a_label_is_no_command() {
    super::suite::talk::a_label_is_no_command::<Feishu>().await;
}

#[tokio::test]
async fn the_typing_reaction_goes_with_the_answer() {
    let (trial, gate) = (start().await, Gate::shut());
    trial.gw.model.script([says("Done.").after(&gate)]);
    trial.server.post(Ana.privately("take your time")).await;
    trial.gw.until("it types", || trial.server.has_shown_typing(HERS)).await;
    gate.open();
    trial.gw.until("it has stopped", || matches!(trial.server.world.lock().reactions[..], [(_, false)])).await;
}

#[tokio::test]
async fn a_malformed_event_costs_only_itself_and_names_are_asked_for_once() {
    let trial = start().await;
    let mut broken = trial.server.write(&Ana.privately(""), "text", json!({}));
    broken["message"]["content"] = "{".into();
    trial.server.push(RECEIVE, json!([1]));
    trial.server.push("im.message.message_read_v1", json!({"reader": BOT}));
    deliver(&trial, RECEIVE, broken).await;
    trial.gw.until("all are acknowledged", || trial.server.world.lock().unacknowledged.is_empty()).await;
    for text in ["one", "two"] {
        trial.ask(Ana.to_bot(text)).await;
    }
    assert_eq!((trial.gw.model.count(), trial.gw.count("SELECT COUNT(*) FROM inbox")), (2, 4));
    let world = trial.server.world.lock();
    let asked = |path: &str| world.calls.iter().filter(|call| call.starts_with(path)).count();
    assert_eq!(["GET /open-apis/im/v1/messages", "GET /open-apis/im/v1/chats"].map(asked), [1, 1]);
    assert!(world.pings > 0);
}

#[tokio::test]
#[ignore = "needs lark-oapi; see .ci/platforms.d/feishu"]
async fn lark_oapi_accepts_the_stand_in() {
    the_sdk_accepts::<false>().await;
    the_sdk_accepts::<true>().await;
}

async fn the_sdk_accepts<const WEBHOOK: bool>() {
    let (server, folder) = (Feishu::<WEBHOOK>::start().await, tempfile::tempdir().unwrap());
    let address = folder.path().join("address");
    let mut bot = std::process::Command::new(std::env::var("LARK_OAPI_PYTHON").unwrap());
    bot.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/feishu_bot.py")).arg(&server.url).arg(&address);
    bot.envs(server.variables());
    let bot = tokio::spawn(output_of(bot));
    let written = || std::fs::read_to_string(&address).unwrap_or_default();
    until("it has started", || bot.is_finished() || !written().is_empty()).await;
    server.daemon_is_at(&written()).await;
    let posted = server.post(Writing { file: Some(("list.txt".into(), "quinces".into())), ..Ana.privately("") }).await;
    until("it has answered", || bot.is_finished() || server.seen(HERS).len() == 2).await;
    if let Some(card) = server.seen(HERS).first() {
        server.press(Ana, HERS, card, "Yes").await;
        server.recall(&posted).await;
    }
    let output = bot.await.unwrap();
    assert!(output.ok, "{}", output.text);
    assert_has(output.stdout, &["pressed yes", "recalled in oc_ana"]);
    let seen = server.seen(HERS);
    assert_eq!((seen[0].text.as_str(), seen[0].revisions), ("Ana sent quinces", 1));
    assert_eq!(seen[1].file, Some(("copy.txt".into(), "quinces".into())));
    assert!(server.world.lock().unacknowledged.iter().all(|(_, event)| event["header"]["event_type"] != RECEIVE));
}
