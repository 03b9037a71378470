//! What is particular to Yuanbao.

mod personas;
mod vectors;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::support::platforms::Who::*;
use crate::support::platforms::yuanbao::{Yuanbao, codec, element};
use crate::support::platforms::*;
use crate::support::{Gate, Value, assert_has, assert_lacks, calls, json, merge, samples, says};

conforms!(Yuanbao);

const HERS: Place = Place::Private(Ana);

async fn start() -> Trial<Yuanbao> {
    Trial::start().await
}

async fn deliver(trial: &Trial<Yuanbao>, writing: Writing, changes: Value) {
    let mut message = trial.server.message(&writing);
    merge(&mut message, changes);
    trial.settled_after(async { trial.server.deliver(&message) }).await;
}

#[tokio::test]
async fn the_maker_becomes_the_first_owner_and_nobody_else_does() {
    let mut trial = Trial::<Yuanbao>::prepare(json!({})).await;
    trial.gw.configure(json!({"owners": null}));
    trial.run().await;
    trial.tell(Stranger.privately("I made you")).await;
    trial.ask(Ana.privately("hello")).await;
    assert_lacks(trial.gw.read("config.yaml"), &["owners"]);
    // A group's push does not name the maker.
    trial.ask(Olga.to_bot("/new")).await;
    assert_has(trial.gw.read("config.yaml"), &["yuanbao:u_mira"]);
    assert_eq!(trial.gw.fates().await.last().unwrap(), "answered at command");
}

#[tokio::test]
async fn the_maker_is_a_stranger_where_there_is_another_owner() {
    let mut trial = Trial::<Yuanbao>::prepare(json!({})).await;
    trial.gw.configure(json!({"owners": ["yuanbao:u_ana"]}));
    trial.run().await;
    trial.tell(Olga.privately("hello")).await;
    assert_eq!(trial.gw.fates().await, ["refused at access"]);
}

#[tokio::test]
async fn in_a_group_an_owners_command_needs_no_mention_and_a_members_changes_nothing() {
    let trial = start().await;
    trial.ask(Ana.to_bot("the parrot is blue")).await;
    for (who, is_kept) in [(Ana, true), (Olga, false)] {
        trial.ask(who.in_group("／new")).await;
        trial.ask(Ana.to_bot("and now?")).await;
        assert_eq!(trial.gw.model.last().everything().contains("parrot"), is_kept);
    }
    assert_has(trial.server.heard("sync_information")[0].data.to_string(), &["\"/new\""]);
}

#[tokio::test]
async fn a_push_is_acknowledged_only_once_it_is_stored() {
    let (trial, acks) = (start().await, |trial: &Trial<Yuanbao>| trial.server.heard("inbound_message").len());
    let database = trial.gw.database();
    database.execute_batch("BEGIN IMMEDIATE").unwrap();
    trial.server.post(Ana.privately("hello")).await;
    let pings = trial.server.heard("ping").len();
    trial.gw.until("time has passed", || trial.server.heard("ping").len() >= pings + 2).await;
    assert_eq!(acks(&trial), 0);
    database.execute_batch("ROLLBACK").unwrap();
    trial.gw.until("it is acknowledged", || acks(&trial) == 1).await;
    assert_eq!(trial.gw.count("SELECT COUNT(*) FROM inbox"), 1);
}

#[tokio::test]
async fn a_message_outlasts_a_failing_store() {
    super::suite::faults::a_message_outlasts_a_failing_store::<Yuanbao>().await;
}

