//! Conversations as a resource.

use super::*;

#[tokio::test]
async fn a_turn_is_streamed_in_order_and_has_a_fate() {
    let (gw, gate) = (Gateway::start().await, Gate::shut());
    let api = gw.owners_api().await;
    let conversation = api.conversation().await;
    let mut events = api.events(&conversation, &json!(0)).await;
    let first = says("Let me").waits(&gate).says(" **see**.").calls("todo", json!({})).using(100, 0, 5);
    gw.model.script([first, says("Nothing.").using(120, 100, 2)]);
    let posted = api.say(&conversation, "what is left?").await;
    let opening = events.through("delta").await;
    assert_eq!((&opening[0], &opening[1]["text"]), (&posted, &json!("Let me")));
    assert_eq!(api.get(&conversation).await.1["is_busy"], true);
    let late = api.events(&conversation, &posted["id"]).await.next().await.unwrap();
    assert_eq!(late, opening[1]);
    gate.open();

    let mut rest = events.through("done").await;
    rest.retain(|event| event["type"] != "delta");
    assert_eq!(types(&rest), ["reply", "tool_call", "tool_result", "reply", "done"]);
    assert_eq!([&rest[0]["text"], &rest[0]["draft"]], [&json!("Let me **see**."), &opening[1]["draft"]]);
    assert_eq!([&rest[4]["message"], &rest[4]["fate"]], [&posted["message"], &json!("answered")]);
    assert_eq!(rest[4]["usage"], json!({"input": 220, "cached": 100, "output": 7}));
    let read = api.get(&conversation).await.1;
    assert_eq!(read["events"], json!([vec![posted], rest].concat()));
    assert_eq!([&read["title"], &read["is_busy"]], [&json!("what is left?"), &json!(false)]);
    assert_eq!(gw.fates().await, ["answered at agent"]);
}

#[tokio::test]
async fn a_secret_is_masked_wherever_the_deltas_cut_it_and_a_broken_draft_is_void() {
    let (gw, gate) = (Gateway::start().await, Gate::shut());
    let api = gw.owners_api().await;
    let conversation = api.conversation().await;
    let mut events = api.events(&conversation, &json!(0)).await;
    let spelt = MODEL_KEY.chars().fold(says("It is "), |answer, letter| answer.says(&letter.to_string()));
    let broken = spelt.says(", sk-!").waits(&gate).then_fails(Trouble::Overloaded);
    gw.model.script([broken, says(MODEL_KEY).calls("todo", json!({"todos": MODEL_KEY}))]);
    api.say(&conversation, "tell").await;
    let mut seen = String::new();
    while !seen.ends_with('!') {
        seen += events.through("delta").await.pop().unwrap()["text"].as_str().unwrap();
    }
    assert_eq!(seen, "It is [secret], sk-!");
    gate.open();
    let rest = events.through("done").await;
    assert_eq!(rest[0]["type"], "restart");
    assert_lacks(json!(rest).to_string(), &[MODEL_KEY]);
}

#[tokio::test]
async fn a_stream_resumes_after_a_crash_and_a_repeated_post_is_answered_once() {
    let mut gw = Gateway::start().await;
    let mut api = gw.owners_api().await;
    let conversation = api.conversation().await;
    api.ask(&conversation, "one").await;
    let post = async |api: &Api, text: &str| {
        let request = api.request(Method::POST, &format!("{conversation}/messages")).header("idempotency-key", "k-2");
        response_to(request.json(&json!({"text": text}))).await
    };
    gw.model.script([says("Half").waits(&Gate::shut())]);
    let (_, posted) = post(&api, "two").await;
    api.events(&conversation, &posted["id"]).await.through("delta").await;
    assert_eq!(post(&api, "two").await.1, posted);
    gw.crash_and_restart().await;
    api.url = gw.http_url();

    let mut resumed = api.events(&conversation, &posted["id"]).await.through("done").await;
    resumed.retain(|event| event["type"] != "delta");
    assert_eq!((types(&resumed), &resumed[0]["text"]), (vec!["reply", "done"], &json!("re: two")));
    assert_eq!(post(&api, "two").await.1, posted);
    assert_eq!(post(&api, "three").await.0, 409);
    assert_eq!(api.get(&conversation).await.1["events"].as_array().unwrap().len(), 6);
    assert_eq!(gw.model.count(), 3);
}

