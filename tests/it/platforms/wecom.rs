//! What is particular to WeCom.

use std::process::Command;

use crate::support::platforms::Who::*;
use crate::support::platforms::wecom::WeCom;
use crate::support::platforms::*;
use crate::support::{Gate, Heard, assert_has, assert_lacks, calls, json, output_of, pdf, samples, says, until};

conforms!(WeCom);

const HERS: Place = Place::Private(Ana);

async fn start() -> Trial<WeCom> {
    Trial::start().await
}

/// The command by which each message was last written.
fn routes(trial: &Trial<WeCom>) -> Vec<String> {
    trial.server.world.lock().said.iter().map(|said| said.command.clone()).collect()
}

#[tokio::test]
async fn a_stream_is_finished_and_an_answer_that_outlives_one_goes_unasked() {
    let trial = start().await;
    for has_expired in [false, true] {
        let rest = Gate::shut();
        trial.gw.model.script([says(&format!("It is {has_expired} ")).waits(&rest).says("that it is late.")]);
        trial.server.post(Ana.privately("take your time")).await;
        trial.until_seen(HERS, &format!("It is {has_expired}")).await;
        trial.server.world.lock().streams_have_expired = has_expired;
        rest.open();
        trial.until_seen(HERS, &format!("It is {has_expired} that it is late.")).await;
    }
    assert_eq!(routes(&trial), ["aibot_respond_msg", "aibot_respond_msg", "aibot_send_msg"]);
    assert_eq!(trial.server.world.lock().said[0].body["stream"]["finish"], true);
}

#[tokio::test]
async fn no_reply_is_tried_once_its_time_is_up() {
    let mut trial = start().await;
    trial.ask(Ana.privately("hello")).await;
    trial.gw.model.script([says("Lost.").after(&Gate::shut()), says("Late.")]);
    trial.server.post(Ana.privately("are you there?")).await;
    trial.gw.until("the turn has begun", || trial.gw.model.count() == 2).await;
    trial.gw.kill();
    let age =
        "UPDATE inbox SET payload = json_replace(payload, '$.context.message.received_at', ?1) WHERE fate = 'pending'";
    assert_eq!(trial.gw.database().execute(age, ["2020-01-01T00:00:00Z"]).unwrap(), 1);
    trial.run().await;
    trial.until_seen(HERS, "Late.").await;
    assert_eq!(routes(&trial), ["aibot_respond_msg", "aibot_send_msg"]);
    assert_eq!(trial.server.world.lock().replies_tried, 1);
}

#[tokio::test]
async fn a_message_outlasts_a_failing_store() {
    super::suite::faults::a_message_outlasts_a_failing_store::<WeCom>().await;
}

#[tokio::test]
async fn a_late_answer_that_is_refused_unasked_goes_with_the_next_reply() {
    let (trial, gate) = (start().await, Gate::shut());
    trial.gw.model.script([says("Late.").after(&gate), says("Prompt.")]);
    trial.server.post(Ana.privately("take your time")).await;
    trial.gw.until("the turn has begun", || trial.gw.model.count() == 1).await;
    trial.server.world.lock().requests.clear();
    trial.server.world.lock().refuses_unasked = true;
    gate.open();
    trial.gw.until("it waits", || trial.gw.count("SELECT COUNT(*) FROM outbox WHERE is_parked") == 1).await;
    assert_has(trial.gw.why().await[0].to_string(), &["failed", "next reply"]);
    trial.tell(Ana.privately("well?")).await;
    assert_eq!(trial.texts(HERS), ["Late.", "Prompt."]);
}

#[tokio::test]
async fn what_is_sent_to_someone_who_has_never_written_waits_until_they_do() {
    let trial = start().await;
    trial.gw.cli(&["send", "--to", "wecom:Olga", "The report is ready."]).await;
    trial.gw.until("it waits", || trial.gw.count("SELECT COUNT(*) FROM outbox WHERE is_parked") == 1).await;
    trial.server.post(Olga.privately("hello")).await;
    trial.until_seen(Place::Private(Olga), "The report is ready.").await;
}

#[tokio::test]
async fn pictures_voice_quotes_and_named_documents_reach_the_model() {
    let trial = start().await;
    let (server, model) = (&trial.server, &trial.gw.model);
    let items = json!([
        {"msgtype": "text", "text": {"content": "@Talaria what is this?"}},
        {"msgtype": "image", "image": server.hold("a.png", &samples::png())},
    ]);
    let quote = json!({"msgtype": "voice", "voice": {"content": "八点见"}});
    let mixed = json!({"msgtype": "mixed", "mixed": {"msg_item": items}, "quote": quote});
    trial.settled_after(async { server.call_back(Ana, Place::Group, mixed) }).await;
    assert!(model.last().messages.iter().any(|message| matches!(message, Heard::User { images: 1, .. })));
    assert_has(model.last().everything(), &["what is this?", "八点见"]);
    assert_lacks(model.last().everything(), &["@Talaria"]);

    let file = Some(("预算.pdf".into(), pdf(&["Quinces cost four."])));
    trial.ask(Writing { file, ..Olga.privately("") }).await;
    assert_has(model.last().everything(), &["预算.pdf", "Quinces cost four."]);
}

#[tokio::test]
async fn a_file_with_the_wrong_key_and_a_broken_frame_cost_only_themselves() {
    let trial = start().await;
    let mut file = trial.server.hold("a.txt", b"hello");
    file["aeskey"] = "dG9vIHNob3J0".into();
    trial.settled_after(async { trial.server.line().send("{") }).await;
    trial.settled_after(async { trial.server.call_back(Ana, HERS, json!({"msgtype": "file", "file": file})) }).await;
    trial.ask(Ana.privately("hello")).await;
    assert_eq!(trial.gw.fates().await[..2], ["ignored at decode", "failed at media"]);
    assert_eq!(trial.texts(HERS).last().unwrap(), "re: hello");
}

