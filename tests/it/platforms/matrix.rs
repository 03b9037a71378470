use crate::support::platforms::Who::*;
use crate::support::platforms::matrix::Matrix;
use crate::support::platforms::signal::Signal;
use crate::support::platforms::{Place, Server, Trial};
use crate::support::{Gate, Gateway, MODEL_KEY, OWNER, assert_has, assert_lacks, calls, dm, json, says, until};

conforms!(
    #[ignore = "needs Synapse"]
    Matrix
);

const HERS: Place = Place::Private(Ana);

#[tokio::test]
#[ignore = "needs Synapse"]
async fn a_private_answer_avoids_a_room_that_has_gained_a_third_member() {
    let (trial, rest) = (Trial::<Matrix>::start().await, Gate::shut());
    trial.gw.model.script([says("Your code ").waits(&rest).says("is 4711.")]);
    trial.server.post(Ana.privately("what is my code?")).await;
    trial.until_seen(HERS, "Your code").await;
    let (server, room) = (&trial.server, trial.server.room(HERS).await);

    // The bot's sync does not even tell it.
    server.world.lock().holds_syncs = true;
    server.act(Ana, "invite", json!({"room": room, "user": server.id_of(Place::Private(Stranger))})).await;
    rest.open();
    trial.until_seen(HERS, "Your code is 4711.").await;
    assert_lacks(server.texts_in(&room).concat(), &["4711"]);

    server.world.lock().holds_syncs = false;
    trial.settled_after(server.say(Ana, &room, json!({"msgtype": "m.text", "body": "again?"}))).await;
    let last = trial.gw.why().await.pop().unwrap();
    assert_eq!((&last["chat"], &last["fate"]), (&json!(room), &json!("refused")));
}

#[tokio::test]
#[ignore = "needs Synapse"]
async fn in_an_encrypted_room_it_says_once_that_it_cannot_read() {
    let trial = Trial::<Matrix>::start().await;
    let algorithm = "m.megolm.v1.aes-sha2";
    let state = json!([{"type": "m.room.encryption", "content": {"algorithm": algorithm}}]);
    let room = trial.server.open(Ana, json!({"invite": [trial.server.bot["id"]], "initial_state": state})).await;
    let content = json!({"algorithm": algorithm, "ciphertext": "AwgAEnAC", "session_id": "a"});
    for _ in 0..2 {
        let event = json!({"room": room, "type": "m.room.encrypted", "content": content});
        trial.settled_after(trial.server.act(Ana, "send", event)).await;
    }
    let said = trial.server.texts_in(&room);
    assert!(said.len() == 1 && said[0].contains("cannot read encrypted"), "{said:?}");
    assert_eq!(trial.gw.fates().await, ["failed at decode"; 2]);
    assert_has(trial.gw.why().await[1].to_string(), &["encrypted", "cannot read there"]);
}

#[tokio::test]
#[ignore = "needs Synapse"]
async fn history_is_not_answered_and_a_gap_is_filled_in_order() {
    let mut trial = Trial::<Matrix>::prepare(json!({})).await;
    trial.server.post(Ana.to_bot("before the first start")).await;
    trial.run().await;
    trial.gw.kill();

    let (server, text) = (&trial.server, |body| json!({"msgtype": "m.text", "body": body}));
    let room = server.open(Ana, json!({})).await;
    server.say(Ana, &room, text("before the invitation")).await;
    server.act(Ana, "invite", json!({"room": room, "user": server.bot["id"]})).await;
    server.say(Ana, &room, text("after the invitation")).await;
    for number in 0..110 {
        server.post(Olga.in_group(&format!("remark {number}."))).await;
    }
    trial.run().await;
    trial.until_seen(HERS, "").await;
    trial.ask(Ana.privately("and now?")).await;

    let database = trial.gw.database();
    let mut select = database.prepare("SELECT text FROM history WHERE text LIKE '%remark %' ORDER BY id").unwrap();
    let remarks: Vec<String> = select.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect();
    assert_eq!(remarks.len(), 110);
    remarks.iter().enumerate().for_each(|(number, text)| assert_has(text, &[&format!("remark {number}.")]));
    assert_eq!((trial.gw.model.count(), trial.texts(Place::Group)), (2, vec![]));
    assert_has(trial.gw.model.last().everything(), &["after the invitation"]);
    assert_lacks(trial.gw.model.last().everything(), &["before the"]);
}

#[tokio::test]
#[ignore = "needs Synapse"]
async fn a_room_that_cannot_be_joined_gets_a_fate_and_holds_up_no_other() {
    let trial = Trial::<Matrix>::start().await;
    let (server, room) = (&trial.server, trial.server.open(Stranger, json!({})).await);
    server.world.lock().broken_room = Some(room.clone());
    trial.settled_after(server.act(Stranger, "invite", json!({"room": room, "user": server.bot["id"]}))).await;
    assert_has(trial.gw.why().await[0].to_string(), &[&room, "cannot be joined"]);
    assert_eq!(trial.ask(Ana.privately("hello")).await.len(), 1);
}