#[tokio::test]
async fn messages_that_join_a_turn_and_commands_that_start_one_are_done_after_its_answer() {
    let (gw, gate) = (Gateway::start().await, Gate::shut());
    let api = gw.owners_api().await;
    let conversation = api.conversation().await;
    gw.model.script([calls("todo", json!({})).after(&gate)]);
    api.say(&conversation, "one").await;
    gw.until("the model is asked", || gw.model.count() == 1).await;
    let second = api.say(&conversation, "two").await;
    gate.open();
    let mut events = api.events(&conversation, &second["id"]).await;
    assert_has(json!(events.through("done").await).to_string(), &["re: two"]);
    assert_eq!(types(&events.through("done").await), ["done"]);
    assert_has(json!(api.ask(&conversation, "/plan a trip").await).to_string(), &["re: Plan this: a trip"]);
}

#[tokio::test]
async fn a_turn_is_interrupted_and_an_approval_is_answered() {
    let gw = Gateway::start_with(asks_first()).await;
    let api = gw.owners_api().await;
    let (conversation, other) = (api.conversation().await, api.conversation().await);
    let mut events = api.events(&conversation, &json!(0)).await;
    gw.model.script([says("Once upon").waits(&Gate::shut())]);
    api.say(&conversation, "a long story").await;
    events.through("delta").await;
    assert_eq!(api.post(&format!("{conversation}/fork"), json!({})).await.0, 409);
    assert_eq!(api.post(&format!("{conversation}/interrupt"), json!({})).await.0, 200);
    events.through("done").await;
    events.through("done").await;
    assert_eq!(gw.fates().await, ["ignored at command", "answered at command"]);

    for (decision, is_error) in [("deny", true), ("approve", false)] {
        gw.model.script([note("Bees"), says("So.")]);
        api.say(&conversation, "note it").await;
        let asked = events.through("reply").await;
        assert_eq!(types(&asked), ["message", "tool_call", "reply"]);
        let code = asked[2]["approval"].as_str().unwrap();
        assert_eq!(api.get(&conversation).await.1["approvals"][0]["code"], code);
        let answer = json!({"decision": decision});
        assert_eq!(api.post(&format!("{other}/approvals/{code}"), answer.clone()).await.0, 404);
        assert_eq!(api.post(&format!("{conversation}/approvals/{code}"), answer.clone()).await.0, 200);
        let rest = [events.through("done").await, events.through("done").await].concat();
        assert_eq!(rest.iter().find(|event| event["type"] == "tool_result").unwrap()["is_error"], is_error);
        assert_eq!(api.post(&format!("{conversation}/approvals/{code}"), answer).await.0, 404);
    }
}

#[tokio::test]
async fn a_fork_shares_the_past_and_its_cache_but_not_the_future() {
    let gw = Gateway::start().await;
    let api = gw.owners_api().await;
    let original = api.conversation().await;
    api.ask(&original, "shared").await;
    let shared = gw.model.last();
    let id = api.post(&format!("{original}/fork"), json!({})).await.1["id"].clone();
    let fork = format!("/v1/conversations/{}", id.as_str().unwrap());
    api.ask(&original, "to port").await;
    api.ask(&fork, "to starboard").await;
    assert!(gw.model.last().extends(&shared));
    assert_lacks(gw.model.last().everything(), &["to port"]);

    let page = api.get("/v1/conversations?limit=1").await.1;
    assert_eq!([&page["data"][0]["id"], &page["has_more"]], [&id, &json!(true)]);
    let page = api.get(&format!("/v1/conversations?after={}", id.as_str().unwrap())).await.1;
    assert_eq!((page["data"].as_array().unwrap().len(), &page["has_more"]), (1, &json!(false)));
    let latest = api.get(&format!("{fork}?limit=3")).await.1;
    let earlier = api.get(&format!("{fork}?before={}", latest["events"][0]["id"])).await.1;
    assert_eq!([&latest["events"][0]["text"], &earlier["events"][0]["text"]], ["to starboard", "shared"]);
}

