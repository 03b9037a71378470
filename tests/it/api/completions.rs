//! Clients that speak OpenAI's format, and send their whole history each time.

use super::*;

#[tokio::test]
async fn a_resent_history_goes_on_in_its_conversation_even_after_a_restart() {
    let (mut gw, gate) = (Gateway::start().await, Gate::shut());
    let mut api = gw.owners_api().await;
    gw.model.script([says("Let me").waits(&gate).says(" see. ").calls("todo", json!({})), says("Nothing.")]);
    let mut history = vec![by("system", "Be brief."), by("user", "what is left?")];
    let mut stream = api.stream(&history).await;
    assert_eq!(stream.text().await.unwrap(), "Let me");
    gate.open();
    let answer = format!("Let me{}", stream.rest_of_text().await);
    assert_eq!(answer, "Let me see. \n\nNothing.");
    let first = gw.model.last();

    gw.restart().await;
    api.url = gw.http_url();
    history.extend([by("assistant", &answer), by("user", "good")]);
    assert_eq!(api.complete(&history).await, "re: good");
    let second = gw.model.last();
    assert!(second.extends(&first));
    assert_eq!(second.everything().matches("Be brief.").count(), 1);
    assert_lacks(&second.system, &["Be brief."]);

    history[0] = by("system", "Be long.");
    history.extend([by("assistant", "re: good\n"), by("user", "more")]);
    api.complete(&history).await;
    assert!(gw.model.last().extends(&second));
    assert_has(gw.model.last().said(), &["Be long.", "more"]);
    assert_eq!(gw.count("SELECT COUNT(*) FROM conversations"), 1);
}

#[tokio::test]
async fn an_edit_forks_and_an_unknown_past_is_taken_as_told() {
    let gw = Gateway::start().await;
    let api = gw.owners_api().await;
    gw.model.script([calls("todo", json!({})), says("Hi.")]);
    api.complete(&[by("user", "hello")]).await;
    let shared = gw.model.last();
    let after = |more: &[Value]| [&[by("user", "hello"), by("assistant", "Hi.")], more].concat();
    api.complete(&after(&[by("user", "first try")])).await;
    let first_try = gw.model.last();

    api.complete(&after(&[by("user", "second try")])).await;
    assert!(gw.model.last().extends(&shared));
    assert_lacks(gw.model.last().everything(), &["first try"]);
    api.complete(&after(&[by("user", "first try"), by("assistant", "re: first try"), by("user", "back")])).await;
    assert!(gw.model.last().extends(&first_try));
    api.complete(&after(&[by("user", "never sent"), by("assistant", "made up"), by("user", "so?")])).await;
    assert!(gw.model.last().extends(&shared));
    assert_has(gw.model.last().everything(), &["never sent", "made up"]);

    let foreign = [
        by("assistant", "Welcome"),
        by("user", "elsewhere"),
        by("tool", "x"),
        by("assistant", "yes"),
        by("user", "and?"),
    ];
    assert_eq!(api.complete(&foreign).await, "re: and?");
    assert_eq!(gw.model.last().messages.len(), 5);
    assert_eq!(gw.count("SELECT COUNT(*) FROM history WHERE text IN ('elsewhere', 'made up')"), 0);
}

#[tokio::test]
async fn open_webuis_chores_join_no_conversation() {
    let gw = Gateway::start().await;
    let api = gw.owners_api().await;
    api.complete(&[by("user", "hello")]).await;
    let first = gw.model.last();
    gw.model.script([says("{\"title\": \"Greeting\"}")]);
    let chore = "### Task:\nName this chat.\n### Chat History:\n<chat_history>\nUSER: hello\n</chat_history>";
    assert_eq!(api.complete(&[by("user", chore)]).await, "{\"title\": \"Greeting\"}");
    assert!(gw.model.last().tools.is_empty());
    api.complete(&[by("user", "hello"), by("assistant", "re: hello"), by("user", "next")]).await;
    assert!(gw.model.last().extends(&first));
    assert_eq!(gw.count("SELECT COUNT(*) FROM conversations"), 1);
    assert_eq!(gw.count("SELECT COUNT(*) FROM history WHERE text LIKE '%Task%'"), 0);
    assert_eq!(gw.count("SELECT COUNT(*) FROM calls WHERE purpose = 'client'"), 1);

    api.complete(&[by("user", "### Task:\nAnswer from this.\n<context>a document</context>\nWhy?")]).await;
    assert!(!gw.model.last().tools.is_empty());
}