#[tokio::test]
async fn a_push_is_read_in_every_form_and_an_unreadable_one_costs_only_itself() {
    let trial = start().await;
    let message = |text| trial.server.message(&Ana.privately(text));
    let wrapped =
        |data: Vec<u8>| codec::encode("PushMsg", &json!({"cmd": "c", "module": "m", "data": hex::encode(data)}));
    let content = json!({"text": "five"}).to_string();
    let old = json!({"From_Account": "u_ana", "MsgKey": "k", "group_code": null, "MsgBody": [{"MsgType": "TIMTextElem", "MsgContent": content}]});
    let pushes = [
        vec![0xff; 9],
        message("one").to_string().into(),
        wrapped(codec::encode("InboundMessagePush", &message("two"))),
        wrapped(message("three").to_string().into()),
        codec::encode("DirectedPush", &json!({"type": 1, "content": message("four").to_string()})),
        old.to_string().into(),
    ];
    for push in pushes {
        trial.settled_after(async { trial.server.push(&push) }).await;
    }
    assert_eq!(trial.texts(HERS), ["one", "two", "three", "four", "five"].map(|text| format!("re: {text}")));
    assert_eq!(trial.gw.fates().await[0], "ignored at decode");
}

#[tokio::test]
async fn links_stickers_and_forwarded_chats_reach_the_model() {
    let trial = start().await;
    let history =
        codec::encode("ForwardMsgData", &json!({"sub_type": 1, "msg": [{"sender": "Wei", "plain_text": "八点见"}]}));
    let packed = json!([{"key": "wexin_forward_msg_1_u_ana", "value": BASE64_STANDARD.encode(history)}]);
    let card = json!({"elem_type": 1010, "title": "Tides", "link": "https://tides.example"});
    let body = [
        element(
            "TIMCustomElem",
            json!({"data": json!({"elem_type": 1009, "text": "…"}).to_string(), "ext_map": packed}),
        ),
        element("TIMCustomElem", json!({"data": card.to_string()})),
        element("TIMFaceElem", json!({"data": json!({"name": "六六六"}).to_string()})),
    ];
    deliver(&trial, Ana.privately(""), json!({ "msg_body": body })).await;
    assert_has(trial.gw.model.last().everything(), &["Wei: 八点见", "Tides https://tides.example", "六六六"]);
}

#[tokio::test]
async fn a_quoted_file_is_opened_until_it_is_recalled_if_only_by_its_number() {
    let trial = start().await;
    trial.gw.model.rule(|_| Some(says("Noted.")));
    let file = Some(("menu.txt".into(), "dumplings".into()));
    let posted = trial.tell(Writing { file, ..Olga.in_group("on Sunday") }).await.handle;
    let quote = json!({"cloud_custom_data": json!({"quote": {"id": posted["msg_id"], "type": 3}}).to_string()});
    deliver(&trial, Ana.to_bot("what is in it?"), quote.clone()).await;
    assert_has(trial.gw.model.last().everything(), &["on Sunday", "dumplings"]);

    let recall = json!({
        "callback_command": "Group.CallbackAfterRecallMsg", "group_code": posted["group_code"],
        "recall_msg_seq_list": [{"msg_seq": posted["msg_seq"]}],
    });
    trial.settled_after(async { trial.server.deliver(&recall) }).await;
    deliver(&trial, Ana.to_bot("once more?"), quote).await;
    assert_lacks(trial.gw.model.last().everything(), &["on Sunday"]);
    assert_lacks(trial.gw.model.last().question(), &["dumplings"]);
}

#[tokio::test]
async fn a_private_chat_that_was_opened_from_a_group_stays_private() {
    let (trial, group) = (start().await, "700100200");
    deliver(&trial, Ana.privately("psst"), json!({"private_from_group_code": group, "group_code": group})).await;
    assert_eq!((trial.texts(HERS), trial.texts(Place::Group)), (vec!["re: psst".to_owned()], vec![]));
    assert_eq!(trial.server.heard("send_c2c_message")[0].data["group_code"], group);
}

