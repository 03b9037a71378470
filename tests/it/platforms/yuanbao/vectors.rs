//! The wire vectors: against the stand-in's codec, against the daemon, and both of those against Tencent's client.

use std::process::Command;

use crate::support::platforms::yuanbao::{Yuanbao, codec, http, text, vector, vectors};
use crate::support::platforms::*;
use crate::support::{Gate, Heard, Value, assert_has, assert_lacks, json, merge, output_of, samples, says, until};

fn bytes_of(vector: &Value) -> Vec<u8> {
    hex::decode(text(&vector["hex"])).unwrap()
}

#[test]
fn every_frame_decodes_to_its_stated_meaning() {
    let frames = vectors()["frames"].as_array().unwrap();
    assert_eq!(frames.len(), 15);
    for vector in frames {
        let (head, data) = codec::unframe(&bytes_of(vector));
        let data = match vector["data_type"].as_str() {
            None if data.is_empty() => Value::Null,
            Some("json") => serde_json::from_slice(&data).unwrap(),
            kind => codec::decode(kind.unwrap(), &data),
        };
        assert_eq!((&head, &data), (&vector["head"], &vector["data"]), "{}", vector["name"]);
    }
}

/// The stand-in refuses every request of the daemon's whose signature is not what these functions give.
#[test]
fn both_signatures_are_as_stated() {
    let (token, storage) = (&vectors()["sign_token"], &vectors()["cos_signature"]);
    assert_eq!(http::signature(token, text(&token["app_secret"])), token["signature"]);
    let authorization =
        http::storage_authorization(text(&storage["path"]), |name| text(&storage["headers"][name]).into());
    assert_eq!(authorization, storage["authorization"]);
}

async fn play(trial: &Trial<Yuanbao>, name: &str) {
    trial.settled_after(async { trial.server.line().send(bytes_of(vector(name))) }).await;
}

/// The daemon's first frame of that kind, but for its counter, its id and the fields named in `free`.
#[track_caller]
fn assert_sent(trial: &Trial<Yuanbao>, name: &str, free: Value) {
    let vector = vector(name);
    let heard = trial.server.heard(text(&vector["head"]["cmd"])).remove(0);
    let [sent, stated] = [(&heard.head, &heard.data), (&vector["head"], &vector["data"])].map(|(head, data)| {
        let mut frame = json!({"head": head, "data": data.as_object().cloned().unwrap_or_default()});
        merge(&mut frame, json!({"head": {"seq_no": null, "msg_id": null, "need_ack": null}, "data": free}));
        frame
    });
    assert_eq!(sent, stated, "{name}");
}