#[tokio::test]
async fn files_go_in_and_out_and_forgetting_takes_them_and_the_feed() {
    let gw = Gateway::start().await;
    let api = gw.api(&["ana"]).await;
    let (conversation, other) = (api.conversation().await, api.conversation().await);
    let attachments = json!([
        {"name": "../página.html", "data": base64("<p>marmalade</p>")}, {"name": "a.png", "data": base64(samples::png())},
    ]);
    gw.model.script([calls("send_file", json!({"path": "attachments/1-página.html"})), says("There.")]);
    api.post(&format!("{conversation}/messages"), json!({"text": "quince", "attachments": attachments})).await;
    let events = api.events(&conversation, &json!(0)).await.through("done").await;
    assert!(matches!(&gw.model.last().messages[0], Heard::User { text, images: 1 } if text.contains("marmalade")));
    let sent = events.iter().find(|event| event["type"] == "reply" && event["files"][0].is_object()).unwrap();
    let path = format!("{conversation}/files/{}", sent["files"][0]["id"].as_str().unwrap());
    let download = api.request(Method::GET, &path).send().await.unwrap();
    assert_eq!(download.headers()["content-type"], "application/octet-stream");
    assert_eq!(download.text().await.unwrap(), "<p>marmalade</p>");

    let question = api.ask(&other, "/forget everything").await;
    api.ask(&other, question[0]["buttons"][0]["command"].as_str().unwrap()).await;
    assert_eq!(api.get(&path).await.0, 404);
    assert_lacks(api.get(&conversation).await.1.to_string(), &["quince", "There"]);
}

#[tokio::test]
async fn retention_deletes_old_conversations() {
    let mut gw = Gateway::start().await;
    let api = gw.owners_api().await;
    api.complete(&[by("user", "old")]).await;
    gw.database().execute_batch("UPDATE web_events SET at = 1; UPDATE web_chats SET active_at = 1").unwrap();
    api.complete(&[by("user", "new")]).await;
    gw.reconfigure(json!({"retention": {"conversation_days": 1}})).await;
    gw.until("the old one has gone", || gw.count("SELECT COUNT(*) FROM web_chats") == 1).await;
    assert_eq!(api.get("/v1/conversations").await.1["data"][0]["title"], "new");
    assert_eq!(gw.count("SELECT COUNT(*) FROM web_events"), 3);
}

#[tokio::test]
async fn bad_input_is_refused_with_its_cause() {
    let gw = Gateway::start_with(json!({"media": {"max_download_mb": 1}})).await;
    let api = gw.owners_api().await;
    let conversation = api.conversation().await;
    let file = |data: String| json!({"name": "a.txt", "data": data});
    for (body, status, cause) in [
        (json!({"text": " "}), 400, "needs text"),
        (json!({"txt": "hi"}), 400, "unknown field `txt`"),
        (json!({"text": "a".repeat(1_100_000)}), 413, "1 MiB"),
        (json!({"attachments": [file("?".into())]}), 400, "Base64"),
        (json!({"attachments": vec![file(base64("a")); 11]}), 413, "at most 10"),
        (json!({"attachments": [file(base64(vec![0; 1_100_000]))]}), 413, "media.max_download_mb"),
    ] {
        let answer = api.post(&format!("{conversation}/messages"), body).await;
        assert_eq!(answer.0, status, "{cause}");
        assert_has(answer.1["error"]["message"].as_str().unwrap(), &[cause]);
    }
    for query in ["?limit=0", "?limit=many", "/events?after=x"] {
        assert_eq!(api.get(&format!("{conversation}{query}")).await.1["error"]["type"], "bad_request");
    }
    assert_eq!(api.get(&conversation).await.1["events"], json!([]));
}