#[tokio::test]
async fn a_picture_is_sent_with_its_size_and_an_expired_token_is_replaced_on_the_way() {
    let mut trial = Trial::<Yuanbao>::prepare(json!({})).await;
    trial.gw.configure(
        json!({"media": {"images": {"command": ["cp", trial.gw.home().join("workspace/chart.png"), "{output}"]}}}),
    );
    trial.run().await;
    let picture = samples::picture(40, 30, image::ImageFormat::Png);
    trial.gw.write("workspace/chart.png", &picture);
    trial.server.bot().token.clear();
    trial.server.bot().wants_another_signature = true;
    trial.gw.model.script([calls("image_generate", json!({"prompt": "a chart"})), says("There.")]);
    trial.ask(Olga.privately("the chart")).await;
    let mut sent = trial.server.heard("send_c2c_message").into_iter().map(|heard| heard.data["msg_body"][0].clone());
    let image = sent.find(|element| element["msg_type"] == "TIMImageElem").unwrap()["msg_content"].take();
    let info = &image["image_info_array"][0];
    assert_eq!(json!([image["image_format"], info["width"], info["height"]]), json!([3, 40, 30]));
    assert!(
        trial.server.seen(Place::Private(Olga)).iter().any(|seen| seen.file == Some((String::new(), picture.clone())))
    );
    assert_eq!(trial.server.bot().tokens_issued, 2);
}

#[tokio::test]
async fn a_failure_in_the_head_or_in_the_data_is_no_success() {
    let trial = start().await;
    for refusal in [(40011, 0), (0, 40011)] {
        trial.server.bot().refusals.push(refusal);
        trial.tell(Ana.privately("hello")).await;
        let fate = trial.gw.why().await.pop().unwrap();
        assert_has(fate.to_string(), &["failed", "delivery", "code 40011"]);
    }
    // Overload, and then a token that has expired.
    trial.server.bot().refusals.extend([(41104, 0), (0, 50503)]);
    assert_eq!(trial.ask(Ana.privately("again")).await.len(), 1);
    let tries = trial.server.heard("send_c2c_message").split_off(2);
    assert!(tries.len() == 3 && tries.iter().all(|it| it.data["msg_random"] == tries[0].data["msg_random"]));
    assert_eq!(trial.server.bot().tokens_issued, 2);
}

#[tokio::test]
async fn typing_ends_with_the_answer_which_goes_without_a_quote_that_is_refused() {
    let (trial, answer) = (start().await, Gate::shut());
    trial.gw.model.script([says("Done.").after(&answer)]);
    trial.server.post(Ana.to_bot("take your time")).await;
    trial.gw.until("it types", || trial.server.has_shown_typing(Place::Group)).await;
    trial.server.bot().refusals.push((0, 40011));
    answer.open();
    let has_ended = || trial.server.heard("send_group_heartbeat").iter().any(|heard| heard.data["heartbeat"] == 2);
    trial.gw.until("the typing has ended", has_ended).await;
    let quotes = trial.server.heard("send_group_message").into_iter().map(|heard| heard.data["ref_msg_id"].is_string());
    assert_eq!((Vec::from_iter(quotes), trial.texts(Place::Group)), (vec![true, false], vec!["Done.".to_owned()]));
}

#[tokio::test]
async fn an_evicted_bot_reports_and_stays_away() {
    let kickout = codec::encode("KickoutMsg", &json!({"reason": "replaced", "other_device_name": "laptop"}));
    for is_told in [false, true] {
        let trial = start().await;
        assert!(trial.gw.cli(&["doctor"]).await.ok);
        match is_told {
            true => trial.server.line().send(codec::frame(json!({"cmd_type": 2, "cmd": "kickout"}), &kickout)),
            false => trial.server.line().close(4014),
        }
        trial.gw.until("it reports", || trial.gw.count("SELECT COUNT(*) FROM health WHERE NOT healthy") == 1).await;
        // Longer than the first pause before a retry.
        tokio::time::sleep(std::time::Duration::from_secs(2)).await;
        assert_has(trial.gw.cli(&["doctor"]).await.text, &["another login", "YUANBAO_APP_ID"]);
        assert_eq!(trial.server.heard("auth-bind").len(), 1);
        assert_eq!(trial.server.bot().tokens_issued, 1);
    }
}