/// Plays the server's frames byte for byte, and compares the daemon's with the client's.
async fn replay() -> Trial<Yuanbao> {
    let (trial, answer) = (Trial::<Yuanbao>::start().await, Gate::shut());
    let (server, model) = (&trial.server, &trial.gw.model);
    let versions = json!({"app_version": null, "bot_version": null, "app_operation_system": null});
    assert_sent(&trial, "auth_bind", json!({"auth_info": {"token": null}, "device_info": versions}));

    model.script([says("It is **4**. 🙂").after(&answer)]);
    server.line().send(bytes_of(vector("dm_text")));
    trial
        .gw
        .until("it types and pings", || {
            server.has_shown_typing(Place::Private(Who::Olga)) && !server.heard("ping").is_empty()
        })
        .await;
    answer.open();
    trial.gw.settle().await;
    assert_has(model.last().question(), &["你好, what is 2+2?"]);
    assert_eq!(server.heard("inbound_message")[0].head["msg_id"], vector("push_ack")["head"]["msg_id"]);
    ["ping", "push_ack", "typing_dm"].into_iter().for_each(|name| assert_sent(&trial, name, json!({})));
    assert_sent(&trial, "send_dm", json!({"msg_id": null, "msg_random": null}));

    // The member list calls Mira Olga.
    model.script([says("@Olga Here is the summary.")]);
    server.bot().refusals.push((0, vector("send_refused")["data"]["code"].as_i64().unwrap()));
    play(&trial, "group_mention_with_quote").await;
    assert_has(model.last().everything(), &["Mira", "总结一下 please", "Third", "the earlier note"]);
    assert_sent(&trial, "send_group_reply", json!({"msg_id": null, "random": null, "msg_body": null}));
    let stated = vector("send_group_reply")["data"]["msg_body"].to_string().replace("@Mira", "@Olga");
    assert_eq!(server.heard("send_group_message")[0].data["msg_body"].to_string(), stated);
    assert_has(trial.gw.log(), &["a reply waits", "code 50503: refused"]);

    play(&trial, "group_image_as_json").await;
    assert_eq!(trial.gw.fates().await.pop().unwrap(), "observed at mention");
    play(&trial, "group_recall").await;
    server.hold("a1res", samples::png());
    let mut question = server.message(&Who::Ana.to_bot("what is that?"));
    question["cloud_custom_data"] = json!({"quote": {"id": "a1-m3", "type": 2}}).to_string().into();
    trial.settled_after(async { server.deliver(&question) }).await;
    assert!(model.last().messages.iter().any(|message| matches!(message, Heard::User { images: 1, .. })));
    assert_has(model.last().everything(), &["@Talaria typed by hand"]);
    assert_lacks(model.last().everything(), &["总结一下"]);

    play(&trial, "dm_recall").await;
    // The stand-in answers a token that it no longer knows with `auth_bind_refused`.
    server.bot().token.clear();
    server.drop_link().await;
    trial.until_linked_more_than(1).await;
    assert_eq!(server.bot().tokens_issued, 2);
    trial.ask(Who::Olga.privately("what did I ask?")).await;
    assert_lacks(model.last().everything(), &["what is 2+2"]);
    trial
}

#[tokio::test]
async fn the_daemon_reads_the_servers_vectors_and_writes_the_clients() {
    replay().await;
}

async fn tencents_client(words: &[&str]) -> String {
    let mut node = Command::new("node");
    node.current_dir(env!("CARGO_MANIFEST_DIR")).arg("tests/it/platforms/yuanbao/client.mjs").args(words);
    let output = output_of(node).await;
    assert!(output.ok, "{}", output.text);
    output.stdout
}

#[tokio::test]
#[ignore = "needs node and Tencent's client: .ci/platforms.d/yuanbao"]
async fn tencents_schema_reads_the_daemons_frames_alike() {
    let trial = replay().await;
    let heard = trial.server.bot().heard.clone();
    let frames = Vec::from_iter(heard.iter().map(|heard| json!([heard.kind, hex::encode(&heard.frame)])));
    let read: Vec<Value> =
        serde_json::from_str(&tencents_client(&["decode", &json!(frames).to_string()]).await).unwrap();
    assert_eq!(read, Vec::from_iter(heard.iter().map(|heard| json!([heard.head["cmd"], heard.data]))));
}

#[tokio::test]
#[ignore = "needs node and Tencent's client: .ci/platforms.d/yuanbao"]
async fn tencents_client_accepts_the_stand_in() {
    let server = Yuanbao::start().await;
    let (socket_url, variables) = (server.socket_url(), server.variables());
    let words = ["bot", &server.url, &socket_url, &variables[0].1, &variables[1].1];
    let people = async {
        until("it has connected", || !server.heard("query_bot_info").is_empty()).await;
        server.post(Who::Ana.privately("你好")).await;
        server.post(Who::Ana.to_bot("hello")).await;
    };
    tokio::join!(tencents_client(&words), people);
    assert_eq!(server.seen(Place::Private(Who::Ana))[0].text, "Ana said 你好; u_mira made me");
    assert_eq!(server.seen(Place::Group)[0].text, "Ana said hello; 4 are here");
}