#[tokio::test]
async fn a_large_file_goes_in_chunks_and_a_picture_as_a_picture() {
    let mut trial = Trial::<WeCom>::prepare(json!({})).await;
    trial.gw.configure(
        json!({"media": {"images": {"command": ["cp", trial.gw.home().join("workspace/chart.png"), "{output}"]}}}),
    );
    trial.run().await;
    let files = [("big.bin", Vec::from_iter((0..=250).cycle().take(1_200_000))), ("chart.png", samples::png())];
    let sendings =
        [calls("send_file", json!({"path": "big.bin"})), calls("image_generate", json!({"prompt": "a chart"}))];
    for ((name, content), sending) in files.iter().zip(sendings) {
        trial.gw.write(&format!("workspace/{name}"), content);
        trial.gw.model.script([sending, says("There.")]);
        trial.ask(Olga.privately("send it")).await;
    }
    let mut said = trial.server.world.lock().said.clone();
    said.retain(|said| said.seen.file.is_some());
    assert_eq!(Vec::from_iter(said.iter().map(|said| said.body["msgtype"].clone())), ["file", "image"]);
    assert!(said.iter().map(|said| &said.seen.file.as_ref().unwrap().1).eq(files.iter().map(|file| &file.1)));
}

#[tokio::test]
async fn a_card_follows_its_whole_question_and_loses_its_buttons_when_pressed() {
    let (mut trial, place) = (Trial::<WeCom>::prepare(json!({})).await, Place::Private(Olga));
    trial.gw.configure(json!({"permissions": {"ask": [{"tool": "write_file"}]}}));
    trial.run().await;
    trial.gw.model.script([calls("write_file", json!({"path": "a.txt", "content": "quinces"})), says("Written.")]);
    trial.server.post(Olga.privately("write it")).await;
    let card = || trial.server.seen(place).into_iter().find(|seen| !seen.buttons.is_empty());
    trial.gw.until("there is a card", || card().is_some()).await;
    assert_has(&trial.texts(place)[0], &["a.txt"]);
    trial.server.press(Olga, place, &card().unwrap(), "Approve").await;
    trial.until_seen(place, "→ Approve").await;
    assert!(card().is_none());
}

#[tokio::test]
async fn a_name_with_spaces_is_taken_out_and_nobody_is_pinged() {
    let trial = Trial::<WeCom>::start_with(json!({"bot_name": "Tea Bot"})).await;
    trial.gw.model.script([says("Hello <@all>, `<@all>`.")]);
    assert!(!trial.ask(Ana.in_group("@Tea Bot greet them")).await[0].pings_everyone);
    trial.ask(Olga.in_group("＠Tea Bot ／new")).await;
    assert_eq!(trial.gw.model.count(), 1);
}

#[tokio::test]
async fn an_evicted_bot_reports_and_stays_away_and_doctor_evicts_none() {
    let trial = start().await;
    assert!(trial.gw.cli(&["doctor"]).await.ok);
    trial.server.world.lock().evict();
    trial.gw.until("it reports", || trial.gw.count("SELECT COUNT(*) FROM health WHERE NOT healthy") == 1).await;
    // Longer than the first pause before a retry.
    tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    assert_has(trial.gw.cli(&["doctor"]).await.text, &["another login", "WECOM_BOT_ID"]);
    assert_eq!(trial.server.world.lock().logins, 1);
}

#[tokio::test]
async fn setting_up_what_is_set_up_already_evicts_nobody() {
    let trial = start().await;
    let (browser, mut same) = (trial.gw.dashboard().await, json!({}));
    assert_has(browser.refused("setup/platforms/wecom", same.clone()).await, &["only login"]);
    trial.server.variables().into_iter().for_each(|(key, value)| same[key] = value.into());
    assert_has(browser.refused("setup/platforms/wecom", same).await, &["only login"]);
    assert_has(trial.gw.cli(&["init", "--platform", "wecom"]).await.text, &["only login"]);
    assert_eq!(trial.server.world.lock().logins, 1);
}

#[tokio::test]
#[ignore = "needs node and WeCom's SDK: .ci/platforms.d/wecom"]
async fn the_vendors_sdk_accepts_the_stand_in() {
    let (server, mut node) = (WeCom::start().await, Command::new("node"));
    node.current_dir(env!("CARGO_MANIFEST_DIR")).arg("tests/it/platforms/wecom/bot.cjs").arg(server.socket_url());
    node.args(server.variables().into_iter().map(|(_, value)| value));
    let file = Some(("清单.txt".to_owned(), "quinces ".repeat(100_000).into_bytes()));
    let person = async {
        until("it has connected", || server.world.lock().logins == 1).await;
        server.post(Writing { file: file.clone(), ..Ana.privately("") }).await;
        until("the file is back", || server.seen(HERS).len() == 1).await;
        server.post(Ana.privately("你好")).await;
        until("there is a card", || server.seen(HERS).len() == 3).await;
        server.press(Ana, HERS, &server.seen(HERS)[2], "Yes").await;
        until("the card has changed", || server.seen(HERS)[2].text == "yes").await;
        server.world.lock().evict();
    };
    let (output, ()) = tokio::join!(output_of(node), person);
    assert!(output.ok, "{}", output.text);
    let seen = server.seen(HERS);
    assert!(seen[0].file == file);
    assert_eq!((seen[1].text.as_str(), seen[1].revisions), ("Ana said 你好", 1));
}