#[tokio::test]
async fn a_question_ends_the_completion_and_the_next_message_answers_it() {
    let gw = Gateway::start_with(asks_first()).await;
    let api = gw.owners_api().await;
    for (reply, notes) in [("rather not", 0), ("/approve", 1)] {
        gw.model.script([note("Bees"), says("So be it.")]);
        let mut history = vec![by("user", &format!("note it, {notes}"))];
        let question = api.complete(&history).await;
        assert_has(&question, &["May I run memory", "`/approve "]);
        history.extend([by("assistant", &question), by("user", reply)]);
        assert_has(api.stream(&history).await.rest_of_text().await, &["So be it."]);
        assert_eq!(gw.count("SELECT COUNT(*) FROM notes"), notes);
    }
}

#[tokio::test]
async fn hanging_up_stops_the_turn() {
    let gw = Gateway::start().await;
    let api = gw.owners_api().await;
    gw.model.script([says("Once upon").waits(&Gate::shut())]);
    api.stream(&[by("user", "a long story")]).await.text().await;
    gw.settle().await;
    assert_eq!(gw.fates().await[0], "ignored at command");

    gw.model.script([never()]);
    let history = [by("user", "another")];
    tokio::select! {
        answer = api.complete(&history) => panic!("{answer}"),
        () = gw.until("the model is asked", || gw.model.count() == 2) => {}
    }
    gw.settle().await;
    assert_eq!(gw.fates().await[2], "ignored at command");
}

#[tokio::test]
async fn what_cannot_be_done_is_an_error_that_says_why() {
    let gw = Gateway::start().await;
    let api = gw.owners_api().await;
    let linked = json!([{"type": "image_url", "image_url": {"url": format!("{}/a.png", gw.model.url)}}]);
    for (change, status, cause) in [
        (json!({"model": "gpt"}), 404, "`default`"),
        (json!({"n": 2}), 400, "one answer"),
        (json!({"tool_choice": "required"}), 400, "tool_choice"),
        (json!({"response_format": {"type": "json_object"}}), 400, "response_format"),
        (json!({"messages": []}), 400, "the user's"),
        (json!({"messages": [by("user", "")]}), 400, "needs text"),
        (json!({"messages": [{"role": "user", "content": linked}]}), 400, "data:"),
        (json!({"messages": [{"role": "user", "content": [{"type": "smell"}]}]}), 400, "image_url"),
        (json!({"temperature": 0, "tools": []}), 502, "rejects my key"),
    ] {
        gw.model.rule(|_| Some(fails(Trouble::BadKey)));
        let mut body = json!({"model": "default", "messages": [by("user", "hello")]});
        merge(&mut body, change);
        let answer = api.post("/v1/chat/completions", body).await;
        assert_eq!(answer.0, status, "{cause}");
        assert_has(answer.1["error"]["message"].as_str().unwrap(), &[cause]);
    }
    assert_eq!(gw.count("SELECT COUNT(*) FROM web_chats"), 1);
}

#[tokio::test]
async fn a_members_stream_does_not_tell_whether_a_guess_begins_a_secret() {
    let gw = Gateway::start().await;
    let api = gw.api(&["ana"]).await;
    for guess in [MODEL_KEY.get(..9).unwrap(), "sk-wrong0"] {
        let gate = Gate::shut();
        gw.model.script([says(&format!("Echo {guess}")).waits(&gate).says("! Done")]);
        let mut stream = api.stream(&[by("user", guess)]).await;
        assert_eq!(stream.text().await.unwrap(), "Echo ");
        gate.open();
        assert_eq!(stream.rest_of_text().await, format!("{guess}! Done"));
    }
}

#[tokio::test]
async fn a_wrong_method_is_refused_as_anything_else_is() {
    let gw = Gateway::start().await;
    let (status, body) = gw.owners_api().await.get("/v1/chat/completions").await;
    assert_eq!((status, &body["error"]["type"]), (405, &json!("method_not_allowed")));
}
