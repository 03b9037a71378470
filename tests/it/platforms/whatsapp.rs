use reqwest::StatusCode;

use crate::support::platforms::Who::*;
use crate::support::platforms::whatsapp::{APP_SECRET, WhatsApp, notice};
use crate::support::platforms::{Place, Server, Trial};
use crate::support::{Value, assert_has, assert_lacks, json, says};

conforms!(WhatsApp);

const HERS: Place = Place::Private(Ana);

/// Ana's message has been held up for 25 hours.
async fn answer_late(trial: &Trial<WhatsApp>, answer: &str) {
    trial.gw.model.script([says(answer)]);
    let then = (jiff::Timestamp::now().as_second() - 25 * 3600).to_string();
    let message = json!({"type": "text", "text": {"body": "well?"}, "timestamp": then});
    trial.settled_after(async { trial.server.write(Ana, message) }).await;
}

#[tokio::test]
async fn only_signed_calls_for_this_number_are_taken_and_a_bad_message_costs_only_itself() {
    let trial = Trial::<WhatsApp>::start().await;
    let (server, from) = (&trial.server, trial.server.id_of(HERS));
    let now = jiff::Timestamp::now().as_second();
    server.cloud.lock().heard.insert(from.clone(), now);
    let text = |id, body| json!({"id": id, "from": from, "timestamp": now.to_string(), "type": "text", "text": {"body": body}});
    let mut in_group = text("c", "for the group");
    in_group["group_id"] = "Y2FwaV9ncm91cA".into();
    let call = notice(json!({"messages": [{"id": "a", "from": from, "type": 7}, in_group, text("b", "hello")]}));

    assert_eq!(server.call_webhook(&call, "another secret").await, Some(StatusCode::UNAUTHORIZED));
    let webhook = server.cloud.lock().webhook.clone();
    assert_eq!(server.client.post(&webhook).json(&call).send().await.unwrap().status(), StatusCode::UNAUTHORIZED);
    let challenge = server.client.get(webhook + "?hub.mode=subscribe&hub.verify_token=wrong&hub.challenge=1");
    assert_eq!(challenge.send().await.unwrap().status(), StatusCode::FORBIDDEN);
    let mut elsewhere = call.clone();
    elsewhere["entry"][0]["changes"][0]["value"]["metadata"]["phone_number_id"] = "1".into();
    assert_eq!(server.call_webhook(&elsewhere, APP_SECRET).await, Some(StatusCode::OK));
    assert_eq!(trial.gw.count("SELECT COUNT(*) FROM inbox"), 0);
    assert_has(trial.gw.log(), &["WHATSAPP_CLOUD_APP_SECRET"]);

    assert_eq!(server.call_webhook(&call, APP_SECRET).await, Some(StatusCode::OK));
    trial.gw.settle().await;
    let mut fates = trial.gw.fates().await;
    fates.sort();
    assert_eq!(fates, ["answered at agent", "ignored at decode", "ignored at decode"]);
    assert_lacks(trial.gw.model.last().everything(), &["for the group"]);
}

#[tokio::test]
async fn an_answer_after_the_24_hours_goes_with_the_next_reply() {
    let mut trial = Trial::<WhatsApp>::start().await;
    answer_late(&trial, "Late.").await;
    let fate = trial.gw.why().await.remove(0);
    assert_eq!((&fate["fate"], trial.texts(HERS)), (&json!("failed"), vec![]));
    assert_has(fate.to_string(), &["24 hours", "platforms.whatsapp.template"]);

    trial.gw.kill();
    trial.run().await;
    trial.gw.model.script([says("In time.")]);
    trial.tell(Ana.privately("hello?")).await;
    assert_eq!(trial.texts(HERS), ["Late.", "In time."]);
}

#[tokio::test]
async fn a_template_carries_a_short_late_answer_and_announces_a_long_one_once() {
    let trial = Trial::<WhatsApp>::start_with(json!({"template": "update"})).await;
    answer_late(&trial, "Two\n\nlines.").await;
    assert_eq!(trial.texts(HERS), ["News: Two lines."]);

    let long = "word ".repeat(300) + "end";
    answer_late(&trial, &long).await;
    answer_late(&trial, "Short.").await;
    trial.gw.model.script([says("In time.")]);
    trial.tell(Ana.privately("go on")).await;
    let texts = trial.texts(HERS);
    assert!(texts[1].starts_with("News: word word") && texts[1].ends_with('…'));
    assert_eq!(texts[2..], ["News: Short.".into(), long, "In time.".into()]);
}

#[tokio::test]
async fn a_label_is_no_command() {
    super::suite::talk::a_label_is_no_command::<WhatsApp>().await;
}

#[tokio::test]
async fn doctor_names_a_missing_permission_and_a_wrong_app_secret() {
    let trial = Trial::<WhatsApp>::prepare(json!({})).await;
    trial.server.cloud.lock().permissions.pop();
    let doctor = trial.gw.cli(&["doctor"]).await;
    assert!(!doctor.ok);
    assert_has(doctor.text, &["without the permission whatsapp_business_messaging", "https://wa.me/15550100"]);

    trial.gw.add_secret("WHATSAPP_CLOUD_APP_SECRET", "the-secret-of-another-app");
    assert_has(trial.gw.cli(&["doctor"]).await.text, &["WHATSAPP_CLOUD_APP_SECRET is not the secret"]);
}

#[tokio::test]
async fn a_send_that_fails_later_fails_the_message_that_it_answers() {
    let trial = Trial::<WhatsApp>::start().await;
    trial.tell(Ana.privately("one")).await;
    trial.server.cloud.lock().failure = Some(131_026);
    trial.server.post(Ana.privately("two")).await;
    let failed = "SELECT COUNT(*) FROM inbox WHERE fate = 'failed' AND reason LIKE '%131026%'";
    trial.gw.until("the status has come", || trial.gw.count(failed) == 2).await;
    assert_eq!(trial.gw.fates().await, ["answered at agent", "failed at delivery", "failed at delivery"]);
}

#[tokio::test]
async fn someone_whose_number_is_withheld_is_answered_by_metas_id() {
    let trial = Trial::<WhatsApp>::start_with(json!({"allow_from": ["US.1"]})).await;
    trial.gw.model.script([says("Send \\*stars\\*, **bold** and `code`.")]);
    let message =
        json!({"from": Value::Null, "type": "text", "text": {"body": "/new"}, "context": {"forwarded": true}});
    trial.settled_after(async { trial.server.write(Ana, message) }).await;
    assert_has(trial.gw.model.last().question(), &["[Forwarded]\n/new"]);
    assert_eq!(trial.server.seen_by("US.1")[0].text.replace('\u{200b}', ""), "Send *stars*, bold and code.");
}