#[tokio::test]
#[ignore = "needs Synapse"]
async fn an_unlisted_group_is_put_to_the_owner() {
    let trial = Trial::<Matrix>::start().await;
    trial.ask(Olga.privately("hello")).await;
    let invited = json!([trial.server.id_of(HERS), trial.server.bot["id"]]);
    trial.server.act(Olga, "create", json!({"name": "Book club", "invite": invited})).await;
    trial.until_seen(Place::Private(Olga), "Book club").await;
}

#[tokio::test]
#[ignore = "needs Synapse"]
async fn pills_are_spelt_out_old_quotations_go_and_notices_are_bots() {
    let trial = Trial::<Matrix>::start().await;
    let (server, room) = (&trial.server, trial.server.id_of(Place::Group));
    let (olga, bot) = (server.id_of(Place::Private(Olga)), server.bot["id"].as_str().unwrap());
    let notice = json!({"msgtype": "m.notice", "body": "build 7 failed", "m.mentions": {"user_ids": [bot]}});
    let notice = server.say(Olga, &room, notice).await;
    let reply = json!({
        "msgtype": "m.text", "body": format!("> <{olga}> stale words\n\n{bot}: tell Olga why"),
        "format": "org.matrix.custom.html", "formatted_body": format!("<a href=\"https://matrix.to/#/{olga}\">Olga</a>"),
        "m.mentions": {"user_ids": [olga]}, "m.relates_to": {"m.in_reply_to": {"event_id": notice}},
    });
    server.say(Ana, &room, reply).await;
    trial.until_seen(Place::Group, "").await;
    assert_eq!(trial.gw.fates().await, ["ignored at echo", "answered at agent"]);
    assert_has(trial.gw.model.last().everything(), &["tell @Olga why", "build 7 failed"]);
    assert_lacks(trial.gw.model.last().everything(), &["stale words", bot]);
}

#[tokio::test]
#[ignore = "needs Synapse"]
async fn a_password_signs_in_again_when_its_session_ends() {
    let mut trial = Trial::<Matrix>::prepare(json!({})).await;
    let (url, bot) = (trial.server.url.clone(), trial.server.bot.clone());
    let env = |password: &str| {
        let login = format!("MATRIX_USER_ID={}\nMATRIX_PASSWORD=\"{password}\"\n", bot["id"]);
        format!("MODEL_API_KEY={MODEL_KEY}\nMATRIX_HOMESERVER={url}\n{login}")
    };
    trial.gw.write(".env", env("not the one"));
    assert_has(trial.gw.cli(&["doctor"]).await.text, &["✗ matrix", "MATRIX_PASSWORD"]);

    trial.gw.write(".env", env(bot["password"].as_str().unwrap()));
    trial.run().await;
    trial.ask(Ana.privately("one")).await;
    trial.server.revoke().await;
    trial.ask(Ana.privately("two")).await;
    assert_eq!(trial.texts(HERS).len(), 2);
}

#[tokio::test]
#[ignore = "needs Synapse"]
async fn a_linked_persons_fact_goes_from_telegram_to_matrix_and_a_jobs_result_to_signal() {
    let (mut gw, matrix, signal) = (Gateway::prepare().await, Matrix::start().await, Signal::start().await);
    let hers = Place::Private(Olga);
    let (on_matrix, on_signal) = (format!("matrix:{}", matrix.id_of(hers)), format!("signal:{}", signal.id_of(hers)));
    gw.join(&matrix, json!({}));
    gw.join(&signal, json!({}));
    gw.configure(json!({"owners": [format!("telegram:{OWNER}"), on_matrix, on_signal]}));
    gw.run().await;
    gw.until("Matrix is connected", || gw.log().contains("matrix: connected")).await;
    let ask = async |text: &str| {
        let before = matrix.seen(hers).len();
        matrix.post(Olga.privately(text)).await;
        gw.until("there is an answer", || matrix.seen(hers).len() > before).await;
        matrix.seen(hers).remove(before).text
    };

    gw.use_tool(dm(OWNER, "note it"), "memory", json!({"content": "Her boat is the Heron."})).await;
    ask("what is my boat?").await;
    assert_lacks(gw.model.last().everything(), &["Heron"]);
    gw.ask(dm(OWNER, &format!("/link {on_matrix} yes"))).await;
    assert_has(ask(&format!("!link telegram:{OWNER} yes")).await, &["Linked"]);
    ask("!new").await;
    ask("what is my boat?").await;
    assert_has(gw.model.last().everything(), &["Her boat is the Heron."]);

    let job =
        json!({"action": "create", "name": "boat", "schedule": "1s", "prompt": "Report on the boat.", "to": on_signal});
    gw.model.rule(|request| request.said().contains("Report on the boat.").then(|| says("The Heron is afloat.")));
    gw.model.script([calls("cronjob", job), says("It is planned.")]);
    matrix.post(Olga.privately("report to Signal")).await;
    let question = || matrix.seen(hers).into_iter().find(|seen| seen.text.contains("Approve: "));
    gw.until("it asks", || question().is_some()).await;
    let question = question().unwrap().text;
    matrix.post(Olga.privately(question.split("Approve: ").nth(1).unwrap().lines().next().unwrap())).await;
    until("Signal has the result", || signal.seen(hers).iter().any(|seen| seen.text.contains("The Heron is afloat.")))
        .await;
}
